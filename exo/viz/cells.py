"""A table of text, and how a number is written in one of its cells."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

MISSING = "–"
"""The text of a cell whose value is not known."""


@dataclass(frozen=True)
class Table:
    """A table of text, as a report shows it."""

    heading: str
    """The heading above the table. It may be empty."""
    columns: Sequence[str]
    """The heading of each column, apart from the first, which holds the rows' names. Empty means no row of headings."""
    rows: Mapping[str, Sequence[str]]
    """The cells of each row, by the row's name. A cell may hold line breaks."""
    caption: str = ""
    """The text beneath the table."""
    colours: Sequence[str] = ()
    """The colour that underlines each column's heading, where the columns stand for conditions or runs."""
    marked: Collection[tuple[str, int]] = ()
    """The cells to highlight, each as the name of its row and its index among that row's cells."""
    prose: bool = False
    """Whether the cells are sentences, which are aligned on the left, instead of numbers."""


def number(value: float | None, decimals: int, scale: float = 1, sign: str = "") -> str:
    """Return a number as text with a true minus sign, or `MISSING` if it is None or NaN.

    Args:
        value: The number.
        decimals: How many digits to show after the decimal point.
        scale: The factor to multiply it by first, such as 100 to show a share in per cent.
        sign: "+" to show the sign of a positive number too.
    """
    if value is None or pd.isna(value):
        return MISSING
    rounded = round(scale * value, decimals) + 0  # Adding 0 turns -0.0 into 0.0.
    return f"{rounded:{sign}.{decimals}f}".replace("-", "−")
