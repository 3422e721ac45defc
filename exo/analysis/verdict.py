"""Write a run's verdict: whether the device helped, the facts behind that, and what the run can and cannot show.

A device helps if the walker spends less net energy than with no device at a matched speed, clearly falls less, or
walks more like a healthy one.
Where each condition chose its own speed, gross energy per metre takes the place of net energy, and on stairs or at a
chair, net energy for each step of the flight or for the rise. The rule itself is in `decision.py`. This file checks
that the comparison is fair, and finds the words.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from exo.analysis.ability import ability_in_words
from exo.analysis.comparison import NET, NET_BY_MODEL, PER_LIFT, PER_METRE
from exo.analysis.decision import Comparison, Criteria
from exo.analysis.noise import Noise
from exo.analysis.outcomes import SCORE
from exo.analysis.peaks import loads_in_words
from exo.analysis.proportions import to_whole_percent
from exo.analysis.shortfall import overheats, shortfall_sentence

FOR_A_VERDICT = "For a fair comparison:"
"""The words that are shown before the command that gives the walkers the practice that they lack."""
UNEQUAL = "The conditions have not had equal practice"
CONTROLS = {"unassisted": "no device", "zero_torque": "motors off"}
"""The conditions that the assisted one is compared with, and the words for each."""


def verdict(summary: Mapping[str, Any], noise: Noise | None, external_walker: bool = False) -> tuple[bool | None, str]:
    """Return whether the device helped, or None if these trainings cannot tell, and the reason and facts in words.

    Args:
        summary: The rest of `summary.json`.
        noise: How much trainings of this kind differ by chance, or None where that has not been measured.
        external_walker: Whether one walker, which was trained elsewhere, walked in every condition.
    """
    conditions = summary["conditions"]
    comparisons = _comparisons_by_control(summary)
    unfairness = _why_unfair(summary, external_walker)
    free_speed = has_free_speed(summary)
    chosen_speeds = _chosen_speeds_in_words(conditions) if free_speed else ""
    ability = ability_in_words(summary, practised=not unfairness)
    if "unassisted" not in comparisons:
        shares = [f"{name} {to_whole_percent(figures['upright']):.0%}" for name, figures in conditions.items()]
        opening = f"No device was worn. Episodes upright to the end: {'; '.join(shares)}."
        basis = unfairness or _basis(summary)
        return None, _paragraph(ability or opening, chosen_speeds, _drift_in_words(summary), basis)

    no_device = comparisons["unassisted"]
    episodes = conditions["assisted"]["episodes"]
    if unfairness:
        helped = None
        practice = "unequal" if unfairness.startswith(UNEQUAL) else "no"
        finding = f"This is a test with {practice} practice, so it cannot tell whether the device helps"
    else:
        criteria = Criteria(len(summary["seeds"]), episodes, noise, energy_metric(summary))
        helped, finding = criteria.decide(no_device, comparisons.get("zero_torque", no_device), gait_scores(summary))
    if helped and overheats(summary):
        finding += ", but its motors would overheat"
    return helped, _paragraph(
        ability,
        f"{finding}: {'; '.join(_facts(summary, comparisons))}.",
        loads_in_words(summary.get("peaks", {})) if "activity" in summary or summary.get("pain") else "",
        _finishers_in_words(no_device, episodes),
        _drift_in_words(summary),
        chosen_speeds,
        shortfall_sentence(summary),
        unfairness or _basis(summary, noise),
    )


def practice_in_words(lacking: Iterable[str]) -> str:
    """Return a sentence that names, once each, the things that the walkers have not practised with."""
    return f"The walkers have not practised with {'; nor with '.join(dict.fromkeys(lacking))}."


def has_free_speed(summary: Mapping[str, Any]) -> bool:
    """Return whether each condition of a summary chose its own walking speed."""
    return summary.get("evaluation", {}).get("task", {}).get("free", False)


def energy_metric(summary: Mapping[str, Any]) -> str:
    """Return the metric that stands for energy. Where the pace is not the same in every condition, it is no power."""
    if "activity" in summary:
        return PER_LIFT
    return PER_METRE if has_free_speed(summary) else NET


def _comparisons_by_control(summary: Mapping[str, Any]) -> dict[str, Comparison]:
    """Return how the assisted condition differs from each control that the run has."""
    comparisons = {}
    for control in CONTROLS:
        comparison = summary["comparison"].get(f"assisted_vs_{control}")
        if comparison:
            comparisons[control] = comparison
    return comparisons


def _why_unfair(summary: Mapping[str, Any], external_walker: bool) -> str:
    """Return why the conditions cannot be compared, or "" if each has had equal practice at that very condition."""
    if external_walker:
        return "The walker was trained elsewhere, and is the same in every condition."
    lacking = summary.get("practice", {}).get("lacking")
    if lacking:
        return practice_in_words(lacking)
    compared = [figures for name, figures in summary["conditions"].items() if name != "healthy"]
    samples = np.array([figures.get("by_seed", figures)["samples"] for figures in compared])
    if samples.size and np.ptp(samples):
        sample_range = f"from {samples.min():,.0f} to {samples.max():,.0f} samples"
        return f"{UNEQUAL}, but {sample_range}."
    return ""


def _facts(summary: Mapping[str, Any], comparisons: Mapping[str, Comparison]) -> list[str]:
    """Return a phrase for each change that the verdict quotes, and last, one for the falls."""
    if "activity" in summary:
        lift = "for the rise" if "seat" in summary["activity"] else "for each step of the flight"
        facts = [_change_in_words(comparisons, PER_LIFT, f"net energy {lift}")]
    elif has_free_speed(summary):
        facts = [
            _change_in_words(comparisons, PER_METRE, "gross energy per metre"),
            _change_in_words(comparisons, "speed_m_s", "speed"),
        ]
    else:
        facts = [_change_in_words(comparisons, NET, "net metabolic power")]
        if summary.get("evaluation", {}).get("energy_model") == "work":
            facts.append(_change_in_words(comparisons, NET_BY_MODEL["umberger"], "by Umberger's model"))
        facts.append(_change_in_words(comparisons, "effort", "effort", decimals=0))
        no_device = comparisons["unassisted"]
        if not no_device["speed_matched"]:
            facts.append(_change_in_words({"unassisted": no_device}, "speed_m_s", "speed"))

    scores = gait_scores(summary)
    if "assisted" in scores and "unassisted" in scores:
        with_it, without = scores["assisted"], scores["unassisted"]
        facts.append(f"Gait Profile Score {with_it:.1f}° from healthy, against {without:.1f}° with no device")

    conditions = summary["conditions"]
    assisted, falls = conditions["assisted"], "falls or failures" if "activity" in summary else "falls"
    control_falls = " and ".join(f"{conditions[control]['falls']} with {CONTROLS[control]}" for control in comparisons)
    facts.append(f"{falls} in {assisted['falls']} of {assisted['episodes']} episodes, against {control_falls}")
    return [fact for fact in facts if fact]


def gait_scores(summary: Mapping[str, Any]) -> dict[str, float]:
    """Return the Gait Profile Score of each condition that has one against the healthy walker."""
    scores = {name: outcomes[SCORE] for name, outcomes in summary.get("clinical", {}).items() if outcomes}
    return {name: score["overall"] for name, score in scores.items() if score["norm"] == "healthy" and score["overall"]}


def _drift_in_words(summary: Mapping[str, Any]) -> str:
    """Return a sentence on how far the unassisted walker is from the patient's own gait, or "" if it follows none."""
    errors = summary.get("from_the_patient", {}).get("unassisted")
    if not errors:
        return ""
    moments = f", and its moments {errors['moment']:.2f} Nm/kg" if "moment" in errors else ""
    return f"With no device, the walker's angles are {errors['angle']:.1f}° RMS from the patient's own{moments}."


