"""Twins of OpenSim models, against OpenSim's own lengths, moment arms, masses and forces."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest

from exo.body.body import GROUPS, sideless
from exo.body.osim.library import TO_OPENSIM, load_opensim
from exo.body.presets import benjasim_body
from exo.config import Config
from exo.motion.reading.storage import read_storage
from exo.setup.models import load_model
from exo.setup.resolve import resolve
from exo.sim.kernels import layout
from exo.sim.muscles import Muscles

SUBJECTS = {
    "planar": ("models/gait10dof18musc_subject01.osim", -1, 9, 18),
    "gait2392": ("models/gait2392.osim", -1, 15, 86),
    "rajagopal": ("overground_walk/subject_walk_scaled.osim", 1, 15, 80),
}
"""The file, the sign of its knee flexion, and its twin's numbers of coordinates and of leg muscles."""


class Pair:
    """A twin and its source, which is posed by OpenSim's own assembler."""

    def __init__(self, folder, name):
        file, self.knee_sign, *self.sizes = SUBJECTS[name]
        self.path = str(folder / file)
        self.twin = load_model(self.path)
        self.body = replace(self.twin.body, muscles=self.twin.body.muscles[: self.sizes[1]])
        self.source = load_opensim().Model(str(folder / file))
        self.state = self.source.initSystem()
        self.coordinates = [self.source.getCoordinateSet().get(name) for name in self.body.driven_names]
        self.coordinates = dict(zip(self.body.driven, self.coordinates, strict=True))
        self.muscles = [self.source.getMuscles().get(name) for name in self.body.muscle_names]
        self.signs = np.array([self.knee_sign if name.startswith("knee") else 1 for name in self.body.coordinate_names])
        walk = read_storage(folder / "overground_walk/coordinates.sto")
        columns = {label.split("/")[-2]: label for label in walk if label.endswith("/value")}
        stride = walk[walk["time"].between(0.267, 1.412)][[columns[name] for name in self.body.driven_names]]
        driven = stride.to_numpy()[:: len(stride) // 10]
        self.walk = np.zeros((len(driven), len(self.signs)))  # the toes stay straight
        self.walk[:, self.body.driven] = driven

    def pose(self, angles):
        for joint, coordinate in self.coordinates.items():
            coordinate.setValue(self.state, self.signs[joint] * angles[joint], False)
        self.source.assemble(self.state)
        self.source.realizePosition(self.state)

    def moment_arm(self, angles, joint, index):
        """At the present pose, which is `angles`."""
        muscle = self.muscles[index]
        if not (muscle.getName().startswith("gaslat") and self.body.coordinate_names[joint].startswith("knee")):
            return self.signs[joint] * muscle.computeMomentArm(self.state, self.coordinates[joint])
        # Near a straight knee, computeMomentArm for this one muscle contradicts OpenSim's own lengths.
        self.pose(angles + 1e-3 * np.eye(len(angles))[joint])
        nudged = muscle.getLength(self.state)
        self.pose(angles)
        return (muscle.getLength(self.state) - nudged) / 1e-3


@pytest.fixture(scope="module", params=SUBJECTS)
def pair(request, shared_data):
    return Pair(shared_data, request.param)


@pytest.mark.slow
def test_paths_match_opensim_through_a_measured_stride(pair):
    kernel = Muscles(pair.body, len(pair.walk), 0.005)
    kernel.measure(pair.walk, 0 * pair.walk)
    ours, our_arms = kernel.paths()
    lengths, arms = np.zeros_like(ours), np.full_like(our_arms, np.nan)
    for row, angles in enumerate(pair.walk):
        pair.pose(angles)
        lengths[row] = [muscle.getLength(pair.state) for muscle in pair.muscles]
        for j, m in np.ndindex(arms[row].shape):
            # Moment arms are slow: each instant takes one leg, by turns, and arms that the twin lacks are tried once.
            same_leg = pair.body.coordinate_names[j][-1] == pair.body.muscle_names[m][-1] == "rl"[row % 2]
            if same_leg and j in pair.coordinates and (our_arms[row, j, m] or row < 2):
                arms[row, j, m] = pair.moment_arm(angles, j, m)
    arm_errors = np.sqrt(np.nansum((our_arms - arms) ** 2, 0) / np.maximum((~np.isnan(arms)).sum(0), 1)).max(0)
    length_errors = np.sqrt(((ours - lengths) ** 2).mean(0))
    assert length_errors.max() < 0.001
    assert arm_errors.max() < 0.002


@pytest.mark.slow
def test_the_skeleton_moves_its_mass_as_the_source_does(pair):
    assert [len(pair.body.coordinates), len(pair.twin.body.muscles) - 6] == pair.sizes
    model = mujoco.MjModel.from_xml_string(pair.body.skeleton)
    data = mujoco.MjData(model)
    assert model.body_mass.sum() == pytest.approx(pair.source.getTotalMass(pair.state), rel=1e-4)
    assert (model.joint(0).name == "planar_root") == (pair.sizes[0] == 9)
    bodies, matter = pair.source.getBodySet(), pair.source.getMatterSubsystem()
    for angles in pair.walk:
        pair.pose(angles)
        data.qpos[7:] = angles
        mujoco.mj_forward(model, data)
        pelvis = bodies.get("pelvis").getPositionInGround(pair.state).to_numpy()
        centre = pair.source.calcMassCenterPosition(pair.state).to_numpy()
        np.testing.assert_allclose(TO_OPENSIM @ data.subtree_com[0], centre - pelvis, atol=0.001)
        for side in "rl":
            ankle = bodies.get(f"talus_{side}").getPositionInGround(pair.state).to_numpy()
            np.testing.assert_allclose(TO_OPENSIM @ data.body(f"foot_{side}").xpos, ankle - pelvis, atol=0.006)
        matrix, ours = load_opensim().Matrix(), np.zeros((model.nv, model.nv))
        matter.calcM(pair.state, matrix)
        mujoco.mj_fullM(model, data, ours)
        order = [coordinate.getName() for coordinate in _in_state_order(pair.source)]
        theirs = np.diag(matrix.to_numpy())[[order.index(name) for name in pair.body.driven_names]]
        np.testing.assert_allclose((np.diag(ours) - model.dof_armature)[6 + pair.body.driven], theirs, rtol=0.08)


def _in_state_order(model):
    return sorted(model.getCoordinateSet(), key=lambda c: (c.getBodyIndex(), c.getMobilizerQIndex()))


def test_each_groups_strength_matches_opensim(pair):
    """Isometric moments at full activation, against OpenSim's pennate muscles with their tendons at equilibrium."""
    angles, count = pair.walk[::3], len(pair.walk[::3])
    kernel = Muscles(pair.body, count, 0.005)
    for field in (layout.ACTIVATION, layout.EXCITATION):
        kernel.write(field, np.arange(count), 1.0)
    for _ in range(200):
        kernel.measure(angles, 0 * angles)
        kernel.contract()
    forces = []
    for pose in angles:
        pair.pose(pose)
        for muscle in pair.muscles:
            muscle.setActivation(pair.state, 1.0)
        pair.source.equilibrateMuscles(pair.state)
        pair.source.realizeVelocity(pair.state)
        forces.append([muscle.getTendonForce(pair.state) for muscle in pair.muscles])
    for direction in (1, -1):
        of_legs = [joint for joint in pair.body.driven if not pair.body.trunk_axes[joint].any()]
        arms = np.maximum(direction * kernel.paths()[1][:, of_legs], 0)
        ours, theirs = (np.einsum("pjm,pm->pj", arms, force) for force in (kernel.read(layout.FORCE), forces))
        errors = ours / theirs - 1
        assert np.sqrt((errors**2).mean()) < 0.1
        assert np.abs(errors).max() < 0.25  # OpenSim's curve falls away sooner in very short fibres


def test_groups_are_those_of_the_textbook(pair):
    members = {
        group: {sideless(muscle.name).replace("_", "") for muscle in pair.body.muscles if group in muscle.groups}
        for group in GROUPS
    }
    expected = {
        "knee_extensors": ("vas", "rec"),
        "knee_flexors": ("semi", "hams", "bf", "bifem", "gas", "medgas", "latgas"),
        "plantarflexors": ("soleus", "gas", "medgas", "latgas", "tibpost"),
        "dorsiflexors": ("tibant",),
        "hip_flexors": ("ilia", "ilio", "psoas", "rec"),
        "hip_extensors": ("glutmax", "glmax", "semi", "hams"),
        "hip_abductors": ("glutmed", "glmed"),
        "hip_adductors": ("add",),
    }
    names = {sideless(name).replace("_", "") for name in pair.body.muscle_names}
    for side in "rl":
        for group, starts in expected.items():
            assert {name for name in names if name.startswith(starts)} <= members[f"{group}_{side}"], group
        assert {name[:3] for name in members[f"knee_extensors_{side}"]} <= {"vas", "rec", "tfl"}


def test_the_report_says_what_is_left_out(pair):
    report = "\n".join(pair.twin.notes)
    assert "lumbar" not in report and "Added from benjaSIM, to move the trunk: ercspn_r" in report
    assert ("do not move one leg: ercspn_r" in report) == (pair.sizes[1] == 86)
    assert ("13 CoordinateActuator" in report) == (pair.sizes[1] == 80)


def test_a_twin_walks_by_the_default_recipe_with_benjasims_senses_and_energy(pair):
    setup, benjasim = resolve(Config(model=pair.path)), benjasim_body()
    assert (setup.config.recipe, setup.config.walker.delay, setup.config.walker.energy) == ("walk", 0.05, "work")
    assert (setup.model.body.kind, setup.model.body.energy) == ("everyday", benjasim.energy)
    assert setup.model.body.size.mass == pytest.approx(pair.source.getTotalMass(pair.state) / 75, rel=1e-3)


def test_the_borrowed_muscles_can_turn_the_trunk_both_ways_about_each_axis(pair):
    body = pair.twin.body
    kernel, upright = Muscles(body, 1, 0.005), np.zeros((1, len(body.coordinates)))
    kernel.measure(upright, upright)
    moments = kernel.paths()[1][0, body.trunk_axes.any(1)] * body.parameter("max_force")
    assert np.maximum(moments, 0).sum(1).min() > 20 and np.minimum(moments, 0).sum(1).max() < -20
