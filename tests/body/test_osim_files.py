"""Small OpenSim models of our own: what is understood, what is refused, and the cache."""

import sys

import mujoco
import numpy as np
import pytest

from exo.body.osim import build
from exo.body.osim.library import load_opensim
from exo.errors import ExoError
from exo.export.osim_model import opensim_model
from exo.setup.models import load_model
from exo.sim.muscles import Muscles

opensim = load_opensim()
Vec3 = opensim.Vec3
ARM = 0.04


def stick_figure(
    path, sides=("r", "l"), muscled=("hip", "knee", "ankle"), kind="Thelen2003Muscle", length=0.4, mass=3.0
):
    """Planar, with knee flexion negative, and at each joint a muscle in front and one behind."""
    model, zero = opensim.Model(), Vec3(0)
    model.setName("stick")
    pelvis = opensim.Body("pelvis", 50, Vec3(0, 0.2, 0), opensim.Inertia(2))
    model.addBody(pelvis)
    model.addJoint(opensim.PlanarJoint("root", model.getGround(), pelvis))
    for side in sides:
        parent, at = pelvis, np.array([0, -0.1, 0.1 if side[0] == "r" else -0.1])
        for joint, coordinate in (("hip", "hip_flex"), ("knee", "knee_angle"), ("ankle", "ankle_angle")):
            child = opensim.Body(f"below_{joint}_{side}", mass, Vec3(0, -0.1, 0), opensim.Inertia(0.02))
            pin = opensim.PinJoint(f"{joint}_{side}", parent, Vec3(*at), zero, child, zero, zero)
            pin.updCoordinate().setName(f"{coordinate}_{side}")
            pin.updCoordinate().setRangeMin(-1.4)
            pin.updCoordinate().setRangeMax(0.1 if joint == "knee" else 1.0)
            model.addBody(child)
            model.addJoint(pin)
            for place, x in (("front", ARM), ("back", -ARM)) if joint in muscled else ():
                muscle = getattr(opensim, kind)()
                muscle.setName(f"{side[0].upper()}_{joint}_{place}")
                muscle.setMaxIsometricForce(2000)
                muscle.setOptimalFiberLength(0.12)
                muscle.setTendonSlackLength(0.08)
                muscle.addNewPathPoint("origin", parent, Vec3(*(at + np.array([x, 0.2, 0]))))
                muscle.addNewPathPoint("insertion", child, Vec3(x, 0, 0))
                model.addForce(muscle)
            parent, at = child, np.array([0, -length, 0])
    model.finalizeConnections()
    model.printToXML(str(path))
    return path


def paths(body, angles):
    muscles = Muscles(body, len(angles), 0.005)
    muscles.measure(angles, 0 * angles)
    return muscles.paths()


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EXO_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("kind", ["Thelen2003Muscle", "Millard2012EquilibriumMuscle", "DeGrooteFregly2016Muscle"])
def test_names_signs_and_paths_are_worked_out(tmp_path, kind):
    body = load_model(str(stick_figure(tmp_path / "stick.osim", ("right", "left"), kind=kind))).body
    assert body.coordinate_names == [
        f"{name}_{side}" for side in "rl" for name in ("hip_flexion", "knee_angle", "ankle_angle")
    ]
    assert (body.coordinates[1].low, body.coordinates[1].high) == pytest.approx((-0.1, 1.4))
    groups = {muscle.name: muscle.groups for muscle in body.muscles}
    assert groups["L_knee_front_l"] == ("knee_extensors_l",)
    assert groups["R_ankle_back_r"] == ("plantarflexors_r",)
    flexion = np.linspace(0, 1.2, 7)
    lengths = paths(body, np.outer(flexion, [0, 1, 0, 0, 0, 0]))[0][:, body.muscle_names.index("R_knee_front_r")]
    np.testing.assert_allclose(lengths, np.hypot(ARM - ARM * np.cos(flexion), 0.2 + ARM * np.sin(flexion)), atol=0.001)
    model = mujoco.MjModel.from_xml_string(body.skeleton)
    np.testing.assert_allclose(model.body("thigh_l").pos, [0, 0.1, -0.1], atol=1e-6)
    assert model.body_mass.sum() == pytest.approx(68)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cache", "stick.osim"]


