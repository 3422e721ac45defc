"""Work out the contents of a run's `summary.json`, from its recordings alone.

A run walks in several conditions: `healthy`, `unassisted`, `zero_torque`, which wears the device with its motors off,
and `assisted`. It may repeat its training with several seeds. Each condition of each seed has one recording.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exo.analysis.ability import activity_figures
from exo.analysis.arithmetic import finite_or_none, rms
from exo.analysis.comparison import METRICS, NET_BY_MODEL, PAIRS, PER_LIFT, compare, mean_interval, upright_by_seed
from exo.analysis.episode_figures import DEVICE_FIGURES, RMS_FIGURES, episode_figures
from exo.analysis.episode_statistics import EpisodeStatistics
from exo.analysis.fall_summary import fall_figures
from exo.analysis.measured import distance_from_patient
from exo.analysis.noise import measured_noise
from exo.analysis.outcomes import clinical_excerpt, clinical_figures, over_seeds, read_norm
from exo.analysis.peaks import peak_figures, peaks_over_seeds
from exo.analysis.proportions import share_of
from exo.analysis.shortfall import motor_statistics, shortfall_figures
from exo.analysis.validity import measured_error, published_scorecard
from exo.analysis.verdict import verdict
from exo.recording.migrations.recordings import recorded_resting_w_kg
from exo.recording.run import SUMMARY_FORMAT, Run

EVALUATION_KEYS = ("episodes", "seconds", "seed", "push", "support", "simulator")
"""The metadata that the summary's `evaluation` copies from a recording."""
OPTIONAL_EVALUATION_KEYS = ("task", "load", "energy_model", "reference_flight")
"""The metadata that it also copies where the recording has it."""


class Results(NamedTuple):
    """What a summary needs of one recording."""

    episodes: pd.DataFrame
    """The table of `episode_figures`."""
    clinical: pd.DataFrame | None
    """The table of `clinical_figures`."""
    motors: EpisodeStatistics
    """Its `motor_statistics`, which are filled only for the assisted condition."""
    from_the_patient: dict[str, float] | None = None
    """The answer of `distance_from_patient`."""
    peaks: pd.DataFrame | None = None
    """The table of `peak_figures`."""


def read_results(run: Run, condition: str) -> Results:
    """Return the results of one training seed in one condition, from a single pass over its recording."""
    metadata = run.metadata(condition)
    excerpt = clinical_excerpt(metadata)
    motors = motor_statistics(metadata)
    collectors = [excerpt.add, motors.add] if condition == "assisted" else [excerpt.add]
    episodes = episode_figures(run.recording_path(condition), *collectors)
    rows = excerpt.recording()
    clinical = clinical_figures(rows, read_norm(run))
    return Results(episodes, clinical, motors, distance_from_patient(rows, metadata), peak_figures(rows))


def summarise(run: Run, results_of: Callable[[Run, str], Results] = read_results) -> dict[str, Any]:
    """Return a run's summary, over all of its training seeds.

    Args:
        run: A run whose recordings are written.
        results_of: Gives what `read_results` does. It lets a caller use results that it has read already.

    Returns:
        - `format`, `model`, `description`, `seeds`, `shared_healthy_walker`, `evaluation`: what was run.
        - `helped`, `verdict`: whether the device helped, and why, in words. `noise`: how much trainings differ.
        - `conditions`: each condition's figures. `comparison`: the paired differences between conditions.
        - `clinical`, `fall_diagnosis`: each condition's clinical outcomes, and why it fell if it did.
        - `peaks`: each condition's peak joint loads. `activity`: on stairs or at a chair, what was done, and how.
        - `pain`: the loads that hurt the patient, if any do.
        - `practice`: what the walkers were evaluated with but never trained with.
        - `motors`: whether each motor kept up, if there is an assisted condition.
        - `from_the_patient`: if the run follows a patient's own gait, how far each condition's mean cycle is from it.
    """
    findings = _findings(run, results_of)
    metadata = run.metadata(run.conditions[-1])
    noise = measured_noise(metadata)
    helped, explanation = verdict(findings, noise, external_walker="walker_policy" in metadata)
    if "assisted_vs_unassisted" in findings["comparison"]:
        explanation += f" {measured_error(metadata, published_scorecard())}"
    return {
        "format": SUMMARY_FORMAT,
        "model": metadata["model"],
        "description": metadata.get("description", ""),
        "helped": helped,
        "verdict": explanation,
        "noise": noise._asdict() if noise else None,
        **findings,
    }


