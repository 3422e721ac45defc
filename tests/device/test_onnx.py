"""The exported graph, fed from the simulator's own state by its description alone, gives the agent's torques."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from exo import export
from exo.experiment.conditions import open_trained

onnxruntime = pytest.importorskip("onnxruntime")


def readings(world):
    qpos, qvel, names = world.bodies.physics.qpos, world.bodies.physics.qvel, world.task.body.coordinate_names
    up = Rotation.from_quat(qpos[:, 3:7], scalar_first=True).inv().apply([0, 0, 1])
    groups = [
        ("angle", names, np.degrees(qpos[:, 7:])),
        ("speed", names, np.degrees(qvel[:, 6:])),
        ("up", "xyz", up),
        ("gyroscope", ("roll", "pitch", "yaw"), np.degrees(qvel[:, 3:6])),
        ("last_command", world.bodies.device.coordinates, world.bodies.device.command.copy()),
    ]
    return {f"{kind}.{name}": values[:, i] for kind, labels, values in groups for i, name in enumerate(labels)}


@pytest.mark.parametrize("device", [{}, {"side": "left", "joints": ("knee", "ankle"), "max_torque": 15}])
def test_onnxruntime_gives_the_same_torques(make_run, tmp_path, device, capsys):
    run, path = make_run(tmp_path / "run", delay=0, **device), tmp_path / "agent.onnx"
    export.main([str(run), "--onnx", str(path)])
    session = onnxruntime.InferenceSession(path)
    described = json.loads((tmp_path / "agent.onnx.json").read_text())
    assert described == json.loads(session.get_modelmeta().custom_metadata_map["exo"])
    world = open_trained(run).make_env("assisted", 8, (0,), measured=False)
    assert [each["name"] for each in described["torques"]] == world.bodies.device.coordinates
    past, commands = [readings(world)] * 5, []
    for _ in range(8):
        columns = [
            past[-1 - round(each["earlier_s"] * described["frequency_hz"])][".".join(each["name"].split(".")[-2:])]
            for each in described["sensors"]
        ]
        (torques,) = session.run(["torques"], {"sensors": np.array(columns, np.float32).T})
        world.advance()
        assert not world.done.any()
        assert np.abs(torques - world.bodies.device.command).max() < 1e-4
        past.append(readings(world))
        commands.append(np.abs(torques) / described["max_torque_nm"])
    assert 0 < np.mean(np.equal(commands, 1)) < 0.5  # the limit is tested, and hides little

    with pytest.raises(SystemExit, match="2"):
        export.main([str(run), "--onnx", str(path)])
    assert "nothing is overwritten" in capsys.readouterr().err
