"""Both exports, fed from the simulator's own state by their descriptions alone, give the guarded agent's torques."""

import itertools
import json
import re
import subprocess

import numpy as np
import pytest
from boards import exported_by_the_command, greatest_errors
from tiny import tiny

import exo
from exo.agents import AgentSpec
from exo.envs.coverage import Coverage
from exo.evaluation.trained import open_trained
from exo.export import __main__ as export
from exo.export.agent import Agent
from exo.export.off_duty import off_duty
from exo.export.postures import Postures
from exo.recording.layout import Layout
from exo.setup.policies import Policies, bundle_path

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore:The agent gives more than")
ONE_LEG = {"side": "left", "joints": ("knee", "ankle"), "max_torque": 15, "frequency": 25}
ONE_WAY = {"changes": ["motor.hip.torque=[-25, 0]", "sensors.foot_switches=true"]}
OF_EFFORT = {"changes": ["sensors.emg=soleus", "sensors.moments=knee"]}


@pytest.fixture(scope="module")
def bundled(make_run, tmp_path_factory):
    """A run that holds the main job's agent."""
    run = make_run(tmp_path_factory.mktemp("bundled") / "run", delay=0)
    Policies.load(bundle_path("crippled_knee", "assisted", "rigid")).to_checkpoint().save(Layout(run).best("assisted"))
    return run, exported_by_the_command(run, run.parent)


@pytest.mark.slow
@pytest.mark.parametrize("device", [None, ONE_LEG, ONE_WAY, OF_EFFORT])
def test_both_give_the_simulators_torques(bundled, make_run, tmp_path, device):
    run = make_run(tmp_path / "run", delay=0, **device) if device else bundled[0]
    exported, world = (
        exported_by_the_command(run, tmp_path) if device else bundled[1],
        open_trained(run).make_env("assisted", 4, (0,)),
    )
    described = exported.described
    assert described == json.loads(exported.session.get_modelmeta().custom_metadata_map["exo"])
    assert [each["name"] for each in described["torques"]] == world.bodies.device.coordinates
    of_graph, of_c, peak = greatest_errors(exported, world, 60 if device else 600)
    assert of_graph < 1e-4 and of_c < 1e-4 and peak > 10


def test_the_c_allocates_nothing_and_nothing_is_overwritten(bundled, capsys):
    folder = bundled[0].parent
    called = subprocess.run(["nm", "-uj", "a.so"], cwd=folder, capture_output=True, text=True, check=True).stdout
    assert "expm1f" in called and "alloc" not in called
    for flags in (
        ["--onnx", folder / "a.onnx", "--c", folder / "new"],
        ["--c", folder / "c", "--onnx", folder / "new"],
    ):
        with pytest.raises(SystemExit, match="2"):
            export.main([str(bundled[0]), *map(str, flags)])
        assert "nothing is overwritten" in capsys.readouterr().err and not (folder / "new").exists()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e38, 100.0])
def test_a_reading_that_is_lost_or_never_met_fades_the_torque_to_zero(bundled, bad):
    exported = bundled[1]
    still = dict.fromkeys(exported.names, 0.0) | {name: 20.0 for name in exported.names if "angle." in name}
    still |= {name: -100.0 for name in exported.names if "speed.hip_flexion_l" in name}
    board, hip = exported.c(), "angle.hip_flexion_l"
    first = [board(still) for _ in range(20)][-1]
    assert np.abs(first).max() > 10
    last = first
    for step in range(1, 10):  # 40 Nm in 0.2 s is 5 Nm a command
        expected = np.sign(first) * np.maximum(np.abs(first) - 5 * step, 0)
        rows = still | {hip: bad} | dict(zip(exported.names[-4:], last, strict=True))
        last = exported.onnx()([list(rows.values())])[0]
        assert last == pytest.approx(expected, abs=1e-4) and board(rows) == pytest.approx(expected, abs=1e-4)
    assert np.abs(exported.onnx()([[bad] * len(still)])).max() <= 35


