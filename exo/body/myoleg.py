"""Build benjaSIM's rigid body from MyoSuite's MyoLeg. `python -m exo.body.myoleg` rebuilds the one that is shipped.

It is a twin of MyoLeg: a simpler copy that our physics can step quickly. MyoLeg's many parts are welded into a few
segments, each muscle's path becomes a polynomial, and the left leg is the mirror image of the right.
"""

from dataclasses import replace

import mujoco
import numpy as np

from exo.body.body import Body, Coordinate, Muscle, other_side, sideless
from exo.body.lines import FITTED_RAD, LegPose, Line, fit_lines, save_lines
from exo.body.paths import NUDGE_RAD, MusclePath, fit_path, random_poses
from exo.body.presets import HEALTHY
from exo.body.skeleton import Hinge, Segment, weld, write_skeleton
from exo.errors import import_extra
from exo.files import asset_folder

CREDIT = (
    "Derived from MyoLeg in myo-sim 0.2.3, copyright 2020 Vikash Kumar, Vittorio Caggiano and Huawei Wang, "
    "Apache License 2.0. Changed: segments merged, paths fitted by polynomials, the right leg mirrored, new feet."
)
"""The notice that MyoLeg's licence asks for."""
JOINTS = ["hip_flexion_r", "hip_adduction_r", "hip_rotation_r", "knee_angle_r", "ankle_angle_r"]
"""The joints of MyoLeg's right leg that the twin keeps."""
DEEPEST_KNEE_RAD = np.radians(140)
"""Enough for a tuck. Past 120°, MyoLeg's tendons slip off their wraps, so the paths go straight on from there."""
LEG_MUSCLES = 40
"""How many muscles a leg has. The right leg's are MyoLeg's first actuators."""
LEG_PARTS = ("femur", "tibia", "talus")
"""The parts of MyoLeg that hang from its hip, its knee and its ankle."""
LINE_POSES = 600
"""How many random poses the muscles' lines of action are fitted to."""
FITTED_POSES = 2500
"""How many random poses the muscles' paths are fitted to."""
TO_FORWARD_LEFT_UP = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]])
"""Turns a vector in MyoLeg's world into our axes."""
GROUP_PREFIXES = {
    "hip_flexors": ("iliacus", "psoas", "recfem", "sart", "tfl"),
    "hip_extensors": ("glmax", "bflh", "semimem", "semiten", "addmag"),
    "hip_abductors": ("glmed", "glmin", "tfl", "piri"),
    "hip_adductors": ("add", "grac"),
    "hip_internal_rotators": ("glmed1", "glmin1", "tfl"),
    "hip_external_rotators": ("glmax", "glmed3", "glmin3", "piri"),
    "knee_flexors": ("bflh", "bfsh", "semimem", "semiten", "grac", "sart", "gas"),
    "knee_extensors": ("vas", "recfem"),
    "plantarflexors": ("soleus", "gas", "fdl", "fhl", "tibpost", "per"),
    "dorsiflexors": ("tibant", "edl", "ehl"),
}
"""How the names of each group's muscles begin."""
ACHILLES_PREFIXES = ("soleus", "gas")
"""How the names of the muscles of the Achilles tendon begin. It is the rigid body's only elastic one."""
ACHILLES_STRAIN = 0.049
"""How far a muscle's f0 stretches that tendon, as a share of its slack length."""


