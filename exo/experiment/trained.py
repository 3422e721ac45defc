"""A setup with policies for its conditions, from a run or from the bundles, ready to walk."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from exo.body.model import GENERAL, load_model, preset_files
from exo.config import Config, parse_pairs
from exo.envs.world import World
from exo.errors import ExoError, unknown
from exo.experiment.controllers import fixed_controller, with_controller
from exo.experiment.fit import healthy_control, warn_of_unmet_traits, with_settings
from exo.experiment.policies import Policies, bundle_path
from exo.experiment.setup import Setup
from exo.recording.episodes import CONDITIONS
from exo.recording.provenance import noting
from exo.recording.run import Run, load_run
from exo.settings import changed
from exo.sim.device import with_free_mass
from exo.sim.physics import Backend
from exo.sim.twin import Twin


@dataclass(frozen=True)
class Trained:
    setup: Setup
    policies: Mapping[str, Policies]
    """By condition."""
    later_seeds: tuple[Mapping[str, Policies], ...] = ()
    """The same, of each training seed after the first."""

    @property
    def replicates(self) -> list["Trained"]:
        """One for each training seed."""
        seeds = enumerate([self.policies, *self.later_seeds], self.setup.config.seed)
        return [Trained(self.setup.replicate(seed), policies) for seed, policies in seeds]

    @property
    def conditions(self) -> list[str]:
        return list(self.policies)

    def world(
        self, condition: str, count: int, stream: tuple[int, ...], seconds: float = 10.0, *, measured: bool = True,
        unseen: bool = True, push: float = 0.0, threads: int = 1, backend: Backend = Twin,
    ) -> World:  # fmt: skip
        """Both agents act without noise, and only a fall ends an episode. A push comes at half of `seconds`."""
        if condition not in self.policies:
            raise unknown("condition", condition, self.conditions)
        task, policies = self.setup.task(condition, unseen), self.policies[condition]
        anywhere = task.reference.cyclic and task.walker.start_phase != "fixed"
        walker = replace(
            task.walker,
            episode_seconds=min(seconds, 3600),
            max_error=0.0,
            start_phase="random" if anywhere else "fixed",
        )
        world = World(
            replace(task, walker=walker), count, stream, threads, measured=measured, push=push, backend=backend
        )
        world.episodes.endless = True
        world.scripts["walker"] = policies.script("walker", world)
        if task.device:
            world.scripts["exo"] = fixed_controller(self.setup.config, condition, world) or policies.script(
                "exo", world
            )
        return world


def best_path(run: Path, condition: str) -> Path:
    return run / "checkpoints" / condition / "best.safetensors"


def has_myoleg_copies(model: str | None) -> bool:
    """Whether the preset's bundled walkers have copies that were fine-tuned to carry over to MyoLeg."""
    return model in preset_files() and bundle_path(str(model), "unassisted", like_myoleg=True).is_file()


def open_trained(run: str | Path | None, model: str | None = None, changes: Mapping[str, Any] | None = None) -> Trained:
    """A run's policies or a model's bundled ones, under changed settings. `f0` multiplies what is there.

    `like_myoleg` chooses a preset's fine-tuned copies.
    """
    changes = dict(changes or {})
    if (run is None) == (model is None):
        raise ExoError("Give either a run's folder or --model, such as --model crippled_knee.")
    if (like_myoleg := changes.pop("like_myoleg", False)) and not has_myoleg_copies(model):
        raise ExoError(f"{run or model} has no fine-tuned copies. Train some: python -m exo.train --like-myoleg")
    with noting() as warned:
        if run is None:
            setup = Setup.resolve(Config(model=str(model), like_myoleg=like_myoleg))
            setup, source = _bundle_for(setup, changes.get("f0", ()))
            paths = {condition: bundle_path(source, condition, like_myoleg) for condition in setup.conditions}
            seeds = [{name: Policies.load(path) for name, path in paths.items() if path.is_file()}]
        else:
            setup, seeds = _of_run(load_run(run))
        setup = _with_changes(setup, seeds[0], changes)
        first, *later = (_for_each_condition(setup, found) for found in seeds)
        warn_of_unmet_traits(setup, first)
    return Trained(replace(setup, notes=(*setup.notes, *warned)), first, tuple(later))


def _of_run(run: Run) -> tuple[Setup, list[dict[str, Policies]]]:
    """Its policies for each training seed."""
    if not (run.folder / "checkpoints").is_dir():
        raise ExoError(f"{run.folder} holds no policies. Give the run that was trained, or --model.")
    setup = Setup.load(run.folder)
    seeds = [{name: best_path(each.folder, name) for name in setup.conditions} for each in run.replicates]
    if not all(path.is_file() for paths in seeds for path in paths.values()):
        raise ExoError(f"{run.folder} is not trained yet. Go on with: python -m exo.train --resume {run.folder}")
    return setup, [
        {name: with_settings(Policies.load(path), setup, name) for name, path in paths.items()} for paths in seeds
    ]


def _bundle_for(setup: Setup, f0: Iterable[str]) -> tuple[Setup, str]:
    """A preset's own policies if it has them, and the general ones for any other weakness."""
    name, model, general = setup.config.model, setup.model.weakened(parse_pairs("f0", f0)), load_model(GENERAL)
    if name in preset_files() and bundle_path(name, "unassisted").is_file():
        return setup, name
    if model.body.digest != general.body.digest:
        raise ExoError(
            f"No bundled policy was trained on {model.body.name}. Train one: python -m exo.train --model {name}"
        )
    if (
        model.impaired
        and general.distribution
        and (model.distribution or not general.distribution.covers(model.knobs["f0"]))
    ):
        warnings.warn(
            f"This goes beyond the {GENERAL} patients that the general policies were trained on.", stacklevel=1
        )
    config = changed(setup.config, {"exo.worn": "yes" if model.impaired else "no"})
    return replace(setup, config=config), GENERAL


def _with_changes(setup: Setup, found: dict[str, Policies], changes: dict[str, Any]) -> Setup:
    f0 = changes.pop("f0", ())
    model = setup.model.weakened(parse_pairs("f0", f0))
    if changes.keys() & {"exo.joints", "exo.side"}:  # a mass that was given was that of other motors
        changes.setdefault("exo.mass", None)
    config = with_controller(replace(setup.config, exo=with_free_mass(setup.config.exo)), changes)
    commanded = config.controller != "learned" or ("assisted" in found and "exo" in found["assisted"].weights)
    if not commanded and (asked := [name for name in changes if name.startswith("exo.") and changes[name] != "no"]):
        raise ExoError(
            f"{asked[0]} sets the device, but {model.name} has no trained exo agent. Train one, or name a --controller."
        )
    if not commanded and changes.get("controller") == "learned" and "assisted" in found:
        raise ExoError(
            f"controller is 'learned', but this run has no exo agent: it was trained with {setup.config.controller}."
        )
    worn = commanded and changes.get("exo.worn") != "no"
    config = changed(config, {"exo.worn": "yes" if worn else "no", "f0": config.f0 or f0})
    return replace(setup, config=config, model=model).weighed()


def _for_each_condition(setup: Setup, found: dict[str, Policies]) -> dict[str, Policies]:
    """A condition that was never trained borrows the walker of the nearest one that was."""
    return {
        condition: next(found[name] for name in CONDITIONS[CONDITIONS.index(condition) :: -1] if name in found)
        for condition in setup.conditions
    } | {"healthy": healthy_control(setup, found)}
