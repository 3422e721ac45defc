"""What a design leaves in its folder and says: the tables, the figure, the winner's file and its confirmation."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from exo.analysis.arithmetic import finite_or_none
from exo.analysis.comparison import NET
from exo.analysis.sizing import motor_sizing
from exo.analysis.steady import NothingToAnalyse
from exo.config.changes import shown
from exo.config.drive import BATTERY_WH_KG
from exo.recording.run import Run
from exo.studies.designing.brief import Brief, Limits
from exo.studies.designing.scoring import Scored
from exo.studies.results import write_csv
from exo.viz.figures.front import front_figure
from exo.viz.figures.panels import save

FIGURES = ("mass_kg", "battery_kg", "battery_hours", "power_w", "heat_percent", "upright", "net_w_kg", "saving_percent")
"""The columns of a table of designs that come before the varied keys."""


def write_tables(folder: Path, brief: Brief, walked: Sequence[Scored], front: Sequence[Scored]) -> None:
    """Write designs.csv of all that the search walked, front.csv, and the figure of both."""
    best = best_of(front)
    designs, on_front = _table(walked, brief), _table(front, brief)
    on_front["best"] = [scored is best for scored in front]
    write_csv(folder / "designs.csv", designs)
    write_csv(folder / "front.csv", on_front.drop(columns="first_device"))
    labels = [_in_words(scored.candidate.values) for scored in front]
    save(front_figure(designs, on_front.assign(label=labels), brief.limits.mass_kg), folder / "front")


def best_of(front: Sequence[Scored]) -> Scored | None:
    """Return the design of a front that saves most within the limits, or None if none is within them."""
    return min((scored for scored in front if scored.is_within_limits), key=lambda scored: scored.cost, default=None)


def write_device(path: Path, best: Scored, model: str) -> None:
    """Write the winner as an ordinary device file, in which every figure stands in full."""
    choices = _in_words(best.candidate.values)
    device = replace(best.candidate.device, description=f"Designed for {model}: {choices}")
    device.save(path, "The best design within its brief's limits. A motor's mass includes its gear and any links.")


def predicted(best: Scored) -> dict[str, Any]:
    """Return the winner's figures as the search found them, ready for JSON."""
    figures = {name: finite_or_none(value) for name, value in _figures(best).items()}
    return figures | {"values": dict(best.candidate.values)}


def confirmed(run: Run, prediction: Mapping[str, Any]) -> dict[str, float | None]:
    """Return the same figures from the winner's own run."""
    summary = run.summary
    change = summary["comparison"]["assisted_vs_unassisted"].get(NET)
    heats = [motor["heat_percent_of_rating"] or 0.0 for motor in summary.get("motors", {}).values()]
    try:
        power_w = max(motor_sizing(each.recording("assisted")).electrical_power_w.sum() for each in run.replicates)
    except NothingToAnalyse:
        power_w = 0.0
    return {
        "saving_percent": -change["percent"] if change else None,
        "heat_percent": max(heats, default=0.0),
        "power_w": finite_or_none(power_w),
        "battery_hours": prediction["battery_kg"] * BATTERY_WH_KG / power_w if power_w > 0 else None,
        "net_w_kg": summary["conditions"]["assisted"][NET],
        "upright": summary["conditions"]["assisted"]["upright"],
    }


def outcome_in_words(prediction: Mapping[str, Any], confirmation: Mapping[str, Any], limits: Limits) -> str:
    """Return sentences that give the winner, set its prediction beside its confirmation, and name any broken limit."""

    def both(name: str, template: str) -> str:
        texts = [
            "unknown" if each[name] is None else template.format(each[name]) for each in (prediction, confirmation)
        ]
        return f"{texts[0]} predicted, and {texts[1]} in its own training"

    mass = f"{prediction['mass_kg']:.2f} kg"
    lines = [f"The best design has {_in_words(prediction['values'])}, and weighs {mass}."]
    lines.append(f"Net energy saved: {both('saving_percent', '{:.1f}%')}.")
    lines.append(f"Net power with it: {both('net_w_kg', '{:.2f} W/kg')}.")
    if prediction["battery_kg"]:
        lines.append(f"Heat of the hottest motor's rating: {both('heat_percent', '{:.0f}%')}.")
        lines.append(f"Life of its {prediction['battery_kg']:.2f} kg battery: {both('battery_hours', '{:.1f} h')}.")
    if confirmation["heat_percent"] > limits.heat_percent:
        lines.append(f"In its own training it broke the limit on heat, of {limits.heat_percent:g}%.")
    if (confirmation["battery_hours"] or math.inf) < limits.battery_hours:
        lines.append(f"In its own training its battery fell short of {limits.battery_hours:g} h.")
    return "\n".join(lines)


def _figures(scored: Scored) -> dict[str, float]:
    of_device = {"mass_kg": scored.candidate.device.mass_kg, "battery_kg": scored.candidate.battery_kg}
    return {name: of_device[name] if name in of_device else getattr(scored, name) for name in FIGURES}


def _table(designs: Sequence[Scored], brief: Brief) -> pd.DataFrame:
    """Return a row for each design. `breaks` names the limits that it is past, and the first device has no values."""
    rows = []
    for scored in designs:
        breaks = " ".join(name for name, excess in scored.excesses.items() if excess)
        values = scored.candidate.values
        rows.append({**_figures(scored), **values, "breaks": breaks, "first_device": not values})
    keys = [variable.key for variable in brief.variables]
    return pd.DataFrame(rows, columns=[*FIGURES, *keys, "breaks", "first_device"])


def _in_words(values: Mapping[str, Any]) -> str:
    """Return a design's values, such as "hip actuator ak80_9, hip gear ratio 12"."""
    phrases = []
    for key, value in values.items():
        words = key.removeprefix("motor.").replace("drive.", "").replace(".", " ").replace("_", " ")
        phrases.append(f"{words} {shown(value)}")
    return ", ".join(phrases)
