"""Writes one recorded episode as the files of an OpenSim trial.

The files are the model, the tables of its kinematics, activations and forces, and the settings that run OpenSim's
inverse dynamics and joint reaction tools on them. Every vector is turned from the simulator's axes into OpenSim's.
"""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import pandas as pd

from exo.body.body import SIDES, Body, sideless
from exo.body.osim.library import TO_OPENSIM, load_opensim
from exo.body.patients import by_key
from exo.config.motion import PASSIVE_JOINTS, PELVIS_ANGLES, PELVIS_POSITION
from exo.device.device import Device
from exo.device.hardware import fit_hardware
from exo.errors import ExoError, reworded
from exo.evaluation.episode import Episode
from exo.export.osim_model import opensim_model
from exo.files import all_or_none, replacing, write_file
from exo.recording.lock import new_folder
from exo.sim.muscles import DECAY_S, RISE_S

Columns = dict[str, np.ndarray]
"""The columns of one table by their OpenSim names, each with a value for every recorded instant."""


def export_opensim(episode: Episode, out: Path) -> list[Path]:
    """Write an episode's files into a new or empty folder, and return their paths. If one fails, none is left."""
    folder = new_folder(out, episode.model.name)
    documents = {
        "model.osim": _model(episode),
        "external_loads.xml": _external_loads(),
        "inverse_dynamics.xml": _inverse_dynamics(episode),
        "joint_reaction.xml": _joint_reaction(episode),
    }
    tables = _tables(episode)
    files = [folder / name for name in (*documents, *tables)]
    with all_or_none(files):
        for name, document in documents.items():
            _write_document(folder / name, document)
        for name, columns in tables.items():
            _write_storage(folder / name, episode.time, columns)
    return files


def caveats(body: Body, support: str = "", seated: bool = False) -> list[str]:
    """Return a sentence on each way in which this body's export differs from what was simulated.

    `support` is the crutch or the handrail that it held, if any, and `seated` whether it began on a seat.
    """
    sentences = []
    for aid in filter(None, (support, "seat" if seated else "")):
        sentences.append(f"The load of the {aid} is left out, so inverse dynamics finds it as the pelvis's residual.")
    if spanning := dict.fromkeys(tissue.coordinate for tissue in body.tissues if tissue.coupled):
        sentences.append(
            f"model.osim leaves out the passive tissue at {', '.join(spanning)} that spans a second joint too, so the "
            "joint loads lack it. joint_moments.sto and inverse dynamics include its moment."
        )
    if toes := [name for name in body.coordinate_names if sideless(name) in PASSIVE_JOINTS]:
        sentences.append(
            f"All the ground's force acts on the foot, so ignore OpenSim's moments and loads at {', '.join(toes)}."
        )
    return sentences


def _model(episode: Episode) -> Any:
    """Return the OpenSim model of the walker, with the mass that it wore and an actuator wherever the device acts."""
    model = episode.model
    metadata = episode.rows.attrs
    hardware = fit_hardware(model.body, _worn_devices(episode), model.load)
    skeleton = mujoco.MjModel.from_xml_string(model.affected_body.skeleton)
    hardware.reshape(skeleton)

    # A spring's torque has no limit, so each actuator is made strong enough for all that was recorded.
    device_coordinates = metadata["exo_coordinates"]
    peaks = np.abs(episode.columns("exo_torque", device_coordinates)).max(0, initial=metadata["max_torque"])
    torque_limits = dict(zip(device_coordinates, peaks, strict=True))

    patient = metadata["patients"][episode.number] if metadata["patients"] else by_key(model.traits)
    slope = patient.get("slope", 0) + metadata.get("task", {}).get("slope", 0)
    angles = np.radians(episode.columns("angle", model.body.coordinate_names))
    return opensim_model(model, (RISE_S, DECAY_S), hardware.masses, torque_limits, slope, skeleton, angles)


def _worn_devices(episode: Episode) -> list[Device]:
    """Return the device and the orthosis that were worn in an episode, leaving out either that was not."""
    metadata = episode.rows.attrs
    devices = []
    if metadata.get("device"):
        devices.append(Device.of(metadata["device"]))
    elif metadata["device_masses"]:  # the oldest recordings hold only the device's masses
        devices.append(Device.of({"mass": metadata["device_masses"]}))
    if episode.model.wears:
        devices.append(Device.of(episode.model.wears))
    return devices


def _tables(episode: Episode) -> dict[str, Columns]:
    """Return every table of the trial, by the name of its file."""
    joints = episode.model.body.coordinate_names
    muscles = episode.model.body.muscle_names
    device_coordinates = episode.rows.attrs["exo_coordinates"]
    device_torques = episode.columns("exo_torque", device_coordinates)
    muscle_forces = _name_columns("{}", muscles, episode.columns("force", muscles))
    net_moments = sum(episode.columns(kind, joints) for kind in ("muscle_torque", "passive_torque", "exo_torque"))
    tables = {
        "kinematics.mot": _kinematics(episode),
        "ground_forces.mot": _ground_forces(episode),
        "activations.sto": _name_columns("/forceset/{}/activation", muscles, episode.columns("activation", muscles)),
        "actuator_forces.sto": muscle_forces | _name_columns("exo_{}", device_coordinates, device_torques),
        "joint_moments.sto": _name_columns("{}_moment", joints, np.asarray(net_moments)),
    }
    if device_coordinates:
        tables["device_torques.sto"] = _name_columns("/forceset/exo_{}", device_coordinates, device_torques)
    return tables


