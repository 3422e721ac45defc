"""An experiment's file in an earlier form, such as one with `[conditions]` and `results`, as one of today's."""

from collections.abc import Mapping
from typing import Any

from exo.errors import ExoError, unknown

MEASURES_OF_UNITS = {"%": "net_power", "W/kg": "net_power", "J/kg/m": "net_cost", "steps/min": "cadence_steps_min"}
"""What a result was of, if it named no measure."""
UNITS_OF_MEASURES = {
    "net_power": "W/kg",
    "net_cost": "J/kg/m",
    "_steps_min": "steps/min",
    "_m": "m",
    "_deg": "deg",
    "_w_kg": "W/kg",
    "_j_kg": "J/kg",
    "_n_s": "N s",
    "propulsion_percent": "% of both legs'",
    "_percent": "% of the cycle",
}
"""The unit that a result could state for a measure, by how the measure's name ends."""


def upgraded_experiment(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return the tables of an experiment's file with cases and targets. Those of such a file stay as they are."""
    table = dict(table)
    if "results" not in table:
        return table
    if "samples" in table:
        table["practice"] = table.pop("samples")
    cases = table.pop("conditions", {})
    if isinstance(cases, dict):
        cases = {name: _renamed(case, "samples", "practice") for name, case in cases.items()}
    targets = [_of_result(result) for result in _entries(table, "results", ("condition", "people", "source"))]
    for order in _entries(table, "orders", ("says", "among", "cheapest")):
        among, cheapest = (_as_list(order.pop(key)) for key in ("among", "cheapest"))
        others = [name for name in among if name not in cheapest] or among
        targets.append({"name": order.pop("says"), "case": cheapest, "against": others, "combine": "least"} | order)
        targets[-1]["high"] = 0
    for alike in _entries(table, "alike", ("says", "among", "within")):
        target = {"name": alike.pop("says"), "case": alike.pop("among"), "high": alike.pop("within")}
        targets.append(target | {"against": "", "combine": "range", "measure": "net_cost"} | alike)
    return table | {"cases": cases, "targets": targets}


def without_fixed_set(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a file's tables without the key `fixed` of its results. Every change in energy now counts in the aims."""
    table = dict(table)
    for key in ("results", "targets"):
        if isinstance(table.get(key), list):
            table[key] = [_without(entry, "fixed") for entry in table[key]]
    return table


def _of_result(result: dict[str, Any]) -> dict[str, Any]:
    """Return a result as a target. Its unit could choose its measure, or repeat that measure's own."""
    target = {"case": result.pop("condition")} | result
    measure = target.pop("measure", "")
    unit = str(target.pop("unit", "") or ("" if measure else "%"))
    if not measure:
        if unit not in MEASURES_OF_UNITS:
            raise unknown("unit of a result with no measure:", unit, MEASURES_OF_UNITS)
        measure = MEASURES_OF_UNITS[unit]
    elif unit not in ("", "%"):
        units = [its_unit for ending, its_unit in UNITS_OF_MEASURES.items() if str(measure).endswith(ending)][:1]
        if target.get("side") == "asymmetry":
            units = ["% of the legs' mean"]
        if units and unit not in units:
            raise unknown(f"unit of {measure}:", unit, ["%", *units])
    target["measure"] = measure
    if unit == "%":
        target["unit"] = "%"
    return target


def _entries(table: dict[str, Any], key: str, needed: tuple[str, ...]) -> list[dict[str, Any]]:
    """Take a list of tables out of the file's, and return a copy of each."""
    entries = _as_list(table.pop(key, []))
    for entry in entries:
        if not isinstance(entry, dict) or not entry.keys() >= set(needed):
            raise ExoError(f"{key} has {entry!r}, but each must be a table with {', '.join(needed)}.")
    return [dict(entry) for entry in entries]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _without(table: Any, unwanted: str) -> Any:
    return {key: value for key, value in table.items() if key != unwanted} if isinstance(table, dict) else table


def _renamed(table: Any, old: str, new: str) -> Any:
    if not isinstance(table, dict):
        return table
    return {(new if key == old else key): value for key, value in table.items()}
