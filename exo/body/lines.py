"""Muscles' lines of action: the direction in which each pulls on the part of a leg that lies below a joint.

A muscle's path gives only its length, which says how it turns a joint and not how it presses on it. Its pull on the
limb below a joint is how fast it shortens as that limb slides. That is the unit vector along the piece of its path
that spans the joint, which is measured in the source model and fitted by polynomials in the leg's angles.

The kneecap counts as a part of the thigh. So the quadriceps pull on the shank along the patellar tendon, and the knee's
load is that between femur and tibia, which implants measure.
"""

import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from exo.errors import ExoError
from exo.files import read_json, write_file

FORMAT = 1
"""The format of `LINES_FILE`."""
LINES_FILE = "lines.json"
"""The name of the file that holds a body's lines."""
LOADED_JOINTS = ("hip", "knee", "ankle")
"""The joints of a leg whose loads are found, in the order of every array over them."""
SEGMENTS_BELOW = ("thigh", "shank", "foot")
"""The segment that hangs from each. Vectors at a joint are in that segment's frame."""
FITTED_DEG = {
    "hip_flexion": (-30, 110),
    "hip_adduction": (-25, 20),
    "hip_rotation": (-25, 25),
    "knee_angle": (-5, 115),
    "ankle_angle": (-40, 30),
}
"""The leg's angles, and the ranges over which lines are fitted. Beyond those, a line stays as it is at the end."""
FITTED_RAD = np.radians(list(FITTED_DEG.values()))
DEGREE = 3
"""The degree of the polynomials."""
POWERS = np.array(
    [term for term in itertools.product(range(DEGREE + 1), repeat=len(FITTED_DEG)) if sum(term) <= DEGREE]
)
"""(term, angle): the powers of every term that a polynomial can have."""


@dataclass(frozen=True)
class Line:
    """How one muscle pulls across one joint of its leg."""

    muscle: str
    joint: str
    """One of `LOADED_JOINTS`."""
    terms: list[int]
    """The rows of `POWERS` that its polynomials have."""
    coefficients: list[list[float]]
    """For each term: the pull's parts forward, left and up; and its arm about the forward axis, in thigh lengths."""


class LegPose(NamedTuple):
    """One leg of a source model in one pose, in axes that are forward, left and up while it stands straight."""

    angles: np.ndarray
    """Those of `FITTED_DEG`, in radians."""
    centres: np.ndarray
    """(joint, 3): the centre of each of `LOADED_JOINTS`."""
    turns: np.ndarray
    """(joint, 3, 3): how the segment below each has turned from the straight pose."""
    paths: list[tuple[np.ndarray, np.ndarray]]
    """For each muscle, its points, (point, 3); and how many of the leg's joints lie above each, from 0 to 3."""


def save_lines(folder: Path, lines: Sequence[Line]) -> None:
    """Write `LINES_FILE` into a folder."""
    entries = ",\n".join(json.dumps(asdict(line), separators=(",", ":")) for line in lines)  # a line each, for diffs
    write_file(folder / LINES_FILE, f'{{"format": {FORMAT}, "lines": [\n{entries}\n]}}\n')


def load_lines(folder: Path) -> tuple[Line, ...]:
    """Return the lines that were saved in a folder."""
    try:
        return tuple(Line(**entry) for entry in read_json(folder / LINES_FILE, FORMAT)["lines"])
    except (KeyError, TypeError) as error:
        raise ExoError(f"{folder / LINES_FILE} is damaged: {error!r}.") from error


def monomials(angles: np.ndarray) -> np.ndarray:
    """Return the value of each term of `POWERS`, (pose, term), for a leg's angles in radians, (pose, angle)."""
    clipped = angles.clip(*FITTED_RAD.T).T
    by_power = np.cumprod([np.ones_like(clipped), *[clipped] * DEGREE], axis=0)
    return by_power[POWERS, np.arange(len(FITTED_DEG))].prod(1).T


def fit_lines(muscles: Sequence[str], crossed: Sequence[Sequence[str]], poses: Sequence[LegPose]) -> list[Line]:
    """Return the lines of one leg's muscles.

    Args:
        muscles: Their names.
        crossed: For each, the names of the angles that its length depends on, with no side.
        poses: The leg, measured in a hundred poses or more.
    """
    design = monomials(np.array([pose.angles for pose in poses]))
    thigh_m = np.linalg.norm(poses[0].centres[1] - poses[0].centres[0])
    lines = []
    for index, (muscle, names) in enumerate(zip(muscles, crossed, strict=True)):
        pulls = np.array([_pulls(pose, *pose.paths[index]) for pose in poses]) / [1, 1, 1, thigh_m]
        terms = np.flatnonzero(~POWERS[:, ~np.isin(list(FITTED_DEG), names)].any(1))
        for joint, of_joint in zip(LOADED_JOINTS, pulls.transpose(1, 0, 2), strict=True):
            if of_joint.any():
                coefficients = np.linalg.lstsq(design[:, terms], of_joint)[0].round(4) + 0.0  # -0.0 becomes 0.0
                lines.append(Line(muscle, joint, terms.tolist(), coefficients.tolist()))
    return lines


def _pulls(pose: LegPose, points: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Return the force and the moment about the forward axis that a tension of 1 puts below each joint: (joint, 4)."""
    pulls = np.zeros((len(LOADED_JOINTS), 4))
    for piece in np.flatnonzero(np.diff(depths)):
        upper, lower = sorted([piece, piece + 1], key=depths.__getitem__)
        for joint in range(depths[upper], depths[lower]):
            arm, end = (points[[lower, upper]] - pose.centres[joint]) @ pose.turns[joint]
            pull = (end - arm) / np.linalg.norm(end - arm)
            pulls[joint] += [*pull, arm[1] * pull[2] - arm[2] * pull[1]]
    return pulls
