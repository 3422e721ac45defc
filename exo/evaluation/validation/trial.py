"""A person's measured trial, in OpenSim's files, as one mean gait cycle in our names, signs and units."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from exo.analysis.cycles import PERCENT
from exo.analysis.events import GRAVITY, find_stances
from exo.analysis.kinematics import LEG
from exo.analysis.steady import SIDES
from exo.errors import ExoError
from exo.evaluation.validation.emg import site_of, split_side
from exo.evaluation.validation.trial_files import Measurement, find_measurements, foot_forces, model_mass
from exo.motion.reading.formats import read_motion
from exo.viz.labels import counted

MOST_UNBORNE = 1.5
"""A model may outweigh twice one foot's mean load by this much, as that foot may be spared."""


@dataclass(frozen=True)
class Trial:
    curves: pd.DataFrame
    """Over 0 to 100%: `grf.AXIS` in body weights, `moment.JOINT` in Nm/kg, `angle.JOINT` in degrees, `emg.SITE`."""
    measures: dict[str, float]
    """Whichever of speed, cadence and stance the files give."""
    notes: list[str]


def seen_from(side: str) -> dict[str, tuple[str, float]]:
    """Each joint's coordinate in that leg's cycle, with the sign that makes a left cycle like a right one."""
    mirror = 1 if side == "r" else -1
    trunk = {"pelvis_list": mirror, "lumbar_extension": 1, "lumbar_bending": mirror, "lumbar_rotation": mirror}
    return {joint: (f"{joint}_{side}", 1) for joint in LEG} | {name: (name, sign) for name, sign in trunk.items()}


def read_trial(folder: str | os.PathLike[str]) -> Trial:
    """Only the ground forces must be there. The right leg is used, unless only the left has a whole cycle."""
    folder = Path(folder).expanduser()
    files, notes = find_measurements(folder)
    feet, time = foot_forces(folder, files["forces"], notes), files["forces"].table.index.to_numpy()
    by_side = _cycles(files["forces"].path, time, feet, notes)
    side, cycles = next(iter(by_side.items()))
    start, toe_off, end = cycles.T
    force = np.stack([_over_cycle(time, axis, cycles) for axis in feet[side].T], axis=1)
    if np.isnan(force).any():
        raise ExoError(f"{files['forces'].path} is shorter than one gait cycle.")
    known_mass, borne = model_mass(folder), 2 * force[:-1, 1].mean() / GRAVITY
    if known_mass and known_mass > MOST_UNBORNE * borne:
        notes.append(f"The model's {known_mass:.1f} kg is more than the feet bear, as if it held a treadmill.")
        known_mass = None
    mass = known_mass or borne
    weighed = f"{mass:.1f} kg from {'the model' if known_mass else 'the mean vertical force'}"
    notes.append(f"The person: {counted(len(cycles), 'cycle')} of the {SIDES[side]} leg, and {weighed}.")
    stance, weights = np.mean((toe_off - start) / (end - start)), force / (mass * GRAVITY)
    # Whichever way the laboratory's axes point, a stance brakes first and propels last.
    push = np.sign(PERCENT - 50 * stance) @ force * [1, 0, 1]
    axis = np.abs(push).argmax()
    curves = {"grf.vertical": weights[:, 1], "grf.forward": np.sign(push[axis]) * weights[:, axis]}
    measures = {"cadence": np.mean(120 / (end - start)), "stance": 100 * stance}

    signals: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    if "angles" in files:
        motion = read_motion(files["angles"].path)
        for joint, (name, sign) in seen_from(side).items():
            if name in motion.angles:
                signals[f"angle.{joint}"] = motion.time, sign * np.degrees(motion.angles[name])
        if motion.position is not None:
            speed = np.hypot(*np.polyfit(motion.time, motion.position[:, :2], 1)[0])
            measures |= {"speed": speed} if speed > 0.2 else {}  # a treadmill does not say its speed
    if "moments" in files:
        table = files["moments"].table
        for joint, (name, sign) in seen_from(side).items():
            if (column := f"{name}_moment") in table and joint != "pelvis_list":
                sign *= _knee_sign(files.get("angles"), notes) if joint == "knee_angle" else 1
                signals[f"moment.{joint}"] = table.index.to_numpy(), sign * table[column].to_numpy() / mass
    found = {name: _over_cycle(*signal, cycles) for name, signal in signals.items()}
    if emg := files.get("EMG"):
        half_on = cycles + (end - start)[:, None] / 2
        for site, (label, leg) in _electrodes(emg, side, notes).items():
            signal = emg.table.index.to_numpy(), emg.table[label].to_numpy()
            found[f"emg.{site}"] = _over_cycle(*signal, by_side.get(leg, half_on))
    for name, curve in found.items():
        if np.isnan(curve).any():
            notes.append(f"{name} is left out: its file does not cover every part of the gait cycle.")
        else:
            curves[name] = curve
    return Trial(pd.DataFrame(curves, pd.Index(PERCENT, name="percent")), measures, notes)


