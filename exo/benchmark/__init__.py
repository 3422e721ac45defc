"""What `exo.bench` measures."""
