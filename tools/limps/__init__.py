"""Do the patients limp as people do? `python -m tools.limps` measures it."""
