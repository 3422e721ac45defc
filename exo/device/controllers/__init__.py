"""Controllers that are written rather than learned. They know the device's sensors and motors, but not the body."""
