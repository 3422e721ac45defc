"""The environment that runs a `Task` for a batch of walkers.

Two agents act, each at its own rate: `walker`, and `exo` if the device has motors. Time is counted in ticks, which are
physics steps. An agent either has a policy in `WalkingEnv.policies`, which then acts for it, or is a learner, whose
caller repeats this:

    for agent in env.due():
        env.act(agent, choose(env.observe(agent)))
    env.advance()
    for agent in env.due():
        learn_from(env.transition(agent))

A walker whose episode ends begins another at once. `ids` is always an array of the rows of some walkers.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from exo.agents import AgentSpec, Arrays, Policy, Transition, nested, under
from exo.body.patients import Patient
from exo.envs.actions import PDControl
from exo.envs.bodies import Bodies
from exo.envs.commands import MotionCommand
from exo.envs.coverage import Coverage
from exo.envs.curriculum import Curriculum
from exo.envs.motor_commands import MotorCommands
from exo.envs.observations import ObservationGroup
from exo.envs.randomisation import Episodes
from exo.envs.senses import Senses
from exo.envs.state import Previous, State, read_only
from exo.envs.step_log import StepLog
from exo.envs.stepping import Stepper
from exo.envs.support import support_loads
from exo.envs.task import Task
from exo.envs.teacher import Teacher
from exo.envs.transitions import TransitionBuffer
from exo.errors import ExoError
from exo.sim.physics import Backend
from exo.sim.twin import Twin

NOISE_STREAM = (0, 5)
"""The last numbers of the seed of the environment's own noise, which keep it apart from other uses of the stream."""


