"""Controllers that are written, not learned. They know the device's sensors and motors, and nothing of the body."""
