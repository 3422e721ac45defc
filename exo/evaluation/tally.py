"""Walk a batch with no recording, and keep a few means for each body. Searches and quick checks compare by these."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from exo.envs.env import WalkingEnv
from exo.evaluation.room import steady_part
from exo.setup.setup import Setup
from exo.sim.metabolism import metabolic_power, resting_w_kg


@dataclass(frozen=True)
class Tally:
    """How each body of a batch walked. A mean is over the part that is measured, and holds only if it stayed up."""

    upright: np.ndarray
    """Whether it lasted to the end."""
    seconds_upright: np.ndarray
    gross_w_kg: np.ndarray
    """Its mean metabolic power."""
    net_w_kg: np.ndarray
    """The same, less that of standing."""
    speed_m_s: np.ndarray
    heat_share: np.ndarray
    """(body, motor): each motor's mean heat, as a share of its continuous rating. It is 0 with no real drive."""
    electrical_w: np.ndarray
    """The mean power that all its drives drew."""


def measured_part(setup: Setup) -> tuple[float, float]:
    """Return the times in s between which an evaluation of this setup takes its means."""
    part = steady_part(setup, setup.judged_s)
    return part["settling_s"], part.get("steady_until_s", setup.judged_s)


def tally(
    env: WalkingEnv, seconds: float, measured_s: tuple[float, float], meanwhile: Callable[[float], None] | None = None
) -> Tally:
    """Let an environment's policies walk from the start of their episodes, and return how each body did.

    Args:
        env: The batch, with a policy for each agent.
        seconds: How long to walk for.
        measured_s: The times between which the means are taken.
        meanwhile: What to call with the time in s before each of the walker's steps.
    """
    bodies, period_s, energy_model = env.bodies, env.task.period("walker"), env.task.walker.energy
    steps = max(1, round(seconds / period_s))
    first_step = min(round(measured_s[0] / period_s), steps - 1)
    measured = range(first_step, min(max(round(measured_s[1] / period_s), first_step + 1), steps))
    mass_kg = bodies.masses()
    upright = np.ones(env.count, bool)
    seconds_upright, gross_w_kg, metres, electrical_w = np.zeros((4, env.count))
    heat_share = np.zeros_like(bodies.device_command)
    for step in range(steps):
        if meanwhile:
            meanwhile(step * period_s)
        before_m = bodies.physics.qpos[:, 0].copy()
        env.advance_walker()
        upright &= ~env.failed
        seconds_upright += period_s * upright
        if not upright.any():
            break
        if step in measured:
            gross_w_kg += metabolic_power(bodies.physics.muscles, mass_kg, energy_model) / mass_kg / len(measured)
            metres += bodies.physics.qpos[:, 0] - before_m
            if bodies.drives:
                heat_share += bodies.drives.heat_share / len(measured)
                electrical_w += bodies.drives.power_w / len(measured)
    net_w_kg = gross_w_kg - resting_w_kg(env.task.body, energy_model)
    speed_m_s = metres / (len(measured) * period_s)
    return Tally(upright, seconds_upright, gross_w_kg, net_w_kg, speed_m_s, heat_share, electrical_w)
