"""Both exports, fed from the simulator's own state by their descriptions alone, give the guarded agent's torques."""

import ctypes
import json
import re
import subprocess

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from tiny import tiny

import exo
from exo import export
from exo.agents import AgentSpec
from exo.envs.coverage import Coverage
from exo.experiment.conditions import open_trained
from exo.experiment.export.agent import Agent
from exo.experiment.export.off_duty import off_duty
from exo.experiment.policies import Policies, bundle_path
from exo.recording.layout import Layout

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore:The agent gives more than")
ONE_LEG = {"side": "left", "joints": ("knee", "ankle"), "max_torque": 15, "frequency": 25}
ONE_WAY = {"changes": ["motor.hip.torque=[-25, 0]", "sensors.foot_switches=true"]}


class Exported:
    def __init__(self, run, folder):
        export.main([str(run), "--onnx", str(folder / "a.onnx"), "--c", str(folder / "c")])
        self.session = onnxruntime.InferenceSession(folder / "a.onnx")
        self.described = json.loads((folder / "a.onnx.json").read_text())
        self.names = [each["name"] for each in self.described["sensors"]]
        strict = "-std=c99 -pedantic -Wall -Wextra -Werror -O2 -shared -fPIC"
        subprocess.run(["cc", *strict.split(), "c/exo_agent.c", "-o", "a.so", "-lm"], cwd=folder, check=True)
        self.library, self.header = ctypes.CDLL(str(folder / "a.so")), (folder / "c" / "exo_agent.h").read_text()
        self.readings = re.findall(r"EXO_(\w+),", self.header.partition("enum exo_motor")[0].partition("enum")[2])
        self.period = 1 / float(re.search(r"#define EXO_CALL_HZ (\S+)", self.header)[1])

    def onnx(self, rows):
        return self.session.run(["torques"], {"sensors": np.array(rows, np.float32)})[0]

    def c(self):
        """A fresh agent, as a function from readings by name to torques."""
        state = ctypes.create_string_buffer(10_000)
        self.library.exo_agent_reset(state)

        def step(named):
            named = {name.upper().replace(".", "_"): value for name, value in named.items()}
            row, out = np.array([named[name] for name in self.readings], np.float32), np.zeros(8, np.float32)
            self.library.exo_agent_step(state, row.ctypes, out.ctypes)
            return out[: len(self.described["torques"])]

        return step


def readings(world):
    physics, names = world.bodies.physics, world.task.body.coordinate_names
    up = Rotation.from_quat(physics.qpos[:, 3:7], scalar_first=True).inv().apply([0, 0, 1])
    groups = [
        ("angle", names, np.degrees(physics.qpos[:, 7:])),
        ("speed", names, np.degrees(physics.qvel[:, 6:])),
        ("up", "xyz", up),
        ("gyroscope", ("roll", "pitch", "yaw"), np.degrees(physics.qvel[:, 3:6])),
        ("contact", ("foot_r", "foot_l"), physics.feet[..., 3] < 0),
        ("last_command", world.bodies.device.coordinates, world.bodies.device.command.copy()),
    ]
    return {f"{kind}.{name}": values[:, i] for kind, labels, values in groups for i, name in enumerate(labels)}


@pytest.fixture(scope="module")
def bundled(make_run, tmp_path_factory):
    """A run that holds the main job's agent."""
    run = make_run(tmp_path_factory.mktemp("bundled") / "run", delay=0)
    Policies.load(bundle_path("crippled_knee", "assisted")).to_checkpoint().save(Layout(run).best("assisted"))
    return run, Exported(run, run.parent)


