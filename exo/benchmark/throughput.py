"""How fast we simulate and learn, beside the bare MuJoCo skeleton, and where the time goes."""

import cProfile
import pstats
from collections.abc import Iterator
from pathlib import Path

import mjbatch
import mujoco
from threadpoolctl import threadpool_limits

from exo.benchmark.figure import Figure, calls_a_second
from exo.config import Config, WalkerConfig
from exo.envs.env import WalkingEnv
from exo.setup.policies import bundled_walker
from exo.setup.resolve import resolve
from exo.setup.setup import TRAINING, Setup
from exo.training.learners import Order, in_this_process
from exo.training.plan import starting_walker
from exo.training.supervisor import learners_for, placing

RATE = "simulated s/s"
STEPPING, LEARNING = "stepping alone", "with learning"
PARTS = {
    "compiled physics": ("stepping.py", "run"),
    "the policy's actions": ("policy.py", "act"),
    "PPO update": ("ppo.py", "update"),
}


def measure(seconds: float, cores: int) -> Iterator[Figure]:
    setup = resolve(Config(reward="default"))
    period = 1 / setup.config.walker.frequency
    with threadpool_limits(1, "blas"):
        bare = _bare_rate(setup, seconds, cores)
        yield Figure("bare MuJoCo skeleton, with no muscles", bare, RATE)
        on_mujoco = _stepping_rate(
            resolve(Config(reward="default", walker=WalkerConfig(engine="mujoco"))), seconds, cores
        )
        yield Figure("stepping alone on MuJoCo, as evaluation does", on_mujoco, RATE)
        stepping = {threads: _stepping_rate(setup, seconds, threads) for threads in {1, cores}}
        yield Figure(STEPPING, stepping[cores], RATE)
        yield Figure("stepping alone, against the bare skeleton", 100 * stepping[cores] / bare, "%", at_least=60)
        learning = {each: _learning_rate(setup, seconds, each) for each in {1, cores}}
        yield Figure(LEARNING, learning[cores] * period, RATE)
        yield Figure("samples with learning", learning[cores], "a second", at_least=6000)
        if cores > 1:
            yield Figure("samples with learning, on one thread", learning[1], "a second")
            yield Figure(f"stepping, {cores} threads against one", stepping[cores] / stepping[1], "times")
            yield Figure(f"learning, {cores} cores against one", learning[cores] / learning[1], "times")
        setups = (resolve(Config(model=name, reward="default")) for name in ("frail", "easy"))
        alone, mixed = (_learning_rate(each, seconds, 1, "assisted") for each in setups)
        yield Figure("samples with both agents learning, on one thread", alone, "a second")
        yield Figure("cost of a new patient each episode", 100 * (1 - mixed / alone), "%", at_most=10)
        yield from _shares(setup, seconds)


def _walking_env(setup: Setup, threads: int) -> WalkingEnv:
    env = WalkingEnv(setup.task("healthy"), setup.config.ppo.bodies, (TRAINING,), threads)
    env.policies["walker"] = bundled_walker().actor("walker", env)
    return env


def _bare_rate(setup: Setup, seconds: float, threads: int) -> float:
    """From walking states, restored so often that the skeletons have no time to collapse."""
    env, model, steps = _walking_env(setup, 1), mujoco.MjModel.from_xml_string(setup.model.body.skeleton), 10
    batch, physics = mjbatch.Batch(model, env.count, threads), env.bodies.physics

    def work() -> None:
        batch.bind("qpos")[:], batch.bind("qvel")[:] = physics.qpos, physics.qvel
        batch.step(nstep=steps)

    return calls_a_second(work, seconds) * steps * env.count * model.opt.timestep


def _stepping_rate(setup: Setup, seconds: float, threads: int) -> float:
    """With observations, rewards and the bundled policy's actions, so that the bodies walk."""
    env = _walking_env(setup, threads)
    return calls_a_second(env.advance, seconds) * env.count * env.spec("walker").period


def _order(setup: Setup, threads: int, name: str) -> Order:
    return Order(setup, name, starting_walker(setup), 1000, threads)


def _learning_rate(setup: Setup, seconds: float, cores: int, name: str = "healthy") -> float:
    """With the learners that a lone stage would be given."""
    places, ppo = placing(setup.config, cores, jobs=1, samples=10**6), setup.config.ppo
    with learners_for(_order(setup, places.threads, name), places) as learners:
        return calls_a_second(lambda: learners.ask("update"), seconds) * ppo.bodies * ppo.horizon


def _shares(setup: Setup, seconds: float) -> Iterator[Figure]:
    with in_this_process(_order(setup, 1, "healthy")) as learner:
        learner.ask("update")
        (profile := cProfile.Profile()).runcall(calls_a_second, lambda: learner.ask("update"), seconds)
    stats = pstats.Stats(profile)
    totals, whole = stats.stats, stats.total_tt  # type: ignore[attr-defined]
    seconds_in = {(Path(path).name, name): times[3] for (path, _, name), times in totals.items()}
    shares = {part: 100 * seconds_in[function] / whole for part, function in PARTS.items()}
    for part, share in (shares | {"observations, rewards and the rest": 100 - sum(shares.values())}).items():
        yield Figure(f"time on one thread: {part}", share, "%")
