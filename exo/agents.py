"""What the environment and the learner tell each other about an agent. Neither needs to know more of the other."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class AgentSpec:
    inputs: tuple[str, ...]
    scales: np.ndarray
    """An observation is each input, in SI units and radians, times its fixed scale."""
    outputs: tuple[str, ...]
    views: np.ndarray
    signs: np.ndarray
    """One network reads each view, `observation[views[v]] * signs[v]`: the body as it is, and its mirror image.
    This is the symmetric network of Abdolhosseini et al. (2019)."""
    mix: np.ndarray
    """Turns the network's outputs for all the views, end to end, into the action."""
    critic_inputs: tuple[str, ...]
    dormant: tuple[str, ...]
    """Inputs that a policy can do without. Their weights start at 0, so that waking them does no harm."""
    period: float
    """Seconds between actions."""
    lead_steps: int = 0
    """How many steps a teacher must look ahead, to make up for the actuator's lag."""
    action_scale: float = 1.0
    """What an action of 1 commands: for the exo agent, in Nm."""


@dataclass
class Transition:
    """What came of each body's last action."""

    reward: np.ndarray
    done: np.ndarray
    truncated: np.ndarray
    """Done without failing: what would have followed still counts."""
    valid: np.ndarray
    """False where the simulation diverged."""
    final_observation: np.ndarray
    final_critic_observation: np.ndarray
    """What the actor and the critic would have seen next, in the rows that are done."""
    teacher_action: np.ndarray
    resting: np.ndarray
    """Where it should have done nothing."""


class Policy:
    """An agent that does not learn, over a batch of bodies: a trained network or a controller."""

    def act(self, observation: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def reset(self, ids: np.ndarray) -> None:
        """These bodies begin a new episode."""

    def arrays(self) -> Arrays:
        """Its memory, as live arrays, so that a checkpoint can save and restore it."""
        return {}


class Environment(Protocol):
    """A batch of bodies in which agents act at their own rates. A body whose episode ends starts another at once."""

    count: int
    rng: np.random.Generator

    def spec(self, agent: str) -> AgentSpec: ...

    def due(self) -> list[str]:
        """The learners that must act before the next `advance`."""

    def observe(self, agent: str) -> tuple[np.ndarray, np.ndarray]:
        """What the actor sees, and what its critic sees."""

    def act(self, agent: str, action: np.ndarray) -> None: ...

    def advance(self) -> float:
        """Run until some agent is due, and give the seconds that passed."""

    def transition(self, agent: str) -> Transition: ...

    def set_progress(self, share: float) -> None:
        """How much of the stage is done, for curricula."""

    def statistics(self) -> dict[str, float]:
        """Figures for the log, since the last call."""

    def state_dict(self) -> Arrays: ...

    def load_state_dict(self, state: Arrays) -> None: ...


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def nested(groups: dict[str, Arrays]) -> Arrays:
    """Each group `prefixed` by its name."""
    return {f"{prefix}.{name}": array for prefix, arrays in groups.items() for name, array in arrays.items()}
