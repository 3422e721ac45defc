"""Work out where to draw each muscle, as a tube with a bulging belly and a thin tendon.

A body describes a muscle's path only by its length as a function of the joint angles, and has no attachment points. So
a plausible route is chosen from the muscle's length and its moment arms. A moment arm is how far the muscle shortens
for each radian that a joint turns. It is positive for a muscle that flexes, dorsiflexes or adducts the joint.

The routes are illustrations. The numbers in them are a drawing's coordinates, in metres on an adult, and have no effect
on the simulation. `rig` explains anchors, and how offsets are measured from a joint.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exo.analysis.steady import leg_of
from exo.body.body import Body, Muscle, sideless
from exo.body.compartments import outward
from exo.viz.scene.rig import Leg, Skeleton, Tube, smoothed

TENDON_COLOUR = (226, 208, 196)
"""The colour of a tendon, which does not change with activation."""
TENDON_RADIUS_M = 0.003
"""The radius of a tendon, and the least radius of a belly."""
RADIUS_PER_ROOT_N = 0.00042
"""A belly's radius in metres for each square root of a newton, so that its cross-section follows its maximum force."""
LARGEST_RADIUS_M = 0.034
"""The greatest radius of a healthy belly."""
BENT_KNEE_RAD = 0.4
"""The knee's flexion while muscles are measured. Moment arms at a straight knee are not typical."""
ANGLE_STEP_RAD = 0.01
"""How far a joint is turned each way to measure a moment arm."""
SMALLEST_ARM_M = 0.002
"""A muscle is not drawn across a joint at which its moment arm is less than this, unless the joint is the hip."""
BELLY_ANCHORS = 11
"""The number of anchors along a belly."""
TENDON_ANCHORS = 7
"""The number of anchors along a tendon, counting the one that it shares with the belly."""
BELLY_PROFILE = np.sin(np.pi * np.linspace(0, 1, BELLY_ANCHORS) ** 0.9).clip(0) ** 0.8
"""A belly's radius at each anchor, as a share of its greatest. It is widest a little above its middle."""


class Compartment(NamedTuple):
    """The part of a leg in which a muscle's belly lies."""

    segment: str
    """The segment that it lies along: "thigh" or "shank"."""
    in_front: bool
    """Whether it lies in front of that segment's bone, and not behind it."""


class Route(NamedTuple):
    """The anchors that a muscle is drawn through, from the top down."""

    belly: list[np.ndarray]
    """The anchors of the belly, which starts at the muscle's origin."""
    tendon: list[np.ndarray]
    """The anchors of the tendon, which goes on from the end of the belly. It is empty if no tendon is drawn."""


@dataclass(frozen=True)
class MuscleShape:
    """The measurements that a muscle is drawn from, in metres, as they would be in an adult who stands upright."""

    name: str
    """The muscle's name, with its side."""
    length: float
    """The length of the muscle and its tendon together."""
    radius: float
    """The radius of its belly at the widest."""
    moment_arms: dict[str, float]
    """Its moment arm about each coordinate that it crosses, by the coordinate's name without the side."""

    @property
    def compartment(self) -> Compartment | None:
        """Return where in the leg the belly lies, or None for a muscle that crosses neither the knee nor the ankle."""
        arms = self.moment_arms
        if "ankle_angle" in arms:
            return Compartment("shank", in_front=arms["ankle_angle"] > 0)
        if "knee_angle" in arms:
            # Sartorius flexes the knee, but lies in front because it is a strong flexor of the hip.
            return Compartment("thigh", in_front=arms["knee_angle"] < 0 or arms.get("hip_flexion", 0) > 0.02)
        return None

    @property
    def is_biarticular(self) -> bool:
        """Return whether the muscle crosses both the knee and either the hip or the ankle."""
        arms = self.moment_arms
        return "knee_angle" in arms and ("hip_flexion" in arms or "ankle_angle" in arms)


def muscle_tubes(body: Body, skeleton: Skeleton) -> Iterator[Tube]:
    """Yield a tube for each of the body's muscles that crosses a joint, anchored to the body's skeleton."""
    muscles = [_measure(body, muscle, skeleton.scale) for muscle in body.muscles]
    bearings = _bearings(muscles)
    for index, muscle in enumerate(muscles):
        if not muscle.moment_arms:
            continue
        route = _route(Leg(skeleton, leg_of(muscle.name)), muscle, bearings[muscle.name])
        anchors = _resampled(smoothed(route.belly), BELLY_ANCHORS)
        profile = BELLY_PROFILE
        if route.tendon:
            tendon = _resampled(smoothed([route.belly[-1], *route.tendon], passes=1), TENDON_ANCHORS)[1:]
            anchors = np.concatenate([anchors, tendon])
            profile = np.pad(profile, (0, len(tendon)), mode="edge")  # The tendon is as thin as the belly's end.
        radii = np.maximum(muscle.radius * profile, TENDON_RADIUS_M)
        # The tendon takes a quarter of the activation's colour, and all but the ends of the belly take the whole.
        flesh = np.clip(0.25 + 2 * profile, 0, 1)
        yield Tube(anchors, radii, TENDON_COLOUR, index, flesh)


