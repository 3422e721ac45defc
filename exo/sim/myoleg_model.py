"""MyoSuite's full MyoLeg, on a flat floor and with sensors, and its joints seen as the twin's coordinates."""

from dataclasses import replace

import mujoco
import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from exo.body.body import SIDES, Body, Coordinate
from exo.body.like_myoleg import check_myolegs_twin
from exo.body.paths import fit_path, random_poses
from exo.errors import ExoError, import_extra
from exo.sim.physics import FLOOR, OBJECT, SENSOR, add_load_sensors

FOOT_JOINTS = [f"{joint}_{side}" for side in SIDES for joint in ("subtalar_angle", "mtp_angle")]
FIT_POSES = 150


def compile_myoleg(body: Body) -> mujoco.MjModel:
    """Beside the sensors of its loads, it has one for the `height` of each of the feet's shapes."""
    spec = import_extra("myo_sim", "myosuite").load_spec("myolegs")
    check_myolegs_twin(body, "MyoSuite's MyoLeg can stand in")
    if [actuator.name for actuator in spec.actuators] != body.muscle_names:
        raise ExoError(f"The installed MyoLeg's muscles are not those of {body.name}. Install myo-sim 0.2.3.")
    for part in [*spec.sensors, *spec.keys, *(geom for geom in spec.worldbody.geoms if geom.name != "floor")]:
        spec.delete(part)  # the last is a pedestal
    spec.geom("floor").pos = [0, 0, 0]
    add_load_sensors(spec, body, "talus")
    for side in SIDES:
        for geom in spec.body(f"talus_{side}").find_all("geom"):
            if geom.contype:
                shape = {"name": f"height.{geom.name}", "reftype": OBJECT.mjOBJ_GEOM, "refname": geom.name}
                spec.add_sensor(type=SENSOR.mjSENS_GEOMDIST, cutoff=10, **shape, **FLOOR)
    return spec.compile()


class Linkage:
    """The knee's slides and twists and the patella follow the knee's angle. Arrays have a row a body."""

    def __init__(self, model: mujoco.MjModel, names: list[str]) -> None:
        self._model = model
        own = [model.joint(name).id for name in names]
        self.places, self.dofs = model.jnt_qposadr[own], model.jnt_dofadr[own]
        self._followers, self._leaders = model.eq_obj1id, [own.index(joint) for joint in model.eq_obj2id]
        self._laws = model.eq_data[:, :5].T

    def expand(self, angles: np.ndarray, speeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The model's `qpos` and `qvel`, with the pelvis at rest."""
        qpos = np.tile(self._model.qpos0, (len(angles), 1))
        qpos[:, self.places] = angles
        qpos[:, self._model.jnt_qposadr[self._followers]] += polyval(angles[:, self._leaders], self._laws, tensor=False)
        return qpos, np.einsum("bjv,bj->bv", self._gearing(angles), speeds)

    def moments(self, angles: np.ndarray, forces: np.ndarray) -> np.ndarray:
        """The moments about the coordinates that do the same work as forces on all of the model's joints."""
        return np.einsum("bjv,bv->bj", self._gearing(angles), forces)

    def _gearing(self, angles: np.ndarray) -> np.ndarray:
        gearing = np.zeros((*angles.shape, self._model.nv))
        gearing[:, range(len(self.dofs)), self.dofs] = 1
        slopes = polyval(angles[:, self._leaders], polyder(self._laws), tensor=False)
        gearing[:, self._leaders, self._model.jnt_dofadr[self._followers]] = slopes
        return gearing


def recruiting_body(body: Body, model: mujoco.MjModel) -> Body:
    """What recruitment knows of MyoLeg: the twin with rigid tendons, and with the joints of the feet after its own."""
    coordinates = (*body.coordinates, *(Coordinate(name, *model.joint(name).range) for name in FOOT_JOINTS))
    names, ranges = [each.name for each in coordinates], np.array([[each.low, each.high] for each in coordinates])
    linkage, data = Linkage(model, names), mujoco.MjData(model)
    poses = random_poses(ranges, FIT_POSES, np.random.default_rng(0))
    nudged = (poses[:, None] + 1e-6 * np.eye(len(names) + 1, len(names), -1)).reshape(-1, len(names))
    measured = []
    for data.qpos in linkage.expand(nudged, 0 * nudged)[0]:
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon):
            stage(model, data)
        measured.append(data.ten_length[model.actuator_trnid[:, 0]])
    lengths = np.reshape(measured, (FIT_POSES, len(names) + 1, -1))
    muscles = []
    for muscle, own in zip(body.muscles, lengths.transpose(2, 0, 1), strict=True):
        path = muscle.path
        if any(name.startswith("ankle") for name in path.coordinates):
            path = fit_path(names, ranges, poses, own[:, 0], (own[:, :1] - own[:, 1:]) / 1e-6)
        muscles.append(replace(muscle, path=path, tendon_stretch=0.0))
    return replace(body, coordinates=coordinates, muscles=tuple(muscles))
