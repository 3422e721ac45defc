"""Measure the spring and the damping of an OpenSim joint that no muscle moves, as in a prosthesis.

OpenSim's own inverse dynamics gives the moment, so the kind of spring that the model uses does not matter.
"""

import re

from exo.body.body import Tissue
from exo.body.osim.subject import Subject

SPRING_CLASSES = re.compile("Spring|Bushing|Expression")
"""An OpenSim force is a spring if the name of its class contains one of these."""
PROBE_RAD = 0.15
"""The spring is taken as the straight line through its moments at plus and minus this angle."""
MAX_STIFFNESS = 1500
"""The stiffest spring that is accepted, in Nm/rad. A foot on much more would move too fast for a physics step."""
MAX_DAMPING = 2.0
"""The most damping that is kept, in Nm s/rad, for the same reason."""


def measure_spring(subject: Subject, name: str) -> tuple[Tissue, float]:
    """Return the linear spring that acts on the coordinate `name`, and its damping in Nm s/rad."""
    moment_below = _spring_moment(subject, name, angle=-PROBE_RAD, speed=0)
    moment_above = _spring_moment(subject, name, angle=PROBE_RAD, speed=0)
    moment_moving = _spring_moment(subject, name, angle=PROBE_RAD, speed=1)
    stiffness = round((moment_below - moment_above) / (2 * PROBE_RAD), 3)
    if not stiffness > 0:
        raise subject.refusal(f"no muscle moves {name}, and no spring holds it")
    if stiffness > MAX_STIFFNESS:
        raise subject.refusal(f"the spring at {name} has {stiffness:.0f} Nm/rad, and the most is {MAX_STIFFNESS}")
    moment_at_zero = round((moment_below + moment_above) / 2, 6)
    damping = round(moment_above - moment_moving, 6)
    return Tissue(name, moment=moment_at_zero, rate=0.0, stiffness=stiffness), damping


def _spring_moment(subject: Subject, name: str, angle: float, speed: float) -> float:
    """Return the Nm that the model's springs exert on one coordinate, at an angle in radians and a speed in rad/s."""
    opensim = subject.opensim
    sign = subject.signs[subject.names.index(name)]
    subject.pose({name: angle})
    state = opensim.State(subject.state)
    forces = [force for force in subject.components(opensim.Force) if force.get_appliesForce()]
    zeros = opensim.Vector(state.getNU(), 0.0)
    # A unit speed of this coordinate alone shows which of OpenSim's generalised forces acts on it, and with what sign.
    state.setU(zeros)
    subject.coordinates[name].setSpeedValue(state, sign)
    direction = state.getU().to_numpy().copy()
    subject.coordinates[name].setSpeedValue(state, sign * speed)

    def holding_moment(with_springs: bool) -> float:
        """Return the moment that keeps the joint from accelerating, with the springs alone or with no force at all."""
        for force in forces:
            force.setAppliesForce(state, with_springs and bool(SPRING_CLASSES.search(force.getConcreteClassName())))
        return opensim.InverseDynamicsSolver(subject.model).solve(state, zeros).to_numpy() @ direction

    return float(holding_moment(with_springs=False) - holding_moment(with_springs=True))
