"""What a device's file says, what flags and changes make of it, and what a run keeps of it."""

import pickle
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from tiny import flags, tiny, worn

import exo
from exo import ExoConfig, ExoError, train
from exo.config.tables import device_presets, edited
from exo.device.shorthand import as_flags
from exo.evaluation import run as evaluation
from exo.evaluation.trained import open_trained
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.studies.design import Design
from exo.studies.file import load_study
from exo.viz.report.simulated import what_was_simulated

CABLE = """
description = "An ankle cable with a clutched spring"
[mass]
torso = 2.0
shank = 0.5
[[motor]]
joint = "ankle"
side = "both"
torque = [-60, 0]
[[spring]]
joint = "ankle"
side = "both"
stiffness = 3.1
rest = 0
resists = "positive"
engaged = "stance"
"""
DRIVE = """[motor.drive]
torque_constant = 0.1
resistance = 0.2
gear_ratio = 10
efficiency = 0.9
rotor_inertia = 1e-4
voltage = 24
peak_current = 20
continuous_current = 8
"""


@pytest.fixture
def cable(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "write_report", lambda run, gaits: None)
    (tmp_path / "cable.toml").write_text(CABLE)
    return tmp_path / "cable.toml"


def test_a_flag_that_is_not_given_changes_no_file():
    usual = ExoConfig()
    flags = as_flags(worn(usual))
    assert [flags[name] for name in ("max_torque", "joints", "side", "frequency")] == [40, ["hip", "knee"], "both", 40]
    assert worn(ExoConfig(**flags)) == worn(usual)
    belt = pickle.loads(pickle.dumps(replace(usual, device="ankle_cable")))
    assert worn(belt).motors["ankle_angle_l"].limits == (-80, 0)
    assert worn(replace(belt, max_torque=40)).motors["ankle_angle_l"].limits == (-40, 0)


@pytest.mark.parametrize(
    ("name", "kilograms", "motors"),
    [
        ("hip_knee", 6, 4),
        ("hip_belt", 2.78, 2),
        ("hip_abduction", 2.78, 2),
        ("ankle_cable", 1.7, 2),
        ("ankle_spring", 0.91, 0),
        ("afo", 0.6, 0),
    ],
)
def test_the_presets(name, kilograms, motors):
    assert len(device_presets()) == 7
    both, left = worn(device=name), worn(device=f"{name}_l")
    assert sum(both.masses.values()) == pytest.approx(kilograms) and len(both.motors) == motors
    assert left == worn(device=name, side="left") and len(left.motors) == motors / 2
    assert not [name for name in (*left.masses, *left.coordinates, *left.foot_switches) if name.endswith("_r")]


