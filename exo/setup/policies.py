"""The trained networks of one condition, with what they were trained to read, and where the bundled ones lie."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from exo.agents import AgentSpec, nested, under
from exo.body.presets import FOLDERS, HEALTHY, benjasim_folder, preset_files
from exo.device.guard import Guard
from exo.envs.bodies import Bodies
from exo.envs.coverage import assumed
from exo.envs.env import WalkingEnv
from exo.errors import ExoError
from exo.recording.migrations.settings import upgraded_policy_settings
from exo.rl.checkpoint import Checkpoint
from exo.rl.policy import MlpPolicy, Weights
from exo.setup.some_motors import for_some_motors, inputs_that_may_go

LIKE_MYOLEG = "_like_myoleg"
"""Ends the name of a bundled copy that was fine-tuned to carry over to MyoLeg."""


def bundle_path(model: str, condition: str, kind: str, like_myoleg: bool = False, activity: str = "walk") -> Path:
    """Return the file of a preset's bundled policies for a condition, on the body of this `Body.kind`.

    A preset that has no healthy walker of its own, as most have not, walks with benjaSIM's.
    """
    if activity != "walk":
        return bundle_path(model, f"{activity}_{condition}", kind)
    name = f"{condition}{LIKE_MYOLEG if like_myoleg else ''}.safetensors"
    if model in preset_files():
        path = preset_files()[model].with_suffix("") / FOLDERS[kind] / name
        if condition != "healthy" or path.is_file():
            return path
    return benjasim_folder(kind) / "policies" / name


def walker_path(kind: str, gait: str = "any_speed", activity: str = "walk") -> Path:
    """Return the file of benjaSIM's healthy walker, for a `Body.kind` and a recipe's `gait`.

    The everyday body has one that walks at any speed, one that imitates, and one for each other `task.activity`. Each
    other body has one.
    """
    if activity != "walk":
        return bundle_path(HEALTHY, activity, kind)
    imitates = kind == "everyday" and gait != "any_speed"
    return bundle_path(HEALTHY, "imitating" if imitates else "healthy", kind)


def bundled_walker(kind: str, gait: str = "any_speed", activity: str = "walk") -> "Policies":
    """Return the walker in the file of `walker_path`."""
    return Policies.load(walker_path(kind, gait, activity))


class GuardedAgent(MlpPolicy):
    """A trained exo agent whose torques pass through the guard, which fades them where its readings are unfamiliar."""

    def __init__(self, spec: AgentSpec, weights: Weights, guard: Guard, bodies: Bodies) -> None:
        """`bodies` are those whose motors it commands."""
        super().__init__(spec, weights)
        self.guard, self._bodies = guard, bodies

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Return the guarded actions, of shape (bodies, motors), in units of the agent's `action_scale`."""
        readings, scale = self.guard.readings(observation, self._bodies.device_command), self._bodies.nm_an_action
        return self.guard(readings, super().act(observation) * scale) / scale


