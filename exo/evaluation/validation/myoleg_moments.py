"""Check an episode's muscle moments against MyoSuite's full MyoLeg model.

Walkers are simulated on the twin, a fast stand-in for MyoLeg whose muscle paths are fitted to MyoLeg's. Here an
episode's recorded angles and activations are played through MyoLeg's own paths and MuJoCo's own muscles. If the twin
is faithful, the moments at the joints come out the same.
"""

from dataclasses import replace

import mujoco
import numpy as np
import pandas as pd
from scipy.optimize import brentq

from exo.body.body import LUMBAR_AXES, Body
from exo.errors import ExoError
from exo.evaluation.episode import Episode
from exo.sim.myoleg_model import Linkage, compile_myoleg

SETTLING_ROWS = 10
"""How many rows are left out at the start of an episode, while the tendons take up their load."""
CURVE_PARAMETERS = ("shortest", "longest", "max_speed", "passive_force", "eccentric_force")
"""The body's parameters that shape a muscle's curves, in the order of MuJoCo's lmin, lmax, vmax, fpmax and fvmax."""
RANGE_COLUMNS = slice(0, 2)
"""Where MuJoCo's parameters of a muscle hold its range of fibre length, in optimal lengths."""
FORCE_COLUMN = 2
"""Where they hold its maximum isometric force."""
CURVE_COLUMNS = slice(4, 9)
"""Where they hold CURVE_PARAMETERS. These are the last that a muscle has."""
LONGEST_STRETCH = 100
"""How far the search for a tendon's stretch goes, as a multiple of its stretch under the maximum isometric force."""


def replay_errors(episode: Episode) -> pd.DataFrame:
    """Return how far an episode's recorded muscle moments are from MyoLeg's, with a row for each leg coordinate.

    `peak` is the greatest recorded moment, in Nm. `rigid` and `elastic` are the RMS gap as a share of that peak, with
    MyoLeg's tendons as they are, and with the twin's springs added to them.
    """
    row_count = len(episode.rows)
    if row_count < 2 * SETTLING_ROWS:
        raise ExoError(f"Episode {episode.number} has {row_count} rows, and a replay needs {2 * SETTLING_ROWS}.")
    coordinates = _legs_of(episode.model.body).coordinate_names
    recorded = episode.columns("muscle_torque", coordinates)[SETTLING_ROWS:]
    table = pd.DataFrame({"peak": np.abs(recorded).max(0)}, coordinates)
    for tendons in ("rigid", "elastic"):
        gaps = replay_moments(episode, elastic=tendons == "elastic")[SETTLING_ROWS:] - recorded
        table[tendons] = np.sqrt((gaps**2).mean(0)) / table["peak"]
    return table


def replay_moments(episode: Episode, elastic: bool) -> np.ndarray:
    """Return the moments that MyoLeg's muscles give in an episode, in Nm, with shape (rows, leg coordinates).

    Args:
        episode: Its body's fibres, with the impairments, are given to MyoLeg's muscles.
        elastic: Whether to put the twin's springs in series with MuJoCo's tendons, which are rigid.
    """
    body = _legs_of(episode.model.body)
    strength = episode.model.knobs["f0"][: len(body.muscles)]
    shortening = episode.model.knobs["shortening"][: len(body.muscles)]
    model = _myoleg_with_fibres_of(body, strength, shortening)
    data = mujoco.MjData(model)
    linkage = Linkage(model, body.coordinate_names)

    timestep = episode.time[1] - episode.time[0]
    angles = np.radians(episode.columns("angle", body.coordinate_names))
    positions, velocities = linkage.expand(angles, np.gradient(angles, timestep, axis=0))
    activations = episode.columns("activation", body.muscle_names)

    stretch_at_max_force = body.parameter("tendon_stretch")
    sprung_muscles = np.flatnonzero((stretch_at_max_force != 0) & (strength > 0)).tolist() if elastic else []
    last_stretch = np.zeros(model.nu)
    forces = []
    for qpos, qvel, activation in zip(positions, velocities, activations, strict=True):
        data.qpos = qpos
        data.qvel = qvel
        data.act = activation
        # These are the stages of mj_forward that give each muscle's length and velocity.
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_tendon(model, data)
        mujoco.mj_transmission(model, data)
        mujoco.mj_fwdVelocity(model, data)
        for muscle in sprung_muscles:
            stretch = _tendon_stretch(model, data, muscle, stretch_at_max_force[muscle], last_stretch[muscle], timestep)
            data.actuator_length[muscle] -= stretch
            data.actuator_velocity[muscle] -= (stretch - last_stretch[muscle]) / timestep
            last_stretch[muscle] = stretch
        mujoco.mj_fwdActuation(model, data)
        forces.append(data.qfrc_actuator.copy())
    return linkage.moments(angles, np.array(forces))


def _legs_of(body: Body) -> Body:
    """Return a body without its lumbar joint, which MyoLeg lacks, and the trunk's muscles, which come last.

    Its toe joints go too, since none of its muscles crosses them.
    """
    driven = (body.coordinates[index] for index in body.driven)
    coordinates = tuple(coordinate for coordinate in driven if coordinate.name not in LUMBAR_AXES)
    muscles = tuple(muscle for muscle in body.muscles if LUMBAR_AXES.keys().isdisjoint(muscle.path.coordinates))
    return replace(body, coordinates=coordinates, muscles=muscles, motor_control=None)


def _myoleg_with_fibres_of(body: Body, strength: np.ndarray, shortening: np.ndarray) -> mujoco.MjModel:
    """Return MyoLeg with a body's muscle parameters in place of its own.

    Args:
        body: A body with no trunk muscles.
        strength: Each muscle's strength, as a share of healthy.
        shortening: Each muscle's contracture, in optimal fibre lengths.
    """
    model = compile_myoleg(body)
    # MuJoCo maps a muscle's `lengthrange` onto its range of fibre length, which here runs from 0 to the optimum.
    for parameters in (model.actuator_gainprm, model.actuator_biasprm):
        parameters[:, RANGE_COLUMNS] = (0, 1)
        parameters[:, FORCE_COLUMN] = body.parameter("max_force") * strength
        parameters[:, CURVE_COLUMNS] = np.column_stack([body.parameter(name) for name in CURVE_PARAMETERS])
    optimal_length = body.parameter("optimal_length")
    slack_length = body.parameter("slack_length") - shortening * optimal_length
    model.actuator_lengthrange[:] = np.column_stack([slack_length, slack_length + optimal_length])
    return model


def _tendon_stretch(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    muscle: int,
    stretch_at_max_force: float,
    last_stretch: float,
    timestep: float,
) -> float:
    """Return the stretch, in metres, at which a tendon's linear spring pulls as hard as MuJoCo's muscle does."""
    parameters = model.actuator_gainprm[muscle, : CURVE_COLUMNS.stop]
    constants = (model.actuator_lengthrange[muscle], model.actuator_acc0[muscle], parameters)

    def excess_pull(stretch: float) -> float:
        """Return the muscle's pull less the spring's, as a share of the maximum isometric force."""
        length = data.actuator_length[muscle] - stretch
        velocity = data.actuator_velocity[muscle] - (stretch - last_stretch) / timestep
        # MuJoCo counts a pull as negative.
        active_pull = -data.act[muscle] * mujoco.mju_muscleGain(length, velocity, *constants)
        passive_pull = -mujoco.mju_muscleBias(length, *constants)
        return (active_pull + passive_pull) / parameters[FORCE_COLUMN] - stretch / stretch_at_max_force

    return brentq(excess_pull, 0, LONGEST_STRETCH * stretch_at_max_force, xtol=1e-8)
