"""Whether an evaluation is worth starting: long enough to mean something, and small enough for the disk."""

import shutil
import warnings
from pathlib import Path

from exo.errors import ExoError
from exo.setup.setup import Setup

SETTLING_S = 2.0


def check_evaluation(setup: Setup, folder: Path, seeds: int) -> None:
    settings, reference, body = setup.config.evaluation, setup.reference, setup.model.body
    if reference.cyclic and settings.seconds < (least := SETTLING_S + reference.duration):
        warnings.warn(
            f"An episode of {settings.seconds:g} s says little: a walker starts in its stride, and takes "
            f"{SETTLING_S:g} s to settle or to fall. Give at least {least:.1f} s.",
            stacklevel=1,
        )
    rows = reference.playable(settings.seconds) * min(settings.rate, 1 / setup.config.walker.timestep)
    columns = 3 * len(body.muscles) + 8 * len(body.coordinates)  # a little under the truth
    needed = 4 * columns * rows * settings.episodes * len(setup.conditions) * seeds
    disk = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(disk).free):
        raise ExoError(
            f"The recordings would take about {needed / 1e9:,.1f} GB, and {disk} has {free / 1e9:,.1f} GB free. "
            "Ask for fewer episodes, fewer seconds or a lower rate, or choose an --out on another disk."
        )
