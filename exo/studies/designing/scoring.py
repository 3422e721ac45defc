"""Walk designs with the wearer and the exo agent that have practised them all, and size each one's battery."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from exo.analysis.decision import saving_percent
from exo.config.drive import BATTERY_WH_KG
from exo.evaluation.tally import Tally, measured_part, tally
from exo.evaluation.trained import Trained
from exo.studies.designing.candidates import Candidate, Space

BATTERY_RESERVE = 1.15
"""A battery is sized to hold this many times what its design drew. An exo agent keeps about that far from its limit."""
STAYS_UP = 0.9
"""A design must keep its wearer up in this share of the episodes, or else in as many as no device does."""
Stream = tuple[int, ...]


@dataclass(frozen=True)
class Scored:
    """A design, and how it walked. A mean is NaN if its wearer never stayed up."""

    candidate: Candidate
    upright: float
    """The share of the episodes that lasted."""
    net_w_kg: float
    saving_percent: float
    """The net metabolic power that it saves against no device. If it is slower, that many per cent come off."""
    heat_percent: float
    """The mean heat of its hottest motor, in per cent of the continuous rating."""
    power_w: float
    """The mean power that it drew."""
    excesses: dict[str, float]
    """For `mass`, `heat`, `battery` and `falls`, how far past its limit it is, as a share. It keeps to one at 0."""

    @property
    def battery_hours(self) -> float:
        """How long its battery would last, or NaN if nothing draws on it."""
        return self.candidate.battery_kg * BATTERY_WH_KG / self.power_w if self.power_w else math.nan

    @property
    def cost(self) -> float:
        """What ranks it: less is better. If no walker without a device stays up, that is its own net power."""
        return self.net_w_kg if math.isnan(self.saving_percent) else -self.saving_percent

    @property
    def works(self) -> bool:
        """Whether it keeps to every limit but that on mass."""
        return not any(excess for name, excess in self.excesses.items() if name != "mass")

    @property
    def is_within_limits(self) -> bool:
        """Whether it keeps to every limit."""
        return not any(self.excesses.values())


@dataclass(frozen=True)
class Scorer:
    """Scores designs on the same episodes as each other, and as the wearer with no device."""

    space: Space
    trained: Trained
    """The `assisted` pair that has practised the designs, and the `unassisted` walker that has practised as long."""

    def score(self, candidates: Sequence[Candidate], episodes: int, stream: Stream) -> list[Scored]:
        """Walk each design, give it the battery that it turns out to need, and return how it then walks."""
        with threadpool_limits(1):
            control = self._tally(self.trained, "unassisted", 1, episodes, stream)
            drawn_w = [scored.power_w for scored in self._against(control, candidates, episodes, stream)]
            return self._against(control, list(map(self._sized, candidates, drawn_w)), episodes, stream)

    def walk(self, candidates: Sequence[Candidate], episodes: int, stream: Stream) -> list[Scored]:
        """Return how each design walks as it stands, over so many episodes of this random stream."""
        control = self._tally(self.trained, "unassisted", 1, episodes, stream)
        return self._against(control, candidates, episodes, stream)

    def _against(self, control: Tally, candidates: Sequence[Candidate], episodes: int, stream: Stream) -> list[Scored]:
        """Return how each design walks beside the wearer with no device, who has walked the same episodes."""
        setup = replace(self.trained.setup, variants=tuple(candidate.as_practised for candidate in candidates))
        walked = self._tally(replace(self.trained, setup=setup), "assisted", len(candidates), episodes, stream)
        return [
            self._scored(candidate, walked, slice(index, None, len(candidates)), control)
            for index, candidate in enumerate(candidates)
        ]

    @staticmethod
    def _tally(trained: Trained, condition: str, designs: int, episodes: int, stream: Stream) -> Tally:
        seconds = trained.setup.judged_s
        env = trained.make_env(condition, designs * episodes, stream, seconds, measured=False)
        env.repeat_episodes([env.bodies.everyone[index::designs] for index in range(designs)])
        return tally(env, seconds, measured_part(trained.setup))

    def _sized(self, candidate: Candidate, drawn_w: float) -> Candidate:
        if not candidate.device.motors or math.isnan(drawn_w):
            return candidate
        return self.space.with_battery_for(candidate, BATTERY_RESERVE * drawn_w)

    def _scored(self, candidate: Candidate, walked: Tally, wearers: slice, control: Tally) -> Scored:
        limits, upright = self.space.brief.limits, walked.upright[wearers]
        in_both = upright & control.upright
        net_ratio = _mean(walked.net_w_kg[wearers], in_both) / _mean(control.net_w_kg, in_both)
        speed_ratio = _mean(walked.speed_m_s[wearers], in_both) / _mean(control.speed_m_s, in_both)
        heat_percent = 100 * max(_mean(heat, upright) for heat in walked.heat_share[wearers].T)
        power_w = _mean(walked.electrical_w[wearers], upright)
        least_upright = max(min(STAYS_UP, control.upright.mean()), 1 / len(upright))
        shares_of_limits = {
            "mass": round(candidate.device.mass_kg, 6) / limits.most_kg,
            "heat": heat_percent / limits.heat_percent,
            "battery": power_w / candidate.device.allowed_power_w,
            "falls": 1 + least_upright - upright.mean(),
        }
        return Scored(
            candidate=candidate,
            upright=float(upright.mean()),
            net_w_kg=_mean(walked.net_w_kg[wearers], upright),
            saving_percent=float(saving_percent(100 * (net_ratio - 1), 100 * (speed_ratio - 1))),
            heat_percent=heat_percent,
            power_w=power_w,
            excesses={name: max(0.0, round(float(share) - 1, 9)) for name, share in shares_of_limits.items()},
        )


def _mean(values: np.ndarray, kept: np.ndarray) -> float:
    return float(values[kept].mean()) if kept.any() else math.nan
