"""Conversions between OpenSim's .osim models and the walker's body.

The subject is a user's OpenSim model. Its twin is the body that is built from it for fast simulation: seven segments,
hinges, and muscles whose lengths are polynomials of the joint angles. `build.py` makes a twin, and `write.py` writes
any body as an OpenSim model.
"""
