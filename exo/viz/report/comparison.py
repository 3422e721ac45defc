"""One report that sets several runs side by side."""

import os
from collections.abc import Sequence
from pathlib import Path

from exo.errors import ExoError
from exo.recording.run import Run
from exo.viz.figures.outcome import outcome_figure
from exo.viz.gait import read_gait
from exo.viz.report.page import page_at
from exo.viz.report.simulated import what_was_simulated
from exo.viz.report.tables import MISSING, Table, conditions_table, device_keys, flat_settings
from exo.viz.report.verdict import MAIN_PAIR, basis_of_changes, describe_evaluation, verdict
from exo.viz.style import COLOURS, LABELS

RUN_COLOURS = ("#332288", "#CC6677", "#88CCEE", "#999933", "#882255", "#DDCC77", "#AA4499", "#777777")
"""Colour-blind safe, and apart from the conditions' colours."""


def write_comparison(runs: Sequence[Run], out: str | os.PathLike[str], condition: str | None = None) -> Path:
    """Draw one condition of each run in a colour of its own: `condition`, or else the run's last, such as assisted."""
    if not 2 <= len(runs) <= len(RUN_COLOURS):
        raise ExoError(f"A comparison takes from 2 to {len(RUN_COLOURS)} runs, but was given {len(runs)}.")
    for run in runs:
        run.check_whole()
    page, names = page_at(out), _names(runs)
    named, colours = dict(zip(names, runs, strict=True)), dict(zip(names, RUN_COLOURS, strict=False))
    summaries = {name: run.summary for name, run in named.items()}
    shown = {name: condition or run.conditions[-1] for name, run in named.items()}
    for name, run in named.items():
        run.recording_path(shown[name])  # refuses a missing condition before anything is written

    evaluations = {name: describe_evaluation(summary) for name, summary in summaries.items()}
    unlike = len(set(evaluations.values())) > 1
    notes = [f"Evaluations differ. {name}: {text}." for name, text in evaluations.items() if unlike]
    outcome, basis = page.section("Outcome", *notes), basis_of_changes(*summaries.values())
    panels = [(name, colours[name], (summaries[name].get("comparison") or {}).get(MAIN_PAIR, {})) for name in names]
    page.add_figure("outcome", lambda: outcome_figure(panels), "Assisted against unassisted, in each run", basis)
    for key, label in LABELS.items():
        figures = {name: summary["conditions"].get(key) for name, summary in summaries.items()}
        if columns := [(name, colours[name], own) for name, own in figures.items() if own is not None]:
            (outcome.parts if key in shown.values() else outcome.folded).append(conditions_table(columns, label))

    labels = {name: f"{name} ({LABELS[shown[name]].lower()})" for name in names}
    gaits = [read_gait(run, shown[name], labels[name], colours[name]) for name, run in named.items()]
    if "healthy" in runs[0].conditions and "healthy" not in shown.values():
        gaits.insert(0, read_gait(runs[0], "healthy", f"{names[0]} (healthy)", COLOURS["healthy"], as_band=True))
    page.add_gait(gaits)

    tables = [
        _differing("What was simulated", names, [dict(what_was_simulated(run)) for run in runs]),
        _differing("Their models and devices", names, list(map(_model_and_device, runs))),
        _differing("Their settings", names, [flat_settings(run.settings | {"out": ""}) for run in runs]),
    ]
    differing = [table for table in tables if table.rows]
    page.section("Differences", *["The runs' models and settings are the same."] * (not differing)).parts += differing
    return page.write(
        title=f"{len(runs)} runs compared",
        subtitle="" if unlike else evaluations[names[0]],
        facts=[(name, summary.get("description") or summary["model"]) for name, summary in summaries.items()],
        notes=[f"{name}: {note}" for name, run in named.items() for note in run.provenance["notes"]],
        verdicts=[verdict(summary, name) for name, summary in summaries.items()],
    )


def _model_and_device(run: Run) -> dict[str, str]:
    """The hash tells bodies apart too."""
    about, model = run.metadata(run.conditions[-1]), run.model
    return flat_settings(
        {"model_hash": about.get("model_hash", MISSING)} | model | {"format": "", "device": device_keys(about)}
    )


def _differing(heading: str, names: list[str], entries: list[dict[str, str]]) -> Table:
    rows = {key: [own.get(key, MISSING) for own in entries] for entry in entries for key in entry}
    return Table(heading, names, {key: own for key, own in rows.items() if len(set(own)) > 1}, colours=RUN_COLOURS)


def _names(runs: Sequence[Run]) -> list[str]:
    """The shortest ends of the folders' paths that tell them apart."""
    paths = [run.folder.resolve().parts for run in runs]
    for depth in range(1, max(map(len, paths)) + 1):
        names = [Path(*parts[-depth:]).as_posix() for parts in paths]
        if len(set(names)) == len(names):
            return names
    raise ExoError(f"The same run is given twice among {', '.join(str(run.folder) for run in runs)}.")
