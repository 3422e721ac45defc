"""Carry a study out, from wherever it stopped, and write its results.

The CSV has a row an estimate. `measure` is a condition, a pair such as `assisted_vs_unassisted`, `against_first_case`,
or `gap`: unseen less training `patients`. `metric` is a key of `summary.json`, and a `unit` of % is a change as a share
of the control. `seed` is `all`, or one alone. `low` and `high` are the 95% interval of `value`, `over` `n` training
seeds or episodes.
"""

import re
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

import pandas as pd

from exo.analysis.estimates import changes, gaps, levels
from exo.config import MachineConfig
from exo.files import write_file
from exo.recording.run import Run
from exo.studies.design import Design
from exo.studies.workshop import carried_out
from exo.viz.gait import read_gait
from exo.viz.labels import counted
from exo.viz.report.comparison import RUN_COLOURS
from exo.viz.report.study import FIRST_CASE, GAP, write_study

COLUMNS = ["case", "measure", "patients", "metric", "unit", "seed", "value", "low", "high", "over", "n"]


def run_study(design: Design, out: Path, machine: MachineConfig, say: Callable[[str], None] = print) -> pd.DataFrame:
    """Write NAME.csv and NAME.html in `out`. Only the threads, workers and Ray address of `machine` are read."""
    purposes = [(job, f"{cell.condition} of {cell.case}, seed {cell.seed}") for cell, job in design.cells.items()]
    with carried_out(purposes, out, machine, say):
        table = results(design, out)
        _write(design, table, out)
    return table


def results(design: Design, out: Path) -> pd.DataFrame:
    """A row an estimate."""
    config, rows = design.study.config, []
    treated, *controls = config.conditions
    episodes: dict[tuple[str, str, bool], list[pd.DataFrame]] = {}
    for cell, job in design.cells.items():
        episodes.setdefault((cell.case, cell.condition, cell.unseen), []).append(job.episodes(out))
    first = design.study.cases[0].name
    for case in (case.name for case in design.study.cases):
        for unseen in (True, False)[: 1 + config.training_patients]:
            own = {condition: episodes[case, condition, unseen] for condition in config.conditions}
            measures = {f"{treated}_vs_{control}": changes(own[treated], own[control]) for control in controls}
            measures |= {condition: levels(tables) for condition, tables in own.items()}
            if case != first and unseen:
                measures[FIRST_CASE] = changes(own[treated], episodes[first, treated, True])
            if not unseen:
                measures[GAP] = gaps(episodes[case, treated, True], own[treated])
            for measure, estimates in measures.items():
                patients = "training" if not unseen and measure != GAP else "unseen"
                rows += [{"case": case, "measure": measure, "patients": patients} | row for row in estimates]
    return pd.DataFrame(rows, columns=COLUMNS)


def _write(design: Design, table: pd.DataFrame, out: Path) -> None:
    study, jobs = design.study, design.cells.values()
    write_csv(out / f"{study.name}.csv", table)
    sizes = {(job.setup.config.evaluation.episodes, job.setup.config.evaluation.seconds) for job in jobs}
    budgets = sorted({job.plan.samples for job in design.walkers})
    facts = [
        ", ".join(dict.fromkeys(job.setup.model.name for job in jobs)),
        f"{' or '.join(f'{budget:,}' for budget in budgets)} samples a walker" if budgets else "no retraining",
        " or ".join(f"{counted(count, 'episode')} of {seconds:g} s" for count, seconds in sorted(sizes)),
    ]
    kept = [(cell, Run(job.folder(out))) for cell, job in design.cells.items() if job.kept]
    gaits = [read_gait(run, cell.condition, cell.case, colour) for (cell, run), colour in zip(kept, cycle(RUN_COLOURS))]
    if signs := {gait.label: gait.tables["clinical_signs"] for gait in gaits if "clinical_signs" in gait.tables}:
        write_csv(out / f"{study.name}_signs.csv", pd.concat(signs, names=["case"]).reset_index())
    about = f"{'; '.join(facts)}. {design.lack_of_practice}".rstrip()
    write_study(out / f"{study.name}.html", table, study.config.question, about, gaits[: len(RUN_COLOURS)])


def write_csv(path: Path, table: pd.DataFrame) -> None:
    # A spreadsheet would run a name that begins like a formula.
    inert = table.map(lambda cell: re.sub(r"^(?=[=+\-@\t\r])", "'", cell) if isinstance(cell, str) else cell)
    write_file(path, inert.to_csv(index=False, float_format="%.5g", lineterminator="\n"))
