"""The exo agent as one ONNX graph, from sensors in degrees to torques in Nm."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from exo import __version__
from exo.device.controllers.readings import sensors_of
from exo.device.sensors import FRAME_GAP_S
from exo.envs.env import WalkingEnv
from exo.envs.observations import LIMIT
from exo.errors import ExoError, import_extra
from exo.experiment.conditions import open_trained
from exo.experiment.controllers.resolve import is_agent
from exo.experiment.setup import SELECTION
from exo.files import write_file, write_json
from exo.recording.run import load_run
from exo.rl.policy import MlpPolicy

FORMAT = 1
OPSET, IR_VERSION = 13, 7
"""Old enough for the runtimes of embedded boards."""


def export_onnx(run: str | Path, path: Path, terms: tuple[str, ...] = ()) -> list[Path]:
    """Write the graph, and its description both inside it and beside it as JSON."""
    files = [path, path.with_name(f"{path.name}.json")]
    if taken := [file for file in files if file.exists()]:
        raise ExoError(f"{taken[0]} exists, and nothing is overwritten. Choose another name.")
    controller = str(load_run(run).settings.get("controller", "learned"))
    if controller != "learned" and not is_agent(controller):
        raise ExoError(f"{run} has no exo agent to export: its controller is {controller}.")
    trained = open_trained(run, None, {"terms": terms})
    if "assisted" not in trained.conditions:
        raise ExoError(f"{run} has no exo agent to export: it was trained without a device.")
    env = trained.make_env("assisted", 1, (SELECTION,))
    description = _describe(env)
    write_file(path, _model(env, description).SerializeToString())
    write_json(files[1], description)
    return files


def _describe(env: WalkingEnv) -> dict[str, Any]:
    spec, device, timestep = env.spec("exo"), env.task.device, env.task.walker.timestep
    assert device
    inputs = [
        {"name": sensor.name, "unit": sensor.unit, "meaning": sensor.meaning}
        | {"earlier_s": round(round(sensor.frame * FRAME_GAP_S / timestep) * timestep, 6)}
        for sensor in sensors_of(spec)
    ]
    return {
        "format": FORMAT,
        "frequency_hz": round(1 / spec.period, 6),
        "max_torque_nm": device.max_torque,
        "trained_sensor_delay_s": device.delay,
        "trained_motor_lag_s": device.lag,
        "sensors": inputs,
        "torques": [{"name": name, "unit": "Nm"} for name in spec.outputs],
    }


def _model(env: WalkingEnv, description: dict[str, Any]) -> Any:
    onnx = import_extra("onnx", "onnx")
    helper, policy, limit = onnx.helper, env.policies["exo"], description["max_torque_nm"]
    assert isinstance(policy, MlpPolicy)
    spec, sensors = policy.spec, sensors_of(policy.spec)
    scaling, constants = np.zeros((len(sensors), len(spec.inputs))), np.ones(len(spec.inputs))
    for row, sensor in enumerate(sensors):
        scaling[row, sensor.column], constants[sensor.column] = sensor.scale, 0
    steps: list[tuple[Any, ...]] = [
        ("scaled", "Gemm", scaling, constants * spec.scales),
        ("observation", "Clip", -LIMIT, LIMIT),
        ("views", "Gather", spec.views.astype(np.int64)),
        ("mirrored", "Mul", spec.signs),
        ("a_row_a_view", "Reshape", np.array([-1, len(spec.inputs)], np.int64)),
    ]
    for index, (weight, bias) in enumerate(policy.layers):
        steps += [(f"elu{index}", "Elu")] * bool(index) + [(f"layer{index}", "Gemm", weight.T, bias)]
    steps += [
        ("end_to_end", "Reshape", np.array([-1, len(spec.mix)], np.int64)),
        ("unlimited", "MatMul", spec.mix * spec.action_scale),
        ("torques", "Clip", -limit, limit),
    ]
    nodes, tensors, previous = [], [], "sensors"
    for name, operator, *operands in steps:
        names = [f"{name}.{index}" for index in range(len(operands))]
        for label, operand in zip(names, map(np.asarray, operands), strict=True):
            values = operand.astype(np.float32) if operand.dtype.kind == "f" else operand
            tensors.append(onnx.numpy_helper.from_array(values, label))
        attributes = {"axis": 1} if operator == "Gather" else {}
        nodes.append(helper.make_node(operator, [previous, *names], [name], name, **attributes))
        previous = name
    inputs, outputs = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", len(description[name])])]
        for name in ("sensors", "torques")
    )
    graph, opsets = helper.make_graph(nodes, "exo_agent", inputs, outputs, tensors), [helper.make_opsetid("", OPSET)]
    producer = {"producer_name": "exo", "producer_version": __version__}
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, **producer)
    helper.set_model_props(model, {"exo": json.dumps(description)})
    onnx.checker.check_model(model, full_check=True)
    return model
