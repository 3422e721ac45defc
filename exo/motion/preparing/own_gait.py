"""Fit a patient's own measured walk to a body of their size. The legs all but keep their sagittal angles."""

from dataclasses import replace

import numpy as np

from exo.body.body import Body
from exo.config.motion import PELVIS_ANGLES, Hints
from exo.errors import ExoError, NotAWalkError
from exo.motion.motion import Motion, stack_columns
from exo.motion.preparing.checks import note_changes
from exo.motion.preparing.cycle import closed_cycle
from exo.motion.preparing.figure import Figure, Poses
from exo.motion.preparing.footing import plant_feet
from exo.motion.preparing.settling import Cycle, posed, settled
from exo.motion.preparing.stance import running_stance, walking_stance
from exo.motion.preparing.stride import find_stride
from exo.motion.preparing.timeline import Timeline
from exo.motion.reading.clock import USUAL_STRIDE_S
from exo.motion.reference import Reference

SHORTEST_STRIDE_M = 0.2
"""A motion whose stride is shorter than this is no walk."""
LEAST_DOUBLE_SUPPORT = 0.06
"""A foot stays down for at least this share of the cycle after the other has landed."""
STRIDES_S = (0.5, 4.0)
"""The shortest and the longest that a walking stride can last."""


def fit_own_gait(motion: Motion, body: Body, hints: Hints, speed_m_s: float | None, notes: list[str]) -> Reference:
    """Return a person's walk as a cycle that a body of their size can follow.

    Args:
        motion: The walk, from `read_gait`.
        body: The walker, at the person's size.
        hints: The user's choices.
        speed_m_s: The person's speed, if it is known. It sets the cadence, since the angles set the stride.
        notes: A list to which sentences on what was decided are appended.
    """
    figure = Figure(body, keeps_angles=True)
    stride = find_stride(motion, hints)
    if stride is None:
        raise NotAWalkError("The motion has no stride that repeats, so it cannot be a patient's own gait.")
    cycle = closed_cycle(motion, stride, figure.names, notes)
    if figure.planar:
        cycle |= dict.fromkeys(PELVIS_ANGLES[1:], 0 * cycle["pelvis_tilt"])
    poses = posed(figure, cycle)
    duration = 2 * stride.duration if stride.half else stride.duration
    is_timed = bool(hints.stride_time) or not motion.one_cycle
    if not is_timed:
        duration = USUAL_STRIDE_S * body.size.time

    planted = walking_stance(poses, direction=1)
    if motion.landings and not stride.half:
        planted = _from_landings(planted, motion.landings)
    poses = _settled_poses(body, figure, cycle, planted, notes)
    reference = _walk(figure, poses, planted, duration)
    if reference.stride[0] < SHORTEST_STRIDE_M:
        raise NotAWalkError("The motion does not walk forwards, so it cannot be a patient's own gait.")
    if speed_m_s:
        duration = reference.stride[0] / speed_m_s
    if running_stance(Timeline(duration / len(planted), cyclic=True), posed(figure, cycle)) is not None:
        raise NotAWalkError("The motion is a run, and a patient's own gait must be a walk.")
    if speed_m_s:
        if not STRIDES_S[0] <= duration <= STRIDES_S[1]:
            raise ExoError(
                f"These angles give strides of {reference.stride[0]:.2f} m, which at {speed_m_s:g} m/s would last "
                f"{duration:.2f} s. Check the speed, and patient.height_m."
            )
        reference = _walk(figure, poses, planted, duration)
        reference = replace(reference, duration=reference.stride[0] / speed_m_s)
    elif not is_timed:
        notes.append("Warning: nothing gives the speed, so the stride has its usual time. Give patient.speed_m_s.")
    notes.append(
        f"Walker: the patient's own gait, a stride of {reference.duration:.2f} s at {reference.speed:.2f} m/s."
    )
    return reference


def _from_landings(planted: np.ndarray, landings: tuple[float, float]) -> np.ndarray:
    """Return stances that start at the measured shares of the cycle, and last at least until the other foot's does."""
    phases = np.arange(len(planted)) / len(planted)
    since_landing = (phases[:, None] - landings) % 1
    toe_off = phases[(planted & ~np.roll(planted, -1, axis=0)).argmax(0)]
    least_stance = (np.flip(landings) - landings) % 1 + LEAST_DOUBLE_SUPPORT
    return since_landing <= np.maximum((toe_off - landings) % 1, least_stance)


def _settled_poses(body: Body, figure: Figure, cycle: Cycle, planted: np.ndarray, notes: list[str]) -> Poses:
    """Return the poses of a measured cycle once it is `settled`, and note what that and the joints' limits changed."""
    on_the_floor, names = settled(body, cycle, planted), list(cycle)
    before, after = stack_columns(cycle, names), stack_columns(on_the_floor, names)
    note_changes("Fitting", "standing this body on a level floor", names, before, after, notes, warns=False)
    figure.within_limits(on_the_floor, notes)
    return posed(figure, on_the_floor)


def _walk(figure: Figure, poses: Poses, planted: np.ndarray, duration: float) -> Reference:
    timeline = Timeline(duration / len(planted), cyclic=True)
    frames = plant_feet(figure, timeline, poses, planted)
    return Reference(frames.looped(frames.velocity[:, 0].sum() * timeline.step), duration, cyclic=True)
