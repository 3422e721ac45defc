"""The walkers that an experiment needs. Each starts as the bundled one, and practises one condition alone."""

from typing import NamedTuple

import mujoco

from exo.config import Config
from exo.config.changes import varied
from exo.errors import ExoError, check_range, reworded, unknown
from exo.evaluation.trained import Trained
from exo.recording.episodes import CONDITIONS
from exo.recording.plan import Budget, Plan
from exo.setup.controllers import overridden, same
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.studies.jobs import Evaluation, Training
from exo.studies.replication.file import Experiment
from exo.training.envs import training_env
from exo.training.plan import starting_walker

PROTOCOL = {"reward": "natural", "task.variety": 0, "walker.episode_seconds": 12}
PROTOCOL |= {"evaluation.episodes": 16, "evaluation.seconds": 20}
"""As on a treadmill: one task, and long enough for a controller to find the stride."""


class Trial(NamedTuple):
    experiment: str
    condition: str
    seed: int


def design(
    experiments: dict[str, Experiment], seeds: int, flags: dict[str, int], controller: str = ""
) -> dict[Trial, Evaluation]:
    """Everything is checked here, before any work. `flags` may hold `samples`, and settings that go on top."""
    trials: dict[Trial, Evaluation] = {}
    for name, experiment in experiments.items():
        for condition in experiment.conditions:
            with reworded(ExoError, f"In the condition {condition!r} of {name}"):
                jobs = _evaluations(experiment, condition, seeds, flags, controller)
            trials |= {Trial(name, condition, seed): job for seed, job in enumerate(jobs)}
    return trials


def _evaluations(experiment: Experiment, name: str, seeds: int, flags: dict, controller: str) -> list[Evaluation]:
    """One for each seed; or with no practice, the one that there is."""
    check_range("samples", budget := experiment.budget(name), 0, 10**11)
    samples, setup = budget and flags.get("samples", budget), _setup(experiment, name, flags, controller)
    condition = experiment.conditions[name].get("condition", setup.conditions[-1].replace("healthy", "unassisted"))
    if condition not in (valid := CONDITIONS[1:] if "assisted" in setup.conditions else CONDITIONS[1:2]):
        raise unknown("condition, for what is worn,", condition, valid)
    if not (first := starting_walker(setup)):
        raise ExoError("from_scratch does not go with an experiment, whose walkers all start from one.")
    kept, size = bool(experiment.gait_measures(name)), setup.config.ppo.bodies * setup.config.ppo.horizon
    if not samples:
        if condition == "assisted" and setup.device.motors and setup.config.controller == "learned":
            raise ExoError("samples is 0, but a learned controller has to be trained.")
        Trained(setup, {condition: first}).make_env(condition, 1, (0,), measured=False)
        return [Evaluation(setup, condition, first, kept=kept)]
    if samples < size:
        raise ExoError(f"samples is {samples}, but must be at least {size}: an update takes ppo.bodies × ppo.horizon.")
    training_env(setup, condition, first, (0,), 1, 1)
    plan, setups = Plan({condition: Budget(*[int(samples) // size] * 2)}, size), map(setup.replicate, range(seeds))
    return [Evaluation(own, condition, Training(own, condition, plan, first), True, kept) for own in setups]


def _setup(experiment: Experiment, name: str, flags: dict, controller: str) -> Setup:
    settings = PROTOCOL | experiment.changes(name) | {key: value for key, value in flags.items() if key != "samples"}
    config = varied(Config(), settings)
    named = {"controller": controller} if controller and same(controller, config.controller) else {}
    setup = resolve(config := overridden(config, named))
    if not (kilograms := experiment.people.mass_kg):
        return setup
    own = mujoco.MjModel.from_xml_string(setup.model.body.skeleton).body_mass.sum()
    sized = {"model.patient.mass": round(kilograms / own, 3), "exo.worn": setup.config.exo.worn}
    return resolve(varied(config, sized))
