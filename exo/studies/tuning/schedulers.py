"""Ray Tune's part: its schedulers, and a `Trainable` round `train_round`. Import it once Ray has been started.

They are PBT (Jaderberg et al. 2017), PB2 (Parker-Holder et al. 2020) and ASHA (Li et al. 2020).
"""

import logging
import math
import shutil
import time
import warnings
from collections.abc import Callable, Container
from copy import deepcopy
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from ray import tune
from ray.tune.schedulers import ASHAScheduler, PopulationBasedTraining
from ray.tune.schedulers.pb2 import PB2
from sklearn.exceptions import ConvergenceWarning

from exo.rl.checkpoint import Checkpoint
from exo.studies.tuning.search import Row, Search
from exo.training.cluster import environment

RANKING: dict[str, Any] = {"metric": "score", "mode": "max"}
IN_STEP: dict[str, Any] = {"time_attr": "training_iteration", "perturbation_interval": 1, "synch": True}
"""Trials are compared only after equal rounds. Otherwise the one that has just trained is seldom the weakest."""
PBT_STEP, PBT_REDRAWN = 0.15, 0.25
STATE = "state.safetensors"


class Trainable(tune.Trainable):
    """Its own state is in the search's folder. Ray's checkpoints only carry that from one trial to another."""

    def setup(self, config: dict[str, Any], search: Search, first_round: int) -> None:  # type: ignore[override]
        logging.getLogger("ray").setLevel(logging.ERROR)  # or every checkpoint is announced
        self._search, self._first_round = deepcopy(search), first_round  # Ray's arrays are read-only
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._donor: Checkpoint | None = None
        return True

    def step(self) -> Row:
        """A population's trials all reach the same round, however far each had come when it was interrupted."""
        from exo.studies.tuning.trial import train_round  # torch is loaded only where a trial runs

        search, number = self._search, int(self.trial_name)
        point, log = {name: self.config["point"][name] for name in search.space.axes}, search.log(number)
        reached = len(log) if search.tune.scheduler == "asha" else self._first_round + self.iteration
        for _ in range(len(log), min(reached + 1, search.tune.rounds)):  # none, if it died just after its last round
            log.append(train_round(search, number, point, self._donor))
            self._donor = None
        return log[-1] | {"done": len(log) >= search.tune.rounds}

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        shutil.copyfile(self._search.last_path(int(self.trial_name)), Path(checkpoint_dir, STATE))

    def load_checkpoint(self, checkpoint: Any) -> None:
        state = Checkpoint.load(Path(checkpoint, STATE))
        self._donor = state if state.info["log"][-1]["trial"] != int(self.trial_name) else None


class Halving(ASHAScheduler):
    """It knows a trial by our number, which outlives an interruption."""

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        super().on_trial_add(tune_controller, _numbered(trial))

    def on_trial_result(self, tune_controller: Any, trial: Any, result: Row) -> str:
        return super().on_trial_result(tune_controller, _numbered(trial), result)

    def on_trial_complete(self, tune_controller: Any, trial: Any, result: Row) -> None:
        pass


