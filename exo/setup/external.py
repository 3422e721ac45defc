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

RIGHT_TASK = "A walker that was trained on exo/Imitate-v0 needs --recipe imitate."


class ExternalPolicy(Policy):
    """Sees and acts as it did in Gymnasium, a batch at a time, with actions from -1 to 1."""

    def __init__(self, name: str, agent: str, env: WalkingEnv) -> None:
        """Load the function or the ONNX file of this name, to act as the `walker` or the `exo` agent."""
        self._description = f"The {agent} policy {name}"
        self._spec = env.spec(agent)
        self._limit_nm = env.task.motorised.max_torque if env.task.motorised else 1.0
        self._action_scale = ACTION_LIMIT if agent == "walker" else self._limit_nm / self._spec.action_scale
        # In Gymnasium, the last command is read as a share of the torque limit too.
        is_command = [input_name.startswith("last_command.") for input_name in self._spec.inputs]
        self._input_scale = np.where(is_command, 1 / self._action_scale, 1).astype(np.float32)
        if is_code(name):
            self._function = load_code(name, "walker-policy" if agent == "walker" else "controller")
        else:
            self._function = self._from_onnx(Path(name))
        try:
            self.act(env.observe(agent)[0])  # a mistake in it shows before any work starts
        except ExoError as error:
            if agent == "walker" and env.task.body.everyday:
                raise ExoError(f"{error} {RIGHT_TASK}") from error
            raise

    def act(self, observation: np.ndarray) -> np.ndarray:
        """Return the actions, of shape (bodies, outputs), for observations of shape (bodies, inputs)."""
        shape = len(observation), len(self._spec.outputs)
        with blaming(f"{self._description}, given observations of shape {observation.shape},"):
            action = self._function(observation * self._input_scale)
            if isinstance(action, tuple) or np.shape(action) != shape or not np.isfinite(np.asarray(action)).all():
                raise ExoError(f"It must give one array of finite actions, of shape {shape}: {self._spec.outputs}.")
        return np.asarray(action).clip(-1, 1) * self._action_scale

    def _from_onnx(self, path: Path) -> Callable[[np.ndarray], np.ndarray]:
        if not path.is_file():
            raise ExoError(f"Cannot read {path}: there is no such file.")
        runtime = import_extra("onnxruntime", "onnx")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        with blaming(f"Loading {path}"):
            session = runtime.InferenceSession(onnx_bytes(path), options)
        if our_description := session.get_modelmeta().custom_metadata_map.get("exo"):
            return partial(self._run_exported, session, json.loads(our_description))
        return partial(_run, session)

    def _run_exported(self, session: Any, description: dict, observation: np.ndarray) -> np.ndarray:
        """Run a graph that `exo.export` wrote. It reads named sensors in their own units, and gives torques in Nm."""
        spec, observation = self._spec, observation / self._input_scale
        motors = [torque["name"] for torque in description["torques"]]
        if motors != list(spec.outputs):
            raise ExoError(f"It drives {', '.join(motors)}, and this device has {', '.join(spec.outputs)}.")
        readings = Readings({sensor.name: observation[:, sensor.column] / sensor.scale for sensor in sensors_of(spec)})
        inputs = {"sensors": np.column_stack([readings[sensor["name"]] for sensor in description["sensors"]])}
        if "memory_size" in description:  # left empty, as the simulator's own guard watches for a wearer who is still
            inputs["memory"] = np.zeros((len(observation), description["memory_size"]), np.float32)
        return session.run(["torques"], inputs)[0] / self._limit_nm


def is_onnx(name: str) -> bool:
    """Return whether a controller's or a walker's name is that of an ONNX file."""
    return name.lower().endswith(".onnx")


def onnx_bytes(path: Path) -> bytes:
    """Return an ONNX graph as the contents of one file, though its weights may have been saved beside it."""
    return import_extra("onnx", "onnx").load(path).SerializeToString()


def _run(session: Any, observation: np.ndarray) -> np.ndarray:
    """Run a graph from its first input to its first output. One that was exported for one row gets one at a time."""
    first = session.get_inputs()[0]
    if len(first.shape) != 2 or (isinstance(first.shape[1], int) and first.shape[1] != observation.shape[1]):
        raise ExoError(f"Its input has shape {first.shape}: it is of another environment, or of other settings.")
    batches = observation[:, None] if first.shape[0] == 1 else [observation]
    return np.concatenate([session.run(None, {first.name: batch})[0] for batch in batches])
