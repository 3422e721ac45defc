"""Keep the two latest checkpoints of a stage in its folder, so that a damaged one can give way to the one before it."""

import warnings
from pathlib import Path

from exo.agents import under
from exo.rl.checkpoint import Checkpoint, DamagedCheckpointError

LAST = "last.safetensors"
"""The file of the newest checkpoint."""
PREVIOUS = "previous.safetensors"
"""The file of the one before it."""


def save_latest(checkpoint: Checkpoint, folder: Path) -> None:
    """Save a stage's newest checkpoint. The older two are not touched until it is safely written."""
    incoming = folder / "next.safetensors"
    checkpoint.save(incoming)
    if (folder / LAST).exists():
        (folder / LAST).replace(folder / PREVIOUS)
    incoming.replace(folder / LAST)


def load_latest(folder: Path) -> Checkpoint | None:
    """Return a stage's newest sound checkpoint, or None if it never saved one.

    If the last is damaged and the previous is sound, it warns, and sets the last aside as `damaged.safetensors`.
    """
    paths = [path for path in (folder / LAST, folder / PREVIOUS) if path.exists()]
    if not paths:
        return None
    try:
        return Checkpoint.load(paths[0])
    except DamagedCheckpointError as error:
        if len(paths) == 1:
            raise
        previous = Checkpoint.load(paths[1])
        warnings.warn(f"{error} Going on from the one before it.", stacklevel=1)
        paths[0].replace(folder / "damaged.safetensors")  # or the next save would put it in the sound one's place
        return previous


def best_in(checkpoint: Checkpoint) -> Checkpoint | None:
    """Return the best policies so far, which a stage's checkpoint carries inside it, or None if none are chosen yet."""
    if not checkpoint.info["best"]:
        return None
    return Checkpoint(under("best", checkpoint.arrays), checkpoint.info["best"])
