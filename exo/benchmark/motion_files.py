"""Write a walk of any length in each format that motions are read from, so that reading them can be timed."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from exo.motion.default_walk import DEFAULT_WALK
from exo.motion.preparing.cycle import CYCLE_FRAMES

RATE_HZ = 100
"""The frame rate, which is a usual one for a gait lab."""
JOINTS = {"Hip": "hip_flexion", "Knee": "knee_angle", "Ankle": "ankle_angle"}
"""The coordinate of each joint's flexion, by the name that a gait lab gives the joint."""
NUMBER_FORMAT = "%.5f"
BVH_LEG = """JOINT {side}UpLeg {{ OFFSET {left_cm} 0 0
CHANNELS 3 Xrotation Yrotation Zrotation
JOINT {side}Leg {{ OFFSET 0 -42 0
CHANNELS 3 Xrotation Yrotation Zrotation
JOINT {side}Foot {{ OFFSET 0 -42 0
CHANNELS 3 Xrotation Yrotation Zrotation
End Site {{ OFFSET 0 -6 15 }} }} }} }}"""
"""One leg of a rig whose axes are left, up and forward, in cm."""


def long_walk(seconds: float) -> pd.DataFrame:
    """Return the default walk's stride, repeated for this long: a column of time, and the angles in degrees."""
    stored = pd.read_csv(DEFAULT_WALK)
    stride, stride_s = stored[:CYCLE_FRAMES], stored.time[CYCLE_FRAMES]
    time = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    angles = {name: np.interp(time, stride.time, stride[name], period=stride_s) for name in stride.columns[1:]}
    return pd.DataFrame({"time": time} | angles)


def _write_csv(walk: pd.DataFrame, path: Path) -> None:
    _write_text(path, ",".join(walk), walk.to_numpy(), ",")


def _write_csv_with_decimal_commas(walk: pd.DataFrame, path: Path) -> None:
    _write_text(path, ";".join(walk), walk.to_numpy(), ";")
    path.write_text(path.read_text().replace(".", ","))


def _write_opensim(walk: pd.DataFrame, path: Path) -> None:
    _write_text(path, "Coordinates\ninDegrees=yes\nendheader\n" + "\t".join(walk), walk.to_numpy(), "\t")


def _write_vicon(walk: pd.DataFrame, path: Path) -> None:
    points = _lab_angles(walk)
    names = ",," + "".join(f"Subject:{name}Angles,,," for name in points)[:-1]
    header = ["Model Outputs", str(RATE_HZ), names, "Frame,Sub Frame" + ",X,Y,Z" * len(points)]
    header.append("," + ",deg,deg,deg" * len(points))
    frames = np.arange(len(walk)) + 1
    _write_text(path, "\n".join(header), np.column_stack([frames, 0 * frames, *points.values()]), ",")


def _write_visual3d(walk: pd.DataFrame, path: Path) -> None:
    points = _lab_angles(walk)
    columns = [("", "", "", "", "ITEM"), ("walk.c3d", "TIME", "FRAME_NUMBERS", "ORIGINAL", "X")]
    for name in points:
        columns += [("walk.c3d", f"{name}Angle", "LINK_MODEL_BASED", "ORIGINAL", axis) for axis in "XYZ"]
    header = "\n".join("\t".join(row) for row in zip(*columns, strict=True))
    _write_text(path, header, np.column_stack([np.arange(len(walk)) + 1, walk.time, *points.values()]), "\t")


def _write_bvh(walk: pd.DataFrame, path: Path) -> None:
    header = [
        "HIERARCHY\nROOT Hips { OFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition",
        BVH_LEG.format(side="Right", left_cm=-9),
        BVH_LEG.format(side="Left", left_cm=9),
        f"}}\nMOTION\nFrames: {len(walk)}\nFrame Time: {1 / RATE_HZ}",
    ]
    pelvis_cm = np.array([0, 90, 0]) + np.outer(walk.time, [0, 0, 120])
    # A turn about the leftward axis bends a knee, but extends a hip and points a foot.
    rotations = [angles if name.endswith("Knee") else -angles for name, angles in _lab_angles(walk).items()]
    _write_text(path, "\n".join(header), np.column_stack([pelvis_cm, *rotations]), " ")


def _write_c3d(walk: pd.DataFrame, path: Path) -> None:
    import ezc3d

    points = _lab_angles(walk)
    c3d = ezc3d.c3d()
    c3d["parameters"]["POINT"]["RATE"]["value"] = [RATE_HZ]
    c3d["parameters"]["POINT"]["LABELS"]["value"] = [f"{name}Angles" for name in points]
    c3d["data"]["points"] = np.stack([angles.T for angles in points.values()], axis=1)
    c3d.write(str(path))


def _write_workbook(walk: pd.DataFrame, path: Path) -> None:
    walk.round(5).to_excel(path, index=False)


def _lab_angles(walk: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return each joint's angles about X, Y and Z, of shape (frame, 3), by a name such as `RHip`. X is flexion."""
    points = {}
    for side in "RL":
        for joint, coordinate in JOINTS.items():
            points[side + joint] = np.outer(walk[f"{coordinate}_{side.lower()}"], [1, 0.05, 0.02])
    return points


def _write_text(path: Path, header: str, values: np.ndarray, separator: str) -> None:
    np.savetxt(path, values, NUMBER_FORMAT, separator, header=header, comments="")


WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    "table.csv": _write_csv,
    "decimal_commas.csv": _write_csv_with_decimal_commas,
    "opensim.mot": _write_opensim,
    "vicon.csv": _write_vicon,
    "visual3d.txt": _write_visual3d,
    "animation.bvh": _write_bvh,
    "trial.c3d": _write_c3d,
    "workbook.xlsx": _write_workbook,
}
"""The function that writes a walk in each format, by a name for its file."""
