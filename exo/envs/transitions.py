"""What happens between two actions of one agent, which may span many of the walker's steps, or part of one."""

import numpy as np

from exo.agents import AgentSpec, Arrays, Transition

STORED_AS = {
    "done": "ended",
    "truncated": "timed_out",
    "final_critic_observation": "final_state",
    "teacher_action": "lesson",
}


class TransitionBuffer:
    def __init__(self, count: int, spec: AgentSpec) -> None:
        self._entries, self._latest = np.zeros((2, count))
        self._open = Transition(
            reward=np.zeros(count),
            done=np.zeros(count, bool),
            truncated=np.zeros(count, bool),
            valid=np.ones(count, bool),
            final_observation=np.zeros((count, len(spec.inputs)), np.float32),
            final_critic_observation=np.zeros((count, len(spec.critic_inputs)), np.float32),
            teacher_action=np.zeros((count, len(spec.outputs)), np.float32),
            resting=np.zeros(count, bool),
        )

    def add(self, reward: np.ndarray, done: np.ndarray, failed: np.ndarray, seen: tuple | None) -> None:
        """One step of the walker. What comes after an episode's end belongs to the next one, and is left out."""
        own, going = self._open, ~self._open.done
        own.reward += reward * going
        self._entries += going
        self._latest[:] = reward * ~done
        own.done |= (first := done & going)
        own.truncated |= first & ~failed
        if seen:
            own.final_observation[first], own.final_critic_observation[first] = seen[0][first], seen[1][first]

    def invalidate(self, diverged: np.ndarray) -> None:
        self._open.valid &= ~diverged

    def pop(self) -> Transition:
        """The mean reward since the last call; or the latest, for an agent quicker than the walker."""
        transition = Transition(**{name: array.copy() for name, array in vars(self._open).items()})
        transition.reward = np.where(self._entries > 0, transition.reward / np.maximum(self._entries, 1), self._latest)
        self._reopen(slice(None))
        return transition

    def clear(self, ids: np.ndarray) -> None:
        self._reopen(ids)
        self._latest[ids] = 0

    def arrays(self) -> Arrays:
        own = {STORED_AS.get(name, name): array for name, array in vars(self._open).items()}
        return own | {"entries": self._entries, "latest": self._latest}

    def _reopen(self, ids: np.ndarray | slice) -> None:
        self._open.reward[ids] = self._entries[ids] = self._open.done[ids] = self._open.truncated[ids] = 0
        self._open.valid[ids] = True
