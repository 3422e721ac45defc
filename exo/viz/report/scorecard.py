"""Show how the simulation scored against published experiments on people, as a page and as text for a terminal.

The `scorecard` is a table with a row for each published result. It holds the value that was measured on `people`, the
`simulated` value, which is NaN if the walker fell, and whether the two are close enough to be a `hit`. A result's
`role` is "calibration" if the body was fitted to it, and otherwise "prediction".

The `checks` are a table of targets for the scorecard as a whole. Each has its wording in `check`, what was `found`, and
whether it was `met`.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from exo.analysis.validity import ROLES, records_by_role
from exo.recording.layout import Layout
from exo.viz.cells import MISSING, Table, number
from exo.viz.figures.scorecard import equality_figure, experiment_figure
from exo.viz.labels import counted
from exo.viz.report.page import Page
from exo.viz.report.verdict import VerdictCard

ERROR_BAR_CAPTION = "A bar is one SD: between people where the paper gives it, and between training seeds."
"""What the error bars of the figures mean."""
HIT_DEFINITION = (
    "A hit has people's sign, and is within their SD or 6 percentage points; in another unit, within 10%. "
    "Where the size of the help is not known, it is in people's order. "
    "In the errors, each experiment counts once. Net is less quiet standing with no device."
)
"""The small print beneath the count of hits."""


class About(NamedTuple):
    """The description of one experiment on the scorecard's page."""

    paper: str
    """The citation of the paper that reports it."""
    set_up: str
    """Sentences on what it asked, who took part and how it was simulated."""
    departures: Sequence[str]
    """A sentence for each way in which the simulation differs from the experiment."""


def write_scorecard(out: Path, scorecard: pd.DataFrame, checks: pd.DataFrame, experiments: Mapping[str, About]) -> Path:
    """Write the scorecard's page and its figures, and return the path of the page.

    Args:
        out: The folder to write `report.html` and `figures/` in.
        scorecard: A row for each published result.
        checks: A row for each target.
        experiments: The description of each experiment, by its name in the scorecard, in the order of the sections.
    """
    paths = Layout(out)
    page = Page(paths.report, paths.figures)
    overall = page.add_section("Overall")
    page.add_figure("scorecard", partial(equality_figure, scorecard), "Simulated against measured", ERROR_BAR_CAPTION)
    target_rows = {target.check: [target.found, _yes_or_no(target.met)] for target in checks.itertuples()}
    if target_rows:
        overall.parts.append(Table("Targets", ["Found", "Met"], target_rows))
    for position, (name, about) in enumerate(experiments.items(), 1):
        _add_experiment(page, position, name, about, scorecard[scorecard.experiment == name])
    seeds = counted(int(scorecard.seeds.max()), "training seed")
    return page.write(
        title="Experiments on people, repeated in simulation",
        subtitle=f"{counted(len(experiments), 'experiment')}, with {seeds}",
        verdicts=[VerdictCard(_count_hits(scorecard), _describe_changes(scorecard), HIT_DEFINITION)],
    )


def scorecard_text(scorecard: pd.DataFrame, checks: pd.DataFrame) -> str:
    """Return the scorecard for a terminal: a row for each result, a line for each target, and the overall score."""
    table = scorecard[["experiment", "condition", "role", "unit"]].assign(
        people=[_of_people(result) for result in scorecard.itertuples()],
        simulated=[_with_sd(result, "simulated") for result in scorecard.itertuples()],
        result=scorecard.hit.map({True: "hit", False: "MISS"}),
    )
    paragraphs = [table.to_string(index=False)]
    target_lines = []
    for target in checks.itertuples():
        status = "met   " if target.met else "MISSED"
        target_lines.append(f"{status} {target.check} ({target.found})")
    if target_lines:
        paragraphs.append("\n".join(target_lines))
    paragraphs.append(f"{_count_hits(scorecard)} {_describe_changes(scorecard)}".strip())
    return "\n\n".join(paragraphs)


