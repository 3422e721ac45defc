"""One agent of a `WalkingEnv`, behind Gymnasium's interfaces for a batch of environments and for a single one.

The simulation restarts an episode in the step in which it ends, and Gymnasium expects that in the step after. So
`BatchEnv` keeps the final observation and figures of each episode that has ended, and shows those until then.
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from exo.agents import Arrays, Transition, nested, under
from exo.envs.actions import ACTION_LIMIT
from exo.envs.env import WalkingEnv
from exo.envs.observations import LIMIT
from exo.errors import ExoError
from exo.sim.metabolism import resting_w_kg


class BatchEnv(VectorEnv):
    """A batch of walkers as one vector environment, in which the caller acts for one agent.

    Actions lie between -1 and 1. A walker whose episode has ended starts the next one in the following step.

    At the end of a step, `info` holds:
        reward_terms: The value of each term of the reward, from 0 to 1.
        metabolic_w_kg: The gross metabolic power.
        net_metabolic_w_kg: The same, less that of rest.
        effort: The muscles' mean squared activation.
        speed_m_s: The pelvis's forward speed.
        end_reason: Empty while the episode goes on. Then it is `fell`, `diverged`, `tracking_error`, `time_out`,
            `clip_end`, `off_course` on stairs or at a chair, or the name of a user's termination.
    """

    def __init__(self, simulation: WalkingEnv, agent: str, draw: Callable[[Arrays], np.ndarray] | None) -> None:
        """Wrap a simulation.

        Args:
            simulation: The environment. Any other agent in it must be given a policy before the first step.
            agent: The one that the caller acts for: `walker` or `exo`.
            draw: Makes an image from one walker's `State.pose`. With None, nothing is rendered.
        """
        spec = simulation.spec(agent)
        simulation.observe_falls = True
        simulation.on_step = self._note_ends
        self.simulation = simulation
        self.agent = agent
        self.num_envs = simulation.count

        self.metadata = {
            "autoreset_mode": AutoresetMode.NEXT_STEP,
            "render_modes": ["rgb_array"],
            "render_fps": 1 / spec.period,
        }
        self.render_mode = "rgb_array" if draw else None
        self._draw = draw

        self.observation_names = spec.inputs
        self.action_names = spec.outputs
        self.single_observation_space = Box(-LIMIT, LIMIT, (len(spec.inputs),), np.float32)
        self.single_action_space = Box(-1, 1, (len(spec.outputs),), np.float32)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

        self._done = np.zeros(self.num_envs, bool)
        """Whose episodes ended in the last step."""
        self._final_observation = np.zeros((self.num_envs, len(spec.inputs)), np.float32)
        self._final_figures: Arrays = {}
        """The `_present_figures` as they were when those episodes ended."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """Begin new episodes, and return the observation and an empty `info`.

        With `options={"reset_mask": mask}`, the walkers outside the mask go on as they were.
        """
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool or not mask.any():
            raise ExoError(f"reset_mask must be an array of {self.num_envs} booleans, with at least one true.")
        super().reset(seed=seed)
        if mask.all():
            return self.restart(self.np_random), {}
        if seed is not None:
            self._reseed(self.np_random)
        self.simulation.reset(np.flatnonzero(mask))
        self._done &= ~mask
        return self._observe(), {}

    def restart(self, rng: np.random.Generator) -> np.ndarray:
        """Begin new episodes for every walker, with all their chance drawn from `rng`, and return the observation."""
        self._reseed(rng)
        self._done[:] = False
        self.simulation.rng = rng
        self.simulation.restart(0)
        return self._observe()

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        """Take one of the agent's steps, and return the observation, reward, terminated, truncated and `info`.

        A walker whose episode ended in the step before ignores its action, earns 0, and gives its first observation.
        """
        is_starting = self._done.copy()
        transition = self.transition(actions)
        if is_starting.any():
            self.simulation.reset(np.flatnonzero(is_starting))
        self._done &= ~is_starting
        self._final_observation = transition.final_observation
        truncated = self._done & transition.truncated
        terminated = self._done & ~truncated
        reward = np.where(is_starting, 0, transition.reward)
        return self._observe(), reward, terminated, truncated, _with_masks(self.info())

    def transition(self, actions: np.ndarray) -> Transition:
        """Take one of the agent's steps, and return what came of it. The episodes that ended have already restarted."""
        simulation = self.simulation
        actions = np.asarray(actions, float)
        if actions.shape != self.action_space.shape or not np.isfinite(actions).all():
            names = self.action_names
            raise ExoError(f"Each action must be {len(names)} finite numbers: {', '.join(names)}.")
        if self.agent == "walker":
            actions = actions * ACTION_LIMIT
        self._done[:] = False
        simulation.act(self.agent, actions)
        simulation.advance()
        while not simulation.due():
            simulation.advance()
        return simulation.transition(self.agent)

    def info(self) -> dict[str, Any]:
        """Return each walker's figures at the end of the last step, or at the end of the episode that ended in it."""
        figures = self._latest_figures()
        return under("info", figures) | {"reward_terms": under("reward", figures)}

    def render(self) -> Any:
        """Return a tuple with an image of each walker, or None if there is no render mode."""
        if not self._draw:
            return None
        poses = under("pose", self._latest_figures())
        images = []
        for row in range(self.num_envs):
            images.append(self._draw({name: values[row] for name, values in poses.items()}))
        return tuple(images)

    def _present_figures(self) -> Arrays:
        """Return all that `info` and `render` need of the simulation as it is, under `info.`, `reward.` and `pose.`."""
        simulation = self.simulation
        task = simulation.task
        state = simulation.state()
        with np.errstate(invalid="ignore", over="ignore"):  # a walker that has diverged holds NaN
            gross_w_kg = state.metabolic_power / state.mass
        info = {
            "metabolic_w_kg": gross_w_kg,
            "net_metabolic_w_kg": gross_w_kg - resting_w_kg(task.body, task.walker.energy),
            "effort": state.effort,
            "speed_m_s": state.velocity[:, 0],
            "end_reason": np.full(self.num_envs, "", object),
        }
        # An episode that is younger than the latest reward has earned none yet.
        ticks_since_reward = simulation.tick % task.periods["walker"]
        has_reward = simulation.episodes.age > ticks_since_reward
        terms = {name: values * has_reward for name, values in simulation.rewards[self.agent].items()}
        del terms["total"]
        return nested({"info": info, "reward": terms, "pose": state.pose() if self._draw else {}})

    def _latest_figures(self) -> Arrays:
        """Return the present figures, but the final ones for each walker whose episode ended in the last step."""
        figures = {name: values.copy() for name, values in self._present_figures().items()}
        for name, final in self._final_figures.items():
            figures[name][self._done] = final[self._done]
        return figures

    def _note_ends(self, simulation: WalkingEnv) -> None:
        """Keep the figures of the episodes that have just ended, before the simulation restarts them."""
        is_ending = simulation.done & ~self._done
        if not is_ending.any():
            return
        by_reason = simulation.terminations | {"clip_end": simulation.command.finished() & is_ending}
        first_reason = np.select(list(by_reason.values()), list(by_reason), default="time_out")
        self._final_figures = self._latest_figures()
        self._final_figures["info.end_reason"][is_ending] = first_reason[is_ending]
        self._done |= is_ending

    def _observe(self) -> np.ndarray:
        observation, _ = self.simulation.observe(self.agent)
        return np.where(self._done[:, None], self._final_observation, observation)

    def _reseed(self, rng: np.random.Generator) -> None:
        """Make the episodes to come those of a new stream. Its first number, which marks it as training's, stays."""
        episodes = self.simulation.episodes
        episodes.stream = (episodes.stream[0], int(rng.integers(2**31)))
        episodes.begun[...] = 0


