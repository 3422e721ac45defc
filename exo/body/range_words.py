"""Say a passive range as a clinic would, such as "a fixed equinus of 20°"."""

from typing import Any

from exo.body.body import sideless
from exo.body.norms import DORSIFLEXION_KNEE_BENT, DORSIFLEXION_KNEE_STRAIGHT, POPLITEAL, THOMAS, Norms
from exo.body.strength import SIDE_NAMES

MOTIONS = {
    "hip_flexion": ("extension", "flexion"),
    "hip_adduction": ("abduction", "adduction"),
    "hip_rotation": ("external rotation", "internal rotation"),
    "knee_angle": ("hyperextension", "flexion"),
    "ankle_angle": ("plantarflexion", "dorsiflexion"),
}
"""The negative and the positive motion of each joint."""
KNEE_IN_TEST = {DORSIFLEXION_KNEE_STRAIGHT: "straight", DORSIFLEXION_KNEE_BENT: "bent"}


def range_in_words(name: str, reading: Any, norms: Norms) -> str:
    """Return a sentence for one entry of `[range]`, whose name has a side. It ends with the usual reading."""
    side, key = SIDE_NAMES[name[-1]], sideless(name)
    usual = norms[key]["usual"]
    if key == POPLITEAL:
        return f"{side} hamstrings: a popliteal angle of {reading:g}° (usually {usual:g}°)."
    if key == THOMAS:
        return f"{side} hip, Thomas test: {_thomas(reading)} (usually {_thomas(usual)})."
    if key in KNEE_IN_TEST:
        found = f"{reading:g}° of dorsiflexion" if reading >= 0 else f"a fixed equinus of {-reading:g}°"
        return f"{side} ankle, with the knee {KNEE_IN_TEST[key]}: {found} (usually {usual:g}° of dorsiflexion)."
    return f"{side} {key.partition('_')[0]}: {_arc(key, *reading)} (usually {_arc(key, *usual)})."


def _thomas(degrees: float) -> str:
    return f"a flexion contracture of {degrees:g}°" if degrees > 0 else f"{abs(degrees):g}° of extension"


def _arc(joint: str, low: float, high: float) -> str:
    negative, positive = MOTIONS[joint]
    if low > 0:
        return f"a fixed {positive} of {low:g}°, and on to {high:g}°"
    if high < 0:
        return f"a fixed {negative} of {-high:g}°, and on to {-low:g}°"
    if low == 0:
        return f"neutral to {high:g}° of {positive}"
    return f"{-low:g}° of {negative} to {high:g}° of {positive}"
