"""Measure the lines of action of an OpenSim model's muscles, from the points that their paths run through."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from exo.body.body import SIDES, Muscle, sideless
from exo.body.lines import FITTED_DEG, FITTED_RAD, SEGMENTS_BELOW, LegPose, Line, fit_lines
from exo.body.osim.subject import SEGMENT_COORDINATES, Subject
from exo.body.paths import random_poses
from exo.progress import with_progress

POSES = 120
"""The number of random poses that the lines are fitted to."""


def measure_lines(subject: Subject, muscles: list[Any], twins: Sequence[Muscle]) -> tuple[Line, ...]:
    """Return the lines of OpenSim's `muscles`, under the names of their `twins`.

    There are none if any path is only a function of the angles, and so has no points.
    """
    paths = [subject.opensim.GeometryPath.safeDownCast(muscle.getPath()) for muscle in muscles]
    if not all(paths):
        return ()
    to_leg_angles = {side: np.equal.outer(subject.names, [f"{name}_{side}" for name in FITTED_DEG]) for side in SIDES}
    ranges = sum(to_leg_angles[side] @ FITTED_RAD for side in SIDES)
    ranges = np.clip(ranges, subject.ranges[:, :1], subject.ranges[:, 1:])
    of_side = {side: [index for index, twin in enumerate(twins) if twin.name[-1] == side] for side in SIDES}

    subject.pose({})
    straight = {name: subject.locate(subject.child(name)).axes for name in SEGMENT_COORDINATES.values()}
    legs: dict[str, list[LegPose]] = {side: [] for side in SIDES}
    poses = random_poses(ranges, POSES, np.random.default_rng(2))
    for angles in with_progress(poses, "Measuring their lines of action"):
        subject.pose(angles)
        for side in SIDES:
            names = [SEGMENT_COORDINATES[f"{segment}_{side}"] for segment in SEGMENTS_BELOW]
            centres = [subject.locate(subject.joint(name).getChildFrame()).origin for name in names]
            turns = [subject.locate(subject.child(name)).axes @ straight[name].T for name in names]
            points = _points(subject, [paths[index] for index in of_side[side]])
            legs[side].append(LegPose(angles @ to_leg_angles[side], np.array(centres), np.array(turns), points))

    lines = []
    for side, indices in of_side.items():
        crossed = [list(map(sideless, twins[index].path.coordinates)) for index in indices]
        lines += fit_lines([twins[index].name for index in indices], crossed, legs[side])
    return tuple(lines)


def _points(subject: Subject, paths: list[Any]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return `LegPose.paths` in the present pose, with the points at which each path meets a wrapping surface."""
    origin, axes = subject.locate(subject.model.getGround())
    measured = []
    for path in paths:
        current = path.getCurrentPath(subject.state)
        points = [current.get(index) for index in range(current.getSize())]
        in_ground = np.array([point.getLocationInGround(subject.state).to_numpy() for point in points])
        segments = [sideless(subject.carriers[point.getParentFrame().findBaseFrame().getName()]) for point in points]
        depths = [SEGMENTS_BELOW.index(segment) + 1 if segment in SEGMENTS_BELOW else 0 for segment in segments]
        measured.append((origin + in_ground @ axes.T, np.array(depths)))
    return measured
