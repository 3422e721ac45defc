"""The docs' tables of stairs and a chair."""

from collections.abc import Callable
from functools import partial

from exo.analysis.cheapest import STAYS_UP
from tools.docs.published import MISSING, bold_unless, number, rows, table
from tools.docs.study_tables import UPRIGHT_WITH, UPRIGHT_WITHOUT, study

FORMATS = {"% of episodes": ".0f", "deg": ".0f", "W/kg": ".1f", "body weights": ".1f"}
"""The format of a number in each unit that has not two decimals."""


def activities() -> str:
    """Return the table of the healthy walkers' checks against people. A miss is bold."""
    body = []
    for check in rows("activities_checks").itertuples():
        spec = FORMATS.get(str(check.unit), ".2f")
        low, high = number(check.low, spec), number(check.high, spec)
        target = f"{low} or more" if high == MISSING else f"{low} to {high}"
        name = f"{check.check}, {check.unit}".replace("deg", "°")
        body.append([f"`{check.part}`", name, target, bold_unless(bool(check.met), number(check.value, spec))])
    return table(["", "", "target", "walker"], body)


def least_strength() -> str:
    """Return the table of the least strength at which each activity is completed, and of all that were tried."""
    checks = rows("least_strength_checks")
    checks = checks.join(checks.case.str.extract(r"(?P<strength>\d+)%, (?P<device>.*)").astype({"strength": int}))
    body = []
    for (activity, device), tried in checks.groupby(["part", "device"], sort=False):
        least = tried.strength[tried.value >= 100 * STAYS_UP].min()
        each = "; ".join(f"{row.strength}% → {row.value:.0f}%" for row in tried.itertuples())
        body.append([f"`{activity}`", device, number(least, ".0f", "%"), each])
    return table(["", "", "least strength", "strength → completed"], body)


TABLES: dict[str, Callable[[], str]] = {
    "activities": activities,
    "least_strength": least_strength,
    "rising": partial(study, "rising", UPRIGHT_WITHOUT._replace(title="completed with no device"), UPRIGHT_WITH),
}
