"""Recordings as CSV, for a spreadsheet, MATLAB or R."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from exo.files import check_free, replacing, write_json
from exo.recording.run import Run


def export_csv(run: Run, folder: str | os.PathLike[str], overwrite: bool = False) -> list[Path]:
    """Write CONDITION.csv, by episode and then time, and beside it CONDITION.json with the units and other metadata."""
    paths = {condition: Path(folder).expanduser() / f"{condition}.csv" for condition in run.conditions}
    run.check_whole()
    check_free((file for path in paths.values() for file in (path, path.with_suffix(".json"))), overwrite)
    for condition, path in paths.items():
        recording = run.recording(condition)
        with replacing(path) as scratch:
            pyarrow.csv.write_csv(pa.Table.from_pandas(recording, preserve_index=False), scratch)
        write_json(path.with_suffix(".json"), recording.attrs)
    return list(paths.values())
