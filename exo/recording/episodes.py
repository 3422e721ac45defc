"""Write and read a recording: the Parquet file that holds every evaluated episode of one condition.

It has a row for each instant of each episode, and `Run.recording` describes its columns. It may be too long to hold in
memory, so it is written a chunk of rows at a time, and can be read so too. Its metadata is JSON in the file's schema.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from exo import __version__
from exo.errors import reworded
from exo.files import check_format, replacing

FORMAT = 1
"""The version of the format that is written, and the newest that can be read."""
CONDITIONS = ("healthy", "unassisted", "zero_torque", "assisted")
"""The conditions that a run may compare, in the order in which they are shown: the walker with no impairment; the
run's own model with no device; wearing the device with its motors commanded to give nothing; and helped by it."""
INDEX_COLUMNS = ["episode", "time"]
"""The columns that say which instant a row is of. They are always read."""
UNITS = {
    "episode": "",
    "time": "s",
    "angle": "deg",
    "reference": "deg",
    "metabolic_power": "W",
    "metabolic": "W",
    "phase": "1",
    "activation": "1",
    "group": "1",
    "reward": "1",
    "pelvis": "m",
    "foot": "m",
    "cop": "m",
    "muscle_torque": "Nm",
    "passive_torque": "Nm",
    "exo_request": "Nm",
    "exo_command": "Nm",
    "exo_torque": "Nm",
    "motor_torque": "Nm",
    "spring_torque": "Nm",
    "orthosis_torque": "Nm",
    "strap_power": "W",
    "speed": "deg/s",
    "motor_speed": "deg/s",
    "task": "m/s",
    "energy": "W",
    "force": "N",
    "grf": "N",
    "push": "N",
    "seat": "N",
    "contact_force": "N",
    "knee_adduction_moment_r": "Nm",
    "knee_adduction_moment_l": "Nm",
}
"""The unit of a column, by the part of its name before the dot. "1" marks a pure number."""
SIMULATION_PACKAGES = ("mujoco", "mjbatch", "numba", "numpy")
"""The packages whose versions a recording keeps, beside exo's."""


@contextmanager
def recording_writer(path: Path, metadata: dict[str, Any]) -> Iterator[Callable[[dict[str, np.ndarray]], None]]:
    """Yield a function that appends a chunk of rows, given as an array for each column, to a new recording.

    The file appears only if the block ends without an error.

    Args:
        path: The file to write.
        metadata: What to store about the recording, beside its `format`, `units` and `versions`. It must fit JSON.
    """
    versions = {"exo": __version__} | {name: version(name) for name in SIMULATION_PACKAGES}
    header = json.dumps({"format": FORMAT, "units": UNITS, "versions": versions} | metadata)
    writer: pq.ParquetWriter | None = None
    with replacing(path) as scratch, ExitStack() as stack:

        def append(columns: dict[str, np.ndarray]) -> None:
            nonlocal writer
            if writer is None:  # it needs the columns, which the first chunk brings
                # A column that can hold no null is quicker to write. It can still hold NaN.
                fields = [field.with_nullable(False) for field in pa.table(columns).schema]
                schema = pa.schema(fields, {"exo": header})
                writer = pq.ParquetWriter(scratch, schema, use_dictionary=False, write_statistics=False)
                stack.enter_context(writer)
            writer.write_table(pa.table(columns, writer.schema))

        yield append


def read_metadata(path: Path) -> dict[str, Any]:
    """Return a recording's metadata, without reading its rows."""
    with _open_recording(path) as (_, metadata):
        return metadata


def read_recording(path: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """Return all the rows of a recording, sorted by episode and then by time, with its metadata in `attrs`.

    Args:
        path: The recording's file.
        columns: The columns to read beside `episode` and `time`, or None for all.
    """
    if columns is not None:
        columns = list(dict.fromkeys([*INDEX_COLUMNS, *columns]))  # in order, and each only once
    with _open_recording(path) as (file, metadata):
        rows = file.read(columns).to_pandas().sort_values(INDEX_COLUMNS, ignore_index=True)
    rows.attrs = metadata
    return rows


def read_chunks(path: Path, pattern: str = "") -> Iterator[pd.DataFrame]:
    """Yield a recording's rows in the chunks in which they were appended. An episode may span several chunks.

    Only `episode`, `time` and the columns whose names the regular expression `pattern` finds are read.
    """
    with _open_recording(path) as (file, _):
        columns = [name for name in file.schema_arrow.names if name in INDEX_COLUMNS or re.search(pattern, name)]
        for index in range(file.num_row_groups):
            yield file.read_row_group(index, columns, use_threads=False).to_pandas(use_threads=False)


@contextmanager
def _open_recording(path: Path) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    """Yield the open file and its metadata. Any failure to read it in the block becomes an `ExoError`."""
    read_errors = (OSError, pa.ArrowException, json.JSONDecodeError)
    with reworded(read_errors, f"Cannot read the recording {path}"), pq.ParquetFile(path, pre_buffer=False) as file:
        schema_metadata = file.schema_arrow.metadata or {}
        metadata = json.loads(schema_metadata.get(b"exo", "{}"))
        check_format(path, metadata.get("format"), FORMAT)
        yield file, metadata
