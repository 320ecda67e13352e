"""A wiki's dump files as a source: finding a month's run, downloading it, and reading it into Arrow."""
