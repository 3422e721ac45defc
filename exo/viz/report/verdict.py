"""The card near the top of a report that gives a run's verdict, and the sentences that say what it rests on.

The verdict is the summary's answer, in words, to whether the device helped. Every function here takes `summary`, the
contents of a run's `summary.json`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from exo.analysis.ability import course_in_words
from exo.analysis.comparison import NET
from exo.analysis.verdict import CONTROLS, FOR_A_VERDICT, energy_metric, gait_scores
from exo.recording.migrations.reports import verdict_is_by_effort
from exo.viz.cells import MISSING, number
from exo.viz.labels import OUTCOMES, WITH_ACTIVITIES, counted
from exo.viz.report.tables import percent_change
from exo.viz.style import LABELS

MAIN_PAIR = "assisted_vs_unassisted"
"""The key of the comparison that the verdict is about: the patient with the device, against the patient without it."""
EARLIER_RULE = (
    "This verdict was stored by an earlier version, which judged by effort and allowed nothing for the noise between "
    "trainings. For today's, give the run to the evaluate command."
)
"""The note on a verdict that was reached by a rule that no longer applies."""


class Tile(NamedTuple):
    """One headline number on a verdict's card."""

    name: str
    """The words above the number."""
    value: str
    """The number, in large type."""
    detail: str
    """The words beneath the number, such as its unit or its interval."""


@dataclass(frozen=True)
class VerdictCard:
    """The text of the card that shows a verdict."""

    finding: str
    """The main finding, in large type."""
    facts: str
    """The sentences that follow the finding."""
    basis: str
    """The small print on what the numbers rest on."""
    tiles: Sequence[Tile] = ()
    """The headline numbers."""
    name: str = ""
    """The name of the run, on a page that has several cards."""
    helped: bool | None = None
    """Whether the device helped, which colours the card. It is None if there is no answer."""
    advice: str = ""
    """The words that introduce `command`."""
    command: str | None = None
    """The command that would train far enough to reach a verdict, if one is needed."""


def verdict_card(summary: dict[str, Any], name: str = "") -> VerdictCard:
    """Return the card for a run's verdict, headed by `name` if that is given.

    If the run has a device, the tiles show what the device changed. Otherwise they show how its last condition walked.
    """
    if (summary.get("comparison") or {}).get(MAIN_PAIR):
        tiles, basis = _device_tiles(summary)
    else:
        tiles, basis = _walker_tiles(summary)
    # The finding is the verdict up to its first full stop or colon.
    finding, *rest = re.split(r"(?<=[:.]) ", summary["verdict"], maxsplit=1)
    return VerdictCard(
        finding=finding,
        facts="".join(rest),
        basis=basis,
        tiles=[tile for tile in tiles if tile.value != MISSING],
        name=name,
        helped=summary.get("helped"),
        advice=FOR_A_VERDICT,
        command=summary.get("practice", {}).get("command"),
    )


def _device_tiles(summary: dict[str, Any]) -> tuple[list[Tile], str]:
    """Return the tiles that set the assisted walker against its controls, and the small print for them."""
    comparisons = summary["comparison"]
    main = comparisons[MAIN_PAIR]
    energy = energy_metric(summary)
    tiles = []
    for control, control_name in CONTROLS.items():
        comparison = comparisons.get(f"assisted_vs_{control}", {})
        tiles.append(
            Tile(f"{WITH_ACTIVITIES[energy].name} against {control_name}", *percent_change(comparison, energy))
        )
    for key in ("effort", "speed_m_s"):
        tiles.append(Tile(f"{OUTCOMES[key].name} against no device", *percent_change(main, key)))
    scores = gait_scores(summary)
    if "assisted" in scores and "unassisted" in scores:
        tiles.append(Tile("Gait Profile Score", f"{scores['assisted']:.1f}°", f"{scores['unassisted']:.1f}° with none"))
    falls_without = _falls(summary, "unassisted")
    tiles.append(Tile("Falls with the device", _falls(summary, "assisted"), f"{falls_without} with none"))

    notes = []
    if energy == NET and main.get("speed_m_s") and not main.get("speed_matched"):
        notes.append("The speeds differ by more than 3%.")
    if verdict_is_by_effort(summary):
        notes.append(EARLIER_RULE)
    return tiles, " ".join(notes)


def _walker_tiles(summary: dict[str, Any]) -> tuple[list[Tile], str]:
    """Return the tiles that describe the run's last condition by itself, and the small print for them."""
    condition = [name for name in LABELS if name in summary["conditions"]][-1]
    results = summary["conditions"][condition]
    tiles = []
    for key in (NET, "effort", "tracking_rmse_deg", "speed_m_s"):
        metric = OUTCOMES[key]
        tiles.append(Tile(metric.name, number(results.get(key), metric.decimals), metric.unit))
    tiles.append(Tile("Falls", _falls(summary, condition), "episodes"))
    return tiles, f"{LABELS[condition]} walker."


def _falls(summary: dict[str, Any], condition: str) -> str:
    """Return how many of a condition's episodes ended in a fall, over all training seeds, as in "2 of 16"."""
    episodes = summary["evaluation"]["episodes"] * seed_count(summary)
    falls = round(episodes * (1 - summary["conditions"][condition]["upright"]))
    return f"{falls} of {episodes}"


def seed_count(summary: dict[str, Any]) -> int:
    """Return the number of independent trainings, each from its own random seed, that a summary covers."""
    return len(summary.get("seeds", [0]))


def basis_of_changes(*summaries: dict[str, Any]) -> str:
    """Return the caption for a figure of these runs' changes between conditions, which explains its bars and dots."""
    seed_counts = {seed_count(summary) for summary in summaries}
    sentences = ["Each change is over the episodes that both conditions finished."]
    if max(seed_counts) > 1:
        sentences.append("A bar is the 95% interval over training seeds, and each dot beneath it is one seed.")
    if 1 in seed_counts:
        sentences.append("One training has no interval: it cannot show how much another would differ.")
    return " ".join(sentences)


def describe_evaluation(summary: dict[str, Any]) -> str:
    """Return how a run was evaluated, as in "16 episodes of 10 s in each condition, on a slope of 3°"."""
    evaluation = summary["evaluation"]
    task = evaluation.get("task", {})
    load_kg = sum(evaluation.get("load", {}).values())
    clauses = [f"{counted(evaluation['episodes'], 'episode')} of {evaluation['seconds']:g} s in each condition"]
    if "activity" in summary:
        clauses = [
            f"{counted(evaluation['episodes'], 'episode')} in each condition",
            course_in_words(summary["activity"]),
        ]
    if seed_count(summary) > 1:
        clauses.append(f"for each of {seed_count(summary)} training seeds")
    if task.get("speed"):
        speeds = " then ".join(f"{speed:g}" for speed in task["speed"])
        clauses.append(f"at {speeds} m/s")
    if task.get("slope"):
        clauses.append(f"on a slope of {task['slope']:g}°")
    if task.get("cadence") and "activity" not in summary:
        clauses.append(f"at {task['cadence']:g} steps a minute")
    if load_kg:
        clauses.append(f"carrying {load_kg:g} kg")
    if evaluation.get("push"):
        clauses.append(f"with a push of {evaluation['push']:g} N")
    if evaluation.get("support"):
        clauses.append(f"with {evaluation['support']:.0%} of the weight supported")
    if evaluation.get("simulator", "twin") != "twin":  # The twin is exo's own simulator, so it goes without saying.
        clauses.append(f"in {evaluation['simulator']}")
    return ", ".join(clauses)
