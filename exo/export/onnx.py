"""The exo agent and its guard as one ONNX graph, from sensors in degrees to torques in Nm.

It is of opset 13. It takes `sensors` and `memory`, float32 with a row a body, and gives `torques` and `next_memory`.
The memory starts as zeros, and each call is given the last one's. Its JSON is also the model's `exo` metadata.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from exo import __version__
from exo.device.guard import FAR, Guard
from exo.device.stillness import WAKING, WILDEST, Stillness
from exo.envs.observations import LIMIT
from exo.errors import import_extra
from exo.export.agent import Agent
from exo.files import all_or_none, write_file, write_json

OPSET, IR_VERSION = 13, 7
"""Old enough for the runtimes of embedded boards."""


def onnx_files(path: Path) -> list[Path]:
    return [path, path.with_name(f"{path.name}.json")]


def export_onnx(agent: Agent, path: Path) -> list[Path]:
    """Write the graph, and its description both inside it and beside it as JSON."""
    files, description = onnx_files(path), agent.description()
    with all_or_none(files):
        write_file(path, _model(agent, description).SerializeToString())
        write_json(files[1], description)
    return files


class _Graph:
    def __init__(self) -> None:
        self.onnx, self.nodes, self.tensors = import_extra("onnx", "onnx"), list[Any](), list[Any]()

    def __call__(self, operator: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        """Add a node, and give its output's name. An operand that is not a name is a constant."""
        name, inputs = name or f"{operator.lower()}{len(self.nodes)}", []
        for index, operand in enumerate(operands):
            inputs.append(operand if isinstance(operand, str) else f"{name}.{index}")
            if not isinstance(operand, str):
                values = np.asarray(operand)
                values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
                self.tensors.append(self.onnx.numpy_helper.from_array(values, inputs[-1]))
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def clip(self, values: str, low: Any, high: Any, name: str = "") -> str:
        """ONNX's own takes one pair of bounds for all."""
        return self("Min", self("Max", values, low), high, name=name)


def _model(agent: Agent, description: dict[str, Any]) -> Any:
    graph = _Graph()
    _add_guard(graph, agent.policy.guard, _add_network(graph, agent))
    onnx, helper = graph.onnx, graph.onnx.helper
    inputs, outputs = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", width]) for name, width in own.items()]
        for own in (
            {"sensors": len(description["sensors"]), "memory": description["memory_size"]},
            {"torques": len(description["torques"]), "next_memory": description["memory_size"]},
        )
    )
    whole = helper.make_graph(graph.nodes, "exo_agent", inputs, outputs, graph.tensors)
    producer = {"producer_name": "exo", "producer_version": __version__}
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION, **producer)
    helper.set_model_props(model, {"exo": json.dumps(description)})
    onnx.checker.check_model(model, full_check=True)
    return model


def _add_network(node: _Graph, agent: Agent) -> str:
    spec, sensors = agent.policy.spec, agent.sensors
    scaling, constants = np.zeros((len(sensors), len(spec.inputs))), np.ones(len(spec.inputs))
    for row, sensor in enumerate(sensors):
        scaling[row, sensor.column], constants[sensor.column] = sensor.scale, 0
    observation = node("Clip", node("Gemm", "sensors", scaling, constants * spec.scales), -LIMIT, LIMIT)
    mirrored = node("Mul", node("Gather", observation, spec.views, axis=1), spec.signs)
    signal = node("Reshape", mirrored, [-1, len(spec.inputs)])
    for index, (weight, bias) in enumerate(agent.policy.layers):
        signal = node("Gemm", node("Elu", signal) if index else signal, weight.T, bias)
    return node("MatMul", node("Reshape", signal, [-1, len(spec.mix)]), spec.mix * spec.action_scale, name="unguarded")


def _add_guard(node: _Graph, guard: Guard, torques: str) -> None:
    """As `Guard.__call__`, and then `Guard.unless_still`."""
    least, most = guard.trusted
    inside = node("And", node("GreaterOrEqual", "sensors", least), node("LessOrEqual", "sensors", most))
    every = node("ReduceMin", node("Cast", inside, to=node.onnx.TensorProto.FLOAT), axes=[1])
    trusted = node("Greater", every, 0.5, name="trusted")
    helping = node("And", trusted, node("Not", _add_stillness(node, guard.stillness)))
    angles, last = (node("Gather", "sensors", own, axis=1) for own in (guard.encoders, guard.last_commands))
    last = node.clip(node("Where", node("LessOrEqual", node("Abs", last), FAR), last, 0.0), *guard.limits)
    rooms = node("Sub", angles, guard.ends[0]), node("Sub", guard.ends[1], angles)
    low, high = (
        node("Mul", node("Clip", node("Div", room, float(guard.margin)), 0.0, 1.0), limit)
        for room, limit in zip(rooms, guard.limits, strict=True)
    )
    wanted = node("Where", helping, node.clip(torques, low, high), 0.0)
    step = node("Where", helping, float(guard.step), float(guard.fade_step))
    node.clip(wanted, node("Sub", last, step), node("Add", last, step), name="torques")


def _add_stillness(node: _Graph, stillness: Stillness) -> str:
    """As `Stillness.update`."""
    parts = np.split(np.arange(stillness.memory_size), [stillness.signals, -2, -1])
    smoothed, anchors, count, used = (node("Gather", "memory", columns, axis=1) for columns in parts)
    sane = node("Where", node("LessOrEqual", node("Abs", "sensors"), WILDEST), "sensors", 0.0)
    signals, first, patience = node("MatMul", sane, stillness.weights), node("Less", used, 0.5), stillness.patience
    change = node("Mul", node("Sub", signals, smoothed), node("Where", first, 1.0, stillness.smoothing))
    smoothed = node("Add", smoothed, change)
    gaps, was_still = node("Sub", smoothed, anchors), node("GreaterOrEqual", count, patience)
    allowed = node("Where", was_still, WAKING, 1.0)
    halves = [node("Gather", gaps, columns, axis=1) for columns in np.split(parts[0], 2)]
    strayed = node("Max", node("Min", *halves), node("Neg", node("Max", *halves)))
    moved = node("Or", node("Greater", node("ReduceMax", strayed, axes=[1]), allowed), first)
    settling = node("And", was_still, node("Less", count, stillness.settled))
    following = node("Where", settling, stillness.smoothing, stillness.drift)
    anchors = node("Add", anchors, node("Mul", gaps, node("Where", moved, 1.0, following)))
    count = node("Where", moved, 0.0, node("Min", node("Add", count, 1.0), stillness.settled))
    node("Concat", smoothed, anchors, count, node("Max", used, 1.0), axis=1, name="next_memory")
    return node("GreaterOrEqual", count, patience, name="still")
