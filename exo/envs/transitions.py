"""What happens between two actions of one agent.

Rewards are paid and episodes end at the walker's steps. The exo agent acts at its own rate, so one of its transitions
may span many of those steps, or only part of one.
"""

import numpy as np

from exo.agents import AgentSpec, Arrays, Transition

STORED_AS = {
    "done": "ended",
    "truncated": "timed_out",
    "final_critic_observation": "final_state",
    "teacher_action": "lesson",
}
"""The names under which a checkpoint stores these fields of a `Transition`."""


class TransitionBuffer:
    """Gathers one agent's open transition for each walker: all that has come of its last action so far."""

    def __init__(self, count: int, spec: AgentSpec) -> None:
        self._steps = np.zeros(count)
        """How many of the walker's steps the open transition's reward is the sum of."""
        self._latest_reward = np.zeros(count)
        """The reward of the walker's latest step, or 0 if this episode has had none."""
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

    def add(
        self,
        reward: np.ndarray,
        done: np.ndarray,
        failed: np.ndarray,
        observations: tuple[np.ndarray, np.ndarray] | None,
    ) -> None:
        """Add one of the walker's steps. What comes after an episode's end belongs to the next one, and is left out.

        Args:
            reward: What this agent earned in the step, for each walker.
            done: Whose episodes ended with it, in any way.
            failed: Whose ended by a failure.
            observations: What the actor and the critic see now, or None if no final observation is needed.
        """
        transition = self._open
        is_going = ~transition.done
        ends_now = done & is_going
        transition.reward += reward * is_going
        self._steps += is_going
        self._latest_reward[:] = np.where(done, 0, reward)
        transition.done |= ends_now
        transition.truncated |= ends_now & ~failed
        if observations:
            of_actor, of_critic = observations
            transition.final_observation[ends_now] = of_actor[ends_now]
            transition.final_critic_observation[ends_now] = of_critic[ends_now]

    def invalidate(self, diverged: np.ndarray) -> None:
        """Mark the open transitions of the walkers whose simulation has diverged, so that nothing learns from them."""
        self._open.valid &= ~diverged

    def pop(self) -> Transition:
        """Return the open transition, and open the next.

        Its reward is the mean over the walker's steps in it. If none has ended in it, it is the latest step's.
        """
        transition = Transition(**{name: array.copy() for name, array in vars(self._open).items()})
        mean_reward = transition.reward / np.maximum(self._steps, 1)
        transition.reward = np.where(self._steps > 0, mean_reward, self._latest_reward)
        self._reopen(slice(None))
        return transition

    def clear(self, ids: np.ndarray) -> None:
        """Forget all that has happened to these walkers."""
        self._reopen(ids)
        self._latest_reward[ids] = 0

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        fields = {STORED_AS.get(name, name): array for name, array in vars(self._open).items()}
        return fields | {"entries": self._steps, "latest": self._latest_reward}

    def _reopen(self, ids: np.ndarray | slice) -> None:
        self._steps[ids] = 0
        self._open.reward[ids] = 0
        self._open.done[ids] = False
        self._open.truncated[ids] = False
        self._open.valid[ids] = True
