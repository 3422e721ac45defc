"""A batch of a clinic's patients, each with their own size, findings, walk and motors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from exo import Config
from exo.agents import under
from exo.config import ExoConfig
from exo.config.settings import changed
from exo.envs.env import WalkingEnv
from exo.errors import ExoError
from exo.evaluation.recorder import Recorder
from exo.rl.policy import MlpPolicy, random_weights
from exo.setup.policies import Policies, bundled_walker
from exo.setup.resolve import resolve
from exo.setup.walking import walking_env

WALKER, COUNT = bundled_walker("everyday"), 8


def setup_of(model="clinic", **changes):
    return resolve(changed(Config(model=model), {name.replace("__", "."): x for name, x in changes.items()}))


@pytest.mark.slow
@pytest.mark.parametrize("measured", [False, True])
@pytest.mark.parametrize("seed", [0, 7])
def test_a_patient_in_a_batch_walks_as_a_body_that_was_built_for_them(seed, measured):
    """One has had a stroke, and one has cerebral palsy. The other body is scaled in its MJCF and its muscles."""
    clinic = setup_of(task__speed=1.0)
    slope = clinic.model.population.describe(seed)["slope"]
    alone = setup_of(f"patient:clinic:{seed}", task__speed=1.0, task__slope=slope, walker__knows_exam=True)
    envs = [walking_env(setup, "unassisted", WALKER, COUNT, (2, 0), 10, measured=measured) for setup in (clinic, alone)]
    assert alone.model.findings.spasticity and abs(alone.model.body.size.length - 1) > 0.03
    if measured:
        recorders = [Recorder(env, 100) for env in envs]
        rows, wanted = (pd.DataFrame(one.rows(30)[0][:, seed], columns=one.columns) for one in recorders)
        pd.testing.assert_frame_equal(rows[wanted.columns], wanted, atol=0.05, rtol=2e-3)
        places = wanted.filter(regex=r"^(com|toe|heel|hip|foot)\.").columns
        pd.testing.assert_frame_equal(rows[places], wanted[places], atol=1e-4)
    else:
        for env in envs * 12:
            env.advance()
    np.testing.assert_allclose(*(env.observe("walker")[0][seed] for env in envs), atol=2e-3)


def test_each_sets_off_from_rest_on_their_own_walk():
    setup = setup_of()
    env = walking_env(setup, "healthy", WALKER, COUNT, (2, 0), 3, measured=False)
    assert not env.command.speed.any() and np.abs(env.bodies.physics.qvel[:, 0]).max() < 0.2
    asked = []
    for step in range(120):
        if step % 40 == 20:
            asked.append(env.command.asked_speed)
        env.advance()
    np.testing.assert_array_equal(
        np.transpose(asked), [setup.model.population.patient(n).walk_speeds_m_s for n in range(COUNT)]
    )


@pytest.mark.parametrize("varied", [False, True])
def test_only_in_training_does_a_patient_who_fell_try_again(varied):
    env = WalkingEnv(replace(setup_of().task("unassisted"), varied=varied), 64, (0, 0))
    before = env.bodies.patients.mass_scale.copy()
    env.episodes.demands.note_falls(fell := np.arange(64) < 48)
    env.reset(env.bodies.everyone)
    again = env.bodies.patients.mass_scale == before
    assert not again[~fell].any() and again[fell].mean() == pytest.approx(0.75 * varied, abs=0.15)


def test_the_history_has_its_first_frames_close_and_its_last_far():
    assert ExoConfig(frames=3, history=0).frame_ages == [0, 0.05, 0.1] == ExoConfig(frames=3, history=0.05).frame_ages
    assert setup_of().config.exo.frame_ages == pytest.approx([0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.2, 1.5])
    env = WalkingEnv(setup_of(exo__sensor_noise=0, exo__dropout=0).task("assisted"), 1, (0, 0))
    env.policies["walker"], inputs, seen = WALKER.actor("walker", env), env.spec("exo").inputs, []
    for _ in range(30):
        seen.append(env.observe("exo")[0][0])
        env.advance()
    now, then = (inputs.index(f"frame{frame}.angle.knee_angle_l") for frame in (0, 5))
    assert seen[29][then] == seen[9][now] != seen[10][now]


@pytest.fixture(scope="module")
def general():
    """Random weights, which read every input."""
    setup = setup_of(task__speed=1.0, task__variety=0, task__from_standing=False, exo__sensor_noise=0, exo__mass=0)
    spec = (env := WalkingEnv(setup.task("assisted"), 1, (0, 0))).spec("exo")
    actor = random_weights([len(spec.inputs), 16, 8, 2], np.random.default_rng(0), 1, np.zeros(len(spec.inputs), bool))
    policies = Policies.of(env, {"exo": {f"actor.{name}": x + np.float32(0.01) for name, x in actor.items()}}, 0)
    return setup, WALKER.with_exo_agent(replace(policies, settings={"exo.history": setup.config.exo.history}))


@pytest.mark.parametrize("dropout", [0.0, 0.3])
@pytest.mark.parametrize(
    "part",
    [
        {"joints": ("hip", "knee")},
        {"joints": ("hip",)},
        {"joints": ("knee",)},
        {"side": "left"},
        {"side": "right", "joints": ("knee",)},
        {"changes": ("motor.knee.side=left", "strap.knee.side=left")},
    ],
)
def test_a_device_with_fewer_motors_is_what_training_met_with_them_left_out(general, part, dropout):
    setup, policies = general
    smaller = setup.with_config(exo=replace(setup.config.exo, **part, dropout=dropout))
    whole, some = (WalkingEnv(replace(one.task("assisted"), varied=False), 2, (0, 0)) for one in (setup, smaller))
    kept = np.isin(whole.spec("exo").outputs, some.spec("exo").outputs)
    whole.episodes.fitted[:] = kept
    whole.restart(0)
    agents = MlpPolicy(whole.spec("exo"), under("actor", policies.weights["exo"])), policies.actor("exo", some)
    for env in (whole, some):
        env.policies["walker"] = WALKER.actor("walker", env)
    peak = 0
    for _ in range(8):
        for env, agent in zip((whole, some), agents, strict=True):
            env.act("exo", MlpPolicy.act(agent, env.observe("exo")[0]))
            env.advance()
        np.testing.assert_allclose(whole.bodies.device_torque, some.bodies.device_torque, atol=1e-2)
        peak = max(peak, np.abs(some.bodies.device_torque).max())
    assert peak > 1


@pytest.mark.parametrize("change", [{"joints": ("hip", "ankle")}, {"changes": ("sensors.foot_switches=false",)}])
def test_it_refuses_a_motor_that_it_never_had_and_the_loss_of_a_sensor(general, change):
    setup, policies = general
    env = WalkingEnv(setup.with_config(exo=replace(setup.config.exo, **change)).task("assisted"), 1, (0, 0))
    with pytest.raises(ExoError, match="change what it reads"):
        policies.actor("exo", env)


def test_training_leaves_out_motors_and_an_evaluation_never_does():
    task = setup_of().task("assisted")
    fitted = WalkingEnv(task, 400, (0, 0)).episodes.fitted  # hip and knee of the right, then of the left
    assert fitted.any(1).all() and fitted.all(1).mean() == pytest.approx(0.71, abs=0.06)
    assert {(1, 0, 1, 0), (0, 1, 0, 1), (1, 1, 0, 0), (0, 0, 1, 1)} <= set(map(tuple, fitted))
    assert WalkingEnv(task.for_evaluation(10), 32, (0, 0)).episodes.fitted.all()


def test_a_clinics_agent_is_told_to_rest_while_its_wearer_stands_and_no_other_is():
    envs = [
        WalkingEnv(setup_of(model, exo__dropout=0, task__speed=speed).task("assisted"), 32, (0, 0))
        for model, speed in (("clinic", ()), ("frail", 0))
    ]
    for env in envs:
        env.advance()
    standing, (told, other) = envs[0].command.speed == 0, (env.transition("exo") for env in envs)
    assert 0 < standing.sum() < 32 and (told.resting == standing).all() and not other.resting.any()
    assert not told.teacher_action[standing].any() and told.teacher_action[~standing].all()
