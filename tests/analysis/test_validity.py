"""The scorecard's scores, by arithmetic on paper, and which of them a verdict quotes."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import exo
from exo.analysis.validity import measured_error, published_scorecard, record_of
from exo.config.recipes import recipe_digest
from exo.config.settings import changed
from exo.evaluation.description import describe
from exo.evaluation.trained import open_trained
from exo.setup.resolve import resolve
from exo.studies.scorecard import scores

COLUMNS = ["experiment", "people_percent", "simulated_percent", "role", "joints", "wearer"]
RUN = {"body_hash": "b", "recipe_hash": "r", "wearer": "healthy", "exo_joints": ["hip"]}


def card(*rows):
    usual = ("prediction", "hip", "healthy")
    table = pd.DataFrame([(*row, *usual[len(row) - 3 :]) for row in rows], columns=COLUMNS)
    return table.assign(scored="size", body_hash="b", recipe_hash="r", joules_saved_a_joule=np.nan)


def test_each_experiment_counts_once_however_many_rows_it_has():
    """The three are off by 2, by 6 and by 10. Their median is -10, which is off by 20, 0 and 14."""
    rows = [("a", -30, -28), ("b", -10, -4), ("c", 4, -6)]
    record = record_of(card(*rows))
    assert (record.error, record.median, record.error_of_guess) == approx((6, -10, 34 / 3))
    assert record.slope == approx(np.polyfit([-30, -10, 4], [-28, -4, -6], 1)[0])
    assert (record.clear, record.right_signs) == (2, 2)  # the wrong sign is of a change under 5%
    repeated = record_of(card(*rows, *[rows[2]] * 5))
    assert repeated[5:] == approx(record[5:]) and repeated.experiments == 3


def test_two_experiments_give_no_guess_and_no_slope():
    record = record_of(card(("a", -30, -28), ("a", -20, -24), ("b", -10, -4)))
    assert record.error == 4.5 and np.isnan([record.error_of_guess, record.slope]).all()
    assert (
        record.in_words == "the changes in energy are off by 4.5 points. Of the 3 over 5% in people, 3 have their sign."
    )


@pytest.mark.parametrize(
    ("role", "last", "met"),
    [
        ("prediction", 8, [True, True, True, True]),
        ("calibration", 8, [False, False, True, True]),
        ("prediction", -3, [False, True, True, False]),
        ("prediction", np.nan, [False, False, True, False]),
    ],
)
def test_the_aims_of_each_role(role, last, met):
    """With the last at 8, the error is 4.5 points, a guess's is 8.5, and the slope is 0.94."""
    found = scores(card(("a", -24, -20, role), ("b", -16, -8, role), ("c", -10, -12, role), ("d", 4, last, role)))
    assert [is_met for _, _, is_met in found] == met


def test_a_fall_has_the_wrong_sign_and_is_not_hidden_by_the_error():
    record = record_of(card(("a", -30, -28), ("a", -20, np.nan), ("b", np.nan, np.nan)))
    assert (record.error, record.fell, record.clear, record.right_signs) == (2, 2, 3, 1)
    assert record.in_words.endswith("The walker fell in 2 of the 3, which the error leaves out.")


LIKE_AND_UNLIKE = card(
    ("hip", -20, -18),
    ("another hip", -20, -24),
    ("studied hip", -20, -27, "calibration"),
    ("knee", -10, 1, "prediction", "knee"),
    ("all three", -50, -20, "prediction", "hip knee ankle"),
    ("load", 30, 10, "calibration", np.nan),
    ("stroke", -10, 3, "calibration", "ankle", "patient"),
    ("fell", -10, np.nan, "prediction", "ankle", "patient"),
)


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ({}, "at the hip that have been repeated, 2 predictions are off by 3 points and 1 calibration is off by 7"),
        ({}, "So a change under 7 points is no finding"),
        ({"exo_joints": ["hip", "knee"]}, "hip or knee that have been repeated, 3 predictions are off by 6 points"),
        ({"exo_joints": ["knee"]}, "1 prediction is off by 11 points. So a change under 11"),
        ({"exo_joints": ["ankle"], "wearer": "patient"}, "missed by a fall and 1 calibration is off by 13 points"),
    ],
)
def test_a_verdict_quotes_the_experiments_that_are_like_its_own(run, words):
    assert words in measured_error(RUN | run, LIKE_AND_UNLIKE)


@pytest.mark.parametrize(
    "run",
    [
        {"wearer": "patient"},
        {"exo_joints": ["ankle"]},
        {"exo_joints": ["hip_adduction"]},
        {"exo_joints": []},
        {"body_hash": "another"},
        {"recipe_hash": "another"},
        {"recipe_hash": None},
        {"unpractised": ["this device"]},
        {"walker_policy": "mine.onnx"},
    ],
)
def test_it_quotes_no_figure_where_none_is_like_it(run):
    words = measured_error(RUN | run, LIKE_AND_UNLIKE)
    assert "the error here is not known" in words and not any(map(str.isdigit, words))


def test_a_recipe_is_the_same_for_any_patient_device_and_task_but_not_for_other_training():
    def digest(changes):
        return recipe_digest(resolve(changed(exo.Config(), changes)).config)

    same = [{"model": "stroke"}, {"exo.device": "afo", "task.speed": 1, "seed": 3}, {"samples": 2_400_000}]
    others = [{"samples": 500_000}, {"reward_weights": ["energy=1"]}, {"walker.energy": "umberger"}, {"ppo.lr": 1e-3}]
    assert {digest(changes) for changes in same} == {digest({})}
    assert len({digest(changes) for changes in ({}, *others, {"recipe": "imitate"})}) == 6


@pytest.mark.parametrize(
    ("model", "changes", "words"),
    [
        ("crippled_knee", {}, "No experiment on patients with a device at the hip or knee"),
        ("weak_ankle", {}, "on patients with a device at the ankle that have been repeated"),
        ("benjasim", {"exo.device": "hip_belt", "controller": "profile"}, "on healthy people with a device at the hip"),
        ("crippled_knee", {"recipe": "walk_former"}, "No experiment on people has been repeated with this body"),
    ],
)
def test_a_real_run_finds_its_like_in_the_published_scorecard(model, changes, words):
    trained = open_trained(None, model, changes)
    metadata = describe(trained, "assisted", trained.make_env("assisted", 1, (0,)), "twin")
    assert words in measured_error(metadata | {"unpractised": []}, published_scorecard())
