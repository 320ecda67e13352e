"""The store for a lake that has a root in object storage."""
