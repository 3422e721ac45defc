"""The section of a run's report that says why the walker fell, in each condition in which it did."""

from collections.abc import Mapping, Sequence
from typing import Any

from exo.analysis.fall_summary import fall_figures
from exo.recording.run import Run
from exo.viz.cells import Table
from exo.viz.labels import title
from exo.viz.report.page import Page
from exo.viz.style import COLOURS, LABELS

MOST_GROUPS = 6
"""How many of a condition's muscle groups are listed as having been at their limit before a fall."""


def add_falls(page: Page, run: Run, summary: Mapping[str, Any]) -> None:
    """Add the section on falls to a page, unless nobody fell.

    A condition's diagnosis is the one in the run's summary. If that has none, it is made from the recording.
    """
    diagnoses = {}
    for condition in run.conditions:
        if summary["conditions"].get(condition, {}).get("upright", 1) < 1:
            diagnosis = summary.get("fall_diagnosis", {}).get(condition) or fall_figures(run, condition)
            if diagnosis:
                diagnoses[condition] = diagnosis
    if not diagnoses:
        return
    notes = [f"{LABELS[name]}: {diagnosis['why']} {diagnosis['try']}" for name, diagnosis in diagnoses.items()]
    columns = [LABELS[condition] for condition in diagnoses]
    colours = [COLOURS[condition] for condition in diagnoses]
    caption = "A fall's cause is the first thing to go wrong in its last seconds. Falls are a result, and no error."
    section = page.add_section("Falls", *notes)
    section.folded.append(Table("Falls by cause", columns, _rows(list(diagnoses.values())), caption, colours))


def _rows(diagnoses: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """Return the rows of the table of falls, with a cell for each condition's diagnosis."""
    rows = {
        "Falls diagnosed": [str(diagnosis["diagnosed"]) for diagnosis in diagnoses],
        "Median time (s)": [f"{diagnosis['median_time_s']:.1f}" for diagnosis in diagnoses],
    }
    if any(diagnosis["pushed"] for diagnosis in diagnoses):
        rows["Just after a push"] = [str(diagnosis["pushed"]) for diagnosis in diagnoses]
    for cause, cells in _counts(diagnoses, "causes").items():
        rows[_cause_in_words(cause)] = cells
    for direction, cells in _counts(diagnoses, "directions").items():
        rows[f"Fell {direction}"] = cells
    for group, cells in _counts(diagnoses, "at_limit", MOST_GROUPS).items():
        rows[f"{title(group)} at their limit"] = cells
    return rows


def _counts(diagnoses: Sequence[Mapping[str, Any]], tally: str, most: int | None = None) -> dict[str, list[str]]:
    """Return each condition's count of falls for every name in one of the diagnoses' tallies, such as `causes`.

    With `most`, only the names that are among the first `most` of some condition are kept.
    """
    names = [name for diagnosis in diagnoses for name in list(diagnosis[tally])[:most]]
    counts = {}
    for name in names:
        counts[name] = [str(diagnosis[tally].get(name, 0)) for diagnosis in diagnoses]
    return counts


def _cause_in_words(cause: str) -> str:
    """Return the name of a cause's row: `buckled_left_knee` gives "Buckled: left knee"."""
    words = cause.replace("_", " ").capitalize()
    if cause == "lost_balance":
        return words
    words = words.replace(" ", ": ", 1)
    if cause.startswith("tripped"):
        words += " foot"
    return words
