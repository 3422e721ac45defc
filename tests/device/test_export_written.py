"""A written controller's exports give the torques that the simulator's own Python gave."""

import numpy as np
import pytest
from boards import Exported, exported_by_the_command, greatest_errors

import exo
from exo.evaluation.trained import open_trained
from exo.export.agent import Agent
from exo.export.c import EXPRESSIONS, export_c
from exo.export.onnx import OPERATORS, export_onnx
from exo.export.tracing import OPERATIONS, Symbol, Symbols, evaluate

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore:The agent gives more than", "ignore:The walkers have not practised")
SWITCHES = "sensors.foot_switches=true"
BRANCHING = """
import exo

class Branching(exo.Controller):
    def torques(self, sensors, parameters, memory):
        if sensors["angle.knee_angle_l"][0] > 20:
            return {"knee_angle_l": -5}
        return {}

class Counting(exo.Controller):
    commands = 0

    def torques(self, sensors, parameters, memory):
        self.commands += 1
        return {"knee_angle_l": self.commands % 7}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("controller", "parameters", "device"),
    [
        ("profile", ["knee_spring.stiffness=0.003"], {"changes": [SWITCHES, "control.power=0.1"], "max_torque": 8}),
        ("spline", [], {"max_torque": 4}),
        ("spline", [], {"max_torque": 4, "joints": ("knee",), "frequency": 100}),
        ("feedback", [], {"max_torque": 4}),
        ("moment", ["hip_flexion.share=0.1"], {"changes": ['sensors.moments=["hip", "knee"]'], "max_torque": 4}),
        ("emg", ["knee_extension.gain=0.5"], {"changes": ["sensors.emg=vaslat"], "max_torque": 4}),
    ],
)
def test_every_built_in_controller_gives_the_simulators_torques(make_run, tmp_path, controller, parameters, device):
    run = make_run(tmp_path / "run", controller, parameters, delay=0, **device)
    agent = Agent.of(run)
    export_c(agent, tmp_path / "c")
    export_onnx(agent, tmp_path / "a.onnx")
    world = open_trained(run).make_env("assisted", 2, (0,), measured=False)
    world.bodies.set_f0(np.ones(len(world.task.body.muscles)))  # its walker is the healthy one
    of_graph, of_c, peak = greatest_errors(Exported(tmp_path), world, 560)
    assert of_graph < 2e-3 and of_c < 1e-3 and peak > 2


@pytest.mark.slow
def test_an_evaluation_exports_a_users_controller_and_says_what_its_faults_do(spring, tmp_path, capsys):
    named = f"{spring}:Spring"
    small = {"episodes": 2, "seconds": 0.5, "threads": 1, "report": False, "out": tmp_path / "judged"}
    with pytest.warns(UserWarning, match="says little"):
        run = exo.evaluate_run(model="benjasim", controller=named, exo={"delay": 0}, **small)
    exported = exported_by_the_command(run.folder, tmp_path, "--controller", named)
    said = capsys.readouterr().out
    assert "If the motors cut out in mid-stride, the wearer stays up in 2 of 2" in said and "50 ms late" in said
    assert "cut out in mid-stride" in exported.header and exported.described["faults"] == run.summary["faults"]

    # The spring gives -0.1 Nm a degree, and the hip as many Nm as there have been commands.
    still = dict.fromkeys(exported.names, 0.0) | {"angle.knee_angle_l": 30.0}
    board, graph = exported.c(), exported.onnx()
    for command in (1, 2, 3):
        assert board(still) == pytest.approx([command, 0, 0, -3])
        assert graph([list(still.values())])[0] == pytest.approx([command, 0, 0, -3])
    # A lost reading fades the torque, and leaves the memory as it was.
    lost = still | {"angle.knee_angle_l": np.nan}
    assert not board(lost).any() and not graph([list(lost.values())]).any()
    assert board(still)[0] == 4 and graph([list(still.values())])[0, 0] == 4


@pytest.mark.parametrize(("name", "message"), [("Branching", r"mine.py, line 6.*np.where"), ("Counting", "attributes")])
def test_a_controller_that_no_trace_can_follow_is_refused(make_run, tmp_path, name, message):
    (tmp_path / "mine.py").write_text(BRANCHING)
    named = f"{tmp_path / 'mine.py'}:{name}"
    with pytest.raises(exo.ExoError, match=message):
        Agent.of(make_run(tmp_path / "run", named), controller=named)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: np.arctan2(x, y) + np.hypot(x, y) + np.tan(x / 9) + np.expm1(x) + np.log1p(abs(y)),
        lambda x, y: x % y + x // y + np.ceil(x) + x.astype(int) + np.sign(y) - np.square(-x),
        lambda x, y: np.where((x > 0) & ~(y >= 1) | (x != x.clip(-1, 1)), np.degrees(x), np.radians(y) ** 2),
        lambda x, y: np.stack([x, y, x * y], 1).mean(1) + np.column_stack([x, y]).max(axis=1) + np.zeros_like(x),
        lambda x, y: np.clip(x, None, 1) * np.isfinite(y) + np.tanh(np.sqrt(np.maximum(x, 0))) + np.exp(np.cos(y)),
    ],
)
def test_a_trace_computes_what_numpy_does(function):
    rows = np.random.default_rng(0).uniform(-3, 3, (200, 2))
    traced = function(*Symbols.of([[Symbol("input", (index,))] for index in range(2)]))
    assert evaluate(list(traced), rows)[:, 0] == pytest.approx(function(*rows.T))


def test_both_exports_can_write_every_operation():
    assert EXPRESSIONS.keys() == OPERATIONS.keys() == {*OPERATORS, "where"}
