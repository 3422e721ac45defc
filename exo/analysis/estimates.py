"""The estimates that a study reports: the level of each metric in a condition, and the differences between two.

A condition comes as one table for each training seed, with a row for each episode and a column for each metric. The
metrics of an episode that fell are NaN. For each metric, the functions here yield the estimate over all the seeds and
then, if there are several, each seed's own.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy

from exo.analysis.comparison import METRICS, NET, PER_LIFT, PER_METRE, mean_interval, paired, upright_by_seed
from exo.analysis.proportions import CONFIDENCE, share_difference, share_of

Estimate = dict[str, Any]
"""A row of a study's results.

- `metric`: what is estimated. `unit` is `%` for a change in percent, and empty for the metric's own unit.
- `seed`: the training seed's number, or `all` for the estimate that stands for them all.
- `value`, and its 95% interval from `low` to `high`.
- `over`: whether the interval is over `episodes` or `training seeds`. `n` is how many of those there are.
"""
CHANGES_IN_PERCENT = (NET, "effort", "effort_intact", "speed_m_s", PER_METRE, PER_LIFT)
"""The metrics whose changes are given in percent of the control's mean."""


def levels(seeds: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """Yield one condition's share of upright episodes, and each metric's mean over the episodes that did not fall."""
    yield from _upright_rows(seeds)
    for metric in _metrics_of(seeds):
        yield from _rows(metric, [mean_interval(table[metric]) for table in seeds])


def changes(treated: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """Yield the treated condition less the control, paired by training seed.

    Within a seed, a metric is compared over the episodes that both finished, and `upright` over all episodes.
    """
    shared_seeds = min(len(treated), len(control))
    yield from _upright_rows(treated[:shared_seeds], control[:shared_seeds])
    for metric in _metrics_of([*treated, *control]):
        in_percent = metric in CHANGES_IN_PERCENT
        pairs_by_seed = paired(treated, control, metric)
        seed_means = pd.DataFrame([pairs.mean().to_numpy() for pairs in pairs_by_seed]).dropna()
        by_seed = [_paired_change(pairs, in_percent) for pairs in pairs_by_seed]
        yield from _rows(metric, by_seed, _paired_change(seed_means, in_percent), unit="%" if in_percent else "")


def gaps(unseen: Sequence[pd.DataFrame], training: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """Yield the results of patients never met in training, less those of the patients that were trained on.

    Their episodes are not paired, so a seed's interval is Welch's (1947).
    """
    yield from _upright_rows(unseen, training)
    for metric in METRICS:
        by_seed = [
            _unpaired_change(unseen_table[metric].dropna(), training_table[metric].dropna())
            for unseen_table, training_table in zip(unseen, training, strict=True)
        ]
        yield from _rows(metric, by_seed)


def _metrics_of(tables: Sequence[pd.DataFrame]) -> tuple[str, ...]:
    """Return the metrics to estimate. Only stairs and a chair have an energy for each lift."""
    return (*METRICS, PER_LIFT) if all(PER_LIFT in table for table in tables) else METRICS


def _paired_change(pairs: pd.DataFrame, in_percent: bool) -> Estimate:
    """Return the mean of a table's first column less its second, with the paired t interval."""
    treated, control = pairs.to_numpy(float).T
    estimate = mean_interval(treated - control)
    if estimate["low"] == estimate["high"]:  # with no spread, Student's interval says nothing
        estimate["low"] = estimate["high"] = np.nan
    if in_percent and len(pairs):
        scale = 100 / (abs(control.mean()) or np.nan)
        for name in ("value", "low", "high"):
            estimate[name] *= scale
    return estimate


def _unpaired_change(first: pd.Series, second: pd.Series) -> Estimate:
    """Return the first sample's mean less the second's, with Welch's interval."""
    count = min(len(first), len(second))
    low = high = np.nan
    if count > 1 and first.var() + second.var() > 0:
        low, high = scipy.stats.ttest_ind(first, second, equal_var=False).confidence_interval(CONFIDENCE)
    return {"value": first.mean() - second.mean(), "low": low, "high": high, "n": count}


def _upright_rows(tables: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame] | None = None) -> Iterator[Estimate]:
    """Yield a condition's share of upright episodes, less the control's if there is one."""

    def estimate(seeds: slice, count: int) -> Estimate:
        upright = upright_by_seed(tables[seeds])
        share = share_of(upright) if control is None else share_difference(upright, upright_by_seed(control[seeds]))
        return share._asdict() | {"n": count}

    by_seed = [estimate(slice(seed, seed + 1), len(table)) for seed, table in enumerate(tables)]
    return _rows("upright", by_seed, pooled=estimate(slice(None), len(tables)))


def _rows(metric: str, by_seed: list[Estimate], pooled: Estimate | None = None, unit: str = "") -> Iterator[Estimate]:
    """Yield the estimate over all seeds, which is the mean of the seeds' unless `pooled` is given, and then theirs."""
    labels = {"metric": metric, "unit": unit}
    if len(by_seed) == 1:
        yield labels | {"seed": "all", "over": "episodes"} | by_seed[0]
        return
    if pooled is None:
        pooled = mean_interval([estimate["value"] for estimate in by_seed])
    yield labels | {"seed": "all", "over": "training seeds"} | pooled
    for seed, estimate in enumerate(by_seed):
        yield labels | {"seed": str(seed), "over": "episodes"} | estimate
