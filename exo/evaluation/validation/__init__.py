"""A walker against people, and against the full MyoLeg."""
