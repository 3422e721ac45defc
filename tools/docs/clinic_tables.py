"""The docs' tables of the clinic's general walker and controller."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from exo.analysis.patients import by_family, population_figures
from exo.body.model import CLINIC, load_model
from exo.body.names import in_words
from tools.docs.published import number, rows, table
from tools.docs.study_tables import COST, ENERGY, UPRIGHT, cell, study


def by_seed(name: str) -> list[pd.DataFrame]:
    return [rows(f"{name}{seed}_patients") for seed in ("", "_seed1")]


def targets() -> str:
    """A miss is bold."""

    def found(people: pd.DataFrame, hard: pd.DataFrame) -> list[str]:
        figures, worn, without = population_figures(people), people.upright_assisted, people.upright_unassisted
        lower, saving = figures["lower_energy"] / figures["compared"], -figures["mean_change_percent"]
        standing, on_hard = figures["standing_torque_nm"], hard.upright_assisted.mean()
        cells = [
            (f"{worn.mean():.1%}", worn.mean() >= 0.97),
            (f"{worn.sum()} with, {without.sum()} without", worn.sum() >= without.sum()),
            (f"{lower:.1%}: {figures['lower_energy']} of {figures['compared']}", lower >= 0.9),
            (f"{saving:.1f}%", saving >= 10),
            (f"{standing['mean']:.2f} Nm; at most {standing['max']:.2f}", standing["max"] < 2),
            (f"{on_hard:.1%}; {hard.upright_unassisted.mean():.1%} without", on_hard >= 0.85),
        ]
        return [words if met else f"**{words}**" for words, met in cells]

    wanted = {
        "upright with the device": "97%",
        "and against no device": "no fewer",
        "net energy lower than with no device": "90%",
        "mean saving": "10%",
        "torque while standing still": "under 2 Nm",
        "upright on `hard`": "85%",
    }
    seeds = map(found, by_seed("clinic"), by_seed("clinic_on_hard"))
    return table(["", "target", "seed 0", "seed 1"], zip(wanted, wanted.values(), *seeds, strict=True))


def families() -> str:
    """A figure for each seed."""
    seeds = [
        by_family(people).assign(more=(people.net_metabolic_change_percent >= 0).groupby(people.family).sum())
        for people in by_seed("clinic")
    ]

    def row(name: str) -> list[object]:
        own = [seed.loc[name] for seed in seeds]
        falls = (
            ", ".join(f"{x.patients - x[f'upright_{worn}']:.0f}" for x in own) for worn in ("unassisted", "assisted")
        )
        changes = ", ".join(number(x.net_metabolic_change_percent, "+z.0f", "%") for x in own)
        return [in_words(name), f"{own[0].patients:.0f}", *falls, changes, ", ".join(f"{x.more:.0f}" for x in own)]

    head = ["family", "patients", "falls without", "with", "net energy", "who spend more"]
    return table(head, map(row, seeds[0].index))


def quick_answers() -> str:
    clinic, studies = load_model(CLINIC).clinic, [rows(name) for name in ("quick_answers", "made_to_measure")]
    assert clinic
    without = UPRIGHT[0]._replace(metric=COST.metric, form=".2f")

    def row(case: str) -> list[str]:
        seed, own = int(case.rpartition(":")[2]), [found[found.case == case] for found in studies]
        figures = (" / ".join(cell(each, column) for each in own) for column in (without, COST, *UPRIGHT))
        return [f"{seed}, {in_words(clinic.describe(seed)['family'])}", *figures]

    head = ["patient", "J/kg/m without", "change with the device", "upright without", "with"]
    return table(head, map(row, studies[0].case.unique()))


TABLES: dict[str, Callable[[], str]] = {
    "clinic_targets": targets,
    "clinic_families": families,
    "quick_answers": quick_answers,
    "some_motors": partial(study, "some_motors", *UPRIGHT, ENERGY),
}
