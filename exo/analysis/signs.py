"""Measure the signs that a clinician looks for in a weak gait, each as a figure for either leg.

A leg's gait cycle runs from its heel strike to its next. Stance is the part with the foot on the ground, and swing is
the rest. Curves have shape (cycles, 101), so an index along the second axis is a percentage of the part sampled.
"""

import numpy as np
import pandas as pd

from exo.analysis.cycles import PERCENT, find_cycles, values_at
from exo.analysis.events import GRAVITY
from exo.analysis.kinetics import net_power
from exo.analysis.leg import LegCycles
from exo.analysis.steady import OTHER_SIDE, SIDES

LOADING = slice(0, 31)
"""The points of a whole cycle up to mid-stance, at 30%, in which the leg takes the body's weight."""
MIDDLE = 50
"""The point halfway through a stance or a swing."""
FIRST_HALF = slice(0, 51)
"""The points from 0 to 50% of a stance or a swing."""
MIDDLE_HALF = slice(25, 76)
"""The points from 25 to 75% of a stance or a swing."""
FOOT_FLAT = slice(25, 51)
"""The points from 25 to 50% of a stance, in which the foot lies flat."""
PENDULUM_PER_HIP_HEIGHT = 1.34
"""Hof's effective length of the body as a pendulum that falls sideways, over the height of its greater trochanter."""
Signs = dict[str, np.ndarray]
"""Some of the signs by name, each with a value for every cycle of one leg."""


def clinical_signs(recording: pd.DataFrame, cycles: pd.DataFrame | None = None) -> pd.DataFrame:
    """Return a row for each clinical sign, with its mean over the `left` and over the `right` leg's gait cycles.

    A sign whose columns were not recorded is NaN. The signs are:

    - `stance_percent`: the share of the cycle with the foot on the ground.
    - `propulsion_percent`: the leg's share of both legs' `propulsive_impulse_n_s`, the forward impulse of a stance.
    - `toe_clearance_m`: the forefoot's least height, from 25 to 75% of swing.
    - `ankle_lift_m`: the range of the ankle's height.
    - `swing_knee_flexion_deg`, `loading_knee_flexion_deg`: the peak in swing, and in the first 30% of the cycle.
    - `circumduction_m`: how far the ankle swings outside the line between its two heel strikes.
    - `hip_hiking_m`: the height of the swinging hip above the other, at mid-swing.
    - `margin_of_stability_m`: sideways, after Hof. From the extrapolated centre of mass out to the stance's mean centre
      of pressure, at its least in the first half of stance. The pendulum is 1.34 hip heights. A planar body has none.
    - `foot_progression_deg`: toe-out from the stride's direction, from 25 to 50% of stance.
    - `stance_dorsiflexion_deg`, `stance_dorsiflexion_at_percent`: the peak in stance, and when in the cycle it comes.
    - `mid_swing_dorsiflexion_deg`, `late_swing_dorsiflexion_deg`: halfway through swing, and its second half's mean.
    - `knee_extension_moment_nm`, `push_off_moment_nm`: the muscles' peaks, at the knee in stance and at the ankle.
    - `ankle_power_w_kg`, `push_off_work_j_kg`: the peak and the positive work of the net ankle power in stance, so a
      device, orthosis or prosthesis counts.
    - `pelvic_drop_deg`, `trunk_lean_deg`: in this leg's stance, the other side's greatest drop, and the trunk's
      greatest lean over this leg, against gravity.
    - `lean_over_stance_leg_deg`, `backward_lean_deg`: the pelvis's mean list and tilt in stance.
    """
    if cycles is None:
        cycles = find_cycles(recording)
    means = {}
    for side, label in SIDES.items():
        leg = LegCycles(recording, cycles, side)
        signs = _whole_cycle_signs(leg) | _swing_signs(leg) | _stance_signs(leg) | _push_off_signs(leg)
        means[label] = pd.DataFrame(signs).mean()
    table = pd.DataFrame(means).rename_axis("sign")
    impulses = table.loc["propulsive_impulse_n_s"]
    table.loc["propulsion_percent"] = 100 * impulses / (impulses.sum(skipna=False) or np.nan)
    return table


def _whole_cycle_signs(leg: LegCycles) -> Signs:
    times = leg.times("start", "end")
    knee, ankle = leg.curves(times, f"angle.knee_angle_{leg.side}", f"angle.ankle_angle_{leg.side}")
    ankle_moment, ankle_height = leg.curves(times, f"muscle_torque.ankle_angle_{leg.side}", f"foot.z_{leg.side}")
    pelvis_list, pelvis_tilt = leg.curves(times, "angle.pelvis_list", "angle.pelvis_tilt")

    cycles = leg.cycles
    stance_percent = (100 * (cycles["toe_off"] - cycles["start"]) / (cycles["end"] - cycles["start"])).to_numpy()
    mid_swing_percent = (stance_percent + 100) / 2
    in_stance = stance_percent[:, None] >= PERCENT
    in_late_swing = mid_swing_percent[:, None] <= PERCENT
    stance_dorsiflexion = np.where(in_stance, ankle, -np.inf)
    return {
        "stance_percent": stance_percent,
        "loading_knee_flexion_deg": knee[:, LOADING].max(1),
        "stance_dorsiflexion_deg": stance_dorsiflexion.max(1),
        "stance_dorsiflexion_at_percent": PERCENT[stance_dorsiflexion.argmax(1)],
        "push_off_moment_nm": -ankle_moment.min(1),
        "late_swing_dorsiflexion_deg": ankle.mean(1, where=in_late_swing),
        "ankle_lift_m": np.ptp(ankle_height, axis=1),
        "lean_over_stance_leg_deg": -leg.outward_sign * pelvis_list.mean(1, where=in_stance),
        "backward_lean_deg": pelvis_tilt.mean(1, where=in_stance),
    }


