"""Reduce one condition's recording to the curves and tables that a report shows.

A gait cycle runs from one heel strike of a foot to its next. A curve "over the cycle" is the mean of all the cycles,
each stretched to run from 0 to 100%.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from exo import analysis
from exo.analysis.cycles import PERCENT, mean_and_sd, side_cycles, stack_cycles
from exo.analysis.events import GRAVITY
from exo.analysis.excerpt import Excerpt
from exo.analysis.steady import SIDES, NothingToAnalyse, leg_of
from exo.parallel import side_by_side
from exo.recording.run import Run
from exo.viz.impairment import weak_sides
from exo.viz.labels import counted
from exo.viz.style import COLOURS, LABELS

CURVE_PREFIXES = (
    "angle.",
    "reference.",
    "group.",
    "cost.",
    "motor_torque.",
    "motor_speed.",
    "muscle_torque.",
    "exo_torque.",
    "net_torque.",
    "muscle_power.",
    "exo_power.",
    "net_power.",
    "grf.",
    "contact_force.",
)
"""A recording's column becomes a curve if its name starts with one of these."""
COLUMN_PATTERN = r"^(?!(force|reward|speed|exo_command|exo_request|push)\.)"
"""A regular expression for the columns that are read. No figure or table uses the others."""
RECORDING_ANALYSES = (analysis.tracking_errors, analysis.group_activity, analysis.co_contraction)
"""The analyses that make a table from a recording alone."""
CYCLE_ANALYSES = (analysis.spatiotemporal, analysis.range_of_motion, analysis.gait_profile, analysis.clinical_signs)
"""The analyses that make a table from a recording and its gait cycles."""


@dataclass(frozen=True)
class Curve:
    """One column of a recording, ready to plot. The three arrays have the shape (points,)."""

    x: np.ndarray
    """The per cent of the gait cycle, or the time in seconds."""
    mean: np.ndarray
    """The mean over the cycles, or the value in a single episode, in the recording's unit."""
    sd: np.ndarray
    """The standard deviation over the cycles. It is zero for a single episode."""


@dataclass
class Gait:
    """The curves and tables of one condition, with the label and the colour to draw them in."""

    label: str
    """The name in legends and in the headings of tables."""
    colour: str
    """The colour of its lines, as a hex string."""
    as_band: bool
    """Whether it is drawn as a shaded band behind the other conditions, instead of as a line."""
    metadata: dict[str, Any]
    """The recording's metadata."""
    over_cycle: dict[str, Curve] = field(default_factory=dict)
    """Each column's curve over the gait cycle. It is empty if the recording has no whole cycle."""
    over_time: dict[str, Curve] = field(default_factory=dict)
    """Each column's curve against time, in the longest episode."""
    toe_off: dict[str, float] = field(default_factory=dict)
    """When the foot of each side, `l` and `r`, leaves the ground, in per cent of its cycle."""
    cycles: int = 0
    """How many gait cycles were found, counting both legs."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The table of each analysis that could be made, by the name of the analysis function."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the reader on what was left out, and why."""
    weak: dict[str, str] = field(default_factory=dict)
    """The impaired sides, `l` or `r`, each with its word: "weak", "weaker" or "affected"."""

    def divisor(self, unit: str) -> float:
        """Return the number to divide a recorded value by, to show it in this unit.

        For `BW` it is the weight in N of the body and all that it wears. For `body weights` it is that of the body
        alone, and for a unit per kg its mass. For any other unit it is 1.
        """
        if unit == "BW":
            return self.metadata["mass_kg"] * GRAVITY
        if unit == "body weights":
            return self.metadata["body_mass_kg"] * GRAVITY
        if unit.endswith("/kg"):
            return self.metadata["body_mass_kg"]
        return 1.0


