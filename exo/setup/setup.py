"""A configuration with its model and reference in hand, and the task that each condition poses."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from exo.body.cohort import Cohort
from exo.body.model import GENERAL, HEALTHY, Model, load_model
from exo.body.patients import OnePatient, Patient, Population
from exo.config import Config, parse_pairs
from exo.config.device import DEFAULT_DEVICE
from exo.config.settings import Unset, changed, to_toml
from exo.config.tables import DEVICE_FORMAT, device_table
from exo.device.device import Device
from exo.device.hardware import check_fits
from exo.envs.task import REWARDS, Task, suited
from exo.envs.terms import ObservationTerm, RewardTerm, Term, Termination
from exo.errors import ExoError, reworded
from exo.files import write_file, write_toml
from exo.motion.reference import Reference
from exo.recording.layout import Layout
from exo.recording.manifest import check_inputs, list_inputs
from exo.recording.migrations.config import read_config
from exo.recording.provenance import add_provenance
from exo.setup.choices import check_demands, choose_body, choose_reference, for_a_clinic, for_the_start
from exo.setup.controllers import is_agent, resolve_names, with_kept_agent
from exo.setup.devices import check_new_device, device_of, spelt_out
from exo.setup.external import is_onnx, onnx_bytes
from exo.setup.imitation import fitted
from exo.user_code import is_code, load_code

TRAINING, SELECTION, EVALUATION = range(3)
"""The first number of a random stream, so that no seed can make one use's episodes another's."""


@dataclass(frozen=True)
class Setup:
    config: Config
    model: Model
    reference: Reference
    device_file: Mapping[str, Any]
    """Its tables, before the settings change them."""
    notes: tuple[str, ...] = ()
    """What was decided in reading the user's files, and what the user was warned of."""

    @classmethod
    def resolve(
        cls,
        config: Config,
        model: Model | None = None,
        reference: Reference | None = None,
        device_file: Mapping[str, Any] | None = None,
    ) -> "Setup":
        """Read and check all that the settings name, and fill in those that were left to follow others.

        A `model`, `reference` or `device_file` that is given is taken as it stands, in place of the one that they name.
        """
        new_model = model is None
        f0 = parse_pairs("f0", config.f0) if new_model else {}
        if config.patients != "all" and config.model == HEALTHY:
            config = replace(config, model=GENERAL)
        fits_motion = config.reward in ("auto", "natural")  # any other is taken as it stands, as a stored one must be
        config, model = choose_body(config, model)
        if model.device and isinstance(config.exo.device, Unset):
            config = changed(config, {"exo.device": model.device})
        config = for_a_clinic(config) if model.clinic else for_the_start(config)
        table = device_file or device_table(config.exo.device)
        if not device_file:
            check_new_device(table, config.exo)
        config, model = resolve_names(config, table), model.weakened(f0)
        if config.patients != "all" and not model.distribution:
            raise ExoError(f"patients is for a population, such as --model easy, and {model.name} is one patient.")
        reference, decided = (reference, []) if reference else choose_reference(config, model.body)
        config, fitting = fitted(config, reference, model.body) if fits_motion else (config, [])
        wanted = model.impaired or config.frozen_walker or config.controller != "learned" or config.exo.names_a_device
        worn = config.exo.worn == "yes" or (config.exo.worn == "auto" and wanted)
        resolved: dict[str, object] = {"exo.worn": "yes" if worn else "no"}
        if model.speed and reference.gaits and not config.task.speed:
            resolved["task.speed"] = model.speed
        if model.speed and not reference.gaits:
            warnings.warn("This walker imitates a motion at that motion's speed, not the patient's.", stacklevel=1)
        if model.speed and isinstance(config.task.variety, Unset):  # its draws are of a healthy person's day
            resolved["task.variety"] = 0.0
        for name in ("model", "reference", "start"):
            if Path(path := getattr(config, name)).expanduser().exists() and (name != "model" or Path(path).suffix):
                resolved[name] = path and str(Path(path).expanduser().absolute())
        notes = (*model.notes, *(decided if config.reference else ()), *fitting)
        setup = cls(changed(config, resolved), model, reference, table, notes).spelt_out()
        if new_model and setup.orthosis:
            with reworded(ExoError, f"What {model.name} wears"):
                setup.orthosis.check_sides()
        setup.task("healthy")  # checks the terms, and the reward's weights
        return setup

    @classmethod
    def load(cls, folder: Path) -> "Setup":
        """As a run used it, whatever has become of the files that its settings name."""
        check_inputs(folder)
        paths = Layout(folder)
        model, reference = load_model(str(paths.model)), Reference.load(paths.reference)
        table = device_table(str(paths.device) if paths.device.is_file() else DEFAULT_DEVICE)
        config = with_kept_agent(read_config(paths.config), folder)
        if config.exo.device != DEFAULT_DEVICE and not paths.device.is_file():
            raise ExoError(f"{paths.device} is missing. Copy the device's file, {config.exo.device}, there.")
        return cls(config, model, reference, table)

    def __post_init__(self) -> None:
        check_demands(self.config, self.reference)
        if self.model.distribution and self.config.task.free:
            raise ExoError(f"task.speed is free, which is for one patient, and {self.model.name} is a population.")
        object.__setattr__(self, "config", replace(self.config, walker=suited(self.config.walker, self.model.body)))

    def spelt_out(self) -> "Setup":
        """With the device's settings as a run stores them, once all that is worn is known to fit."""
        config, worn = self.config, self.config.exo.worn == "yes"
        for device in filter(None, (self.device if worn else None, self.orthosis)):
            check_fits(self.model.body, device)
        if worn and not self.device.motors and (config.frozen_walker or config.controller not in ("learned", "zero")):
            asked = "frozen_walker has no agent to train" if config.frozen_walker else "it takes no controller"
            raise ExoError(f"The device {config.exo.device} has no motor, so {asked}.")
        if (frequency := self.device.control.frequency) > 1.001 / config.walker.timestep:
            most = f"the physics rate, {1 / config.walker.timestep:g} Hz"
            raise ExoError(f"The device's control.frequency is {frequency:g}, but must be from 1 to {most}.")
        return self.with_config(exo=spelt_out(config.exo, self.device_file))

    @cached_property
    def device(self) -> Device:
        return device_of(self.device_file, self.config.exo)

    @cached_property
    def orthosis(self) -> Device | None:
        with reworded(ExoError, f"What {self.model.name} wears"):
            worn = Device.of(self.model.wears) if self.model.wears else None
            if worn and worn.motors:
                raise ExoError("It has motors, which nothing would command. Give it as --exo.device.")
        return worn

    def with_config(self, **changes: Any) -> "Setup":
        return replace(self, config=replace(self.config, **changes))

    def with_notes(self, notes: list[str]) -> "Setup":
        return replace(self, notes=(*self.notes, *notes))

    def replicate(self, seed: int) -> "Setup":
        """As a run of that one seed."""
        return self.with_config(seed=seed, seeds=1)

    def save(self, folder: Path) -> None:
        paths, controller = Layout(folder), Path(self.config.controller)
        self.model.save(paths.body)
        self.reference.save(paths.reference)
        write_toml(paths.device, {"format": DEVICE_FORMAT, **self.device_file})
        if is_agent(controller.name) or is_onnx(controller.name):
            read = Path.read_bytes if is_agent(controller.name) else onnx_bytes
            write_file(paths.controller(controller.suffix), read(controller))
        add_provenance(folder, self.notes)
        self.save_config(folder)

    def save_config(self, folder: Path) -> None:
        write_file(Layout(folder).config, to_toml(replace(self.config, out="", ray_address="")))
        list_inputs(folder)

    @property
    def conditions(self) -> list[str]:
        if self.config.exo.worn == "yes":
            return ["healthy", "unassisted", "zero_torque", "assisted"]
        return ["healthy", "unassisted"] if self.differs_from_healthy else ["healthy"]

    @property
    def differs_from_healthy(self) -> bool:
        """Whether the model has an impairment or an orthosis, neither of which the `healthy` control has."""
        return self.model.impaired or bool(self.model.wears)

    @property
    def runs_users_code(self) -> bool:
        """That may keep what it sees, or hold threads and devices that no copy of the process could use."""
        return bool(self.config.terms) or is_code(self.config.controller) or is_onnx(self.config.controller)

    def model_of(self, condition: str) -> Model:
        return self.model.unimpaired() if condition == "healthy" and self.differs_from_healthy else self.model

    def population(self, condition: str, unseen: bool) -> Population:
        model, config = self.model_of(condition), self.config
        nerves = model.weakness == "nerves"
        if not model.distribution:
            return OnePatient(Patient.with_knobs(model.knobs, **model.traits, nerves=nerves))
        patients, evaluation = (model.distribution, model.knobs["f0"]), config.evaluation
        size = None if config.patients == "all" else int(config.patients)
        if unseen:
            cohort = Cohort.for_testing(*patients, evaluation.seed, evaluation.patients == "validation")
        else:
            cohort = Cohort.for_training(*patients, config.seed, size, config.patient_order == "fixed")
        return replace(cohort, nerves=nerves)

    def task(self, condition: str, unseen: bool = False) -> Task:
        """`unseen` asks for patients that no training can have met, where there are many."""
        config = self.config
        device = {"zero_torque": self.device.switched_off(), "assisted": self.device}.get(condition)
        population, reward = self.population(condition, unseen), REWARDS[config.reward]
        body = self.model_of(condition).affected_body
        agent = (
            replace(config.exo, frames=1) if condition == "zero_torque" and self.model.clinic else config.exo
        )  # unread
        task = Task(body, population, self.reference, config.walker, device, reward).with_terms(self.terms)
        task = replace(task, demands=config.task, load=self.model.load)
        orthosis = None if condition == "healthy" else self.orthosis
        task = replace(task, orthosis=orthosis, agent=agent, usual_speed=self.model.speed)
        return replace(task, reward=task.reward.reweighted(parse_pairs("reward_weights", config.reward_weights)))

    @property
    def terms(self) -> list[Term]:
        """The user's own. A name in a file may stand for a list of them."""
        terms = list[Term]()
        for name in self.config.terms:
            given = load_code(name, "terms")
            terms += given if isinstance(given, list | tuple) else [given]
            if not all(isinstance(term, RewardTerm | ObservationTerm | Termination) for term in terms):
                raise ExoError(f"{name} must be an exo.RewardTerm, exo.ObservationTerm or exo.Termination.")
        return terms
