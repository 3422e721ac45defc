"""One round of one trial: from a checkpoint, its own or another's, to the next. Nothing here knows of Ray.

A copy takes its donor's weights, optimiser moments and adapted learning rate. Observations have fixed scales, so there
is no running normaliser to lose. A change of optimiser drops the moments.
"""

import time
from dataclasses import replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from exo.recording.history import History, history_of, with_history
from exo.rl.checkpoint import Checkpoint
from exo.setup.setup import SELECTION
from exo.studies.tuning.search import Row, Search
from exo.studies.tuning.space import Point
from exo.training.envs import mean_rewards, scoring_env
from exo.training.stage import Stage

UPDATES_APART = 10**9
"""An update's number seeds its noise, so each trial counts from a number of its own."""


class Trial(Stage):
    """A stage whose settings, the size of an update among them, may have been others until now."""

    def __init__(self, search: Search, point: Point) -> None:
        super().__init__(search.setup_at(point), search.stage, search.start, scheduled=0)
        self.search, self.point, self.trained, self.history = search, point, 0, History()

    @property
    def samples(self) -> int:
        return self.trained

    def to_checkpoint(self) -> Checkpoint:
        return with_history(super().to_checkpoint(), self.history)

    def take_over(self, checkpoint: Checkpoint) -> None:
        """Weights and optimiser come along, and so do the episodes unless the environment has changed."""
        now, before = self.setup.config, self.search.setup_at(checkpoint.info["log"][-1]["point"]).config
        if replace(before, ppo=now.ppo) != now or before.ppo.bodies != now.ppo.bodies:
            checkpoint = checkpoint.without("trainer.source")
        if before.ppo.optimiser != now.ppo.optimiser:  # one's moments mean nothing to the other
            moments = [name for name in checkpoint.arrays if ".optimiser." in name and not name.endswith(".steering")]
            checkpoint = replace(checkpoint, arrays={k: x for k, x in checkpoint.arrays.items() if k not in moments})
        self.restore(checkpoint)
        self.trained, self.history = checkpoint.info["log"][-1]["trained"], history_of(checkpoint)

    def score(self) -> float:
        """Mean reward without noise on fixed episodes, by the reward that the search was given, not by its own."""
        given, tune = self.search.setup.config, self.search.tune
        setup = self.setup.with_config(
            reward=given.reward, reward_weights=given.reward_weights, reward_shape=given.reward_shape
        )
        seconds = setup.reference.playable(tune.score_seconds)
        env = scoring_env(setup, self.name, self.policies(), tune.score_episodes, (SELECTION, given.seed), seconds)
        return float(np.nan_to_num(mean_rewards(env, seconds).mean()))


def train_round(search: Search, number: int, point: Point, donor: Checkpoint | None = None) -> Row:
    """The schedule follows the samples that this trial has spent, so a copy neither adds to them nor saves any."""
    own, trial = search.last(number), Trial(search, point)
    log = own.info["log"] if own else []
    if source := donor or own:
        trial.take_over(source)
    size, spent = trial.update_samples, log[-1]["samples"] if log else 0
    torch.set_num_threads(1)
    with threadpool_limits(1):
        rows = []
        while spent + size <= search.samples * (len(log) + 1) // search.tune.rounds:
            progress = min(1.0, spent / max(1, search.samples - size))
            figures = trial.runner.update(number * UPDATES_APART + trial.updates, progress)
            trial.updates, trial.trained, spent = trial.updates + 1, trial.trained + size, spent + size
            rows.append({"samples": trial.trained} | figures)
        score = rows[-1]["selection_reward"] = trial.score()
    trial.history += rows
    trial.best = replace(trial.policies(), extra={"score": score, "chosen_at": trial.trained})
    row = {"trial": number, "round": len(log) + 1, "score": score, "samples": spent, "trained": trial.trained}
    row |= {"copied_from": donor and donor.info["log"][-1]["trial"], "time": time.time(), "point": dict(point)}
    checkpoint = trial.to_checkpoint()
    replace(checkpoint, info=checkpoint.info | {"log": [*log, row]}).save(search.last_path(number))
    return row
