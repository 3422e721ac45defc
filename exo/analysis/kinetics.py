"""Measure joint kinetics: the moments and powers of the muscles, the passive structures and the device."""

import numpy as np
import pandas as pd

from exo.analysis.arithmetic import rms
from exo.analysis.steady import names_under, steady_mask

SOURCE_LABELS = {"muscle": "muscles", "passive": "passive", "exo": "device", "net": "net"}
"""For each source of torque, as a recording's columns name it, its label in the table of `joint_kinetics`."""
SHORTEST_INTERVAL_S = 1e-9
"""The least time that a change of angle is divided by, so that an episode of one row has a velocity of 0."""


def with_powers(recording: pd.DataFrame) -> pd.DataFrame:
    """Return the recording with columns added for the net torque and the powers at each coordinate.

    `net_torque.COORDINATE`, in Nm, is that of the muscles, passive structures and device together: what inverse
    dynamics would find. `SOURCE_power.COORDINATE`, in W, is added for each torque, with `muscle`, `passive`, `exo` or
    `net` as the source. A power is positive where the torque drives the joint and negative where it brakes it.
    """
    new_columns = {}
    for coordinate in names_under(recording, "muscle_torque"):
        velocity = _angular_velocity(recording, coordinate)
        torques = _torques(recording, coordinate)
        new_columns[f"net_torque.{coordinate}"] = torques["net"]
        for source, torque in torques.items():
            new_columns[f"{source}_power.{coordinate}"] = torque * velocity
    other_columns = recording.drop(columns=list(new_columns), errors="ignore")
    extended = pd.concat([other_columns, pd.DataFrame(new_columns, recording.index)], axis=1)
    extended.attrs = recording.attrs
    return extended


def joint_kinetics(recording: pd.DataFrame) -> pd.DataFrame:
    """Return the moments and powers of steady walking, per kg of body.

    Returns:
        A row for each `coordinate` and `source`, which is `muscles`, `passive`, `device` or `net`. The columns are the
        least, greatest and RMS moment in Nm/kg, and the means of the power's positive and negative parts in W/kg.
    """
    recording = with_powers(recording)
    steady = steady_mask(recording)
    mass = recording.attrs["body_mass_kg"]
    rows = {}
    for coordinate in names_under(recording, "muscle_torque"):
        for source, label in SOURCE_LABELS.items():
            if f"{source}_torque.{coordinate}" not in recording:
                continue
            moment = recording[f"{source}_torque.{coordinate}"].to_numpy(float)[steady] / mass
            power = recording[f"{source}_power.{coordinate}"].to_numpy(float)[steady] / mass
            rows[coordinate, label] = {
                "min_moment_nm_kg": moment.min(),
                "max_moment_nm_kg": moment.max(),
                "rms_moment_nm_kg": rms(moment),
                "positive_power_w_kg": np.maximum(power, 0).mean(),
                "negative_power_w_kg": np.minimum(power, 0).mean(),
            }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["coordinate", "source"])


def net_power(recording: pd.DataFrame, coordinate: str) -> np.ndarray:
    """Return the power at a coordinate in each row, in W, of the muscles, passive structures and device together."""
    return _torques(recording, coordinate)["net"] * _angular_velocity(recording, coordinate)


def _torques(recording: pd.DataFrame, coordinate: str) -> dict[str, np.ndarray]:
    """Return each recorded torque at a coordinate by its source, in Nm, and their sum as `net`."""
    torques = {
        source: recording[f"{source}_torque.{coordinate}"].to_numpy(float)
        for source in ("muscle", "passive", "exo")
        if f"{source}_torque.{coordinate}" in recording
    }
    return torques | {"net": np.sum(list(torques.values()), axis=0)}


def _angular_velocity(recording: pd.DataFrame, coordinate: str) -> np.ndarray:
    """Return a coordinate's velocity in each row, in rad/s, by central differences that stay within an episode."""
    angle = np.radians(recording[f"angle.{coordinate}"].to_numpy(float))
    time = recording["time"].to_numpy(float)
    same_episode = np.diff(recording["episode"].to_numpy()) == 0
    row = np.arange(len(time))
    before = np.where(np.r_[False, same_episode], row - 1, row)
    after = np.where(np.r_[same_episode, False], row + 1, row)
    return (angle[after] - angle[before]) / np.maximum(time[after] - time[before], SHORTEST_INTERVAL_S)
