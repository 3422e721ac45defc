"""The tables of the reports. Each is plain text in rows and columns, which the page escapes and lays out."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from exo.analysis.comparison import NET_BY_MODEL, PER_LIFT
from exo.analysis.proportions import to_whole_percent
from exo.config.drive import BATTERY_WH_KG
from exo.config.settings import dotted
from exo.viz.cells import MISSING, Table, number
from exo.viz.gait import Gait
from exo.viz.labels import OUTCOMES, WITH_ACTIVITIES, WORDING, pair_title, split_side, title

ENERGY_MODEL_NAMES = {
    NET_BY_MODEL["work"]: "Net power by the work model",
    NET_BY_MODEL["umberger"]: "Net power by Umberger's",
}
"""The heading for net metabolic power by each model of muscle energy, by its key in a summary."""


def percent_change(comparison: Mapping[str, Any], key: str) -> tuple[str, str]:
    """Return one metric's change between two conditions as text, such as "−12.0%", and its 95% interval.

    Args:
        comparison: An entry of a summary's `comparison`, such as `assisted_vs_unassisted`.
        key: The metric's key in the summary.

    Returns:
        The change, or `MISSING` if it is not known, and the interval, or "" unless that is over training seeds.
    """
    change = comparison.get(key)
    if not change:
        return MISSING, ""
    value, low, high = (number(change[part], 1, sign="+") for part in ("percent", "percent_low", "percent_high"))
    interval = f"{low} to {high}" if _is_over_seeds(comparison) else ""
    return f"{value}%", interval


def families_table(families: pd.DataFrame) -> Table:
    """Return the table of how each family of patients, meaning those with one diagnosis, fared with the device.

    Args:
        families: The result of `exo.analysis.patients.by_family`, which has a row for each family.
    """
    signs = ["+" if "percent" in str(column) else "" for column in families.columns]
    rows = {}
    for family, values in families.iterrows():
        rows[title(str(family))] = [number(value, 0, sign=sign) for value, sign in zip(values, signs, strict=True)]
    columns = ["Patients", "Upright, no device", "Upright, assisted", "Net energy (%)", "Helped"]
    caption = "Energy is against no device, in those who stayed up both ways. Helped is kept upright, or clearly less."
    return Table("By family", columns, rows, caption)


def conditions_table(
    conditions: Sequence[tuple[str, str, Mapping[str, Any]]], heading: str = "Each condition"
) -> Table:
    """Return a table with a column for each condition, and a row for each metric that any of them has.

    Args:
        conditions: For each column, its heading, its colour, and the condition's entry of a summary's `conditions`.
        heading: The heading above the table.
    """
    names = [name for name, _, _ in conditions]
    colours = [colour for _, colour, _ in conditions]
    all_results = [results for _, _, results in conditions]
    rows = _as_rows([_condition_cells(results) for results in all_results])
    caption = (
        "Means leave out the start-up and the episodes that fell. Net metabolic power leaves out that at rest: "
        "quiet standing with no device, or basal power for a walker that cannot stand. Effort is mean squared "
        "activation, which the reward trains: it is not energy."
    )
    if any("intervals" in results for results in all_results):
        caption += " Beneath a figure is its 95% interval over training seeds."
    if any("upright_low" in results and "intervals" not in results for results in all_results):
        caption += " With one training, the range beneath Upright is what so few episodes leave open (Wilson, 95%)."
    return Table(heading, names, {name: cells for name, cells in rows.items() if _any_known(cells)}, caption, colours)


def _condition_cells(results: Mapping[str, Any]) -> dict[str, str]:
    """Return one condition's column of `conditions_table`, by the name of each row."""
    cells = {}
    for key, metric in WITH_ACTIVITIES.items():
        interval = results.get("intervals", {}).get(key)
        cells[f"{metric.name} ({metric.unit})"] = _above_interval(results.get(key), interval, metric.decimals)
    for key, name in ENERGY_MODEL_NAMES.items():
        cells[f"{name} (W/kg)"] = number(results.get(key), 2)
    cells["At rest (W/kg)"] = number(results.get("resting_w_kg"), 2)
    cells["Falls"] = f"{results['falls']} of {results['episodes']}" if "falls" in results else MISSING
    upright = results.get("upright")
    if upright:
        upright = to_whole_percent(upright)
    cells["Upright (% of episodes)"] = _above_interval(upright, _upright_interval(results), 0, scale=100)
    cells["Mass with device (kg)"] = number(results.get("mass_kg"), 1)
    cells["Training (million samples)"] = number(results.get("samples"), 2, scale=1e-6)
    device = results.get("device") or {}
    for key, (name, decimals, scale) in WORDING["device"].items():
        cells[name] = number(device.get(key), decimals, scale)
    return cells


def differences_table(comparisons: Mapping[str, Mapping[str, Any]]) -> Table:
    """Return a table with a column for each pair of conditions, and a row for the change in each metric.

    Args:
        comparisons: A summary's `comparison`, whose keys are pairs such as `assisted_vs_unassisted`.
    """
    metric_names = {key: metric.name for key, metric in OUTCOMES.items()}
    for key, name in {PER_LIFT: WITH_ACTIVITIES[PER_LIFT].name, **ENERGY_MODEL_NAMES}.items():
        if any(key in comparison for comparison in comparisons.values()):
            metric_names[key] = name
    rows = _as_rows([_difference_cells(comparison, metric_names) for comparison in comparisons.values()])
    has_intervals = any(_is_over_seeds(comparison) for comparison in comparisons.values())
    caption = "Beneath a change is its 95% interval." if has_intervals else ""
    return Table("Differences", [pair_title(pair) for pair in comparisons], rows, caption)


