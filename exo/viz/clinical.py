"""The clinical outcomes that the report and the terminal show, each with its label and its normal range.

A clinical outcome is a measure that a gait laboratory would report, such as step length or toe clearance. The analysis
measures them. This module reads how to show them from `data/normal_ranges.toml`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from exo.files import asset_folder, read_toml

RANGES = read_toml(asset_folder("data") / "normal_ranges.toml")
"""The tables of `data/normal_ranges.toml`."""


@dataclass(frozen=True)
class Outcome:
    """How one clinical outcome is shown. It is an entry of `[[clinical]]` in `data/normal_ranges.toml`."""

    measure: str
    """The outcome's key among a condition's clinical outcomes in the summary."""
    label: str
    """The name that a reader sees."""
    unit: str
    """The unit that it is shown in."""
    decimals: int
    """How many digits are shown after the decimal point."""
    scale: float = 1
    """The factor that turns a stored value into `unit`."""
    shown: tuple[str, ...] = ("left", "right")
    """Which of the outcome's stored values are shown, in order."""
    normal: tuple[float, ...] = ()
    """The lowest and highest value for healthy adults, in `unit`. It is empty if no range is known."""
    source: str = ""
    """The key in `[sources]` of the publication that gives the range. It is empty if there is none."""
    brief: bool = False
    """Whether the terminal's short table shows this outcome too."""

    @property
    def title(self) -> str:
        """Return the heading of the outcome's row, such as "Step length (m)"."""
        return f"{self.label} ({self.unit})"

    def values(self, clinical: Mapping[str, Any] | None) -> list[float]:
        """Return the values to show, scaled and rounded, or an empty list if any of them is unknown.

        Args:
            clinical: One condition's entry of the summary's `clinical`, or None if that condition has no steady gait.
        """
        measured = (clinical or {}).get(self.measure, {})
        values = [measured.get(key) for key in self.shown]
        if None in values:
            return []
        # Adding 0.0 turns -0.0 into 0.0, which prints without a sign.
        return [round(self.scale * value, self.decimals) + 0.0 for value in values]

    def side_of_range(self, value: float) -> int:
        """Return 1 for a value above the normal range, -1 for one below it, and 0 if it is inside or there is none."""
        if not self.normal:
            return 0
        low, high = self.normal
        if value > high:
            return 1
        if value < low:
            return -1
        return 0

    def text(self, value: float) -> str:
        """Return a value as text, with this outcome's number of decimals."""
        return f"{value:.{self.decimals}f}"


def _read_outcome(entry: dict[str, Any]) -> Outcome:
    """Return the outcome of a `[[clinical]]` entry, whose `same_as` may name an entry of `[measures]` to inherit."""
    inherited = RANGES["measures"][entry["same_as"]] if "same_as" in entry else {}
    fields = {key: value for key, value in (inherited | entry).items() if key not in ("same_as", "target")}
    for key in ("shown", "normal"):
        if key in fields:
            fields[key] = tuple(fields[key])
    return Outcome(**fields)


CLINICAL = [_read_outcome(entry) for entry in RANGES["clinical"]]
"""Every clinical outcome, in the order of the report's rows."""
