"""Read the header and the table of OpenSim's storage format, which .sto and .mot files have.

The header is a title, `key=value` lines and free text, down to a line that reads `endheader`. A row of labels and the
rows of numbers follow.
"""

import re
from dataclasses import replace
from pathlib import Path

from exo.errors import ExoError
from exo.motion.reading.cells import Row
from exo.motion.reading.table import Table, table_under_header


def find_header_end(rows: list[Row]) -> int | None:
    """Return the index of the row that reads `endheader`, or None if there is none."""
    return next((index for index, row in enumerate(rows) if row.cells[0].lower() == "endheader"), None)


def storage_table(path: Path, rows: list[Row], header_end: int) -> tuple[Table, dict[str, str]]:
    """Return the table and the header of a file in which `rows[header_end]` reads `endheader`.

    The header holds each `key=value` line, and all of its other lines under the key `description`.
    """
    header = _parse_header(rows[:header_end])
    if header_end + 1 == len(rows):
        raise ExoError(f"{path} is cut short: nothing follows 'endheader' on line {rows[header_end].line}.")
    label_line, labels = rows[header_end + 1]
    if len(labels) == 1:  # labels parted by spaces, over numbers parted by tabs
        labels = tuple(labels[0].split())
    table = table_under_header(path, [Row(label_line, labels), *rows[header_end + 2 :]], 0)
    declared_rows = _header_value(header, "nrows", "datarows")
    # A difference of one passes, since files in OpenSim's own examples count the row of labels too.
    if re.fullmatch(r"[0-9]{1,12}", declared_rows) and abs(int(declared_rows) - len(table.rows)) > 1:
        warning = f"Warning: {path.name} has {len(table.rows)} rows, and its header's nRows says {declared_rows}."
        if int(declared_rows) > len(table.rows):
            warning += " If none were taken out on purpose, it is cut short."
        table = replace(table, notes=(*table.notes, warning))
    return replace(table, units=_declared_units(header)), header


def derivatives_in_title(header: dict[str, str]) -> str:
    """Return the file's title if it is "speeds", "velocities" or "accelerations", and otherwise an empty string.

    OpenSim's Kinematics analysis writes those under the coordinates' own names, so only the title tells them apart.
    """
    title = header["description"].partition("\n")[0].lower()
    return title if title in ("speeds", "velocities", "accelerations") else ""


def _parse_header(rows: list[Row]) -> dict[str, str]:
    header = {}
    description = []
    for row in rows:
        line = " ".join(row.cells).strip()
        entry = re.fullmatch(r"(\w+)\s*=\s*(.*)", line) or re.fullmatch(r"(datarows|datacolumns)\s+(\d+)", line)
        if entry:
            header[entry[1]] = entry[2]
        else:
            description.append(line)
    header["description"] = "\n".join(description)
    return header


def _header_value(header: dict[str, str], *keys: str) -> str:
    """Return the value of the first entry that has one of `keys` in any letter case, or else an empty string."""
    return next((value for key, value in header.items() if key.lower() in keys), "")


def _declared_units(header: dict[str, str]) -> set[str]:
    """Return every unit of angle that a header claims, whether by `inDegrees` or in words."""
    # OpenSim's stock paragraph explains the flag, and claims nothing.
    description = re.sub(r"if the header above contains.*?\(no\)", "", header["description"].lower(), flags=re.DOTALL)
    units = {unit for unit in ("degrees", "radians") if unit in description}
    in_degrees = _header_value(header, "indegrees").lower()
    if in_degrees in ("yes", "y", "true"):
        units.add("degrees")
    elif in_degrees in ("no", "n", "false"):
        units.add("radians")
    return units
