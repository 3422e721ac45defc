"""What coordinates, outcomes and comparisons are called in figures and tables."""

import re

from exo.analysis.steady import SIDES
from exo.files import asset_folder, read_toml
from exo.viz.style import LABELS

WORDING = read_toml(asset_folder("data") / "report.toml")

OUTCOMES = {
    "net_metabolic_w_kg": ("Net metabolic power", "W/kg", 2),
    "effort": ("Effort", "mean a²", 4),
    "effort_intact": ("Effort of intact muscles", "mean a²", 4),
    "cost_of_transport": ("Cost of transport", "J/kg/m", 2),
    "tracking_rmse_deg": ("Tracking error", "° RMS", 2),
    "speed_m_s": ("Speed", "m/s", 2),
}
"""The figures of `summary.json` that conditions are compared by: name, unit and decimals."""


def muscle_title(name: str) -> str:
    """From a name with no side. The parts of one muscle, such as `glmed1` and `glmed2`, have one title."""
    whole = re.sub(r"(\d|Dist|Isch|Mid|Prox)$", "", name)
    return WORDING["muscles"].get(whole, whole.replace("_", " ").capitalize())


def split_side(name: str) -> tuple[str, str]:
    """`soleus_l` is `soleus` and `l`. A name with no side has an empty one."""
    return (name[:-2], name[-1]) if name.endswith(("_l", "_r")) else (name, "")


def title(name: str) -> str:
    """`knee_angle_l` is `Left knee flexion`."""
    name, side = split_side(name)
    words = WORDING["joints"].get(name, name.replace("_", " "))
    return (f"{SIDES[side]} {words}" if side else words).capitalize()


def pair_title(pair: str) -> str:
    """`assisted_vs_zero_torque` is `Assisted against motors off`."""
    return " against ".join(LABELS.get(condition, condition) for condition in pair.split("_vs_")).capitalize()


def shortened(name: str, most: int = 40) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
