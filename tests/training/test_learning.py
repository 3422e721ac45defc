"""The default walker really learns, in the main job's own body and by the default recipe, and so does an exo agent."""

from functools import cache

import numpy as np
import pytest

import exo
from exo.setup.resolve import resolve
from exo.setup.setup import EVALUATION
from exo.training.envs import mean_rewards, scoring_env
from exo.training.plan import starting_walker
from exo.training.stage import Stage

pytestmark = pytest.mark.slow
EPISODES, SECONDS, UPDATES = 32, 4, 48


def walk(stage):
    """The mean reward and the mean effort of the present policies, on episodes that training never draws."""
    env, efforts = scoring_env(stage.setup, stage.condition, stage.policies(), EPISODES, (EVALUATION, 0), SECONDS), []
    env.on_step = lambda env: efforts.append(-np.log(env.rewards["walker"]["effort"]).mean())
    return {"reward": mean_rewards(env, SECONDS).mean(), "effort": np.mean(efforts)}


@cache
def before_and_after(condition):
    """How a condition walks at first, and after a sixth of the budget. That is too short for the main job's knee."""
    setup = resolve(exo.Config(f0=("knee_extensors_l=0.1",), threads=1))
    stage = Stage(setup, condition, starting_walker(setup), UPDATES)
    before = walk(stage)
    for _ in range(UPDATES):
        stage.update()
    return before, walk(stage)


def test_the_walker_learns_to_walk_on_a_weak_knee():
    before, after = before_and_after("zero_torque")
    assert after["reward"] > 1.5 * before["reward"]


def test_the_exo_agent_learns_to_help():
    """Its walker has had as much training as the one whose motors are off."""
    motors_off = before_and_after("zero_torque")
    before, after = before_and_after("assisted")
    assert before["effort"] == pytest.approx(motors_off[0]["effort"], rel=0.2), "at first it does nothing"
    assert after["effort"] < 0.65 * motors_off[1]["effort"] and after["reward"] > motors_off[1]["reward"]
