"""Check a walker against the outside world: against people's measured gait, and against the full MyoLeg model."""
