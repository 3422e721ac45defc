"""Writes a controller and its safety guard as one ONNX graph, from readings in degrees to torques in Nm.

The graph takes `sensors` and `memory`, and gives `torques` and `next_memory`. All are float32, with a row for each
body. The memory starts as zeros, and each call is given the `next_memory` of the call before. A description of the
columns is written beside the graph as JSON, and is also in the model's metadata, under `exo`.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from exo import __version__
from exo.device.guard import UNBOUNDED, Guard
from exo.device.stillness import LARGEST_READING, WAKING_FACTOR, Stillness
from exo.envs.observations import LIMIT
from exo.errors import import_extra
from exo.export.agent import Agent
from exo.export.tracing import translate
from exo.export.written import Written
from exo.files import all_or_none, write_file, write_json
from exo.rl.policy import MlpPolicy

OPSET = 13
"""The version of ONNX's operators. It is old enough for the runtimes of embedded boards."""
IR_VERSION = 7
"""The version of ONNX's file format that goes with that opset."""
COMPARISONS = {"less": "Less", "less_equal": "LessOrEqual", "equal": "Equal"}
OPERATORS = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow"},
    **{"minimum": "Min", "maximum": "Max", "absolute": "Abs", "arctan": "Atan"},
    **{name: name.capitalize() for name in ("floor", "sqrt", "exp", "log", "sin", "cos", "tanh")},
    **COMPARISONS,
}
"""ONNX's operator for each of `tracing.OPERATIONS`, but for `where`."""


def onnx_files(path: Path) -> list[Path]:
    """Return the files that an export to this path writes: the graph, and then its description."""
    return [path, path.with_name(f"{path.name}.json")]


def export_onnx(agent: Agent, path: Path) -> list[Path]:
    """Write the agent's graph and its description, and return their paths. If either fails, neither is left."""
    graph_path, description_path = onnx_files(path)
    description = agent.description()
    with all_or_none([graph_path, description_path]):
        write_file(graph_path, _build_model(agent, description).SerializeToString())
        write_json(description_path, description)
    return [graph_path, description_path]


