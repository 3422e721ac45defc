"""Find gait events by a threshold on the vertical ground reaction force.

A heel strike, or initial contact, is when a foot lands, and a toe-off is when it leaves the ground. A stance is the
time between the two. Forces are judged as shares of the load, which is the weight that the feet carry on average, so
that a harness or a child changes nothing.
"""

import numpy as np
import pandas as pd

from exo.analysis.steady import SIDES

GRAVITY = 9.81
"""The acceleration of gravity, in m/s²."""
CONTACT_SHARE = 0.03
"""A foot is on the ground while its vertical force is above this share of the load."""
LIGHTEST_STEP_SHARE = 0.3
"""A contact whose force never reaches this share of the load is a scuff, and not a stance."""
LONGEST_BOUNCE_S = 0.06
"""A foot that is off the ground for less than this has bounced, and its stance goes on."""
SHORTEST_STANCE_S = 0.08
"""A contact that is shorter than this is a scuff, and not a stance."""


def find_stances(time: np.ndarray, force: np.ndarray, load: float) -> np.ndarray:
    """Return when each stance of one foot begins and ends. A bounce does not end a stance, and a scuff is not one.

    Args:
        time: The time of each sample, in seconds.
        force: The vertical force on the foot at each sample.
        load: The weight that the feet carry, in the force's unit.

    Returns:
        The times of heel strike and toe-off, interpolated between the samples, with shape (stances, 2). A stance
        that is under way when the data begins starts at -inf, and one under way when it ends stops at inf.
    """
    contacts, peak_forces = _contacts(time, force, CONTACT_SHARE * load)
    merged: list[tuple[float, float, float]] = []
    for (strike, toe_off), peak in zip(contacts.tolist(), peak_forces.tolist(), strict=True):
        if merged:
            last_strike, last_toe_off, last_peak = merged[-1]
            if strike - last_toe_off < LONGEST_BOUNCE_S:
                merged[-1] = (last_strike, toe_off, max(peak, last_peak))
                continue
        merged.append((strike, toe_off, peak))
    stances = [
        (strike, toe_off)
        for strike, toe_off, peak in merged
        if toe_off - strike >= SHORTEST_STANCE_S and peak >= LIGHTEST_STEP_SHARE * load
    ]
    return np.array(stances, float).reshape(-1, 2)


def _contacts(time: np.ndarray, force: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and end of each spell above the threshold, with shape (spells, 2), and each one's peak force."""
    loaded = force > threshold
    before = np.flatnonzero(np.diff(loaded))  # the sample before each crossing
    crossings = time[before] + np.diff(time)[before] * (threshold - force[before]) / np.diff(force)[before]
    padded = np.concatenate([[False], loaded, [False]])
    if padded[1]:
        crossings = np.concatenate([[-np.inf], crossings])
    if padded[-2]:
        crossings = np.concatenate([crossings, [np.inf]])
    first_samples = np.flatnonzero(np.diff(padded))[::2]
    return crossings.reshape(-1, 2), np.maximum.reduceat(force, first_samples)


def stances_by_episode(recording: pd.DataFrame) -> dict[int, dict[str, np.ndarray]]:
    """Return what `find_stances` finds in a recording, by the episode's number and then by side, `l` or `r`."""
    time = recording["time"].to_numpy(float)
    forces = {side: recording[f"grf.vertical_{side}"].to_numpy(float) for side in SIDES}
    episodes, first_rows, lengths = np.unique(recording["episode"].to_numpy(), return_index=True, return_counts=True)
    stances = {}
    for episode, first_row, length in zip(episodes, first_rows, lengths, strict=True):
        rows = slice(first_row, first_row + length)
        load = np.mean(forces["l"][rows] + forces["r"][rows])
        stances[int(episode)] = {side: find_stances(time[rows], forces[side][rows], load) for side in SIDES}
    return stances


def gait_events(recording: pd.DataFrame) -> pd.DataFrame:
    """Return every heel strike and toe-off of every episode, in order.

    Returns:
        A row for each event, with its `episode`, its `side`, the `event`, which is `heel_strike` or `toe_off`, and
        its `time` in seconds, interpolated between the recording's rows.
    """
    events = []
    for episode, stances_by_side in stances_by_episode(recording).items():
        for side, stances in stances_by_side.items():
            for event, times in zip(("heel_strike", "toe_off"), stances.T, strict=True):
                events += [(episode, SIDES[side], event, time) for time in times[np.isfinite(times)]]
    table = pd.DataFrame(events, columns=["episode", "side", "event", "time"])
    return table.sort_values(["episode", "time"], ignore_index=True)
