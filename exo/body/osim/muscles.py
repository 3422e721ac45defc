"""A subject's muscles: their paths measured and fitted, their groups found, and their curves turned into MuJoCo's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exo.body.body import GROUP_ACTIONS, SIDES, Muscle, along_tendon, sideless
from exo.body.osim.subject import Subject
from exo.body.paths import MAX_TERMS, SMALLEST_ARM_M, fit_path, random_poses
from exo.progress import with_progress

GAIT_POSES, WIDE_POSES = 300, 200
"""Paths are fitted over the joints' whole range, and more closely over that of gait."""
NUDGE_RAD = 1e-5
LONGEST_ARM_M = 0.15
"""Any more is a path that jumps within the nudge: off a wrap, or onto a conditional point."""
GAIT_WEIGHT = 4
"""How many times the poses of gait count, for a path too kinked to be fitted everywhere."""
GROUP_ARM_M = 0.005
GROUP_SHARES = {"hip_flexion": 0.5, "hip_adduction": 0.5, "hip_rotation": 0.25, "knee_angle": 0.25, "ankle_angle": 0.25}
"""In gait, a group's members have at least that moment arm, and this share of their largest."""

Curve = Callable[[float], float]


def find_sides(subject: Subject, muscles: list[Any]) -> list[str]:
    """For each muscle, the legs that it moves: "r", "l", both or none."""
    rng, moved = np.random.default_rng(0), {}
    for side in SIDES:
        own = np.array([name.endswith(side) for name in subject.names])
        lengths = [_lengths(subject, muscles, own * rng.uniform(*subject.gait_ranges.T)) for _ in range(6)]
        moved[side] = np.ptp(lengths, axis=0) > SMALLEST_ARM_M
    return ["".join(side for side in SIDES if moved[side][index]) for index in range(len(muscles))]


