"""The figures that an environment adds to the training log: its rewards, and how many episodes failed."""

from collections import defaultdict

import numpy as np

from exo.agents import Arrays


class StepLog:
    """Gathers what came of each of the walker's steps, until it is asked for a summary."""

    def __init__(self) -> None:
        self._rewards: dict[str, list[np.ndarray]] = defaultdict(list)
        self._falls = 0
        self._diverged = 0

    def add(self, rewards: Arrays, failed: np.ndarray, finite: np.ndarray) -> None:
        """Record one step. Every array has an entry for each walker.

        Args:
            rewards: The walker's `total` reward, and the value of each term.
            failed: Whose episodes failed in the step.
            finite: Whose simulations have not diverged.
        """
        for name, values in rewards.items():
            self._rewards[name].append(values)
        self._falls += int(np.count_nonzero(failed & finite))
        self._diverged += int(np.count_nonzero(~finite))

    def summary(self) -> dict[str, float]:
        """Return the log's columns for the steps so far, or nothing if there were none.

        They are the lowest, mean and highest of the walkers' mean rewards, each term's mean, and the failures' counts.
        """
        if not self._rewards:
            return {}
        by_term = {name: np.array(steps) for name, steps in self._rewards.items()}
        by_walker = by_term.pop("total").mean(0)
        return {
            "reward_min": float(by_walker.min()),
            "reward_mean": float(by_walker.mean()),
            "reward_max": float(by_walker.max()),
            **{f"reward.{name}": float(values.mean()) for name, values in by_term.items()},
            "falls": self._falls,
            "diverged": self._diverged,
        }
