"""Write a run's recordings as CSV, for a spreadsheet, MATLAB or R."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from exo.files import check_free, replacing, write_json
from exo.recording.run import Run


def export_csv(run: Run, folder: str | os.PathLike[str], overwrite: bool = False) -> list[Path]:
    """Write each condition's recording into a folder, and return the paths of the CSV files.

    CONDITION.csv has the rows, by episode and then time. CONDITION.json has the units and the other metadata. Unless
    `overwrite` is set, nothing is written if any of these files exists.
    """
    csv_paths = {condition: Path(folder).expanduser() / f"{condition}.csv" for condition in run.conditions}
    run.check_whole()
    targets = []
    for path in csv_paths.values():
        targets += [path, path.with_suffix(".json")]
    check_free(targets, overwrite)

    for condition, path in csv_paths.items():
        recording = run.recording(condition)
        with replacing(path) as scratch:
            pyarrow.csv.write_csv(pa.Table.from_pandas(recording, preserve_index=False), scratch)
        write_json(path.with_suffix(".json"), recording.attrs)
    return list(csv_paths.values())
