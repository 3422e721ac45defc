"""A generic walk at any speed, which the `natural` reward follows loosely in place of a recording.

Each joint's curve is drawn through a few landmarks of human gait, which `data/gait_prior.toml` gives for a slow walk
and for a fast one. Other strides are interpolated or extrapolated from those two. The result is a set of gaits: the
same cycle with strides from 0, which is standing, to 2 m, on the level and on a slope up and down.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from exo.body.body import Body, sideless
from exo.body.presets import benjasim_folder
from exo.body.scaling import mass_of
from exo.config.motion import PELVIS_ANGLES
from exo.files import asset_folder, read_toml
from exo.motion.kernels import HILL_DEG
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
"""Below this stride length, the walk fades into stepping on the spot."""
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
Prior = Mapping[str, Any]
"""The tables of a `gait_prior.toml`."""
Curves = dict[str, np.ndarray]
"""A value at each of `PHASES` for some coordinates of the right leg, the trunk and the pelvis, by name with no side."""


class Pace(NamedTuple):
    """Where one stride length lies among the prior's walks."""

    towards_fast: float
    """0 at the slow walk's stride, and 1 at the fast one's."""
    fullness: float
    """0 with no stride, and 1 from `FULL_STRIDE_M` on."""


def prior_for(body: Body) -> Prior:
    """Return the prior that a body's walkers grow up with. They cannot walk to any other."""
    folder = asset_folder("data") if body.kind == "everyday" else benjasim_folder("former")
    return read_toml(folder / "gait_prior.toml")


def walking_prior(body: Body) -> Reference:
    """Return the generic walk, scaled to `body`. Its cycle starts at right heel strike.

    Its `gaits` hold every stride length, and its `frames` the gait of the usual walking speed.
    """
    prior = prior_for(body)
    figure = Figure(body)
    length_scale = body.size.length
    unscaled_duration = STRIDE_SECONDS_TIMES_CADENCE / float(usual_cadence(USUAL_M_S))
    duration = unscaled_duration * body.size.time
    strides = GAITS_APART_M * np.arange(GAIT_COUNT)
    slopes_deg = (0.0, HILL_DEG, -HILL_DEG) if "uphill" in prior else (0.0,)
    gaits, *hills = (
        tuple(_gait(figure, prior, stride, slope_deg, duration, length_scale) for stride in strides)
        for slope_deg in slopes_deg
    )
    reference = Reference(gaits[0], duration, True, gaits, length_scale, tuple(hills), **prior.get("slowest", {}))
    if "moments" in prior:
        moments_a_kg = np.array([_moments(figure, prior, stride) for stride in strides])
        reference = replace(reference, moments=moments_a_kg * mass_of(body) * length_scale)
    usual_gait = np.full(FRAME_COUNT + 1, USUAL_M_S * unscaled_duration / GAITS_APART_M)
    return replace(reference, frames=reference.at(np.linspace(0, duration, FRAME_COUNT + 1), gait=usual_gait))


def normal_walk(body: Body, speed_m_s: float) -> Reference:
    """Return the generic walk at one speed and at the usual cadence for it, as a cycle that can be imitated."""
    prior, size = walking_prior(body), body.size.length
    duration = STRIDE_SECONDS_TIMES_CADENCE / float(usual_cadence(speed_m_s, size))
    every_frame = np.ones(FRAME_COUNT + 1)
    tempo, gait = prior.duration / duration, speed_m_s * duration / GAITS_APART_M / size
    frames = prior.at(np.linspace(0, prior.duration, FRAME_COUNT + 1), tempo * every_frame, gait * every_frame)
    return Reference(frames, duration, cyclic=True)


def _pace(prior: Prior, unscaled_stride: float) -> Pace:
    speeds = np.array(prior["speeds"])
    slow_stride, fast_stride = speeds * STRIDE_SECONDS_TIMES_CADENCE / usual_cadence(speeds)
    towards_fast = (max(unscaled_stride, FULL_STRIDE_M) - slow_stride) / (fast_stride - slow_stride)
    return Pace(towards_fast, min(unscaled_stride / FULL_STRIDE_M, 1))


