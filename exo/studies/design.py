"""What a study must train and evaluate: an evaluation for each case, seed and condition, and the walkers behind it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from exo.config import Config
from exo.config.changes import setting_of, varied
from exo.config.settings import changed, flattened
from exo.errors import ExoError, reworded, unknown
from exo.evaluation.trained import Trained, open_trained
from exo.recording.run import load_run
from exo.setup.controllers import overridden, same
from exo.setup.practice import warn_of_unmet_traits
from exo.setup.resolve import resolve
from exo.studies.effects import check_effects, check_resolved_effects
from exo.studies.file import Case, Study
from exo.studies.folder import TODAY, Defaults
from exo.studies.jobs import Evaluation, Training, trainings, within
from exo.studies.workshop import waves_of, work_left
from exo.training.plan import make_plan, starting_walker, warn_of_misfit
from exo.user_code import check_named, is_code, short_name


class Cell(NamedTuple):
    case: str
    seed: int
    condition: str
    unseen: bool


@dataclass(frozen=True)
class Design:
    study: Study
    cells: dict[Cell, Evaluation]

    @classmethod
    def of(
        cls, study: Study, controller: str = "", terms: tuple[str, ...] = (), defaults: Defaults = TODAY
    ) -> "Design":
        """Every case is checked here, before any work. The user names the code that the study may run."""
        config, cells = study.config, {}
        check_effects(study)
        for case in study.cases:
            for condition in config.conditions:
                with reworded(ExoError, f"In the case {case.name!r} of {study.name}"):
                    evaluations = _evaluations(study, case, condition, controller, terms, defaults)
                for seed, evaluation in enumerate(evaluations):
                    kept = condition == config.gait and not seed
                    cells[Cell(case.name, seed, condition, True)] = replace(evaluation, kept=kept)
                    if config.training_patients:
                        cells[Cell(case.name, seed, condition, False)] = replace(evaluation, unseen=False)
        wearing = "assisted" if "assisted" in config.conditions else config.conditions[0]
        check_resolved_effects(study, [job.setup for cell, job in cells.items() if cell.condition == wearing])
        return cls(study, cells)

    @property
    def lack_of_practice(self) -> str:
        """Return a sentence that names the cases whose walkers never practised them. It is empty if there are none."""
        cases = dict.fromkeys(cell.case for cell, job in self.cells.items() if job.unpractised)
        if not cases:
            return ""
        which = "Every case is" if len(cases) == len(self.study.cases) else f"Each of {'; '.join(cases)} is"
        return f"{which} a test with no practice, and cannot tell whether the device helps."

    @property
    def walkers(self) -> list[Training]:
        return [job for wave in waves_of(self.cells.values()) for job in wave if isinstance(job, Training)]

    def describe(self, out: Path) -> str:
        lines = [
            f"{self.study.name}: {self.study.config.question}".rstrip(": "),
            *(f"  {case.name}" for case in self.study.cases),
            f"Conditions: {', '.join(self.study.config.conditions)}.",
            work_left(list(self.cells.values()), out),
        ]
        return "\n".join(lines)


def _evaluations(
    study: Study, case: Case, condition: str, controller: str, terms: tuple, defaults: Defaults
) -> list[Evaluation]:
    """For each seed."""
    held = study.config.shared if condition != study.config.conditions[0] else ()
    changes = study.settings | {name: value for name, value in case.changes.items() if not within(name, held)}
    config = varied(changed(Config(), defaults.settings), changes)
    with_terms = (each.changes["terms"] for each in study.cases if "terms" in each.changes)
    others = [name for own in with_terms for name in Config(terms=own).terms]
    elsewhere = {*map(short_name, others)} - {*map(short_name, config.terms)}
    terms = tuple(name for name in terms if short_name(name) not in elsewhere)
    if not study.config.retrain:
        names = {*map(setting_of, changes), *(["reward"] if defaults.settings and not study.config.run else [])}
        return _without_training(study, case, condition, _opened(study.config.run, config, names, controller, terms))
    named = {"controller": controller} if controller and same(controller, config.controller) else {}
    config = overridden(config, named | {"terms": terms})
    if condition != "assisted":  # a control's own walker learns, whatever the device's does
        config = replace(config, frozen_walker=False, controller="learned", controller_parameters=())
    setup = resolve(changed(config, {"exo.worn": "yes"}) if study.config.conditions != ("healthy",) else config)
    plan, first, evaluations = make_plan(setup), starting_walker(setup), []
    warn_of_misfit(first, setup, plan)
    if first and condition == "healthy" and condition not in plan.stages:
        warn_of_unmet_traits(setup, {condition: first})
    for seed in range(min(case.seeds or study.config.seeds, study.config.seeds)):
        walkers = trainings(own := setup.replicate(seed), condition, plan, first)
        evaluations.append(Evaluation(own, condition, walkers.get(condition, walkers["healthy"])))
    return evaluations


def _opened(run: str, config: Config, names: set[str], controller: str, terms: tuple[str, ...]) -> Trained:
    """Return the run's policies, or else the bundled ones, under those settings of `config` that are named.

    All else stays as the run or the model has it. Code that the study's file names must be among the user's own.
    """
    settings = flattened(config)
    changes: dict[str, Any] = {name: settings[name] for name in names - {"model"}} | {"terms": terms}
    check_named([name for name in config.terms if short_name(name) not in map(short_name, terms)], "terms")
    wanted = changes.get("controller") or (load_run(run).settings["controller"] if run else "")
    if controller and same(controller, wanted):
        changes["controller"] = controller
    elif is_code(wanted):
        check_named([wanted], "controller")
    return open_trained(run or None, None if run else config.model, changes)


def _without_training(study: Study, case: Case, condition: str, trained: Trained) -> list[Evaluation]:
    """Return an evaluation for each training seed that there is, or for as many as the study asks."""
    if condition not in trained.conditions:
        raise unknown("trained condition", condition, trained.conditions)
    trained.make_env(condition, 1, (0,))
    replicates = trained.replicates
    seeds = case.seeds or (len(replicates) if not study.config.seeds_given else study.config.seeds)
    if seeds > len(replicates):
        raise ExoError(f"seeds is {seeds}, but nothing is trained, and the policies are of {len(replicates)} only.")
    lacking = tuple(trained.unpractised.get(condition, ()))
    return [
        Evaluation(own.setup, condition, own.policies[condition], unpractised=lacking) for own in replicates[:seeds]
    ]
