"""Turn a study's cases into jobs: an evaluation for each case, seed and condition, with the training behind it.

Every case is resolved and checked here, before any work starts.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from exo.body.scaling import mass_of
from exo.config import Config
from exo.config.changes import setting_of, varied
from exo.config.layers import open_settings
from exo.config.recipes import FORMER_RECIPES, KEYS
from exo.config.settings import changed, flattened
from exo.errors import ExoError, reworded, unknown
from exo.evaluation.trained import Trained, open_trained
from exo.recording.migrations.studies import with_former_presets
from exo.recording.run import load_run
from exo.setup.controllers import declared_parameters, overridden, same
from exo.setup.policies import Policies, bundle_path
from exo.setup.practice import warn_of_unmet_traits
from exo.setup.resolve import recipe_for, resolve
from exo.setup.setup import Setup
from exo.studies.effects import check_effects, check_resolved_effects, why_unused
from exo.studies.file import NAMES_OF_A_RECIPE, USUAL_SEEDS, Case, Part, Study, overlaid
from exo.studies.jobs import Evaluation, Training, Tuning
from exo.studies.keys import within
from exo.training.config_file import inputs_from_file
from exo.training.envs import training_env
from exo.training.plan import make_plan, starting_walker, warn_of_misfit
from exo.user_code import check_named, is_code, short_name

WITH_A_DEVICE = ("zero_torque", "assisted")
"""The conditions in which the device is worn."""


class Cell(NamedTuple):
    """The place of one evaluation in a study."""

    case: str
    seed: int
    """Counted from 0, whatever the study's first seed is."""
    condition: str
    unseen: bool = True
    """False for the evaluation on a population's training patients."""
    part: str = ""


class NamedCode(NamedTuple):
    """The code that the user named in the command. Code that a study's file alone names is never run."""

    controller: str = ""
    terms: tuple[str, ...] = ()


@dataclass(frozen=True)
class Design:
    """A study with all its jobs."""

    study: Study
    cells: dict[Cell, Evaluation]
    """In the order of the parts, their cases, and each case's conditions."""
    measured: Mapping[str, Any] = field(default_factory=dict)
    """People's measured gait, for the measures that need it."""

    @classmethod
    def of(
        cls,
        study: Study,
        controller: str = "",
        terms: tuple[str, ...] = (),
        defaults: Mapping[str, Any] | None = None,
        measured: Mapping[str, Any] | None = None,
    ) -> "Design":
        """Return a study's design, or raise an `ExoError` that names the first case that cannot run.

        Args:
            study: With the command's flags applied.
            controller: The FILE.py:CLASS that the user named.
            terms: Each FILE.py:NAME that the user named. One that no case names is added to them all.
            defaults: The settings that the study's folder keeps from when it was begun.
            measured: What `measured_gait.read_measured` returns.
        """
        cells: dict[Cell, Evaluation] = {}
        for part_name, part in study.parts.items():
            name = part_name or study.name
            check_effects(name, part)
            # Targets were fixed for today's defaults, whatever folder they are checked in.
            part_defaults = {} if part.targets else defaults or {}
            of_part: dict[Cell, Evaluation] = {}
            for case in part.cases:
                with reworded(ExoError, f"In the case {case.name!r} of {name}"):
                    of_part |= _cells_of(part, case, _code_of(part, case, controller, terms), part_defaults)
            assisted = [job.setup for cell, job in of_part.items() if cell.condition == "assisted"]
            check_resolved_effects(name, part, assisted or [job.setup for job in of_part.values()])
            _check_one_recipe(name, part, of_part)
            _check_same_training(name, part, of_part)
            cells |= {cell._replace(part=part_name): job for cell, job in of_part.items()}
        return cls(study, cells, measured or {})

    @property
    def walkers(self) -> list[Training]:
        """Every training that the evaluations need, each once."""
        walkers = [job.walker for job in self.cells.values() if isinstance(job.walker, Training)]
        walkers += [earlier for job in walkers for earlier in job.earlier]
        return list({job.key: job for job in walkers}.values())

    @property
    def lack_of_practice(self) -> str:
        """A sentence that names the cases whose walkers never practised them. It is empty if there are none."""
        cases = dict.fromkeys(cell.case for cell, job in self.cells.items() if job.unpractised)
        if not cases:
            return ""
        which = "Every case is" if len(cases) == len(self.study.cases) else f"Each of {'; '.join(cases)} is"
        return f"{which} a test with no practice, and cannot tell whether the device helps."

    def of_part(self, name: str) -> dict[Cell, Evaluation]:
        """Return the cells of one part."""
        return {cell: job for cell, job in self.cells.items() if cell.part == name}

    def recipe_in_words(self, part: str = "") -> str:
        """Return a sentence that names a part's recipe, or if it varies that, each recipe with its cases."""
        cases_by_recipe = _cases_by_recipe(self.of_part(part).items())
        if len(cases_by_recipe) == 1:
            return f"Recipe: {next(iter(cases_by_recipe))}."
        return f"Recipes: {_in_words(cases_by_recipe)}."

    def describe(self) -> str:
        """Return lines that give each part's question, cases, conditions and recipe."""
        lines = []
        for name, part in self.study.parts.items():
            if part.paper:
                lines.append(f"{name or self.study.name} ({part.role}): {part.paper}")
            else:
                lines.append(f"{name or self.study.name}: {part.question}".rstrip(": "))
            lines += [f"  {case.name}" for case in part.cases]
            conditions = dict.fromkeys(cell.condition for cell in self.of_part(name))
            lines.append(f"Conditions: {', '.join(conditions)}. {self.recipe_in_words(name)}")
        return "\n".join(lines)


