"""Read a motion from a file: tell its format from its suffix and its contents, and call that format's reader.

Every reader but that of BVH gives a `Table`, whose columns, units and signs are then worked out in one place.
"""

from dataclasses import replace
from pathlib import Path

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.files import read_text
from exo.motion.motion import Motion
from exo.motion.reading import opensim, vicon
from exo.motion.reading.angle_table import motion_from_table
from exo.motion.reading.animation import motion_from_bvh
from exo.motion.reading.bvh import Bvh, is_bvh, parse_bvh
from exo.motion.reading.c3d import c3d_table
from exo.motion.reading.cells import Row, split_rows
from exo.motion.reading.columns import find_header
from exo.motion.reading.table import Table, table_under_header
from exo.motion.reading.visual3d import find_visual3d_start, visual3d_table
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
"""The formats that cannot be read, by suffix, each with what the user is told about it."""
_GCD_START = b"#!DS"
"""The first bytes of a GCD file."""
_C3D_START = b"\x02\x50"
"""The first bytes of a C3D file."""
_ZIP_START = b"PK\x03\x04"
"""The first bytes of a ZIP archive, which an .xlsx workbook is."""


def read_motion(path: Path | str, hints: Hints = Hints()) -> Motion:  # noqa: B008
    """Return the motion in an OpenSim, CSV, TSV, .xlsx, C3D, Vicon, Visual3D or BVH file.

    A table needs a column of time, milliseconds, frames or per cent of the cycle. Labels may be OpenSim's
    (`knee_angle_r`, or `/jointset/…/value`), words (`Right Knee Flexion (deg)`) or axes (`RHipAngles X`). One such as
    extension or plantarflexion turns the sign over. Where they are axes, the format decides, unless the knee moves four
    times as far about another:

    - Plug-in Gait and Qualisys: X, Y and Z are flexion, adduction and internal rotation, on both sides.
    - Visual3D: the same on the right. On the left they are abduction and external rotation, unless the lab has made
      knee flexion positive. The pelvis is left out.
    - Any other: flexion is the axis that the knee moves most about, with a warning. The pelvis is left out.

    If the legs step together in a table of one cycle, each leg is taken to run over its own cycle, and the left is
    moved by half a stride. A BVH's angles come from where its joints are, and a calibration pose in its first frame is
    left out.

    Args:
        path: The file.
        hints: What the user says about the file, in place of what would be worked out from it.

    Returns:
        The motion in seconds, radians and metres, under OpenSim's names. Its `notes` say what was decided.
    """
    contents = _read(Path(path), hints)
    if isinstance(contents, Table):
        return motion_from_table(contents, hints)
    return motion_from_bvh(contents, hints)


def read_table(path: Path, hints: Hints) -> Table:
    """Return the table in any file that `read_motion` takes, but for a BVH."""
    contents = _read(path, hints)
    if not isinstance(contents, Table):
        raise ExoError(f"{path} is an animation, and not a table.")
    return contents


def _read(path: Path, hints: Hints) -> Table | Bvh:
    suffix = path.suffix.lower()
    try:
        with path.open("rb") as file:
            first_bytes = file.read(4)
    except OSError as error:
        raise ExoError(f"Cannot read {path}: {error.strerror}.") from error
    if first_bytes.startswith(_GCD_START):
        suffix = ".gcd"
    if suffix in _OTHER_FORMATS:
        raise ExoError(f"{path} is not a motion that can be read: it {_OTHER_FORMATS[suffix]}.")
    if suffix == ".c3d" or first_bytes.startswith(_C3D_START):
        return c3d_table(path)
    if suffix == ".xlsx" or first_bytes.startswith(_ZIP_START):
        rows, sheet = workbook_rows(path, hints)
        table = _table_from_rows(path, rows, hints)
        return replace(table, notes=(f"Sheet: {sheet}.", *table.notes))
    text = read_text(path)
    if suffix == ".bvh" or is_bvh(text):
        return parse_bvh(path, text)
    return _table_from_rows(path, split_rows(path, text), hints)


def _table_from_rows(path: Path, rows: list[Row], hints: Hints) -> Table:
    """Return the table in rows that OpenSim, Visual3D or Vicon wrote, or else in rows under an ordinary header."""
    if not rows:
        raise ExoError(f"{path} is empty.")
    header_end = opensim.find_header_end(rows)
    if header_end is not None:
        table, header = opensim.storage_table(path, rows, header_end)
        derivatives = opensim.derivatives_in_title(header)
        if derivatives:
            raise ExoError(
                f"{path} is not a motion: its title says that it holds {derivatives}. Give the angles, or _q.sto."
            )
        return table
    visual3d_start = find_visual3d_start(rows)
    if visual3d_start is not None:
        return visual3d_table(path, rows[visual3d_start:], hints)
    vicon_sections = vicon.split_sections(rows)
    if vicon_sections:
        return vicon.vicon_table(path, vicon_sections)
    return table_under_header(path, rows, find_header(rows, hints))
