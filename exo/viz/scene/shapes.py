"""Bones, the device and the reference's silhouette. They are illustrations: only the joints are the model's own."""

from collections.abc import Iterator, Sequence

import numpy as np

from exo.body.body import SIDES
from exo.viz.scene.rig import Leg, Skeleton, Tube, ellipse, rounded

BONE = (228, 215, 186)
FRAME, STRAP = (70, 78, 90), (110, 120, 134)
GHOST = (208, 219, 232)
MOTOR_OUT_M = {"hip": 0.115, "knee": 0.08, "ankle": 0.065}
CUFFS = {"hip": ["thigh"], "knee": ["thigh", "shank"], "ankle": ["shank"]}
JOINTS = {"hip_flexion": "hip", "hip_adduction": "hip", "knee_angle": "knee", "ankle_angle": "ankle"}
RIBS = ((0.52, 0.045, 0.05), (0.495, 0.075, 0.08), (0.468, 0.105, 0.102), (0.44, 0.13, 0.116), (0.412, 0.15, 0.125))
LOWER_RIBS = ((0.384, 0.165, 0.13), (0.356, 0.172, 0.132), (0.328, 0.165, 0.13), (0.3, 0.14, 0.125))
"""Each rib's height at the spine, how far forward it reaches, and how far out."""
SPINE = ((-0.075, 0.07), (-0.03, 0.13), (-0.03, 0.22), (-0.075, 0.34), (-0.08, 0.46), (-0.035, 0.56), (-0.02, 0.66))


def bones(skeleton: Skeleton) -> Iterator[Tube]:
    yield from _trunk(skeleton)
    for side in SIDES:
        yield from _hip_bone(Leg(skeleton, side))
        yield from _leg(Leg(skeleton, side))


def _trunk(skeleton: Skeleton) -> Iterator[Tube]:
    at = skeleton.on_trunk
    sacrum = [at(x, 0, z, "pelvis") for x, z in ((-0.08, -0.02), (-0.09, 0.03), (-0.06, 0.09))]
    yield Tube(sacrum, [0.007, 0.02, 0.028], BONE)
    spine = rounded([at(x, 0, z, "pelvis" if z < 0.15 else None) for x, z in SPINE])
    for low, high, radius in zip(spine, spine[1:], np.linspace(0.021, 0.013, len(spine)), strict=False):
        yield Tube([low, 0.8 * low + 0.2 * high], radius, BONE)
    yield Tube([at(0.025, 0, 0.5), at(0.07, 0, 0.42), at(0.095, 0, 0.34)], [0.013, 0.011, 0.008], BONE)
    yield Tube([at(-0.012, 0, 0.724), at(0.016, 0, 0.726)], [0.076, 0.072], BONE)
    yield Tube([at(0.03, 0, 0.71), at(0.055, 0, 0.64)], [0.06, 0.034], BONE)
    for sign in (1, -1):
        yield Tube([at(0.012, sign * 0.026, 0.655), at(0.066, sign * 0.008, 0.618)], [0.024, 0.016], BONE)
        collar = [(0.03, 0.015, 0.505), (0.02, 0.09, 0.51), (-0.035, 0.16, 0.525)]
        yield Tube(rounded([at(x, sign * y, z) for x, y, z in collar]), 0.008, BONE)
        yield Tube([at(-0.035, sign * 0.16, 0.515), at(-0.095, sign * 0.085, 0.42)], [0.018, 0.009], BONE)
        for height, depth, width in (*RIBS, *LOWER_RIBS):
            back = np.interp(height, *np.transpose(SPINE)[::-1])
            front, drop = -0.07 + depth + 0.04 * (height > 0.45), 0.03 + 0.25 * (0.52 - height)
            rib = [(back, 0, 0), (back - 0.04, 0.6 * width, 0.1), (back + 0.03, 1.1 * width, 0.6)]
            rib += [(front - 0.01, 0.8 * width, 1.15), (front, max(0, 0.36 - height), 0.7)]
            yield Tube(rounded([at(x, sign * y, height - drop * fall) for x, y, fall in rib]), 0.006, BONE)


def _hip_bone(leg: Leg) -> Iterator[Tube]:
    def at(forward: float, out: float, up: float) -> np.ndarray:
        return leg.hip(forward, out, up, "pelvis")

    crest = rounded([at(-0.08, -0.045, 0.085), at(-0.06, 0, 0.145), at(0.02, 0.06, 0.145), at(0.055, 0.04, 0.075)], 3)
    yield Tube(crest, 0.009, BONE)
    for point in crest:
        yield Tube([point, at(-0.005, -0.005, 0.025)], [0.008, 0.02], BONE)
    ring = [(0, -0.01, 0.01), (-0.06, -0.015, -0.08), (0, -0.05, -0.07), (0.05, -0.08, -0.03), (0, -0.01, 0.02)]
    yield Tube(rounded([at(*point) for point in ring]), 0.012, BONE)


