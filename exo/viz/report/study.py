"""Show a study's estimates as a page of figures and tables, and as text for a terminal.

A study trains and evaluates several cases, such as different motors, to answer one question. Its results are a table of
estimates, which has these columns:

- `case`: the name of the case.
- `measure`: what is estimated. It is a condition, a pair such as `assisted_vs_unassisted`, `FIRST_CASE` or `GAP`.
- `patients`: "unseen" or "training", for whether the walker was tested on patients that it had trained with.
- `metric`: a key of a run's summary, such as `effort`.
- `unit`: "%" if the value is a change, as a share of the control's value.
- `seed`: "all" for the estimate over every training seed, or else the number of one seed.
- `value`, `low`, `high`: the estimate and the ends of its 95% interval.
- `over` and `n`: whether the interval is over "training seeds" or "episodes", and how many of them.
"""

import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from exo.analysis.comparison import MATCHED_SPEED, NET, PER_LIFT, PER_METRE
from exo.viz.cells import MISSING, Table
from exo.viz.figures.panels import SEED_DOT, panels_with_shared_rows, round_ticks, styled
from exo.viz.gait import Gait
from exo.viz.labels import OUTCOMES, WITH_ACTIVITIES, Metric, counted, pair_title
from exo.viz.report.page import page_at
from exo.viz.style import COLOURS, LABELS
from exo.viz.terminal import align_columns

FIRST_CASE = "against_first_case"
"""The measure that compares each case with the study's first."""
GAP = "gap"
"""The measure that is the result on unseen patients less the result on the patients of training."""
METRICS = {
    NET: OUTCOMES[NET]._replace(name="Net energy"),
    PER_LIFT: WITH_ACTIVITIES[PER_LIFT],
    "upright": Metric("Upright", "share of episodes", 2),
    "effort": OUTCOMES["effort"],
    "tracking_rmse_deg": OUTCOMES["tracking_rmse_deg"],
    "speed_m_s": OUTCOMES["speed_m_s"],
}
"""The metrics that a study's figures and tables show, in order."""
PATIENT_COLOURS = {"unseen": COLOURS["assisted"], "training": "#E69F00"}
"""The colour of the estimates on each set of patients."""
PATIENT_OFFSETS = {"unseen": -0.18, "training": 0.18}
"""How far below the middle of a case's row each set of patients is drawn if there are both, in rows."""
LABEL_LETTERS = 30
"""The most letters on one line of a case's label in a figure. A label has up to two lines."""
LETTER_INCHES = 0.058
"""The mean width of a letter in a case's label."""


def write_study(path: Path, estimates: pd.DataFrame, question: str, facts: str, gaits: Sequence[Gait]) -> Path:
    """Write a study's page, with a section for each measure, and return its path.

    Args:
        path: The HTML file to write.
        estimates: The study's table of estimates. Its first row belongs to the main measure.
        question: What the study asks, which is the page's title. If it is empty, the file's name is used.
        facts: A line on how the study was run, for the subtitle.
        gaits: The gait to draw for each case. It may be empty.
    """
    page = page_at(path)
    first_case = estimates.case.iloc[0]
    special_headings = {FIRST_CASE: f"Against the case “{first_case}”", GAP: "Gap: unseen less training patients"}
    main_condition = estimates.measure.iloc[0].split("_vs_")[0]
    for key, rows in estimates.groupby("measure", sort=False):
        measure = str(key)
        section = page.add_section(special_headings.get(measure, pair_title(measure)), *_speed_warnings(rows))
        if "_vs_" in measure or measure in (main_condition, GAP):
            caption = _explain_intervals(rows)
            if (rows.seed != "all").any():
                caption += " Small dots are single training seeds."
            page.add_figure(measure, partial(_estimates_figure, rows), "", caption)
        for patients, patient_rows in rows.groupby("patients", sort=False):
            heading = f"On {patients} patients" if rows.patients.nunique() > 1 else ""
            pooled = patient_rows.seed == "all"
            section.parts.append(_estimates_table(patient_rows[pooled], heading))
            for seed, seed_rows in patient_rows[~pooled].groupby("seed", sort=False):
                section.folded.append(_estimates_table(seed_rows, f"Seed {seed} alone. {heading}"))
    if gaits:
        page.add_gait(gaits)
    return page.write(title=question or path.stem, subtitle=f"The study {path.stem}: {facts}")


def estimates_text(estimates: pd.DataFrame) -> str:
    """Return a study's main measure as a table for a terminal, over all seeds and on unseen patients."""
    measure = estimates.measure.iloc[0]
    rows = estimates[(estimates.measure == measure) & (estimates.seed == "all") & (estimates.patients == "unseen")]
    table = _estimates_table(rows)
    lines = []
    for name, cells in [("", table.columns), *table.rows.items()]:
        lines.append([cell.replace("\n", " ") for cell in (name, *cells)])
    text = align_columns(lines, right_align=False)
    return "\n".join([pair_title(measure), text, _explain_intervals(rows), *_speed_warnings(rows)])


def _explain_intervals(rows: pd.DataFrame) -> str:
    """Return a sentence or two that say what the intervals of these estimates are over."""
    if (rows.seed == "all").any():
        rows = rows[rows.seed == "all"]
    sentences = []
    some_have_several_seeds = (rows.over == "training seeds").any()
    if some_have_several_seeds:
        sentences.append("Intervals are 95%, over training seeds.")
    cases_with_one_seed = list(rows.case[rows.over == "episodes"].unique())
    if cases_with_one_seed:
        subject = f"Each of {', '.join(cases_with_one_seed)}" if some_have_several_seeds else "This"
        sentences.append(f"{subject} is one training, so only Upright has an interval (95%, over episodes).")
    return " ".join(sentences)


