"""Walk each condition through the same unseen episodes, and write the recordings, the summary and the report."""

import math
import pkgutil
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from exo.analysis.faults import Faults, over_seeds
from exo.analysis.patients import by_patient, patients_in_words, population_figures
from exo.analysis.summary import Results, read_results, summarise
from exo.analysis.verdict import has_free_speed
from exo.config import EvaluationConfig
from exo.errors import ExoError, unknown
from exo.evaluation.description import describe
from exo.evaluation.faults import has_controller, try_faults
from exo.evaluation.free_speed import at_own_speed
from exo.evaluation.own_way import on_own_course
from exo.evaluation.recorder import Recorder
from exo.evaluation.room import check_evaluation, steady_part
from exo.evaluation.trained import Trained, has_myoleg_copies, open_with
from exo.files import write_file, write_json
from exo.parallel import at_once, side_by_side
from exo.progress import with_progress
from exo.recording.episodes import recording_writer
from exo.recording.lock import claimed, new_folder
from exo.recording.manifest import list_results
from exo.recording.provenance import noting
from exo.recording.run import Run
from exo.setup.choices import asks_to_imitate
from exo.setup.setup import EVALUATION
from exo.sim.physics import Backend
from exo.viz.gait import Gait, gait_readers

BACKENDS = {"twin": "exo.sim.twin:Twin", "myosuite": "exo.sim.myosuite:MyoSuite"}
"""Where each simulator's class is, so that one is imported only when it is asked for."""
POLICIES = ("auto", "original", "like_myoleg")
BODIES_AT_ONCE = 64
"""The most episodes that walk side by side."""
ROWS_AT_ONCE = 500
"""The most rows of each episode that are held before they are written."""
BODY_ROWS_TOGETHER = 2560
"""The rows, over all bodies, whose columns are worked out together. More would take more memory, and no less time."""
ResultsByRecording = dict[tuple[Run, str], Results]
"""The results of each recording, by its training seed's run and its condition."""


def evaluate_run(
    run: Run | str | Path | None = None,
    *,
    report: bool = True,
    announce: Callable[[str], Any] = str,
    say: Callable[[str], Any] = str,
    **options: Any,
) -> Run:
    """Evaluate a run, or a `model` with its bundled policies, and return the new folder of results.

    For example: `evaluate_run(model="crippled_knee", push=80, exo={"max_torque": 20})`.

    Args:
        run: A trained run or its folder.
        report: Whether to write the report. A sweep that needs only the numbers is quicker without it.
        announce: Is told of each activity as it begins.
        say: Is given the sentences that name the recipe.
        options: The flags of `python -m exo.evaluate`.
    """
    out, simulator, policies = options.pop("out", ""), options.pop("simulator", "twin"), options.pop("policies", "auto")
    if policies not in POLICIES:
        raise unknown("policies", policies, POLICIES)
    options |= {f"evaluation.{name}": options.pop(name) for name in vars(EvaluationConfig()) if name in options}
    model_on_myoleg = simulator == "myosuite" and options.get("model")
    if simulator == "myosuite" and options.get("task.activity", "walk") != "walk":
        raise ExoError("simulator is myosuite, whose MyoLeg walks on a level floor only. Leave out one of the two.")
    if model_on_myoleg and not (options.get("recipe") or options.get("reward")):
        options["recipe"] = "imitate"
    if model_on_myoleg and not options.get("body") and asks_to_imitate(options.get("recipe"), options.get("reward")):
        options["body"] = "rigid"  # MyoLeg is its source
    copies = policies == "like_myoleg"
    if policies == "auto" and model_on_myoleg:
        copies = has_myoleg_copies(options["model"])
    trained = open_with(run, options, like_myoleg=copies)
    if copies:
        print("The walkers are copies, fine-tuned on a twin with MyoLeg's soles and tendons. The device is unchanged.")
    return evaluate(trained, out, simulator, report, announce, say)


def evaluate(
    trained: Trained,
    out: str | Path,
    simulator: str = "twin",
    report: bool = True,
    announce: Callable[[str], Any] = str,
    say: Callable[[str], Any] = str,
) -> Run:
    """Evaluate policies that are already opened into a new folder, and return it. See `evaluate_run`."""
    backend = load_backend(simulator)
    for condition in trained.conditions:  # whatever does not fit is refused before any work
        trained.make_env(condition, 1, (EVALUATION,), backend=backend)
    setup, replicates = trained.setup, trained.replicates
    folder = new_folder(out, setup.model.name)
    with noting() as warned:
        check_evaluation(setup, folder, len(replicates))
        if simulator == "myosuite" and not setup.config.like_myoleg:
            message = "These walkers were not trained with --like-myoleg, so they may fall on MyoLeg."
            warnings.warn(message, stacklevel=1)
    with claimed(folder, new=True):
        say(setup.recipe_in_words)
        if "assisted" in trained.conditions and setup.device.motors and not trained.walker_policy:
            trained.policies["assisted"].to_checkpoint().save(Run(folder).paths.assisted)
        setup.with_config(seeds=len(replicates)).with_notes(warned).save(folder)
        for replicate, run in zip(replicates[1:], Run(folder).replicates[1:], strict=True):
            replicate.setup.save(run.folder)
        return write_results(trained, folder, simulator, announce, report)


