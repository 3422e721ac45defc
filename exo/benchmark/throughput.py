"""Measure, in this process, how fast the main job's assisted walker is simulated, and where its stage's time goes."""

import cProfile
import inspect
from collections.abc import Callable, Iterator

from threadpoolctl import threadpool_limits

from exo.benchmark.figure import SIMULATION_RATE, Figure, calls_a_second
from exo.benchmark.main_job import MODEL, MainJob
from exo.config import Config
from exo.config.settings import changed
from exo.envs.bodies import Bodies
from exo.envs.randomisation import Episodes
from exo.envs.stepping import Stepper
from exo.evaluation.trained import open_trained
from exo.rl.actor import Actor
from exo.rl.ppo import PPO
from exo.setup.resolve import resolve
from exo.setup.setup import TRAINING, Setup
from exo.training.envs import training_env
from exo.training.learners import Order, in_this_process
from exo.training.plan import make_plan, starting_walker

FunctionsByPart = dict[str, Callable[..., object]]
PROFILED_FUNCTIONS: FunctionsByPart = {
    "physics": Stepper.run,
    "the policies' actions": Actor.act,
    "PPO's updates": PPO.update,
}
"""For each part of a stage whose share of the time is shown, the function that does it."""
NEW_PATIENT_FUNCTIONS: FunctionsByPart = {"drawing": Episodes.draw, "setting up": Bodies.admit}
"""What an episode's new patient takes. The drawing is that of the whole episode, so this errs on the high side."""


def setup_of(job: MainJob, model: str = MODEL) -> Setup:
    """Return the setup with which a model trains at the job's precision."""
    changes = {} if job.precision == "auto" else {"ppo.precision": job.precision}
    return resolve(changed(Config(model), changes))


def stepping(job: MainJob, seconds: float) -> Figure:
    """Return the rate at which a training's bodies walk, with observations, rewards and both bundled agents."""
    return Figure("stepping alone", _stepping_rate("kernel", job.cores, seconds), SIMULATION_RATE)


def details(job: MainJob, seconds: float) -> Iterator[Figure]:
    """Yield the rate on MuJoCo, and what an assisted stage's time goes on. Each is timed for about so many seconds."""
    on_mujoco = _stepping_rate("mujoco", job.cores, seconds)
    yield Figure("stepping alone on MuJoCo, as evaluation does", on_mujoco, SIMULATION_RATE)
    yield Figure("an assisted stage on one core", _samples_a_second(setup_of(job), seconds), "samples/s")
    percents = _percents_of_time(setup_of(job), seconds, PROFILED_FUNCTIONS)
    percents["observations, rewards and the rest"] = 100 - sum(percents.values())
    for part, percent in percents.items():
        yield Figure(f"  time on {part}", percent, "%")
    on_patients = _percents_of_time(setup_of(job, "easy"), seconds, NEW_PATIENT_FUNCTIONS)
    yield Figure("a population's time on a new patient each episode", sum(on_patients.values()), "%", at_most=10)


def _stepping_rate(engine: str, threads: int, seconds: float) -> float:
    """Return the simulated seconds a second of the assisted condition, where nothing learns."""
    trained = open_trained(None, MODEL, {"walker.engine": engine})
    policies = trained.policies["assisted"]
    env = training_env(trained.setup, "assisted", policies, (TRAINING,), trained.setup.config.ppo.bodies, threads)
    for agent in ("walker", "exo"):
        env.policies[agent] = policies.actor(agent, env)

    def walk_for_a_second() -> None:
        end = env.tick + env.task.ticks(1.0)
        while env.tick < end:
            env.advance()

    with threadpool_limits(1, "blas"):
        return calls_a_second(walk_for_a_second, seconds) * env.count


def assisted_stage(setup: Setup) -> Order:
    """Return what a learner needs to start a run's assisted stage on one thread."""
    return Order(setup, "assisted", starting_walker(setup), make_plan(setup).stages["assisted"].scheduled, threads=1)


def _samples_a_second(setup: Setup, seconds: float) -> float:
    with in_this_process(assisted_stage(setup)) as learner:
        return calls_a_second(lambda: learner.ask("update"), seconds) * setup.config.ppo.update_samples


def _percents_of_time(setup: Setup, seconds: float, functions: FunctionsByPart) -> dict[str, float]:
    """Profile an assisted stage, and return the per cent of its time that each of these parts takes."""
    profile = cProfile.Profile()
    with in_this_process(assisted_stage(setup)) as learner:
        learner.ask("update")  # the first loads the kernels
        profile.runcall(calls_a_second, lambda: learner.ask("update"), seconds)
    seconds_by_code = {entry.code: entry.totaltime for entry in profile.getstats()}
    total_s = seconds_by_code[calls_a_second.__code__]
    return {
        part: 100 * seconds_by_code[inspect.unwrap(function).__code__] / total_s for part, function in functions.items()
    }
