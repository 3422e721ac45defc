"""How much two trainings of the same condition differ by chance. A single training can claim nothing smaller."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from exo.analysis.comparison import NET
from exo.analysis.proportions import t_critical
from exo.files import asset_folder, read_json

FORMAT = 1
PATHS = {
    "everyday": asset_folder("data") / "results" / "noise.json",
    "rigid": asset_folder("data") / "results" / "noise_rigid.json",
}
"""What `python -m tools.noise` last found in each of benjaSIM's bodies."""


class Noise(NamedTuple):
    net_metabolic_percent: float
    upright: float
    """A share of the episodes."""


def noise_of(conditions: Iterable[Mapping[str, Sequence[float]]]) -> Noise:
    """That of the noisiest condition, from each one's figures by seed."""
    each = [(100 * _mdc(own[NET]) / np.mean(own[NET]), _mdc(own["upright"])) for own in conditions]
    return Noise(*np.max(each, axis=0).tolist())


def measured_noise(metadata: Mapping[str, Any]) -> Noise | None:
    """Return the noise of trainings like the one that this recording's metadata describes, if it has been measured.

    It has for one patient at a set speed, in each of benjaSIM's bodies, by that body's own energy model. It says
    nothing of another body, of a population, or of gross energy at a freely chosen speed.
    """
    if metadata.get("patients") or metadata.get("task", {}).get("free"):
        return None
    for stored in map(_read, PATHS.values()):
        if (stored["body"], stored["energy_model"]) == (metadata.get("body_hash"), metadata.get("energy_model")):
            return noise_of(stored["models"].values())
    return None


@cache
def _read(path: Path) -> dict[str, Any]:
    return read_json(path, FORMAT)


def _mdc(values: Sequence[float]) -> float:
    """The minimal detectable change: two new trainings differ by less than this, 19 times in 20."""
    return float(t_critical(len(values)) * np.sqrt(2) * np.std(values, ddof=1))
