"""Monthly counts of edits, editors, accounts and pages, as SQL over history."""
