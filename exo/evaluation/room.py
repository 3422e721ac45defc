"""Check that an evaluation is worth starting: long enough to mean something, and small enough for the disk."""

import shutil
import warnings
from pathlib import Path

from exo.errors import ExoError
from exo.setup.setup import Setup

SETTLING_S = 2.0
"""The time at the start of an episode that its means leave out."""
BYTES_A_VALUE = 4


def check_evaluation(setup: Setup, folder: Path, seeds: int) -> None:
    """Warn of episodes that are too short, and refuse if the recordings of all `seeds` would not fit in `folder`."""
    settings, reference, body = setup.config.evaluation, setup.reference, setup.model.body
    least_s = SETTLING_S + reference.duration
    if reference.cyclic and settings.seconds < least_s:
        warnings.warn(
            f"An episode of {settings.seconds:g} s says little: a walker starts in its stride, and takes "
            f"{SETTLING_S:g} s to settle or to fall. Give at least {least_s:.1f} s.",
            stacklevel=1,
        )
    rows = reference.playable(settings.seconds) * min(settings.rate, 1 / setup.config.walker.timestep)
    columns = 3 * len(body.muscles) + 8 * len(body.coordinates)  # a little under the truth
    needed_bytes = BYTES_A_VALUE * columns * rows * settings.episodes * len(setup.conditions) * seeds
    disk = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    free_bytes = shutil.disk_usage(disk).free
    if needed_bytes > free_bytes:
        raise ExoError(
            f"The recordings would take about {needed_bytes / 1e9:,.1f} GB, and {disk} has {free_bytes / 1e9:,.1f} GB "
            "free. Ask for fewer episodes, fewer seconds or a lower rate, or choose an --out on another disk."
        )
