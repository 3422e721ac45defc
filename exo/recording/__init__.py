"""A run's folder: where each file lies in it, and how each is written and read.

A run is what `train` or `evaluate` leaves. It compares conditions, such as walking `unassisted` and `assisted`. The
training of one condition is a stage, and the episodes on which a condition was evaluated are its recording.
"""
