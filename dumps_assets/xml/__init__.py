"""MediaWiki's XML dumps, made from a month's redacted tables and the store of page text."""
