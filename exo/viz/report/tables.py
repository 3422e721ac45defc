"""The report's tables, as text in rows and columns. The page escapes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from exo.analysis.proportions import to_whole_percent
from exo.viz.gait import Gait
from exo.viz.labels import OUTCOMES, pair_title, title

MISSING = "–"
DEVICE = {
    "rms_torque_nm": ("Device torque, RMS (Nm)", 1, 1),
    "peak_torque_nm": ("Device torque, peak (Nm)", 1, 1),
    "saturation": ("Device at its limit (% of time)", 100, 1),
    "torque_rate_nm_s": ("Device torque rate (Nm/s)", 1, 0),
    "positive_power_w": ("Device power, positive (W)", 1, 1),
    "negative_power_w": ("Device power, negative (W)", 1, 1),
}
STRIDE = {
    "speed_m_s": ("Speed (m/s)", 2),
    "cadence_steps_min": ("Cadence (steps/min)", 1),
    "stride_length_m": ("Stride length (m)", 2),
    "step_width_m": ("Step width (m)", 3),
    "double_support_percent": ("Double support (% of cycle)", 1),
}
STEP = {
    "step_length_m": ("Step length (m)", 2),
    "step_time_s": ("Step time (s)", 2),
    "stance_percent": ("Stance (% of cycle)", 1),
}
SIGNS = {
    "loading_knee_flexion_deg": ("Peak knee flexion to mid-stance (°)", 1),
    "stance_dorsiflexion_deg": ("Peak dorsiflexion in stance (°)", 1),
    "stance_dorsiflexion_at_percent": ("Its time (% of cycle)", 0),
    "push_off_moment_nm": ("Peak plantarflexor moment (Nm)", 0),
    "late_swing_dorsiflexion_deg": ("Dorsiflexion in late swing (°)", 1),
    "ankle_lift_m": ("Lift of the ankle (m)", 3),
    "lean_over_stance_leg_deg": ("Trunk lean over the stance leg (°)", 1),
    "backward_lean_deg": ("Backward trunk lean in stance (°)", 1),
}


@dataclass(frozen=True)
class Table:
    heading: str
    columns: list[tuple[str, str]]
    """Each one's name, and its colour or nothing."""
    rows: list[tuple[str, list[str]]]
    caption: str = ""


def number(value: float | None, decimals: int, scale: float = 1, sign: str = "") -> str:
    if value is None or pd.isna(value):
        return MISSING
    return f"{round(scale * value, decimals) + 0:{sign}.{decimals}f}".replace("-", "−")


def change(pair: Mapping[str, Any], key: str) -> tuple[str, str]:
    """A comparison's difference in percent, and its interval if that is over training seeds."""
    if not (found := pair.get(key)):
        return MISSING, ""
    value, low, high = (number(found[part], 1, sign="+") for part in ("percent", "percent_low", "percent_high"))
    return f"{value}%", f"{low} to {high}" * (pair.get("over") == "seeds")


def conditions_table(
    conditions: Sequence[tuple[str, str, Mapping[str, Any]]], heading: str = "Each condition"
) -> Table:
    """From each name, colour and entry of a summary's `conditions`."""
    found = [figures for *_, figures in conditions]
    rows = [
        (f"{name} ({unit})", [_within(own.get(key), own.get("intervals", {}).get(key), decimals) for own in found])
        for key, (name, unit, decimals) in OUTCOMES.items()
    ]
    rows += [
        ("Falls", [f"{own['falls']} of {own['episodes']}" if "falls" in own else MISSING for own in found]),
        ("Upright (% of episodes)", [_upright(own) for own in found]),
        ("Mass with device (kg)", [number(own.get("mass_kg"), 1) for own in found]),
        ("Training (million samples)", [number(own.get("samples"), 2, 1e-6) for own in found]),
    ]
    for key, (name, scale, decimals) in DEVICE.items():
        rows.append((name, [number((own.get("device") or {}).get(key), decimals, scale) for own in found]))
    caption = (
        "Means leave out the start-up and the episodes that fell. Net metabolic power leaves out basal power. Effort "
        "is mean squared activation, which the reward trains: it is not energy."
    )
    if any("intervals" in own for own in found):
        caption += " Beneath a figure is its 95% interval over training seeds."
    if any("upright_low" in own and "intervals" not in own for own in found):
        caption += " With one training, the range beneath Upright is what so few episodes leave open (Wilson, 95%)."
    known = [(name, cells) for name, cells in rows if set(cells) != {MISSING}]
    return Table(heading, [(name, colour) for name, colour, _ in conditions], known, caption)


