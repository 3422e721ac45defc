"""Train one stage of a run, keeping its best policies and all that is needed to go on from where it stopped."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from exo.agents import prefixed, under
from exo.experiment.fit import settings_of
from exo.experiment.history import History
from exo.experiment.plan import Plan
from exo.experiment.policies import Policies
from exo.experiment.progress import Progress, take_frames
from exo.experiment.setup import SELECTION, TRAINING, Setup
from exo.experiment.trained import Trained, best_path
from exo.experiment.worlds import mean_reward, training_world
from exo.rl.board import Board
from exo.rl.checkpoint import Checkpoint, load_latest, save_latest
from exo.rl.collect import Collector
from exo.rl.policy import Weights
from exo.rl.trainer import Schedule, Trainer, fresh_weights

CHECKPOINT_S = 30.0
SCRATCH = Schedule(spread=(0.24, 0.06), pace=(1.3, 0.5))
WARM = Schedule(spread=(0.13, 0.07), pace=(1.2, 0.4))
EXO = Schedule(spread=(0.12, 0.06), pace=(1.2, 0.2), steered=False, teaching=30.0)
SELECTION_EPISODES, SELECTION_S = 48, 6.0
SELECTIONS, MOST_UPDATES_BETWEEN_SELECTIONS = 4, 200


class Stage:
    """All arms share their training seeds, so that they differ in the device alone."""

    def __init__(self, setup: Setup, name: str, start: Policies | None, scheduled: int, threads: int = 1) -> None:
        config = setup.config
        self.setup, self.name, self.scheduled = setup, name, scheduled
        self.updates, self.history = 0, History()
        self.best: Policies | None = None
        self._before, self._settings = start.samples if start else 0, settings_of(setup, name)
        if start and name != "healthy":
            self._settings["healthy_walker"] = start.digest
        seed = (TRAINING, config.seed, name != "healthy")
        make_world = partial(training_world, setup, name, start)
        world = self.world = make_world(seed, 1 if config.workers else config.ppo.bodies, threads)
        self.workers = None
        if config.workers:
            from exo.rl.workers import Workers  # it loads Ray

            self.workers = Workers(partial(make_world, threads=1), seed, config.ppo.bodies, config.workers)
        specs = {agent: world.spec(agent) for agent in world.periods}
        rng = np.random.default_rng([*seed, 0, 4])
        walker = start.walker_for(specs["walker"]) if start else fresh_weights(specs["walker"], config.ppo.hidden, rng)
        self._first: dict[str, Weights] = {"walker": walker}
        schedules = {"walker": WARM if start else SCRATCH}
        if "exo" in specs and "exo" not in world.scripts:
            actor = under("actor", fresh_weights(specs["exo"], config.ppo.hidden, rng))
            self._first["exo"] = prefixed("actor", actor) | prefixed("critic", under("critic", walker))
            schedules["exo"] = EXO if config.exo.teacher else replace(EXO, teaching=0.0)
        schedules = {agent: schedule for agent, schedule in schedules.items() if agent not in world.scripts}
        seconds = config.ppo.horizon * specs["walker"].period
        self.trainer = Trainer(
            self.workers or Collector(world), specs, self._first, schedules, config.ppo, seed, seconds
        )

    @property
    def samples(self) -> int:
        return self.updates * self.setup.config.ppo.bodies * self.setup.config.ppo.horizon

    def update(self) -> dict[str, float]:
        row = self.trainer.update(self.updates, min(1.0, self.updates / max(1, self.scheduled - 1)))
        self.updates += 1
        return {"samples": self.samples} | row

    def policies(self) -> Policies:
        policies = Policies.of(self.world, self._first | self.trainer.weights(), self._before + self.samples)
        return replace(policies, settings=self._settings)

    def frames(self) -> list[dict]:
        return (self.workers.ask(take_frames) or []) if self.workers else take_frames(self.world)

    def selection_due(self) -> bool:
        """A few times in the second half of the schedule, when every curriculum has ended, and as often beyond it."""
        gap = min(max(8, self.scheduled // (2 * SELECTIONS)), MOST_UPDATES_BETWEEN_SELECTIONS)
        return 2 * self.updates > self.scheduled and (self.scheduled - self.updates) % gap == 0

    def select(self) -> float:
        """Score the present policies without noise, and keep them if they are the best so far."""
        policies, config = self.policies(), self.setup.config
        seconds = self.setup.reference.playable(min(SELECTION_S, config.walker.episode_seconds))
        world = Trained(self.setup, {self.name: policies}).world(
            self.name,
            min(SELECTION_EPISODES, config.ppo.bodies),
            (SELECTION, config.seed),
            seconds,
            measured=False,
            unseen=False,
        )
        score = mean_reward(world, seconds)
        if self.best is None or score >= self.best.extra["score"]:
            self.best = replace(policies, extra={"score": score, "chosen_at": self.samples})
        self.best = replace(self.best, samples=policies.samples)
        return score

    def to_checkpoint(self) -> Checkpoint:
        present, best = self.policies().to_checkpoint(), self.best and self.best.to_checkpoint()
        arrays = present.arrays | prefixed("trainer", self.trainer.state()) | {"history": self.history.table()}
        info = present.info | {"updates": self.updates, "columns": self.history.columns, "best": best and best.info}
        info["workers"] = self.setup.config.workers
        arrays |= prefixed("best", best.arrays if best else {})
        return Checkpoint({name: array.copy() for name, array in arrays.items()}, info)  # the state's arrays are live

    def restore(self, checkpoint: Checkpoint) -> None:
        if checkpoint.info.get("workers", 0) != self.setup.config.workers:
            checkpoint = checkpoint.without("trainer.source")  # the bodies are shared out anew, in new episodes
        self.updates, self.history = checkpoint.info["updates"], History.of(checkpoint)
        self.trainer.restore(Policies.from_checkpoint(checkpoint).weights, under("trainer", checkpoint.arrays))
        if checkpoint.info["best"]:
            self.best = Policies.from_checkpoint(Checkpoint(under("best", checkpoint.arrays), checkpoint.info["best"]))


def train_stage(run: Path, name: str, threads: int, watched: bool, stopping: Callable[[], bool]) -> Iterator[Progress]:
    """Go on with a stage of a run until it is done or `stopping` says so, yielding after each update."""
    setup, budget, folder = Setup.load(run), Plan.load(run).stages[name], run / "checkpoints" / name
    origin = run / "checkpoints" / "start.safetensors" if name == "healthy" else best_path(run, "healthy")
    start = None if name == "healthy" and setup.config.from_scratch else Policies.load(origin)
    stage, board = Stage(setup, name, start, budget.scheduled, threads), Board(run / "tensorboard" / name)
    if checkpoint := load_latest(folder):
        stage.restore(checkpoint)
    if watched:
        stage.frames()
    torch.set_num_threads(threads)
    saved_at, saved_updates = time.monotonic(), stage.updates

    def save() -> None:
        if stage.updates > saved_updates:
            save_latest(stage.to_checkpoint(), folder)
        if stage.best:
            stage.best.to_checkpoint().save(best_path(run, name))

    with threadpool_limits(1, "blas"):
        while stage.updates < budget.updates and not stopping():
            row = stage.update()
            if stage.selection_due() or stage.updates == budget.updates:
                row["selection_reward"] = stage.select()
            stage.history.append(row)
            board.add(stage.samples, row)
            if time.monotonic() - saved_at > CHECKPOINT_S:
                save()
                saved_at, saved_updates = time.monotonic(), stage.updates
            yield Progress(name, row, stage.frames() if watched else [], setup.config.seed)
    save()
    if stage.workers:
        stage.workers.close()
