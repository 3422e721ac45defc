"""A run's report: what was simulated, the verdict, outcomes, falls, the saving, gait, training and settings."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from exo.analysis.patients import by_family, by_patient
from exo.analysis.saving import saving_by_muscle
from exo.config.machine import usual_cores
from exo.errors import ExoError, unknown
from exo.files import replacing
from exo.recording.provenance import noting
from exo.recording.run import Run
from exo.viz.figures.curves import LAYOUTS, gait_figure
from exo.viz.figures.learning import reward_figure, terms_figure
from exo.viz.figures.motors import motors_figure
from exo.viz.figures.outcome import outcome_figure
from exo.viz.figures.saving import cycle_figure, largest_shares, muscles_figure, muscles_table
from exo.viz.gait import Gait, read_gaits
from exo.viz.impairment import changed_muscles, weak_sides
from exo.viz.labels import pair_title
from exo.viz.report.clinical import add_falls, add_outcomes, is_impaired
from exo.viz.report.page import Page, page_at
from exo.viz.report.simulated import what_was_simulated
from exo.viz.report.tables import (
    Table,
    conditions_table,
    device_keys,
    differences_table,
    families_table,
    flat_settings,
    sizing_table,
)
from exo.viz.report.verdict import MAIN_PAIR, basis_of_changes, describe_evaluation, seed_count, verdict
from exo.viz.style import COLOURS, LABELS


def write_report(run: Run, out: str | os.PathLike[str] | None = None, filmstrip: bool = True) -> Path:
    """Write `report.html` and `figures/` in the run's folder, or `out` and a folder NAME_figures beside it."""
    with noting() as edited:
        run.check_whole()
    page = Page(run.paths.report, run.paths.figures) if out is None else page_at(out)
    cores = min(run.settings.get("threads") or usual_cores(), usual_cores())
    summary, training, gaits = run.summary, run.training, read_gaits(run, cores=cores)
    pairs, first = summary.get("comparison") or {}, ["This is of the first training seed."] * (seed_count(summary) > 1)

    if impaired := is_impaired(run):
        add_outcomes(page, run, summary)
    add_falls(page, run, summary)

    if "clinic" in run.model and "assisted" in run.conditions:
        page.section("How each family fared", *first).parts.append(families_table(by_family(by_patient(run))))

    outcome = page.section("Outcome")
    page.add_figure("outcome", lambda: _outcome(pairs), "What changed", basis_of_changes(summary))
    columns = [(LABELS[name], COLOURS[name], summary["conditions"].get(name, {})) for name in run.conditions]
    outcome.parts.append(conditions_table(columns))
    outcome.folded += [differences_table(pairs)] if pairs else []
    if pairs.get(MAIN_PAIR, {}).get("episodes") and {"assisted", "unassisted"} <= gaits.keys():
        _add_saving(page, run, gaits, first)

    if "assisted" in gaits and "motor_sizing" in (assisted := gaits["assisted"]).tables:
        motors = page.section("Motors", *first)
        loop = "Torque and speed are positive in flexion, so a motor drives in the upper right and the lower left."
        page.add_figure("motors", lambda: motors_figure(assisted), "Torque against speed", loop)
        motors.parts.append(sizing_table(assisted.tables["motor_sizing"]))

    if not impaired:
        add_outcomes(page, run, summary)
    page.add_gait(list(gaits.values()), *first)

    if not training.empty:
        page.section("Training", *first)
        bounds = "Reward cannot leave 0 to 1. The band spans the bodies of a batch, by each one's mean reward a step."
        page.add_figure("reward", lambda: reward_figure(training), "Reward in each stage", bounds)
        samples = "Samples count from each stage's start."
        page.add_figure("reward_terms", lambda: terms_figure(training), "Terms of the reward", samples)
    if filmstrip:
        _add_filmstrip(page, run)
    page.section("Settings").folded += _settings(run)
    return page.write(
        cores,
        title=summary.get("description") or run.model.get("description") or summary["model"],
        subtitle=f"The model {summary['model']}: {describe_evaluation(summary)}",
        facts=what_was_simulated(run),
        notes=[*run.provenance["notes"], *edited],
        verdicts=[verdict(summary)],
    )


