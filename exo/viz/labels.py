"""What coordinates, outcomes and comparisons are called in figures and tables."""

import re

from exo.viz.style import LABELS

OUTCOMES = {
    "net_metabolic_w_kg": ("Net metabolic power", "W/kg", 2),
    "effort": ("Effort", "mean a²", 4),
    "effort_intact": ("Effort of intact muscles", "mean a²", 4),
    "cost_of_transport": ("Cost of transport", "J/kg/m", 2),
    "tracking_rmse_deg": ("Tracking error", "° RMS", 2),
    "speed_m_s": ("Speed", "m/s", 2),
}
"""The figures of `summary.json` that conditions are compared by: name, unit and decimals."""
JOINTS = {
    "hip_flexion": "hip flexion",
    "knee_angle": "knee flexion",
    "ankle_angle": "ankle dorsiflexion",
}
DIRECTIONS = {
    "hip_flexion": ("flexion", "extension"),
    "knee_angle": ("flexion", "extension"),
    "ankle_angle": ("dorsiflex.", "plantarflex."),
    "hip_adduction": ("adduction", "abduction"),
    "hip_rotation": ("internal", "external"),
}
"""What positive and negative are, in an angle or a moment."""
MUSCLES = {
    "addbrev": "Adductor brevis",
    "addlong": "Adductor longus",
    "addmag": "Adductor magnus",
    "bflh": "Biceps femoris, long head",
    "bfsh": "Biceps femoris, short head",
    "edl": "Extensor digitorum longus",
    "ehl": "Extensor hallucis longus",
    "fdl": "Flexor digitorum longus",
    "fhl": "Flexor hallucis longus",
    "gaslat": "Lateral gastrocnemius",
    "gasmed": "Medial gastrocnemius",
    "glmax": "Gluteus maximus",
    "glmed": "Gluteus medius",
    "glmin": "Gluteus minimus",
    "grac": "Gracilis",
    "perbrev": "Peroneus brevis",
    "perlong": "Peroneus longus",
    "piri": "Piriformis",
    "recfem": "Rectus femoris",
    "sart": "Sartorius",
    "semimem": "Semimembranosus",
    "semiten": "Semitendinosus",
    "tfl": "Tensor fasciae latae",
    "tibant": "Tibialis anterior",
    "tibpost": "Tibialis posterior",
    "vasint": "Vastus intermedius",
    "vaslat": "Vastus lateralis",
    "vasmed": "Vastus medialis",
}
"""By the short names of Rajagopal et al. (2016)."""


def muscle_title(name: str) -> str:
    """From a name with no side. The parts of one muscle, such as `glmed1` and `glmed2`, have one title."""
    whole = re.sub(r"(\d|Dist|Isch|Mid|Prox)$", "", name)
    return MUSCLES.get(whole, whole.replace("_", " ").capitalize())


def title(name: str) -> str:
    """`knee_angle_l` is `Left knee flexion`."""
    side = {"_l": "left ", "_r": "right "}.get(name[-2:], "")
    name = name[:-2] if side else name
    return (side + JOINTS.get(name, name.replace("_", " "))).capitalize()


def pair_title(pair: str) -> str:
    """`assisted_vs_zero_torque` is `Assisted against motors off`."""
    return " against ".join(LABELS.get(condition, condition) for condition in pair.split("_vs_")).capitalize()


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