def _kinematics(episode: Episode) -> Columns:
    """Return the pelvis's position in m, and its angles and the joints' in degrees."""
    angle_names = [*PELVIS_ANGLES, *episode.model.body.coordinate_names]
    angles = episode.columns("angle", angle_names)
    pelvis = slice(len(PELVIS_ANGLES))
    angles[:, pelvis] = np.unwrap(angles[:, pelvis], period=360, axis=0)  # a jump would read as a huge acceleration
    position = episode.columns("pelvis", ["x", "y", "z"]) @ TO_OPENSIM.T
    return _name_columns("{}", [*PELVIS_POSITION, *angle_names], np.hstack([position, angles]))


def _ground_forces(episode: Episode) -> Columns:
    """Return each foot's ground reaction force in N, its centre of pressure in m, and its free moment in Nm."""
    columns: Columns = {}
    for side in SIDES:
        force = episode.columns("grf", [f"{axis}_{side}" for axis in ("forward", "lateral", "vertical")])
        point = episode.columns("cop", [f"{axis}_{side}" for axis in "xyz"])  # only stairs have a height
        torque = episode.columns("grf", [f"free_moment_{side}"]) * [0, 0, 1]  # about the vertical
        for prefix, vectors in zip(_ground_prefixes(side), (force, point, torque), strict=True):
            columns |= _name_columns(prefix + "{}", ["x", "y", "z"], vectors @ TO_OPENSIM.T)
    return columns


def _ground_prefixes(side: str) -> tuple[str, str, str]:
    """Return how the columns of a foot's force, point and torque begin, as OpenSim's GUI expects them to."""
    return f"ground_force_{side}_v", f"ground_force_{side}_p", f"ground_torque_{side}_"


def _name_columns(pattern: str, names: list[str], values: np.ndarray) -> Columns:
    """Return the columns of `values`, each under its name put into the `{}` of a pattern."""
    return {pattern.format(name): column for name, column in zip(names, values.T, strict=True)}


def _write_document(path: Path, document: Any) -> None:
    """Write an OpenSim object as XML, and check that it is whole, as OpenSim does not notice a full disk."""
    with replacing(path) as scratch, reworded(RuntimeError, f"OpenSim could not write {path}"):
        reported_success = document.printToXML(str(scratch))
        if not (reported_success and scratch.read_bytes().rstrip().endswith(b"</OpenSimDocument>")):
            raise ExoError(f"OpenSim could not write all of {path}. Is the disk full?")


def _write_storage(path: Path, time: np.ndarray, columns: Columns) -> None:
    """Write a table in the format of OpenSim's .sto and .mot files."""
    table = pd.DataFrame({"time": time} | columns, dtype=float)
    in_degrees = "yes" if "pelvis_tilt" in columns else "no"  # only the kinematics hold angles
    header = [
        path.stem,
        "version=1",
        f"nRows={len(table)}",
        f"nColumns={len(table.columns)}",
        f"inDegrees={in_degrees}",
        "endheader",
    ]
    rows = table.to_csv(sep="\t", index=False, float_format="%.9g", lineterminator="\n")
    write_file(path, "\n".join([*header, rows]))


def _external_loads() -> object:
    """Return the settings that apply the table of ground forces to the feet."""
    opensim = load_opensim()
    loads = opensim.ExternalLoads()
    loads.setDataFileName("ground_forces.mot")
    for side in SIDES:
        force_prefix, point_prefix, torque_prefix = _ground_prefixes(side)
        force = opensim.ExternalForce()
        force.setName(f"ground_{side}")
        force.set_applied_to_body(f"foot_{side}")
        force.set_force_expressed_in_body("ground")
        force.set_point_expressed_in_body("ground")
        force.set_force_identifier(force_prefix)
        force.set_point_identifier(point_prefix)
        force.set_torque_identifier(torque_prefix)
        loads.cloneAndAppend(force)
    return loads


def _inverse_dynamics(episode: Episode) -> object:
    """Return the settings of OpenSim's inverse dynamics tool. Simulated angles hold no noise, so none is filtered."""
    opensim = load_opensim()
    excluded = opensim.ArrayStr()
    excluded.append("All")  # so that it finds the net moments. Excluding the tissues by name leaves them acting
    tool = opensim.InverseDynamicsTool()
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
    """Return the settings with which OpenSim's analyze tool finds each joint's load under the recorded forces.

    A load is that on the segment below the joint, in that segment's axes.
    """
    opensim = load_opensim()
    child = opensim.ArrayStr()
    child.append("child")
    analysis = opensim.JointReaction()
    analysis.setName("joints")
    analysis.setForcesFileName("actuator_forces.sto")
    analysis.setOnBody(child)
    analysis.setInFrame(child)
    tool = opensim.AnalyzeTool()
    tool.setName("episode")
    tool.setModelFilename("model.osim")
    tool.setCoordinatesFileName("kinematics.mot")
    tool.setExternalLoadsFileName("external_loads.xml")
    tool.setInitialTime(episode.time[0])
    tool.setFinalTime(episode.time[-1])
    tool.updAnalysisSet().cloneAndAppend(analysis)
    return tool
