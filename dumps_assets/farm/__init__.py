"""The farm as the operator describes it: settings, wiki list, databases and site API."""
