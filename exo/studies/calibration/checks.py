"""Each figure of the everyday walker, with the range that people set for it."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from exo.analysis import find_cycles, mean_cycle, range_of_motion, spatiotemporal
from exo.analysis.comparison import NET, NET_BY_MODEL
from exo.analysis.cycles import PERCENT
from exo.analysis.events import GRAVITY
from exo.analysis.steady import names_under, steady_mask
from exo.body.body import SIDES, sideless
from exo.envs.demands import SPEEDS_M_S, STEEPEST_DEG
from exo.errors import reworded
from exo.evaluation.validation.gait import validate_run
from exo.files import asset_folder, read_text, read_toml
from exo.motion.preparing.figure import Figure
from exo.motion.stepping import USUAL_M_S, usual_cadence
from exo.recording.run import Run
from exo.setup.setup import Setup
from exo.studies.calibration.trials import Trials

PEOPLE = read_toml(asset_folder("data") / "plain_walking.toml")
UMBERGER = NET_BY_MODEL["umberger"]
THEIR_CURVES = {"hip": "Hip Flex/Extension", "knee": "Knee Flex/Extension", "ankle": "Ankle Dorsi/Plantarflexion"}

THEIR_TILT = "Pelvic Ant/Posterior Tilt"


class Check(NamedTuple):
    check: str
    unit: str
    walker: float
    low: float = -np.inf
    high: float = np.inf
    people: float = np.nan
    umberger: float = np.nan
    """The walker's figure by that energy model."""


def balance(trials: Trials) -> Iterator[Check]:
    slowest, fastest = SPEEDS_M_S
    for slope in (-STEEPEST_DEG, 0, STEEPEST_DEG):
        where = f"on {slope:+g}°" if slope else "on the level"
        for speed in (0, slowest, 0.8, USUAL_M_S, fastest):
            share = trials.upright({"task.speed": speed, "task.slope": slope})
            yield Check(f"upright at {speed:g} m/s {where}", "%", share, 99)
        share = trials.upright({"task.speed": (0, USUAL_M_S, 0, fastest, 0), "task.slope": slope}, seconds=15)
        yield Check(f"upright starting and stopping {where}", "%", share, 99)
    yield Check("upright after 120 N for 0.2 s", "%", trials.upright({}, push=120), 95)
    for gain in (0.8, 1.2):
        yield Check(f"upright with gains at {gain:.0%}", "%", trials.upright({"walker.stiffness": gain}), 95)


def speeds(trials: Trials) -> Iterator[Check]:
    a, b, c, d = PEOPLE["level"]["equation"]
    runs = {speed: trials.walk(speed) for speed in PEOPLE["level"]["speeds"]}
    for speed, run in runs.items():
        own, people = _figures(run), a * speed**b + c * speed**d
        yield _within(0.12, f"net power at {speed:g} m/s", "W/kg", own[NET], people, own[UMBERGER])
    costs = pd.Series({speed: _figures(run)["cost_of_transport"] for speed, run in runs.items()})
    yield Check("cheapest of those speeds, gross, per metre", "m/s", float(costs.idxmin()), 1.1, 1.45)
    for speed, run in runs.items():
        cadence = spatiotemporal(run.recording("healthy"))["mean"]["cadence_steps_min"]
        yield _within(0.08, f"cadence at {speed:g} m/s", "steps/min", cadence, float(usual_cadence(speed)))


def slopes(trials: Trials) -> Iterator[Check]:
    speed = PEOPLE["slopes"]["speed"]
    level = _figures(trials.practised(speed))
    for grade, people in PEOPLE["slopes"]["changes"].items():
        own = _figures(trials.practised(speed, float(np.degrees(np.arctan(int(grade) / 100)))))
        work, umberger = (own[name] / own["speed_m_s"] - level[name] / level["speed_m_s"] for name in (NET, UMBERGER))
        yield _within(0.3, f"change in cost on {int(grade):+}%", "J/kg/m", work, people, umberger)


def loads(trials: Trials) -> Iterator[Check]:
    free = _figures(trials.practised(USUAL_M_S))
    for segment, (kilograms, people) in PEOPLE["loads"].items():
        own = _figures(trials.practised(USUAL_M_S, **{segment: kilograms}))
        work, umberger = (100 * (own[name] / free[name] - 1) for name in (NET, UMBERGER))
        where = "the waist" if segment == "pelvis" else f"each {segment}"
        yield _within(1 / 3, f"rise in net power with {kilograms} kg on {where}", "%", work, people, umberger)


