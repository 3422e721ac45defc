"""The command that trains for what a user has asked to walk, with their own model and changes."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from exo.body.model import resolve_knobs
from exo.config import Config, parse_pairs
from exo.recording.layout import Layout
from exo.setup.models import load_model
from exo.setup.practice import PUSHES
from exo.setup.setup import Setup
from exo.user_code import as_setting


def training_command(run: str | Path | None, model: str | None, changes: Mapping[str, Any]) -> str:
    """Return a command, ready for a shell, that trains a run's setup or a model under these changes.

    It is empty if a change is a Python object, which no command can name.

    Args:
        run: The folder of a run, or None if a model is given.
        model: What was given as `--model`.
        changes: Settings by dotted name, as `evaluate_run` takes them.
    """
    words = ["--model", str(model)] if run is None else ["--config", str(Layout(Path(run).expanduser()).config)]
    for name, value in changes.items():
        if name != "threads":
            words += _flags(name, value)
    if any(word.startswith("python:") for word in words):
        return ""
    return shlex.join(["python", "-m", "exo.train", *words])


def command_to_practise(
    run: str | Path | None, model: str | None, changes: Mapping[str, Any], trained: Setup, lacking: Sequence[str]
) -> str:
    """Return the command whose walkers practise just what an evaluation with these changes walks.

    It is empty for pushes on a population or one of its patients, which only its own file can ask for.

    Args:
        run: As for `training_command`, as are `model` and `changes`.
        trained: The setup before those changes.
        lacking: What its walkers have not practised with: see `lacking_practice`.
    """
    changes = dict(changes)
    if run is None and trained.config.body == "rigid" and load_model(str(model)).body.everyday:
        changes["body"] = "rigid"  # its bundled policies have that body, where a training would not
    if trained.config.frozen_walker:
        changes["frozen_walker"] = False
    if "f0" in changes:
        changes["f0"] = _multiplied_onto(trained, parse_pairs("f0", Config(f0=changes["f0"]).f0))
    if any(lack.startswith(PUSHES) for lack in lacking):
        if trained.model.population or trained.config.model.startswith("patient:"):
            return ""
        push = changes.get("evaluation.push", trained.config.evaluation.push)
        of_model = Config(model_changes=changes.get("model_changes", ())).model_changes
        changes["model_changes"] = (*of_model, f"patient.push={push:g}")
        changes["evaluation.push"] = 0.0  # the patient's own push comes in every episode
    return training_command(run, model, changes)


def _multiplied_onto(trained: Setup, added: Mapping[str, float]) -> dict[str, float]:
    """Return the `f0` entries that, joined to a run's own, give its own times the `added` ones.

    An evaluation multiplies the two, where `train --config` joins them. So a muscle that both reach is named itself.
    """
    body, of_run = trained.model.body, parse_pairs("f0", trained.config.f0)
    product = resolve_knobs(body, "f0", of_run) * resolve_knobs(body, "f0", added)
    joined = resolve_knobs(body, "f0", {**of_run, **added})
    muscles = zip(body.muscle_names, product.tolist(), joined.tolist(), strict=True)
    return {**added, **{name: wanted for name, wanted, got in muscles if wanted != got}}


def _flags(name: str, value: Any) -> list[str]:
    """Return the words of the flag that gives a setting this value. There are none for one that is not given."""
    name = name.replace("_", "-")
    if isinstance(value, bool):
        section, dot, last = name.rpartition(".")
        return [f"--{name}" if value else f"--{section}{dot}no-{last}"]
    if isinstance(value, Mapping):
        value = [f"{key}={item}" for key, item in value.items()]
    items = value if isinstance(value, list | tuple) else [value]
    words = [_word(item) for item in items if item is not None and item != ""]
    return [f"--{name}", *words] if words else []


def _word(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(as_setting(value))
