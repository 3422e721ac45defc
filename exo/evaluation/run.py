"""Walk each condition through the same unseen episodes, and write the recordings, the summary and the report."""

import pkgutil
import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from exo.analysis.cheapest import Search
from exo.analysis.patients import by_patient, patients_in_words, population_figures
from exo.analysis.summary import summarise
from exo.analysis.verdict import has_free_speed
from exo.body.cohort import Cohort, unreached
from exo.body.patients import Patient
from exo.config import EvaluationConfig
from exo.config.settings import as_table
from exo.envs.env import WalkingEnv
from exo.envs.task import Task
from exo.errors import unknown
from exo.evaluation.free_speed import at_own_speed
from exo.evaluation.recorder import Recorder
from exo.evaluation.room import SETTLING_S, check_evaluation
from exo.evaluation.trained import Trained, has_myoleg_copies, open_with
from exo.files import write_file, write_json
from exo.motion.stepping import usual_cadence
from exo.parallel import at_once, side_by_side
from exo.progress import with_progress
from exo.recording.episodes import recording_writer
from exo.recording.lock import claimed, new_folder
from exo.recording.manifest import list_results
from exo.recording.provenance import noting
from exo.recording.run import Run
from exo.setup.setup import EVALUATION
from exo.sim.metabolism import MODELS, resting_w_kg
from exo.sim.physics import Backend
from exo.viz.report.page import Page
from exo.viz.report.run import write_report

BACKENDS = {"twin": "exo.sim.twin:Twin", "myosuite": "exo.sim.myosuite:MyoSuite"}
"""By name, so that one is imported only when it is asked for."""
BODIES_AT_ONCE, ROWS_AT_ONCE, BODY_ROWS_IN_CACHE = 64, 500, 640


def evaluate_run(
    run: Run | str | Path | None = None,
    *,
    report: bool = True,
    announce: Callable[[str], Any] = str,
    say: Callable[[str], Any] = str,
    **options: Any,
) -> Run:
    """Evaluate a run, or a `model` with its bundled policies. `options` are the flags of `python -m exo.evaluate`.

    `announce` is told of each activity as it begins, and `say` is given the sentences that name the recipe.

    For example: `evaluate_run(model="crippled_knee", push=80, exo={"max_torque": 20})`.
    """
    out, simulator, policies = options.pop("out", ""), options.pop("simulator", "twin"), options.pop("policies", "auto")
    if policies not in (valid := ("auto", "original", "like_myoleg")):
        raise unknown("policies", policies, valid)
    options |= {f"evaluation.{name}": options.pop(name) for name in vars(EvaluationConfig()) if name in options}
    suited = policies == "auto" and simulator == "myosuite" and has_myoleg_copies(options.get("model"))
    if simulator == "myosuite" and options.get("model") and not (options.get("recipe") or options.get("reward")):
        options["recipe"] = "imitate"  # MyoLeg is the rigid body's source
    trained = open_with(run, options, like_myoleg=(copies := suited or policies == "like_myoleg"))
    if copies:
        print("The walkers are copies, fine-tuned on a twin with MyoLeg's soles and tendons. The device is unchanged.")
    say(trained.setup.recipe_in_words)
    return evaluate(trained, out, simulator, report, announce)


def evaluate(
    trained: Trained,
    out: str | Path,
    simulator: str = "twin",
    report: bool = True,
    announce: Callable[[str], Any] = str,
) -> Run:
    """Evaluate into a new folder. A sweep that needs only the numbers is quicker without the report."""
    backend = load_backend(simulator)
    for condition in trained.conditions:  # whatever does not fit is refused before any work
        trained.make_env(condition, 1, (EVALUATION,), backend=backend)
    folder, setup, replicates = new_folder(out, trained.setup.model.name), trained.setup, trained.replicates
    with noting() as warned:
        check_evaluation(setup, folder, len(replicates))
        if simulator == "myosuite" and not setup.config.like_myoleg:
            message = "These walkers were not trained with --like-myoleg, so they may fall on MyoLeg."
            warnings.warn(message, stacklevel=1)
    with claimed(folder, new=True):
        setup.with_config(seeds=len(replicates)).with_notes(warned).save(folder)
        for own, run in zip(replicates[1:], Run(folder).replicates[1:], strict=True):
            own.setup.save(run.folder)
        return write_results(trained, folder, simulator, announce, report)


