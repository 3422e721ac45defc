"""Read the published results in data/results/, and write numbers and tables as the docs show them."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

RESULTS = Path(__file__).parents[2] / "data" / "results"
"""The folder of the published results."""
MISSING = "–"
"""What a table shows in place of a number that there is not."""


def summary(name: str) -> dict[str, Any]:
    """Return the result NAME.json. That of a run is its `summary.json`, with its entry in data/published.toml."""
    return json.loads((RESULTS / f"{name}.json").read_text("utf-8"))


def rows(name: str) -> pd.DataFrame:
    """Return the result NAME.csv. Any `seed` column is read as text, since "all" is among its values."""
    return pd.read_csv(RESULTS / f"{name}.csv", dtype={"seed": str})


def number(value: float | None, spec: str, unit: str = "") -> str:
    """Return a number in a format such as "+.1f", with a true minus sign and its unit. None or NaN is a dash."""
    if value is None or pd.isna(value):
        return MISSING
    return format(value, spec).replace("-", "−") + unit


def bold_unless(met: bool, text: str) -> str:
    """Return a cell's text, in bold if its target was not met."""
    return text if met else f"**{text}**"


def table(header: Sequence[str], body: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table with these titles of columns and these rows of cells."""
    rule = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (header, rule, *body))
