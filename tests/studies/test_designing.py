"""A brief's designs weigh what their parts do, the front is one, and the command leaves what it promises."""

import json

import numpy as np
import pandas as pd
import pytest
from manual import example
from tiny import worn

import exo
from exo import design
from exo.config.tables import device_table
from exo.evaluation.tally import Tally
from exo.studies.designing.brief import Brief
from exo.studies.designing.candidates import Candidate, Space, with_every_motor
from exo.studies.designing.results import best_of
from exo.studies.designing.scoring import Scored, Scorer
from exo.studies.designing.search import front_of

START = 'model = "crippled_hip"\ndevice = "hip_belt"\n'
GEAR = "[vary]\nmotor.hip.drive.gear_ratio = { low = 6, high = 30 }\n"
SMALL = "--samples 256 --ppo.bodies 16 --ppo.horizon 8 --population 3 --generations 2 --episodes 2 --threads 1"
SMALL += " --evaluation.episodes 2 --evaluation.seconds 0.5 --walker.episode-seconds 0.5"


def space(tmp_path, text):
    (tmp_path / "brief.toml").write_text(text)
    brief = Brief.load(tmp_path / "brief.toml")
    return Space(brief, device_table(brief.settings["exo.device"]))


def test_the_manual_s_brief_is_the_published_one(tmp_path):
    published = Brief.load(exo.asset_folder("data") / "briefs" / "hip.toml")
    assert space(tmp_path, example("design.md", "battery_hours = 2", "toml")).brief == published


def test_a_design_weighs_what_its_parts_and_its_battery_do(tmp_path):
    designs = space(tmp_path, START + example("design.md", "motor.knee.actuator", "toml"))
    values = {"motor.hip.actuator": "ak60_6", "motor.hip.side": "left", "motor.knee.actuator": "none"}
    values |= {"spring.hip.stiffness": 0.4, "spring.hip.rest": 10}
    light = designs.with_battery_for(designs.candidate(values, 1), watts=30).device
    # The belt and cuffs, one motor, two springs, and 30 Wh.
    assert light.mass_kg == pytest.approx(1.4 + 0.38 + 2 * 0.4 * 0.05 + 30 / 150)
    assert list(light.motors) == ["hip_flexion_l"] and light.allowed_power_w == pytest.approx(30)
    assert [name for name, _ in light.fitted(light.strap)] == ["hip_flexion_r", "hip_flexion_l"]

    heavy = designs.with_battery_for(designs.candidate(values | {"motor.knee.actuator": "ak80_9"}, 1), watts=30).device
    assert heavy.mass_kg == pytest.approx(light.mass_kg + 2 * (0.49 + 0.5))
    assert heavy.motors["knee_angle_r"].lag == 0.01 and len(heavy.fitted(heavy.strap)) == 4
    first = designs.first().device
    assert first.motor == worn(device="hip_belt").motor
    assert len(with_every_motor([first, light, heavy]).motors) == 4


def test_a_brief_s_own_actuator_and_a_file_s_own_drive_gain_mass_with_their_gear(tmp_path):
    own = example("design.md", "[actuator.mine]", "toml")
    designs = space(tmp_path, f'{START}{GEAR}motor.hip.actuator = ["mine"]\n{own}')
    of_brief = designs.candidate({"motor.hip.actuator": "mine", "motor.hip.drive.gear_ratio": 30}, 1).device
    designs.candidate({"motor.hip.actuator": "mine"}, 1).device.save(tmp_path / "mine.toml", "")
    designs = space(tmp_path, f'model = "crippled_hip"\ndevice = "mine.toml"\n{GEAR}')
    of_file = designs.candidate({"motor.hip.drive.gear_ratio": 30}, 1).device
    assert of_file.motor == of_brief.motor and of_file.motor[0].mass > designs.first().device.motor[0].mass + 0.1


def test_a_design_is_scored_on_the_episodes_that_both_finished_and_pays_for_being_slow(tmp_path):
    designs = space(tmp_path, f"{START}{GEAR}[limits]\nmass_kg = 2.5\nheat_percent = 80\nbattery_hours = 2")
    candidate = designs.with_battery_for(designs.first(), watts=30)

    def walked(upright, net_w_kg, speed_m_s):
        heat = np.array([[0.5, 0.9]] * 3)
        return Tally(np.array(upright), None, None, np.array(net_w_kg), np.full(3, speed_m_s), heat, np.full(3, 45.0))

    control = walked([True, True, False], [3.0, 3.0, 99], 1.25)
    scored = Scorer(designs, None)._scored(
        candidate, walked([True, False, True], [2.4, 99, 2.6], 1.2), slice(None), control
    )
    assert scored.saving_percent == pytest.approx(20 - 4) and scored.battery_hours == pytest.approx(2 * 30 / 45)
    assert scored.excesses == pytest.approx({"mass": 2.78 / 2.5 - 1, "heat": 90 / 80 - 1, "battery": 0.5, "falls": 0})


