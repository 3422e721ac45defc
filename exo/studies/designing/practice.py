"""Train one wearer and one exo agent across many designs, beside the same wearer with no device.

Each body of the batch wears a design of its own, and both agents are told which. Both stages train for as long as a
condition of an ordinary run does, so a design's saving is predicted at equal practice.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from exo.config.settings import as_table
from exo.evaluation.trained import Trained
from exo.recording.layout import Layout
from exo.recording.plan import Plan
from exo.setup.policies import Policies
from exo.setup.setup import Setup
from exo.studies.designing.candidates import Space, with_every_motor
from exo.studies.designing.search import random_designs
from exo.training.plan import make_plan
from exo.training.progress import Watcher
from exo.training.run import train_laid_out

CONDITIONS = ("unassisted", "assisted")
LEAST_DRAWN = 256
"""The device that has every design's motors is found from at least this many of them."""


def practice_of(setup: Setup, space: Space) -> tuple[Setup, Plan]:
    """Return the setup and the plan of the practice, given the setup of the device that the search starts from."""
    config = setup.config
    devices = [design.device for design in random_designs(space, max(config.ppo.bodies, LEAST_DRAWN), config.seed)]
    whole = as_table(with_every_motor(devices))
    plan = make_plan(setup)
    needed = {name for condition in CONDITIONS for name in plan.leading_to(condition)}
    plan = replace(plan, stages={name: budget for name, budget in plan.stages.items() if name in needed})
    setup = setup.with_config(samples=plan.samples, threads=config.cores, seeds=1)
    return replace(setup, device_file=whole, variants=tuple(devices[: config.ppo.bodies])), plan


def practise(folder: Path, setup: Setup, plan: Plan, watchers: Sequence[Watcher]) -> Trained:
    """Train what is left of a practice that is laid out in a folder, and return its two conditions' policies."""
    train_laid_out(folder, setup, plan, watchers, evaluates=False)
    return Trained(setup, {condition: Policies.load(Layout(folder).best(condition)) for condition in CONDITIONS})
