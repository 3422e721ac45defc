"""The episodes in an earlier version's checkpoint, as this version's environment takes them up.

A stage's checkpoint holds every array of each learner's environment, so that its episodes can go on exactly. The
environment has gained arrays over time, and refuses a checkpoint that lacks any. So an earlier checkpoint is given them
here. One that is marked with `EPISODES_FORMAT` has them all, and is left as it is.
"""

import numpy as np

from exo.agents import Arrays, prefixed, under
from exo.rl.checkpoint import Checkpoint

EPISODES_FORMAT = {"episodes_format": 2}
"""The entry of a checkpoint's `info` that marks it as having every array of this version's environment."""

ADDED_ARRAYS = {
    *("spent", "earlier", "gait", "eased", "stepping", "dither"),  # the everyday body
    *("speeds", "cadence", "gain", "incline", "varied"),  # the task of any speed
    *("frames", "anchor", "request", "stillness", "waiting", "met", "noted"),  # a device's parts and its guard
    *("delay", "size", "heaviness"),  # a varied episode's body
    *("nerves", "stature", "build", "contractures", "reflexes", "walk"),  # a patient's exam
    *("fitted", "patient", "resting"),  # a clinic's episodes
}
"""The last word of the name of each array that an unmarked checkpoint may lack."""
ADDED_IN_FORMAT_2 = "judge.feet"
"""The array that one of format 1 lacks too. Only the reward's term `landing` reads it, and no such run had that."""


def with_added_arrays(checkpoint: Checkpoint, learner: int, fresh: Arrays) -> Checkpoint:
    """Return a checkpoint whose episodes have the arrays that were added after it was written.

    Args:
        checkpoint: A stage's checkpoint, as `checkpoints.upgraded` returns it.
        learner: The number of the learner whose episodes are to go on.
        fresh: The `state_dict` of that learner's new environment, from which a missing array takes its values.
    """
    prefix = f"trainer.source.{learner}.world"
    stored = under(prefix, checkpoint.arrays)
    if not stored or EPISODES_FORMAT.items() <= checkpoint.info.items():
        return checkpoint
    added = {ADDED_IN_FORMAT_2: fresh[ADDED_IN_FORMAT_2].copy()}
    if not EPISODES_FORMAT.keys() <= checkpoint.info.keys():
        added |= {name: array.copy() for name, array in fresh.items() if name.rpartition(".")[2] in ADDED_ARRAYS}
        added["episodes.fitted"] = np.ones_like(fresh["episodes.fitted"])  # no motor was left out before then
        added["episodes.varied"] = (added | stored)["episodes.gain"] != 1  # only a varied episode draws a gain
    return Checkpoint(prefixed(prefix, added) | checkpoint.arrays, checkpoint.info)


def has_stale_senses(checkpoint: Checkpoint, delay_steps: int) -> bool:
    """Return whether the walkers of a checkpoint, as it was stored, must sense afresh once they have been restored.

    Format 1, which did not count its learners, kept the walker's senses up to date only if they were late.
    `delay_steps` is how late they are.
    """
    return "learners" not in checkpoint.info and delay_steps == 0
