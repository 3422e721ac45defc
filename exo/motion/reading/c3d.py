"""Read the joint angles in a C3D file, the binary format of motion capture, as a table.

A C3D file holds points, each with an X, Y and Z in every frame. Most are markers. A model such as Plug-in Gait stores
its joint angles as further points, and those are what is read here.
"""

import pickle
import struct
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from exo.errors import ExoError
from exo.motion.reading.cells import Row, check_size
from exo.motion.reading.labels import parse_label, unit_of
from exo.motion.reading.table import MAX_RATE_HZ, Table

MAX_BYTES = 2**30
"""The largest file that is read."""
MOST_COUNTED_FRAMES = 2**16 - 1
"""The header counts frames in 16 bits. In some files, ezc3d reads no further."""
BASE_TIMEOUT_S = 30
"""The time allowed for reading even the smallest file."""
SLOWEST_BYTES_PER_S = 2**19
"""A larger file is allowed the further time that it would take at this speed."""
_LABEL_PARAMETERS = ("LABELS", *(f"LABELS{number}" for number in range(2, 20)))
"""One parameter holds at most 255 labels, so a file with more points continues them in the next."""


def c3d_table(path: Path) -> Table:
    """Return a table of the file's frame numbers, its joint angles and, if it is there, the pelvis's position."""
    if path.stat().st_size > MAX_BYTES:
        raise ExoError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    header, parameters, points = _read_in_subprocess(path)
    rate = float(header["frame_rate"])
    _, point_count, frame_count = points.shape
    if not 1 <= rate <= MAX_RATE_HZ:
        raise ExoError(f"{path} is damaged: {rate:g} is no frame rate.")
    with path.open("rb") as file:  # ezc3d does not notice a file that is cut short, so ask the header itself
        first_frame, last_frame = struct.unpack_from("<HH", file.read(10), offset=6)
    if frame_count < last_frame - first_frame:
        declared = last_frame - first_frame + 1
        raise ExoError(f"{path} is cut short: it ends at frame {frame_count} of the {declared} that it declares.")
    if frame_count == MOST_COUNTED_FRAMES:
        raise ExoError(
            f"{path} can be read only as far as frame {frame_count:,}, the most that its header can count. "
            "Crop the trial, or export it as CSV."
        )
    columns = _choose_columns(parameters, point_count)
    if not any(meaning and meaning.joint == "knee" for meaning in map(parse_label, columns)):
        raise ExoError(
            f"{path} is not a motion: its {point_count} points are markers, with no joint angles among them. "
            "Run Plug-in Gait or OpenSim's inverse kinematics on the trial first."
        )
    check_size(path, cells=frame_count * len(columns))
    point_indices, axes = np.array(list(columns.values())).T
    frames = header["first_frame"] + 1 + np.arange(frame_count)
    return Table(
        path,
        ["frame", *columns],
        [Row(frame, ()) for frame in frames.tolist()],
        row_word="frame",
        rate=rate,
        up_axis="z",
        numbers=np.column_stack([frames, *points[axes, point_indices]]),
    )


def _read_in_subprocess(path: Path) -> tuple[dict[str, Any], dict[str, Any], np.ndarray]:
    """Return the header's entry for the points, the POINT parameters, and the points, of shape (axis, point, frame)."""
    if not find_spec("ezc3d"):  # PyPI has no wheel of it for Linux on ARM
        raise ExoError(f"Reading {path} needs ezc3d: conda install -c conda-forge ezc3d")
    command = [sys.executable, "-P", str(Path(__file__).with_name("c3d_points.py")), str(path)]
    damaged = f"{path} is cut short, damaged or not a C3D file"
    timeout_s = BASE_TIMEOUT_S + path.stat().st_size / SLOWEST_BYTES_PER_S
    try:
        process = subprocess.run(command, capture_output=True, timeout=timeout_s)
    except subprocess.TimeoutExpired:
        raise ExoError(f"{damaged} (it was not read in {timeout_s:.0f} s).") from None
    if process.returncode:
        last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ExoError(f"{damaged} ({last_line[:200] or 'its reader crashed'}).")
    return pickle.loads(process.stdout)


def _choose_columns(parameters: dict[str, Any], point_count: int) -> dict[str, tuple[int, int]]:
    """Return the point and the axis of each column to read, under a label that ends in its unit."""

    def strings(name: str) -> list[str]:
        return [str(text).strip(" \0") for text in parameters.get(name, ())]

    labels = [label for name in _LABEL_PARAMETERS for label in strings(name)][:point_count]
    angle_labels = set(strings("ANGLES"))
    angle_unit = unit_of(" ".join(strings("ANGLE_UNITS")))
    columns: dict[str, tuple[int, int]] = {}
    for point, label in enumerate(labels):
        if label in angle_labels or "ang" in label.lower():
            names = [f"{label} {axis} {angle_unit}" for axis in "XYZ"]
        elif label.endswith("PELO"):  # the origin of Plug-in Gait's pelvis
            length_unit = unit_of(" ".join(strings("UNITS")))
            names = [f"{label.removesuffix('O')} T{axis} {length_unit}" for axis in "XYZ"]
        else:
            continue
        columns |= {name.strip(): (point, axis) for axis, name in enumerate(names)}
    return columns
