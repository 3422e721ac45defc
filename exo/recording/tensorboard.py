"""TensorBoard logs, written at once and without a background thread, so that a full disk is an ordinary error."""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from exo.errors import reworded


class TensorBoardLog:
    def __init__(self, folder: Path) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns()}.exo"

    def add(self, step: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name.replace(".", "/"), simple_value=value) for name, value in figures.items()]
        events = [] if self._path.exists() else [Event(wall_time=time.time(), file_version="brain.Event:2")]
        with reworded(OSError, f"Cannot write {self._path}", ". What was saved before is intact."):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                for event in [*events, Event(wall_time=time.time(), step=step, summary=Summary(value=values))]:
                    RecordWriter(file).write(event.SerializeToString())
