"""Say how far the simulation's predictions have been from experiments on people, and how far a guess would have been.

A scorecard is the table that `python -m exo.replicate` writes. Each row sets a result measured in `people` beside the
`simulated` one, and says whether that was a `hit`. Its `role` is `prediction` unless the walker was calibrated on it.
"""

import io
from typing import NamedTuple

import pandas as pd

from exo.files import asset_folder, read_text

FEWEST_TO_GUESS = 3
"""The fewest results whose median counts as a guess. The median of fewer is too near each of them."""
SCORED_BODY = "former"
"""The `Body.kind` of the one body of benjaSIM's that the published scorecard was measured on."""
SCORED_DIGEST = "3e7afc96e289fa84"
"""That body's `Body.digest`."""


class Record(NamedTuple):
    """How well changes in energy were predicted. One in which the walker fell is a miss, and has the wrong sign."""

    total: int
    """How many changes were predicted."""
    fell: int
    """In how many of them the walker fell."""
    hits: int
    """How many the scorecard counts as hits."""
    right_signs: int
    """How many have the same sign as in people."""
    savings: int
    """How many were savings in people, which is the score of always guessing "saves"."""
    error: float
    """The mean absolute error, in percentage points, where the walker did not fall. It is NaN if it always fell."""
    error_of_median: float
    """The same error for guessing people's median every time, over the same results."""

    @property
    def signs_in_words(self) -> str:
        """Return a phrase that sets the number of right signs beside that of a guess."""
        return f'{self.right_signs} of {self.total}, against {self.savings} by always guessing "saves"'

    def error_in_words(self, decimals: int) -> str:
        """Return a phrase that gives the mean error, beside that of a guess if there are enough results for one."""
        words = f"{self.error:.{decimals}f} points"
        if self.total - self.fell >= FEWEST_TO_GUESS:
            words += f", against {self.error_of_median:.{decimals}f} by guessing people's median"
        return words

    def in_words(self, decimals: int) -> str:
        """Return sentences on the signs, the falls and the error, which is given to this many decimals."""
        words = f"Predicted changes in energy have people's sign in {self.signs_in_words}."
        if self.fell == self.total:
            return f"{words} The walker fell in each."
        error = self.error_in_words(decimals)
        if self.fell:
            return f"{words} The walker fell in {self.fell} of those, and the rest are off by {error}."
        return f"{words} They are off by {error}."


def predictions(scorecard: pd.DataFrame) -> pd.DataFrame:
    """Return a scorecard's rows that predict a change in energy. `simulated` is NaN where the walker fell."""
    return scorecard[(scorecard.role == "prediction") & (scorecard.unit == "%")]


def record_of(scorecard: pd.DataFrame) -> Record:
    """Return how well a scorecard's changes in energy were predicted."""
    changes = predictions(scorecard)
    walked = changes.dropna(subset="simulated")
    return Record(
        total=len(changes),
        fell=len(changes) - len(walked),
        hits=int(changes.hit.sum()),
        right_signs=int((walked.simulated * walked.people > 0).sum()),
        savings=int((changes.people < 0).sum()),
        error=float((walked.simulated - walked.people).abs().mean()),
        error_of_median=float((walked.people - walked.people.median()).abs().mean()),
    )


def measured_error(body_hash: str | None = None) -> str:
    """Return the sentences that end a verdict on a device: how wrong the published scorecard's predictions were.

    `body_hash` is the `Body.unscaled_digest` of the body that walked. Unless that is the scorecard's, they say so.
    """
    text = read_text(asset_folder("data") / "results" / "scorecard.csv")
    record = record_of(pd.read_csv(io.StringIO(text)))
    opening = f"Experiments on people have been repeated in benjaSIM's {SCORED_BODY} body"
    no_finding = f"a change under {record.error:.0f} points is no finding"
    if body_hash == SCORED_DIGEST:
        return f"{opening}, which is this one. {record.in_words(0)} So {no_finding} (see exo.replicate)."
    return (
        f"{opening} alone, so this body's error is not known, and these figures are that body's. {record.in_words(0)} "
        f"So {no_finding} there, and a larger one may be none here (see exo.replicate)."
    )
