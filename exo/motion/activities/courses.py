"""The reference of an activity: a course for each way of doing it, and any others that are practised for variety."""

import numpy as np

from exo.body.body import Body
from exo.config.task import PATTERNS, TaskConfig
from exo.motion.activities.chair import USUAL_RISE_S, chair_course
from exo.motion.activities.legs import Legs
from exo.motion.activities.stairs import Flight, stairs_course
from exo.motion.preparing.figure import Figure
from exo.motion.reference import Course, Reference

VARIED_COURSES = 36
"""How many courses the varied episodes of a training draw from."""
VARIED = {
    "riser": (0.11, 0.215),
    "tread": (0.26, 0.33),
    "cadence": (58.0, 106.0),
    "seat": (0.36, 0.53),
    "rise_s": (1.4, 2.3),
}
"""The ranges that those courses span, in m, steps a minute and s."""
VARIED_PATTERNS = ("alternating", "alternating", "alternating", "alternating", "right_first", "left_first")
"""They take these in turn. A flight of one step at a time lasts twice as long."""


def activity_reference(body: Body, task: TaskConfig) -> Reference:
    """Return the reference of a task whose activity is not `walk`, fitted to a body."""
    legs, going_up = Legs(Figure(body)), task.activity == "stairs_up"
    figures = task.figures

    def course(pattern: str, first_side: int, figures: dict[str, float]) -> Course:
        if not task.on_stairs:
            return chair_course(body, legs, figures["seat"], figures.get("rise_s", USUAL_RISE_S))
        alternates = pattern == "alternating"
        first_side = first_side if alternates else int(pattern == "left_first")
        flight = Flight(going_up, figures["riser"], figures["tread"], figures["cadence"], first_side, alternates)
        return stairs_course(body, legs, flight)

    patterns = PATTERNS if task.on_stairs and task.pattern == "free" else [task.pattern]
    own = [course(pattern, 0, figures) for pattern in patterns]
    varied = []
    if task.variety:
        # This is a Latin hypercube, which spreads a few courses evenly over every range.
        rng = np.random.default_rng(0)
        drawn = {name: rng.permutation(np.linspace(*ends, VARIED_COURSES)) for name, ends in VARIED.items()}
        for index in range(VARIED_COURSES):
            pattern = VARIED_PATTERNS[index % len(VARIED_PATTERNS)]
            varied.append(course(pattern, index % 2, {name: float(values[index]) for name, values in drawn.items()}))
    return Reference.of_courses([*own, *varied], own_courses=len(own))