def _change_in_words(comparisons: Mapping[str, Comparison], metric: str, label: str, decimals: int = 1) -> str:
    """Return a phrase such as `effort -12% against no device`, or "" if no comparison has the metric.

    The interval is given only where it is over training seeds.
    """
    percent_format = f"+.{decimals}f"
    phrases = []
    for control, comparison in comparisons.items():
        change = comparison[metric]
        if not change:
            continue
        amount = f"{change['percent']:{percent_format}}%"
        if comparison["over"] == "seeds":
            amount += f" ({change['percent_low']:{percent_format}} to {change['percent_high']:{percent_format}})"
        phrases.append(f"{amount} against {CONTROLS[control]}")
    return f"{label} {' and '.join(phrases)}" if phrases else ""


def _chosen_speeds_in_words(conditions: Mapping[str, Mapping[str, Any]]) -> str:
    """Return a sentence with each condition's speed and cost of transport, or "" if none walked."""
    phrases = [
        f"{name} {figures['speed_m_s']:.2f} m/s for {figures[PER_METRE]:.2f} J/kg/m"
        for name, figures in conditions.items()
        if figures[PER_METRE] is not None
    ]
    return f"Each walked at its own speed: {'; '.join(phrases)}." if phrases else ""


def _finishers_in_words(no_device: Comparison, episodes: int) -> str:
    """Return a sentence on how many episodes the changes rest on, or "" if they rest on all or there are none."""
    if not no_device[NET] or no_device["episodes"] == episodes:
        return ""
    sentence = f"The changes against no device are over the {no_device['episodes']} episodes that both finished"
    by_seed = no_device[NET].get("percent_by_seed", [])
    if None in by_seed:
        sentence += f", which came from {len(by_seed) - by_seed.count(None)} of the seeds"
    return f"{sentence}."


def _basis(summary: Mapping[str, Any], noise: Noise | None = None) -> str:
    """Return sentences on how many trainings the verdict rests on, and what that allows it to claim."""
    seeds = len(summary["seeds"])
    if seeds > 1:
        shared = summary["shared_healthy_walker"]
        walkers = "which share one healthy walker" if shared else "each with its own healthy walker"
        return f"Intervals are 95%, over {seeds} training seeds, {walkers}."
    if "assisted" not in summary["conditions"]:
        caveat = ""
    elif noise:
        caveat = (
            f", and a saving counts only above {noise.net_metabolic_percent:.0f}%, the noise between such trainings"
        )
    else:
        caveat = ", and the noise between trainings of this kind, on this body, has not been measured"
    return f"This is one training{caveat}. For more, train with --seeds 5, or add that to --resume."


def _paragraph(*sentences: str) -> str:
    """Join the sentences that are not empty."""
    return " ".join(sentence for sentence in sentences if sentence)
