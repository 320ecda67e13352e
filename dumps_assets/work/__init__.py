"""Pieces of work, with their retries and progress."""
