"""The task in one place: what each agent sees, what it earns, and what ends an episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from exo.body.body import GROUPS, SIDES, Body, sideless
from exo.body.patients import Population
from exo.body.quaternions import up_in_body
from exo.config import CurriculumConfig, ExoConfig, RewardShape, TaskConfig, WalkerConfig
from exo.device.device import Device
from exo.device.sensors import channels
from exo.envs import observations as sees
from exo.envs import rewards as cost
from exo.envs import terminations as fails
from exo.envs.findings import FINDINGS
from exo.envs.rewards import Reward
from exo.envs.terms import ObservationTerm, RewardTerm, Term, Termination
from exo.errors import ExoError
from exo.motion.reference import Reference

REWARD_TERMS = (
    RewardTerm("pose", cost.pose, sharpness=6.0),
    RewardTerm("joint_speed", cost.joint_speed, sharpness=0.03),
    RewardTerm("end_effectors", cost.end_effectors, sharpness=20.0),
    RewardTerm("velocity", cost.velocity, sharpness=5.0),
    RewardTerm("contacts", cost.contacts, sharpness=1.0),
    RewardTerm("trajectory", cost.trajectory, sharpness=4.0),
    RewardTerm("trunk", cost.trunk),
    RewardTerm("posture", cost.posture),
    RewardTerm("stance", cost.stance),
    RewardTerm("flight", cost.flight),
    RewardTerm("pace", lambda s: s.pace_error**2),
    RewardTerm("effort", lambda s: s.effort),
    RewardTerm("metabolic", cost.metabolic),
    RewardTerm("energy", cost.energy),
    RewardTerm("action_rate", cost.action_rate),
    RewardTerm("impact", lambda s: (s.support - s.previous.support) ** 2),
    RewardTerm("joint_limits", cost.joint_limits),
    RewardTerm("device_torque", cost.device_torque),
    RewardTerm("device_rate", cost.device_rate),
)


def reward_of(weights: Mapping[str, float], shape: RewardShape) -> Reward:
    """Return the reward with these weights, by the name of the term. Any that is of a user's own term is left out."""
    terms = {term.name: replace(term, weight=0) for term in REWARD_TERMS}
    for name in ("pose", "end_effectors"):
        terms[name] = replace(terms[name], sharpness=(terms[name].sharpness or 0) / shape.tolerance**2)
    weighted = {name: replace(terms[name], weight=weight) for name, weight in weights.items() if name in terms}
    unweighted = [term for name, term in terms.items() if name not in weighted]
    return Reward((*weighted.values(), *unweighted), shape.free_timing, shape.floor)


_DEVICE = {"device_torque": 0.03, "device_rate": 0.05}
_PLAIN = RewardShape(tolerance=1, free_timing=False, floor=0)
EXO_REWARDS = {
    "tracking": reward_of({"pose": 1.0} | _DEVICE, _PLAIN),
    "effort": reward_of({"velocity": 1.0, "effort": 20.0} | _DEVICE, _PLAIN),
    "metabolic": reward_of({"velocity": 1.0, "metabolic": 1.0} | _DEVICE, _PLAIN),
}
"""What the exo agent can be given in place of the walker's reward. Velocity keeps slowing down from paying."""
XYZ, TURN = ("x", "y", "z"), ("roll", "pitch", "yaw")
FEET, ANKLES = [f"foot_{side}" for side in SIDES], [f"{axis}_{side}" for side in SIDES for axis in XYZ]