def test_a_key_is_changed_in_every_entry_or_in_those_that_are_picked():
    table = {"motor": [{"joint": "hip", "torque": [-1, 1]}, {"joint": "knee", "torque": [-2, 2]}]}
    for key, torques in {
        "motor.torque.2": [[-1, 9], [-2, 9]],
        "motor.knee.torque.1": [[-1, 1], [9, 2]],
        "motor.1.torque": [9, [-2, 2]],
    }.items():
        assert [own["torque"] for own in edited(table, {key: 9})["motor"]] == torques
    assert table["motor"][0]["torque"] == [-1, 1]
    device = worn(max_torque=20, changes=["motor.knee.torque=[-30, 0]", "mass.torso=2", "sensors.imus=shank_l"])
    assert [own.limits for own in device.motor] == [(-20, 20), (-30, 0)] and device.imus == ["shank_l"]
    assert sum(device.masses.values()) == pytest.approx(8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stiffness", "stifness", "'spring.stifness'. Nearest: spring.stiffness"),
        ("[[motor]]", "[[motors]]", "'motors'. Nearest: motor"),
        ("3.1", "180", "stiffness is 180, but must be a number from 0 to 20 Nm a degree"),
        ("3.1", '"3,1"', "stiffness is '3,1'"),
        ("3.1", "nan", "stiffness is nan"),
        ("shank = 0.5", "shank = 500", "mass.shank is 500, .* kg"),
        ("shank = 0.5", "shin = 0.5", "segment of .mass.: 'shin'"),
        ("shank = 0.5", "shank = 0.5\n[place]\nshank = 30", "place.shank is 30, .* share"),
        ("shank = 0.5", "[place]\nshank = 0.5", "place.shank, but no mass"),
        ('[[motor]]\njoint = "ankle"', '[[motor]]\njoint = "elbow"', "motor.joint 'elbow'. Valid: hip, "),
        ('[[motor]]\njoint = "ankle"', "[[motor]]", "motor.joint is missing"),
        ("[-60, 0]", "[0, -60]", "LEAST, GREATEST"),
        ("torque = [-60, 0]", "", "needs a torque"),
        ("[-60, 0]", "[-60, 0]\nlag = 25", "motor.lag is 25, .* s"),
        ("[-60, 0]", "[-60, 0]\n" + DRIVE.replace("0.9", "90"), "drive.efficiency is 90"),
        ("[-60, 0]", "[-60, 0]\n" + DRIVE.replace("1e-4", "1120"), "drive.rotor_inertia is 1120, .* kg m²"),
        ("[-60, 0]", "[-60, 0]\n" + DRIVE.replace("voltage = 24", ""), "motor.drive.voltage is missing"),
        ("[-60, 0]", "[-60, 0]\n" + DRIVE.replace("0.1\n", "1.0\n"), "torque_constant is 1 .* 180 Nm.* bare motor"),
        ("[-60, 0]", "[-60, 0]\n" + DRIVE.replace("0.2\n", "20\n"), "resistance is 20 ohms.* not milliohms"),
        ("[-60, 0]", "[-60, 0]\n" + DRIVE + "rated_torque = 0.72", "is 7.2 Nm.* 0.01 Nm/A would agree, not 0.1"),
        ("[-60, 0]", "[-60, 0]\n" + DRIVE + "rated_torque = 7\nrated_rpm = 2000", "rated_rpm is 2000, but 24 V"),
        ("[-60, 0]", "[-60, 0]\n" + DRIVE + "rated_rpm = 200", "needs drive.rated_torque"),
        ('"both"', '"middle"', "motor.side is 'middle', but must be left, right or both"),
        ('"ankle"\nside = "both"', '"ankle_r"\nside = "Left"', "'ankle_r', but its side is left"),
        ("[mass]", 'side = "left"\n[mass]\nfoot_r = 1', "on the left leg, but foot_r in mass is on the right"),
        ("shank = 0.5", "shank_l = 0.5\nshank_left = 1", "names a segment twice"),
        ("[-60, 0]", '[-60, 0]\n[[motor]]\njoint = "ankle"\nside = "left"\ntorque = 5', "two motors at ankle_angle_l"),
        ("[-60, 0]", '[-60, 0]\n[[strap]]\njoint = "knee"\nstiffness = 3\ndamping = 0', "strap at knee_angle_r"),
        ('"stance"', '"stance"\n[sensors]\nimus = ["head"]', "sensors.imus: 'head'"),
        ('"stance"', '"stance"\n[control]\nfrequency = 1000', "physics rate, 200 Hz"),
        (CABLE, "", "needs a ..motor.."),
        (CABLE, "format = 2", "format 2"),
    ],
)
def test_a_mistake_is_one_message_before_any_work(cable, capsys, old, new, message):
    cable.write_text(CABLE.replace(old, new))
    with pytest.raises(ExoError, match=message):
        resolve(exo.Config(exo=ExoConfig(device=cable)))
    with pytest.raises(SystemExit, match="2"):
        train.main(["--exo.device", "cable.toml", "--out", "run"])
    assert capsys.readouterr().err.count("\n") == 1 and not (cable.parent / "run").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"exo.device": "ankle_sprng"}, "Nearest: ankle_spring"),
        ({"exo.device": "afo", "exo.max_torque": 5}, "has none"),
        ({"exo.device": "afo", "controller": "spline"}, "no motor, so it takes no controller"),
        ({"exo.device": "hip_belt", "exo.max_torque": 40}, "drive gives 22 Nm"),
        ({"exo.device": "hip_belt", "exo.changes": ["motor.drive.torque_constant=0.57"]}, "0.095 Nm/A would agree"),
        ({"exo.device": "hip_belt_l", "exo.changes": ["motor.side=right"]}, "left leg, but its hip motor is on the r"),
        ({"exo.device": "hip_knee_l", "exo.changes": ["motor.knee.side=right"]}, "its knee motor is on the right"),
        ({"exo.side": "left", "exo.changes": ["motor.side=right"]}, "left leg, but its hip motor is on the right"),
        ({"exo.device": "hip_belt_l", "exo.changes": ["sensors.imus=shank_r"]}, "shank_r in sensors.imus is on the"),
        ({"model_changes": ["wears=afo_l", "wears.spring.side=right"]}, "wears: .* ankle spring is on the right"),
        ({"exo.changes": ["spring.stiffness=2"]}, "nothing that holds stiffness"),
        ({"model_changes": ["wears=hip_belt"]}, "It has motors"),
        ({"model_changes": ["wears=afo", "wears.spring.stiffness=160"]}, "wears: spring.stiffness is 160"),
    ],
)
def test_settings_that_do_not_fit_the_device(changes, message):
    with pytest.raises(ExoError, match=message):
        resolve(tiny(changes))


