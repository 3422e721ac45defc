"""The joints' contact forces, against MyoLeg's own paths, OpenSim's joint reactions, and arithmetic."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from exo.body.body import Body
from exo.body.lines import FITTED_RAD
from exo.body.presets import benjasim_body, lines_of
from exo.body.scaling import leg_lengths, scaled
from exo.config import Config
from exo.errors import ExoError
from exo.evaluation.recorder import Recorder
from exo.setup.policies import bundled_walker
from exo.setup.resolve import resolve
from exo.setup.walking import walking_env
from exo.sim.joint_loads import LoadModel

BODY = benjasim_body()


def loads(body=BODY, angles=None, forces=None, reactions=None):
    angles = np.zeros((1, len(body.coordinates))) if angles is None else angles
    forces = np.zeros((len(angles), len(body.muscles))) if forces is None else forces
    reactions = np.zeros((len(angles), 2, 3, 6)) if reactions is None else reactions
    return LoadModel(body)(angles, forces, reactions, np.ones(len(angles)))


def test_a_muscle_presses_as_it_shortens_when_myolegs_joint_slides():
    pytest.importorskip("myo_sim")
    from exo.body.myoleg import JOINTS as ANGLES
    from exo.body.myoleg import LEG_MUSCLES, LEG_PARTS, MyoLeg

    source, rng = MyoLeg(), np.random.default_rng(5)
    model, data = source.model, source.data
    errors = []
    for pose in rng.uniform(*(0.8 * FITTED_RAD).T, (30, 5)).clip(*source.ranges.T):
        angles, forces = np.zeros((1, len(BODY.coordinates))), np.zeros((1, len(BODY.muscles)))
        angles[0, [BODY.coordinate_names.index(name) for name in ANGLES]] = pose
        forces[0, :LEG_MUSCLES] = rng.uniform(0, 0.2, LEG_MUSCLES) * BODY.parameter("max_force")[:LEG_MUSCLES]
        lengths = source.lengths(pose).copy()
        for part, ours in zip(LEG_PARTS, loads(angles=angles, forces=forces).contact[0, 0], strict=True):
            slid = model.body(f"{part}_r")
            source.lengths(pose)
            to_parent = data.xmat[slid.parentid[0]].reshape(3, 3).T @ data.xmat[slid.id].reshape(3, 3)
            theirs = []
            for axis in ([1, 0, 0], [0, 0, -1], [0, 1, 0]):  # forward, left and up, in the part's own frame
                slid.pos += 1e-6 * to_parent @ axis
                theirs.append(forces[0, :LEG_MUSCLES] @ (source.lengths(pose) - lengths) / 1e-6)
                slid.pos -= 1e-6 * to_parent @ axis
            errors.append(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))
    assert np.sqrt(np.mean(np.square(errors))) < 0.03


def test_the_left_leg_mirrors_the_right():
    rng = np.random.default_rng(0)
    by_name = {name[:-2]: rng.uniform(0, 500) for name in BODY.muscle_names}
    forces = np.array([[by_name[name[:-2]] for name in BODY.muscle_names]])
    found = loads(angles=np.full((1, len(BODY.coordinates)), 0.2), forces=forces)
    assert found.contact[0, 1] == approx(found.contact[0, 0] * [1, -1, 1], rel=1e-4)
    assert found.medial[0, 0] == approx(found.medial[0, 1], rel=1e-4) and found.medial[0, 0] > 0


@pytest.mark.parametrize(("side", "medially"), [(0, 1), (1, -1)])
@pytest.mark.parametrize("body", [BODY, scaled(BODY, 30, 1.3)], ids=["adult", "child"])
def test_a_force_through_one_condyle_is_all_on_that_side(body, side, medially):
    half_width = 0.055 * leg_lengths(body)[0]
    for place, medial in ((half_width, 700), (0, 350), (-half_width, 0)):
        reactions = np.zeros((1, 2, 3, 6))
        force = np.array([0, 0, -700])  # the thigh pushes the shank down
        reactions[0, side, 1] = [*force, *np.cross([0, medially * place, 0], force)]
        found = loads(body, reactions=reactions)
        assert found.resultant[0, side].tolist() == [0, 700, 0]
        assert (found.medial[0, side], found.adduction_moment[0, side]) == approx((medial, 700 * place), abs=1e-6)


def test_the_medial_calf_loads_the_medial_side_more_than_the_lateral_calf_does():
    medial, lateral = (
        loads(forces=1000.0 * (np.array([BODY.muscle_names]) == name)) for name in ("gasmed_l", "gaslat_l")
    )
    assert medial.resultant[0, 1] == approx([0, 1000, 1000], abs=30)
    assert medial.medial[0, 1] > 600 and lateral.medial[0, 1] < 400


def test_a_body_with_no_lines_records_no_loads_and_refuses_a_term_that_needs_them():
    setup = resolve(Config())
    setup = replace(setup, model=replace(setup.model, body=replace(BODY, credit="Another's")))
    env = walking_env(setup, "healthy", bundled_walker("everyday"), 1, (0,), 1)
    recorder = Recorder(env, 100)
    recorder.rows(1)
    assert not any(name.startswith("contact_force") for name in recorder.columns)
    with pytest.raises(ExoError, match="lines of action"):
        _ = env.state().joint_loads


@pytest.mark.slow
@pytest.mark.parametrize("source", ["models/gait2392.osim", "overground_walk/subject_walk_scaled.osim"])
def test_a_twins_loads_are_those_of_opensims_joint_reaction_on_its_source(source, shared_data, tmp_path):
    pytest.importorskip("opensim")
    from tests.joint_reaction import reactions_in_opensim

    setup = resolve(Config(str(shared_data / source)))
    body = setup.model.body
    body.save(tmp_path)
    assert lines_of(Body.load(tmp_path)) == body.lines != ()

    # The bundled walker has not practised in this body, but any motion that the twin itself makes will do.
    setup = setup.with_config(task=replace(setup.config.task, from_standing=False))
    recorder = Recorder(walking_env(setup, "healthy", bundled_walker("everyday"), 2, (0,), 1.5), 100)
    values, alive = recorder.rows(120)
    for episode in range(2):
        rows = dict(zip(recorder.columns, values[alive[:, episode], episode].T.astype(float), strict=True))
        theirs = reactions_in_opensim(shared_data / source, rows)
        for name, force in theirs.items():
            error = np.sqrt(np.mean((rows[f"contact_force.{name}"] - force) ** 2))
            assert len(force) > 60 and error < 0.05 * force.max(), name