class _Graph:
    """An ONNX graph that is being built. Each value in it is referred to by its name."""

    def __init__(self) -> None:
        self.onnx = import_extra("onnx", "onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        """Add a node, and return the name of its output.

        Args:
            operator: The ONNX operator, such as `Mul`.
            *operands: Its inputs. A string names a value in the graph, and anything else becomes a constant.
            name: The name of the output. Unset, one is made up.
            **attributes: The operator's attributes, such as `axis`.
        """
        name = name or f"{operator.lower()}{len(self.nodes)}"
        inputs = []
        for index, operand in enumerate(operands):
            if isinstance(operand, str):
                inputs.append(operand)
            else:
                inputs.append(self._add_constant(f"{name}.{index}", np.asarray(operand)))
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def clip(self, values: str, low: Any, high: Any, name: str = "") -> str:
        """Clip each element between its own bounds, which ONNX's `Clip` cannot do, and return the result's name."""
        return self.add("Min", self.add("Max", values, low), high, name=name)

    def columns(self, values: str, indices: np.ndarray) -> str:
        """Pick some columns of a value, and return the result's name."""
        return self.add("Gather", values, indices, axis=1)

    def zero_beyond(self, values: str, bound: float) -> str:
        """Replace by 0 each element that is NaN or larger in size than a bound, and return the result's name."""
        is_within = self.add("LessOrEqual", self.add("Abs", values), bound)
        return self.add("Where", is_within, values, 0.0)

    def declare(self, name: str, width: int) -> Any:
        """Return the declaration of an input or an output of float32, of shape (batch, width)."""
        return self.onnx.helper.make_tensor_value_info(name, self.onnx.TensorProto.FLOAT, ["batch", width])

    def _add_constant(self, name: str, values: np.ndarray) -> str:
        dtype = np.float32 if values.dtype.kind == "f" else np.int64
        self.constants.append(self.onnx.numpy_helper.from_array(values.astype(dtype), name))
        return name


def _build_model(agent: Agent, description: dict[str, Any]) -> Any:
    """Return the whole ONNX model, once ONNX's own checker has passed it."""
    graph = _Graph()
    is_trusted = _add_trust(graph, agent.guard)
    if isinstance(agent.policy, Written):
        unguarded_torques, of_controller = _add_written(graph, agent, agent.policy, is_trusted)
    else:
        unguarded_torques, of_controller = _add_network(graph, agent, agent.policy), []
    is_still, of_guard = _add_stillness(graph, agent.guard.stillness)
    graph.add("Concat", *of_guard, *of_controller, axis=1, name="next_memory")
    _add_guard(graph, agent.guard, unguarded_torques, graph.add("And", is_trusted, graph.add("Not", is_still)))

    memory_size = description["memory_size"]
    inputs = [graph.declare("sensors", len(description["sensors"])), graph.declare("memory", memory_size)]
    outputs = [graph.declare("torques", len(description["torques"])), graph.declare("next_memory", memory_size)]
    helper = graph.onnx.helper
    model = helper.make_model(
        helper.make_graph(graph.nodes, "exo_agent", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="exo",
        producer_version=__version__,
    )
    helper.set_model_props(model, {"exo": json.dumps(description)})
    graph.onnx.checker.check_model(model, full_check=True)
    return model


def _add_written(graph: _Graph, agent: Agent, written: Written, is_trusted: str) -> tuple[str, list[str]]:
    """Add a written controller, and return the names of its torques and of its part of the next memory."""
    memory = graph.columns("memory", np.arange(agent.guard.stillness.memory_size, agent.memory_size))
    inputs = graph.add("Concat", "sensors", memory, axis=1)
    kinds = graph.onnx.TensorProto

    def write(operation: str, *operands: Any) -> str:
        if operation == "input":
            return graph.columns(inputs, np.array(operands))
        if operation == "where":
            return graph.add("Where", graph.add("Cast", operands[0], to=kinds.BOOL), *operands[1:])
        result = graph.add(OPERATORS[operation], *operands)
        return graph.add("Cast", result, to=kinds.FLOAT) if operation in COMPARISONS else result

    zeros = graph.add("Mul", graph.columns(memory, np.array([0])), 0.0)  # gives a constant a row for each body
    results = [graph.add("Add", zeros, result) for result in translate(written.outputs, write, float)]
    torques = graph.add("Concat", *results[: len(written.torques)], axis=1, name="unguarded")
    next_memory = graph.add("Concat", *results[len(written.torques) :], axis=1)
    return torques, [graph.add("Where", is_trusted, next_memory, memory)]


def _add_network(graph: _Graph, agent: Agent, network: MlpPolicy) -> str:
    """Add the network, and return the name of the torques that it asks for, in Nm."""
    spec = agent.spec
    sensors = agent.sensors
    # One affine map scales each reading into its column, and fills the other columns with 1 times their scale.
    scaling = np.zeros((len(sensors), len(spec.inputs)))
    constants = np.array(spec.scales, float)
    for row, sensor in enumerate(sensors):
        scaling[row, sensor.column] = sensor.scale
        constants[sensor.column] = 0
    observation = graph.add("Clip", graph.add("Gemm", "sensors", scaling, constants), -LIMIT, LIMIT)

    # The network reads each view, the body as it is and its mirror image, as a row of its own.
    views = graph.add("Mul", graph.columns(observation, spec.views), spec.signs)
    activations = graph.add("Reshape", views, [-1, len(spec.inputs)])
    for index, (weight, bias) in enumerate(network.layers):
        if index > 0:
            activations = graph.add("Elu", activations)
        activations = graph.add("Gemm", activations, weight.T, bias)
    outputs_of_all_views = graph.add("Reshape", activations, [-1, len(spec.mix)])
    return graph.add("MatMul", outputs_of_all_views, spec.mix * spec.action_scale, name="unguarded")


def _add_trust(graph: _Graph, guard: Guard) -> str:
    """Add the sums of `Guard.trusts`, and return the name of whose readings are trusted."""
    least_trusted, greatest_trusted = guard.trusted
    not_too_low = graph.add("GreaterOrEqual", "sensors", least_trusted)
    not_too_high = graph.add("LessOrEqual", "sensors", greatest_trusted)
    # This opset cannot reduce booleans, so "all" is the least of them as numbers.
    in_range = graph.add("Cast", graph.add("And", not_too_low, not_too_high), to=graph.onnx.TensorProto.FLOAT)
    return graph.add("Greater", graph.add("ReduceMin", in_range, axes=[1]), 0.5, name="trusted")


def _add_guard(graph: _Graph, guard: Guard, unguarded_torques: str, is_helping: str) -> None:
    """Add the sums of `Guard.__call__` and `Guard.unless_still`, which end in the output `torques`."""
    angles = graph.columns("sensors", guard.encoders)
    last_command = graph.columns("sensors", guard.last_commands)
    last_command = graph.clip(graph.zero_beyond(last_command, UNBOUNDED), *guard.limits)

    def limit_near_end(degrees_to_end: str, full_limit: np.ndarray) -> str:
        share = graph.add("Clip", graph.add("Div", degrees_to_end, float(guard.margin)), 0.0, 1.0)
        return graph.add("Mul", share, full_limit)

    degrees_to_low_end = graph.add("Sub", angles, guard.joint_ranges[0])
    degrees_to_high_end = graph.add("Sub", guard.joint_ranges[1], angles)
    low = limit_near_end(degrees_to_low_end, guard.limits[0])
    high = limit_near_end(degrees_to_high_end, guard.limits[1])

    target = graph.add("Where", is_helping, graph.clip(unguarded_torques, low, high), 0.0)
    step = graph.add("Where", is_helping, float(guard.max_step), float(guard.fade_step))
    graph.clip(target, graph.add("Sub", last_command, step), graph.add("Add", last_command, step), name="torques")


def _add_stillness(graph: _Graph, stillness: Stillness) -> tuple[str, list[str]]:
    """Add the sums of `Stillness.update`, and return the names of who is still, and of its next memory's parts."""
    memory_columns = np.arange(stillness.memory_size)
    signal_columns = memory_columns[: stillness.signal_count]
    signals = graph.columns("memory", signal_columns)
    anchors = graph.columns("memory", memory_columns[stillness.signal_count : -2])
    quiet_count = graph.columns("memory", memory_columns[-2:-1])
    in_use = graph.columns("memory", memory_columns[-1:])

    unsmoothed = graph.add("MatMul", graph.zero_beyond("sensors", LARGEST_READING), stillness.weights)
    is_first = graph.add("Less", in_use, 0.5)
    lag = graph.add("Sub", unsmoothed, signals)
    signal_rate = graph.add("Where", is_first, 1.0, stillness.smoothing)
    signals = graph.add("Add", signals, graph.add("Mul", lag, signal_rate))

    gaps = graph.add("Sub", signals, anchors)
    was_still = graph.add("GreaterOrEqual", quiet_count, stillness.still_count)
    allowed = graph.add("Where", was_still, WAKING_FACTOR, 1.0)
    as_read, minus_stretch = (graph.columns(gaps, half) for half in np.split(signal_columns, 2))
    both_above = graph.add("Min", as_read, minus_stretch)
    both_below = graph.add("Neg", graph.add("Max", as_read, minus_stretch))
    furthest = graph.add("ReduceMax", graph.add("Max", both_above, both_below), axes=[1])
    moved = graph.add("Or", graph.add("Greater", furthest, allowed), is_first)

    settling = graph.add("And", was_still, graph.add("Less", quiet_count, stillness.settled_count))
    anchor_rate = graph.add("Where", settling, stillness.smoothing, stillness.drift)
    anchor_rate = graph.add("Where", moved, 1.0, anchor_rate)
    anchors = graph.add("Add", anchors, graph.add("Mul", gaps, anchor_rate))
    counted_on = graph.add("Min", graph.add("Add", quiet_count, 1.0), stillness.settled_count)
    quiet_count = graph.add("Where", moved, 0.0, counted_on)
    in_use = graph.add("Max", in_use, 1.0)
    is_still = graph.add("GreaterOrEqual", quiet_count, stillness.still_count, name="still")
    return is_still, [signals, anchors, quiet_count, in_use]
