"""What a training run tells whoever is watching it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from exo.envs.env import WalkingEnv
from exo.envs.state import State
from exo.experiment.setup import Setup
from exo.experiment.training.plan import Plan
from exo.recording.history import History


@dataclass(frozen=True)
class Progress:
    stage: str
    row: dict[str, float]
    """The update's row of `training.csv`."""
    frames: list[dict[str, Any]]
    """A `snapshot` for each of the walker's steps, if a watcher asked for them. Only the first seed has any."""
    seed: int = 0


class Watcher:
    """Override what is of interest. All calls come from the thread that started the run."""

    wants_frames = False

    def begin(self, folder: Path, setup: Setup, plan: Plan, histories: dict[str, History]) -> None:
        """Called for each training seed in turn. `histories` holds each stage's rows from before a resume."""

    def update(self, progress: Progress) -> None:
        pass

    def announce(self, activity: str) -> None:
        """Something other than training has begun."""

    def end(self) -> None:
        pass


class Film(list[dict[str, Any]]):
    def __call__(self, env: WalkingEnv) -> None:
        self.append(snapshot(env))


def take_frames(env: WalkingEnv) -> list[dict[str, Any]]:
    """The snapshots since the last call, in this process or a worker. The first call starts the filming."""
    film, env.on_step = env.on_step, Film()
    return list(film) if isinstance(film, Film) else []


def snapshot(env: WalkingEnv) -> dict[str, Any]:
    """The first body's `State.pose` as plain numbers. `reward` is its own, then the lowest and highest of all."""
    state, total = State(env), env.rewards["walker"]["total"]
    arrays = {"time": state.time[0], "reward": [total[0], total.min(), total.max()]}
    arrays |= {name: rows[0] for name, rows in state.pose().items()}
    return {name: np.nan_to_num(np.asarray(values, float)).round(4).tolist() for name, values in arrays.items()}
