"""Read a person's gait as a laboratory reports it: mean curves over the cycle, in one file or one for each leg.

A file's name says whose cycle it runs over, as in `angles_left_cycle.csv`, and the other leg's file is the same name
with the other side. A lone file with both legs runs over the cycle of the leg that is in front at its start.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from exo.body.body import other_side, sideless
from exo.config.motion import NEGATED_BY_MIRRORING, SAGITTAL, Hints
from exo.errors import ExoError
from exo.motion.motion import Motion
from exo.motion.reading.formats import read_motion

Curves = dict[str, np.ndarray]
"""Values at each of `PERCENT`, by name."""
PERCENT = np.arange(101)
SIDE_WORDS = {"r": "right", "l": "left"}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_SIDE_IN_NAME = re.compile(r"(?i:(?<![a-z])(?:left|right|[lr](?![a-z])))|(?<=[a-z])(?:Left|Right)")


def angle_files(path: Path) -> dict[str, Path]:
    """Return the files of angles that a file or a folder stands for, by the side whose cycle each runs over."""
    if path.is_dir():
        found = angle_tables_in(path)
        files = angle_files(found[0]) if found else {}
        if not found or set(found) != set(files.values()):
            names = ", ".join(file.name for file in found) or "none"
            raise ExoError(
                f"{path} must hold one table with 'angle' in its name, or a left and a right one, and has {names}. "
                "Give the file itself."
            )
        return files
    words = _SIDE_IN_NAME.findall(path.stem)
    match = _SIDE_IN_NAME.search(path.stem)
    if not match or len(words) > 1:
        return {"r": path}
    side = match[0][0].lower()
    other = "l" if side == "r" else "r"
    word = other if len(match[0]) == 1 else SIDE_WORDS[other]
    partner = path.with_stem(in_the_same_case(path.stem, match, word))
    return {side: path, other: partner} if partner.is_file() else {side: path}


def in_the_same_case(text: str, match: re.Match[str], word: str) -> str:
    """Return a text with a word in place of a match, in capitals or with one if the match has them."""
    if match[0].isupper():
        word = word.upper()
    elif match[0].istitle():
        word = word.title()
    return text[: match.start()] + word + text[match.end() :]


def read_gait(path: Path, hints: Hints) -> tuple[Motion, dict[str, Curves]]:
    """Return a person's walk as one motion, and by side, every angle in radians over that leg's own cycle.

    Each leg is read from its own file if it has one. There are no such curves if the file is a trial over time.
    """
    files = angle_files(path)
    first_side, first_file = next(iter(files.items()))
    motion = read_motion(first_file, hints)
    if not motion.one_cycle:
        return motion, {}
    motion = replace(motion, notes=_on_the_angles(motion.notes))
    if len(files) == 1:
        first_side = _leading_side(motion) or first_side
    by_side = {first_side: _over_the_cycle(motion, first_side)}
    other = "l" if first_side == "r" else "r"
    time = np.interp(PERCENT, [0, 100], motion.time[[0, -1]])
    if len(files) == 1:
        angles = by_side[first_side]
        by_side[other], lag = _from_other_legs_cycle(angles, other)
        landings = (0.0, lag / 100) if first_side == "r" else (lag / 100, 0.0)
        notes = (
            *motion.notes,
            f"Legs: the cycle is the {SIDE_WORDS[first_side]} one's, and the other lands at {lag}%.",
        )
        return replace(motion, time=time, angles=angles, position=None, landings=landings, notes=notes), by_side

    partner = read_motion(files[other], hints)
    if not partner.one_cycle:
        raise ExoError(f"{first_file} is over one gait cycle, and {files[other].name} is not. Move one of them away.")
    by_side[other] = _over_the_cycle(partner, other)
    if "knee_angle_r" not in by_side["l"]:
        by_side["l"] = _with_the_right_files_signs(by_side["l"], by_side["r"])
    angles, lag = _joined(by_side["r"], by_side["l"])
    note = f"Legs: the right from {files['r'].name}, and the left from {files['l'].name}, landing {lag}% later."
    notes = tuple(dict.fromkeys((*motion.notes, *_on_the_angles(partner.notes), note)))
    return replace(motion, time=time, angles=angles, position=None, landings=(0.0, lag / 100), notes=notes), by_side


def landing_of(by_side: dict[str, Curves], side: str) -> int:
    """Return the per cent of the other leg's cycle at which this side lands, from a file that has both legs."""
    return _lag(by_side[side], by_side["l" if side == "r" else "r"], side)


