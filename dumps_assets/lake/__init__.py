"""Paths, formats, manifests and publishing: the only code that touches storage."""
