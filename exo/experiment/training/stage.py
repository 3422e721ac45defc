"""Train one stage of a run, keeping its best policies and all that is needed to go on from where it stopped."""

import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from exo.agents import nested, under
from exo.experiment.mismatch import settings_of
from exo.experiment.policies import Policies
from exo.experiment.setup import SELECTION, TRAINING, Setup
from exo.experiment.training.envs import mean_rewards, scoring_env, training_env
from exo.experiment.training.plan import Plan
from exo.experiment.training.progress import Progress, take_frames
from exo.recording.checkpoints import load_latest, save_latest
from exo.recording.history import History, history_of, with_history
from exo.recording.layout import Layout
from exo.recording.tensorboard import TensorBoardLog
from exo.rl.checkpoint import Checkpoint
from exo.rl.policy import Weights, fresh_weights
from exo.rl.rollout import Collector
from exo.rl.runner import Runner, Schedule

CHECKPOINT_S = 30.0
SCRATCH = Schedule(std=(0.24, 0.06), lr_scale=(1.3, 0.5))
WARM = Schedule(std=(0.13, 0.07), lr_scale=(1.2, 0.4))
EXO = Schedule(std=(0.12, 0.06), lr_scale=(1.2, 0.2), adaptive_lr=False, teacher_weight=30.0)
SELECTION_EPISODES, SELECTION_S = 48, 6.0
SELECTIONS, MOST_UPDATES_BETWEEN_SELECTIONS = 4, 200


