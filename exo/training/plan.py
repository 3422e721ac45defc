"""Which stages a run trains, for how long, and from which walker."""

import warnings
from pathlib import Path

from exo.agents import under
from exo.body.model import CLINIC
from exo.config import PPOConfig
from exo.errors import ExoError
from exo.recording.layout import Layout
from exo.recording.plan import Budget, Plan
from exo.recording.run import load_run
from exo.rl.policy import hidden_sizes
from exo.setup.imitation import scratch_budget
from exo.setup.mismatch import WEIGHTS, misfits, with_settings
from exo.setup.policies import Policies, bundle_path, bundled_walker
from exo.setup.setup import Setup

SCRATCH_SAMPLES, ADAPTING_SAMPLES, CONDITION_SAMPLES = 1_300_000, 1_000_000, 800_000
"""The default budgets: a healthy walker from random weights, one from another walker, and each condition."""
EVERYDAY_SAMPLES = 10_000_000
"""From random weights, for an everyday walker."""
POPULATION_SAMPLES, CLINIC_SAMPLES = 1_500_000, 16_000_000
"""For each condition, where it must cope with many patients."""
SAME_SIZE = 0.1
"""The share by which a body may be shorter or taller before its walker must practise. Its delays do not scale."""


def make_plan(setup: Setup, learn_traits: bool = True, scratch_samples: int = SCRATCH_SAMPLES) -> Plan:
    """Without `learn_traits`, a patient's mass, tempo, slope or push calls for no healthy stage."""
    config = setup.config
    compared = [name for name in setup.conditions[1:] if name == "assisted" or not config.frozen_walker]
    healthy = 0
    if config.from_scratch:
        of_a_walk = EVERYDAY_SAMPLES if setup.task("healthy").everyday else scratch_samples
        healthy = scratch_budget(setup.reference, setup.model.body) or of_a_walk
    elif not compared or not (config.start or config.frozen_walker or _suits_bundled_walker(setup, learn_traits)):
        healthy = ADAPTING_SAMPLES
    each = (
        CLINIC_SAMPLES if setup.model.clinic else POPULATION_SAMPLES if setup.model.distribution else CONDITION_SAMPLES
    )
    usual = healthy + each * bool(compared)
    size = config.ppo.bodies * config.ppo.horizon
    total = (config.samples or usual) // size
    if total < (phases := bool(healthy) + bool(compared)):
        reason = "an update takes ppo.bodies × ppo.horizon"
        raise ExoError(f"samples is {config.samples}, but must be at least {size * phases}: {reason}.")
    first = min(max(1, round(total * healthy / usual)), total - bool(compared)) if healthy else 0
    updates = ({"healthy": first} if first else {}) | dict.fromkeys(compared, total - first)
    return Plan({stage: Budget(count, count) for stage, count in updates.items()}, size)


def starting_walker(setup: Setup) -> Policies | None:
    """None, for random weights."""
    config = setup.config
    if config.from_scratch:
        return None
    if config.start.endswith(".safetensors"):
        start = Policies.load(Path(config.start))
        if not under("critic", start.weights.get("walker", {})):
            raise ExoError(f"{config.start} holds no walker with its critic. Give a best.safetensors of a run.")
    elif config.start:
        run = load_run(config.start).folder
        start = with_settings(Policies.load(Layout(run).best("healthy")), Setup.load(run), "healthy")
    elif setup.model.clinic:
        start = Policies.load(bundle_path(CLINIC, "start", everyday=True))
    else:
        start = bundled_walker(setup.model.body.everyday)
    own = hidden_sizes(under("actor", start.weights["walker"]))
    new_exo_agent = config.exo.worn == "yes" and config.controller == "learned" and setup.device.motors
    if config.ppo.hidden not in (own, PPOConfig().hidden) and not new_exo_agent:
        reason = f"this run has none: its walker has {list(own)}"
        raise ExoError(f"ppo.hidden sizes new networks, and {reason}. Add --from-scratch.")
    return start


def _suits_bundled_walker(setup: Setup, learn_traits: bool) -> bool:
    """Whether it learnt this setup's healthy task. Weights that only it was given are warned of, and not relearnt."""
    if setup.model.wears:  # its control is trained with nothing worn, at this patient's own size and speed
        return False
    excused = (WEIGHTS,) * (not setup.config.reward_weights) + ("patient.",) * (not learn_traits)
    unmet = misfits(bundled_walker(setup.model.body.everyday), setup)
    return all(name.startswith(excused) for name in unmet) and abs(setup.model.body.size.length - 1) <= SAME_SIZE


def warn_of_misfit(start: Policies | None, setup: Setup, plan: Plan) -> None:
    """If the healthy control is a walker that learnt another task than this run's."""
    if start and "healthy" not in plan.stages and (found := misfits(start, setup)):
        walker = "The walker to start from" if setup.config.start else "The bundled walker"
        effect = "it is the healthy control as it stands, and every other condition starts from it"
        message = f"{walker} was trained with {'; '.join(found.values())}. With no healthy stage, {effect}."
        warnings.warn(message, stacklevel=1)
