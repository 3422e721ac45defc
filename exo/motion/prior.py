"""A generic walk at any speed, which the `natural` reward follows loosely in place of a recording.

Each joint's curve is drawn through a few landmarks of human gait, which `data/gait_prior.toml` gives for a slow walk
and for a fast one. Other strides are interpolated or extrapolated from those two. The result is a set of gaits: the
same cycle with strides from 0, which is standing, to 2 m.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from exo.body.body import Body, sideless
from exo.config.motion import PELVIS_ANGLES
from exo.files import asset_folder, read_toml
from exo.motion.preparing.figure import Figure
from exo.motion.preparing.footing import angular_velocity
from exo.motion.preparing.timeline import Timeline, smooth_cycle
from exo.motion.reference import GAITS_APART_M, Frames, Reference
from exo.motion.rotation import from_pelvis_angles
from exo.motion.stepping import USUAL_M_S, usual_cadence

FRAME_COUNT = 50
"""The number of frames in a cycle."""
PHASES = np.arange(FRAME_COUNT) / FRAME_COUNT
"""Each frame's share of the cycle."""
GAIT_COUNT = 9
"""The number of stride lengths."""
ANGLE_HARMONICS = 7
"""How many harmonics of the stride a joint's curve keeps."""
HEIGHT_HARMONICS = 2
"""How many harmonics the pelvis's height keeps: it rises and falls once a step."""
FULL_STRIDE_M = 0.75
"""Below this stride length, the walk fades into standing."""
SWAY_DELAY = 0.05
"""The share of a cycle after heel strike at which the pelvis crosses the midline."""
COUNTER_ROTATIONS = {
    "lumbar_bending": "pelvis_list",
    "lumbar_rotation": "pelvis_rotation",
    "hip_rotation": "pelvis_rotation",
}
"""Each of these coordinates undoes an angle of the pelvis, so that the trunk stays upright and the legs point ahead."""
STRIDE_SECONDS_TIMES_CADENCE = 120
"""Two steps a stride, times 60 seconds a minute. Divided by steps a minute, it gives the seconds in a stride."""


def walking_prior(body: Body) -> Reference:
    """Return the generic walk, scaled to `body`. Its cycle starts at right heel strike.

    Its `gaits` hold every stride length, and its `frames` the gait of the usual walking speed.
    """
    prior = read_toml(asset_folder("data") / "gait_prior.toml")
    figure = Figure(body)
    length_scale = body.size.length
    unscaled_duration = STRIDE_SECONDS_TIMES_CADENCE / float(usual_cadence(USUAL_M_S))
    duration = unscaled_duration * body.size.time
    gaits = tuple(_gait(figure, prior, index * GAITS_APART_M, duration, length_scale) for index in range(GAIT_COUNT))
    all_gaits = Reference(gaits[0], duration, True, gaits, length_scale)
    usual_gait = np.full(FRAME_COUNT + 1, USUAL_M_S * unscaled_duration / GAITS_APART_M)
    usual_frames = all_gaits.at(np.linspace(0, duration, FRAME_COUNT + 1), gait=usual_gait)
    return Reference(usual_frames, duration, True, gaits, length_scale)


def _gait(
    figure: Figure, prior: dict[str, Any], unscaled_stride: float, duration: float, length_scale: float
) -> Frames:
    """Return one cycle whose stride is `unscaled_stride` metres times the body's `length_scale`."""
    speeds = np.array(prior["speeds"])
    slow_stride, fast_stride = speeds * STRIDE_SECONDS_TIMES_CADENCE / usual_cadence(speeds)
    towards_fast = (max(unscaled_stride, FULL_STRIDE_M) - slow_stride) / (fast_stride - slow_stride)
    amplitude = min(unscaled_stride / FULL_STRIDE_M, 1)
    curves = {
        name: _curve(np.array(landmarks), towards_fast, alternates=name in PELVIS_ANGLES)
        for name, landmarks in prior["landmarks"].items()
    }
    curves |= {name: -curves[pelvis_angle] for name, pelvis_angle in COUNTER_ROTATIONS.items()}

    angles = np.clip(_angles(figure.names, curves, prior["standing"], amplitude), *figure.limits.T)
    pelvis_angles = _angles(PELVIS_ANGLES, curves, prior["standing"], amplitude)
    sway = -prior["sway"] * length_scale * amplitude * np.sin(2 * np.pi * (PHASES - SWAY_DELAY))
    if figure.planar:
        pelvis_angles[:, 1:] *= 0
        sway *= 0
    orientation = from_pelvis_angles(pelvis_angles)
    poses = figure.locate(orientation, angles)

    stance_share = np.interp(towards_fast, [0, 1], prior["stance"]) / 100
    planted = np.column_stack([PHASES, (PHASES + 0.5) % 1]) < stance_share
    if unscaled_stride == 0:
        planted[:] = True
    height = smooth_cycle(-np.where(planted, poses.heights, np.inf).min(1), HEIGHT_HARMONICS)
    stride = unscaled_stride * length_scale
    position = np.column_stack([stride * PHASES, sway, height])
    timeline = Timeline(duration / FRAME_COUNT, cyclic=True)
    wrapped_orientation = np.vstack([orientation[-1:], orientation, orientation[:1]])
    frames = Frames(
        position=position,
        orientation=orientation,
        angles=angles,
        velocity=np.column_stack([np.full(FRAME_COUNT, stride / duration), timeline.derivative(position[:, 1:])]),
        spin=angular_velocity(wrapped_orientation, timeline.step)[1:-1],
        speeds=timeline.derivative(angles),
        feet=poses.ankles.reshape(-1, 6),
        contacts=planted.astype(float),
    )
    return frames.looped(stride)


def _angles(
    names: Sequence[str], curves: dict[str, np.ndarray], standing_deg: dict[str, float], amplitude: float
) -> np.ndarray:
    """Return radians of shape (frame, name), from the standing pose at `amplitude` 0 to the full `curves` at 1."""
    walking = []
    for name in names:
        curve = curves.get(sideless(name), np.zeros(FRAME_COUNT))
        if name.endswith("_l"):
            curve = np.roll(curve, FRAME_COUNT // 2)
        walking.append(curve)
    standing = np.array([standing_deg.get(sideless(name), 0) for name in names])
    return np.radians(standing + amplitude * (np.transpose(walking) - standing))


def _curve(landmarks: np.ndarray, towards_fast: float, alternates: bool) -> np.ndarray:
    """Return a smooth cycle of degrees through the landmarks.

    Args:
        landmarks: A row for each: its per cent of the cycle and its degrees when slow, then the same when fast.
        towards_fast: 0 for the slow walk, and 1 for the fast one.
        alternates: Whether the landmarks cover one step only, and have the other sign in the next.
    """
    slow = landmarks[:, :2]
    fast = landmarks[:, 2:]
    percent, degrees = (slow + towards_fast * (fast - slow)).T
    if alternates:
        percent = np.append(percent, percent + 50)
        degrees = np.append(degrees, -degrees)
    # With a cycle before and a cycle after, the middle one joins up smoothly.
    three_cycles = PchipInterpolator(np.concatenate([percent - 100, percent, percent + 100]), np.tile(degrees, 3))
    return smooth_cycle(three_cycles(100 * PHASES), ANGLE_HARMONICS)
