"""The results of `exo.replicate`: a study's table of checks, shown as a scorecard of experiments on people.

The scorecard has a row for each check against people's figure. `checks.csv` has the others, and how the scorecard does
as a whole.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from exo.analysis.validity import FEWEST_TO_GUESS, record_of
from exo.studies.design import Design
from exo.studies.folder import StudyFolder
from exo.studies.results import write_checks, write_csv
from exo.studies.targets import NEAR_POINTS
from exo.viz.report.scorecard import About, scorecard_text, write_scorecard

MOST_JOULES_SAVED = 4.0
"""The metabolic energy that a joule of a device's work can save, since muscle makes work at about 25%."""
NAMES = {"part": "experiment", "check": "condition", "value": "simulated", "sd": "simulated_sd", "met": "hit"}
"""The scorecard's names for columns of the table of checks."""
COLUMNS = [
    *("experiment", "condition", "role", "unit", "people", "people_sd", "simulated", "simulated_sd", "error", "hit"),
    *("control", "source", "fixed", "seeds", "upright", "speed_m_s", "by_umberger", "device_positive_w"),
    *("joules_saved_a_joule", "first_error", "cause", "measure"),
]


def write_replication(design: Design, folder: StudyFolder) -> str:
    """Write scorecard.csv, checks.csv and report.html in the folder, and return what to print of them."""
    checks = write_checks(design, folder)
    card, overall = scorecard(checks), overall_checks(checks)
    write_csv(folder.path / "scorecard.csv", card)
    write_csv(folder.path / "checks.csv", overall)
    write_scorecard(folder.path, card, overall, {name: _about(design, name) for name in design.study.parts})
    paths = f"Report: {folder.path / 'report.html'}\nTable: {folder.path / 'scorecard.csv'}"
    return f"{scorecard_text(card, overall)}\n\n{paths}"


def scorecard(checks: pd.DataFrame) -> pd.DataFrame:
    """Return those of a table's checks that have people's figure, with the scorecard's `COLUMNS`."""
    card = checks[checks.people.notna()].rename(columns=NAMES).reset_index(drop=True)
    repeats = card.groupby(["experiment", "condition", "unit"]).cumcount()  # such as one result from two sources
    names = [f"{name} ({count + 1})" if count else name for name, count in zip(card.condition, repeats, strict=True)]
    return card.assign(condition=names, error=card.simulated - card.people, hit=card.hit.astype(bool))[COLUMNS]


def overall_checks(checks: pd.DataFrame) -> pd.DataFrame:
    """Return each `check` of the scorecard as a whole and then the table's others, with what was `found` and `met`."""
    rows = list(scores(scorecard(checks)))
    for row in checks[checks.people.isna() & checks.met.notna()].itertuples():
        rows.append((f"{row.part}: {row.check}", row.found, bool(row.met)))
    return pd.DataFrame(rows, columns=["check", "found", "met"])


def scores(card: pd.DataFrame) -> Iterator[tuple[str, str, bool]]:
    """Yield each aim of a scorecard as a whole, with what was found and whether it is met."""
    record = record_of(card)
    walked = record.total - record.fell
    if record.total >= FEWEST_TO_GUESS:
        aim = "Predictions: people's sign at least as often as a guess"
        yield aim, record.signs_in_words, record.right_signs >= record.savings
    if walked >= FEWEST_TO_GUESS:
        found = f"{record.error_in_words(1)}, in the {walked} of {record.total} that did not fall"
        yield "Predictions: a smaller error than a guess", found, record.error < record.error_of_median

    fixed = card[card.fixed]
    if len(fixed):
        right = int((fixed.simulated * fixed.people > 0).sum())
        yield "The fixed set: every change has people's sign", f"{right} of {len(fixed)}", right == len(fixed)
        error = float(fixed.error.abs().mean(skipna=False))
        found = "a walker fell" if np.isnan(error) else f"{error:.1f} points"
        yield f"The fixed set: a mean absolute error of {NEAR_POINTS:g} points or less", found, error <= NEAR_POINTS

    if card.joules_saved_a_joule.notna().any():
        most = card.loc[card.joules_saved_a_joule.idxmax()]
        aim = f"A device saves no more than {MOST_JOULES_SAVED:g} J for each joule of positive work"
        found = f"at most {most.joules_saved_a_joule:.1f} J, in {most.experiment}: {most.condition}"
        yield aim, found, bool(most.joules_saved_a_joule <= MOST_JOULES_SAVED)


def _about(design: Design, name: str) -> About:
    """Return what the report says of an experiment's people, of its walkers, and of where the two differ."""
    part, jobs = design.study.parts[name], list(design.of_part(name).values())
    people, evaluation = part.people, jobs[0].setup.config.evaluation
    sizes = [f"{value:g} {unit}" for value, unit in ((people.mass_kg, "kg"), (people.height_m, "m")) if value]
    who = f"{people.count or 'An unknown number of'} people"
    if sizes:
        who += f", of {' and '.join(sizes)}"
    samples = max(job.samples for job in jobs)
    practice = f"{samples:,} samples of practice" if samples else "no practice"
    walkers = f"Each walker has {practice}, and then {evaluation.episodes} episodes of {evaluation.seconds:g} s."
    body = "The walker has their mean mass, and" if people.mass_kg else "Their mass is not known. The walker has"
    set_up = f"{part.question} {who}. {walkers} {design.recipe_in_words(name)}".strip()
    return About(part.paper, set_up, (f"{body} its own height and strength.", *part.departures))
