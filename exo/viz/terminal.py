"""Format a run's summary as the plain-text tables and paragraphs that the commands print."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from exo.analysis.fall_summary import FOR_MORE_SAMPLES
from exo.analysis.proportions import to_whole_percent
from exo.analysis.verdict import FOR_A_VERDICT
from exo.viz.clinical import CLINICAL


class Column(NamedTuple):
    """One column of the table of conditions."""

    heading: str
    """The words above the column."""
    template: str
    """The template that `str.format` writes a value with."""


COLUMNS = {
    "upright": Column("upright", "{:.0%}"),
    "falls": Column("falls", "{}"),
    "net_metabolic_w_kg": Column("net W/kg", "{:.2f}"),
    "net_energy_j_kg": Column("net J/kg", "{:.2f}"),
    "effort": Column("effort", "{:.4f}"),
    "effort_intact": Column("intact", "{:.4f}"),
    "tracking_rmse_deg": Column("tracking °", "{:.2f}"),
    "speed_m_s": Column("m/s", "{:.2f}"),
    "flight": Column("in flight", "{:.0%}"),
    "cost_of_transport": Column("J/kg/m", "{:.2f}"),
    "mass_kg": Column("kg", "{:.1f}"),
    "samples": Column("samples", "{:,}"),
}
"""The columns of the table of conditions, by their keys in the summary. One is shown if every condition has its key."""
LINE_WIDTH = 100
"""The number of characters at which a paragraph is wrapped."""


def summary_table(summary: dict[str, Any]) -> str:
    """Return a run's summary as text for a terminal.

    The text has a table of the conditions, a patient's main clinical outcomes, the verdict, why any walker fell, and
    the commands that would train further. With several training seeds, each condition has a second row for its 95%
    intervals.

    Args:
        summary: The contents of the run's `summary.json`.
    """
    paragraphs = [_conditions_table(summary), _clinical_table(summary.get("clinical", {})), _wrap(summary["verdict"])]
    # A command is never wrapped, so that it can be copied whole.
    practice_command = summary.get("practice", {}).get("command")
    if practice_command:
        paragraphs.append(f"{FOR_A_VERDICT} {practice_command}")
    diagnoses = {condition: falls for condition, falls in summary.get("fall_diagnosis", {}).items() if falls}
    for condition, diagnosis in diagnoses.items():
        paragraphs.append(_wrap(f"Falls, {condition}: {diagnosis['why']} {diagnosis['try']}"))
    commands = [diagnosis["command"] for diagnosis in diagnoses.values() if diagnosis.get("command")]
    paragraphs += [f"{FOR_MORE_SAMPLES} {command}" for command in dict.fromkeys(commands)]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def align_columns(rows: Sequence[Sequence[str]], right_align: bool = True) -> str:
    """Return rows of cells as lines of text, with the cells padded into columns.

    Args:
        rows: The cells of each row. Every row has the same number.
        right_align: Whether the columns after the first are aligned on the right, as suits numbers.
    """
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]
    pad = str.rjust if right_align else str.ljust
    lines = []
    for row in rows:
        cells = [row[0].ljust(widths[0]), *map(pad, row[1:], widths[1:])]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def _conditions_table(summary: dict[str, Any]) -> str:
    """Return the table that has a row for each condition and a column for each metric."""
    conditions = summary["conditions"]
    keys = [key for key in COLUMNS if all(key in results for results in conditions.values())]
    rows = [[summary["model"], *(COLUMNS[key].heading for key in keys)]]
    for condition, results in conditions.items():
        rows.append([condition, *(_value_cell(results, key) for key in keys)])
        if "intervals" in results:
            rows.append(["  95% interval", *(_interval_cell(results, key) for key in keys)])
    return align_columns(rows)


def _value_cell(results: dict[str, Any], key: str) -> str:
    value = to_whole_percent(results[key]) if key == "upright" else results[key]
    if value is None:
        return "-"
    return COLUMNS[key].template.format(value)


def _interval_cell(results: dict[str, Any], key: str) -> str:
    """Return half a metric's 95% interval after a ± sign. That of `upright` is lopsided, so it has both ends."""
    if key == "upright":
        return f"{100 * results['upright_low']:.0f}-{results['upright_high']:.0%}"
    interval = results["intervals"].get(key)
    if not interval:
        return ""
    low, high = interval
    return "±" + COLUMNS[key].template.format((high - low) / 2)


def _clinical_table(clinical: dict[str, Any]) -> str:
    """Return the main clinical outcomes beside their normal ranges, or "" if only a healthy walker has any."""
    measured = {condition: outcomes for condition, outcomes in clinical.items() if outcomes}
    if measured.keys() <= {"healthy"}:
        return ""
    rows = [["left / right", "adult norm", *measured]]
    for outcome in CLINICAL:
        if not outcome.brief:
            continue
        cells = [" / ".join(map(outcome.text, outcome.values(outcomes))) for outcomes in measured.values()]
        if any(cells):
            normal = "-".join(map(outcome.text, outcome.normal))
            rows.append([outcome.title, *(cell or "-" for cell in (normal, *cells))])
    return align_columns(rows)


def _wrap(paragraph: str) -> str:
    """Wrap a paragraph, keeping a flag in brackets on one line with its value, so that the two can be copied."""
    joined = re.sub(r"(--[\w.-]+) (?=\S+\))", "\\1\N{NO-BREAK SPACE}", paragraph)
    return textwrap.fill(joined, LINE_WIDTH, break_on_hyphens=False).replace("\N{NO-BREAK SPACE}", " ")
