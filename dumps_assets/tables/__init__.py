"""Table snapshots: declarations, reading, redaction and checks."""
