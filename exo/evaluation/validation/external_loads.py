"""OpenSim's ExternalLoads files: which columns of which table are the force on each foot."""

import html
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from exo.errors import ExoError
from exo.evaluation.validation.emg import split_side
from exo.files import read_text

_NOT_A_FOOT = re.compile("hand|radius|ulna|humerus|femur|thigh|crutch|cane", re.IGNORECASE)


class Loads(NamedTuple):
    path: Path
    datafile: str
    """Its name alone, since its folder is usually that of another computer. Empty if it names none."""
    sides: dict[str, str]
    """By the start of a force's three labels."""
    turning: list[str]
    """Those that are given in a moving body's axes."""

    def names(self, table: Path) -> bool:
        return self.datafile.casefold() == table.name.casefold()

    def plates(self, columns: list[str]) -> dict[str, list[list[str]]]:
        """By side, each plate's columns along X, Y and Z."""
        if self.turning:
            raise ExoError(f"{self.path} gives {self.turning[0]} in a body's axes, and it is needed in the ground's.")
        plates: dict[str, list[list[str]]] = {}
        for start, side in self.sides.items():
            own = [column for column in columns if column.startswith(start)]
            own = own if len(own) == 3 else [start + axis for axis in "xyz"]
            if own[1] not in columns:
                raise ExoError(
                    f"{self.path} names the force {start}, but its table has no three columns that start so."
                )
            plates.setdefault(side, []).append(own)
        return plates


def read_loads(path: Path) -> Loads | None:
    """None for any other XML. OpenSim's tags are not always valid XML, so no parser is used."""
    text = re.sub(r"<!--.*?-->", "", read_text(path), flags=re.DOTALL)
    forces = re.findall(r"<ExternalForce\b.*?</ExternalForce>", text, re.DOTALL)
    sides, turning = {}, []
    for force in forces:
        body, start = _entry(force, "applied_to_body"), _entry(force, "force_identifier")
        off = _entry(force, "appliesForce").lower() == "false" or _entry(force, "isDisabled").lower() == "true"
        if start and not off and (side := split_side(body)[1]) and not _NOT_A_FOOT.search(body):
            sides[start] = side
            turning += [start] * (_entry(force, "force_expressed_in_body").lstrip("/") not in ("", "ground"))
    datafile = _entry(text, "datafile") or _entry(text, "data_source_name")
    return Loads(path, PureWindowsPath(datafile).name, sides, turning) if forces else None


def _entry(text: str, tag: str) -> str:
    found = re.search(rf"<{tag}>([^<]*)", text)
    return html.unescape(found[1]).strip().removeprefix("Unassigned") if found else ""
