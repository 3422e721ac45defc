"""A setup with policies for its conditions, from a run or from the bundles, ready to walk."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from exo.analysis.verdict import FOR_A_VERDICT, practice_in_words
from exo.body.model import preset_files
from exo.config import Config, ExoConfig, parse_pairs
from exo.config.changes import PAIRED, added_to, as_changes
from exo.config.settings import changed
from exo.config.tables import device_table
from exo.envs.env import WalkingEnv
from exo.errors import ExoError, unknown
from exo.evaluation.advice import command_to_practise, training_command
from exo.evaluation.bundled import bundled
from exo.evaluation.practice import THIS_PATIENT, edited_files, lacking_practice
from exo.recording.episodes import CONDITIONS
from exo.recording.manifest import command_to_resume
from exo.recording.plan import Plan
from exo.recording.provenance import noting
from exo.recording.run import Run, load_run
from exo.setup.controllers import overridden
from exo.setup.devices import check_new_device, device_of, for_changes
from exo.setup.external import is_onnx
from exo.setup.mismatch import healthy_control, warn_of_unmet_traits, with_settings
from exo.setup.policies import Policies, bundle_path
from exo.setup.setup import Setup
from exo.setup.walking import walking_env
from exo.user_code import as_setting, is_code, permit

CHANGEABLE: tuple[str, ...] = ("f0", "controller", "controller_parameters", "walker_policy", "terms")
CHANGEABLE += ("model_changes", "exo", "walker", "task", "evaluation", "reward", "reward_weights", "threads")


@dataclass(frozen=True)
class Trained:
    setup: Setup
    policies: Mapping[str, Policies]
    """By condition."""
    later_seeds: tuple[Mapping[str, Policies], ...] = ()
    """The same, of each training seed after the first."""
    walker_policy: str = ""
    """One that was trained elsewhere. It walks in every condition."""
    unpractised: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each compared condition whose policies never practised it, how their practice differs."""
    training_command: str = ""
    """The command that would give them that practice."""

    @property
    def replicates(self) -> list["Trained"]:
        """One for each training seed."""
        seeds = enumerate([self.policies, *self.later_seeds], self.setup.config.seed)
        return [replace(self, setup=self.setup.replicate(seed), policies=own, later_seeds=()) for seed, own in seeds]

    @property
    def conditions(self) -> list[str]:
        return list(self.policies)

    def make_env(self, condition: str, count: int, stream: tuple, seconds: float = 10.0, **options: Any) -> WalkingEnv:
        """See `walking_env`."""
        if condition not in self.policies:
            raise unknown("condition", condition, self.conditions)
        own, external = self.policies[condition], self.walker_policy
        return walking_env(self.setup, condition, own, count, stream, seconds, walker_policy=external, **options)


def has_myoleg_copies(model: str | None) -> bool:
    """Whether the preset's bundled walkers have copies that were fine-tuned to carry over to MyoLeg."""
    return model in preset_files() and bundle_path(str(model), "unassisted", like_myoleg=True).is_file()


def open_trained(
    run: Run | str | Path | None, model: str | None = None, changes: Mapping[str, Any] | None = None
) -> Trained:
    """A run's policies or a model's bundled ones, under changed settings. `f0` multiplies what is there.

    `like_myoleg` chooses a preset's fine-tuned copies, and `walker_policy` a walker that was trained elsewhere.
    """
    run = run.folder if isinstance(run, Run) else run
    changes = as_changes(changes or {}, lambda name, _: name in PAIRED)
    changes = {name: value for name, value in changes.items() if (name, value) != ("reward", "auto")}
    external = _external_walker(changes.pop("walker_policy", ""))
    if (run is None) == (model is None):
        raise ExoError("Give either a run's folder or --model, such as --model crippled_knee.")
    if (like_myoleg := changes.pop("like_myoleg", False)) and not has_myoleg_copies(model):
        advice = training_command(run, model, changes | {"like_myoleg": True, "reward": "default"})
        raise ExoError(f"{run or model} has no fine-tuned copies. Train some: {advice}")
    asked = dict(changes)
    if (of_model := changes.pop("model_changes", ())) and run is not None:
        raise ExoError(f"{run} keeps its own model. Change the keys of a --model, or give --f0.")
    with noting() as warned:
        if run is None:
            config = Config(model=str(model), model_changes=of_model, like_myoleg=like_myoleg)
            setup, found, made_for_it = bundled(config, changes, bool(external))
            seeds, lacking = [found], [] if made_for_it else [THIS_PATIENT]
        else:
            opened = load_run(run)
            setup, seeds = _of_run(opened)
            lacking = edited_files(opened.folder)
        if external:  # what is known of our own walkers says nothing of it
            own = seeds[0] or {"healthy": Policies({}, {}, {}, 0)}
            seeds = [{name: replace(policies, samples=0, settings=policies.reading) for name, policies in own.items()}]
        before, setup = setup, _with_changes(setup, seeds[0], changes)
        if "exo.device" in changes and (setup.device_file != before.device_file or "assisted" not in seeds[0]):
            seeds = [_for_another_device(setup, found) for found in seeds]
        first, *later = (_for_each_condition(setup, found) for found in seeds)
        warn_of_unmet_traits(setup, first)
    trained = Trained(setup.with_notes(warned), first, tuple(later), external)
    if external:
        return trained
    if unpractised := _unpractised(before, setup, first, lacking):
        command = command_to_practise(run, model, asked, before, _all_lacking(unpractised))
        return replace(trained, unpractised=unpractised, training_command=command)
    samples = {policies[name].samples for policies in (first, *later) for name in setup.conditions[1:]}
    return replace(trained, training_command=command_to_resume(run)) if run and len(samples) > 1 else trained


