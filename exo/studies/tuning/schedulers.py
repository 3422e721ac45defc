"""Run a search's trials under one of Ray Tune's schedulers. Import this only once Ray has been started.

After each round of training, the scheduler compares the trials' scores:

- `pbt`, population-based training (Jaderberg et al. 2017), has the weakest copy the strongest, and then changes their
  settings at random.
- `pb2` (Parker-Holder et al. 2020) does the same, but a Gaussian process chooses the new settings.
- `asha`, asynchronous successive halving (Li et al. 2020), stops the weaker half at a few rounds, called rungs.

Ray keeps nothing across an interruption. A new scheduler is told of the finished rounds from the trials' own logs.
"""

import logging
import math
import re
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
"""The options by which a scheduler ranks the trials: the higher score is the better."""
IN_LOCKSTEP: dict[str, Any] = {"time_attr": "training_iteration", "perturbation_interval": 1, "synch": True}
"""The options by which PBT and PB2 wait for every trial to end a round before they compare any. Otherwise the one that
has just trained is seldom the weakest."""
PBT_STEP = 0.15
"""How far PBT moves a copied setting, as a share of its axis."""
PBT_REDRAW_PROBABILITY = 0.25
"""How often it draws the setting afresh instead."""
RAY_CHECKPOINT_FILE = "state.safetensors"
"""The name of our checkpoint inside one of Ray's checkpoint folders."""
RAY_CHECKPOINTS_KEPT = 4
"""How many of each trial's checkpoints Ray keeps. With too few, it may delete one that is about to be copied."""
QUIET_TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S": "0",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output ignores `verbose`
}
"""The environment variables under which Ray Tune logs and prints nothing, and stays in the working folder."""


class Trainable(tune.Trainable):
    """One trial as Ray Tune drives it, a round at a time. Its `trial_name` is its number in the search.

    Its state is in the search's folder. Ray's own checkpoints serve only to carry a copy from one trial to another.
    """

    def setup(self, config: dict[str, Any], search: Search, rounds_done: int) -> None:  # type: ignore[override]
        """Prepare the process. `rounds_done` is how many rounds the furthest trial had when Ray Tune started."""
        logging.getLogger("ray").setLevel(logging.ERROR)  # or every checkpoint is announced
        self._search = deepcopy(search)  # the arrays that Ray hands over are read-only
        self._rounds_done = rounds_done
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """Make the process ready for another trial, or for new settings, and tell Ray that it can be reused."""
        self._donor: Checkpoint | None = None
        return True

    def step(self) -> Row:
        """Train the next round, and return its row. Under PBT or PB2, first make up any that an interruption lost."""
        from exo.studies.tuning.trial import train_round  # torch is loaded only where a trial runs

        search = self._search
        number = int(self.trial_name)
        point = {name: self.config["point"][name] for name in search.space.axes}
        log = search.log(number)
        rounds_before = len(log) if search.tune.scheduler == "asha" else self._rounds_done + self.iteration
        # There is nothing to train if the trial's process died just after it saved this round.
        while len(log) < min(rounds_before + 1, search.tune.rounds):
            log.append(train_round(search, number, point, self._donor))
            self._donor = None
        return log[-1] | {"done": len(log) >= search.tune.rounds}

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """Give Ray a copy of the trial's latest checkpoint."""
        shutil.copyfile(self._search.last_path(int(self.trial_name)), Path(checkpoint_dir, RAY_CHECKPOINT_FILE))

    def load_checkpoint(self, checkpoint: Any) -> None:
        """Take the checkpoint in one of Ray's folders as the next round's donor, unless it is this trial's own."""
        state = Checkpoint.load(Path(checkpoint, RAY_CHECKPOINT_FILE))
        is_another_trials = state.info["log"][-1]["trial"] != int(self.trial_name)
        self._donor = state if is_another_trials else None


class ResumableAsha(ASHAScheduler):
    """ASHA that knows a trial by its number in the search. Ray's own id for it changes at an interruption."""

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        """Take note of a trial, which may be one of Ray's or just its number."""
        super().on_trial_add(tune_controller, _with_number_as_id(trial))

    def on_trial_result(self, tune_controller: Any, trial: Any, result: Row) -> str:
        """Record a round's score, and return whether the trial is to go on or to stop."""
        return super().on_trial_result(tune_controller, _with_number_as_id(trial), result)

    def on_trial_complete(self, tune_controller: Any, trial: Any, result: Row) -> None:
        """Do nothing: no rung needs the last round's score."""