def _leg(leg: Leg) -> Iterator[Tube]:
    hip, knee, ankle = leg.hip, leg.knee, leg.ankle
    trochanter = hip(-0.008, 0.05, -0.025)
    yield Tube([hip(0, 0, 0), hip(-0.003, 0.025, -0.015), trochanter], [0.023, 0.014, 0.02], BONE)
    femur = [trochanter, hip(0, 0.035, -0.1), knee(0.005, 0.005, 0.1, "thigh"), knee(0, 0, 0.02, "thigh")]
    yield Tube(femur, [0.02, 0.014, 0.014, 0.024], BONE)
    for out in (-0.018, 0.018):
        yield Tube([knee(0.006, out, 0.008, "thigh"), knee(-0.008, out, 0.002, "thigh")], 0.022, BONE)
    yield Tube([leg.patella(0.04, 0.015), leg.patella(0.04, -0.003)], [0.013, 0.011], BONE)
    yield Tube([knee(0, -0.016, -0.04), knee(0, 0.016, -0.04)], 0.021, BONE)
    tibia = [knee(0, 0, -0.045), knee(0.003, 0, -0.11), ankle(0, 0, 0.07, "shank"), ankle(0, -0.003, 0.012, "shank")]
    yield Tube(tibia, [0.022, 0.014, 0.011, 0.018], BONE)
    fibula = [knee(-0.015, 0.032, -0.06), knee(-0.016, 0.03, -0.1), ankle(-0.01, 0.022, 0.04, "shank")]
    yield Tube([*fibula, ankle(-0.01, 0.025, -0.005, "shank")], [0.01, 0.006, 0.006, 0.01], BONE)
    # The foot is fitted to the spheres that touch the floor.
    model, foot = leg.skeleton.model, f"foot_{leg.side}"
    spheres = [model.geom(f"sole{index}_{leg.side}") for index in range(3)]
    heel, outer, inner = (leg.skeleton.origins[foot] + sphere.pos - [0, 0, sphere.size[0]] for sphere in spheres)

    def over(sole: np.ndarray, forward: float, up: float) -> np.ndarray:
        return leg.skeleton.fix(foot, sole + leg.skeleton.scale * np.array([forward, 0, up]))

    yield Tube([over(heel, -0.012, 0.023), ankle(0, 0, -0.018), ankle(0.04, 0.005, -0.026)], [0.022, 0.02, 0.017], BONE)
    for share in np.linspace(0, 1, 5):
        ball, base = outer + share * (inner - outer), ankle(0.04, 0.025 - 0.035 * share, -0.035 + 0.012 * share)
        toe = [base, over(ball, -0.02, 0.017), over(ball, 0, 0.011), over(ball, 0.02, 0.013), over(ball, 0.04, 0.014)]
        yield Tube(toe, np.array([0.009, 0.0055, 0.008, 0.005, 0.005]) * (1 + 0.4 * (share == 1)), BONE)


def device(skeleton: Skeleton, motors: Sequence[str]) -> Iterator[Tube]:
    """A motor at each driven coordinate, with a strut to a cuff on each side of it."""
    if any(motor.startswith("hip") for motor in motors):
        belt = [skeleton.on_trunk(x - 0.015, y, 0.14, "pelvis") for x, y in ellipse(0.115, 0.165, 25)]
        yield Tube(belt, 0.011, STRAP)
        yield Tube([skeleton.on_trunk(-0.155, y, 0.15, "pelvis") for y in (-0.05, 0.05)], 0.036, FRAME)
    for motor in motors:
        leg, joint = Leg(skeleton, motor[-1]), JOINTS[motor[:-2]]
        at, out = getattr(leg, joint), MOTOR_OUT_M[joint]
        cuffs = {"thigh": (leg.knee, 0.17, 0.082, "thigh"), "shank": (leg.ankle, 0.17, 0.058, "shank")}
        for place, up, radius, on in (cuffs[name] for name in CUFFS[joint]):
            yield Tube([place(x, y, up, on) for x, y in ellipse(radius, radius)], 0.007, STRAP)
            yield Tube([place(0, radius + 0.005, up, on), at(0, out, 0, on)], 0.009, FRAME)
        if joint != "knee":
            anchor = skeleton.on_trunk(-0.015, 0.165 if leg.side == "l" else -0.165, 0.14, "pelvis")
            yield Tube([anchor if joint == "hip" else leg.ankle(0.06, 0.055, -0.05), at(0, out, 0)], 0.009, FRAME)
        yield Tube([at(x, out + 0.005, z) for x, z in ellipse(0.024, 0.024)], 0.011, FRAME)
        yield Tube([at(0, out + 0.003, 0)] * 2, 0.017, (190, 198, 208))


def silhouette(skeleton: Skeleton) -> Iterator[Tube]:
    at = skeleton.on_trunk
    for side, sign in zip(SIDES, (-1, 1), strict=True):
        leg = Leg(skeleton, side)
        hip, knee, ankle = leg.hip, leg.knee, leg.ankle
        thigh = [hip(-0.01, 0, 0.01, "pelvis"), hip(0, 0.005, -0.15), knee(0, 0, 0)]
        yield Tube([*thigh, knee(-0.018, 0, -0.13), ankle(0, 0, 0.03)], [0.105, 0.09, 0.056, 0.064, 0.036], GHOST)
        foot = [ankle(-0.035, 0.008, -0.03), ankle(0.02, 0, -0.015), ankle(0.165, 0.01, -0.042)]
        yield Tube(foot, [0.036, 0.046, 0.02], GHOST)
        outline = [(-0.01, 0.05, 0.05), (0, 0.035, 0.19), (0.0, 0.04, 0.35), (-0.025, 0.08, 0.46)]
        flank = [at(x, sign * y, z, "pelvis" if z < 0.1 else None) for x, y, z in outline]
        yield Tube(flank, [0.108, 0.096, 0.122, 0.088], GHOST)
    yield Tube([at(-0.035, 0, 0.52), at(-0.01, 0, 0.66)], [0.056, 0.048], GHOST)
    yield Tube([at(-0.018, 0, 0.722), at(0.02, 0, 0.726), at(0.05, 0, 0.64)], [0.087, 0.084, 0.054], GHOST)
