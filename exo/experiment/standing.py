"""Quiet standing, whose power is taken from that of walking to give net power, as it is in people."""

from dataclasses import replace

import numpy as np

from exo.config import TaskConfig
from exo.experiment.conditions import Trained
from exo.experiment.setup import EVALUATION
from exo.sim.metabolism import BASAL_W_KG, MODELS, metabolic_power

BODIES, SETTLING_S, MEASURED_S = 8, 1.5, 1.5
STILL_M_S = 0.15
"""A pelvis that moves faster is stepping or swaying to stay up, at up to three times the power of standing."""


def resting_power(trained: Trained, condition: str) -> dict[str, np.ndarray]:
    """W/kg by each energy model: on the level, with no device or load. It is basal for a walker that cannot stand.

    The unassisted walker stands for all the compared conditions, so that they have one figure. A clinic has one for
    each episode's patient, and those who fall take the mean of the rest.
    """
    setup, basal = trained.setup, dict.fromkeys(MODELS, np.array(BASAL_W_KG))
    if not setup.reference.gaits:
        return basal
    model = replace(setup.model_of(condition), load={})
    count = setup.config.evaluation.episodes if model.clinic else BODIES
    model = replace(model, distribution=model.clinic.on_the_level()) if model.clinic else model
    still = replace(setup, model=model, config=replace(setup.config, task=TaskConfig(speed=(0.0,))))
    stands = trained.stander or trained.policies["healthy" if condition == "healthy" else "unassisted"]
    walker = replace(trained, setup=still, policies={"unassisted": stands})
    env, powers = walker.make_env("unassisted", count, (EVALUATION, setup.config.evaluation.seed)), []
    stood, physics = np.ones(count, bool), env.bodies.physics
    mass, speeds = env.bodies.masses(), []
    while env.tick < env.task.ticks(SETTLING_S + MEASURED_S):
        env.advance()
        stood &= ~env.failed
        if env.tick > env.task.ticks(SETTLING_S):
            powers.append([metabolic_power(physics.muscles, mass, name) / mass for name in MODELS])
            speeds.append(np.hypot(*physics.qvel[:, :2].T))
    stood &= np.mean(speeds, 0) < STILL_M_S
    if 2 * stood.sum() <= count:
        return basal
    each = np.mean(powers, 0, dtype=float)
    mean = each[:, stood].mean(1)
    return dict(zip(MODELS, np.where(stood, each, mean[:, None]) if model.clinic else mean, strict=True))
