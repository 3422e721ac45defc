"""The trained networks of one condition, with what they were trained to read."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from exo.agents import AgentSpec, nested, under
from exo.body.model import EVERYDAY, HEALTHY, preset_files
from exo.device.guard import Guard
from exo.envs.coverage import assumed
from exo.envs.env import WalkingEnv
from exo.errors import ExoError
from exo.files import asset_folder
from exo.recording.migrations.settings import upgraded_policy_settings
from exo.rl.checkpoint import Checkpoint
from exo.rl.policy import MlpPolicy, Weights
from exo.setup.some_motors import for_some_motors, may_go

LIKE_MYOLEG = "_like_myoleg"
"""Ends the name of a bundled copy that was fine-tuned to carry over to MyoLeg."""


def bundle_path(model: str, condition: str, like_myoleg: bool = False, everyday: bool = False) -> Path:
    """Of a preset, on the rigid body or the everyday one. Few have a healthy walker of their own."""
    name = f"{condition}{LIKE_MYOLEG * like_myoleg}.safetensors"
    if model in preset_files():
        own = preset_files()[model].with_suffix("") / (EVERYDAY * everyday) / name
        if condition != "healthy" or own.is_file():
            return own
    return asset_folder("models") / HEALTHY / (EVERYDAY * everyday) / "policies" / name


def bundled_walker(everyday: bool = False) -> "Policies":
    return Policies.load(bundle_path(HEALTHY, "healthy", everyday=everyday))


class GuardedAgent(MlpPolicy):
    def __init__(self, spec: AgentSpec, weights: Weights, guard: Guard, command: np.ndarray) -> None:
        """`command` is the motors' own live array."""
        super().__init__(spec, weights)
        self.guard, self._command = guard, command

    def act(self, observation: np.ndarray) -> np.ndarray:
        readings, scale = self.guard.readings(observation, self._command), self.spec.action_scale
        return self.guard(readings, super().act(observation) * scale) / scale


