"""The docs' tables of published runs, which have a row for each run and are made from the runs' summaries."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from exo.analysis.comparison import NET
from exo.analysis.faults import SITUATIONS
from exo.analysis.shortfall import overheats
from exo.config.device import DEFAULT_DEVICE
from exo.setup.models import load_model
from tools.docs.published import MISSING, number, rows, summary, table

Summary = Mapping[str, Any]
"""A run's `summary.json`, with its entry of data/published.toml as `settings`."""
PATIENTS = (
    "stroke",
    "foot_drop",
    "cerebral_palsy",
    "amputee",
    "paralysed_knee",
    "weak_ankle",
    "weak_abductors",
    "frail",
    "arthritic_knee",
    "crippled_hip",
    "crippled_hip_with_belt",
    "hemiparesis",
    "hemiparesis_with_cables",
)
"""The runs of the presets that are one patient, but for the main job's, in the order of their table."""
MAIN_JOB = {
    "crippled_knee": "the main job",
    "placebo": "former body: a placebo, on `crippled_hip`",
}
"""The label of each run that shows how far the main job's result can be trusted."""
MOTIONS = ("walk", "jog", "run", "crouch", "kick")
"""The runs that imitate a recorded motion."""
OWN_GAITS = {
    "own_gait_duchenne": "a boy with Duchenne dystrophy",
    "own_gait_hemiplegia": "a child with cerebral palsy",
    "own_gait_crouch": "another, in crouch, with no exam",
}
"""The label of each run that starts from a patient's measured gait."""
FAULTS = {
    "healthy_with_belt": "a healthy wearer of `hip_belt`",
    "crippled_hip_with_belt": "`crippled_hip` with `hip_belt`",
    "hip_design": "`crippled_hip` with [its design](design.md#the-hip-brief)",
    "stroke": "`stroke` with `hip_belt`",
    "crippled_knee_faults": "the main job, with 40 Nm",
}
"""The label of each run whose faults are shown."""
HELPED = {True: "yes", False: "no", None: "not clear"}
"""The words for each value of a summary's `helped`."""


def verdicts(labels: Mapping[str, str]) -> str:
    """Return the table of whether the device helped in some runs. `labels` has each row's label, by its run's name."""
    body = []
    for name, label in labels.items():
        run = summary(name)
        body.append(
            [
                label,
                len(run["seeds"]),
                _change(run, NET),
                _change(run, NET, control="zero_torque"),
                _change(run, "effort"),
                f"{_falls(run)} of {run['conditions']['assisted']['episodes']}",
                _helped(run),
            ]
        )
    header = ["", "trainings", "net energy against no device", "against motors off", "effort", "falls", "helped"]
    return table(header, body)


def patients_helped() -> str:
    """Return the table of what its device does for each preset's energy, limp and falls."""
    body = []
    for name in PATIENTS:
        run = summary(name)
        preset = run["settings"]["model"]
        device = run["settings"].get("exo", {}).get("device") or load_model(preset).device or DEFAULT_DEVICE
        saving = _change(run, NET) if run["comparison"]["assisted_vs_unassisted"][NET] else MISSING
        limp = f"{_gait_profile_score(run, 'unassisted')} → {_gait_profile_score(run, 'assisted')}"
        body.append([f"`{preset}`", f"`{device}`", saving, limp, _falls(run), _helped(run)])
    return table(["preset", "device", "net energy", "Gait Profile Score, °", "falls in 32", "helped"], body)


def motions() -> str:
    """Return the table of how well each recorded motion was imitated."""
    body = []
    for name in MOTIONS:
        run = summary(name)
        walker = run["conditions"]["healthy"]
        label = f"`{Path(run['settings']['reference']).name}`"
        reference_flight = run["evaluation"].get("reference_flight")
        flight = f"{walker['flight']:.0%} of {reference_flight:.0%}" if reference_flight else ""
        body.append([label, f"{walker['upright']:.0%}", number(walker["tracking_rmse_deg"], ".1f", "°"), flight])
    return table(["reference", "upright", "tracking", "in flight"], body)


def own_gaits() -> str:
    """Return the table of how near each unassisted walker stays to the patient's measured gait."""
    body = []
    for name, label in OWN_GAITS.items():
        run = summary(name)
        errors, upright = run["from_the_patient"]["unassisted"], run["conditions"]["unassisted"]["upright"]
        body.append([label, f"{upright:.0%}", f"{errors['angle']:.1f}", f"{errors['moment']:.2f}"])
    return table(["patient", "upright", "angles, ° RMS", "moments, Nm/kg RMS"], body)