@pytest.mark.parametrize("word", ["Left", "LEFT", "L", "_left"])
def test_a_side_is_spelt_in_any_usual_way(word):
    left, suffix = worn(device="hip_belt_l"), "_" + word.strip("_")
    assert worn(device="hip_belt", side=word) == worn(device=f"hip_belt{suffix}") == left
    assert worn(device="hip_belt", changes=[f"side={word}"]) == left
    spelt = [f"motor.hip.side={word}", f"motor.knee.joint=Knee{suffix}", f"mass.foot{suffix}=1"]
    device = worn(changes=[*spelt, f"sensors.imus=shank{suffix}"])
    assert list(device.motors) == ["hip_flexion_l", "knee_angle_l"]
    assert device.masses["foot_l"] == 1 and device.imus == ["shank_l"]


def test_a_flag_may_choose_one_leg_of_a_device_whose_legs_differ(cable):
    cable.write_text(CABLE + '[[motor]]\njoint = "knee"\nside = "right"\ntorque = 5\n')
    assert list(resolve(tiny({"exo.device": "cable.toml", "exo.side": "Left"})).device.motors) == ["ankle_angle_l"]


def test_a_run_that_was_stored_with_a_device_that_is_now_refused_still_opens(cable):
    cable.write_text('side = "left"\n' + CABLE)
    setup = resolve(tiny({"exo.device": "cable.toml"}))
    drive = tomllib.loads(DRIVE.replace("0.1\n", "1.0\n"))["motor"]["drive"]
    motors = [{"joint": "ankle", "drive": drive}, {"joint": "knee", "side": "right", "torque": 5}]
    replace(setup, device_file={"side": "left", "motor": motors}).save(cable.parent / "run")
    assert Setup.load(cable.parent / "run").device.max_torque == pytest.approx(180)


def test_a_joint_that_the_body_lacks_is_refused():
    setup = resolve(tiny({"exo.joints": ["hip_adduction"]}))
    body = setup.model.body
    planar = replace(body, coordinates=tuple(own for own in body.coordinates if "adduction" not in own.name))
    with pytest.raises(ExoError, match="needs hip_adduction_r, hip_adduction_l"):
        replace(setup, model=replace(setup.model, body=planar)).check_worn()


