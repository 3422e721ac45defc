"""A condition's falls, for its summary: counted by cause, and put into words with what to try."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from exo.analysis.falls import COLUMNS, LAST_S, diagnose_falls
from exo.analysis.steady import SIDES
from exo.recording.episodes import read_chunks, read_metadata
from exo.recording.manifest import command_to_resume
from exo.recording.run import Run

MOST_FALLS = 200
"""Of each training seed."""
COMMON = 1 / 3
"""The share of the falls that a muscle group, a cause or a direction must have to be named."""
MOST_NAMED = 3
SLOWER, SLOWEST_M_S, MORE_SUPPORT, MOST_SUPPORT = 0.7, 0.3, 0.3, 0.9
MOST_STRENGTH = 4.0
"""The most that one entry of `--f0` may be."""
FOR_MORE_SAMPLES = "For more samples:"
"""It stands before the `command` of a diagnosis."""
CAUSES = {
    "tripped": "the {side} foot caught the floor in swing",
    "buckled": "the {side} {joint} gave way under load",
    "lost_balance": "it lost its balance with no trip or buckle",
}
WAYS = {"forward": "forward", "backward": "backward", "left": "to the left", "right": "to the right"}


def fall_figures(run: Run, condition: str) -> dict[str, Any] | None:
    """A condition's `fall_diagnosis`, over all its training seeds. None if it never fell."""
    falls = pd.concat([read_falls(each.recording_path(condition)) for each in run.replicates])
    if falls.empty:
        return None
    about, causes = run.metadata(condition), _counts(zip(falls["cause"], falls["side"], falls["joint"], strict=True))
    figures = {
        "diagnosed": len(falls),
        "median_time_s": float(falls["time_s"].median()),
        "causes": {"_".join(filter(None, cause)): count for cause, count in causes.items()},
        "directions": _counts(falls["direction"]),
        "pushed": int(falls["pushed"].sum()),
        "at_limit": _counts(group for groups in falls["at_limit"] for group in groups),
    }
    always = len(falls) == about["episodes"] * len(run.replicates)
    words = {"why": _why(figures, causes, always), "try": _advice(figures, about, run)}
    return figures | words | {"command": _training_further(run)}


def read_falls(path: Path) -> pd.DataFrame:
    """`diagnose_falls` of the first MOST_FALLS. Only the last seconds of the episodes under way are in memory."""
    about, found, kept = read_metadata(path), list[pd.DataFrame](), None

    def ended(rows: pd.DataFrame) -> None:
        rows.attrs = about
        found.append(diagnose_falls(rows))

    for chunk in read_chunks(path):
        rows = chunk.filter(regex=COLUMNS)
        if kept is not None:
            goes_on = kept["episode"].isin(rows["episode"].unique())
            ended(kept[~goes_on])
            rows = pd.concat([kept[goes_on], rows], ignore_index=True)
        kept = rows.groupby("episode").tail(round(LAST_S * about["rate"]) + 1)
        if sum(map(len, found)) >= MOST_FALLS:
            break
    else:
        assert kept is not None  # a recording is written with its first chunk
        ended(kept)
    return pd.concat([table for table in found if len(table)] or found).head(MOST_FALLS)


def _counts(values: Iterable[Any]) -> dict[Any, int]:
    return dict(Counter(values).most_common())


def _common(counts: Mapping[Any, int], falls: int) -> list[Any]:
    return [name for name, count in counts.items() if count >= COMMON * falls]


def _why(figures: Mapping[str, Any], causes: Mapping[tuple[str, str, str], int], always: bool) -> str:
    falls, (way, most) = figures["diagnosed"], next(iter(figures["directions"].items()))
    direction = f"{'mostly ' * (most < falls)}{WAYS[way]}" if 2 * most > falls else "in no one direction"
    when = f"after {'about ' * (falls > 1)}{figures['median_time_s']:.1f} s"
    start = "It fell in every episode" if always else "It fell" if falls == 1 else f"In {falls} falls it went down"
    said = [
        CAUSES[cause].format(side=side, joint=joint) + f" ({count})" * (count < falls)
        for (cause, side, joint), count in list(causes.items())[:MOST_NAMED]
    ]
    if others := sum(list(causes.values())[MOST_NAMED:]):
        said.append(f"a trip, buckle or topple of another kind ({others})")
    pushed = (
        "" if not figures["pushed"] else "after a push, " + f"in {figures['pushed']}, " * (figures["pushed"] < falls)
    )
    groups = _common(figures["at_limit"], falls)
    limit = f"At their limit just before: {groups_in_words(groups)}." if groups else "No muscle group stood out."
    return f"{start}, {direction}, {when}: {pushed}{_listed(said, 'or')}. {limit}"


