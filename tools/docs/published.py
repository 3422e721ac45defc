"""Read data/results/, and write its figures as the docs do."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

RESULTS = Path(__file__).parents[2] / "data" / "results"


def summary(name: str) -> dict[str, Any]:
    return json.loads((RESULTS / f"{name}.json").read_text("utf-8"))


def rows(name: str) -> pd.DataFrame:
    return pd.read_csv(RESULTS / f"{name}.csv", dtype={"seed": str})


def number(value: float | None, form: str, unit: str = "") -> str:
    return "–" if value is None or pd.isna(value) else format(value, form).replace("-", "−") + unit


def table(head: Sequence[str], body: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (head, ["---"] * len(head), *body))
