"""What the walkers did, beside what people did: a row a result, and then the checks on them all."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exo.analysis.comparison import NET, NET_BY_MODEL
from exo.analysis.validity import FEWEST_TO_GUESS, record_of
from exo.recording.run import Run
from exo.studies.jobs import Evaluation
from exo.studies.replication.design import Trial
from exo.studies.replication.file import Experiment, Result
from exo.studies.replication.measures import NET_COST, NET_POWER, Measure, gait_figures

NEAR_POINTS, NEAR_SHARE = 6.0, 0.1
"""A hit has people's sign, and is within their SD, or so many percentage points, or this share of another unit's."""
MOST_JOULES_SAVED = 4.0
"""For each of a device's. Muscle makes work at about 25%."""
LEAST_NET_WORK = 0.5
"""A device does positive work if at least this share of it is not taken back."""
RELATIVE = "% of control"
"""The unit of a relative change in gait. In a scorecard, a bare % is always a change in energy."""
COST = Measure(NET_COST).words
Episodes = Mapping[str, list[pd.DataFrame]]
"""By condition, a table of episodes for each seed."""


class Check(NamedTuple):
    check: str
    found: str
    met: bool


def read_episodes(
    experiments: Mapping[str, Experiment], trials: Mapping[Trial, Evaluation], out: Path
) -> dict[str, dict[str, list[pd.DataFrame]]]:
    """By experiment. Beside a study's figures, each episode has its `mass_kg`, net cost and the measures of gait."""
    tables: dict[str, dict[str, list[pd.DataFrame]]] = {}
    for trial, job in trials.items():
        table = job.episodes(out)
        table[COST] = table[NET] / table.speed_m_s
        if measures := experiments[trial.experiment].gait_measures(trial.condition):
            table = table.join(gait_figures(Run(job.folder(out)).recording(job.condition), measures))
        tables.setdefault(trial.experiment, {}).setdefault(trial.condition, []).append(table)
    return tables


def scorecard(experiments: Mapping[str, Experiment], episodes: Mapping[str, Episodes]) -> pd.DataFrame:
    rows = [
        {"experiment": name} | _row(experiment, result, episodes[name])
        for name, experiment in experiments.items()
        for result in experiment.results
    ]
    card = pd.DataFrame(rows)
    repeats = card.groupby(["experiment", "condition", "unit"]).cumcount()  # such as one result from two sources
    return card.assign(condition=card.condition + [f" ({count + 1})" * bool(count) for count in repeats])


def checks(experiments: Mapping[str, Experiment], episodes: Mapping[str, Episodes], card: pd.DataFrame) -> pd.DataFrame:
    found = [*_against_guessing(card), *_of_the_fixed_set(card), *_of_work(card)]
    for name, experiment in experiments.items():
        for order in experiment.orders:
            powers, said = _levels(episodes[name], order.among, NET)
            met = powers.notna().all() and powers.idxmin() in order.cheapest
            found.append(Check(f"{name}: {order.says}", f"net W/kg: {said}", bool(met)))
        for alike in experiment.alike:
            costs, said = _levels(episodes[name], alike.among, COST)
            met = np.ptp(costs.to_numpy()) <= alike.within
            found.append(Check(f"{name}: {alike.says}", f"net J/kg/m: {said}", bool(met)))
    return pd.DataFrame(found, columns=Check._fields)


def _levels(episodes: Episodes, among: tuple[str, ...], column: str) -> tuple[pd.Series, str]:
    """Each condition's mean over the seeds, and the same in words."""
    levels = pd.Series({own: _mean([_paired([table], column)[0] for table in episodes[own]]) for own in among})
    return levels, ", ".join(f"{own} {level:.2f}" for own, level in levels.sort_values().items())