def sample_paths(subject: Subject, muscles: list[Any], poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lengths (pose, muscle), and moment arms (pose, joint of the muscle's own leg, muscle).

    The method is tendon excursion (An et al. 1984). No muscle spans both legs, so both are nudged at once.
    """
    nudges = NUDGE_RAD * np.tile(np.eye(len(subject.names) // 2), 2)
    each = with_progress(poses, f"Measuring the muscles of {subject.path.name} in {len(poses)} poses")
    lengths = np.array([[_lengths(subject, muscles, pose + nudge) for nudge in [0, *nudges]] for pose in each])
    return lengths[:, 0], (lengths[:, :1] - lengths[:, 1:]) / NUDGE_RAD


def build_muscles(subject: Subject, muscles: list[Any], sides: list[str]) -> tuple[Muscle, ...]:
    rng = np.random.default_rng(1)
    gait, wide = random_poses(subject.gait_ranges, GAIT_POSES, rng), random_poses(subject.ranges, WIDE_POSES, rng)
    poses = np.vstack([gait, wide])
    lengths, arms = sample_paths(subject, muscles, poses)
    built = []
    for index, (muscle, side) in enumerate(zip(with_progress(muscles, "Fitting their paths"), sides, strict=True)):
        leg = [k for k, name in enumerate(subject.names) if name.endswith(side)]
        names, own = [subject.names[k] for k in leg], arms[:, :, index]
        sound = (np.abs(own) < LONGEST_ARM_M).all(1)
        if sound.mean() < 0.5:
            raise subject.refuse(f"{muscle.getName()} has no sound length, or moment arms over {LONGEST_ARM_M} m")
        own = own * (np.sqrt((own[sound] ** 2).mean(0)) > SMALLEST_ARM_M / 2)  # wrapping's noise spans no joint
        for weight in (1, GAIT_WEIGHT):
            rows = np.repeat(range(len(poses)), sound * np.repeat([weight, 1], [GAIT_POSES, WIDE_POSES]))
            path = fit_path(names, subject.ranges[leg], poses[rows][:, leg], lengths[rows, index], own[rows])
            if len(path.powers) < MAX_TERMS:
                break
        groups = _find_groups(dict(zip(map(sideless, names), np.median(own[:GAIT_POSES], 0), strict=True)), side)
        name = muscle.getName().removesuffix(f"_{side}") + f"_{side}"
        built.append(Muscle(name, groups, path, **_convert_parameters(subject, muscle)))
    return tuple(built)


def _lengths(subject: Subject, muscles: list[Any], pose: np.ndarray) -> list[float]:
    subject.pose(pose)
    return [muscle.getLength(subject.state) for muscle in muscles]


def _find_groups(arms: dict[str, float], side: str) -> tuple[str, ...]:
    largest = max(map(abs, arms.values()))
    return tuple(
        f"{group}_{side}"
        for group, (coordinate, direction) in GROUP_ACTIONS.items()
        if direction * arms.get(coordinate, 0) > max(GROUP_ARM_M, GROUP_SHARES[coordinate] * largest)
    )


def _convert_parameters(subject: Subject, muscle: Any) -> dict[str, float]:
    force, optimal, slack = muscle.getMaxIsometricForce(), muscle.getOptimalFiberLength(), muscle.getTendonSlackLength()
    if not (0 <= force < 1e6 and 0 < optimal < 2 and 0 <= slack < 2):
        sizes = f"f0 {force:g} N, fibres of {optimal:g} m and a tendon of {slack:g} m"
        raise subject.refuse(f"{muscle.getName()} has {sizes}")
    active, passive, eccentric, strain = _read_curves(subject.opensim, muscle)
    shortest, longest = (_fit_end(active, ends) for ends in (np.arange(0, 0.8, 0.01), np.arange(1.2, 3, 0.01)))
    stretched = np.linspace(1, 1.5, 11)
    taut = 2 * (stretched - 1) / (longest - 1)
    shape = np.where(taut < 1, taut**2 / 2, taut - 0.5)
    elastic = slack > optimal and not muscle.get_ignore_tendon_compliance()  # a shorter tendon's stretch hardly counts
    return along_tendon(force, optimal, slack, muscle.getPennationAngleAtOptimalFiberLength()) | {
        "shortest": shortest,
        "longest": longest,
        "max_speed": muscle.getMaxContractionVelocity(),
        "passive_force": float(shape @ list(map(passive, stretched)) / (shape @ shape)),
        "eccentric_force": max(eccentric, 1.05),
        "tendon_stretch": strain * slack * elastic,
    }


def _read_curves(opensim: Any, muscle: Any) -> tuple[Curve, Curve, float, float]:
    """The active and passive force-length curves, the peak eccentric force, and the tendon's strain at f0."""
    if thelen := opensim.Thelen2003Muscle.safeDownCast(muscle):
        steepness, strain = thelen.get_KshapePassive(), thelen.get_FmaxMuscleStrain()
        return (
            lambda length: np.exp(-((length - 1) ** 2) / thelen.get_KshapeActive()),
            lambda length: np.expm1(steepness * (length - 1) / strain) / np.expm1(steepness),
            thelen.get_Flen(),
            thelen.get_FmaxTendonStrain(),
        )
    if de_groote := opensim.DeGrooteFregly2016Muscle.safeDownCast(muscle):
        curves = de_groote.calcActiveForceLengthMultiplier, de_groote.calcPassiveForceMultiplier
        return *curves, de_groote.calcForceVelocityMultiplier(0.4), de_groote.get_tendon_strain_at_one_norm_force()
    millard = opensim.Millard2012EquilibriumMuscle.safeDownCast(muscle) or opensim.Millard2012EquilibriumMuscle()
    return (
        lambda length: millard.getActiveForceLengthCurve().calcValue(length),
        lambda length: millard.getFiberForceLengthCurve().calcValue(length),
        millard.getForceVelocityCurve().getMaxEccentricVelocityForceMultiplier(),
        millard.getTendonForceLengthCurve().getStrainAtOneNormForce(),
    )


def _fit_end(active: Curve, ends: np.ndarray) -> float:
    """Which of these ends for MuJoCo's force-length bump best gives the curve, up to half a length from its peak."""
    lengths = 1 + np.sign(ends[0] - 1) * np.linspace(0, 0.5, 11)
    far = np.minimum((lengths - 1) / (ends[:, None] - 1), 1)
    errors = np.where(far < 0.5, 1 - 2 * far**2, 2 * (1 - far) ** 2) - list(map(active, lengths))
    return round(float(ends[(errors**2).sum(1).argmin()]), 2)
