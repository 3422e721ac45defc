"""Landmarks of a walk's mean curves over the gait cycle, by which a healthy gait is told from one that only works.

Each function takes a recording, and returns the mean of its two legs' figures.
"""

import numpy as np
import pandas as pd

from exo.analysis import mean_cycle, with_powers
from exo.analysis.steady import SIDES
from exo.sim.physics import GRAVITY

AFTER_HEEL_STRIKE = slice(0, 20)
"""The per cent of the cycle in which the foot is lowered to the floor, and the leg takes the body's weight."""
MID_STANCE = slice(20, 45)
"""The per cent of the cycle in which the body passes over the foot."""
PUSH_OFF = slice(40, 60)
"""The per cent of the cycle in which the leg pushes off."""


def mid_stance_knee_deg(recording: pd.DataFrame) -> float:
    """Return the knee's least flexion in mid-stance."""
    return _curves(recording, "angle.knee_angle").loc[MID_STANCE].min().mean()


def dorsiflexor_moment_nm_kg(recording: pd.DataFrame) -> float:
    """Return the ankle's greatest net moment of dorsiflexion after heel strike."""
    moments = _curves(with_powers(recording), "net_torque.ankle_angle")
    return moments.loc[AFTER_HEEL_STRIKE].max().mean() / recording.attrs["body_mass_kg"]


def force_valley(recording: pd.DataFrame) -> float:
    """Return the least vertical force from the ground between its two peaks, in body weights."""
    forces = _vertical_forces(recording)
    between_peaks = [
        force.loc[force.loc[AFTER_HEEL_STRIKE].idxmax() : force.loc[PUSH_OFF].idxmax()] for _, force in forces.items()
    ]
    return float(np.mean([force.min() for force in between_peaks]))


def lower_force_peak(recording: pd.DataFrame) -> float:
    """Return the lower of the vertical force's two peaks, in body weights."""
    forces = _vertical_forces(recording)
    return np.minimum(forces.loc[AFTER_HEEL_STRIKE].max(), forces.loc[PUSH_OFF].max()).mean()


def _vertical_forces(recording: pd.DataFrame) -> pd.DataFrame:
    return _curves(recording, "grf.vertical") / (GRAVITY * recording.attrs["body_mass_kg"])


def _curves(recording: pd.DataFrame, stem: str) -> pd.DataFrame:
    """Return a column for each leg, with its mean over that leg's cycles at each per cent."""
    return mean_cycle(recording, [f"{stem}_{side}" for side in SIDES]).xs("mean", axis=1, level=1)
