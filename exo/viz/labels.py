"""Turn the names of coordinates, muscles, outcomes and comparisons into the words that figures and tables show."""

import re
from typing import NamedTuple

from exo.analysis.steady import SIDES
from exo.files import asset_folder, read_toml
from exo.viz.style import LABELS

WORDING = read_toml(asset_folder("data") / "report.toml")
"""The tables of `data/report.toml`, which holds the labels and captions of the report."""


class Metric(NamedTuple):
    """How one number of a run's summary is written in a figure or a table."""

    name: str
    """The name that a reader sees."""
    unit: str
    """The unit, as it is printed."""
    decimals: int
    """How many digits are shown after the decimal point."""


OUTCOMES = {
    "net_metabolic_w_kg": Metric("Net metabolic power", "W/kg", 2),
    "effort": Metric("Effort", "mean a²", 4),
    "effort_intact": Metric("Effort of intact muscles", "mean a²", 4),
    "cost_of_transport": Metric("Cost of transport", "J/kg/m", 2),
    "tracking_rmse_deg": Metric("Tracking error", "° RMS", 2),
    "speed_m_s": Metric("Speed", "m/s", 2),
}
"""The metrics by which conditions are compared, by their keys in `summary.json`."""
WITH_ACTIVITIES = {"net_energy_j_kg": Metric("Net energy a step or rise", "J/kg", 2)} | OUTCOMES
"""The same, after the one that only stairs and a chair have."""


def muscle_title(name: str) -> str:
    """Return a muscle's anatomical name, given its short name with no side.

    A model splits a broad muscle into parts, such as `glmed1` and `glmed2`. All the parts have the same title.
    """
    whole_muscle = re.sub(r"(\d|Dist|Isch|Mid|Prox)$", "", name)
    return WORDING["muscles"].get(whole_muscle, whole_muscle.replace("_", " ").capitalize())


def split_side(name: str) -> tuple[str, str]:
    """Return a name without its side, and the side: `soleus_l` gives `soleus` and `l`. No side gives ""."""
    if name.endswith(("_l", "_r")):
        return name[:-2], name[-1]
    return name, ""


def title(name: str) -> str:
    """Return the words for a coordinate, a muscle group or the like: `knee_angle_l` gives "Left knee flexion"."""
    sideless, side = split_side(name)
    words = WORDING["joints"].get(sideless, sideless.replace("_", " "))
    if side:
        words = f"{SIDES[side]} {words}"
    return words.capitalize()


def pair_title(pair: str) -> str:
    """Return the words for a comparison: `assisted_vs_zero_torque` gives "Assisted against motors off"."""
    labels = [LABELS.get(condition, condition) for condition in pair.split("_vs_")]
    return " against ".join(labels).capitalize()


def shortened(text: str, max_length: int = 40) -> str:
    """Return the text, cut to `max_length` characters with an ellipsis if it is longer."""
    if len(text) <= max_length:
        return text
    return text[: max_length - 1] + "…"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun in the singular or the plural, such as "1 episode" or "3 episodes"."""
    if count == 1:
        return f"{count} {noun}"
    return f"{count} {noun}s"
