"""Estimate each of a study's targets from its walks, and check it against its range.

A case and its control are paired by training seed, and within a seed are measured over the episodes that both
finished. A seed in which those are under half has no figure, and then nor has the mean over the seeds.

The table of checks has a row a check, with these columns:

- `part`, `check`, `case`, `control`, `measure`: what was measured. `seed` is `all`, or one alone.
- `value`, in `unit`: the case's level, or its change from the control. `sd` is that between its `seeds`.
- `low`, `high`, and in words, `target`: its range. `met` is empty if it has none.
- `level`, `control_level`, in `level_unit`. `found` gives the value in words, or each level of combined cases.
- `by_umberger`: for energy, the value by that model.
- `upright`: the least share of episodes with no fall. `speed_m_s` and `samples` are the case's.
- `device_positive_w`, and if the device does net work, the `joules_saved_a_joule` of that power.
- `role`, `people`, `people_sd`, `source`, `first_error`, and the likely `cause` of a miss: from the file.

An experiment on people has these too:

- `scored`: for a change in energy that has people's figure, whether its `size` counts or only its `order`.
- `joints`, `wearer`, `body_hash`, `recipe_hash`: what a verdict goes by, to find the experiments that are like its run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exo.analysis import NothingToAnalyse
from exo.config.recipes import recipe_digest
from exo.studies.design import WITH_A_DEVICE, Design
from exo.studies.file import Part
from exo.studies.folder import StudyFolder
from exo.studies.measures import BY_UMBERGER, CADENCE, ENERGY_MEASURES, MEASURES, NET_POWER, Measure, Walk
from exo.studies.targets import Target

LEAST_FINISHED = 0.5
"""The share of the episodes that must have no fall for a seed to have a figure."""
LEAST_NET_WORK = 0.5
"""A device does net work if at least this share of its positive work is not taken back."""
RELATIVE = "% of control"
"""The unit of a relative change in anything but energy. A bare % is always a change in energy."""
Walks = Mapping[str, Mapping[str, Sequence[Walk]]]
"""A part's walks by case, then by condition, with one for each training seed."""
NUMBERS = ["low", "high", "people", "people_sd", "first_error"]
"""The columns of numbers that a target may leave out."""


class Estimate(NamedTuple):
    """A target's figure. Whatever could not be measured is NaN."""

    value: float
    sd: float
    """Between the training seeds."""
    level: float
    control_level: float


def table_of_checks(design: Design, folder: StudyFolder) -> pd.DataFrame:
    """Return the checks of a finished study."""
    walks: dict[str, dict[str, dict[str, list[Walk]]]] = {}
    for cell, job in design.cells.items():
        if cell.unseen:
            path = folder.of_evaluation(job.key)
            walk = Walk(job.episodes(folder), path, job.condition, job.setup, job.samples, design.measured)
            walks.setdefault(cell.part, {}).setdefault(cell.case, {}).setdefault(cell.condition, []).append(walk)
    return checks_of(design.study.parts, walks)


def checks_of(parts: Mapping[str, Part], walks: Mapping[str, Walks]) -> pd.DataFrame:
    """Return the table of checks, from the parts and their walks, both by the part's name."""
    rows = []
    for name, part in parts.items():
        walks_by_seed = {"all": walks[name]}
        if part.each_seed:
            walks_by_seed = {str(part.first_seed + place): alone for place, alone in enumerate(_by_seed(walks[name]))}
        for seed, of_seed in walks_by_seed.items():
            checks = [_check(part, target, of_seed) for target in part.single_targets]
            for place, (target, check) in enumerate(zip(part.single_targets, checks, strict=True)):
                if check.get("scored") == "order":
                    check |= {"met": _is_in_order(place, checks), "low": None, "high": None, "target": "people's order"}
                rows.append({"part": name, "seed": seed} | check | {"cause": _cause_of(part, target, check)})
    return pd.DataFrame(rows).astype(dict.fromkeys(NUMBERS, float) | {"met": "boolean"})


def checks_text(checks: pd.DataFrame) -> str:
    """Return a table of checks for the terminal, with how many are met."""
    table = checks[["part", "seed", "check", "found", "target"]]
    table = table.assign(met=checks.met.map({True: "met", False: "MISSED"}).fillna(""))
    informative = [column for column in table if not table[column].isin(["", "all"]).all()]
    text = table[informative].to_string(index=False)
    return f"{text}\n\n{checks.met.sum()} of {checks.met.count()} are met." if checks.met.count() else text


def with_short_units(checks: pd.DataFrame) -> pd.DataFrame:
    """Return the checks with ° for degrees, and a bare % for a per cent of anything, for a narrow table."""
    short = {r"^%.*": "%", r"^deg": "°"}
    return checks.replace({"unit": short, "level_unit": short}, regex=True)


def order_of_pairs(changes: Mapping[int, tuple[float, float]]) -> dict[tuple[int | None, int | None], bool]:
    """Return whether each pair of cases is in people's order. A pair that did not differ in people is left out.

    Args:
        changes: Each case's change from one control, in people and in simulation, by its row. The control is a case
            too, whose row is None.
    """
    cases = [(None, (0.0, 0.0)), *changes.items()]
    return {
        (row, other_row): (people - other_people) * (value - other_value) > 0
        for (row, (people, value)), (other_row, (other_people, other_value)) in combinations(cases, 2)
        if people != other_people
    }


