"""The exo agent and its guard as C99 that allocates nothing."""

import math
import re
from pathlib import Path

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from exo import __version__
from exo.device.guard import FAR
from exo.device.stillness import WAKING, WILDEST
from exo.envs.observations import LIMIT
from exo.export.agent import Agent
from exo.files import all_or_none, read_text, write_file

FILES = ("exo_agent.h", "exo_agent.c", "exo_agent_data.h")


def export_c(agent: Agent, folder: Path) -> list[Path]:
    """It may be called more often than it commands, so as to have each earlier frame at its exact age."""
    spec, guard, sensors, task = agent.policy.spec, agent.policy.guard, agent.sensors, agent.env.task
    ticks = math.gcd(task.periods["exo"], *map(agent.age, sensors))
    commands = [f"last_command.{name}" for name in spec.outputs]
    readings = [sensor for sensor in sensors if not sensor.frame and sensor.name not in commands]
    sources = [sensor.name for sensor in readings] + commands
    values = {
        "version": __version__,
        "about": agent.description(),
        "call_hz": 1 / (ticks * task.walker.timestep),
        "calls_a_command": task.periods["exo"] // ticks,
        "readings": readings,
        "sources": [sources.index(sensor.reading) for sensor in sensors],
        "ages": [agent.age(sensor) // ticks for sensor in sensors],
        "spec": spec,
        "guard": guard,
        "layers": agent.policy.layers,
        "weights": np.concatenate([part.ravel() for layer in agent.policy.layers for part in layer]),
        "widths": [len(spec.inputs), *(len(bias) for _, bias in agent.policy.layers)],
        "limit": LIMIT,
        "far": FAR,
        "waking": WAKING,
        "wildest": WILDEST,
    }
    templates = jinja2.Environment(keep_trailing_newline=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    templates.filters.update(floats=_floats, ints=_ints, constant=lambda name: re.sub("[^A-Z0-9]", "_", name.upper()))
    with all_or_none(files := [folder / name for name in FILES]):
        for path in files:
            source = read_text(Path(__file__).with_name(f"{path.name}.jinja"))
            write_file(path, templates.from_string(source).render(values))
    return files


def _floats(values: ArrayLike) -> str:
    """Nine digits bring a float32 back exactly."""
    return _braced([f"{value:.8e}f" for value in np.ravel(np.asarray(values, np.float32))], np.ndim(values))


def _ints(values: ArrayLike) -> str:
    return _braced(list(map(str, np.ravel(values))), 1)


def _braced(words: list[str], dimensions: int) -> str:
    lines = (", ".join(words[first : first + 7]) for first in range(0, len(words), 7))
    return "{\n    " + ",\n    ".join(lines) + "\n}" if dimensions else words[0]
