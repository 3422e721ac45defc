"""Shows a trained walker as it walks, on a live page or in a video."""
