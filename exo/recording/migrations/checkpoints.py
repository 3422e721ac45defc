"""What earlier versions stored, as this one reads it."""

import numpy as np

from exo.rl.checkpoint import Checkpoint

MUSCLE_ARRAYS, LANES_THEN, LANES_NOW, DROPPED_FIELD = ("physics.muscles", "physics.joints"), 64, 16, 5


def upgraded(checkpoint: Checkpoint) -> Checkpoint:
    """A stage's checkpoint. Format 1 numbered the sets of bodies only for workers, and had wider blocks of muscles."""
    if "learners" in checkpoint.info:
        return checkpoint
    workers, arrays = checkpoint.info.get("workers", 0), {}
    for name, array in checkpoint.arrays.items():
        if name.endswith(MUSCLE_ARRAYS):
            bodies = len(checkpoint.arrays[name.rpartition(".")[0] + ".delivered"])
            parts = array.reshape(*array.shape[:2], -1, LANES_THEN // LANES_NOW, LANES_NOW).transpose(0, 3, 1, 2, 4)
            array = parts.reshape(-1, *parts.shape[2:])[: -(-bodies // LANES_NOW)]
            array = np.delete(array, DROPPED_FIELD, 2) if name.endswith("joints") else array
        arrays[name if workers else name.replace("trainer.source.", "trainer.source.0.")] = array
    return Checkpoint(arrays, checkpoint.info | {"learners": workers or 1})