def read_gaits(run: Run, conditions: Sequence[str] | None = None, cores: int = 1) -> dict[str, Gait]:
    """Return the gait of each condition, in its usual label and colour.

    Args:
        run: The run to read.
        conditions: The conditions to read, or None for all. If there are several, `healthy` is drawn as a band.
        cores: How many processes may read at once.
    """
    readers = gait_readers(run, conditions or run.conditions)
    return dict(zip(readers, side_by_side(list(readers.values()), cores), strict=True))


def gait_readers(run: Run, conditions: Sequence[str]) -> dict[str, Callable[[], Gait]]:
    """Return, for each condition, a function that reads its gait as `read_gaits` gives it."""
    readers: dict[str, Callable[[], Gait]] = {}
    for condition in conditions:
        run.recording_path(condition)  # Raises an error if the run lacks this condition.
        as_band = condition == "healthy" and len(conditions) > 1
        readers[condition] = partial(read_gait, run, condition, LABELS[condition], COLOURS[condition], as_band)
    return readers


def read_gait(run: Run, condition: str, label: str, colour: str, as_band: bool = False) -> Gait:
    """Return the gait of one condition, to be drawn with this label and colour.

    A recording with no steady walking is no error. Its gait has curves against time only, and a note that says why.
    """
    gait = Gait(label, colour, as_band, run.metadata(condition), weak=weak_sides(run, condition))
    excerpt = Excerpt(gait.metadata, _needed_columns)
    if not excerpt.whole:
        gait.notes.append(
            f"The curves and gait tables are of the first {excerpt.seconds:g} s of the first "
            f"{counted(excerpt.episodes, 'episode')}. The verdict and the outcome are of everything."
        )
    recording = analysis.with_powers(excerpt.read(run.recording_path(condition), COLUMN_PATTERN))
    columns = [column for column in recording if column.startswith(CURVE_PREFIXES)]
    gait.over_time = _longest_episode_curves(recording, columns)
    try:
        gait.tables |= {analyse.__name__: analyse(recording) for analyse in RECORDING_ANALYSES}
        if gait.metadata.get("motors"):
            gait.tables["motor_sizing"] = _motor_sizing(recording, gait.metadata["motors"])
        cycles = analysis.find_cycles(recording)
        gait.tables |= {analyse.__name__: analyse(recording, cycles) for analyse in CYCLE_ANALYSES}
    except NothingToAnalyse as reason:
        gait.notes.append(str(reason))
        return gait
    gait.cycles = len(cycles)
    for side, side_name in SIDES.items():
        leg_columns = [column for column in columns if leg_of(column) == side]
        mean, sd = mean_and_sd(stack_cycles(recording, leg_columns, side_cycles(cycles, side)))
        for index, column in enumerate(leg_columns):
            gait.over_cycle[column] = Curve(PERCENT, mean[:, index], sd[:, index])
        gait.toe_off[side] = gait.tables["spatiotemporal"].loc["stance_percent", side_name]
    return gait


def _needed_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with each leg's total cost in place of its muscles' costs, to save memory."""
    rows = analysis.with_leg_costs(rows)
    return rows.loc[:, ~rows.columns.str.startswith(("activation.", "metabolic."))]


def _motor_sizing(excerpt: pd.DataFrame, motors: dict[str, Any]) -> pd.DataFrame:
    """Return the table of `motor_sizing` for an excerpt, whose own metadata does not describe the motors."""
    rows = excerpt.filter(regex=r"^(episode|time)$|^(motor_torque|motor_speed|strap_power)\.")
    rows.attrs["motors"] = motors
    return analysis.motor_sizing(rows)


def _longest_episode_curves(recording: pd.DataFrame, columns: list[str]) -> dict[str, Curve]:
    """Return each column against time, in the episode that has the most rows."""
    episode = recording[recording["episode"] == recording["episode"].mode()[0]]
    time = episode["time"].to_numpy()
    values = episode[columns].to_numpy()
    return {column: Curve(time, values[:, index], np.zeros_like(time)) for index, column in enumerate(columns)}
