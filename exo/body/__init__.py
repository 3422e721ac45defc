"""What a walker is: its skeleton and muscles, a patient's impairments, and populations of patients.

A `Body` is a healthy anatomy. A `Model` is a body with what a model file says of a patient, or of a `Population` of
them. A `Patient` holds the numbers that the simulation needs for one episode. A muscle's f0 is its maximum isometric
force, and weakness is a share of it.
"""
