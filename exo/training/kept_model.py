"""A run's own model under other flags, whatever has become of the file or the preset that it was made from.

A run keeps two forms of its model: the file as it was written, and `model.toml`, which holds the result muscle by
muscle. Any change can be made to the first. If only the second is left, most changes still can.
"""

import shlex
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from exo.body.body import SIDES
from exo.body.load import LIMBS
from exo.body.model import Model, resolve_knobs
from exo.body.presets import HEALTHY
from exo.body.scaling import height_of, mass_of
from exo.config import Config, parse_pairs
from exo.config.tables import as_change, parse_changes
from exo.errors import ExoError
from exo.recording.layout import Layout
from exo.setup.files import Files

KEPT_AS_WRITTEN = (
    "name",
    "description",
    "device",
    "recipe",
    "settings",
    "weakness",
    "wears",
    "support",
    "load",
    "pain",
    "patient",
)
"""The keys and tables that can be changed in a run's model.toml."""
BUILT_INTO_THE_BODY = ("patient.mass_kg", "patient.height_m")
"""The keys of those tables that the run's body has already been scaled by."""


@dataclass(frozen=True)
class KeptModel:
    """The model of one run."""

    model: Model
    """As the run used it, with its `model_changes` and `f0` already applied."""
    config: Config
    """The settings that the run was trained with."""
    paths: Layout

    @cached_property
    def source(self) -> str | None:
        """The model file or preset that still gives the run's model under the run's settings, or None."""
        for name in (str(self.paths.model_as_written), self.config.model):
            with suppress(ExoError), warnings.catch_warnings(action="ignore"):
                if self._read(name, self.config).digest == self.model.digest:
                    return name
        return None

    def under(self, asked: Config) -> Model:
        """Return the model as it would be had the run been given these `f0`, `model_changes` and `body`."""
        same_changes = (asked.f0, asked.model_changes) == (self.config.f0, self.config.model_changes)
        if same_changes and not self._needs_other_body(asked):
            return self.model
        if self.source:
            return self._read(self.source, asked)
        changes = tuple(as_change(key, value) for key, value in self._changes_to_the_copy(asked).items())
        like_myoleg = asked.like_myoleg and self._needs_other_body(asked)  # or else the copy already is
        of_copy = replace(asked, model=str(self.paths.model), model_changes=changes, f0=(), like_myoleg=like_myoleg)
        model = Files().model(of_copy)
        return model if asked.f0 == self.config.f0 else self._with_other_f0(model, asked)

    def _read(self, name: str, config: Config) -> Model:
        model = Files().model(replace(config, model=name, f0=()))
        if "name" not in parse_changes("model_changes", config.model_changes):  # unnamed, it takes its file's name
            model = replace(model, name=self.model.name)
        return model.weakened(parse_pairs("f0", config.f0))

    def _needs_other_body(self, asked: Config) -> bool:
        return asked.body != self.config.body or asked.like_myoleg != self.config.like_myoleg

    def _changes_to_the_copy(self, asked: Config) -> dict[str, Any]:
        """Return the changes that the run's model.toml still lacks, by the keys that it has them under."""
        before = parse_changes("model_changes", self.config.model_changes)
        after = parse_changes("model_changes", asked.model_changes)
        changes: dict[str, Any] = {}
        for key in before | after:
            if before.get(key) == after.get(key):
                continue
            table, _, entry = key.partition(".")
            if key not in after or table not in KEPT_AS_WRITTEN or key in BUILT_INTO_THE_BODY:
                raise self._needs_the_source(key)
            if table == "load" and entry in LIMBS:  # the copy has each side's load
                changes |= {f"{key}_{side}": after[key] for side in SIDES}
            else:
                changes[key] = after[key]
        body = self.model.body
        if self._needs_other_body(asked) and body.name == HEALTHY:  # no other body comes in two kinds
            if self._affects_a_whole_side():  # that would include the trunk muscles, which only one kind has
                raise self._needs_the_source("the body")
            changes["body"] = HEALTHY
            if body.size.of:
                changes |= {"patient.mass_kg": mass_of(body), "patient.height_m": height_of(body)}
        return changes

    def _affects_a_whole_side(self) -> bool:
        healthy = Model.healthy(self.model.body)
        sides = np.array([name[-1] for name in self.model.body.muscle_names])
        affected = [values != healthy.knobs[kind] for kind, values in self.model.knobs.items()]
        return any(muscles[sides == side].all() for muscles in affected for side in SIDES)

    def _with_other_f0(self, model: Model, asked: Config) -> Model:
        """Return the model with the run's shares of f0 taken off again, and those of `asked` put on."""
        shares = parse_pairs("f0", asked.f0)
        of_run = resolve_knobs(model.body, "f0", parse_pairs("f0", self.config.f0))
        if resolve_knobs(model.body, "f0", shares)[of_run == 0].any():
            raise self._needs_the_source("an f0 of 0")
        of_file = np.divide(model.knobs["f0"], of_run, out=np.ones_like(of_run), where=of_run > 0)
        description = model.description.rpartition("; then ")[0] if self.config.f0 else model.description
        return replace(model, knobs=model.knobs | {"f0": of_file}, description=description).weakened(shares)

    def _needs_the_source(self, what: str) -> ExoError:
        return ExoError(
            f"To change {what} needs the model as it was written, and {self.config.model} is gone or no longer gives "
            f"the model of {self.paths.folder}. To use it as it now is, add --model {shlex.quote(self.config.model)}"
        )
