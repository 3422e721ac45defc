"""A setup with policies for each of its conditions, from a run or from the bundles, ready to walk."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from exo.analysis.verdict import FOR_A_VERDICT, practice_in_words
from exo.body.presets import preset_files
from exo.config import Config, TaskConfig
from exo.config.changes import as_changes
from exo.envs.env import WalkingEnv
from exo.errors import ExoError, unknown
from exo.evaluation.advice import command_to_practise, training_command
from exo.evaluation.bundled import CHOOSE_THE_BUNDLE, find_bundle
from exo.evaluation.changes import CHANGEABLE, under_changes
from exo.recording.config import LISTS_AS_TABLES
from exo.recording.episodes import CONDITIONS
from exo.recording.manifest import command_to_resume
from exo.recording.plan import Plan
from exo.recording.provenance import noting
from exo.recording.run import Run, load_run
from exo.setup.external import is_onnx
from exo.setup.policies import Policies, bundle_path
from exo.setup.practice import THIS_PATIENT, edited_files, healthy_control, lacking_practice, warn_of_unmet_traits
from exo.setup.setup import Setup
from exo.setup.trained_for import with_settings
from exo.setup.walking import walking_env
from exo.user_code import as_setting, is_code, permit

ByCondition = dict[str, Policies]


@dataclass(frozen=True)
class Trained:
    """What an evaluation or a video walks."""

    setup: Setup
    policies: Mapping[str, Policies]
    """Those of the first training seed, by condition."""
    later_seeds: tuple[Mapping[str, Policies], ...] = ()
    """The same, of each training seed after the first."""
    walker_policy: str = ""
    """The name of a walker that was trained elsewhere. It walks in every condition."""
    unpractised: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each compared condition whose policies never practised it, how their practice differs."""
    training_command: str = ""
    """The command that would give them that practice."""

    @property
    def replicates(self) -> list["Trained"]:
        """The same for each training seed alone."""
        return [
            replace(self, setup=self.setup.replicate(seed), policies=policies, later_seeds=())
            for seed, policies in enumerate([self.policies, *self.later_seeds], self.setup.config.seed)
        ]

    @property
    def conditions(self) -> list[str]:
        """The names of the conditions that have policies."""
        return list(self.policies)

    def make_env(self, condition: str, count: int, stream: tuple, seconds: float = 10.0, **options: Any) -> WalkingEnv:
        """Return `count` bodies that walk a condition as it is judged. The arguments are those of `walking_env`."""
        if condition not in self.policies:
            raise unknown("condition", condition, self.conditions)
        policies = self.policies[condition]
        return walking_env(
            self.setup, condition, policies, count, stream, seconds, walker_policy=self.walker_policy, **options
        )


def has_myoleg_copies(model: str | None) -> bool:
    """Return whether a preset's bundled walkers have copies that were fine-tuned to carry over to MyoLeg."""
    return model in preset_files() and bundle_path(str(model), "unassisted", "rigid", like_myoleg=True).is_file()


def open_with(run: Run | str | Path | None, options: Mapping[str, Any], like_myoleg: bool = False) -> Trained:
    """Return what a command walks, from its flags, and warn if the policies have not practised it.

    `options` may hold a `model` in place of the run, and no setting that only a training could change.
    """
    changes = {name: value for name, value in options.items() if name != "model"}
    for name in changes:
        if name.partition(".")[0] not in CHANGEABLE:
            raise ExoError(f"Unknown option {name!r}. Valid: the command's flags, and {', '.join(CHANGEABLE)}.")
    trained = open_trained(run, options.get("model"), changes | {"like_myoleg": like_myoleg})
    if trained.unpractised:
        advice = f" {FOR_A_VERDICT} {trained.training_command}" if trained.training_command else ""
        warnings.warn(practice_in_words(_all_lacking(trained.unpractised)) + advice, stacklevel=1)
    return trained


