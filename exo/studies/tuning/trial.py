"""Train one round of one trial of a search, from one checkpoint to the next. Nothing here knows of Ray.

A trial is one of the trainings that a search compares. A round starts from the trial's own last checkpoint, or from
that of a stronger trial, its donor. It takes the donor's weights, optimiser moments and adapted learning rate.
Observations have fixed scales, so there is no running normaliser to carry over.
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

UPDATE_NUMBERS_PER_TRIAL = 10**9
"""An update's number seeds its noise. So that trials differ in their noise, each numbers its updates from its own
multiple of this."""


class Trial(Stage):
    """The stage that a search tunes, under the settings at one point of its space, for the length of one round.

    Attributes:
        trained_samples: The samples that its weights have learnt from. Earlier rounds may have had updates of another
            size, so this cannot be worked out from the number of updates.
        history: The training log of all those updates.
    """

    def __init__(self, search: Search, point: Point) -> None:
        setup = search.setup_at(point)
        scheduled_updates = search.samples // setup.config.ppo.update_samples
        super().__init__(setup, search.stage, search.start, scheduled_updates)
        self.search = search
        self.trained_samples = 0
        self.history = History()

    @property
    def samples(self) -> int:
        """The samples that the weights have learnt from, in this trial and in those that it copied."""
        return self.trained_samples

    def to_checkpoint(self) -> Checkpoint:
        """Return the stage's checkpoint, with the training log inside."""
        return with_history(super().to_checkpoint(), self.history)

    def take_over(self, checkpoint: Checkpoint) -> None:
        """Go on from the checkpoint of any trial's round, which may have had other settings.

        The episodes go on only if the environment is the same, and the optimiser's moments only if the optimiser is.
        """
        last_round = checkpoint.info["log"][-1]
        config = self.setup.config
        earlier = self.search.setup_at(last_round["point"]).config
        only_ppo_differs = replace(earlier, ppo=config.ppo) == config
        if not only_ppo_differs or earlier.ppo.bodies != config.ppo.bodies:
            checkpoint = checkpoint.without("trainer.source")  # the episodes under way
        if earlier.ppo.optimiser != config.ppo.optimiser:
            checkpoint = _without_moments(checkpoint)
        self.restore(checkpoint)
        self.trained_samples = last_round["trained"]
        self.history = history_of(checkpoint)

    def train(self, number: int, spent: int, until: int) -> int:
        """Make as many updates as fit in a part of the trial's budget, and return how much of that is then spent.

        The schedules follow the budget, and not the weights, so copying another trial moves them neither way.

        Args:
            number: The trial's number.
            spent: The samples that the trial has spent so far.
            until: The most that it may have spent afterwards.
        """
        spent_before_last_update = max(1, self.search.samples - self.update_samples)
        while spent + self.update_samples <= until:
            progress = min(1.0, spent / spent_before_last_update)
            spent += self.update_samples
            self.trained_samples += self.update_samples
            self.history.append(self.update_at(number * UPDATE_NUMBERS_PER_TRIAL + self.updates, progress))
        return spent

    def score(self) -> float:
        """Return the walker's mean reward with no noise, on episodes that are the same for every trial and round.

        The reward is the one that the search was given. By its own, a trial would win by lowering its penalties.
        """
        given, tune = self.search.setup.config, self.search.tune
        setup = self.setup.with_config(
            reward=given.reward, reward_weights=given.reward_weights, reward_shape=given.reward_shape
        )
        seconds = setup.reference.playable(tune.score_seconds)
        env = scoring_env(setup, self.condition, self.policies(), tune.score_episodes, (SELECTION, given.seed), seconds)
        return float(np.nan_to_num(mean_rewards(env, seconds).mean()))


def train_round(search: Search, number: int, point: Point, donor: Checkpoint | None = None) -> Row:
    """Train and score a trial's next round, save its checkpoint, and return the round's row of the log.

    Args:
        search: The search that the trial belongs to.
        number: The trial's number.
        point: The point of the search space whose settings the round trains under.
        donor: Another trial's checkpoint, to go on from in place of this trial's own.
    """
    last_checkpoint = search.last(number)
    log = last_checkpoint.info["log"] if last_checkpoint else []
    trial = Trial(search, point)
    if donor:
        trial.take_over(donor)
    elif last_checkpoint:
        trial.take_over(last_checkpoint)

    round_number = len(log) + 1
    spent = log[-1]["samples"] if log else 0
    torch.set_num_threads(1)  # each trial has one core
    with threadpool_limits(1):
        spent = trial.train(number, spent, until=search.samples * round_number // search.tune.rounds)
        score = trial.score()
    trial.history.amend({"selection_reward": score})
    trial.best = replace(trial.policies(), extra={"score": score, "chosen_at": trial.samples})

    row = {
        "trial": number,
        "round": round_number,
        "score": score,
        "samples": spent,
        "trained": trial.samples,
        "copied_from": donor.info["log"][-1]["trial"] if donor else None,
        "time": time.time(),
        "point": dict(point),
    }
    checkpoint = trial.to_checkpoint()
    replace(checkpoint, info=checkpoint.info | {"log": [*log, row]}).save(search.last_path(number))
    return row


def _without_moments(checkpoint: Checkpoint) -> Checkpoint:
    """Return the checkpoint with nothing of its optimisers but `steering`, the adapted factor of the learning rate."""
    arrays = {
        name: array
        for name, array in checkpoint.arrays.items()
        if ".optimiser." not in name or name.endswith(".steering")
    }
    return replace(checkpoint, arrays=arrays)
