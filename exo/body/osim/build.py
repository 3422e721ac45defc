"""Build the twin of an OpenSim model, and cache it for next time.

The twin is the body that the walker simulates in the model's place: segments joined by hinges, and muscles whose
lengths are polynomials of the joint angles. It is built by these rules:

- Signs are found from the geometry. Ranges are the model's, cut to hip flexion −30° to 120°, adduction −50° to 30°,
  rotation ±40°, knee −10° to 140° and ankle −40° to 30°.
- The knee is the hinge that best carries the foot through gait. Coupled coordinates, such as a patella's, follow their
  leader while paths are measured.
- The soles are benjaSIM's spheres, placed by the `calcn` and `toes` bodies, or else by the leg's length. If both feet
  have a `toes` body, it turns on benjaSIM's passive joint.
- The lumbar joint keeps its place and its free coordinates, with benjaSIM's range and its trunk's muscles.
- The senses and the prices of energy are benjaSIM's.
- MuJoCo's curves are fitted to those of each Millard, Thelen or De Groote-Fregly muscle. Other kinds take Millard's
  defaults. Pennation is folded in at the optimal length.
- A tendon is a linear spring where the model's is compliant and longer than the fibre, and otherwise rigid.
- A muscle joins a group by its moment arm in gait: at least 5 mm, and a quarter of its largest (half, for hip flexion
  and adduction). A name that lacks `_r` or `_l` gains it.
- A brace is mass on the segment that it is most firmly tied to: by a weld, or else a joint, or else another constraint
  or a bushing.
- A joint that no muscle moves keeps its spring, as the line through its moment at ±9°, and its damping, up to 1,500
  Nm/rad and 2 Nm s/rad.
- An impossible inertia, such as a point mass's, is mended with a note.
"""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from platformdirs import user_cache_path

from exo.body.body import GROUP_ACTIONS, GROUPS, Body, Coordinate, sideless
from exo.body.everyday import FIGURES_FILE
from exo.body.osim.borrowed import with_borrowed_parts
from exo.body.osim.lines import measure_lines
from exo.body.osim.muscles import build_muscles, find_sides
from exo.body.osim.report import describe_fit, describe_left_out, describe_spring, list_under
from exo.body.osim.segments import build_skeleton
from exo.body.osim.springs import MAX_DAMPING, measure_spring
from exo.body.osim.subject import Subject
from exo.body.skeleton import DAMPING
from exo.config.motion import SAGITTAL
from exo.errors import ExoError
from exo.files import read_json, read_text, write_json

FORMAT = 1
"""The version of the report that is cached beside a twin."""


def load_twin(path: Path) -> tuple[Body, tuple[str, ...]]:
    """Return the twin of an .osim file, and the lines of the report on it.

    They come from the cache if the same contents were built before. Only building needs OpenSim to be installed.
    """
    text = read_text(path)
    folder = _cache_folder(text)
    with suppress(ExoError, KeyError):
        report = read_json(folder / "report.json", FORMAT)
        body = Body.load(folder)
        if body.digest == report["digest"]:
            return replace(body, name=path.stem), tuple(report["notes"])
    _check_is_model(path, text)
    body, notes = build_twin(path)
    with suppress(ExoError):  # with nowhere to keep it, it is built again next time
        body.save(folder)
        write_json(folder / "report.json", {"format": FORMAT, "digest": body.digest, "notes": notes})
    return body, notes


def build_twin(path: Path) -> tuple[Body, tuple[str, ...]]:
    """Build the twin of an .osim file with OpenSim, ignoring the cache, and return it with the lines of its report."""
    try:
        return _build(Subject(path))
    except RuntimeError as error:  # OpenSim's own, which wraps its message in the C++ call and source line
        reason = re.sub(r"^std::exception in '.*?': |Thrown at .*", "", str(error))
        raise ExoError(f"OpenSim cannot use {path}: {' '.join(reason.split())[:400]}") from error