def test_the_guard_is_the_same_everywhere_and_holds_its_limits_on_any_readings(bundled):
    agent, rng = Agent.of(bundled[0]), np.random.default_rng(0)
    guard = agent.guard
    rows = rng.normal(0, 0.5, (4000, len(guard.scales))) / guard.scales
    rows[:, guard.encoders[1::2]] = rng.uniform(-3, 5, (4000, 2))  # the knees stop at 0°
    rows[:, guard.last_commands] = rng.uniform(-40, 40, (4000, 4)) * (rng.random((4000, 1)) < 0.5)
    rows[rng.random(rows.shape) < 0.002] = np.nan
    rows = rows.astype(np.float32).astype(float)
    torques, last = agent.torques(rows, agent.fresh_memory(4000)), np.nan_to_num(rows[:, guard.last_commands])
    assert np.abs(bundled[1].onnx(4000)(rows) - torques).max() < 1e-4
    assert np.abs(torques).max() == pytest.approx(40) and np.abs(torques - last).max() == pytest.approx(800 / 40)
    knees, angles, rested = torques[:, 1::2], rows[:, guard.encoders[1::2]], last[:, 1::2] == 0
    assert knees[rested & (angles <= 0)].min() == 0 and knees[rested & (angles > 2)].min() < -10


def stance(exported, degrees):
    """The sensors of a wearer who is still, with these angles in every frame."""
    return {name: degrees.get(name.partition("angle.")[2], 0.0) for name in exported.names}


def test_all_three_let_go_of_a_wearer_who_is_still_and_help_again_on_setting_off(bundled):
    exported, agent, rng = bundled[1], Agent.of(bundled[0]), np.random.default_rng(0)
    board, graph, memory, last, given = exported.c(), exported.onnx(), agent.fresh_memory(1), np.zeros(4), []
    past = []
    for command in range(160):  # at 40 Hz: 3 s in a split stance, swaying by a degree, and then a swing of the left leg
        hips = {"hip_flexion_r": 20 + np.sin(command / 12), "hip_flexion_l": -10 + max(0, command - 120)}
        past.append(stance(exported, {name: degrees + rng.normal(0, 0.2) for name, degrees in hips.items()}))
        row = [
            past[max(0, command - round(40 * each["earlier_s"]))][".".join(each["name"].split(".")[-2:])]
            for each in exported.described["sensors"]
        ]
        rows = np.array([[*row[:-4], *last]])
        last = agent.torques(rows, memory)[0]
        assert board(past[-1]) == pytest.approx(last, abs=1e-3) and graph(rows)[0] == pytest.approx(last, abs=1e-3)
        given.append(np.abs(last).max())
    assert min(given[10:40]) > 10 and max(given[48:121]) == 0  # a second, and then 0.2 s to fade
    assert min(given[134:140]) > 2


def test_export_finds_the_worst_still_posture_and_says_what_becomes_of_its_torque(bundled, tmp_path, capsys):
    with pytest.warns(UserWarning, match="more than 2 Nm.* frozen sensor") as warned:
        export.main([str(bundled[0]), "--c", str(tmp_path)])
    said, exported = capsys.readouterr().out, bundled[1]
    assert not re.search("sitting|standing", str(warned[-1].message)) and "safe on a person" in said
    assert "fades it to 0 after 1 s" in said
    table = off_duty(Agent.of(bundled[0]))
    assert not table.loc[["standing still", "sitting", "a lost sensor"]].any(axis=None)
    assert table.loc["walking"].min() > 10
    # No posture on a grid beats it, and the one that it names gives what it says, in the compiled C.
    for right, left, knee in itertools.product((-10, 5, 20, 35), (-10, 5, 20, 35), (5, 30)):
        board, angles = exported.c(), {"hip_flexion_r": right, "hip_flexion_l": left, "knee_angle_l": knee}
        greatest = np.abs([board(stance(exported, angles)) for _ in range(30)]).max(0)
        assert (greatest <= table.loc["coming to rest"]).all()
    named = {name: float(degrees) for name, degrees in re.findall(r"(\w+_[lr]) (-?\d+)°", said)}
    tilt, lean = np.radians(np.array(re.search(r"pelvis (-?\d+)° forward and (-?\d+)°", said).groups(), float))
    board, up = exported.c(), {"up.x": -np.sin(tilt), "up.y": np.cos(tilt) * np.sin(lean)}
    found = np.abs([board(stance(exported, named) | up) for _ in range(30)]).max()
    assert found == pytest.approx(table.loc["coming to rest"].max(), rel=0.1)


