"""Write a finished study's results: its table of checks if it has targets, and its table of estimates with its page.

The table of estimates, NAME.csv, has a row an estimate. `measure` is a condition, a pair such as
`assisted_vs_unassisted`, `against_first_case`, or `gap`: unseen less training `patients`. `metric` is a key of
`summary.json`, and a `unit` of % is a change as a share of the control. `seed` is `all`, or one alone. `low` and `high`
are the 95% interval of `value`, `over` `n` training seeds or episodes.
"""

import re
from itertools import cycle
from pathlib import Path

import pandas as pd

from exo.analysis.estimates import changes, gaps, levels
from exo.files import write_file
from exo.recording.run import Run
from exo.studies.checks import checks_text, table_of_checks, with_short_units
from exo.studies.design import Design
from exo.studies.folder import StudyFolder
from exo.studies.jobs import Training
from exo.viz.gait import read_gait
from exo.viz.labels import counted
from exo.viz.report.comparison import RUN_COLOURS
from exo.viz.report.study import FIRST_CASE, GAP, estimates_text, write_study

COLUMNS = ["case", "measure", "patients", "metric", "unit", "seed", "value", "low", "high", "over", "n"]


def write_results(design: Design, folder: StudyFolder) -> str:
    """Write all of a study's results in its folder, and return what to print of them."""
    name, texts, paths = design.study.name, [], []
    if design.study.compares_conditions:
        estimates = table_of_estimates(design, folder)
        write_csv(folder.path / f"{name}.csv", estimates)
        _write_page(design, folder, estimates)
        texts.append(f"{estimates_text(estimates)}\n{design.lack_of_practice}".rstrip())
        paths += [f"Page: {folder.path / name}.html", f"Table: {folder.path / name}.csv"]
    if any(part.targets for part in design.study.parts.values()):
        texts.append(checks_text(write_checks(design, folder)))
        paths.append(f"Checks: {folder.path / name}_checks.csv")
    for cell, job in design.cells.items():
        if cell.seed == 0 and isinstance(job.walker, Training) and job.walker.tuning:
            path = folder.path / (re.sub(r"\W+", "_", f"{name} {cell.part} {cell.case}") + "_tuned.toml")
            write_file(path, folder.of_tuning(job.walker.tuning.key).read_bytes())
            paths.append(f"Tuned controller: {path}")
    return "\n\n".join([*texts, "\n".join(paths)])


def write_checks(design: Design, folder: StudyFolder) -> pd.DataFrame:
    """Write a study's table of checks as NAME_checks.csv, and return it."""
    checks = table_of_checks(design, folder)
    write_csv(folder.path / f"{design.study.name}_checks.csv", checks)
    return checks


def write_calibration(design: Design, folder: StudyFolder) -> str:
    """Write the checks, and their main columns as calibration.csv, and return what to print of them."""
    checks = write_checks(design, folder)
    table = with_short_units(checks).rename(columns={"value": "walker", "by_umberger": "umberger"})
    path = folder.path / "calibration.csv"
    write_csv(path, table[["check", "unit", "walker", "low", "high", "people", "umberger", "met"]])
    return f"{checks_text(checks)} Table: {path}"


def table_of_estimates(design: Design, folder: StudyFolder) -> pd.DataFrame:
    """Return each condition's levels, and its changes from its controls and from the first case, with intervals."""
    part = design.study.parts[""]
    first_case = part.cases[0]
    treated, *controls = conditions = part.conditions_of(first_case)
    episodes: dict[tuple[str, str, bool], list[pd.DataFrame]] = {}  # a table for each seed
    for cell, job in design.cells.items():
        episodes.setdefault((cell.case, cell.condition, cell.unseen), []).append(job.episodes(folder))
    rows = []
    for case in part.cases:
        for unseen in (True, False) if part.training_patients else (True,):
            of_case = {condition: episodes[case.name, condition, unseen] for condition in conditions}
            measures = {f"{treated}_vs_{control}": changes(of_case[treated], of_case[control]) for control in controls}
            measures |= {condition: levels(tables) for condition, tables in of_case.items()}
            if not unseen:
                measures[GAP] = gaps(episodes[case.name, treated, True], of_case[treated])
            elif case is not first_case:
                measures[FIRST_CASE] = changes(of_case[treated], episodes[first_case.name, treated, True])
            for measure, estimates in measures.items():
                patients = "unseen" if unseen or measure == GAP else "training"
                rows += [{"case": case.name, "measure": measure, "patients": patients} | row for row in estimates]
    return pd.DataFrame(rows, columns=COLUMNS)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a ' before it."""
    inert = table.map(lambda cell: re.sub(r"^(?=[=+\-@\t\r])", "'", cell) if isinstance(cell, str) else cell)
    write_file(path, inert.to_csv(index=False, float_format="%.5g", lineterminator="\n"))


def _write_page(design: Design, folder: StudyFolder, estimates: pd.DataFrame) -> None:
    """Write the page, and if it draws a condition's gait, each case's clinical signs as NAME_signs.csv."""
    name, part, jobs = design.study.name, design.study.parts[""], design.cells.values()
    sizes = {(job.setup.config.evaluation.episodes, round(job.setup.judged_s, 1)) for job in jobs}
    budgets = sorted({job.plan.samples for job in design.walkers})
    facts = [
        ", ".join(dict.fromkeys(job.setup.model.name for job in jobs)),
        f"{' or '.join(f'{budget:,}' for budget in budgets)} samples a walker" if budgets else "no retraining",
        " or ".join(f"{counted(count, 'episode')} of {seconds:g} s" for count, seconds in sorted(sizes)),
    ]
    about = f"{'; '.join(facts)}. {design.recipe_in_words()} {design.lack_of_practice}".rstrip()

    gaits, colours = [], cycle(RUN_COLOURS)
    for cell, job in design.cells.items():
        if cell.condition == part.gait and cell.seed == 0 and cell.unseen:
            gaits.append(read_gait(Run(folder.of_evaluation(job.key)), cell.condition, cell.case, next(colours)))
    signs = {gait.label: gait.tables["clinical_signs"] for gait in gaits if "clinical_signs" in gait.tables}
    if signs:
        write_csv(folder.path / f"{name}_signs.csv", pd.concat(signs, names=["case"]).reset_index())
    write_study(folder.path / f"{name}.html", estimates, part.question, about, gaits[: len(RUN_COLOURS)])
