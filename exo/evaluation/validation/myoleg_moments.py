"""An episode's angles and activations, played through the muscles of MyoSuite's full MyoLeg."""

from dataclasses import replace

import mujoco
import numpy as np
import pandas as pd
from scipy.optimize import brentq

from exo.body.body import LUMBAR_AXES, Body
from exo.errors import ExoError
from exo.evaluation.episode import Episode
from exo.sim.myoleg_model import Linkage, compile_myoleg

CURVES = ("shortest", "longest", "max_speed", "passive_force", "eccentric_force")
SETTLING_ROWS = 10
"""Left out at the start, while the tendons take up their load."""


def replay_errors(episode: Episode) -> pd.DataFrame:
    """For each coordinate: the recorded muscle moment's peak in Nm, and the RMS gap to MyoLeg's as a share of it."""
    if (count := len(episode.rows)) < 2 * SETTLING_ROWS:
        raise ExoError(f"Episode {episode.number} has {count} rows, and a replay needs {2 * SETTLING_ROWS}.")
    names = _legs_of(episode.model.body).coordinate_names
    recorded = episode.columns("muscle_torque", names)[SETTLING_ROWS:]
    table = pd.DataFrame({"peak": np.abs(recorded).max(0)}, names)
    for tendons in ("rigid", "elastic"):
        gaps = replay_moments(episode, tendons == "elastic")[SETTLING_ROWS:] - recorded
        table[tendons] = np.sqrt((gaps**2).mean(0)) / table["peak"]
    return table


def replay_moments(episode: Episode, elastic: bool) -> np.ndarray:
    """(row, leg coordinate), from MyoLeg's paths and MuJoCo's muscles with the body's fibres.

    Their tendons are rigid; `elastic` puts the twin's springs in series with them.
    """
    body, step = _legs_of(episode.model.body), episode.time[1] - episode.time[0]
    knobs = {kind: values[: len(body.muscles)] for kind, values in episode.model.knobs.items()}
    model, optimal = compile_myoleg(body), body.parameter("optimal_length")
    for table in (model.actuator_gainprm, model.actuator_biasprm):
        table[:, :2], table[:, 2] = (0, 1), body.parameter("max_force") * knobs["f0"]
        table[:, 4:9] = np.column_stack([body.parameter(name) for name in CURVES])
    slack = body.parameter("slack_length") - knobs["shortening"] * optimal
    model.actuator_lengthrange[:] = np.column_stack([slack, slack + optimal])
    data, linkage = mujoco.MjData(model), Linkage(model, body.coordinate_names)
    angles = np.radians(episode.columns("angle", body.coordinate_names))
    states = linkage.expand(angles, np.gradient(angles, step, axis=0))
    full_stretch = body.parameter("tendon_stretch") * (knobs["f0"] > 0) * elastic
    stretch, forces = np.zeros(model.nu), []
    for data.qpos, data.qvel, data.act in zip(*states, episode.columns("activation", body.muscle_names), strict=True):
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_transmission):
            stage(model, data)
        mujoco.mj_fwdVelocity(model, data)
        for index in np.flatnonzero(full_stretch).tolist():
            now = _balance_tendon(model, data, index, full_stretch[index], stretch[index], step)
            data.actuator_length[index] -= now
            data.actuator_velocity[index] -= (now - stretch[index]) / step
            stretch[index] = now
        mujoco.mj_fwdActuation(model, data)
        forces.append(data.qfrc_actuator.copy())
    return linkage.moments(angles, np.array(forces))


def _legs_of(body: Body) -> Body:
    """MyoLeg has no lumbar joint. The trunk's muscles come last."""
    coordinates = tuple(coordinate for coordinate in body.coordinates if coordinate.name not in LUMBAR_AXES)
    muscles = tuple(muscle for muscle in body.muscles if LUMBAR_AXES.keys().isdisjoint(muscle.path.coordinates))
    return replace(body, coordinates=coordinates, muscles=muscles, nerves=None)


def _balance_tendon(
    model: mujoco.MjModel, data: mujoco.MjData, index: int, full: float, last: float, step: float
) -> float:
    """The stretch at which a spring that gives `full` under f0 pulls as hard as MuJoCo's muscle."""
    shared = model.actuator_lengthrange[index], model.actuator_acc0[index], model.actuator_gainprm[index, :9]

    def excess(stretch: float) -> float:
        length, speed = data.actuator_length[index] - stretch, data.actuator_velocity[index] - (stretch - last) / step
        pull = -data.act[index] * mujoco.mju_muscleGain(length, speed, *shared) - mujoco.mju_muscleBias(length, *shared)
        return pull / model.actuator_gainprm[index, 2] - stretch / full

    return brentq(excess, 0, 100 * full, xtol=1e-8)