def _difference_cells(comparison: Mapping[str, Any], metric_names: Mapping[str, str]) -> dict[str, str]:
    """Return one comparison's column of `differences_table`, by the name of each row."""
    cells = {name: "\n".join(percent_change(comparison, key)).strip() for key, name in metric_names.items()}
    interval = _upright_interval(comparison) if _is_over_seeds(comparison) else None
    upright = comparison.get("upright_difference")
    cells["Upright (percentage points)"] = _above_interval(upright, interval, 0, scale=100, sign="+")
    for key, name in WORDING["episode_counts"].items():
        cells[name] = str(comparison.get(key, MISSING))
    if comparison.get("speed_m_s"):
        cells["Speeds within 3%"] = "yes" if comparison.get("speed_matched") else "NO"
    else:
        cells["Speeds within 3%"] = MISSING
    return cells


def _as_rows(columns: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    """Return the cells of each row, given the cells of each column by the names of the rows."""
    rows: dict[str, list[str]] = {}
    for column in columns:
        for name, cell in column.items():
            rows.setdefault(name, []).append(cell)
    return rows


def _any_known(cells: Sequence[str]) -> bool:
    return any(cell != MISSING for cell in cells)


def _is_over_seeds(comparison: Mapping[str, Any]) -> bool:
    """Return whether a comparison's intervals are over training seeds, and not over the episodes of one training."""
    return comparison.get("over") == "seeds"


def _above_interval(
    value: float | None, interval: Sequence[float] | None, decimals: int, scale: float = 1, sign: str = ""
) -> str:
    """Return a number as `number` does, with the two ends of its interval on a second line if it has one."""
    text = number(value, decimals, scale, sign)
    if interval:
        text += "\n" + " to ".join(number(end, decimals, scale, sign) for end in interval)
    return text


def _upright_interval(results: Mapping[str, Any]) -> list[float]:
    """Return the ends of the interval for the share of episodes with no fall, or an empty list if it has none."""
    return [results[end] for end in ("upright_low", "upright_high") if end in results]


def sizing_table(sizing: pd.DataFrame) -> Table:
    """Return the table of what each motor must deliver: its torque, speed, power, heat and battery.

    Args:
        sizing: The result of `exo.analysis.motor_sizing`, which has a row for each motor.
    """
    rows = {}
    for key, (name, decimals) in WORDING["sizing"].items():
        if sizing[key].notna().any():
            rows[name] = [number(value, decimals) for value in sizing[key]]
    caption = (
        f"At the gear's output. An hour's walk takes {sizing.battery_kg_an_hour.sum():.2f} kg of battery in all, at "
        f"{BATTERY_WH_KG:g} Wh/kg, with nothing won back from braking and nothing for the electronics."
    )
    if sizing.heat_w.isna().any():
        caption += (
            " A motor with no drive in the device's file has no losses or rating, so its battery is a lower bound."
        )
    overheated = [title(motor).lower() for motor in sizing.index[sizing.heat_percent_of_rating > 100]]
    if overheated:
        caption = f"Too hot for a long walk: {', '.join(overheated)}. {caption}"
    return Table("Sizing", [title(motor) for motor in sizing.index], rows, caption)


def gait_tables(gaits: Sequence[Gait]) -> list[Table]:
    """Return those gait tables of `data/report.toml` for which any of the conditions has values, a column for each."""
    labels = [gait.label for gait in gaits]
    colours = [gait.colour for gait in gaits]
    tables = []
    for layout in WORDING["gait_tables"]:
        row_layouts = layout.get("rows") or _every_row(gaits, layout["analysis"], layout["cell"])
        rows = {}
        for name, analysis, source_row, template in row_layouts:
            rows[name] = [_gait_cell(gait, analysis, source_row, template) for gait in gaits]
        if any(_any_known(cells) for cells in rows.values()):
            tables.append(Table(layout["heading"], labels, rows, layout["caption"], colours))
    return tables


def _every_row(gaits: Sequence[Gait], analysis: str, template: str) -> list[tuple[str, str, str, str]]:
    """Return the name, analysis, source row and template for every row of one analysis's tables.

    The rows are in the recording's order, except that each left row is brought just above its right row.
    """
    source_rows = [row for gait in gaits if analysis in gait.tables for row in gait.tables[analysis].index]
    by_sideless_name: dict[str, set[str]] = {}
    for row in source_rows:
        by_sideless_name.setdefault(split_side(row)[0], set()).add(row)
    return [(title(row), analysis, row, template) for sides in by_sideless_name.values() for row in sorted(sides)]


def _gait_cell(gait: Gait, analysis: str, source_row: str, template: str) -> str:
    """Return `template` with each {COLUMN:DECIMALS} replaced by that value in one row of an analysis's table."""
    table = gait.tables.get(analysis)
    if table is None or source_row not in table.index:
        return MISSING

    def value_text(placeholder: re.Match[str]) -> str:
        column, decimals = placeholder.groups()
        return number(table.at[source_row, column], int(decimals))

    return re.sub(r"{(\w+):(\d)}", value_text, template)


def flat_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    """Return nested settings as text, by dotted names such as `exo.max_torque`. A list's items are joined by spaces."""
    texts = {}
    for name, value in dotted(settings).items():
        texts[name] = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return texts


def device_settings(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return the device file that a recording's metadata holds, with each list of parts as a table numbered from 1."""
    settings = {}
    for name, value in (metadata.get("device") or {}).items():
        settings[name] = dict(enumerate(value, 1)) if isinstance(value, list) else value
    return settings
