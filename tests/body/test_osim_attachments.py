"""Models with more in them than a person: treadmills, braces, prostheses and impossible inertias."""

import subprocess
import sys

import mujoco
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from tiny import tiny

import exo
from exo import progress
from exo.body.osim.library import load_opensim

opensim = load_opensim()
ZERO, HERE = opensim.Vec3(0), opensim.Transform()


@pytest.fixture(scope="module")
def models(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([sys.executable, shared_data / "awkward/make_models.py", folder], check=True)
    (folder / "plain.osim").write_bytes((shared_data / "models/gait10dof18musc_subject01.osim").read_bytes())
    return folder


def twin(path):
    model = exo.load_model(str(path))
    return mujoco.MjModel.from_xml_string(model.body.skeleton), model


def added(skeleton, models):
    """Kilograms by segment, with the toes in the foot, on soles that are still the plain model's."""
    plain = twin(models / "plain.osim")[0]
    soles, masses = [], []
    for model in (skeleton, plain):
        mujoco.mj_kinematics(model, data := mujoco.MjData(model))
        soles.append([data.geom(f"sole{number}_{side}").xpos.copy() for number in range(4) for side in "rl"])
        names = [model.body(at).name.replace("toes", "foot") for at in range(model.nbody)]
        masses.append(pd.Series(model.body_mass).groupby(names).sum())
    np.testing.assert_allclose(*soles, atol=1e-4)
    return {name: round(kg, 3) for name, kg in (masses[0] - masses[1]).items() if abs(kg) > 1e-3}


def edited(path, edit, out):
    model = opensim.Model(str(path))
    edit(model, model.getBodySet().get)
    model.finalizeConnections()
    model.printToXML(str(out / "edited.osim"))
    return twin(out / "edited.osim")


def part(model, name, mass):
    model.addBody(opensim.Body(name, mass, ZERO, opensim.Inertia(0.002)))
    return model.getBodySet().get(name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kilograms", "words"),
    [
        ("treadmill", {}, "treadmill (150 kg)"),
        ("brace_hinged", {"shank_r": 0.5, "foot_r": 0.3}, "73.4 kg"),
        ("brace_as_parent", {"shank_r": 0.5}, "73.1 kg"),
        ("brace_named_calcn", {"foot_r": 0.3}, "72.9 kg"),
        ("prosthetic_ankle", {}, "21 muscles"),
        ("foot_zero_inertia", {}, "impossible inertia of foot_r"),
        ("foot_impossible_inertia", {}, "impossible inertia of foot_r"),
    ],
)
def test_each_mass_is_on_the_segment_that_carries_it(models, name, kilograms, words):
    skeleton, model = twin(models / f"{name}.osim")
    assert added(skeleton, models) == kilograms and words in " ".join(model.notes)


def strapped(model, body):
    """It is free of the skeleton but for a constraint. A belt slides on the ground."""
    model.addJoint(opensim.FreeJoint("loose", model.getGround(), part(model, "cuff", 0.5)))
    model.addConstraint(opensim.WeldConstraint("strap", body("femur_l"), HERE, body("cuff"), HERE))
    model.addJoint(opensim.SliderJoint("slide", model.getGround(), part(model, "belt", 20)))


def bushed(model, body):
    model.addJoint(opensim.FreeJoint("loose", model.getGround(), part(model, "cuff", 0.5)))
    model.addForce(opensim.BushingForce("strap", body("tibia_l"), body("cuff")))


def looped(model, body):
    """Joints alone lead from the shank round to the foot."""
    model.addJoint(opensim.PinJoint("hinge", body("tibia_l"), part(model, "plate", 0.5)))
    model.addJoint(opensim.WeldJoint("sole", body("plate"), body("calcn_l")))


@pytest.mark.slow
@pytest.mark.parametrize(("edit", "segment"), [(strapped, "thigh_l"), (bushed, "shank_l"), (looped, "foot_l")])
def test_a_brace_counts_however_it_is_attached(models, tmp_path, edit, segment):
    assert added(edited(models / "plain.osim", edit, tmp_path)[0], models) == {segment: 0.5}


def test_any_kind_of_spring_is_measured(models, tmp_path):
    def respring(model, _):
        model.updForceSet().remove(model.getForceSet().getIndex("foot_spring"))
        model.addForce(opensim.ExpressionBasedCoordinateForce("ankle_angle_r", "-250*(q-0.1)-2*qdot"))

    skeleton, model = edited(models / "prosthetic_ankle.osim", respring, tmp_path)
    [spring] = [tissue for tissue in model.body.tissues if tissue.coordinate.startswith("ankle")]
    assert [spring.stiffness, spring.moment, skeleton.joint("ankle_angle_r").damping[0]] == approx([250, 25, 2])


@pytest.mark.slow
def test_a_prosthesis_is_a_spring_in_the_simulator(models, tmp_path):
    settings = {"model": str(models / "prosthetic_ankle.osim"), "out": str(tmp_path / "run")}
    walk = exo.train_run(tiny(settings)).recording("healthy")
    angle, speed = (np.radians(walk[f"{kind}.ankle_angle_r"]) for kind in ("angle", "speed"))
    assert np.abs(angle).max() > 0.05 and not walk["muscle_torque.ankle_angle_r"].any()
    error = walk["passive_torque.ankle_angle_r"] + 400 * angle + speed  # the joint's armature is passive too
    assert np.median(np.abs(error)) < 0.05 * np.median(np.abs(400 * angle))


def test_a_slow_conversion_says_how_far_it_is(models, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("EXO_CACHE", str(tmp_path))
    monkeypatch.setattr(progress, "EVERY_S", 0)
    twin(models / "plain.osim")
    assert "Measuring the muscles of plain.osim in 500 poses: 50%" in capsys.readouterr().err
