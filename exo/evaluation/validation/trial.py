"""Read a person's measured trial from OpenSim's files, as one mean gait cycle in this project's names, signs and units.

A trial is one walk in a gait laboratory. Its ground forces give the gait cycles, each from a heel strike to the same
foot's next. The angles, moments and EMG that were measured with them are averaged over those cycles. Whatever is
assumed or left out on the way is said in a list of notes, to which the functions here append.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from exo.analysis.cycles import PERCENT
from exo.analysis.events import GRAVITY, find_stances
from exo.analysis.steady import SIDES
from exo.analysis.strides import cadence_of
from exo.config.motion import LEG_ANGLES
from exo.errors import ExoError
from exo.evaluation.validation.emg import channel_and_side, site_of
from exo.evaluation.validation.trial_files import (
    KNEE_ANGLE_PATTERN,
    Measurement,
    find_measurements,
    foot_forces,
    model_mass,
)
from exo.motion.reading.formats import read_motion
from exo.viz.labels import counted

UP = 1
"""The index of the vertical axis, Y, in OpenSim's files."""
HEAVIEST_MODEL_RATIO = 1.5
"""A model's mass is believed up to this many times what the forces suggest, since the measured foot may be spared."""
PEAK_FORCE_WEIGHTS = 1.15
"""About how many body weights the peak vertical force of a walk is."""
LONGEST_CYCLE_RATIO = 1.5
"""A cycle that lasts this many times the shortest one is dropped, since a step in it missed the force plates."""
SLOWEST_OVERGROUND_M_S = 0.2
"""A pelvis that travels no faster than this is taken to be on a treadmill, whose speed the files do not give."""
RAW_EMG_DIP = 0.25
"""A signal that dips below zero by more than this share of its peak is raw EMG, and not an envelope."""


@dataclass(frozen=True)
class Trial:
    """A person's measured walk, as a mean over the gait cycles of one leg."""

    curves: pd.DataFrame
    """Over 0 to 100%: `grf.AXIS` in body weights, `moment.JOINT` in Nm/kg, `angle.JOINT` in degrees, and `emg.SITE`."""
    measures: dict[str, float]
    """The `cadence` in steps a minute, `stance` in percent of the cycle, and `speed` in m/s if the files give it."""
    notes: list[str]
    """Sentences on what was read, and on what was assumed or left out."""


def coordinates_of_leg(side: str) -> dict[str, tuple[str, float]]:
    """Return the coordinates that are shown over one leg's gait cycle, by their names without a side.

    Each is its full name, and the sign that makes a left cycle look like a right one.
    """
    mirror = 1 if side == "r" else -1
    trunk_signs = {"pelvis_list": mirror, "lumbar_extension": 1, "lumbar_bending": mirror, "lumbar_rotation": mirror}
    coordinates: dict[str, tuple[str, float]] = {joint: (f"{joint}_{side}", 1) for joint in LEG_ANGLES}
    return coordinates | {name: (name, sign) for name, sign in trunk_signs.items()}


def read_trial(folder: str | os.PathLike[str]) -> Trial:
    """Return the mean gait cycle of the trial in a folder. `trial_files.py` says which files it may hold.

    Only the ground forces must be there. The right leg is used, unless only the left has a whole cycle.
    """
    folder = Path(folder).expanduser()
    files, notes = find_measurements(folder)
    forces = files["forces"]
    force_by_foot = foot_forces(folder, forces, notes)
    cycles_by_side = _find_cycles(forces, force_by_foot, notes)
    side = "r" if "r" in cycles_by_side else "l"
    cycles = cycles_by_side[side]

    mean_force = np.stack([_mean_over_cycles(forces.time, part, cycles) for part in force_by_foot[side].T], axis=1)
    if np.isnan(mean_force).any():
        raise ExoError(f"{forces.path} is shorter than one gait cycle.")
    mass, source = _body_mass(folder, mean_force, notes)
    notes.append(
        f"The person: {counted(len(cycles), 'cycle')} of the {SIDES[side]} leg, and {mass:.1f} kg from {source}."
    )
    start, toe_off, end = cycles.T
    stance_share = np.mean((toe_off - start) / (end - start))
    measures = {"cadence": np.mean(cadence_of(end - start)), "stance": 100 * stance_share}
    curves = _force_curves(mean_force, mass, stance_share)

    optional_curves = {}
    if "angles" in files:
        motion = read_motion(files["angles"].path)
        for joint, (coordinate, sign) in coordinates_of_leg(side).items():
            if coordinate in motion.angles:
                degrees = sign * np.degrees(motion.angles[coordinate])
                optional_curves[f"angle.{joint}"] = _mean_over_cycles(motion.time, degrees, cycles)
        if motion.position is not None:
            velocity, _ = np.polyfit(motion.time, motion.position[:, :2], 1)
            speed = np.hypot(*velocity)
            if speed > SLOWEST_OVERGROUND_M_S:
                measures["speed"] = speed
    if "moments" in files:
        optional_curves |= _moment_curves(files, side, cycles, mass, notes)
    if "EMG" in files:
        optional_curves |= _emg_curves(files["EMG"], side, cycles_by_side, notes)

    for name, curve in optional_curves.items():
        if np.isnan(curve).any():
            notes.append(f"{name} is left out: its file does not cover every part of the gait cycle.")
        else:
            curves[name] = curve
    return Trial(pd.DataFrame(curves, pd.Index(PERCENT, name="percent")), measures, notes)


