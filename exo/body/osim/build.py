"""Build the twin of an OpenSim model, say how well it fits and what it leaves out, and keep it for next time.

- Signs are found from the geometry. Ranges are the model's, cut to hip flexion −30° to 120°, adduction −50° to 30°,
  rotation ±40°, knee −10° to 140° and ankle −40° to 30°.
- The knee is the hinge that best carries the foot through gait. Coupled coordinates, such as a patella's, follow their
  leader while paths are measured.
- The feet are benjaSIM's spheres, placed by the `calcn` and `toes` bodies, or else by the leg's length.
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
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np
from platformdirs import user_cache_path

from exo.body.body import GROUP_ACTIONS, GROUPS, Body, Coordinate, sideless
from exo.body.osim.muscles import LONGEST_ARM_M, build_muscles, find_sides, sample_paths
from exo.body.osim.segments import ankle_error, build_skeleton
from exo.body.osim.springs import MOST_DAMPING, measure_spring
from exo.body.osim.subject import SAGITTAL, Subject
from exo.body.paths import random_poses
from exo.body.skeleton import DAMPING
from exo.errors import ExoError
from exo.files import read_json, read_text, write_json

FORMAT = 1
CHECK_POSES = 60
GOOD_LENGTH_MM, GOOD_ARM_MM = 1.0, 2.0


def load_twin(path: Path) -> tuple[Body, tuple[str, ...]]:
    """The twin and the lines of its report. Only the first time for a file's contents does this need OpenSim."""
    text = read_text(path)
    recipe = sorted([*Path(__file__).parent.glob("*.py"), *Path(__file__).parents[1].glob("*.py")])
    key = hashlib.sha256(text.encode() + b"".join(file.read_bytes() for file in recipe)).hexdigest()[:24]
    folder = Path(os.environ.get("EXO_CACHE") or user_cache_path("exo")) / "twins" / key
    with suppress(ExoError, KeyError):
        stored, body = read_json(folder / "report.json", FORMAT), Body.load(folder)
        if body.digest == stored["digest"]:
            return replace(body, name=path.stem), tuple(stored["notes"])
    _check_is_model(path, text)
    body, notes = build_twin(path)
    with suppress(ExoError):  # with nowhere to keep it, it is built again next time
        body.save(folder)
        write_json(folder / "report.json", {"format": FORMAT, "digest": body.digest, "notes": notes})
    return body, notes


def build_twin(path: Path) -> tuple[Body, tuple[str, ...]]:
    try:
        return _build(Subject(path))
    except RuntimeError as error:
        reason = re.sub(r"^std::exception in '.*?': |Thrown at .*", "", str(error))
        raise ExoError(f"OpenSim cannot use {path}: {' '.join(reason.split())[:400]}") from error


def _check_is_model(path: Path, text: str) -> None:
    """OpenSim takes any XML, such as a tool's settings, for a model with nothing in it."""
    bare = re.sub(r"^\s*<\?xml.*?\?>|<!--.*?-->", "", text, flags=re.DOTALL).replace("::", "")
    try:
        root = ElementTree.fromstring(bare)
    except ElementTree.ParseError as error:
        raise ExoError(f"{path} is not an OpenSim model, or is cut short. Its XML: {error}.") from error
    if root.tag != "Model" and root.find("Model") is None:
        raise ExoError(f"{path} is not an OpenSim model: it has no <Model>.")


def _build(subject: Subject) -> tuple[Body, tuple[str, ...]]:
    every = list(filter(None, map(subject.opensim.Muscle.safeDownCast, subject.model.getComponentsList())))
    legs = dict(zip((muscle.getName() for muscle in every), find_sides(subject, every), strict=True))
    kept = [muscle for muscle in every if len(legs[muscle.getName()]) == 1 and muscle.get_appliesForce()]
    if not kept:
        raise subject.refuse("no muscle crosses its hips, knees or ankles")
    muscles = build_muscles(subject, kept, [legs[muscle.getName()] for muscle in kept])
    coordinates = tuple(map(Coordinate, subject.names, *subject.ranges.T.tolist()))
    credit = [f"Derived from the OpenSim model {subject.model.getName()}.", *subject.model.get_credits().split()]
    present = {group for muscle in muscles for group in muscle.groups}
    empty = [group for group in GROUPS if group not in present and _moved_by(group) in subject.names]
    passive = [x for x in subject.names if sideless(x) in SAGITTAL and sum(_moved_by(own) == x for own in empty) == 2]
    springs = [measure_spring(subject, name) for name in passive]
    notes = [
        f"{own.coordinate} is passive, as a prosthesis: it keeps its spring of {own.stiffness:.0f} Nm/rad, at rest at "
        f"{np.degrees(own.moment / own.stiffness):z.0f}°, and {damping:.2g} Nm s/rad of damping"
        f"{f', which is cut to {MOST_DAMPING:g}' * (damping > MOST_DAMPING)}."
        for own, damping in springs
    ]
    skeleton = build_skeleton(
        subject, {own.coordinate: min(max(x, DAMPING), MOST_DAMPING) for own, x in springs}, notes
    )
    body = Body(subject.path.stem, " ".join(credit), skeleton, coordinates, muscles, tuple(own for own, _ in springs))
    left_out = _left_out(subject, [muscle.getName() for muscle in every if muscle not in kept], bool(springs))
    return body, (*_describe_fit(subject, body, kept), *notes, *left_out, *_listed("Groups with no muscle", empty))


