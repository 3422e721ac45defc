"""A run's whole settings with its model, reference and device in hand, and the task that each condition poses.

`resolve.py` makes one from what a user asked for, and `Setup.load` from a run's folder.
"""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from exo.body.cohort import Cohort
from exo.body.model import Model
from exo.body.patients import OnePatient, Patient, PatientSource
from exo.config import Config
from exo.config.device import DEFAULT_DEVICE
from exo.config.layers import OPEN_KEYS, Sources, layered, recipe_in_words, unlayered
from exo.config.recipes import DRIVE_TERMS, KEYS, Recipe
from exo.config.settings import as_table
from exo.config.tables import DEVICE_FORMAT, device_table
from exo.device.device import Device
from exo.device.hardware import check_fits
from exo.envs.rewards import reward_of
from exo.envs.task import Task
from exo.envs.terms import ObservationTerm, RewardTerm, Term, Termination
from exo.errors import ExoError, reworded
from exo.files import read_json, write_file, write_json, write_toml
from exo.motion.reference import Reference
from exo.recording.config import read_run_config, write_config
from exo.recording.layout import Layout
from exo.recording.manifest import check_inputs, list_inputs
from exo.recording.migrations.device import DEVICE_OF_FORMAT_1
from exo.recording.provenance import add_provenance
from exo.setup.controllers import is_agent, with_kept_agent
from exo.setup.devices import device_of
from exo.setup.external import is_onnx, onnx_bytes
from exo.setup.models import load_model
from exo.user_code import is_code, load_code

TRAINING, SELECTION, EVALUATION = range(3)
"""The first number of each use's random stream, so that no seed can make one use's episodes another's."""