def _add_experiment(page: Page, position: int, name: str, about: About, results: pd.DataFrame) -> None:
    """Add the section of one experiment, with a figure for each measure. `position` numbers the figures' files."""
    section = page.add_section(name, *_explain_misses(results))
    for index, (_, same_measure) in enumerate(results.groupby(["measure", "unit"], sort=False), 1):
        heading = f"{about.paper}: {results.role.iloc[0]}" if index == 1 else ""
        caption = f"{about.set_up} {ERROR_BAR_CAPTION}" if index == 1 else ""
        page.add_figure(f"experiment_{position}_{index}", partial(experiment_figure, same_measure), heading, caption)
    section.parts.append(_results_table(results, about))


def _count_hits(scorecard: pd.DataFrame) -> str:
    """Return a sentence such as "Hits: 3 of 8 predictions and 4 of 4 calibrations.", with the predictions first."""
    counts: list[str] = []
    for role, results in scorecard.groupby("role", sort=False):
        count = f"{results.hit.sum()} of {counted(len(results), role)}"
        if role == "prediction":
            counts.insert(0, count)
        else:
            counts.append(count)
    return f"Hits: {' and '.join(counts)}."


def _describe_changes(scorecard: pd.DataFrame) -> str:
    """Return sentences on the error and the signs of each role's changes in energy, or "" if there are none."""
    return " ".join(
        f"{ROLES[role]}, over {counted(record.experiments, 'experiment')}: {record.in_words}"
        for role, record in records_by_role(scorecard).items()
    )


def _explain_misses(results: pd.DataFrame) -> list[str]:
    """Return a note for each likely cause of a miss, which names the results that it explains."""
    notes = []
    for cause, misses in results[~results.hit].groupby("cause", sort=False):
        notes.append(f"Missed: {'; '.join(misses.condition)}. {cause or 'Its file gives no likely cause.'}")
    return notes


def _results_table(results: pd.DataFrame, about: About) -> Table:
    """Return the table of one experiment's results, without the columns in which no value is known."""
    cells = pd.DataFrame([_result_cells(result) for result in results.itertuples()])
    cells = cells.loc[:, (cells != MISSING).any()]
    names = [f"{result.condition} ({result.unit})" for result in results.itertuples()]
    caption = f"Where it departs from theirs: {' '.join(about.departures)}"
    usual_control = results.control.mode()[0]
    if usual_control:
        caption = f"A change is against {usual_control}. {caption}"
    return Table("", list(cells), dict(zip(names, cells.to_numpy().tolist(), strict=True)), caption)


def _result_cells(result: Any) -> dict[str, str]:
    """Return the cells for one row of the scorecard, by the heading of each column."""
    return {
        "People": _of_people(result),
        "Simulated": _with_sd(result, "simulated"),
        "Hit": _yes_or_no(result.hit),
        "First error": number(result.first_error, 1, sign="+"),
        "By Umberger's model": number(result.by_umberger, _decimals(result.unit)),
        "J saved a J": number(result.joules_saved_a_joule, 1),
        "Upright (%)": number(result.upright, 0, scale=100),
        "Source": result.source,
    }


def _of_people(result: Any) -> str:
    """Return people's figure, or if that is not known, the range that it lay in, such as "above 0"."""
    return result.target if pd.isna(result.people) else _with_sd(result, "people")


def _with_sd(result: Any, column: str) -> str:
    """Return a row's `people` or `simulated` value, with its standard deviation if that is known, or else "fell"."""
    decimals = _decimals(result.unit)
    value = number(getattr(result, column), decimals)
    sd = number(getattr(result, f"{column}_sd"), decimals)
    if value == MISSING:
        return "fell"
    if sd == MISSING:
        return value
    return f"{value} ± {sd}"


def _decimals(unit: str) -> int:
    """Return how many decimals a value in this unit is shown with."""
    if unit == "m":
        return 3
    if "kg" in unit:
        return 2
    return 1


def _yes_or_no(passed: bool) -> str:
    return "yes" if passed else "NO"