def plot(run: Run, name: str, conditions: Sequence[str] | None = None, against_time: bool = False) -> Figure:
    """One of the report's figures, by its file's name, for a notebook or to edit. Nothing is written."""
    others = {
        "outcome": lambda: _outcome(run.summary["comparison"]),
        "saving_by_muscle": lambda: muscles_figure(saving_by_muscle(run), weak_sides(run, "assisted")),
        "saving_over_cycle": lambda: cycle_figure(read_gaits(run)),
        "motors": lambda: motors_figure(read_gaits(run, ["assisted"])["assisted"]),
        "reward": lambda: reward_figure(run.training),
        "reward_terms": lambda: terms_figure(run.training),
    }
    if name not in LAYOUTS and name not in others:
        raise unknown("figure", name, [*LAYOUTS, *others])
    gaits = list(read_gaits(run, conditions).values()) if name in LAYOUTS else []
    figure = gait_figure(LAYOUTS[name], gaits, against_time) if name in LAYOUTS else others[name]()
    if figure is None:
        reasons = [note for gait in gaits for note in gait.notes]
        raise ExoError(" ".join([f"{run.folder} has nothing to draw in {name}.", *dict.fromkeys(reasons)]))
    return figure


def _outcome(pairs: dict[str, Any]) -> Figure | None:
    titles = {name: pair_title(name).replace(" against", "\nagainst") for name in pairs}
    return outcome_figure([(titles[name], COLOURS[name.split("_vs_")[0]], pair) for name, pair in pairs.items()])


def _add_saving(page: Page, run: Run, gaits: dict[str, Gait], first: list[str]) -> None:
    section, saving = page.section("Saving"), saving_by_muscle(run)
    by_muscle = f"No device less assisted, so a bar to the left is a muscle that spends more. {largest_shares(saving)}"
    weak = gaits["assisted"].weak
    page.add_figure("saving_by_muscle", lambda: muscles_figure(saving, weak), "By muscle", by_muscle)
    over_cycle = "Each leg's muscles together, from its own heel strike. Below 0, the device costs more than it saves."
    over_cycle = " ".join([over_cycle, *first])
    page.add_figure("saving_over_cycle", lambda: cycle_figure(gaits), "Over the gait cycle", over_cycle)
    section.folded.append(muscles_table(saving))


def _add_filmstrip(page: Page, run: Run) -> None:
    def draw() -> list[Path]:
        from exo.viz.figures.filmstrip import filmstrip  # it alone needs the body, and so MuJoCo

        image = Image.fromarray(filmstrip(run))
        with replacing(path := page.figures / "filmstrip.png") as scratch:
            image.save(scratch, compress_level=3)
        return [path]

    page.section("Filmstrip")
    page.add_picture(draw, "", "", excuse="There is no filmstrip.")


def _settings(run: Run) -> list[Table]:
    about = run.metadata(run.conditions[-1])
    changed = {name: f"{f0:g}" for name, f0 in changed_muscles(run, run.conditions[-1])["f0"].items()}
    contents = {
        "Muscles whose strength is changed (fraction of f0)": changed,
        "What each patient is drawn from": run.model.get("distribution") or run.model.get("clinic", {}),
        "Every setting": run.settings,
        "The device's file": device_keys(about),
        "Versions": {key: about[key] for key in ("model_hash",) if key in about} | about.get("versions", {}),
    }
    for number, software in enumerate(run.provenance["software"]):
        heading = f"Commit and packages{f', after change {number}' * bool(number)}"
        contents[heading] = software | {"commit": software["commit"] or "not known"}
    rows = {heading: {name: [text] for name, text in flat_settings(own).items()} for heading, own in contents.items()}
    return [Table(heading, [], own) for heading, own in rows.items() if own]
