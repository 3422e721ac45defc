"""The walkers of the table of limps, and what is measured of each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from exo.analysis.cycles import find_cycles, side_cycles, stack_cycles
from exo.analysis.signs import clinical_signs
from exo.analysis.steady import SIDES, NothingToAnalyse
from exo.analysis.strides import spatiotemporal
from exo.config import Config
from exo.config.changes import varied
from exo.recording.episodes import read_recording
from exo.recording.layout import Layout
from exo.setup.policies import Policies, bundle_path, bundled_walker
from exo.setup.resolve import resolve
from exo.studies.jobs import Evaluation, trainings
from exo.training.plan import make_plan

SAGITTAL = ("hip_flexion", "knee_angle", "ankle_angle")
ORTHOSES: dict[str, dict[str, dict]] = {
    "foot_drop": {"orthosis": {}},
    "weak_ankle": {
        "soft orthosis": {"exo.device": "afo"},
        "stiff orthosis": {"exo.device": "afo", "device.spring.stiffness": 6.6},
    },
}


@dataclass(frozen=True)
class Gait:
    upright: float
    figures: pd.DataFrame
    """By measure, `left` and `right`. It is empty if every episode fell."""
    angles: np.ndarray
    """The mean cycle: side, per cent and `SAGITTAL` joint."""

    def __call__(self, measure: str, side: str = "both") -> float:
        if self.figures.empty:
            return np.nan
        own = self.figures.loc[measure]
        return float(own.mean() if side == "both" else own[side])


def walkers(preset: str, seed: int, changes: dict) -> dict[str, Evaluation]:
    """The bundled healthy walker at the patient's size and speed, the patient, and the patient in each orthosis.

    Seed 0 is that of the bundled policies, so what they cover is not trained again.
    """
    first, jobs = bundled_walker(everyday=True), {}
    for name, worn in ({"patient": {"exo.worn": "no"}} | ORTHOSES.get(preset, {})).items():
        setup = resolve(varied(Config(model=preset, seed=seed), changes | worn))
        condition = setup.conditions[-1]
        if seed or setup.config.samples or "exo.device" in worn:
            walker = trainings(setup, condition, make_plan(setup), first)[condition]
        else:
            walker = Policies.load(bundle_path(preset, condition, everyday=True))
        jobs[name] = Evaluation(setup, condition, walker, kept=True)
    unaided = resolve(varied(Config(model=preset), changes | {"model.wears": "", "exo.worn": "no"}))
    return {"healthy": Evaluation(unaided, "healthy", first, kept=True)} | jobs


def measured(job: Evaluation, out: Path) -> Gait:
    episodes, rows = job.episodes(out), read_recording(Layout(job.folder(out)).recording(job.condition))
    try:
        cycles = find_cycles(rows)
    except NothingToAnalyse:
        return Gait(float(episodes.upright.mean()), pd.DataFrame(), np.full((2, 101, len(SAGITTAL)), np.nan))
    figures = pd.concat([clinical_signs(rows, cycles), spatiotemporal(rows, cycles).loc[["step_length_m"]]])
    figures.loc["cost_of_transport"] = episodes.cost_of_transport.mean()
    angles = [stack_cycles(rows, _columns("angle.{}_" + side), side_cycles(cycles, side)).mean(0) for side in SIDES]
    return Gait(float(episodes.upright.mean()), figures[list(SIDES.values())], np.array(angles))


def childs_angles(folder: Path) -> np.ndarray:
    """As `Gait.angles`, from the mean cycles of the Leuven child. Their knee's flexion is negative."""
    sides = []
    for side, name in SIDES.items():
        table = pd.read_csv(folder / f"angles_{name}_cycle.csv")
        sides.append([np.interp(range(101), table.percent, table[own]) for own in _columns("{}_" + side + "_mean")])
    return np.transpose(sides, (0, 2, 1)) * [1, -1, 1]


def _columns(pattern: str) -> list[str]:
    return [pattern.format(joint) for joint in SAGITTAL]