def searches() -> str:
    """Return the table of what each scheduler's search spent, and how its best trial walks."""
    body = []
    for scheduler in ("pbt", "asha"):
        best = summary(scheduler)["conditions"]["assisted"]
        last_rounds = rows(f"{scheduler}_trials").groupby("trial").last()
        samples = f"{last_rounds.samples.sum() / 1e6:.1f}M"
        body.append([scheduler.upper(), len(last_rounds), samples, f"{best['upright']:.0%}", f"{best[NET]:.2f}"])
    return table(["", "trials", "samples in all", "upright", "net W/kg"], body)


def faults() -> str:
    """Return the table of how often each wearer stays up through each fault, and how its energy changes."""
    body = []
    for name, label in FAULTS.items():
        cells = [label]
        for situation, entry in summary(name)["faults"].items():
            change = "" if situation == "no_fault" else f"; {number(entry['net_energy_percent'], '+.0f', '%')}"
            cells.append(f"{entry['upright']} of {entry['episodes']}{change}")
        body.append(cells)
    return table(["stays up; net energy", *(title[0].lower() + title[1:] for title in SITUATIONS.values())], body)


def hip_design() -> str:
    """Return the table of the hip brief's winner, as predicted and as confirmed, beside the belt that it began from."""
    design, belt = summary("hip_design")["design"], summary("crippled_hip_with_belt")
    of_belt = {
        "mass_kg": belt["conditions"]["assisted"]["mass_kg"] - belt["conditions"]["unassisted"]["mass_kg"],
        "saving_percent": -belt["comparison"]["assisted_vs_unassisted"][NET]["percent"],
        "net_w_kg": belt["conditions"]["assisted"][NET],
        "heat_percent": max(motor["heat_percent_of_rating"] for motor in belt["motors"].values()),
    }
    rows_by_label = {
        "the winner, predicted": design["predicted"],
        "the winner, confirmed": design["predicted"] | design["confirmed"],
        "`hip_belt`, with the battery that gives it that mass": of_belt,
    }
    columns = {"mass_kg": ".2f", "net_w_kg": ".2f", "saving_percent": ".1f", "heat_percent": ".0f"}
    body = [
        [label, *(number(figures.get(name), spec) for name, spec in columns.items())]
        for label, figures in rows_by_label.items()
    ]
    return table(["", "kg", "net W/kg", "net energy saved, %", "heat, % of rating"], body)


def _change(run: Summary, metric: str, control: str = "unassisted") -> str:
    """Return a metric's change with the device, in per cent. It has an interval only if that is over training seeds."""
    comparison = run["comparison"][f"assisted_vs_{control}"]
    change = comparison[metric]
    spec = "+z.1f" if metric == NET else "+z.0f"
    text = f"{number(change['percent'], spec)}%"
    if comparison["over"] == "seeds":
        text += f" ({number(change['percent_low'], spec)} to {number(change['percent_high'], spec)})"
    return text


def _falls(run: Summary) -> str:
    """Return the number of falls without the device, and with it."""
    return f"{run['conditions']['unassisted']['falls']} → {run['conditions']['assisted']['falls']}"


def _gait_profile_score(run: Summary, condition: str) -> str:
    """Return how far a condition's joint angles are from normal, in degrees, or a dash if it had no whole stride."""
    outcomes = run["clinical"].get(condition)
    return number(outcomes["gait_profile_score_deg"]["overall"], ".1f") if outcomes else MISSING


def _helped(run: Summary) -> str:
    if run["practice"]["lacking"]:
        return "no practice"
    if run["helped"] and overheats(run):
        return "yes, but it overheats"
    if run["helped"] is None and ", but" in (finding := run["verdict"].partition(":")[0]):
        return finding.removeprefix("The device ").lower()
    return HELPED[run["helped"]]


TABLES: dict[str, Callable[[], str]] = {
    "headline": partial(verdicts, {"crippled_knee": "a weak knee"}),
    "over_seeds": partial(verdicts, MAIN_JOB),
    "patients_helped": patients_helped,
    "populations": partial(verdicts, {"easy": "`easy`", "hard": "`hard`"}),
    "myoleg_savings": partial(verdicts, {"crippled_knee_on_myoleg": "the bundled copies, on MyoLeg"}),
    "faults": faults,
    "hip_design": hip_design,
    "motions": motions,
    "own_gaits": own_gaits,
    "searches": searches,
}
