"""Find whether a walker walks like a person: set its mean gait cycle against normal ranges and one measured trial.

A measure is one number, such as the cadence or the first peak of the vertical force. `data/normal_ranges.toml` lists
the measures, with the normal range of each and the target that a walker should meet. A curve is a quantity over the
gait cycle, from 0 to 100%.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from exo.analysis import find_cycles, spatiotemporal, with_powers
from exo.analysis.arithmetic import correlation, rms
from exo.analysis.cycles import PERCENT, mean_and_sd, side_cycles, stack_cycles
from exo.analysis.events import GRAVITY
from exo.analysis.steady import SIDES, names_under
from exo.errors import ExoError
from exo.evaluation.validation.emg import SITES, muscles_under
from exo.evaluation.validation.mean_gait import compare_mean_gait, holds_mean_curves
from exo.evaluation.validation.trial import coordinates_of_leg, read_trial
from exo.files import asset_folder, read_toml
from exo.recording.run import Run, load_run

PROMINENCE = 0.05
"""How far a hump must stand above the dips beside it to count as a peak, in body weights or Nm/kg."""
LOWEST_PEAK_SHARE = 0.1
"""A hump below this share of its curve's highest point, such as a ripple in swing, is not a peak."""
CORRELATED_CURVES = {
    "force_r": "grf.vertical",
    "hip_moment_r": "moment.hip_flexion",
    "knee_moment_r": "moment.knee_angle",
    "ankle_moment_r": "moment.ankle_angle",
}
"""For each measure that is Pearson's r between the walker and the person, the curve that it compares."""


@dataclass(frozen=True)
class Validation:
    """How one condition of a run compares with normal ranges, and with a person if a trial was given."""

    condition: str
    """The name of the condition, such as `healthy`."""
    measures: pd.DataFrame
    """A row for each measure: its `label`, `unit`, `walker`, `person`, `normal_low`, `normal_high`, `target_low`,
    `target_high`, and whether the target was `met`, which is missing where that cannot be judged."""
    agreement: pd.DataFrame
    """A row for each curve that both have: Pearson's `r`, and the `rms` difference in its unit, or NaN for EMG."""
    walker: pd.DataFrame
    """The walker's mean curves over 0 to 100%, with both legs pooled. Names and units are those of `Trial.curves`.
    Against a person's mean curves, each leg has its own, and its name ends in its side."""
    walker_sd: pd.DataFrame
    """The standard deviations of those curves over the cycles."""
    person: pd.DataFrame
    """The person's mean curves. Without a trial it has no columns."""
    notes: list[str]
    """Sentences on what was compared, and on what was assumed or left out."""


def validate_run(
    run: Run | str | os.PathLike[str], trial: str | os.PathLike[str] | None = None, condition: str | None = None
) -> Validation:
    """Compare one condition of a run with normal ranges, and with a person's measured trial.

    Both legs are pooled, and moments are net, as inverse dynamics gives them. Averaging smooths a curve, so the
    vertical force's peaks are also counted stride by stride. EMG is compared with activation, with no shift in time,
    and a muscle that the walker never uses counts as r = 0.

    Args:
        run: A run, or its folder.
        trial: A folder of OpenSim files, as `read_trial` takes it; or mean curves over the cycle, as `--reference`
            takes them, which are compared leg by leg. Without one, a run that started from a patient's own gait is
            set against that, and any other against the normal ranges alone.
        condition: The condition to compare. By default it is `healthy`, or the run's only condition. For mean curves
            it is `unassisted`, if the run has that.
    """
    if not isinstance(run, Run):
        run = load_run(run)
    path = None if trial is None else Path(trial).expanduser()
    has_mean_curves = holds_mean_curves(path) if path else "measured" in run.metadata(run.conditions[-1])
    if not condition and has_mean_curves and "unassisted" in run.conditions:
        condition = "unassisted"
    elif not condition:
        condition = run.conditions[0] if len(run.conditions) == 1 else "healthy"
    recording = run.recording(condition)
    if activity := recording.attrs.get("activity"):
        raise ExoError(f"{run.folder} is of {activity}, and all that there is to compare with is level walking.")
    measured = read_trial(path) if path and not has_mean_curves else None

    cycles_by_curve = _walker_cycles(recording)
    walker, walker_sd = _mean_curves(cycles_by_curve)
    vertical_forces = cycles_by_curve["grf.vertical"]
    timing = spatiotemporal(recording)["mean"]
    walker_measures = _peak_measures(walker, timing["stance_percent"]) | {
        "speed": timing["speed_m_s"],
        "cadence": timing["cadence_steps_min"],
        "stance": timing["stance_percent"],
        "double_support": timing["double_support_percent"],
        "cost_of_transport": run.summary["conditions"][condition]["cost_of_transport"],
        "force_peaks_each": np.median([_count_peaks(stride) for stride in vertical_forces]),
    }

    notes = [f"The walker: {len(vertical_forces)} cycles of {condition}, both legs pooled."]
    if measured:
        person = measured.curves
        person_measures = measured.measures | _peak_measures(person, measured.measures["stance"])
        notes += measured.notes
        notes += [f"{name} is left out: the walker has no match." for name in person if name not in walker]
    else:
        person = walker[[]]
        person_measures = {}

    if has_mean_curves:
        person, walker, walker_sd, of_curves = compare_mean_gait(run, condition, path)
        notes = [f"The walker: {len(vertical_forces)} cycles of {condition}. Each leg has its own curves.", *of_curves]

    agreement = _agreement(walker, person)
    for measure, curve in CORRELATED_CURVES.items():
        walker_measures[measure] = agreement["r"].reindex([curve, f"{curve}_l", f"{curve}_r"]).mean()
    walker_measures["emg_r"] = agreement["r"].filter(like="emg.").mean()
    measures = _against_ranges(walker_measures, person_measures)
    return Validation(condition, measures, agreement, walker, walker_sd, person, notes)


