"""The worn device: its file, its motors, springs and sensors, its safety guard, and the controllers written for it."""
