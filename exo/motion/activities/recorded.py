"""Fit a recorded stride on stairs, or a recorded rise from a chair, to the task's own steps or seat.

The ground and the balance come from the plan. The recording gives the pace, and as much of its hips', knees' and
ankles' flexion as that ground allows. A note says how far the result is from it.
"""

import numpy as np

from exo.body.body import SIDES, Body
from exo.config import Hints, TaskConfig
from exo.config.motion import SAGITTAL
from exo.config.task import FASTEST_ON_STAIRS, SLOWEST_CADENCE
from exo.errors import ExoError
from exo.motion.activities.chair import LANDMARKS, SEAT_OFF, SITTING_S, chair_course
from exo.motion.activities.legs import Legs
from exo.motion.activities.stairs import Flight, stairs_course
from exo.motion.motion import Motion, stack_columns
from exo.motion.preparing.cycle import closed_cycle
from exo.motion.preparing.figure import Figure
from exo.motion.preparing.stride import find_stride
from exo.motion.reference import COURSE_STEP_S, Course, Reference

FLEXIONS = [f"{joint}_{side}" for joint in SAGITTAL for side in SIDES]
"""The angles that are taken from a recording."""
SEATED_KNEE_RAD = np.radians(55)
"""A knee is bent at least this much in sitting."""
STANDING_KNEE_RAD = np.radians(25)
"""It is bent less than this in standing."""
LEAST_STAIR_KNEE_RAD = np.radians(70)
"""On stairs, at least one knee bends further than this. In a level walk it does not."""
FAR_DEG = 14.0
"""A fit that is further than this from the recording, RMS, is refused: it is then another motion."""


def recorded_reference(motion: Motion, body: Body, task: TaskConfig, hints: Hints, notes: list[str]) -> Reference:
    """Return a recording as a course on the task's stairs or chair, and append a note on the fit to `notes`."""
    for name, given in (("motion.speed", hints.speed), ("motion.angles keep", hints.angles == "keep")):
        if given:
            raise ExoError(f"{name} is for a motion on level ground, and task.activity is {task.activity}.")
    legs = Legs(Figure(body))
    if task.on_stairs:
        course, recorded = _on_stairs(motion, body, legs, task, hints, notes)
    else:
        course, recorded = _at_chair(motion, body, legs, task)
    fitted = course.frames.angles[:, [legs.figure.names.index(name) for name in FLEXIONS]]
    steady = slice(*(round(seconds / COURSE_STEP_S) for seconds in course.steady_s))
    error_deg = float(np.degrees(np.sqrt(((fitted - recorded)[steady] ** 2).mean())))
    ground = "task.riser and task.tread" if task.on_stairs else "task.seat"
    if error_deg > FAR_DEG:
        raise ExoError(
            f"On this ground the motion's hips, knees and ankles would change by {error_deg:.0f}° RMS, and the most is "
            f"{FAR_DEG:g}°. Check that it is of task.activity {task.activity}, and give the {ground} that it was "
            "recorded on."
        )
    pace = f"{course.settings['cadence']:.0f} steps a minute" if task.on_stairs else f"{np.ptp(course.steady_s):.1f} s"
    notes.append(f"Walker: {pace}. Fitting it to {ground} changed the hips, knees and ankles by {error_deg:.1f}° RMS.")
    return Reference.of_courses([course])