def groups_in_words(groups: list[str]) -> str:
    """`dorsiflexors_l` is `the left dorsiflexors`. A group that is there on both sides is named once."""
    sides: dict[str, list[str]] = {}
    for group in groups:
        sides.setdefault(group[:-2].replace("_", " "), []).append(SIDES[group[-1]])
    named = [f"both legs' {name}" if len(own) > 1 else f"the {own[0]} {name}" for name, own in sides.items()]
    more = len(named) - MOST_NAMED
    return _listed(named[:MOST_NAMED] + [f"{more} more"] * (more > 0), "and")


def _advice(figures: Mapping[str, Any], about: Mapping[str, Any], run: Run) -> str:
    """Only flags that this run can take, with what is fitted to the cause first."""
    falls, settings, tries = figures["diagnosed"], run.settings, list[str]()
    if about.get("push") and figures["pushed"] >= COMMON * falls:
        flag = "--evaluation.push" if run.paths.plan.is_file() else "--push"  # of train, or of evaluate
        tries.append(f"a gentler push ({flag} {about['push'] / 2:g})")
    else:
        tries += _aids(figures, about, run.model.get("prosthesis", {}).get("side")) + _slower(about, settings)
        tries += _for_a_flight(about, settings)
    if (support := about.get("support", 0)) < MOST_SUPPORT:
        more = min(support + MORE_SUPPORT, MOST_SUPPORT)
        tries.append(f"{'more lift from the' if support else 'a'} harness (--walker.support {more:.2g})")
    if about.get("unpractised"):
        tries.append("a walker trained for this case")
    elif "walker_policy" not in about:
        tries.append("more samples")
    return f"Try {_listed(tries, 'or')}." if tries else ""


def _training_further(run: Run) -> str:
    """Return the command that doubles a run's samples. It is empty for an evaluation, which cannot be resumed."""
    if not run.paths.plan.is_file():
        return ""
    return command_to_resume(run.folder, "--samples", str(2 * run.settings["samples"]))


def _aids(figures: Mapping[str, Any], about: Mapping[str, Any], prosthetic: str | None) -> list[str]:
    causes, falls = figures["causes"], figures["diagnosed"]
    strained, aids, braced = _common(figures["at_limit"], falls), [], {}
    worn = (about.get("orthosis") or {}).get("coordinates", [])
    for (side, name), other in zip(SIDES.items(), "rl", strict=True):
        # A pelvis that drops lowers the other foot onto the floor, and a brace on that ankle would not lift it.
        dropped = f"hip_abductors_{other}" in strained and f"dorsiflexors_{side}" not in strained
        if prosthetic not in (name, "both"):
            braced[side] = causes.get(f"tripped_{name}", 0) * (not dropped) + causes.get(f"buckled_{name}_ankle", 0)
    if not worn and about.get("condition") != "healthy" and sum(braced.values()) >= COMMON * falls:
        sides = [side for side, count in braced.items() if count >= COMMON * sum(braced.values())]
        aids.append(f"an ankle-foot orthosis (--model-changes wears=afo{f'_{sides[0]}' * (len(sides) == 1)})")
    knees = sum(causes.get(f"buckled_{name}_knee", 0) for name in SIDES.values())
    if knees >= COMMON * falls and about.get("condition") == "assisted":
        helped = any(name.startswith("knee") for name in about.get("exo_coordinates", ()))
        stronger = f"stronger motors (--exo.max-torque {1.5 * about.get('max_torque', 0):.3g})"
        aids.append(stronger if helped and about.get("max_torque") else "motors at the knee (--exo.device hip_knee)")
    return aids


def _slower(about: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    speed = round(SLOWER * about.get("reference_speed", 0), 1)
    if settings.get("reward") == "natural" and not settings.get("reference") and speed >= SLOWEST_M_S:
        return [f"a slower walk (--task.speed {speed:g})"]
    return []


def _for_a_flight(about: Mapping[str, Any], settings: Mapping[str, Any]) -> list[str]:
    if not about.get("reference_flight"):
        return []
    if not about["cyclic"]:
        return [f"stronger muscles (--f0 all={min(2 * max(about['f0'].values()), MOST_STRENGTH):.2g})"]
    fitted = any(pair.startswith("flight") for pair in settings.get("reward_weights", ()))
    return ["the settings that fit a run (--recipe run)"] * (not fitted)


def _listed(parts: list[str], last: str) -> str:
    return f"{', '.join(parts[:-1])}{',' * (last == 'or')} {last} {parts[-1]}" if len(parts) > 1 else parts[0]
