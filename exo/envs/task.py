"""The description of a task: who walks, what each agent sees, what it earns, and what ends an episode.

A `Task` holds no simulation, and imports none of the code that runs one. `WalkingEnv` runs it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from exo.body.body import Body
from exo.body.patients import PatientSource
from exo.config import CurriculumConfig, ExoConfig, TaskConfig, WalkerConfig
from exo.device.device import Device
from exo.envs.device_terms import design_term, drive_load_terms
from exo.envs.observation_terms import course_terms, critic_terms, exo_terms, in_proportion, walker_terms
from exo.envs.rewards import EXO_REWARDS, Reward
from exo.envs.terminations import diverged, fell, off_course, tracking_error
from exo.envs.terms import ObservationTerm, RewardTerm, Term, Termination
from exo.errors import ExoError
from exo.motion.reference import Reference
from exo.motion.stepping import ACCELERATION_M_S2

END_REASONS = ("diverged", "fell", "off_course", "tracking_error", "time_out", "clip_end")
"""The names of the built-in ways in which an episode can end."""
LONGEST_EPISODE_S = 3600
"""The most that `walker.episode_seconds` allows."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """All that one condition of a run asks of the walker and of the exo agent."""

    body: Body
    """The anatomy that every walker of a batch shares."""
    population: PatientSource
    """The patients that the episodes draw."""
    reference: Reference
    """The motion that the walker follows."""
    walker: WalkerConfig
    """How the walker senses and acts, and how it is simulated."""
    device: Device | None
    """The device that is worn, or None."""
    reward: Reward
    """The walker's reward. The exo agent shares it, unless its settings name another."""
    user_terms: tuple[Term, ...] = ()
    """The terms that `with_terms` has added. The reward terms among them are in `reward` too."""
    demands: TaskConfig
    """The speeds, slope and cadence that are asked for."""
    curriculum: CurriculumConfig
    """What is made easier at the start of a stage of training."""
    load: Mapping[str, float] = field(default_factory=dict)
    """The kg that are carried on each segment."""
    orthosis: Device | None = None
    """A passive device that the patient wears, with or without `device`."""
    support: str = ""
    """The key of `exo.body.exam.SUPPORTS` that the patient holds, if any."""
    agent: ExoConfig
    """The exo agent's own settings. Those of its hardware are in `device`."""
    usual_speed: float | None = None
    """The patient's usual speed in m/s, if it is known. A free speed is practised about it."""
    drive_weights: Mapping[str, float] = field(default_factory=dict)
    """The weights of the terms that charge the exo agent for its real drives."""
    agent_learns: bool = True
    """Whether the exo agent is learning. If not, nothing can lower those charges, and the walker never shares them."""
    variants: tuple[Device, ...] = ()
    """What the walkers of a batch wear in turn, if they do not all wear `device`. That then has every one's motors."""
    spare_delay_s: float = 0.0
    """How much later than their own delay the device's sensors can be made, to test a fault."""
    varied: bool = True
    """Whether episodes are drawn as in training: motors may be left out, and a patient who fell may try again."""

    @property
    def motorised(self) -> Device | None:
        """The device if it has motors, and so an exo agent, and otherwise None."""
        return self.device if self.device and self.device.motors else None

    @property
    def charges_drives(self) -> bool:
        """Whether the device has a real drive, and the exo agent is charged for it."""
        return bool(self.device and self.device.has_drive and any(self.drive_weights.values()))

    @property
    def variety(self) -> float:
        """The share of the episodes that draw their own demands. A recorded motion has only one speed, and so none."""
        return self.demands.variety if len(self.reference.versions) > 1 else 0.0

    @property
    def from_standing(self) -> bool:
        """Whether episodes start from standing. A recorded motion has no standing to start from."""
        return self.demands.from_standing and bool(self.reference.gaits)

    @property
    def sizes_vary(self) -> bool:
        """Whether the walkers of a batch can differ in size from the body."""
        return self.population.examined or bool(self.variety and self.walker.size_spread)

    @property
    def walker_observations(self) -> list[ObservationTerm]:
        """The terms that the walker sees."""
        built_in = walker_terms(self.body, any_speed=bool(self.reference.gaits), knows_exam=self.walker.knows_exam)
        if self.reference.courses:
            built_in += course_terms(self.body)
        if self.device and self.variants:  # a wearer who has practised one device knows what it is like
            built_in.append(replace(design_term(self.device, self.variants), dormant=True))
        return self._for_each_patient(built_in) + self._user_observations("walker")

    @property
    def critic_observations(self) -> list[ObservationTerm]:
        """The terms that both agents' critics see beside the walker's."""
        terms = self._for_each_patient(critic_terms(self.body))
        if self.device and self.charges_drives and self.agent_learns:
            terms += drive_load_terms(self.device)
        return terms + self._user_observations("critic")

    @property
    def exo_observations(self) -> list[ObservationTerm]:
        """The terms that the exo agent sees. Only a task with a device has them."""
        assert self.device
        of_design = [design_term(self.device, self.variants)] if self.variants else []
        return exo_terms(self.device, self.agent) + of_design + self._user_observations("exo")

    @cached_property
    def rewards(self) -> dict[str, Reward]:
        """The reward of each agent, by the agent's name."""
        rewards = {"walker": self.reward}
        if self.motorised:
            rewards["exo"] = EXO_REWARDS.get(self.agent.reward, self.reward)
        if self.charges_drives:
            is_shared = rewards["exo"] is self.reward and self.agent_learns
            rewards["exo"] = rewards["exo"].reweighted(self.drive_weights)
            if is_shared:
                rewards["walker"] = rewards["exo"]
        return rewards

    @cached_property
    def terminations(self) -> list[Termination]:
        """The ways in which an episode can fail."""
        terminations = [Termination("diverged", diverged), Termination("fell", fell)]
        if self.reference.courses:
            terminations.append(Termination("off_course", off_course))
        if self.walker.max_error:
            terminations.append(Termination("tracking_error", tracking_error))
        return terminations + [term for term in self.user_terms if isinstance(term, Termination)]

    @cached_property
    def periods(self) -> dict[str, int]:
        """The physics steps between each agent's actions, by the agent's name."""
        periods = {"walker": self.ticks(1 / self.walker.frequency)}
        if self.motorised:
            periods["exo"] = self.ticks(1 / self.motorised.control.frequency)
        return periods

    def period(self, agent: str) -> float:
        """Return the seconds between an agent's actions."""
        return self.periods[agent] * self.walker.timestep

    def setting_off_s(self, speed_m_s: float) -> float:
        """Return the seconds from an episode's start until the walker is asked for all of this speed."""
        return speed_m_s / ACCELERATION_M_S2 if self.from_standing else 0.0

    def ticks(self, seconds: float) -> int:
        """Return the whole number of physics steps that is nearest to this time, and at least one."""
        return max(1, round(seconds / self.walker.timestep))

    def with_terms(self, terms: Sequence[Term]) -> "Task":
        """Return the task with a user's own terms, each checked for mistakes.

        No two terms of one kind that are in use may share a name. A built-in reward term that has no weight is not in
        use, so a user's term may have its name, and then takes its place.
        """
        user_terms = tuple(term.checked() for term in terms)
        self._check_names_are_free(user_terms)
        user_rewards = {term.name: term for term in user_terms if isinstance(term, RewardTerm)}
        built_in = [term for term in self.reward.terms if term.name not in user_rewards]
        reward = replace(self.reward, terms=(*built_in, *user_rewards.values()))
        return replace(self, user_terms=user_terms, reward=reward)

    def for_evaluation(self, seconds: float, varied: bool = False) -> "Task":
        """Return the task as it is judged. Only a fall, or leaving a course, is a failure,
        so that `upright` means the same in every run.

        Args:
            seconds: How long an episode lasts.
            varied: Whether the episodes keep the variety that they have in training.
        """
        starts_anywhere = self.reference.cyclic and self.walker.start_phase != "fixed"
        start_phase: Literal["random", "fixed"] = "random" if starts_anywhere else "fixed"
        seconds = min(seconds, LONGEST_EPISODE_S)
        return replace(
            self,
            walker=replace(self.walker, episode_seconds=seconds, max_error=0.0, start_phase=start_phase),
            user_terms=tuple(term for term in self.user_terms if not isinstance(term, Termination)),
            demands=self.demands if varied else replace(self.demands, variety=0.0),
            varied=varied,
        )

    def _check_names_are_free(self, user_terms: Sequence[Term]) -> None:
        observations = self.walker_observations + self.critic_observations
        if self.motorised:
            observations += self.exo_observations
        names_in_use: dict[type, set[str]] = {
            RewardTerm: {"total", *self.reward.weights},
            ObservationTerm: {term.name.rpartition(".")[2] for term in observations},  # without the frame's number
            Termination: set(END_REASONS),
        }
        for term in user_terms:
            names = next(names for kind, names in names_in_use.items() if isinstance(term, kind))
            if term.name in names:
                raise ExoError(f"There is already a {type(term).__name__} named {term.name}. Choose another name.")
            names.add(term.name)

    def _for_each_patient(self, terms: list[ObservationTerm]) -> list[ObservationTerm]:
        """Return built-in terms in proportion to each patient's size, if the patients have sizes of their own."""
        if not self.sizes_vary:
            return terms
        return [in_proportion(term) for term in terms]

    def _user_observations(self, seen_by: str) -> list[ObservationTerm]:
        return [term for term in self.user_terms if isinstance(term, ObservationTerm) and term.seen_by == seen_by]