class WalkingEnv:
    """A batch of episodes of one task. It is an `exo.agents.Environment`.

    Attributes:
        task: What is run.
        count: The number of walkers.
        rng: Draws the sensors' noise, and the rigid body's motor noise. A caller may replace it.
        tick: The physics steps since the start, as an array of no dimensions.
        bodies: The physics, the patients and the device.
        episodes: What each episode has drawn, and its age.
        command: Where each walker is in its reference motion.
        control: The servos that carry out the walker's actions.
        senses: What the walkers feel, after their delay.
        previous: Some quantities as the walker's last step left them.
        teacher: The rule that a learning exo agent first copies, or None if there are no motors.
        policies: The agents that act by themselves, by name. A caller adds them.
        failed: Whose episodes failed in the last tick.
        done: Whose episodes ended in any way in the last tick.
        terminations: By the name of each way to fail, who had failed so when the walkers were last scored.
        rewards: Each agent's latest reward: its `total`, and the value of each term.
    """

    endless = False
    """Whether episodes go on until they fail, with no time-out, as in an evaluation."""
    from_scratch = False
    """Whether the walker learns from random weights, and so has more help from the curriculum."""
    adapted = False
    """Whether the walker already knows these patients, and so meets them at their worst from the start."""
    knows_gait = False
    """Whether the walker has learnt this gait in this body, and so is helped only with what it wears."""
    observe_falls = False
    """Whether a transition holds the final observation of a fall too. PPO needs only that of a time-out."""
    on_step: Callable[["WalkingEnv"], None] | None = None
    """A function to call after each of the walker's steps, before the episodes that have ended restart."""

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
        """Build the batch, and begin every walker's first episode.

        Args:
            task: What to run.
            count: The number of walkers.
            stream: The numbers that seed every random draw.
            threads: The cores that the physics may use.
            measured: Whether the physics also measures the ground's forces, as a recording needs. That is slower.
            push: The newtons to add to the push halfway through every episode.
            backend: What makes the physics.
        """
        self.task = task
        self.count = count
        self.rng = np.random.default_rng([*stream, *NOISE_STREAM])
        self.tick = np.zeros((), int)

        self.bodies = Bodies(task, count, backend, threads, measured)
        self.episodes = Episodes(task, count, stream, push)
        demands = self.episodes.demands
        self.command = MotionCommand(task, self.bodies.patients, demands)
        self.control = PDControl(task.body, task.walker, self.bodies.tone, demands.gain)
        self.senses = Senses(self.bodies, self.command, demands.delay)
        self.previous = Previous(
            action=np.zeros_like(self.control.action),
            command=np.zeros_like(self.bodies.device_command),
            velocity=np.zeros(count),
            support=np.zeros(count),
            feet=np.zeros_like(self.bodies.physics.feet),
        )
        self.teacher = Teacher(self.bodies) if task.motorised else None
        self.policies: dict[str, Policy] = {}
        self._stepper = Stepper(
            self.bodies, self.command, self.control, self.episodes, self.senses, self.teacher, threads
        )
        self._make_state = self._state_maker()

        self.failed = np.zeros(count, bool)
        self.done = np.zeros(count, bool)
        self.terminations: Arrays = {}
        self.rewards: dict[str, Arrays] = {}
        self._log = StepLog()
        self._observed: Arrays = {}
        """What the `walker`, the `exo` agent and the `critic` see, kept from its first use until anything moves."""

        # The agents are described by calling their terms, which need walkers in an episode to read.
        self._buffers: dict[str, TransitionBuffer] = {}
        self._motor_commands: MotorCommands | None = None
        self.reset(self.bodies.everyone)
        self._describe_agents()
        self.score()

    # Describing and reading.

    def spec(self, agent: str) -> AgentSpec:
        """Return the description of an agent's inputs and outputs."""
        return self._specs[agent]

    def state(self) -> State:
        """Return the present instant, as terms read it."""
        return self._make_state()

    def observe(self, agent: str) -> tuple[np.ndarray, np.ndarray]:
        """Return what an agent's actor sees and what its critic sees, each as (walker, input)."""
        return self._observation(agent), self._observation("critic")

    def statistics(self) -> dict[str, float]:
        """Return the figures for the training log, over the steps since the last call."""
        summary = self._log.summary()
        self._log = StepLog()
        return summary

    # Beginning episodes.

    def reset(self, ids: np.ndarray) -> None:
        """Put these walkers into new episodes, with nothing left of the last ones."""
        self.begin(ids, *self.episodes.draw(ids))
        for buffer in self._buffers.values():
            buffer.clear(ids)
        if self.teacher:
            self.teacher.demand[ids] = 0

    def restart(self, first_episode: int) -> None:
        """Put the time back to 0, and every walker into a new episode, numbered on from this one."""
        self.repeat_episodes([self.bodies.everyone], first_episode)

    def repeat_episodes(self, groups: Sequence[np.ndarray], first_episode: int = 0) -> None:
        """Do as `restart` does, but put each of these groups of `ids` into the same episodes as the others."""
        self.tick[...] = 0
        for ids in groups:
            self.episodes.begun[...] = first_episode
            self.reset(ids)

    def begin(self, ids: np.ndarray, patients: Patient, clock: np.ndarray, noise: np.ndarray) -> None:
        """Start these walkers on episodes that have been drawn. The open transitions keep how the last ones ended.

        Args:
            ids: The walkers. The other arguments have a row for each of them.
            patients: Who each is to be.
            clock: The time in the reference at which it starts, in seconds.
            noise: What is added to the reference's `qvel` there.
        """
        self._admit(ids, patients)
        qpos, qvel, grounded = self.command.reset(ids, clock)
        self._lay_ground(ids)
        self.bodies.reset(ids, qpos, qvel + noise, grounded)
        self.control.reset(ids)
        self._stepper.forget(ids)
        for policy in self.policies.values():
            policy.reset(ids)
        if self._motor_commands:
            self._motor_commands.stillness[ids] = 0
        self.previous.action[ids] = 0
        self.previous.command[ids] = 0
        self.previous.support[ids] = 0
        self.previous.feet[ids] = self.bodies.physics.feet[ids]
        self.previous.velocity[ids] = self.bodies.physics.qvel[ids, 2]
        self._observed.clear()

    def sense_afresh(self, sensors: bool = True) -> None:
        """Make the walkers sense as if they had always been as they are now, and if `sensors`, their devices too.

        Call it after posing them by hand.
        """
        self._stepper.forget(self.bodies.everyone, sensors)
        self._observed.clear()

    # Acting and stepping.

    def due(self) -> list[str]:
        """Return the learners that must act before the next `advance`."""
        return [agent for agent in self._acting() if agent not in self.policies]

    def act(self, agent: str, action: np.ndarray) -> None:
        """Give an agent's action, of shape (walker, output), which holds until its next.

        The walker's action is a target pose for its servos. The exo agent's is a torque, in units of `action_scale` Nm.
        """
        if agent == "exo" and self._motor_commands:
            self._motor_commands.send(action, self._observation("exo"))
            del self._observed["exo"]  # it holds the last command
            return
        if self.task.support:
            self.bodies.support[:] = support_loads(self.task.support, self.state())
        if self.bodies.expectation.is_used:
            self.bodies.expectation.draw_errors(self.episodes.timing_noise())
        self.control.act(action, lambda: self.episodes.motor_noise(self.rng))
        self.command.retime(*self.senses.pose())

    def advance(self) -> float:
        """Run until it is some agent's turn to act, and return the seconds that passed."""
        ticks = self.ticks_left()
        self.step(ticks)
        self.settle()
        return ticks * self.task.walker.timestep

    def advance_walker(self) -> None:
        """Run until it is next the walker's turn to act. The exo agent may act several times meanwhile."""
        self.advance()
        while self.tick % self.task.periods["walker"]:
            self.advance()

    def ticks_left(self) -> int:
        """Return the number of ticks until it is next some agent's turn to act."""
        return min(period - int(self.tick) % period for period in self.task.periods.values())

    def step(self, ticks: int = 1) -> None:
        """Let the policies whose turn it is act, and run at most `ticks_left` ticks. Call `settle` next."""
        for agent in self._acting():
            if policy := self.policies.get(agent):
                self.act(agent, policy.act(self._observation(agent)))
        self._stepper.run(ticks, self.rng, teaching="exo" not in self.policies)
        self.tick += ticks
        self._observed.clear()

    def settle(self) -> None:
        """If one of the walker's steps has just ended, pay its rewards and restart the episodes that are over."""
        self.failed[:] = False
        self.done[:] = False
        acting = self._acting()
        if not acting:
            return
        state = self.state()
        learners = {agent: buffer for agent, buffer in self._buffers.items() if agent not in self.policies}
        for buffer in learners.values():
            buffer.invalidate(~state.finite)
        if "walker" not in acting:
            return

        self._judge_step(state)
        self.command.steer(self.task.period("walker"), self.senses.velocity)
        if self.on_step is not None:
            self.on_step(self)

        needs_final_observation = self.done if self.observe_falls else self.done & ~self.failed
        for agent, buffer in learners.items():
            observations = self.observe(agent) if needs_final_observation.any() else None
            buffer.add(self.rewards[agent]["total"], self.done, self.failed, observations)
        if learners:
            self._log.add(self.rewards["walker"], self.failed, state.finite)
        if self.done.any():
            self._restart_ended()

    def score(self, state: State | None = None) -> None:
        """Set `terminations`, `failed` and `rewards` for the present state. A failure earns nothing."""
        state = state or self.state()
        self.terminations = {term.name: term(state) for term in self.task.terminations}
        self.failed[:] = np.logical_or.reduce(list(self.terminations.values()))
        self.rewards = {}
        curriculum = self.bodies.curriculum
        for agent, reward in self.task.rewards.items():
            if agent != "walker" and reward is self.task.rewards["walker"]:  # a shared reward is found only once
                self.rewards[agent] = self.rewards["walker"]
            else:
                self.rewards[agent] = reward(state, curriculum.strictness, curriculum.hold)
                self.rewards[agent]["total"] *= ~self.failed

    def transition(self, agent: str) -> Transition:
        """Return what came of a learner's last action, with what any teacher would have done in its place."""
        transition = self._buffers[agent].pop()
        if agent == "exo" and self.teacher:
            if self._rests_while_standing():
                transition.resting[:] = (self.command.speed == 0) & ~transition.done
            is_helping = self.episodes.fitted * ~transition.resting[:, None]
            transition.teacher_action[:] = self.teacher.action(self.task.periods[agent]) * is_helping
        return transition

    # Training.

    @property
    def coverage(self) -> Coverage | None:
        """The range of the exo agent's readings so far, or None unless `guard_learner` has been called."""
        return self._motor_commands.coverage if self._motor_commands else None

    def guard_learner(self) -> None:
        """Make the exo agent that learns here act through the whole guard, and keep the range of its readings."""
        assert self._motor_commands
        self._motor_commands.coverage = Coverage(self.count, self.spec("exo"))

    def set_progress(self, share: float) -> None:
        """Make the task as hard as the curriculum has it when this share of a stage has passed, from 0 to 1."""
        task = self.task
        progress = max(share, 1.0) if self.adapted else share
        curriculum = Curriculum.at(progress, task.curriculum, task.walker, self.from_scratch)
        if self.knows_gait:
            curriculum = Curriculum(foresight=curriculum.foresight, locks=curriculum.locks)
        self.bodies.follow(curriculum)
        self.episodes.demands.freedom = curriculum.freedom
        self.command.timing_freedom = curriculum.timing
        self._observed.clear()

    def state_dict(self) -> Arrays:
        """Return the live arrays that the episodes need to go on exactly, under the names that checkpoints store."""
        arrays: Arrays = {"tick": self.tick}
        if self.teacher and self._motor_commands:
            arrays |= {"demand": self.teacher.demand, "stillness": self._motor_commands.stillness}
        parts = {
            "bodies": self.bodies.arrays() | self.command.arrays() | self.control.arrays(),
            "bodies.senses": self.senses.line.arrays(),
            "judge": vars(self.previous),
            "episodes": self.episodes.arrays(),
        }
        parts |= {f"ledger.{agent}": buffer.arrays() for agent, buffer in self._buffers.items()}
        parts |= {f"script.{agent}": policy.arrays() for agent, policy in self.policies.items()}
        if self.coverage:
            parts["coverage"] = self.coverage.arrays()
        return arrays | nested(parts)

    def load_state_dict(self, state: Arrays) -> None:
        """Go on from the arrays of a `state_dict`. Raise an `ExoError`, and change nothing, if any is missing."""
        live = self.state_dict()
        if missing := [name for name in live if name not in state]:
            raise ExoError(f"The checkpoint's episodes cannot go on, since it lacks {', '.join(missing)}.")
        # The physics must first be set up for the stored patients and motors. Its own arrays are then overwritten.
        self.episodes.fitted[:] = state["episodes.fitted"]
        self._admit(self.bodies.everyone, Patient.from_arrays(under("bodies.patients", state)))
        for name, array in live.items():
            array[...] = state[name]
        self._lay_ground(self.bodies.everyone)
        self._observed.clear()

    def _acting(self) -> list[str]:
        """Return the agents whose turn it is at this tick, whether they learn or not."""
        tick = int(self.tick)
        return [agent for agent, period in self.task.periods.items() if tick % period == 0]

    def _observation(self, observer: str) -> np.ndarray:
        """Return what `walker`, `exo` or `critic` sees, as (walker, input)."""
        if observer not in self._observed:
            if observer == "critic":
                privileged = [self._critic_group(self.state())] if self._critic_group else []
                self._observed[observer] = np.hstack([self._observation("walker"), *privileged])
            else:
                group = self._walker_group if observer == "walker" else self._exo_group
                self._observed[observer] = group(self.state())
        return self._observed[observer]

    def _admit(self, ids: np.ndarray, patients: Patient) -> None:
        """Set up these walkers' physics, servos and motors for these patients."""
        self.bodies.admit(ids, patients)
        self.control.resize(self.bodies.patients)
        if self.task.motorised:
            self.bodies.fit_motors(ids, self.episodes.fitted[ids])

    def _lay_ground(self, ids: np.ndarray) -> None:
        """Put the ground of their courses under these walkers, if they are on any."""
        if self.task.reference.courses:
            self.bodies.physics.lay_ground(ids, self.command.slabs[ids])

    def _judge_step(self, state: State) -> None:
        """Score the walker's step that has just ended, and find whose episodes are `done`."""
        with np.errstate(invalid="ignore", over="ignore"):  # a walker that has diverged holds NaN
            speed_error = state.velocity[:, 0] - state.target.velocity[:, 0]
            self.command.note_speed_error(speed_error, self.task.period("walker"))
            self.bodies.update_drives(self.task.period("walker"))
            self.score(state)
            self.previous.action[:] = state.action
            self.previous.command[:] = state.device_command
            self.previous.support[:] = state.support  # it is found from the previous velocity, so it comes first
            self.previous.velocity[:] = state.velocity[:, 2]
            self.previous.feet[:] = self.bodies.physics.feet
        self.done[:] = self.failed
        if not self.endless:
            self.done |= self.episodes.timed_out(int(self.tick)) | self.command.finished()

    def _restart_ended(self) -> None:
        """Note how the episodes that are `done` ended, and begin the next ones."""
        self.episodes.note_failures(self.command.clock[self.failed])
        self.episodes.demands.note_falls(self.failed)
        if self.coverage:
            self.coverage.end(self.done, completed=self.done & ~self.failed & self.command.finished())
        ids = np.flatnonzero(self.done)
        self.begin(ids, *self.episodes.draw(ids))

    def _rests_while_standing(self) -> bool:
        """Return whether the exo agent is taught to give nothing to a wearer who stands, as one for a clinic is."""
        device = self.task.device
        return self.task.population.examined and device is not None and not device.control.help_in_standing

    def _describe_agents(self) -> None:
        """Make each agent's observation group, its spec and its buffer of transitions."""
        task = self.task
        state = self.state()
        self._walker_group = ObservationGroup(task.walker_observations, state)
        privileged = task.critic_observations
        self._critic_group = ObservationGroup(privileged, state) if privileged else None
        seen_by_critics = [group for group in (self._walker_group, self._critic_group) if group]
        self._specs = {
            "walker": self._walker_group.spec(task.body.driven_names, seen_by_critics, task.period("walker"))
        }
        if motors := self.bodies.device:
            period = task.period("exo")
            self._exo_group = ObservationGroup(task.exo_observations, state)
            self._specs["exo"] = replace(
                self._exo_group.spec(motors.coordinates, seen_by_critics, period),
                lead_steps=round(motors.lag / period),
                action_scale=task.agent.action_scale,
            )
            self._motor_commands = MotorCommands(task, self._specs["exo"], self.bodies, self.episodes.fitted)
        self._buffers = {agent: TransitionBuffer(self.count, spec) for agent, spec in self._specs.items()}

    def _state_maker(self) -> Callable[[], State]:
        """Return a function that makes a `State` of the live arrays."""
        task = self.task
        bodies = self.bodies
        return partial(
            State,
            count=self.count,
            body=task.body,
            reference=task.reference,
            settings=task.walker,
            period=task.period("walker"),
            patients=read_only(bodies.patients),
            strength=read_only(bodies.strength),
            lent=read_only(bodies.lent),
            slowing=read_only(bodies.slowing),
            tone=read_only(bodies.tone),
            findings=read_only(bodies.findings),
            action=read_only(self.control.action),
            earlier_action=read_only(self.control.earlier_action),
            asked=read_only(self.control.moments),
            servo_gains=read_only(self.control.packed.gains),
            previous=read_only(self.previous),
            push=read_only(bodies.push),
            metronome=read_only(self.episodes.demands.cadence),
            age=read_only(self.episodes.age),
            device_torques=read_only(bodies.device_torque),
            device_command=read_only(bodies.device_command),
            fitted_motors=read_only(self.episodes.fitted),
            drives=bodies.drives,
            physics=bodies.physics,
            command=self.command,
            load_model=lambda: bodies.load_model,
            read_senses=self.senses.read,
            read_sensors=bodies.sensors.readings if bodies.device else list,
        )