def _moved_by(group: str) -> str:
    return GROUP_ACTIONS[sideless(group)][0] + group[-2:]


def _describe_fit(subject: Subject, body: Body, muscles: list[Any]) -> list[str]:
    rng, mass = np.random.default_rng(2), mujoco.MjModel.from_xml_string(body.skeleton).body_mass.sum()
    gait, wide = (random_poses(ranges, CHECK_POSES, rng) for ranges in (subject.gait_ranges, subject.ranges))
    errors = [_path_errors(subject, body, muscles, poses) for poses in (gait, wide)]
    lines = [
        f"The twin of {subject.model.getName()}: {'planar' if subject.planar else '3D'}, {mass:.1f} kg, "
        f"{len(body.coordinates)} joint angles, {len(body.muscles)} muscles."
    ]
    for where, (lengths, arms) in zip(("gait", "the whole range"), errors, strict=True):
        lines.append(
            f"Worst RMS error over {where}: length {lengths.max():.2f} mm ({body.muscle_names[lengths.argmax()]}), "
            f"moment arm {arms.max():.2f} mm ({body.muscle_names[arms.argmax()]})."
        )
    lengths, arms = errors[0]
    poor = np.array(body.muscle_names)[(lengths > GOOD_LENGTH_MM) | (arms > GOOD_ARM_MM)]
    lines += _listed(f"Over {GOOD_LENGTH_MM:g} mm or {GOOD_ARM_MM:g} mm in gait, so check their wrapping", poor)
    ankle_mm = 1000 * ankle_error(subject, body.skeleton, gait)
    return [*lines, f"Its hinges place the ankles within {ankle_mm:.1f} mm RMS in gait."]


def _path_errors(subject: Subject, body: Body, muscles: list[Any], poses: np.ndarray) -> np.ndarray:
    """RMS millimetres for each muscle: a row for its length, and one for its worst moment arm."""
    lengths, arms = sample_paths(subject, muscles, poses)
    half_range = np.ptp(subject.ranges, axis=1) / 2
    errors = []
    for index, muscle in enumerate(body.muscles):
        spanned = [subject.names.index(name) for name in muscle.path.coordinates]
        leg = [k for k, name in enumerate(subject.names) if name.endswith(muscle.name[-2:])]
        nudged = poses + np.vstack([0 * half_range, 1e-6 * np.eye(len(half_range))[leg]])[:, None]
        scaled = ((nudged - subject.ranges.mean(1)) / half_range)[..., None, spanned]
        ours = (scaled ** np.array(muscle.path.powers)).prod(-1) @ muscle.path.coefficients
        gaps = np.vstack([ours[0] - lengths[:, index], (ours[0] - ours[1:]) / 1e-6 - arms[:, :, index].T])
        smooth = (np.abs(arms[:, :, index]) < LONGEST_ARM_M).all(1)
        errors.append(1000 * np.sqrt([(gaps[0] ** 2).mean(), (gaps[1:, smooth] ** 2).mean(1).max()]))
    return np.array(errors).T


def _left_out(subject: Subject, muscles: list[str], sprung: bool) -> list[str]:
    opensim, used = subject.opensim, [coordinate.getName() for coordinate in subject.coordinates.values()]
    held = [
        coordinate.getName()
        for coordinate in subject.model.getCoordinateSet()
        if coordinate.getName() not in used
        and not coordinate.isDependent(subject.state)
        and not opensim.Ground.safeDownCast(coordinate.getJoint().getParentFrame().findBaseFrame())
    ]
    forces = Counter(
        part.getConcreteClassName()
        for part in subject.model.getComponentsList()
        if opensim.Force.safeDownCast(part) and not opensim.Muscle.safeDownCast(part)
    )
    return [
        *_listed("Held at their default values", held),
        *_listed("Muscles left out, as they are off or do not move one leg", muscles),
        *_listed(
            "Other forces left out" + ", but for that spring" * sprung,
            [f"{count} {kind}" for kind, count in forces.items()],
        ),
    ]


def _listed(heading: str, names: Iterable[str]) -> list[str]:
    text = ", ".join(names)
    return [f"{heading}: {text}."] if text else []
