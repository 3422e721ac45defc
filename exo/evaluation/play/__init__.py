"""Watching a trained walker, live or as a video."""
