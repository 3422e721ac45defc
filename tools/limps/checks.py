"""What each preset must show, against the healthy walker at the same speed."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tools.limps.gaits import ORTHOSES, Gait

UPRIGHT_PERCENT = 95
Gaits = Mapping[str, Gait]


class Check(NamedTuple):
    sign: str
    unit: str
    walker: float
    control: float
    """The healthy walker's figure, unless the sign names another."""
    target: str
    met: bool


def _change(sign: str, unit: str, walker: float, control: float, by: float, higher: bool = True) -> Check:
    """`by` is the least difference that counts; with 0, any does."""
    gain, word = (walker - control, "more") if higher else (control - walker, "less")
    return Check(sign, unit, walker, control, f"{by:g} {word}" if by else word, bool(gain > 0 and gain >= by))


def _against(gaits: Gaits, measure: str, side: str = "both", scale: float = 1) -> tuple[float, float]:
    return scale * gaits["patient"](measure, side), scale * gaits["healthy"](measure, side)


def _stroke(gaits: Gaits) -> Iterator[Check]:
    share, even = _against(gaits, "propulsion_percent", "left")
    yield Check("weak leg's propulsion", "%", share, even, "under 40", share < 40)
    weak, other = (gaits["patient"]("stance_percent", side) for side in ("left", "right"))
    yield _change("weak leg's stance, against the other's", "%", weak, other, 4, False)
    yield _change("knee flexion in swing", "°", *_against(gaits, "swing_knee_flexion_deg", "left"), 10, False)
    ways = ("hip_hiking_m", "hip hiking"), ("circumduction_m", "circumduction")
    yield _either(*(_change(words, "cm", *_against(gaits, measure, "left", 100), 1) for measure, words in ways))
    cost, healthy = _against(gaits, "cost_of_transport")
    yield Check("gross energy", "J/kg/m", cost, healthy, "25% more", cost >= 1.25 * healthy)


def _foot_drop(gaits: Gaits) -> Iterator[Check]:
    ankle, healthy = _against(gaits, "mid_swing_dorsiflexion_deg", "left")
    yield Check("ankle in mid-swing", "°", ankle, healthy, "at most -10", ankle <= -10)
    lift, usual = _against(gaits, "ankle_lift_m", "left", 100)
    yield _change("height of the step", "cm", lift, usual, 1)
    braced = gaits["orthosis"]("mid_swing_dorsiflexion_deg", "left")
    yield Check("ankle in mid-swing, with the orthosis", "°", braced, healthy, "above -5", braced > -5)
    braced = 100 * gaits["orthosis"]("ankle_lift_m", "left")
    yield Check("height of the step, with the orthosis", "cm", braced, usual, "under 1 more", braced < usual + 1)


def _cerebral_palsy(gaits: Gaits, child: np.ndarray) -> Iterator[Check]:
    patient, healthy = (float(np.sqrt(np.mean((gaits[name].angles - child) ** 2))) for name in ("patient", "healthy"))
    yield _change("hips, knees and ankles from the child's", "° RMS", patient, healthy, 0, False)


def _amputee(gaits: Gaits) -> Iterator[Check]:
    yield _change("prosthetic push-off", "J/kg", *_against(gaits, "push_off_work_j_kg", "right"), 0, False)
    prosthetic, intact = (gaits["patient"]("stance_percent", side) for side in ("right", "left"))
    yield _change("prosthetic stance, against the other's", "%", prosthetic, intact, 0, False)


def _weak_knee(gaits: Gaits) -> Iterator[Check]:
    yield _change("stance knee flexion", "°", *_against(gaits, "loading_knee_flexion_deg", "left"), 10, False)
    moment, healthy = _against(gaits, "knee_extension_moment_nm", "left")
    yield Check("knee extension moment", "Nm", moment, healthy, "half or less", moment <= healthy / 2)


def _weak_ankle(gaits: Gaits) -> Iterator[Check]:
    yield _change("peak dorsiflexion", "°", *_against(gaits, "stance_dorsiflexion_deg"), 4)
    yield _change("its time in the cycle", "%", *_against(gaits, "stance_dorsiflexion_at_percent"), 0)
    none, soft, stiff = (gaits[name]("stance_dorsiflexion_deg") for name in ("patient", *ORTHOSES["weak_ankle"]))
    yield _change("with a soft orthosis, against none", "°", soft, none, 0, False)
    yield _change("with a stiff orthosis, against the soft", "°", stiff, soft, 0, False)


def _weak_abductors(gaits: Gaits) -> Iterator[Check]:
    ways = ("pelvic_drop_deg", "pelvic drop"), ("trunk_lean_deg", "trunk lean")
    yield _either(*(_change(words, "°", *_against(gaits, measure, "left"), 5) for measure, words in ways))


def _frail(gaits: Gaits) -> Iterator[Check]:
    yield _change("step length", "cm", *_against(gaits, "step_length_m", scale=100), 0, False)
    yield _change("push-off", "J/kg", *_against(gaits, "push_off_work_j_kg"), 0, False)
    yield _change("gross energy", "J/kg/m", *_against(gaits, "cost_of_transport"), 0)


def _either(*ways: Check) -> Check:
    """The one that has changed most."""
    best = max(ways, key=lambda own: own.walker - own.control)
    return best._replace(sign=" or ".join(own.sign for own in ways))


def checks(child: np.ndarray | None) -> dict[str, Callable[[Gaits], Iterator[Check]]]:
    """By preset. That of the child with cerebral palsy needs the child's measured angles."""
    measured = {} if child is None else {"cerebral_palsy": partial(_cerebral_palsy, child=child)}
    first: dict[str, Any] = {"stroke": _stroke, "foot_drop": _foot_drop, **measured, "amputee": _amputee}
    knees = dict.fromkeys(["crippled_knee", "paralysed_knee"], _weak_knee)
    return first | knees | {"weak_ankle": _weak_ankle, "weak_abductors": _weak_abductors, "frail": _frail}


def upright(gaits: Gaits) -> Check:
    """Of the patient's walkers, the one that falls most."""
    least = 100 * min(own.upright for name, own in gaits.items() if name != "healthy")
    target = f"{UPRIGHT_PERCENT} or more"
    return Check("upright", "%", least, 100 * gaits["healthy"].upright, target, least >= UPRIGHT_PERCENT)