def _all_lacking(unpractised: Mapping[str, Sequence[str]]) -> list[str]:
    return [lack for of_condition in unpractised.values() for lack in of_condition]


def _unpractised(trained: Setup, asked: Setup, policies: Mapping[str, Policies], shared: list[str]) -> dict[str, list]:
    """`shared` holds what the walkers of every condition are known to lack."""
    if trained.config.frozen_walker:
        shared = [*shared, "any of these conditions, since they were frozen"]
    compared = asked.conditions[1:]
    lacking = {name: [*shared, *lacking_practice(trained, asked, name, policies[name])] for name in compared}
    return {name: list(dict.fromkeys(reasons)) for name, reasons in lacking.items() if reasons}


def open_with(run: Run | str | Path | None, options: Mapping[str, Any], like_myoleg: bool = False) -> Trained:
    """With a `model` among the options, and no setting that only training could change."""
    changes = {name: value for name, value in options.items() if name != "model"}
    if fixed := [name for name in changes if name.partition(".")[0] not in CHANGEABLE]:
        raise ExoError(f"Unknown option {fixed[0]!r}. Valid: the command's flags, and {', '.join(CHANGEABLE)}.")
    trained = open_trained(run, options.get("model"), changes | {"like_myoleg": like_myoleg})
    if trained.unpractised:
        advice = f" {FOR_A_VERDICT} {trained.training_command}" if trained.training_command else ""
        warnings.warn(practice_in_words(_all_lacking(trained.unpractised)) + advice, stacklevel=1)
    return trained


def _external_walker(given: Any) -> str:
    name = os.fspath(given) if isinstance(given, os.PathLike) else as_setting(given or "")
    if not isinstance(name, str) or (name and not (is_code(name) or is_onnx(name))):
        raise ExoError(f"walker_policy is {given!r}, but must be an .onnx file, FILE.py:NAME or a function.")
    return permit(name, "walker-policy") if is_code(name) else os.path.expanduser(name)


def _of_run(run: Run) -> tuple[Setup, list[dict[str, Policies]]]:
    """Its policies for each training seed."""
    if not run.paths.checkpoints.is_dir():
        raise ExoError(f"{run.folder} holds no policies. Give the run that was trained.")
    setup = Setup.load(run.folder)
    conditions = setup.conditions if Plan.load(run.folder).compared else ["healthy"]
    seeds = [{name: each.paths.best(name) for name in conditions} for each in run.replicates]
    if not all(path.is_file() for paths in seeds for path in paths.values()):
        raise ExoError(f"{run.folder} is not trained yet. Go on with: {command_to_resume(run.folder)}")
    return setup, [{name: with_settings(Policies.load(own[name]), setup, name) for name in own} for own in seeds]


def _with_changes(setup: Setup, found: dict[str, Policies], changes: dict[str, Any]) -> Setup:
    f0 = Config(f0=changes.pop("f0", ())).f0
    model = setup.model.weakened(parse_pairs("f0", f0))
    if setup.notes:  # those of an exam give the strength, which has changed
        setup = replace(setup, notes=(*model.notes, *(note for note in setup.notes if note not in setup.model.notes)))
    if changes.keys() & {"exo.joints", "exo.side"}:  # a mass that was given was that of other motors
        changes.setdefault("exo.mass", None)
    if "exo.changes" in changes:
        changes = added_to(setup.config, changes | {"exo.changes": ExoConfig(changes=changes["exo.changes"]).changes})
    table = (
        device_table(ExoConfig(device=changes["exo.device"]).device) if "exo.device" in changes else setup.device_file
    )
    stored = replace(setup.config, exo=for_changes(setup.config.exo, changes))
    if "exo.device" in changes and not device_of(table, ExoConfig()).motors:  # its controller went with its motors
        stored = replace(stored, controller="learned", controller_parameters=(), frozen_walker=False)
    setup = replace(setup, config=(config := overridden(stored, changes, table)), model=model, device_file=table)
    if changes.keys() & {"exo.device", "exo.changes", "exo.side"}:
        check_new_device(table, config.exo)
    has_agent = "assisted" in found and "exo" in found["assisted"].weights
    wanted = stored.exo.worn == "yes" or any(name.startswith("exo.") for name in changes)
    commanded = config.controller != "learned" or has_agent or (wanted and not setup.device.motors)
    if not commanded and (asked := [name for name in changes if name.startswith("exo.") and changes[name] != "no"]):
        advice = "Train one, or name a --controller."
        raise ExoError(f"{asked[0]} sets the device, but {model.name} has no trained exo agent. {advice}")
    if not commanded and changes.get("controller") == "learned" and "assisted" in found:
        own = stored.controller
        raise ExoError(f"controller is 'learned', but this run has no exo agent: it was trained with {own}.")
    worn = commanded and changes.get("exo.worn") != "no"
    config = changed(config, {"exo.worn": "yes" if worn else "no", "f0": config.f0 or f0})
    return replace(setup, config=config).spelt_out()


def _for_another_device(setup: Setup, found: dict[str, Policies]) -> dict[str, Policies]:
    """A walker that leans on its own device's help is no judge of another, unless that has the same agent."""
    same_agent = setup.device.motors and setup.config.controller == "learned"
    return found if same_agent else {name: own for name, own in found.items() if name in CONDITIONS[:2]}


def _for_each_condition(setup: Setup, found: dict[str, Policies]) -> dict[str, Policies]:
    """A condition that was never trained borrows the walker of the nearest one that was."""
    return {
        condition: next(found[name] for name in CONDITIONS[CONDITIONS.index(condition) :: -1] if name in found)
        for condition in setup.conditions
    } | {"healthy": healthy_control(setup, found)}
