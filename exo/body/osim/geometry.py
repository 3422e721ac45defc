"""Fit points on the bones for each muscle to run through, so that a body can be written as an OpenSim model.

A body describes each muscle only by a polynomial that gives its length from the joint angles. That turns the joints,
but presses on nothing. A line through points does both, so one is fitted to the polynomial's length and moment arms.

The line starts from an anatomical guess, with a point on either side of each joint that it crosses. Where a straight
line will not do, as at the kneecap, its last point moves with the joint's flexion, as in OpenSim's gait2392.

A segment is given by its index in the MuJoCo skeleton. The distances below are an adult's, and are scaled to the body.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.optimize import least_squares

from exo.body.body import Body, Muscle, sideless
from exo.body.compartments import outward
from exo.body.kinematics import UPRIGHT, forward_kinematics
from exo.body.scaling import height_of

GAIT_DEG = {"hip_flexion": (-25, 45), "knee_angle": (0, 75), "ankle_angle": (-25, 20)}
"""The lowest and the highest angle of each sagittal coordinate in gait."""
OTHER_GAIT_DEG = (-15, 15)
"""The lowest and the highest angle of any other coordinate in gait."""
GAIT_POSES = 90
"""The number of random poses within the range of gait that each path is fitted to."""
WIDE_POSES = 40
"""The number of further poses, over the joints' whole ranges."""
WIDE_WEIGHT = 0.02
"""The weight of an error in one of those, relative to an error in gait."""
NUDGE_RAD = 1e-4
"""The step of the finite difference that gives a moment arm."""
LENGTH_TOLERANCE_M = 0.0003
"""The RMS error in length that is good enough."""
ARM_TOLERANCE_M = 0.001
"""The RMS error in each moment arm that is good enough."""
STRAY_M = 0.03
"""Points that are all this far from their first guesses cost as much as an error at its tolerance does."""
SIDEWAYS_STRAY_M = 0.002
"""The same, sideways at a hinge. There nothing but the guess says how far to the side a point is, so it is held."""
SMALLEST_ARM_M = 0.001
"""A joint at either end of a path is not crossed if the muscle's moment arms about it are less than this."""
MOVING_POINT_DEGREE = 3
"""The degree of the polynomial by which a point moves with its joint."""
ADULT_HEIGHT_M = 1.7
"""The height of the adult whom these distances are for."""
ABOVE_JOINT_M = 0.05
"""A first guess has a point this far before each joint, along the limb."""
BELOW_JOINT_M = 0.04
"""A first guess has a point this far past each joint."""
ASIDE_M = 0.02
"""At a hinge, a first guess puts a medial or a lateral muscle this far to its side."""
MIN_EXTENSION_M = 0.02
"""A point that is added to lengthen a first guess adds at least this much."""
ILIAC_CREST_M = 0.1
"""A hip muscle starts no further than this above the joint."""
ADDUCTOR_ARM_M = 0.02
"""A hip muscle that passes further than this inside the joint is an adductor, and starts below the joint."""
SHARE_ABOVE_HIP = 0.6
"""The share of a short hip muscle's length that a first guess puts above the joint."""
SHARE_DOWN_THIGH = 0.6
"""A first guess runs a muscle that crosses hip and knee straight to this share of the way down the thigh."""
PELVIS = 1
"""The pelvis's index among the skeleton's segments. The world's is 0."""


@dataclass(frozen=True)
class PathPoint:
    """A point that a muscle runs through. It is fixed in a segment, or moves in it as one coordinate changes."""

    segment: int
    """The segment's index in the skeleton."""
    coefficients: np.ndarray
    """Its metres forward, left and up in the segment's frame, as a polynomial in the coordinate's radians. There is a
    row for each power, from 0. A fixed point has one row."""
    coordinate: str = ""
    """The name of the coordinate that it moves with, or empty for a fixed point."""

    @property
    def position(self) -> np.ndarray:
        """Return where it is in its segment's frame when the joints are at 0, in metres."""
        return self.coefficients[0]


class _Fit(NamedTuple):
    """A fitted path, and how good it is."""

    points: list[PathPoint]
    worst_error: float
    """The greatest of its RMS errors in gait, each divided by its tolerance."""
    cost: float
    """The sum of those errors' squares, plus the cost of how far it has strayed from its guess."""


