"""All of tuning that needs no running Ray. The rest is in tests/ray_runs."""

from dataclasses import replace

import numpy as np
import pytest

from exo.config import Config, TuneConfig
from exo.config.settings import changed
from exo.errors import ExoError
from exo.recording.history import history_of
from exo.studies.tuning.search import Search
from exo.studies.tuning.space import DEFAULT_SPACE, Space
from exo.studies.tuning.trial import Trial, train_round

TINY = changed(
    Config(model="crippled_knee", samples=1024, reward="default"),
    {"ppo.bodies": 16, "ppo.horizon": 8, "ppo.target_kl": 1},
)
TUNE = TuneConfig(trials=4, rounds=4, score_episodes=2, score_seconds=0.5)


def test_a_copy_keeps_the_optimisers_state_and_takes_its_new_settings(tmp_path):
    search = Search.new(tmp_path, TINY, TUNE, DEFAULT_SPACE | {"ppo.batch_size": [16, 128]})
    low, high = (dict.fromkeys(DEFAULT_SPACE, end) for end in (0.0, 1.0))
    train_round(search, 0, low)
    donor, copy = search.last(0), Trial(search, high)
    copy.take_over(donor)
    taken = copy.to_checkpoint().arrays
    assert taken.keys() == donor.arrays.keys() and donor.arrays["trainer.optimiser.walker.steering"] > 1
    for name, array in donor.arrays.items():
        np.testing.assert_array_equal(taken[name], array, name)
    assert copy.runner.learners["exo"]._optimisers[0].param_groups[0]["momentum"] == 0.99

    row = train_round(search, 1, high, donor)
    assert (row["copied_from"], row["samples"], row["trained"]) == (0, 256, 512)
    rates = [figures["exo.lr"] for figures in history_of(search.last(1))]
    assert rates[2] / rates[0] == pytest.approx(3e-3 / 1e-5)  # both at the start of their schedule
    assert search.last(1).arrays["trainer.optimiser.exo.0.step"] == 2 * 2 * 8 + 2 * 2 * 1  # updates × epochs × batches


def test_a_copy_may_change_its_optimiser_horizon_and_rate(tmp_path):
    space = {"ppo.optimiser": ["sgd", "adam"], "ppo.horizon": [4, 16], "exo.frequency": [7, 100], "ppo.bodies": [8, 16]}
    search = Search.new(tmp_path, TINY, TUNE, space)
    for place in (0.0, 1.0, 0.0):
        row = train_round(search, 0, dict.fromkeys(space, place))
    assert row["samples"] == row["trained"] == 768
    assert np.diff([each["samples"] for each in history_of(search.last(0))])[6:9].tolist() == [32, 256, 32]


def test_the_score_ignores_the_reward_that_is_tuned(tmp_path):
    search = Search.new(tmp_path, TINY, TUNE, {"reward_weights": {"effort": {"low": 0, "high": 100}}})
    assert search.space.values(search.first_points()[0]) == {
        "reward_weights.effort": search.setup.task("healthy").reward.weights["effort"]
    }
    lax, strict = (Trial(search, {"reward_weights.effort": place}) for place in (0.0, 1.0))
    assert lax.score() == strict.score() > 0.1
    assert lax.update()["reward_mean"] > 1.5 * strict.update()["reward_mean"]


def test_schedulers_remember_an_interrupted_search_and_stay_in_bounds(tmp_path):
    pytest.importorskip("sklearn")
    pytest.importorskip("ray")
    from exo.studies.tuning.schedulers import perturbed, scheduler_after

    search = Search.new(tmp_path, TINY, replace(TUNE, scheduler="asha"), DEFAULT_SPACE | {"exo.frames": [1, 3]})
    points = search.first_points()
    rows = [{"trial": n, "round": 1, "score": score, "point": points[n]} for n, score in enumerate([0.5, 0.1, 0.9])]
    assert scheduler_after(search, rows)[1] == [0, 2, 3]
    scheduler, trials = scheduler_after(replace(search, tune=TUNE), rows)
    assert trials == [0, 1, 2, 3] and scheduler.data.Reward.tolist() == [0.5, 0.1, 0.9]
    config, rng, seen = {"point": points[1]}, np.random.default_rng(0), []
    for _ in range(200):
        seen.append((config := perturbed(search.space.mutable, rng, config))["point"]["ppo.lr"])
    assert (min(seen), max(seen)) == (0, 1) and config["point"]["exo.frames"] == points[1]["exo.frames"]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({}, "empty"),
        ({"ppo": {"lr": {"low": 0, "high": 1, "log": True}}}, "above 0 if log"),
        ({"ppo.lr": {"low": 1e-5, "high": 10}}, "from 1e-07 to 1"),
        ({"ppo.lr": 0.1}, "two or more options"),
        ({"ppo.optimiser": ["adam", "lion"]}, "lion"),
        ({"f0.all": [1, 2]}, "Unknown setting to search"),
    ],
)
def test_a_bad_space_is_refused(space, message):
    with pytest.raises(ExoError, match=message):
        Space.of(space, Config())
