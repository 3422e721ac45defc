"""Load MyoSuite's full MyoLeg model, and translate between its joints and its twin's.

The twin is our fast reduction of MyoLeg, with five hinges in each leg. MyoLeg has more: a subtalar and a toe joint in
each foot, and at each knee slides, twists and a patella that all follow the knee's angle.
"""

from dataclasses import replace

import mujoco
import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from exo.body.body import SIDES, Body, Coordinate
from exo.body.like_myoleg import check_myolegs_twin
from exo.body.myoleg import LEG_PARTS
from exo.body.paths import fit_path, random_poses
from exo.errors import ExoError, import_extra
from exo.sim.load_sensors import add_load_sensors

FOOT_JOINTS = ["subtalar_angle_r", "mtp_angle_r", "subtalar_angle_l", "mtp_angle_l"]
"""The joints of MyoLeg's feet, which the twin lacks. The toes' is the metatarsophalangeal joint, or mtp."""
OUR_AXES = (0.5**0.5, -(0.5**0.5), 0.0, 0.0)
"""The quaternion of forward, left and up in the frame of a part of MyoLeg, whose axes are forward, up and right."""
FIT_POSES = 150
"""In how many random poses MyoLeg's muscles are measured, to fit their paths."""
NUDGE_RAD = 1e-6
"""How far a joint is turned to find the moment arms about it, by finite differences."""
HEIGHT_CUTOFF_M = 10
"""The greatest height that a foot's sensors report."""
FOLLOWING_COEFFICIENTS = 5
"""How many coefficients the polynomial has by which one MuJoCo joint follows another."""


def compile_myoleg(body: Body) -> mujoco.MjModel:
    """Return MyoLeg on a flat floor, as a MuJoCo model.

    It has the sensors of `add_load_sensors`, and a `height` sensor for each shape of a foot that can touch the floor.

    Raises:
        ExoError: If MyoSuite's models are not installed, or if `body` is not a twin of the installed MyoLeg.
    """
    spec = import_extra("myo_sim", "myosuite").load_spec("myolegs")
    check_myolegs_twin(body, "MyoSuite's MyoLeg can stand in")
    if [actuator.name for actuator in spec.actuators] != body.muscle_names:
        raise ExoError(f"The installed MyoLeg's muscles are not those of {body.name}. Install myo-sim 0.2.3.")
    pedestal = [geom for geom in spec.worldbody.geoms if geom.name != "floor"]
    for unwanted in [*spec.sensors, *spec.keys, *pedestal]:
        spec.delete(unwanted)
    spec.geom("floor").pos = [0, 0, 0]
    add_load_sensors(spec, body, LEG_PARTS, OUR_AXES)
    for side in SIDES:
        for geom in spec.body(f"talus_{side}").find_all("geom"):
            if geom.contype:
                spec.add_sensor(
                    name=f"height.{geom.name}",
                    type=mujoco.mjtSensor.mjSENS_GEOMDIST,
                    cutoff=HEIGHT_CUTOFF_M,
                    reftype=mujoco.mjtObj.mjOBJ_GEOM,
                    refname=geom.name,
                    objtype=mujoco.mjtObj.mjOBJ_GEOM,
                    objname="floor",
                )
    return spec.compile()


