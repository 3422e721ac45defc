"""The results of `exo.replicate`: a study's table of checks, shown as a scorecard of experiments on people.

The scorecard has a row for each check against what was found in people. `checks.csv` has the others, and how the
scorecard does as a whole. Its columns are those of the table of checks, some under other `NAMES`. A change in energy
also has `people_percent` and `simulated_percent`. If it is in another unit, both are shares of the simulated control.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from exo.analysis.validity import CLEAR_PERCENT, ROLES, Record, records_by_role
from exo.studies.checks import order_of_pairs
from exo.studies.design import Design
from exo.studies.folder import StudyFolder
from exo.studies.results import write_checks, write_csv
from exo.viz.report.scorecard import About, scorecard_text, write_scorecard

MOST_ERROR = {"prediction": 5.0, "calibration": 4.0}
"""The aim for each role's mean absolute error, in percentage points."""
SHARE_OF_GUESS = {"prediction": (1.0, "a guess's"), "calibration": (0.5, "half of a guess's")}
"""The share of a guess's error that each role's should be under, and that in words."""
SLOPES = (0.8, 1.2)
"""The aim for the slope of the simulated changes against people's."""
MOST_JOULES_SAVED = 4.0
"""The metabolic energy that a joule of a device's work can save, since muscle makes work at about 25%."""
NAMES = {"part": "experiment", "check": "condition", "value": "simulated", "sd": "simulated_sd", "met": "hit"}
"""The scorecard's names for columns of the table of checks."""
COLUMNS = [
    *("experiment", "condition", "role", "unit", "people", "people_sd", "simulated", "simulated_sd", "error", "hit"),
    *("control", "source", "seeds", "upright", "speed_m_s", "by_umberger", "device_positive_w"),
    *("joules_saved_a_joule", "first_error", "cause", "measure", "target", "samples"),
    *("scored", "people_percent", "simulated_percent", "joints", "wearer", "body_hash", "recipe_hash"),
]
Aim = tuple[str, str, bool]
"""An aim in words, what was found, and whether that meets it."""


def write_replication(design: Design, folder: StudyFolder) -> str:
    """Write scorecard.csv, checks.csv and report.html in the folder, and return what to print of them."""
    checks = write_checks(design, folder)
    card = scorecard(checks)
    upright = [job.episodes(folder).upright for job in {job.key: job for job in design.cells.values()}.values()]
    overall = pd.DataFrame([*scores(card), falls(upright), *other_checks(checks)], columns=["check", "found", "met"])
    write_csv(folder.path / "scorecard.csv", card)
    write_csv(folder.path / "checks.csv", overall)
    write_scorecard(folder.path, card, overall, {name: _about(design, name) for name in design.study.parts})
    paths = f"Report: {folder.path / 'report.html'}\nTable: {folder.path / 'scorecard.csv'}"
    return f"{scorecard_text(card, overall)}\n\n{paths}"


def scorecard(checks: pd.DataFrame) -> pd.DataFrame:
    """Return those of a table's checks that were found in people, with the scorecard's `COLUMNS`."""
    card = checks[checks.source.notna()].rename(columns=NAMES).reset_index(drop=True)
    repeats = card.groupby(["experiment", "condition", "unit"]).cumcount()  # such as one result from two sources
    names = [f"{name} ({count + 1})" if count else name for name, count in zip(card.condition, repeats, strict=True)]
    to_percent = (100 / card.control_level).where(card.unit != "%", 1).where(card.scored != "")
    return card.assign(
        condition=names,
        error=card.simulated - card.people,
        hit=card.hit.astype(bool),
        people_percent=card.people * to_percent,
        simulated_percent=card.simulated * to_percent,
    )[COLUMNS]


def scores(card: pd.DataFrame) -> Iterator[Aim]:
    """Yield each aim of a scorecard as a whole."""
    for role, record in records_by_role(card).items():
        for aim, found, met in aims_of(role, record):
            yield f"{ROLES[role]}: {aim}", found, met

    for name, changes in card[card.scored == "order"].groupby("experiment", sort=False):
        pairs: list[bool] = []
        for _, peers in changes.groupby("control"):
            pairs += order_of_pairs(dict(enumerate(zip(peers.people, peers.simulated, strict=True)))).values()
        if pairs:
            yield f"{name}: the cases are in people's order", f"{sum(pairs)} of {len(pairs)} pairs", all(pairs)

    if card.joules_saved_a_joule.notna().any():
        most = card.loc[card.joules_saved_a_joule.idxmax()]
        aim = f"A device saves no more than {MOST_JOULES_SAVED:g} J for each joule of positive work"
        found = f"at most {most.joules_saved_a_joule:.1f} J, in {most.experiment}: {most.condition}"
        yield aim, found, bool(most.joules_saved_a_joule <= MOST_JOULES_SAVED)


def falls(upright: list[pd.Series]) -> Aim:
    """Return the aim that no walker falls, from whether each episode of each evaluation stayed upright."""
    walkers = sum(not episodes.all() for episodes in upright)
    episodes = pd.concat(upright)
    found = f"{walkers} of {len(upright)} did, in {(~episodes).sum()} of {len(episodes):,} episodes"
    return "No walker falls", found, not walkers


def other_checks(checks: pd.DataFrame) -> Iterator[Aim]:
    """Yield the checks that have a range, and are no row of the scorecard."""
    for row in checks[checks.source.isna() & checks.met.notna()].itertuples():
        yield f"{row.part}: {row.check}", row.found, bool(row.met)


def aims_of(role: str, record: Record) -> Iterator[Aim]:
    """Yield the aims for one role's changes in energy. An error that leaves out a fall meets none."""
    error = "the walker fell" if np.isnan(record.error) else f"{record.error:.1f} points"
    if 0 < record.fell < record.changes:
        error += f", without the {record.fell} that fell"
    most = MOST_ERROR[role]
    yield f"a mean absolute error of {most:g} points or less", error, record.error <= most and not record.fell
    if not np.isnan(record.error_of_guess):
        share, words = SHARE_OF_GUESS[role]
        found = f"{error}, against {record.error_of_guess:.1f} by guessing people's median"
        yield f"an error under {words}", found, record.error < share * record.error_of_guess and not record.fell
    if record.clear:
        aim = f"people's sign wherever their change is over {CLEAR_PERCENT:g}%"
        yield aim, f"{record.right_signs} of {record.clear}", record.right_signs == record.clear
    if not np.isnan(record.slope):
        low, high = SLOPES
        yield f"a slope against people of {low:g} to {high:g}", f"{record.slope:.2f}", low <= record.slope <= high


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
    seconds = round(jobs[0].setup.judged_s, 1)
    walkers = f"Each walker has {practice}, and then {evaluation.episodes} episodes of {seconds:g} s."
    body = "The walker has their mean mass, and" if people.mass_kg else "Their mass is not known. The walker has"
    set_up = f"{part.question} {who}. {walkers} {design.recipe_in_words(name)}".strip()
    return About(part.paper, set_up, (f"{body} its own height and strength.", *part.departures))
