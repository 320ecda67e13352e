"""The Spark engine. Nothing imports these modules unless the settings ask for it."""
