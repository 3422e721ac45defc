"""A configuration with its model and reference in hand, and the task that each condition poses."""

from dataclasses import dataclass, replace
from pathlib import Path

from exo.body import stand_in
from exo.body.distribution import Cohort
from exo.body.model import GENERAL, HEALTHY, Model, load_model
from exo.body.patients import OnePatient, Patient, Population
from exo.config import Config, parse_pairs
from exo.envs.rewards import REWARDS
from exo.envs.task import Task
from exo.errors import ExoError
from exo.experiment.controllers import AGENT_COPY, is_agent, resolve_controller, with_kept_agent
from exo.files import read_toml, write_file
from exo.motion.default_walk import DEFAULT_WALK
from exo.motion.prepare import prepare
from exo.motion.preparing.figure import SWING_CLEARANCE_M
from exo.motion.read import read_motion
from exo.motion.reference import Reference
from exo.recording.provenance import add_provenance
from exo.settings import changed, from_toml, to_toml
from exo.sim.device import fit_hardware

TRAINING, SELECTION, EVALUATION = range(3)
"""The first number of a random stream, so that no seed can make one use's episodes another's."""


@dataclass(frozen=True)
class Setup:
    config: Config
    model: Model
    reference: Reference
    notes: tuple[str, ...] = ()
    """What was decided in reading the user's files, and what the user was warned of."""

    @classmethod
    def resolve(cls, config: Config) -> "Setup":
        """Read and check all that the settings name, and fill in those that were left to follow others."""
        config = resolve_controller(config)
        if config.patients != "all" and config.model == HEALTHY:
            config = replace(config, model=GENERAL)
        model = load_model(config.model).weakened(parse_pairs("f0", config.f0))
        if config.like_myoleg:
            model = replace(model, body=stand_in.like_myoleg(model.body))
        if config.patients != "all" and not model.distribution:
            raise ExoError(f"patients is for a population, such as --model easy, and {model.name} is one patient.")
        motion = read_motion(Path(config.reference).expanduser() if config.reference else DEFAULT_WALK, config.motion)
        decided = list(motion.notes)
        clearance = stand_in.SWING_CLEARANCE_M if config.like_myoleg else SWING_CLEARANCE_M
        reference = prepare(motion, model.body, config.motion, decided, clearance)
        wanted = model.impaired or config.frozen_walker or config.controller != "learned"
        worn = config.exo.worn == "yes" or (config.exo.worn == "auto" and wanted)
        resolved: dict[str, object] = {"exo.worn": "yes" if worn else "no"}
        for name in ("model", "reference", "start"):
            if Path(path := getattr(config, name)).expanduser().exists() and (name != "model" or Path(path).suffix):
                resolved[name] = path and str(Path(path).expanduser().absolute())
        notes = (*model.notes, *(decided if config.reference else ()))
        setup = cls(changed(config, resolved), model, reference, notes).weighed()
        setup.task("healthy")  # checks the reward's weights
        return setup

    @classmethod
    def load(cls, folder: Path) -> "Setup":
        """As a run used it, whatever has become of the files that its settings name."""
        model, reference = (
            load_model(str(folder / "model" / "model.toml")),
            Reference.load(folder / "model" / "reference.json"),
        )
        config = from_toml(Config(), folder / "config.toml")
        if "action_scale" not in read_toml(folder / "config.toml").get("exo", {}):  # it was then the torque limit
            config = changed(config, {"exo.action_scale": config.exo.max_torque})
        return cls(with_kept_agent(config, folder), model, reference)

    def weighed(self) -> "Setup":
        """With a worn device's mass spelt out."""
        if self.config.exo.worn != "yes":
            return self
        mass = round(sum(fit_hardware(self.model.body, self.config.exo).masses.values()), 6)
        return replace(self, config=changed(self.config, {"exo.mass": mass}))

    def replicate(self, seed: int) -> "Setup":
        """As a run of that one seed."""
        return replace(self, config=replace(self.config, seed=seed, seeds=1))

    def save(self, folder: Path) -> None:
        self.model.save(folder / "model")
        self.reference.save(folder / "model" / "reference.json")
        if is_agent(self.config.controller):
            write_file(folder / AGENT_COPY, Path(self.config.controller).read_bytes())
        add_provenance(folder, self.notes)
        write_file(folder / "config.toml", to_toml(replace(self.config, out="", ray_address="")))

    @property
    def conditions(self) -> list[str]:
        if self.config.exo.worn == "yes":
            return ["healthy", "unassisted", "zero_torque", "assisted"]
        return ["healthy", "unassisted"] if self.model.impaired else ["healthy"]

    def model_of(self, condition: str) -> Model:
        return self.model.unimpaired() if condition == "healthy" and self.model.impaired else self.model

    def population(self, condition: str, unseen: bool) -> Population:
        model, config = self.model_of(condition), self.config
        if not model.distribution:
            return OnePatient(Patient.with_knobs(model.knobs, **model.traits))
        if unseen:
            return Cohort.for_testing(model.distribution, model.knobs["f0"], config.evaluation.seed)
        size = None if config.patients == "all" else int(config.patients)
        return Cohort.for_training(
            model.distribution, model.knobs["f0"], config.seed, size, config.patient_order == "fixed"
        )

    def task(self, condition: str, unseen: bool = False) -> Task:
        """`unseen` asks for patients that no training can have met, where there are many."""
        config = self.config
        reward = REWARDS[config.reward].reweighted(parse_pairs("reward_weights", config.reward_weights))
        device = config.exo if condition in ("zero_torque", "assisted") else None
        return Task(self.model.body, self.population(condition, unseen), self.reference, config.walker, device, reward)