def _check_one_recipe(name: str, part: Part, cells: Mapping[Cell, Evaluation]) -> None:
    """Refuse cases that come to different recipes without asking to, since they would compare two ways of training."""
    naming_one = {case.name for case in part.cases if case.changes.keys() & set(NAMES_OF_A_RECIPE)}
    cases_by_recipe = _cases_by_recipe((cell, job) for cell, job in cells.items() if cell.case not in naming_one)
    if len(cases_by_recipe) > 1:
        raise ExoError(
            f"The cases of {name} would come to different recipes: {_in_words(cases_by_recipe)}. Set one recipe under "
            "[settings], or to compare recipes, set recipe in those cases."
        )


def _check_same_training(name: str, part: Part, cells: Mapping[Cell, Evaluation]) -> None:
    """Refuse cases whose models' files give one recipe different values, unless the study itself varies them."""
    first_by_recipe: dict[str | None, tuple[Case, dict[str, Any]]] = {}
    for case in part.cases:
        if not case.retrain:
            continue
        config = next(job.setup.config for cell, job in cells.items() if cell.case == case.name)
        settings = open_settings(flattened(config))
        first, of_first = first_by_recipe.setdefault(config.recipe, (case, settings))
        varied_by_study = [*case.changes, *first.changes]
        for key in sorted(settings.keys() | of_first.keys()):
            differs = within(key, KEYS) and settings.get(key) != of_first.get(key)
            if differs and not within(key, varied_by_study):
                raise ExoError(
                    f"The cases {first.name!r} and {case.name!r} of {name} would train with different values of {key}, "
                    "which one of their models sets. Give it under [settings], or to compare them, in those cases."
                )


def _cases_by_recipe(cells: Iterable[tuple[Cell, Evaluation]]) -> dict[str, list[str]]:
    cases: dict[str, list[str]] = {}
    for cell, job in cells:
        cases.setdefault(str(job.setup.config.recipe), []).append(cell.case)
    return {recipe: list(dict.fromkeys(names)) for recipe, names in cases.items()}


def _in_words(cases_by_recipe: Mapping[str, list[str]]) -> str:
    return "; ".join(f"{recipe} for {', '.join(map(repr, cases))}" for recipe, cases in cases_by_recipe.items())


def _code_of(part: Part, case: Case, controller: str, terms: tuple[str, ...]) -> NamedCode:
    """Return the code that the user named, without the terms that only other cases have."""

    def terms_of(changes: Mapping[str, Any]) -> set[str]:
        return {short_name(term) for term in Config(terms=changes.get("terms", ())).terms}

    elsewhere = set().union(*(terms_of(other.changes) for other in part.cases)) - terms_of(part.settings | case.changes)
    return NamedCode(controller, tuple(term for term in terms if short_name(term) not in elsewhere))


