"""Turn the muscles of an OpenSim model, the subject, into those of its twin, the body that the walker simulates.

Each muscle's length and moment arms are measured in many random poses, and a polynomial of the joint angles is fitted
to them. Its moment arms say which groups it belongs to, such as the knee's flexors. Its force curves are replaced by
the nearest of MuJoCo's. An argument called `muscle` or `muscles` holds OpenSim's own objects.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from exo.body.body import GROUP_ACTIONS, SIDES, Muscle, along_tendon, sideless
from exo.body.osim.subject import Subject
from exo.body.paths import MAX_TERMS, SMALLEST_ARM_M, fit_path, random_poses
from exo.progress import with_progress

GAIT_POSES = 300
"""The number of poses within the range of gait that each path is fitted to."""
WIDE_POSES = 200
"""The number of further poses, over the joints' whole ranges."""
SIDE_POSES = 6
"""The number of poses of one leg that show whether a muscle belongs to it."""
NUDGE_RAD = 1e-5
"""The step of the finite difference that gives a moment arm."""
LONGEST_ARM_M = 0.15
"""A longer moment arm is a path that jumps within the nudge: off a wrapping surface, or onto a conditional point."""
GAIT_WEIGHT = 4
"""How many times the poses of gait count, for a path that is too kinked to be fitted everywhere."""
GROUP_ARM_M = 0.005
"""A muscle joins a group only if its median moment arm in gait, in the group's direction, is over this."""
GROUP_SHARES = {"hip_flexion": 0.5, "hip_adduction": 0.5, "hip_rotation": 0.25, "knee_angle": 0.25, "ankle_angle": 0.25}
"""That arm must also be over this share of the muscle's largest."""
MAX_FORCE_N = 1e6
"""A muscle's peak isometric force must be less than this."""
MAX_LENGTH_M = 2
"""A muscle's fibres and its tendon must each be shorter than this."""
MIN_ECCENTRIC_FORCE = 1.05
"""The least peak force while lengthening that a twin's muscle is given, as a multiple of its isometric force."""
ECCENTRIC_SPEED = 0.4
"""The share of its top speed at which a lengthening De Groote-Fregly muscle's force is taken as the peak."""


class _Curves(NamedTuple):
    """How a muscle's force varies. Forces are in peak isometric forces, and lengths in optimal fibre lengths."""

    active: Callable[[float], float]
    """The fully active fibre's force at a length."""
    passive: Callable[[float], float]
    """The relaxed fibre's force at a length."""
    eccentric_force: float
    """The peak force while lengthening."""
    tendon_strain: float
    """The tendon's strain under the peak isometric force."""


def find_sides(subject: Subject, muscles: list[Any]) -> list[str]:
    """Return the legs that change each muscle's length: "r", "l", "rl" or an empty string."""
    rng = np.random.default_rng(0)
    sides = [""] * len(muscles)
    for side in SIDES:
        is_this_leg = np.array([name.endswith(side) for name in subject.names])
        poses = np.where(is_this_leg, random_poses(subject.gait_ranges, SIDE_POSES, rng), 0.0)
        lengths = [_lengths(subject, muscles, pose) for pose in poses]
        for index in np.flatnonzero(np.ptp(lengths, axis=0) > SMALLEST_ARM_M):
            sides[index] += side
    return sides


