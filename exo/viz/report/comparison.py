"""Write one report that sets several runs side by side: their verdicts, results, gaits and differing settings."""

import os
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from exo.errors import ExoError
from exo.recording.run import Run
from exo.viz.cells import MISSING, Table
from exo.viz.figures.outcome import Panel, outcome_figure
from exo.viz.gait import Gait, read_gait
from exo.viz.report.page import Page, page_at
from exo.viz.report.simulated import what_was_simulated
from exo.viz.report.tables import conditions_table, device_settings, flat_settings
from exo.viz.report.verdict import MAIN_PAIR, basis_of_changes, describe_evaluation, verdict_card
from exo.viz.style import COLOURS, LABELS

RUN_COLOURS = ("#332288", "#CC6677", "#88CCEE", "#999933", "#882255", "#DDCC77", "#AA4499", "#777777")
"""The colour of each run. They stay distinct under colour blindness, and differ from the conditions' colours."""


def write_comparison(runs: Sequence[Run], out: str | os.PathLike[str], condition: str | None = None) -> Path:
    """Write a report that compares runs, each in its own colour, and return its path.

    Args:
        runs: From two to eight finished runs.
        out: The page to write, as NAME.html. Its figures go in the folder NAME_figures beside it.
        condition: The condition whose gait is drawn for every run. If this is None, it is each run's last, which is the
            assisted one if the run has a device.
    """
    if not 2 <= len(runs) <= len(RUN_COLOURS):
        raise ExoError(f"A comparison takes from 2 to {len(RUN_COLOURS)} runs, but was given {len(runs)}.")
    for run in runs:
        run.check_whole()
    page = page_at(out)
    names = _distinct_names(runs)
    runs_by_name = dict(zip(names, runs, strict=True))
    colours = dict(zip(names, RUN_COLOURS, strict=False))
    summaries = {name: run.summary for name, run in runs_by_name.items()}
    shown_conditions = {name: condition or run.conditions[-1] for name, run in runs_by_name.items()}
    for name, run in runs_by_name.items():
        run.recording_path(shown_conditions[name])  # Refuses a missing condition before anything is written.

    evaluations = {name: describe_evaluation(summary) for name, summary in summaries.items()}
    if len(set(evaluations.values())) == 1:
        subtitle = evaluations[names[0]]
        evaluation_notes = []
    else:
        subtitle = ""
        evaluation_notes = [f"Evaluations differ. {name}: {words}." for name, words in evaluations.items()]
    _add_results(page, summaries, colours, shown_conditions.values(), evaluation_notes)
    page.add_gait(_read_gaits(runs_by_name, colours, shown_conditions))
    _add_differences(page, runs, names)
    return page.write(
        title=f"{len(runs)} runs compared",
        subtitle=subtitle,
        facts=[(name, summary.get("description") or summary["model"]) for name, summary in summaries.items()],
        notes=[f"{name}: {note}" for name, run in runs_by_name.items() for note in run.provenance["notes"]],
        verdicts=[verdict_card(summary, name) for name, summary in summaries.items()],
    )


def _add_results(
    page: Page,
    summaries: Mapping[str, dict[str, Any]],
    colours: Mapping[str, str],
    shown_conditions: Collection[str],
    notes: Sequence[str],
) -> None:
    """Add the section with what the device changed in each run, and a table of the runs for each condition.

    The table of a condition is folded unless it is one of `shown_conditions`.
    """
    section = page.add_section("Outcome", *notes)
    panels = []
    for name, summary in summaries.items():
        comparisons = summary.get("comparison") or {}
        panels.append(Panel(name, colours[name], comparisons.get(MAIN_PAIR, {})))
    caption = basis_of_changes(*summaries.values())
    page.add_figure("outcome", partial(outcome_figure, panels), "Assisted against unassisted, in each run", caption)
    for condition, label in LABELS.items():
        results = {name: summary["conditions"].get(condition) for name, summary in summaries.items()}
        columns = [(name, colours[name], results[name]) for name in results if results[name] is not None]
        if not columns:
            continue
        table = conditions_table(columns, label)
        if condition in shown_conditions:
            section.parts.append(table)
        else:
            section.folded.append(table)


def _read_gaits(runs: Mapping[str, Run], colours: Mapping[str, str], shown_conditions: Mapping[str, str]) -> list[Gait]:
    """Return the gait to draw for each run, after the first run's healthy gait as a band if no run shows that."""
    gaits = []
    for name, run in runs.items():
        condition = shown_conditions[name]
        gaits.append(read_gait(run, condition, f"{name} ({LABELS[condition].lower()})", colours[name]))
    first_name, first_run = next(iter(runs.items()))
    if "healthy" in first_run.conditions and "healthy" not in shown_conditions.values():
        gaits.insert(0, read_gait(first_run, "healthy", f"{first_name} (healthy)", COLOURS["healthy"], as_band=True))
    return gaits


def _add_differences(page: Page, runs: Sequence[Run], names: list[str]) -> None:
    """Add the section that lists every fact, part of a model and setting in which the runs differ."""
    facts = [dict(what_was_simulated(run)) for run in runs]
    models = [_model_and_device(run) for run in runs]
    settings = [flat_settings(run.settings | {"out": ""}) for run in runs]  # Their folders always differ.
    tables = [
        _table_of_differences("What was simulated", names, facts),
        _table_of_differences("Their models and devices", names, models),
        _table_of_differences("Their settings", names, settings),
    ]
    section = page.add_section("Differences")
    section.parts += [table for table in tables if table.rows]
    if not section.parts:
        section.notes.append("The runs' models and settings are the same.")


def _model_and_device(run: Run) -> dict[str, str]:
    """Return a run's model file and device file as flat settings, with a hash that tells its body from another."""
    metadata = run.metadata(run.conditions[-1])
    model_hash = {"model_hash": metadata.get("model_hash", MISSING)}
    # The number of the file's format says nothing about what was simulated, so it is blanked.
    return flat_settings(model_hash | run.model | {"format": "", "device": device_settings(metadata)})


def _table_of_differences(heading: str, names: list[str], settings_of_runs: list[dict[str, str]]) -> Table:
    """Return a table with a column for each run, and a row for each key whose value is not the same in all."""
    keys = [key for settings in settings_of_runs for key in settings]
    rows = {}
    for key in keys:
        cells = [settings.get(key, MISSING) for settings in settings_of_runs]
        if len(set(cells)) > 1:
            rows[key] = cells
    return Table(heading, names, rows, colours=RUN_COLOURS)


def _distinct_names(runs: Sequence[Run]) -> list[str]:
    """Return a name for each run: the last parts of its folder's path, as few as will tell the runs apart."""
    paths = [run.folder.resolve().parts for run in runs]
    for depth in range(1, max(len(parts) for parts in paths) + 1):
        names = [Path(*parts[-depth:]).as_posix() for parts in paths]
        if len(set(names)) == len(names):
            return names
    raise ExoError(f"The same run is given twice among {', '.join(str(run.folder) for run in runs)}.")