def _gait(
    figure: Figure, prior: Prior, unscaled_stride: float, slope_deg: float, duration: float, length_scale: float
) -> Frames:
    """Return one cycle whose stride is `unscaled_stride` metres times the body's `length_scale`."""
    pace = _pace(prior, unscaled_stride)
    curves = _angles_deg(prior, pace, slope_deg)
    angles = np.clip(np.radians(_by_coordinate(figure.names, curves)), *figure.limits.T)
    pelvis_angles = np.radians(_by_coordinate(PELVIS_ANGLES, curves))
    share_of_sway = float(pace.fullness > 0) if "on_the_spot" in prior else pace.fullness
    sway = -prior["sway"] * length_scale * share_of_sway * np.sin(2 * np.pi * (PHASES - SWAY_DELAY))
    if figure.planar:
        pelvis_angles[:, 1:] *= 0
        sway *= 0
    orientation = from_pelvis_angles(pelvis_angles)
    poses = figure.locate(orientation, angles)

    stance_share = np.interp(pace.towards_fast, [0, 1], prior["stance"]) / 100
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


def _angles_deg(prior: Prior, pace: Pace, slope_deg: float) -> Curves:
    """Return the angles of one gait, in the floor's axes."""
    standing = {name: np.full(FRAME_COUNT, float(degrees)) for name, degrees in prior["standing"].items()}
    shortest = standing
    if pace.fullness and "on_the_spot" in prior:
        shortest = _added(standing, _curves(prior["on_the_spot"]))
    full = _curves(prior["landmarks"], pace.towards_fast)
    if slope_deg:
        full = _added(full, _curves(prior["uphill" if slope_deg > 0 else "downhill"], pace.towards_fast))
        shortest = _added(shortest, {"ankle_angle": slope_deg})
    curves = _blended(shortest, full, pace.fullness)
    curves |= {name: -curves[pelvis_angle] for name, pelvis_angle in COUNTER_ROTATIONS.items()}
    # A body that is upright on a slope leans forward from the floor's axes by that slope.
    return _added(_added(curves, prior.get("always", {})), {"pelvis_tilt": -slope_deg})


def _moments(figure: Figure, prior: Prior, unscaled_stride: float) -> np.ndarray:
    """Return one cycle of moments in Nm/kg, of shape (frame, coordinate), with the first frame again at the end."""
    pace = _pace(prior, unscaled_stride)
    full = _curves(prior["moments"], pace.towards_fast)
    on_the_spot = {"hip_adduction": full["hip_adduction"]} if unscaled_stride else {}  # one leg still bears the body
    moments = _by_coordinate(figure.names, _blended(on_the_spot, full, pace.fullness))
    return np.vstack([moments, moments[:1]])


def _added(curves: Curves, more: Mapping[str, Any]) -> Curves:
    """Return the sums of some curves and of other curves or numbers. One that is missing counts as 0."""
    return {name: curves.get(name, np.zeros(FRAME_COUNT)) + more.get(name, 0) for name in {**curves, **more}}


def _blended(first: Curves, second: Curves, share: float) -> Curves:
    """Return the curves that lie this share of the way from the first to the second. A missing one counts as 0."""
    zero = np.zeros(FRAME_COUNT)
    return {name: (1 - share) * first.get(name, zero) + share * second.get(name, zero) for name in first | second}


def _by_coordinate(names: Sequence[str], curves: Curves) -> np.ndarray:
    """Return the curves as (frame, name). The left leg's are half a cycle after the right's, and a missing one is 0."""
    columns = []
    for name in names:
        curve = curves.get(sideless(name), np.zeros(FRAME_COUNT))
        columns.append(np.roll(curve, FRAME_COUNT // 2) if name.endswith("_l") else curve)
    return np.transpose(columns)


def _curves(table: Mapping[str, list], towards_fast: float = 0.0) -> Curves:
    """Return a smooth cycle through each entry's landmarks.

    Args:
        table: For each name, a row for each landmark: its per cent of the cycle and its value, and then perhaps the
            same for the fast walk. The pelvis's cover one step only, and have the other sign in the next.
        towards_fast: 0 for the slow walk, and 1 for the fast one.
    """
    return {name: _curve(name, tuple(map(tuple, rows)), towards_fast) for name, rows in table.items()}


@cache  # they are the same for every body, and take most of the time that a prior does
def _curve(name: str, rows: tuple[tuple[float, ...], ...], towards_fast: float) -> np.ndarray:
    slow = np.array(rows)[:, :2]
    fast = np.array(rows)[:, -2:]
    percent, values = (slow + towards_fast * (fast - slow)).T
    if name in PELVIS_ANGLES:
        percent = np.append(percent, percent + 50)
        values = np.append(values, -values)
    # With a cycle before and a cycle after, the middle one joins up smoothly.
    three_cycles = PchipInterpolator(np.concatenate([percent - 100, percent, percent + 100]), np.tile(values, 3))
    curve = smooth_cycle(three_cycles(100 * PHASES), ANGLE_HARMONICS)
    curve.setflags(write=False)
    return curve