class Reporter(tune.Callback):
    """Passes on each round as it ends, and keeps the reason for each trial's failure."""

    def __init__(self, report: Callable[[Row], None]) -> None:
        self._report = report
        self.failures: dict[int, str] = {}

    def on_trial_result(self, iteration: int, trials: list, trial: Any, result: Row, **info: Any) -> None:
        """Report a round."""
        self._report(result)

    def on_trial_error(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        """Keep the last line of the error of a trial that Ray has given up on."""
        trace = Path(trial.error_file).read_text("utf-8")  # `get_error` reads a copy, which Ray makes only later
        last_line = trace.strip().rpartition("\n")[2]
        self.failures[int(str(trial))] = re.sub(r"^exo\.[\w.]+: ", "", last_line)  # ours need no class name


class StopOnFailure(tune.Stopper):
    """Stops all the trials once one has failed, since PBT and PB2 would wait for that one for ever."""

    def __init__(self, failures: dict[int, str]) -> None:
        """Watch this dictionary, which a `Reporter` fills."""
        self._failures = failures

    def __call__(self, trial_id: str, result: Row) -> bool:
        """Return False, since no trial is stopped by itself."""
        return False

    def stop_all(self) -> bool:
        """Return whether any trial has failed."""
        return bool(self._failures)


def run_trials(search: Search, report: Callable[[Row], None]) -> dict[int, str]:
    """Train the trials until all have ended, the time is up or the user interrupts.

    After a trial fails, the others are started again without it.

    Args:
        search: The search, which has been saved.
        report: What to call with each round's row, as the round ends.

    Returns:
        The reason for each failure, by the trial's number.
    """
    time_limit_s = search.tune.minutes * 60 if search.tune.minutes else math.inf
    deadline = time.monotonic() + time_limit_s
    failures: dict[int, str] = {}
    while True:
        seconds_left = deadline - time.monotonic()
        if seconds_left <= 0:
            return failures
        new_failures = _run_tuner(search, report, failures, seconds_left)
        if not new_failures:
            return failures
        failures |= new_failures


def scheduler_after(search: Search, rows: list[Row]) -> tuple[Any, list[int]]:
    """Return a scheduler that knows of these finished rounds, and the numbers of the trials that have more to do."""
    settings = search.tune
    mutable = search.space.mutable
    ended = {row["trial"] for row in rows if row["round"] >= settings.rounds}
    scheduler: Any
    if settings.scheduler == "asha":
        first_rung = max(1, settings.rounds // 4)
        scheduler = ResumableAsha(
            "round", **RANKING, max_t=settings.rounds, grace_period=first_rung, reduction_factor=2
        )
        for row in rows:
            scheduler.on_trial_add(None, row["trial"])
            if scheduler.on_trial_result(None, row["trial"], row) == scheduler.STOP:
                ended.add(row["trial"])
    elif settings.scheduler == "pb2" and mutable:
        bounds: dict[str, Any] = {"point": {name: [0.0, 1.0] for name in mutable}}
        scheduler = PB2(**RANKING, **IN_LOCKSTEP, hyperparam_bounds=bounds, log_config=False)
        scheduler.data = _as_pb2_data(rows, mutable)
    else:  # PB2 with no setting to change is PBT too
        explore = partial(perturbed, mutable, np.random.default_rng([search.setup.config.seed, len(rows)]))
        scheduler = PopulationBasedTraining(**RANKING, **IN_LOCKSTEP, custom_explore_fn=explore, log_config=False)
    return scheduler, [trial for trial in range(settings.trials) if trial not in ended]


def perturbed(names: list[str], rng: np.random.Generator, config: dict[str, Any]) -> dict[str, Any]:
    """Return Ray's `config` of a trial that has just copied another, with its point moved along the named axes.

    PBT's own rule multiplies each value, which would leave a position of 0 where it is, and take 1 out of bounds.
    """
    point = dict(config["point"])
    for name in names:
        if rng.random() < PBT_REDRAW_PROBABILITY:
            position = rng.random()
        else:
            position = point[name] + rng.choice([-PBT_STEP, PBT_STEP])
        point[name] = float(np.clip(position, 0, 1))
    return config | {"point": point}


def _run_tuner(
    search: Search, report: Callable[[Row], None], left_out: Container[int], seconds: float
) -> dict[int, str]:
    """Run Ray Tune once, for at most so long, on the unfinished trials that are not `left_out`. Return the failures."""
    rows = search.rows()
    scheduler, unfinished = scheduler_after(search, rows)
    trials = [trial for trial in unfinished if trial not in left_out]
    if not trials:
        return {}
    latest_points = dict(enumerate(search.first_points())) | {row["trial"]: row["point"] for row in rows}
    # A trial's number travels inside its point, so that Ray can name the trial after it.
    numbered_points = [latest_points[trial] | {"trial": trial} for trial in trials]

    reporter = Reporter(report)
    scratch = search.folder / "ray"
    shutil.rmtree(scratch, ignore_errors=True)
    with environment(QUIET_TUNE | {"TUNE_MAX_PENDING_TRIALS_PG": str(len(trials))}), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # from PB2's Gaussian process, while it has few points
        tune.Tuner(
            tune.with_parameters(Trainable, search=search, rounds_done=_furthest_round(rows)),
            param_space={"point": tune.grid_search(numbered_points)},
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
                callbacks=[reporter],
                stop=None if search.tune.scheduler == "asha" else StopOnFailure(reporter.failures),
                failure_config=tune.FailureConfig(max_failures=1),
                checkpoint_config=tune.CheckpointConfig(num_to_keep=RAY_CHECKPOINTS_KEPT, checkpoint_at_end=False),
            ),
        ).fit()
    shutil.rmtree(scratch, ignore_errors=True)
    return reporter.failures


def _as_pb2_data(rows: list[Row], names: list[str]) -> pd.DataFrame:
    """Return finished rounds as PB2 stores its own. Ray counts the coming rounds from 1, so these count up to 0."""
    furthest_round = _furthest_round(rows)
    records = []
    for row in rows:
        positions = {f"point/{name}": row["point"][name] for name in names}
        when = row["round"] - furthest_round
        records.append({"Trial": str(row["trial"]), "Time": when, **positions, "Reward": row["score"]})
    return pd.DataFrame(records)


def _furthest_round(rows: list[Row]) -> int:
    return max((row["round"] for row in rows), default=0)


def _with_number_as_id(trial: Any) -> Any:
    """Return a stand-in for one of Ray's trials, or for a trial's number, whose `trial_id` is that number."""
    return SimpleNamespace(trial_id=str(trial))
