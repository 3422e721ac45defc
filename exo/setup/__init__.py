"""A run's settings with its model, device, reference and policies in hand, ready to train or to evaluate."""
