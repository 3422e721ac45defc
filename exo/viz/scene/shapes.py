"""The tubes that draw the bones, the device and the silhouette of the reference pose.

They are illustrations: only the joints and the soles are the model's. The numbers in this module are a drawing's
coordinates and radii, in metres on an adult, and have no effect on the simulation. `rig` explains anchors, and how
offsets are measured from a joint.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from exo.body.body import SIDES
from exo.viz.labels import split_side
from exo.viz.scene.rig import Leg, Skeleton, Tube, ellipse, smoothed


class Rib(NamedTuple):
    """The size of one pair of ribs, in metres."""

    height: float
    """How far above the hips it meets the spine."""
    depth: float
    """How far forward it reaches from the back."""
    width: float
    """How far out it reaches to each side."""


class Cuff(NamedTuple):
    """A strap by which the device holds one segment of a leg."""

    segment: str
    """The segment that it goes round."""
    joint_below: str
    """The joint at that segment's lower end."""
    radius: float
    """Its radius, in metres."""


BONE_COLOUR = (228, 215, 186)
"""The colour of the bones."""
FRAME_COLOUR = (70, 78, 90)
"""The colour of the device's rigid parts."""
STRAP_COLOUR = (110, 120, 134)
"""The colour of the device's belt and cuffs."""
HUB_COLOUR = (190, 198, 208)
"""The colour of the middle of a motor."""
GHOST_COLOUR = (208, 219, 232)
"""The colour of the silhouette that shows the reference pose."""

SPINE = ((-0.075, 0.07), (-0.03, 0.13), (-0.03, 0.22), (-0.075, 0.34), (-0.08, 0.46), (-0.035, 0.56), (-0.02, 0.66))
"""The curve of the spine from the sacrum to the skull, as offsets (forward, up) from between the hips."""
RIBS = (
    Rib(0.52, 0.045, 0.05),
    Rib(0.495, 0.075, 0.08),
    Rib(0.468, 0.105, 0.102),
    Rib(0.44, 0.13, 0.116),
    Rib(0.412, 0.15, 0.125),
    Rib(0.384, 0.165, 0.13),
    Rib(0.356, 0.172, 0.132),
    Rib(0.328, 0.165, 0.13),
    Rib(0.3, 0.14, 0.125),
)
"""The ribs, from the top down."""

JOINTS = {"hip_flexion": "hip", "hip_adduction": "hip", "knee_angle": "knee", "ankle_angle": "ankle"}
"""The joint of each coordinate that a device can act on."""
MOTOR_OUT_M = {"hip": 0.115, "knee": 0.08, "ankle": 0.065}
"""How far outside each joint its motor sits."""
THIGH_CUFF = Cuff("thigh", "knee", 0.082)
"""The strap above the knee."""
SHANK_CUFF = Cuff("shank", "ankle", 0.058)
"""The strap above the ankle."""
CUFFS = {"hip": [THIGH_CUFF], "knee": [THIGH_CUFF, SHANK_CUFF], "ankle": [SHANK_CUFF]}
"""The cuffs that the motor at each joint pushes on."""
CUFF_HEIGHT_M = 0.17
"""How far a cuff is above the joint below it."""
BELT_FORWARD_M = -0.015
"""How far the middle of the belt is ahead of the hips."""
BELT_HEIGHT_M = 0.14
"""How far the belt is above the hips."""
BELT_HALF_WIDTH_M = 0.165
"""How far the belt reaches to each side."""


def bones(skeleton: Skeleton) -> Iterator[Tube]:
    """Yield the tubes of every bone, from the skull to the toes. The body has no arms."""
    yield from _spine_and_skull(skeleton)
    for leftward in (1, -1):
        yield from _jaw_and_shoulder(skeleton, leftward)
        for rib in RIBS:
            yield _rib(skeleton, rib, leftward)
    for side in SIDES:
        leg = Leg(skeleton, side)
        yield from _hip_bone(leg)
        yield from _leg_bones(leg)
        yield from _foot_bones(leg)


