"""Make a clip's flights obey physics. A flight is a stretch of frames with no foot on the floor.

An animation's jumps are often too quick or too slow for gravity, and a body with no arms cannot turn in the air as the
person did. So each flight is retimed until the body falls at 1 g, and then turned at constant angular momentum.
"""

import mujoco
import numpy as np
import scipy
from scipy.ndimage import distance_transform_edt
from scipy.spatial.transform import Rotation

from exo.body.kinematics import UPRIGHT
from exo.motion.preparing.figure import Figure
from exo.motion.preparing.footing import angular_velocity
from exo.motion.preparing.timeline import GRAVITY, Timeline, true_spans

LIFT_OFF_M = 0.025
"""A foot that is higher than this is off the floor."""
LOWEST_JUMP_M = 0.06
"""Both feet must rise this far for a flight to count."""
NEAR_FLOOR_M = 0.15
"""Below this height a foot may still be pushing. A flight that the clip's start or end cuts off must rise above it."""
SHORTEST_FLIGHT_S = 0.06
"""A flight must last this long to count."""
TIMING_TOLERANCE = 0.1
"""A flight whose duration is right to within this share is left alone."""
MAX_RETIMING = 2.5
"""If a flight's duration is wrong by this factor or more, the body is not falling but standing on something."""
RETIMING_FADE_S = 0.3
"""The time before and after a flight over which its retiming fades out."""
LANDING_TOLERANCE = 0.005
"""How far each part of the pelvis's quaternion may be from the recorded one, at the end of a torque-free flight."""