def differences_table(pairs: Mapping[str, Mapping[str, Any]]) -> Table:
    found = pairs.values()
    rows = [(name, ["\n".join(change(pair, key)).strip() for pair in found]) for key, (name, *_) in OUTCOMES.items()]
    upright = [
        _within(pair.get("upright_difference"), _upright_ends(pair) * (pair.get("over") == "seeds"), 0, 100, "+")
        for pair in found
    ]
    matched = [("yes" if pair.get("speed_matched") else "NO") if pair.get("episodes") else MISSING for pair in found]
    rows += [
        ("Upright (percentage points)", upright),
        ("Episodes in which only the first fell", [str(pair.get("falls_caused", MISSING)) for pair in found]),
        ("Episodes in which only the second fell", [str(pair.get("falls_saved", MISSING)) for pair in found]),
        ("Episodes that both finished", [str(pair.get("episodes", MISSING)) for pair in found]),
        ("Speeds within 3%", matched),
    ]
    caption = "Beneath a change is its 95% interval." * any(pair.get("over") == "seeds" for pair in found)
    return Table("Differences", [(pair_title(name), "") for name in pairs], rows, caption)


def _within(value: float | None, ends: Sequence[float] | None, decimals: int, scale: float = 1, sign: str = "") -> str:
    beneath = " to ".join(number(end, decimals, scale, sign) for end in ends or ())
    return f"{number(value, decimals, scale, sign)}\n{beneath}".strip()


def _upright(figures: Mapping[str, Any]) -> str:
    share = figures.get("upright")
    return _within(share and to_whole_percent(share), _upright_ends(figures), 0, 100)


def _upright_ends(figures: Mapping[str, Any]) -> list[float]:
    return [figures[end] for end in ("upright_low", "upright_high") if end in figures]


def gait_tables(gaits: Sequence[Gait]) -> list[Table]:
    """The tables that at least one of the conditions has figures for."""

    def cells(table: str, row: str, pattern: str, *parts: tuple[str, int]) -> list[str]:
        found = [gait.tables.get(table) for gait in gaits]
        return [
            MISSING
            if own is None or row not in own.index
            else pattern.format(*(number(own.at[row, column], decimals) for column, decimals in parts))
            for own in found
        ]

    def every(table: str, pattern: str, *parts: tuple[str, int]) -> list[tuple[str, list[str]]]:
        names = dict.fromkeys(name for gait in gaits if table in gait.tables for name in gait.tables[table].index)
        ordered = sorted(names, key=lambda name: ([_sideless(other) for other in names].index(_sideless(name)), name))
        return [(title(name), cells(table, name, pattern, *parts)) for name in ordered]

    timing = [
        (name, cells("spatiotemporal", key, "{} ± {}", ("mean", n), ("sd", n))) for key, (name, n) in STRIDE.items()
    ]
    for key, (name, n) in STEP.items():
        timing.append(
            (
                f"{name}, left / right",
                cells("spatiotemporal", key, "{} / {}\n{}%", ("left", n), ("right", n), ("symmetry_percent", 1)),
            )
        )
    timing.append(
        (
            "Gait Profile Score (°), left / right",
            cells("gait_profile", "gait_profile_score", "{} / {}", ("left", 1), ("right", 1)),
        )
    )
    contents = [
        (
            "Time and distance",
            timing,
            "Mean ± SD over cycles. Below left / right is the symmetry index: their difference over "
            "their mean. The Gait Profile Score is against the reference, without foot progression.",
        ),
        (
            "Clinical signs",
            [
                (name, cells("clinical_signs", key, "{} / {}", ("left", n), ("right", n)))
                for key, (name, n) in SIGNS.items()
            ],
            "Left / right. The trunk is rigid, so a pelvic drop shows as a lean away from the stance leg.",
        ),
        (
            "Error against the reference",
            every("tracking_errors", "{} / {} / {}", ("rms_deg", 1), ("peak_deg", 1), ("correlation", 2)),
            "RMS (°) / peak (°) / correlation.",
        ),
        (
            "Range of motion",
            every("range_of_motion", "{} ({} to {})", ("range_deg", 1), ("min_deg", 0), ("max_deg", 0)),
            "Degrees: the mean range in a cycle, and its ends.",
        ),
        (
            "Activation by group",
            every("group_activity", "{} / {}", ("mean", 3), ("peak", 2)),
            "Mean / peak, from 0 to 1.",
        ),
        (
            "Co-contraction",
            every("co_contraction", "{}", ("co_contraction_percent", 0)),
            "Twice the activation that opposing groups have in common, in percent of their sum.",
        ),
    ]
    columns = [(gait.label, gait.colour) for gait in gaits]
    return [
        Table(heading, columns, rows, caption)
        for heading, rows, caption in contents
        if any(set(row) != {MISSING} for _, row in rows)
    ]


def flat_settings(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Nested tables by dotted name."""
    flat: dict[str, str] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flat_settings(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return flat


def _sideless(name: str) -> str:
    return name.removesuffix("_l").removesuffix("_r")
