"""Find whether a device kept up with what it was asked for: its motors' heat, and commands that they could not follow.

A motor's request is the torque that the controller asked for. Its command is that request, cut to the motor's torque
limits. A motor that turns fast may give less than its command. Its drive is its data sheet, from which heat follows.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from exo.analysis.arithmetic import finite_or_none
from exo.analysis.episode_statistics import EpisodeStatistics
from exo.analysis.sizing import drive_of, envelope, is_at_limit
from exo.analysis.steady import SIDES
from exo.recording.migrations.recordings import recorded_motors

NOTICEABLE_PERCENT = 1.0
"""A motor that falls short for a smaller percentage of the time than this goes unmentioned."""
CLEARLY_MORE = 1.02
"""A motor has fallen short if it was asked for more than this many times what it could give."""
JOINT_WORDS = {"hip_flexion": "hip", "hip_adduction": "hip abduction", "knee_angle": "knee", "ankle_angle": "ankle"}
"""What a sentence calls the motor of each coordinate."""


def motor_statistics(metadata: Mapping[str, Any]) -> EpisodeStatistics:
    """Return the statistics that `shortfall_figures` needs of the recording with this metadata, yet to be filled.

    Give every chunk of the recording to their `add`.
    """
    return EpisodeStatistics(metadata, partial(_quantities, motors=recorded_motors(metadata)))


def _quantities(rows: pd.DataFrame, motors: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """Return a column MOTOR.QUANTITY for each of the `_motor_quantities` of each motor."""
    quantities = {}
    for name, motor in motors.items():
        for quantity, values in _motor_quantities(rows, name, motor).items():
            quantities[f"{name}.{quantity}"] = values
    return pd.DataFrame(quantities, index=rows.index, dtype=float)


def shortfall_figures(seeds: Sequence[EpisodeStatistics]) -> dict[str, dict[str, float | None]]:
    """Return the figures of each motor, by its coordinate, as the summary's `motors` holds them.

    They are over what follows the settling time, in the episodes that stayed upright, or in all if none did.

    Args:
        seeds: For each training seed, the filled `motor_statistics` of the assisted condition's recording.

    Returns:
        For each motor, these figures, each of which is None where it cannot be known:

        - `heat_percent_of_rating`: the winding's mean heat. It is None for a motor with no drive.
        - `overheated_patients_percent`: in a population, the share of the patients for whom that is over 100.
        - `at_limit_percent`: the share of the time that it was asked for its torque limit, or more.
        - `peak_request_nm`, `limit_nm`: the request that went furthest towards or past a limit, and that limit.
        - `speed_limited_percent`, `speed_shortfall_nm`: the share of the time that it turned too fast to give its
          command, and the most that it lacked.
    """
    metadata = seeds[0].metadata
    motors = recorded_motors(metadata)
    if not motors:
        return {}
    means_by_seed = [statistics.by_episode("mean") for statistics in seeds]
    upright = np.concatenate(
        [statistics.upright(table.index) for statistics, table in zip(seeds, means_by_seed, strict=True)]
    )
    means = pd.concat(means_by_seed, ignore_index=True)
    peaks = pd.concat([statistics.by_episode("max") for statistics in seeds], ignore_index=True)
    if upright.any():
        means = means[upright]
        peaks = peaks[upright]
    is_population = bool(metadata.get("patients"))
    return {name: _figures_of_motor(name, motor, means, peaks, is_population) for name, motor in motors.items()}


def _motor_quantities(rows: pd.DataFrame, name: str, motor: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return, for each row, the quantities that a motor's figures are made of. What was not recorded is NaN."""
    command = rows[f"exo_command.{name}"].to_numpy(float)
    request = np.asarray(rows.get(f"exo_request.{name}", command), float)
    unknown = np.full(len(rows), np.nan)
    quantities = {
        "at_limit": is_at_limit(request, *motor["limits"]),
        "negative_request_nm": -request,
        "positive_request_nm": request,
        "share_of_rated_heat": unknown,
        "too_fast": unknown,
        "lacking_nm": unknown,
    }
    if f"motor_speed.{name}" not in rows:
        return quantities

    speed_deg_s = rows[f"motor_speed.{name}"].to_numpy(float)
    possible = command.clip(*envelope(motor, speed_deg_s))
    quantities["too_fast"] = np.abs(command) > CLEARLY_MORE * np.abs(possible)
    quantities["lacking_nm"] = np.abs(command - possible)
    drive = drive_of(motor)
    if drive:
        torque = rows[f"motor_torque.{name}"].to_numpy(float)
        quantities["share_of_rated_heat"] = drive.share_of_rated_heat(torque, np.radians(speed_deg_s))
    return quantities


