"""MyoSuite's `myoLegWalk-v0` with Stable-Baselines3's PPO, on the same cores. It runs as a process of its own."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any

from exo.benchmark.figure import Figure, calls_a_second
from exo.errors import ExoError, import_extra

ROLLOUT = 2048
"""Stable-Baselines3's default, shared among the workers so that every count does one update."""


def measure(seconds: float, cores: int, ours: Mapping[str, float]) -> Iterator[Figure]:
    """`ours` holds our simulated seconds a second, by the name of what is compared."""
    for module in ("myosuite", "stable_baselines3"):
        import_extra(module, "myosuite")
    rates = {}
    for workers in sorted({1, cores, 2 * cores}):
        command = [sys.executable, "-m", __name__, str(workers), str(seconds)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            *_, reason = f"status {done.returncode}", *done.stderr.strip().splitlines()
            raise ExoError(f"The peer did not run: {reason}")
        rates[workers] = json.loads(done.stdout.splitlines()[-1])
    for index, (name, rate) in enumerate(ours.items()):
        workers = max(rates, key=lambda count: rates[count][index])
        yield Figure(f"peer, {name}, at its best: {workers} workers", rates[workers][index], "simulated s/s")
        yield Figure(f"{name}, against the peer", rate / rates[workers][index], "times", at_least=50 if index else None)


def _make() -> Any:
    import gymnasium

    import_extra("myosuite", "myosuite")
    return gymnasium.make("myoLegWalk-v0")


def _rates(workers: int, seconds: float) -> list[float]:
    import numpy as np
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    step = _make().unwrapped.dt
    batch = (SubprocVecEnv if workers > 1 else DummyVecEnv)([_make] * workers)
    batch.reset()
    sample = batch.action_space.sample
    stepping = calls_a_second(lambda: batch.step(np.array([sample() for _ in range(workers)])), seconds)
    learner = PPO("MlpPolicy", batch, n_steps=ROLLOUT // workers, device="cpu", seed=0)
    began = time.perf_counter()
    learner.learn(ROLLOUT // workers * workers)
    learning = learner.num_timesteps / (time.perf_counter() - began)
    batch.close()
    return [stepping * workers * step, learning * step]


if __name__ == "__main__":
    print(json.dumps(_rates(int(sys.argv[1]), float(sys.argv[2]))))
