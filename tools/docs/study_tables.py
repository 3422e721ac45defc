"""The docs' tables of studies.

A study's result has a row for each estimate: of one case, one measure and one metric, for one training seed or over all
of them. A table has a row for each case. A cell is the estimate over all seeds, with each seed's in brackets.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd

from exo.analysis.comparison import NET
from tools.docs.published import number, rows, table


class Column(NamedTuple):
    """One column of a table: which of a case's estimates it shows, and how."""

    title: str
    measure: str
    """A condition, such as `assisted`, or a comparison of two."""
    metric: str
    """What was measured in it, such as `upright`."""
    spec: str
    """The format of the number."""
    unit: str = ""


DEVICE_EFFECT = "assisted_vs_unassisted"
"""The measure that is the change with the device, in per cent."""
ENERGY = Column("net energy", DEVICE_EFFECT, NET, "+z.1f", "%")
COST = Column("cost of transport", DEVICE_EFFECT, "cost_of_transport", "+z.1f", "%")
EFFORT = Column("effort", DEVICE_EFFECT, "effort", "+z.0f", "%")
UPRIGHT_WITHOUT = Column("upright without", "unassisted", "upright", ".0%")
UPRIGHT_WITH = Column("with", "assisted", "upright", ".0%")
UPRIGHT = (UPRIGHT_WITHOUT, UPRIGHT_WITH)
"""The share of episodes with no fall, without the device and then with it."""
HEALTHY_GAIT = (
    Column("upright", "healthy", "upright", ".0%"),
    Column("tracking, °", "healthy", "tracking_rmse_deg", ".1f"),
    Column("m/s", "healthy", "speed_m_s", ".2f"),
    Column("J/kg/m", "healthy", "cost_of_transport", ".1f"),
)
"""The columns of a study that has only a healthy walker."""


def cell(case: pd.DataFrame, column: Column, patients: str = "unseen") -> str:
    """Return a case's estimate for a column. Each seed's follows in brackets, unless they all read the same.

    Args:
        case: The rows of one case of a study's result.
        column: Which estimate to show.
        patients: Whom it was measured on: `unseen` patients, or those of the `training`.
    """
    wanted = (case.measure == column.measure) & (case.metric == column.metric) & (case.patients == patients)
    over_all_seeds, *by_seed = case[wanted].value
    text = number(over_all_seeds, column.spec, column.unit)
    seed_texts = [number(value, column.spec) for value in by_seed]
    if len(set(seed_texts)) > 1:
        text += f" ({', '.join(seed_texts)})"
    return text


def study(name: str, *columns: Column) -> str:
    """Return the table of the study of this name, with these columns."""
    body = []
    for label, case in rows(name).groupby("case", sort=False):
        body.append([label, *(cell(case, column) for column in columns)])
    return table(["case", *(column.title for column in columns)], body)


def generalisation() -> str:
    """Return the table that sets the results on the training's own patients beside those on unseen ones."""
    columns = (UPRIGHT_WITH._replace(title="upright with the device"), ENERGY)
    body = []
    for label, case in rows("generalisation").groupby("case", sort=False):
        cells = [f"{cell(case, column, 'training')} → {cell(case, column, 'unseen')}" for column in columns]
        body.append([label, *cells])
    return table(["trained on", *(column.title for column in columns)], body)


TABLES: dict[str, Callable[[], str]] = {
    "rewards": partial(study, "rewards", *HEALTHY_GAIT),
    "frequency": partial(study, "frequency", ENERGY, EFFORT),
    "learning": partial(study, "learning", ENERGY),
    "severity": partial(study, "severity", *UPRIGHT, ENERGY, EFFORT),
    "device": partial(study, "device", ENERGY, EFFORT),
    "sensitivity": partial(study, "sensitivity", *UPRIGHT, ENERGY),
    "orthoses": partial(study, "orthoses", *UPRIGHT, ENERGY),
    "choice": partial(study, "choice", *UPRIGHT, ENERGY),
    "generalisation": generalisation,
}
