"""The walking task, and the batched environment that runs it.

The files fall into three groups, and each imports only from those before it:

1. What describes. `task.py` lists what each agent sees, what it earns and what ends an episode. Each of those is a
   term (`terms.py`): a named function of a `State` (`state.py`).
2. What runs. `env.py` joins the parts that simulate a task, and shows them to the terms as a `State`.
3. What adapts. `gymnasium.py` and `sb3.py` put one agent of the environment behind other libraries' interfaces.

A batch simulates many walkers side by side, and its arrays have a row for each. They all share one `Body`, which is
the anatomy. Two agents act: `walker` chooses a target pose, and `exo` chooses the torques of the device's motors.
"""