class SingleEnv(gymnasium.Env):
    """A `BatchEnv` of one walker, as an ordinary Gymnasium environment."""

    def __init__(self, batch: BatchEnv) -> None:
        self.batch = batch
        self.render_mode = batch.render_mode
        self.metadata = {name: value for name, value in batch.metadata.items() if name.startswith("render")}
        self.observation_space = batch.single_observation_space
        self.action_space = batch.single_action_space
        self.observation_names = batch.observation_names
        self.action_names = batch.action_names

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        """Begin a new episode, and return its first observation and an empty `info`."""
        super().reset(seed=seed)
        return self.batch.restart(self.np_random)[0], {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        """Take one of the agent's steps, and return the observation, reward, terminated, truncated and `info`."""
        observation, reward, terminated, truncated, info = self.batch.step(np.asarray(action)[None])
        return observation[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), split_info(info)[0]

    def render(self) -> np.ndarray | None:  # type: ignore[override]
        """Return an image of the walker, or None if there is no render mode."""
        images = self.batch.render()
        return images[0] if images else None


def split_info(info: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a batch's `info` as a dictionary of plain values for each walker, without Gymnasium's masks."""
    columns = {}
    for key, values in info.items():
        if not key.startswith("_"):
            columns[key] = split_info(values) if isinstance(values, dict) else values.tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _with_masks(info: dict[str, Any]) -> dict[str, Any]:
    """Return `info` with Gymnasium's mask `_KEY` beside each entry, which says who has it. Here every walker does."""
    count = len(next(iter(info.values())))
    everyone = np.ones(count, bool)
    entries = {key: _with_masks(value) if isinstance(value, dict) else value for key, value in info.items()}
    return entries | {f"_{key}": everyone for key in info}
