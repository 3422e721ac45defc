"""Read a run: the folder that `train` or `evaluate` wrote.

Opening one executes nothing, since it holds only TOML, JSON, XML, CSV, Parquet and safetensors. A file that is missing
or damaged raises an `ExoError` that says how to make it again.
"""

import io
import os
import warnings
from collections.abc import Callable, Sequence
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
from exo.recording.migrations.model import upgraded_model
from exo.recording.provenance import read_provenance

SUMMARY_FORMAT = 1
"""The version of `summary.json` that is written, and the newest that can be read."""
TRAINING_FORMAT = 1
"""The same for `training.csv`."""
SUMMARY_KEYS = ("model", "verdict", "evaluation.episodes", "evaluation.seconds")
"""The dotted keys that every summary has. One that lacks any of them is damaged."""


@dataclass(frozen=True)
class Run:
    """A run's results and settings. Each is read from its file whenever it is asked for.

    A run compares conditions, which are ways of walking: `healthy`, `unassisted`, `zero_torque` and `assisted`.
    """

    folder: Path
    """The run's folder."""

    @property
    def paths(self) -> Layout:
        """Where each of the run's files lies."""
        return Layout(self.folder)

    @property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`: each condition's figures under `conditions`, the `verdict` and more.

        It warns if the run has trained further since they were made.
        """
        if not self.paths.summary.is_file():
            raise ExoError(f"{self.folder} is not finished: it has no summary. {how_to_remake(self.folder)}")
        summary = read_json(self.paths.summary, SUMMARY_FORMAT)
        check_result(self.folder, self.paths.summary)
        conditions = summary.get("conditions") or ["healthy"]  # a summary with none is damaged too
        needed_keys = [*SUMMARY_KEYS, *(f"conditions.{name}.upright" for name in conditions)]
        present_keys = dotted(summary)
        for key in needed_keys:
            if key not in present_keys:
                raise ExoError(f"{self.paths.summary} is damaged: it has no {key}. {how_to_remake(self.folder)}")
        if is_outdated(self.folder):
            warnings.warn(
                f"{self.folder} has trained on since these results. {how_to_remake(self.folder)}", stacklevel=2
            )
        return summary

    @property
    def training(self) -> pd.DataFrame:
        """The learning curves, with a row for each update of each `stage`. An evaluation has no rows."""
        if not self.paths.training.is_file():
            return pd.DataFrame(columns=["stage", "samples", "reward_min", "reward_mean", "reward_max"])
        rows = self._read_training()
        is_finished = self.paths.summary.is_file() and not is_outdated(self.folder)
        if is_finished:  # until then the file still grows, so it has no checksum to match
            check_result(self.folder, self.paths.training)
        return rows

    def _read_training(self) -> pd.DataFrame:
        path = self.paths.training
        with reworded(ValueError, f"{path} is damaged"):
            rows = pd.read_csv(io.StringIO(read_text(path)))
        version = int(rows["format"].max()) if "format" in rows and len(rows) > 0 else None
        check_format(path, version, TRAINING_FORMAT)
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
        """The tables of `model/model.toml`, in today's words. There are none if it is missing."""
        return upgraded_model(read_toml(self.paths.model)) if self.paths.model.is_file() else {}

    @property
    def provenance(self) -> dict[str, Any]:
        """The `software` that made the run, and the `notes` and warnings that its user was given."""
        return read_provenance(self.folder)

    @property
    def replicates(self) -> list["Run"]:
        """A `Run` for each of the run's training seeds. The first is this one."""
        settings = self.settings
        folders = self.paths.seeds(first=settings.get("seed", 0), count=settings.get("seeds", 1))
        return [Run(folder) for folder in folders.values()]

    @property
    def judged_seeds(self) -> int:
        """The number of training seeds that the summary covers, or 0 if it cannot be read.

        Any further seeds have been added since, and are unfinished.
        """
        try:
            summary = read_json(self.paths.summary, SUMMARY_FORMAT)
        except ExoError:
            return 0
        return len(summary["seeds"]) if "seeds" in summary else 1

    @property
    def conditions(self) -> list[str]:
        """The names of the conditions that have a recording."""
        return [name for name in CONDITIONS if self.paths.recording(name).is_file()]

    def recording(self, condition: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Return a condition's evaluated episodes, with a row for each instant and the metadata in `attrs`.

        Angles are in degrees, with flexion and dorsiflexion positive. Axes are forward, left and up, and
        `attrs["units"]` has the units. A row holds the state at the start of a physics step, and the forces of that
        step.

        - `episode`, `time`, `phase`. An episode ends early only by a fall, or by leaving its course.
        - `angle.`, `reference.` and `speed.COORDINATE`; `task.speed`, the m/s asked for.
        - `pelvis.x`, `foot.x_l` (the ankle), `cop.x_l`, `hip.z_l`, and `com.x`, of the body and all that it wears.
        - `toe.z_l`, `heel.z_l`: the sole's lowest points. A loaded sole sinks, so they are a little below 0. On stairs,
          they count from the nearest step.
        - `heading.foot_l`, `heading.pelvis`, anticlockwise from forward; `lean.forward`, `lean.right`, of the trunk.
        - `muscle_torque.`, `passive_torque.`, `exo_command.` and `exo_torque.COORDINATE`. The last is all that the
          device gives the limb. Its parts are `motor_torque.` and `motor_speed.`, at the gear's output,
          `spring_torque.` and `strap_power.`. `orthosis_torque.` is of what the model `wears`, and is part of
          `passive_torque.`. `exo_request.` is a motor's command before it was cut to the motor's limits.
        - `activation.`, `force.` and `metabolic.MUSCLE`; `group.GROUP`, an activation weighted by healthy f0.
        - `grf.vertical_l`, `grf.forward_l`, `grf.lateral_l`, `grf.free_moment_l`; `push.x`, `push.y`.
        - `contact_force.hip_l`, `.knee_l`, `.ankle_l`: the size of the force between the bones, with the muscles' pull.
          `contact_force.knee_medial_l` is on the knee's medial side, and `knee_adduction_moment_l` is the external one.
        - On stairs, `cop.z_l`: the height of the tread that bears a foot. At a chair, `seat.vertical` and the like.
        - `support.lateral`, `support.vertical`, `support.roll_moment`: what any crutch or handrail gives.
        - `metabolic_power`, gross, and by each model, `energy.work` and `energy.umberger`.
        - `reward.total`, `reward.TERM`.

        Args:
            condition: One of `conditions`.
            columns: The columns to read beside `episode` and `time`, or None for all.
        """
        return read_recording(self.recording_path(condition), columns)

    def metadata(self, condition: str) -> dict[str, Any]:
        """Return what is stored about a condition's recording, such as its `units`, without reading its rows."""
        return read_metadata(self.recording_path(condition))

    def recording_path(self, condition: str) -> Path:
        """Return the file of a condition's recording, after checking that it is there and as the run wrote it."""
        if condition not in self.conditions:
            if not self.conditions or condition in self.judged_conditions():
                raise ExoError(f"{self.paths.recording(condition)} is missing. {how_to_remake(self.folder)}")
            raise unknown(f"condition of {self.folder}:", condition, self.conditions)
        check_result(self.folder, self.paths.recording(condition))
        return self.paths.recording(condition)

    def check_whole(self) -> None:
        """Refuse the run unless every seed's results are finished, up to date and as the run wrote them.

        Settings that have been edited since only give a warning.
        """
        check_inputs(self.folder)
        for run in self.replicates:
            check_results(run.folder)
            for condition in run.summary["conditions"]:
                run.recording_path(condition)

    def check_not_later(self) -> None:
        """Refuse the run if a later version of exo wrote any of its results, which must then not be written over.

        Results that are merely missing or damaged pass, since they can be made again.
        """
        readers: list[Callable[[], object]] = [
            partial(read_json, self.paths.summary, SUMMARY_FORMAT),
            self._read_training,
            *(partial(read_metadata, self.paths.recording(name)) for name in self.conditions),
        ]
        for read in readers:
            try:
                read()
            except LaterFormatError:
                raise
            except ExoError:
                continue

    def judged_conditions(self) -> list[str]:
        """Return the names of the conditions that the summary covers. There are none until it is written."""
        return list(self.summary["conditions"]) if self.paths.summary.is_file() else []


def load_run(folder: str | os.PathLike[str]) -> Run:
    """Open the folder that `train` or `evaluate` wrote, and refuse any other."""
    path = Path(folder).expanduser()
    if not (Layout(path).config.is_file() or Layout(path).summary.is_file()):
        if Layout(path).journal.is_file():
            raise ExoError(f"{path} was stopped before it began. To start it again, give the same command as before.")
        raise ExoError(f"{path} is not a run: a run is a folder that holds config.toml or summary.json.")
    return Run(path)
