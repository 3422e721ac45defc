"""Measure how fast the rigid body is simulated and trained, beside a bare MuJoCo skeleton, and where the time goes."""

import cProfile
import pstats
from collections.abc import Iterator
from pathlib import Path

import mjbatch
import mujoco
from threadpoolctl import threadpool_limits

from exo.benchmark.figure import LEARNING, SIMULATION_RATE, STEPPING, Figure, calls_a_second
from exo.config import Config, WalkerConfig
from exo.envs.env import WalkingEnv
from exo.setup.policies import bundled_walker
from exo.setup.resolve import resolve
from exo.setup.setup import TRAINING, Setup
from exo.training.learners import Order, in_this_process
from exo.training.plan import starting_walker
from exo.training.supervisor import learners_for, placing

PROFILED_FUNCTIONS = {
    "compiled physics": ("stepping.py", "run"),
    "the policy's actions": ("policy.py", "act"),
    "PPO update": ("ppo.py", "update"),
}
"""For each part of a training whose share of the time is shown, the file and the name of the function that does it."""
BARE_STEPS = 10
"""The physics steps after which the bare skeletons are put back, too few for them to collapse in."""


def measure(seconds: float, cores: int) -> Iterator[Figure]:
    """Yield the rates of stepping and of learning on this many cores. Each is timed for about so many seconds."""
    setup = resolve(Config(recipe="imitate"))
    with threadpool_limits(1, "blas"):
        bare = _bare_rate(setup, seconds, cores)
        yield Figure("bare MuJoCo skeleton, with no muscles", bare, SIMULATION_RATE)
        mujoco_setup = resolve(Config(recipe="imitate", walker=WalkerConfig(engine="mujoco")))
        on_mujoco = _stepping_rate(mujoco_setup, seconds, cores)
        yield Figure("stepping alone on MuJoCo, as evaluation does", on_mujoco, SIMULATION_RATE)

        stepping = {threads: _stepping_rate(setup, seconds, threads) for threads in {1, cores}}
        yield Figure(STEPPING, stepping[cores], SIMULATION_RATE)
        yield Figure("stepping alone, against the bare skeleton", 100 * stepping[cores] / bare, "%", at_least=60)

        learning = {threads: _samples_a_second(setup, "healthy", seconds, threads) for threads in {1, cores}}
        yield Figure(LEARNING, learning[cores] / setup.config.walker.frequency, SIMULATION_RATE)
        yield Figure("samples with learning", learning[cores], "a second", at_least=6000)
        if cores > 1:
            yield Figure("samples with learning, on one thread", learning[1], "a second")
            yield Figure(f"stepping, {cores} threads against one", stepping[cores] / stepping[1], "times")
            yield Figure(f"learning, {cores} cores against one", learning[cores] / learning[1], "times")

        one_patient = _samples_a_second(resolve(Config("frail", recipe="imitate")), "assisted", seconds, cores=1)
        population = _samples_a_second(resolve(Config("easy", recipe="imitate")), "assisted", seconds, cores=1)
        yield Figure("samples with both agents learning, on one thread", one_patient, "a second")
        yield Figure("cost of a new patient each episode", 100 * (1 - population / one_patient), "%", at_most=10)
        yield from _shares_of_time(setup, seconds)


def _walking_env(setup: Setup, threads: int) -> WalkingEnv:
    """Return a training's batch of healthy bodies, in which the bundled walker acts."""
    env = WalkingEnv(setup.task("healthy"), setup.config.ppo.bodies, (TRAINING,), threads)
    env.policies["walker"] = bundled_walker().actor("walker", env)
    return env


def _bare_rate(setup: Setup, seconds: float, threads: int) -> float:
    """Return the simulated seconds a second of MuJoCo alone, stepping the skeleton from the states of a walk."""
    env = _walking_env(setup, threads=1)
    walking = env.bodies.physics
    model = mujoco.MjModel.from_xml_string(setup.model.body.skeleton)
    batch = mjbatch.Batch(model, env.count, threads)

    def restore_and_step() -> None:
        batch.bind("qpos")[:] = walking.qpos
        batch.bind("qvel")[:] = walking.qvel
        batch.step(nstep=BARE_STEPS)

    return calls_a_second(restore_and_step, seconds) * BARE_STEPS * env.count * model.opt.timestep


def _stepping_rate(setup: Setup, seconds: float, threads: int) -> float:
    """Return the simulated seconds a second of walking, with observations, rewards and the policy's actions."""
    env = _walking_env(setup, threads)
    return calls_a_second(env.advance, seconds) * env.count * env.spec("walker").period


def _order(setup: Setup, condition: str, threads: int) -> Order:
    """Return what a learner needs to start a long training of a condition."""
    return Order(setup, condition, starting_walker(setup), scheduled=1000, threads=threads)


def _samples_a_second(setup: Setup, condition: str, seconds: float, cores: int) -> float:
    """Return how fast a condition trains, with the learners that a long training would have on these cores."""
    places = placing(setup.config, cores, jobs=1, samples=10**6)
    with learners_for(_order(setup, condition, places.threads), places) as learners:
        return calls_a_second(lambda: learners.ask("update"), seconds) * setup.config.ppo.update_samples


def _shares_of_time(setup: Setup, seconds: float) -> Iterator[Figure]:
    """Profile a training on one thread, and yield the per cent of its time that each part takes."""
    profile = cProfile.Profile()
    with in_this_process(_order(setup, "healthy", threads=1)) as learner:
        learner.ask("update")  # the first loads the kernels
        profile.runcall(calls_a_second, lambda: learner.ask("update"), seconds)
    statistics = pstats.Stats(profile)
    total_s = statistics.total_tt  # type: ignore[attr-defined]
    seconds_by_function = {}
    for (path, _, name), (*_, cumulative_s, _) in statistics.stats.items():  # type: ignore[attr-defined]
        seconds_by_function[Path(path).name, name] = cumulative_s
    percents = {part: 100 * seconds_by_function[function] / total_s for part, function in PROFILED_FUNCTIONS.items()}
    percents["observations, rewards and the rest"] = 100 - sum(percents.values())
    for part, percent in percents.items():
        yield Figure(f"time on one thread: {part}", percent, "%")
