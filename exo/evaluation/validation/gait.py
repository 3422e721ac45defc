"""Does the walker walk like a person? Its mean gait cycle against normal ranges and against one measured trial."""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from exo.analysis import find_cycles, spatiotemporal, with_powers
from exo.analysis.cycles import PERCENT, mean_and_sd, side_cycles, stack_cycles
from exo.analysis.events import GRAVITY
from exo.analysis.kinematics import correlation
from exo.analysis.steady import SIDES, names_under
from exo.evaluation.validation.emg import SITES, muscles_under
from exo.evaluation.validation.trial import read_trial, seen_from
from exo.files import asset_folder, read_toml
from exo.recording.run import Run, load_run

PROMINENCE = 0.05
"""How far a hump must stand above the dips beside it to count as a peak, in body weights or Nm/kg."""
CORRELATIONS = {
    "force_r": "grf.vertical",
    "hip_moment_r": "moment.hip_flexion",
    "knee_moment_r": "moment.knee_angle",
    "ankle_moment_r": "moment.ankle_angle",
}


@dataclass(frozen=True)
class Validation:
    condition: str
    measures: pd.DataFrame
    """A row a measure: `label`, `unit`, `walker`, `person`, the `normal` and `target` ranges' ends, and `met`."""
    agreement: pd.DataFrame
    """A row for each curve that both have: `r`, and `rms` difference in the curve's unit (none for EMG)."""
    walker: pd.DataFrame
    """Mean curves over 0 to 100%, both legs pooled, named as `Trial.curves` names them."""
    walker_sd: pd.DataFrame
    person: pd.DataFrame
    """Without a trial it has no columns."""
    notes: list[str]


def validate_run(
    run: Run | str | os.PathLike[str], trial: str | os.PathLike[str] | None = None, condition: str | None = None
) -> Validation:
    """Compare one condition of a run (`healthy`, or its only one) with normal ranges and the trial in a folder.

    Both legs are pooled, and moments are net, as inverse dynamics gives them. Averaging smooths a curve, so the
    vertical force's peaks are also counted stride by stride. EMG is compared with activation, with no shift in time,
    and a muscle that the walker never uses counts as r = 0.
    """
    run = run if isinstance(run, Run) else load_run(run)
    condition = condition or (run.conditions[0] if len(run.conditions) == 1 else "healthy")
    recording = run.recording(condition)
    measured = None if trial is None else read_trial(trial)
    stacks = _walker_cycles(recording)
    curves, percent = {name: mean_and_sd(stack) for name, stack in stacks.items()}, pd.Index(PERCENT, name="percent")
    walker, walker_sd = (pd.DataFrame({name: both[part] for name, both in curves.items()}, percent) for part in (0, 1))
    timing = spatiotemporal(recording)["mean"]
    ours = _shape(walker, timing["stance_percent"]) | {
        "speed": timing["speed_m_s"],
        "cadence": timing["cadence_steps_min"],
        "stance": timing["stance_percent"],
        "double_support": timing["double_support_percent"],
        "cost_of_transport": run.summary["conditions"][condition]["cost_of_transport"],
        "force_peaks_each": np.median([_count_peaks(stride) for stride in stacks["grf.vertical"]]),
    }
    notes = [f"The walker: {len(stacks['grf.vertical'])} cycles of {condition}, both legs pooled."]
    person, theirs = walker[[]], {}
    if measured:
        person, theirs = measured.curves, measured.measures | _shape(measured.curves, measured.measures["stance"])
        notes += measured.notes
        notes += [f"{name} is left out: the walker has no match." for name in person if name not in walker]
    agreement = _agreement(walker, person)
    ours |= {key: agreement["r"].get(curve) for key, curve in CORRELATIONS.items()}
    ours["emg_r"] = agreement["r"].filter(like="emg.").mean()
    return Validation(condition, _against_ranges(ours, theirs), agreement, walker, walker_sd, person, notes)


def _walker_cycles(recording: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each curve, a row a cycle of either leg."""
    recording, cycles = with_powers(recording), find_cycles(recording)
    about, muscles = recording.attrs, names_under(recording, "activation")
    stacks: dict[str, list[np.ndarray]] = {}
    for side in SIDES:
        own = side_cycles(cycles, side)
        sources = {f"grf.{x}": ([f"grf.{x}_{side}"], about["mass_kg"] * GRAVITY) for x in ("vertical", "forward")}
        for joint, (name, sign) in seen_from(side).items():
            sources[f"moment.{joint}"] = [f"net_torque.{name}"], sign * about["body_mass_kg"]
            sources[f"angle.{joint}"] = [f"angle.{name}"], sign
        for site in SITES:
            sources[f"emg.{site}"] = [f"activation.{name}" for name in muscles_under(site, side, muscles)], 1
        for name, (columns, scale) in sources.items():
            if columns and columns[0] in recording:
                stacks.setdefault(name, []).append(stack_cycles(recording, columns, own).mean(-1) / scale)
    return {name: np.concatenate(legs) for name, legs in stacks.items()}


def _shape(curves: pd.DataFrame, stance_percent: float) -> dict[str, float]:
    """The peaks of one mean cycle, measured alike for walker and person."""
    force, middle = curves["grf.vertical"].to_numpy(), round(stance_percent / 2)
    shape = {
        "force_peaks": _count_peaks(force),
        "force_first_peak": force[: middle + 1].max(),
        "force_second_peak": force[middle:].max(),
    }
    if "moment.ankle_angle" in curves:
        push = -curves["moment.ankle_angle"].to_numpy()
        shape |= {"push_off_peaks": _count_peaks(push), "push_off": push[middle:].max()}
    if "moment.hip_flexion" in curves:
        hip = curves["moment.hip_flexion"]
        shape |= {"hip_extension_moment": -hip.min(), "hip_flexion_moment": hip.max()}
    if "moment.knee_angle" in curves:
        shape["knee_extension_moment"] = -curves["moment.knee_angle"].min()
    return shape


def _count_peaks(curve: np.ndarray) -> float:
    """Ripples below a tenth of the highest point, as in swing, are not peaks."""
    return len(find_peaks(curve, height=0.1 * curve.max(), prominence=PROMINENCE)[0])


def _agreement(walker: pd.DataFrame, person: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for name in walker.columns.intersection(person.columns):
        ours, theirs = walker[name].to_numpy(), person[name].to_numpy()
        # A silent muscle counts as no agreement: leaving it out would raise the mean.
        r = np.nan_to_num(correlation(ours, theirs))
        rows[name] = r, np.nan if name.startswith("emg.") else np.sqrt(np.mean((ours - theirs) ** 2))
    return pd.DataFrame(rows.values(), pd.Index(rows, dtype=str, name="curve"), ["r", "rms"], float)


def _against_ranges(walker: dict[str, float], person: dict[str, float]) -> pd.DataFrame:
    rows = {}
    for key, about in read_toml(asset_folder("data") / "normal_ranges.toml")["measures"].items():
        rows[key] = {"label": about["label"], "unit": about.get("unit", "")}
        rows[key] |= {"walker": walker.get(key), "person": person.get(key)}
        for kind in ("normal", "target"):
            rows[key][f"{kind}_low"], rows[key][f"{kind}_high"] = about.get(kind, (np.nan, np.nan))
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("measure")
    table = table.astype({"walker": float, "person": float})
    met = table["walker"].between(table["target_low"], table["target_high"]).astype("boolean")
    return table.assign(met=met.mask(table["walker"].isna() | table["target_low"].isna()))
