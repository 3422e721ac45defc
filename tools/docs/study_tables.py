"""The docs' tables of studies, from their estimates. Brackets hold each training seed's value."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd

from exo.analysis.comparison import NET
from tools.docs.published import number, rows, table

CHANGE = "assisted_vs_unassisted"


class Column(NamedTuple):
    title: str
    measure: str
    metric: str
    form: str
    unit: str = ""


ENERGY = Column("net energy", CHANGE, NET, "+z.1f", "%")
COST = Column("cost of transport", CHANGE, "cost_of_transport", "+z.1f", "%")
EFFORT = Column("effort", CHANGE, "effort", "+z.0f", "%")
UPRIGHT = Column("upright without", "unassisted", "upright", ".0%"), Column("with", "assisted", "upright", ".0%")
GAIT = (
    Column("upright", "healthy", "upright", ".0%"),
    Column("tracking, °", "healthy", "tracking_rmse_deg", ".1f"),
    Column("m/s", "healthy", "speed_m_s", ".2f"),
    Column("J/kg/m", "healthy", "cost_of_transport", ".1f"),
)


def cell(case: pd.DataFrame, column: Column, patients: str = "unseen") -> str:
    own = case[(case.measure == column.measure) & (case.metric == column.metric) & (case.patients == patients)]
    pooled, *seeds = own.value
    each = [number(value, column.form) for value in seeds]
    return number(pooled, column.form, column.unit) + f" ({', '.join(each)})" * (len(set(each)) > 1)


def study(name: str, *columns: Column) -> str:
    cases = rows(name).groupby("case", sort=False)
    body = ([label, *(cell(case, column) for column in columns)] for label, case in cases)
    return table(["case", *(column.title for column in columns)], body)


def generalisation() -> str:
    columns = UPRIGHT[1]._replace(title="upright with the device"), ENERGY
    body = (
        [label, *(" → ".join(cell(case, column, who) for who in ("training", "unseen")) for column in columns)]
        for label, case in rows("generalisation").groupby("case", sort=False)
    )
    return table(["trained on", *(column.title for column in columns)], body)


TABLES: dict[str, Callable[[], str]] = {
    "rewards": partial(study, "rewards", *GAIT),
    "frequency": partial(study, "frequency", ENERGY, EFFORT),
    "learning": partial(study, "learning", ENERGY),
    "severity": partial(study, "severity", *UPRIGHT, ENERGY, EFFORT),
    "device": partial(study, "device", ENERGY, EFFORT),
    "sensitivity": partial(study, "sensitivity", *UPRIGHT, ENERGY),
    "choice": partial(study, "choice", *UPRIGHT, ENERGY),
    "generalisation": generalisation,
}
