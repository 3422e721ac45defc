"""How a wearer fared when the motors cut out and when the sensors were late, as a summary's `faults` holds it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

LATE_S = 0.05
"""How much later than usual the late sensors are."""
SITUATIONS = {
    "no_fault": "Nothing wrong",
    "cut_out": "Motors cut out in mid-stride",
    "late_sensors": f"Sensors {1000 * LATE_S:.0f} ms late",
}
"""The title of each situation that is walked, by its key."""
Faults = dict[str, dict[str, Any]]
"""For each of `SITUATIONS`: the `episodes`, how many stayed `upright`, and `net_energy_percent`, which is the change
from no fault over the episodes that stayed up in both, or None if there are none."""


def over_seeds(by_seed: Sequence[Faults]) -> Faults:
    """Return the faults of several training seeds together: all their episodes, and their mean change in energy."""
    pooled = {}
    for situation in SITUATIONS:
        entries = [faults[situation] for faults in by_seed]
        changes = [entry["net_energy_percent"] for entry in entries if entry["net_energy_percent"] is not None]
        pooled[situation] = {key: sum(entry[key] for entry in entries) for key in ("episodes", "upright")}
        pooled[situation]["net_energy_percent"] = float(np.mean(changes)) if changes else None
    return pooled


def faults_in_words(faults: Mapping[str, Mapping[str, Any]]) -> str:
    """Return sentences that say what each fault does to the wearer."""

    def outcome(situation: str) -> str:
        entry = faults[situation]
        words = f"the wearer stays up in {entry['upright']} of {entry['episodes']} episodes"
        if (percent := entry["net_energy_percent"]) is not None:
            change = f"{abs(percent):.0f}% {'more' if percent > 0 else 'less'}" if round(percent) else "the same"
            words += f", and spends {change} energy"
        return words

    return (
        f"If the motors cut out in mid-stride, {outcome('cut_out')}. With the sensors {1000 * LATE_S:.0f} ms late, "
        f"{outcome('late_sensors')}. With nothing wrong it stays up in {faults['no_fault']['upright']}."
    )
