"""Summarise a condition's falls for `summary.json`: count them by cause, and suggest what to try next."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from exo.analysis.fall_words import COMMON_SHARE, alternatives, common_groups, explain_falls
from exo.analysis.falls import COLUMN_PATTERN, HISTORY_S, diagnose_falls
from exo.analysis.steady import OTHER_SIDE, SIDES
from exo.recording.episodes import read_chunks, read_metadata
from exo.recording.manifest import command_to_resume
from exo.recording.run import Run

MOST_FALLS = 200
"""The most falls that are diagnosed for each training seed."""
SLOWER_FACTOR = 0.7
"""A suggested slower walk is this share of the reference's speed."""
SLOWEST_SUGGESTED_M_S = 0.3
"""No walk that is slower than this is suggested."""
LOW_RISER_M = 0.11
"""The height of the lower steps that are suggested."""
HIGH_SEAT_M = 0.53
"""That of the higher seat."""
SUPPORT_STEP = 0.3
"""The share of body weight that a suggestion adds to what the harness lifts."""
MOST_SUPPORT = 0.9
"""The greatest share of body weight that a suggested harness lifts."""
STRONGER_MOTOR_FACTOR = 1.5
"""A suggested stronger motor has this many times the torque limit."""
MOST_STRENGTH = 4.0
"""The most that one entry of `--f0` may be, as a multiple of healthy strength."""
FOR_MORE_SAMPLES = "For more samples:"
"""The words that are shown before the `command` of `fall_figures`."""


def fall_figures(run: Run, condition: str) -> dict[str, Any] | None:
    """Return a condition's entry in the summary's `fall_diagnosis`, over all training seeds, or None if it never fell.

    Returns:
        - `diagnosed`: how many falls were looked at. `median_time_s`: how far into its episode a fall came.
        - `causes`, `directions`, `at_limit`: the number of falls for each cause, such as `buckled_left_knee`, for each
          direction, and for each muscle group that was at its limit. The commonest come first.
        - `pushed`: how many falls followed a push.
        - `why`, `try`: an explanation and advice, in words.
        - `command`: the command that trains the run further, or "" if there is none.
    """
    falls = pd.concat([read_falls(replicate.recording_path(condition)) for replicate in run.replicates])
    if falls.empty:
        return None
    metadata = run.metadata(condition)
    causes = _counts(zip(falls["cause"], falls["side"], falls["joint"], strict=True))
    figures: dict[str, Any] = {
        "diagnosed": len(falls),
        "median_time_s": float(falls["time_s"].median()),
        "causes": {"_".join(filter(None, words)): count for words, count in causes.items()},
        "directions": _counts(falls["direction"]),
        "pushed": int(falls["pushed"].sum()),
        "at_limit": _counts(group for groups in falls["at_limit"] for group in groups),
    }
    always_fell = len(falls) == metadata["episodes"] * len(run.replicates)
    figures["why"] = explain_falls(figures, causes, always_fell)
    if "activity" in metadata:
        figures["why"] += " To lag behind the course, or not to be standing at its end, counts as a fall."
    figures["try"] = _advice(figures, metadata, run)
    figures["command"] = _command_to_train_further(run)
    return figures


def read_falls(path: Path) -> pd.DataFrame:
    """Return the table of `diagnose_falls` for the first MOST_FALLS falls of a recording's file, in bounded memory."""
    metadata = read_metadata(path)
    tables = []
    for rows in _episode_endings(path, round(HISTORY_S * metadata["rate"]) + 1):
        rows.attrs = metadata
        tables.append(diagnose_falls(rows))
        if sum(map(len, tables)) >= MOST_FALLS:
            break
    with_falls = [table for table in tables if len(table)]
    return pd.concat(with_falls or tables).head(MOST_FALLS)


def _episode_endings(path: Path, row_count: int) -> Iterator[pd.DataFrame]:
    """Yield the last `row_count` rows of a recording's episodes, a few episodes at a time, as each comes to its end."""
    latest_rows = None
    for rows in read_chunks(path, COLUMN_PATTERN):
        if latest_rows is not None:
            goes_on = latest_rows["episode"].isin(rows["episode"].unique())
            yield latest_rows[~goes_on]
            rows = pd.concat([latest_rows[goes_on], rows], ignore_index=True)
        latest_rows = rows.groupby("episode").tail(row_count)
    assert latest_rows is not None  # a recording is written with its first chunk
    yield latest_rows


def _counts(values: Iterable[Any]) -> dict[Any, int]:
    """Return how often each value occurs, commonest first."""
    return dict(Counter(values).most_common())