class MyoLeg:
    """MyoSuite's own model, for measuring its right leg."""

    def __init__(self) -> None:
        self.model = import_extra("myo_sim", "myosuite").load("myolegs")[0]
        self.data = mujoco.MjData(self.model)
        self.ranges = np.array([self.model.joint(name).range for name in JOINTS])
        """The lowest and the highest angle of each of `JOINTS`, in radians."""

    def lengths(self, angles: np.ndarray) -> np.ndarray:
        """Pose the leg with `JOINTS` at these angles in radians, and return each muscle's length in metres."""
        model, data = self.model, self.data
        for name, angle in zip(JOINTS, angles, strict=True):
            data.joint(name).qpos = angle
        # The knee's slides and the patella follow the knee's angle, each by a polynomial of five coefficients.
        for following, leading, coefficients in zip(model.eq_obj1id, model.eq_obj2id, model.eq_data, strict=True):
            follower, leader = model.jnt_qposadr[[following, leading]]
            data.qpos[follower] = model.qpos0[follower] + np.polyval(coefficients[4::-1], data.qpos[leader])
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_tendon(model, data)
        return data.ten_length[model.actuator_trnid[:LEG_MUSCLES, 0]]

    def sample(self, count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Measure the muscles in random poses over the joints' whole range.

        Returns:
            The angles in radians (poses, joints), the lengths in metres (poses, muscles), and the moment arms in metres
            (poses, joints, muscles).
        """
        poses = random_poses(self.ranges, count, np.random.default_rng(seed))
        lengths = np.array([self.lengths(pose) for pose in poses])
        nudges = NUDGE_RAD * np.eye(len(JOINTS))
        nudged = np.array([[self.lengths(pose + nudge) for nudge in nudges] for pose in poses])
        return poses, lengths, (lengths[:, None] - nudged) / NUDGE_RAD

    def leg_pose(self, angles: np.ndarray) -> LegPose:
        """Return the right leg with `JOINTS` at these angles in radians, as lines of action are fitted to it."""
        model, data = self.model, self.data
        parts = [model.body(f"{part}_r").id for part in LEG_PARTS]
        self.lengths(np.zeros(len(JOINTS)))
        straight = TO_FORWARD_LEFT_UP @ data.xmat[parts].reshape(-1, 3, 3)
        self.lengths(angles)
        turns = TO_FORWARD_LEFT_UP @ data.xmat[parts].reshape(-1, 3, 3) @ straight.transpose(0, 2, 1)
        depths = np.zeros(model.nbody, int)
        for part in range(1, model.nbody):
            depths[part] = depths[model.body_parentid[part]] + (part in parts)

        paths = []
        for tendon in model.actuator_trnid[:LEG_MUSCLES, 0]:
            listed = model.tendon_adr[tendon] + np.arange(model.tendon_num[tendon])
            sites = model.wrap_objid[listed[model.wrap_type[listed] == mujoco.mjtWrap.mjWRAP_SITE]]
            # The path has every site that is listed, and between them two points on each surface that it wraps.
            touched = data.ten_wrapadr[tendon] + np.arange(data.ten_wrapnum[tendon])
            surfaces = data.wrap_obj.ravel()[touched]
            carriers = model.geom_bodyid[surfaces]
            carriers[surfaces < 0] = model.site_bodyid[sites]
            paths.append((data.wrap_xpos.reshape(-1, 3)[touched] @ TO_FORWARD_LEFT_UP.T, depths[carriers]))
        return LegPose(angles, data.xpos[parts] @ TO_FORWARD_LEFT_UP.T, turns, paths)


def build_lines(body: Body) -> list[Line]:
    """Return the lines of action of the rigid body's muscles, built anew. This needs MyoSuite's model files."""
    source, muscles = MyoLeg(), body.muscles[:LEG_MUSCLES]
    poses = list(map(source.leg_pose, random_poses(FITTED_RAD, LINE_POSES, np.random.default_rng(0))))
    crossed = [list(map(sideless, muscle.path.coordinates)) for muscle in muscles]
    right = fit_lines([muscle.name for muscle in muscles], crossed, poses)
    in_a_mirror = [(np.multiply(line.coefficients, [1, -1, 1, -1]) + 0.0).tolist() for line in right]
    return right + [
        replace(line, muscle=other_side(line.muscle), coefficients=coefficients)
        for line, coefficients in zip(right, in_a_mirror, strict=True)
    ]


def build_benjasim() -> Body:
    """Return the rigid body, built anew. This needs MyoSuite's model files."""
    source = MyoLeg()
    poses, lengths, arms = source.sample(FITTED_POSES, seed=0)
    right_muscles = []
    for index in range(LEG_MUSCLES):
        path = fit_path(JOINTS, source.ranges, poses, lengths[:, index], arms[:, :, index])
        right_muscles.append(_muscle(source.model, index, path))
    right = [Coordinate(name, *ends) for name, ends in zip(JOINTS, source.ranges.tolist(), strict=True)]
    left = [replace(coordinate, name=other_side(coordinate.name)) for coordinate in right]
    muscles = (*right_muscles, *map(_mirrored, right_muscles))
    return Body(HEALTHY, CREDIT, build_skeleton(source), (*right, *left), muscles)


def build_skeleton(source: MyoLeg) -> str:
    """Return the rigid body's skeleton, as MuJoCo's XML."""
    return write_skeleton(*build_segments(source))


def build_segments(
    source: MyoLeg, knee_stop: float = 0.0, in_parts: bool = False
) -> tuple[list[Segment], dict[str, np.ndarray], float]:
    """Return the segments, the heels and the foot's length, as `write_skeleton` takes them.

    Args:
        source: The model to measure.
        knee_stop: The knee's lowest angle, in radians.
        in_parts: Whether the torso and the toes are segments of their own, to which the caller must give hinges.
            Otherwise they are welded to the pelvis and the feet.
    """
    model, data = source.model, source.data
    source.lengths(np.zeros(len(JOINTS)))  # puts it in the zero pose
    pelvis = data.body("pelvis").xpos.copy()
    limits = dict(zip(JOINTS, source.ranges.tolist(), strict=True)) | {"knee_angle_r": [knee_stop, DEEPEST_KNEE_RAD]}

    def segment(name: str, parent: str | None, parts: list[str], joints: list[str], to_ours: np.ndarray) -> Segment:
        """Weld some of MyoLeg's parts into a segment. The matrix `to_ours` turns, and may mirror, its vectors."""
        ids = [model.body(part).id for part in parts]
        principal_axes = to_ours @ data.ximat[ids].reshape(-1, 3, 3)
        inertias = principal_axes * model.body_inertia[ids, None] @ principal_axes.transpose(0, 2, 1)
        mass, centre, inertia = weld(model.body_mass[ids], (data.xipos[ids] - pelvis) @ to_ours.T, inertias)
        axis_to_ours = to_ours * np.linalg.det(to_ours)  # an axis of rotation reverses in a mirror
        side = name[-2:]
        hinges = [
            Hinge(sideless(joint) + side, axis_to_ours @ data.joint(joint).xaxis, *limits[joint]) for joint in joints
        ]
        origin = to_ours @ (data.joint(joints[0]).xanchor - pelvis) if joints else np.zeros(3)
        return Segment(name, parent, origin, mass, centre, inertia, hinges)

    trunk_parts = [model.body(index).name for index in range(1, model.body("femur_r").id)]
    segments = [segment("pelvis", None, ["pelvis"] if in_parts else trunk_parts, [], TO_FORWARD_LEFT_UP)]
    foot_parts = ["talus_r", "calcn_r"] if in_parts else ["talus_r", "calcn_r", "toes_r"]
    heels = {}
    for side, to_ours in (("r", TO_FORWARD_LEFT_UP), ("l", np.diag([1, -1, 1]) @ TO_FORWARD_LEFT_UP)):
        segments += [
            segment(f"thigh_{side}", "pelvis", ["femur_r", "patella_r"], JOINTS[:3], to_ours),
            segment(f"shank_{side}", f"thigh_{side}", ["tibia_r"], JOINTS[3:4], to_ours),
            segment(f"foot_{side}", f"shank_{side}", foot_parts, JOINTS[4:], to_ours),
        ]
        if in_parts:
            toes = segment(f"toes_{side}", f"foot_{side}", ["toes_r"], [], to_ours)
            segments.append(replace(toes, origin=to_ours @ (data.body("toes_r").xpos - pelvis)))
        heels[side] = to_ours @ (data.body("calcn_r").xpos - pelvis)
    if in_parts:
        torso_parts = [name for name in trunk_parts if name != "pelvis"]
        segments.append(segment("torso", "pelvis", torso_parts, [], TO_FORWARD_LEFT_UP))
    return segments, heels, float(model.body("toes_r").pos[0])


def _muscle(model: mujoco.MjModel, index: int, path: MusclePath) -> Muscle:
    """Return the twin of one of MyoLeg's right muscles."""
    actuator = model.actuator(index)
    name = actuator.name
    # MuJoCo gives the range of the whole path's length in metres, and the fibre's over it in optimal lengths.
    path_low, path_high = actuator.lengthrange.tolist()
    fibre_low, fibre_high, force, _, shortest, longest, speed, passive, eccentric = actuator.gainprm[:9].tolist()
    optimal_length = (path_high - path_low) / (fibre_high - fibre_low)
    slack_length = path_low - fibre_low * optimal_length
    return Muscle(
        name=name,
        groups=tuple(f"{group}_r" for group, prefixes in GROUP_PREFIXES.items() if name.startswith(prefixes)),
        path=path,
        max_force=force,
        optimal_length=optimal_length,
        slack_length=slack_length,
        shortest=shortest,
        longest=longest,
        max_speed=speed,
        passive_force=passive,
        eccentric_force=eccentric,
        tendon_stretch=ACHILLES_STRAIN * slack_length if name.startswith(ACHILLES_PREFIXES) else 0.0,
    )


def _mirrored(muscle: Muscle) -> Muscle:
    path = replace(muscle.path, coordinates=list(map(other_side, muscle.path.coordinates)))
    return replace(muscle, name=other_side(muscle.name), groups=tuple(map(other_side, muscle.groups)), path=path)


if __name__ == "__main__":
    benjasim = build_benjasim()
    benjasim.save(asset_folder("models") / HEALTHY)
    save_lines(asset_folder("models") / HEALTHY, build_lines(benjasim))
