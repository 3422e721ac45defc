"""The spring of a joint that no muscle moves, as in a prosthesis."""

import re

import numpy as np

from exo.body.body import Tissue
from exo.body.osim.subject import Subject

SPRINGS = re.compile("Spring|Bushing|Expression")
PROBE_RAD = 0.15
STIFFEST, MOST_DAMPING = 1500, 2.0
"""Nm/rad and Nm s/rad. A foot on much more would move too fast for a physics step."""


def measure_spring(subject: Subject, name: str) -> tuple[Tissue, float]:
    """The straight line through its moment, and its damping in Nm s/rad. OpenSim's own inverse dynamics gives them,
    so the kind of spring does not matter."""
    low, high, moving = (_moment(subject, name, *state) for state in ((-PROBE_RAD, 0), (PROBE_RAD, 0), (PROBE_RAD, 1)))
    if not (stiffness := round((low - high) / (2 * PROBE_RAD), 3)) > 0:
        raise subject.refuse(f"no muscle moves {name}, and no spring holds it")
    if stiffness > STIFFEST:
        raise subject.refuse(f"the spring at {name} has {stiffness:.0f} Nm/rad, and the most is {STIFFEST}")
    return Tissue(name, round((low + high) / 2, 6), 0.0, stiffness), round(high - moving, 6)


def _moment(subject: Subject, name: str, angle: float, speed: float) -> float:
    opensim, model, sign = subject.opensim, subject.model, subject.signs[subject.names.index(name)]
    subject.pose({name: angle})
    state = opensim.State(subject.state)
    forces = [
        own for own in map(opensim.Force.safeDownCast, model.getComponentsList()) if own and own.get_appliesForce()
    ]
    rest = opensim.Vector(state.getNU(), 0.0)
    state.setU(rest)
    subject.coordinates[name].setSpeedValue(state, sign)
    along = state.getU().to_numpy().copy()
    subject.coordinates[name].setSpeedValue(state, sign * speed)
    needed = []
    for sprung in (False, True):
        for force in forces:
            force.setAppliesForce(state, sprung and bool(SPRINGS.search(force.getConcreteClassName())))
        needed.append(opensim.InverseDynamicsSolver(model).solve(state, rest).to_numpy() @ along)
    return float(np.subtract(*needed))
