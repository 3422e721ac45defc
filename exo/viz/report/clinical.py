"""The section of a run's report that sets each condition's clinical outcomes against their normal ranges.

A clinical outcome is a measure that a gait laboratory would report, such as step length or toe clearance.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from exo.analysis.excerpt import LONGEST_S, MOST_ROWS
from exo.analysis.outcomes import COLUMN_PATTERN, SCORE, clinical_excerpt, clinical_figures, over_seeds, read_norm
from exo.analysis.steady import SIDES
from exo.recording.migrations.reports import clinical_outcomes_are_outdated
from exo.recording.run import Run
from exo.viz.cells import MISSING, Table
from exo.viz.clinical import CLINICAL, RANGES, Outcome
from exo.viz.impairment import changed_muscles, weak_sides
from exo.viz.report.page import Page
from exo.viz.style import COLOURS, LABELS

MARKS = {1: "▲", -1: "▼", 0: ""}
"""The mark after a value that is above its normal range, below it, or inside it."""
NOT_IMPAIRMENTS = ("patient", "load", "wears")
"""The tables of a model file that describe no impairment. Every other table does."""
SCORE_NORMS = {
    "healthy": "the healthy walker's mean cycle, so that its own score is the least to expect",
    "reference": "the reference, since no healthy walker walked",
}
"""The words for each gait that the Gait Profile Score, an RMS distance in joint angles, can be measured from."""


def is_impaired(run: Run) -> bool:
    """Return whether a run's walker has any impairment, and so is a patient."""
    for name, table in run.model.items():
        if isinstance(table, dict) and table and name not in NOT_IMPAIRMENTS:
            return True
    last = run.conditions[-1]
    return "measured" in run.metadata(last) or any(changed_muscles(run, last).values())


def add_outcomes(page: Page, run: Run, summary: Mapping[str, Any]) -> None:
    """Add the section of clinical outcomes to a page, unless no condition of the run has a steady gait."""
    clinical = _clinical_outcomes(run, summary.get("clinical", {}))
    if not any(clinical.values()):
        return
    notes = [f"{LABELS[condition]} has no steady gait to measure." for condition in clinical if not clinical[condition]]
    section = page.add_section("Clinical outcomes", *notes)
    rows = {}
    abnormal_cells = set()
    sources = {}
    for outcome in CLINICAL:
        values_by_condition = [outcome.values(measured) for measured in clinical.values()]
        if not any(values_by_condition):
            continue
        rows[outcome.title] = [_normal_range(outcome), *(_cell(outcome, values) for values in values_by_condition)]
        for column, values in enumerate(values_by_condition, 1):  # Column 0 holds the normal range.
            if any(outcome.side_of_range(value) for value in values):
                abnormal_cells.add((outcome.title, column))
        if outcome.source:
            sources[outcome.title] = [RANGES["sources"][outcome.source]]
    columns = ["Normal", *(LABELS[condition] for condition in clinical)]
    colours = ["", *(COLOURS[condition] for condition in clinical)]
    section.parts.append(Table("", columns, rows, _caption(run, clinical), colours, abnormal_cells))
    section.folded.append(
        Table("Where the ranges come from", [], sources, "Those marked * have no source.", prose=True)
    )


def _clinical_outcomes(run: Run, stored: Mapping[str, Any]) -> dict[str, dict[str, Any] | None]:
    """Return each condition's outcomes, or None for one that has no steady gait.

    They are those `stored` in the summary. If any are missing or outdated, all are measured from the recordings.
    """

    def is_usable(condition: str) -> bool:
        if condition not in stored:
            return False
        return not stored[condition] or not clinical_outcomes_are_outdated(stored[condition][SCORE])

    if all(is_usable(condition) for condition in run.conditions):
        return {condition: stored[condition] for condition in run.conditions}
    by_seed = []
    for replicate in run.replicates:
        norm = read_norm(replicate)
        by_seed.append({name: clinical_figures(_read_rows(replicate, name), norm) for name in run.conditions})
    return {condition: over_seeds([outcomes[condition] for outcomes in by_seed]) for condition in run.conditions}


def _read_rows(run: Run, condition: str) -> pd.DataFrame:
    """Return the part of a condition's recording that the clinical outcomes are measured on."""
    return clinical_excerpt(run.metadata(condition)).read(run.recording_path(condition), COLUMN_PATTERN)


def _normal_range(outcome: Outcome) -> str:
    """Return an outcome's normal range as text, with a star if no publication gives it."""
    if not outcome.normal:
        return MISSING
    text = " to ".join(_value_text(outcome, end) for end in outcome.normal)
    return text if outcome.source else f"{text}*"


def _cell(outcome: Outcome, values: list[float]) -> str:
    """Return a condition's values, such as left and right, each marked if it is outside the normal range."""
    if not values:
        return MISSING
    texts = [_value_text(outcome, value) + MARKS[outcome.side_of_range(value)] for value in values]
    return "\N{NO-BREAK SPACE}/ ".join(texts)  # On a narrow screen, the line breaks after the slash.


def _value_text(outcome: Outcome, value: float) -> str:
    return outcome.text(value).replace("-", "\N{MINUS SIGN}")


def _caption(run: Run, clinical: Mapping[str, dict[str, Any] | None]) -> str:
    """Return the text that says how to read the table of outcomes."""
    last_condition = run.conditions[-1]
    metadata = run.metadata(last_condition)
    scores = [outcomes[SCORE] for outcomes in clinical.values() if outcomes]
    order = "Left / right"
    impaired_sides = weak_sides(run, last_condition)
    if len(impaired_sides) == 1:
        [(side, word)] = impaired_sides.items()
        order += f", with the {SIDES[side]} side {word}"
    caption = (
        f"{order}. ▲ is above the normal range and ▼ below it; * marks a working range with no source. "
        "The ranges are for adults at a comfortable speed, so judge a slow walker or a child against Healthy. "
        "Symmetry is left less right, over their mean. "
        f"The Gait Profile Score is against {SCORE_NORMS[scores[-1]['norm']]}."
    )
    if "by_seed" in scores[-1]:
        caption += " Figures are means over the training seeds that walked."
    if metadata.get("patients"):
        caption += " They are means over the patients, whose weak sides differ."
    if not clinical_excerpt(metadata).whole:
        caption += f" They are of the first {LONGEST_S:g} s of the first episodes, up to {MOST_ROWS:,} rows."
    return caption
