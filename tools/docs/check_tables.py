"""The docs' tables that check the simulation: against people, against written controllers, and against itself."""

import math
from collections.abc import Callable

from exo.analysis import validity
from exo.analysis.comparison import NET
from exo.analysis.noise import PATHS, noise_of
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


def predictions() -> str:
    """Return the table of each published experiment's change in energy, beside the simulation's. A miss is bold."""
    body = []
    for row in validity.predictions(rows("scorecard")).itertuples():
        people = _with_sd(row.people, row.people_sd)
        simulated = bold_unless(row.hit, _with_sd(row.simulated, row.simulated_sd))
        body.append([f"`{row.experiment}`, {row.condition}", people, simulated])
    return table(["experiment", "people", "simulated"], body)


def devices() -> str:
    """Return the table of the device experiments that are calibration, each beside its error as a prediction."""
    body = []
    for row in rows("devices").itertuples():
        simulated = bold_unless(row.hit, _with_sd(row.simulated, row.simulated_sd))
        errors = [number(error, "+.1f") for error in (row.error, row.first_error)]
        body.append([f"`{row.experiment}`, {row.condition}", _with_sd(row.people, row.people_sd), simulated, *errors])
    return table(["experiment", "people", "simulated", "error", "first error"], body)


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


def _with_sd(change: float, sd: float) -> str:
    """Return a change with its standard deviation, if it has one. A walker that fell has no change."""
    if math.isnan(change):
        return "fell"
    text = number(change, "+.1f")
    return f"{text} ± {sd:.1f}" if sd > 0 else text


TABLES: dict[str, Callable[[], str]] = {
    "noise": noise,
    "baselines": baselines,
    "calibration": calibration,
    "balance": balance,
    "limps": limps,
    "predictions": predictions,
    "devices": devices,
}
