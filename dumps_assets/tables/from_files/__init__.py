"""Takes a wiki's tables from its dump files. Their rows then go the same way as a database's."""
