"""Gait events: heel strike (initial contact) and toe-off, by a threshold on the vertical ground reaction force."""

import numpy as np
import pandas as pd

from exo.analysis.steady import SIDES

GRAVITY = 9.81
# Shares of the load that the feet carry on average, so that a harness or a child changes nothing.
THRESHOLD = 0.03
LIGHTEST_STEP = 0.3
LONGEST_BOUNCE_S = 0.06
SHORTEST_STANCE_S = 0.08


def find_stances(time: np.ndarray, force: np.ndarray, load: float) -> np.ndarray:
    """A row of (heel strike, toe-off) times for each stance of one foot; infinite where the data ends first.

    A bounce does not end a stance, and a scuff is not one. `load` is the weight carried, in the force's unit.
    """
    level = THRESHOLD * load
    loaded = np.concatenate([[False], force > level, [False]])
    first = np.flatnonzero(np.diff(loaded))[::2]
    inner = np.flatnonzero(np.diff(loaded[1:-1]))
    crossings = time[inner] + np.diff(time)[inner] * (level - force[inner]) / np.diff(force)[inner]
    contacts = np.concatenate([[-np.inf] * int(loaded[1]), crossings, [np.inf] * int(loaded[-2])]).reshape(-1, 2)
    stances: list[list[float]] = []
    for (strike, off), peak in zip(contacts.tolist(), np.maximum.reduceat(force, first).tolist(), strict=True):
        if stances and strike - stances[-1][1] < LONGEST_BOUNCE_S:
            stances[-1][1:] = off, max(peak, stances[-1][2])
        else:
            stances.append([strike, off, peak])
    kept = [(on, off) for on, off, peak in stances if off - on >= SHORTEST_STANCE_S and peak >= LIGHTEST_STEP * load]
    return np.array(kept, float).reshape(-1, 2)


def stances_by_episode(recording: pd.DataFrame) -> dict[int, dict[str, np.ndarray]]:
    """For each episode, `find_stances` of `l` and of `r`."""
    episodes, time = recording["episode"].to_numpy(), recording["time"].to_numpy(float)
    forces = {side: recording[f"grf.vertical_{side}"].to_numpy(float) for side in SIDES}
    found = {}
    for episode, first, count in zip(*np.unique(episodes, return_index=True, return_counts=True), strict=True):
        rows = slice(first, first + count)
        load = np.mean(forces["l"][rows] + forces["r"][rows])
        found[int(episode)] = {side: find_stances(time[rows], forces[side][rows], load) for side in SIDES}
    return found


def gait_events(recording: pd.DataFrame) -> pd.DataFrame:
    """Every `heel_strike` and `toe_off` of every episode, in order, timed between the rows."""
    events = [
        (episode, SIDES[side], event, time)
        for episode, feet in stances_by_episode(recording).items()
        for side, stances in feet.items()
        for event, times in zip(("heel_strike", "toe_off"), stances.T, strict=True)
        for time in times[np.isfinite(times)]
    ]
    table = pd.DataFrame(events, columns=["episode", "side", "event", "time"])
    return table.sort_values(["episode", "time"], ignore_index=True)
