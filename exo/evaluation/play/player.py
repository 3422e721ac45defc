"""Walks one trained walker for someone to watch, and lets them change its strength, its task and its motors meanwhile.

The policy is not retrained for a change. A new speed is reached at 0.7 m/s², and a new slope at 4° a second.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from exo.agents import Policy
from exo.envs.task import Task
from exo.errors import ExoError, check_range, unknown
from exo.evaluation.play.film import snapshot
from exo.evaluation.play.strengths import Strengths
from exo.evaluation.trained import Trained
from exo.setup.setup import EVALUATION
from exo.viz.scene.picture import Instant, Scene
from exo.viz.scene.video import Shot

SPEED_RANGE_M_S = (0, 2.2)
"""The least and the greatest speed that can be asked for."""
SLOPE_RANGE_DEG = (-15, 15)
"""The steepest slopes, downhill and uphill, that can be asked for."""
PUSH_RANGE_N = (0, 5000)
"""The least and the greatest push that can be given."""
STRENGTH_RANGE = (0, 10)
"""The least and the greatest strength of a muscle group, as a share of the healthy group's."""
TILT_DEG_S = 4.0
"""How fast the floor tilts towards a new slope, in degrees a second."""


class Switch(Policy):
    """A policy whose commands can be switched off. It goes on running, so that it is in step when they come back.

    Attributes:
        on: Whether the commands reach the motors.
    """

    def __init__(self, policy: Policy) -> None:
        self.on = True
        self._policy = policy

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Return the policy's action, or zeros while the switch is off."""
        action = self._policy.act(observation)
        if self.on:
            return action
        return np.zeros_like(action)

    def reset(self, ids: np.ndarray) -> None:
        """Tell the policy that the bodies with these indices begin a new episode."""
        self._policy.reset(ids)