def _advice(figures: Mapping[str, Any], metadata: Mapping[str, Any], run: Run) -> str:
    """Return a sentence on what to try. It names only flags that this run can take, with those for the cause first."""
    settings = run.settings
    suggestions = []
    if metadata.get("push") and figures["pushed"] >= COMMON_SHARE * figures["diagnosed"]:
        flag = "--evaluation.push" if run.paths.plan.is_file() else "--push"  # of train, or of evaluate
        suggestions.append(f"a gentler push ({flag} {metadata['push'] / 2:g})")
    else:
        prosthetic_side = run.model.get("prosthesis", {}).get("side")
        suggestions += _suggest_orthosis(figures, metadata, prosthetic_side)
        suggestions += _suggest_knee_motors(figures, metadata)
        suggestions += _suggest_slower_walk(metadata, settings)
        suggestions += _suggest_easier_course(metadata)
        suggestions += _suggest_for_flight(metadata, settings)
    suggestions += _suggest_harness(metadata)
    if metadata.get("unpractised"):
        suggestions.append("a walker trained for this case")
    elif "walker_policy" not in metadata:  # a walker from elsewhere cannot be trained further here
        suggestions.append("more samples")
    return f"Try {alternatives(suggestions)}." if suggestions else ""


def _command_to_train_further(run: Run) -> str:
    """Return the command that doubles a run's samples. It is empty for an evaluation, which cannot be resumed."""
    if not run.paths.plan.is_file():
        return ""
    return command_to_resume(run.folder, "--samples", str(2 * run.settings["samples"]))


def _suggest_orthosis(
    figures: Mapping[str, Any], metadata: Mapping[str, Any], prosthetic_side: str | None
) -> list[str]:
    """Suggest an ankle-foot orthosis to a patient who wears none, if trips or buckling ankles are common."""
    orthosis = metadata.get("orthosis") or {}
    if orthosis.get("coordinates") or metadata.get("condition") == "healthy":
        return []

    causes = figures["causes"]
    strained = common_groups(figures)
    ankle_falls = {}
    for side, label in SIDES.items():
        if prosthetic_side in (label, "both"):
            continue
        ankle_falls[side] = causes.get(f"buckled_{label}_ankle", 0)
        # A pelvis that drops lowers the other foot onto the floor, and a brace on that ankle would not lift it.
        pelvis_dropped = f"hip_abductors_{OTHER_SIDE[side]}" in strained and f"dorsiflexors_{side}" not in strained
        if not pelvis_dropped:
            ankle_falls[side] += causes.get(f"tripped_{label}", 0)

    total = sum(ankle_falls.values())
    if total < COMMON_SHARE * figures["diagnosed"]:
        return []
    sides = [side for side, count in ankle_falls.items() if count >= COMMON_SHARE * total]
    name = f"afo_{sides[0]}" if len(sides) == 1 else "afo"
    return [f"an ankle-foot orthosis (--model-changes wears={name})"]


def _suggest_knee_motors(figures: Mapping[str, Any], metadata: Mapping[str, Any]) -> list[str]:
    """Suggest motors at the knee, or stronger ones, if knees commonly buckled in spite of the device."""
    knee_falls = sum(figures["causes"].get(f"buckled_{label}_knee", 0) for label in SIDES.values())
    if knee_falls < COMMON_SHARE * figures["diagnosed"] or metadata.get("condition") != "assisted":
        return []
    spans_knee = any(name.startswith("knee") for name in metadata.get("exo_coordinates", ()))
    if spans_knee and metadata.get("max_torque"):
        return [f"stronger motors (--exo.max-torque {STRONGER_MOTOR_FACTOR * metadata['max_torque']:.3g})"]
    return ["motors at the knee (--exo.device hip_knee)"]


def _suggest_slower_walk(metadata: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    """Suggest a lower speed, to a run whose speed can be set."""
    speed = round(SLOWER_FACTOR * metadata.get("reference_speed", 0), 1)
    if settings.get("reward") == "natural" and not settings.get("reference") and speed >= SLOWEST_SUGGESTED_M_S:
        return [f"a slower walk (--task.speed {speed:g})"]
    return []


def _suggest_easier_course(metadata: Mapping[str, Any]) -> list[str]:
    """Suggest lower steps or a higher seat, to a run on stairs or at a chair."""
    course = metadata.get("course", {})
    if course.get("riser", 0) > LOW_RISER_M:
        return [f"lower steps (--task.riser {LOW_RISER_M:g})"]
    if course.get("seat", HIGH_SEAT_M) < HIGH_SEAT_M:
        return [f"a higher seat (--task.seat {HIGH_SEAT_M:g})"]
    return []


def _suggest_for_flight(metadata: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    """Suggest what helps with a reference in which both feet leave the ground, such as a jump or a run."""
    if not metadata.get("reference_flight"):
        return []
    if not metadata["cyclic"]:
        strength = min(2 * max(metadata["f0"].values()), MOST_STRENGTH)
        return [f"stronger muscles (--f0 all={strength:.2g})"]
    if any(pair.startswith("flight") for pair in settings.get("reward_weights", ())):
        return []
    return ["the settings that fit a run (--recipe run)"]


def _suggest_harness(metadata: Mapping[str, Any]) -> list[str]:
    """Suggest a harness that lifts some of the body's weight, or more lift from one that is there."""
    support = metadata.get("support", 0)
    if support >= MOST_SUPPORT:
        return []
    harness = "more lift from the harness" if support else "a harness"
    return [f"{harness} (--walker.support {min(support + SUPPORT_STEP, MOST_SUPPORT):.2g})"]