def _measure(body: Body, muscle: Muscle, scale: float) -> MuscleShape:
    """Return a muscle's measurements. `scale` is the length of the body's leg as a multiple of an adult's."""
    path = muscle.path
    coordinates = [body.coordinates[body.coordinate_names.index(name)] for name in path.coordinates]
    low = np.array([coordinate.low for coordinate in coordinates])
    high = np.array([coordinate.high for coordinate in coordinates])
    pose = np.array([BENT_KNEE_RAD if name.startswith("knee") else 0.0 for name in path.coordinates])

    def length(angles: np.ndarray) -> float:
        # The length is a polynomial in the angles, each mapped from its joint's range onto -1 to 1.
        normalised = (2 * angles - low - high) / (high - low)
        return np.prod(normalised ** np.array(path.powers), axis=1) @ path.coefficients

    moment_arms = {}
    for name, step in zip(path.coordinates, ANGLE_STEP_RAD * np.eye(len(pose)), strict=True):
        arm = (length(pose - step) - length(pose + step)) / (2 * ANGLE_STEP_RAD) / scale
        if name.startswith("hip") or abs(arm) > SMALLEST_ARM_M:
            moment_arms[sideless(name)] = arm
    radius = min(RADIUS_PER_ROOT_N * np.sqrt(muscle.max_force), LARGEST_RADIUS_M)
    return MuscleShape(muscle.name, length(pose) / scale, radius, moment_arms)


