"""A study's estimates, from a table of episodes for each training seed. Each says what its interval is over."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from exo.analysis.comparison import METRICS, NET, paired_difference, paired_means
from exo.analysis.proportions import CONFIDENCE, share_difference, share_of

Estimate = dict[str, Any]
"""metric, unit, seed, value, low, high, over and n. The seed of the one that stands for them all is `all`."""
IN_PERCENT = (NET, "effort", "effort_intact", "speed_m_s", "cost_of_transport")


def levels(seeds: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """Means over the episodes that did not fall."""
    yield from _upright_rows(seeds)
    for metric in METRICS:
        each = [_mean(_finite(table[metric])) for table in seeds]
        yield from _rows(metric, "", each, _mean(_finite([own["value"] for own in each])))


def changes(treated: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """Paired by seed, and within a seed over the episodes that both finished. `upright` is over them all."""
    yield from _upright_rows(treated[: len(control)], control[: len(treated)])
    for metric in METRICS:
        pairs = [
            np.array(pd.concat([one[metric], other[metric]], axis=1).dropna(), float)
            for one, other in zip(treated, control, strict=False)
        ]
        means, percent = paired_means(treated, control, metric), metric in IN_PERCENT
        each = [_change(pair, percent) for pair in pairs]
        yield from _rows(metric, "%" * percent, each, _change(means[np.isfinite(means).all(1)], percent))


def gaps(unseen: Sequence[pd.DataFrame], training: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """Unseen less training patients. Their episodes are not paired, so a seed's interval is Welch's."""
    yield from _upright_rows(unseen, training)
    for metric in METRICS:
        each = []
        for tables in zip(unseen, training, strict=True):
            one, other = (_finite(table[metric]) for table in tables)
            count = min(len(one), len(other))
            gap, ends = one.mean() - other.mean() if count else np.nan, (np.nan, np.nan)
            if count > 1 and one.var() + other.var() > 0:
                ends = stats.ttest_ind(one, other, equal_var=False).confidence_interval(CONFIDENCE)
            each.append({"value": gap, "low": ends[0], "high": ends[1], "n": count})
        yield from _rows(metric, "", each, _mean(_finite([own["value"] for own in each])))


def _upright_rows(*conditions: Sequence[pd.DataFrame]) -> Iterator[Estimate]:
    """The share of one condition, or that less a second's."""

    def estimate(seeds: slice) -> Estimate:
        one, *other = ([table.upright.to_numpy() for table in tables[seeds]] for tables in conditions)
        return (share_difference(one, *other) if other else share_of(one))._asdict()

    each = [estimate(slice(seed, seed + 1)) | {"n": len(table)} for seed, table in enumerate(conditions[0])]
    return _rows("upright", "", each, estimate(slice(None)) | {"n": len(each)})


def _rows(metric: str, unit: str, each: list[Estimate], pooled: Estimate) -> Iterator[Estimate]:
    head = {"metric": metric, "unit": unit}
    if len(each) == 1:
        yield head | {"seed": "all", "over": "episodes"} | each[0]
    else:
        yield head | {"seed": "all", "over": "training seeds"} | pooled
        yield from (head | {"seed": str(seed), "over": "episodes"} | own for seed, own in enumerate(each))


def _change(pairs: np.ndarray, percent: bool) -> Estimate:
    estimate = _mean(pairs[:, 0] - pairs[:, 1])
    if estimate["low"] == estimate["high"]:  # with no spread, Student's interval says nothing
        estimate |= {"low": np.nan, "high": np.nan}
    scale = 100 / (abs(pairs[:, 1].mean()) or np.nan) if percent and len(pairs) else 1
    return estimate | {name: estimate[name] * scale for name in ("value", "low", "high")}


def _mean(values: np.ndarray) -> Estimate:
    ends = paired_difference(values, 0 * values) or {"low": np.nan, "high": np.nan}
    mean = values.mean() if len(values) else np.nan
    return {"value": mean, "low": ends["low"], "high": ends["high"], "n": len(values)}


def _finite(values: Any) -> np.ndarray:
    values = np.asarray(values, float)
    return values[np.isfinite(values)]
