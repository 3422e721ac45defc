"""How much two trainings of the same condition differ by chance. A single training can claim nothing smaller."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from exo.analysis.comparison import NET
from exo.analysis.proportions import t_critical
from exo.files import asset_folder, read_json

FORMAT = 1
PATH = asset_folder("data") / "results" / "noise.json"


class Noise(NamedTuple):
    net_metabolic_percent: float
    upright: float
    """A share of the episodes."""


def noise_of(conditions: Iterable[Mapping[str, Sequence[float]]]) -> Noise:
    """That of the noisiest condition, from each one's figures by seed."""
    each = [(100 * _mdc(own[NET]) / np.mean(own[NET]), _mdc(own["upright"])) for own in conditions]
    return Noise(*np.max(each, axis=0).tolist())


@cache
def measured_noise() -> Noise:
    """As `python -m exo.experiment.noise` last found it."""
    return noise_of(read_json(PATH, FORMAT)["models"].values())


def _mdc(values: Sequence[float]) -> float:
    """The minimal detectable change: two new trainings differ by less than this, 19 times in 20."""
    return float(t_critical(len(values)) * np.sqrt(2) * np.std(values, ddof=1))