def scheduler_after(search: Search, rows: list[Row]) -> tuple[Any, list[int]]:
    """A scheduler that knows of these rounds, and the trials that have more to do."""
    settings, names = search.tune, search.space.mutable
    ended = {row["trial"] for row in rows if row["round"] >= settings.rounds}
    scheduler: Any
    if settings.scheduler == "asha":
        first_rung = max(1, settings.rounds // 4)
        scheduler = Halving("round", **RANKING, max_t=settings.rounds, grace_period=first_rung, reduction_factor=2)
        for row in rows:
            scheduler.on_trial_add(None, row["trial"])
            if scheduler.on_trial_result(None, row["trial"], row) == scheduler.STOP:
                ended.add(row["trial"])
    elif settings.scheduler == "pb2" and names:
        bounds: dict[str, Any] = {"point": {name: [0.0, 1.0] for name in names}}
        scheduler = PB2(**RANKING, **IN_STEP, hyperparam_bounds=bounds, log_config=False)
        furthest = _furthest(rows)
        scheduler.data = pd.DataFrame(
            {"Trial": str(row["trial"]), "Time": row["round"] - furthest}
            | {f"point/{name}": row["point"][name] for name in names}
            | {"Reward": row["score"]}
            for row in rows
        )
    else:
        explore = partial(perturbed, names, np.random.default_rng([search.setup.config.seed, len(rows)]))
        scheduler = PopulationBasedTraining(**RANKING, **IN_STEP, custom_explore_fn=explore, log_config=False)
    return scheduler, [trial for trial in range(settings.trials) if trial not in ended]


def perturbed(names: list[str], rng: np.random.Generator, config: dict[str, Any]) -> dict[str, Any]:
    """PBT's own factors would leave 0 where it is, and take 1 out of bounds."""
    point = dict(config["point"])
    for name in names:
        moved = rng.random() if rng.random() < PBT_REDRAWN else point[name] + rng.choice([-PBT_STEP, PBT_STEP])
        point[name] = float(np.clip(moved, 0, 1))
    return config | {"point": point}


def run_trials(search: Search, report: Callable[[Row], None]) -> dict[int, str]:
    """Until all have ended, the time is up or the user interrupts. Gives why each trial that failed did.

    A population would wait for ever for a trial that has failed, so the others are started again without it.
    """
    failures, deadline = dict[int, str](), time.monotonic() + (search.tune.minutes * 60 or math.inf)
    while (seconds := deadline - time.monotonic()) > 0 and (failed := _fit(search, report, failures, seconds)):
        failures |= failed
    return failures


def _fit(search: Search, report: Callable[[Row], None], left_out: Container[int], seconds: float) -> dict[int, str]:
    rows, failures, scratch = search.rows(), dict[int, str](), search.folder / "ray"
    scheduler, trials = scheduler_after(search, rows)
    if not (trials := [trial for trial in trials if trial not in left_out]):
        return {}
    points = dict(enumerate(search.first_points())) | {row["trial"]: row["point"] for row in rows}

    class Reporter(tune.Callback, tune.Stopper):
        def on_trial_result(self, iteration: int, trials: list, trial: Any, result: Row, **info: Any) -> None:
            report(result)

        def on_trial_error(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
            error = trial.get_pickled_error() or trial.get_error()
            failures[int(str(trial))] = str(getattr(error, "cause", None) or error).strip().rpartition("\n")[2]

        def __call__(self, trial_id: str, result: Row) -> bool:
            return False

        def stop_all(self) -> bool:
            return bool(failures) and search.tune.scheduler != "asha"

    quiet = {"TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1", "TUNE_MAX_PENDING_TRIALS_PG": str(len(trials))}
    quiet |= {"TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0", "RAY_CHDIR_TO_TRIAL_DIR": "0"}
    quiet |= {"RAY_AIR_NEW_OUTPUT": "0"}  # the new output ignores `verbose`
    shutil.rmtree(scratch, ignore_errors=True)
    with environment(quiet), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # of PB2's Gaussian process, while it has few points
        tune.Tuner(
            tune.with_parameters(Trainable, search=search, first_round=_furthest(rows)),
            param_space={"point": tune.grid_search([points[trial] | {"trial": trial} for trial in trials])},
            tune_config=tune.TuneConfig(
                scheduler=scheduler,
                reuse_actors=True,
                time_budget_s=seconds if seconds < math.inf else None,
                trial_name_creator=lambda trial: str(trial.config["point"]["trial"]),
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=scratch.name,
                storage_path=str(search.folder),
                verbose=0,
                callbacks=[Reporter()],
                stop=Reporter(),
                failure_config=tune.FailureConfig(max_failures=1),
                checkpoint_config=tune.CheckpointConfig(num_to_keep=4, checkpoint_at_end=False),
            ),
        ).fit()
    shutil.rmtree(scratch, ignore_errors=True)
    return failures


def _furthest(rows: list[Row]) -> int:
    return max((row["round"] for row in rows), default=0)


def _numbered(trial: Any) -> Any:
    return SimpleNamespace(trial_id=str(trial))
