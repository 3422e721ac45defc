"""Which reward, body and reference a run's settings call for.

`natural` goes with benjaSIM's everyday body and a walk at any speed. Imitation goes with its rigid body.
"""

from dataclasses import replace
from pathlib import Path

from exo.body import like_myoleg
from exo.body.body import Body
from exo.body.model import Model, load_model
from exo.config import Config, Hints
from exo.config.settings import changed, not_given
from exo.config.tables import parse_changes
from exo.errors import ExoError
from exo.motion.reference import Reference
from exo.recording.migrations.config import read_config
from exo.recording.run import load_run
from exo.rl.checkpoint import Checkpoint

FOR_A_CLINIC = {"walker.episode_seconds": 10.0, "exo.frames": 10, "exo.history": 1.5, "exo.dropout": 0.3}
FOR_A_CLINIC |= {"ppo.bodies": 1024, "ppo.batch_size": 4096, "ppo.discount": 0.78}
FOR_A_CLINIC |= {"ppo.exploration": 0.8, "ppo.target_kl": 0.025}
"""Whole walks, a history and motors left out; and short steps from large batches, as its gradients are noisy."""


def for_a_clinic(config: Config) -> Config:
    """With its own defaults for what was not given."""
    return changed(config, not_given(config, FOR_A_CLINIC) | {"walker.knows_exam": True})


def for_the_start(config: Config) -> Config:
    """A walker from a file goes on reading what it was trained to."""
    knows = _of_the_start(config).get("walker.knows_exam")
    return changed(config, {"walker.knows_exam": True}) if knows else config


def _of_the_start(config: Config) -> dict:
    is_file = config.start.endswith(".safetensors")
    return Checkpoint.load(Path(config.start).expanduser()).info.get("settings", {}) if is_file else {}


def choose_body(config: Config, model: Model | None = None) -> tuple[Config, Model]:
    """Return the settings with the reward spelt out, and the model that they name, unless one is given."""
    rigid = asks_for_rigid_body(config)
    if model is None:
        model = load_model(config.model, rigid, parse_changes("model_changes", config.model_changes))
        if config.like_myoleg:
            model = replace(model, body=like_myoleg.like_myoleg(model.body))
    if config.reward == "auto":
        config = replace(config, reward="natural" if model.body.everyday and not rigid else "default")
    return config, model


def asks_for_rigid_body(config: Config) -> bool:
    """Whether the settings call for benjaSIM's rigid body, where the model leaves the choice open."""
    if config.reward == "auto":
        return _imitates(config)
    return config.like_myoleg or config.reward != "natural"


def _imitates(config: Config) -> bool:
    if config.reference or config.like_myoleg or config.motion != Hints():
        return True
    if config.start.endswith(".safetensors"):
        return _of_the_start(config).get("reward") != "natural"
    return bool(config.start) and read_config(load_run(config.start).paths.config).reward != "natural"


def choose_reference(config: Config, body: Body) -> tuple[Reference, list[str]]:
    """With what was decided in reading it."""
    if config.reward == "natural" and not config.reference and config.motion == Hints():
        from exo.motion.prior import walking_prior

        return walking_prior(body), []
    from exo.motion.default_walk import DEFAULT_WALK  # neither a learner nor the prior needs the readers loaded
    from exo.motion.preparing.figure import SWING_CLEARANCE_M
    from exo.motion.preparing.retarget import prepare_motion
    from exo.motion.reading.formats import read_motion

    motion = read_motion(Path(config.reference).expanduser() if config.reference else DEFAULT_WALK, config.motion)
    decided, clearance = list(motion.notes), like_myoleg.SWING_CLEARANCE_M if config.like_myoleg else SWING_CLEARANCE_M
    return prepare_motion(motion, body, config.motion, decided, clearance), decided


def check_demands(config: Config, reference: Reference) -> None:
    if not reference.gaits and (asked := [name for name in ("speed", "cadence") if getattr(config.task, name)]):
        raise ExoError(
            f"task.{asked[0]} is for the built-in walk with the natural reward, and this walker imitates one motion. "
            "Train it with --reward natural and no --reference, or retime its motion with --motion.speed."
        )
    config.task.check_strides(reference.speed)
