"""A batch of episodes in which the walker and the exo agent act, each at its own rate, counted in physics ticks."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from exo.agents import AgentSpec, Arrays, Policy, Transition, nested, prefixed, under
from exo.body.patients import Patient
from exo.device.guard import Guard
from exo.envs.actions import PDControl
from exo.envs.bodies import Bodies
from exo.envs.commands import MotionCommand
from exo.envs.coverage import Coverage
from exo.envs.curriculum import Curriculum
from exo.envs.mentor import Mentor
from exo.envs.observations import ObservationGroup
from exo.envs.randomisation import Episodes
from exo.envs.senses import Senses
from exo.envs.state import Previous, State
from exo.envs.stepping import Stepper
from exo.envs.task import Task
from exo.envs.teacher import Teacher
from exo.envs.transitions import TransitionBuffer
from exo.sim.physics import Backend
from exo.sim.twin import Twin

ADDED_SINCE_FORMAT_1 = {"spent", "earlier", "gait", "eased", "stepping"}
ADDED_SINCE_FORMAT_1 |= {"speeds", "cadence", "gain", "incline", "dither"}
ADDED_SINCE_FORMAT_1 |= {"frames", "anchor", "waiting", "met", "noted", "helped", "lost"}
ADDED_SINCE_FORMAT_1 |= {"nerves", "stature", "build", "contractures", "reflexes", "walk", "fitted", "patient"}
ADDED_SINCE_FORMAT_1 |= {"resting", "stillness", "request"}


class WalkingEnv:
    """An `Environment`. An agent with an entry in `policies` acts by itself; the others are learners."""

    endless = False
    """No time-outs, as in an evaluation."""
    from_scratch = False
    adapted = False
    """Whether the walker already knows these patients, and so meets them at their worst from the start."""
    mentor: Mentor | None = None
    coverage: Coverage | None = None
    """See `guard_learner`."""
    observe_falls = False
    """Whether a transition holds the final observation of a fall too. PPO needs only that of a time-out."""
    on_step: Callable[["WalkingEnv"], None] | None = None
    """Called after each of the walker's steps, before the episodes that have ended restart."""

    def __init__(
        self,
        task: Task,
        count: int,
        stream: tuple[int, ...],
        threads: int = 1,
        *,
        measured: bool = False,
        push: float = 0.0,
        backend: Backend = Twin,
    ) -> None:
        self.task, self.count, self.rng = task, count, np.random.default_rng([*stream, 0, 5])
        bodies = self.bodies = Bodies(task, count, backend, threads, measured)
        self.episodes, self.tick = Episodes(task, count, stream, push), np.zeros((), int)
        self.command = MotionCommand(task.reference, bodies.patients, self.episodes.demands, task.reward.free_timing)
        self.control = PDControl(task.body, task.walker, bodies.tone, self.episodes.demands.gain)
        self.senses = Senses(bodies, self.command)
        self.previous = Previous(0 * self.control.action, 0 * bodies.device_command, *np.zeros((2, count)))
        self.teacher = Teacher(bodies) if task.motorised else None
        self._stepper = Stepper(bodies, self.command, self.control, self.episodes, self.senses, self.teacher, threads)
        self.policies: dict[str, Policy] = {}
        self.failed, self.done = np.zeros((2, count), bool)
        """Who failed, and whose episode ended in any way, in the last tick."""
        self.terminations: Arrays = {}
        self.rewards: dict[str, Arrays] = {}
        """Each agent's latest reward: its `total`, and term by term."""
        self._buffers: dict[str, TransitionBuffer] = {}
        self._log: dict[str, list[np.ndarray]] = defaultdict(list)
        self._seen: tuple[np.ndarray, np.ndarray] | None = None
        self._stillness = np.zeros((count, 0))
        """The guard's memory. It has columns once the exo agent's readings are known."""
        self.reset(bodies.everyone)
        self._describe_agents()
        self.score()

    def reset(self, ids: np.ndarray) -> None:
        """Put these bodies into new episodes, with nothing left of the last ones."""
        self.begin(ids, *self.episodes.draw(ids))
        for buffer in self._buffers.values():
            buffer.clear(ids)
        if self.teacher:
            self.teacher.demand[ids] = 0

    def restart(self, first_episode: int) -> None:
        """Put the clock back to 0, and every body into a new episode, numbered on from this one."""
        self.tick[...], self.episodes.begun[...] = 0, first_episode
        self.reset(self.bodies.everyone)

    def begin(self, ids: np.ndarray, patients: Patient, clock: np.ndarray, noise: np.ndarray) -> None:
        """The buffers keep how the last episodes ended, until their agents have been told."""
        self._admit(ids, patients)
        qpos, qvel, grounded = self.command.reset(ids, clock)
        self.bodies.reset(ids, qpos, qvel + noise, grounded)
        for reset in (self.control.reset, self._stepper.forget, *(policy.reset for policy in self.policies.values())):
            reset(ids)
        self.previous.action[ids] = self.previous.command[ids] = self.previous.support[ids] = self._stillness[ids] = 0
        self.previous.velocity[ids], self._seen = self.bodies.physics.qvel[ids, 2], None

    def sense_afresh(self) -> None:
        """After the bodies have been posed by hand: they and their devices sense as if they had always been so."""
        self._stepper.forget(self.bodies.everyone)
        self._seen = None

    def spec(self, agent: str) -> AgentSpec:
        return self._specs[agent]

    def guard_learner(self) -> None:
        """The exo agent that learns here acts through the whole guard, and the range of its readings is kept."""
        self.coverage = Coverage(self.count, self.spec("exo"))

    def due(self) -> list[str]:
        return [agent for agent in self._acting() if agent not in self.policies]

    def observe(self, agent: str) -> tuple[np.ndarray, np.ndarray]:
        state = State(self)
        if self._seen is None:
            walker, *privileged = (group(state) for group in self._critic)
            self._seen = walker, np.hstack([walker, *privileged]) if privileged else walker
        return self._seen if agent == "walker" else (self._exo(state), self._seen[1])

    def act(self, agent: str, action: np.ndarray) -> None:
        """The walker's action offsets the reference pose. The exo agent's is a torque, in `action_scale` Nm."""
        if agent == "exo" and self.bodies.device:
            self._command_motors(action, self._exo(State(self)))
        else:
            if self.mentor:
                self.mentor.watch(self._critic[0](State(self, self.mentor.delay_steps)))
            self.control.act(action, lambda: self.episodes.motor_noise(self.rng))
            self.command.retime(*self.senses.pose())

    def advance(self) -> float:
        ticks = self.ticks_left()
        self.step(ticks)
        self.settle()
        return ticks * self.task.walker.timestep

    def ticks_left(self) -> int:
        """Until some agent acts."""
        return min(period - int(self.tick) % period for period in self.task.periods.values())

    def step(self, ticks: int = 1) -> None:
        """At most `ticks_left` of physics. Call `settle` next."""
        for agent in self._acting():
            policy = self.policies.get(agent)
            if policy and agent == "exo":
                seen = self._exo(State(self))
                self._command_motors(policy.act(seen), seen)
            elif policy:
                self.act(agent, policy.act(self.observe(agent)[0]))
        self._stepper.run(ticks, self.rng, teaching="exo" not in self.policies)
        self.tick += ticks
        self._seen = None

    def settle(self) -> None:
        """After each of the walker's steps, pay the rewards and restart the episodes that have ended."""
        self.failed[:] = self.done[:] = False
        if not (acting := self._acting()):
            return
        state, previous = State(self), self.previous
        learners = {agent: buffer for agent, buffer in self._buffers.items() if agent not in self.policies}
        for buffer in learners.values():
            buffer.invalidate(~state.finite)
        if "walker" not in acting:
            return
        with np.errstate(invalid="ignore", over="ignore"):
            speed_error = state.velocity[:, 0] - state.target.velocity[:, 0]
            self.command.note_speed_error(speed_error, self.task.period("walker"))
            self.score(state)
            previous.action[:], previous.command[:] = state.action, state.device_command
            previous.support[:], previous.velocity[:] = state.support, state.velocity[:, 2]
        time_up = self.episodes.timed_out(int(self.tick)) | self.command.finished()
        self.done[:] = self.failed | time_up & (not self.endless)
        self.command.steer(self.task.period("walker"))
        if self.on_step is not None:
            self.on_step(self)
        observed = (self.done if self.observe_falls else self.done & ~self.failed).any()
        for agent, buffer in learners.items():
            buffer.add(self.rewards[agent]["total"], self.done, self.failed, self.observe(agent) if observed else None)
        if learners:
            counts = {"falls": self.failed & state.finite, "diverged": ~state.finite}
            for name, values in (prefixed("reward", self.rewards["walker"]) | counts).items():
                self._log[name].append(values)
        if len(ids := np.flatnonzero(self.done)):
            self.episodes.note_failures(self.command.clock[self.failed])
            self.episodes.demands.note_falls(self.failed)
            if self.coverage:
                self.coverage.end(self.done, self.done & ~self.failed & self.command.finished())
            self.begin(ids, *self.episodes.draw(ids))

    def score(self, state: State | None = None) -> None:
        """Find the terminations and rewards of the present state. A failure earns nothing."""
        state = state or State(self)
        self.terminations = {term.name: term(state) for term in self.task.terminations}
        self.failed[:] = np.logical_or.reduce(list(self.terminations.values()))
        rewards = {id(reward): reward for reward in self.task.rewards.values()}  # the agents usually share one
        earned = {key: reward(state, self.bodies.curriculum.strictness) for key, reward in rewards.items()}
        for terms in earned.values():
            terms["total"] *= ~self.failed
        self.rewards = {agent: earned[id(reward)] for agent, reward in self.task.rewards.items()}

    def transition(self, agent: str) -> Transition:
        transition = self._buffers[agent].pop()
        if agent == "exo" and self.teacher:
            if self.task.population.examined and self.task.device and not self.task.device.control.help_in_standing:
                transition.resting[:] = (self.command.speed == 0) & ~transition.done
            wanted = self.episodes.fitted * ~transition.resting[:, None]
            transition.teacher_action[:] = self.teacher.action(self.task.periods[agent]) * wanted
        elif agent == "walker" and self.mentor:
            transition.teacher_action[:] = self.mentor.advice()
        return transition

    def set_progress(self, share: float) -> None:
        self.bodies.follow(
            Curriculum.at(max(share, self.adapted), self.task.curriculum, self.task.walker, self.from_scratch)
        )
        self.episodes.demands.freedom = self.bodies.curriculum.freedom
        if self.mentor:
            self.bodies.mechanism.ease(
                np.where(self.mentor.new_frames, min(1.0, share / self.task.curriculum.torque_until), 1)
            )
        self._seen = None

    def statistics(self) -> dict[str, float]:
        log = {name: np.array(rows) for name, rows in self._log.items()}
        self._log.clear()
        if not log:
            return {}
        each = log.pop("reward.total").mean(0)
        bounds = {"reward_min": float(each.min()), "reward_mean": float(each.mean()), "reward_max": float(each.max())}
        return bounds | {name: int(x.sum()) if x.dtype == bool else float(x.mean()) for name, x in log.items()}

    def state_dict(self) -> Arrays:
        """Live arrays, under the names that checkpoints store."""
        bodies = self.bodies.arrays() | self.command.arrays() | self.control.arrays()
        parts = {"bodies": bodies, "bodies.senses": self.senses.line.arrays(), "judge": vars(self.previous)}
        parts |= {f"ledger.{agent}": buffer.arrays() for agent, buffer in self._buffers.items()}
        parts |= {f"script.{agent}": policy.arrays() for agent, policy in self.policies.items()}
        parts |= {name: own.arrays() for name, own in (("coverage", self.coverage), ("mentor", self.mentor)) if own}
        own = {"tick": self.tick} | (
            {"demand": self.teacher.demand, "stillness": self._stillness} if self.teacher else {}
        )
        return own | nested(parts | {"episodes": self.episodes.arrays()})

    def load_state_dict(self, state: Arrays) -> None:
        self.episodes.fitted[:] = state.get("episodes.fitted", 1)
        self._admit(self.bodies.everyone, replace(self.bodies.patients, **under("bodies.patients", state)))
        for name, array in self.state_dict().items():
            array[...] = state.get(name, array) if name.split(".")[-1] in ADDED_SINCE_FORMAT_1 else state[name]
        if not self.senses.delay:  # format 1 kept only senses that were late
            self._stepper.forget(self.bodies.everyone, sensors=False)
        self._seen = None

    def _command_motors(self, action: np.ndarray, observation: np.ndarray) -> None:
        """Every controller's command passes through here, and so through the guard against a wearer who is still."""
        motors, torques = self.bodies.mechanism.motors, action * self.task.agent.action_scale
        readings = self._guard.readings(observation, motors.command)
        if self.coverage:
            self.coverage.note(observation)
            torques = self._guard(readings, torques)
        motors.request[:] = self._guard.unless_still(readings, torques, self._stillness) * self.episodes.fitted
        motors.command[:] = np.clip(motors.request, motors.low, motors.high)

    def _admit(self, ids: np.ndarray, patients: Patient) -> None:
        self.bodies.admit(ids, patients)
        self.control.resize(self.bodies.patients)
        if self.task.motorised:
            self.bodies.fit_motors(ids, self.episodes.fitted[ids])

    def _describe_agents(self) -> None:
        task, state = self.task, State(self)
        seen = filter(None, (task.walker_observations, task.critic_observations))
        self._critic = [ObservationGroup(terms, state) for terms in seen]
        self._specs = {"walker": self._critic[0].spec(task.body.coordinate_names, self._critic, task.period("walker"))}
        if device := task.motorised:
            motors = self.bodies.mechanism.motors
            self._exo, period = ObservationGroup(task.exo_observations, state), task.period("exo")
            spec, lead = self._exo.spec(motors.coordinates, self._critic, period), round(motors.lag / period)
            self._specs["exo"] = replace(spec, lead_steps=lead, action_scale=task.agent.action_scale)
            self._guard = Guard.of(device, task.body, self._specs["exo"], {})
            self._stillness = np.zeros((self.count, self._guard.stillness.memory_size))
        self._buffers = {agent: TransitionBuffer(self.count, spec) for agent, spec in self._specs.items()}

    def _acting(self) -> list[str]:
        tick = int(self.tick)
        return [agent for agent, period in self.task.periods.items() if tick % period == 0]