def open_trained(
    run: Run | str | Path | None, model: str | None = None, changes: Mapping[str, Any] | None = None
) -> Trained:
    """Return a run's policies, or a model's bundled ones, under changed settings.

    Args:
        run: A trained run or its folder, or None if a model is given.
        model: What `--model` takes.
        changes: Settings, by dotted name or in nested tables. `f0` multiplies what is there. `like_myoleg` chooses a
            preset's fine-tuned copies, and `walker_policy` a walker that was trained elsewhere.
    """
    run = run.folder if isinstance(run, Run) else run
    if (run is None) == (model is None):
        raise ExoError("Give either a run's folder or --model, such as --model crippled_knee.")
    changes = as_changes(changes or {}, lambda name, _: name in LISTS_AS_TABLES)
    changes = {name: value for name, value in changes.items() if value is not None}
    external_walker = _external_walker(changes.pop("walker_policy", ""))
    like_myoleg = changes.pop("like_myoleg", False)
    if like_myoleg and not has_myoleg_copies(model):
        advice = training_command(run, model, changes | {"like_myoleg": True})
        raise ExoError(f"{run or model} has no fine-tuned copies. Train some: {advice}")
    asked = dict(changes)

    with noting() as warned:
        if run is None:
            of_model = {name: changes.pop(name) for name in CHOOSE_THE_BUNDLE if name in changes}
            task = TaskConfig(activity=changes.get("task.activity", "walk"))
            of_bundle = Config(str(model), like_myoleg=like_myoleg, task=task, **of_model)
            bundle = find_bundle(of_bundle, changes, bool(external_walker))
            as_trained, by_seed = bundle.setup, [bundle.policies]
            lacking = [] if bundle.made_for_the_model else [THIS_PATIENT]
        else:
            if changes.pop("model_changes", ()):
                raise ExoError(f"{run} keeps its own model. Change the keys of a --model, or give --f0.")
            opened = load_run(run)
            as_trained, by_seed = _of_run(opened)
            if changes.pop("body", as_trained.config.body) != as_trained.config.body:
                raise ExoError(f"{run} keeps its own body, the {as_trained.config.body} one. Leave out --body.")
            lacking = edited_files(opened.folder)
        if external_walker:
            by_seed = [_for_an_external_walker(by_seed[0])]
        setup = under_changes(as_trained, by_seed[0], changes)
        if "exo.device" in changes and (setup.device_file != as_trained.device_file or "assisted" not in by_seed[0]):
            by_seed = [_for_another_device(setup, policies) for policies in by_seed]
        by_seed = [_for_each_condition(setup, policies) for policies in by_seed]
        warn_of_unmet_traits(setup, by_seed[0])

    trained = Trained(setup.with_notes(warned), by_seed[0], tuple(by_seed[1:]), external_walker)
    if external_walker:
        return trained
    if unpractised := _unpractised(as_trained, setup, by_seed[0], lacking):
        command = command_to_practise(run, model, asked, as_trained, _all_lacking(unpractised))
        return replace(trained, unpractised=unpractised, training_command=command)
    samples = {policies[condition].samples for policies in by_seed for condition in setup.conditions[1:]}
    if run and len(samples) > 1:  # it was stopped with its conditions at unequal samples
        return replace(trained, training_command=command_to_resume(run))
    return trained


def _all_lacking(unpractised: Mapping[str, Sequence[str]]) -> list[str]:
    return [phrase for of_condition in unpractised.values() for phrase in of_condition]


def _unpractised(trained: Setup, asked: Setup, policies: ByCondition, shared: list[str]) -> dict[str, list[str]]:
    """Return what each compared condition's policies have not practised. All of them lack what is in `shared`."""
    if trained.config.frozen_walker:
        shared = [*shared, "any of these conditions, since they were frozen"]
    unpractised = {}
    for condition in asked.conditions[1:]:
        if phrases := [*shared, *lacking_practice(trained, asked, condition, policies[condition])]:
            unpractised[condition] = list(dict.fromkeys(phrases))
    return unpractised


def _external_walker(policy: Any) -> str:
    """Return the full name of a walker from elsewhere, which is empty if there is none."""
    name = os.fspath(policy) if isinstance(policy, os.PathLike) else as_setting(policy or "")
    if not isinstance(name, str) or (name and not (is_code(name) or is_onnx(name))):
        raise ExoError(f"walker_policy is {policy!r}, but must be an .onnx file, FILE.py:NAME or a function.")
    return permit(name, "walker-policy") if is_code(name) else os.path.expanduser(name)


def _for_an_external_walker(ours: ByCondition) -> ByCondition:
    """Return our policies without their samples and their training's settings, which say nothing of another walker."""
    ours = ours or {"healthy": Policies({}, {}, {}, 0)}
    return {name: replace(policies, samples=0, settings=policies.reading) for name, policies in ours.items()}


def _of_run(run: Run) -> tuple[Setup, list[ByCondition]]:
    """Return a run's setup, and its best policies for each training seed."""
    if not run.paths.checkpoints.is_dir():
        raise ExoError(f"{run.folder} holds no policies. Give the run that was trained.")
    setup = Setup.load(run.folder)
    if setup.variants:
        raise ExoError(f"{run.folder} is a design's practice of many devices. Give the run in best/ beside it.")
    conditions = setup.conditions if Plan.load(run.folder).compared else ["healthy"]
    by_seed = []
    for replicate in run.replicates:
        paths = {condition: replicate.paths.best(condition) for condition in conditions}
        if not all(path.is_file() for path in paths.values()):
            raise ExoError(f"{run.folder} is not trained yet. Go on with: {command_to_resume(run.folder)}")
        by_seed.append({name: with_settings(Policies.load(path), setup, name) for name, path in paths.items()})
    return setup, by_seed


def _for_another_device(setup: Setup, trained: ByCondition) -> ByCondition:
    """Return the policies that can judge a device that they were not trained with.

    A walker that leans on its own device's help cannot, unless the new device has the same agent.
    """
    if setup.device.motors and setup.config.controller == "learned":
        return trained
    return {condition: policies for condition, policies in trained.items() if condition in ("healthy", "unassisted")}


def _for_each_condition(setup: Setup, trained: ByCondition) -> ByCondition:
    """Return policies for each of the setup's conditions. One that was never trained borrows the last that was."""
    policies = {"healthy": healthy_control(setup, trained)}
    for condition in setup.conditions[1:]:
        up_to_it = CONDITIONS[: CONDITIONS.index(condition) + 1]
        policies[condition] = trained[[name for name in up_to_it if name in trained][-1]]
    return policies