@pytest.mark.slow
def test_a_run_keeps_its_device_when_the_file_changes_or_goes(cable):
    train.main([*flags({"exo.device": "cable.toml", "exo.lag": 0.01, "evaluation.seconds": 2}), "--out", "run"])
    run = exo.load_run("run")
    assert "max_torque" not in run.settings["exo"] and run.settings["exo"]["lag"] == 0.01
    on, off = (run.recording(name) for name in ("assisted", "zero_torque"))
    assert on["exo_command.ankle_angle_l"].max() == 0 > on["exo_command.ankle_angle_l"].min()
    assert on.filter(like="spring_torque").min(axis=None) < -5 and not off.filter(like="exo_torque").any(axis=None)
    assert off.attrs["mass_kg"] - off.attrs["body_mass_kg"] == pytest.approx(3)
    assert "3 kg, with motors of 60 Nm at both ankles, and springs at both" in dict(what_was_simulated(run))["Device"]

    cable.write_text(CABLE.replace("-60", "-30"))
    assert open_trained(run).setup.device.max_torque == 60
    assert open_trained(run, None, {"exo.max_torque": 45}).setup.device.motor[0].limits == (-45, 0)
    other = open_trained(run, None, {"exo.device": "cable.toml"})
    assert (other.setup.device.max_torque, other.setup.device.lag) == (30, 0.025)
    assert other.unpractised["assisted"] == ["this device"]
    cable.unlink()
    assert len(exo.resume_run("run", samples=512).training) > 9
    train.main(["--config", "run/config.toml", "--out", "again"])
    assert Setup.load(cable.parent / "again").device == Setup.load(run.folder).device


@pytest.mark.slow
def test_a_device_with_no_motor_trains_and_what_is_always_worn_is_in_all_but_the_healthy_control(cable):
    (cable.parent / "patient.toml").write_text('wears = "afo_l"\n[f0]\ndorsiflexors_l = 0.5\n')
    changes = {"model": "patient.toml", "exo.device": "ankle_spring", "reward": "natural", "samples": 512}
    run = exo.train_run(tiny(changes))
    assert "exo.kl" not in run.training and run.conditions == ["healthy", "unassisted", "zero_torque", "assisted"]
    healthy = run.recording("healthy")
    assert healthy.attrs["mass_kg"] == healthy.attrs["body_mass_kg"] and healthy.filter(like="orthosis").empty
    for name, kilograms in zip(run.conditions[1:], (0.3, 1.21, 1.21), strict=True):
        rows = run.recording(name)
        assert rows.attrs["mass_kg"] - rows.attrs["body_mass_kg"] == pytest.approx(kilograms)
        spring = -2.8 * rows["angle.ankle_angle_l"].to_numpy()
        assert rows["orthosis_torque.ankle_angle_l"].to_numpy() == pytest.approx(spring, abs=1e-3)
        calf = 1.792 - np.exp(2.1016 + 0.0843 * rows["angle.ankle_angle_l"] - 0.0176 * rows["angle.knee_angle_l"])
        assert (rows["passive_torque.ankle_angle_l"] - spring - calf).abs().median() < 0.5  # Riener and Edrich's
        assert rows.filter(like="exo_torque").any(axis=None) == (name == "assisted")
    assert "0.3 kg, at the left ankle" in dict(what_was_simulated(run))["Worn by the patient"]


def test_a_study_sweeps_any_key_of_either_file(cable):
    cable.with_name("s.toml").write_text(
        'seeds = 1\nconditions = ["assisted", "zero_torque"]\n'
        '[settings]\nmodel = "crippled_hip"\nexo.device = "cable.toml"\n"model.wears" = "afo"\n'
        "[each]\ndevice.spring.stiffness = [1]\ndevice.mass.shank = [1]\nmodel.wears.spring.rest = [5]\n"
        "model.shortening.soleus = [0.1]"
    )
    cells = Design.of(load_study("s.toml")).cells
    on, off = ([job for cell, job in cells.items() if cell.condition == name] for name in ("assisted", "zero_torque"))
    assert [job.setup.device.spring[0].stiffness for job in on] == [3.1, 1, 3.1, 3.1, 3.1]
    assert [job.setup.device.masses["shank_l"] for job in on] == [0.5, 0.5, 1, 0.5, 0.5]
    assert [job.setup.orthosis.spring[0].rest for job in on] == [0, 0, 0, 5, 0]
    assert [job.setup.model.knobs["shortening"].max() for job in on] == [0, 0, 0, 0, 0.1]
    assert len({job.walker.key for job in on}) == 5
    assert len({job.walker.key for job in off}) == 4  # a slack spring's stiffness does not matter