def _spine_and_skull(skeleton: Skeleton) -> Iterator[Tube]:
    """Yield the bones that lie on the body's midline."""
    at = skeleton.on_trunk
    sacrum = [at(-0.08, 0, -0.02, "pelvis"), at(-0.09, 0, 0.03, "pelvis"), at(-0.06, 0, 0.09, "pelvis")]
    yield Tube(sacrum, [0.007, 0.02, 0.028], BONE_COLOUR)
    # The lowest part of the spine moves with the pelvis, and the rest with the chest.
    spine = smoothed([at(forward, 0, up, "pelvis" if up < 0.15 else None) for forward, up in SPINE])
    radii = np.linspace(0.021, 0.013, len(spine))
    for below, above, radius in zip(spine, spine[1:], radii, strict=False):
        vertebra = [below, 0.8 * below + 0.2 * above]
        yield Tube(vertebra, radius, BONE_COLOUR)
    sternum = [at(0.025, 0, 0.5), at(0.07, 0, 0.42), at(0.095, 0, 0.34)]
    yield Tube(sternum, [0.013, 0.011, 0.008], BONE_COLOUR)
    cranium = [at(-0.012, 0, 0.724), at(0.016, 0, 0.726)]
    yield Tube(cranium, [0.076, 0.072], BONE_COLOUR)
    face = [at(0.03, 0, 0.71), at(0.055, 0, 0.64)]
    yield Tube(face, [0.06, 0.034], BONE_COLOUR)


def _jaw_and_shoulder(skeleton: Skeleton, leftward: int) -> Iterator[Tube]:
    """Yield half of the jaw, a collarbone and a shoulder blade. `leftward` is 1 for the left and -1 for the right."""

    def at(forward: float, out: float, up: float) -> np.ndarray:
        return skeleton.on_trunk(forward, leftward * out, up)

    jaw = [at(0.012, 0.026, 0.655), at(0.066, 0.008, 0.618)]
    yield Tube(jaw, [0.024, 0.016], BONE_COLOUR)
    collarbone = [at(0.03, 0.015, 0.505), at(0.02, 0.09, 0.51), at(-0.035, 0.16, 0.525)]
    yield Tube(smoothed(collarbone), 0.008, BONE_COLOUR)
    shoulder_blade = [at(-0.035, 0.16, 0.515), at(-0.095, 0.085, 0.42)]
    yield Tube(shoulder_blade, [0.018, 0.009], BONE_COLOUR)


def _rib(skeleton: Skeleton, rib: Rib, leftward: int) -> Tube:
    """Return one rib, which curves from the spine round to the front. A lower rib slopes down more steeply."""
    spine_forward, spine_up = np.transpose(SPINE)
    back = np.interp(rib.height, spine_up, spine_forward)
    front = -0.07 + rib.depth
    if rib.height > 0.45:  # The spine curves forward towards the neck, and takes the top ribs with it.
        front += 0.04
    drop = 0.03 + 0.25 * (RIBS[0].height - rib.height)
    gap_at_front = max(0, 0.36 - rib.height)  # The lowest ribs do not reach the sternum.

    def at(forward: float, out: float, share_of_drop: float) -> np.ndarray:
        return skeleton.on_trunk(forward, leftward * out, rib.height - drop * share_of_drop)

    line = [
        at(back, 0, 0),
        at(back - 0.04, 0.6 * rib.width, 0.1),
        at(back + 0.03, 1.1 * rib.width, 0.6),
        at(front - 0.01, 0.8 * rib.width, 1.15),
        at(front, gap_at_front, 0.7),
    ]
    return Tube(smoothed(line), 0.006, BONE_COLOUR)


def _hip_bone(leg: Leg) -> Iterator[Tube]:
    """Yield one side of the pelvis: the iliac crest, a fan from there to the socket, and the ring below the socket."""

    def at(forward: float, out: float, up: float) -> np.ndarray:
        return leg.hip(forward, out, up, "pelvis")

    corners = [at(-0.08, -0.045, 0.085), at(-0.06, 0, 0.145), at(0.02, 0.06, 0.145), at(0.055, 0.04, 0.075)]
    crest = smoothed(corners, passes=3)
    yield Tube(crest, 0.009, BONE_COLOUR)
    socket = at(-0.005, -0.005, 0.025)
    for anchor in crest:
        yield Tube([anchor, socket], [0.008, 0.02], BONE_COLOUR)
    ring = [(0, -0.01, 0.01), (-0.06, -0.015, -0.08), (0, -0.05, -0.07), (0.05, -0.08, -0.03), (0, -0.01, 0.02)]
    yield Tube(smoothed([at(*offset) for offset in ring]), 0.012, BONE_COLOUR)


