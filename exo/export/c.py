"""Writes a controller and its safety guard as C99 that allocates nothing, from the Jinja templates beside this file.

The C code keeps its own history of readings. So that each older reading has exactly the age that it had in training,
the code may have to be called more often than it gives a new command.
"""

import math
import re
import textwrap
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from exo import __version__
from exo.analysis.faults import faults_in_words
from exo.device.stillness import LARGEST_READING, WAKING_FACTOR
from exo.envs.observations import LIMIT
from exo.export.agent import Agent
from exo.export.tracing import translate
from exo.export.written import Written
from exo.files import all_or_none, read_text, write_file
from exo.rl.policy import MlpPolicy

FILES = ("exo_agent.h", "exo_agent.c", "exo_agent_data.h")
"""The files that are written. Each has a template of the same name, with `.jinja` added."""
NUMBERS_PER_LINE = 7
"""How many numbers of an array go on one line of C."""
COMMENT_WIDTH = 115
EXPRESSIONS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "minimum": "fmin({}, {})",
    "maximum": "fmax({}, {})",
    "power": "pow({}, {})",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
    "where": "{} != 0.0 ? {} : {}",
    "absolute": "fabs({})",
    "arctan": "atan({})",
    **{name: name + "({})" for name in ("floor", "sqrt", "exp", "log", "sin", "cos", "tanh")},
}
"""How C writes each of `tracing.OPERATIONS`."""


def export_c(agent: Agent, folder: Path) -> list[Path]:
    """Write the agent's C files into a folder, and return their paths. If one fails, none is left."""
    values = _template_values(agent)
    templates = jinja2.Environment(keep_trailing_newline=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    templates.filters.update(floats=_floats, ints=_ints, constant=_constant_name)
    files = [folder / name for name in FILES]
    with all_or_none(files):
        for path in files:
            template = read_text(Path(__file__).with_name(f"{path.name}.jinja"))
            write_file(path, templates.from_string(template).render(values))
    return files


def _template_values(agent: Agent) -> dict[str, Any]:
    """Return all that the templates refer to, by name."""
    spec = agent.spec
    sensors = agent.sensors
    task = agent.env.task

    steps_per_command = task.periods["exo"]
    steps_per_call = math.gcd(steps_per_command, *map(agent.age, sensors))
    # The caller passes in only the newest readings. The C code remembers the older ones, and its own last commands.
    last_commands = [f"last_command.{motor}" for motor in spec.outputs]
    readings = [sensor for sensor in sensors if sensor.frame == 0 and sensor.name not in last_commands]
    source_names = [sensor.name for sensor in readings] + last_commands
    policy = agent.policy
    of_kind = _of_written(policy, len(sensors)) if isinstance(policy, Written) else _of_network(policy)
    return of_kind | {
        "is_written": isinstance(policy, Written),
        "faults": textwrap.wrap(faults_in_words(agent.faults), COMMENT_WIDTH),
        "version": __version__,
        "description": agent.description(),
        "call_hz": 1 / (steps_per_call * task.walker.timestep),
        "calls_a_command": steps_per_command // steps_per_call,
        "readings": readings,
        "sources": [source_names.index(sensor.reading) for sensor in sensors],
        "ages": [agent.age(sensor) // steps_per_call for sensor in sensors],
        "spec": spec,
        "guard": agent.guard,
        "input_limit": LIMIT,
        "waking_factor": WAKING_FACTOR,
        "largest_reading": LARGEST_READING,
    }


def _of_network(network: MlpPolicy) -> dict[str, Any]:
    layers = network.layers
    weights = np.concatenate([array.ravel() for layer in layers for array in layer])
    return {"layers": layers, "weights": weights, "widths": [len(network.spec.inputs), *(len(b) for _, b in layers)]}


def _of_written(written: Written, sensor_count: int) -> dict[str, Any]:
    """Return a written controller's statements of C, and the size of its memory."""
    statements: list[str] = []

    def write(operation: str, *operands: Any) -> str:
        if operation != "input":
            expression = EXPRESSIONS[operation].format(*operands)
        elif operands[0] < sensor_count:
            expression = f"sensors[{operands[0]}]"
        else:
            expression = f"memory[{operands[0] - sensor_count}]"
        statements.append(f"const double v{len(statements)} = {expression};")
        return f"v{len(statements) - 1}"

    targets = [f"torques[{motor}] = (float)" for motor in range(len(written.torques))]
    targets += [f"memory[{index}] = " for index in range(len(written.next_memory))]
    results = translate(written.outputs, write, _double)
    statements += [f"{target}{result};" for target, result in zip(targets, results, strict=True)]
    return {"statements": statements, "controller_memory": len(written.next_memory)}


def _double(value: float) -> str:
    """Return a number as a C expression of type double."""
    return f"({float(value)!r})".replace("inf", "INFINITY").replace("nan", "NAN")


def _constant_name(name: str) -> str:
    """Return a name as a C constant: `angle.knee_angle_l` gives `ANGLE_KNEE_ANGLE_L`."""
    return re.sub("[^A-Z0-9]", "_", name.upper())


def _floats(values: ArrayLike) -> str:
    """Return a number as a C literal, or an array as a flat initialiser. Nine digits bring a float32 back exactly."""
    literals = [f"{value:.8e}f" for value in np.ravel(np.asarray(values, np.float32))]
    if np.ndim(values) == 0:
        return literals[0]
    return _initialiser(literals)


def _ints(values: ArrayLike) -> str:
    """Return an array of integers as a flat C initialiser."""
    return _initialiser([str(value) for value in np.ravel(values)])


def _initialiser(literals: list[str]) -> str:
    """Return C literals between braces, with a few on each line."""
    starts = range(0, len(literals), NUMBERS_PER_LINE)
    lines = [", ".join(literals[start : start + NUMBERS_PER_LINE]) for start in starts]
    return "{\n    " + ",\n    ".join(lines) + "\n}"
