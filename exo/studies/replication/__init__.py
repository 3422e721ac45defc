"""Published experiments on people, repeated in simulation: from a small TOML file to a scorecard and a page."""
