"""Whether the device helped: less net energy than with no device at matched speed, or clearly fewer falls.

Where each condition chose its own speed, gross energy per metre takes the place of net energy.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from exo.analysis.comparison import NET, NET_BY_MODEL, PER_METRE
from exo.analysis.noise import Noise
from exo.analysis.proportions import to_whole_percent

WORTHWHILE_PERCENT = 3.0
"""A smaller saving is not called help, however sure it is."""
CONTROLS = {"unassisted": "no device", "zero_torque": "motors off"}
Pair = Mapping[str, Any]
"""An entry of a summary's `comparison`."""


def verdict(summary: Mapping[str, Any], noise: Noise, external_walker: bool = False) -> tuple[bool | None, str]:
    """From the rest of a summary. None is that these trainings cannot tell. The words give the reason and the facts."""
    conditions, seeds = summary["conditions"], len(summary["seeds"])
    pairs = {name: pair for name in CONTROLS if (pair := summary["comparison"].get(f"assisted_vs_{name}"))}
    free = has_free_speed(summary)
    paces = _paces(conditions) if free else ""
    if "unassisted" not in pairs:
        upright = "; ".join(f"{name} {to_whole_percent(own['upright']):.0%}" for name, own in conditions.items())
        basis = _basis(summary, "", external_walker)
        return None, f"No device was worn. Episodes upright to the end: {upright}.{paces} {basis}"
    pair, assisted = pairs["unassisted"], conditions["assisted"]
    energy = PER_METRE if free else NET
    helped, finding = _finding(pair, pairs.get("zero_torque", pair), seeds, assisted["episodes"], noise, energy)
    facts = _at_own_speeds(pairs) if free else _at_one_speed(pairs, summary.get("evaluation", {}).get("energy_model"))
    controls = " and ".join(f"{conditions[name]['falls']} with {CONTROLS[name]}" for name in pairs)
    facts.append(f"falls in {assisted['falls']} of {assisted['episodes']} episodes, against {controls}")
    bar = f", and a saving counts only above {noise.net_metabolic_percent:.0f}%"
    bar += ", the noise between trainings of benjaSIM"
    basis = _basis(summary, bar, external_walker)
    words = f"{finding}: {'; '.join(facts)}.{_finishers(pair, assisted['episodes'])}{paces} {basis}"
    budgets = [figures.get("by_seed", figures)["samples"] for name, figures in conditions.items() if name != "healthy"]
    return helped, words + " The conditions did not train for equally long." * bool(np.ptp(budgets))


def has_free_speed(summary: Mapping[str, Any]) -> bool:
    """Whether each condition chose its own."""
    return summary.get("evaluation", {}).get("task", {}).get("free", False)


def saving_percent(net_change: Any, speed_change: Any) -> Any:
    """From changes in per cent. What a slower pace would save is not the device's doing."""
    return -net_change + np.minimum(speed_change, 0)


def _at_one_speed(pairs: Mapping[str, Pair], energy_model: str | None) -> list[str]:
    facts, pair = _changes(pairs, NET, "net metabolic power", 1), pairs["unassisted"]
    if energy_model == "work":
        facts += _changes(pairs, NET_BY_MODEL["umberger"], "by Umberger's model", 1)
    facts += _changes(pairs, "effort", "effort", 0)
    return facts + ([] if pair["speed_matched"] else _changes({"unassisted": pair}, "speed_m_s", "speed", 1))


def _at_own_speeds(pairs: Mapping[str, Pair]) -> list[str]:
    return [*_changes(pairs, PER_METRE, "gross energy per metre", 1), *_changes(pairs, "speed_m_s", "speed", 1)]


def _paces(conditions: Mapping[str, Mapping[str, Any]]) -> str:
    said = [
        f"{name} {own['speed_m_s']:.2f} m/s for {own[PER_METRE]:.2f} J/kg/m"
        for name, own in conditions.items()
        if own[PER_METRE] is not None
    ]
    return f" Each walked at its own speed: {'; '.join(said)}." * bool(said)


def _finding(pair: Pair, off: Pair, seeds: int, episodes: int, noise: Noise, energy: str) -> tuple[bool | None, str]:
    """From the differences against no device and against motors off. A gain that idle motors share is not theirs."""

    def fewer_falls(own: Pair) -> bool:
        return own["upright_low"] > 0 and own["upright_difference"] > noise.upright / np.sqrt(seeds)

    def margin(own: Pair) -> float:
        return own[energy]["percent_high"] - own[energy]["percent"] if seeds > 1 else noise.net_metabolic_percent

    if pair["falls_caused"] > pair["falls_saved"]:
        return False, "The device did not help, since the walker fell more often with it"
    if off["upright_high"] < 0:
        return False, "The device did not help, since the walker fell more often than with its motors off"
    if fewer_falls(pair) and fewer_falls(off):
        return True, "The device helped, with fewer falls"
    if not pair[energy] or 2 * pair["episodes"] < episodes:
        return None, "Too few episodes finished in both conditions to tell whether the device helped"
    if energy == NET and not pair["speed_matched"]:
        return None, "The speeds differ, so no saving can be claimed"
    saving = saving_percent(pair[energy]["percent"], pair["speed_m_s"]["percent"] if energy == NET else 0)
    if saving + margin(pair) < WORTHWHILE_PERCENT:
        return False, "The device did not help"
    if off[energy] and off[energy]["percent"] >= 0:
        return False, "The device did not help, since it saves no more than with its motors off"
    if saving <= margin(pair):
        return None, "It is not clear whether the device helped, since trainings differ by as much"
    if saving < WORTHWHILE_PERCENT:
        return None, f"It is not clear whether the device saves the {WORTHWHILE_PERCENT:g}% that would count as help"
    if not off[energy] or -off[energy]["percent"] <= margin(off):
        return None, "It is not clear whether the device saves more than with its motors off"
    return True, "The device helped"


def _finishers(pair: Pair, episodes: int) -> str:
    """What the changes rest on, where that is not everything."""
    if not pair[NET] or pair["episodes"] == episodes:
        return ""
    by_seed = pair[NET].get("percent_by_seed", [])
    seeds = f", which came from {len(by_seed) - by_seed.count(None)} of the seeds" * (None in by_seed)
    return f" The changes against no device are over the {pair['episodes']} episodes that both finished{seeds}."


def _changes(pairs: Mapping[str, Pair], metric: str, name: str, decimals: int) -> list[str]:
    said = []
    for control, pair in pairs.items():
        if change := pair[metric]:
            value, low, high = (f"{change[part]:+.{decimals}f}" for part in ("percent", "percent_low", "percent_high"))
            said.append(f"{value}%{f' ({low} to {high})' * (pair['over'] == 'seeds')} against {CONTROLS[control]}")
    return [f"{name} {' and '.join(said)}"] if said else []


def _basis(summary: Mapping[str, Any], bar: str, external_walker: bool) -> str:
    caveat = " The walker was trained elsewhere, and is the same in every condition." * external_walker
    if len(summary["seeds"]) == 1:
        return f"This is one training{bar}.{caveat or ' For more, train with --seeds 5, or add that to --resume.'}"
    shared = summary["shared_healthy_walker"]
    walkers = "which share one healthy walker" if shared else "each with its own healthy walker"
    return f"Intervals are 95%, over {len(summary['seeds'])} training seeds, {walkers}.{caveat}"