def _find_cycles(forces: Measurement, force_by_foot: dict[str, np.ndarray], notes: list[str]) -> dict[str, np.ndarray]:
    """Return the gait cycles of each side that has any.

    A side's array has shape (cycles, 3), and holds the times of a heel strike, the toe-off and the next heel strike.
    """
    weight = max(force[:, UP].max() for force in force_by_foot.values()) / PEAK_FORCE_WEIGHTS
    stances_by_side = {side: find_stances(forces.time, force[:, UP], weight) for side, force in force_by_foot.items()}
    cycles_by_side = {}
    for side, stances in stances_by_side.items():
        cycles = np.column_stack([stances[:-1], stances[1:, 0]])
        cycles = cycles[np.isfinite(cycles).all(1)]
        if len(cycles):
            durations = cycles[:, 2] - cycles[:, 0]
            cycles_by_side[side] = cycles[durations < LONGEST_CYCLE_RATIO * durations.min()]

    strikes = [stances[np.isfinite(stances[:, 0]), 0] for stances in stances_by_side.values()]
    each_foot_lands_once = [len(times) for times in strikes] == [1, 1]
    if not cycles_by_side and each_foot_lands_once:
        notes.append("Each foot lands on a plate once, so the stride is taken to last twice that step.")
        step_s = abs(strikes[0][0] - strikes[1][0])
        for side, stances in stances_by_side.items():
            for strike, toe_off in stances[np.isfinite(stances).all(1)]:
                cycles_by_side[side] = np.array([[strike, toe_off, strike + 2 * step_s]])
    if not cycles_by_side:
        raise ExoError(
            f"{forces.path} holds no gait cycle: it needs two heel strikes of one foot, or one of each. Y must be up."
        )
    return cycles_by_side


