"""A run, a crouch and a clip get settings of their own, and a flight is rewarded and measured."""

from dataclasses import replace

import numpy as np
import pytest
from tiny import RIGID, flags, world

import exo
from exo import train
from exo.config.settings import changed
from exo.envs import reward_terms
from exo.recording.config import read_settings, write_config
from exo.setup.resolve import resolve
from exo.training.plan import make_plan

RUN = "motions/subject02_running_arms_ik.mot"


def resolved(file, changes=None):
    return resolve(changed(exo.Config(reference=str(file)), changes or {}))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "recipe", "kind", "millions"),
    [
        (RUN, "run", "a run", 3),
        ("motions/crouch_gait.mot", "crouch", "a crouch", 3),
        ("bvh/mass_kick.bvh", "clip", "a clip", 4),
        ("bvh/mass_backflip.bvh", "leap", "a clip with a flight", 9),
    ],
)
def test_each_kind_of_motion_names_its_recipe_and_says_so(file, recipe, kind, millions, shared_data):
    setup = resolved(shared_data / file)
    assert setup.recipe_in_words == f"Recipe: {recipe}, since the motion is {kind}."
    assert round(make_plan(setup).samples / 1e6) == millions and setup.config.from_scratch
    assert resolved(shared_data / file, {"recipe": recipe}).config == setup.config
    assert setup.model.body.kind == ("everyday" if setup.reference.cyclic else "rigid")
    assert not setup.model.impaired and setup.config.f0 == () and setup.config.walker.early_strength == 1


def test_an_upright_walk_starts_from_the_bundled_walker(shared_data):
    config = resolved(shared_data / "motions/subject01_walk1_ik.mot").config
    assert (config.recipe, config.from_scratch, config.walker.stiffness) == ("imitate", False, 1)


def test_what_is_given_is_kept_even_if_it_is_the_usual_value(shared_data):
    given = {"walker.stiffness": 1.0, "reward_weights": ["effort=8"], "model": "crippled_knee", "frozen_walker": True}
    setup = resolved(shared_data / RUN, given)
    weights = setup.task("healthy").reward.weights
    assert (setup.config.walker.stiffness, setup.config.from_scratch, weights["effort"]) == (1, False, 8)
    assert weights["flight"] == 1 and setup.recipe_in_words.endswith(
        "You set reward_weights.effort 8, walker.stiffness 1."
    )


@pytest.mark.slow
@pytest.mark.parametrize(("reward", "recipe"), [(None, "run"), ("default", "imitate")])
def test_stored_settings_resolve_to_themselves(reward, recipe, shared_data, tmp_path):
    first = resolved(shared_data / RUN, {"reward": reward})
    write_config(tmp_path / "config.toml", first.config, first.sources)
    assert resolve(read_settings(tmp_path / "config.toml")[0]).config == first.config
    assert (first.config.recipe, first.model.body.everyday) == (recipe, True)


def test_the_natural_reward_is_refused_for_a_run(shared_data):
    with pytest.raises(exo.ExoError, match="is a run, and the natural reward is for an upright walk"):
        resolved(shared_data / RUN, {"reward": "natural"})


def test_a_foot_near_the_floor_costs_only_while_the_reference_flies():
    state = world(RIGID).state()
    state.__dict__["target"] = replace(state.target, contacts=np.array([[0, 0], [0, 0], [0, 0], [1, 0]]))
    state.__dict__["foot_heights"] = np.array([[0.03, 0.2], [0.01, 0.2], [0, -0.01], [0, 0]])
    np.testing.assert_allclose(reward_terms.flight(state), [0, 0.5, 2.5, 0])


@pytest.mark.slow
def test_flight_is_the_time_with_no_ground_force(shared_data, tmp_path, capsys):
    changes = {"model": "benjasim", "body": "rigid", "reference": shared_data / RUN, "evaluation.seconds": 0.3}
    train.main([*flags(changes | {"evaluation.episodes": 6}), "--out", str(tmp_path)])
    run, printed = exo.load_run(tmp_path), capsys.readouterr()
    rows = run.recording("healthy").groupby("episode").filter(lambda episode: len(episode) == 30)
    in_air = (rows[["grf.vertical_l", "grf.vertical_r"]] < 0.03 * 75 * 9.81).all(axis=1).mean()
    assert in_air > 0 and run.summary["conditions"]["healthy"]["flight"] == pytest.approx(in_air, abs=0.01)
    assert run.summary["evaluation"]["reference_flight"] == pytest.approx(0.37, abs=0.01)
    assert "the motion is a run" in printed.out + printed.err and "in flight" in printed.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "advice"), [(RUN, "(--recipe run)"), ("bvh/mass_backflip.bvh", "stronger muscles (--f0 all=2)")]
)
def test_a_fall_from_a_flight_has_advice(file, advice, shared_data, tmp_path, capsys):
    changes = {"model": "benjasim", "reference": shared_data / file, "recipe": "imitate", "evaluation.seconds": 2}
    train.main([*flags(changes), "--out", str(tmp_path)])
    assert advice in " ".join(capsys.readouterr().out.split())