class PathFitter:
    """Fits a line of points to each muscle of one body, all over the same random poses."""

    def __init__(self, body: Body, angles: np.ndarray | None = None) -> None:
        """Draw the poses, and find where each segment is in them.

        Args:
            body: The body whose muscles will be fitted.
            angles: A motion's radians, of shape (frame, coordinate). The close fit then covers it as well as gait.
        """
        self._body = body
        self._skeleton = mujoco.MjModel.from_xml_string(body.skeleton)
        self._scale = height_of(body) / ADULT_HEIGHT_M
        self._ranges = np.array([(coordinate.low, coordinate.high) for coordinate in body.coordinates])
        self._pose_weights = np.repeat([1, WIDE_WEIGHT], [GAIT_POSES, WIDE_POSES]) / np.sqrt(GAIT_POSES)
        coordinate_count = len(self._ranges)
        nudges = NUDGE_RAD * np.vstack([np.zeros(coordinate_count), np.eye(coordinate_count)])
        # Of shape (nudge, pose, coordinate): the poses, and then the same with each coordinate nudged in turn.
        self._poses = self._draw_poses(angles) + nudges[:, None]
        origins = []
        rotations = []
        for data in forward_kinematics(self._skeleton, UPRIGHT, self._poses.reshape(-1, coordinate_count)):
            origins.append(data.xpos.copy())
            rotations.append(data.xmat.copy())
        self._segment_origins = np.reshape(origins, (*self._poses.shape[:2], -1, 3))
        self._segment_rotations = np.reshape(rotations, (*self._poses.shape[:2], -1, 3, 3))

    def fit(self, muscle: Muscle, extra_length: float = 0.0) -> list[PathPoint]:
        """Return a muscle's points from origin to insertion, for a path `extra_length` metres longer than its own.

        The simplest form of path that meets the tolerances is taken, or else the form that comes closest.
        """
        lengths = self._polynomial_lengths(muscle, self._poses) + extra_length
        gait_arms = (lengths[0] - lengths[1:])[:, :GAIT_POSES] / NUDGE_RAD
        segments = self._crossed_segments(np.sqrt((gait_arms**2).mean(1)))
        upright_length = float(self._polynomial_lengths(muscle, np.zeros(len(gait_arms)))) + extra_length
        if not segments:  # it moves no joint, so any line of its length will do
            return [_fixed_point(PELVIS, np.zeros(3)), _fixed_point(PELVIS, np.array([0, 0, upright_length]))]
        near_joints = self._points_near_joints(muscle, segments, gait_arms.mean(1))
        guesses = []
        if near_joints[0].segment == PELVIS:
            guesses.append(self._straight_from_pelvis(muscle, near_joints, upright_length))
        guesses.append(self._lengthened(near_joints, upright_length))
        guesses += [self._with_moving_end(guess) for guess in guesses]
        fits = []
        for guess in guesses:
            fit = self._refine(guess, lengths)
            if fit.worst_error < 1:
                return fit.points
            fits.append(fit)
        return min(fits, key=lambda fit: fit.cost).points

    def _draw_poses(self, motion_angles: np.ndarray | None) -> np.ndarray:
        """Return random radians of shape (pose, coordinate): those within gait, and then those over whole ranges."""
        stems = [sideless(name) for name in self._body.coordinate_names]
        reached = np.radians([GAIT_DEG.get(stem, OTHER_GAIT_DEG) for stem in stems]).T
        if motion_angles is not None:
            reached = np.vstack([reached, motion_angles])
        gait_ends = np.clip([reached.min(0), reached.max(0)], *self._ranges.T)
        draws = np.random.default_rng(0).random((GAIT_POSES + WIDE_POSES, len(stems)))
        draws = draws[:, [stems.index(stem) for stem in stems]]  # both legs share theirs, so that their paths mirror
        low, high = np.repeat([gait_ends, self._ranges.T], [GAIT_POSES, WIDE_POSES], axis=0).transpose(1, 0, 2)
        return low + draws * (high - low)

    def _polynomial_lengths(self, muscle: Muscle, poses: np.ndarray) -> np.ndarray:
        spanned = [self._body.coordinate_names.index(name) for name in muscle.path.coordinates]
        return muscle.path.lengths(self._ranges[spanned], poses[..., spanned])

    def _joint_coordinates(self, segment: int) -> list[int]:
        """Return the indices of the coordinates of the joint that a segment hangs from."""
        return list(np.flatnonzero(self._skeleton.jnt_bodyid[1:] == segment))  # joint 0 is the pelvis's free one

    def _crossed_segments(self, arms: np.ndarray) -> list[int]:
        """Return the segments whose joints a muscle with these RMS moment arms crosses, from the pelvis outwards."""
        moved = self._skeleton.jnt_bodyid[1:][arms > SMALLEST_ARM_M]
        if not len(moved):
            return []
        segments = [int(moved.max())]
        while segments[0] > moved.min():
            segments.insert(0, int(self._skeleton.body_parentid[segments[0]]))
        return segments

    def _points_near_joints(self, muscle: Muscle, segments: list[int], arms: np.ndarray) -> list[PathPoint]:
        """Return a point on either side of each joint, on a line along the limb that has about these moment arms."""
        skeleton = self._skeleton
        leftward = outward(muscle.name) * (1 if muscle.name.endswith("_l") else -1)
        points = []
        for segment in segments:
            coordinates = self._joint_coordinates(segment)
            moment_per_newton = arms[coordinates] @ skeleton.jnt_axis[1:][coordinates]
            towards_pelvis = np.array([0, 0, -1 if skeleton.body(segment).name == "torso" else 1])
            offset = np.cross(towards_pelvis, moment_per_newton)
            if len(coordinates) == 1:
                offset[1] += leftward * ASIDE_M * self._scale
            before_joint = skeleton.body_pos[segment] + offset + ABOVE_JOINT_M * self._scale * towards_pelvis
            past_joint = offset - BELOW_JOINT_M * self._scale * towards_pelvis
            points.append(_fixed_point(int(skeleton.body_parentid[segment]), before_joint))
            points.append(_fixed_point(segment, past_joint))
        return points

    def _straight_from_pelvis(self, muscle: Muscle, points: list[PathPoint], length: float) -> list[PathPoint]:
        """Return the guess with its first two points moved apart, to run well down the thigh or up the trunk."""
        origin, past_joint, *further_points = points
        joint = self._skeleton.body_pos[past_joint.segment]
        offset = origin.position * [1, 1, 0] - joint * [1, 1, 0]
        inward_offset = -offset[1] * np.sign(joint[1])
        onward = np.sign(past_joint.position[2])  # -1 down a thigh, and 1 up the trunk
        is_gluteal = muscle.name.lower().startswith("gl")
        is_adductor = inward_offset > ADDUCTOR_ARM_M * self._scale and not is_gluteal
        is_hamstring = bool(further_points) and offset[0] < 0
        if is_adductor or is_hamstring:
            before_joint_m = -BELOW_JOINT_M * self._scale
        elif further_points or onward > 0:
            before_joint_m = ABOVE_JOINT_M * self._scale
        else:
            before_joint_m = min(SHARE_ABOVE_HIP * length, ILIAC_CREST_M * self._scale)
        if further_points:
            knee = self._skeleton.body_pos[further_points[1].segment]
            past_joint_m = -SHARE_DOWN_THIGH * knee[2]
        else:
            past_joint_m = length - before_joint_m
        start = joint + offset + [0, 0, -onward * before_joint_m]
        end = offset * [0.5, 0.5, 0] + [0, 0, onward * past_joint_m]  # it closes in on the bone
        return [_fixed_point(PELVIS, start), _fixed_point(past_joint.segment, end), *further_points]

    def _lengthened(self, points: list[PathPoint], length: float) -> list[PathPoint]:
        """Return the guess with an origin added further up its first bone, so that it is `length` metres long.

        Where that bone is too short, the path also runs on along its last bone.
        """
        upright = next(forward_kinematics(self._skeleton, UPRIGHT, np.zeros((1, len(self._ranges)))))
        positions = [upright.xpos[point.segment] + point.position for point in points]
        guessed_length = sum(np.linalg.norm(end - start) for start, end in pairwise(positions))
        shortfall = max(length - guessed_length, MIN_EXTENSION_M * self._scale)
        first = points[0]
        last = points[-1]
        backward = np.sign(positions[0][2] - positions[1][2])  # 1 for a muscle that runs downwards
        if first.segment == PELVIS:
            room = ILIAC_CREST_M * self._scale
        else:
            room = -first.position[2] - ABOVE_JOINT_M * self._scale
        extension = min(shortfall, room)
        points = [_fixed_point(first.segment, first.position + np.array([0, 0, backward * extension])), *points]
        if extension < shortfall:
            ends_on_foot = self._skeleton.body(last.segment).name.startswith("foot")
            onward = np.array([1, 0, 0] if ends_on_foot else [0, 0, -backward])
            points.append(_fixed_point(last.segment, last.position + (shortfall - extension) * onward))
        return points

    def _with_moving_end(self, points: list[PathPoint]) -> list[PathPoint]:
        """Return the guess cut off just past its last joint, at a point that can move with that joint's flexion.

        No other may move: OpenSim leaves out of a moment arm any change in the length between two points of one bone.
        """
        index = [point.segment for point in points].index(points[-1].segment)
        end = points[index]
        flexion = self._body.coordinate_names[self._joint_coordinates(end.segment)[0]]
        coefficients = np.pad(end.coefficients, [(0, MOVING_POINT_DEGREE), (0, 0)])
        return [*points[:index], PathPoint(end.segment, coefficients, flexion)]

    def _refine(self, points: list[PathPoint], target_lengths: np.ndarray) -> _Fit:
        """Move the points by least squares, towards lengths (nudge, pose) and the moment arms that follow from them."""
        crossed = dict.fromkeys(point.segment for point in points[1:] if point.segment != points[0].segment)
        nudges = [0]
        for segment in crossed:
            nudges += [1 + coordinate for coordinate in self._joint_coordinates(segment)]
        boundaries = np.cumsum([0, *(point.coefficients.size for point in points)])
        line_offsets, line_slopes = self._linear_model(points, nudges, boundaries)
        guess = np.concatenate([point.coefficients.ravel() for point in points])
        allowed_strays = self._allowed_strays(points)

        def in_tolerances(lengths: np.ndarray) -> np.ndarray:
            """Turn lengths (nudge, pose, column) into the length and each moment arm, weighted for the fit."""
            arms = (lengths[:1] - lengths[1:]) / NUDGE_RAD / ARM_TOLERANCE_M
            return np.vstack([lengths[:1] / LENGTH_TOLERANCE_M, arms]) * self._pose_weights[:, None] / self._scale

        def errors(coefficients: np.ndarray) -> np.ndarray:
            lengths = np.linalg.norm(line_offsets + line_slopes @ coefficients, axis=3).sum(2)
            return in_tolerances((lengths - target_lengths[nudges])[..., None])[..., 0]

        def residuals(coefficients: np.ndarray) -> np.ndarray:
            return np.concatenate([errors(coefficients).ravel(), (coefficients - guess) / allowed_strays])

        def jacobian(coefficients: np.ndarray) -> np.ndarray:
            lines = line_offsets + line_slopes @ coefficients
            directions = lines / np.linalg.norm(lines, axis=3, keepdims=True)
            length_slopes = np.einsum("nplx,nplxc->npc", directions, line_slopes)
            error_slopes = in_tolerances(length_slopes).reshape(-1, len(guess))
            return np.vstack([error_slopes, np.eye(len(guess)) / allowed_strays])

        solution = least_squares(residuals, guess, jacobian, method="lm", ftol=1e-3, max_nfev=60).x
        fitted_points = [
            PathPoint(point.segment, coefficients.reshape(-1, 3), point.coordinate)
            for point, coefficients in zip(points, np.split(solution, boundaries[1:-1]), strict=True)
        ]
        gait_errors = np.linalg.norm(errors(solution)[:, :GAIT_POSES], axis=1)
        cost = (gait_errors**2).sum() + (((solution - guess) / allowed_strays) ** 2).sum()
        return _Fit(fitted_points, gait_errors.max(), cost)

    def _linear_model(
        self, points: list[PathPoint], nudges: list[int], boundaries: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `offsets` and `slopes` such that the line from each point to the next is `offsets + slopes @ x`.

        Here x holds all of the points' coefficients, each point's lying between two of `boundaries`. The offsets have
        the shape (nudge, pose, line, 3), and the slopes have a further axis for x.
        """
        poses = self._poses[nudges]
        origins = self._segment_origins[nudges][:, :, [point.segment for point in points]]
        slopes = np.zeros((*origins.shape, boundaries[-1]))
        for index, point in enumerate(points):
            # A fixed point has only the power 0, so any coordinate will do.
            column = self._body.coordinate_names.index(point.coordinate) if point.coordinate else 0
            rotations = self._segment_rotations[nudges, :, point.segment]
            for power, start in enumerate(range(boundaries[index], boundaries[index + 1], 3)):
                slopes[:, :, index, :, start : start + 3] = rotations * poses[..., column, None, None] ** power
        return np.diff(origins, axis=2), np.diff(slopes, axis=2)

    def _allowed_strays(self, points: list[PathPoint]) -> np.ndarray:
        """Return how far each coefficient may go from its guess, at a cost of about 1 if all of the points do."""
        strays = [np.full(point.coefficients.shape, STRAY_M) for point in points]
        first_off_pelvis = next(index for index, point in enumerate(points) if point.segment != PELVIS)
        starts_on_pelvis = first_off_pelvis > 0
        crosses_ball_joint = starts_on_pelvis and len(self._joint_coordinates(points[first_off_pelvis].segment)) > 1
        first_at_hinge = first_off_pelvis + 1 if crosses_ball_joint else 0
        for point_strays in strays[first_at_hinge:]:
            point_strays[:, 1] = SIDEWAYS_STRAY_M
        return np.concatenate(strays, axis=None) * self._scale * np.sqrt(len(points))


def _fixed_point(segment: int, position: np.ndarray) -> PathPoint:
    return PathPoint(segment, position[None])
