"""The measures that a study's targets can name. Each gives one figure of a walk, or one for each leg."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from exo.analysis import clinical_signs, find_cycles, range_of_motion, spatiotemporal
from exo.analysis.comparison import NET, NET_BY_MODEL
from exo.analysis.peaks import peak_loads, seconds_to_rise
from exo.analysis.steady import SIDES, names_under, steady_mask
from exo.analysis.strides import symmetry_index
from exo.body.body import sideless
from exo.motion.preparing.figure import Figure
from exo.recording.run import Run
from exo.setup.setup import Setup
from exo.studies import gait_shape, measured_gait

Side = Literal["both", "left", "right", "asymmetry"]
"""The mean of the legs, one of them, or the size of their difference in per cent of their mean."""
NET_POWER = "net_power"
NET_COST = "net_cost"
CADENCE = "cadence_steps_min"
ENERGY_MEASURES = (NET_POWER, NET_COST)
"""The measures whose changes the scorecard counts as changes in energy."""


@dataclass(frozen=True)
class Walk:
    """The episodes of one evaluation: of one case, condition and training seed."""

    episodes: pd.DataFrame
    """A row an episode, by its number, with the figures of `exo.analysis.episode_figures`."""
    folder: Path = Path()
    """The evaluation's folder, which holds its recording if a measure needs that."""
    condition: str = ""
    setup: Setup | None = None
    samples: int = 0
    """The training that the study gave this condition's walker."""
    measured: Mapping[str, Any] = field(default_factory=dict)
    """People's measured gait, by the names of `measured_gait.READERS`."""

    @cached_property
    def recording(self) -> pd.DataFrame:
        """The recorded rows of these episodes."""
        rows = Run(self.folder).recording(self.condition)
        return rows[rows.episode.isin(self.episodes.index)]


@dataclass(frozen=True)
class Measure:
    """One thing that can be measured of a walk."""

    words: str
    unit: str
    of: Callable[[Walk], Any]
    """Returns its figure, or if it `has_sides`, a mapping from each `Side` to that side's."""
    has_sides: bool = False
    needs_recording: bool = True
    """If not, the table of episodes is enough, and the recording is deleted."""
    counts_falls: bool = False
    """Whether it is over all episodes. Any other measure is over those that did not fall."""
    reads: str = ""
    """The name of the measured gait that it needs, if any."""
    detail: Callable[[Walk], str] | None = None
    """Returns a word on what was found, which goes in brackets after the check's name."""


def _of_episodes(
    words: str, unit: str, figure: Callable[[pd.DataFrame], pd.Series], counts_falls: bool = False
) -> Measure:
    """Return the measure that is the mean of a figure of each episode."""
    return Measure(
        words, unit, lambda walk: figure(walk.episodes).mean(), needs_recording=False, counts_falls=counts_falls
    )


def _of_recording(words: str, unit: str, figure: Callable[[pd.DataFrame], float]) -> Measure:
    return Measure(words, unit, lambda walk: figure(walk.recording))


def _by_side(left: float, right: float, both: float) -> dict[str, float]:
    asymmetry = abs(symmetry_index(pd.Series([left]), pd.Series([right])).item())
    return {"left": left, "right": right, "both": both, "asymmetry": asymmetry}


def _stride_figure(name: str, walk: Walk) -> dict[str, float]:
    row = spatiotemporal(walk.recording).loc[name]
    return _by_side(row["left"], row["right"], row["mean"])


def _clinical_sign(name: str, walk: Walk) -> dict[str, float]:
    row = clinical_signs(walk.recording).loc[name]
    return _by_side(row["left"], row["right"], (row["left"] + row["right"]) / 2)


def _peak(name: str, walk: Walk) -> dict[str, float]:
    row = peak_loads(walk.recording).loc[name]
    return _by_side(row["left"], row["right"], (row["left"] + row["right"]) / 2)


def _hip_and_knee_moment(walk: Walk) -> float:
    return _peak("hip_moment_nm_kg", walk)["both"] + _peak("knee_moment_nm_kg", walk)["both"]