def test_a_model_file_names_an_osim_beside_it(tmp_path):
    stick_figure(tmp_path / "Stick.OSIM")
    (tmp_path / "patient.toml").write_text('body = "Stick.OSIM"\n[f0]\nknee_extensors_l = 0.2\n')
    model = load_model(str(tmp_path / "patient.toml"))
    assert [model.body.muscle_names[index] for index in np.flatnonzero(model.knobs["f0"] == 0.2)] == ["L_knee_front_l"]
    assert "12 muscles" in model.notes[0]


def test_a_written_model_comes_back_the_same_with_its_impairments(tmp_path):
    first = load_model(str(stick_figure(tmp_path / "stick.osim"))).weakened({"knee_extensors_l": 0.25})
    opensim_model(first, (0.01, 0.04), {}, {}).printToXML(str(tmp_path / "again.osim"))
    again = load_model(str(tmp_path / "again.osim")).body
    np.testing.assert_allclose(again.parameter("max_force"), first.body.parameter("max_force") * first.knobs["f0"])
    angles = np.random.default_rng(0).uniform(0, 0.5, (20, 6))
    np.testing.assert_allclose(paths(again, angles)[0], paths(first.body, angles)[0], atol=0.001)


def test_the_cache_follows_the_contents_and_heals(tmp_path, monkeypatch):
    builds, real = [], build.build_twin
    monkeypatch.setattr(build, "build_twin", lambda path: builds.append(path) or real(path))
    path = stick_figure(tmp_path / "stick.osim")
    first = load_model(str(path))
    renamed = load_model(str(path.rename(tmp_path / "other.osim")))
    assert (len(builds), renamed.name, renamed.notes, renamed.body.muscles) == (
        1,
        "other",
        first.notes,
        first.body.muscles,
    )
    next((tmp_path / "cache").rglob("skeleton.xml")).write_text("<muj")
    assert load_model(str(tmp_path / "other.osim")).body.skeleton == first.body.skeleton
    assert load_model(str(stick_figure(tmp_path / "other.osim", mass=4.0))).body.skeleton != first.body.skeleton
    monkeypatch.setenv("EXO_CACHE", str(tmp_path / "other.osim"))  # not a folder
    assert load_model(str(stick_figure(path))).body == first.body


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"sides": ["r"]}, "two legs, and hip_flexion_l, knee_angle_l, ankle_angle_l are missing"),
        ({"muscled": ()}, "no muscle crosses"),
        ({"muscled": ("hip", "ankle")}, "no muscle moves knee_angle_r"),
        ({"length": 400.0}, "in metres"),
        ({"mass": 0.001}, "thigh_r has no mass"),
    ],
)
def test_a_model_that_cannot_walk_is_told_why(tmp_path, changes, reason):
    with pytest.raises(ExoError, match=reason):
        load_model(str(stick_figure(tmp_path / "stick.osim", **changes)))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda text: "", "not an OpenSim model"),
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "<OpenSimDocument><ScaleTool/></OpenSimDocument>", "no <Model>"),
        (lambda text: text.replace("/bodyset/below_knee_l", "/bodyset/lost"), "OpenSim cannot use .*lost"),
        (
            lambda text: text.replace('"knee_angle_l">', '"knee_angle_l"><locked>true</locked>'),
            "knee_angle_l .* locked",
        ),
    ],
)
def test_a_damaged_file_is_one_message(tmp_path, spoil, reason):
    path = stick_figure(tmp_path / "stick.osim")
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ExoError, match=reason):
        load_model(str(path))


def test_without_opensim_the_message_says_what_to_install(tmp_path, monkeypatch):
    path = stick_figure(tmp_path / "stick.osim")
    monkeypatch.setitem(sys.modules, "opensim", None)
    load_opensim.cache_clear()
    with pytest.raises(ExoError, match=r"pip install -e '/.+\[opensim\]'"):
        load_model(str(path))