@pytest.mark.parametrize("device", [None, ONE_LEG, ONE_WAY])
def test_both_give_the_simulators_torques(bundled, make_run, tmp_path, device):
    run = make_run(tmp_path / "run", delay=0, **device) if device else bundled[0]
    exported, world = Exported(run, tmp_path) if device else bundled[1], open_trained(run).make_env("assisted", 4, (0,))
    described, boards = exported.described, [exported.c() for _ in range(4)]
    assert described == json.loads(exported.session.get_modelmeta().custom_metadata_map["exo"])
    assert [each["name"] for each in described["torques"]] == world.bodies.device.coordinates
    past, peak = [readings(world)] * 21, 0
    for tick in range(60 if device else 600):
        columns = [
            past[-1 - round(each["earlier_s"] * 200)][".".join(each["name"].split(".")[-2:])]
            for each in described["sensors"]
        ]
        world.step()
        world.settle()
        assert not world.done.any()
        if tick % round(200 / described["frequency_hz"]) == 0:
            assert np.abs(exported.onnx(np.transpose(columns)) - world.bodies.device.command).max() < 1e-4
        if tick % round(200 * exported.period) == 0:
            torques = [board({name: x[body] for name, x in past[-1].items()}) for body, board in enumerate(boards)]
            assert np.abs(torques - world.bodies.device.command).max() < 1e-4
        past.append(readings(world))
        peak = max(peak, np.abs(world.bodies.device.command).max())
    assert peak > 10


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
    first = [board(still) for _ in range(40)][-1]
    assert np.abs(first).max() > 10
    last = first
    for step in range(1, 10):  # 40 Nm in 0.2 s is 5 Nm a command
        expected = np.sign(first) * np.maximum(np.abs(first) - 5 * step, 0)
        rows = still | {hip: bad} | dict(zip(exported.names[-4:], last, strict=True))
        last = exported.onnx([list(rows.values())])[0]
        assert last == pytest.approx(expected, abs=1e-4) and board(rows) == pytest.approx(expected, abs=1e-4)
    assert np.abs(exported.onnx([[bad] * len(still)])).max() <= 35


def test_the_guard_is_the_same_everywhere_and_holds_its_limits_on_any_readings(bundled):
    agent, rng = Agent.of(bundled[0]), np.random.default_rng(0)
    guard = agent.policy.guard
    rows = rng.normal(0, 0.5, (4000, len(guard.scales))) / guard.scales
    rows[:, guard.encoders[1::2]] = rng.uniform(-3, 5, (4000, 2))  # the knees stop at 0°
    rows[:, guard.last_commands] = rng.uniform(-40, 40, (4000, 4)) * (rng.random((4000, 1)) < 0.5)
    rows[rng.random(rows.shape) < 0.002] = np.nan
    rows = rows.astype(np.float32).astype(float)
    torques, last = agent.torques(rows), np.nan_to_num(rows[:, guard.last_commands])
    assert np.abs(bundled[1].onnx(rows) - torques).max() < 1e-4
    assert np.abs(torques).max() == pytest.approx(40) and np.abs(torques - last).max() == pytest.approx(800 / 40)
    knees, angles, rested = torques[:, 1::2], rows[:, guard.encoders[1::2]], last[:, 1::2] == 0
    assert knees[rested & (angles <= 0)].min() == 0 and knees[rested & (angles > 2)].min() < -10


def test_export_ends_with_what_the_agent_does_off_duty(bundled, tmp_path, capsys):
    with pytest.warns(UserWarning, match="more than 2 Nm.* standing still, .* frozen sensor") as warned:
        export.main([str(bundled[0]), "--c", str(tmp_path)])
    said = capsys.readouterr().out
    assert "sitting" not in str(warned[-1].message) and "a lost sensor" in said and "safe on a person" in said
    table, board = off_duty(Agent.of(bundled[0])), bundled[1].c()
    assert not table.loc[["sitting", "a lost sensor"]].any(axis=None) and table.loc["walking"].min() > 10
    standing = [board(dict.fromkeys(bundled[1].names, 0.0)) for _ in range(80)][-1]
    assert table.loc["standing still"].to_numpy() == pytest.approx(np.abs(standing), abs=0.05)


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


def test_training_keeps_the_ranges_and_the_guard_uses_them(tmp_path, monkeypatch):
    monkeypatch.setattr("exo.experiment.evaluation.write_report", lambda run: None)
    run = exo.train_run(tiny({"out": tmp_path, "samples": 1536, "walker.episode_seconds": 6, "frozen_walker": True}))
    met, described = Policies.load(run.paths.best("assisted")).met, Agent.of(run.folder).description()
    assert -40 < met["angle.hip_flexion_r"][0] < -10 and 55 < met["angle.knee_angle_r"][1] < 85
    assert {own["name"]: own["trusted"] for own in described["sensors"]}["frame2.up.x"] == met["up.x"]