class Stage:
    """All conditions share their training seeds, so that they differ in the device alone."""

    def __init__(self, setup: Setup, name: str, start: Policies | None, scheduled: int, threads: int = 1) -> None:
        config = setup.config
        self.setup, self.name, self.scheduled = setup, name, scheduled
        self.updates, self.history, self.update_samples = 0, History(), config.ppo.bodies * config.ppo.horizon
        self.best: Policies | None = None
        self._before, self._settings = start.samples if start else 0, settings_of(setup, name)
        if start and name != "healthy":
            self._settings["healthy_walker"] = start.digest
        seed = (TRAINING, config.seed, name != "healthy")
        make_env = partial(training_env, setup, name, start)
        env = self.env = make_env(seed, 1 if config.workers else config.ppo.bodies, threads)
        self.workers = None
        if config.workers:
            from exo.rl.distributed import Workers  # it loads Ray

            self.workers = Workers(partial(make_env, threads=1), seed, config.ppo.bodies, config.workers)
        specs = {agent: env.spec(agent) for agent in env.task.periods}
        rng = np.random.default_rng([*seed, 0, 4])
        walker = start.walker_for(specs["walker"]) if start else fresh_weights(specs["walker"], config.ppo.hidden, rng)
        self._first: dict[str, Weights] = {"walker": walker}
        schedules = {"walker": WARM if start else SCRATCH}
        if "exo" in specs and "exo" not in env.policies:
            actor = under("actor", fresh_weights(specs["exo"], config.ppo.hidden, rng))
            self._first["exo"] = nested({"actor": actor, "critic": under("critic", walker)})
            schedules["exo"] = EXO if config.exo.teacher else replace(EXO, teacher_weight=0.0)
        schedules = {agent: schedule for agent, schedule in schedules.items() if agent not in env.policies}
        seconds = config.ppo.horizon * specs["walker"].period
        self.runner = Runner(self.workers or Collector(env), specs, schedules, config.ppo, seed, seconds)
        self.runner.start_from(self._first)

    @property
    def samples(self) -> int:
        return self.updates * self.update_samples

    def update(self) -> dict[str, float]:
        row = self.runner.update(self.updates, min(1.0, self.updates / max(1, self.scheduled - 1)))
        self.updates += 1
        return {"samples": self.samples} | row

    def policies(self) -> Policies:
        policies = Policies.of(self.env, self._first | self.runner.weights(), self._before + self.samples)
        return replace(policies, settings=self._settings)

    def frames(self) -> list[dict]:
        return (self.workers.ask(take_frames) or []) if self.workers else take_frames(self.env)

    def selection_due(self) -> bool:
        """A few times in the second half of the schedule, when every curriculum has ended, and as often beyond it."""
        gap = min(max(8, self.scheduled // (2 * SELECTIONS)), MOST_UPDATES_BETWEEN_SELECTIONS)
        return 2 * self.updates > self.scheduled and (self.scheduled - self.updates) % gap == 0

    def select(self) -> float:
        """Score the present policies without noise, and keep them if they are the best so far."""
        policies, config = self.policies(), self.setup.config
        seconds = self.setup.reference.playable(min(SELECTION_S, config.walker.episode_seconds))
        count = min(SELECTION_EPISODES, config.ppo.bodies)
        env = scoring_env(self.setup, self.name, policies, count, (SELECTION, config.seed), seconds)
        score = float(mean_rewards(env, seconds).mean())
        if self.best is None or score >= self.best.extra["score"]:
            self.best = replace(policies, extra={"score": score, "chosen_at": self.samples})
        self.best = replace(self.best, samples=policies.samples)
        return score

    def to_checkpoint(self) -> Checkpoint:
        present, best = self.policies().to_checkpoint(), self.best and self.best.to_checkpoint()
        arrays = present.arrays | nested({"trainer": self.runner.state_dict(), "best": best.arrays if best else {}})
        info = present.info | {"updates": self.updates, "best": best and best.info}
        info["workers"] = self.setup.config.workers
        return with_history(Checkpoint(deepcopy(arrays), info), self.history)  # the state's arrays are live

    def restore(self, checkpoint: Checkpoint) -> None:
        if checkpoint.info.get("workers", 0) != self.setup.config.workers:
            checkpoint = checkpoint.without("trainer.source")  # the bodies are shared out anew, in new episodes
        self.updates, self.history = checkpoint.info["updates"], history_of(checkpoint)
        self.runner.start_from(Policies.from_checkpoint(checkpoint).weights)
        self.runner.load_state_dict(under("trainer", checkpoint.arrays))
        if checkpoint.info["best"]:
            self.best = Policies.from_checkpoint(Checkpoint(under("best", checkpoint.arrays), checkpoint.info["best"]))


def train_stage(run: Path, name: str, threads: int, watched: bool, stopping: Callable[[], bool]) -> Iterator[Progress]:
    """Go on with a stage of a run until it is done or `stopping` says so, yielding after each update."""
    setup, budget, paths = Setup.load(run), Plan.load(run).stages[name], Layout(run)
    start = None if name == "healthy" and setup.config.from_scratch else Policies.load(paths.start(name))
    stage, board = Stage(setup, name, start, budget.scheduled, threads), TensorBoardLog(paths.tensorboard(name))
    if checkpoint := load_latest(paths.stage(name)):
        stage.restore(checkpoint)
    if watched:
        stage.frames()
    torch.set_num_threads(threads)
    saved_at, saved_updates = time.monotonic(), stage.updates

    def save() -> None:
        if stage.updates > saved_updates:
            save_latest(stage.to_checkpoint(), paths.stage(name))
        if stage.best:
            stage.best.to_checkpoint().save(paths.best(name))

    with threadpool_limits(1, "blas"):
        while stage.updates < budget.updates and not stopping():
            row = stage.update()
            if stage.selection_due() or stage.updates == budget.updates:
                row["selection_reward"] = stage.select()
            stage.history.append(row)
            board.add(stage.samples, row)
            yield Progress(name, row, stage.frames() if watched else [], setup.config.seed)
            if time.monotonic() - saved_at > CHECKPOINT_S:
                save()
                saved_at, saved_updates = time.monotonic(), stage.updates
    save()
    if stage.workers:
        stage.workers.close()