def _leg_bones(leg: Leg) -> Iterator[Tube]:
    """Yield the bones from the hip to the ankle."""
    trochanter = leg.hip(-0.008, 0.05, -0.025)
    femoral_neck = [leg.hip(0, 0, 0), leg.hip(-0.003, 0.025, -0.015), trochanter]
    yield Tube(femoral_neck, [0.023, 0.014, 0.02], BONE_COLOUR)
    femur = [trochanter, leg.hip(0, 0.035, -0.1), leg.knee(0.005, 0.005, 0.1, "thigh"), leg.knee(0, 0, 0.02, "thigh")]
    yield Tube(femur, [0.02, 0.014, 0.014, 0.024], BONE_COLOUR)
    for out in (-0.018, 0.018):
        condyle = [leg.knee(0.006, out, 0.008, "thigh"), leg.knee(-0.008, out, 0.002, "thigh")]
        yield Tube(condyle, 0.022, BONE_COLOUR)
    kneecap = [leg.patella(0.04, 0.015), leg.patella(0.04, -0.003)]
    yield Tube(kneecap, [0.013, 0.011], BONE_COLOUR)
    tibial_plateau = [leg.knee(0, -0.016, -0.04), leg.knee(0, 0.016, -0.04)]
    yield Tube(tibial_plateau, 0.021, BONE_COLOUR)
    tibia = [
        leg.knee(0, 0, -0.045),
        leg.knee(0.003, 0, -0.11),
        leg.ankle(0, 0, 0.07, "shank"),
        leg.ankle(0, -0.003, 0.012, "shank"),
    ]
    yield Tube(tibia, [0.022, 0.014, 0.011, 0.018], BONE_COLOUR)
    fibula = [
        leg.knee(-0.015, 0.032, -0.06),
        leg.knee(-0.016, 0.03, -0.1),
        leg.ankle(-0.01, 0.022, 0.04, "shank"),
        leg.ankle(-0.01, 0.025, -0.005, "shank"),
    ]
    yield Tube(fibula, [0.01, 0.006, 0.006, 0.01], BONE_COLOUR)


def _foot_bones(leg: Leg) -> Iterator[Tube]:
    """Yield the heel and the five toes, fitted to the spheres under the model's heel and the ball of its foot."""
    skeleton = leg.skeleton
    foot = f"foot_{leg.side}"
    toes = f"toes_{leg.side}" if f"toes_{leg.side}" in skeleton.segments else foot

    def bottom_of_sphere(index: int) -> np.ndarray:
        sphere = skeleton.model.geom(f"sole{index}_{leg.side}")
        return skeleton.origins[foot] + sphere.pos - [0, 0, sphere.size[0]]

    def above(sole: np.ndarray, forward: float, up: float, segment: str = foot) -> np.ndarray:
        return skeleton.anchor(segment, sole + skeleton.scale * np.array([forward, 0, up]))

    heel, outer_ball, inner_ball = (bottom_of_sphere(index) for index in range(3))
    hindfoot = [above(heel, -0.012, 0.023), leg.ankle(0, 0, -0.018), leg.ankle(0.04, 0.005, -0.026)]
    yield Tube(hindfoot, [0.022, 0.02, 0.017], BONE_COLOUR)
    for inward in np.linspace(0, 1, 5):  # 0 is the little toe, and 1 is the big toe.
        ball = outer_ball + inward * (inner_ball - outer_ball)
        toe = [
            leg.ankle(0.04, 0.025 - 0.035 * inward, -0.035 + 0.012 * inward),
            above(ball, -0.02, 0.017),
            above(ball, 0, 0.011),
            above(ball, 0.02, 0.013, toes),
            above(ball, 0.04, 0.014, toes),
        ]
        radii = np.array([0.009, 0.0055, 0.008, 0.005, 0.005])
        if inward == 1:
            radii *= 1.4
        yield Tube(toe, radii, BONE_COLOUR)


