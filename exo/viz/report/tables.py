"""The report's tables, as text in rows and columns. The page escapes it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from exo.analysis.comparison import NET_BY_MODEL
from exo.analysis.proportions import to_whole_percent
from exo.analysis.sizing import BATTERY_WH_KG
from exo.config.settings import dotted
from exo.viz.gait import Gait
from exo.viz.labels import OUTCOMES, WORDING, pair_title, split_side, title

MISSING = "–"
BY_MODEL = {NET_BY_MODEL["work"]: "Net power by the work model", NET_BY_MODEL["umberger"]: "Net power by Umberger's"}


@dataclass(frozen=True)
class Table:
    heading: str
    columns: Sequence[str]
    rows: Mapping[str, Sequence[str]]
    caption: str = ""
    colours: Sequence[str] = ()
    """Of the columns, where they stand for conditions or runs."""
    marked: Collection[tuple[str, int]] = ()
    """The row and column of each cell to draw the eye to."""
    prose: bool = False
    """Its cells are sentences, and not figures."""


def number(value: float | None, decimals: int, scale: float = 1, sign: str = "") -> str:
    if value is None or pd.isna(value):
        return MISSING
    return f"{round(scale * value, decimals) + 0:{sign}.{decimals}f}".replace("-", "−")


def change(pair: Mapping[str, Any], key: str) -> tuple[str, str]:
    """A comparison's difference in percent, and its interval if that is over training seeds."""
    if not (found := pair.get(key)):
        return MISSING, ""
    value, low, high = (number(found[part], 1, sign="+") for part in ("percent", "percent_low", "percent_high"))
    return f"{value}%", f"{low} to {high}" * (pair.get("over") == "seeds")


def families_table(families: pd.DataFrame) -> Table:
    """From `by_family`."""
    rows = {
        title(str(name)): [number(x, 0, sign="+" * ("percent" in str(key))) for key, x in own.items()]
        for name, own in families.iterrows()
    }
    columns = ["Patients", "Upright, no device", "Upright, assisted", "Net energy (%)", "Helped"]
    caption = "Energy is against no device, in those who stayed up both ways. Helped is kept upright, or clearly less."
    return Table("By family", columns, rows, caption)


def conditions_table(
    conditions: Sequence[tuple[str, str, Mapping[str, Any]]], heading: str = "Each condition"
) -> Table:
    """From each name, colour and entry of a summary's `conditions`."""
    found = [figures for *_, figures in conditions]
    rows = {
        f"{name} ({unit})": [_within(own.get(key), own.get("intervals", {}).get(key), decimals) for own in found]
        for key, (name, unit, decimals) in OUTCOMES.items()
    }
    rows |= {f"{name} (W/kg)": [number(own.get(key), 2) for own in found] for key, name in BY_MODEL.items()}
    rows["At rest (W/kg)"] = [number(own.get("resting_w_kg"), 2) for own in found]
    rows["Falls"] = [f"{own['falls']} of {own['episodes']}" if "falls" in own else MISSING for own in found]
    rows["Upright (% of episodes)"] = [_upright(own) for own in found]
    rows["Mass with device (kg)"] = [number(own.get("mass_kg"), 1) for own in found]
    rows["Training (million samples)"] = [number(own.get("samples"), 2, 1e-6) for own in found]
    for key, (name, decimals, scale) in WORDING["device"].items():
        rows[name] = [number((own.get("device") or {}).get(key), decimals, scale) for own in found]
    caption = (
        "Means leave out the start-up and the episodes that fell. Net metabolic power leaves out that at rest: "
        "quiet standing with no device, or basal power for a walker that cannot stand. Effort is mean squared "
        "activation, which the reward trains: it is not energy."
    )
    if any("intervals" in own for own in found):
        caption += " Beneath a figure is its 95% interval over training seeds."
    if any("upright_low" in own and "intervals" not in own for own in found):
        caption += " With one training, the range beneath Upright is what so few episodes leave open (Wilson, 95%)."
    known = {name: cells for name, cells in rows.items() if set(cells) != {MISSING}}
    return Table(heading, [name for name, *_ in conditions], known, caption, [colour for _, colour, _ in conditions])


