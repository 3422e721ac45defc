"""Paired differences between two conditions of a run, such as walking with and without the device.

The first condition is the treated one and the second is the control. Each comes as one table for each training seed,
with a row for each episode and a column for each metric. The metrics of an episode that fell are NaN. Episodes with
the same number are paired, and the training seeds are the replicates from which the intervals come.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from exo.analysis.proportions import margin_of_error, share_difference

NET = "net_metabolic_w_kg"
"""The name of the metric for net metabolic power: gross less resting, in W per kg of body."""
PER_METRE = "cost_of_transport"
"""The name of the metric for gross metabolic energy per distance, in J per kg of body and per metre."""
PER_LIFT = "net_energy_j_kg"
"""The name of the metric for the net energy of one step of a flight, or of one rise from a chair, in J/kg."""
METRICS = (NET, "tracking_rmse_deg", "effort", "effort_intact", "speed_m_s", PER_METRE)
"""The metrics that every table of episodes has. Effort is the mean squared activation, of all or of intact muscles."""
NET_BY_MODEL = {"work": "net_work_w_kg", "umberger": "net_umberger_w_kg"}
"""For each energy model, the name of the metric for its net metabolic power. A table need not have these."""
PAIRS = (
    ("assisted", "unassisted"),
    ("assisted", "zero_torque"),
    ("zero_torque", "unassisted"),
    ("unassisted", "healthy"),
)
"""The (treated, control) conditions that a run's summary compares."""
MATCHED_SPEED = 0.03
"""Two conditions walked at the same speed if they differ by no more than this share of the control's."""


def mean_interval(values: ArrayLike) -> dict[str, Any]:
    """Return the mean of the values that are finite, with its 95% interval by Student's t.

    Returns:
        The mean as `value`, the interval's ends as `low` and `high`, and the number of finite values as `n`. The
        mean is NaN if there are no such values, and the ends are NaN if there are fewer than two.
    """
    values = np.asarray(values, float)
    finite = values[np.isfinite(values)]
    mean = float(finite.mean()) if len(finite) else np.nan
    margin = float(margin_of_error(finite)) if len(finite) > 1 else np.nan
    return {"value": mean, "low": mean - margin, "high": mean + margin, "n": len(finite)}


def paired_difference(treated: np.ndarray, control: np.ndarray) -> dict[str, Any] | None:
    """Return the mean of treated less control with its paired t interval, or None if under two pairs are finite.

    Returns:
        `difference`, `low` and `high` in the values' unit; and the same in percent of the control's mean, as
        `percent`, `percent_low` and `percent_high`.
    """
    differences = treated - control
    estimate = mean_interval(differences)
    if estimate["n"] < 2:
        return None
    baseline = float(control[np.isfinite(differences)].mean())
    return {
        "difference": estimate["value"],
        "low": estimate["low"],
        "high": estimate["high"],
        "percent": _percent_of(estimate["value"], baseline),
        "percent_low": _percent_of(estimate["low"], baseline),
        "percent_high": _percent_of(estimate["high"], baseline),
    }


def paired(treated: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame], metric: str) -> list[pd.DataFrame]:
    """Return one metric of both conditions side by side, over the episodes that both finished.

    Returns:
        For each training seed that both have, a table whose two columns are the treated and the control condition.
    """
    return [
        pd.concat([treated_table[metric], control_table[metric]], axis=1).dropna()
        for treated_table, control_table in zip(treated, control, strict=False)
    ]


def compare(treated: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame]) -> dict[str, Any]:
    """Return how two conditions differ, as an entry of a summary's `comparison`.

    With one training seed the intervals are over its episodes. They then say nothing of another training, and the
    verdict does not rest on the intervals of the metrics.

    Args:
        treated: The treated condition's table of episodes, for each training seed.
        control: The same for the control.

    Returns:
        - `over`: whether the intervals are over `seeds` or `episodes`.
        - `episodes`: how many ended upright in both conditions.
        - `falls_saved`, `falls_caused`: how many fell only in the control, and only in the treated condition.
        - `upright_difference`, `upright_low`, `upright_high`: the change in the share upright, and its interval.
        - `speed_matched`: whether the two walked at the same speed.
        - Under each metric's name, its `paired_difference` over the episodes that both finished.
    """
    metrics = [
        name for name in (*METRICS, *NET_BY_MODEL.values(), PER_LIFT) if name in treated[0] and name in control[0]
    ]
    differences = {name: _metric_difference(treated, control, name) for name in metrics}

    speeds_by_seed = [pairs.mean().to_numpy() for pairs in paired(treated, control, "speed_m_s")]
    treated_speed, control_speed = pd.DataFrame(speeds_by_seed).mean()

    treated_by_seed = upright_by_seed(treated)
    control_by_seed = upright_by_seed(control)
    upright_change = share_difference(treated_by_seed, control_by_seed)
    treated_upright = np.concatenate(treated_by_seed)
    control_upright = np.concatenate(control_by_seed)
    return {
        "over": "seeds" if len(treated) > 1 else "episodes",
        "episodes": int((treated_upright & control_upright).sum()),
        "falls_saved": int((treated_upright & ~control_upright).sum()),
        "falls_caused": int((~treated_upright & control_upright).sum()),
        "upright_difference": upright_change.value,
        "upright_low": upright_change.low,
        "upright_high": upright_change.high,
        "speed_matched": bool(abs(treated_speed - control_speed) <= MATCHED_SPEED * abs(control_speed)),
        **differences,
    }


def upright_by_seed(tables: Sequence[pd.DataFrame]) -> list[np.ndarray]:
    """Return, for each training seed's table of episodes, booleans that say which episodes ended upright."""
    return [table.upright.to_numpy() for table in tables]


def _metric_difference(
    treated: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame], metric: str
) -> dict[str, Any] | None:
    """Return a metric's `paired_difference`: over the episodes of a single seed, or else over the seeds' means."""
    if len(treated) == 1:
        return paired_difference(treated[0][metric].to_numpy(), control[0][metric].to_numpy())

    seed_means = np.array([pairs.mean() for pairs in paired(treated, control, metric)], float)
    difference = paired_difference(seed_means[:, 0], seed_means[:, 1])
    if difference is None:
        return None
    difference["percent_by_seed"] = [
        None if np.isnan(treated_mean) else _percent_of(treated_mean - control_mean, control_mean)
        for treated_mean, control_mean in seed_means.tolist()
    ]
    return difference


def _percent_of(change: float, baseline: float) -> float:
    """Return a change in percent of the baseline's size. It is 0 for a baseline of 0."""
    return 100 * change / (abs(baseline) or np.inf)
