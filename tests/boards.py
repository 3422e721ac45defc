"""Runs an exported controller as a device's board would, and gives it the readings of a simulated wearer."""

import ctypes
import json
import re
import subprocess

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from exo.export import __main__ as export


class Exported:
    def __init__(self, folder):
        """The folder holds a.onnx and c/."""
        self.session = pytest.importorskip("onnxruntime").InferenceSession(folder / "a.onnx")
        self.described = json.loads((folder / "a.onnx.json").read_text())
        self.names = [each["name"] for each in self.described["sensors"]]
        strict = "-std=c99 -pedantic -Wall -Wextra -Werror -O2 -shared -fPIC"
        subprocess.run(["cc", *strict.split(), "c/exo_agent.c", "-o", "a.so", "-lm"], cwd=folder, check=True)
        self.library, self.header = ctypes.CDLL(str(folder / "a.so")), (folder / "c" / "exo_agent.h").read_text()
        self.readings = re.findall(r"EXO_(\w+),", self.header.partition("enum exo_motor")[0].partition("enum")[2])
        self.period = 1 / float(re.search(r"#define EXO_CALL_HZ (\S+)", self.header)[1])

    def onnx(self, bodies=1):
        """A fresh agent, as a function from rows of sensors to torques."""
        memory = np.zeros((bodies, self.described["memory_size"]), np.float32)

        def step(rows):
            torques, memory[:] = self.session.run(None, {"sensors": np.array(rows, np.float32), "memory": memory})
            return torques

        return step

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
        ("moment", names, physics.muscle_torque + physics.tissue_torque + world.bodies.device_torque),
        ("emg", world.task.body.muscle_names, world.state().activations.copy()),
        ("last_command", world.bodies.device.coordinates, world.bodies.device.command.copy()),
    ]
    return {f"{kind}.{name}": values[:, i] for kind, labels, values in groups for i, name in enumerate(labels)}


def exported_by_the_command(run, folder, *flags):
    export.main([str(run), "--onnx", str(folder / "a.onnx"), "--c", str(folder / "c"), *flags])
    return Exported(folder)


def greatest_errors(exported, world, ticks):
    """Walk a world whose sensors have no delay. Return how far the graph and the C strayed, and the peak, in Nm."""
    described, boards, graph = (
        exported.described,
        [exported.c() for _ in range(world.count)],
        exported.onnx(world.count),
    )
    past, of_graph, of_c, peak = [readings(world)] * 21, 0, 0, 0
    for tick in range(ticks):
        columns = [
            past[-1 - round(each["earlier_s"] * 200)][".".join(each["name"].split(".")[-2:])]
            for each in described["sensors"]
        ]
        world.step()
        world.settle()
        assert not world.done.any()
        command = world.bodies.device.command
        if tick % round(200 / described["frequency_hz"]) == 0:
            of_graph = np.maximum(of_graph, np.abs(graph(np.transpose(columns)) - command).max())
        if tick % round(200 * exported.period) == 0:
            torques = [board({name: x[body] for name, x in past[-1].items()}) for body, board in enumerate(boards)]
            of_c = np.maximum(of_c, np.abs(torques - command).max())
        past.append(readings(world))
        peak = max(peak, np.abs(command).max())
    return of_graph, of_c, peak
