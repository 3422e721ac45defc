"""Build benjaSIM's everyday body from its rigid one and `models/benjasim/everyday.toml`. See docs/model.md.

The everyday body adds a lumbar joint with its muscles, passive tissue, and better figures for fibres and tendons. The
package ships the result, and `python -m exo.body.everyday` rebuilds it.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import LUMBAR_AXES, SIDES, Body, Coordinate, MotorControl, Muscle, Tissue, along_tendon, sideless
from exo.body.myoleg import CREDIT, MyoLeg, build_segments
from exo.body.paths import NUDGE_RAD, fit_path, random_poses
from exo.body.presets import EVERYDAY, HEALTHY, benjasim_body
from exo.body.skeleton import Hinge, write_skeleton
from exo.files import asset_folder, read_toml

SOURCES = (
    " Muscle parameters from Rajagopal et al. (2016). Trunk muscles and the lumbar joint's place from OpenSim's "
    "gait2392 (Delp, Thelen, Seth, Anderson and others), CC BY 3.0."
)
"""What the everyday body adds to the rigid one's credit."""
TRUNK_POSES = 600
"""How many random poses of the lumbar joint a trunk muscle's path is fitted to."""


def build_everyday() -> Body:
    """Return the everyday body, built anew. This needs MyoSuite's model files."""
    figures = read_toml(asset_folder("models") / HEALTHY / "everyday.toml")
    rigid = benjasim_body(rigid=True)

    lumbar_range = np.radians(figures["lumbar"]["range"])
    lumbar = [Hinge(name, np.array(axis, float), -lumbar_range, lumbar_range) for name, axis in LUMBAR_AXES.items()]
    knee_stop = np.radians(figures["skeleton"].pop("knee_stop"))
    segments, heels, foot_length = build_segments(MyoLeg(), knee_stop, (np.array(figures["lumbar"]["place"]), lumbar))
    skeleton = write_skeleton(segments, heels, foot_length, **figures["skeleton"])
    coordinates = (*rigid.coordinates, *(Coordinate(hinge.name, hinge.low, hinge.high) for hinge in lumbar))

    legs = [replace(muscle, **_fibres(figures, *figures["legs"][sideless(muscle.name)])) for muscle in rigid.muscles]
    trunk = [_trunk_muscle(figures, name, side) for side in SIDES for name in figures["trunk"]]
    muscles = (*_with_achilles(legs, figures["tendons"]), *trunk)

    tissues = []
    for side in SIDES:
        for joint, (sign, log_moment, rate_per_deg) in figures["tissues"].items():
            tissues.append(Tissue(f"{joint}_{side}", float(sign * np.exp(log_moment)), float(np.degrees(rate_per_deg))))
    motor_control = MotorControl(**figures["motor_control"])
    return Body(HEALTHY, CREDIT + SOURCES, skeleton, coordinates, muscles, tuple(tissues), motor_control)


def _fibres(figures: dict, force: float, optimal: float, slack: float, pennation: float) -> dict[str, Any]:
    """Return the fields of a `Muscle` for a pennate muscle's published figures. Only a long tendon is elastic."""
    tendons = figures["tendons"]
    stretch = tendons["strain"] * slack if slack > tendons["elastic_from"] * optimal else 0.0
    parameters = along_tendon(force, optimal, slack, pennation) | {"tendon_stretch": stretch} | figures["curves"]
    return {name: float(f"{value:.6g}") for name, value in parameters.items()}


def _with_achilles(legs: list[Muscle], tendons: dict) -> list[Muscle]:
    """Return the legs' muscles with the Achilles tendon's stiffness, which the calf's share in proportion to f0."""
    calf = [muscle for muscle in legs if sideless(muscle.name) in tendons["achilles"]]
    stretch = sum(muscle.max_force for muscle in calf) / len(SIDES) / tendons["achilles_n_m"]
    return [replace(muscle, tendon_stretch=round(stretch, 6)) if muscle in calf else muscle for muscle in legs]


def _trunk_muscle(figures: dict, name: str, side: str) -> Muscle:
    """Return a muscle that runs in a straight line from the pelvis to the torso."""
    muscle = figures["trunk"][name]
    mirror = np.array([1, 1 if side == "r" else -1, 1])
    origin = (np.array(muscle["pelvis"]) - figures["lumbar"]["place"]) * mirror
    insertion = np.array(muscle["torso"]) * mirror

    def lengths(poses: np.ndarray) -> np.ndarray:
        torso = Rotation.from_euler("YXZ", poses * [-1, 1, 1])  # the order and the signs of `LUMBAR_AXES`
        return np.linalg.norm(torso.apply(insertion) - origin, axis=1)

    ranges = np.radians(figures["lumbar"]["range"]) * np.array([[-1, 1]] * len(LUMBAR_AXES))
    poses = random_poses(ranges, TRUNK_POSES, np.random.default_rng(0))
    if side == "l":  # so that the two fits are mirror images
        poses *= [1, -1, -1]
    nudges = NUDGE_RAD * np.eye(len(LUMBAR_AXES))
    arms = np.column_stack([(lengths(poses) - lengths(poses + nudge)) / NUDGE_RAD for nudge in nudges])
    path = fit_path(list(LUMBAR_AXES), ranges, poses, lengths(poses), arms)
    return Muscle(f"{name}_{side}", (), path, **_fibres(figures, *muscle["fibres"]))


if __name__ == "__main__":
    build_everyday().save(asset_folder("models") / HEALTHY / EVERYDAY)
