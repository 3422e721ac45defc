"""What a training run tells whoever is watching it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from exo.envs.world import World
from exo.experiment.plan import Plan
from exo.experiment.setup import Setup
from exo.sim import layout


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

    def begin(self, folder: Path, setup: Setup, plan: Plan, histories: dict[str, list[dict[str, float]]]) -> None:
        """Called for each training seed in turn. `histories` holds each stage's rows from before a resume."""

    def update(self, progress: Progress) -> None:
        pass

    def announce(self, activity: str) -> None:
        """Something other than training has begun."""

    def end(self) -> None:
        pass


class Film(list[dict[str, Any]]):
    def __call__(self, world: World) -> None:
        self.append(snapshot(world))


def take_frames(world: World) -> list[dict[str, Any]]:
    """The snapshots since the last call, in this process or a worker. The first call starts the filming."""
    film, world.watcher = world.watcher, Film()
    return list(film) if isinstance(film, Film) else []


def snapshot(world: World) -> dict[str, Any]:
    """The first body, as plain numbers: metres, radians and Nm, in the order of its coordinates and muscles.

    `reward` is its own, then the lowest and the highest of all the bodies'.
    """
    bodies, target = world.bodies, world.bodies.target()
    arrays = {
        "time": world.episodes.age[0] * world.task.walker.timestep,
        "qpos": bodies.physics.qpos[0],
        "reference": np.concatenate([target.position[0], target.orientation[0], target.angles[0]]),
        "activation": bodies.physics.muscles.read(layout.ACTIVATION)[0],
        "f0": bodies.physics.muscles.read(layout.STRENGTH)[0] / bodies.physics.muscles.max_force,
        "exo_torque": bodies.device_torque[0],
        "reward": [world.terms["total"][0], world.terms["total"].min(), world.terms["total"].max()],
    }
    return {name: np.nan_to_num(np.asarray(values, float)).round(4).tolist() for name, values in arrays.items()}
