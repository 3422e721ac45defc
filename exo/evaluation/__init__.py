"""Walking a run's conditions into recordings, and setting them beside measured gait."""
