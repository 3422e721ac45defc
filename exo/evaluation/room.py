"""Check that an evaluation is worth starting: long enough to mean something, and small enough for the disk."""

import shutil
import warnings
from pathlib import Path

from exo.errors import ExoError
from exo.setup.setup import Setup

SETTLING_S = 2.0
"""The time that an episode's means leave out, once the walker is asked for its full speed."""
BYTES_A_VALUE = 4


def settling_s(setup: Setup, speed_m_s: float | None = None) -> float:
    """Return the time at the start of an episode that its means leave out, at this speed or the task's first.

    A start from standing adds the time to reach that speed. A clinic's patients each have a walk of their own, which
    is judged with its start.
    """
    if setup.model.draws_exams:
        return SETTLING_S
    if speed_m_s is None:
        speed_m_s = next(iter(setup.config.task.speeds), setup.reference.speed)
    return round(SETTLING_S + setup.task("healthy").setting_off_s(speed_m_s), 1)


def steady_part(setup: Setup, last_row_s: float) -> dict[str, float]:
    """Return the metadata that says when the part of an episode that is measured begins and, on a course, ends."""
    reference = setup.reference
    if reference.courses:
        start_s, end_s = reference.courses[0].steady_s
        return {"settling_s": start_s, "steady_until_s": end_s}
    settles = reference.cyclic and last_row_s > settling_s(setup) + 1e-6
    return {"settling_s": settling_s(setup) if settles else 0.0}


def check_evaluation(setup: Setup, folder: Path, seeds: int) -> None:
    """Warn of episodes that are too short, and refuse if the recordings of all `seeds` would not fit in `folder`."""
    settings, reference, body = setup.config.evaluation, setup.reference, setup.model.body
    least_s = settling_s(setup) + reference.duration
    if reference.cyclic and settings.seconds < least_s:
        warnings.warn(
            f"An episode of {settings.seconds:g} s says little: a walker takes "
            f"{settling_s(setup):g} s to settle or to fall. Give at least {least_s:.1f} s.",
            stacklevel=1,
        )
    rows = setup.judged_s * min(settings.rate, 1 / setup.config.walker.timestep)
    columns = 3 * len(body.muscles) + 8 * len(body.coordinates)  # a little under the truth
    needed_bytes = BYTES_A_VALUE * columns * rows * settings.episodes * len(setup.conditions) * seeds
    disk = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    free_bytes = shutil.disk_usage(disk).free
    if needed_bytes > free_bytes:
        raise ExoError(
            f"The recordings would take about {needed_bytes / 1e9:,.1f} GB, and {disk} has {free_bytes / 1e9:,.1f} GB "
            "free. Ask for fewer episodes, fewer seconds or a lower rate, or choose an --out on another disk."
        )
