"""A run, checked in OpenSim and in MyoSuite's full MyoLeg."""

import contextlib
import io
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import pytest

from exo import replay
from exo.body.osim.library import load_opensim
from exo.body.presets import benjasim_body
from exo.errors import ExoError
from exo.evaluation.episode import load_episode
from exo.evaluation.run import record
from exo.evaluation.trained import open_trained
from exo.evaluation.validation.myoleg_moments import replay_errors
from exo.export import __main__ as export
from exo.export.opensim import caveats
from exo.export.osim_model import opensim_model
from exo.motion.reading.storage import read_storage
from exo.recording.episodes import read_recording
from exo.sim.kernels import layout
from exo.sim.muscles import Muscles

opensim = load_opensim()


def recorded(folder, model, conditions):
    trained = open_trained(None, model, {"evaluation.episodes": 2, "evaluation.seconds": 4.0})
    trained.setup.save(folder)
    for condition in conditions:
        record(trained, condition, folder / "recordings" / f"{condition}.parquet")
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("run"), "crippled_knee", ["healthy", "assisted"])


@pytest.fixture(scope="module")
def exported(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("opensim")
    export.main([str(run), "--opensim", str(folder)])
    return folder


@pytest.fixture(scope="module")
def with_toes(tmp_path_factory):
    """A run of the healthy everyday body, its export, and what the export printed."""
    run, folder = recorded(tmp_path_factory.mktemp("run"), "benjasim", ["healthy"]), tmp_path_factory.mktemp("opensim")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        export.main([str(run), "--opensim", str(folder)])
    return run, folder, printed.getvalue()


@pytest.fixture(params=["assisted patient", "with toes"])
def trial(request):
    """Each run with its export."""
    if request.param == "with toes":
        return request.getfixturevalue("with_toes")[:2]
    return request.getfixturevalue("run"), request.getfixturevalue("exported")


def feet_touch(episode):
    """In each row or its neighbours, by MuJoCo. That force is in no exported load."""
    body = episode.model.body
    model = mujoco.MjModel.from_xml_string(body.skeleton)
    data, touching = mujoco.MjData(model), []
    for angles in np.radians(episode.columns("angle", body.coordinate_names)):
        data.qpos[2], data.qpos[7:] = 9, angles
        mujoco.mj_forward(model, data)
        touching.append(data.ncon)
    return np.convolve(touching, np.ones(3), "same") > 0


@pytest.mark.slow
def test_opensims_inverse_dynamics_gives_our_moments(trial):
    """The ground's force is applied to the foot, so the toes' own moment cannot be compared."""
    run, exported = trial
    with contextlib.chdir(exported):
        assert opensim.InverseDynamicsTool("inverse_dynamics.xml").run()
    theirs, episode = read_storage(exported / "inverse_dynamics.sto"), load_episode(run)
    joints = episode.model.body.coordinate_names
    ours = sum(episode.columns(kind, joints) for kind in ("muscle_torque", "passive_torque", "exo_torque"))
    assert episode.condition == "healthy" or np.abs(episode.columns("exo_torque", joints)).max() > 5
    gaps = (theirs[[f"{name}_moment" for name in joints]] - ours)[~feet_touch(episode)]
    errors = np.sqrt((gaps**2).mean()) / np.abs(ours).max(0)
    assert len(gaps) > 0.98 * len(ours) and (errors.iloc[episode.model.body.driven] < 0.05).all()
    np.testing.assert_allclose(read_storage(exported / "joint_moments.sto").iloc[:, 1:], ours, atol=1e-4)
    assert abs(theirs["pelvis_ty_force"].mean()) < 0.02 * 9.81 * episode.rows.attrs["mass_kg"]  # the device is carried


@pytest.mark.slow
def test_opensims_joint_reaction_has_the_muscles_compression(trial):
    run, exported = trial
    with contextlib.chdir(exported):
        tool = opensim.AnalyzeTool("joint_reaction.xml")
        tool.setInitialTime(2)
        tool.setFinalTime(3.3)
        assert tool.run()
    theirs, rows = read_storage(exported / "episode_joints_ReactionLoads.sto"), load_episode(run).rows
    weight = 9.81 * rows.attrs["body_mass_kg"]
    for side in "rl":
        ground = np.interp(theirs["time"], rows["time"], rows[f"grf.vertical_{side}"])
        knee = -theirs[f"knee_{side}_on_shank_{side}_in_shank_{side}_fy"].to_numpy()
        stance = ground > 0.5 * weight
        # Where a motor stands in for the quadriceps, the knee may bear only the ground's force less the shank's weight.
        is_weak = side == "l" and rows.attrs["condition"] == "assisted"
        least_compression, least_peak = (-0.06, 1.5) if is_weak else (0.1, 2)
        assert stance.sum() > 40 and ((knee - ground) / weight)[stance].min() > least_compression
        assert least_peak < knee.max() / weight < 4.5


def test_the_export_says_what_it_leaves_out_and_the_toes_have_their_spring(with_toes):
    run, folder, printed = with_toes
    assert "leaves out the passive tissue at ankle_angle_r, ankle_angle_l that spans a second joint" in printed
    assert "ignore OpenSim's moments and loads at mtp_angle_r, mtp_angle_l" in printed
    assert not caveats(benjasim_body("former"))
    model, body = opensim.Model(str(folder / "model.osim")), load_episode(run).model.body
    state = model.initSystem()
    [(index, spring)] = [(index, own) for index, own in enumerate(body.tissues) if own.coordinate == "mtp_angle_r"]
    model.getCoordinateSet().get("mtp_angle_r").setValue(state, 0.5)
    model.realizeDynamics(state)
    force = opensim.ExpressionBasedCoordinateForce.safeDownCast(model.getForceSet().get(f"tissue{index}_mtp_angle_r"))
    assert force.calcExpressionForce(state) == pytest.approx(-spring.stiffness * (0.5 - spring.end))


def test_the_model_has_our_paths_strengths_and_motors(run, exported):
    episode, model = load_episode(run), opensim.Model(str(exported / "model.osim"))
    state, body = model.initSystem(), episode.model.body
    muscles = [model.getMuscles().get(name) for name in body.muscle_names]
    strengths = np.array([muscle.getMaxIsometricForce() for muscle in muscles]) / body.parameter("max_force")
    np.testing.assert_allclose(strengths, episode.model.knobs["f0"])
    assert strengths.min() < 0.11
    assert model.getTotalMass(state) == pytest.approx(episode.rows.attrs["mass_kg"])
    for label in read_storage(exported / "device_torques.sto").columns[1:]:
        assert opensim.CoordinateActuator.safeDownCast(model.getComponent(label)).getMaxControl() == 40

    angles = np.radians(episode.columns("angle", body.coordinate_names)[100:220:20])
    kernel, forces = Muscles(body, len(angles), 0.005), []
    kernel.configure(np.arange(len(angles)), **episode.model.knobs)
    for field in (layout.ACTIVATION, layout.EXCITATION):
        kernel.write(field, np.arange(len(angles)), 0.5)
    for _ in range(100):
        kernel.measure(angles, 0 * angles)
        kernel.contract()
    for pose, lengths in zip(angles, kernel.paths()[0], strict=True):
        for name, angle in zip(body.coordinate_names, pose, strict=True):
            model.getCoordinateSet().get(name).setValue(state, angle, False)
        for muscle in muscles:
            muscle.setActivation(state, 0.5)
        model.equilibrateMuscles(state)
        model.realizeVelocity(state)
        fibres = [muscle.getLength(state) - muscle.getTendonSlackLength() for muscle in muscles]
        gaps = fibres - (lengths - body.parameter("slack_length"))
        assert np.sqrt((gaps**2).mean()) < 2e-4 and np.abs(gaps).max() < 1e-3
        forces.append([muscle.getTendonForce(state) for muscle in muscles])
    errors = (forces - kernel.read(layout.FORCE)) / kernel.read(layout.STRENGTH)
    assert np.sqrt((errors**2).mean()) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("name", ["0.1.0", "ea99cfd_clinic"])
def test_a_stored_runs_paths_have_its_moment_arms_and_stay_by_the_bones(name, tmp_path):
    """One is of the rigid body, and the other of a patient with a size of their own."""
    stored = Path(__file__).parents[1] / "stored_runs" / name
    export.main([str(stored), "--opensim", str(tmp_path)])
    body, model = load_episode(stored).model.body, opensim.Model(str(tmp_path / "model.osim"))
    state, coordinates = model.initSystem(), [model.getCoordinateSet().get(own) for own in body.coordinate_names]
    assert "MyoLeg" in model.get_credits()
    for muscle in model.getMuscles():  # upright, each leg's paths keep to within 15 cm of a line through its hip
        hip = model.getBodySet().get(f"thigh{muscle.getName()[-2:]}").getPositionInGround(state).to_numpy()
        places = [point.getLocationInGround(state).to_numpy() for point in muscle.getGeometryPath().getPathPointSet()]
        assert np.linalg.norm((places - hip)[:, [0, 2]], axis=1).max() < 0.15
    degrees = {"hip_flexion_r": 30, "knee_angle_r": 55, "ankle_angle_r": -10, "hip_flexion_l": -15, "knee_angle_l": 8}
    pose = np.radians([degrees.get(own, 4) for own in body.coordinate_names])
    for coordinate, angle in zip(coordinates, pose, strict=True):
        coordinate.setValue(state, angle, False)
    model.realizePosition(state)
    kernel = Muscles(body, 1, 0.005)
    kernel.measure(pose[None], 0 * pose[None])
    gaps = [
        model.getMuscles().get(muscle.name).computeMomentArm(state, coordinates[k]) - arms[k]
        for muscle, arms in zip(body.muscles, kernel.paths()[1][0].T, strict=True)
        for k in map(body.coordinate_names.index, muscle.path.coordinates)
    ]
    assert np.sqrt(np.mean(np.square(gaps))) < 1e-3 and np.abs(gaps).max() < 4e-3


def test_opensim_reads_the_activations_as_states(run, exported):
    model, table = (
        opensim.Model(str(exported / "model.osim")),
        opensim.TimeSeriesTable(str(exported / "activations.sto")),
    )
    model.initSystem()
    states = opensim.StatesTrajectory.createFromStatesTable(model, table, True)
    state = states.get(150)  # valid only while `states` is
    expected = load_episode(run).rows["activation.soleus_r"][150]
    assert model.getStateVariableValue(state, "/forceset/soleus_r/activation") == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
def test_the_healthy_condition_is_written_healthy_and_a_lost_muscle_is_off(run):
    assert not load_episode(run, "healthy").model.impaired
    model = opensim_model(load_episode(run).model.weakened({"soleus_l": 0}), (0.01, 0.04), {}, {})
    model.realizeAcceleration(model.initSystem())
    assert not model.getMuscles().get("soleus_l").get_appliesForce()


@pytest.mark.parametrize(
    ("flags", "message"),
    [([], "nothing is overwritten"), (["--episode", "9"], "episodes 0 to 1"), (["--condition", "asisted"], "assisted")],
)
def test_a_bad_export_is_refused(run, exported, capsys, flags, message):
    before = {path: path.stat().st_mtime_ns for path in exported.iterdir()}
    with pytest.raises(SystemExit, match="2"):
        export.main([str(run), "--opensim", str(exported), *flags])
    assert message in capsys.readouterr().err
    assert before == {path: path.stat().st_mtime_ns for path in exported.iterdir()}


@pytest.mark.slow
def test_myolegs_muscles_give_the_recorded_moments(run, capsys):
    episode = load_episode(run)
    errors = replay_errors(episode)
    assert errors["rigid"].max() < 0.1
    assert errors["elastic"].filter(regex="knee|ankle").max() < 0.03  # the joints that the Achilles tendon acts on
    unweakened = replace(episode, model=load_episode(run, "healthy").model)
    assert replay_errors(unweakened)["elastic"]["knee_angle_l"] > 0.1
    replay.main([str(run), "--condition", "healthy"])
    assert "knee_angle_l" in capsys.readouterr().out


@pytest.mark.slow
def test_a_body_with_toes_is_replayed_at_the_joints_that_its_leg_muscles_cross(with_toes):
    errors = replay_errors(load_episode(with_toes[0]))
    assert list(errors.index) == benjasim_body("rigid").coordinate_names
    assert errors["elastic"].filter(regex="knee|ankle").max() < 0.03


def test_the_copies_for_the_full_model_wear_the_same_device():
    trained = open_trained(None, "crippled_knee", {"reward": "default"})
    copies = open_trained(None, "crippled_knee", {"like_myoleg": True})
    np.testing.assert_equal(copies.policies["assisted"].weights["exo"], trained.policies["assisted"].weights["exo"])
    assert len({copies.policies[arm].samples for arm in copies.conditions[1:]}) == 1
    with pytest.raises(ExoError, match="frail has no fine-tuned copies"):
        open_trained(None, "frail", {"like_myoleg": True})


@pytest.mark.slow
def test_the_assisted_walker_finishes_nine_episodes_in_ten_on_the_full_model(tmp_path):
    trained = open_trained(
        None, "crippled_knee", {"like_myoleg": True, "evaluation.episodes": 20, "evaluation.seconds": 8.0}
    )
    record(trained, "assisted", tmp_path / "assisted.parquet", "myosuite")
    rows = read_recording(tmp_path / "assisted.parquet")
    assert rows.attrs["simulator"] == "myosuite"
    finished = rows.groupby("episode").filter(lambda episode: len(episode) == 800)
    assert finished["episode"].nunique() >= 18
    assert (finished.groupby("episode")["pelvis.x"].last() > 6).all()
    vertical = (finished["grf.vertical_r"] + finished["grf.vertical_l"]).mean()
    assert vertical == pytest.approx(9.81 * rows.attrs["mass_kg"], rel=0.02)
