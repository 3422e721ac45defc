"""What a new run is made from, and where a run keeps the walker that it started from."""

from dataclasses import dataclass
from pathlib import Path

from exo.body.presets import preset_files
from exo.config import Config
from exo.recording.layout import Layout
from exo.recording.plan import Plan
from exo.setup.policies import Policies
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.training.plan import starting_walker


@dataclass(frozen=True)
class Inputs:
    """All that is read before a run's folder is made."""

    setup: Setup
    start: Policies | None
    """The walker to start from, or None for random weights."""
    model_as_written: bytes | None
    """The model's file before any change, which the run keeps. None if the model has no file."""

    @classmethod
    def resolve(cls, config: Config) -> "Inputs":
        """Return the inputs that these settings name, from the files as they now are."""
        setup = resolve(config)
        return cls(setup, starting_walker(setup), cls.model_file(setup.config.model))

    @staticmethod
    def model_file(name: str) -> bytes | None:
        """Return the contents of a preset's file or of a model file, or None if the name is neither."""
        path = preset_files().get(name) or Path(name).expanduser()
        return path.read_bytes() if path.suffix.lower() == ".toml" and path.is_file() else None


def kept_start(folder: Path) -> Path | None:
    """Return a run's copy of the walker that it started from. An evaluation has none, nor a run from random weights."""
    paths = Layout(folder.absolute())
    if not paths.plan.is_file():
        return None
    path = paths.start if Plan.load(folder).trains_control else paths.best("healthy")
    return path if path.is_file() else None
