"""Say how far the simulation's changes in energy have been from people's, and how far a guess would have been.

A scorecard is the table that `python -m exo.replicate` writes. Each row sets a result measured in `people` beside the
`simulated` one. Its `role` is `prediction` unless the walker was calibrated on it. In every score, each experiment
counts once, however many rows it has.
"""

import io
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exo.files import asset_folder, read_text

ROLES = {"prediction": "Predictions", "calibration": "Calibration"}
"""The name of each role's set of experiments."""
FEWEST_TO_GUESS = 3
"""The fewest experiments that give a guess and a slope. The median of fewer is too near each of them."""
CLEAR_PERCENT = 5.0
"""A change in people has a clear sign if it is over this many per cent."""


class Record(NamedTuple):
    """How near to people's some changes in energy came. Errors are in percentage points."""

    experiments: int
    """How many experiments they are from."""
    changes: int
    """How many changes there are."""
    fell: int
    """In how many of them the walker fell. Those have the wrong sign, and are left out of the errors and the slope."""
    clear: int
    """How many are over `CLEAR_PERCENT` in people."""
    right_signs: int
    """How many of those have people's sign."""
    error: float
    """The mean absolute error. It is NaN if the walker always fell."""
    error_of_guess: float
    """The same error for guessing `median` every time."""
    median: float
    """People's median change, in per cent. It is NaN with under `FEWEST_TO_GUESS` experiments, as is the slope."""
    slope: float
    """That of the least-squares line of the simulated changes against people's."""

    @property
    def in_words(self) -> str:
        """Sentences on the error, the signs and any falls, of which the first is to follow a colon."""
        if self.fell == self.changes:
            return "the walker fell in each."
        words = f"the changes in energy are off by {self.error:.1f} points"
        if not np.isnan(self.error_of_guess):
            words += f", against {self.error_of_guess:.1f} by guessing people's median"
        words += "."
        if self.clear:
            words += f" Of the {self.clear} over {CLEAR_PERCENT:g}% in people, {self.right_signs} have their sign."
        if self.fell:
            words += f" The walker fell in {self.fell} of the {self.changes}, which the error leaves out."
        return words


def energy_changes(scorecard: pd.DataFrame, role: str | None = None) -> pd.DataFrame:
    """Return a scorecard's changes in energy whose size is scored, of one role or of both.

    Their `people_percent` and `simulated_percent` are comparable, whatever their unit. The second is NaN after a fall.
    """
    changes = scorecard[scorecard.scored == "size"]
    return changes[changes.role == role] if role else changes


def record_of(changes: pd.DataFrame) -> Record:
    """Return the scores of some `energy_changes`."""
    # A change in another unit than % has no percentage after a fall, and is then taken to have been clear.
    clear = changes[~(changes.people_percent.abs() <= CLEAR_PERCENT)]
    walked = changes.dropna(subset="simulated_percent")
    people, simulated = walked.people_percent.to_numpy(), walked.simulated_percent.to_numpy()
    weights = 1 / walked.groupby("experiment").experiment.transform("size").to_numpy()
    median = slope = np.nan
    if walked.experiment.nunique() >= FEWEST_TO_GUESS:
        median = float(np.quantile(people, 0.5, weights=weights, method="inverted_cdf"))
        [variance, covariance], _ = np.cov(people, simulated, aweights=weights)
        slope = float(covariance / variance) if np.ptp(people) else np.nan

    def mean_error(guesses: np.ndarray | float) -> float:
        return float(np.average(np.abs(guesses - people), weights=weights)) if len(walked) else np.nan

    return Record(
        experiments=changes.experiment.nunique(),
        changes=len(changes),
        fell=len(changes) - len(walked),
        clear=len(clear),
        right_signs=int((clear.simulated_percent * clear.people_percent > 0).sum()),
        error=mean_error(simulated),
        error_of_guess=mean_error(median),
        median=median,
        slope=slope,
    )


def records_by_role(scorecard: pd.DataFrame) -> dict[str, Record]:
    """Return the scores of each role that has a change in energy, with the predictions first."""
    by_role = {role: energy_changes(scorecard, role) for role in ROLES}
    return {role: record_of(changes) for role, changes in by_role.items() if len(changes)}


def published_scorecard() -> pd.DataFrame:
    """Return the scorecard that comes with exo."""
    text = read_text(asset_folder("data") / "results" / "scorecard.csv")
    return pd.read_csv(io.StringIO(text), dtype={"body_hash": str, "recipe_hash": str})


def measured_error(metadata: Mapping[str, Any], scorecard: pd.DataFrame) -> str:
    """Return the sentences that end a verdict on a device: how wrong the experiments that are like this run were.

    Those had the same body, recipe and practice, a patient if the run has one, and a device at no joint but the run's.

    Args:
        metadata: That of the run's assisted condition.
        scorecard: The experiments to choose from.
    """
    changes = energy_changes(scorecard)
    for key in ("body_hash", "recipe_hash"):
        changes = changes[changes[key] == metadata.get(key)]
    if changes.empty:
        return "No experiment on people has been repeated with this body and recipe, so the error here is not known."
    if metadata.get("unpractised") or "walker_policy" in metadata:
        return "The walkers that repeat experiments on people practise their condition, so the error here is not known."

    joints = metadata["exo_joints"]
    is_at_its_joints = changes.joints.fillna("").map(lambda text: bool(text) and set(text.split()) <= set(joints))
    records = records_by_role(changes[is_at_its_joints & (changes.wearer == metadata["wearer"])])
    people = "patients" if metadata["wearer"] == "patient" else "healthy people"
    like = f"on {people} with a device at the {' or '.join(joints).replace('_', ' ')}" if joints else "like this one"
    if not records:
        return f"No experiment {like} has been repeated, so the error here is not known."
    errors = " and ".join(_error_in_words(role, record) for role, record in records.items())
    words = f"Of the experiments {like} that have been repeated, {errors}."
    largest = pd.Series([record.error for record in records.values()]).max()
    if not np.isnan(largest):
        words += f" So a change under {largest:.0f} points is no finding (see exo.replicate)."
    return words


def _error_in_words(role: str, record: Record) -> str:
    """Return a clause such as "3 predictions are off by 5 points"."""
    subject = f"{record.experiments} {role}{'s are' if record.experiments > 1 else ' is'}"
    if record.fell == record.changes:
        return f"{subject} missed by a fall"
    falls = f", besides {record.fell} of {record.changes} changes that fell" if record.fell else ""
    return f"{subject} off by {record.error:.0f} points{falls}"