def _findings(run: Run, results_of: Callable[[Run, str], Results]) -> dict[str, Any]:
    """Return the parts of the summary that the verdict is drawn from."""
    conditions = run.conditions
    replicates = run.replicates
    seeds = [{name: results_of(replicate, name) for name in conditions} for replicate in replicates]
    # For each condition, each of these holds a list with an entry for every training seed.
    episodes = {}
    metadata = {}
    clinical = {}
    for name in conditions:
        episodes[name] = [seed[name].episodes for seed in seeds]
        metadata[name] = [replicate.metadata(name) for replicate in replicates]
        clinical[name] = [seed[name].clinical for seed in seeds]

    figures = {name: condition_figures(episodes[name], metadata[name]) for name in conditions}
    healthy_walkers = {seed_metadata.get("healthy_walker") for seed_metadata in metadata.get("healthy", [])}
    last_condition = metadata[conditions[-1]]
    findings: dict[str, Any] = {
        "seeds": [seed_metadata.get("training_seed") for seed_metadata in last_condition],
        "shared_healthy_walker": len(healthy_walkers) <= 1,
        "evaluation": _evaluation_settings(last_condition[0]),
        "conditions": figures,
        "comparison": {
            f"{treated}_vs_{control}": compare(episodes[treated], episodes[control])
            for treated, control in PAIRS
            if treated in conditions and control in conditions
        },
        # These three stand beside `conditions`, whose figures users' programs take for a row of numbers.
        "clinical": {name: over_seeds(clinical[name]) for name in conditions},
        "fall_diagnosis": {name: fall_figures(run, name) for name in conditions if figures[name]["falls"]},
        "peaks": {name: peaks_over_seeds([seed[name].peaks for seed in seeds]) for name in conditions},
        "practice": _practice([metadata[name][0] for name in conditions if name != "healthy"]),
    }
    if "pain" in last_condition[0]:
        findings["pain"] = last_condition[0]["pain"]
    if "activity" in last_condition[0]:
        findings["activity"] = activity_figures(metadata)
    if "assisted" in conditions:
        findings["motors"] = shortfall_figures([seed["assisted"].motors for seed in seeds])
    if "measured" in last_condition[0]:
        findings["from_the_patient"] = {
            name: pd.DataFrame([seed[name].from_the_patient or {} for seed in seeds]).mean().to_dict() or None
            for name in conditions
        }
    return findings


def _evaluation_settings(metadata: Mapping[str, Any]) -> dict[str, Any]:
    settings = {key: metadata[key] for key in EVALUATION_KEYS}
    return settings | {key: metadata[key] for key in OPTIONAL_EVALUATION_KEYS if key in metadata}


def _practice(compared: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return what the conditions with this metadata never practised with, and the command that would train them."""
    lacking = []
    for metadata in compared:
        lacking += metadata.get("unpractised", ())
    command = compared[-1].get("training_command", "") if compared else ""
    return {"lacking": list(dict.fromkeys(lacking)), "command": command}


def condition_figures(episodes: Sequence[pd.DataFrame], metadata: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return one condition's entry in the summary's `conditions`.

    Args:
        episodes: For each training seed, the condition's table of `episode_figures`.
        metadata: For each training seed, the metadata of the condition's recording.

    Returns:
        The share of the episodes that were `upright`, with its interval; the numbers of `falls` and `episodes`; and
        each metric's mean over the seeds, or None if every episode fell. The assisted condition also has `device`.
        With several seeds, `intervals` has each metric's 95% interval, and `by_seed` has each seed's figures.
    """
    by_seed = pd.DataFrame(
        {"upright": table.upright.mean(), "samples": seed_metadata["samples"]} | _pooled(table[table.upright])
        for table, seed_metadata in zip(episodes, metadata, strict=True)
    )
    means = {name: finite_or_none(value) for name, value in by_seed.mean().items()}
    upright = share_of(upright_by_seed(episodes))
    figures: dict[str, Any] = {
        "upright": upright.value,
        "upright_low": upright.low,
        "upright_high": upright.high,
        "falls": sum(int((~table.upright).sum()) for table in episodes),
        "episodes": sum(map(len, episodes)),
    }
    figures |= {name: means[name] for name in METRICS}
    figures["mass_kg"] = metadata[0]["mass_kg"]
    figures["samples"] = metadata[0]["samples"]
    figures |= {name: means[name] for name in (*NET_BY_MODEL.values(), PER_LIFT, "flight") if name in means}
    figures["resting_w_kg"] = float(np.mean([recorded_resting_w_kg(seed_metadata) for seed_metadata in metadata]))
    if metadata[0].get("condition") == "assisted":
        figures["device"] = {name: means[name] for name in DEVICE_FIGURES}
    if len(by_seed) > 1:
        metrics = [name for name in (*METRICS, PER_LIFT) if name in by_seed]
        figures["intervals"] = {name: _interval_ends(by_seed[name]) for name in metrics}
        figures["by_seed"] = {}
        for name in ("upright", *metrics, "samples"):
            figures["by_seed"][name] = [finite_or_none(value) for value in by_seed[name].tolist()]
    return figures


def _pooled(finished: pd.DataFrame) -> dict[str, float]:
    """Return each figure over one seed's finished episodes: the mean, but the RMS of an RMS and the peak of a peak."""
    means = finished.filter([*METRICS, *NET_BY_MODEL.values(), PER_LIFT, *DEVICE_FIGURES, "flight"]).mean()
    return {**means, **rms(finished[RMS_FIGURES]), "peak_torque_nm": finished.peak_torque_nm.max()}


def _interval_ends(values: pd.Series) -> list[float] | None:
    """Return the two ends of the 95% interval of a mean, or None if under two of the values are finite."""
    estimate = mean_interval(values)
    return [estimate["low"], estimate["high"]] if estimate["n"] > 1 else None
