"""Monthly snapshots, edit history and RDF dumps of a MediaWiki farm."""