def test_the_front_has_what_works_and_is_not_beaten_and_its_best_is_within_the_limits():
    def scored(mass_kg, saving, **excesses):
        return Scored(Candidate({}, worn(mass=mass_kg), 1), 1, 3, saving, 50, 10, excesses)

    light, beaten, hot, best = scored(1, 2), scored(2, 1), scored(2, 30, heat=0.1), scored(3, 8)
    heavy = scored(4, 9, mass=0.1)
    front = front_of([heavy, hot, best, beaten, light])
    assert front == [light, best, heavy] and best_of(front) is best and best_of([heavy]) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GEAR, "names no model"),
        (START, "Nothing varies"),
        (f"{START}limit = 3\n{GEAR}", "Nearest: limits"),
        (f"{START}{GEAR}[limits]\nmass = 3", "Nearest: limits.mass_kg"),
        (f"{START}{GEAR}[limits]\nmass_kg = 1.5", r"lightest design weighs about 2\.4"),
        (f"{START}[vary]\nmotor.hip.mass = {{ low = 0.2, high = 1 }}", "cannot vary"),
        (f"{START}[vary]\nmotor.drive.gear_ratio = {{ low = 30, high = 6 }}", "low must be below high"),
        (f"{START}[vary]\nmotor.drive.gear_ratio = 9", "list of choices"),
        (f"{START}[vary]\nmotor.drive.gear_ratio = [9, 900]", "gear_ratio = 900"),
        (f'{START}[vary]\nmotor.hip.actuator = ["ak80_9", "ak99"]', "Unknown actuator 'ak99'"),
        (f"{START}[vary]\nspring.hip.rest = [0, 10]", "Vary spring.hip.stiffness too"),
        ('model = "crippled_hip"\n[vary]\nmotor.torque = [10, 20]', "is ideal"),
        (f'model = "clinic"\ndevice = "hip_belt"\n{GEAR}', "for one person"),
        (f'{START}settings.task.activity = "sit_to_stand"\n{GEAR}', "compared in a walk"),
        (f'{START}settings.controller = "profile"\n{GEAR}', "Leave out controller"),
    ],
)
def test_a_bad_brief_gets_one_message_before_any_work(text, message, tmp_path, capsys):
    (tmp_path / "brief.toml").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        design.main([str(tmp_path / "brief.toml"), "--out", str(tmp_path / "out"), "--ppo.bodies", "4"])
    assert pd.Series([capsys.readouterr().err]).str.contains(message).all() and not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:An episode of", "ignore:The bundled walker")
def test_the_command_leaves_a_front_a_device_and_its_run_and_goes_on_where_it_stopped(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("exo.evaluation.run.write_report", lambda run, gaits: run.paths.report.touch())
    limits = "[limits]\nmass_kg = 4\nbattery_hours = 2\n"
    (tmp_path / "a.toml").write_text(START + example("design.md", "motor.knee.actuator", "toml") + limits)
    words = f"a.toml --out out {SMALL}".split()

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("exo.studies.designing.running.finished_run", interrupt)
        with pytest.raises(SystemExit, match="130"):
            design.main(words)
    assert "give the same command" in capsys.readouterr().err
    monkeypatch.delattr("exo.studies.designing.running.practise")  # neither it nor the search is done again
    design.main(words)
    assert "predicted, and" in capsys.readouterr().out

    front, designs = pd.read_csv("out/front.csv"), pd.read_csv("out/designs.csv")
    assert {"mass_kg", "heat_percent", "battery_kg", "saving_percent", "spring.hip.rest"} <= set(front)
    assert len(designs) == 7 and front.mass_kg.is_monotonic_increasing and front.saving_percent.is_monotonic_increasing
    [best] = front[front.best].to_dict("records")
    device, run = worn(device="out/best.toml"), exo.load_run("out/best")
    assert device.mass_kg == pytest.approx(best["mass_kg"], abs=1e-3) and device.mass_kg <= 4
    assert device.battery.mass * 150 / best["power_w"] == pytest.approx(best["battery_hours"], rel=1e-3)
    assert best["battery_hours"] >= 2 and device.spring[0].rest == best["spring.hip.rest"]
    conditions = run.summary["conditions"]
    assert conditions["assisted"]["mass_kg"] - conditions["unassisted"]["mass_kg"] == pytest.approx(device.mass_kg)
    assert len({figures["samples"] for figures in conditions.values()}) == 1 and run.summary["seeds"] == [1]
    saved = -run.summary["comparison"]["assisted_vs_unassisted"]["net_metabolic_w_kg"]["percent"]
    assert json.loads((tmp_path / "out/design.json").read_text())["confirmed"]["saving_percent"] == saved
    assert (tmp_path / "out/front.png").stat().st_size > 10_000

    with pytest.raises(SystemExit, match="2"):
        design.main([*words, "--seed", "5"])
    assert "another brief" in capsys.readouterr().err
    with pytest.raises(exo.ExoError, match="design's practice"):
        exo.evaluate_run("out/practice")