def _on_stairs(
    motion: Motion, body: Body, legs: Legs, task: TaskConfig, hints: Hints, notes: list[str]
) -> tuple[Course, np.ndarray]:
    """Return the course of a flight on which the recording's stride repeats, and its `FLEXIONS` in each frame."""
    if task.pattern not in ("free", "alternating"):
        raise ExoError(f"task.pattern is {task.pattern}, but a recording on stairs must be step over step.")
    stride = find_stride(motion, hints)
    if stride is None:
        raise ExoError("The motion has no whole stride to repeat. See --motion.cycle.")
    cycle = stack_columns(closed_cycle(motion, stride, FLEXIONS, notes), FLEXIONS)
    if cycle[:, 2:4].max() < LEAST_STAIR_KNEE_RAD:
        raise ExoError(
            f"The motion's knees bend to {np.degrees(cycle[:, 2:4].max()):.0f}° at most, so it is not on stairs."
        )
    cadence = task.cadence or round(120 / (stride.duration * (1 + stride.half)), 1)
    if not SLOWEST_CADENCE <= cadence <= FASTEST_ON_STAIRS:
        raise ExoError(
            f"The motion has {cadence:.0f} steps a minute. Give a task.cadence from {SLOWEST_CADENCE} to "
            f"{FASTEST_ON_STAIRS}."
        )
    flight = Flight(task.activity == "stairs_up", task.figures["riser"], task.figures["tread"], cadence, 0, True)

    # The stride starts anywhere in the file, so it is shifted to where it is most like the plan.
    planned = stairs_course(body, legs, flight)
    time = np.arange(len(planned.moments)) * COURSE_STEP_S
    rows = np.rint(time / (2 * flight.step_s) * len(cycle)).astype(int)
    steady = (time >= planned.steady_s[0]) & (time < planned.steady_s[1])
    of_plan = planned.frames.angles[steady][:, [legs.figure.names.index(name) for name in FLEXIONS]]
    shift = min(range(len(cycle)), key=lambda by: (cycle[(rows[steady] + by) % len(cycle)] - of_plan).var(0).sum())
    recorded = cycle[(rows + shift) % len(cycle)]
    return stairs_course(body, legs, flight, recorded.reshape(len(time), len(SAGITTAL), len(SIDES))), recorded


def _at_chair(motion: Motion, body: Body, legs: Legs, task: TaskConfig) -> tuple[Course, np.ndarray]:
    """Return the course of the recording's first rise, with both legs alike, and its `FLEXIONS` in each frame."""
    by_joint = [[name for name in motion.angles if name.startswith(joint)] for joint in SAGITTAL]
    if not all(by_joint):
        raise ExoError(f"A rise from a chair needs the angles {', '.join(SAGITTAL)}, of at least one leg.")
    hip, knee, ankle = (stack_columns(motion.angles, names).mean(1) for names in by_joint)
    has_risen = (np.cumsum(knee > SEATED_KNEE_RAD) > 0) & (knee < STANDING_KNEE_RAD)
    if not has_risen.any():
        raise ExoError("The motion has no rise from a chair, in which the knees straighten from over 55° to under 25°.")
    first_standing = int(has_risen.argmax())
    soon_after = (motion.time >= motion.time[first_standing]) & (motion.time < motion.time[first_standing] + 1)
    share_bent = (knee - knee[soon_after].min()) / (knee[:first_standing].max() - knee[soon_after].min())
    leaves_s = motion.time[np.flatnonzero(share_bent[:first_standing] > 0.97)[-1]]
    stands_s = motion.time[soon_after & (share_bent < 0.02)][0]
    rise_s = float(np.clip((stands_s - leaves_s) / (1 - SEAT_OFF), 0.8, 6))

    def at(progress: np.ndarray) -> np.ndarray:
        return np.array([np.interp(stands_s + (progress - 1) * rise_s, motion.time, row) for row in (hip, knee, ankle)])

    progress = np.linspace(0, 1, 21)
    hips, knees, shanks = at(progress)  # a flat foot's ankle bends as far as its shank leans
    thighs = knees - shanks
    leans = np.degrees(hips - thighs)
    spine = np.interp(progress, LANDMARKS[:, 0], LANDMARKS[:, 3] - LANDMARKS[:, 2])
    landmarks = np.column_stack(
        [progress, np.degrees(shanks), leans, leans + spine, (thighs - thighs[-1]) / (thighs[0] - thighs[-1])]
    )
    landmarks += np.outer(np.clip(4 * progress - 3, 0, 1), LANDMARKS[-1] - landmarks[-1])  # it ends in our own standing
    course = chair_course(body, legs, task.figures["seat"], rise_s, landmarks)
    time = np.arange(len(course.moments)) * COURSE_STEP_S
    return course, at((time - SITTING_S) / rise_s).T.repeat(len(SIDES), axis=1)
