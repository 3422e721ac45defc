"""Read and write a file of settings: a run's own `config.toml`, or one that a user wrote for `--config`."""

from pathlib import Path

from exo.config import Config
from exo.config.changes import PAIRED, as_changes
from exo.config.layers import Sources
from exo.config.settings import FORMAT, as_table, built, changed
from exo.errors import ExoError, reworded
from exo.files import check_format, read_toml, write_toml
from exo.recording.layout import Layout
from exo.recording.migrations.settings import respelt, upgraded_run_config, written_by_a_run

LISTS_AS_TABLES = (*PAIRED, "gains", "model_changes", "changes", "joints")
"""The keys whose value is a list of NAME=VALUE entries, which a file may write as a table."""


def read_settings(path: Path, run: Path | None = None) -> tuple[Config, Sources | None]:
    """Return the settings in a file, and if a run wrote it, where they came from.

    A run's settings are whole. In a user's own file, those that are left out are not given. `run` is the folder of the
    run that wrote it, if that is not the file's own folder.
    """
    table = read_toml(path)
    if not table:
        raise ExoError(f"{path} is empty: it holds no settings.")
    version = table.pop("format", None)
    if version is not None:
        check_format(path, version, FORMAT)
    with reworded(ExoError, str(path)):
        sources = built(Sources, table.pop("sources"), "sources.") if "sources" in table else None
        settings = as_changes(table, lambda key, _: key.replace("-", "_") in LISTS_AS_TABLES)
        if version != FORMAT:
            settings = respelt(settings)
            if version and written_by_a_run(settings):
                return upgraded_run_config(settings, run or path.parent)
        return changed(Config(), settings), sources


def read_run_config(folder: Path, unedited: bool = False) -> tuple[Config, Sources]:
    """Return a run's settings and where they came from. With `unedited`, they are as the run wrote them."""
    paths = Layout(folder)
    original = paths.original(paths.config)
    config, sources = read_settings(original if unedited and original.is_file() else paths.config, folder)
    if sources is None:
        raise ExoError(f"{paths.config} is damaged: it lacks some of the settings that a run stores.")
    return config, sources


def write_config(path: Path, config: Config, sources: Sources) -> None:
    """Write a run's whole settings, and where they came from."""
    write_toml(path, {"format": FORMAT} | as_table(config) | {"sources": as_table(sources)})