def _swing_signs(leg: LegCycles) -> Signs:
    side = leg.side
    times = leg.times("toe_off", "end")
    knee, ankle = leg.curves(times, f"angle.knee_angle_{side}", f"angle.ankle_angle_{side}")
    toe_height, hip_height, other_hip_height = leg.curves(
        times, f"toe.z_{side}", f"hip.z_{side}", f"hip.z_{OTHER_SIDE[side]}"
    )
    ankle_outward = leg.outward(*leg.curves(times, f"foot.x_{side}", f"foot.y_{side}"))
    return {
        "mid_swing_dorsiflexion_deg": ankle[:, MIDDLE],
        "swing_knee_flexion_deg": knee.max(1),
        "toe_clearance_m": toe_height[:, MIDDLE_HALF].min(1),
        "hip_hiking_m": (hip_height - other_hip_height)[:, MIDDLE],
        "circumduction_m": ankle_outward.max(1) - ankle_outward[:, -1],
    }


def _stance_signs(leg: LegCycles) -> Signs:
    times = leg.times("start", "toe_off")
    knee_moment, pelvis_list, lean_right, foot_heading = leg.curves(
        times, f"muscle_torque.knee_angle_{leg.side}", "angle.pelvis_list", "lean.right", f"heading.foot_{leg.side}"
    )
    return {
        "knee_extension_moment_nm": -knee_moment.min(1),
        "pelvic_drop_deg": (leg.outward_sign * pelvis_list).max(1),
        "trunk_lean_deg": (-leg.outward_sign * lean_right).max(1),
        "foot_progression_deg": leg.outward_sign * foot_heading[:, FOOT_FLAT].mean(1),
        "margin_of_stability_m": _margin_of_stability(leg, times),
    }


def _margin_of_stability(leg: LegCycles, stance_times: np.ndarray) -> np.ndarray:
    """Return each cycle's sideways margin of stability, in metres, after Hof et al. (2005).

    It is the distance from the extrapolated centre of mass out to the mean centre of pressure, and is least as single
    support begins. Later the body is far ahead of the foot, where a small turn would swamp it. The hip joint is level
    with the trochanter, and its greatest height in stance is taken as its standing height.
    """
    side = leg.side
    if f"angle.hip_adduction_{side}" not in leg.recording:  # a planar body is held up sideways
        return np.full(len(stance_times), np.nan)
    com_x, com_y, hip_height = leg.curves(stance_times, "com.x", "com.y", f"hip.z_{side}")
    cop_x, cop_y, load = leg.curves(stance_times, f"cop.x_{side}", f"cop.y_{side}", f"grf.vertical_{side}")
    centre_of_mass = leg.outward(com_x, com_y)
    centre_of_pressure = np.average(leg.outward(cop_x, cop_y), axis=1, weights=load)
    velocity = np.gradient(centre_of_mass, axis=1) / np.gradient(stance_times, axis=1)
    pendulum_length = PENDULUM_PER_HIP_HEIGHT * hip_height.max(1, keepdims=True)
    extrapolated = centre_of_mass + velocity * np.sqrt(pendulum_length / GRAVITY)
    return centre_of_pressure - extrapolated[:, FIRST_HALF].max(1)


def _push_off_signs(leg: LegCycles) -> Signs:
    times = leg.times("start", "toe_off")
    power = _ankle_power_w_kg(leg, times)
    [forward_force] = leg.curves(times, f"grf.forward_{leg.side}")
    return {
        "ankle_power_w_kg": power.max(1),
        "push_off_work_j_kg": _positive_area(power, times),
        "propulsive_impulse_n_s": _positive_area(forward_force, times),
    }


def _ankle_power_w_kg(leg: LegCycles, times: np.ndarray) -> np.ndarray:
    """Return the net power at the leg's ankle at these times, per kg of body, or NaN if it was not recorded."""
    recording = leg.recording
    ankle = f"ankle_angle_{leg.side}"
    if f"muscle_torque.{ankle}" not in recording or f"angle.{ankle}" not in recording:
        return np.full(times.shape, np.nan)
    if recording.attrs.get("episode_mass_kg"):
        mass = np.take(recording.attrs["episode_mass_kg"], leg.episodes)[:, None]
    else:
        mass = recording.attrs.get("body_mass_kg", np.nan)
    rows = recording[["episode", "time"]].assign(power=net_power(recording, ankle))
    return values_at(rows, ["power"], leg.episodes[:, None], times)[..., 0] / mass


def _positive_area(curves: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the integral over time of each curve's positive part."""
    return np.trapezoid(np.maximum(curves, 0), times, axis=1)
