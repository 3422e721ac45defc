"""The signs that a clinician looks for in a weak gait, each as a figure for either leg."""

import numpy as np
import pandas as pd

from exo.analysis.cycles import PERCENT, find_cycles, side_cycles, stack_cycles
from exo.analysis.steady import SIDES

MID_STANCE_PERCENT = 30


def clinical_signs(recording: pd.DataFrame, cycles: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row a sign, with its mean over the `left` and the `right` leg's cycles. One not recorded is NaN."""
    cycles = find_cycles(recording) if cycles is None else cycles
    table = {name: _of_leg(recording, side_cycles(cycles, side), side).mean() for side, name in SIDES.items()}
    return pd.DataFrame(table).rename_axis("sign")


def _of_leg(recording: pd.DataFrame, cycles: pd.DataFrame, side: str) -> pd.DataFrame:
    of_leg = ("angle.knee_angle", "angle.ankle_angle", "muscle_torque.ankle_angle", "foot.z")
    columns = [*(f"{name}_{side}" for name in of_leg), "angle.pelvis_list", "angle.pelvis_tilt"]
    curves = stack_cycles(recording.reindex(columns=["episode", "time", *columns]), columns, cycles)
    knee, ankle, moment, height, lean, tilt = np.moveaxis(curves, -1, 0)
    toe_off = (100 * (cycles["toe_off"] - cycles["start"]) / (cycles["end"] - cycles["start"])).to_numpy()[:, None]
    stance, late_swing = toe_off >= PERCENT, (toe_off + 100) / 2 <= PERCENT
    dorsiflexion = np.where(stance, ankle, -np.inf)
    signs = {
        "stance_percent": toe_off[:, 0],
        "loading_knee_flexion_deg": knee[:, : MID_STANCE_PERCENT + 1].max(1),
        "stance_dorsiflexion_deg": dorsiflexion.max(1),
        "stance_dorsiflexion_at_percent": PERCENT[dorsiflexion.argmax(1)],
        "push_off_moment_nm": -moment.min(1),
        "late_swing_dorsiflexion_deg": ankle.mean(1, where=late_swing),
        "ankle_lift_m": np.ptp(height, axis=1),
        "lean_over_stance_leg_deg": lean.mean(1, where=stance) * (1 if side == "r" else -1),
        "backward_lean_deg": tilt.mean(1, where=stance),
    }
    return pd.DataFrame(signs)
