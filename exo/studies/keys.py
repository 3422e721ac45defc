"""Name a job by a hash of all that decides it, so that two cases or studies that need the same job share it.

Everything counts by its value: a device as it comes out, a model by its digest, and a recipe by its settings. How any
of them was named or put does not count. Nor does exo's own code.
"""

import hashlib
import json
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from exo.config import Config, parse_pairs
from exo.config.device import SHORTHAND
from exo.config.recipes import DRIVE_TERMS
from exo.config.settings import as_table, flattened
from exo.recording.plan import condition_of
from exo.setup.controllers import is_agent
from exo.setup.external import is_onnx, onnx_bytes
from exo.setup.setup import Setup
from exo.user_code import is_code, short_name

MACHINE = ("threads", "learners", "ray_address")
"""The settings that say where a job runs."""
COUNTED_OTHERWISE = (
    *("recipe", "reward"),  # by the settings that they bring
    *("model", "model_changes", "f0", "like_myoleg", "body"),  # by the model's digest
    *("start", "from_scratch", "bundled_start"),  # by the first walker
    *("samples", "budget", "seeds"),  # by the job's own samples and seed
    *(f"exo.{name}" for name in ("worn", "device", "changes", *SHORTHAND)),  # by the device
)
"""The settings, and sections of them, that count only through what they come to."""
CONTROLLER_SETTINGS = (
    "controller",
    "controller_parameters",
    "frozen_walker",
    "schedule.exo",
    *(f"exo.{name}" for name in ("frequency", "delay", "sensor_noise", "lag")),
    *(f"exo.{name}" for name in ("frames", "history", "dropout", "teacher", "reward", "action_scale")),
)
"""The settings that matter only while something commands the motors."""
IGNORED = {
    "assisted": (),
    "zero_torque": CONTROLLER_SETTINGS,
    "unassisted": (*CONTROLLER_SETTINGS, "exo"),
    "healthy": (*CONTROLLER_SETTINGS, "exo", "schedule.walker"),
}
"""The settings, and sections of them, that mean nothing to each condition."""
HEALTHY_STAGE_SECTIONS = ("schedule.healthy", "schedule.scratch")
"""The sections that reach any other condition only through the walker that it starts from."""
DECIMALS = 9
"""Numbers count to this many decimals, so that two ways of working one out give the same key."""
MOTION_DECIMALS = 5
"""A prepared motion counts to fewer, since its last digits differ between processors."""
KEY_LETTERS = 12


def training_key(setup: Setup, stage: str, samples: int, origin: str) -> str:
    """Return the key of a stage's walker.

    Args:
        setup: That of its training seed.
        stage: The one stage that it trains.
        samples: That stage's budget.
        origin: The key of the training that it starts from, or else the digest of its first weights, if it has any.
    """
    return job_key(setup, stage, samples, origin, ignored=("evaluation",))


def job_key(setup: Setup, stage: str, *more: object, ignored: Iterable[str] = ()) -> str:
    """Return a stage's or a condition's name with a hash of its setup and of `more`, but not the `ignored` settings."""
    config, condition = setup.config, condition_of(stage)
    unused = () if condition == "assisted" and setup.device.has_drive else DRIVE_TERMS
    settings = flattened(config) | {
        "reward_weights": {name: weight for name, weight in config.weights.items() if name not in unused},
        "walker.gains": config.walker.gains_by_joint,
        "controller": _contents_of(config.controller),
        "controller_parameters": parse_pairs("controller_parameters", config.controller_parameters),
        "terms": [_contents_of(term) for term in config.terms],
        "reference": _motion_of(setup),
    }
    ignored = [*ignored, "out", *MACHINE, *COUNTED_OTHERWISE, *IGNORED[condition]]
    if condition != "healthy":
        ignored += HEALTHY_STAGE_SECTIONS
    if config.ppo.precision == "auto":  # it is then the processor's choice, and where a job runs does not count
        ignored.append("ppo.precision")
    settings = {name: value for name, value in settings.items() if not within(name, ignored)}
    described = json.dumps([settings, setup.model_of(condition).digest, _device_of(setup, condition), *more])
    by_value = json.loads(described, parse_int=float, parse_float=lambda text: round(float(text), DECIMALS) + 0.0)
    return f"{stage}-{_digest(json.dumps(by_value, sort_keys=True).encode())[:KEY_LETTERS]}"


def within(name: str, sections: Container[str]) -> bool:
    """Return whether a setting's dotted name is one of these, or lies in a section that is."""
    parent, _, _ = name.rpartition(".")
    return name in sections or (bool(parent) and within(parent, sections))


def code_files(config: Config) -> list[Path]:
    """Return the files of the user's own controller and terms."""
    return [_file_of(name) for name in (config.controller, *config.terms) if is_code(name)]


def _device_of(setup: Setup, condition: str) -> dict[str, Any] | None:
    """Return the tables of the device that a condition wears, without what it cannot feel."""
    if condition not in ("assisted", "zero_torque"):
        return None
    device = as_table(setup.device if condition == "assisted" else setup.device.switched_off())
    device.pop("description", None)
    if not device["lock"]:  # a part that it lacks does not count
        del device["lock"]
    if condition == "zero_torque":
        del device["sensors"], device["control"]
        for motor in device["motor"]:
            del motor["lag"]
    return device


def _motion_of(setup: Setup) -> str:
    """Return a digest of the motion that was read from a file. The built-in one follows from the settings."""
    if not setup.config.reference:
        return ""
    frames = vars(setup.reference.frames).values()
    return _digest(b"".join((array.round(MOTION_DECIMALS) + 0.0).tobytes() for array in frames))  # -0.0 becomes 0.0


def _contents_of(name: str) -> str:
    """Return what stands for a controller or a term wherever its file lies. A built-in one is just its name."""
    if is_code(name):
        return f"{short_name(name)} {_digest(_file_of(name).read_bytes())}"
    if is_onnx(name):
        return _digest(onnx_bytes(Path(name)))
    return _digest(Path(name).read_bytes()) if is_agent(name) else name


def _file_of(code: str) -> Path:
    """Return the file of a FILE.py:NAME."""
    return Path(code.rpartition(":")[0] or code)


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()