@dataclass(frozen=True, kw_only=True)
class Task:
    body: Body
    population: Population
    reference: Reference
    walker: WalkerConfig
    device: Device | None
    """None if no device is worn."""
    reward: Reward
    own: tuple[Term, ...] = ()
    """The user's terms. Those of the reward are in `reward` too."""
    demands: TaskConfig
    curriculum: CurriculumConfig
    load: Mapping[str, float] = field(default_factory=dict)
    orthosis: Device | None = None
    """What the model wears in every condition."""
    agent: ExoConfig
    """For the exo agent's own settings. The device's are in `device`."""
    usual_speed: float | None = None
    """A patient's own, in m/s. A free speed is practised about it."""
    varied: bool = True
    """As in training: motors may be left out, and a clinic's patient who fell may try again."""

    @property
    def motorised(self) -> Device | None:
        """The device, if it has motors, and so an agent."""
        return self.device if self.device and self.device.motors else None

    @property
    def walker_observations(self) -> list[ObservationTerm]:
        """The body against the reference, in the heading's frame, and what the walker knows of itself.

        All is in proportion to the body's size, so that a walker carries over to a taller or a shorter one.
        """
        length, time, moment = self.body.size.length, self.body.size.time, self.body.size.moment
        joints, term, dormant = self.body.coordinate_names, ObservationTerm, partial(ObservationTerm, dormant=True)
        sagittal = [name for name in joints if sideless(name) in fails.TRACKED]
        columns = [joints.index(name) for name in sagittal]
        terms = [
            term("height_error", lambda s: (s.sensed.position - s.sensed.target.position)[:, 2:], 10 / length, ["z"]),
            term("orientation_error", sees.orientation_error, 5, TURN),
            term("spin_error", lambda s: s.sensed.angular_velocity - s.sensed.target.spin, time, TURN),
            term("velocity_error", sees.velocity_error, 3 / time, XYZ),
            term("pace_error", lambda s: s.sensed.pace_error, 10 / time, ["x"]),
            term("angle", lambda s: s.sensed.joint_angles, 2, joints),
            term("speed", lambda s: s.sensed.joint_speeds, 0.3 * time, joints),
            term("angle_error", lambda s: s.sensed.joint_angles - s.sensed.target.angles, 6, joints),
            term("ankle_error", sees.ankle_error, 5 / length, ANKLES),
            term("contact", lambda s: sees.touching(s.sensed.foot_heights) - 0.5, 1, FEET),
            term("reference_contact", lambda s: s.sensed.target.contacts - 0.5, 1, FEET),
            term("reference_up", lambda s: up_in_body(s.sensed.target.orientation) - [0, 0, 1], 1, XYZ),
            term("reference_velocity", sees.reference_velocity_above_usual, 0.5 / time, XYZ),
            term("reference_in_0.1s", partial(sees.reference_ahead, 0.1, columns), 2, sagittal),
            term("reference_in_0.3s", partial(sees.reference_ahead, 0.3, columns), 2, sagittal),
            term("muscle_torque", lambda s: s.sensed.muscle_torques, 1 / 50 / moment, joints),
            term("last_action", lambda s: s.action, 1, joints),
            dormant("device", lambda s: s.sensed.device_torques[:, columns], 1 / 25 / moment, sagittal),
            dormant("weakness", lambda s: 1 - np.minimum(s.strength, 2), 1, GROUPS),
            dormant("patient", sees.mass_and_tempo, 5, ["mass", "tempo"]),
            dormant("patient", lambda s: np.log(s.slowing[:, None]), 1, ["slowing"]),
            *[dormant("earlier_action", lambda s: s.earlier_action, 1, joints)] * self.body.everyday,
            *[dormant("task", sees.demands, 1, sees.DEMANDS)] * bool(self.reference.gaits),
        ]
        if self.walker.knows_exam:
            terms += [
                dormant("findings", lambda s: s.findings, 1, FINDINGS),
                dormant("lost_stiffness", sees.lost_stiffness, 4, joints),
                dormant("lost_damping", sees.lost_damping, 4, joints),
                dormant("lost_action", lambda s: (1 - s.tone) * s.action, 2, joints),
            ]
        return [*map(self._in_proportion, terms), *self._own(ObservationTerm, "walker")]

    @property
    def critic_observations(self) -> list[ObservationTerm]:
        """What both agents' critics see beside the walker's terms."""
        term = partial(ObservationTerm, dormant=True, seen_by="critic")
        present = [
            term("spent", lambda s: 3 * cost.energy(s)[:, None] - 1, 1, ["power"]),
            term("present_velocity", lambda s: s.velocity - s.target.velocity, 3, XYZ),
            term("present_spin", lambda s: s.angular_velocity - s.target.spin, 1, TURN),
            term("present_angle", lambda s: s.joint_angles - s.target.angles, 6, self.body.coordinate_names),
            term("present_ankle", lambda s: s.ankles - s.target.feet, 5, ANKLES),
            term("present_push", lambda s: s.push[:, :2], 0.01, XYZ[:2]),
        ]
        return [*map(self._in_proportion, present)] * self.body.everyday + self._own(ObservationTerm, "critic")

    @property
    def exo_observations(self) -> list[ObservationTerm]:
        """Only what the device can know: its sensors and its own last command."""
        assert self.device
        term, motors = ObservationTerm, list(self.device.motors)
        return [
            *(
                term(f"frame{frame}.{own.name}", partial(sees.device_reading, frame, own.key), own.scale, own.labels)
                for frame in range(self.agent.frames)
                for own in channels(self.device)
            ),
            ObservationTerm("last_command", lambda s: s.device_command, 0.5 / self.agent.action_scale, motors),
            ObservationTerm("constant", lambda s: np.ones((s.count, 1)), 1, ["side"]),  # tells the two views apart
            *[ObservationTerm("fitted", lambda s: s.fitted_motors, 1, motors)] * bool(self.agent.dropout),
            *self._own(ObservationTerm, "exo"),
        ]

    @cached_property
    def rewards(self) -> dict[str, Reward]:
        exo = {"exo": EXO_REWARDS.get(self.agent.reward, self.reward)} if self.motorised else {}
        return {"walker": self.reward} | exo

    @cached_property
    def terminations(self) -> list[Termination]:
        return [
            Termination("diverged", lambda s: ~s.finite),
            Termination("fell", fails.fell),
            *[Termination("tracking_error", fails.tracking_error)] * bool(self.walker.max_error),
            *self._own(Termination),
        ]

    @cached_property
    def periods(self) -> dict[str, int]:
        """The physics steps between each agent's actions."""
        agents = {"walker": self.walker, "exo": self.motorised and self.motorised.control}
        return {agent: self.ticks(1 / settings.frequency) for agent, settings in agents.items() if settings}

    def period(self, agent: str) -> float:
        return self.periods[agent] * self.walker.timestep

    def ticks(self, seconds: float) -> int:
        """The nearest whole number of physics steps, and at least one."""
        return max(1, round(seconds / self.walker.timestep))

    def with_terms(self, terms: Sequence[Term]) -> "Task":
        """With a user's own."""
        seen = [*self.walker_observations, *self.critic_observations]
        seen += self.exo_observations if self.motorised else []
        mine = {term.name for term in terms} & {"posture", "stance", "energy", "flight"}  # names that were once free
        earned = tuple(term for term in self.reward.terms if term.weight or term.name not in mine)
        taken: dict[type, list[str]] = {
            RewardTerm: ["total", *(term.name for term in earned)],
            ObservationTerm: [term.name.rpartition(".")[2] for term in seen],
            Termination: ["diverged", "fell", "tracking_error", "time_out", "clip_end"],
        }
        for term in (own := tuple(term.checked() for term in terms)):
            if term.name in (names := next(taken[kind] for kind in taken if isinstance(term, kind))):
                raise ExoError(f"There is already a {type(term).__name__} named {term.name}. Choose another name.")
            names.append(term.name)
        earned += tuple(term for term in own if isinstance(term, RewardTerm))
        return replace(self, own=own, reward=replace(self.reward, terms=earned))

    def for_evaluation(self, seconds: float, varied: bool = False) -> "Task":
        """Only a fall is a failure, so that `upright` means the same in every run."""
        start: Any = "random" if self.reference.cyclic and self.walker.start_phase != "fixed" else "fixed"
        walker = replace(self.walker, episode_seconds=min(seconds, 3600), max_error=0.0, start_phase=start)
        own = tuple(term for term in self.own if not isinstance(term, Termination))
        demands = replace(self.demands, variety=self.demands.variety * varied)
        return replace(self, walker=walker, own=own, demands=demands, varied=varied)

    def _in_proportion(self, term: ObservationTerm) -> ObservationTerm:
        """To each patient's size, where they have their own. A term's scale allows for the body's."""
        if not (self.population.examined and term.name in sees.DIMENSIONS):
            return term
        return replace(term, function=partial(sees.in_proportion, term.function, *sees.DIMENSIONS[term.name]))

    def _own(self, kind: type, seen_by: str = "") -> list[Any]:
        return [term for term in self.own if isinstance(term, kind) and getattr(term, "seen_by", "") == seen_by]