def _push_off_power_w_kg(walk: Walk) -> float:
    """Return both ankles' push-off work in a second of walking."""
    work_a_step = _clinical_sign("push_off_work_j_kg", walk)["both"]
    return work_a_step * _stride_figure(CADENCE, walk)["both"] / 60


def _range_deg(coordinates: list[str], walk: Walk) -> float:
    return range_of_motion(walk.recording, find_cycles(walk.recording))["range_deg"][coordinates].mean()


def _knee_from_its_stop_deg(walk: Walk) -> float:
    """Return how near either knee comes to the limit of its extension."""
    assert walk.setup
    figure = Figure(walk.setup.model.body)
    stop_deg = np.degrees(figure.limits[figure.names.index("knee_angle_r"), 0])
    knees = walk.recording.loc[steady_mask(walk.recording), [f"angle.knee_angle_{side}" for side in SIDES]]
    return knees.min(axis=None) - stop_deg


def _shares_of_effort(walk: Walk) -> pd.Series:
    """Return the per cent of the squared activations that is in each left and right pair of muscles."""
    muscles = names_under(walk.recording, "activation")
    activations = walk.recording.loc[steady_mask(walk.recording), [f"activation.{name}" for name in muscles]]
    effort = (activations**2).mean()
    return 100 * effort.groupby([sideless(name) for name in muscles]).sum() / effort.sum()


def _angle_error_deg(joint: str, group: str, walk: Walk) -> float:
    return measured_gait.angle_error_deg(walk.recording, joint, walk.measured["angles"][group])


