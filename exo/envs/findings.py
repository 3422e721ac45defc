"""What a walker knows of its own spasticity and contractures."""

import numpy as np

from exo.body.body import GROUPS, SIDES, Body, sideless

SPASTIC = [f"{group}_{side}" for side in SIDES for group in ("knee_flexors", "knee_extensors", "plantarflexors")]
STRETCHED_DEG = {
    "hip_flexion": {"hip_flexion": -15},
    "knee_angle": {"knee_angle": 5, "hip_flexion": 25},
    "ankle_angle": {"ankle_angle": 10, "knee_angle": 10},
}
"""For each joint, the pose of a stride that stretches it most."""
TIGHT = [f"{joint}_{side}" for side in SIDES for joint in STRETCHED_DEG]
FINDINGS = [*SPASTIC, *TIGHT]
GAIN_UNIT, MOMENT_UNIT_NM = 0.04, 10.0


def felt_findings(body: Body, tissues: np.ndarray, reflexes: np.ndarray) -> np.ndarray:
    """A row a body, from its tables in `Muscles`: each group's reflex gain, and each joint's moment when stretched."""
    spastic = [body.muscle_names.index(own.muscle) for own in body.reflexes]
    shares = body.group_shares[np.ix_([GROUPS.index(group) for group in SPASTIC], spastic)]
    moments = np.zeros((len(tissues), len(TIGHT)))
    for own, (moment, rate, _, end, ratio) in zip(body.tissues, tissues.transpose(1, 2, 0), strict=True):
        if own.impairment and own.coordinate in TIGHT:
            pose = STRETCHED_DEG[sideless(own.coordinate)]
            angle = np.radians(pose[sideless(own.coordinate)] + ratio * pose.get(sideless(own.coupled), 0)) - end
            moments[:, TIGHT.index(own.coordinate)] += np.abs(moment) * np.exp(rate * angle)
    return np.hstack([reflexes[..., 1] @ shares.T / GAIN_UNIT, np.log1p(moments / MOMENT_UNIT_NM / body.size.moment)])
