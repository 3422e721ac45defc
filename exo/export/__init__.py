"""A run's files for other tools."""
