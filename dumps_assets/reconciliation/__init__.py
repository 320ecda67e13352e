"""Compares the revisions in the lake, or in another table, with those in the database."""