@dataclass(frozen=True)
class Policies:
    """The networks of the walker, and of the exo agent if one was trained. Dictionaries are by agent."""

    weights: dict[str, Weights]
    """Each agent's `actor`, and perhaps its `critic`."""
    inputs: dict[str, list[str]]
    """The name of each input of its actor."""
    outputs: dict[str, list[str]]
    """The coordinate that each of its actions moves."""
    samples: int
    """All the training behind them."""
    max_torque: float = 0.0
    """The `action_scale` that the exo agent was trained with, in Nm, under the name that checkpoints store."""
    extra: dict[str, float] = field(default_factory=dict)
    """For a stage's best checkpoint, its `score`, and the samples that it was `chosen_at`."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """What they were last trained for: see `trained_for.settings_of`."""
    privileged: list[str] = field(default_factory=list)
    """The names of what the critics read after the walker's inputs."""
    met: dict[str, list[float]] = field(default_factory=dict)
    """The range of each of the exo agent's readings in training: see `Coverage`."""

    @classmethod
    def of(cls, env: WalkingEnv, weights: Mapping[str, Weights], samples: int) -> "Policies":
        """Return the policies that have these weights, and were trained in this environment."""
        walker = env.spec("walker")
        return cls(
            weights=dict(weights),
            inputs={agent: list(env.spec(agent).inputs) for agent in weights},
            outputs={agent: list(env.spec(agent).outputs) for agent in weights},
            samples=samples,
            max_torque=env.task.agent.action_scale if env.task.motorised else 0.0,
            privileged=list(walker.critic_inputs[len(walker.inputs) :]),
            met=env.coverage.met() if env.coverage else {},
        )

    @classmethod
    def load(cls, path: Path) -> "Policies":
        """Return the policies in a .safetensors file."""
        return cls.from_checkpoint(Checkpoint.load(path))

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint) -> "Policies":
        """Return the policies of a checkpoint, without whatever else it holds."""
        info = checkpoint.info["policies"]
        weights = {agent: under(agent, checkpoint.arrays) for agent in info["inputs"]}
        settings = upgraded_policy_settings(checkpoint.info.get("settings", {}), info["inputs"].get("walker", ()))
        return cls(weights, **info, settings=settings)

    def to_checkpoint(self) -> Checkpoint:
        """Return a checkpoint that holds just these policies."""
        info = {name: value for name, value in vars(self).items() if name not in ("weights", "settings")}
        for name in ("privileged", "met"):
            if not info[name]:
                del info[name]
        return Checkpoint(nested(self.weights), {"policies": info, "settings": dict(self.settings)})

    @property
    def digest(self) -> str:
        """A hash of all the weights."""
        digest = hashlib.sha256()
        for agent in sorted(self.weights):
            for name in sorted(self.weights[agent]):
                digest.update(self.weights[agent][name].tobytes())
        return digest.hexdigest()

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that decide which of its sensors' past readings the exo agent sees, by dotted name."""
        frames = {name.partition(".")[0] for name in self.inputs.get("exo", ()) if name.startswith("frame")}
        return {"exo.frames": len(frames) or 1, "exo.history": self.settings.get("exo.history", 0.0)}

    def with_exo_agent(self, other: "Policies") -> "Policies":
        """Return this walker, with the other's exo agent."""
        return replace(
            self,
            weights=self.weights | {"exo": other.weights["exo"]},
            inputs=self.inputs | {"exo": other.inputs["exo"]},
            outputs=self.outputs | {"exo": other.outputs["exo"]},
            max_torque=other.max_torque,
            met=other.met,
            settings={**self.settings, **other.reading},
        )

    def actor(self, agent: str, env: WalkingEnv) -> MlpPolicy:
        """Return the policy that gives an agent's mean action in this environment, with no noise.

        Its inputs are matched to the environment's by name. A changed torque limit clips the exo agent's torques, and
        does not scale them.

        Raises:
            ExoError: If the environment lacks an input that it needs, or has one that it cannot do without.
        """
        spec, inputs, outputs = env.spec(agent), self.inputs[agent], self.outputs[agent]
        actor = under("actor", self.weights[agent])
        absent = set(inputs) - set(spec.inputs)
        unknown_to_it = set(spec.inputs) - {*inputs, *spec.dormant}
        if differing := sorted((absent - inputs_that_may_go(inputs, outputs, spec)) | unknown_to_it):
            raise ExoError(
                f"The {agent} policy was trained to move {', '.join(outputs)}, and these settings change "
                f"what it reads, such as {differing[0]}. Train one for them, or name the --terms that it had."
            )
        if absent:
            actor, inputs = for_some_motors(actor, inputs, outputs, spec), list(spec.inputs)
        actor["0.weight"] = actor["0.weight"] @ _matching(inputs, spec.inputs)
        if agent == "exo" and env.task.device:
            return self._guarded(actor, env)
        return MlpPolicy(spec, actor)

    def walker_for(self, spec: AgentSpec) -> Weights:
        """Return the walker's networks, matched by name to another body's inputs and joints. New weights are 0."""
        symmetric = len(spec.views) > 1
        if not symmetric and list(spec.outputs) != self.outputs["walker"]:
            raise ExoError("A body that is not symmetric cannot start from another's walker: add --from-scratch.")

        def of_the_network(coordinates: Sequence[str]) -> list[str]:
            """A symmetric body's network gives only the right leg's actions. Its mirror image gives the left's."""
            return [name for name in coordinates if not (symmetric and name.endswith("_l"))]

        weights = dict(self.weights["walker"])
        critic_inputs = self.inputs["walker"] + self.privileged
        weights["actor.0.weight"] = weights["actor.0.weight"] @ _matching(self.inputs["walker"], spec.inputs)
        weights["critic.0.weight"] = weights["critic.0.weight"] @ _matching(critic_inputs, spec.critic_inputs)
        to_new_outputs = _matching(of_the_network(spec.outputs), of_the_network(self.outputs["walker"]))
        last = _last_layer(under("actor", weights))
        for name in (f"actor.{last}.weight", f"actor.{last}.bias"):
            weights[name] = to_new_outputs @ weights[name]
        return weights

    def _guarded(self, actor: Weights, env: WalkingEnv) -> GuardedAgent:
        """Return the exo agent behind its guard, with its actions in the environment's unit of torque."""
        task, spec = env.task, env.spec("exo")
        assert task.device
        history = self.reading["exo.history"]
        if history != task.agent.history:
            raise ExoError(f"exo.history is {task.agent.history:g}, but the exo agent was trained with {history:g}.")
        ratio = np.float32(self.max_torque / spec.action_scale)
        reads_its_command = np.array([name.startswith("last_command") for name in spec.inputs])
        actor["0.weight"] = actor["0.weight"] / np.where(reads_its_command, ratio, np.float32(1))
        last = _last_layer(actor)
        actor |= {name: actor[name] * ratio for name in (f"{last}.weight", f"{last}.bias")}
        guard = Guard.of(task.device, task.body, spec, assumed(task, spec) | self.met)
        return GuardedAgent(spec, actor, guard, env.bodies)


def _last_layer(network: Weights) -> int:
    """Return the number of a network's last layer. Each layer has a weight and a bias."""
    return len(network) // 2 - 1


def _matching(rows: Sequence[str], columns: Sequence[str]) -> np.ndarray:
    """Return the matrix that has 1 where a row's name is a column's, and otherwise 0."""
    return np.equal.outer(rows, columns).astype(np.float32)
