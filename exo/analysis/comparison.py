"""Paired differences between conditions. Training seeds are the replicates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from exo.analysis.proportions import CONFIDENCE, share_difference

NET = "net_metabolic_w_kg"
METRICS = (NET, "tracking_rmse_deg", "effort", "effort_intact", "speed_m_s", "cost_of_transport")
PAIRS = (
    ("assisted", "unassisted"),
    ("assisted", "zero_torque"),
    ("zero_torque", "unassisted"),
    ("unassisted", "healthy"),
)
MATCHED_SPEED = 0.03


def paired_difference(treated: np.ndarray, control: np.ndarray) -> dict[str, Any] | None:
    """The mean difference with Student's interval, also in per cent of the control's mean. None under two pairs."""
    both = np.isfinite(treated) & np.isfinite(control)
    differences = (treated - control)[both]
    if len(differences) < 2:
        return None
    margin = stdtrit(len(differences) - 1, (1 + CONFIDENCE) / 2) * differences.std(ddof=1) / np.sqrt(len(differences))
    ends = differences.mean() + np.array([0, -margin, margin])
    percents = 100 * ends / (abs(control[both].mean()) or np.inf)
    names = ("difference", "low", "high", "percent", "percent_low", "percent_high")
    return dict(zip(names, [*ends.tolist(), *percents.tolist()], strict=True))


def paired_means(treated: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame], metric: str) -> np.ndarray:
    """(seed, 2): both conditions' means over the episodes that both finished, or NaN if there are none."""
    pairs = (pd.concat([one[metric], other[metric]], axis=1) for one, other in zip(treated, control, strict=False))
    return np.array([pair.dropna().mean() for pair in pairs], float)


def compare(treated: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame]) -> dict[str, Any]:
    """From a table of episodes for each training seed, over those that both finished, with the falls counted beside.

    With one seed the intervals are over its episodes. They say nothing of another training, and nothing rests on them.
    """
    differences = {name: _difference(treated, control, name) for name in METRICS}
    speed = differences["speed_m_s"]
    one, other = ([table.upright.to_numpy() for table in tables] for tables in (treated, control))
    upright = share_difference(one, other)
    stood, control_stood = np.concatenate(one), np.concatenate(other)
    return {
        "over": "seeds" if len(treated) > 1 else "episodes",
        "episodes": int((stood & control_stood).sum()),
        "falls_saved": int((stood & ~control_stood).sum()),
        "falls_caused": int((~stood & control_stood).sum()),
        "upright_difference": upright.value,
        "upright_low": upright.low,
        "upright_high": upright.high,
        "speed_matched": bool(speed and abs(speed["percent"]) <= 100 * MATCHED_SPEED),
    } | differences


def _difference(treated: Sequence[pd.DataFrame], control: Sequence[pd.DataFrame], metric: str) -> dict[str, Any] | None:
    if len(treated) == 1:
        return paired_difference(treated[0][metric].to_numpy(), control[0][metric].to_numpy())
    means = paired_means(treated, control, metric)
    percents = [
        None if np.isnan(one) else 100 * (one - other) / (abs(other) or np.inf) for one, other in means.tolist()
    ]
    difference = paired_difference(*means.T)
    return difference and difference | {"percent_by_seed": percents}
