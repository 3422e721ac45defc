"""What `train --config FILE` trains: the file's settings, with the flags on top.

A run's config.toml means that run's own copies of its model, device, reference, first walker and frozen controller.
A file that it names is read again only if a flag, or an edit of that config.toml, names it.
"""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from exo.body.model import Model
from exo.config import Config, ExoConfig, parse_pairs
from exo.config.changes import added_to
from exo.config.device import DEFAULT_DEVICE
from exo.config.settings import changed, flattened, from_toml
from exo.config.tables import parse_changes
from exo.errors import ExoError
from exo.files import read_toml
from exo.motion.reference import Reference
from exo.recording.layout import Layout
from exo.recording.migrations.config import read_config
from exo.recording.provenance import read_provenance
from exo.setup.choices import asks_for_rigid_body, choose_body, choose_reference
from exo.setup.controllers import overridden, with_kept_agent
from exo.setup.devices import for_changes
from exo.setup.setup import Setup
from exo.training.derived import without_default_figures, without_derived
from exo.training.inputs import Inputs, kept_start
from exo.training.kept_model import KeptModel
from exo.training.plan import make_plan, starting_walker

OF_THE_MODEL = {"model", "model_changes", "f0", "reward", "like_myoleg"}
"""The settings that decide the model, or which body it has."""


def inputs_from_file(path: Path, flags: Mapping[str, Any]) -> Inputs:
    """Return what to train for a file of settings, under these flags, which are given by dotted name."""
    config = from_toml(Config(), path)
    flags = added_to(config, flags)
    if flags.keys() & {"learners", "workers"}:  # either takes the place of both
        flags = {"learners": 0, "workers": 0} | flags
    written_by_a_run = "format" in read_toml(path)
    if written_by_a_run and Layout(path.parent).model.is_file():
        return _of_a_run(path, flags)
    if written_by_a_run and "model" in flags:
        config = replace(config, exo=without_default_figures(config.exo))
        with suppress(ExoError):  # away from its run, only the old model's own file tells what followed from it
            config = _for_another_model(config, _model_named_by(config))
    return Inputs.resolve(overridden(replace(config, exo=for_changes(config.exo, flags)), flags))


def _for_another_model(config: Config, old: Model) -> Config:
    config = without_derived(config, old)
    return changed(config, {"exo.device": ExoConfig().device}) if config.exo.device == old.device else config


def _of_a_run(path: Path, flags: dict[str, Any]) -> Inputs:
    paths, config = Layout(path.parent), read_config(path)
    unedited = paths.original(paths.config)
    run = replace(Setup.load(paths.folder), config=read_config(unedited if unedited.is_file() else paths.config))
    kept, start, trained_with = KeptModel(run.model, run.config, paths), kept_start(paths.folder), flattened(run.config)
    edited = {name for name, value in flattened(config).items() if value != trained_with[name]}
    named = edited | flags.keys()

    # The run's settings, with its copies in place of the files, and with what followed its model left open.
    if "controller" not in edited:
        config = with_kept_agent(config, paths.folder)
    if start and run.config.start and "start" not in named:
        config = replace(config, start=str(start))
    if named & OF_THE_MODEL:
        config = without_derived(config, run.model)
    if "model" in named and "reward" not in named and _reward_followed(config, kept):
        config = replace(config, reward="auto")

    # The model comes first, since the device and the reference may follow it.
    asked = changed(config, flags)
    model = _model_named_by(asked) if "model" in named else kept.under(asked)
    exo, keeps_device = _device(config, kept, model, flags, named)
    device_file = run.device_file if keeps_device else None
    config = overridden(replace(config, exo=exo), flags, device_file)
    if named & OF_THE_MODEL and "samples" not in named and _budget_followed(run, config):
        config = replace(config, samples=None)
    reference = _reference(run, asked, model, named)
    setup = Setup.resolve(config, replace(model, device=""), reference, device_file)  # the device is settled

    if model is run.model and reference is run.reference:  # the copies do not say how they were made
        notes = read_provenance(paths.folder)["notes"]
        setup = replace(setup, notes=tuple(note for note in notes if not note.startswith("Warning:")))
    as_written = Inputs.model_file(asked.model if "model" in named else str(paths.model_as_written))
    if start and "start" not in named and _start_serves(run, setup):
        walker = starting_walker(setup.with_config(start=str(start)))
        return Inputs(setup.with_config(start=run.config.start), walker, as_written)
    return Inputs(setup, starting_walker(setup), as_written)