STRIDE_FIGURES = {
    CADENCE: ("cadence", "steps/min"),
    "step_length_m": ("step length", "m"),
    "step_width_m": ("step width", "m"),
    "stance_percent": ("stance", "% of the cycle"),
    "double_support_percent": ("double support", "% of the cycle"),
}
"""The words and the unit of each row of `exo.analysis.spatiotemporal` that is a measure."""
CLINICAL_SIGNS = {
    "stance_dorsiflexion_deg": ("peak dorsiflexion", "deg"),
    "stance_dorsiflexion_at_percent": ("time of peak dorsiflexion", "% of the cycle"),
    "mid_swing_dorsiflexion_deg": ("swing dorsiflexion", "deg"),
    "loading_knee_flexion_deg": ("loading knee flexion", "deg"),
    "swing_knee_flexion_deg": ("swing knee flexion", "deg"),
    "knee_extension_moment_nm": ("knee extension moment", "Nm"),
    "toe_clearance_m": ("toe clearance", "m"),
    "ankle_lift_m": ("ankle lift", "m"),
    "hip_hiking_m": ("hip hiking", "m"),
    "circumduction_m": ("circumduction", "m"),
    "pelvic_drop_deg": ("pelvic drop", "deg"),
    "foot_progression_deg": ("toe-out", "deg"),
    "trunk_lean_deg": ("trunk lean", "deg"),
    "ankle_power_w_kg": ("peak ankle power", "W/kg"),
    "push_off_work_j_kg": ("push-off work", "J/kg"),
    "propulsive_impulse_n_s": ("propulsion", "N s"),
    "propulsion_percent": ("share of propulsion", "% of both legs'"),
}
"""The same, of `exo.analysis.clinical_signs`."""
PEAKS = {
    "hip_bw": ("peak hip load", "body weights"),
    "knee_bw": ("peak knee load", "body weights"),
    "knee_medial_bw": ("peak medial knee load", "body weights"),
    "ankle_bw": ("peak ankle load", "body weights"),
    "knee_adduction_nm_kg": ("peak knee adduction moment", "Nm/kg"),
    "knee_moment_nm_kg": ("peak knee moment", "Nm/kg"),
    "knee_flexion_deg": ("peak knee flexion", "deg"),
}
"""The same, of `exo.analysis.peak_loads`."""
UMBERGER = NET_BY_MODEL["umberger"]
BY_UMBERGER = {
    NET_POWER: _of_episodes("net power", "W/kg", lambda episodes: episodes[UMBERGER]),
    NET_COST: _of_episodes("net cost", "J/kg/m", lambda episodes: episodes[UMBERGER] / episodes.speed_m_s),
}
"""The measures of energy as Umberger's model gives them. The table of checks has these beside the run's own."""
MEASURES = {
    NET_POWER: _of_episodes("net power", "W/kg", lambda episodes: episodes[NET]),
    NET_COST: _of_episodes("net cost", "J/kg/m", lambda episodes: episodes[NET] / episodes.speed_m_s),
    "gross_cost": _of_episodes("gross cost", "J/kg/m", lambda episodes: episodes.cost_of_transport),
    "effort": _of_episodes("effort", "activation²", lambda episodes: episodes.effort),
    "upright": _of_episodes("upright", "% of episodes", lambda episodes: 100 * episodes.upright, counts_falls=True),
    "rms_torque_nm": Measure(
        "RMS torque", "Nm", lambda walk: np.sqrt((walk.episodes.rms_torque_nm**2).mean()), needs_recording=False
    ),
    **{name: Measure(*label, partial(_stride_figure, name), has_sides=True) for name, label in STRIDE_FIGURES.items()},
    **{name: Measure(*label, partial(_clinical_sign, name), has_sides=True) for name, label in CLINICAL_SIGNS.items()},
    **{name: Measure(*label, partial(_peak, name), has_sides=True) for name, label in PEAKS.items()},
    "rise_s": _of_recording("time to rise", "s", seconds_to_rise),
    "hip_and_knee_moment_nm_kg": Measure("peak hip and knee moments together", "Nm/kg", _hip_and_knee_moment),
    "gross_power": _of_episodes(
        "gross power", "W/kg", lambda episodes: episodes.cost_of_transport * episodes.speed_m_s
    ),
    "push_off_power_w_kg": Measure("mean push-off power", "W/kg", _push_off_power_w_kg),
    "hip_adduction_range_deg": Measure(
        "range of hip adduction", "deg", partial(_range_deg, ["hip_adduction_r", "hip_adduction_l"])
    ),
    "pelvic_list_range_deg": Measure("range of pelvic list", "deg", partial(_range_deg, ["pelvis_list"])),
    "hip_rotation_range_deg": Measure(
        "range of hip rotation", "deg", partial(_range_deg, ["hip_rotation_r", "hip_rotation_l"])
    ),
    "pelvic_rotation_range_deg": Measure("range of pelvic rotation", "deg", partial(_range_deg, ["pelvis_rotation"])),
    "mid_stance_knee_deg": _of_recording("knee flexion in mid-stance", "deg", gait_shape.mid_stance_knee_deg),
    "dorsiflexor_moment_nm_kg": _of_recording("dorsiflexor moment", "Nm/kg", gait_shape.dorsiflexor_moment_nm_kg),
    "force_valley": _of_recording("valley of the vertical force", "body weights", gait_shape.force_valley),
    "lower_force_peak": _of_recording("lower peak of the vertical force", "body weights", gait_shape.lower_force_peak),
    "knee_from_stop_deg": Measure("knee's nearest to its stop", "deg", _knee_from_its_stop_deg),
    "largest_effort_percent": Measure(
        "largest share of effort",
        "% of effort",
        lambda walk: _shares_of_effort(walk).max(),
        detail=lambda walk: str(_shares_of_effort(walk).idxmax()),
    ),
    **{
        f"{joint}_error_{group.lower()}_deg": Measure(
            f"{joint} angle's error", "deg RMS", partial(_angle_error_deg, joint, group), reads="angles"
        )
        for joint in measured_gait.SCHWARTZ_CURVES
        for group in measured_gait.SCHWARTZ_GROUPS
    },
    "child_error_deg": Measure(
        "error from the child's angles",
        "deg RMS",
        lambda walk: measured_gait.child_error_deg(walk.recording, walk.measured["child"]),
        reads="child",
    ),
    "emg_r": Measure(
        "agreement with EMG",
        "mean r",
        lambda walk: measured_gait.emg_correlation(Run(walk.folder), walk.condition, walk.measured["trial"]),
        reads="trial",
    ),
}
"""Every measure, by the name that a target gives."""
