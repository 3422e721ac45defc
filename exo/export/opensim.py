"""An episode as the files of an OpenSim trial: model, kinematics, activations, forces and tools' settings."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import pandas as pd

from exo.body.body import SIDES
from exo.body.osim.library import TO_OPENSIM, load_opensim
from exo.body.osim.write import ROOT_ANGLES, ROOT_PLACE, opensim_model
from exo.device.device import Device
from exo.device.hardware import fit_hardware
from exo.errors import ExoError, reworded
from exo.evaluation.episode import Episode
from exo.files import all_or_none, replacing, write_file
from exo.recording.lock import new_folder
from exo.sim.muscles import DECAY_S, RISE_S


def export_opensim(episode: Episode, out: Path) -> list[Path]:
    """Write into a new or empty folder, and list the files."""
    folder, metadata = new_folder(out, episode.model.name), episode.rows.attrs
    torques = episode.columns("exo_torque", metadata["exo_coordinates"])  # a spring's has no limit
    motors = dict(zip(metadata["exo_coordinates"], np.abs(torques).max(0, initial=metadata["max_torque"]), strict=True))
    masses = metadata["device_masses"]
    tables = metadata.get("device") or (masses and {"mass": masses}), episode.model.wears
    worn = fit_hardware(episode.model.body, map(Device.of, filter(None, tables)), episode.model.load)
    skeleton = mujoco.MjModel.from_xml_string(episode.model.affected_body.skeleton)
    worn.reshape(skeleton)
    patient = metadata["patients"][episode.number] if metadata["patients"] else episode.model.traits
    slope = patient.get("slope", 0) + metadata.get("task", {}).get("slope", 0)
    angles = np.radians(episode.columns("angle", episode.model.body.coordinate_names))
    model = opensim_model(episode.model, (RISE_S, DECAY_S), worn.masses, motors, slope, skeleton, angles)
    documents = {"model.osim": model, "external_loads.xml": _external_loads()}
    documents |= {"inverse_dynamics.xml": _inverse_dynamics(episode), "joint_reaction.xml": _joint_reaction(episode)}
    stored = _tables(episode, list(motors))
    with all_or_none(files := [folder / name for name in (*documents, *stored)]):
        for name, document in documents.items():
            _write_document(folder / name, document)
        for name, columns in stored.items():
            _write_storage(folder / name, episode.time, columns)
    return files


def _write_document(path: Path, document: Any) -> None:
    """OpenSim does not notice that a disk is full."""
    with replacing(path) as scratch, reworded(RuntimeError, f"OpenSim could not write {path}"):
        if not (document.printToXML(str(scratch)) and scratch.read_bytes().rstrip().endswith(b"</OpenSimDocument>")):
            raise ExoError(f"OpenSim could not write all of {path}. Is the disk full?")


def _tables(episode: Episode, motors: list[str]) -> dict[str, dict[str, np.ndarray]]:
    body = episode.model.body
    joints, muscles = body.coordinate_names, body.muscle_names

    def named(pattern: str, names: list[str], values: np.ndarray) -> dict[str, np.ndarray]:
        return {pattern.format(name): column for name, column in zip(names, values.T, strict=True)}

    angles = episode.columns("angle", [*ROOT_ANGLES, *joints])
    angles[:, :3] = np.unwrap(angles[:, :3], period=360, axis=0)
    place = episode.columns("pelvis", list("xyz")) @ TO_OPENSIM.T
    ground: dict[str, np.ndarray] = {}
    for side in SIDES:
        force = episode.columns("grf", [f"{axis}_{side}" for axis in ("forward", "lateral", "vertical")])
        point = np.pad(episode.columns("cop", [f"x_{side}", f"y_{side}"]), [(0, 0), (0, 1)])
        torque = episode.columns("grf", [f"free_moment_{side}"]) * [0, 0, 1]
        for prefix, values in zip(_prefixes(side), (force, point, torque), strict=True):
            ground |= named(prefix + "{}", list("xyz"), values @ TO_OPENSIM.T)
    net = sum(episode.columns(kind, joints) for kind in ("muscle_torque", "passive_torque", "exo_torque"))
    tables = {
        "kinematics.mot": named("{}", [*ROOT_PLACE, *ROOT_ANGLES, *joints], np.hstack([place, angles])),
        "ground_forces.mot": ground,
        "activations.sto": named("/forceset/{}/activation", muscles, episode.columns("activation", muscles)),
        "actuator_forces.sto": named("{}", muscles, episode.columns("force", muscles))
        | named("exo_{}", motors, episode.columns("exo_torque", motors)),
        "joint_moments.sto": named("{}_moment", joints, np.asarray(net)),
    }
    if motors:
        tables["device_torques.sto"] = named("/forceset/exo_{}", motors, episode.columns("exo_torque", motors))
    return tables


def _prefixes(side: str) -> tuple[str, str, str]:
    """Of a foot's force, point and torque, as OpenSim's GUI expects them."""
    return f"ground_force_{side}_v", f"ground_force_{side}_p", f"ground_torque_{side}_"


def _write_storage(path: Path, time: np.ndarray, columns: dict[str, np.ndarray]) -> None:
    table, degrees = pd.DataFrame({"time": time} | columns, dtype=float), "yes" if "pelvis_tilt" in columns else "no"
    head = f"{path.stem}\nversion=1\nnRows={len(table)}\nnColumns={table.shape[1]}\ninDegrees={degrees}\nendheader\n"
    write_file(path, head + table.to_csv(sep="\t", index=False, float_format="%.9g", lineterminator="\n"))


def _external_loads() -> object:
    opensim = load_opensim()
    loads = opensim.ExternalLoads()
    loads.setDataFileName("ground_forces.mot")
    for side in SIDES:
        force, (vector, point, torque) = opensim.ExternalForce(), _prefixes(side)
        force.setName(f"ground_{side}")
        force.set_applied_to_body(f"foot_{side}")
        force.set_force_expressed_in_body("ground")
        force.set_point_expressed_in_body("ground")
        force.set_force_identifier(vector)
        force.set_point_identifier(point)
        force.set_torque_identifier(torque)
        loads.cloneAndAppend(force)
    return loads


def _inverse_dynamics(episode: Episode) -> object:
    """For OpenSim's inverse dynamics tool. Simulated angles hold no noise, so nothing is filtered."""
    opensim = load_opensim()
    tool, excluded = opensim.InverseDynamicsTool(), opensim.ArrayStr()
    excluded.append("All")  # so that it finds the net moments. Tissues that are named one by one still act
    tool.setName("inverse_dynamics")
    tool.setModelFileName("model.osim")
    tool.setCoordinatesFileName("kinematics.mot")
    tool.setExternalLoadsFileName("external_loads.xml")
    tool.setExcludedForces(excluded)
    tool.setStartTime(episode.time[0])
    tool.setEndTime(episode.time[-1])
    tool.setOutputGenForceFileName("inverse_dynamics.sto")
    return tool


def _joint_reaction(episode: Episode) -> object:
    """For OpenSim's analyze tool: the load on the segment below each joint, in its frame, under the recorded forces."""
    opensim = load_opensim()
    tool, analysis, child = opensim.AnalyzeTool(), opensim.JointReaction(), opensim.ArrayStr()
    child.append("child")
    analysis.setName("joints")
    analysis.setForcesFileName("actuator_forces.sto")
    analysis.setOnBody(child)
    analysis.setInFrame(child)
    tool.setName("episode")
    tool.setModelFilename("model.osim")
    tool.setCoordinatesFileName("kinematics.mot")
    tool.setExternalLoadsFileName("external_loads.xml")
    tool.setInitialTime(episode.time[0])
    tool.setFinalTime(episode.time[-1])
    tool.updAnalysisSet().cloneAndAppend(analysis)
    return tool
