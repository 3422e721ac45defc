"""The docs' tables that check the simulation: against people, against written controllers, and against itself."""

import math
from collections.abc import Callable
from typing import Any

from exo.analysis import validity
from exo.analysis.comparison import NET
from exo.analysis.noise import PATHS, noise_of
from exo.studies.scorecard import aims_of
from tools.docs.published import MISSING, bold_unless, number, rows, summary, table

BALANCE_CHECK = r"^upright (?P<task>.*) on (?P<floor>.*)"
"""Matches the name of a calibration's check of balance, at one task and on one slope."""
CONTROLLERS = {"learned": "learned agent", "spline": "spline over gait phase", "feedback": "delayed output feedback"}
"""The label of each controller that the baselines compare."""
LIMP_SEEDS = 2
"""The training seeds in which each limp's signs were looked for."""


def noise() -> str:
    """Return the table of how far trainings that differ only in their seed lie apart, for each body and model."""
    body = []
    for body_name, path in PATHS.items():
        for model, by_seed in summary(path.stem)["models"].items():
            model_noise = noise_of([by_seed])
            body.append(
                [
                    body_name,
                    f"`{model}`",
                    f"{min(by_seed[NET]):.2f} to {max(by_seed[NET]):.2f}",
                    f"{model_noise.net_metabolic_percent:.1f}%",
                    f"{min(by_seed['upright']):.0%} to {max(by_seed['upright']):.0%}",
                    f"{100 * model_noise.upright:.0f} points",
                ]
            )
    return table(["body", "model", "net W/kg", "its noise", "upright", "its noise"], body)


def baselines() -> str:
    """Return the table that sets the learned agent beside the tuned written controllers."""
    results = rows("baselines").set_index("controller")
    body = []
    for controller, label in CONTROLLERS.items():
        figures = results.loc[controller]
        body.append(
            [
                label,
                number(figures[f"{NET}.percent"], "+.1f", "%"),
                number(figures["effort.percent"], "+.0f", "%"),
                number(figures["rms_torque_nm"], ".1f"),
                number(figures["upright"], ".0%"),
            ]
        )
    return table(["controller", "net energy", "effort", "RMS torque, Nm", "upright"], body)


def calibration() -> str:
    """Return the table of the healthy walker's checks against people, apart from those of balance. A miss is bold."""
    checks = rows("calibration")
    body = []
    for check in checks[~checks.check.str.match(BALANCE_CHECK)].itertuples():
        spec = _format_for(check.unit)
        body.append(
            [
                f"{check.check}, {check.unit}",
                _range_in_words(number(check.low, spec), number(check.high, spec)),
                bold_unless(check.met, number(check.walker, spec)),
                number(check.people, spec),
                number(check.umberger, spec),
            ]
        )
    return table(["", "target", "walker", "people", "by Umberger's model"], body)


def balance() -> str:
    """Return the table of the healthy walker's share upright, with a row a task and a column a slope."""
    checks = rows("calibration")
    checks = checks.join(checks.check.str.extract(BALANCE_CHECK)).dropna(subset="task")
    cells = {(check.task, check.floor): bold_unless(check.met, f"{check.walker:.0f}") for check in checks.itertuples()}
    floors = checks.floor.unique()
    body = []
    for task in checks.task.unique():
        body.append([task, *(cells[task, floor] for floor in floors)])
    return table(["% upright; the target is 99", *(floor.replace("-", "−") for floor in floors)], body)


def limps() -> str:
    """Return the table of each preset's share upright, and of the clinical signs of its limp that it does not show."""
    body = []
    for preset, checks in rows("limps").groupby("preset", sort=False):
        upright_by_seed = checks[checks.sign == "upright"].walker
        seeds_that_meet = checks.groupby("sign", sort=False).met.sum()
        missed = [sign for sign, count in seeds_that_meet.items() if count < LIMP_SEEDS and sign != "upright"]
        upright = ", ".join(f"{percent:.0f}%" for percent in upright_by_seed)
        body.append([f"`{preset}`", upright, "; ".join(missed) or "none"])
    return table(["preset", "upright", "signs that either seed misses"], body)


def aims() -> str:
    """Return the table of the scorecard's aims, for its predictions and its calibration. One that is missed is bold."""
    card = rows("scorecard")
    of_devices = validity.records_by_role(card[card.joints.notna()])["calibration"]
    columns = []
    for role, record in (*validity.records_by_role(card).items(), ("calibration", of_devices)):
        met = [met for _, _, met in aims_of(role, record)]
        signs = f"{record.right_signs} of {record.clear}"
        found = f"{record.error:.1f}", f"{record.error_of_guess:.1f}", signs, f"{record.slope:.2f}"
        columns.append([record.experiments, *map(bold_unless, met, found)])
    names = {
        "experiments with a change in energy of known size": "",
        "mean absolute error, points": "5 or less; 4 or less",
        "that of guessing people's median": "more; over twice as much",
        "people's sign, where their change is over 5%": "all",
        "slope of simulated against measured": "0.8 to 1.2",
    }
    body = [[name, *cells, aim] for (name, aim), *cells in zip(names.items(), *columns, strict=True)]
    return table(["", "predictions", "calibration", "its devices alone", "aim"], body)


def predictions() -> str:
    """Return the table of each predicted result beside people's. A miss is bold."""
    results = rows("scorecard").query("role == 'prediction'")
    return table(["experiment", "unit", "people", "simulated"], map(_cells_of_result, results.itertuples()))


def devices() -> str:
    """Return the table of the device experiments that are calibration, each beside its error as a prediction."""
    results = rows("scorecard").query("role == 'calibration' and joints.notna()")
    body = [[*_cells_of_result(row), number(row.first_error, _change_format(row.unit))] for row in results.itertuples()]
    return table(["experiment", "unit", "people", "simulated", "first error"], body)


def _cells_of_result(row: Any) -> list[str]:
    """Return the name of a row of the scorecard, its unit, what was found in people, and the simulated figure."""
    people = row.target if math.isnan(row.people) else _with_sd(row.people, row.people_sd, row.unit)
    simulated = bold_unless(row.hit, _with_sd(row.simulated, row.simulated_sd, row.unit))
    return [f"`{row.experiment}`, {row.condition}", row.unit.replace("deg", "°"), people, simulated]


def _change_format(unit: str) -> str:
    return "+.2f" if "kg" in unit else "+.1f"


def _format_for(unit: str) -> str:
    """Return the format, with as many decimals as mean anything, of a number in this unit."""
    if unit in ("W/kg", "J/kg/m", "m/s", "mean r", "Nm/kg", "body weights"):
        return ".2f"
    return ".1f" if "°" in unit else ".0f"


def _range_in_words(low: str, high: str) -> str:
    if high == MISSING:
        return f"{low} or more"
    if low == MISSING:
        return f"{high} or less"
    return f"{low} to {high}"


def _with_sd(change: float, sd: float, unit: str) -> str:
    """Return a change with its standard deviation, if it has one. A walker that fell has no change."""
    if math.isnan(change):
        return "fell"
    spec = _change_format(unit)
    text = number(change, spec)
    return f"{text} ± {sd:{spec[1:]}}" if sd > 0 else text


TABLES: dict[str, Callable[[], str]] = {
    "noise": noise,
    "baselines": baselines,
    "calibration": calibration,
    "balance": balance,
    "limps": limps,
    "aims": aims,
    "predictions": predictions,
    "devices": devices,
}
