"""A run's own copies of its recipe, model, motion and device, for a new run that is made from its config.toml."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exo.body.model import Model
from exo.config import Config
from exo.config.layers import unlayered
from exo.config.recipes import KEYS, LISTS, Recipe, shipped_recipes
from exo.config.settings import flattened
from exo.config.tables import parse_changes
from exo.errors import ExoError
from exo.motion.reference import Reference
from exo.recording.layout import Layout
from exo.setup.files import Files
from exo.setup.setup import Setup
from exo.training.kept_model import KeptModel

MODEL_SETTINGS = ("model", "model_changes", "f0", "like_myoleg", "body")
"""The settings that decide the model."""


@dataclass(frozen=True)
class KeptFiles(Files):
    """Gives the run's own copy of each thing, unless the user has named that thing again."""

    run: Setup
    """As it was trained."""
    stored: Config
    """The settings in its config.toml, with any edits."""
    paths: Layout
    emptied: frozenset[str]
    """The dotted names of the lists that a flag with no entries has emptied."""
    named: frozenset[str]
    """The dotted names of the settings that a flag gives, or that were edited in the run's config.toml."""

    def recipe(self, name: str) -> Recipe:
        """Return the run's own recipe as it stored it, or any other as its file now is."""
        if name != self.run.config.recipe or "recipe" in self.named:
            return super().recipe(name)
        stored = flattened(self.stored)
        settings = {key: stored[key] for key in KEYS}
        # Where the model or the user changed a setting, the run does not hold the recipe's own value. That is read from
        # the recipe's file if a list is emptied, or if the model may no longer change the setting.
        needed = [key for key in LISTS if key in self.emptied]
        rereads_model_file = not self.named.isdisjoint({"model", "model_changes"})
        file_is_sure_to_exist = name in shipped_recipes()
        if rereads_model_file or (self._names_the_model and file_is_sure_to_exist):
            for set_by_model in self.run.sources.model:  # a setting, or an entry of a list
                needed += [key for key in KEYS if f"{set_by_model}.".startswith(f"{key}.")]
        if needed:
            of_file = super().recipe(name).settings
            settings |= {key: of_file[key] for key in needed}
        return Recipe(name, settings)

    def model(self, config: Config) -> Model:
        """Return the model that the settings name again, or else the run's own under their other flags."""
        if "model" in self.named:
            return super().model(config)
        model = KeptModel(self.run.model, self.run.config, self.paths).under(config)
        if not self._changes_device_key(config):
            followed = "exo.device" in self.run.sources.model
            model = replace(model, device=self.run.config.exo.device_name if followed else "")
        if not self._names_the_model:
            of_model = flattened(unlayered(self.run.config, self.run.sources.model))
            names = {*self.run.sources.model, *LISTS} & {*KEYS, "exo.worn"}
            model = replace(model, settings={name: of_model[name] for name in sorted(names) if of_model[name] != ()})
        return model

    def reference(self, config: Config, model: Model) -> tuple[Reference, list[str]]:
        """Return the run's own reference, unless it must be made anew for another body, gait or motion."""
        if "reference" in self.named:
            return super().reference(config, model)
        same_hints = not any(name.startswith("motion.") for name in self.named)
        same_motion = bool(config.reference) or config.gait == self.run.config.gait
        if "own" in (config.gait, self.run.config.gait):  # that is fitted in its own way, at the patient's speed
            same_motion = (
                config.gait == self.run.config.gait and model.usual_speed_m_s == self.run.model.usual_speed_m_s
            )
        if "activity" in (config.gait, self.run.config.gait):
            same_motion = config.task == self.run.config.task
        if same_hints and same_motion and model.body.digest == self.run.model.body.digest:
            return self.run.reference, []
        if config.reference and not self._file_gives_the_reference():
            raise ExoError(
                f"The run's motion must be fitted again, and {config.reference} is gone or no longer gives the run's "
                f"reference. To use it as it now is, add --reference {shlex.quote(config.reference)}"
            )
        return super().reference(config, model)

    def device(self, config: Config) -> Mapping[str, Any]:
        """Return the run's own device, unless a flag or another model names one."""
        from_another_model = "model" in self.named or self._changes_device_key(config)
        if from_another_model and "exo.device" not in self.run.sources.given and config.exo.device:
            return super().device(config)
        if "exo.device" in self.named or config.exo.device_name != self.run.config.exo.device_name:
            return super().device(config)
        return self.run.device_file

    @property
    def checks_orthosis(self) -> bool:
        """Whether what the model wears is new, and so is checked as a new device is."""
        return self._names_the_model

    @property
    def _names_the_model(self) -> bool:
        return not self.named.isdisjoint(MODEL_SETTINGS)

    def _changes_device_key(self, config: Config) -> bool:
        """Return whether the settings' `model_changes` give the model another `device` than the run's did."""
        before = parse_changes("model_changes", self.run.config.model_changes).get("device")
        return before != parse_changes("model_changes", config.model_changes).get("device")

    def _file_gives_the_reference(self) -> bool:
        """Return whether the motion file that the run names still comes to the reference that it keeps."""
        kept = self.run.reference
        try:
            now = super().reference(self.run.config, self.run.model)[0]
        except ExoError:
            return False
        if now.frames.angles.shape != kept.frames.angles.shape or not np.isclose(now.duration, kept.duration):
            return False
        parts = "position", "orientation", "angles"
        return np.allclose(now.table_of(*parts), kept.table_of(*parts), atol=1e-3)