def _cells_of(part: Part, case: Case, code: NamedCode, defaults: Mapping[str, Any]) -> dict[Cell, Evaluation]:
    """Return a case's evaluations, for each of its conditions and seeds."""
    needs_recording = any(
        case.name in (*target.case, *target.controls, target.beside)
        for target in part.single_targets
        if target.needs_recording
    )
    keeps_former_body = defaults.get("body") == "former" and not part.run
    defaults = {name: value for name, value in defaults.items() if name != "body"}  # it is not for a rigid walker
    cells = {}
    for place, condition in enumerate(part.conditions_of(case) or [""]):
        held = part.shared if place else ()
        changes = overlaid(part.settings, {key: value for key, value in case.changes.items() if not within(key, held)})
        if keeps_former_body:
            changes = with_former_presets(changes, defaults) if case.retrain else changes  # a bundle is of today's
            changes = _on_the_former_body(changes, defaults)
        if not case.retrain:
            jobs = _with_stored_policies(part, case, condition, _opened(part, case, changes, code, defaults))
        elif case.practice is not None:
            jobs = _after_practice(part, case, condition, _to_train(part, overlaid(defaults, changes), code))
        else:
            jobs = _as_in_a_run(part, case, condition, _to_train(part, overlaid(defaults, changes), code))
        for seed, job in enumerate(jobs):
            is_drawn = job.condition == part.gait and seed == 0
            cells[Cell(case.name, seed, job.condition)] = replace(job, keeps_recording=needs_recording or is_drawn)
            if part.training_patients:
                cells[Cell(case.name, seed, job.condition, unseen=False)] = replace(job, unseen=False)
    return cells