def _walker_cycles(recording: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return each of the walker's curves by name, with shape (cycles of both legs, 101)."""
    cycles = find_cycles(recording)
    recording = with_powers(recording)
    legs_by_curve: dict[str, list[np.ndarray]] = {}
    for side in SIDES:
        leg_cycles = side_cycles(cycles, side)
        for name, (columns, divisor) in _curve_sources(recording, side).items():
            if columns and columns[0] in recording:
                curves = stack_cycles(recording, columns, leg_cycles).mean(-1) / divisor
                legs_by_curve.setdefault(name, []).append(curves)
    return {name: np.concatenate(legs) for name, legs in legs_by_curve.items()}


def _curve_sources(recording: pd.DataFrame, side: str) -> dict[str, tuple[list[str], float]]:
    """Return, for each curve of one leg, the columns that it is the mean of, and what to divide that mean by."""
    weight = recording.attrs["mass_kg"] * GRAVITY
    sources = {f"grf.{axis}": ([f"grf.{axis}_{side}"], weight) for axis in ("vertical", "forward")}
    for joint, (coordinate, sign) in coordinates_of_leg(side).items():
        sources[f"moment.{joint}"] = ([f"net_torque.{coordinate}"], sign * recording.attrs["body_mass_kg"])
        sources[f"angle.{joint}"] = ([f"angle.{coordinate}"], sign)
    muscles = names_under(recording, "activation")
    for site in SITES:
        sources[f"emg.{site}"] = ([f"activation.{muscle}" for muscle in muscles_under(site, side, muscles)], 1)
    return sources


def _mean_curves(cycles_by_curve: dict[str, np.ndarray]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the means and the standard deviations over the cycles, each as a table with a column for each curve."""
    means = {}
    deviations = {}
    for name, cycles in cycles_by_curve.items():
        means[name], deviations[name] = mean_and_sd(cycles)
    percent = pd.Index(PERCENT, name="percent")
    return pd.DataFrame(means, percent), pd.DataFrame(deviations, percent)


def _peak_measures(curves: pd.DataFrame, stance_percent: float) -> dict[str, float]:
    """Return the measures that describe the peaks of one mean cycle. They are taken alike for walker and person."""
    force = curves["grf.vertical"].to_numpy()
    mid_stance = round(stance_percent / 2)
    measures = {
        "force_peaks": _count_peaks(force),
        "force_first_peak": force[: mid_stance + 1].max(),
        "force_second_peak": force[mid_stance:].max(),
    }
    if "moment.ankle_angle" in curves:
        plantarflexion = -curves["moment.ankle_angle"].to_numpy()
        measures["push_off_peaks"] = _count_peaks(plantarflexion)
        measures["push_off"] = plantarflexion[mid_stance:].max()
    if "moment.hip_flexion" in curves:
        measures["hip_extension_moment"] = -curves["moment.hip_flexion"].min()
        measures["hip_flexion_moment"] = curves["moment.hip_flexion"].max()
    if "moment.knee_angle" in curves:
        measures["knee_extension_moment"] = -curves["moment.knee_angle"].min()
    return measures


def _count_peaks(curve: np.ndarray) -> int:
    peaks, _ = find_peaks(curve, height=LOWEST_PEAK_SHARE * curve.max(), prominence=PROMINENCE)
    return len(peaks)


def _agreement(walker: pd.DataFrame, person: pd.DataFrame) -> pd.DataFrame:
    """Return the table of `Validation.agreement`, from the two sets of mean curves."""
    rows = {}
    for name in walker.columns.intersection(person.columns):
        simulated = walker[name].to_numpy()
        measured = person[name].to_numpy()
        # A silent muscle counts as no agreement: leaving it out would raise the mean.
        r = np.nan_to_num(correlation(simulated, measured))
        # EMG has no unit in common with activation.
        difference = np.nan if name.startswith("emg.") else rms(simulated - measured)
        rows[name] = (r, difference)
    return pd.DataFrame(rows.values(), index=pd.Index(rows, dtype=str, name="curve"), columns=["r", "rms"], dtype=float)


def _against_ranges(walker: dict[str, float], person: dict[str, float]) -> pd.DataFrame:
    """Return the table of `Validation.measures`, from the walker's and the person's measures by name."""
    rows = {}
    for name, definition in read_toml(asset_folder("data") / "normal_ranges.toml")["measures"].items():
        row = {
            "label": definition["label"],
            "unit": definition.get("unit", ""),
            "walker": walker.get(name),
            "person": person.get(name),
        }
        for kind in ("normal", "target"):
            row[f"{kind}_low"], row[f"{kind}_high"] = definition.get(kind, (np.nan, np.nan))
        rows[name] = row
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("measure")
    table = table.astype({"walker": float, "person": float})
    met = table["walker"].between(table["target_low"], table["target_high"]).astype("boolean")
    cannot_be_judged = table["walker"].isna() | table["target_low"].isna()
    return table.assign(met=met.mask(cannot_be_judged))
