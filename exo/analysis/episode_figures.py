"""Work out the figures of each episode of a recording: its energy, effort, speed, tracking and the device's work."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from exo.analysis.comparison import NET, NET_BY_MODEL, PER_LIFT, PER_METRE
from exo.analysis.episode_statistics import Collector, EpisodeStatistics, scan_recording
from exo.analysis.events import CONTACT_SHARE, GRAVITY
from exo.analysis.sizing import is_at_limit
from exo.recording.episodes import read_metadata
from exo.recording.migrations.recordings import recorded_motors, recorded_resting_w_kg

TRACKED_COORDINATES = [f"{joint}_{side}" for side in "rl" for joint in ("hip_flexion", "knee_angle", "ankle_angle")]
"""The coordinates over which the error against the reference motion is taken."""
SLOWEST_M_S = 0.2
"""At or below this speed, a cost per metre means nothing."""
DEVICE_FIGURES = (
    "rms_torque_nm",
    "peak_torque_nm",
    "saturation",
    "positive_power_w",
    "negative_power_w",
    "torque_rate_nm_s",
)
"""The figures that describe the device. They are NaN where none is worn."""
RMS_FIGURES = ["tracking_rmse_deg", "rms_torque_nm", "torque_rate_nm_s"]
"""The figures that are a root mean square, and so are averaged as squares."""
COLUMN_PATTERN = r"^(?!(force|metabolic|group|reward|speed)\.)"
"""A regular expression for the columns that are read. It leaves out about half, which no part of a summary uses."""


def episode_figures(path: Path, *collectors: Collector) -> pd.DataFrame:
    """Return a row of figures for each episode of a recording, over what follows its settling time.

    Args:
        path: The recording's file.
        *collectors: Functions that are also given each chunk of rows, so that they need not read the file again. It
            has the columns of `COLUMN_PATTERN`.

    Returns:
        A table indexed by `episode`. `upright` is whether it ended without a fall, and if not, the rest are NaN.

        - `net_metabolic_w_kg`, and the same by each energy model; `cost_of_transport`, gross, in J/kg/m.
        - `net_energy_j_kg`: on stairs or at a chair, the net energy of one step of the flight, or of the rise.
        - `effort`, `effort_intact`: the mean squared activation, of all muscles and of those at full strength.
        - `speed_m_s`; `tracking_rmse_deg`, the error of hips, knees and ankles against the reference.
        - `flight`: the share of the time with both feet off the ground, if the reference has such a phase.
        - `rms_torque_nm`, `peak_torque_nm`, `torque_rate_nm_s`: the device's torque, and the RMS of its rate of change.
        - `positive_power_w`, `negative_power_w`: the mean power that the device gives and takes, over all its joints.
        - `saturation`: the share of the time that a motor's command is at its limit, as a mean over the motors.
    """
    metadata = read_metadata(path)
    statistics = EpisodeStatistics(metadata, lambda rows: _quantities(rows, metadata))
    scan_recording(path, *collectors, statistics.add, pattern=COLUMN_PATTERN)

    figures = statistics.unless_fallen("mean").drop(columns=["time", "pelvis.x"])
    figures[RMS_FIGURES] = np.sqrt(figures[RMS_FIGURES])
    figures["peak_torque_nm"] = statistics.unless_fallen("max")["peak_torque_nm"]
    change = statistics.unless_fallen("last") - statistics.unless_fallen("first")
    figures["speed_m_s"] = change["pelvis.x"] / change["time"]

    # A mass or a resting power is one number for all the episodes, or a list with one for each.
    mass = np.array(metadata["episode_mass_kg"] or metadata["body_mass_kg"])
    resting_by_model = metadata.get("resting_by_model", {}) | metadata.get("episode_resting_w_kg", {})
    for model, resting_w_kg in resting_by_model.items():
        figures[NET_BY_MODEL[model]] = figures.pop(f"energy.{model}") / mass - resting_w_kg
    gross_w_kg = figures.pop("metabolic_power") / mass
    figures[PER_METRE] = gross_w_kg / figures.speed_m_s.where(figures.speed_m_s > SLOWEST_M_S)
    figures[NET] = gross_w_kg - resting_by_model.get(metadata.get("energy_model"), recorded_resting_w_kg(metadata))
    if "course" in metadata:
        figures[PER_LIFT] = figures[NET] * (metadata["steady_until_s"] - metadata["settling_s"]) / metadata["lifts"]
    return figures.assign(upright=statistics.upright(figures.index))


def _quantities(rows: pd.DataFrame, metadata: Mapping[str, Any]) -> pd.DataFrame:
    """Return, for each row, the quantities that an episode's figures are made of. Those of an RMS are squares."""
    errors = _columns(rows, "angle", TRACKED_COORDINATES) - _columns(rows, "reference", TRACKED_COORDINATES)
    squared_activations = _columns(rows, "activation", list(metadata["f0"])) ** 2
    intact = np.array(list(metadata["f0"].values())) >= 1
    quantities = {
        "tracking_rmse_deg": (errors**2).mean(1),
        "effort": squared_activations.mean(1),
        "effort_intact": squared_activations[:, intact].mean(1) if intact.any() else np.nan,
    }
    energy_columns = [f"energy.{model}" for model in metadata.get("resting_by_model", {})]
    for column in ("metabolic_power", "time", "pelvis.x", *energy_columns):
        quantities[column] = rows[column].to_numpy(float)
    if metadata["exo_coordinates"]:
        quantities |= _device_quantities(rows, metadata)
    else:
        quantities |= dict.fromkeys(DEVICE_FIGURES, np.nan)
    if metadata.get("reference_flight"):
        weight = metadata["mass_kg"] * GRAVITY
        greater_force = _columns(rows, "grf", ["vertical_l", "vertical_r"]).max(1)
        quantities["flight"] = (greater_force < CONTACT_SHARE * weight).astype(float)
    return pd.DataFrame(quantities, index=rows.index)