def _row(experiment: Experiment, result: Result, episodes: Episodes) -> dict[str, Any]:
    control = experiment.control_of(result)
    seeds = list(zip(*(episodes[name] for name in (result.condition, control) if name), strict=True))

    def each(column: str, percent: bool = False) -> pd.Series:
        means = np.array([[*_paired(tables, column), 0][:2] for tables in seeds])
        return pd.Series((means[:, 0] - means[:, 1]) * (100 / np.abs(means[:, 1]) if percent else 1))

    measure, percent = result.measured, result.unit == "%"
    column = NET if measure.name == NET_POWER else measure.words
    values, own = each(column, percent), pd.concat(episodes[result.condition])
    simulated, sd = _mean(values), np.nan if result.sd is None else result.sd
    near = np.fmax(sd, NEAR_POINTS if percent else NEAR_SHARE * abs(result.people))
    hit = abs(simulated - result.people) <= near and simulated * result.people >= 0
    upright = min(pd.concat(episodes[name]).upright.mean() for name in (result.condition, control) if name)
    given, taken = own.positive_power_w.mean(), own.negative_power_w.mean()
    works = bool(control) and not measure.of_gait and given > 0 and given + taken >= LEAST_NET_WORK * given
    fell = "It fell in over half of the episodes. "
    name = result.condition + f" against {control}" * (control not in ("", experiment.control))
    cause = (fell + result.cause).strip() if np.isnan(simulated) else result.cause or experiment.cause
    return {
        "condition": name + f": {measure.words}" * bool(result.measure),
        "role": experiment.role,
        "unit": RELATIVE if percent and measure.of_gait else result.unit,
        "people": result.people,
        "people_sd": sd,
        "simulated": simulated,
        "simulated_sd": values.std(skipna=False),
        "error": simulated - result.people,
        "hit": bool(hit),
        "control": control,
        "source": result.source,
        "fixed": result.fixed,
        "seeds": len(seeds),
        "upright": upright,
        "speed_m_s": own.speed_m_s.mean(),
        "by_umberger": _mean(each(NET_BY_MODEL["umberger"], percent)) if column == NET else np.nan,
        "device_positive_w": given or np.nan,
        "joules_saved_a_joule": -_mean(each(NET)) * own.mass_kg.mean() / given if works else np.nan,
        "first_error": np.nan if result.first_error is None else result.first_error,
        "cause": "" if hit else cause,
        "measure": measure.words,
    }


def _paired(tables: Any, column: str) -> list[float]:
    """Each table's mean over the episodes that all finished, if those are at least half."""
    finished = np.logical_and.reduce([table.upright for table in tables])
    return [table[column][finished].mean() if finished.mean() >= 0.5 else np.nan for table in tables]


def _mean(values: Any) -> float:
    """A seed that gave no figure is not passed over."""
    return float(np.mean(np.asarray(values, float)))


def _against_guessing(card: pd.DataFrame) -> Iterator[Check]:
    record = record_of(card)
    walked = record.total - record.fell
    if record.total >= FEWEST_TO_GUESS:
        says = "Predictions: people's sign at least as often as a guess"
        yield Check(says, record.signs_in_words, record.right_signs >= record.savings)
    if walked >= FEWEST_TO_GUESS:
        found = f"{record.error_in_words(1)}, in the {walked} of {record.total} that did not fall"
        yield Check("Predictions: a smaller error than a guess", found, record.error < record.error_of_median)


def _of_the_fixed_set(card: pd.DataFrame) -> Iterator[Check]:
    if len(fixed := card[card.fixed]):
        right, error = (fixed.simulated * fixed.people > 0).sum(), _mean(fixed.error.abs())
        yield Check("The fixed set: every change has people's sign", f"{right} of {len(fixed)}", right == len(fixed))
        most = f"{NEAR_POINTS:g} points or less"
        found = "a walker fell" if np.isnan(error) else f"{error:.1f} points"
        yield Check(f"The fixed set: a mean absolute error of {most}", found, error <= NEAR_POINTS)


def _of_work(card: pd.DataFrame) -> Iterator[Check]:
    if len(working := card.dropna(subset="joules_saved_a_joule")):
        row = working.loc[working.joules_saved_a_joule.idxmax()]
        found = f"at most {row.joules_saved_a_joule:.1f} J, in {row.experiment}: {row.condition}"
        says = f"A device saves no more than {MOST_JOULES_SAVED:g} J for each joule of positive work"
        yield Check(says, found, bool(row.joules_saved_a_joule <= MOST_JOULES_SAVED))
