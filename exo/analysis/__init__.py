"""Gait figures and statistics, worked out from recordings alone.

A recording is the table that `run.recording(condition)` returns. It has a row for each instant of each episode of one
condition, such as `assisted`, and its metadata in `attrs`. Most functions here take a recording and return a table.
`saving_by_muscle` and `by_patient` take the run instead, and `size_motor` takes arrays.

A function that also takes `cycles` analyses only those rows of the table that `find_cycles` returns. Without that
argument, it analyses every cycle.
"""

from exo.analysis.cycles import find_cycles, mean_cycle, normalise
from exo.analysis.events import gait_events
from exo.analysis.falls import diagnose_falls
from exo.analysis.kinematics import gait_profile, range_of_motion, tracking_errors
from exo.analysis.kinetics import joint_kinetics, with_powers
from exo.analysis.muscles import co_contraction, group_activity, muscle_activity
from exo.analysis.outcomes import clinical_outcomes
from exo.analysis.patients import by_patient
from exo.analysis.peaks import peak_loads
from exo.analysis.saving import saving_by_muscle, with_leg_costs
from exo.analysis.signs import clinical_signs
from exo.analysis.sizing import motor_sizing, size_motor
from exo.analysis.steady import NothingToAnalyse
from exo.analysis.strides import spatiotemporal, stride_table

__all__ = [
    "NothingToAnalyse",
    "by_patient",
    "clinical_outcomes",
    "clinical_signs",
    "co_contraction",
    "diagnose_falls",
    "find_cycles",
    "gait_events",
    "gait_profile",
    "group_activity",
    "joint_kinetics",
    "mean_cycle",
    "motor_sizing",
    "muscle_activity",
    "normalise",
    "peak_loads",
    "range_of_motion",
    "saving_by_muscle",
    "size_motor",
    "spatiotemporal",
    "stride_table",
    "tracking_errors",
    "with_leg_costs",
    "with_powers",
]
