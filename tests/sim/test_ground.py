"""Steps and a seat, in the training kernel and in MuJoCo."""

import mujoco
import numpy as np
import pytest
from pytest import approx

from exo.body.presets import benjasim_body
from exo.body.scaling import mass_of
from exo.config import TaskConfig
from exo.device.hardware import fit_hardware
from exo.motion.activities.courses import activity_reference
from exo.motion.ground import LEVEL, Ground, distances_to
from exo.sim.twin import Twin
from tests.tiny import whole

BODY = benjasim_body()
COUNT = 19
EVERYONE = np.arange(COUNT)
IDLE = np.zeros((COUNT, len(BODY.coordinates)))
NO_PUSH = np.zeros((COUNT, 3))
WEIGHT = 9.81 * mass_of(BODY)
STEP = Ground.stairs([0.0, 0.3], [0.2, 0.4], going_up=True)


def twin(ground, engine, stature=1.0):
    made = Twin(BODY, COUNT, whole({"walker.engine": engine}).walker, fit_hardware(BODY), 1, engine == "mujoco", ground)
    if stature != 1:
        made.resize(EVERYONE, np.full(COUNT, stature), np.full(COUNT, stature**2))
    made.configure(EVERYONE, np.full(COUNT, stature**2), np.zeros(COUNT))
    made.reactions()  # from now on, the kernel finds them
    return made


def placed(ground, qpos, qvel, stature=1.0, slabs=None):
    """MuJoCo's twin and the kernel's, exactly at these positions."""
    twins = twin(ground, "mujoco", stature), twin(ground, "kernel", stature)
    for each in twins:
        if slabs is not None:
            each.lay_ground(EVERYONE, slabs)
        each.reset(EVERYONE, qpos, qvel, np.zeros(COUNT, bool))
        each.qpos[:] = qpos
    return twins


def assert_alike(judge, kernel):
    qpos, before = judge.qpos.copy(), judge.qvel.copy()
    # The kernel's solver goes on from its last step's forces, as it does in a walk, so both take this step a few times.
    for _ in range(12):
        for each in (judge, kernel):
            each.qpos[:], each.qvel[:] = qpos, before
            each.step(IDLE, IDLE, NO_PUSH)
    theirs, ours = judge.qvel - before, kernel.qvel - before
    for dofs in (slice(None), slice(3)):
        assert (np.abs(ours - theirs)[:, dofs].max(1) < 0.05 * np.abs(theirs[:, dofs]).max(1) + 1e-3).all()
    np.testing.assert_allclose(kernel.feet, judge.feet, atol=2e-5)
    for part in (slice(3), slice(3, 6)):
        reactions = judge.reactions()[..., part]
        np.testing.assert_allclose(kernel.reactions()[..., part], reactions, atol=0.03 * np.abs(reactions).max())


def standing(forward, up, speed=0.0):
    """Upright bodies, a little apart, whose right ankle is so far forward and whose soles are at this height."""
    model = mujoco.MjModel.from_xml_string(BODY.skeleton)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    sole = data.geom("sole0_r").xpos[2] - model.geom("sole0_r").size[0]
    qpos, qvel = np.tile(model.qpos0, (COUNT, 1)), np.zeros((COUNT, model.nv))
    qpos[:, 0] = forward - data.body("foot_r").xpos[0] + np.linspace(-0.002, 0.002, COUNT)
    qpos[:, 2], qvel[:, 0] = up - sole, speed
    return qpos, qvel


@pytest.mark.parametrize(
    ("point", "distance"),
    [
        ((-1.0, 0.5), 0.5),  # over the floor
        ((-0.03, 0.1), 0.03),  # before a riser
        ((-0.03, 0.24), 0.05),  # off an edge, by 3 and 4
        ((0.1, 0.22), 0.02),  # over a tread
        ((0.01, 0.1), -0.01),  # in a riser
        ((0.1, 0.19), -0.01),  # in a tread
    ],
)
def test_the_distance_to_a_step_is_that_on_paper(point, distance):
    assert distances_to(STEP.slabs, *np.array([point]).T) == approx([distance])


def test_a_ground_says_its_heights_and_its_outline():
    assert STEP.height_at([-1, 0.1, 5]).tolist() == [0, 0.2, 0.4]
    assert STEP.outline.tolist() == [[-1, 0], [0, 0], [0, 0.2], [0.3, 0.2], [0.3, 0.4], [1.3, 0.4]]
    down = Ground.stairs([0.0, 0.3], [0.4, 0.2], going_up=False)
    assert down.height_at([-1, 0.1, 5]).tolist() == [0.4, 0.2, 0]
    assert Ground.chair(0, 0.45).height_at([-0.1]).tolist() == [0] and LEVEL.outline.shape == (0, 2)