def _model_named_by(config: Config) -> Model:
    return choose_body(config)[1].weakened(parse_pairs("f0", config.f0))


def _start_serves(run: Setup, new: Setup) -> bool:
    """Whether the run's first walker is the new one's too. Each body has its own bundled walker, as a clinic does."""
    kinds = [(setup.model.body.everyday, bool(setup.model.clinic)) for setup in (run, new)]
    return bool(run.config.start) or kinds[0] == kinds[1]


def _reward_followed(config: Config, kept: KeptModel) -> bool:
    """Whether the run's reward is the one that `auto` gives for its model."""
    if config.reward == "natural":
        return not asks_for_rigid_body(replace(config, reward="auto"))
    return config.reward == "default" and kept.as_written is not None and not kept.as_written.body.everyday


def _budget_followed(run: Setup, config: Config) -> bool:
    """Whether the run's budget is the default for its model. Its terms are taken from where `config` finds them."""
    return make_plan(run.with_config(samples=None, terms=config.terms)).samples == run.config.samples


def _device(
    config: Config, kept: KeptModel, model: Model, flags: Mapping[str, Any], named: set[str]
) -> tuple[ExoConfig, bool]:
    """Return the device's settings, before the flags, and whether they go with the run's own copy of its file."""
    exo, asked = config.exo, changed(config, flags)
    before, after = (parse_changes("model_changes", own.model_changes).get("device") for own in (kept.config, asked))
    if "exo.device" in named:
        exo = replace(without_default_figures(replace(exo, device=kept.config.exo.device)), device=exo.device)
        return for_changes(exo, flags), False
    if before != after or ("model" in named and _device_gives_way(kept, model)):
        return replace(without_default_figures(exo), device=model.device or ExoConfig().device), False
    if _any_under("exo", named):
        exo = for_changes(exo, flags)
    return exo, True


def _device_gives_way(kept: KeptModel, other: Model) -> bool:
    """Whether another model has its own device, or the default, in place of the run's. One that was asked for stays."""
    stored = kept.config.exo.device
    if stored == DEFAULT_DEVICE and not kept.config.exo.names_a_device:
        return bool(other.device)
    if own := kept.as_written:
        return Path(own.device).name == Path(stored).name
    return bool(other.device)  # nothing tells whose choice it was


def _reference(run: Setup, asked: Config, model: Model, named: set[str]) -> Reference | None:
    """Return the run's own reference, or None if it must be made anew for another body, reward or motion."""
    if "reference" in named:
        return None
    fits = model.body.digest == run.model.body.digest and not _any_under("motion", named)
    same_kind = (choose_body(asked, model)[0].reward == "natural") == (run.config.reward == "natural")
    if fits and (same_kind or asked.reference):
        return run.reference
    if asked.reference and not _gives_its_reference(run):
        raise ExoError(
            f"The run's motion must be fitted again, and {asked.reference} is gone or no longer gives the run's "
            f"reference. To use it as it now is, add --reference {shlex.quote(asked.reference)}"
        )
    return None


def _gives_its_reference(run: Setup) -> bool:
    """Whether the motion file that a run names still comes to the reference that the run keeps."""
    try:
        now, then = choose_reference(run.config, run.model.body)[0], run.reference
    except ExoError:
        return False
    if now.frames.angles.shape != then.frames.angles.shape or not np.isclose(now.duration, then.duration):
        return False
    parts = "position", "orientation", "angles"
    return np.allclose(now.table_of(*parts), then.table_of(*parts), atol=1e-3)


def _any_under(section: str, names: set[str]) -> bool:
    return any(name.startswith(f"{section}.") for name in names)
