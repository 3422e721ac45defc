"""Measure muscle activity in steady walking: by muscle, by group, and as the co-contraction of antagonists.

Activation runs from 0 at rest to 1 at full effort. A group is the muscles that share an action, such as the left knee
extensors.
"""

import pandas as pd

from exo.analysis.arithmetic import rms
from exo.analysis.steady import SIDES, names_under, steady_mask

ANTAGONISTS = {
    "hip_flexion": ("hip_flexors", "hip_extensors"),
    "hip_adduction": ("hip_adductors", "hip_abductors"),
    "hip_rotation": ("hip_internal_rotators", "hip_external_rotators"),
    "knee_angle": ("knee_flexors", "knee_extensors"),
    "ankle_angle": ("dorsiflexors", "plantarflexors"),
}
"""For each coordinate of a leg, the two muscle groups that turn it in opposite directions."""
SATURATED_ACTIVATION = 0.95
"""The activation from which a muscle or a group counts as saturated."""


def muscle_activity(recording: pd.DataFrame) -> pd.DataFrame:
    """Return how hard each muscle worked.

    Returns:
        A row for each muscle, with its `mean`, `rms` and `peak` activation and the share of the time that it was
        `saturated`. `f0` is its strength as a share of healthy, and `effort_share` is its share of all the muscles'
        squared activation.
    """
    table = _activity(recording, "activation").rename_axis("muscle")
    strengths = recording.attrs.get("f0", {})
    effort = table["rms"] ** 2
    return table.assign(
        f0=[strengths.get(muscle, 1.0) for muscle in table.index],
        effort_share=effort / (effort.sum() or 1),
    )


def group_activity(recording: pd.DataFrame) -> pd.DataFrame:
    """Return each muscle group's `mean`, `rms` and `peak` activation, and the share of the time it was `saturated`."""
    return _activity(recording, "group").rename_axis("group")


def co_contraction(recording: pd.DataFrame) -> pd.DataFrame:
    """Return each coordinate's co-contraction index, after Falconer and Winter (1985), on activation in place of EMG.

    The index is twice what the antagonist groups have in common, as a percentage of their sum. It is 0 if they never
    work together or are both silent, and 100 if they are always equal.
    """
    groups = recording.filter(like="group.")[steady_mask(recording)]
    indices = {}
    for coordinate, antagonists in ANTAGONISTS.items():
        for side in SIDES:
            columns = [f"group.{group}_{side}" for group in antagonists]
            if all(column in groups for column in columns):
                activations = groups[columns].to_numpy(float)
                in_common = activations.min(1).sum()
                indices[f"{coordinate}_{side}"] = 100 * 2 * in_common / (activations.sum() or 1)
    return pd.DataFrame({"co_contraction_percent": indices}).rename_axis("coordinate")


def _activity(recording: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Return the statistics of each column whose name starts with `kind` and a dot."""
    names = names_under(recording, kind)
    activations = recording[[f"{kind}.{name}" for name in names]][steady_mask(recording)].to_numpy(float)
    figures = {
        "mean": activations.mean(0),
        "rms": rms(activations),
        "peak": activations.max(0),
        "saturated": (activations >= SATURATED_ACTIVATION).mean(0),
    }
    return pd.DataFrame(figures, names)