def find_flights(
    time: np.ndarray, clearance: np.ndarray, com_height: np.ndarray, leg_reach: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Find the flights, and how they must be retimed for the body to fall at 1 g.

    Args:
        time: Evenly spaced seconds, of shape (frame,) like the other arrays.
        clearance: The lower sole's metres above the floor.
        com_height: The centre of mass's metres above the floor.
        leg_reach: The centre of mass's metres above the lower sole.
        notes: The list to which what was decided is appended, for the user.

    Returns:
        Whether each frame is in the air, and the factor by which each frame's duration must be stretched.
    """
    airborne = np.zeros(len(time), bool)
    time_warp = np.ones(len(time))
    for lifted in true_spans(clearance > LIFT_OFF_M):
        is_cut_off = lifted.start == 0 or lifted.stop == len(time)
        lowest_jump = NEAR_FLOOR_M if is_cut_off else LOWEST_JUMP_M
        flight = _take_off_to_landing(lifted, clearance, leg_reach)
        start = time[flight.start]
        end = time[flight.stop - 1]
        if clearance[lifted].max() < lowest_jump or end - start < SHORTEST_FLIGHT_S:
            continue
        downward_acceleration = -2 * np.polyfit(time[flight] - start, com_height[flight], 2)[0]
        stretch = np.sqrt(max(downward_acceleration, 0) / GRAVITY)
        if not 1 / MAX_RETIMING < stretch < MAX_RETIMING:
            notes.append(
                f"Warning: from {start:.2f} to {end:.2f} s the feet are above the floor but the body does not fall, "
                "as on stairs or a box. They are put on the floor."
            )
            continue
        airborne[flight] = True
        if abs(stretch - 1) > TIMING_TOLERANCE:
            notes.append(
                f"Flight: from {start:.2f} to {end:.2f} s the body falls at {stretch**2:.1f} g, so it is retimed from "
                f"{end - start:.2f} to {(end - start) * stretch:.2f} s."
            )
            time_warp[flight] = stretch
    if airborne.any():
        # The push-off and the landing change pace too, so that their speed matches the flight's.
        frames_from_flight, (nearest_airborne,) = distance_transform_edt(~airborne, return_indices=True)
        seconds_from_flight = frames_from_flight * (time[1] - time[0])
        fade = np.cos(np.pi / 2 * np.minimum(seconds_from_flight / RETIMING_FADE_S, 1)) ** 2
        time_warp = 1 + (time_warp[nearest_airborne] - 1) * fade
    return airborne, time_warp


def _take_off_to_landing(lifted: slice, clearance: np.ndarray, leg_reach: np.ndarray) -> slice:
    """Narrow the frames in which the feet are `lifted` to those from the fastest extension to the fastest flexion.

    Near the floor, a leg that is still gaining speed is pushing, even if an animation has its foot in the air.
    """
    high_frames = lifted.start + np.flatnonzero(clearance[lifted] > NEAR_FLOOR_M)
    if not high_frames.size:
        return lifted
    extension_speed = np.gradient(leg_reach)
    start = lifted.start
    if start > 0:
        start += int(extension_speed[start : high_frames[0] + 1].argmax())
    stop = lifted.stop
    if stop < len(leg_reach):
        stop = high_frames[-1] + 1 + int(extension_speed[high_frames[-1] : stop].argmin())
    return slice(start, stop)


def torque_free_orientations(
    figure: Figure, timeline: Timeline, orientation: np.ndarray, angles: np.ndarray, flight: slice
) -> np.ndarray:
    """Return the pelvis's quaternions in a flight at constant angular momentum, with the recorded take-off and landing.

    The person's own spin does not fit a body with no arms and a rigid trunk. So this searches for the momentum that
    turns this body from the one orientation to the other. If there is none, the recorded orientations are returned.

    Args:
        figure: The body.
        timeline: The spacing of the frames.
        orientation: The pelvis's quaternions over the whole clip, of shape (frame, 4).
        angles: The joint angles over the whole clip, in radians, of shape (frame, coordinate).
        flight: The frames that are in the air. The result has a row for each.
    """
    model = figure.model
    frame_count = flight.stop - flight.start
    # These give the angular momentum in the pelvis's frame, from its 3 linear and 3 angular velocities and the joints'.
    momentum_matrices = np.zeros((frame_count, 3, model.nv))
    for frame, data in enumerate(figure.posed(UPRIGHT, angles[flight])):
        mujoco.mj_angmomMat(model, data, momentum_matrices[frame], 1)
    inertia = momentum_matrices[:, :, 3:6]
    joint_momentum = np.einsum("fav,fv->fa", momentum_matrices[:, :, 6:], timeline.derivative(angles)[flight])
    free_axes = [1] if figure.planar else [0, 1, 2]
    inverse_inertia = np.zeros_like(inertia)
    free_inertia = inertia[:, free_axes][:, :, free_axes]
    inverse_inertia[np.ix_(range(frame_count), free_axes, free_axes)] = np.linalg.inv(free_inertia)

    def fly(momentum: np.ndarray) -> np.ndarray:
        """Integrate the pelvis's quaternion from take-off, at this angular momentum in the world's frame."""
        quaternions = np.tile(orientation[flight.start], (frame_count, 1))
        matrix = np.empty(9)
        for frame in range(1, frame_count):
            quaternions[frame] = quaternions[frame - 1]
            for pose in (frame - 1, frame):  # half a step in the pose at each end of it
                mujoco.mju_quat2Mat(matrix, quaternions[frame])
                spin = inverse_inertia[pose] @ (momentum @ matrix.reshape(3, 3) - joint_momentum[pose])
                mujoco.mju_quatIntegrate(quaternions[frame], spin, timeline.step / 2)
        return quaternions

    recorded_spin = angular_velocity(orientation, timeline.step)[flight]
    recorded_momentum = np.einsum("fab,fb->fa", inertia, recorded_spin) + joint_momentum
    guess = Rotation.from_quat(orientation[flight], scalar_first=True).apply(recorded_momentum).mean(axis=0)
    landing = orientation[flight.stop - 1]
    solution = scipy.optimize.least_squares(lambda momentum: fly(momentum)[-1] - landing, guess, max_nfev=30)
    if np.abs(solution.fun).max() < LANDING_TOLERANCE:
        return fly(solution.x)
    return orientation[flight]