def _figures_of_motor(
    name: str, motor: Mapping[str, Any], means: pd.DataFrame, peaks: pd.DataFrame, is_population: bool
) -> dict[str, float | None]:
    """Return one motor's `shortfall_figures`, from each episode's means and peaks of `_motor_quantities`."""
    heat = means[f"{name}.share_of_rated_heat"]
    overheated_share = (heat > 1).mean() if is_population and "drive" in motor else np.nan

    # Each of these holds two sizes in Nm: that of the negative direction, and then that of the positive.
    limits = np.abs(motor["limits"])
    requests = np.array([peaks[f"{name}.negative_request_nm"].max(), peaks[f"{name}.positive_request_nm"].max()])
    # A motor that only pulls has a limit of 0 the other way, which matters only if it was asked to push.
    worse_direction = np.where(requests > 0, requests - limits, -np.inf).argmax()

    figures = {
        "heat_percent_of_rating": 100 * heat.mean(),
        "overheated_patients_percent": 100 * overheated_share,
        "at_limit_percent": 100 * means[f"{name}.at_limit"].mean(),
        "peak_request_nm": abs(requests[worse_direction]),
        "limit_nm": limits[worse_direction],
        "speed_limited_percent": 100 * means[f"{name}.too_fast"].mean(),
        "speed_shortfall_nm": peaks[f"{name}.lacking_nm"].max(),
    }
    return {key: finite_or_none(float(value)) for key, value in figures.items()}


def overheats(summary: Mapping[str, Any]) -> bool:
    """Return whether any motor of a summary's `motors` ran over its thermal rating, to the nearest percent."""
    return any(round(motor["heat_percent_of_rating"] or 0) > 100 for motor in summary.get("motors", {}).values())


def shortfall_sentence(summary: Mapping[str, Any]) -> str:
    """Return what the verdict says of a device that could not keep up, or "" if it could.

    It reads the summary's `motors`, which `shortfall_figures` gave, and names the worst motor in each respect.
    """
    if not summary.get("motors"):
        return ""
    table = pd.DataFrame.from_dict(summary["motors"], orient="index", dtype=float).fillna(0)
    faults = []

    if overheats(summary):
        motor, figures = _worst_motor(table, "heat_percent_of_rating")
        faults.append(f"{motor} ran at {figures.heat_percent_of_rating:.0f}% of its thermal rating, and would overheat")
    elif table.overheated_patients_percent.any():
        motor, figures = _worst_motor(table, "overheated_patients_percent")
        faults.append(
            f"{motor} ran over its thermal rating in {figures.overheated_patients_percent:.0f}% of the patients"
        )

    motor, figures = _worst_motor(table, "at_limit_percent")
    if figures.at_limit_percent >= NOTICEABLE_PERCENT:
        limit = f"its limit of {figures.limit_nm:.3g} Nm for {figures.at_limit_percent:.0f}% of the time"
        if figures.peak_request_nm > CLEARLY_MORE * figures.limit_nm:
            faults.append(f"{motor} was asked for up to {figures.peak_request_nm:.3g} Nm, and was cut to {limit}")
        else:
            faults.append(f"{motor} was held at {limit}")

    motor, figures = _worst_motor(table, "speed_limited_percent")
    if figures.speed_limited_percent >= NOTICEABLE_PERCENT:
        faults.append(
            f"{motor} turned too fast to give its torque for {figures.speed_limited_percent:.0f}% of the time, "
            f"and lacked up to {figures.speed_shortfall_nm:.3g} Nm"
        )
    return f"The device cannot keep up what it was asked for: {'; '.join(faults)}." if faults else ""


def _worst_motor(table: pd.DataFrame, figure: str) -> tuple[str, pd.Series]:
    """Return the motor with the greatest value of a figure, as words such as `its left knee motor`, and its row."""
    name = str(table[figure].idxmax())
    coordinate, _, side = name.rpartition("_")
    return f"its {SIDES[side]} {JOINT_WORDS[coordinate]} motor", table.loc[name]
