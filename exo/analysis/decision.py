"""Decide whether a device helped, from the differences between a run's conditions.

It helped if the walker clearly fell less often, spent clearly less energy without being slower, or walked clearly more
like a healthy one. A gain in one of energy and gait that comes with a loss in the other is no plain help. The assisted
condition is set against two controls: walking with no device, and wearing the device with its motors off. A gain that
the idle device also gives is not the motors' doing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from exo.analysis.comparison import NET
from exo.analysis.noise import Noise
from exo.recording.episodes import CONDITIONS

WORTHWHILE_PERCENT = 3.0
"""The least saving of energy that is called help, however sure a smaller one is."""
GAIT_NOISE_DEG = 0.7
"""Two trainings of one condition differ by less than this in their Gait Profile Score, about 19 times in 20."""
Comparison = Mapping[str, Any]
"""An entry of a summary's `comparison`: how one condition differs from another, as `comparison.compare` returns it."""


def saving_percent(net_change: Any, speed_change: Any) -> Any:
    """Return the saving that can be credited to the device, in percent. What a slower pace would save is taken off.

    Args:
        net_change: The change in net metabolic power, in percent, as a number or an array.
        speed_change: The change in speed, in percent.
    """
    return -net_change + np.minimum(speed_change, 0)


@dataclass(frozen=True)
class Criteria:
    """What a run's differences are judged by."""

    seeds: int
    """The number of training seeds."""
    episodes: int
    """The number of episodes of the assisted condition, over all the seeds."""
    noise: Noise | None
    """How much such trainings differ by chance, or None if that has not been measured."""
    energy_metric: str
    """The metric that stands for energy: net metabolic power at a set speed, or else the cost of transport."""

    def decide(
        self, no_device: Comparison, motors_off: Comparison, gait_scores: Mapping[str, float] | None = None
    ) -> tuple[bool | None, str]:
        """Return whether the device helped, and the reason in words.

        It is None if these trainings cannot tell, or if the device helped in one way and harmed in another.

        Args:
            no_device: How the assisted condition differs from walking with no device.
            motors_off: How it differs from wearing the device with its motors off.
            gait_scores: The Gait Profile Score of each condition that has one, in degrees from the healthy walker.
        """
        if self._clearly_more_falls(no_device):
            return False, "The device did not help, since the walker clearly fell more often with it"
        if self._clearly_more_falls(motors_off):
            return False, "The device did not help, since the walker clearly fell more often than with its motors off"
        if self.seeds == 1 and not self.noise:
            return None, "One training cannot tell whether the device helped"
        is_worse, is_mended = self._change_in_limp(gait_scores or {})
        if self._clearly_fewer_falls(no_device) and self._clearly_fewer_falls(motors_off):
            if is_worse:
                return None, "The walker fell less with the device, but its gait was worse"
            return True, "The device helped, with fewer falls"
        helped, reason = self._decide_by_energy(no_device, motors_off)
        if helped:
            return (None, "The device saved energy, but made the gait worse") if is_worse else (True, reason)
        if is_mended and self._enough_finished(no_device) and not self._speeds_differ(no_device):
            if self._saving_percent(no_device) < -max(self._margin_percent(no_device), WORTHWHILE_PERCENT):
                return None, "The device mended the gait, but cost energy"
            return True, "The device helped, by mending the gait"
        return helped, reason

    def _change_in_limp(self, scores: Mapping[str, float]) -> tuple[bool, bool]:
        """Return whether the limp is clearly worse than with no device, and whether clearly less than in both controls.

        Both are False for a wearer who has no limp.
        """
        healthy, no_device, motors_off, assisted = (scores.get(name, np.nan) for name in CONDITIONS)
        by_chance = GAIT_NOISE_DEG / np.sqrt(self.seeds)
        if not no_device > healthy + GAIT_NOISE_DEG:
            return False, False
        return assisted > no_device + by_chance, assisted < np.fmin(no_device, motors_off) - by_chance

    def _enough_finished(self, no_device: Comparison) -> bool:
        return bool(no_device[self.energy_metric]) and no_device["episodes"] >= self.episodes / 2

    def _decide_by_energy(self, no_device: Comparison, motors_off: Comparison) -> tuple[bool | None, str]:
        if not self._enough_finished(no_device):
            return None, "Too few episodes finished in both conditions to tell whether the device helped"
        if self._speeds_differ(no_device) and not self._faster(no_device):
            return None, "The walker was slower with the device, so no saving can be claimed"

        saving = self._saving_percent(no_device)
        margin = self._margin_percent(no_device)
        if saving + margin < WORTHWHILE_PERCENT:
            # A faster walk costs more power, so a saving in spite of it is real, and the lack of one shows nothing.
            if self._faster(no_device):
                return None, "It is not clear whether the device helped, since the walker spent more but went faster"
            return False, "The device did not help"

        change_by_motors = motors_off[self.energy_metric]
        if change_by_motors and change_by_motors["percent"] >= 0 and not self._faster(motors_off):
            return False, "The device did not help, since it saves no more than with its motors off"
        if saving <= margin:
            return None, "It is not clear whether the device helped, since trainings differ by as much"
        if saving < WORTHWHILE_PERCENT:
            worthwhile = f"{WORTHWHILE_PERCENT:g}%"
            return None, f"It is not clear whether the device saves the {worthwhile} that would count as help"
        if not change_by_motors or self._saving_percent(motors_off) <= self._margin_percent(motors_off):
            return None, "It is not clear whether the device saves more than with its motors off"
        return True, "The device helped"

    def _clearly_more_falls(self, comparison: Comparison) -> bool:
        return comparison["upright_high"] < 0 and comparison["upright_difference"] < -self._upright_by_chance()

    def _clearly_fewer_falls(self, comparison: Comparison) -> bool:
        return comparison["upright_low"] > 0 and comparison["upright_difference"] > self._upright_by_chance()

    def _upright_by_chance(self) -> float:
        """Return how much the share of upright episodes may differ by chance, in a mean over this many seeds."""
        return self.noise.upright / np.sqrt(self.seeds) if self.noise else 0.0

    def _saving_percent(self, comparison: Comparison) -> float:
        """Return the saving of energy. A cost per metre already allows for the speed, and a power does not."""
        speed_change = comparison["speed_m_s"]["percent"] if self.energy_metric == NET else 0
        return saving_percent(comparison[self.energy_metric]["percent"], speed_change)

    def _margin_percent(self, comparison: Comparison) -> float:
        """Return the saving's uncertainty: the noise for a single training, or else half the interval over seeds."""
        if self.noise and self.seeds == 1:
            return self.noise.net_metabolic_percent
        change = comparison[self.energy_metric]
        return change["percent_high"] - change["percent"]

    def _speeds_differ(self, comparison: Comparison) -> bool:
        """Return whether the two conditions should have walked at the same speed, and did not."""
        return self.energy_metric == NET and not comparison["speed_matched"]

    def _faster(self, comparison: Comparison) -> bool:
        """Return whether the speeds differ, with the assisted condition the faster."""
        return self._speeds_differ(comparison) and comparison["speed_m_s"]["percent"] > 0
