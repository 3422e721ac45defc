"""Bring a stage's checkpoint of format 1 into the present format.

Format 1 differs in two ways. It spoke of `workers` where there are now `learners`, and put no learner's number in the
names of the simulation's arrays if it had no workers. And the compiled physics, which keeps the state of muscles and
joints in blocks of bodies side by side, had wider blocks, and one more field for each joint.
"""

import math

import numpy as np

from exo.rl.checkpoint import Checkpoint

OLD_BLOCK_BODIES = 64
"""The bodies in one block, in format 1."""
BLOCK_BODIES = 16
"""The bodies in one block, in format 2."""
DROPPED_JOINT_FIELD = 5
"""The index of the field of a joint that format 2 lacks."""


def upgraded(checkpoint: Checkpoint) -> Checkpoint:
    """Return a stage's checkpoint in the present format. One that is already in it is returned as it is."""
    if "learners" in checkpoint.info:
        return checkpoint
    workers = checkpoint.info.get("workers", 0)
    arrays = {}
    for name, array in checkpoint.arrays.items():
        if name.endswith(("physics.muscles", "physics.joints")):
            physics = name.rpartition(".")[0]
            bodies = len(checkpoint.arrays[f"{physics}.delivered"])  # this array has a row for each body
            array = _in_narrower_blocks(array, bodies)
        if name.endswith("physics.joints"):
            array = np.delete(array, DROPPED_JOINT_FIELD, axis=2)
        if not workers:
            name = name.replace("trainer.source.", "trainer.source.0.")
        arrays[name] = array
    return Checkpoint(arrays, checkpoint.info | {"learners": max(1, workers)})


def _in_narrower_blocks(array: np.ndarray, bodies: int) -> np.ndarray:
    """Turn (old blocks, muscles or joints, fields × 64) into (blocks, muscles or joints, fields, 16).

    Blocks that would hold none of the `bodies` are left off.
    """
    old_blocks, items = array.shape[:2]
    split = array.reshape(old_blocks, items, -1, OLD_BLOCK_BODIES // BLOCK_BODIES, BLOCK_BODIES)
    fields = split.shape[2]
    blocks = split.transpose(0, 3, 1, 2, 4).reshape(-1, items, fields, BLOCK_BODIES)
    return blocks[: math.ceil(bodies / BLOCK_BODIES)]