class Player:
    """One condition of a run, walking on demand. Only the first body of its batch is shown.

    Attributes:
        env: The environment that it walks in.
        scene: What draws the walker and its device.
        frame: The latest `snapshot` of the walker.
        falls: The time of each of its falls, in s.
    """

    def __init__(self, trained: Trained, condition: str, seed: int, bodies: int = 1, restarts: bool = False) -> None:
        """Put the walker at the start of its walk.

        Args:
            trained: The run's settings and policies.
            condition: The condition to walk, such as `assisted`.
            seed: The walker starts as episode 0 of an evaluation with this seed does.
            bodies: How many bodies to simulate.
            restarts: Whether a walker that falls begins a new episode. If not, it is shown as it fell.
        """
        config = trained.setup.config
        # A clinic's patient takes a whole walk, from setting off to stopping, so that walk must have a length.
        seconds = config.evaluation.seconds if trained.setup.model.draws_exams else np.inf
        env = trained.make_env(
            condition, bodies, (EVALUATION, seed), seconds=seconds, threads=min(bodies, config.cores)
        )
        env.endless = env.task.reference.cyclic or not restarts
        self._switch: Switch | None = None
        if condition == "assisted" and env.task.motorised:
            self._switch = Switch(env.policies["exo"])
            env.policies["exo"] = self._switch
        env.restart(0)
        env.score()  # so that the first frame has a reward

        self.env = env
        self.scene = scene_of(env.task)
        self.frame = snapshot(env)
        self.falls: list[float] = []
        self._restarts = restarts
        self._rng = np.random.default_rng(seed)
        self._target_slope: float | None = None  # in degrees, once its slider has been moved
        self._strengths = Strengths(env.task.body, env.bodies.patients.f0[0])
        env.on_step = self._note_fall

    @property
    def time(self) -> float:
        """Return how long it has walked, in simulated seconds, over all its episodes."""
        return int(self.env.tick) * self.env.task.walker.timestep

    @property
    def stopped(self) -> bool:
        """Return whether the walker has fallen, and will not start again."""
        return bool(self.falls) and not self._restarts

    @property
    def controls(self) -> dict[str, Any]:
        """Return where the live page's controls stand.

        Returns:
            The `strength` of each muscle group, whether the `motors` are on, the `speed` in m/s and the `slope` in
            degrees. `motors`, `speed` and `slope` are None where they cannot be changed.
        """
        env = self.env
        slope = self._target_slope
        if slope is None:
            slope = float(env.bodies.patients.slope_deg[0])
        return {
            "strength": self._strengths.sliders,
            "motors": self._switch.on if self._switch else None,
            "speed": float(env.episodes.demands.speed()[0]) if self._has_speed_control else None,
            "slope": None if self._is_on_a_course else slope,
        }

    def walk_until(self, time: float) -> None:
        """Simulate up to the physics step nearest to this time in seconds, and update `frame`."""
        env = self.env
        earlier_falls = len(self.falls)
        while self.time < time - env.task.walker.timestep / 2 and not self.stopped:
            env.step()
            env.settle()
            if env.done[0]:  # the new episode may be another patient's
                self._strengths.original = env.bodies.patients.f0[0].copy()
            if self._strengths.moved and env.done.any():
                env.bodies.set_f0(self._strengths.f0)
            self._tilt_floor()
        if not self.stopped:
            self.frame = snapshot(env) | {"fell": len(self.falls) > earlier_falls}

    def shot(self) -> Shot:
        """Return the latest frame as a video draws it, captioned with the time."""
        instant = Instant(*(np.array(self.frame[field.name]) for field in fields(Instant)))
        if self.stopped:
            what = "Failed" if self._is_on_a_course else "Fell"  # it may only have lagged behind
            return Shot(instant, f"{what} at {self.falls[0]:.1f} s")
        return Shot(instant, f"{self.time:.1f} s")

    def control(self, name: str, value: Any) -> None:
        """Apply one of the live page's controls.

        Args:
            name: `motors`, `speed`, `slope`, `push`, a muscle group, or `reset`, which undoes the groups' sliders.
            value: True or False for the motors, m/s for a speed, degrees for a slope, N for a push, and a share of the
                healthy strength for a group.

        Raises:
            ExoError: If this walker has no such control, or the value is not valid for it.
        """
        env = self.env
        if name == "motors" and self._switch:
            if not isinstance(value, bool):
                raise ExoError(f"motors is {value!r}, but must be true or false.")
            self._switch.on = value
        elif name == "speed" and self._has_speed_control:
            check_range(name, value, *SPEED_RANGE_M_S)
            env.episodes.demands.hold(value)
        elif name == "slope":
            check_range(name, value, *SLOPE_RANGE_DEG)
            self._target_slope = float(value)
        elif name == "push":
            check_range(name, value, *PUSH_RANGE_N)
            env.episodes.push_now(value, self._rng)
        elif name == "reset":
            self._strengths.moved.clear()
            env.bodies.set_f0(self._strengths.f0)
        elif name in self._strengths.groups:
            check_range(f"The strength of {name}", value, *STRENGTH_RANGE)
            self._strengths.moved[name] = float(value)
            env.bodies.set_f0(self._strengths.f0)
        else:
            raise unknown("control", name, self._control_names())

    @property
    def _has_speed_control(self) -> bool:
        """Return whether the reference motion has gaits at several speeds, so that the walker can be asked for one."""
        return bool(self.env.task.reference.gaits)

    @property
    def _is_on_a_course(self) -> bool:
        """Return whether the walker is on stairs or at a chair, which stand on level ground."""
        return bool(self.env.task.reference.courses)

    def _control_names(self) -> list[str]:
        names = [*self._strengths.groups, "reset", "push"]
        if not self._is_on_a_course:
            names.append("slope")
        if self._has_speed_control:
            names.append("speed")
        if self._switch:
            names.append("motors")
        return names

    def _tilt_floor(self) -> None:
        """Tilt the floor a little towards the slider's slope, as a treadmill does, once for each walker's action."""
        task = self.env.task
        if self._target_slope is None or self.env.tick % task.periods["walker"] != 0:
            return
        slopes = self.env.bodies.patients.slope_deg
        max_change = TILT_DEG_S * task.period("walker")
        change = np.clip(self._target_slope - slopes, -max_change, max_change)
        if change.any():
            self.env.bodies.set_slope(slopes + change)

    def _note_fall(self, _: object) -> None:
        """Record the time if the walker has just fallen. The environment calls this before it starts a new episode."""
        if self.env.failed[0]:
            self.falls.append(self.time)


def scene_of(task: Task) -> Scene:
    """Return the scene that draws a task's body, with the device and the orthosis that it wears."""
    coordinates = []
    for worn in (task.device, task.orthosis):
        if worn:
            coordinates += worn.coordinates
    max_torque = task.device.max_torque if task.device else 0.0
    return Scene(task.body, list(dict.fromkeys(coordinates)), max_torque)
