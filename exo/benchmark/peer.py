"""Measure the peer that exo is compared with: MyoSuite's `myoLegWalk-v0`, trained by Stable-Baselines3's PPO.

Each measurement runs this file as a program, so that nothing that exo has loaded or set can slow the peer.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any

from exo.benchmark.figure import LEARNING, SIMULATION_RATE, STEPPING, Figure, calls_a_second
from exo.errors import ExoError, import_extra

ROLLOUT_SAMPLES = 2048
"""Stable-Baselines3's default. It is shared among the workers, so that one update is timed however many there are."""
LEAST_LEARNING_RATIO = 50
"""The target: how many times as fast as the peer exo should simulate while it learns."""


def measure(seconds: float, cores: int, our_rates: Mapping[str, float]) -> Iterator[Figure]:
    """Yield the peer's rates at its best number of workers, and ours as multiples of them.

    Args:
        seconds: How long stepping is timed for.
        cores: The cores that our rates were measured on.
        our_rates: Our simulated seconds a second, under the names `STEPPING` and `LEARNING`.

    Raises:
        ExoError: If the peer is not installed, or fails.
    """
    for module in ("myosuite", "stable_baselines3"):
        import_extra(module, "myosuite")
    by_workers = {workers: _rates_in_a_new_process(workers, seconds) for workers in sorted({1, cores, 2 * cores})}
    for name, target in ((STEPPING, None), (LEARNING, LEAST_LEARNING_RATIO)):
        best_workers = max(by_workers, key=lambda workers: by_workers[workers][name])
        best_rate = by_workers[best_workers][name]
        yield Figure(f"peer, {name}, at its best: {best_workers} workers", best_rate, SIMULATION_RATE)
        yield Figure(f"{name}, against the peer", our_rates[name] / best_rate, "times", at_least=target)


def _rates_in_a_new_process(workers: int, seconds: float) -> dict[str, float]:
    command = [sys.executable, "-m", __name__, str(workers), str(seconds)]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        error_lines = process.stderr.strip().splitlines()
        reason = error_lines[-1] if error_lines else f"status {process.returncode}"
        raise ExoError(f"The peer did not run: {reason}")
    return json.loads(process.stdout.splitlines()[-1])


def _make_env() -> Any:
    import gymnasium

    import_extra("myosuite", "myosuite")  # which registers its environments
    return gymnasium.make("myoLegWalk-v0")


def _rates(workers: int, seconds: float) -> dict[str, float]:
    """Return the peer's simulated seconds a second, under random actions and while it learns."""
    import numpy as np
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    step_s = _make_env().unwrapped.dt
    factories = [_make_env] * workers
    envs = SubprocVecEnv(factories) if workers > 1 else DummyVecEnv(factories)
    envs.reset()

    def step_at_random() -> None:
        envs.step(np.array([envs.action_space.sample() for _ in range(workers)]))

    stepping_samples = calls_a_second(step_at_random, seconds) * workers
    horizon = ROLLOUT_SAMPLES // workers
    learner = PPO("MlpPolicy", envs, n_steps=horizon, device="cpu", seed=0)
    began = time.perf_counter()
    learner.learn(horizon * workers)
    learning_samples = learner.num_timesteps / (time.perf_counter() - began)
    envs.close()
    return {STEPPING: stepping_samples * step_s, LEARNING: learning_samples * step_s}


if __name__ == "__main__":
    print(json.dumps(_rates(workers=int(sys.argv[1]), seconds=float(sys.argv[2]))))
