"""Which stages a run trains, for how long, and from which walker.

The compared conditions all start from one healthy walker. A `healthy` stage trains that walker first, if the run's
task is new to it. If not, a walker that has learnt many tasks still gains by practising one, so the healthy control
practises beside the other conditions, for as long. A patient's own gait is learnt once, before its conditions part.
"""

import warnings
from pathlib import Path

from exo.agents import under
from exo.body.presets import CLINIC
from exo.config import Config
from exo.config.recipes import FORMER_RECIPES, RECIPES_OF_REWARDS, load_recipe
from exo.config.settings import changed
from exo.errors import ExoError
from exo.recording.plan import GAIT_STAGES, Budget, Plan, shared_walker
from exo.recording.run import load_run
from exo.rl.policy import hidden_sizes
from exo.setup.policies import Policies, bundle_path, bundled_walker
from exo.setup.practice import misfits
from exo.setup.setup import Setup
from exo.setup.trained_for import WEIGHTS, with_settings

SAME_SIZE = 0.1
"""The share by which a body may be shorter or taller before its walker must practise. Its delays do not scale."""


def make_plan(setup: Setup, for_a_search: bool = False) -> Plan:
    """Return the stages that a run trains, with the settings' `samples` shared out as the recipe's budgets are.

    A search tunes one stage, so `for_a_search` a patient's mass, tempo, slope or push calls for no healthy one, and the
    control does not practise.
    """
    config, budget = setup.config, setup.config.budget
    compared = [name for name in setup.conditions[1:] if name == "assisted" or not config.frozen_walker]
    if config.from_scratch:
        healthy_samples = budget.scratch
    elif compared and (
        config.start or config.frozen_walker or config.gait == "own" or _suits_bundled_walker(setup, not for_a_search)
    ):
        healthy_samples = 0
    else:
        healthy_samples = budget.healthy
    condition_samples = 0
    if compared:
        condition_samples = budget.population if setup.model.population else budget.condition

    gait_samples = condition_samples if config.gait == "own" and not config.frozen_walker else 0

    usual_samples, update_samples = healthy_samples + gait_samples + condition_samples, config.ppo.update_samples
    updates = (config.samples or usual_samples) // update_samples
    least_updates = sum(map(bool, (healthy_samples, gait_samples, condition_samples)))
    if updates < least_updates:
        raise ExoError(
            f"samples is {config.samples or usual_samples}, but must be at least {update_samples * least_updates}: "
            "an update takes ppo.bodies × ppo.horizon."
        )
    stages = {}
    if healthy_samples:
        share = max(1, round(updates * healthy_samples / usual_samples))
        stages["healthy"] = min(share, updates - least_updates + 1)
        updates -= stages["healthy"]
    control_practises = not (healthy_samples or for_a_search) and _control_gains_by_practice(setup)
    practising = setup.conditions if control_practises else compared
    if gait_samples:
        stages |= {stage: updates // 2 for stage, condition in GAIT_STAGES.items() if condition in practising}
        updates -= updates // 2
    stages |= dict.fromkeys(practising, updates)
    return Plan({stage: Budget(count, count) for stage, count in stages.items()}, update_samples, control_practises)


def starting_walker(setup: Setup) -> Policies | None:
    """Return the walker that a run starts from, or None for random weights."""
    config = setup.config
    if config.from_scratch:
        return None
    if config.start.endswith(".safetensors"):
        start = Policies.load(Path(config.start))
        if not under("critic", start.weights.get("walker", {})):
            raise ExoError(f"{config.start} holds no walker with its critic. Give a best.safetensors of a run.")
    elif config.start:
        run = load_run(config.start).folder
        start = with_settings(Policies.load(shared_walker(run)), Setup.load(run), "healthy")
    elif config.bundled_start == CLINIC:
        start = Policies.load(bundle_path(CLINIC, "start", "former"))
    else:
        start = bundled_walker(setup.model.body.kind, config.gait, config.task.activity)

    learnt = start.settings.get("task.activity", "walk")
    if learnt != config.task.activity:
        raise ExoError(
            f"{config.start} learnt the activity {learnt}, and knows no other, but task.activity is "
            f"{config.task.activity}. Give --task.activity {learnt}, or leave out --start."
        )
    widths = hidden_sizes(under("actor", start.weights["walker"]))
    new_exo_agent = config.exo.worn == "yes" and config.controller == "learned" and setup.device.motors
    if "ppo.hidden" in setup.sources.given and config.ppo.hidden != widths and not new_exo_agent:
        raise ExoError(
            f"ppo.hidden sizes new networks, and this run has none: its walker has {list(widths)}. Add --from-scratch."
        )
    return start


def warn_of_misfit(start: Policies | None, setup: Setup, plan: Plan) -> None:
    """Warn if the healthy control is a walker that learnt another task than this run's."""
    if not start or "healthy" in plan.stages:
        return
    if differences := misfits(start, setup):
        walker = "The walker to start from" if setup.config.start else "The bundled walker"
        warnings.warn(
            f"{walker} was trained with {'; '.join(differences.values())}. With no healthy stage, it is the healthy "
            "control as it stands, and every other condition starts from it.",
            stacklevel=1,
        )


def _control_gains_by_practice(setup: Setup) -> bool:
    """Return whether one patient's conditions practise a narrower task than their first walker, or other gaits."""
    config = setup.config
    if config.frozen_walker or setup.model.population:
        return False
    can_vary = bool(setup.reference.gaits or setup.reference.courses)
    is_narrower = can_vary and config.task.variety < config.curriculum.scratch_variety
    return is_narrower or config.gait == "own"


def _suits_bundled_walker(setup: Setup, learn_traits: bool) -> bool:
    """Return whether the bundled walker learnt this setup's healthy task, and so needs no healthy stage."""
    if setup.model.wears:  # its control is trained with nothing worn, at this patient's own size and speed
        return False
    walker = bundled_walker(setup.model.body.kind, setup.config.gait, setup.config.task.activity)
    excused = [] if learn_traits else ["patient."]
    # A bundled walker may have ended its training on other weights than its recipe's. That is warned of, not relearnt.
    name = RECIPES_OF_REWARDS[walker.settings["reward"]]
    its_recipe = load_recipe(FORMER_RECIPES[name] if setup.model.body.kind == "former" else name)
    changed_weights = setup.config.weights.items() ^ changed(Config(), its_recipe.settings).weights.items()
    if all(term.startswith("device_") for term, _ in changed_weights):  # a healthy walker wears no device
        excused.append(WEIGHTS)
    same_size = abs(setup.model.body.size.length - 1) <= SAME_SIZE
    return same_size and all(name.startswith(tuple(excused)) for name in misfits(walker, setup))
