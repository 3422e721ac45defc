"""The section of a run's report that sets the walkers against the patient's own measured gait."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from exo.analysis.measured import measured_curves
from exo.recording.run import Run
from exo.viz.cells import Table, number
from exo.viz.figures.patient import patient_figure
from exo.viz.gait import Gait
from exo.viz.report.page import Page
from exo.viz.style import COLOURS, LABELS

ROWS = {"angle": ("Angles, ° RMS", 1), "moment": ("Moments, Nm/kg RMS", 2)}
"""The heading and the decimals of each kind of curve."""
DRIFT = (
    "Over the hips, knees and ankles. The hold on the patient's gait loosens equally in every condition, so that a "
    "device can change it. The figure with no device is how far the walker drifted by itself. Moments are not imitated."
)


def add_patients_gait(page: Page, run: Run, summary: Mapping[str, Any], gaits: Mapping[str, Gait]) -> None:
    """Add the section to a page, unless the run did not start from a patient's own gait."""
    measured = measured_curves(run.metadata(run.conditions[-1]))
    if measured.columns.empty:
        return
    section = page.add_section("The patient's own gait")
    caption = "Each leg is over its own cycle. Moments are net, and positive in flexion and dorsiflexion."
    page.add_figure("patient", partial(patient_figure, measured, list(gaits.values())), "", caption)
    errors = summary.get("from_the_patient", {})
    rows = {
        heading: [number((of_condition or {}).get(kind), decimals) for of_condition in errors.values()]
        for kind, (heading, decimals) in ROWS.items()
        if any(kind in (of_condition or {}) for of_condition in errors.values())
    }
    if rows:
        labels, colours = [LABELS[name] for name in errors], [COLOURS[name] for name in errors]
        section.parts.append(Table("Distance from the patient", labels, rows, DRIFT, colours))
