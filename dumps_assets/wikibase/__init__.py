"""RDF dumps of Wikibase wikis, made from the entity JSON in their databases."""