def _cycles(path: Path, time: np.ndarray, feet: dict[str, np.ndarray], notes: list[str]) -> dict[str, np.ndarray]:
    """For each side that has any, right first, a row of heel strike, toe-off and next heel strike for each cycle."""
    load = max(force[:, 1].max() for force in feet.values()) / 1.15  # about one body weight
    stances, found = {side: find_stances(time, feet[side][:, 1], load) for side in "rl" if side in feet}, {}
    for side, own in stances.items():
        cycles = np.column_stack([own[:-1], own[1:, 0]])
        cycles = cycles[np.isfinite(cycles).all(1)]
        if len(cycles):
            durations = cycles[:, 2] - cycles[:, 0]
            found[side] = cycles[durations < 1.5 * durations.min()]  # a longer one missed a plate
    strikes = [own[np.isfinite(own[:, 0]), 0] for own in stances.values()]
    if not found and [len(times) for times in strikes] == [1, 1]:
        notes.append("Each foot lands on a plate once, so the stride is taken to last twice that step.")
        for side, own in stances.items():
            for strike, toe_off in own[np.isfinite(own).all(1)]:
                found[side] = np.array([[strike, toe_off, strike + 2 * abs(strikes[0][0] - strikes[1][0])]])
    if not found:
        raise ExoError(
            f"{path} holds no gait cycle: it needs two heel strikes of one foot, or one of each. Y must be up."
        )
    return found


def _over_cycle(time: np.ndarray, values: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """The mean over the cycles. What no cycle covers comes from the stride after or before, and failing that is NaN."""
    known = np.isfinite(values)
    curve = pd.Series(np.nan, PERCENT)
    for shift in (0, 1, -1) if known.any() else ():
        wanted = cycles[:, :1] + (cycles[:, 2:] - cycles[:, :1]) * (PERCENT / 100 + shift)
        curve = curve.fillna(pd.DataFrame(np.interp(wanted, time[known], values[known], np.nan, np.nan)).mean())
    return curve.to_numpy()


def _knee_sign(angles: Measurement | None, notes: list[str]) -> float:
    """A moment has its coordinate's sign, and some models count knee flexion as negative."""
    if angles is None:
        notes.append("With no file of angles to tell, the knee moment is taken to be positive in flexion.")
        return 1
    return np.sign(np.nanmean(angles.table.filter(regex=r"(^|/)knee_angle_[lr](/value)?$")))


def _electrodes(emg: Measurement, side: str, notes: list[str]) -> dict[str, tuple[str, str]]:
    """Each site's label and leg: the leg in use, which is also that of a label with no side, or else the other."""
    legs = {label: split_side(label)[1] or side for label in emg.table.columns}
    found: dict[str, tuple[str, str]] = {}
    for label in sorted(legs, key=lambda label: legs[label] != side):
        if not (site := site_of(label)):
            notes.append(f"EMG {label} is left out: no muscle is known by that name.")
        elif site in found:
            notes.append(f"EMG {label} is left out: {found[site][0]} stands for that muscle.")
        elif emg.table[label].min() < -0.25 * emg.table[label].max():
            raise ExoError(f"{label} in {emg.path} swings below zero like raw EMG. Rectify and low-pass it first.")
        else:
            found[site] = label, legs[label]
    if others := [label for label, leg in found.values() if leg != side]:
        notes.append(f"EMG {', '.join(others)} is of the other leg, and is taken over that leg's cycle.")
    return found