def _mean_over_cycles(time: np.ndarray, values: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """Return a signal's mean over the cycles, at each of 101 points.

    A point that the signal covers in no cycle comes from the stride after or before, and failing that is NaN.
    """
    curve = pd.Series(np.nan, PERCENT)
    known = np.isfinite(values)
    if not known.any():
        return curve.to_numpy()
    starts = cycles[:, :1]
    durations = cycles[:, 2:] - starts
    for strides_later in (0, 1, -1):
        times = starts + durations * (PERCENT / 100 + strides_later)
        by_cycle = np.interp(times, time[known], values[known], left=np.nan, right=np.nan)
        curve = curve.fillna(pd.DataFrame(by_cycle).mean())
    return curve.to_numpy()


def _body_mass(folder: Path, mean_force: np.ndarray, notes: list[str]) -> tuple[float, str]:
    """Return the person's mass in kg, and words for where it came from: their model, or else one foot's forces."""
    # Over a cycle, each foot bears half of the weight. The last point is left out, since it repeats the first.
    mass_by_force = 2 * mean_force[:-1, UP].mean() / GRAVITY
    mass_by_model = model_mass(folder)
    if mass_by_model and mass_by_model > HEAVIEST_MODEL_RATIO * mass_by_force:
        notes.append(f"The model's {mass_by_model:.1f} kg is more than the feet bear, as if it held a treadmill.")
    elif mass_by_model:
        return mass_by_model, "the model"
    return mass_by_force, "the mean vertical force"


def _force_curves(mean_force: np.ndarray, mass: float, stance_share: float) -> dict[str, np.ndarray]:
    """Return the vertical and forward force in body weights, from the mean force in N with shape (101, 3)."""
    in_weights = mean_force / (mass * GRAVITY)
    # Whichever way the laboratory's axes point, a stance brakes first and propels last. So forward is the horizontal
    # direction in which the force after mid-stance most exceeds the force before it.
    mid_stance_percent = 50 * stance_share
    late_less_early = np.sign(PERCENT - mid_stance_percent) @ mean_force
    late_less_early[UP] = 0
    forward_axis = np.abs(late_less_early).argmax()
    return {
        "grf.vertical": in_weights[:, UP],
        "grf.forward": np.sign(late_less_early[forward_axis]) * in_weights[:, forward_axis],
    }


def _moment_curves(
    files: dict[str, Measurement], side: str, cycles: np.ndarray, mass: float, notes: list[str]
) -> dict[str, np.ndarray]:
    """Return the mean curve of each joint moment that inverse dynamics gave, in Nm/kg."""
    moments = files["moments"]
    curves = {}
    for joint, (coordinate, sign) in coordinates_of_leg(side).items():
        column = f"{coordinate}_moment"
        if column not in moments.table or joint == "pelvis_list":  # the pelvis's moment is a residual, and no joint's
            continue
        if joint == "knee_angle":
            sign *= _knee_sign(files.get("angles"), notes)
        per_kg = sign * moments.table[column].to_numpy() / mass
        curves[f"moment.{joint}"] = _mean_over_cycles(moments.time, per_kg, cycles)
    return curves


def _knee_sign(angles: Measurement | None, notes: list[str]) -> float:
    """Return the sign, 1 or -1, that the person's model gives to knee flexion, and so to a flexing moment."""
    if angles is None:
        notes.append("With no file of angles to tell, the knee moment is taken to be positive in flexion.")
        return 1
    return np.sign(np.nanmean(angles.table.filter(regex=KNEE_ANGLE_PATTERN)))


def _emg_curves(
    emg: Measurement, side: str, cycles_by_side: dict[str, np.ndarray], notes: list[str]
) -> dict[str, np.ndarray]:
    """Return the mean curve of each site's EMG over its own leg's cycles.

    If the other leg has no cycles of its own, they are taken to be those of `side`, half a stride later.
    """
    start, _, end = cycles_by_side[side].T
    half_a_stride_later = cycles_by_side[side] + (end - start)[:, None] / 2
    curves = {}
    for site, (label, leg) in _electrodes(emg, side, notes).items():
        cycles = cycles_by_side.get(leg, half_a_stride_later)
        curves[f"emg.{site}"] = _mean_over_cycles(emg.time, emg.table[label].to_numpy(), cycles)
    return curves


def _electrodes(emg: Measurement, side: str, notes: list[str]) -> dict[str, tuple[str, str]]:
    """Return the label and the leg of one electrode for each site.

    One on the leg `side` is preferred to one on the other leg. A label with no side is taken to be of the leg `side`.
    """
    leg_by_label = {label: channel_and_side(label)[1] or side for label in emg.table.columns}
    preferred_first = sorted(leg_by_label, key=lambda label: leg_by_label[label] != side)
    electrodes: dict[str, tuple[str, str]] = {}
    for label in preferred_first:
        site = site_of(label)
        if site is None:
            notes.append(f"EMG {label} is left out: no muscle is known by that name.")
        elif site in electrodes:
            chosen_label, _ = electrodes[site]
            notes.append(f"EMG {label} is left out: {chosen_label} stands for that muscle.")
        elif emg.table[label].min() < -RAW_EMG_DIP * emg.table[label].max():
            raise ExoError(f"{label} in {emg.path} swings below zero like raw EMG. Rectify and low-pass it first.")
        else:
            electrodes[site] = (label, leg_by_label[label])
    of_other_leg = [label for label, leg in electrodes.values() if leg != side]
    if of_other_leg:
        notes.append(f"EMG {', '.join(of_other_leg)} is of the other leg, and is taken over that leg's cycle.")
    return electrodes
