"""The docs' tables of the clinic: one walker and one exo agent that were trained on many patients, at two seeds."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd

from exo.analysis.patients import by_family, population_figures
from exo.body.names import in_words
from exo.body.presets import CLINIC
from exo.setup.models import load_model
from tools.docs.published import bold_unless, number, rows, table
from tools.docs.study_tables import COST, ENERGY, UPRIGHT, UPRIGHT_WITHOUT, cell, study


class Check(NamedTuple):
    """One of the clinic's targets, and how one training seed did against it. All but `met` are text for the table."""

    name: str
    target: str
    result: str
    met: bool


def by_seed(name: str) -> list[pd.DataFrame]:
    """Return a published run's table of patients, which has a row for each, for both of its training seeds."""
    return [rows(f"{name}_patients"), rows(f"{name}_seed1_patients")]


def targets() -> str:
    """Return the table of the clinic's targets, with each seed's result. A miss is bold."""
    checks_by_seed = map(_checks, by_seed("clinic"), by_seed("clinic_on_hard"))
    body = []
    for checks in zip(*checks_by_seed, strict=True):
        body.append([checks[0].name, checks[0].target, *(bold_unless(check.met, check.result) for check in checks)])
    return table(["", "target", "seed 0", "seed 1"], body)


def families() -> str:
    """Return the table of the falls and the energy in each family of impairments. A cell lists both seeds' figures."""
    tables = []
    for patients in by_seed("clinic"):
        spends_more = patients.net_metabolic_change_percent >= 0
        tables.append(by_family(patients).assign(spend_more=spends_more.groupby(patients.family).sum()))
    body = []
    for family in tables[0].index:
        seeds = [of_seed.loc[family] for of_seed in tables]
        body.append(
            [
                in_words(family),
                f"{seeds[0].patients:.0f}",
                ", ".join(f"{seed.patients - seed.upright_unassisted:.0f}" for seed in seeds),
                ", ".join(f"{seed.patients - seed.upright_assisted:.0f}" for seed in seeds),
                ", ".join(number(seed.net_metabolic_change_percent, "+z.0f", "%") for seed in seeds),
                ", ".join(f"{seed.spend_more:.0f}" for seed in seeds),
            ]
        )
    return table(["family", "patients", "falls without", "with", "net energy", "who spend more"], body)


def quick_answers() -> str:
    """Return the table of a few patients, as "the clinic's policies with no practice / policies trained for them"."""
    clinic = load_model(CLINIC).population
    assert clinic
    quick = rows("quick_answers")
    trained = rows("made_to_measure")
    cost_without = UPRIGHT_WITHOUT._replace(metric=COST.metric, spec=".2f")
    body = []
    for case in quick.case.unique():
        patient_seed = int(case.rpartition(":")[2])  # the case is named patient:SEED
        cells = [f"{patient_seed}, {in_words(clinic.describe(patient_seed)['family'])}"]
        for column in (cost_without, COST, *UPRIGHT):
            cells.append(f"{cell(quick[quick.case == case], column)} / {cell(trained[trained.case == case], column)}")
        body.append(cells)
    return table(["patient", "J/kg/m without", "change with the device", "upright without", "with"], body)


def _checks(patients: pd.DataFrame, hard_patients: pd.DataFrame) -> list[Check]:
    """Return one seed's checks, from its tables of the clinic's own patients and of the population `hard`."""
    figures = population_figures(patients)
    upright_with = patients.upright_assisted
    upright_without = patients.upright_unassisted
    share_lower = figures["lower_energy"] / figures["compared"]
    saving_percent = -figures["mean_change_percent"]
    standing_nm = figures["standing_torque_nm"]
    upright_on_hard = hard_patients.upright_assisted.mean()
    return [
        Check("upright with the device", "97%", f"{upright_with.mean():.1%}", upright_with.mean() >= 0.97),
        Check(
            "and against no device",
            "no fewer",
            f"{upright_with.sum()} with, {upright_without.sum()} without",
            upright_with.sum() >= upright_without.sum(),
        ),
        Check(
            "net energy lower than with no device",
            "90%",
            f"{share_lower:.1%}: {figures['lower_energy']} of {figures['compared']}",
            share_lower >= 0.9,
        ),
        Check("mean saving", "10%", f"{saving_percent:.1f}%", saving_percent >= 10),
        Check(
            "torque while standing still",
            "under 2 Nm",
            f"{standing_nm['mean']:.2f} Nm; at most {standing_nm['max']:.2f}",
            standing_nm["max"] < 2,
        ),
        Check(
            "upright on `hard`",
            "85%",
            f"{upright_on_hard:.1%}; {hard_patients.upright_unassisted.mean():.1%} without",
            upright_on_hard >= 0.85,
        ),
    ]


TABLES: dict[str, Callable[[], str]] = {
    "clinic_targets": targets,
    "clinic_families": families,
    "quick_answers": quick_answers,
    "some_motors": partial(study, "some_motors", *UPRIGHT, ENERGY),
}
