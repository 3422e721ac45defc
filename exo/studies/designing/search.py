"""Search the designs for the trade-off between saving and mass, with Optuna's NSGA-II (Deb et al. 2002).

A *front* is those designs that no other beats in both.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution, FloatDistribution

from exo.config import DesignConfig
from exo.errors import ExoError
from exo.parallel import side_by_side
from exo.setup.setup import SELECTION
from exo.studies.designing.candidates import Candidate, Space
from exo.studies.designing.scoring import Scored, Scorer, Stream
from exo.training.cluster import map_unordered

POWER_SHARE = "power share"
"""The name of one more variable: how much power a design may draw, as `Space.candidate` takes it."""
LEAST_POWER_SHARE = 0.1
HEAVIEST = 1.2
"""Designs are tried up to this many times the limit on mass, to show what a little more would buy."""
MOST_MISSES = 300
"""No more designs are drawn once this many in a row have been too heavy to try."""
SEARCH_STREAM, FRONT_STREAM = 4, 5
"""The last numbers of the random streams of the search's episodes, and of the fresh ones that the front then walks."""
FRONT_EPISODES = 4
"""The front walks this many times as many episodes as a design does in the search."""
BODIES_AT_ONCE = 192
"""About how many bodies walk in one batch, which is one job for a core."""
DIGITS = 3
"""A value from a range is rounded to this many significant digits."""


def random_designs(space: Space, count: int, seed: int) -> list[Candidate]:
    """Return the first device and about `count` designs at random. Refuse limits that none can meet."""
    study = _study(optuna.samplers.RandomSampler(seed))
    designs = [candidate for _, candidate in _ask(study, space, count)]
    limit_kg = space.brief.limits.most_kg
    if not any(candidate.device.mass_kg <= limit_kg for candidate in designs):
        frugal = [_candidate(space, trial.params | {POWER_SHARE: LEAST_POWER_SHARE}) for trial in study.trials]
        lightest = min(filter(None, frugal), key=lambda candidate: candidate.device.mass_kg, default=None)
        if lightest is None:
            raise ExoError("No choice of [vary] leaves a device with a motor, a spring or a damper.")
        if lightest.device.mass_kg > limit_kg:
            raise ExoError(
                f"limits.mass_kg is {limit_kg:g}, but the lightest design weighs about {lightest.device.mass_kg:.2f} "
                "kg with a small battery. Raise the limit, or allow lighter parts."
            )
        designs.insert(0, lightest)
    first = space.first()
    return [first, *designs] if first else designs


def search(scorer: Scorer, settings: DesignConfig, workers: int, say: Callable[[str], object]) -> list[Scored]:
    """Return every design that the search walked, with the first device first if its motors are real.

    With `workers`, so many batches walk at once on the Ray cluster that this process has joined.
    """
    space, seed = scorer.space, scorer.trained.setup.config.seed
    score = partial(_in_batches, scorer.score, scorer, workers, settings.episodes, (SELECTION, seed, SEARCH_STREAM))
    first = space.first()
    walked = score([first]) if first else []
    study = _study(optuna.samplers.NSGAIISampler(population_size=settings.population, seed=seed))
    for generation in range(settings.generations):
        asked = _ask(study, space, settings.population)
        for (trial, _), scored in zip(asked, score([candidate for _, candidate in asked]), strict=True):
            for name in ("heat", "battery", "falls"):
                trial.set_constraint(name, scored.excesses[name])
            cost = math.inf if math.isnan(scored.cost) else scored.cost
            study.tell(trial, (scored.candidate.device.mass_kg, cost))
            walked.append(scored)
        within = sum(scored.is_within_limits for scored in walked)
        say(f"Generation {generation + 1}/{settings.generations}: {len(walked)} designs, {within} within limits.")
    return walked


def front_afresh(scorer: Scorer, walked: Sequence[Scored], settings: DesignConfig, workers: int) -> list[Scored]:
    """Walk the front of these designs on more and fresh episodes, and return what is then the front, lightest first.

    The search's own figures flatter its best designs, which were partly lucky.
    """
    stream = (SELECTION, scorer.trained.setup.config.seed, FRONT_STREAM)
    of_the_brief = [scored for scored in walked if scored.candidate.values]  # the first device is only set beside them
    candidates = [scored.candidate for scored in front_of(of_the_brief)]
    return front_of(_in_batches(scorer.walk, scorer, workers, FRONT_EPISODES * settings.episodes, stream, candidates))


def front_of(walked: Sequence[Scored]) -> list[Scored]:
    """Return those of the designs that work, and that save more than every lighter one that does, lightest first."""
    front: list[Scored] = []
    working = [scored for scored in walked if scored.works]
    for scored in sorted(working, key=lambda scored: (round(scored.candidate.device.mass_kg, 6), scored.cost)):
        if not front or scored.cost < front[-1].cost:
            front.append(scored)
    return front


def _study(sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(directions=["minimize", "minimize"], sampler=sampler)


def _ask(study: optuna.Study, space: Space, count: int) -> list[tuple[optuna.Trial, Candidate]]:
    """Return up to `count` new trials of a study with their designs. One that is not worth a walk is pruned."""
    distributions: dict[str, Any] = {POWER_SHARE: FloatDistribution(LEAST_POWER_SHARE, 1)}
    for variable in space.brief.variables:
        if variable.choices:
            distributions[variable.key] = CategoricalDistribution(variable.choices)
        else:
            distributions[variable.key] = FloatDistribution(variable.low, variable.high)
    heaviest_kg = HEAVIEST * space.brief.limits.most_kg
    asked: list[tuple[optuna.Trial, Candidate]] = []
    misses = 0
    while len(asked) < count and misses < MOST_MISSES:
        trial = study.ask(distributions)
        candidate = _candidate(space, trial.params)
        if candidate and candidate.device.mass_kg <= heaviest_kg:
            asked.append((trial, candidate))
            misses = 0
        else:
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            misses += 1
    return asked


def _candidate(space: Space, parameters: dict[str, Any]) -> Candidate | None:
    """Return the design of a trial's parameters, or None if they do not go together, or make one that does nothing."""
    values = {}
    for variable in space.brief.variables:
        value = parameters[variable.key]
        if not variable.choices:
            value = min(max(float(f"{value:.{DIGITS}g}"), variable.low), variable.high)
        values[variable.key] = value
    try:
        candidate = space.candidate(values, parameters[POWER_SHARE])
    except ExoError:
        return None
    return candidate if candidate.device.coordinates else None


def _in_batches(
    walk: Callable[..., list[Scored]],
    scorer: Scorer,
    workers: int,
    episodes: int,
    stream: Stream,
    candidates: Sequence[Candidate],
) -> list[Scored]:
    """Share the designs out among the cores or the cluster's workers, and return what `walk` gives for each."""
    size = max(1, BODIES_AT_ONCE // episodes)
    jobs = [partial(walk, candidates[at : at + size], episodes, stream) for at in range(0, len(candidates), size)]
    setup = scorer.trained.setup
    if workers:
        by_number = dict(map_unordered(lambda number, job: (number, job()), list(enumerate(jobs)), workers))
        batches = [by_number[number] for number in range(len(jobs))]
    else:
        batches = side_by_side(jobs, 1 if setup.runs_users_code else setup.config.cores)
    return [scored for batch in batches for scored in batch]
