"""Write the report of one run, or draw a single figure from it.

The report says what was simulated and gives the verdict. Its sections then show the clinical outcomes, any falls, the
changes between conditions, the joints' loads, the saving, the motors, their faults, the gait, the training and the
settings.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from exo.analysis.faults import SITUATIONS, Faults, faults_in_words
from exo.analysis.measured import measured_curves
from exo.analysis.patients import by_family, by_patient
from exo.analysis.saving import saving_by_muscle
from exo.config.machine import usual_cores
from exo.errors import ExoError, unknown
from exo.files import replacing
from exo.recording.provenance import noting
from exo.recording.run import Run
from exo.viz.cells import Table, number
from exo.viz.figures.curves import LAYOUTS, gait_figure
from exo.viz.figures.learning import reward_figure, terms_figure
from exo.viz.figures.motors import motors_figure
from exo.viz.figures.outcome import Panel, outcome_figure
from exo.viz.figures.patient import patient_figure
from exo.viz.figures.saving import cycle_figure, largest_shares, muscles_figure, muscles_table
from exo.viz.gait import Gait, read_gaits
from exo.viz.impairment import changed_muscles, weak_sides
from exo.viz.labels import pair_title
from exo.viz.report.clinical import add_outcomes, is_impaired
from exo.viz.report.falls import add_falls
from exo.viz.report.loads import add_loads
from exo.viz.report.page import Page, page_at
from exo.viz.report.patient import add_patients_gait
from exo.viz.report.simulated import what_was_simulated
from exo.viz.report.tables import (
    conditions_table,
    device_settings,
    differences_table,
    families_table,
    flat_settings,
    sizing_table,
)
from exo.viz.report.verdict import MAIN_PAIR, basis_of_changes, describe_evaluation, seed_count, verdict_card
from exo.viz.style import COLOURS, LABELS


def write_report(
    run: Run, out: str | os.PathLike[str] | None = None, filmstrip: bool = True, gaits: dict[str, Gait] | None = None
) -> Path:
    """Write a run's report and its figures, and return the path of the report.

    Args:
        run: A finished run.
        out: The page to write, as NAME.html. Its figures go in the folder NAME_figures beside it. If this is None, they
            are `report.html` and `figures/` in the run's folder.
        filmstrip: Whether to include pictures of the walker, which need MuJoCo and take the longest to draw.
        gaits: What `read_gaits` returns for the run, if the caller has read it already.
    """
    with noting() as edit_warnings:
        run.check_whole()
    page = Page(run.paths.report, run.paths.figures) if out is None else page_at(out)
    cores = min(run.settings.get("threads") or usual_cores(), usual_cores())
    summary = run.summary
    training = run.training
    gaits = gaits or read_gaits(run, cores=cores)
    # The summary covers every training seed, but the recordings and the log in the run's own folder are of the first.
    seed_notes = ["This is of the first training seed."] if seed_count(summary) > 1 else []

    # A patient's report leads with the clinical outcomes. In a healthy walker's they come later.
    impaired = is_impaired(run)
    if impaired:
        add_outcomes(page, run, summary)
    add_patients_gait(page, run, summary, gaits)
    add_falls(page, run, summary)
    if "family" in run.model.get("population", {}) and "assisted" in run.conditions:
        section = page.add_section("How each family fared", *seed_notes)
        section.parts.append(families_table(by_family(by_patient(run))))
    _add_comparison(page, run, summary)
    add_loads(page, summary)
    episodes_finished_by_both = (summary.get("comparison") or {}).get(MAIN_PAIR, {}).get("episodes")
    patterns = summary.get("activity", {}).get("patterns", {})
    at_one_pace = patterns.get("assisted") == patterns.get("unassisted")  # or their muscles' powers do not compare
    if episodes_finished_by_both and at_one_pace and "assisted" in gaits and "unassisted" in gaits:
        _add_saving(page, run, gaits, seed_notes)
    if "assisted" in gaits and "motor_sizing" in gaits["assisted"].tables:
        _add_motors(page, gaits["assisted"], seed_notes)
    if "faults" in summary:
        _add_faults(page, summary["faults"])
    if not impaired:
        add_outcomes(page, run, summary)
    page.add_gait(list(gaits.values()), *seed_notes)
    if not training.empty:
        _add_training(page, training, seed_notes)
    if filmstrip:
        _add_filmstrip(page, run)
    _add_settings(page, run)
    return page.write(
        title=summary.get("description") or run.model.get("description") or summary["model"],
        subtitle=f"The model {summary['model']}: {describe_evaluation(summary)}",
        facts=what_was_simulated(run),
        notes=[*run.provenance["notes"], *edit_warnings],
        verdicts=[verdict_card(summary)],
        cores=cores,
    )


def plot(run: Run, name: str, conditions: Sequence[str] | None = None, against_time: bool = False) -> Figure:
    """Return one of the report's figures, to show in a notebook or to edit. Nothing is written.

    Args:
        run: A finished run.
        name: The name of the figure's file in the run's `figures/`, such as "angles", "moments" or "reward".
        conditions: For a gait figure, the conditions to draw. None draws them all.
        against_time: For a gait figure, whether to draw the longest episode instead of the mean gait cycle.

    Raises:
        ExoError: If there is no figure of that name, or the run has nothing to draw in it.
    """
    other_figures: dict[str, Callable[[], Figure | None]] = {
        "outcome": lambda: _comparison_figure(run.summary["comparison"]),
        "saving_by_muscle": lambda: muscles_figure(saving_by_muscle(run), weak_sides(run, "assisted")),
        "saving_over_cycle": lambda: cycle_figure(read_gaits(run)),
        "motors": lambda: motors_figure(read_gaits(run, ["assisted"])["assisted"]),
        "patient": lambda: patient_figure(
            measured_curves(run.metadata(run.conditions[-1])), list(read_gaits(run, conditions).values())
        ),
        "reward": lambda: reward_figure(run.training),
        "reward_terms": lambda: terms_figure(run.training),
    }
    reasons = []
    if name in LAYOUTS:
        gaits = list(read_gaits(run, conditions).values())
        reasons = [note for gait in gaits for note in gait.notes]
        figure = gait_figure(LAYOUTS[name], gaits, against_time)
    elif name in other_figures:
        figure = other_figures[name]()
    else:
        raise unknown("figure", name, [*LAYOUTS, *other_figures])
    if figure is None:
        raise ExoError(" ".join([f"{run.folder} has nothing to draw in {name}.", *dict.fromkeys(reasons)]))
    return figure


def _comparison_figure(comparisons: dict[str, Any]) -> Figure | None:
    """Return the forest plot of a summary's `comparison`, with each pair in the colour of its first condition."""
    panels = []
    for pair, comparison in comparisons.items():
        heading = pair_title(pair).replace(" against", "\nagainst")
        first_condition = pair.split("_vs_")[0]
        panels.append(Panel(heading, COLOURS[first_condition], comparison))
    return outcome_figure(panels)


