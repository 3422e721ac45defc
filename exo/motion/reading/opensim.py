"""The header of OpenSim's .sto and .mot files."""

import re
from dataclasses import replace
from pathlib import Path

from exo.errors import ExoError
from exo.motion.reading.cells import Row
from exo.motion.reading.table import Table, table_under


def header_end(rows: list[Row]) -> int | None:
    """Which row is `endheader`."""
    return next((index for index, row in enumerate(rows) if row.cells[0].lower() == "endheader"), None)


def storage_table(path: Path, rows: list[Row], end: int) -> tuple[Table, dict[str, str]]:
    """The table and the header of a file whose `endheader` is `rows[end]`."""
    header, prose = {}, []
    for row in rows[:end]:
        line = " ".join(row.cells).strip()
        if entry := re.fullmatch(r"(\w+)\s*=\s*(.*)", line) or re.fullmatch(r"(datarows|datacolumns)\s+(\d+)", line):
            header[entry[1]] = entry[2]
        else:
            prose.append(line)
    header["description"] = "\n".join(prose)
    if end + 1 == len(rows):
        raise ExoError(f"{path} is cut short: nothing follows 'endheader' on line {rows[end].line}.")
    number, labels = rows[end + 1]
    if len(labels) == 1:  # labels parted by spaces over numbers parted by tabs
        labels = labels[0].split()
    table = table_under(path, [Row(number, labels), *rows[end + 2 :]], 0)
    declared = next((value for key, value in header.items() if key.lower() in ("nrows", "datarows")), "")
    # Files in OpenSim's own examples count the row of labels too.
    if re.fullmatch(r"[0-9]{1,12}", declared) and abs(int(declared) - len(table.rows)) > 1:
        doubt = " If none were taken out on purpose, it is cut short." * (int(declared) > len(table.rows))
        stale = f"Warning: {path.name} has {len(table.rows)} rows, and its header's nRows says {declared}.{doubt}"
        table = replace(table, notes=(*table.notes, stale))
    return replace(table, units=_declared_units(header)), header


def rates_held(header: dict[str, str]) -> str:
    """OpenSim's Kinematics analysis puts speeds and accelerations under the coordinates' own names."""
    title = re.fullmatch(r"speeds|velocities|accelerations", header["description"].partition("\n")[0].lower())
    return title[0] if title else ""


def _declared_units(header: dict[str, str]) -> set[str]:
    """Every unit of angle that a header claims, whether by `inDegrees` or in words."""
    flag = next((value.lower() for key, value in header.items() if key.lower() == "indegrees"), "")
    # OpenSim's stock paragraph explains the flag, and claims nothing.
    prose = re.sub(r"if the header above contains.*?\(no\)", "", header["description"].lower(), flags=re.DOTALL)
    claimed = {unit for unit in ("degrees", "radians") if unit in prose}
    return claimed | {
        unit for unit, words in (("degrees", "yes y true"), ("radians", "no n false")) if flag in words.split()
    }
