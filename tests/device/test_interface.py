"""What a controller sees, keeps and commands in a world, and what its mistakes look like."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from exo import Config, ExoError
from exo.evaluation.trained import open_trained
from exo.setup.controllers import overridden
from exo.setup.resolve import resolve


def world_of(controller, count=2, **changes):
    changes = {"controller": str(controller)} | {name.replace("__", "."): value for name, value in changes.items()}
    return open_trained(None, "benjasim", changes).make_env("assisted", count, (0,), measured=False)


def walk(world, steps):
    commands = []
    for _ in range(steps):
        world.advance()
        commands.append(world.bodies.device.command.copy())
    return np.array(commands)


def test_it_reads_degrees_and_its_newton_metres_reach_the_motors(spring):
    world = world_of(f"{spring}:Spring", controller_parameters=["stiffness=0.25"], exo__delay=0, exo__max_torque=20)
    for step in range(1, 23):
        knee = np.degrees(world.bodies.physics.qpos[:, 7 + world.task.body.coordinate_names.index("knee_angle_l")])
        expected = np.column_stack([[min(step, 20)] * 2, [0, 0], [0, 0], -0.25 * knee])
        assert walk(world, 1)[0] == pytest.approx(expected, abs=1e-4)
    world.reset(np.array([1]))
    assert walk(world, 1)[0, :, 0] == pytest.approx([20, 1])  # one is at the limit, and one has forgotten


def test_every_sensor_has_its_unit(tmp_path):
    (tmp_path / "spy.py").write_text(
        "import exo\nclass Spy(exo.Controller):\n def torques(self, sensors, *_):\n"
        "  self.seen = sensors\n  return {'knee_angle_l': 7}\n"
    )
    world = world_of(f"{tmp_path}/spy.py:Spy", 1, exo__delay=0, exo__frames=2, exo__joints="knee", exo__side="left")
    states, physics, knee = [], world.bodies.physics, world.task.body.coordinate_names.index("knee_angle_l")
    for _ in range(4):
        states.append(np.degrees([physics.qpos[0, 7 + knee], *physics.qvel[0, [6 + knee, 3, 4, 5]]]))
        world.advance()
    seen = {name: value.item() for name, value in world.policies["exo"].controller.seen.items()}
    names = ["angle.knee_angle_l", "speed.knee_angle_l", "gyroscope.roll", "gyroscope.pitch", "gyroscope.yaw"]
    assert [seen.pop(name) for name in names] == pytest.approx(states[3], abs=1e-3)
    assert [seen.pop(f"frame1.{name}") for name in names] == pytest.approx(states[1], abs=1e-3)
    assert [seen.pop("time"), seen.pop("last_command.knee_angle_l")] == pytest.approx([0.075, 7])
    assert set(seen) == {"up.x", "up.y", "frame1.up.x", "frame1.up.y"}


@pytest.mark.parametrize(("name", "setting"), [("spline", "hip_flexion_l.30=9"), ("feedback", "hip_flexion_l.gain=9")])
def test_a_restored_world_goes_on_exactly(name, setting):
    first, second = (world_of(name, controller_parameters=[setting]) for _ in range(2))
    walk(first, 20)
    second.load_state_dict({key: array.copy() for key, array in first.state_dict().items()})
    commands = walk(first, 20)
    assert np.abs(commands).max() > 1
    assert np.array_equal(commands, walk(second, 20))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return {'knee_angle_l': sensors['angle.knee_l']}", "line 4.*Unknown sensor.*angle.knee_angle_l"),
        ("return {'ankle_angle_l': 1}", "motors are hip_flexion_r"),
        ("return {'knee_angle_l': float('nan')}", "finite"),
        ("return {'knee_angle_l': [1, 2, 3]}", "one for each body"),
        ("return [1, 2, 3, 4]", "must return a dict"),
        ("return 1 / 0", "line 4.*ZeroDivisionError"),
        ("memory['sum'] = 1; return {}", "'sum'.*must declare"),
        ("return (", "SyntaxError.*line 4"),
    ],
)
def test_a_mistake_is_one_message_before_any_walking(tmp_path, line, message):
    (tmp_path / "a.py").write_text(
        f"import exo\nclass A(exo.Controller):\n def torques(self, sensors, _, memory):\n  {line}\n"
    )
    with pytest.raises(ExoError, match=message):
        world_of(f"{tmp_path}/a.py:A")


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("splin", [], "Nearest: spline"),
        ("{}", [], "must name the class or function too"),
        ("{}:Sprung", [], "Nearest: Spring"),
        ("{}:Path", [], "subclass of exo.Controller"),
        ("absent.py:Spring", [], "Cannot read"),
        ("{}:Spring", ["stifness=1"], "Nearest: stiffness"),
        ("{}:Spring", ["stiffness=3"], "from -2 to 2"),
        ("zero", ["gain=1"], "has no parameters"),
    ],
)
def test_a_bad_name_says_what_would_do(spring, name, parameters, message):
    with pytest.raises(ExoError, match=message):
        world_of(name.format(spring), controller_parameters=parameters)


def test_a_run_keeps_its_frozen_agent_and_its_parameters_when_their_files_are_gone(make_run, tmp_path):
    donor = make_run(tmp_path / "donor")
    expected = walk(open_trained(donor).make_env("assisted", 2, (0,), measured=False), 5)
    (tmp_path / "tuned.toml").write_text('controller = "feedback"\n[parameters]\nknee_angle_l.gain = -7\n')
    frozen, tuned = (
        make_run(tmp_path / "frozen", str(donor)),
        make_run(tmp_path / "tuned", str(tmp_path / "tuned.toml")),
    )
    shutil.rmtree(donor)
    (tmp_path / "tuned.toml").unlink()
    moved = frozen.rename(tmp_path / "moved")
    assert np.abs(expected).max() > 1
    assert np.array_equal(walk(open_trained(moved).make_env("assisted", 2, (0,), measured=False), 5), expected)
    one_leg = open_trained(tuned, changes={"exo.side": "left"}).make_env("assisted", 1, (0,), measured=False)
    assert one_leg.policies["exo"].values["knee_angle_l.gain"] == [-7]
    with pytest.raises(ExoError, match="no trained exo agent"):
        world_of(tuned)


def test_parameters_go_on_top_of_a_hand_written_config_and_its_file(tmp_path):
    (tmp_path / "a.toml").write_text('controller = "spline"\n[parameters.knee_angle_l]\n0 = 1\n10 = 1\n20 = 1\n')
    stored = Config(
        controller=str(tmp_path / "a.toml"), controller_parameters=("knee_angle_l.10=2", "knee_angle_l.20=2")
    )
    pairs = resolve(overridden(stored, {"controller_parameters": ["knee_angle_l.20=3"]})).config.controller_parameters
    assert {"knee_angle_l.0=1.0", "knee_angle_l.10=2.0", "knee_angle_l.20=3.0"} <= set(pairs)


def test_the_manual_s_example_works(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "device.md").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    commands = walk(world_of(f"{tmp_path}/mine.py:StanceSpring"), 50)
    assert commands[..., 3].min() < -5
    assert not commands[..., :3].any()
