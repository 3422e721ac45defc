"""The bundled general walker and device, on patients that they never met."""

import warnings

import numpy as np
import pytest
from tiny import RIGID, walking

from exo.errors import ExoError
from exo.evaluation.trained import open_trained
from exo.setup.policies import Policies, bundle_path


def efforts(condition):
    """Each patient's mean after the first second, or NaN after a fall."""
    env, rows = walking(RIGID, model="easy", condition=condition, count=32, measured=False), []
    for _ in range(160):
        for _ in range(env.task.periods["walker"]):
            env.step()
            env.settle()
        rows.append(np.where(env.failed, np.nan, env.bodies.physics.muscles.effort()))
    return np.mean(rows[40:], 0) + 0 * np.sum(rows, 0)


def test_the_general_device_helps_most_unseen_patients():
    assisted, unassisted = efforts("assisted"), efforts("unassisted")
    assert np.isfinite(assisted).mean() >= 0.9
    assert np.nanmean(assisted / unassisted) < 0.8
    assert (assisted < unassisted).mean() >= 0.8


def test_they_serve_any_weakness_and_warn_outside_their_distribution():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        inside = open_trained(None, "benjasim", {"f0": ["knee_extensors_r=0.3"], "recipe": "imitate"})
    general = Policies.load(bundle_path("easy", "assisted", "rigid"))
    np.testing.assert_equal(inside.policies["assisted"].weights, general.weights)
    with pytest.warns(UserWarning, match="beyond the easy patients"):
        open_trained(None, "benjasim", {"f0": ["knee_extensors_r=0.05"], "recipe": "imitate"})


def test_a_presets_device_can_be_worn_by_another_walker():
    own, borrowed, general = (
        walking(RIGID | changes, model, "assisted", measured=False)
        for model, changes in (("crippled_knee", {}), ("crippled_knee", {"controller": "easy"}), ("easy", {}))
    )
    sensed = own.observe("exo")[0]
    np.testing.assert_array_equal(borrowed.policies["exo"].act(sensed), general.policies["exo"].act(sensed))
    assert not np.allclose(borrowed.policies["exo"].act(sensed), own.policies["exo"].act(sensed))
    with pytest.raises(ExoError, match="hard holds no trained exo agent"):
        open_trained(None, "crippled_knee", {"controller": "hard"})
