"""Pick out a recording's steady walking, and read the names of its columns.

Steady walking is the rows after the settling time, in the episodes that did not fall. On stairs or at a chair it also
has an end. A column is named `kind.name`, such as `angle.knee_angle_l`, and ends in `_l` or `_r` if it has a side.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from exo.errors import ExoError

SIDES = {"l": "left", "r": "right"}
"""The word for each side, by the letter that ends a column's name."""
OTHER_SIDE = {"l": "r", "r": "l"}
"""The letter of the opposite side, by a side's letter."""


class NothingToAnalyse(ExoError):
    """The recording is sound, but holds no steady walking: the walker fell, or stopped too soon, or never stepped."""


def check_metadata(recording: pd.DataFrame) -> None:
    """Raise an ExoError if a recording has lost its `attrs`, as some pandas operations make it do."""
    if not {"rows", "settling_s"} <= recording.attrs.keys():
        raise ExoError("This table has lost its metadata. Copy it back: table.attrs = run.metadata(condition).")


def steady_mask(recording: pd.DataFrame) -> np.ndarray:
    """Return a boolean for each row of a recording, which is true during steady walking.

    The metadata says how many `rows` a whole episode has, and how many seconds its `settling_s` lasts.

    Raises:
        NothingToAnalyse: If every episode fell.
    """
    check_metadata(recording)
    episode_of_row = recording["episode"].to_numpy()
    episodes, row_counts = np.unique(episode_of_row, return_counts=True)
    finished = episodes[row_counts >= recording.attrs["rows"]]
    if not len(finished):
        raise NothingToAnalyse("Every episode ended early, in a fall, so there is no steady gait to analyse.")
    return np.isin(episode_of_row, finished) & is_steady(recording["time"].to_numpy(), recording.attrs)


def is_steady(time: np.ndarray, metadata: Mapping[str, Any]) -> np.ndarray:
    """Return whether each of these times, in seconds, is in the part of an episode that is measured."""
    return (time >= metadata["settling_s"]) & (time < metadata.get("steady_until_s", np.inf))


def names_under(recording: pd.DataFrame, kind: str) -> list[str]:
    """Return the names of a recording's columns of one kind: the coordinates of `angle`, the muscles of `force`."""
    return [column.partition(".")[2] for column in recording.columns if column.startswith(f"{kind}.")]


def leg_of(name: str) -> str:
    """Return the leg, `l` or `r`, whose gait cycle a column or coordinate follows. With no side, it is the right."""
    return "l" if name.endswith("_l") else "r"
