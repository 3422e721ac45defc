"""What a result can be of, and each episode's figure for a measure of gait."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from exo.analysis import NothingToAnalyse, clinical_signs, find_cycles, spatiotemporal
from exo.analysis.strides import symmetry_index

Side = Literal["both", "left", "right", "asymmetry"]
"""The mean of the legs, one of them, or their difference in per cent of their mean."""
NET_POWER, NET_COST, CADENCE = "net_power", "net_cost", "cadence_steps_min"
OF_ENERGY = {NET_POWER: ("net power", "W/kg"), NET_COST: ("net cost", "J/kg/m")}
OF_GAIT = {
    CADENCE: ("cadence", "steps/min"),
    "step_length_m": ("step length", "m"),
    "step_width_m": ("step width", "m"),
    "stance_percent": ("stance", "% of the cycle"),
    "double_support_percent": ("double support", "% of the cycle"),
    "stance_dorsiflexion_deg": ("peak dorsiflexion", "deg"),
    "mid_swing_dorsiflexion_deg": ("swing dorsiflexion", "deg"),
    "loading_knee_flexion_deg": ("loading knee flexion", "deg"),
    "swing_knee_flexion_deg": ("swing knee flexion", "deg"),
    "toe_clearance_m": ("toe clearance", "m"),
    "hip_hiking_m": ("hip hiking", "m"),
    "circumduction_m": ("circumduction", "m"),
    "ankle_power_w_kg": ("peak ankle power", "W/kg"),
    "push_off_work_j_kg": ("push-off work", "J/kg"),
    "propulsive_impulse_n_s": ("propulsion", "N s"),
    "propulsion_percent": ("share of propulsion", "% of both legs'"),
}
MEASURES = OF_ENERGY | OF_GAIT
"""Each one's words and unit. Those of gait are rows of `spatiotemporal` and `clinical_signs`."""


class Measure(NamedTuple):
    name: str
    side: Side = "both"

    @property
    def of_gait(self) -> bool:
        return self.name in OF_GAIT

    @property
    def words(self) -> str:
        """Also its column in a table of episodes."""
        words = MEASURES[self.name][0]
        return {"both": words, "asymmetry": f"{words} asymmetry"}.get(self.side, f"{self.side} {words}")

    @property
    def unit(self) -> str:
        return "% of the legs' mean" if self.side == "asymmetry" else MEASURES[self.name][1]


def gait_figures(recording: pd.DataFrame, measures: Collection[Measure]) -> pd.DataFrame:
    """A row an episode, and a column a measure. An episode that fell, or in which a leg never stepped, is left out."""
    rows = {}
    for episode, own in recording.groupby("episode"):
        own.attrs = recording.attrs
        try:
            cycles = find_cycles(own)
            legs = spatiotemporal(own, cycles)
            if any(measure.name not in legs.index for measure in measures):
                legs = pd.concat([legs, clinical_signs(own, cycles).drop(legs.index, errors="ignore")])
        except NothingToAnalyse:
            continue
        legs["both"] = (legs["left"] + legs["right"]) / 2
        legs["asymmetry"] = np.abs(symmetry_index(legs["left"], legs["right"]))
        rows[episode] = [legs.at[measure.name, measure.side] for measure in measures]
    return pd.DataFrame(list(rows.values()), list(rows), [measure.words for measure in measures], float)