def _on_the_former_body(changes: dict[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return a case's changes with the former body's recipe or the rigid body, where it now has the everyday body."""
    if "body" in changes:
        return changes
    recipe = recipe_for(varied(Config(), overlaid(defaults, changes)))
    if recipe.imitates:
        return changes | {"body": "rigid"}
    if recipe.name in FORMER_RECIPES and "recipe" not in changes:
        return changes | {"recipe": FORMER_RECIPES[recipe.name]}
    return changes


def _to_train(part: Part, changes: Mapping[str, Any], code: NamedCode) -> Config:
    """Return the settings that a case asks a training for."""
    config = (
        varied(_settings_of_run(part.run), {"start": part.run, **changes}) if part.run else varied(Config(), changes)
    )
    named: dict[str, Any] = {"terms": code.terms}
    if code.controller and same(code.controller, config.controller):
        named["controller"] = code.controller
    return overridden(config, named)


def _settings_of_run(run: str) -> Config:
    """Return a run's settings, without its budget and its first walker."""
    return replace(Setup.load(load_run(run).folder).config, samples=None, start="")


def _setup_of(part: Part, config: Config) -> Setup:
    """Return the setup of these settings. In the study of a run, it has that run's own model, device and recipe."""
    if not part.run:
        return resolve(config)
    of_run = flattened(_settings_of_run(part.run))
    flags = {name: value for name, value in flattened(config).items() if value != of_run[name]}
    flags["terms"] = config.terms  # the user has named any code among these and the controller
    if is_code(config.controller):
        flags["controller"] = config.controller
    return inputs_from_file(load_run(part.run).paths.config, flags).setup


def _resolved(part: Part, config: Config) -> Setup:
    """Return the setup of these settings. If the study gives its people's mass, the walker has that mass."""
    setup = _setup_of(part, config)
    if not part.people.mass_kg:
        return setup
    share = round(part.people.mass_kg / mass_of(setup.model.body), 3)
    return _setup_of(part, varied(config, {"model.patient.mass": share, "exo.worn": setup.config.exo.worn}))


def _each_seed(part: Part, case: Case, setup: Setup) -> list[Setup]:
    seeds = part.seeds or USUAL_SEEDS
    return [setup.replicate(part.first_seed + number) for number in range(min(case.seeds or seeds, seeds))]


def _as_in_a_run(part: Part, case: Case, condition: str, config: Config) -> list[Evaluation]:
    """Return an evaluation for each seed, of a walker that trains as in `exo.train`, after any earlier stages."""
    if condition != "assisted":  # a control's own walker learns, whatever the device's does
        config = replace(config, frozen_walker=False, controller="learned", controller_parameters=())
    conditions = set(part.conditions_of(case))
    if conditions & set(WITH_A_DEVICE) or (config.exo.worn is None and conditions != {"healthy"}):
        config = changed(config, {"exo.worn": "yes"})
    setup = _resolved(part, config)
    if part.run and conditions == {"healthy"}:  # with nothing to compare, the healthy walker has the whole budget
        no_device = replace(setup.config.exo, worn="no")
        setup = replace(setup, model=setup.model_of("healthy")).with_config(exo=no_device)
    plan, start = make_plan(setup), starting_walker(setup)
    warn_of_misfit(start, setup, plan)
    if start and condition == "healthy" and condition not in plan.stages:
        warn_of_unmet_traits(setup, {condition: start})
    evaluations: list[Evaluation] = []
    for of_seed in _each_seed(part, case, setup):
        walker: Training | Policies | None = start
        for stage in plan.leading_to(condition):
            walker = Training(of_seed, stage, plan.alone(stage), walker)
        if case.bundled_seed and not evaluations and not config.samples:
            bundled = bundle_path(config.model, condition, setup.model.body.kind, activity=config.task.activity)
            if bundled.is_file():  # a preset may have none for this body
                walker = Policies.load(bundled)
        assert walker
        evaluations.append(Evaluation(of_seed, condition, walker))
    return evaluations


def _after_practice(part: Part, case: Case, condition: str, config: Config) -> list[Evaluation]:
    """Return an evaluation for each seed, of a walker that practises one condition. With no practice there is one.

    An empty `condition` is the most assisted one that the settings have.
    """
    setup = _resolved(part, config)
    valid = ["unassisted", *WITH_A_DEVICE] if "assisted" in setup.conditions else ["unassisted"]
    condition = condition or valid[-1]
    if condition not in valid and (case.practice or condition != "healthy"):
        raise unknown("condition to practise, for what is worn,", condition, valid)
    start = starting_walker(setup)
    if not start:
        raise ExoError("from_scratch does not go with practice, which is that of a trained walker.")
    if setup.config.gait == "own" and not setup.config.start:
        raise ExoError("practice is that of a trained walker, and none has learnt this patient's gait. Leave it out.")
    if not case.practice:
        if condition == "assisted" and setup.device.motors and setup.config.controller == "learned":
            raise ExoError("It has no practice, but a learned controller has to be trained.")
        Trained(setup, {condition: start}).make_env(condition, 1, (0,), measured=False)
        return [Evaluation(setup, condition, start)]
    training_env(setup, condition, start, (0,), 1, 1)
    if case.tuning:
        if condition != "assisted" or not declared_parameters(setup.config, setup.device):
            raise ExoError("tuning is for an assisted case whose controller has parameters, such as spline.")
        setup = setup.with_config(controller_parameters=())  # the tuning gives them all
    evaluations = []
    for of_seed in _each_seed(part, case, setup):
        tuning = Tuning(of_seed, case.tuning, start) if case.tuning else None
        walker = Training.practising(of_seed, condition, case.practice, start, tuning)
        evaluations.append(Evaluation(of_seed, condition, walker))
    return evaluations


def _opened(part: Part, case: Case, changes: Mapping[str, Any], code: NamedCode, defaults: Mapping) -> Trained:
    """Return the policies of the study's run, or else the bundled ones, under a case's settings.

    All else stays as the run or the model has it.
    """
    changes = overlaid({} if part.run else defaults, changes)
    config = varied(Config(), changes)
    settings = flattened(config)
    names = {setting_of(key) for key in changes if not why_unused(part, case, key)} - {"model"}
    asked: dict[str, Any] = {name: settings[name] for name in names} | {"terms": code.terms}
    check_named([term for term in config.terms if short_name(term) not in map(short_name, code.terms)], "terms")
    controller = asked.get("controller") or (load_run(part.run).settings["controller"] if part.run else "")
    if code.controller and same(code.controller, controller):
        asked["controller"] = code.controller
    elif is_code(controller):
        check_named([controller], "controller")
    return open_trained(part.run, None, asked) if part.run else open_trained(None, config.model, asked)


def _with_stored_policies(part: Part, case: Case, condition: str, trained: Trained) -> list[Evaluation]:
    """Return an evaluation for each training seed that the policies have, or for as many as the study asks."""
    if condition not in trained.conditions:
        raise unknown("trained condition", condition, trained.conditions)
    trained.make_env(condition, 1, (0,))
    replicates = trained.replicates
    seeds = case.seeds or part.seeds or len(replicates)
    if seeds > len(replicates):
        raise ExoError(f"seeds is {seeds}, but nothing is trained, and the policies are of {len(replicates)} only.")
    unpractised = tuple(trained.unpractised.get(condition, ()))
    return [
        Evaluation(replicate.setup, condition, replicate.policies[condition], unpractised=unpractised)
        for replicate in replicates[:seeds]
    ]
