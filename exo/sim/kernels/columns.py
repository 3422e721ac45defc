"""What the columns hold in the arrays that have a row for each body.

`qpos` and `qvel` are as in MuJoCo. Each starts with the pelvis, which is the skeleton's free root, and goes on with
one column for each joint. `feet` has the shape (body, side, `FOOT_COLUMNS`), with the right side first.
"""

ROOT_QPOS = 7
"""How many columns of `qpos` the pelvis takes: its position, then its quaternion (w, x, y, z)."""
ROOT_DOFS = 6
"""How many columns of `qvel` the pelvis takes: its velocity in the world's axes, then its spin in its own."""
FOOT_COLUMNS = 4
"""How many numbers describe a foot: the ankle's x, y and z in the world, then the sole's height, all in m."""
SOLE_HEIGHT = 3
"""The column of `feet` that holds the sole's height: its least distance from the ground. It is negative in contact."""
