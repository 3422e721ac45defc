"""What is worn: its motors, mass and sensors, and the controllers that are written for it."""
