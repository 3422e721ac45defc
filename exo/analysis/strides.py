"""Measure spatiotemporal parameters: speed, cadence, step length and width, stance, double support, and symmetry.

A stride is one gait cycle, from a foot's heel strike to its next. It holds two steps, one by each foot.
"""

import numpy as np
import pandas as pd

from exo.analysis.cycles import find_cycles, stride_directions, values_at
from exo.analysis.heading import vectors_along
from exo.analysis.steady import SIDES

STEPS_PER_STRIDE = 2
"""The number of steps in a gait cycle."""


def stride_table(recording: pd.DataFrame, cycles: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return the spatiotemporal parameters of each gait cycle, with a row for each cycle.

    A cycle's step is the one that ends it, from the other foot's heel strike to this foot's. Lengths are between the
    ankles' positions at heel strike, along and across the stride, so a turn does not change them. Step width is
    negative where the feet cross. Each column's name ends in its unit.
    """
    if cycles is None:
        cycles = find_cycles(recording)
    is_left = (cycles["side"] == "left").to_numpy()

    def position_at(event: str, x_column: str, y_column: str) -> np.ndarray:
        """Return a position on the floor at one event of each cycle, with shape (cycles, 2)."""
        return values_at(recording, [x_column, y_column], cycles["episode"].to_numpy(), cycles[event].to_numpy())

    def ankle_at(event: str, take_left: np.ndarray) -> np.ndarray:
        """Return the left ankle's position in the cycles where `take_left` is true, and else the right's."""
        left = position_at(event, "foot.x_l", "foot.y_l")
        right = position_at(event, "foot.x_r", "foot.y_r")
        return np.where(take_left[:, None], left, right)

    landing = ankle_at("end", is_left)
    stride = landing - ankle_at("start", is_left)
    directions = stride_directions(recording, cycles)
    step_forward, step_leftward = vectors_along(directions, landing - ankle_at("opposite_strike", ~is_left)).T
    pelvis_travel = position_at("end", "pelvis.x", "pelvis.y") - position_at("start", "pelvis.x", "pelvis.y")
    duration = cycles["end"] - cycles["start"]
    return cycles[["episode", "side", "start"]].assign(
        speed_m_s=vectors_along(directions, pelvis_travel)[:, 0] / duration,
        cadence_steps_min=cadence_of(duration),
        stride_time_s=duration,
        stride_length_m=np.linalg.norm(stride, axis=1),
        step_time_s=cycles["end"] - cycles["opposite_strike"],
        step_length_m=step_forward,
        step_width_m=np.where(is_left, step_leftward, -step_leftward),
        stance_percent=100 * (cycles["toe_off"] - cycles["start"]) / duration,
        double_support_percent=100 * cycles["double_support_s"] / duration,
    )


def spatiotemporal(recording: pd.DataFrame, cycles: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return a summary of `stride_table`, with a row for each of its measures.

    The columns are the `mean` and `sd` over all cycles, the `left` and `right` means, and their `symmetry_percent`.
    """
    strides = stride_table(recording, cycles)
    measures = strides.drop(columns=["episode", "side", "start"])
    table = pd.DataFrame({"mean": measures.mean(), "sd": measures.std()})
    for side in SIDES.values():
        table[side] = measures[strides["side"] == side].mean()
    return table.assign(symmetry_percent=symmetry_index(table["left"], table["right"])).rename_axis("measure")


def cadence_of(stride_s: np.ndarray | pd.Series) -> np.ndarray | pd.Series:
    """Return the cadence, in steps a minute, of strides that last this many seconds."""
    return 60 * STEPS_PER_STRIDE / stride_s


def symmetry_index(left: pd.Series, right: pd.Series) -> pd.Series:
    """Return the symmetry index of Robinson et al. (1987): left less right, in percent of their mean size.

    It is 0 where the two are equal, and lies between -200 and 200.
    """
    mean_size = (left.abs() + right.abs()) / 2
    return 100 * (left - right) / mean_size.mask(mean_size == 0, 1)
