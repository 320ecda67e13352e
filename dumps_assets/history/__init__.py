"""Edit history, rebuilt from one month's tables and compared with the month before."""
