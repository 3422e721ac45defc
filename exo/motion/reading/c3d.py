"""The joint angles that a model such as Plug-in Gait stored among a C3D file's points."""

import warnings
from pathlib import Path

import c3d
import numpy as np

from exo.errors import ExoError
from exo.motion.reading.cells import Row, check_size
from exo.motion.reading.labels import meaning, unit_of
from exo.motion.reading.table import Table

MAX_BYTES = 2**30


def c3d_table(path: Path) -> Table:
    if path.stat().st_size > MAX_BYTES:
        raise ExoError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    try:
        # The library warns of missing analog channels and of an early end, which is checked here.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            return _table(path, c3d.Reader(file))
    except ExoError:
        raise
    except Exception as error:  # the library has no error of its own for a damaged file
        raise ExoError(f"{path} is cut short, damaged or not a C3D file ({str(error)[:200]}).") from error


def _table(path: Path, reader: c3d.Reader) -> Table:
    rate, count = float(reader.point_rate), int(reader.frame_count)
    if not 1 <= rate <= 1e5:
        raise ExoError(f"{path} is damaged: {rate:g} is no frame rate.")
    columns = _columns(reader)
    if not any(found and found.joint == "knee" for found in map(meaning, columns)):
        raise ExoError(
            f"{path} is not a motion: its {reader.point_used} points are markers, with no joint angles among them. "
            "Run Plug-in Gait or OpenSim's inverse kinematics on the trial first."
        )
    check_size(path, cells=count * len(columns))
    points, axes = np.array(list(columns.values())).T
    rows = []
    for frame, stored, _ in reader.read_frames(copy=False):
        values = np.where(stored[points, 3] < 0, np.nan, stored[points, axes])
        rows.append(Row(frame, [str(frame), *map(str, values.tolist())]))
    if len(rows) < count:
        raise ExoError(f"{path} is cut short: it ends at frame {len(rows)} of the {count} that it declares.")
    return Table(path, ["frame", *columns], rows, row_word="frame", rate=rate, up_axis="z")


def _columns(reader: c3d.Reader) -> dict[str, tuple[int, int]]:
    """Each column's point and axis. Angles are stored as points, but the unit of length is not theirs."""

    def texts(name: str) -> list[str]:
        parameter = reader.get(f"POINT:{name}")
        if parameter is None or not parameter.bytes:
            return []
        found = parameter.string_array if len(parameter.dimensions) > 1 else [parameter.string_value]
        return [text.strip(" \0") for text in found]

    labels = [label for more in ("", *range(2, 20)) for label in texts(f"LABELS{more}")][: reader.point_used]
    angles, angle_unit = set(texts("ANGLES")), unit_of(" ".join(texts("ANGLE_UNITS")))
    columns: dict[str, tuple[int, int]] = {}
    for point, label in enumerate(labels):
        if label in angles or "ang" in label.lower():
            columns |= {f"{label} {name} {angle_unit}".strip(): (point, axis) for axis, name in enumerate("XYZ")}
        elif label.endswith("PELO"):  # the origin of Plug-in Gait's pelvis
            unit = unit_of(" ".join(texts("UNITS")))
            columns |= {f"{label[:-1]} T{name} {unit}".strip(): (point, axis) for axis, name in enumerate("XYZ")}
    return columns
