"""Find gait cycles, time-normalise them to 0–100%, and average them.

A gait cycle, or stride, runs from a foot's heel strike to the same foot's next. Toe-off divides it into stance, when
the foot is on the ground, and swing. A recording's axes are the floor's, but over a cycle, forward is the direction
of that stride, so that a walker who veers keeps the same figures.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from exo.analysis.events import stances_by_episode
from exo.analysis.heading import PELVIS, direction_of, pelvis_angles_along, vectors_along, wrapped
from exo.analysis.steady import OTHER_SIDE, SIDES, NothingToAnalyse, leg_of, steady_mask
from exo.errors import unknown

PERCENT = np.arange(101)
"""The points at which a gait cycle is sampled, in percent of its duration."""
SHORTEST_STRIDE_M = 0.05
"""A stride no longer than this has no direction of its own, so the direction in which the pelvis faces stands in."""
PELVIS_ANGLES = [f"angle.{name}" for name in PELVIS]
"""A recording's columns for the tilt, list and rotation of the pelvis."""
HEADINGS = ("heading.foot_l", "heading.foot_r", "heading.pelvis")
"""A recording's columns for the directions in which the feet and the pelvis point."""


def find_cycles(recording: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each whole gait cycle of steady walking, from a heel strike to that foot's next.

    Returns:
        A table indexed by `cycle`, with times in seconds from the start of the episode:

        - `episode`, and the `side`, which is `left` or `right`.
        - `start`, `toe_off`, `end`: the times of the first heel strike, the toe-off and the next heel strike.
        - `opposite_strike`: the time of the other foot's heel strike. It is NaN unless that foot landed just once.
        - `double_support_s`: how long both feet were on the ground.

    Raises:
        NothingToAnalyse: If the motion does not repeat, or no episode that stayed upright holds a whole cycle.
    """
    if not recording.attrs.get("cyclic", True):
        raise NothingToAnalyse("The reference is a clip that does not repeat, so it has no gait cycle.")
    steady_episodes = set(recording["episode"].to_numpy()[steady_mask(recording)].tolist())
    settling_s = recording.attrs["settling_s"]
    steady_until_s = recording.attrs.get("steady_until_s", np.inf)
    cycles = []
    for episode, stances in stances_by_episode(recording).items():
        if episode not in steady_episodes:
            continue
        for side, label in SIDES.items():
            for times in _cycles_of_foot(stances[side], stances[OTHER_SIDE[side]], settling_s):
                if times[1] < steady_until_s:  # its stance is over by then
                    cycles.append((episode, label, *times))
    if not cycles:
        start_up = f", and the first {settling_s:g} s are left out as start-up" if settling_s else ""
        raise NothingToAnalyse(
            "No episode holds a whole gait cycle, from a heel strike to the same foot's next. "
            f"They last {recording['time'].max():.1f} s{start_up}. If the walker steps at all, 6 s are enough."
        )
    columns = ["episode", "side", "start", "toe_off", "end", "opposite_strike", "double_support_s"]
    return pd.DataFrame(cycles, columns=columns).rename_axis("cycle")


def _cycles_of_foot(stances: np.ndarray, other_stances: np.ndarray, settling_s: float) -> Iterator[tuple[float, ...]]:
    """Yield the five times of `find_cycles` for each cycle of one foot that starts after the settling time."""
    other_strikes, other_toe_offs = other_stances.T
    for (start, toe_off), end in zip(stances[:-1], stances[1:, 0], strict=True):
        if start < settling_s:
            continue
        landings = other_strikes[(other_strikes >= start) & (other_strikes < end)]
        opposite_strike = landings[0] if len(landings) == 1 else np.nan
        overlaps = np.minimum(other_toe_offs, toe_off) - np.maximum(other_strikes, start)
        double_support_s = np.clip(overlaps, 0, None).sum()
        yield start, toe_off, end, opposite_strike, double_support_s


def values_at(recording: pd.DataFrame, columns: Sequence[str], episodes: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return columns of a recording, interpolated linearly between its rows.

    Args:
        recording: Its rows must be in order of episode and then of time.
        columns: The names of the columns.
        episodes: The number of the episode for each of the times. It is broadcast against them.
        times: Seconds from the start of the episode, in an array of any shape.

    Returns:
        An array with the shape of `times` and a new last axis over the columns.
    """
    for column in columns:
        if column not in recording:
            raise unknown("column", column, recording.columns)
    # With the episodes laid end to end on one clock, a single interpolation serves them all.
    recorded_times = recording["time"].to_numpy(float)
    episode_span = recorded_times.max() + 1
    clock = recording["episode"].to_numpy(float) * episode_span + recorded_times
    fractional_row = np.interp(episodes * episode_span + times, clock, np.arange(len(clock)))
    row_before = np.minimum(np.nan_to_num(fractional_row).astype(int), len(clock) - 2)
    weight = fractional_row - row_before
    row_after, weight_before = row_before + 1, 1 - weight
    interpolated = np.empty((len(columns), *weight.shape))
    for index, column in enumerate(columns):
        values = _continuous(recording, column)
        interpolated[index] = weight_before * values.take(row_before) + weight * values.take(row_after)
    return np.moveaxis(interpolated, 0, -1)


def _continuous(recording: pd.DataFrame, column: str) -> np.ndarray:
    """Return a column's values. A direction goes on past ±180°, or interpolation would sweep it through 0."""
    values = recording[column].to_numpy(float)
    if column in (*HEADINGS, "angle.pelvis_rotation") and np.ptp(values) > 180:
        return np.unwrap(values, period=360)
    return values


def stride_directions(recording: pd.DataFrame, cycles: pd.DataFrame) -> np.ndarray:
    """Return the direction of each cycle's stride, in degrees anticlockwise from the floor's forward axis."""
    episodes = cycles["episode"].to_numpy()[:, None]
    strike_times = np.column_stack([cycles["start"].to_numpy(), cycles["end"].to_numpy()])
    sides = cycles["side"].to_numpy()
    strides = np.zeros((len(cycles), 2))
    for side, label in SIDES.items():
        ankle_columns = [f"foot.x_{side}", f"foot.y_{side}"]
        of_side = sides == label
        if of_side.any() and all(column in recording for column in ankle_columns):
            ankle = values_at(recording, ankle_columns, episodes[of_side], strike_times[of_side])
            strides[of_side] = ankle[:, 1] - ankle[:, 0]

    too_short = np.linalg.norm(strides, axis=1) <= SHORTEST_STRIDE_M
    pelvis_facing = np.zeros(len(cycles))
    if too_short.any() and "angle.pelvis_rotation" in recording:
        times = np.linspace(strike_times[:, 0], strike_times[:, 1], len(PERCENT), axis=1)
        pelvis_facing = values_at(recording, ["angle.pelvis_rotation"], episodes, times).mean(axis=(1, 2))
    return np.where(too_short, pelvis_facing, direction_of(strides))


def values_along(
    recording: pd.DataFrame, columns: Sequence[str], episodes: np.ndarray, times: np.ndarray, directions: np.ndarray
) -> np.ndarray:
    """Return what `values_at` does, but with the pelvis's angles, headings and ground forces turned to new axes.

    `directions` says which way is forward at each of the times, in degrees anticlockwise from the floor's forward
    axis. It is broadcast against them.
    """
    values = values_at(recording, columns, episodes, times)
    turned: dict[str, np.ndarray] = {}
    # A turn mixes the columns of each of these groups, so all of a group are read even if only one is asked for.
    horizontal_forces = [([f"grf.forward_{side}", f"grf.lateral_{side}"], vectors_along) for side in SIDES]
    for group, turn in [(PELVIS_ANGLES, pelvis_angles_along), *horizontal_forces]:
        if set(group).intersection(columns) and all(column in recording for column in group):
            of_group = turn(directions, values_at(recording, group, episodes, times))
            turned |= {name: of_group[..., index] for index, name in enumerate(group)}

    for index, name in enumerate(columns):
        if name in HEADINGS:
            values[..., index] = wrapped(values[..., index] - directions)
        elif name in turned:
            values[..., index] = turned[name]
    return values


def stack_cycles(recording: pd.DataFrame, columns: Sequence[str], cycles: pd.DataFrame) -> np.ndarray:
    """Return columns over these rows of `find_cycles`, with shape (cycles, 101, columns).

    Forward is along each cycle's own stride.
    """
    episode, start, end = (cycles[column].to_numpy()[:, None] for column in ("episode", "start", "end"))
    directions = stride_directions(recording, cycles)[:, None]
    return values_along(recording, columns, episode, start + (end - start) * PERCENT / 100, directions)


def side_cycles(cycles: pd.DataFrame, side: str) -> pd.DataFrame:
    """Return the rows of `find_cycles` that are of one leg: `left`, `right`, `l` or `r`."""
    label = SIDES.get(side, side)
    if label not in SIDES.values():
        raise unknown("side", side, SIDES.values())
    leg_cycles = cycles[cycles["side"] == label]
    if leg_cycles.empty:
        raise NothingToAnalyse(f"The {label} foot has no whole gait cycle: it never left the ground and landed twice.")
    return leg_cycles


def normalise(recording: pd.DataFrame, columns: str | Sequence[str], side: str | None = None) -> pd.DataFrame:
    """Return one or more columns over each gait cycle of one leg, indexed by `cycle` and `percent`.

    The pelvis's angles, headings and ground forces are measured from each stride's direction, as in `mean_cycle`.

    Args:
        recording: What `run.recording(condition)` returns.
        columns: The name of a column, or several.
        side: `left` or `right`. By default it is the left leg if the first column ends in `_l`, and else the right.
    """
    columns = _as_list(columns)
    cycles = side_cycles(find_cycles(recording), side or leg_of(columns[0]))
    index = pd.MultiIndex.from_product([cycles.index, PERCENT], names=["cycle", "percent"])
    return pd.DataFrame(stack_cycles(recording, columns, cycles).reshape(-1, len(columns)), index, columns)


def mean_cycle(recording: pd.DataFrame, columns: str | Sequence[str]) -> pd.DataFrame:
    """Return each column's mean and standard deviation over the gait cycles of its own leg.

    A column with no side follows the right leg's cycles.

    Returns:
        A table indexed by `percent` of the cycle, with the columns (name, `mean`) and (name, `sd`) for each name.
    """
    cycles = find_cycles(recording)
    curves = {}
    for column in _as_list(columns):
        stacked = stack_cycles(recording, [column], side_cycles(cycles, leg_of(column)))
        curves[column, "mean"], curves[column, "sd"] = mean_and_sd(stacked[..., 0])
    return pd.DataFrame(curves, pd.Index(PERCENT, name="percent"))


def mean_and_sd(stacked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the sample standard deviation over the first axis. A single cycle has a deviation of 0."""
    ddof = 1 if len(stacked) > 1 else 0
    return stacked.mean(0), stacked.std(0, ddof=ddof)


def _as_list(columns: str | Sequence[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)
