"""Read the recipe, the model, the motion and the device that a run's settings name."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.body import like_myoleg
from exo.body.model import Model
from exo.config import Config, Hints, parse_pairs
from exo.config.recipes import Recipe, load_recipe
from exo.config.tables import device_table, parse_changes
from exo.errors import ExoError
from exo.motion.reference import Reference
from exo.setup.devices import check_new_device
from exo.setup.models import load_model


class Files:
    """The files as they are now. `exo.training.kept_files.KeptFiles` gives a run's own copies in their place."""

    @property
    def checks_orthosis(self) -> bool:
        """Whether what the model wears is new, and so is checked as a new device is."""
        return True

    def recipe(self, name: str) -> Recipe:
        """Return a shipped recipe, or that of a file."""
        return load_recipe(name)

    def model(self, config: Config) -> Model:
        """Return the model on the body that the settings ask for, with their `model_changes` and `f0` applied."""
        changes = parse_changes("model_changes", config.model_changes)
        model = load_model(config.model, config.body, changes)
        if config.like_myoleg:
            model = replace(model, body=like_myoleg.like_myoleg(model.body))
        return model.weakened(parse_pairs("f0", config.f0))

    def reference(self, config: Config, model: Model) -> tuple[Reference, list[str]]:
        """Return the motion that the walker follows, fitted to the model's body, and notes on how a file was read."""
        # The imports are here so that a learner's process, which is handed its reference, never loads the readers.
        if config.gait == "activity" and not config.reference:
            from exo.motion.activities.courses import activity_reference

            return activity_reference(model.body, config.task), []
        if config.gait == "any_speed" and not config.reference and config.motion == Hints():
            from exo.motion.prior import walking_prior

            return walking_prior(model.body), []
        if config.gait == "own":
            from exo.motion.patients_gait import patients_gait

            if not config.reference or model.population:
                raise ExoError(f"The recipe {config.recipe} is for one patient, and needs their gait as --reference.")
            return patients_gait(Path(config.reference).expanduser(), model, config.motion)
        from exo.motion.default_walk import DEFAULT_WALK
        from exo.motion.preparing.figure import SWING_CLEARANCE_M
        from exo.motion.preparing.retarget import prepare_motion
        from exo.motion.reading.formats import read_motion

        motion = read_motion(Path(config.reference).expanduser() if config.reference else DEFAULT_WALK, config.motion)
        notes = list(motion.notes)
        if config.gait == "activity":
            from exo.motion.activities.recorded import recorded_reference

            return recorded_reference(motion, model.body, config.task, config.motion, notes), notes
        clearance_m = like_myoleg.SWING_CLEARANCE_M if config.like_myoleg else SWING_CLEARANCE_M
        reference = prepare_motion(motion, model.body, config.motion, notes, clearance_m)
        return reference, notes if config.reference else []

    def device(self, config: Config) -> Mapping[str, Any]:
        """Return the tables of the device's file, before the settings change them."""
        table = device_table(config.exo.device_name)
        check_new_device(table, config.exo)
        return table
