"""OpenSim's joint reactions in a source model, under the angles, ground forces and muscle forces of its twin."""

import numpy as np

from exo.body.osim.library import TO_OPENSIM
from exo.body.osim.subject import Subject


def reactions_in_opensim(path, rows, rate=100):
    """The size of the reaction at each hip, knee and ankle in each row, by the call that JointReaction makes."""
    subject = Subject(path)
    opensim, model = subject.opensim, subject.model
    names = {name: coordinate.getName() for name, coordinate in (subject.coordinates | subject.lumbar).items()}
    signs = dict(zip(subject.names, subject.signs, strict=True))
    joints = {
        f"{joint}_{side}": subject.joint(f"{coordinate}_{side}").getName()
        for joint, coordinate in (("hip", "hip_flexion"), ("knee", "knee_angle"), ("ankle", "ankle_angle"))
        for side in "rl"
    }
    time = np.arange(len(rows["pelvis.x"])) / rate

    def curves(*columns):
        functions = []
        for values in (TO_OPENSIM @ np.array(columns)).tolist():
            functions.append(opensim.PiecewiseLinearFunction())
            for point in zip(time.tolist(), values, strict=True):
                functions[-1].addPoint(*point)
            functions[-1].thisown = False
        return functions

    for side in "rl":
        ground = opensim.PrescribedForce(f"ground_{side}", model.getBodySet().get(f"calcn_{side}"))
        ground.setForceIsInGlobalFrame(True)
        ground.setPointIsInGlobalFrame(True)
        ground.setForceFunctions(*curves(*(rows[f"grf.{axis}_{side}"] for axis in ("forward", "lateral", "vertical"))))
        ground.setPointFunctions(*curves(rows[f"cop.x_{side}"], rows[f"cop.y_{side}"], 0 * time))
        ground.setTorqueFunctions(*curves(0 * time, 0 * time, rows[f"grf.free_moment_{side}"]))
        model.addForce(ground)
    for name, theirs in names.items():  # the twin's passive moments, and its borrowed trunk's
        actuator = opensim.CoordinateActuator(theirs)
        actuator.setName(f"other_{name}")
        model.addForce(actuator)
    for (
        coordinate
    ) in model.getCoordinateSet():  # the twin has no subtalar joint or arms, and its toes bear nothing here
        is_moved = coordinate.getName() in names.values() or coordinate.getName().startswith("pelvis")
        coordinate.set_locked(not (is_moved or coordinate.getName().endswith("_beta")))
        coordinate.set_clamped(False)
    state = model.initSystem()
    actuators = {actuator.getName(): actuator for actuator in subject.components(opensim.ScalarActuator)}
    for actuator in actuators.values():
        actuator.overrideActuation(state, True)

    pose = {name: np.radians(rows[f"angle.{name}"]) for name in ("pelvis_tilt", "pelvis_list", "pelvis_rotation")}
    position = TO_OPENSIM @ [rows[f"pelvis.{axis}"] for axis in "xyz"]
    pose |= dict(zip(("pelvis_tx", "pelvis_ty", "pelvis_tz"), position, strict=True))
    pose |= {theirs: signs.get(name, 1) * np.radians(rows[f"angle.{name}"]) for name, theirs in names.items()}
    speeds = {name: np.gradient(values, time) for name, values in pose.items()}
    for values in (pose, speeds):
        values |= {f"{name}_beta": values[name] for name in pose if model.getCoordinateSet().contains(f"{name}_beta")}
    forces = {name: rows.get(f"force.{name}", 0 * time) for name in actuators}
    for name in names:
        of_trunk = rows[f"muscle_torque.{name}"] * name.startswith("lumbar")
        forces[f"other_{name}"] = signs.get(name, 1) * (rows[f"passive_torque.{name}"] + of_trunk)

    reactions = {name: [] for name in joints}
    for row, seconds in enumerate(time.tolist()):
        state.setTime(seconds)
        for name in pose:
            model.getCoordinateSet().get(name).setValue(state, float(pose[name][row]), False)
            model.getCoordinateSet().get(name).setSpeedValue(state, float(speeds[name][row]))
        for name, actuator in actuators.items():
            actuator.setOverrideActuation(state, float(forces[name][row]))
        model.realizeAcceleration(state)
        for name, joint in joints.items():
            wrench = model.getJointSet().get(joint).calcReactionOnChildExpressedInGround(state)
            reactions[name].append(np.linalg.norm(wrench.get(1).to_numpy()))
    return {name: np.array(sizes) for name, sizes in reactions.items()}
