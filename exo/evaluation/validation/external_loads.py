"""Read OpenSim's ExternalLoads files, which say which columns of which table are the force on each foot.

A force has three columns, whose labels start alike: the prefix `ground_force_v` stands for `ground_force_vx`,
`ground_force_vy` and `ground_force_vz`. A foot has several forces if it stepped on several force plates.
"""

import html
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from exo.errors import ExoError
from exo.evaluation.validation.emg import channel_and_side
from exo.files import read_text

_NOT_A_FOOT = re.compile("hand|radius|ulna|humerus|femur|thigh|crutch|cane", re.IGNORECASE)
"""The names of the bodies that have a side and may bear a force, but are no part of a foot."""


class ExternalLoads(NamedTuple):
    """What one ExternalLoads file says of the forces on the feet."""

    path: Path
    """The file itself."""
    datafile: str
    """The file name of the table of forces, or "" if it names none. It has no folder, which is usually elsewhere."""
    sides: dict[str, str]
    """The foot, `l` or `r`, that each force acts on, by the prefix of its labels."""
    in_body_axes: list[str]
    """The prefixes of the forces that are given in a moving body's axes, and not in the ground's."""

    def is_for(self, table: Path) -> bool:
        """Return whether these loads name that file as their table of forces."""
        return self.datafile.casefold() == table.name.casefold()

    def plates(self, columns: list[str]) -> dict[str, list[list[str]]]:
        """Return, by side, the labels of each force plate's X, Y and Z, from the labels of a table's columns."""
        if self.in_body_axes:
            raise ExoError(
                f"{self.path} gives {self.in_body_axes[0]} in a body's axes, and it is needed in the ground's."
            )
        plates: dict[str, list[list[str]]] = {}
        for prefix, side in self.sides.items():
            labels = [column for column in columns if column.startswith(prefix)]
            if len(labels) != 3:
                labels = [prefix + axis for axis in "xyz"]
            vertical_label = labels[1]
            if vertical_label not in columns:
                raise ExoError(
                    f"{self.path} names the force {prefix}, but its table has no three columns that start so."
                )
            plates.setdefault(side, []).append(labels)
        return plates


def read_external_loads(path: Path) -> ExternalLoads | None:
    """Return what an ExternalLoads file says of the forces on the feet, or None if it is some other XML file."""
    # OpenSim's tags are not always valid XML, so no parser is used.
    text = re.sub(r"<!--.*?-->", "", read_text(path), flags=re.DOTALL)
    forces = re.findall(r"<ExternalForce\b.*?</ExternalForce>", text, re.DOTALL)
    if not forces:
        return None

    sides = {}
    in_body_axes = []
    for force in forces:
        prefix = _tag_text(force, "force_identifier")
        side = _foot_of(force)
        if not prefix or not side or _is_switched_off(force):
            continue
        sides[prefix] = side
        if _tag_text(force, "force_expressed_in_body").lstrip("/") not in ("", "ground"):
            in_body_axes.append(prefix)
    datafile = _tag_text(text, "datafile") or _tag_text(text, "data_source_name")
    return ExternalLoads(path, PureWindowsPath(datafile).name, sides, in_body_axes)


def _foot_of(force: str) -> str | None:
    """Return the side of the foot that an <ExternalForce> acts on, or None if it acts on something else."""
    body = _tag_text(force, "applied_to_body")
    if _NOT_A_FOOT.search(body):
        return None
    _, side = channel_and_side(body)
    return side


def _is_switched_off(force: str) -> bool:
    return _tag_text(force, "appliesForce").lower() == "false" or _tag_text(force, "isDisabled").lower() == "true"


def _tag_text(xml: str, tag: str) -> str:
    """Return the text in the first such tag, or "" if there is none or OpenSim left it `Unassigned`."""
    match = re.search(rf"<{tag}>([^<]*)", xml)
    return html.unescape(match[1]).strip().removeprefix("Unassigned") if match else ""