@dataclass(frozen=True)
class Setup:
    """All that a run is made from. Every condition takes its task from the same one."""

    config: Config
    """The settings, with the recipe's filled in."""
    model: Model
    reference: Reference
    device_file: Mapping[str, Any]
    """The tables of the device's file, before the settings change them."""
    sources: Sources = field(default_factory=Sources)
    """Which settings came from the user, which from the model, and why the run has its recipe."""
    notes: tuple[str, ...] = ()
    """What was decided in reading the user's files, and what the user was warned of."""
    variants: tuple[Device, ...] = ()
    """In a design's practice, the devices that the bodies wear in turn. Its own device has every one's motors."""

    def __post_init__(self) -> None:
        task = self.config.task
        task.check_activity()
        if not (self.reference.gaits or self.reference.courses) and (task.speed or task.cadence):
            raise ExoError(
                f"task.{'speed' if task.speed else 'cadence'} is for the built-in walk at any speed, and this walker "
                "imitates one motion. Train it with --reward natural and no --reference, or retime its motion with "
                "--motion.speed."
            )
        task.check_strides(self.reference.speed)
        if self.model.population and task.free:
            raise ExoError(f"task.speed is free, which is for one patient, and {self.model.name} is a population.")

    @classmethod
    def load(cls, folder: Path) -> "Setup":
        """Return the setup as a run used it, whatever has become of the files that its settings name."""
        check_inputs(folder)
        paths = Layout(folder)
        model, reference = load_model(str(paths.model)), Reference.load(paths.reference)
        config, sources = read_run_config(folder)
        if paths.device.is_file():
            device_file = device_table(str(paths.device))
        elif config.exo.device_name == DEFAULT_DEVICE:
            device_file = deepcopy(DEVICE_OF_FORMAT_1)
        else:
            raise ExoError(f"{paths.device} is missing. Copy the device's file, {config.exo.device}, there.")
        variants = read_json(paths.variants, DEVICE_FORMAT)["devices"] if paths.variants.is_file() else ()
        config = with_kept_agent(config, folder)
        return cls(config, model, reference, device_file, sources, variants=tuple(map(Device.of, variants)))

    def save(self, folder: Path) -> None:
        """Write a run's own copies of all this, and last of all its settings."""
        paths, controller = Layout(folder), Path(self.config.controller)
        self.model.save(paths.body)
        self.reference.save(paths.reference)
        write_toml(paths.device, {"format": DEVICE_FORMAT, **self.device_file})
        if self.variants:
            write_json(paths.variants, {"format": DEVICE_FORMAT, "devices": as_table(self.variants)})
        if is_agent(controller.name):
            write_file(paths.controller(controller.suffix), controller.read_bytes())
        elif is_onnx(controller.name):
            write_file(paths.controller(controller.suffix), onnx_bytes(controller))
        add_provenance(folder, self.notes)
        self.save_config(folder)

    def save_config(self, folder: Path) -> None:
        """Write a run's `config.toml`, without what belongs to this machine, and note its checksum."""
        write_config(Layout(folder).config, replace(self.config, out="", ray_address=""), self.sources)
        list_inputs(folder)

    def with_config(self, **changes: Any) -> "Setup":
        """Return the setup with these fields of its `Config` replaced."""
        return replace(self, config=replace(self.config, **changes))

    def with_notes(self, notes: list[str]) -> "Setup":
        """Return the setup with these notes after its own."""
        return replace(self, notes=(*self.notes, *notes))

    def with_recipe(self, recipe: Recipe, reason: str) -> "Setup":
        """Return the setup under another recipe for the same body. What the model and the user set stays."""
        config = self.config
        for key in ("body", "gait"):
            if recipe.settings[key] != getattr(config, key):
                raise ExoError(
                    f"The recipe {recipe.name} is for the {recipe.settings[key]} {key}, and these walkers keep their "
                    f"own, {getattr(config, key)}."
                )
        of_no_recipe = set(OPEN_KEYS) - set(KEYS)
        asked = unlayered(config, {*of_no_recipe, *self.sources.model, *self.sources.given})
        return replace(self, config=layered(recipe, {}, asked), sources=replace(self.sources, recipe=reason))

    def replicate(self, seed: int) -> "Setup":
        """Return the setup as a run of this one training seed."""
        return self.with_config(seed=seed, seeds=1)

    def check_worn(self) -> None:
        """Raise an `ExoError` unless the device and the orthosis fit the body, and the device its controller."""
        config = self.config
        if config.exo.worn == "yes":
            check_fits(self.model.body, self.device)
            if not self.device.motors and config.frozen_walker:
                raise ExoError(f"The device {config.exo.device} has no motor, so frozen_walker has no agent to train.")
            if not self.device.motors and config.controller not in ("learned", "zero"):
                raise ExoError(f"The device {config.exo.device} has no motor, so it takes no controller.")
        if self.orthosis:
            check_fits(self.model.body, self.orthosis)
        frequency, physics_rate = self.device.control.frequency, 1 / config.walker.timestep
        if frequency > 1.001 * physics_rate:
            name = "exo.frequency" if frequency == config.exo.frequency else "The device's control.frequency"
            raise ExoError(f"{name} is {frequency:g}, but must be from 1 to the physics rate, {physics_rate:g} Hz.")

    @property
    def recipe_in_words(self) -> str:
        """The sentences that name the recipe, and each of its settings that was changed."""
        return recipe_in_words(self.config, self.sources)

    @property
    def judged_s(self) -> float:
        """How long an episode of an evaluation lasts. A course is judged whole, and a clip no further than its end."""
        return self.reference.playable(self.config.evaluation.seconds)

    @cached_property
    def device(self) -> Device:
        """The device under the settings, whether or not it is worn."""
        return device_of(self.device_file, self.config.exo)

    @cached_property
    def orthosis(self) -> Device | None:
        """What the model wears in every condition but `healthy`, if anything."""
        if not self.model.wears:
            return None
        with reworded(ExoError, f"What {self.model.name} wears"):
            orthosis = Device.of(self.model.wears)
            if orthosis.motors:
                raise ExoError("It has motors, which nothing would command. Give it as --exo.device.")
        return orthosis

    @property
    def conditions(self) -> list[str]:
        """The names of the run's conditions, with `healthy` first."""
        if self.config.exo.worn == "yes":
            return ["healthy", "unassisted", "zero_torque", "assisted"]
        return ["healthy", "unassisted"] if self.differs_from_healthy else ["healthy"]

    @property
    def wearer(self) -> str:
        """Who would wear a device: a `patient`, or someone `healthy`, who may carry a load."""
        model = self.model
        is_patient = model.has_impairment or model.population or model.wears or model.support or self.reference.control
        return "patient" if is_patient else "healthy"

    @property
    def differs_from_healthy(self) -> bool:
        """Whether the model has an impairment, an orthosis, a support or a gait of its own. `healthy` has none."""
        return self.model.impaired or bool(self.model.wears or self.model.support or self.reference.control)

    @property
    def runs_users_code(self) -> bool:
        """Whether a user's own term or controller runs.

        Such code may keep what it sees, or hold threads and devices, so it cannot run in a copy of the process.
        """
        return bool(self.config.terms) or is_code(self.config.controller) or is_onnx(self.config.controller)

    @property
    def terms(self) -> list[Term]:
        """The user's own reward terms, observation terms and terminations. One name may stand for a list of them."""
        terms: list[Term] = []
        for name in self.config.terms:
            loaded = load_code(name, "terms")
            terms += loaded if isinstance(loaded, list | tuple) else [loaded]
            if not all(isinstance(term, RewardTerm | ObservationTerm | Termination) for term in terms):
                raise ExoError(f"{name} must be an exo.RewardTerm, exo.ObservationTerm or exo.Termination.")
        return terms

    def model_of(self, condition: str) -> Model:
        """Return the model that walks in a condition. In `healthy` it is the same person with no impairment."""
        return self.model.unimpaired() if condition == "healthy" and self.differs_from_healthy else self.model

    def population(self, condition: str, unseen: bool) -> PatientSource:
        """Return the patients that a condition's episodes draw. `unseen` ones are those of an evaluation."""
        model, config = self.model_of(condition), self.config
        keeps_muscle_mass = model.weakness == "nerves"
        if not model.population:
            return OnePatient(Patient.with_knobs(model.knobs, **model.traits, keeps_muscle_mass=keeps_muscle_mass))
        if unseen:
            validation = config.evaluation.patients == "validation"
            cohort = Cohort.for_testing(model.population, model.knobs["f0"], config.evaluation.seed, validation)
        else:
            size = None if config.patients == "all" else int(config.patients)
            in_turn = config.patient_order == "fixed"
            cohort = Cohort.for_training(model.population, model.knobs["f0"], config.seed, size, in_turn)
        return replace(cohort, keeps_muscle_mass=keeps_muscle_mass)

    def task(self, condition: str, unseen: bool = False) -> Task:
        """Return what a condition's walker and exo agent must do.

        `unseen` asks for patients that no training can have met, where there are many.
        """
        config = self.config
        agent = config.exo
        if condition == "zero_torque" and self.model.draws_exams:
            agent = replace(agent, frames=1)  # nothing reads its long history, which would only cost time
        demands = config.task
        if config.from_scratch and condition == "healthy" and demands.variety:
            demands = replace(demands, variety=max(demands.variety, config.curriculum.scratch_variety))
        terms = self.terms
        # A weight that the user gives under the name of a term of their own is that term's, and no built-in one's.
        names = {term.name for term in terms if isinstance(term, RewardTerm)}
        reweighted = {name for name in names if f"reward_weights.{name}" in self.sources.given}
        weights = config.weights  # they may name the user's terms
        drive_weights = {name: weights.pop(name) for name in DRIVE_TERMS if name in weights.keys() - names}
        built_in_weights = {name: weight for name, weight in weights.items() if name not in reweighted}
        is_assisted = condition == "assisted"
        task = Task(
            body=self.model_of(condition).affected_body,
            population=self.population(condition, unseen),
            reference=self.reference.followed_in(condition),
            walker=config.walker,
            device={"zero_torque": self.device.switched_off(), "assisted": self.device}.get(condition),
            reward=reward_of(built_in_weights, config.reward_shape),
            demands=demands,
            agent=agent,
            curriculum=config.curriculum,
            load=self.model.load,
            orthosis=None if condition == "healthy" else self.orthosis,
            support=self.model_of(condition).support,
            usual_speed=self.model.usual_speed_m_s,
            drive_weights=drive_weights if is_assisted else {},
            agent_learns=config.controller == "learned",
            variants=self.variants if is_assisted else (),
        ).with_terms(terms)
        weights |= {name: weights.get(name, 0) + pain for name, pain in self.model_of(condition).pain.items()}
        return replace(task, reward=task.reward.reweighted(weights))