def _speed_warnings(rows: pd.DataFrame) -> list[str]:
    """Return a warning if any case compares walkers whose speeds differ too much for their power to be compared."""
    speed_changes = rows[(rows.metric == "speed_m_s") & (rows.unit == "%") & (rows.seed == "all")]
    cases = list(speed_changes.case[speed_changes.value.abs() > 100 * MATCHED_SPEED].unique())
    if not cases:
        return []
    return [
        f"The speeds differ by more than {MATCHED_SPEED:.0%}, so net energy shows no saving, for: {'; '.join(cases)}. "
        f"With a free speed, compare {PER_METRE} in the study's table."
    ]


def _without_episode_intervals(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the estimates with NaN for each interval of a mean over the episodes of one training.

    Such an interval is misleadingly narrow, because another training would not fall inside it. That of `upright` stays.
    """
    kept = (rows.over != "episodes") | (rows.metric == "upright")
    return rows.assign(low=rows.low.where(kept), high=rows.high.where(kept))


def _shown_metrics(rows: pd.DataFrame) -> list[str]:
    present = set(rows.metric)
    return [metric for metric in METRICS if metric in present]


def _are_differences(rows: pd.DataFrame) -> bool:
    """Return whether one measure's estimates are differences, and not the values of a single condition."""
    return rows.measure.iloc[0] not in LABELS


def _unit(rows: pd.DataFrame, metric: str) -> str:
    if (rows.unit[rows.metric == metric] == "%").any():
        return "% change"
    return METRICS[metric].unit


def _estimates_table(rows: pd.DataFrame, heading: str = "") -> Table:
    """Return a table of one measure on one set of patients, with a row for each case and a column for each metric."""
    metrics = _shown_metrics(rows)
    sign = "+" if _are_differences(rows) else ""
    cells_by_case = {}
    for case, case_rows in _without_episode_intervals(rows).groupby("case", sort=False):
        by_metric = case_rows.set_index("metric")
        cells = [_cell(by_metric.loc[metric], METRICS[metric].decimals, sign) for metric in metrics]
        # Effort is measured in every case, so its row gives the size of the sample.
        sample_noun = "episode" if by_metric.over["effort"] == "episodes" else "seed"
        cells_by_case[str(case)] = [*cells, counted(int(by_metric.n["effort"]), sample_noun)]
    columns = [f"{METRICS[metric].name}\n({_unit(rows, metric)})" for metric in metrics]
    caption = f"{_explain_intervals(rows)} Episodes that fell are left out of all but Upright."
    return Table(heading, [*columns, "Over"], cells_by_case, caption)


def _cell(estimate: pd.Series, decimals: int, sign: str) -> str:
    """Return an estimate as text, with its interval on a second line if it has one. A per cent has one decimal."""
    if np.isnan(estimate.value):
        return MISSING
    if estimate.unit == "%":
        decimals = 1
    spec = f"{sign}.{decimals}f"
    text = f"{estimate.value:{spec}}"
    if np.isfinite(estimate.low):
        text += f"\n({estimate.low:{spec}} to {estimate.high:{spec}})"
    return text


@styled
def _estimates_figure(rows: pd.DataFrame) -> Figure:
    """Return a forest plot of one measure, with a panel for each metric and a row for each case."""
    cases = list(rows.case.unique())
    metrics = _shown_metrics(rows)
    has_both_sets = rows.patients.nunique() > 1
    labels = [textwrap.shorten(case, 2 * LABEL_LETTERS) for case in cases]
    longest_line = min(LABEL_LETTERS, max(len(label) for label in labels))
    wrapped_labels = [textwrap.fill(label, LABEL_LETTERS) for label in labels]
    left_inches = 0.15 + LETTER_INCHES * longest_line
    figure, panels = panels_with_shared_rows(len(metrics), wrapped_labels, left_inches, top=0.45, gap=0.2)
    for axes, metric in zip(panels, metrics, strict=True):
        _draw_estimates(axes, _without_episode_intervals(rows[rows.metric == metric]), cases, has_both_sets)
        if _are_differences(rows):
            axes.axvline(0, color="#888888", linewidth=0.6, zorder=0)
        axes.set(title=METRICS[metric].name, xlabel=_unit(rows, metric))
        panels_are_narrow = len(metrics) >= 5
        axes.xaxis.set_major_locator(round_ticks(max_intervals=2 if panels_are_narrow else 3))
        axes.grid(axis="y", color="#eeeeee", linewidth=0.6)
    if has_both_sets:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="upper center", ncols=2, borderaxespad=0)
    return figure


def _draw_estimates(axes: Axes, rows: pd.DataFrame, cases: list[str], has_both_sets: bool) -> None:
    """Draw one metric: a diamond and a bar for each estimate over all seeds, and beneath it a dot for each seed."""
    seed_offset = 0.12 if has_both_sets else 0.24  # Two sets of patients share a row, so each has half the room.
    for key, estimates in rows.groupby("patients", sort=False):
        patients = str(key)
        y = estimates.case.map(cases.index)
        if has_both_sets:
            y = y + PATIENT_OFFSETS[patients]
        pooled = estimates.seed == "all"
        colour = PATIENT_COLOURS[patients]
        axes.hlines(y[pooled], estimates.low[pooled], estimates.high[pooled], colour)
        label = f"{patients.capitalize()} patients"
        axes.plot(estimates.value[pooled], y[pooled], "D", color=colour, markersize=3.5, label=label)
        axes.plot(estimates.value[~pooled], y[~pooled] + seed_offset, **SEED_DOT)