def gait(trials: Trials) -> Iterator[Check]:
    rows = (run := trials.walk(USUAL_M_S)).recording("healthy")
    timing, ranges = spatiotemporal(rows)["mean"], range_of_motion(rows, find_cycles(rows))["range_deg"]
    yield Check("stance", "%", timing["stance_percent"], 60, 66)
    yield Check("double support", "%", timing["double_support_percent"], 20, 30)
    yield Check("range of hip adduction", "°", ranges[[f"hip_adduction_{side}" for side in SIDES]].mean(), 8)
    yield Check("range of pelvic list", "°", ranges["pelvis_list"], 5)
    figure = Figure(Setup.load(run.folder).model.body)
    stop = np.degrees(figure.limits[figure.names.index("knee_angle_r"), 0])
    walks = (trials.walk(speed).recording("healthy") for speed in PEOPLE["level"]["speeds"])
    least = min(
        own.loc[steady_mask(own), [f"angle.knee_angle_{side}" for side in SIDES]].min(axis=None) for own in walks
    )
    yield Check("the knee's nearest to its stop, at those speeds", "°", least - stop, 0)
    muscles = names_under(rows, "activation")
    effort = (rows.loc[steady_mask(rows), [f"activation.{name}" for name in muscles]] ** 2).mean()
    shares = 100 * effort.groupby(list(map(sideless, muscles))).sum() / effort.sum()
    yield Check(f"largest share of effort in one pair of muscles ({shares.idxmax()})", "%", shares.max(), high=10)


def read_curves(path: Path) -> dict[str, pd.DataFrame]:
    """For each speed's group: a row a `percent`, and a column an angle."""
    wanted, text = [*THEIR_CURVES.values(), THEIR_TILT], io.StringIO(read_text(path))
    with reworded(
        (KeyError, NameError, ValueError), f"{path} is not a table of speed, quantity, name, percent and mean"
    ):
        table = pd.read_csv(text).query("quantity == 'angle'").set_index(["speed", "name"]).sort_index()
        return {
            group: pd.DataFrame(
                {name: table.loc[group, name].set_index("percent")["mean"] for name in wanted}, dtype=float
            )
            for group in PEOPLE["angles"]["speeds"]
        }


def angles(trials: Trials, curves: dict[str, pd.DataFrame]) -> Iterator[Check]:
    """The hip's is less the pelvis's tilt, which laboratories measure from different zeros."""
    for group, froude in PEOPLE["angles"]["speeds"].items():
        theirs = curves[group].copy()
        theirs[THEIR_CURVES["hip"]] -= theirs[THEIR_TILT]
        speed = round(froude * np.sqrt(GRAVITY * PEOPLE["angles"]["leg_m"]), 2)
        names = [f"angle.{name}" for name in ("hip_flexion_r", "knee_angle_r", "ankle_angle_r", "pelvis_tilt")]
        ours = mean_cycle(trials.walk(speed).recording("healthy"), names).xs("mean", axis=1, level=1)
        ours[names[0]] += ours[names[-1]]
        for (joint, curve), name in zip(THEIR_CURVES.items(), names, strict=False):
            error = np.interp(theirs.index, PERCENT, ours[name]) - theirs[curve]
            yield Check(f"{joint} angle's error at {speed:g} m/s", "° RMS", np.sqrt((error**2).mean()), high=5)


def emg(trials: Trials, trial: Path) -> Iterator[Check]:
    measures = validate_run(trials.walk(USUAL_M_S), trial).measures
    yield Check("EMG of the overground walk", "mean r", measures.at["emg_r", "walker"], 0.7)


def _figures(run: Run) -> dict[str, float]:
    """Of the healthy walker. They are NaN if it always fell."""
    return {name: np.nan if value is None else value for name, value in run.summary["conditions"]["healthy"].items()}


def _within(share: float, check: str, unit: str, walker: float, people: float, umberger: float = np.nan) -> Check:
    return Check(check, unit, walker, people - share * abs(people), people + share * abs(people), people, umberger)
