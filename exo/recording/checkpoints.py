"""A stage's latest checkpoints: a damaged one gives way to the one before it."""

import warnings
from pathlib import Path

from exo.agents import under
from exo.rl.checkpoint import Checkpoint, DamagedCheckpointError


def save_latest(checkpoint: Checkpoint, folder: Path) -> None:
    """The last one becomes the previous only once the new one is written."""
    newest, last, previous = (folder / f"{name}.safetensors" for name in ("next", "last", "previous"))
    checkpoint.save(newest)
    if last.exists():
        last.replace(previous)
    newest.replace(last)


def best_in(checkpoint: Checkpoint) -> Checkpoint | None:
    """The best policies so far, if any have been chosen."""
    return Checkpoint(under("best", checkpoint.arrays), checkpoint.info["best"]) if checkpoint.info["best"] else None


def load_latest(folder: Path) -> Checkpoint | None:
    """The newest sound checkpoint, or None if none was ever saved."""
    paths = [path for name in ("last", "previous") if (path := folder / f"{name}.safetensors").exists()]
    try:
        return Checkpoint.load(paths[0]) if paths else None
    except DamagedCheckpointError as error:
        if len(paths) == 1:
            raise
        previous = Checkpoint.load(paths[1])
        warnings.warn(f"{error} Going on from the one before it.", stacklevel=1)
        paths[0].replace(folder / "damaged.safetensors")  # or the next save would put it in the sound one's place
        return previous
