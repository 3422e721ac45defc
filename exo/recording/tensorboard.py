"""Write a stage's figures for TensorBoard.

TensorBoard's own writers use a background thread, where a full disk would not be an error that the run can report.
So each event is written here at once.
"""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from exo.errors import reworded


class TensorBoardLog:
    """A new event file in a folder. Neither is made until the first figures are added."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns()}.exo"

    def add(self, step: int, figures: Mapping[str, float]) -> None:
        """Append a point to the curve of each figure.

        Args:
            step: The point's place on the horizontal axis.
            figures: The values, by name. Dots become slashes, by which TensorBoard groups its curves.
        """
        events = []
        if not self._path.exists():
            events.append(Event(wall_time=time.time(), file_version="brain.Event:2"))  # how every such file begins
        values = [Summary.Value(tag=name.replace(".", "/"), simple_value=value) for name, value in figures.items()]
        events.append(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))
        with reworded(OSError, f"Cannot write {self._path}", ". What was saved before is intact."):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                for event in events:
                    RecordWriter(file).write(event.SerializeToString())
