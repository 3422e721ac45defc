"""Build benjaSIM's everyday body from its rigid one and `models/benjasim/everyday.toml`. See docs/model.md.

The everyday body adds a lumbar joint with its muscles, toes, passive tissue, and better figures for the trunk, the
fibres and the tendons. The package ships the result, and `python -m exo.body.everyday` rebuilds it.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import (
    LUMBAR_AXES,
    SIDES,
    Body,
    Coordinate,
    EnergyPrices,
    MotorControl,
    Muscle,
    Tissue,
    along_tendon,
    sideless,
)
from exo.body.myoleg import CREDIT, MyoLeg, build_segments
from exo.body.paths import NUDGE_RAD, fit_path, random_poses
from exo.body.presets import HEALTHY, benjasim_body, benjasim_folder
from exo.body.skeleton import Hinge, Segment, weld, write_skeleton
from exo.files import asset_folder, read_toml

SOURCES = (
    " Muscle parameters and the trunk's masses from Rajagopal et al. (2016). Trunk muscles and the lumbar joint's "
    "place from OpenSim's gait2392 (Delp, Thelen, Seth, Anderson and others), CC BY 3.0."
)
"""What the everyday body adds to the rigid one's credit."""
FIGURES_FILE = asset_folder("models") / HEALTHY / "everyday.toml"
"""The file of the figures that the body is built from."""
TRUNK_POSES = 600
"""How many random poses of the lumbar joint a trunk muscle's path is fitted to."""


def everyday_figures() -> dict[str, Any]:
    """Return the tables of `everyday.toml`."""
    return read_toml(FIGURES_FILE)


def build_everyday() -> Body:
    """Return the everyday body, built anew. This needs MyoSuite's model files."""
    figures = everyday_figures()
    rigid = benjasim_body("rigid")
    segments, heels, foot_length = build_segments(MyoLeg(), np.radians(figures["knee"]["stop"]), in_parts=True)
    *below_the_waist, torso = segments
    segments = [*(with_toe_joint(segment) for segment in below_the_waist), _torso(torso, figures)]
    skeleton = write_skeleton(segments, heels, foot_length, sole=figures["sole"], **figures["skeleton"])

    fitted = {coordinate.name: coordinate for coordinate in rigid.coordinates}  # the ranges of the muscles' paths
    hinges = [hinge for segment in segments for hinge in segment.hinges]
    coordinates = tuple(fitted.get(hinge.name, Coordinate(hinge.name, hinge.low, hinge.high)) for hinge in hinges)

    legs = [replace(muscle, **_fibres(figures, *figures["legs"][sideless(muscle.name)])) for muscle in rigid.muscles]
    muscles = (*_with_achilles(legs, figures["tendons"]), *trunk_muscles(list(LUMBAR_AXES)))
    tissues = tuple(
        _tissue(entry, coordinate.name)
        for coordinate in coordinates
        for entry in figures["tissues"].get(sideless(coordinate.name), [])
    )
    prices = EnergyPrices(**figures["energy"])
    return Body(HEALTHY, CREDIT + SOURCES, skeleton, coordinates, muscles, tissues, MotorControl(), energy=prices)


def with_toe_joint(segment: Segment) -> Segment:
    """Return the toes with their hinge, whose angle rises as they bend upwards. Any other segment stays as it is."""
    if sideless(segment.name) != "toes":
        return segment
    figures = everyday_figures()["toes"]
    low, high = np.radians(figures["range"])
    hinge = Hinge(segment.name.replace("toes", "mtp_angle"), np.array([0, -1.0, 0]), low, high, figures["damping"])
    return replace(segment, hinges=[hinge])


def lumbar_hinges(names: Iterable[str]) -> list[Hinge]:
    """Return the hinges of these coordinates of `LUMBAR_AXES`."""
    reach = np.radians(everyday_figures()["lumbar"]["range"])
    return [Hinge(name, np.array(LUMBAR_AXES[name], float), -reach, reach) for name in names]


def trunk_muscles(coordinates: list[str]) -> list[Muscle]:
    """Return the trunk's muscles for a lumbar joint with these coordinates of `LUMBAR_AXES`, or none if it has none."""
    figures = everyday_figures()
    names = figures["trunk"] if coordinates else []
    return [_trunk_muscle(figures, name, side, coordinates) for side in SIDES for name in names]


def _torso(torso: Segment, figures: dict) -> Segment:
    """Return the torso on its lumbar joint. Its mass stays, and is shared out as that of a trunk with hanging arms."""
    place = np.array(figures["lumbar"]["place"])
    hinges = lumbar_hinges(LUMBAR_AXES)
    right_arm = np.array(figures["masses"]["arm"])
    left_arm = right_arm * [1, 1, -1, 1, 1, 1, 1]
    masses, centres, moments = np.split(np.vstack([figures["masses"]["torso"], right_arm, left_arm]), [1, 4], axis=1)
    share = torso.mass / masses.sum()
    inertias = np.array([np.diag(of_part) for of_part in moments])
    return Segment("torso", "pelvis", place, *weld(share * masses[:, 0], place + centres, share * inertias), hinges)


def _tissue(entry: dict, coordinate: str) -> Tissue:
    """Return the tissue that an entry of the table `tissues` puts at a coordinate."""
    if "stiffness" in entry:
        return Tissue(coordinate, 0.0, 0.0, entry["stiffness"], end=float(np.radians(entry.get("rest", 0))))
    tissue = Tissue(coordinate, entry["moment"], float(np.degrees(entry["rate"])))
    if "coupled" not in entry:
        return tissue
    side_suffix = coordinate.removeprefix(sideless(coordinate))
    return replace(tissue, coupled=entry["coupled"] + side_suffix, ratio=entry["ratio"])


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


def _trunk_muscle(figures: dict, name: str, side: str, coordinates: list[str]) -> Muscle:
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
    is_free = np.isin(list(LUMBAR_AXES), coordinates)
    poses *= is_free
    nudges = NUDGE_RAD * np.eye(len(LUMBAR_AXES))[is_free]
    arms = np.column_stack([(lengths(poses) - lengths(poses + nudge)) / NUDGE_RAD for nudge in nudges])
    path = fit_path(coordinates, ranges[is_free], poses[:, is_free], lengths(poses), arms)
    return Muscle(f"{name}_{side}", (), path, **_fibres(figures, *muscle["fibres"]))


if __name__ == "__main__":
    build_everyday().save(benjasim_folder("everyday"))
