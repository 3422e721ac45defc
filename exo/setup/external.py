"""A policy that was trained elsewhere, on one of our Gymnasium tasks: a function, or an ONNX file."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from exo.agents import Policy
from exo.device.controllers.readings import Readings, sensors_of
from exo.envs.actions import ACTION_LIMIT
from exo.envs.env import WalkingEnv
from exo.errors import ExoError, import_extra
from exo.user_code import blaming, is_code, load_code


class ExternalPolicy(Policy):
    """It sees and acts as in Gymnasium, a batch at a time."""

    def __init__(self, name: str, agent: str, env: WalkingEnv) -> None:
        spec, limit = env.spec(agent), env.task.motorised.max_torque if env.task.motorised else 1.0
        self._what, self._spec = f"The {agent} policy {name}", spec
        self._action_scale = ACTION_LIMIT if agent == "walker" else limit / spec.action_scale
        commands = [each.startswith("last_command.") for each in spec.inputs]  # there, they are shares of the limit
        self._input_scale = np.where(commands, 1 / self._action_scale, 1).astype(np.float32)
        setting = "walker-policy" if agent == "walker" else "controller"
        self._function = load_code(name, setting) if is_code(name) else self._from_onnx(Path(name), limit)
        self.act(env.observe(agent)[0])  # a mistake in it shows before any work starts

    def act(self, observation: np.ndarray) -> np.ndarray:
        shape = len(observation), len(self._spec.outputs)
        with blaming(f"{self._what}, given observations of shape {observation.shape},"):
            action = self._function(observation * self._input_scale)
            shaped = not isinstance(action, tuple) and np.shape(action) == shape
            if not (shaped and np.isfinite(action := np.asarray(action)).all()):
                raise ExoError(f"It must give one array of finite actions, of shape {shape}: {self._spec.outputs}.")
        return action.clip(-1, 1) * self._action_scale

    def _from_onnx(self, path: Path, limit: float) -> Callable[[np.ndarray], np.ndarray]:
        if not path.is_file():
            raise ExoError(f"Cannot read {path}: there is no such file.")
        runtime = import_extra("onnxruntime", "onnx")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        with blaming(f"Loading {path}"):
            session = runtime.InferenceSession(onnx_bytes(path), options)
        if described := session.get_modelmeta().custom_metadata_map.get("exo"):
            return partial(self._run_exported, session, json.loads(described), limit)
        return partial(_run, session)

    def _run_exported(self, session: Any, described: dict, limit: float, rows: np.ndarray) -> np.ndarray:
        """What `exo.export` wrote reads named sensors in their own units, and gives Nm."""
        spec, rows = self._spec, rows / self._input_scale
        if (motors := [each["name"] for each in described["torques"]]) != list(spec.outputs):
            raise ExoError(f"It drives {', '.join(motors)}, and this device has {', '.join(spec.outputs)}.")
        readings = Readings({each.name: rows[:, each.column] / each.scale for each in sensors_of(spec)})
        inputs = {"sensors": np.column_stack([readings[each["name"]] for each in described["sensors"]])}
        if "memory_size" in described:  # left empty, as the simulator's own guard watches for a wearer who is still
            inputs["memory"] = np.zeros((len(rows), described["memory_size"]), np.float32)
        return session.run(["torques"], inputs)[0] / limit


def is_onnx(name: str) -> bool:
    return name.lower().endswith(".onnx")


def onnx_bytes(path: Path) -> bytes:
    """As one file, though its weights may have been saved beside it."""
    return import_extra("onnx", "onnx").load(path).SerializeToString()


def _run(session: Any, rows: np.ndarray) -> np.ndarray:
    """From the first input to the first output. A graph that was exported for one row gets one at a time."""
    first = session.get_inputs()[0]
    if len(first.shape) != 2 or (isinstance(first.shape[1], int) and first.shape[1] != rows.shape[1]):
        raise ExoError(f"Its input has shape {first.shape}: it is of another environment, or of other settings.")
    batches = rows[:, None] if first.shape[0] == 1 else [rows]
    return np.concatenate([session.run(None, {first.name: batch})[0] for batch in batches])
