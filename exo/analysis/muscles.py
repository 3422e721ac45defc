"""Muscle activity: by muscle, by group, and the co-contraction of antagonists."""

import pandas as pd

from exo.analysis.kinematics import rms
from exo.analysis.steady import SIDES, names_under, steady_mask

ANTAGONISTS = {
    "hip_flexion": ("hip_flexors", "hip_extensors"),
    "hip_adduction": ("hip_adductors", "hip_abductors"),
    "hip_rotation": ("hip_internal_rotators", "hip_external_rotators"),
    "knee_angle": ("knee_flexors", "knee_extensors"),
    "ankle_angle": ("dorsiflexors", "plantarflexors"),
}
SATURATED = 0.95


def muscle_activity(recording: pd.DataFrame) -> pd.DataFrame:
    """A row a muscle: `mean`, `rms` and `peak` activation, share of time `saturated`, `f0` and `effort_share`."""
    table = _activity(recording, "activation").rename_axis("muscle")
    f0, effort = recording.attrs.get("f0", {}), table["rms"] ** 2
    return table.assign(f0=[f0.get(name, 1.0) for name in table.index], effort_share=effort / (effort.sum() or 1))


def group_activity(recording: pd.DataFrame) -> pd.DataFrame:
    """A row a muscle group: `mean`, `rms` and `peak` activation, and the share of time `saturated`."""
    return _activity(recording, "group").rename_axis("group")


def co_contraction(recording: pd.DataFrame) -> pd.DataFrame:
    """A row a coordinate: the co-contraction index of Falconer and Winter (1985), on activation in place of EMG.

    That is twice what the antagonist groups have in common, as a percentage of their sum. It is 0 if they never work
    together or are both silent, and 100 if they are always equal.
    """
    groups, rows = recording.filter(like="group.")[steady_mask(recording)], {}
    for joint, pair in ANTAGONISTS.items():
        for side in SIDES:
            columns = [f"group.{group}_{side}" for group in pair]
            if all(column in groups for column in columns):
                both = groups[columns].to_numpy(float)
                rows[f"{joint}_{side}"] = 200 * both.min(1).sum() / (both.sum() or 1)
    return pd.DataFrame({"co_contraction_percent": rows}).rename_axis("coordinate")


def _activity(recording: pd.DataFrame, kind: str) -> pd.DataFrame:
    names = names_under(recording, kind)
    values = recording[[f"{kind}.{name}" for name in names]][steady_mask(recording)].to_numpy(float)
    figures = {"mean": values.mean(0), "rms": rms(values), "peak": values.max(0)}
    return pd.DataFrame(figures | {"saturated": (values >= SATURATED).mean(0)}, names)
