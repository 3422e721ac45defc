"""The conversion of an OpenSim .osim model into a body that can walk here.

The subject is a user's OpenSim model. Its twin is the body that is built from it for fast simulation: segments,
hinges, and muscles whose lengths are polynomials of the joint angles. `build.py` makes a twin.
"""