def test_the_search_of_still_postures_tries_the_wearers_effort_too(make_run, tmp_path):
    run = make_run(tmp_path / "run", delay=0, **OF_EFFORT)
    exported, postures = exported_by_the_command(run, tmp_path), Postures(Agent.of(run))
    worst = postures.worst()[:1]
    words = postures.in_words(worst[0])
    efforts = {name: float(value) for name, value in re.findall(r"((?:moment|emg)\.\w+) ([^,]+)", words)}
    assert len(efforts) == 4 and any(efforts.values())
    straining = postures.upright({})
    straining[0, -5:-1] = list(efforts.values())
    board = exported.c()
    torques = [board(stance(exported, {}) | efforts) for _ in range(20)]
    assert torques[-1] == pytest.approx(postures.held(straining, 0.5)[-1, 0], abs=0.01)
    assert torques[-1] != pytest.approx(postures.held(postures.upright({}), 0.5)[-1, 0], abs=0.1)


def test_a_device_that_asks_for_help_in_standing_keeps_its_torque_and_export_says_so(make_run, tmp_path, capsys):
    run = make_run(tmp_path / "run", changes=["control.help_in_standing=true"])
    Policies.load(bundle_path("crippled_knee", "assisted", "rigid")).to_checkpoint().save(Layout(run).best("assisted"))
    exported = exported_by_the_command(run, tmp_path)
    assert "for as long as the wearer stands so" in capsys.readouterr().out
    board, graph, split = exported.c(), exported.onnx(), stance(exported, {"hip_flexion_r": 20, "hip_flexion_l": -10})
    for _ in range(120):
        torques = graph([list(split.values())])[0]
        split |= dict(zip(exported.names[-4:], torques, strict=True))
        assert board(split) == pytest.approx(torques, abs=1e-3)
    assert np.abs(torques).max() > 10


def test_only_readings_that_a_walker_stayed_up_after_count_as_met():
    spec = AgentSpec(("frame0.contact.a",), np.ones(1), (), *[None] * 3, (), (), period=0.5)
    coverage, nobody = Coverage(2, spec), np.zeros(2, bool)
    for readings in ([0, 1], [2, 9], [1, 9]):
        coverage.note(np.array(readings, np.float32)[:, None])
    assert coverage.met() == {}
    coverage.end(np.array([False, True]), nobody)
    coverage.note(np.array([[5], [5]], np.float32))
    assert coverage.met()["contact.a"] == pytest.approx([-0.2, 2.2], abs=0.002)
    coverage.end(~nobody, ~nobody)
    assert coverage.met()["contact.a"] == pytest.approx([-0.5, 5.5], abs=0.002)


@pytest.mark.slow
def test_training_keeps_the_ranges_and_the_guard_uses_them(tmp_path, monkeypatch):
    monkeypatch.setattr("exo.evaluation.run.write_report", lambda run, gaits: None)
    walking = {"model": "benjasim", "samples": 3072, "walker.episode_seconds": 6, "frozen_walker": True}
    run = exo.train_run(tiny(walking | {"out": tmp_path}))
    met, described = Policies.load(run.paths.best("assisted")).met, Agent.of(run.folder).description()
    assert -40 < met["angle.hip_flexion_r"][0] < -10 and 55 < met["angle.knee_angle_r"][1] < 85
    assert {own["name"]: own["trusted"] for own in described["sensors"]}["frame2.up.x"] == met["up.x"]