def sample_paths(subject: Subject, muscles: list[Any], poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Measure the muscles in each of `poses`, which are radians of shape (pose, coordinate).

    A moment arm is how fast the muscle shortens as its joint turns: the method of tendon excursion (An et al. 1984).

    Returns:
        The lengths, of shape (pose, muscle), and the moment arms, of shape (pose, coordinate of the muscle's own leg,
        muscle). Both are in metres.
    """
    coordinates_per_leg = len(subject.names) // 2
    nudges = NUDGE_RAD * np.tile(np.eye(coordinates_per_leg), 2)  # no muscle spans both legs, so both move at once
    rows = []
    for pose in with_progress(poses, f"Measuring the muscles of {subject.path.name} in {len(poses)} poses"):
        rows.append([_lengths(subject, muscles, pose + nudge) for nudge in [0, *nudges]])
    lengths = np.array(rows)
    return lengths[:, 0], (lengths[:, :1] - lengths[:, 1:]) / NUDGE_RAD


def build_muscles(subject: Subject, muscles: list[Any], sides: list[str]) -> tuple[Muscle, ...]:
    """Return the twin's muscle for each of OpenSim's. `sides` gives the leg that each one moves: "r" or "l"."""
    rng = np.random.default_rng(1)
    gait_poses = random_poses(subject.gait_ranges, GAIT_POSES, rng)
    wide_poses = random_poses(subject.ranges, WIDE_POSES, rng)
    poses = np.vstack([gait_poses, wide_poses])
    all_lengths, all_arms = sample_paths(subject, muscles, poses)
    twin_muscles = []
    for index, (muscle, side) in enumerate(zip(with_progress(muscles, "Fitting their paths"), sides, strict=True)):
        leg = subject.leg_indices(side)
        names = [subject.names[coordinate] for coordinate in leg]
        arms = all_arms[:, :, index]
        is_smooth = (np.abs(arms) < LONGEST_ARM_M).all(1)
        if is_smooth.mean() < 0.5:
            raise subject.refusal(f"{muscle.getName()} has no sound length, or moment arms over {LONGEST_ARM_M} m")
        # The noise of a wrapping surface must not make the muscle seem to span a joint.
        is_spanned = np.sqrt((arms[is_smooth] ** 2).mean(0)) > SMALLEST_ARM_M / 2
        arms = np.where(is_spanned, arms, 0.0)
        for gait_weight in (1, GAIT_WEIGHT):
            repeats = np.where(is_smooth, np.repeat([gait_weight, 1], [GAIT_POSES, WIDE_POSES]), 0)
            rows = np.repeat(range(len(poses)), repeats)
            path = fit_path(names, subject.ranges[leg], poses[rows][:, leg], all_lengths[rows, index], arms[rows])
            if len(path.powers) < MAX_TERMS:  # it met its tolerances before it ran out of terms
                break
        gait_arms = dict(zip(map(sideless, names), np.median(arms[:GAIT_POSES], 0), strict=True))
        name = muscle.getName().removesuffix(f"_{side}") + f"_{side}"
        twin_muscles.append(Muscle(name, _find_groups(gait_arms, side), path, **_convert_parameters(subject, muscle)))
    return tuple(twin_muscles)


def _lengths(subject: Subject, muscles: list[Any], pose: np.ndarray) -> list[float]:
    subject.pose(pose)
    return [muscle.getLength(subject.state) for muscle in muscles]


def _find_groups(arms: dict[str, float], side: str) -> tuple[str, ...]:
    """Return the groups of a muscle with these moment arms, which are metres by coordinate, without a side."""
    largest_arm = max(map(abs, arms.values()))
    return tuple(
        f"{group}_{side}"
        for group, (coordinate, direction) in GROUP_ACTIONS.items()
        if direction * arms.get(coordinate, 0) > max(GROUP_ARM_M, GROUP_SHARES[coordinate] * largest_arm)
    )


def _convert_parameters(subject: Subject, muscle: Any) -> dict[str, float]:
    """Return the fields of `Muscle` that describe its force."""
    force = muscle.getMaxIsometricForce()
    fibre_length = muscle.getOptimalFiberLength()
    slack_length = muscle.getTendonSlackLength()
    if not (0 <= force < MAX_FORCE_N and 0 < fibre_length < MAX_LENGTH_M and 0 <= slack_length < MAX_LENGTH_M):
        sizes = f"f0 {force:g} N, fibres of {fibre_length:g} m and a tendon of {slack_length:g} m"
        raise subject.refusal(f"{muscle.getName()} has {sizes}")
    curves = _read_curves(subject.opensim, muscle)
    shortest = _fit_active_end(curves.active, candidates=np.arange(0, 0.8, 0.01))
    longest = _fit_active_end(curves.active, candidates=np.arange(1.2, 3, 0.01))
    # The stretch of a tendon that is shorter than its fibres hardly counts.
    is_elastic = slack_length > fibre_length and not muscle.get_ignore_tendon_compliance()
    return along_tendon(force, fibre_length, slack_length, muscle.getPennationAngleAtOptimalFiberLength()) | {
        "shortest": shortest,
        "longest": longest,
        "max_speed": muscle.getMaxContractionVelocity(),
        "passive_force": _fit_passive_force(curves.passive, longest),
        "eccentric_force": max(curves.eccentric_force, MIN_ECCENTRIC_FORCE),
        "tendon_stretch": curves.tendon_strain * slack_length if is_elastic else 0.0,
    }


def _read_curves(opensim: Any, muscle: Any) -> _Curves:
    """Return the curves of a Thelen, De Groote-Fregly or Millard muscle. Any other kind gets Millard's defaults."""
    thelen = opensim.Thelen2003Muscle.safeDownCast(muscle)
    if thelen:
        steepness = thelen.get_KshapePassive()
        strain = thelen.get_FmaxMuscleStrain()
        return _Curves(
            active=lambda length: np.exp(-((length - 1) ** 2) / thelen.get_KshapeActive()),
            passive=lambda length: np.expm1(steepness * (length - 1) / strain) / np.expm1(steepness),
            eccentric_force=thelen.get_Flen(),
            tendon_strain=thelen.get_FmaxTendonStrain(),
        )
    de_groote = opensim.DeGrooteFregly2016Muscle.safeDownCast(muscle)
    if de_groote:
        return _Curves(
            active=de_groote.calcActiveForceLengthMultiplier,
            passive=de_groote.calcPassiveForceMultiplier,
            eccentric_force=de_groote.calcForceVelocityMultiplier(ECCENTRIC_SPEED),
            tendon_strain=de_groote.get_tendon_strain_at_one_norm_force(),
        )
    millard = opensim.Millard2012EquilibriumMuscle.safeDownCast(muscle) or opensim.Millard2012EquilibriumMuscle()
    # These lambdas keep `millard` alive. Its curves' bound methods would not, and it owns their memory.
    return _Curves(
        active=lambda length: millard.getActiveForceLengthCurve().calcValue(length),
        passive=lambda length: millard.getFiberForceLengthCurve().calcValue(length),
        eccentric_force=millard.getForceVelocityCurve().getMaxEccentricVelocityForceMultiplier(),
        tendon_strain=millard.getTendonForceLengthCurve().getStrainAtOneNormForce(),
    )


def _fit_active_end(active: Callable[[float], float], candidates: np.ndarray) -> float:
    """Return the fibre length at which MuJoCo's active curve should fall to 0, to match `active` best on that side.

    The `candidates` lie all below or all above the optimal length, 1. The curves are compared to within 0.5 of it.
    """
    lengths = 1 + np.sign(candidates[0] - 1) * np.linspace(0, 0.5, 11)
    towards_end = np.minimum((lengths - 1) / (candidates[:, None] - 1), 1)
    mujoco_forces = np.where(towards_end < 0.5, 1 - 2 * towards_end**2, 2 * (1 - towards_end) ** 2)
    errors = mujoco_forces - list(map(active, lengths))
    return round(float(candidates[(errors**2).sum(1).argmin()]), 2)


def _fit_passive_force(passive: Callable[[float], float], longest: float) -> float:
    """Return the factor on MuJoCo's passive curve that matches `passive` best, from 1 to 1.5 optimal lengths."""
    lengths = np.linspace(1, 1.5, 11)
    # MuJoCo's curve is a parabola until halfway to the `longest` active length, and then a straight line.
    stretch = 2 * (lengths - 1) / (longest - 1)
    mujoco_forces = np.where(stretch < 1, stretch**2 / 2, stretch - 0.5)
    return float(mujoco_forces @ list(map(passive, lengths)) / (mujoco_forces @ mujoco_forces))
