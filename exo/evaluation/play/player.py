"""A trained walker to watch, whose strength, task and motors can be changed while it walks.

A slider is its group's f0, all told, as a share of the healthy. A muscle in several moved groups follows the lowest,
and a moved slider holds for each new patient until it is reset. Speed changes at 0.7 m/s², and slope at 4° a second.
"""

from dataclasses import fields
from typing import Any

import numpy as np

from exo.agents import Policy
from exo.body.body import GROUPS, Body
from exo.envs.task import Task
from exo.errors import ExoError, check_range, unknown
from exo.evaluation.play.film import snapshot
from exo.evaluation.trained import Trained
from exo.setup.setup import EVALUATION
from exo.viz.scene.picture import Instant, Scene
from exo.viz.scene.video import Shot

RANGES = {"speed": (0, 2.2), "slope": (-15, 15), "push": (0, 5000)}
TILT_DEG_S = 4.0


class Strengths:
    """A slider for each muscle group: its muscles' f0 together, as a share of the healthy."""

    def __init__(self, body: Body, f0: np.ndarray) -> None:
        self.groups = {group: shares for group, shares in zip(GROUPS, body.group_shares, strict=True) if shares.any()}
        self.original, self.moved = f0.copy(), dict[str, float]()

    @property
    def sliders(self) -> dict[str, float]:
        f0 = self.f0
        return {group: round(float(shares @ f0), 6) for group, shares in self.groups.items()}

    @property
    def f0(self) -> np.ndarray:
        """A muscle in several groups that were moved follows the lowest."""
        asked = [
            np.where(self.groups[group] > 0, self._at(group, value), np.inf) for group, value in self.moved.items()
        ]
        lowest = np.min([np.full_like(self.original, np.inf), *asked], axis=0)
        return np.where(np.isfinite(lowest), lowest, self.original)

    def _at(self, group: str, value: float) -> np.ndarray:
        """Lowering it scales the muscles. Raising it heals them, so that at 1 all are healthy."""
        own = self.groups[group] @ self.original
        if value <= own or own >= 1:
            return self.original * (value / own if own else 0)
        healed = (min(value, 1) - own) / (1 - own)
        return (self.original + healed * (1 - self.original)) * max(value, 1)


class Switch(Policy):
    """A policy whose commands can be cut. It goes on running, so that it is in step when they come back."""

    def __init__(self, policy: Policy) -> None:
        self.on, self._policy = True, policy

    def act(self, observation: np.ndarray) -> np.ndarray:
        return self._policy.act(observation) * self.on

    def reset(self, ids: np.ndarray) -> None:
        self._policy.reset(ids)


class Player:
    """The first body is the one shown. It starts as episode 0 of an evaluation with this seed does."""

    def __init__(self, trained: Trained, condition: str, seed: int, bodies: int = 1, restarts: bool = False) -> None:
        threads = min(bodies, trained.setup.config.cores)
        seconds = trained.setup.config.evaluation.seconds if trained.setup.model.clinic else np.inf  # of a whole walk
        env = self.env = trained.make_env(condition, bodies, (EVALUATION, seed), seconds=seconds, threads=threads)
        env.endless = env.task.reference.cyclic or not restarts
        self._switch = Switch(env.policies["exo"]) if condition == "assisted" and env.task.motorised else None
        if self._switch:
            env.policies["exo"] = self._switch
        env.restart(0)
        env.score()
        self.scene, self.frame = scene_of(env.task), snapshot(env)
        self.falls: list[float] = []
        """When they came. Without `restarts`, the walker stays as it fell."""
        self._restarts, self._rng = restarts, np.random.default_rng(seed)
        self._slope: float | None = None
        """That of the slider, once it has been moved."""
        self._strengths = Strengths(env.task.body, env.bodies.patients.f0[0])
        env.on_step = self._note_fall

    @property
    def time(self) -> float:
        return int(self.env.tick) * self.env.task.walker.timestep

    @property
    def stopped(self) -> bool:
        return bool(self.falls) and not self._restarts

    @property
    def controls(self) -> dict[str, Any]:
        env = self.env
        speed = float(env.episodes.demands.speed()[0]) if env.task.reference.gaits else None
        task = {"speed": speed, "slope": float(env.bodies.patients.slope[0]) if self._slope is None else self._slope}
        return {"strength": self._strengths.sliders, "motors": self._switch and self._switch.on} | task

    def walk_until(self, time: float) -> None:
        env, falls = self.env, len(self.falls)
        while self.time < time - env.task.walker.timestep / 2 and not self.stopped:
            env.step()
            env.settle()
            if env.done[0]:  # it may now be another patient
                self._strengths.original = env.bodies.patients.f0[0].copy()
            if self._strengths.moved and env.done.any():
                env.bodies.set_f0(self._strengths.f0)
            self._tilt_floor()
        if not self.stopped:
            self.frame = snapshot(env) | {"fell": len(self.falls) > falls}

    def shot(self) -> Shot:
        instant = Instant(*(np.array(self.frame[field.name]) for field in fields(Instant)))
        return Shot(instant, f"Fell at {self.falls[0]:.1f} s" if self.stopped else f"{self.time:.1f} s")

    def control(self, name: str, value: Any) -> None:
        """Set `motors`, `speed`, `slope` or a group's strength; `reset` those; or `push` with so many newtons."""
        env, own = self.env, ["slope", "push", *["speed"] * bool(self.env.task.reference.gaits)]
        if name == "motors" and self._switch:
            if not isinstance(value, bool):
                raise ExoError(f"motors is {value!r}, but must be true or false.")
            self._switch.on = value
        elif name in own:
            check_range(name, value, *RANGES[name])
            if name == "slope":
                self._slope = float(value)
            elif name == "speed":
                env.episodes.demands.hold(value)
            else:
                env.episodes.push_now(value, self._rng)
        elif name == "reset":
            self._strengths.moved.clear()
            env.bodies.set_f0(self._strengths.f0)
        elif name in self._strengths.groups:
            check_range(f"The strength of {name}", value, 0, 10)
            self._strengths.moved[name] = float(value)
            self.env.bodies.set_f0(self._strengths.f0)
        else:
            raise unknown("control", name, [*self._strengths.groups, "reset", *own, *["motors"] * bool(self._switch)])

    def _tilt_floor(self) -> None:
        """A little at a time, as a treadmill does."""
        bodies, most = self.env.bodies, TILT_DEG_S * self.env.task.period("walker")
        if self._slope is None or self.env.tick % self.env.task.periods["walker"]:
            return
        if (change := np.clip(self._slope - bodies.patients.slope, -most, most)).any():
            bodies.set_slope(bodies.patients.slope + change)

    def _note_fall(self, _: object) -> None:
        if self.env.failed[0]:
            self.falls.append(self.time)


def scene_of(task: Task) -> Scene:
    worn = [device for device in (task.device, task.orthosis) if device]
    coordinates = list(dict.fromkeys(name for device in worn for name in device.coordinates))
    return Scene(task.body, coordinates, task.device.max_torque if task.device else 0.0)