def _cache_folder(model_text: str) -> Path:
    """Return where a model's twin is kept. The place changes with the model, and with all that twins are built by."""
    package = Path(__file__).parent
    source_files = sorted([*package.glob("*.py"), *package.parent.glob("*.py"), FIGURES_FILE])
    key = hashlib.sha256(model_text.encode() + b"".join(file.read_bytes() for file in source_files)).hexdigest()[:24]
    return Path(os.environ.get("EXO_CACHE") or user_cache_path("exo")) / "twins" / key


def _check_is_model(path: Path, text: str) -> None:
    """Refuse a file with no <Model>. OpenSim would take any XML, such as a tool's settings, for an empty model."""
    # OpenSim's own XML is not strictly valid: its comments hold "--", and some of its tags "::".
    strict_xml = re.sub(r"^\s*<\?xml.*?\?>|<!--.*?-->", "", text, flags=re.DOTALL).replace("::", "")
    try:
        root = ElementTree.fromstring(strict_xml)
    except ElementTree.ParseError as error:
        raise ExoError(f"{path} is not an OpenSim model, or is cut short. Its XML: {error}.") from error
    if root.tag != "Model" and root.find("Model") is None:
        raise ExoError(f"{path} is not an OpenSim model: it has no <Model>.")


def _build(subject: Subject) -> tuple[Body, tuple[str, ...]]:
    all_muscles = subject.components(subject.opensim.Muscle)
    leg_muscles = []
    sides = []
    left_out_muscles = []
    for muscle, moved_sides in zip(all_muscles, find_sides(subject, all_muscles), strict=True):
        if len(moved_sides) == 1 and muscle.get_appliesForce():
            leg_muscles.append(muscle)
            sides.append(moved_sides)
        else:
            left_out_muscles.append(muscle.getName())
    if not leg_muscles:
        raise subject.refusal("no muscle crosses its hips, knees or ankles")
    muscles = build_muscles(subject, leg_muscles, sides)

    filled_groups = {group for muscle in muscles for group in muscle.groups}
    empty_groups = [group for group in GROUPS if group not in filled_groups and _moved_by(group) in subject.names]
    springs = []
    dampings = {}
    notes = []
    for name in _passive_coordinates(subject, empty_groups):
        spring, damping = measure_spring(subject, name)
        springs.append(spring)
        dampings[name] = min(max(damping, DAMPING), MAX_DAMPING)
        notes.append(describe_spring(spring, damping))
    skeleton, hinges = build_skeleton(subject, dampings, notes)

    coordinates = tuple(Coordinate(hinge.name, float(hinge.low), float(hinge.high)) for hinge in hinges)
    credit = [f"Derived from the OpenSim model {subject.model.getName()}.", *subject.model.get_credits().split()]
    lines = measure_lines(subject, leg_muscles, muscles)
    body = with_borrowed_parts(
        Body(subject.path.stem, " ".join(credit), skeleton, coordinates, muscles, tuple(springs), lines=lines)
    )
    left_out = describe_left_out(subject, body, left_out_muscles, keeps_springs=bool(springs))
    fit = describe_fit(subject, body, leg_muscles)
    return body, (*fit, *notes, *left_out, *list_under("Groups with no muscle", empty_groups))


def _moved_by(group: str) -> str:
    """Return the coordinate that a muscle group moves: `knee_angle_r` for `knee_flexors_r`."""
    coordinate, _ = GROUP_ACTIONS[sideless(group)]
    side_suffix = group[-2:]
    return coordinate + side_suffix


def _passive_coordinates(subject: Subject, empty_groups: list[str]) -> list[str]:
    """Return the sagittal coordinates that have neither flexors nor extensors, as a prosthetic joint has."""
    unmoved = [_moved_by(group) for group in empty_groups]
    return [name for name in subject.names if sideless(name) in SAGITTAL and unmoved.count(name) == 2]
