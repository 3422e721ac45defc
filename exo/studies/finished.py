"""Train a run, or go on with it."""

from pathlib import Path

from exo.config import Config
from exo.recording.layout import Layout
from exo.recording.run import Run, load_run
from exo.training.progress_bar import ProgressBar
from exo.training.run import resume_run, train_run


def finished(config: Config) -> Run:
    """The run in `config.out`, begun or resumed if need be."""
    paths, watchers = Layout(Path(config.out)), [ProgressBar()]
    if not paths.config.is_file():
        return train_run(config, watchers)
    return load_run(config.out) if paths.report.is_file() else resume_run(config.out, watchers=watchers)