def estimate(target: Target, measure: Measure, walks: Walks) -> Estimate:
    """Return the figure of one of a part's `single_targets`, by this measure."""
    side, control_side = target.side, target.against_side or target.side
    if target.per:
        levels = np.array([[_slope(target, measure, of_seed), np.nan] for of_seed in _by_seed(walks)])
    elif target.combine:
        levels = np.array([[_combined(target, measure, target.case, side, walks), np.nan]])
        if target.controls:
            levels[0, 1] = _combined(target, measure, target.controls, control_side, walks)
    elif target.controls:
        treated, control = _walks_of(target.case[0], walks), _walks_of(target.controls[0], walks, target.case[0])
        if len(treated) == 1 or len(control) == 1:  # a walker that was not trained is the same for every seed
            seeds = [(walk, control_walk) for walk in treated for control_walk in control]
        else:
            seeds = list(zip(treated, control, strict=False))
        levels = np.array([_paired_levels(measure, pair, (side, control_side)) for pair in seeds])
    else:
        seeds_alone = _walks_of(target.case[0], walks)
        levels = np.array([[*_paired_levels(measure, [walk], [side]), np.nan] for walk in seeds_alone])
    if target.beside:
        levels[:, 1] = _mean_level(measure, target.beside, control_side, walks)
    if target.unit == "cm":
        levels *= 100
    level, control_level = levels.T  # each has a figure for each seed
    values = level - control_level if target.controls else level
    if target.unit == "%":
        values = 100 * values / np.where(control_level == 0, np.nan, np.abs(control_level))
    return Estimate(values.mean(), pd.Series(values).std(skipna=False), level.mean(), control_level.mean())


def _paired_levels(measure: Measure, walks: Sequence[Walk], sides: Sequence[str]) -> list[float]:
    """Return each walk's figure for its side, over the episodes that all of them finished."""
    if not measure.counts_falls:
        finished = pd.concat([walk.episodes.upright for walk in walks], axis=1, join="inner").all(axis=1)
        if finished.mean() < LEAST_FINISHED:
            return [np.nan] * len(walks)
        walks = [replace(walk, episodes=walk.episodes.loc[finished.index[finished]]) for walk in walks]
    try:
        figures = [measure.of(walk) for walk in walks]
    except NothingToAnalyse:  # it stayed up, but never stepped
        return [np.nan] * len(walks)
    return [float(figure[side] if measure.has_sides else figure) for figure, side in zip(figures, sides, strict=True)]


def _mean_level(measure: Measure, case: str, side: str, walks: Walks) -> float:
    """Return a case's own level, as the mean over its seeds."""
    return float(np.mean([_paired_levels(measure, [walk], [side]) for walk in _walks_of(case, walks)]))


def _combined(target: Target, measure: Measure, cases: Sequence[str], side: str, walks: Walks) -> float:
    """Return the one figure that the target's `combine` makes of these cases' levels."""
    levels = np.array([_mean_level(measure, case, side, walks) for case in cases])
    if target.combine == "range":
        return float(np.ptp(levels))
    if target.combine == "least" or np.isnan(levels).any():
        return float(levels.min())
    setup = _walks_of(cases[int(levels.argmin())], walks)[0].setup
    assert setup
    return float(np.mean(setup.config.task.speeds or setup.reference.speed))


def _slope(target: Target, measure: Measure, walks: Walks) -> float:
    """Return the slope of the least-squares line through the cases' levels, against their levels of `target.per`."""
    x, y = (
        pd.Series([_mean_level(of, case, target.side, walks) for case in target.case])
        for of in (MEASURES[target.per], measure)
    )
    x, y = x - x.mean(skipna=False), y - y.mean(skipna=False)
    return float(x @ y / (x @ x or np.nan))


def _walks_of(name: str, walks: Walks, case: str = "") -> Sequence[Walk]:
    """Return the walks of the named case's first condition. A name that is no case's is a condition of `case`."""
    return next(iter(walks[name].values())) if name in walks else walks[case][name]


def _by_seed(walks: Walks) -> list[Walks]:
    """Return the walks of each training seed alone. A case with fewer seeds gives its last again."""
    count = max(len(seeds) for conditions in walks.values() for seeds in conditions.values())
    by_seed: list[dict[str, dict[str, list[Walk]]]] = [{} for _ in range(count)]
    for place, of_seed in enumerate(by_seed):
        for case, conditions in walks.items():
            of_seed[case] = {condition: [seeds[min(place, len(seeds) - 1)]] for condition, seeds in conditions.items()}
    return list(by_seed)


