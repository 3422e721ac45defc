"""The joint angles that a model such as Plug-in Gait stored among a C3D file's points."""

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
from exo.motion.reading.labels import meaning, unit_of
from exo.motion.reading.table import Table

MAX_BYTES = 2**30
PATIENCE_S, BYTES_A_SECOND = 30, 2**19


def c3d_table(path: Path) -> Table:
    if path.stat().st_size > MAX_BYTES:
        raise ExoError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
    header, group, stored = _read(path)
    rate, (_, used, count) = float(header["frame_rate"]), stored.shape
    if not 1 <= rate <= 1e5:
        raise ExoError(f"{path} is damaged: {rate:g} is no frame rate.")
    with path.open("rb") as file:  # ezc3d takes a file to end wherever it does
        first, last = struct.unpack_from("<HH", file.read(10), 6)
    if count < last - first:
        raise ExoError(f"{path} is cut short: it ends at frame {count} of the {last - first + 1} that it declares.")
    columns = _columns(group, used)
    if not any(found and found.joint == "knee" for found in map(meaning, columns)):
        raise ExoError(
            f"{path} is not a motion: its {used} points are markers, with no joint angles among them. "
            "Run Plug-in Gait or OpenSim's inverse kinematics on the trial first."
        )
    check_size(path, cells=count * len(columns))
    points, axes = np.array(list(columns.values())).T
    frames = enumerate(stored[axes, points].T.tolist(), header["first_frame"] + 1)
    rows = [Row(frame, [str(frame), *map(str, values)]) for frame, values in frames]
    return Table(path, ["frame", *columns], rows, row_word="frame", rate=rate, up_axis="z")


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any], np.ndarray]:
    """The header's and the parameters' account of the points, and the points: axis, point, frame."""
    if not find_spec("ezc3d"):  # PyPI has no wheel of it for Linux on ARM
        raise ExoError(f"Reading {path} needs ezc3d: conda install -c conda-forge ezc3d")
    command = [sys.executable, "-P", str(Path(__file__).with_name("c3d_points.py")), str(path)]
    damaged, patience = (
        f"{path} is cut short, damaged or not a C3D file",
        PATIENCE_S + path.stat().st_size / BYTES_A_SECOND,
    )
    try:
        done = subprocess.run(command, capture_output=True, timeout=patience)
    except subprocess.TimeoutExpired:
        raise ExoError(f"{damaged} (it was not read in {patience:.0f} s).") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise ExoError(f"{damaged} ({reason or 'its reader crashed'}).")
    return pickle.loads(done.stdout)


def _columns(group: dict[str, Any], used: int) -> dict[str, tuple[int, int]]:
    """Each column's point and axis. Angles are stored as points, but the unit of length is not theirs."""

    def texts(name: str) -> list[str]:
        return [str(text).strip(" \0") for text in group.get(name, ())]

    labels = [label for more in ("", *range(2, 20)) for label in texts(f"LABELS{more}")][:used]
    angles, angle_unit = set(texts("ANGLES")), unit_of(" ".join(texts("ANGLE_UNITS")))
    columns: dict[str, tuple[int, int]] = {}
    for point, label in enumerate(labels):
        if label in angles or "ang" in label.lower():
            columns |= {f"{label} {name} {angle_unit}".strip(): (point, axis) for axis, name in enumerate("XYZ")}
        elif label.endswith("PELO"):  # the origin of Plug-in Gait's pelvis
            unit = unit_of(" ".join(texts("UNITS")))
            columns |= {f"{label[:-1]} T{name} {unit}".strip(): (point, axis) for axis, name in enumerate("XYZ")}
    return columns
