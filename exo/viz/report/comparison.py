"""One report that sets several runs side by side."""

import os
from collections.abc import Sequence
from pathlib import Path

from exo.errors import ExoError
from exo.recording.run import Run
from exo.viz.figures.outcome import outcome_figure
from exo.viz.gait import read_gait
from exo.viz.report.run import page_at
from exo.viz.report.tables import MISSING, Table, conditions_table, flat_settings
from exo.viz.report.verdict import MAIN_PAIR, basis_of_changes, describe_evaluation, verdict
from exo.viz.style import COLOURS, LABELS

RUN_COLOURS = ("#332288", "#CC6677", "#88CCEE", "#999933", "#882255", "#DDCC77", "#AA4499", "#777777")
"""Colour-blind safe, and apart from the conditions' colours."""


def write_comparison(runs: Sequence[Run], out: str | os.PathLike[str], condition: str | None = None) -> Path:
    """Draw one condition of each run in a colour of its own: `condition`, or else the run's last, such as assisted."""
    if not 2 <= len(runs) <= len(RUN_COLOURS):
        raise ExoError(f"A comparison takes from 2 to {len(RUN_COLOURS)} runs, but was given {len(runs)}.")
    page, names, summaries = page_at(out), _names(runs), [run.summary for run in runs]
    shown = [condition or (run.conditions or ["healthy"])[-1] for run in runs]
    for run, name in zip(runs, shown, strict=True):
        run.recording_path(name)  # refuses a missing condition before anything is written
    each = list(zip(runs, names, summaries, shown, RUN_COLOURS, strict=False))

    evaluations = {name: describe_evaluation(summary) for name, summary in zip(names, summaries, strict=True)}
    unlike = len(set(evaluations.values())) > 1
    outcome = page.section(
        "Outcome", *[f"Evaluations differ. {name}: {text}." for name, text in evaluations.items() if unlike]
    )
    panels = [
        (name, colour, (summary.get("comparison") or {}).get(MAIN_PAIR, {})) for _, name, summary, _, colour in each
    ]
    page.add_figure(
        "outcome", outcome_figure(panels), "Assisted against unassisted, in each run", basis_of_changes(*summaries)
    )
    for arm, label in LABELS.items():
        columns = [
            (name, colour, summary["conditions"][arm])
            for _, name, summary, _, colour in each
            if arm in summary["conditions"]
        ]
        if columns:
            (outcome.parts if arm in shown else outcome.folded).append(conditions_table(columns, label))

    gaits = [read_gait(run, arm, f"{name} ({LABELS[arm].lower()})", colour) for run, name, _, arm, colour in each]
    if "healthy" in runs[0].conditions and "healthy" not in shown:
        gaits.insert(0, read_gait(runs[0], "healthy", f"{names[0]} (healthy)", COLOURS["healthy"], as_band=True))
    page.add_gait(gaits)

    settings = [flat_settings(run.settings) for run in runs]
    rows = {key: [own.get(key, MISSING) for own in settings] for flat in settings for key in flat if key != "out"}
    differing = [(key, values) for key, values in rows.items() if len(set(values)) > 1]
    section = page.section("Settings", *["The runs' settings are the same."] * (not differing))
    section.parts += (
        [Table("Those that differ", list(zip(names, RUN_COLOURS, strict=False)), differing)] if differing else []
    )
    verdicts = [verdict(summary, name) for name, summary in zip(names, summaries, strict=True)]
    return page.write(
        title=f"{len(runs)} runs compared",
        subtitle="" if unlike else evaluations[names[0]],
        facts=[(name, summary.get("description") or summary["model"]) for _, name, summary, *_ in each],
        notes=[f"{name}: {note}" for run, name, *_ in each for note in run.provenance["notes"]],
        verdicts=verdicts,
    )


def _names(runs: Sequence[Run]) -> list[str]:
    """The shortest ends of the folders' paths that tell them apart."""
    paths = [run.folder.resolve().parts for run in runs]
    for depth in range(1, max(map(len, paths)) + 1):
        names = [Path(*parts[-depth:]).as_posix() for parts in paths]
        if len(set(names)) == len(names):
            return names
    raise ExoError(f"The same run is given twice among {', '.join(str(run.folder) for run in runs)}.")
