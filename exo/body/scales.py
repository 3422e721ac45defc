"""Turn a clinic's two ordinal scales into numbers. docs/patients.md gives their sources, and the doubts.

The manual muscle test grades strength from 0, no contraction, to 5, normal. The modified Ashworth scale scores
spasticity from 0, none, to 4, rigid, and has a score of 1+ between 1 and 2.
"""

import re
from dataclasses import dataclass
from typing import Any

from exo.config.settings import Settings, built, number
from exo.errors import ExoError

MARKS = {"-": -1 / 3, "": 0, "+": 1 / 3}
"""What the mark after a grade adds to it."""
GRADES = {
    f"{grade}{mark}": grade + step for grade in range(6) for mark, step in MARKS.items() if 0 <= grade + step <= 5
}
"""Each grade as it is written, from "0" and "0+" up to "5-" and "5", with its number."""


@dataclass(frozen=True, kw_only=True)
class Spasticity(Settings):
    """A stretch reflex: a muscle that is lengthened fast enough is excited, a little later."""

    threshold: float = number(0.0, 0, 20, unit="optimal lengths a second")
    """The lengthening speed of muscle and tendon together above which the reflex acts."""
    gain: float = number(0.0, 0, 1)
    """The share of the muscle's healthy f0 that is excited for each unit of speed above the threshold."""
    delay: float = number(0.04, 0, 0.2, unit="s")
    """The time from the stretch to the excitation. The soleus's is 42 ms (Sinkjær et al. 1996)."""


ASHWORTH = {
    0: Spasticity(),
    1: Spasticity(threshold=0.8, gain=0.02),
    1.5: Spasticity(threshold=0.6, gain=0.03),
    2: Spasticity(threshold=0.4, gain=0.04),
    3: Spasticity(threshold=0.2, gain=0.06),
    4: Spasticity(threshold=0.0, gain=0.1),
}
"""The reflex for each score, in which 1.5 stands for 1+. The figures are ours, and fitted to nobody."""


def grade_of(key: str, grade: Any) -> float:
    """Return a manual muscle test's grade as a number. A plus or a minus is a third of a grade.

    Raises:
        ExoError: If it is no grade. The message names `key`.
    """
    value = grade
    if isinstance(grade, str):
        text = _plain_text(grade).removesuffix("/5")
        value = float(text) if re.fullmatch(r"[0-9]\.[0-9]+", text) else GRADES.get(text)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 5:
        raise ExoError(f'{key} is {grade!r}, but must be from 0 to 5, such as 2, 3.5, "3+" or "4/5".')
    return value


def score_of(key: str, score: Any) -> float:
    """Return a score on the modified Ashworth scale as a number, in which 1.5 stands for 1+.

    Raises:
        ExoError: If it is no score. The message names `key`.
    """
    text = _plain_text(score).removesuffix("/4").replace("1+", "1.5")
    if not re.fullmatch(r"[0-4](\.0)?|1\.5", text):
        valid = '0, 1, "1+", 2, 3 or 4, or a table of threshold, gain and delay'
        raise ExoError(f"{key} is {score!r}, but must be {valid}.")
    return float(text)


def spasticity_of(name: str, score: Any) -> Spasticity:
    """Return the reflex for an entry of `[spasticity]`: an Ashworth score, or a table of the reflex's own figures.

    `name` is the entry's muscle or group, for an error's message.
    """
    if isinstance(score, dict):
        if "gain" not in score:
            raise ExoError(f"spasticity.{name} has no gain. Give one, such as gain = 0.03, or an Ashworth score.")
        return built(Spasticity, score, f"spasticity.{name}.")
    return ASHWORTH[score_of(f"spasticity.{name}", score)]


def _plain_text(score: Any) -> str:
    """Return a grade or a score as text with no spaces, a decimal point for a comma, and a hyphen for any minus."""
    return "".join(str(score).split()).replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