def differences_table(pairs: Mapping[str, Mapping[str, Any]]) -> Table:
    found = pairs.values()
    rows = {name: ["\n".join(change(pair, key)).strip() for pair in found] for key, (name, *_) in OUTCOMES.items()}
    for key, name in BY_MODEL.items():
        if any(key in pair for pair in found):
            rows[name] = ["\n".join(change(pair, key)).strip() for pair in found]
    rows["Upright (percentage points)"] = [
        _within(pair.get("upright_difference"), _upright_ends(pair) * (pair.get("over") == "seeds"), 0, 100, "+")
        for pair in found
    ]
    for key, name in WORDING["episode_counts"].items():
        rows[name] = [str(pair.get(key, MISSING)) for pair in found]
    rows["Speeds within 3%"] = [
        ("yes" if pair.get("speed_matched") else "NO") if pair.get("speed_m_s") else MISSING for pair in found
    ]
    caption = "Beneath a change is its 95% interval." * any(pair.get("over") == "seeds" for pair in found)
    return Table("Differences", [pair_title(name) for name in pairs], rows, caption)


def _within(value: float | None, ends: Sequence[float] | None, decimals: int, scale: float = 1, sign: str = "") -> str:
    beneath = " to ".join(number(end, decimals, scale, sign) for end in ends or ())
    return f"{number(value, decimals, scale, sign)}\n{beneath}".strip()


def _upright(figures: Mapping[str, Any]) -> str:
    share = figures.get("upright")
    return _within(share and to_whole_percent(share), _upright_ends(figures), 0, 100)


def _upright_ends(figures: Mapping[str, Any]) -> list[float]:
    return [figures[end] for end in ("upright_low", "upright_high") if end in figures]


def sizing_table(sizing: pd.DataFrame) -> Table:
    known = {key: own for key, own in WORDING["sizing"].items() if sizing[key].notna().any()}
    rows = {name: [number(value, decimals) for value in sizing[key]] for key, (name, decimals) in known.items()}
    caption = (
        f"At the gear's output. An hour's walk takes {sizing.battery_kg_an_hour.sum():.2f} kg of battery in all, at "
        f"{BATTERY_WH_KG:g} Wh/kg, with nothing won back from braking and nothing for the electronics."
    )
    if sizing.heat_w.isna().any():
        caption += (
            " A motor with no drive in the device's file has no losses or rating, so its battery is a lower bound."
        )
    if hot := list(sizing.index[sizing.heat_percent_of_rating > 100]):
        caption = f"Too hot for a long walk: {', '.join(map(title, hot)).lower()}. {caption}"
    return Table("Sizing", list(map(title, sizing.index)), rows, caption)


def gait_tables(gaits: Sequence[Gait]) -> list[Table]:
    """The tables that at least one of the conditions has figures for."""
    labels, colours, tables = [gait.label for gait in gaits], [gait.colour for gait in gaits], []
    for table in WORDING["gait_tables"]:
        listed = table.get("rows") or _every_row(gaits, table["analysis"], table["cell"])
        rows = {name: [_cell(gait, *source) for gait in gaits] for name, *source in listed}
        if any(set(cells) != {MISSING} for cells in rows.values()):
            tables.append(Table(table["heading"], labels, rows, table["caption"], colours))
    return tables


def _every_row(gaits: Sequence[Gait], analysis: str, cell: str) -> list[tuple[str, ...]]:
    """In the recording's order, with each left row brought just above its right."""
    names = dict.fromkeys(name for gait in gaits if analysis in gait.tables for name in gait.tables[analysis].index)
    sideless = [split_side(name)[0] for name in names]
    ordered = sorted(names, key=lambda name: (sideless.index(split_side(name)[0]), name))
    return [(title(name), analysis, name, cell) for name in ordered]


def _cell(gait: Gait, analysis: str, row: str, cell: str) -> str:
    """`cell`, with the row's figure in the place of each {COLUMN:DECIMALS}."""
    table = gait.tables.get(analysis)
    if table is None or row not in table.index:
        return MISSING
    return re.sub(r"{(\w+):(\d)}", lambda field: number(table.at[row, field[1]], int(field[2])), cell)


def flat_settings(settings: Mapping[str, Any]) -> dict[str, str]:
    return {name: " ".join(map(str, x)) if isinstance(x, list) else str(x) for name, x in dotted(settings).items()}


def device_keys(about: Mapping[str, Any]) -> dict[str, Any]:
    """From a recording's metadata, with the device's parts numbered from 1."""
    tables = about.get("device") or {}
    return {name: dict(enumerate(own, 1)) if isinstance(own, list) else own for name, own in tables.items()}
