"""Time the ways in other than a training, each on a small input and on a large one.

They are Gymnasium, Stable-Baselines3, a study, a video, the live page and a motion's file.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stderr
from functools import partial
from http.client import HTTPConnection
from importlib.util import find_spec
from io import StringIO
from pathlib import Path

import gymnasium

from exo.benchmark.figure import Figure, calls_a_second, seconds_a_call
from exo.benchmark.main_job import MODEL, MainJob
from exo.benchmark.motion_files import WRITERS, long_walk
from exo.benchmark.throughput import assisted_stage, setup_of
from exo.environments import make_sb3_env
from exo.errors import ExoError
from exo.evaluation.play.film import snapshot
from exo.evaluation.play.player import scene_of
from exo.evaluation.play.session import play_run
from exo.motion.reading.formats import read_motion
from exo.training.learners import in_this_process
from exo.viz.live.feed import Feed
from exo.viz.live.server import ANY_PORT, LiveServer

MANY_ENVS = 1024
"""The size of the large vector environments."""
STUDY_CASES = (2, 8)
"""The sizes of the studies that are carried out."""
PLANNED_SEEDS = 100
"""The seeds of the study that is only planned."""
VIDEO_SECONDS = (2, 20)
"""The lengths of the videos."""
UPDATES_BEHIND = {"early": 10, "after a billion samples": 250_000}
"""How many updates a stage has made at each time that the live page is asked."""
SHORT_MOTION_S = 10
"""The length of a usual trial in a gait lab."""
LONG_MOTION_S = 3600
"""The length of the longest motion that can be read."""
LONG_MOTION_S_BY_SUFFIX = {".c3d": 600, ".xlsx": 600}
"""The formats whose long file is shorter. A C3D header counts only 65,535 frames, and a workbook is slow to write."""


def measure(job: MainJob, folder: Path, seconds: float) -> Iterator[Figure]:
    """Yield the figures of every interface. Files are made in the folder, and a rate is timed for so many seconds."""
    yield from environments(seconds)
    yield from studies(job, folder)
    yield from videos(folder)
    yield from live_page(job, seconds)
    yield from motions(folder)


def environments(seconds: float) -> Iterator[Figure]:
    """Yield the steps a second of one environment and of many, under random actions and with their restarts."""
    for name in ("exo/Walker-v1", "exo/Assist-v1"):
        one = gymnasium.make(name)
        one.reset(seed=0)
        yield Figure(f"Gymnasium, one {name}", calls_a_second(partial(_step_or_restart, one), seconds), "steps/s")

        many = gymnasium.make_vec(name, MANY_ENVS)
        many.reset(seed=0)
        rate = calls_a_second(partial(many.step, many.action_space.sample()), seconds)
        yield Figure(f"  {MANY_ENVS:,} of them", rate * MANY_ENVS, "steps/s")

        for count in (1, MANY_ENVS):
            try:
                face = make_sb3_env(name, count)
            except ExoError as error:
                print(f"Stable-Baselines3 is left out. {error}", file=sys.stderr)
                break
            face.reset()
            rate = calls_a_second(partial(face.step, face.batch.action_space.sample()), seconds)
            yield Figure(f"  {count:,} for Stable-Baselines3", rate * count, "steps/s")


def studies(job: MainJob, folder: Path) -> Iterator[Figure]:
    """Time studies, and what they take beyond their jobs. That is all that a finished study does when it runs again."""
    for cases in STUDY_CASES:
        path = folder / f"study_of_{cases}.toml"
        stiffnesses = [round(1 + case / 100, 2) for case in range(1, cases)]  # the default is a case too
        path.write_text(f'retrain = false\nsettings.model = "{MODEL}"\neach.walker.stiffness = {stiffnesses}\n')
        run_study = partial(job.installation.run, "study", path, "--threads", job.cores, "--out", folder / path.stem)
        yield Figure(f"a study of {cases} cases, with no training", run_study().seconds, "s")
        yield Figure("  beyond its evaluations", run_study().seconds, "s")
    plan = job.installation.run("study", "severity", "--seeds", PLANNED_SEEDS, "--plan", "--out", folder / "planned")
    yield Figure(f"planning the severity study at {PLANNED_SEEDS} seeds", plan.seconds, "s")


def videos(folder: Path) -> Iterator[Figure]:
    """Time the making of a short video and of a long one, in a process that has already made one."""

    def make_video(seconds: float) -> None:
        with redirect_stderr(StringIO()):  # it names the recipe there
            play_run(model=MODEL, seconds=seconds, video=str(folder / "walk.mp4"), overwrite=True)

    make_video(0.1)
    for seconds in VIDEO_SECONDS:
        yield Figure(f"a video of {seconds} s", _seconds_once(partial(make_video, seconds)), "s")


def live_page(job: MainJob, seconds: float) -> Iterator[Figure]:
    """Yield what filming costs a stage, and the time and the size of the page's answers early and late in a run."""
    setup = setup_of(job)
    with in_this_process(assisted_stage(setup)) as learner:
        [(row, frames)] = learner.ask("step", False, True)  # it is not the last, and it is watched
        frame_s = seconds_a_call(partial(learner.ask, lambda stage: snapshot(stage.env)), seconds / 10)
        learner.ask("step", False, False)  # which ends the filming
        update_s = seconds_a_call(partial(learner.ask, "update"), seconds)
    filming_s = len(frames) * frame_s
    yield Figure("the live page's filming, beside an assisted stage's update", 100 * filming_s / update_s, "%")

    task = setup.task("assisted")
    for when, updates in UPDATES_BEHIND.items():
        feed = Feed(MODEL, task.body, {"assisted": scene_of(task)}, view=0, interval=task.period("walker"))
        feed.add_updates("assisted", [row] * updates)
        for _ in range(updates):
            feed.add_frames("assisted", frames)
        news = f"/news?condition=assisted&after={(updates - 1) * len(frames)}"
        with LiveServer(feed, ANY_PORT) as server, closing(HTTPConnection("127.0.0.1", server.port)) as connection:
            for name, path in (("an update's frames", news), ("the learning curve", "/rewards")):
                ask = partial(_answer, connection, path)
                label = f"  {name}, {when}: {len(ask()) / 1000:.0f} kB"
                yield Figure(label, 1000 * seconds_a_call(ask, seconds / 10), "ms")


def motions(folder: Path) -> Iterator[Figure]:
    """Time the reading of a short walk and of a long one, in each format."""
    for name, write in WRITERS.items():
        path = folder / name
        if path.suffix == ".c3d" and not find_spec("ezc3d"):  # PyPI has no wheel of it for Linux on ARM
            print("C3D is left out, since ezc3d is not installed.", file=sys.stderr)
            continue
        for seconds in (SHORT_MOTION_S, LONG_MOTION_S_BY_SUFFIX.get(path.suffix, LONG_MOTION_S)):
            write(long_walk(seconds), path)
            if seconds == SHORT_MOTION_S:
                read_motion(path)  # the first loads the reader's libraries
            label = f"reading {name}, {seconds:,} s in {path.stat().st_size / 1e6:.1f} MB"
            yield Figure(label, _seconds_once(partial(read_motion, path)), "s")
            path.unlink()


def _step_or_restart(env: gymnasium.Env) -> None:
    _, _, terminated, truncated, _ = env.step(env.action_space.sample())
    if terminated or truncated:
        env.reset()


def _answer(connection: HTTPConnection, path: str) -> bytes:
    """Return the body of the answer to a request. The connection stays open, as a browser's does."""
    connection.request("GET", path)
    return connection.getresponse().read()


def _seconds_once(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
