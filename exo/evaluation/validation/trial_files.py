"""Find the files of a person's measured trial by what they hold, and which force columns belong to which foot.

A trial is a folder of OpenSim's `.mot` and `.sto` tables. They are known by their columns, whatever their names. All
share one clock, with Y up.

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
from exo.evaluation.validation.emg import channel_and_side, site_of
from exo.evaluation.validation.external_loads import ExternalLoads, read_external_loads
from exo.files import read_text
from exo.motion.reading.storage import read_storage

KNEE_ANGLE_PATTERN = r"(^|/)knee_angle_[lr](/value)?$"
"""A regular expression for the label of a knee's angle, alone or as the path of one of OpenSim's states."""
OPENSIM_EXAMPLE_SIDES = {"ground_force_v": "r", "1_ground_force_v": "l"}
"""The foot of each force in OpenSim's gait examples, by the prefix of its labels, which names no side."""


@dataclass(frozen=True)
class Measurement:
    """One table of a trial."""

    path: Path
    """The file that it was read from."""
    table: pd.DataFrame
    """Its columns, indexed by time in seconds."""

    @property
    def time(self) -> np.ndarray:
        """Return the time of each row, in seconds."""
        return self.table.index.to_numpy()


def find_measurements(folder: Path) -> tuple[dict[str, Measurement], list[str]]:
    """Return a trial's tables by kind, and notes on the files that were left out or gave a warning.

    The kinds are `forces`, which is always there, `moments`, `angles` and `EMG`.
    """
    if not folder.is_dir():
        raise ExoError(f"The trial {folder} is not a folder. Give the folder that holds its .mot and .sto files.")
    paths = _files_in(folder, ".sto", ".mot")
    all_loads = _external_loads_in(folder)
    named_by_loads = [path for path in paths if any(loads.is_for(path) for loads in all_loads)]
    measurements: dict[str, Measurement] = {}
    notes = []
    for path in paths:
        with warnings.catch_warnings(record=True, action="always") as caught:
            table = read_storage(path)
        notes += [str(warning.message) for warning in caught]
        kind = "forces" if path in named_by_loads else _kind_of(list(table.columns), all_loads)
        if kind is None:
            notes.append(f"{path.name} is left out: it holds no ground forces, joint moments, angles or known EMG.")
        elif kind == "forces" and named_by_loads and path not in named_by_loads:
            notes.append(f"{path.name} is left out: the external loads are those of {named_by_loads[0].name}.")
        elif kind in measurements:
            raise ExoError(f"{measurements[kind].path} and {path.name} both hold {kind}. Keep one trial to a folder.")
        elif "time" not in table or len(table) < 2 or not (np.diff(table["time"]) > 0).all():
            raise ExoError(f"{path} needs a column `time` that increases from each row to the next.")
        else:
            measurements[kind] = Measurement(path, table.set_index("time"))
    if "forces" not in measurements:
        raise ExoError(
            f"{folder} has no .mot or .sto file of ground forces (columns such as ground_force_r_vy), "
            "and they are needed to find the heel strikes."
        )
    return measurements, notes


def has_ground_forces(folder: Path) -> bool:
    """Return whether any of a folder's `.mot` and `.sto` tables holds ground forces."""
    all_loads = _external_loads_in(folder)
    with warnings.catch_warnings(action="ignore"):  # they are given if the trial is then read
        tables = [read_storage(path) for path in _files_in(folder, ".sto", ".mot")]
    return any(_kind_of(list(table.columns), all_loads) == "forces" for table in tables)


