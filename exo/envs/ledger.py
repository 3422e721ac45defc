"""What happens between two actions of one agent, which may span many of the walker's steps, or part of one."""

from dataclasses import fields

import numpy as np

from exo.agents import AgentSpec, Outcome


class Ledger:
    def __init__(self, count: int, spec: AgentSpec) -> None:
        self._entries, self._latest = np.zeros((2, count))
        self._open = Outcome(
            reward=np.zeros(count),
            ended=np.zeros(count, bool),
            timed_out=np.zeros(count, bool),
            valid=np.ones(count, bool),
            final_observation=np.zeros((count, len(spec.inputs)), np.float32),
            final_state=np.zeros((count, spec.critic_inputs), np.float32),
            lesson=np.zeros((count, len(spec.outputs)), np.float32),
        )

    def credit(self, reward: np.ndarray) -> None:
        """What comes after an episode's end belongs to the next one, and is left out."""
        self._open.reward += reward * ~self._open.ended
        self._entries += ~self._open.ended
        self._latest[:] = reward

    def end(self, ended: np.ndarray, timed_out: np.ndarray, seen: tuple[np.ndarray, np.ndarray] | None) -> None:
        first = ended & ~self._open.ended
        self._open.ended |= first
        self._latest[ended] = 0
        self._open.timed_out |= first & timed_out
        if seen:
            self._open.final_observation[first], self._open.final_state[first] = seen[0][first], seen[1][first]

    def void(self, diverged: np.ndarray) -> None:
        self._open.valid &= ~diverged

    def close(self) -> Outcome:
        """The mean reward since the last call; or the latest, for an agent quicker than the walker."""
        outcome = Outcome(**{field.name: getattr(self._open, field.name).copy() for field in fields(Outcome)})
        outcome.reward = np.where(self._entries > 0, outcome.reward / np.maximum(self._entries, 1), self._latest)
        self._reopen(slice(None))
        return outcome

    def clear(self, ids: np.ndarray) -> None:
        """Forget all that these bodies have earned."""
        self._reopen(ids)
        self._latest[ids] = 0

    def arrays(self) -> dict[str, np.ndarray]:
        return vars(self._open) | {"entries": self._entries, "latest": self._latest}

    def _reopen(self, ids: np.ndarray | slice) -> None:
        self._open.reward[ids] = self._entries[ids] = self._open.ended[ids] = self._open.timed_out[ids] = 0
        self._open.valid[ids] = True
