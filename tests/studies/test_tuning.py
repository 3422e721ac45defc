"""All of tuning that needs no running Ray. The rest is in tests/ray_runs."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tiny import tiny, whole

from exo.config import TuneConfig
from exo.config.settings import changed, flattened
from exo.errors import ExoError
from exo.recording.history import history_of
from exo.setup.setup import Setup
from exo.studies.tuning import running
from exo.studies.tuning.search import Search
from exo.studies.tuning.space import DEFAULT_SPACE, Space
from exo.studies.tuning.trial import Trial, train_round
from exo.training.config_file import inputs_from_file
from exo.training.stage import Stage

LEARNING = {"ppo.batch_size": 1024, "ppo.epochs": 2, "ppo.target_kl": 1, "schedule.walker.adaptive_lr": True}
TINY = tiny({"samples": 1024} | LEARNING)
TUNE = TuneConfig(trials=4, rounds=4, score_episodes=2, score_seconds=0.5)


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_copy_may_change_its_optimiser_horizon_and_rate(tmp_path):
    space = {"ppo.optimiser": ["sgd", "adam"], "ppo.horizon": [4, 16], "exo.frequency": [7, 100], "ppo.bodies": [8, 16]}
    search = Search.new(tmp_path, TINY, TUNE, space)
    for place in (0.0, 1.0, 0.0):
        row = train_round(search, 0, dict.fromkeys(space, place))
    assert row["samples"] == row["trained"] == 768
    assert np.diff([each["samples"] for each in history_of(search.last(0))])[6:9].tolist() == [32, 256, 32]


@pytest.mark.slow
def test_the_score_ignores_the_reward_that_is_tuned(tmp_path):
    search = Search.new(tmp_path, TINY, TUNE, {"reward_weights": {"effort": {"low": 0, "high": 1000}}})
    assert search.space.values(search.first_points()[0]) == {
        "reward_weights.effort": search.setup.task("healthy").reward.weights["effort"]
    }
    lax, strict = (Trial(search, {"reward_weights.effort": place}) for place in (0.0, 1.0))
    assert lax.score() == strict.score() > 0.1
    assert lax.update()["reward_mean"] > 1.5 * strict.update()["reward_mean"]


@pytest.mark.slow
def test_a_trial_follows_its_searched_schedule_and_its_best_run_repeats_every_searched_setting(tmp_path):
    space = {
        "schedule.exo.lr_scale": [[1.2, 0.2], [3, 3]],
        "ppo.lr": [5e-4, 1e-4],
        "reward_weights": [[], ["effort=9"]],
        "walker.gains.knee_angle": [[36, 1.5, 1.33], [30, 1.5, 1.33]],
        "exo.max_torque": [40, 20],
    }
    search = Search.new(tmp_path, changed(TINY, {"samples": 128}), replace(TUNE, rounds=1), space)
    assert search.setup_at(search.first_points()[0]).config.weights == search.setup.config.weights
    running._save_best(search, train_round(search, 0, dict.fromkeys(space, 1.0)))
    assert history_of(search.last(0))[0]["exo.lr"] == pytest.approx(3 * 1e-4)

    best = Setup.load(tmp_path / "best")
    searched = {"schedule.exo.lr_scale", "ppo.lr", "reward_weights.effort", "walker.gains.knee_angle"}
    assert searched <= set(best.sources.given)
    assert best.config.weights == search.setup.config.weights | {"effort": 9}
    again = inputs_from_file(tmp_path / "best" / "config.toml", {"seeds": 5}).setup.config
    assert flattened(again) == flattened(replace(best.config, seeds=5))


def test_the_first_trial_starts_from_the_recipe_and_the_devices_own_figures(tmp_path):
    knee_gains, kl_scale = whole().walker.gains_by_joint["knee_angle"], whole().schedule.walker.kl_scale
    space = {
        "exo.max_torque": [20, 40],
        "exo.delay": {"low": 0, "high": 0.1},
        "walker.gains.knee_angle": [[30, 1, 1], knee_gains],
        "schedule.walker.kl_scale": {"low": kl_scale / 2, "high": kl_scale * 2},
    }
    search = replace(Search.new(tmp_path, TINY, TUNE, {"ppo.epochs": [1, 2]}), space_table=space)
    assert list(search.space.values(search.first_points()[0]).values()) == [40, 0.025, knee_gains, kl_scale]


def test_a_schedule_that_the_tuned_stage_does_not_follow_is_refused(tmp_path):
    with pytest.raises(ExoError, match=r"the healthy stage follows schedule\.healthy"):
        Search.new(tmp_path, changed(TINY, {"model": "benjasim"}), TUNE, {"schedule.walker.kl_scale": [1, 3]})


@pytest.mark.slow
def test_a_trial_from_random_weights_learns_as_a_stage_does(tmp_path):
    config = tiny({"model": "benjasim", "from_scratch": True, "samples": 640, "ppo.hidden": [8]})
    search = Search.new(tmp_path, config, replace(TUNE, rounds=1), {"ppo.epochs": [2, 4]})
    train_round(search, 0, search.first_points()[0])
    stage = Stage(search.setup, "healthy", None, scheduled=5)
    for _ in range(5):
        stage.update()
    expected = stage.to_checkpoint().arrays
    arrays = search.last(0).arrays
    for name, array in expected.items():
        np.testing.assert_allclose(arrays[name], array, atol=1e-4, err_msg=name)


@pytest.mark.slow
def test_a_search_of_the_last_release_goes_on_and_its_reward_takes_another_recipe(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored_searches" / "ea99cfd", tmp_path / "search")
    search = Search.load(folder)
    [first] = search.rows()
    row = train_round(search, 0, first["point"])
    assert (row["round"], row["samples"], row["trained"]) == (2, 128, 128) and len(history_of(search.last(0))) == 4

    running._save_best(search, row)
    assert {"reward", "ppo.lr", "reward_weights.effort"} <= set(Setup.load(folder / "best").sources.given)
    again = inputs_from_file(folder / "best" / "config.toml", {"seeds": 5}).setup.config
    assert (again.recipe, again.reward_shape.tolerance, again.weights["effort"]) == ("relaxed", 3, 15.5)
    assert again.from_scratch and again.ppo.hidden == (4,)


@pytest.mark.slow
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
        Space.of(space, whole())
