"""Say how much two trainings of the same condition differ by chance, which is called the noise between trainings.

A run with a single training seed can claim no effect that is smaller than this noise.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from exo.analysis.comparison import NET
from exo.analysis.proportions import t_critical
from exo.files import asset_folder, read_json

FORMAT = 1
"""The version of the format of the files in PATHS."""
PATHS = {
    "everyday": asset_folder("data") / "results" / "noise.json",
    "former": asset_folder("data") / "results" / "noise_former.json",
    "rigid": asset_folder("data") / "results" / "noise_rigid.json",
}
"""For each of benjaSIM's bodies, the file of repeated trainings from `python -m exo.study noise`."""


class Noise(NamedTuple):
    """The minimal detectable changes: two trainings differ by less than these, 19 times in 20."""

    net_metabolic_percent: float
    """The change in net metabolic power, in percent of its mean."""
    upright: float
    """The change in the share of the episodes that end upright."""


def noise_of(conditions: Iterable[Mapping[str, Sequence[float]]]) -> Noise:
    """Return the noise of repeated trainings. Each figure is that of the condition in which it is greatest.

    Args:
        conditions: For each condition, its `net_metabolic_w_kg` and its share `upright` in each training.
    """
    noises = [
        Noise(
            net_metabolic_percent=float(100 * _minimal_detectable_change(by_seed[NET]) / np.mean(by_seed[NET])),
            upright=_minimal_detectable_change(by_seed["upright"]),
        )
        for by_seed in conditions
    ]
    return Noise(*np.max(noises, axis=0).tolist())


def measured_noise(metadata: Mapping[str, Any]) -> Noise | None:
    """Return the noise of trainings like the one that a recording's metadata describes, or None if it is not known.

    It has been measured for one patient at a set speed, in each of benjaSIM's bodies, by that body's own energy model.
    That says nothing of another body, of a population, of a patient's own gait, of gross energy at a free speed, or of
    stairs or a chair.
    """
    if metadata.get("patients") or metadata.keys() & {"measured", "activity"} or metadata.get("task", {}).get("free"):
        return None
    for path in PATHS.values():
        trainings = _read_trainings(path)
        if trainings["body"] == metadata.get("body_hash") and trainings["energy_model"] == metadata.get("energy_model"):
            return noise_of(trainings["models"].values())
    return None


@cache
def _read_trainings(path: Path) -> dict[str, Any]:
    return read_json(path, FORMAT)


def _minimal_detectable_change(values: Sequence[float]) -> float:
    """Return the difference that two new values like these stay within, 19 times in 20."""
    return float(t_critical(len(values)) * np.sqrt(2) * np.std(values, ddof=1))
