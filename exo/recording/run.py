"""A run's folder, read. Nothing in it is executed: it holds only TOML, JSON, XML, CSV, Parquet and safetensors."""

import io
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from exo.config.settings import FORMAT as CONFIG_FORMAT
from exo.config.settings import dotted
from exo.errors import ExoError, LaterFormatError, reworded, unknown
from exo.files import check_format, read_json, read_text, read_toml
from exo.recording.episodes import CONDITIONS, read_metadata, read_recording
from exo.recording.layout import Layout
from exo.recording.manifest import check_inputs, check_result, check_results, how_to_remake, is_outdated
from exo.recording.provenance import read_provenance

SUMMARY_FORMAT = 1
TRAINING_FORMAT = 1
SUMMARY_KEYS = ("model", "verdict", "evaluation.episodes", "evaluation.seconds")


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def paths(self) -> Layout:
        return Layout(self.folder)

    @property
    def summary(self) -> dict[str, Any]:
        if not self.paths.summary.is_file():
            raise ExoError(f"{self.folder} is not finished: it has no summary. {how_to_remake(self.folder)}")
        summary = read_json(self.paths.summary, SUMMARY_FORMAT)
        check_result(self.folder, self.paths.summary)
        found = dotted(summary)
        needed = [*SUMMARY_KEYS, *(f"conditions.{name}.upright" for name in summary.get("conditions") or ["healthy"])]
        if absent := [key for key in needed if key not in found]:
            raise ExoError(f"{self.paths.summary} is damaged: it has no {absent[0]}. {how_to_remake(self.folder)}")
        if is_outdated(self.folder):
            warnings.warn(
                f"{self.folder} has trained on since these results. {how_to_remake(self.folder)}", stacklevel=2
            )
        return summary

    @property
    def training(self) -> pd.DataFrame:
        """A row an update. It is empty for an evaluation."""
        if not self.paths.training.is_file():
            return pd.DataFrame(columns=["stage", "samples", "reward_min", "reward_mean", "reward_max"])
        rows = self._training()
        if self.paths.summary.is_file() and not is_outdated(self.folder):  # until then, it grows
            check_result(self.folder, self.paths.training)
        return rows

    def _training(self) -> pd.DataFrame:
        path = self.paths.training
        with reworded(ValueError, f"{path} is damaged"):
            rows = pd.read_csv(io.StringIO(read_text(path)))
        check_format(path, int(rows["format"].max()) if "format" in rows and len(rows) else None, TRAINING_FORMAT)
        return rows.drop(columns="format")

    @property
    def settings(self) -> dict[str, Any]:
        """`config.toml` as nested tables. Empty if it is not there."""
        stored = read_toml(self.paths.config) if self.paths.config.is_file() else {"format": CONFIG_FORMAT}
        check_format(self.paths.config, stored.pop("format", None), CONFIG_FORMAT)
        stored.pop("sources", None)
        return stored

    @property
    def model(self) -> dict[str, Any]:
        """`model/model.toml` as nested tables, with every changed muscle spelt out. Empty if it is not there."""
        return read_toml(self.paths.model) if self.paths.model.is_file() else {}

    @property
    def provenance(self) -> dict[str, Any]:
        """The `software` that made it, and the `notes` and warnings that its user was given."""
        return read_provenance(self.folder)

    @property
    def replicates(self) -> list["Run"]:
        """A run for each training seed, this one first."""
        settings = self.settings
        return list(map(Run, self.paths.seeds(settings.get("seed", 0), settings.get("seeds", 1)).values()))

    @property
    def judged_seeds(self) -> int:
        """How many of the replicates its summary is over. Any others have been added since, and are unfinished."""
        with suppress(ExoError):
            return len(read_json(self.paths.summary, SUMMARY_FORMAT).get("seeds", [0]))
        return 0

    @property
    def conditions(self) -> list[str]:
        return [name for name in CONDITIONS if self.paths.recording(name).is_file()]

    def recording(self, condition: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A row an instant, with the metadata in `attrs`.

        Angles are in degrees, with flexion and dorsiflexion positive. Axes are forward, left and up, and
        `attrs["units"]` has the units. A row holds the state at the start of a physics step, and the forces of that
        step.

        - `episode`, `time`, `phase`. An episode ends early only by a fall.
        - `angle.`, `reference.` and `speed.COORDINATE`; `task.speed`, the m/s asked for.
        - `pelvis.x`, `foot.x_l` (the ankle), `cop.x_l`, `hip.z_l`, and `com.x`, of the body and all that it wears.
        - `toe.z_l`, `heel.z_l`: the sole's lowest points. A loaded sole sinks, so they are a little below 0.
        - `heading.foot_l`, `heading.pelvis`, anticlockwise from forward; `lean.forward`, `lean.right`, of the trunk.
        - `muscle_torque.`, `passive_torque.`, `exo_command.` and `exo_torque.COORDINATE`. The last is all that the
          device gives the limb. Its parts are `motor_torque.` and `motor_speed.`, at the gear's output,
          `spring_torque.` and `strap_power.`. `orthosis_torque.` is of what the model `wears`, and is part of
          `passive_torque.`. `exo_request.` is a motor's command before it was cut to the motor's limits.
        - `activation.`, `force.` and `metabolic.MUSCLE`; `group.GROUP`, an activation weighted by healthy f0.
        - `grf.vertical_l`, `grf.forward_l`, `grf.lateral_l`, `grf.free_moment_l`; `push.x`, `push.y`.
        - `metabolic_power`, gross, and by each model, `energy.work` and `energy.umberger`.
        - `reward.total`, `reward.TERM`.
        """
        return read_recording(self.recording_path(condition), columns)

    def metadata(self, condition: str) -> dict[str, Any]:
        return read_metadata(self.recording_path(condition))

    def recording_path(self, condition: str) -> Path:
        if condition not in self.conditions:
            if not self.conditions or condition in self.judged_conditions():
                raise ExoError(f"{self.paths.recording(condition)} is missing. {how_to_remake(self.folder)}")
            raise unknown(f"condition of {self.folder}:", condition, self.conditions)
        check_result(self.folder, self.paths.recording(condition))
        return self.paths.recording(condition)

    def check_whole(self) -> None:
        """Refuse it unless its results are as it left them, and of one evaluation. Edited settings are warned of."""
        check_inputs(self.folder)
        for run in self.replicates:
            check_results(run.folder)
            for condition in run.summary["conditions"]:
                run.recording_path(condition)

    def check_not_later(self) -> None:
        """Results can be made again, unless a later version wrote them."""
        readers: list[Callable[[], object]] = [partial(read_json, self.paths.summary, SUMMARY_FORMAT), self._training]
        readers += [partial(read_metadata, self.paths.recording(name)) for name in self.conditions]
        for read in readers:
            try:
                read()
            except LaterFormatError:
                raise
            except ExoError:
                continue

    def judged_conditions(self) -> list[str]:
        return list(self.summary["conditions"]) if self.paths.summary.is_file() else []


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Open what `train` or `evaluate` wrote."""
    path = Path(folder).expanduser()
    if not (Layout(path).config.is_file() or Layout(path).summary.is_file()):
        if Layout(path).journal.is_file():
            raise ExoError(f"{path} was stopped before it began. To start it again, give the same command as before.")
        raise ExoError(f"{path} is not a run: a run is a folder that holds config.toml or summary.json.")
    return Run(path)
