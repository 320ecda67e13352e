"""Wikibase's mapping from entity JSON to triples. Pure functions: no database, no files.

Terms are strings in N-Triples spelling. A `Node` is a subject with its "predicate object" pairs,
and `serialise` writes nodes in either format.
"""