@dataclass(frozen=True)
class Policies:
    weights: dict[str, Weights]
    """For each agent, its `actor` and perhaps its `critic`."""
    inputs: dict[str, list[str]]
    outputs: dict[str, list[str]]
    samples: int
    """All the training behind them."""
    max_torque: float = 0.0
    """The `action_scale` that the exo agent was trained with, under the name that checkpoints store."""
    extra: dict[str, float] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What they were last trained for: see `trained_for.settings_of`."""
    privileged: list[str] = field(default_factory=list)
    """What the critics read after the walker's inputs."""
    met: dict[str, list[float]] = field(default_factory=dict)
    """The range of each of the exo agent's readings in training: see `Coverage`."""

    @classmethod
    def of(cls, env: WalkingEnv, weights: Mapping[str, Weights], samples: int) -> "Policies":
        inputs = {agent: list(env.spec(agent).inputs) for agent in weights}
        outputs = {agent: list(env.spec(agent).outputs) for agent in weights}
        walker, scale = env.spec("walker"), env.task.agent.action_scale if env.task.motorised else 0.0
        privileged = list(walker.critic_inputs[len(walker.inputs) :])
        met = env.coverage.met() if env.coverage else {}
        return cls(dict(weights), inputs, outputs, samples, scale, privileged=privileged, met=met)

    @classmethod
    def load(cls, path: Path) -> "Policies":
        return cls.from_checkpoint(Checkpoint.load(path))

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> "Policies":
        info = checkpoint.info["policies"]
        weights = {agent: under(agent, checkpoint.arrays) for agent in info["inputs"]}
        settings = upgraded_policy_settings(checkpoint.info.get("settings", {}), info["inputs"].get("walker", ()))
        return cls(weights, **info, settings=settings)

    def to_checkpoint(self) -> Checkpoint:
        apart = ("weights", "settings", *(name for name in ("privileged", "met") if not vars(self)[name]))
        info = {name: value for name, value in vars(self).items() if name not in apart}
        return Checkpoint(nested(self.weights), {"policies": info, "settings": dict(self.settings)})

    @property
    def digest(self) -> str:
        """Of the weights."""
        weights = self.weights
        arrays = (weights[agent][name] for agent in sorted(weights) for name in sorted(weights[agent]))
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that decide which of its sensors' frames the exo agent reads."""
        frames = {name.partition(".")[0] for name in self.inputs.get("exo", ()) if name.startswith("frame")}
        return {"exo.frames": len(frames) or 1, "exo.history": self.settings.get("exo.history", 0.0)}

    def with_exo_agent(self, other: "Policies") -> "Policies":
        """This walker, with the other's exo agent."""
        names = ("weights", "inputs", "outputs")
        parts = {name: vars(self)[name] | {"exo": vars(other)[name]["exo"]} for name in names}
        settings = {**self.settings, **other.reading}
        return replace(self, max_torque=other.max_torque, met=other.met, settings=settings, **parts)

    def actor(self, agent: str, env: WalkingEnv) -> MlpPolicy:
        """The agent's mean action. A changed torque limit clips its torques, and does not scale them."""
        spec, actor, trained = env.spec(agent), under("actor", self.weights[agent]), self.inputs[agent]
        absent = set(trained) - set(spec.inputs) - may_go(trained, self.outputs[agent], spec)
        if differing := sorted(absent | (set(spec.inputs) - {*trained, *spec.dormant})):
            raise ExoError(
                f"The {agent} policy was trained to move {', '.join(self.outputs[agent])}, and these settings change "
                f"what it reads, such as {differing[0]}. Train one for them, or name the --terms that it had."
            )
        if set(trained) - set(spec.inputs):
            actor, trained = for_some_motors(actor, trained, self.outputs[agent], spec), list(spec.inputs)
        actor["0.weight"] = actor["0.weight"] @ _matching(trained, spec.inputs)
        if agent != "exo" or not env.task.device:
            return MlpPolicy(spec, actor)
        if (history := self.reading["exo.history"]) != env.task.agent.history:
            raise ExoError(
                f"exo.history is {env.task.agent.history:g}, but the exo agent was trained with {history:g}."
            )
        ratio, last = np.float32(self.max_torque / spec.action_scale), len(actor) // 2 - 1
        commands = np.array([name.startswith("last_command") for name in spec.inputs])
        actor["0.weight"] = actor["0.weight"] / np.where(commands, ratio, np.float32(1))
        actor |= {name: actor[name] * ratio for name in (f"{last}.weight", f"{last}.bias")}
        guard = Guard.of(env.task.device, env.task.body, spec, assumed(env.task, spec) | self.met)
        return GuardedAgent(spec, actor, guard, env.bodies.device_command)

    def walker_for(self, spec: AgentSpec) -> Weights:
        """The walker's networks, matched by name to another body's inputs and joints. What is new starts at 0."""
        if len(spec.views) == 1 and list(spec.outputs) != self.outputs["walker"]:
            raise ExoError("A body that is not symmetric cannot start from another's walker: add --from-scratch.")

        def own_side(names: list[str]) -> list[str]:
            return [name for name in names if len(spec.views) == 1 or not name.endswith("_l")]

        weights = dict(self.weights["walker"])
        last = len(under("actor", weights)) // 2 - 1
        weights["actor.0.weight"] = weights["actor.0.weight"] @ _matching(self.inputs["walker"], spec.inputs)
        critic_inputs = self.inputs["walker"] + self.privileged
        weights["critic.0.weight"] = weights["critic.0.weight"] @ _matching(critic_inputs, spec.critic_inputs)
        for name in (f"actor.{last}.weight", f"actor.{last}.bias"):
            weights[name] = _matching(own_side(list(spec.outputs)), own_side(self.outputs["walker"])) @ weights[name]
        return weights


def _matching(rows: Sequence[str], columns: Sequence[str]) -> np.ndarray:
    return np.equal.outer(rows, columns).astype(np.float32)
