"""What `train --config FILE` trains: the file's settings, with the flags on top.

A run's config.toml means that run's own recipe, and its own copies of its model, device, reference, first walker and
frozen controller. A file that it names is read again only if a flag, or an edit of that config.toml, names it.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.config import Config
from exo.config.changes import added_to
from exo.config.layers import Sources, open_settings, unlayered, without_device_changes
from exo.config.recipes import load_recipe
from exo.config.settings import flattened
from exo.errors import ExoError
from exo.recording.config import read_run_config, read_settings
from exo.recording.layout import Layout
from exo.recording.provenance import read_provenance
from exo.setup.choices import asks_to_imitate
from exo.setup.controllers import overridden, with_kept_agent
from exo.setup.policies import walker_path
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.training.inputs import Inputs, kept_start
from exo.training.kept_files import MODEL_SETTINGS, KeptFiles
from exo.training.plan import starting_walker

CHOOSE_THE_RECIPE = ("recipe", "reward", "model", "like_myoleg", "reference", "motion")
"""The settings, and the groups of them, after a change to which the recipe is chosen afresh."""
DECIDE_THE_BUDGET = (*CHOOSE_THE_RECIPE, *MODEL_SETTINGS, "budget", "from_scratch", "start", "frozen_walker")
"""Those after a change to which a budget that was not given is worked out afresh."""


def inputs_from_file(path: Path, flags: Mapping[str, Any]) -> Inputs:
    """Return what to train for a file of settings, under these flags, which are given by dotted name."""
    paths = Layout(path.parent)
    if path == paths.config and paths.model.is_file():
        return _of_a_run(paths, flags)
    config, sources = read_settings(path)
    if sources:
        config = _copied_from_a_run(config, sources, flags)
    return Inputs.resolve(_under_flags(config, flags))


def _under_flags(asked: Config, flags: Mapping[str, Any]) -> Config:
    if "exo.device" in flags:  # the file's changes were to another device
        asked = without_device_changes(asked)
        flags = {"exo.worn": None, **flags}
    return overridden(asked, added_to(asked, flags))


def _copied_from_a_run(config: Config, sources: Sources, flags: Mapping[str, Any]) -> Config:
    """Return what counts as given in a run's config.toml that is away from the run, where edits cannot be told.

    That is all of it, unless the flags choose another model or recipe. Then it is what the user gave that run, and
    whatever else differs from its recipe.
    """
    if not _chooses_the_recipe(flags.keys()):
        return config
    given = set(sources.given)
    with suppress(ExoError):  # its recipe's file may be gone
        of_recipe = open_settings(load_recipe(config.recipe or "").settings)
        stored = open_settings(flattened(config))
        given |= {name for name in of_recipe.keys() - set(sources.model) if stored.get(name) != of_recipe[name]}
    return unlayered(config, given)


def _of_a_run(paths: Layout, flags: Mapping[str, Any]) -> Inputs:
    """Return what to train for a run's own config.toml, under these flags.

    The settings are resolved afresh, from what the user gave that run, has since edited in its file, or gives now. All
    else follows from the run's own copies of its recipe and its model.
    """
    run = Setup.load(paths.folder)
    stored = run.config
    trained_with, sources = read_run_config(paths.folder, unedited=True)
    run = replace(run, config=with_kept_agent(trained_with, paths.folder), sources=sources)
    edited = _differing(flattened(run.config), flattened(stored))
    edited |= _differing(open_settings(flattened(run.config)), open_settings(flattened(stored)))
    named = edited | flags.keys()  # the settings that the user has touched since the run was trained

    given = {*sources.given, *edited}
    # A recipe and a reward name each other, so the one that was edited takes the place of both.
    if "reward" in edited and "recipe" not in edited:
        given.discard("recipe")
    if "recipe" in edited and "reward" not in edited:
        given.discard("reward")
    keeps_recipe = not _chooses_the_recipe(named)
    asked = unlayered(stored, given)
    if keeps_recipe:
        asked = replace(asked, recipe=stored.recipe)
    elif stored.gait == "own" and not named & {"model", "recipe", "reward", "like_myoleg"}:
        asked = replace(asked, recipe=stored.recipe)  # another walk of this patient is their own too
    elif stored.body == "rigid" and stored.gait == "recorded" and not named & {"model", "body"}:
        after_flags = _under_flags(asked, flags)
        if asks_to_imitate(after_flags.recipe, after_flags.reward):  # another reward is tried on the same body
            asked = replace(asked, body="rigid")
    if not any(name.partition(".")[0] in DECIDE_THE_BUDGET for name in named):
        asked = replace(asked, samples=stored.samples)
    start = kept_start(paths.folder) if "start" not in named else None
    if start and stored.start:
        asked = replace(asked, start=str(start))

    emptied = frozenset(name for name, value in flags.items() if value == ())
    setup = resolve(_under_flags(asked, flags), KeptFiles(run, stored, paths, emptied, frozenset(named)))
    # The run's recipe and budget were passed on as if given. The new run must not record them as the user's.
    only_carried_over = {"recipe", "samples"} - given - named
    really_given = tuple(name for name in setup.sources.given if name not in only_carried_over)
    reason = sources.recipe if keeps_recipe else setup.sources.recipe
    setup = replace(setup, sources=replace(setup.sources, recipe=reason, given=really_given))
    if setup.model.digest == run.model.digest and setup.reference is run.reference:
        notes = read_provenance(paths.folder)["notes"]  # the copies do not say how they were made
        setup = replace(setup, notes=tuple(note for note in notes if not note.startswith("Warning:")))

    as_written = Inputs.model_file(setup.config.model if "model" in named else str(paths.model_as_written))
    if start and _start_serves(run, setup):
        walker = starting_walker(setup.with_config(start=str(start)))
        return Inputs(setup.with_config(start=stored.start), walker, as_written)
    return Inputs(setup, starting_walker(setup), as_written)


def _chooses_the_recipe(names: Iterable[str]) -> bool:
    return any(name.partition(".")[0] in CHOOSE_THE_RECIPE or name == "task.activity" for name in names)


def _differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> set[str]:
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def _start_serves(run: Setup, new: Setup) -> bool:
    """Return whether the run's first walker is the new one's too. A bundled one is of one body and recipe."""
    if new.config.from_scratch:
        return False
    paths = {walker_path(one.model.body.kind, one.config.gait, one.config.task.activity) for one in (run, new)}
    same_walker = len(paths) == 1
    return bool(run.config.start) or (same_walker and run.config.bundled_start == new.config.bundled_start)
