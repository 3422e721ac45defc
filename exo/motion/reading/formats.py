"""Read a motion from any file that we know."""

from dataclasses import replace
from pathlib import Path

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.files import read_text
from exo.motion.motion import Motion
from exo.motion.reading import opensim, vicon
from exo.motion.reading.angle_table import motion_from_table
from exo.motion.reading.animation import motion_from_bvh
from exo.motion.reading.bvh import is_bvh, parse_bvh
from exo.motion.reading.c3d import c3d_table
from exo.motion.reading.cells import Row, split_rows
from exo.motion.reading.columns import find_header
from exo.motion.reading.table import Table, table_under
from exo.motion.reading.visual3d import visual3d_start, visual3d_table
from exo.motion.reading.workbook import workbook_rows

_OTHER_FORMATS = {
    ".trc": "holds marker positions. Run OpenSim's inverse kinematics on it, and give the .mot that this writes",
    ".osim": "is a model. Give it with --model",
    ".xls": "is an old Excel workbook. Save it as .xlsx or CSV",
    ".ods": "is an OpenDocument workbook. Save it as .xlsx or CSV",
    ".mat": "is a MATLAB file. Write its angles as CSV",
    ".gcd": "is in Vicon's GCD format. Export the trial as C3D, or its Model Outputs as CSV",
    ".fbx": "is FBX. Export it as BVH",
    ".amc": "is Acclaim motion. Convert it to BVH",
}


def read_motion(path: Path | str, hints: Hints = Hints()) -> Motion:  # noqa: B008
    """The whole of an OpenSim, CSV, TSV, .xlsx, C3D, Vicon, Visual3D or BVH file, in our names, signs and units.

    A table needs a column of time, milliseconds, frames or per cent of the cycle. Labels may be OpenSim's
    (`knee_angle_r`, or `/jointset/…/value`), words (`Right Knee Flexion (deg)`) or axes (`RHipAngles X`). One such as
    extension or plantarflexion turns the sign over. Where they are axes, the format decides, unless the knee moves four
    times as far about another:

    - Plug-in Gait and Qualisys: X, Y and Z are flexion, adduction and internal rotation, on both sides.
    - Visual3D: the same on the right. On the left they are abduction and external rotation, unless the lab has made
      knee flexion positive. The pelvis is left out.
    - Any other: flexion is the axis that the knee moves most about, with a warning. The pelvis is left out.

    A table over one cycle whose legs step together has each leg over its own, so the left is moved by half a stride. A
    BVH's angles come from where its joints are, and a calibration pose in its first frame is left out.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    try:
        with path.open("rb") as file:
            opening = file.read(4)
    except OSError as error:
        raise ExoError(f"Cannot read {path}: {error.strerror}.") from error
    if (suffix := ".gcd" if opening == b"#!DS" else suffix) in _OTHER_FORMATS:
        raise ExoError(f"{path} is not a motion that can be read: it {_OTHER_FORMATS[suffix]}.")
    if suffix == ".c3d" or opening[:2] == b"\x02\x50":
        return motion_from_table(c3d_table(path), hints)
    if suffix == ".xlsx" or opening == b"PK\x03\x04":
        rows, sheet = workbook_rows(path, hints)
        motion = motion_from_table(_table(path, rows, hints), hints)
        return replace(motion, notes=(f"Sheet: {sheet}.", *motion.notes))
    text = read_text(path)
    if suffix == ".bvh" or is_bvh(text):
        return motion_from_bvh(parse_bvh(path, text), hints)
    return motion_from_table(_table(path, split_rows(path, text), hints), hints)


def _table(path: Path, rows: list[Row], hints: Hints) -> Table:
    if not rows:
        raise ExoError(f"{path} is empty.")
    if (end := opensim.header_end(rows)) is not None:
        table, header = opensim.storage_table(path, rows, end)
        if rates := opensim.rates_held(header):
            raise ExoError(f"{path} is not a motion: its title says that it holds {rates}. Give the angles, or _q.sto.")
        return table
    if (start := visual3d_start(rows)) is not None:
        return visual3d_table(path, rows[start:], hints)
    if sections := vicon.sections(rows):
        return vicon.vicon_table(path, sections)
    return table_under(path, rows, find_header(rows, hints))