def _add_comparison(page: Page, run: Run, summary: dict[str, Any]) -> None:
    """Add the section that gives each condition's results and the changes between them."""
    comparisons = summary.get("comparison") or {}
    section = page.add_section("Outcome")
    page.add_figure("outcome", partial(_comparison_figure, comparisons), "What changed", basis_of_changes(summary))
    columns = [(LABELS[name], COLOURS[name], summary["conditions"].get(name, {})) for name in run.conditions]
    section.parts.append(conditions_table(columns))
    if comparisons:
        section.folded.append(differences_table(comparisons))


def _add_saving(page: Page, run: Run, gaits: dict[str, Gait], seed_notes: list[str]) -> None:
    """Add the section that shows which muscles the device relieves, and when in the gait cycle."""
    section = page.add_section("Saving")
    saving = saving_by_muscle(run)
    caption = f"No device less assisted, so a bar to the left is a muscle that spends more. {largest_shares(saving)}"
    page.add_figure("saving_by_muscle", partial(muscles_figure, saving, gaits["assisted"].weak), "By muscle", caption)
    caption = "Each leg's muscles together, from its own heel strike. Below 0, the device costs more than it saves."
    caption = " ".join([caption, *seed_notes])
    page.add_figure("saving_over_cycle", partial(cycle_figure, gaits), "Over the gait cycle", caption)
    section.folded.append(muscles_table(saving))