def _bearings(muscles: list[MuscleShape]) -> dict[str, float]:
    """Return an angle round the bone for each muscle, in radians outward from straight ahead or straight behind.

    The muscles of a compartment fan out from the thickest, so that none hides another. Those whose names say lateral or
    medial go to that side, and the others go to alternate sides.
    """
    neighbours = defaultdict(list)
    for muscle in muscles:
        leg = muscle.name[-1].lower()
        neighbours[muscle.compartment, leg, outward(muscle.name)].append(muscle)
    bearings = {}
    for (_, _, outward_sign), members in neighbours.items():
        for rank, muscle in enumerate(sorted(members, key=lambda member: -member.radius)):
            if outward_sign:
                bearings[muscle.name] = outward_sign * (0.75 + 0.35 * rank)
            else:  # 0, -0.3, 0.3, -0.6, 0.6 and so on.
                bearings[muscle.name] = 0.3 * (-1) ** rank * ((rank + 1) // 2)
    return bearings


def _route(leg: Leg, muscle: MuscleShape, bearing: float) -> Route:
    """Return a muscle's route, which depends on the lowest joint that it crosses."""
    compartment = muscle.compartment
    if compartment is None:
        belly = _round_hip(leg, muscle) if "hip_flexion" in muscle.moment_arms else _up_trunk(leg, muscle)
        return Route(belly, tendon=[])
    distance_from_bone = 0.012 + 0.8 * muscle.radius
    if muscle.is_biarticular:  # It lies over the muscles that cross only one joint.
        distance_from_bone += 0.022
    forward = distance_from_bone * np.cos(bearing)
    if not compartment.in_front:
        forward = -forward
    out = distance_from_bone * np.sin(bearing)
    if compartment.segment == "shank":
        return _along_shank(leg, muscle, forward, out)
    return _along_thigh(leg, muscle, forward, out)


def _along_shank(leg: Leg, muscle: MuscleShape, forward: float, out: float) -> Route:
    """Return the route of a muscle that crosses the ankle, whose belly is offset from the bone by `forward`, `out`."""
    ankle_arm = muscle.moment_arms["ankle_angle"]
    # The belly runs from `top` to `bottom`, which are heights above the ankle.
    if muscle.is_biarticular:
        top = 0.4
        bottom = 0.16
        origin = leg.knee(-0.022, 0.5 * out, 0.025, "thigh")
    else:
        top = float(np.clip(muscle.length, 0.2, 0.35))
        bottom = 0.07
        origin = leg.ankle(0.4 * forward, 0.5 * out, top, "shank")
    belly = [
        origin,
        leg.ankle(1.25 * forward, 1.2 * out, 0.65 * top + 0.2 * bottom, "shank"),
        leg.ankle(0.5 * (ankle_arm + forward), 0.5 * out, bottom, "shank"),
    ]
    if ankle_arm < -0.025:  # Only the Achilles tendon, on the heel, has so long a lever.
        tendon = [leg.ankle(-0.052, 0.008, -0.03)]
    elif ankle_arm > 0:  # A dorsiflexor runs over the top of the foot.
        tendon = [leg.ankle(0.7 * ankle_arm, 0.7 * out, 0.0), leg.ankle(0.07, 0.7 * out, -0.02)]
    else:  # The other plantarflexors run behind the ankle and under the foot.
        tendon = [leg.ankle(-0.025, 0.7 * out, -0.015, "shank"), leg.ankle(0.04, 0.7 * out, -0.045)]
    return Route(belly, tendon)


def _along_thigh(leg: Leg, muscle: MuscleShape, forward: float, out: float) -> Route:
    """Return the route of a muscle that ends below the knee, whose belly is offset from the bone as on the shank."""
    arms = muscle.moment_arms
    if muscle.is_biarticular:
        flexion_arm = arms["hip_flexion"]
        abduction_arm = -arms.get("hip_adduction", 0)
        up = 0.04 if flexion_arm > 0 else -0.05  # A flexor starts above the hip, and a hamstring below it.
        origin = leg.hip(np.clip(flexion_arm, -0.055, 0.05), 0.6 * abduction_arm, up, "pelvis")
    else:
        origin = leg.knee(0.3 * forward, 0.03 + 0.3 * out, np.clip(muscle.length + 0.03, 0.2, 0.36), "thigh")
    middle = leg.knee(1.3 * forward, 0.012 + 1.2 * out, 0.19, "thigh")
    if arms["knee_angle"] < 0:  # An extensor runs over the kneecap.
        end = leg.knee(0.036, 0.4 * out, 0.035, "thigh")
        tendon = [leg.patella(0.058, 0.005), leg.knee(0.022, 0, -0.075)]
    else:  # A flexor runs behind the knee to one side of the shank.
        end = leg.knee(-min(arms["knee_angle"], 0.03), 0.8 * out, 0.05, "thigh")
        tendon = [leg.knee(-0.012, 0.03 * np.sign(out), -0.055)]
    return Route([origin, middle, end], tendon)


def _round_hip(leg: Leg, muscle: MuscleShape) -> list[np.ndarray]:
    """Return the belly of a muscle that crosses only the hip, from the pelvis to the femur."""
    flexion_arm = muscle.moment_arms["hip_flexion"]
    abduction_arm = -muscle.moment_arms.get("hip_adduction", 0)
    rotation_arm = muscle.moment_arms.get("hip_rotation", 0)
    is_gluteal = muscle.name.startswith("gl")
    if abduction_arm < -0.03 and flexion_arm > -0.07 and not is_gluteal:
        # An adductor runs straight from under the pelvis.
        below_hip = min(muscle.length + 0.03, 0.38)
        origin = leg.hip(0.8 * flexion_arm, -0.05, -0.05, "pelvis")
        insertion = leg.hip(-0.005, 0.035 - 0.14 * below_hip, -below_hip)
        return [origin, (origin + insertion) / 2, insertion]
    below_hip = float(np.clip(0.7 * (muscle.length - 0.09), 0.015, 0.15))
    above_hip = float(np.clip(muscle.length - below_hip, 0.05, 0.13))
    forward = float(np.clip(flexion_arm + 1.3 * rotation_arm, -0.085, 0.05))
    origin = leg.hip(forward, 0.7 * abduction_arm + 0.2 * forward, above_hip, "pelvis")
    insertion = leg.hip(0.25 * flexion_arm, 0.035 + 0.5 * abduction_arm, -below_hip)
    bulge = (1.2 * flexion_arm + 0.5 * forward, 0.02 + 1.1 * abduction_arm, (above_hip - below_hip) / 2)
    middle = 0.7 * leg.hip(*bulge, "pelvis") + 0.3 * leg.hip(*bulge, "thigh")
    return [origin, middle, insertion]


def _up_trunk(leg: Leg, muscle: MuscleShape) -> list[np.ndarray]:
    """Return the belly of a muscle of the back or the abdomen, which runs straight from the pelvis to the chest."""
    forward = -0.04 - muscle.moment_arms.get("lumbar_extension", 0)
    out = max(abs(muscle.moment_arms.get("lumbar_bending", 0)), 0.03)
    left = out if leg.side == "l" else -out
    origin = leg.skeleton.on_trunk(forward, left, 0.09, "pelvis")
    insertion = leg.skeleton.on_trunk(forward, left, 0.32)
    return [origin, (origin + insertion) / 2, insertion]


def _resampled(line: np.ndarray, count: int) -> np.ndarray:
    """Return `count` anchors that are evenly spaced by index along a line of anchors, by linear interpolation."""
    positions = np.linspace(0, len(line) - 1, count)
    before = np.minimum(positions.astype(int), len(line) - 2)
    fractions = (positions - before)[:, None, None]
    return line[before] + fractions * (line[before + 1] - line[before])
