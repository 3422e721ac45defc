"""Find a measured trial's files by what they hold, and which force columns belong to which foot.

Files are known by their columns, whatever their names. All share one clock, with Y up.

- Forces: an ExternalLoads `.xml` names the file, or it has `ground_force_r_vy` and the like. The foot comes from that
  `.xml`, less forces that are switched off or on a hand or thigh; or else from the label, or OpenSim's `ground_force`
  (right) and `1_ground_force` (left).
- Angles have `knee_angle_r`, whose sign also decides that of the moment, and inverse dynamics `knee_angle_r_moment`.
- EMG envelopes have `soleus_l_activation`, `tib_ant_r`, `VL` and the like. Raw EMG is refused.
- An `.osim` gives the mass. Without one, or if it far outweighs what the feet bear, the mean vertical force does.
"""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from exo.errors import ExoError
from exo.evaluation.validation.emg import site_of, split_side
from exo.evaluation.validation.external_loads import Loads, read_loads
from exo.files import read_text
from exo.motion.reading.storage import read_storage


@dataclass(frozen=True)
class Measurement:
    path: Path
    table: pd.DataFrame
    """Indexed by time."""


def find_measurements(folder: Path) -> tuple[dict[str, Measurement], list[str]]:
    """The folder's tables by kind (`forces`, `moments`, `angles`, `EMG`), and a note on each that is none of them."""
    if not folder.is_dir():
        raise ExoError(f"The trial {folder} is not a folder. Give the folder that holds its .mot and .sto files.")
    found: dict[str, Measurement] = {}
    paths, loads, notes = _files(folder, ".sto", ".mot"), _loads(folder), []
    named = [path for path in paths if any(own.names(path) for own in loads)]
    for path in paths:
        with warnings.catch_warnings(record=True, action="always") as said:
            table = read_storage(path)
        notes += [str(warning.message) for warning in said]
        kind = "forces" if path in named else _kind(list(table.columns), loads)
        if kind is None:
            notes.append(f"{path.name} is left out: it holds no ground forces, joint moments, angles or known EMG.")
        elif kind == "forces" and named and path not in named:
            notes.append(f"{path.name} is left out: the external loads are those of {named[0].name}.")
        elif kind in found:
            raise ExoError(f"{found[kind].path} and {path.name} both hold {kind}. Keep one trial to a folder.")
        elif "time" not in table or len(table) < 2 or not (np.diff(table["time"]) > 0).all():
            raise ExoError(f"{path} needs a column `time` that increases from each row to the next.")
        else:
            found[kind] = Measurement(path, table.set_index("time"))
    if "forces" not in found:
        forces = "ground forces (columns such as ground_force_r_vy)"
        raise ExoError(f"{folder} has no .mot or .sto file of {forces}, and they are needed to find the heel strikes.")
    return found, notes


def foot_forces(folder: Path, forces: Measurement, notes: list[str]) -> dict[str, np.ndarray]:
    """For `l` and `r`, the force on that foot in OpenSim's axes, a row an instant, summed over its plates."""
    columns = list(forces.table.columns)
    if twice := [name for name in columns if columns.count(name) > 1]:
        raise ExoError(f"{forces.path} has two columns named {twice[0]}. Rename them, as in ground_force_r_vy.")
    plates = _loads_of(forces, _loads(folder), notes).plates(columns)
    if not plates:
        raise ExoError(
            f"Nothing says which foot {', '.join(filter(_is_vertical_force, columns)) or 'the forces'} in "
            f"{forces.path} belong to. Put OpenSim's ExternalLoads .xml beside it, or name them as in "
            "ground_force_r_vy."
        )
    return {
        side: np.sum([forces.table.reindex(columns=plate).interpolate().fillna(0) for plate in own], 0)
        for side, own in plates.items()
    }


def _loads_of(forces: Measurement, loads: list[Loads], notes: list[str]) -> Loads:
    """Those that name this table; or that name none; or its labels; or the only ones, as its file may be renamed."""
    starts = [column[:-1] for column in forces.table.columns if _is_vertical_force(column)]
    labelled = {start: side for start in starts if (side := split_side(start)[1])}
    own = [each for each in loads if each.names(forces.path)] or [each for each in loads if not each.datafile]
    if not own and not labelled and len(loads) == 1:
        own = loads
        notes.append(f"{own[0].path.name} is for {own[0].datafile}, and is taken to be for {forces.path.name} too.")
    notes += [f"{each.path.name} is left out: it is not for {forces.path.name}." for each in loads if each not in own]
    if other := [each for each in own if each.sides != own[0].sides]:
        raise ExoError(f"{own[0].path} and {other[0].path.name} put different forces on the feet. Keep one of them.")
    if not labelled and set(starts) == {"ground_force_v", "1_ground_force_v"}:
        labelled = {"ground_force_v": "r", "1_ground_force_v": "l"}  # the convention of OpenSim's gait examples
    return own[0] if own else Loads(forces.path, "", labelled, [])


def model_mass(folder: Path) -> float | None:
    """The mass of the person's scaled model, if the folder holds just one."""
    models = _files(folder, ".osim")
    text = read_text(models[0]) if len(models) == 1 else ""
    masses = re.findall(r"<mass>\s*(\d+\.?\d*(?:[eE][-+]?\d+)?)\s*</mass>", text)
    return sum(map(float, masses)) or None


def _files(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes and path.is_file())


def _kind(columns: list[str], loads: list[Loads]) -> str | None:
    starts = tuple(start for own in loads for start in own.sides)
    if any(_is_vertical_force(column) or column.startswith(starts) for column in columns):
        return "forces"
    if any(re.fullmatch(r"knee_angle_[lr]_moment", column) for column in columns):
        return "moments"
    if any(re.search(r"(^|/)knee_angle_[lr](/value)?$", column) for column in columns):
        return "angles"
    return "EMG" if any(map(site_of, columns)) else None


def _is_vertical_force(column: str) -> bool:
    return re.search(r"force.*vy$", column, re.IGNORECASE) is not None


def _loads(folder: Path) -> list[Loads]:
    return list(filter(None, map(read_loads, _files(folder, ".xml"))))
