"""What a dataset is, and the one life cycle of them all: due, build, check, commit."""
