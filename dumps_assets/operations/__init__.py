"""What an operator does with a lake: accept, verify, export, query, prune and report."""