def _check(part: Part, target: Target, walks: Walks) -> dict[str, Any]:
    """Return the row of one of a part's `single_targets`."""
    estimates = [estimate(target, measure, walks) for measure in target.measures]
    greatest = int(np.argmax([candidate.value for candidate in estimates]))
    name, measure, figure = target.measure[greatest], target.measures[greatest], estimates[greatest]
    met = target.is_met_by(figure.value)
    unit = target.level_unit
    if target.unit == "%":
        unit = "%" if name in ENERGY_MEASURES else RELATIVE

    treated = _walks_of(target.case[0], walks)
    everyone = [_walks_of(case, walks, target.case[0]) for case in (*target.case, *target.controls)]
    episodes = pd.concat(walk.episodes for walk in treated)
    detail = f" ({measure.detail(replace(treated[0]))})" if measure.detail and np.isfinite(figure.value) else ""
    low, high = target.ends
    return {
        "check": _name_of(part, target) + detail,
        "case": ", ".join(target.case),
        "control": ", ".join(target.controls),
        "measure": target.words,
        "unit": unit,
        "value": figure.value,
        "sd": figure.sd,
        "low": low,
        "high": high,
        "target": target.range_in_words,
        "met": met,
        "found": _found(target, measure, walks, figure.value, unit),
        "level": figure.level,
        "control_level": figure.control_level,
        "level_unit": target.level_unit,
        "by_umberger": estimate(target, BY_UMBERGER[name], walks).value if name in BY_UMBERGER else np.nan,
        "seeds": len(treated),
        "samples": treated[0].samples,
        "upright": min(pd.concat(walk.episodes.upright for walk in seeds).mean() for seeds in everyone),
        "speed_m_s": episodes.speed_m_s.mean(),
        "device_positive_w": episodes.positive_power_w.mean() or np.nan,
        "joules_saved_a_joule": _joules_saved_a_joule(target, walks, episodes) if name in ENERGY_MEASURES else np.nan,
        "role": part.role if part.paper else "",
        "people": target.people,
        "people_sd": target.sd,
        "source": target.source,
        "first_error": target.first_error,
        **(_of_experiment(part, target, treated[0]) if part.paper else {}),
    }


def _is_in_order(place: int, checks: Sequence[Mapping[str, Any]]) -> bool:
    """Return whether the change at this place of `checks` is in people's order in every pair that it is in."""
    peers = {
        index: (other["people"], other["value"])
        for index, other in enumerate(checks)
        if other["scored"] == "order" and other["control"] == checks[place]["control"]
    }
    return all(is_in_order for pair, is_in_order in order_of_pairs(peers).items() if place in pair)


def _cause_of(part: Part, target: Target, check: Mapping[str, Any]) -> str:
    """Return the likely cause of a check's miss. It is empty if there was none."""
    if check["met"] is not False:
        return ""
    if np.isnan(check["value"]):
        return f"It fell in over half of the episodes. {target.cause}".strip()
    return target.cause or part.cause


def _of_experiment(part: Part, target: Target, walk: Walk) -> dict[str, str]:
    """Return the columns that only an experiment on people has, from a walk of the target's case."""
    setup = walk.setup
    assert setup
    return {
        "scored": part.scored if target.is_change_in_energy and target.people is not None else "",
        "joints": " ".join(target.joints or (setup.device.joints if walk.condition in WITH_A_DEVICE else ())),
        "wearer": setup.wearer,
        "body_hash": setup.model.body.unscaled_digest,
        "recipe_hash": recipe_digest(replace(setup.config, samples=walk.samples)) if walk.samples else "",
    }


def _name_of(part: Part, target: Target) -> str:
    """Return a check's name. By default it is its case, with whatever about it is not the usual."""
    name = ", ".join(target.case)
    if target.name:
        return target.name.replace("{case}", name)
    if target.controls not in ((), (part.control,)):
        name += f" against {', '.join(target.controls)}"
    is_told_by_its_unit = set(target.measure) <= {*ENERGY_MEASURES, CADENCE} and target.side == "both"
    return name if part.paper and is_told_by_its_unit else f"{name}: {target.words}"


def _found(target: Target, measure: Measure, walks: Walks, value: float, unit: str) -> str:
    """Return what was found, in words. Of cases that are ordered or compared, it is each one's level."""
    if target.combine == "range" or (target.combine and target.controls):
        cases = (*target.case, *target.controls)
        levels = pd.Series({case: _mean_level(measure, case, target.side, walks) for case in cases}).sort_values()
        return f"{target.words} in {measure.unit}: " + ", ".join(
            f"{case} {level:.2f}" for case, level in levels.items()
        )
    if np.isnan(value):
        return "fell"
    return f"a change of {value:.4g} {unit}" if target.controls else f"{value:.4g} {unit}"


def _joules_saved_a_joule(target: Target, walks: Walks, episodes: pd.DataFrame) -> float:
    """Return the metabolic energy that is saved for each joule of the device's positive work, if it does net work."""
    positive_w, negative_w = episodes.positive_power_w.mean(), episodes.negative_power_w.mean()
    does_net_work = positive_w > 0 and positive_w + negative_w >= LEAST_NET_WORK * positive_w
    if target.combine or not target.controls or not does_net_work:
        return np.nan
    change_w_kg = estimate(replace(target, unit=None), MEASURES[NET_POWER], walks).value
    return -change_w_kg * episodes.mass_kg.mean() / positive_w
