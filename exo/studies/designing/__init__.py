"""Design a device for one person, under limits on its mass, its heat and its battery: `python -m exo.design`.

- `brief`: what is asked for, as its file says it.
- `candidates`: the device that one choice of values makes.
- `practice`: the training of one wearer and one exo agent across many of those devices.
- `scoring`: how that pair walks in each.
- `search`: which ones to try, by NSGA-II.
- `running`: those steps in order, and the winner's confirmation by a fresh training.
"""
