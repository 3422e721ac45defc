"""What a walker knows of its own spasticity and contractures, which a clinical exam calls its findings.

Each finding is one number for the walker to observe: 0 when healthy, and about 1 when marked.
"""

import numpy as np

from exo.body.body import GROUPS, SIDES, Body, sideless

SPASTIC_GROUPS = [f"{group}_{side}" for side in SIDES for group in ("knee_flexors", "knee_extensors", "plantarflexors")]
"""The muscle groups whose spasticity the walker knows."""
STRETCHED_DEG = {
    "hip_flexion": {"hip_flexion": -15},
    "knee_angle": {"knee_angle": 5, "hip_flexion": 25},
    "ankle_angle": {"ankle_angle": 10, "knee_angle": 10},
}
"""For each joint, the pose within a stride that stretches a contracture of it most, in degrees."""
TIGHT_JOINTS = [f"{joint}_{side}" for side in SIDES for joint in STRETCHED_DEG]
"""The coordinates whose contractures the walker knows."""
FINDINGS = [*SPASTIC_GROUPS, *TIGHT_JOINTS]
"""The labels of the columns of `felt_findings`."""
GAIN_UNIT = 0.04
"""The gain of a stretch reflex that is observed as 1."""
MOMENT_UNIT_NM = 10.0
"""A contracture's moment is observed as log(1 + moment / this)."""


def felt_findings(body: Body, tissues: np.ndarray, reflexes: np.ndarray) -> np.ndarray:
    """Return (walker, finding): each group's mean reflex gain, then each joint's passive moment when it is stretched.

    Args:
        body: The anatomy, which lists the tissues and the reflexes.
        tissues: (walker, tissue, 5): each walker's `Tissue.row` for each of the body's tissues.
        reflexes: (walker, reflex, 2): its threshold and gain for each of the body's reflexes.
    """
    return np.hstack([_spasticity(body, reflexes), _tightness(body, tissues)])


def _spasticity(body: Body, reflexes: np.ndarray) -> np.ndarray:
    groups = [GROUPS.index(group) for group in SPASTIC_GROUPS]
    muscles = [body.muscle_names.index(reflex.muscle) for reflex in body.reflexes]
    shares_of_group = body.group_shares[np.ix_(groups, muscles)]
    gains = reflexes[..., 1]
    return gains @ shares_of_group.T / GAIN_UNIT


def _tightness(body: Body, tissues: np.ndarray) -> np.ndarray:
    moments = np.zeros((len(tissues), len(TIGHT_JOINTS)))
    for index, tissue in enumerate(body.tissues):
        if not tissue.impairment or tissue.coordinate not in TIGHT_JOINTS:
            continue
        moment, rate, _, end, ratio = tissues[:, index].T
        joint = sideless(tissue.coordinate)
        pose_deg = STRETCHED_DEG[joint]
        past_end = np.radians(pose_deg[joint] + ratio * pose_deg.get(sideless(tissue.coupled), 0)) - end
        moments[:, TIGHT_JOINTS.index(tissue.coordinate)] += np.abs(moment) * np.exp(rate * past_end)
    return np.log1p(moments / MOMENT_UNIT_NM / body.size.moment)
