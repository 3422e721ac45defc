"""The main job: a run's plan, its stages, and who watches them."""
