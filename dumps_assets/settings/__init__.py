"""The farm as its operator describes it: `dumps.toml` and the wiki list."""
