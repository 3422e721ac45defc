"""Find a measured trial's files by what they hold, and which force columns belong to which foot."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from exo.errors import ExoError
from exo.experiment.validation.emg import site_of, split_side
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
    notes = []
    for path in _files(folder, ".sto", ".mot"):
        table = read_storage(path)
        kind = _kind(list(table.columns))
        if kind is None:
            notes.append(f"{path.name} is left out: it holds no ground forces, joint moments, angles or known EMG.")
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


def foot_forces(folder: Path, forces: Measurement) -> dict[str, np.ndarray]:
    """For `l` and `r`, the force on that foot in OpenSim's axes, a row an instant, summed over its plates."""
    prefixes = [column[:-1] for column in forces.table.columns if _is_vertical_force(column)]
    sides = _external_loads(folder) or {prefix: split_side(prefix)[1] for prefix in prefixes}
    if not any(sides.values()) and set(prefixes) == {"ground_force_v", "1_ground_force_v"}:
        sides = {"ground_force_v": "r", "1_ground_force_v": "l"}  # the convention of OpenSim's gait examples
    feet = {}
    for side in "lr":
        if plates := [[prefix + axis for axis in "xyz"] for prefix in prefixes if sides.get(prefix) == side]:
            feet[side] = np.sum([forces.table.reindex(columns=plate).interpolate().fillna(0) for plate in plates], 0)
    if not feet:
        raise ExoError(
            f"Nothing says which foot {', '.join(prefix + 'y' for prefix in prefixes)} in {forces.path} belong to. "
            "Put OpenSim's ExternalLoads .xml beside it, or name them as in ground_force_r_vy."
        )
    return feet


def model_mass(folder: Path) -> float | None:
    """The mass of the person's scaled model, if the folder holds just one."""
    models = _files(folder, ".osim")
    text = read_text(models[0]) if len(models) == 1 else ""
    masses = re.findall(r"<mass>\s*(\d+\.?\d*(?:[eE][-+]?\d+)?)\s*</mass>", text)
    return sum(map(float, masses)) or None


def _files(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in suffixes and path.is_file())


def _kind(columns: list[str]) -> str | None:
    if any(map(_is_vertical_force, columns)):
        return "forces"
    if any(re.fullmatch(r"knee_angle_[lr]_moment", column) for column in columns):
        return "moments"
    if any(re.search(r"(^|/)knee_angle_[lr](/value)?$", column) for column in columns):
        return "angles"
    return "EMG" if any(map(site_of, columns)) else None


def _is_vertical_force(column: str) -> bool:
    return re.search(r"force.*vy$", column, re.IGNORECASE) is not None


def _external_loads(folder: Path) -> dict[str, str | None]:
    """The side of each force that an ExternalLoads file names. OpenSim's tags are not always valid XML."""
    sides = {}
    for path in _files(folder, ".xml"):
        for load in re.findall(r"<ExternalForce\b.*?</ExternalForce>", read_text(path), re.DOTALL):
            body, force = (re.search(rf"<{tag}>\s*([^<\s]+)", load) for tag in ("applied_to_body", "force_identifier"))
            if body and force:
                sides[force[1]] = split_side(body[1])[1]
    return sides