def device(skeleton: Skeleton, coordinates: Sequence[str]) -> Iterator[Tube]:
    """Yield the tubes of a device that has a motor at each of these coordinates, such as `knee_angle_l`."""
    if any(coordinate.startswith("hip") for coordinate in coordinates):
        outline = ellipse(0.115, BELT_HALF_WIDTH_M, count=25)
        belt = [skeleton.on_trunk(BELT_FORWARD_M + forward, left, BELT_HEIGHT_M, "pelvis") for forward, left in outline]
        yield Tube(belt, 0.011, STRAP_COLOUR)
        battery = [skeleton.on_trunk(-0.155, left, 0.15, "pelvis") for left in (-0.05, 0.05)]
        yield Tube(battery, 0.036, FRAME_COLOUR)
    for coordinate in coordinates:
        sideless, side = split_side(coordinate)
        yield from _motor(Leg(skeleton, side), JOINTS[sideless])


def _motor(leg: Leg, joint: str) -> Iterator[Tube]:
    """Yield the motor beside one joint, with a strut to what holds it on each side: a cuff, the belt or the foot."""
    near_joint = leg.near(joint)
    motor_out = MOTOR_OUT_M[joint]
    for cuff in CUFFS[joint]:
        at = leg.near(cuff.joint_below)
        strap = [at(forward, out, CUFF_HEIGHT_M, cuff.segment) for forward, out in ellipse(cuff.radius, cuff.radius)]
        yield Tube(strap, 0.007, STRAP_COLOUR)
        strut = [at(0, cuff.radius + 0.005, CUFF_HEIGHT_M, cuff.segment), near_joint(0, motor_out, 0, cuff.segment)]
        yield Tube(strut, 0.009, FRAME_COLOUR)
    if joint == "hip":
        left = BELT_HALF_WIDTH_M if leg.side == "l" else -BELT_HALF_WIDTH_M
        side_of_belt = leg.skeleton.on_trunk(BELT_FORWARD_M, left, BELT_HEIGHT_M, "pelvis")
        yield Tube([side_of_belt, near_joint(0, motor_out, 0)], 0.009, FRAME_COLOUR)
    elif joint == "ankle":
        side_of_foot = leg.ankle(0.06, 0.055, -0.05)
        yield Tube([side_of_foot, near_joint(0, motor_out, 0)], 0.009, FRAME_COLOUR)
    housing = [near_joint(forward, motor_out + 0.005, up) for forward, up in ellipse(0.024, 0.024)]
    yield Tube(housing, 0.011, FRAME_COLOUR)
    hub = near_joint(0, motor_out + 0.003, 0)
    yield Tube([hub, hub], 0.017, HUB_COLOUR)  # A tube of no length is a ball.


def silhouette(skeleton: Skeleton) -> Iterator[Tube]:
    """Yield the outline of a whole person, which is drawn flat to show the reference pose and the walker's shadow."""
    at = skeleton.on_trunk
    for side in SIDES:
        leg = Leg(skeleton, side)
        leftward = 1 if side == "l" else -1
        limb = [
            leg.hip(-0.01, 0, 0.01, "pelvis"),
            leg.hip(0, 0.005, -0.15),
            leg.knee(0, 0, 0),
            leg.knee(-0.018, 0, -0.13),
            leg.ankle(0, 0, 0.03),
        ]
        yield Tube(limb, [0.105, 0.09, 0.056, 0.064, 0.036], GHOST_COLOUR)
        foot = [leg.ankle(-0.035, 0.008, -0.03), leg.ankle(0.02, 0, -0.015), leg.ankle(0.165, 0.01, -0.042)]
        yield Tube(foot, [0.036, 0.046, 0.02], GHOST_COLOUR)
        flank = [
            at(-0.01, leftward * 0.05, 0.05, "pelvis"),
            at(0, leftward * 0.035, 0.19),
            at(0, leftward * 0.04, 0.35),
            at(-0.025, leftward * 0.08, 0.46),
        ]
        yield Tube(flank, [0.108, 0.096, 0.122, 0.088], GHOST_COLOUR)
    neck = [at(-0.035, 0, 0.52), at(-0.01, 0, 0.66)]
    yield Tube(neck, [0.056, 0.048], GHOST_COLOUR)
    head = [at(-0.018, 0, 0.722), at(0.02, 0, 0.726), at(0.05, 0, 0.64)]
    yield Tube(head, [0.087, 0.084, 0.054], GHOST_COLOUR)