def _add_motors(page: Page, assisted: Gait, seed_notes: list[str]) -> None:
    """Add the section that shows what each motor had to deliver."""
    section = page.add_section("Motors", *seed_notes)
    caption = "Torque and speed are positive in flexion, so a motor drives in the upper right and the lower left."
    page.add_figure("motors", partial(motors_figure, assisted), "Torque against speed", caption)
    section.parts.append(sizing_table(assisted.tables["motor_sizing"]))


def _add_faults(page: Page, faults: Faults) -> None:
    """Add the section that says what happens to the wearer when the device fails."""
    rows = {}
    for situation, title in SITUATIONS.items():
        entry = faults[situation]
        change = "" if situation == "no_fault" else number(entry["net_energy_percent"], 0, sign="+")
        rows[title] = [f"{entry['upright']} of {entry['episodes']}", change]
    caption = (
        "The same episodes, on the training kernel. Neither the wearer nor the controller has practised a fault, so "
        "the energy is that of the first seconds after one. The motors stay off once they have cut out."
    )
    section = page.add_section("Faults", faults_in_words(faults))
    section.parts.append(Table("", ["Stays up", "Change in net energy (%)"], rows, caption))


def _add_training(page: Page, training: pd.DataFrame, seed_notes: list[str]) -> None:
    """Add the section of learning curves."""
    page.add_section("Training", *seed_notes)
    caption = "Reward cannot leave 0 to 1. The band spans the bodies of a batch, by each one's mean reward a step."
    page.add_figure("reward", partial(reward_figure, training), "Reward in each stage", caption)
    caption = "Samples count from each stage's start."
    page.add_figure("reward_terms", partial(terms_figure, training), "Terms of the reward", caption)


def _add_filmstrip(page: Page, run: Run) -> None:
    """Add the section with pictures of the walker. If the run's body cannot be read, it holds a note instead."""

    def draw_and_save() -> list[Path]:
        from exo.viz.figures.filmstrip import filmstrip  # Nothing else in a report needs MuJoCo.

        path = page.figures / "filmstrip.png"
        image = Image.fromarray(filmstrip(run))
        with replacing(path) as scratch:
            image.save(scratch, compress_level=1)
        return [path]

    page.add_section("Filmstrip")
    page.add_picture(draw_and_save, heading="", caption="", failure_note="There is no filmstrip.")


def _add_settings(page: Page, run: Run) -> None:
    """Add the section whose folded tables hold all that is needed to repeat the run."""
    last_condition = run.conditions[-1]
    metadata = run.metadata(last_condition)
    changed_f0 = {muscle: f"{f0:g}" for muscle, f0 in changed_muscles(run, last_condition)["f0"].items()}
    model_hash = {"model_hash": metadata["model_hash"]} if "model_hash" in metadata else {}
    settings_by_heading = {
        "Muscles whose strength is changed (fraction of f0)": changed_f0,
        "What each patient is drawn from": run.model.get("population", {}),
        "Every setting": run.settings,
        "The device's file": device_settings(metadata),
        "Versions": model_hash | metadata.get("versions", {}),
    }
    # A run that was resumed with other software has an entry for each change.
    for change, software in enumerate(run.provenance["software"]):
        heading = f"Commit and packages, after change {change}" if change else "Commit and packages"
        settings_by_heading[heading] = software | {"commit": software["commit"] or "not known"}
    section = page.add_section("Settings")
    for heading, settings in settings_by_heading.items():
        rows = {name: [text] for name, text in flat_settings(settings).items()}
        if rows:
            section.folded.append(Table(heading, [], rows))
