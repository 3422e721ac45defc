"""The interface between the simulation and the learning algorithm, so that neither needs to know more of the other.

An agent is something that observes and acts at its own rate: the walker, or the exoskeleton ("exo"). While it learns
it has two networks. Its actor chooses the actions, and its critic, which may see more, judges how good a state is.
Many bodies are simulated at once, and the first axis of an array of observations, actions or outcomes is the body.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

Arrays = dict[str, np.ndarray]
"""Arrays by name. Dots in a name group them, as in `walker.actor.0.weight`."""


@dataclass(frozen=True)
class AgentSpec:
    """What an agent observes and does, and how often.

    One network serves both sides of the body, as in the symmetric network of Abdolhosseini et al. (2019). It reads
    each view of the observation in turn: the body as it is, and its mirror image. View `v` is
    `observation[views[v]] * signs[v]`.
    """

    inputs: tuple[str, ...]
    """The name of each number that the actor observes."""
    scales: np.ndarray
    """Of shape (inputs,). An observation is each input, in SI units and radians, times its fixed scale."""
    outputs: tuple[str, ...]
    """The name of each number in an action."""
    views: np.ndarray
    """Of shape (views, inputs): which number of the observation each view puts at each of the network's inputs."""
    signs: np.ndarray
    """Of shape (views, inputs): -1 where a view reverses that number, and 1 elsewhere."""
    mix: np.ndarray
    """The matrix that turns the network's outputs for all the views, laid end to end, into the action. Its shape is
    (views × the network's outputs, outputs)."""
    critic_inputs: tuple[str, ...]
    """The name of each number that the critic observes."""
    dormant: tuple[str, ...]
    """Inputs that a policy can do without. Their weights start at 0, so that giving them values later does no harm."""
    period: float
    """The time between two actions, in s."""
    lead_steps: int = 0
    """How many of the agent's steps its teacher must look ahead, to make up for the actuator's lag."""
    action_scale: float = 1.0
    """What an action of 1 commands. For the exo agent it is in Nm."""


@dataclass
class Transition:
    """What came of an agent's last action, in each body. An array has shape (bodies,) unless it says otherwise."""

    reward: np.ndarray
    """The reward for the step."""
    done: np.ndarray
    """True where the episode ended, for any reason."""
    truncated: np.ndarray
    """True where it ended without failing, as when time ran out. What would have followed then still has a value."""
    valid: np.ndarray
    """False where the simulation diverged, so that nothing may be learnt from the step."""
    final_observation: np.ndarray
    """What the actor would have seen next, of shape (bodies, inputs). Only the rows that are `done` count."""
    final_critic_observation: np.ndarray
    """The same for the critic, of shape (bodies, critic's inputs)."""
    teacher_action: np.ndarray
    """What the agent's teacher, which guides its early learning, would have done. Its shape is (bodies, outputs)."""
    resting: np.ndarray
    """True where the agent should have done nothing."""


class Policy:
    """The base of whatever acts for an agent without learning: a trained network, or a written controller."""

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Map observations of shape (bodies, inputs) to actions of shape (bodies, outputs)."""
        raise NotImplementedError

    def reset(self, ids: np.ndarray) -> None:
        """Forget what is remembered of the bodies with these indices, which begin a new episode."""

    def arrays(self) -> Arrays:
        """Return the arrays that hold the policy's memory, and not copies: a checkpoint is restored into them."""
        return {}


class Environment(Protocol):
    """A batch of bodies in which agents act at their own rates. A body whose episode ends starts another at once.

    To run it, `observe` and `act` for each agent that is `due`, and `advance`. Then take the `transition` of each agent
    that is `due` again.
    """

    count: int
    """The number of bodies."""
    rng: np.random.Generator
    """The source of the environment's random draws. The caller may replace it."""

    def spec(self, agent: str) -> AgentSpec:
        """Return what an agent observes and does."""

    def due(self) -> list[str]:
        """Return the learning agents that must act before the next `advance`."""

    def observe(self, agent: str) -> tuple[np.ndarray, np.ndarray]:
        """Return what the actor sees and what the critic sees, each with a row for each body."""

    def act(self, agent: str, action: np.ndarray) -> None:
        """Set an agent's action, of shape (bodies, outputs). It holds until the agent is next due."""

    def advance(self) -> float:
        """Simulate until some agent is due, and return the seconds that passed."""

    def transition(self, agent: str) -> Transition:
        """Return what came of the last action of an agent that is now due."""

    def set_progress(self, share: float) -> None:
        """Set how far the curricula, which make the task harder as training goes on, have come, from 0 to 1."""

    def statistics(self) -> dict[str, float]:
        """Return figures for the training log, over the time since the last call."""

    def state_dict(self) -> Arrays:
        """Return all that is needed to go on exactly from this instant."""

    def load_state_dict(self, state: Arrays) -> None:
        """Go on from what `state_dict` returned."""


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays with `prefix` and a dot before each name."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays whose names begin with `prefix` and a dot, with that taken off. It undoes `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def nested(groups: dict[str, Arrays]) -> Arrays:
    """Return the arrays of all the groups together, each `prefixed` by its group's name."""
    arrays: Arrays = {}
    for prefix, group in groups.items():
        arrays |= prefixed(prefix, group)
    return arrays
