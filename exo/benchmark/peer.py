"""Measure the peer that exo is compared with: MyoSuite's `myoLegWalk-v0`, trained by Stable-Baselines3's PPO.

Each measurement runs this file as a program, so that nothing that exo has loaded or set can slow the peer.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from exo.benchmark.figure import SIMULATION_RATE, Figure, calls_a_second
from exo.errors import ExoError, import_extra

ROLLOUT_SAMPLES = 2048
"""Stable-Baselines3's default. It is shared among the workers, so that an update is as large however many there are."""
LEARNING_STRETCH = 4
"""Learning is timed for this many times as long as stepping, because one of its updates takes seconds."""
LEAST_RATIO_WITH_BFLOAT16 = 150
"""The target: how many times as fast as the peer the main job should simulate while it learns."""
LEAST_RATIO_WITHOUT_BFLOAT16 = 85


class Rates(NamedTuple):
    """A simulator's speeds, in simulated seconds a second."""

    stepping: float
    """Where nothing learns."""
    learning: float
    """In a training."""


def measure(ours: Rates, seconds: float, cores: int, bfloat16: bool) -> Iterator[Figure]:
    """Yield each of the peer's rates at its best number of workers, and ours as a multiple of it.

    Args:
        ours: The rates of the main job.
        seconds: How long stepping is timed for.
        cores: The cores that our rates were measured on.
        bfloat16: Whether we trained in bfloat16, which decides the target.

    Raises:
        ExoError: If the peer is not installed, or fails.
    """
    for module in ("myosuite", "stable_baselines3"):
        import_extra(module, "myosuite")
    peer = {workers: _rates_in_a_new_process(workers, cores, seconds) for workers in sorted({1, cores, 2 * cores})}

    stepping, workers = max((rates.stepping, workers) for workers, rates in peer.items())
    yield Figure(f"peer, stepping alone, at its best: {workers} workers", stepping, SIMULATION_RATE)
    yield Figure("stepping alone, against the peer", ours.stepping / stepping, "times")

    learning, workers = max((rates.learning, workers) for workers, rates in peer.items())
    target = LEAST_RATIO_WITH_BFLOAT16 if bfloat16 else LEAST_RATIO_WITHOUT_BFLOAT16
    yield Figure(f"peer, with learning, at its best: {workers} workers", learning, SIMULATION_RATE)
    yield Figure("the main job's stages, against the peer", ours.learning / learning, "times", at_least=target)


def _rates_in_a_new_process(workers: int, cores: int, seconds: float) -> Rates:
    command = [sys.executable, "-m", __name__, str(workers), str(cores), str(seconds)]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        error_lines = process.stderr.strip().splitlines()
        reason = error_lines[-1] if error_lines else f"status {process.returncode}"
        raise ExoError(f"The peer did not run: {reason}")
    return Rates(*json.loads(process.stdout.splitlines()[-1]))


def _make_env() -> Any:
    import gymnasium

    import_extra("myosuite", "myosuite")  # which registers its environments
    return gymnasium.make("myoLegWalk-v0")


def _rates(workers: int, cores: int, seconds: float) -> Rates:
    """Return the peer's rates under random actions, and while it learns with the better of one thread and all."""
    import numpy as np
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    step_s = _make_env().unwrapped.dt
    factories = [_make_env] * workers
    envs = SubprocVecEnv(factories) if workers > 1 else DummyVecEnv(factories)
    envs.reset()

    def step_at_random() -> None:
        envs.step(np.array([envs.action_space.sample() for _ in range(workers)]))

    steps_a_second = calls_a_second(step_at_random, seconds)

    horizon = ROLLOUT_SAMPLES // workers
    learner = PPO("MlpPolicy", envs, n_steps=horizon, device="cpu", seed=0)

    def update() -> None:
        learner.learn(horizon * workers, reset_num_timesteps=False)

    updates_a_second = 0.0
    for threads in {1, cores}:
        torch.set_num_threads(threads)
        updates_a_second = max(updates_a_second, calls_a_second(update, LEARNING_STRETCH * seconds))
    envs.close()
    return Rates(steps_a_second * workers * step_s, updates_a_second * horizon * workers * step_s)


if __name__ == "__main__":
    print(json.dumps(_rates(workers=int(sys.argv[1]), cores=int(sys.argv[2]), seconds=float(sys.argv[3]))))