def later(curve: np.ndarray, percent: int) -> np.ndarray:
    """Return a curve over `PERCENT` as it is if its cycle starts so much later. Any gap between its ends is spread."""
    closed = curve - (curve[-1] - curve[0]) * (PERCENT / 100 - 0.5)
    return closed[(PERCENT - percent) % 100]


def angle_tables_in(folder: Path) -> list[Path]:
    """Return the tables in a folder that have `angle` in their names."""
    files = sorted(folder.glob("[!.~]*"))
    return [file for file in files if file.suffix.lower() in TABLE_SUFFIXES and "angle" in file.stem.lower()]


def _on_the_angles(notes: tuple[str, ...]) -> tuple[str, ...]:
    """Return a reader's notes without those on the stride's time and the pelvis's path, which the fitting works out."""
    return tuple(note for note in notes if not re.search("^Position|--motion.(stride-time|up-axis|scale)", note))


def _leading_side(motion: Motion) -> str:
    """Return the side whose hip is further into its own range of flexion at the start, or "" if there is one leg."""
    hips = {side: motion.angles[name] for side in SIDE_WORDS if (name := f"hip_flexion_{side}") in motion.angles}
    return max(hips, key=lambda side: hips[side][0] - hips[side].mean()) if len(hips) == 2 else ""


def _with_the_right_files_signs(left: Curves, right: Curves) -> Curves:
    """Return the curves of a file of the left leg alone, whose pelvis and trunk may be as seen from that side.

    Each is turned over if it then agrees better with the right leg's file, half a stride later.
    """
    signed = dict(left)
    for name in NEGATED_BY_MIRRORING:
        if name in left and name in right and np.cov(later(left[name], 50), right[name])[0, 1] < 0:
            signed[name] = -left[name]
    return signed


def _over_the_cycle(motion: Motion, side: str) -> Curves:
    """Return the angles of a file that runs over this side's cycle. If it has one leg, that is this side's."""
    times = np.interp(PERCENT, [0, 100], motion.time[[0, -1]])
    angles = {name: np.interp(times, motion.time, values) for name, values in motion.angles.items()}
    return angles if f"knee_angle_{side}" in angles else _mirrored(angles)


def _mirrored(angles: Curves) -> Curves:
    return {other_side(name): -curve if name in NEGATED_BY_MIRRORING else curve for name, curve in angles.items()}


def _from_other_legs_cycle(angles: Curves, side: str) -> tuple[Curves, int]:
    """Return the angles over one side's cycle, from those over the other's, and the per cent at which it starts.

    A leg that is absent mirrors the other.
    """
    if f"knee_angle_{side}" not in angles:
        return _mirrored(angles), 50
    as_if_this_side = {other_side(name): curve for name, curve in angles.items()}
    lag = _lag(as_if_this_side, angles, side)
    return {name: later(curve, -lag) for name, curve in angles.items()}, lag


def _joined(right: Curves, left: Curves) -> tuple[Curves, int]:
    """Return both legs over the right one's cycle, and the per cent of it at which the left lands.

    The pelvis and the trunk are the mean of both files.
    """
    lag = _lag(left, right, "l") if "knee_angle_l" in right else 50
    moved = {name: later(curve, lag) for name, curve in left.items()}
    angles = {name: later(curve, 0) for name, curve in right.items()}
    for name, curve in moved.items():
        if name.endswith("_l") or name not in angles:
            angles[name] = curve
        elif name == sideless(name):
            angles[name] = (angles[name] + curve) / 2
    return angles, lag


def _lag(curves: Curves, target: Curves, side: str) -> int:
    """Return by what per cent to delay some curves so that this side's hip and knee are most like the target's."""
    names = [f"{joint}_{side}" for joint in SAGITTAL[:2]]
    mismatch = [sum(np.var(later(curves[name], lag) - target[name]) for name in names) for lag in range(100)]
    return int(np.argmin(mismatch))