def write_results(
    trained: Trained, folder: Path, simulator: str = "twin", announce: Callable[[str], Any] = str, report: bool = True
) -> Run:
    """Write every seed's recordings and summary in a run's folder, and then the report, and return the run."""
    root, cores = Run(folder), trained.setup.config.cores
    # The first seed comes last, since its summary is over them all. The slowest condition, assisted, comes first.
    seeds = list(zip(trained.replicates, root.replicates, strict=True))[::-1]
    jobs = [
        (replicate, condition, run.paths.recording(condition), simulator)
        for replicate, run in seeds
        for condition in reversed(replicate.conditions)
    ]
    processes = 1 if trained.walker_policy or trained.setup.runs_users_code else at_once(len(jobs), cores)
    with threadpool_limits(1):
        announce(f"evaluating {', '.join(trained.conditions)}")
        if processes > 1:  # so that the kernels are compiled or loaded once, and not in each process
            env = trained.make_env(trained.conditions[-1], 2, (EVALUATION,), backend=load_backend(simulator))
            Recorder(env, 1 / env.task.period("walker")).rows(1)
        for _, run in seeds:
            list_results(run.folder, [])
        walks = [partial(record, *job, threads=cores // processes, aloud=True) for job in jobs]
        trials = [partial(try_faults, replicate) for replicate, _ in seeds]
        if simulator != "twin" or not has_controller(trained):
            trials = []
        done = side_by_side([*walks, *trials], processes, meanwhile=_import_report_writer if report else None)
        faults = {run: tried for (_, run), tried in zip(seeds, done[len(walks) :], strict=False)}
        if root.paths.report.is_file():  # an earlier evaluation's. Page refuses a file that is not ours
            from exo.viz.report.page import Page

            Page(root.paths.report, root.paths.figures).path.unlink()
        written = {
            run: [*map(run.paths.recording, replicate.conditions), run.paths.training] for replicate, run in seeds
        }
        for run, files in written.items():
            list_results(run.folder, files)
        results, gaits = _read_recordings(root, cores, with_gaits=report)
        for run, files in written.items():
            _write_summary(run, results, faults)
            list_results(run.folder, [*files, run.paths.patients, run.paths.summary])
        if report:
            announce("writing the report")
            write_report(root, gaits)
    return root


def _read_recordings(root: Run, cores: int, with_gaits: bool) -> tuple[ResultsByRecording, dict[str, Gait]]:
    """Return what the summaries need of every seed's recordings, and what the report needs of the first seed's.

    They are read together, since to start other processes for each would cost much of what those processes save.
    """
    recordings = [(run, condition) for run in root.replicates for condition in run.conditions]
    readers = gait_readers(root, root.conditions if with_gaits else [])
    jobs: list[Callable[[], Any]] = list(readers.values())
    jobs += [partial(read_results, *recording) for recording in recordings]
    read = side_by_side(jobs, cores)
    gaits, results = read[: len(readers)], read[len(readers) :]
    return dict(zip(recordings, results, strict=True)), dict(zip(readers, gaits, strict=True))


def write_report(run: Run, gaits: dict[str, Gait]) -> None:
    """Write a run's report in its folder, given its conditions' gaits."""
    _import_report_writer()(run, gaits=gaits)


def _import_report_writer() -> Callable[..., Path]:
    """Return the function that writes a report. It needs matplotlib, whose slow import should not delay the walking."""
    from exo.viz.report import run

    return run.write_report


def load_backend(simulator: str) -> Backend:
    """Return the class that steps the bodies on the simulator of this name."""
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
    """Walk a condition's episodes, and write them as a recording.

    Rows stream to disk, so memory does not grow with the episodes or their length.

    Args:
        trained: The setup, whose `evaluation` settings say what is walked, and the policies.
        condition: The one to walk.
        path: The Parquet file to write.
        simulator: A key of `BACKENDS`.
        unseen: Whether a population's patients are ones that no training can have met.
        threads: The cores that the physics may use; 0 is the settings' own.
        aloud: Whether to show progress, if it takes long.
    """
    config = trained.setup.config
    settings, threads = config.evaluation, threads or config.cores
    trained, speed_search = at_own_speed(trained, condition, threads)
    trained = on_own_course(trained, condition, threads)
    seconds = trained.setup.judged_s
    batches = math.ceil(settings.episodes / BODIES_AT_ONCE)
    count, stream = math.ceil(settings.episodes / batches), (EVALUATION, settings.seed)
    backend = load_backend(simulator)
    env = trained.make_env(
        condition, count, stream, seconds, unseen=unseen, push=settings.push, threads=threads, backend=backend
    )

    interval_s = env.task.ticks(1 / settings.rate) * config.walker.timestep
    rows = max(2, round(seconds / interval_s))
    metadata: dict[str, Any] = describe(trained, condition, env, simulator) | {
        "rate": 1 / interval_s,
        "seconds": rows * interval_s,
        "rows": rows,
        "simulator": simulator,
        **steady_part(trained.setup, (rows - 1) * interval_s),
    }
    if speed_search:  # the task stays the one that all conditions share, which names no speed
        metadata["task"] |= {"speed": (), "free": True}
        metadata["speed_search"] = speed_search.as_metadata()

    chunks = list(product(range(0, settings.episodes, env.count), range(0, rows, ROWS_AT_ONCE)))
    with recording_writer(path, metadata) as append:
        for first_episode, first_row in with_progress(chunks, f"Evaluating {condition}") if aloud else chunks:
            if first_row == 0:
                env.restart(first_episode)
                recorder, episodes = Recorder(env, settings.rate), first_episode + np.arange(env.count)
                recorder.alive &= episodes < settings.episodes
            if recorder.alive.any():
                times = np.arange(first_row, min(first_row + ROWS_AT_ONCE, rows)) * interval_s
                append(_walk_chunk(recorder, episodes, times))


def _walk_chunk(recorder: Recorder, episodes: np.ndarray, times: np.ndarray) -> dict[str, np.ndarray]:
    """Walk on through these times, in s, and return the columns of each episode's rows until its fall, end to end."""
    rows_together = max(1, BODY_ROWS_TOGETHER // len(episodes))
    kept = np.zeros((len(episodes), len(times)), bool)
    for first_row in range(0, len(times), rows_together):
        rows, alive = recorder.rows(min(rows_together, len(times) - first_row))
        if first_row == 0:  # only now does the recorder know its columns
            values = np.empty((len(recorder.columns), *kept.shape), np.float32)
        walked = slice(first_row, first_row + len(rows))
        values[:, :, walked] = rows.T
        kept[:, walked] = (alive & np.isfinite(rows).all(2)).T
        if not recorder.alive.any():
            break
    body, row = np.nonzero(kept)
    columns = [column.ravel() if len(row) == kept.size else column[kept] for column in values]
    index = {"episode": episodes[body].astype(np.int32), "time": times[row].round(9)}
    return index | dict(zip(recorder.columns, columns, strict=True))


def _write_summary(run: Run, results: ResultsByRecording, faults: Mapping[Run, Faults]) -> None:
    """Write a run's summary.json, and for a population its patients.csv."""
    summary = summarise(run, lambda replicate, condition: results[replicate, condition])
    if faults:
        summary["faults"] = over_seeds([faults[replicate] for replicate in run.replicates])
    if has_free_speed(summary):
        _add_free_speeds(summary, run)
    if "assisted" in run.conditions and run.metadata("assisted")["patients"]:
        patients = by_patient(run)
        write_file(run.paths.patients, patients.to_csv(index=False, float_format="%.4g"))
        summary["patients"] = population_figures(patients)
        if of_later_seeds := [replicate.summary["patients"] for replicate in run.replicates[1:]]:
            summary["patients"]["by_seed"] = [population_figures(patients), *of_later_seeds]
        summary["verdict"] += f" {patients_in_words(patients, len(summary['seeds']))}"
    write_json(run.paths.summary, summary)


def _add_free_speeds(summary: dict[str, Any], run: Run) -> None:
    """Add to a summary the speed that each condition chose in each training, and say which stayed up at none."""
    by_condition = {}
    for condition in summary["conditions"]:
        searches = [replicate.metadata(condition)["speed_search"] for replicate in run.replicates]
        by_condition[condition] = {key: [search[key] for search in searches] for key in ("speed_m_s", "stays_up")}
    summary["free_speed"] = by_condition
    if falling := [condition for condition, searches in by_condition.items() if not all(searches["stays_up"])]:
        where = " in at least one training" if len(summary["seeds"]) > 1 else ""
        summary["verdict"] += f" No speed kept {' or '.join(falling)} up{where}, so the steadiest was taken instead."
