"""Find a clip's flight phases, time-warp each to fall at 1 g, and make it conserve angular momentum."""

import mujoco
import numpy as np
import scipy
from scipy.ndimage import distance_transform_edt
from scipy.spatial.transform import Rotation

from exo.body.kinematics import UPRIGHT
from exo.motion.preparing.figure import Figure
from exo.motion.preparing.footing import angular_velocity
from exo.motion.preparing.timeline import GRAVITY, Timeline, spans

LIFT_OFF_M = 0.025
LOWEST_JUMP_M = 0.06
NEAR_FLOOR_M = 0.15
SHORTEST_FLIGHT_S = 0.06
TOLERANCE = 0.1
"""A flight whose time is right to within this share is left alone."""
MOST_RETIMING = 2.5
EASE_S = 0.3


def find_flights(
    time: np.ndarray, clearance: np.ndarray, height: np.ndarray, reach: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Which frames are in the air, and how many times longer each must last.

    `height` is the centre of mass's above the floor, and `reach` its height above the lower sole.
    """
    airborne, time_warp, step = np.zeros(len(time), bool), np.ones(len(time)), time[1] - time[0]
    for lifted in spans(clearance > LIFT_OFF_M):
        cut_off = lifted.start == 0 or lifted.stop == len(time)
        run = _take_off_to_landing(lifted, clearance, reach)
        start, end = time[run.start], time[run.stop - 1]
        if clearance[lifted].max() < (NEAR_FLOOR_M if cut_off else LOWEST_JUMP_M) or end - start < SHORTEST_FLIGHT_S:
            continue
        factor = np.sqrt(max(-2 * np.polyfit(time[run] - start, height[run], 2)[0], 0) / GRAVITY)
        if not 1 / MOST_RETIMING < factor < MOST_RETIMING:
            notes.append(
                f"Warning: from {start:.2f} to {end:.2f} s the feet are above the floor but the body does not fall, "
                "as on stairs or a box. They are put on the floor."
            )
            continue
        airborne[run] = True
        if abs(factor - 1) > TOLERANCE:
            notes.append(
                f"Flight: from {start:.2f} to {end:.2f} s the body falls at {factor**2:.1f} g, so it is retimed from "
                f"{end - start:.2f} to {(end - start) * factor:.2f} s."
            )
            time_warp[run] = factor
    if airborne.any():
        # The push-off and the landing change pace too, so that their speed matches the flight's.
        distance, (nearest,) = distance_transform_edt(~airborne, return_indices=True)
        time_warp = 1 + (time_warp[nearest] - 1) * np.cos(np.pi / 2 * np.minimum(distance * step / EASE_S, 1)) ** 2
    return airborne, time_warp


def _take_off_to_landing(lifted: slice, clearance: np.ndarray, reach: np.ndarray) -> slice:
    """Near the floor, a leg that is still gaining speed is pushing, even if an animation has its foot in the air."""
    high = lifted.start + np.flatnonzero(clearance[lifted] > NEAR_FLOOR_M)
    if not high.size:
        return lifted
    rise = np.gradient(reach)
    start = lifted.start and lifted.start + int(rise[lifted.start : high[0] + 1].argmax())
    stop = lifted.stop if lifted.stop == len(reach) else high[-1] + 1 + int(rise[high[-1] : lifted.stop].argmin())
    return slice(start, stop)


def torque_free(figure: Figure, line: Timeline, orientation: np.ndarray, angles: np.ndarray, run: slice) -> np.ndarray:
    """The orientations of a flight at constant angular momentum, from the same take-off to the same landing.

    The person's own spin does not fit a body with no arms and a rigid trunk. It is kept if no free flight lands.
    """
    model, count = figure.model, run.stop - run.start
    centroidal = np.zeros((count, 3, model.nv))
    for index, data in enumerate(figure.posed(UPRIGHT, angles[run])):
        mujoco.mj_angmomMat(model, data, centroidal[index], 1)
    inertia, of_joints = centroidal[:, :, 3:6], np.einsum("fav,fv->fa", centroidal[:, :, 6:], line.rate(angles)[run])
    axes = [1] if figure.planar else [0, 1, 2]
    inverse_inertia = np.zeros_like(inertia)
    inverse_inertia[np.ix_(range(count), axes, axes)] = np.linalg.inv(inertia[:, axes][:, :, axes])

    def fly(momentum: np.ndarray) -> np.ndarray:
        turns, matrix = np.tile(orientation[run.start], (count, 1)), np.empty(9)
        for index in range(1, count):
            turns[index] = turns[index - 1]
            for frame in (index - 1, index):
                mujoco.mju_quat2Mat(matrix, turns[index])
                spin = inverse_inertia[frame] @ (momentum @ matrix.reshape(3, 3) - of_joints[frame])
                mujoco.mju_quatIntegrate(turns[index], spin, line.step / 2)
        return turns

    recorded = np.einsum("fab,fb->fa", inertia, angular_velocity(orientation, line.step)[run]) + of_joints
    guess = Rotation.from_quat(orientation[run], scalar_first=True).apply(recorded).mean(axis=0)
    landing = orientation[run.stop - 1]
    solved = scipy.optimize.least_squares(lambda momentum: fly(momentum)[-1] - landing, guess, max_nfev=30)
    return fly(solved.x) if np.abs(solved.fun).max() < 0.005 else orientation[run]