def write_results(
    trained: Trained, folder: Path, simulator: str = "twin", announce: Callable[[str], Any] = str, report: bool = True
) -> Run:
    """The first seed's summary, which is over them all, comes last."""
    root, config = Run(folder), trained.setup.config
    seeds = list(zip(trained.replicates, root.replicates, strict=True))[::-1]
    jobs = [(own, name, run.paths.recording(name), simulator) for own, run in seeds for name in own.conditions[::-1]]
    copies = 1 if trained.walker_policy or trained.setup.runs_users_code else at_once(len(jobs), config.cores)
    with threadpool_limits(1):
        announce(f"evaluating {', '.join(trained.conditions)}")
        if copies > 1:  # so that the kernels are compiled or loaded once, and not in each copy
            env = trained.make_env(trained.conditions[-1], 2, (EVALUATION,), backend=load_backend(simulator))
            Recorder(env, 1 / env.task.period("walker")).rows(1)
        for _, run in seeds:
            list_results(run.folder, [])
        side_by_side([partial(record, *job, threads=config.cores // copies, aloud=True) for job in jobs], copies)
        if root.paths.report.is_file():  # an earlier evaluation's. Page refuses a file that is not ours
            Page(root.paths.report, root.paths.figures).path.unlink()
        for own, run in seeds:
            made = [*map(run.paths.recording, own.conditions), run.paths.training]
            list_results(run.folder, made)
            _write_summary(run)
            list_results(run.folder, [*made, run.paths.patients, run.paths.summary])
        if report:
            announce("writing the report")
            write_report(root)
    return root


def _write_summary(run: Run) -> None:
    summary = summarise(run)
    if has_free_speed(summary):
        _add_free_speeds(summary, run)
    if "assisted" in run.conditions and run.metadata("assisted")["patients"]:
        patients = by_patient(run)
        write_file(run.paths.patients, patients.to_csv(index=False, float_format="%.4g"))
        summary["patients"] = population_figures(patients)
        if later := [each.summary["patients"] for each in run.replicates[1:]]:
            summary["patients"]["by_seed"] = [population_figures(patients), *later]
        summary["verdict"] += f" {patients_in_words(patients, len(summary['seeds']))}"
    write_json(run.paths.summary, summary)


def _add_free_speeds(summary: dict[str, Any], run: Run) -> None:
    found = summary["free_speed"] = {}
    for name in summary["conditions"]:
        searches = [each.metadata(name)["speed_search"] for each in run.replicates]
        found[name] = {key: [own[key] for own in searches] for key in ("speed_m_s", "stays_up")}
    if fallers := [name for name, own in found.items() if not all(own["stays_up"])]:
        some = " in at least one training" * (len(summary["seeds"]) > 1)
        summary["verdict"] += f" No speed kept {' or '.join(fallers)} up{some}, so the steadiest was taken instead."


def load_backend(simulator: str) -> Backend:
    if simulator not in BACKENDS:
        raise unknown("simulator", simulator, BACKENDS)
    return pkgutil.resolve_name(BACKENDS[simulator])


def record(
    trained: Trained,
    condition: str,
    path: Path,
    simulator: str = "twin",
    unseen: bool = True,
    threads: int = 0,
    aloud: bool = False,
) -> None:
    """Rows stream to disk, so memory does not grow with the episodes or their length."""
    config, reference = trained.setup.config, trained.setup.reference
    settings, threads = config.evaluation, threads or config.cores
    trained, search = at_own_speed(trained, condition, threads)
    seconds = reference.playable(settings.seconds)
    batches = -(-settings.episodes // BODIES_AT_ONCE)
    options: dict[str, Any] = {"push": settings.push, "threads": threads, "backend": load_backend(simulator)}
    count, stream = -(-settings.episodes // batches), (EVALUATION, settings.seed)
    env = trained.make_env(condition, count, stream, seconds, unseen=unseen, **options)
    interval = env.task.ticks(1 / settings.rate) * config.walker.timestep
    rows = max(2, round(seconds / interval))
    timing = {"rate": 1 / interval, "seconds": rows * interval, "rows": rows, "simulator": simulator}
    timing["settling_s"] = SETTLING_S if reference.cyclic and (rows - 1) * interval > SETTLING_S + 1e-6 else 0.0
    about: dict[str, Any] = _describe(trained, condition, env) | timing
    about |= _describe_practice(trained, condition, simulator)
    with recording_writer(path, about | _describe_search(search, about["task"])) as append:
        chunks = list(product(range(0, settings.episodes, env.count), range(0, rows, ROWS_AT_ONCE)))
        for first, start in with_progress(chunks, f"Evaluating {condition}") if aloud else chunks:
            if not start:
                env.restart(first)
                recorder, episodes = Recorder(env, settings.rate), first + np.arange(env.count)
                recorder.alive &= episodes < settings.episodes
            if recorder.alive.any():
                append(_chunk(recorder, episodes, np.arange(start, min(start + ROWS_AT_ONCE, rows)) * interval))


def _chunk(recorder: Recorder, episodes: np.ndarray, times: np.ndarray) -> dict[str, np.ndarray]:
    rows, kept = list[np.ndarray](), list[np.ndarray]()
    for start in range(0, len(times), step := max(1, BODY_ROWS_IN_CACHE // len(episodes))):
        if recorder.alive.any():
            some, alive = recorder.rows(min(step, len(times) - start))
            rows.append(some.transpose(2, 1, 0).copy())
            kept.append((alive & np.isfinite(some).all(2)).T)
    body, row = np.nonzero(kept_rows := np.hstack(kept))
    columns = np.concatenate(rows, axis=2).reshape(len(recorder.columns), -1)
    values = dict(zip(recorder.columns, columns.compress(kept_rows.ravel(), 1), strict=True))
    return {"episode": episodes[body].astype(np.int32), "time": times[row].round(9)} | values


def _describe_search(search: Search | None, task: dict[str, Any]) -> dict[str, Any]:
    """The `task` stays the one that all conditions share, which names no speed."""
    return {"task": task | {"speed": (), "free": True}, "speed_search": search.as_metadata()} if search else {}


def _describe_practice(trained: Trained, condition: str, simulator: str) -> dict[str, Any]:
    """No command is given for another simulator, since only the twin can be trained on."""
    lacking = list(trained.unpractised.get(condition, ()))
    if simulator != "twin":
        return {"unpractised": [*lacking, "MyoLeg's own body"]}
    return {"unpractised": lacking, "training_command": trained.training_command}


def _describe_worn(task: Task) -> dict[str, Any]:
    device, orthosis = task.device, task.orthosis
    motors = {
        name: {"limits": own.limits, "stall_torque": own.stall_torque, "no_load_speed": own.no_load_speed}
        | ({"drive": as_table(own.drive)} if own.drive else {})
        for name, own in (device.motors if device else {}).items()
    }
    return {
        "device": device and as_table(device),
        "device_masses": device.masses if device else {},
        "exo_coordinates": device.coordinates if device else [],
        "motors": motors,
        "max_torque": device.max_torque if device else 0.0,
        "orthosis": orthosis and {name: getattr(orthosis, name) for name in ("description", "masses", "coordinates")},
    }


def _describe(trained: Trained, condition: str, env: WalkingEnv) -> dict[str, Any]:
    setup, bodies, body = trained.setup, env.bodies, env.task.body
    model, settings = setup.model_of(condition), setup.config.evaluation
    population, stream, policies = env.task.population, env.episodes.stream, trained.policies[condition]
    cohort = population if isinstance(population, Cohort) else None
    numbers = range(settings.episodes if cohort else 1)
    patients = Patient.stack([population.draw(stream, number) for number in numbers])
    scale = patients.mass.tolist()
    body_mass = bodies.physics.body_mass * float(np.mean(scale))
    own: dict[str, Any] = {
        "walker_policy": trained.walker_policy,
        "reference_flight": setup.reference.flight,
        "own_terms": [term.description for term in setup.terms],
    }
    speed = float(np.mean(setup.config.task.speeds or (patients.walk if patients.walk.size else setup.reference.speed)))
    cadence = setup.config.task.cadence or float(usual_cadence(speed, body.size.length))
    resting, energy = {name: resting_w_kg(body, name) for name in MODELS}, setup.config.walker.energy
    drawn = [cohort.distribution.describe(cohort.seed(stream, number)) for number in numbers] if cohort else None
    worn = _describe_worn(env.task)
    return {name: value for name, value in own.items() if value} | {
        "model": setup.model.name,
        "description": setup.model.description,
        "model_hash": model.digest,
        "body_hash": model.body.unscaled_digest,
        "condition": condition,
        "samples": policies.samples,
        "training_seed": setup.config.seed,
        "healthy_walker": policies.settings.get("healthy_walker", policies.digest * (condition == "healthy")),
        "energy_model": energy,
        "resting_w_kg": resting[energy],
        "resting_by_model": resting,
        "body_mass_kg": body_mass,
        "episode_mass_kg": [bodies.physics.body_mass * each for each in scale] if np.ptp(scale) else None,
        "mass_kg": body_mass + sum(bodies.hardware.masses.values()),
        **worn,
        "controller": {"assisted": setup.config.controller, "zero_torque": "zero"}.get(condition)
        if bodies.device
        else None,
        "load": dict(model.load),
        "task": asdict(setup.config.task),
        "support": setup.config.walker.support,
        "episodes": settings.episodes,
        "seed": settings.seed,
        "push": settings.push,
        "cyclic": setup.reference.cyclic,
        "reference_speed": speed,
        "stride_s": 120 / cadence if setup.reference.gaits else setup.reference.duration,
        "f0": dict(zip(body.muscle_names, patients.f0.mean(0).tolist(), strict=True)),
        "patients": drawn,
        "unreached": [unreached(each["weak"], worn["exo_coordinates"]) for each in drawn] if drawn else None,
        "groups": body.group_members,
    }
