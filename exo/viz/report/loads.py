"""The section of a run's report that gives each condition's peak joint loads."""

from collections.abc import Mapping
from typing import Any

from exo.analysis.steady import SIDES
from exo.viz.cells import MISSING, Table, number
from exo.viz.labels import Metric
from exo.viz.report.page import Page
from exo.viz.style import COLOURS, LABELS

PEAKS = {
    "hip_bw": Metric("Hip load", "body weights", 2),
    "knee_bw": Metric("Knee load", "body weights", 2),
    "knee_medial_bw": Metric("Knee load, medial side", "body weights", 2),
    "ankle_bw": Metric("Ankle load", "body weights", 2),
    "knee_adduction_nm_kg": Metric("Knee adduction moment", "Nm/kg", 2),
    "hip_moment_nm_kg": Metric("Hip extension moment", "Nm/kg", 2),
    "knee_moment_nm_kg": Metric("Knee extension moment", "Nm/kg", 2),
    "ankle_moment_nm_kg": Metric("Plantarflexion moment", "Nm/kg", 2),
    "knee_flexion_deg": Metric("Knee flexion", "°", 0),
}
"""How each peak of a summary's `peaks` is written."""
CAPTION = (
    "Left / right. Each is the peak of the mean gait cycle, or where there is no cycle, the mean of each episode's "
    "peak. Moments include passive tissue and the device. Muscles were not fitted to implants' forces, so judge a "
    "load against the other conditions' more than by its size."
)


def add_loads(page: Page, summary: Mapping[str, Any]) -> None:
    """Add the section of peak loads to a page, unless no condition has any."""
    peaks = summary.get("peaks", {})
    if not any(of_condition and of_condition["knee_bw"]["left"] is not None for of_condition in peaks.values()):
        return
    rows = {
        f"{metric.name} ({metric.unit})": [_cell(of_condition, name, metric) for of_condition in peaks.values()]
        for name, metric in PEAKS.items()
    }
    if "seat" in summary.get("activity", {}):
        rows["Time to rise (s)"] = [number(peak and peak["rise_s"]["left"], 2) for peak in peaks.values()]
    labels, colours = [LABELS[name] for name in peaks], [COLOURS[name] for name in peaks]
    page.add_section("Joint loads").parts.append(Table("Peaks", labels, rows, CAPTION, colours))


def _cell(peaks: Mapping[str, Any] | None, name: str, metric: Metric) -> str:
    if not peaks:
        return MISSING
    return "\N{NO-BREAK SPACE}/ ".join(number(peaks[name][side], metric.decimals) for side in SIDES.values())
