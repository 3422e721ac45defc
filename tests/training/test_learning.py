"""The default walker and the exo agent really learn, in the main job's own body and by the default recipe."""

import numpy as np
import pytest

import exo
from exo.config.settings import changed
from exo.setup.resolve import resolve
from exo.setup.setup import EVALUATION
from exo.training.envs import mean_rewards, scoring_env
from exo.training.plan import starting_walker
from exo.training.stage import Stage

pytestmark = pytest.mark.slow
EPISODES, SECONDS = 32, 4


def stage_of(condition, updates, changes):
    setup = resolve(changed(exo.Config(threads=1), changes))
    return Stage(setup, condition, starting_walker(setup), updates)


def walk(stage):
    """The mean reward and the mean effort of the present policies, on episodes that training never draws."""
    env, efforts = scoring_env(stage.setup, stage.name, stage.policies(), EPISODES, (EVALUATION, 0), SECONDS), []
    env.on_step = lambda env: efforts.append(-np.log(env.rewards["walker"]["effort"]).mean())
    return mean_rewards(env, SECONDS).mean(), np.mean(efforts)


def test_the_walker_learns_to_walk_on_a_weak_knee():
    stage = stage_of("unassisted", 30, {"model": "crippled_knee"})
    before, _ = walk(stage)
    for _ in range(30):
        stage.update()
    print(before, walk(stage))
    assert walk(stage)[0] > 1.3 * before


def test_the_exo_agent_learns_to_take_effort_off_a_walker_that_stays_as_it_is():
    stage = stage_of("assisted", 20, {"model": "benjasim", "frozen_walker": True})
    before = walk(stage)
    for _ in range(20):
        stage.update()
    after = walk(stage)
    print(before, after)
    assert after[1] < 0.9 * before[1]
