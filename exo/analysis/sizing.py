"""Find whether a motor is big enough: its torque, speed, power and heat in steady walking, and the battery it needs.

Torques and speeds are at the gear's output. A motor's drive is its data sheet. Its envelope is the range of torque
that it can give at each speed, which narrows as it turns faster.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from exo.analysis.arithmetic import rms
from exo.analysis.steady import NothingToAnalyse, steady_mask
from exo.config.drive import BATTERY_WH_KG, Drive

AT_LIMIT_SHARE = 0.99
"""A torque counts as being at a limit once it reaches this share of it."""


def size_motor(torque: ArrayLike, speed: ArrayLike, drive: Drive | None = None) -> dict[str, float]:
    """Return the figures by which a motor is chosen for a task. The battery takes nothing back from braking.

    Args:
        torque: The torque at the gear's output, in Nm, at evenly spaced times.
        speed: The speed of the gear's output at those times, in degrees a second.
        drive: The motor's data sheet. Without one, heat and electrical power are NaN, and the battery is that of a
            motor with no losses.

    Returns:
        The peak and RMS of torque, speed and mechanical power; the means of that power's positive and negative parts;
        the mean heat in the winding, also in percent of its continuous rating; the mean electrical power; and the
        mass of battery that lasts an hour. Each name ends in its unit.
    """
    torque = np.asarray(torque, float)
    speed_rad_s = np.radians(np.asarray(speed, float))
    power = torque * speed_rad_s
    positive_power_w = np.maximum(power, 0).mean()
    if drive:
        heat_w = drive.heat(torque, speed_rad_s).mean()
        rated_heat_w = drive.continuous_current**2 * drive.resistance
        electrical_power_w = np.maximum(drive.electrical_power(torque, speed_rad_s), 0).mean()
        battery_power_w = electrical_power_w
    else:
        heat_w = rated_heat_w = electrical_power_w = np.nan
        battery_power_w = positive_power_w
    return {
        "peak_torque_nm": np.abs(torque).max(),
        "rms_torque_nm": rms(torque),
        "peak_speed_deg_s": np.degrees(np.abs(speed_rad_s).max()),
        "rms_speed_deg_s": np.degrees(rms(speed_rad_s)),
        "peak_power_w": power.max(),
        "rms_power_w": rms(power),
        "positive_power_w": positive_power_w,
        "negative_power_w": np.minimum(power, 0).mean(),
        "heat_w": heat_w,
        "heat_percent_of_rating": 100 * heat_w / rated_heat_w,
        "electrical_power_w": electrical_power_w,
        "battery_kg_an_hour": battery_power_w / BATTERY_WH_KG,
    }


def motor_sizing(recording: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each motor of a recording, over its steady walking.

    The columns are those of `size_motor`; `limited_percent`, the share of the time spent at the edge of the motor's
    envelope; and `strap_loss_w`, the mean power lost in its strap, which is NaN if it has none.
    """
    motors = recording.attrs.get("motors")
    if not motors:
        raise NothingToAnalyse("This recording has no motors, or an earlier version made it.")
    steady = recording[steady_mask(recording)]
    rows = {}
    for name, motor in motors.items():
        torque = steady[f"motor_torque.{name}"].to_numpy(float)
        speed = steady[f"motor_speed.{name}"].to_numpy(float)
        figures = size_motor(torque, speed, drive_of(motor))
        figures["limited_percent"] = 100 * is_at_limit(torque, *envelope(motor, speed)).mean()
        figures["strap_loss_w"] = steady[f"strap_power.{name}"].mean() if f"strap_power.{name}" in steady else np.nan
        rows[name] = figures
    return pd.DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis("motor")


def envelope(motor: Mapping[str, Any], speed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the least and the greatest torque, in Nm, that a motor can give at each of these speeds.

    Args:
        motor: An entry of `motors` in a recording's metadata.
        speed: The speeds of the gear's output, in degrees a second.
    """
    drive = drive_of(motor)
    droop = drive.droop if drive else 0.0
    share_of_no_load_speed = speed / (motor["no_load_speed"] or np.inf)

    def strongest(direction: int) -> np.ndarray:
        """Return the size of torque that the supply can drive. It falls only as the motor turns that same way."""
        share = np.clip(direction * share_of_no_load_speed, 0, 1)
        return motor["stall_torque"] * (1 - share) / (1 + droop * share)

    low, high = motor["limits"]
    return np.maximum(low, -strongest(-1)), np.minimum(high, strongest(1))


def is_at_limit(torque: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """Return whether each torque has reached its lower or upper limit, all in Nm.

    A torque of 0 never has, although a motor that only pulls has a limit of 0.
    """
    at_lower_limit = (torque < 0) & (torque <= AT_LIMIT_SHARE * low)
    at_upper_limit = (torque > 0) & (torque >= AT_LIMIT_SHARE * high)
    return at_lower_limit | at_upper_limit


def drive_of(motor: Mapping[str, Any]) -> Drive | None:
    """Return the drive of an entry of `motors` in a recording's metadata, or None if it has no data sheet."""
    return Drive(**motor["drive"]) if "drive" in motor else None
