"""The docs' tables of runs, from their summaries."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from published import number, rows, summary, table
from scipy import stats

from exo.analysis.comparison import NET
from exo.analysis.noise import noise_of
from exo.body.model import load_model
from exo.config.device import DEFAULT_DEVICE
from exo.viz.terminal import summary_table

Columns = Mapping[str, tuple[str, ...]]  # a figure's key: its title, its format and any unit

FIRST_PRESETS = ("crippled_knee", "crippled_hip", "paralysed_knee", "hemiparesis", "frail", "weak_ankle")
PRESETS = [f"{name}_rigid" for name in FIRST_PRESETS]
PATIENTS = ["stroke", "foot_drop", "cerebral_palsy", "amputee", "crippled_knee", "paralysed_knee", "weak_ankle"]
PATIENTS += ["weak_ankle_with_cables", "weak_abductors", "frail", "crippled_hip", "hemiparesis"]
EVERYDAY = {"crippled_knee": "the bundled policies", "crippled_knee_everyday_seeds": "three more seeds"}
ONE_TRAINING = {name: f"`{name.removesuffix('_rigid')}`" for name in PRESETS} | {
    "crippled_knee_20nm": "`crippled_knee`, 20 Nm",
    "weak_ankle_with_ankle_motors": "`weak_ankle`, ankle motors too",
}
OVER_SEEDS = {
    "crippled_knee_seeds": "a weak knee",
    "healthy_with_device": "a healthy body",
    "placebo": "weak hips, with a placebo",
    "dead_weight": "weak hips, with dead weight",
}
HEADLINES = {name: OVER_SEEDS[name] for name in ("crippled_knee_seeds", "healthy_with_device")} | {
    "crippled_knee_on_myoleg": "a weak knee, on MyoSuite's full model",
}
BALANCE = "^upright .* on "
HELPED = {True: "yes", False: "no", None: "not clear"}
LEVELS = {
    NET: ("net W/kg", ".2f"),
    "effort": ("effort", ".4f"),
    "tracking_rmse_deg": ("tracking, °", ".2f"),
    "speed_m_s": ("m/s", ".2f"),
    "cost_of_transport": ("J/kg/m", ".2f"),
}
DEVICE = {
    "rms_torque_nm": ("RMS, Nm", ".1f"),
    "peak_torque_nm": ("peak, Nm", ".1f"),
    "saturation": ("at the limit", ".1%"),
    "torque_rate_nm_s": ("RMS rate, Nm/s", ".0f"),
    "positive_power_w": ("positive, W", ".0f"),
    "negative_power_w": ("negative, W", ".0f"),
}
OUTCOMES = (
    "less energy",
    "kept upright",
    "no clear change",
    "speeds differ",
    "more energy",
    "fell either way",
    "fell with the device",
)


def titles(columns: Columns) -> list[str]:
    return [title for title, *_ in columns.values()]


def cells(figures: Mapping[str, Any], columns: Columns) -> list[str]:
    return [number(figures[key], *form) for key, (_, *form) in columns.items()]


def change(run: Mapping[str, Any], metric: str, control: str = "unassisted") -> str:
    """In per cent, with an interval only if it is over training seeds."""
    pair = run["comparison"][f"assisted_vs_{control}"]
    form = "+z.1f" if metric == NET else "+z.0f"
    value, low, high = (number(pair[metric][part], form) for part in ("percent", "percent_low", "percent_high"))
    return f"{value}%" + f" ({low} to {high})" * (pair["over"] == "seeds")


def verdicts(labels: Mapping[str, str]) -> str:
    def row(run: Mapping[str, Any]) -> list[object]:
        without, worn = run["conditions"]["unassisted"], run["conditions"]["assisted"]
        falls = f"{without['falls']} → {worn['falls']} of {worn['episodes']}"
        changes = change(run, NET), change(run, NET, "zero_torque"), change(run, "effort")
        return [len(run["seeds"]), *changes, falls, HELPED[run["helped"]]]

    head = ["", "trainings", "net energy against no device", "against motors off", "effort", "falls", "helped"]
    return table(head, ([label, *row(summary(name))] for name, label in labels.items()))


def share_of_the_weakness() -> str:
    """The two runs' savings by seed, by Welch's interval."""
    weak, healthy = (
        summary(name)["comparison"]["assisted_vs_unassisted"] for name in ("crippled_knee_seeds", "healthy_with_device")
    )

    def row(metric: str) -> list[str]:
        one, other = (-np.array(pair[metric]["percent_by_seed"]) for pair in (weak, healthy))
        low, high = (number(end, ".0f") for end in stats.ttest_ind(one, other, equal_var=False).confidence_interval())
        savings = (number(own.mean(), ".0f", "%") for own in (one, other))
        return [*savings, f"{number(one.mean() - other.mean(), '.0f')} points ({low} to {high})"]

    head = ["saving in", "with a weak knee", "in a healthy body", "due to the weakness"]
    return table(head, [["net energy", *row(NET)], ["effort", *row("effort")]])


def equal_training() -> str:
    bodies = {"healthy_with_device": "healthy", "crippled_knee_seeds": "a weak knee", "dead_weight": "weak hips"}

    def row(run: Mapping[str, Any]) -> list[object]:
        return [len(run["seeds"]), *cells(run["conditions"]["unassisted"], LEVELS)]

    head = ["body", "trainings", *titles(LEVELS)]
    return table(head, ([label, *row(summary(name))] for name, label in bodies.items()))


def noise() -> str:
    def row(figures: Mapping[str, Any]) -> list[str]:
        found = noise_of([figures])
        return [
            ", ".join(f"{value:.2f}" for value in figures[NET]),
            f"{found.net_metabolic_percent:.1f}%",
            f"{min(figures['upright']):.0%} to {max(figures['upright']):.0%}",
            f"{100 * found.upright:.0f} points",
        ]

    head = ["model", "net W/kg of each training", "its noise", "upright", "its noise"]
    return table(head, ([f"`{name}`", *row(figures)] for name, figures in summary("noise")["models"].items()))


def conditions(name: str) -> list[list[str]]:
    return [
        [condition, f"{own['falls']} of {own['episodes']}", *cells(own, LEVELS)]
        for condition, own in summary(name)["conditions"].items()
    ]


def every_condition() -> str:
    rows = ([ONE_TRAINING[name] * (not i), *row] for name in PRESETS for i, row in enumerate(conditions(name)[1:]))
    head = ["run", "condition", "falls", *titles(LEVELS)]
    return table(head, [["`benjasim`", *conditions("benjasim_rigid")[0]], *rows])


def on_myoleg() -> str:
    return table(["condition", "falls", *titles(LEVELS)], conditions("crippled_knee_on_myoleg"))


def devices() -> str:
    figures = {label: summary(name)["conditions"]["assisted"]["device"] for name, label in ONE_TRAINING.items()}
    body = ([label, *cells(own, DEVICE)] for label, own in figures.items())
    return table(["run", *titles(DEVICE)], body)


def baselines() -> str:
    labels = {"learned": "learned agent", "spline": "spline over gait phase", "feedback": "delayed output feedback"}
    columns = {
        "cost_of_transport.percent": ("cost of transport", "+.1f", "%"),
        "effort.percent": ("effort", "+.0f", "%"),
        "tracking_rmse_deg.difference": ("tracking, °", "+.2f", ""),
        "rms_torque_nm": ("RMS torque, Nm", ".1f", ""),
        "upright": ("upright", ".0%", ""),
    }
    found = rows("baselines").set_index("controller")
    body = ([label, *cells(found.loc[name], columns)] for name, label in labels.items())
    return table(["controller", *titles(columns)], body)


def patients() -> str:
    people = [rows(f"{name}_patients") for name in ("easy", "hard")]
    body = [[outcome, *((own.energy_outcome == outcome).sum() for own in people)] for outcome in OUTCOMES]
    helped = ["**helped**, the first two", *(f"**{own.helped.sum()}**" for own in people)]
    return table(["patients, of 200", "`easy`", "`hard`"], [*body, helped])


def calibration() -> str:
    """The tests of balance at each speed and slope are a table of their own."""

    def row(own: Any) -> list[str]:
        form = ".2f" if own.unit in ("W/kg", "J/kg/m", "m/s", "mean r") else ".1f" if "°" in own.unit else ".0f"
        low, high, walker = (number(value, form) for value in (own.low, own.high, own.walker))
        target = f"{low} or more" if high == "–" else f"{high} or less" if low == "–" else f"{low} to {high}"
        others = (number(value, form) for value in (own.people, own.umberger))
        return [f"{own.check}, {own.unit}", target, walker if own.met else f"**{walker}**", *others]

    found = rows("calibration")
    body = map(row, found[~found.check.str.contains(BALANCE)].itertuples())
    return table(["", "target", "walker", "people", "by Umberger's model"], body)


def balance() -> str:
    found = rows("calibration")
    found = found.join(found.check.str.extract(r"upright (?P<task>.*) on (?P<floor>.*)"))
    found = found[found.check.str.contains(BALANCE)]
    cells = {
        (own.task, own.floor): f"{own.walker:.0f}" if own.met else f"**{own.walker:.0f}**" for own in found.itertuples()
    }
    tasks, floors = found.task.unique(), found.floor.unique()
    body = ([task, *(cells[task, floor] for floor in floors)] for task in tasks)
    return table(["% upright; the target is 99", *(floor.replace("-", "−") for floor in floors)], body)


def limps() -> str:
    """A figure for each seed. A miss is bold."""

    def row(seeds: Any) -> list[str]:
        first = seeds.iloc[0]
        preset, sign = first.preset, first.sign
        form = "z.2f" if "kg" in first.unit else "z.0f" if sign == "upright" else "z.1f"
        found = ((own.met, "fell" if np.isnan(own.walker) else number(own.walker, form)) for own in seeds.itertuples())
        walkers = ", ".join(figure if met else f"**{figure}**" for met, figure in found)
        controls = ", ".join(dict.fromkeys(number(value, form) for value in seeds.control))
        return [f"`{preset}`" * (sign == "upright"), f"{sign}, {first.unit}", first.target, walkers, controls]

    signs = rows("limps").groupby(["preset", "sign"], sort=False)
    return table(["preset", "sign", "target", "walker", "against"], (row(own) for _, own in signs))


def patients_helped() -> str:
    def row(name: str) -> list[object]:
        run = summary(name)
        without, worn = run["conditions"]["unassisted"], run["conditions"]["assisted"]
        saving = change(run, NET) if run["comparison"]["assisted_vs_unassisted"][NET] else "–"
        scores = (
            own and own["gait_profile_score_deg"]["overall"]
            for own in map(run["clinical"].get, ("unassisted", "assisted"))
        )
        falls, limp = f"{without['falls']} → {worn['falls']}", " → ".join(number(own, ".1f") for own in scores)
        preset = run["settings"]["model"]
        device = run["settings"].get("exo", {}).get("device") or load_model(preset).device or DEFAULT_DEVICE
        return [f"`{preset}`", f"`{device}`", saving, limp, falls, HELPED[run["helped"]]]

    head = ["preset", "device", "net energy", "Gait Profile Score, °", "falls in 32", "helped"]
    return table(head, map(row, PATIENTS))


def scorecard(role: str) -> str:
    def row(own: Any) -> list[str]:
        form = ".2f" if "kg" in own.unit else "+.1f" if own.unit.startswith(("%", "deg")) else ".0f"

        def with_sd(value: float, sd: float) -> str:
            return "fell" if np.isnan(value) else number(value, form) + f" ± {sd:{form.lstrip('+')}}" * (sd > 0)

        simulated = with_sd(own.simulated, own.simulated_sd)
        name = f"{own.condition}" + f", {own.unit}" * (own.unit != "%")
        return [
            f"`{own.experiment}`",
            name,
            with_sd(own.people, own.people_sd),
            simulated if own.hit else f"**{simulated}**",
        ]

    return table(
        ["experiment", "condition", "people", "simulated"],
        map(row, rows("scorecard").query("role == @role").itertuples()),
    )


def scorecard_targets() -> str:
    found = rows("scorecard_checks").itertuples()
    return table(["target", "found", "met"], ([own.check, own.found, "yes" if own.met else "**no**"] for own in found))


TABLES: dict[str, Callable[[], str]] = {
    "main_job": lambda: f"```\n{summary_table(summary('crippled_knee'))}\n```",
    "calibration": calibration,
    "balance": balance,
    "predictions": partial(scorecard, "prediction"),
    "practised": partial(scorecard, "calibration"),
    "scorecard_targets": scorecard_targets,
    "everyday": partial(verdicts, EVERYDAY),
    "limps": limps,
    "patients_helped": patients_helped,
    "headlines": partial(verdicts, HEADLINES),
    "over_seeds": partial(verdicts, OVER_SEEDS),
    "one_training": partial(verdicts, ONE_TRAINING),
    "populations": partial(verdicts, {"easy": "`easy`", "hard": "`hard`, which they never trained on"}),
    "myoleg_savings": partial(
        verdicts, {"crippled_knee_on_myoleg": "on MyoLeg", "crippled_knee_like_myoleg": "on the twin"}
    ),
    "share_of_the_weakness": share_of_the_weakness,
    "equal_training": equal_training,
    "noise": noise,
    "every_condition": every_condition,
    "on_myoleg": on_myoleg,
    "devices": devices,
    "baselines": baselines,
    "patients": patients,
}