def foot_forces(folder: Path, forces: Measurement, notes: list[str]) -> dict[str, np.ndarray]:
    """Return the force on each foot that has one, by side, `l` or `r`, summed over its force plates.

    Args:
        folder: The trial's folder, which may hold ExternalLoads files.
        forces: The trial's table of ground forces.
        notes: A list to which a sentence is appended for whatever is assumed or left out.

    Returns:
        For each side, an array in N with shape (rows, 3), along OpenSim's X, Y and Z.
    """
    columns = list(forces.table.columns)
    repeated = [name for name in columns if columns.count(name) > 1]
    if repeated:
        raise ExoError(f"{forces.path} has two columns named {repeated[0]}. Rename them, as in ground_force_r_vy.")
    plates_by_side = _loads_for(forces, _external_loads_in(folder), notes).plates(columns)
    if not plates_by_side:
        unassigned = ", ".join(filter(_is_vertical_force, columns)) or "the forces"
        raise ExoError(
            f"Nothing says which foot {unassigned} in {forces.path} belong to. "
            "Put OpenSim's ExternalLoads .xml beside it, or name them as in ground_force_r_vy."
        )
    force_by_foot = {}
    for side, plates in plates_by_side.items():
        # A gap in a column is bridged, and a horizontal axis that was not measured counts as 0.
        plate_forces = [forces.table.reindex(columns=labels).interpolate().fillna(0) for labels in plates]
        force_by_foot[side] = np.sum(plate_forces, axis=0)
    return force_by_foot


def _loads_for(forces: Measurement, all_loads: list[ExternalLoads], notes: list[str]) -> ExternalLoads:
    """Return what assigns a table's forces to the feet. It is the first of these that there is:

    1. External loads that name this table.
    2. External loads that name no table.
    3. The sides in the table's own labels.
    4. The folder's only external loads, since the table's file may have been renamed.
    5. The convention of OpenSim's gait examples.
    """
    prefixes = [column[:-1] for column in forces.table.columns if _is_vertical_force(column)]
    sides_by_label = {}
    for prefix in prefixes:
        _, side = channel_and_side(prefix)
        if side:
            sides_by_label[prefix] = side

    chosen = [loads for loads in all_loads if loads.is_for(forces.path)]
    if not chosen:
        chosen = [loads for loads in all_loads if not loads.datafile]
    if not chosen and not sides_by_label and len(all_loads) == 1:
        chosen = all_loads
        notes.append(
            f"{chosen[0].path.name} is for {chosen[0].datafile}, and is taken to be for {forces.path.name} too."
        )
    for loads in all_loads:
        if loads not in chosen:
            notes.append(f"{loads.path.name} is left out: it is not for {forces.path.name}.")
        elif loads.sides != chosen[0].sides:
            raise ExoError(
                f"{chosen[0].path} and {loads.path.name} put different forces on the feet. Keep one of them."
            )
    if chosen:
        return chosen[0]

    if set(prefixes) == OPENSIM_EXAMPLE_SIDES.keys():
        sides_by_label = OPENSIM_EXAMPLE_SIDES
    return ExternalLoads(forces.path, datafile="", sides=sides_by_label, in_body_axes=[])


def model_mass(folder: Path) -> float | None:
    """Return the mass of the person's scaled model, in kg, or None unless the folder has just one `.osim` with mass."""
    models = _files_in(folder, ".osim")
    if len(models) != 1:
        return None
    segment_masses = re.findall(r"<mass>\s*(\d+\.?\d*(?:[eE][-+]?\d+)?)\s*</mass>", read_text(models[0]))
    return sum(map(float, segment_masses)) or None


def _files_in(folder: Path, *suffixes: str) -> list[Path]:
    """Return a folder's files that have one of these suffixes, in order of name, without hidden ones."""
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes and path.is_file())


def _external_loads_in(folder: Path) -> list[ExternalLoads]:
    candidates = [read_external_loads(path) for path in _files_in(folder, ".xml")]
    return [loads for loads in candidates if loads is not None]


def _kind_of(columns: list[str], all_loads: list[ExternalLoads]) -> str | None:
    """Return the kind of table that has these columns, or None if it is of no known kind."""
    force_prefixes = tuple(prefix for loads in all_loads for prefix in loads.sides)
    if any(_is_vertical_force(column) or column.startswith(force_prefixes) for column in columns):
        return "forces"
    if any(re.fullmatch(r"knee_angle_[lr]_moment", column) for column in columns):
        return "moments"
    if any(re.search(KNEE_ANGLE_PATTERN, column) for column in columns):
        return "angles"
    if any(site_of(column) for column in columns):
        return "EMG"
    return None


def _is_vertical_force(column: str) -> bool:
    return re.search(r"force.*vy$", column, re.IGNORECASE) is not None
