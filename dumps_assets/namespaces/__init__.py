"""Each wiki's namespaces, from its site API."""
