"""The docs' tables of runs, from their summaries."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from exo.analysis.comparison import NET
from exo.analysis.noise import PATHS, noise_of
from exo.analysis.shortfall import overheats
from exo.body.model import load_model
from exo.config.device import DEFAULT_DEVICE
from tools.docs.published import number, rows, summary, table

Columns = Mapping[str, tuple[str, ...]]  # a figure's key: its title, its format and any unit

PATIENTS = ["stroke", "foot_drop", "cerebral_palsy", "amputee", "crippled_knee", "paralysed_knee", "weak_ankle"]
PATIENTS += ["weak_ankle_with_cables", "weak_abductors", "frail", "crippled_hip", "hemiparesis"]
MAIN_JOB = {"crippled_knee": "the bundled policies", "crippled_knee_seeds": "five more seeds"}
MAIN_JOB |= {"placebo": "a placebo, on `crippled_hip`"}
MYOLEG = {
    "everyday_agent": "the main job's agent, on the twin",
    "everyday_agent_on_myoleg": "on MyoLeg",
    "crippled_knee_on_myoleg": "the bundled copies, on MyoLeg",
}
MOTIONS = ["walk", "walk_everyday", "jog", "run", "run_everyday", "crouch", "crouch_everyday", "kick", "kick_everyday"]
BALANCE = "^upright .* on "
HELPED = {True: "yes", False: "no", None: "not clear"}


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


def helped(run: Mapping[str, Any]) -> str:
    if run["practice"]["lacking"]:
        return "no practice"
    return "yes, but it overheats" if run["helped"] and overheats(run) else HELPED[run["helped"]]


def verdicts(labels: Mapping[str, str]) -> str:
    def row(run: Mapping[str, Any]) -> list[object]:
        without, worn = run["conditions"]["unassisted"], run["conditions"]["assisted"]
        falls = f"{without['falls']} → {worn['falls']} of {worn['episodes']}"
        changes = change(run, NET), change(run, NET, "zero_torque"), change(run, "effort")
        return [len(run["seeds"]), *changes, falls, helped(run)]

    head = ["", "trainings", "net energy against no device", "against motors off", "effort", "falls", "helped"]
    return table(head, ([label, *row(summary(name))] for name, label in labels.items()))


def noise() -> str:
    def row(figures: Mapping[str, Any]) -> list[str]:
        found = noise_of([figures])
        return [
            f"{min(figures[NET]):.2f} to {max(figures[NET]):.2f}",
            f"{found.net_metabolic_percent:.1f}%",
            f"{min(figures['upright']):.0%} to {max(figures['upright']):.0%}",
            f"{100 * found.upright:.0f} points",
        ]

    head = ["body", "model", "net W/kg", "its noise", "upright", "its noise"]
    bodies = {body: summary(path.stem)["models"] for body, path in PATHS.items()}
    return table(head, ([body, f"`{name}`", *row(own[name])] for body, own in bodies.items() for name in own))


def baselines() -> str:
    labels = {"learned": "learned agent", "spline": "spline over gait phase", "feedback": "delayed output feedback"}
    columns = {
        f"{NET}.percent": ("net energy", "+.1f", "%"),
        "effort.percent": ("effort", "+.0f", "%"),
        "rms_torque_nm": ("RMS torque, Nm", ".1f", ""),
        "upright": ("upright", ".0%", ""),
    }
    found = rows("baselines").set_index("controller")
    body = ([label, *cells(found.loc[name], columns)] for name, label in labels.items())
    return table(["controller", *titles(columns)], body)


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
        return [f"`{preset}`", f"`{device}`", saving, limp, falls, helped(run)]

    head = ["preset", "device", "net energy", "Gait Profile Score, °", "falls in 32", "helped"]
    return table(head, map(row, PATIENTS))


def limps() -> str:
    def row(seeds: Any) -> list[str]:
        met, upright = seeds.groupby("sign", sort=False).met.sum(), seeds[seeds.sign == "upright"].walker
        missed = (sign for sign, count in met.items() if count < 2 and sign != "upright")
        return [", ".join(f"{share:.0f}%" for share in upright), "; ".join(missed) or "none"]

    presets = rows("limps").groupby("preset", sort=False)
    return table(
        ["preset", "upright", "signs that either seed misses"], ([f"`{name}`", *row(own)] for name, own in presets)
    )


def predictions() -> str:
    def row(own: Any) -> list[str]:
        def with_sd(value: float, sd: float) -> str:
            return "fell" if np.isnan(value) else number(value, "+.1f") + f" ± {sd:.1f}" * (sd > 0)

        simulated = with_sd(own.simulated, own.simulated_sd)
        name = f"`{own.experiment}`, {own.condition}"
        return [name, with_sd(own.people, own.people_sd), simulated if own.hit else f"**{simulated}**"]

    found = rows("scorecard").query("role == 'prediction' and unit == '%'")
    return table(["experiment", "people", "simulated"], map(row, found.itertuples()))


def motions() -> str:
    def row(run: Mapping[str, Any]) -> list[str]:
        settings, own = run["settings"], run["conditions"]["healthy"]
        name = f"`{Path(settings['reference']).name}`" + ", everyday" * ("reward" in settings)
        wanted = run["evaluation"].get("reference_flight")
        flight = f"{own['flight']:.0%} of {wanted:.0%}" if wanted else ""
        return [name, f"{own['upright']:.0%}", number(own["tracking_rmse_deg"], ".1f", "°"), flight]

    return table(["reference", "upright", "tracking", "in flight"], (row(summary(name)) for name in MOTIONS))


def searches() -> str:
    def row(name: str) -> list[object]:
        own, trials = summary(name)["conditions"]["assisted"], rows(f"{name}_trials").groupby("trial").last()
        return [
            name.upper(),
            len(trials),
            f"{trials.samples.sum() / 1e6:.1f}M",
            f"{own['upright']:.0%}",
            f"{own[NET]:.2f}",
        ]

    return table(["", "trials", "samples in all", "upright", "net W/kg"], map(row, ("pbt", "asha")))


TABLES: dict[str, Callable[[], str]] = {
    "headline": partial(verdicts, {"crippled_knee_seeds": "a weak knee"}),
    "over_seeds": partial(verdicts, MAIN_JOB),
    "noise": noise,
    "baselines": baselines,
    "predictions": predictions,
    "balance": balance,
    "calibration": calibration,
    "limps": limps,
    "patients_helped": patients_helped,
    "populations": partial(verdicts, {"easy": "`easy`", "hard": "`hard`"}),
    "myoleg_savings": partial(verdicts, MYOLEG),
    "motions": motions,
    "searches": searches,
}
