"""A study's estimates, from a table of episodes for each training seed. Each says what its interval is over."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy

from exo.analysis.comparison import METRICS, NET, mean_interval, paired
from exo.analysis.proportions import CONFIDENCE, share_difference, share_of

Estimate = dict[str, Any]
"""metric, unit, seed, value, low, high, over and n. The seed of the one that stands for them all is `all`."""
IN_PERCENT = (NET, "effort", "effort_intact", "speed_m_s", "cost_of_transport")


def levels(seeds: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """Means over the episodes that did not fall."""
    yield from _upright_rows(seeds)
    for metric in METRICS:
        yield from _rows(metric, [mean_interval(table[metric]) for table in seeds])


def changes(treated: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """Paired by seed, and within a seed over the episodes that both finished. `upright` is over them all."""
    yield from _upright_rows(treated[: len(control)], control[: len(treated)])
    for metric in METRICS:
        seeds, percent = paired(treated, control, metric), metric in IN_PERCENT
        means = pd.DataFrame([pairs.mean().to_numpy() for pairs in seeds]).dropna()
        yield from _rows(metric, [_change(pairs, percent) for pairs in seeds], _change(means, percent), "%" * percent)


def gaps(unseen: Sequence[pd.DataFrame], training: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """Unseen less training patients. Their episodes are not paired, so a seed's interval is Welch's (1947)."""
    yield from _upright_rows(unseen, training)
    for metric in METRICS:
        seeds = zip(unseen, training, strict=True)
        yield from _rows(metric, [_welch(one[metric].dropna(), other[metric].dropna()) for one, other in seeds])


def _welch(one: pd.Series, other: pd.Series) -> Estimate:
    count, low, high = min(len(one), len(other)), np.nan, np.nan
    if count > 1 and one.var() + other.var() > 0:
        low, high = scipy.stats.ttest_ind(one, other, equal_var=False).confidence_interval(CONFIDENCE)
    return {"value": one.mean() - other.mean(), "low": low, "high": high, "n": count}


def _upright_rows(*conditions: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """The share of one condition, or that less a second's."""

    def estimate(seeds: slice) -> Estimate:
        one, *other = ([table.upright.to_numpy() for table in tables[seeds]] for tables in conditions)
        return (share_difference(one, *other) if other else share_of(one))._asdict()

    each = [estimate(slice(seed, seed + 1)) | {"n": len(table)} for seed, table in enumerate(conditions[0])]
    return _rows("upright", each, estimate(slice(None)) | {"n": len(each)})


def _rows(metric: str, each: list[Estimate], pooled: Estimate | None = None, unit: str = "") -> Iterator[Estimate]:
    """The estimate over all seeds, which is the mean of `each` unless `pooled` is given, and then each seed's."""
    head = {"metric": metric, "unit": unit}
    if len(each) == 1:
        yield head | {"seed": "all", "over": "episodes"} | each[0]
    else:
        pooled = pooled or mean_interval([own["value"] for own in each])
        yield head | {"seed": "all", "over": "training seeds"} | pooled
        yield from (head | {"seed": str(seed), "over": "episodes"} | own for seed, own in enumerate(each))


def _change(pairs: pd.DataFrame, percent: bool) -> Estimate:
    treated, control = pairs.to_numpy(float).T
    estimate = mean_interval(treated - control)
    if estimate["low"] == estimate["high"]:  # with no spread, Student's interval says nothing
        estimate |= {"low": np.nan, "high": np.nan}
    scale = 100 / (abs(control.mean()) or np.nan) if percent and len(pairs) else 1
    return estimate | {name: estimate[name] * scale for name in ("value", "low", "high")}