def _device_quantities(rows: pd.DataFrame, metadata: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return, for each row, the quantities that DEVICE_FIGURES are made of."""
    coordinates = metadata["exo_coordinates"]
    torque = _columns(rows, "exo_torque", coordinates)
    angle = np.radians(_columns(rows, "angle", coordinates))
    velocity_after = _rate_of_change(rows, angle, metadata["rate"])
    velocity_before = np.vstack([np.full_like(velocity_after[:1], np.nan), velocity_after[:-1]])
    # The velocity is centred: with only the one that follows its torque, a spring would seem to make energy.
    power = torque * (velocity_after + velocity_before) / 2
    return {
        "rms_torque_nm": (torque**2).mean(1),
        "peak_torque_nm": np.abs(torque).max(1),
        "saturation": _share_of_motors_at_limit(rows, recorded_motors(metadata)),
        "positive_power_w": np.maximum(power, 0).sum(1),
        "negative_power_w": np.minimum(power, 0).sum(1),
        "torque_rate_nm_s": (_rate_of_change(rows, torque, metadata["rate"]) ** 2).mean(1),
    }


def _share_of_motors_at_limit(rows: pd.DataFrame, motors: Mapping[str, Mapping[str, Any]]) -> np.ndarray:
    """Return, for each row, the share of the motors whose command is at a limit. It is 0 for a passive device."""
    if not motors:
        return np.zeros(len(rows))
    low, high = np.array([motor["limits"] for motor in motors.values()]).T
    return is_at_limit(_columns(rows, "exo_command", list(motors)), low, high).mean(1)


def _rate_of_change(rows: pd.DataFrame, values: np.ndarray, rate_hz: float) -> np.ndarray:
    """Return the change per second from each row of values to the next, or NaN where its episode has no next row."""
    change = np.diff(values, axis=0, append=values[-1:]) * rate_hz
    has_next_row = (rows.episode == rows.episode.shift(-1)).to_numpy()
    return np.where(has_next_row[:, None], change, np.nan)


def _columns(rows: pd.DataFrame, kind: str, names: list[str]) -> np.ndarray:
    """Return the columns `kind.NAME`, with shape (rows, names)."""
    return rows[[f"{kind}.{name}" for name in names]].to_numpy(float)
