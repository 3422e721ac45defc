"""Tuning: trials that train in rounds, under one of Ray Tune's schedulers."""
