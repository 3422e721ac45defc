"""Read an OpenSim .sto or .mot file as a data frame, whatever it holds: angles, forces, moments or EMG."""

import warnings
from pathlib import Path

import pandas as pd

from exo.errors import ExoError
from exo.files import read_text
from exo.motion.reading.cells import split_rows
from exo.motion.reading.opensim import find_header_end, storage_table


def read_storage(path: Path | str) -> pd.DataFrame:
    """Return every column as floats under the file's own label, `time` among them, with no change of units.

    Empty cells are NaN. `attrs` holds the header's `key=value` lines, and its other lines under `description`.
    """
    path = Path(path)
    rows = split_rows(path, read_text(path))
    header_end = find_header_end(rows)
    if header_end is None:
        raise ExoError(f"{path} has no 'endheader' line: it is cut short, or is not an OpenSim .sto or .mot file.")
    table, header = storage_table(path, rows, header_end)
    for note in table.notes:
        warnings.warn(note.removeprefix("Warning: "), stacklevel=2)
    data = pd.DataFrame({index: table.column(index) for index in range(len(table.names))})
    data.columns = ["time" if name.lower() == "time" else name for name in table.names]
    data.attrs = dict(header)
    return data
