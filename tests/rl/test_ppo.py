from dataclasses import replace

import numpy as np
import pytest
from tiny import steady_schedule, whole

from exo.agents import AgentSpec, Transition, under
from exo.errors import ExoError
from exo.rl.batch import mean_ahead
from exo.rl.gae import gae
from exo.rl.policy import MlpPolicy, fresh_weights
from exo.rl.rollout import Collector, Request
from exo.rl.runner import Runner

SPEC = AgentSpec(("cue",), np.ones(1), ("guess",), np.array([[0]]), *np.ones((2, 1, 1), "f"), ("cue",), (), 0.1)
SETTINGS = replace(whole().ppo, hidden=(16,), batch_size=128, discount=0.01, lr=2e-3)


class Guessing:
    """The best action is half the cue. Its teacher, if heeded, asks for minus the cue."""

    count = 64

    def __init__(self, poisoned=False):
        self.rng, self.cue, self.poisoned, self.steps = np.random.default_rng(0), np.zeros((64, 1), "f"), poisoned, 0

    def spec(self, agent):
        return SPEC

    def due(self):
        return ["agent"]

    def observe(self, agent):
        return self.cue, self.cue

    def act(self, agent, action):
        self.reward, self.teacher_action = np.exp(-4 * (action - self.cue / 2)[:, 0] ** 2), -self.cue

    def advance(self):
        self.cue, self.steps = self.rng.uniform(-1, 1, (64, 1)).astype("f"), self.steps + 1
        return 0.1

    def transition(self, agent):
        valid = np.arange(64) >= self.poisoned
        return Transition(
            np.where(valid, self.reward, np.nan),
            ~valid,
            np.zeros(64, bool),
            valid,
            self.cue,
            self.cue,
            self.teacher_action,
            np.zeros(64, bool),
        )

    def set_progress(self, share):
        pass

    def statistics(self):
        return {}


def trained(updates, settings=SETTINGS, schedule=None, environment=None):
    weights = {"agent": fresh_weights(SPEC, settings.hidden, np.random.default_rng(0))}
    schedules = {"agent": schedule or steady_schedule()}
    runner = Runner(Collector(environment or Guessing()), {"agent": SPEC}, schedules, settings, (0,), 0.8)
    runner.start_from(weights)
    for number in range(updates):
        runner.update(number, 0.0)
    return under("actor", runner.weights()["agent"])


def guesses(actor):
    return MlpPolicy(SPEC, actor).act(np.array([[-0.8], [0.0], [0.8]], "f"))[:, 0]


def test_advantages_against_arithmetic_on_paper():
    # The bodies: one goes on, one falls at step 0, one times out at step 0, and one diverges at step 1.
    reward, value = np.ones((2, 4)), np.array([[1.0] * 4, [2.0] * 4, [4.0] * 4])
    ended, final = np.array([[0, 1, 1, 0], [0, 0, 0, 1]], bool), np.array([[0, 0, 6.0, 0], [0, 0, 0, 0]])
    valid = np.array([[1, 1, 1, 1], [1, 1, 1, 0]], bool)
    found = gae({"reward": reward, "done": ended, "valid": valid}, value, final, gamma=0.5, gae_lambda=0.5)
    np.testing.assert_allclose(found, [[1 + 0.25 * 1, 0, 3, 1], [1, 1, 1, 0]])


def test_the_teacher_looks_ahead_within_an_episode():
    wanted, ended = np.array([1.0, 3, 5, 9])[:, None, None], np.array([0, 1, 0, 0], bool)[:, None]
    np.testing.assert_allclose(mean_ahead(wanted, ended, 1).ravel(), [2, 3, 7, 9])
    np.testing.assert_allclose(mean_ahead(wanted, ended & False, 2).ravel(), [3, 17 / 3, 7, 9], rtol=1e-6)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_it_learns_a_known_optimum(precision):
    np.testing.assert_allclose(guesses(trained(25, replace(SETTINGS, precision=precision))), [-0.4, 0, 0.4], atol=0.08)


class GuessingTogether(Guessing):
    """Both agents earn one reward, which is best when the second also guesses minus half the cue."""

    def due(self):
        return ["agent", "second"]

    def act(self, agent, action):
        if agent == "agent":
            super().act(agent, action)
        else:
            self.reward *= np.exp(-4 * (action + self.cue / 2)[:, 0] ** 2)


def test_an_agent_learns_its_own_part_from_the_critic_of_another():
    agents, rng = ("agent", "second"), np.random.default_rng(0)
    specs, schedules = dict.fromkeys(agents, SPEC), dict.fromkeys(agents, steady_schedule())
    collector = Collector(GuessingTogether())
    runner = Runner(collector, specs, schedules, SETTINGS, (0,), 0.8, shared_critics={"second": "agent"})
    runner.start_from({agent: fresh_weights(SPEC, SETTINGS.hidden, rng) for agent in agents})
    for number in range(40):
        runner.update(number, 0.0)
    first, second = runner.weights().values()
    np.testing.assert_allclose(guesses(under("actor", first)), [-0.4, 0, 0.4], atol=0.1)
    np.testing.assert_allclose(guesses(under("actor", second)), [0.4, 0, -0.4], atol=0.1)
    np.testing.assert_equal(under("critic", second), under("critic", first))


def test_a_teacher_outweighs_the_reward():
    assert guesses(trained(25, schedule=steady_schedule(adaptive_lr=False, teacher_weight=100.0)))[2] < -0.6


def test_a_diverged_body_never_reaches_a_gradient():
    np.testing.assert_allclose(guesses(trained(25, environment=Guessing(poisoned=True))), [-0.4, 0, 0.4], atol=0.08)


@pytest.mark.parametrize(
    "change",
    [
        {"lr": 1e-4},
        {"momentum": 0.5},
        {"optimiser": "sgd"},
        {"optimiser": "adam"},
        {"epochs": 1},
        {"batch_size": 64},
        {"discount": 0.9},
        {"trace": 0.9},
        {"clip": 0.01},
        {"target_kl": 0.0},
        {"exploration": 2.0},
        {"precision": "bfloat16"},
    ],
    ids=str,
)
def test_every_setting_changes_what_is_learnt(change):
    settings = replace(whole().ppo, hidden=(16,), batch_size=128, precision="float32")
    usual = guesses(trained(2, settings))
    np.testing.assert_array_equal(guesses(trained(2, settings)), usual)
    assert np.abs(guesses(trained(2, replace(settings, **change))) - usual).max() > 1e-5


def test_the_horizon_only_cuts_the_rollout():
    collector = Collector(Guessing())
    actor = MlpPolicy(SPEC, under("actor", fresh_weights(SPEC, (4,), np.random.default_rng(0))))
    first, second = (
        collector.collect(Request({"agent": actor}, {"agent": 0.1}, 0.3, 0, (n,))).rollouts["agent"] for n in (0, 1)
    )
    assert first["reward"].shape == (3, 64) and not first["done"].any()
    np.testing.assert_array_equal(first["critic_observation"][-1], second["critic_observation"][0])


def test_weights_that_do_not_fit_are_refused():
    with pytest.raises(ExoError, match="has 1 inputs"):
        MlpPolicy(replace(SPEC, inputs=("a", "b")), trained(0))
