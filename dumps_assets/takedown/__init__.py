"""Takes back what a wiki has hidden since it was published."""