class Linkage:
    """Translates between some independent joints of MyoLeg and all its degrees of freedom (dofs).

    The knee's slides and twists and the patella are followers: each is a polynomial in the angle of its leader, the
    knee. Arrays have a row for each body, or for each moment in time.

    Args:
        model: MyoLeg.
        names: The independent joints, in the order of the columns of `angles`. They must include every leader.
    """

    def __init__(self, model: mujoco.MjModel, names: list[str]) -> None:
        self._model = model
        joint_ids = [model.joint(name).id for name in names]
        self.qpos_columns = model.jnt_qposadr[joint_ids]
        """(joint,): where each of the named joints is in MyoLeg's `qpos`."""
        self.dofs = model.jnt_dofadr[joint_ids]
        """(joint,): where each is in MyoLeg's `qvel`."""
        self._follower_ids = model.eq_obj1id
        self._leader_columns = [joint_ids.index(leader_id) for leader_id in model.eq_obj2id]
        self._polynomials = model.eq_data[:, :FOLLOWING_COEFFICIENTS].T

    def expand(self, angles: np.ndarray, speeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return MyoLeg's whole `qpos` and `qvel`, with the pelvis and any other joints at rest in the model's pose.

        Args:
            angles: (row, joint), in rad.
            speeds: (row, joint), in rad/s.
        """
        qpos = np.tile(self._model.qpos0, (len(angles), 1))
        qpos[:, self.qpos_columns] = angles
        followers = polyval(angles[:, self._leader_columns], self._polynomials, tensor=False)
        qpos[:, self._model.jnt_qposadr[self._follower_ids]] += followers
        qvel = np.einsum("bjv,bj->bv", self._jacobian(angles), speeds)
        return qpos, qvel

    def moments(self, angles: np.ndarray, forces: np.ndarray) -> np.ndarray:
        """Return the moments about the named joints that do the same work as forces on all of MyoLeg's dofs.

        Args:
            angles: (row, joint), in rad.
            forces: (row, dof), in Nm or N.

        Returns:
            (row, joint), in Nm.
        """
        return np.einsum("bjv,bv->bj", self._jacobian(angles), forces)

    def _jacobian(self, angles: np.ndarray) -> np.ndarray:
        """Return (row, joint, dof): the speed of each of MyoLeg's dofs for a unit of each named joint's speed."""
        jacobian = np.zeros((*angles.shape, self._model.nv))
        jacobian[:, range(len(self.dofs)), self.dofs] = 1
        slopes = polyval(angles[:, self._leader_columns], polyder(self._polynomials), tensor=False)
        jacobian[:, self._leader_columns, self._model.jnt_dofadr[self._follower_ids]] = slopes
        return jacobian


def recruiting_body(body: Body, model: mujoco.MjModel) -> Body:
    """Return the body by which recruitment chooses excitations for MyoLeg's muscles.

    It is the twin `body` with rigid tendons, as MyoLeg's are, and with `FOOT_JOINTS` after its own joints. The paths
    of the muscles that cross the ankle are fitted anew to `model`, since those may cross the joints of the foot too.
    """
    foot_coordinates = [Coordinate(name, *model.joint(name).range) for name in FOOT_JOINTS]
    coordinates = (*body.coordinates, *foot_coordinates)
    names = [coordinate.name for coordinate in coordinates]
    ranges = np.array([[coordinate.low, coordinate.high] for coordinate in coordinates])
    poses = random_poses(ranges, FIT_POSES, np.random.default_rng(0))
    lengths, arms = _measure_paths(model, names, poses)
    muscles = []
    for index, muscle in enumerate(body.muscles):
        path = muscle.path
        if any(name.startswith("ankle") for name in path.coordinates):
            path = fit_path(names, ranges, poses, lengths[..., index], arms[..., index])
        muscles.append(replace(muscle, path=path, tendon_stretch=0.0))
    return replace(body, coordinates=coordinates, muscles=tuple(muscles))


def _measure_paths(model: mujoco.MjModel, names: list[str], poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return MyoLeg's muscle lengths, (pose, muscle), and moment arms, (pose, joint, muscle), both in m."""
    # Each pose is measured as it is, and then once with each joint nudged.
    nudges = NUDGE_RAD * np.vstack([np.zeros(len(names)), np.eye(len(names))])
    angles = (poses[:, None] + nudges).reshape(-1, len(names))
    all_qpos, _ = Linkage(model, names).expand(angles, np.zeros_like(angles))
    data = mujoco.MjData(model)
    muscle_tendons = model.actuator_trnid[:, 0]
    measured = []
    for qpos in all_qpos:
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_tendon(model, data)
        measured.append(data.ten_length[muscle_tendons])
    lengths = np.reshape(measured, (len(poses), len(nudges), -1))
    return lengths[:, 0], (lengths[:, :1] - lengths[:, 1:]) / NUDGE_RAD