@pytest.mark.parametrize("stature", [1, 0.9])
@pytest.mark.parametrize("activity", ["stairs_up", "stairs_down", "sit_to_stand"])
def test_along_each_course_the_kernel_gives_mujocos_accelerations_and_reactions(activity, stature):
    [course] = activity_reference(BODY, TaskConfig(activity=activity, pattern="alternating", variety=0)).courses
    frames, rng = course.frames, np.random.default_rng(0)
    rows = np.linspace(0, min(len(course.moments) - 1, 200), COUNT).astype(int)
    qpos = np.hstack([stature * frames.position - [0, 0, 0.002], frames.orientation, frames.angles])[rows]
    qvel = np.hstack([frames.velocity, frames.spin, frames.speeds])[rows] + rng.normal(
        0, 0.05, (COUNT, qpos.shape[1] - 1)
    )
    slabs = np.tile(course.ground.slabs * [stature, stature, 1], (COUNT, 1, 1))
    judge, kernel = placed(course.ground, qpos, qvel, stature, slabs)
    assert_alike(judge, kernel)
    assert (judge.feet[..., 3].min(1) < 0).all()


@pytest.mark.parametrize(
    ("forward", "up", "pushes_back"),
    [(-0.187, -0.003, True), (-0.165, 0.05, True), (-0.181, 0.185, True), (-0.03, 0.19, False)],
    ids=["toes at a riser, on the floor", "toes deep in a riser", "toes on the edge", "arches on the edge"],
)
def test_a_foot_catches_a_riser_or_an_edge_in_both_engines(forward, up, pushes_back):
    judge, kernel = placed(STEP, *standing(forward, up, speed=0.3))
    assert_alike(judge, kernel)
    force = judge.loads().ground_force
    assert (force[..., 0] < -5).all() if pushes_back else (force[..., 2] > 5).all()


def test_an_edge_cannot_pass_between_the_heel_and_the_ball():
    down = Ground.stairs([0.0], [0.2], going_up=False)
    qpos, qvel = standing(-0.06, 0.2)
    ankles = [7 + BODY.coordinate_names.index(f"ankle_angle_{side}") for side in "rl"]
    qpos[:, ankles] = -0.3  # the heel is well above the tread, and the ball is past its edge
    qpos[:, 2] += 0.004
    judge, kernel = placed(down, qpos, qvel)
    assert_alike(judge, kernel)
    assert (judge.loads().ground_force[..., 2] > 5).all()


def test_on_a_tread_the_centre_of_pressure_is_under_the_foot_though_it_slides():
    judge, _ = placed(STEP, *standing(0.4, 0.396, speed=0.5))
    judge.step(IDLE, IDLE, NO_PUSH)
    loads = judge.loads()
    assert (loads.ground_height == 0.4).all() and (loads.ground_force[..., 0] < -0.1 * loads.ground_force[..., 2]).all()
    assert (np.abs(loads.centre_of_pressure[..., 0] - 0.45) < 0.09).all()


def test_a_seat_and_the_feet_together_give_the_bodys_change_of_momentum():
    [course] = activity_reference(BODY, TaskConfig(activity="sit_to_stand", variety=0)).courses
    pose = np.hstack([course.frames.position, course.frames.orientation, course.frames.angles])[0]
    judge, _ = placed(course.ground, np.tile(pose, (COUNT, 1)), np.zeros((COUNT, len(pose) - 1)))
    forces = []
    for _ in range(40):
        judge.step(IDLE, IDLE, NO_PUSH)
        loads = judge.loads()
        forces.append([loads.seat_force[0, 2], loads.ground_force[0, :, 2].sum()])
    data = mujoco.MjData(judge.model)
    data.qpos, data.qvel = judge.qpos[0], judge.qvel[0]
    mujoco.mj_forward(judge.model, data)
    mujoco.mj_subtreeVel(judge.model, data)
    seat, feet = np.mean(forces, 0)
    assert seat > 0.6 * WEIGHT and feet > 0.05 * WEIGHT
    assert seat + feet - WEIGHT == approx(mass_of(BODY) * data.subtree_linvel[1, 2] / 0.2, abs=0.02 * WEIGHT)
