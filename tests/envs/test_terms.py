"""A researcher's own reward terms, observation terms and terminations."""

from dataclasses import replace
from functools import partial
from operator import attrgetter

import gymnasium
import numpy as np
import pytest
from manual import example
from tiny import RIGID, flags, tiny, walking, world

import exo
from exo import evaluate, train
from exo.envs.reward_terms import landing
from exo.setup.policies import Policies
from exo.studies.design import Design
from exo.studies.file import load_study
from exo.user_code import NAMED

NAMES = ["straight_knee", "emg", "drift", "veered"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    NAMED.clear()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("exo.evaluation.run.write_report", lambda run, gaits: None)
    (tmp_path / "mine.py").write_text(example("extending.md", "def bend_under_load"))


def left_knee_deg(env):
    return np.degrees(env.bodies.physics.qpos[:, 7 + env.task.body.coordinate_names.index("knee_angle_l")])


def knee(state):
    return np.abs(state.angle("knee_angle_l")) / 100


def test_a_penalty_multiplies_the_reward_and_a_goal_joins_its_mean():
    plain = world({"reward": "ee"})
    usual, cost = plain.rewards["walker"]["total"], np.abs(left_knee_deg(plain)) / 100
    for term, weights, expected in [
        (exo.RewardTerm("knee", knee, weight=2), {}, usual * np.exp(-2 * cost)),
        (exo.RewardTerm("knee", knee, weight=2), {"knee": 5}, usual * np.exp(-5 * cost)),
        (exo.RewardTerm("knee", knee, weight=3, sharpness=2), {}, (usual + 3 * np.exp(-2 * cost)) / 4),
    ]:
        env = world({"reward": "ee", "terms": [term], "reward_weights": weights})
        np.testing.assert_allclose(env.rewards["walker"]["total"], expected)


@pytest.mark.parametrize(("changes", "name"), [(RIGID, "energy"), ({}, "contacts")])
@pytest.mark.parametrize("weight", [None, 5])
def test_a_term_may_take_the_name_of_a_built_in_one_that_has_no_weight(changes, name, weight):
    weights = {name: weight} if weight else {}
    env = world(changes | {"terms": [exo.RewardTerm(name, knee, weight=2)], "reward_weights": weights})
    np.testing.assert_allclose(env.rewards["walker"][name], np.exp(-(weight or 2) * knee(env.state())))


@pytest.mark.parametrize(
    ("seen_by", "readers"), [("walker", {"walker", "critic"}), ("critic", {"critic"}), ("exo", {"exo"})]
)
def test_an_observation_reaches_those_who_see_it_and_no_others(seen_by, readers):
    term = exo.ObservationTerm("knee", knee, scale=3, seen_by=seen_by)
    plain, env = (world({"model": "crippled_knee", "terms": terms}, "assisted") for terms in ([], [term]))
    added = 3 * np.abs(left_knee_deg(env)[:, None]) / 100
    for reader, (agent, part) in {"walker": ("walker", 0), "exo": ("exo", 0), "critic": ("exo", 1)}.items():
        expected = plain.observe(agent)[part]
        if reader in readers:
            column = len(plain.spec("walker").inputs) if seen_by == "walker" else expected.shape[1]
            expected = np.insert(expected, [column], added, axis=1)
        np.testing.assert_allclose(env.observe(agent)[part], expected, rtol=1e-6)


def test_the_mirrored_view_swaps_sides_and_leaves_an_unpaired_value():
    labels = ["a_r", "a_l", "y", "b_l"]
    env = world({"terms": [exo.ObservationTerm("own", lambda s: np.tile([1, 2, 3, 4], (s.count, 1)), 1, labels)]})
    spec, seen = env.spec("walker"), env.observe("walker")[0][0]
    assert (seen[spec.views[1]] * spec.signs[1])[-4:].tolist() == [2, 1, -3, 4]


def test_a_stored_policy_ignores_a_new_observation():
    plain, env = walking(), walking({"terms": [exo.ObservationTerm("knee", knee, scale=9)]})
    for _ in range(5):
        plain.advance(), env.advance()
    np.testing.assert_allclose(env.bodies.physics.qpos, plain.bodies.physics.qpos, atol=1e-5)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:An episode of")
def test_a_termination_ends_a_training_episode_and_no_evaluation():
    late = exo.Termination("late", lambda state: state.time > 0.06)
    env = gymnasium.make("exo/Walker-v1", terms=[late])
    env.reset(seed=0)
    steps = [env.step(np.zeros(13)) for _ in range(3)]
    assert [(reward > 0, ended, info["end_reason"]) for _, reward, ended, _, info in steps] == [
        *[(True, False, "")] * 2,
        (False, True, "late"),
    ]
    run = exo.evaluate_run(model="benjasim", terms=[late], evaluation={"episodes": 2, "seconds": 0.3})
    assert run.summary["conditions"]["healthy"]["upright"] == 1


WRITES = [
    "joint_angles",
    "sensed.joint_angles",
    "sensed.target.angles",
    "previous.action",
    "patients.mass_scale",
    "action",
    "tone",
]


def shift(array, state):
    attrgetter(array)(state)[:] += 1


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (exo.RewardTerm("a", lambda s: s.angle("knee_l")), r"test_terms.py, line \d+.*Nearest: .*knee_angle_l"),
        (exo.RewardTerm("a", lambda s: 1 / 0), "The term a failed.*ZeroDivisionError"),
        *((exo.RewardTerm("a", partial(shift, array)), "read-only") for array in WRITES),
        (exo.RewardTerm("a", lambda s: None), "Is its `return` missing"),
        (exo.RewardTerm("a", lambda s: -s.mass), "below 0"),
        (exo.RewardTerm("a", lambda s: s.joint_angles**2), "one value for each"),
        (exo.RewardTerm("a", lambda s: s.mass * np.nan), "not finite"),
        (exo.RewardTerm("a", knee, weight=-1), "weight of a is -1"),
        (exo.RewardTerm("effort", knee), "already a RewardTerm named effort"),
        (exo.RewardTerm("a.b", knee), "letters, digits"),
        (exo.ObservationTerm("a", knee, labels=["p", "q"]), r"shape \(1, 2\)"),
        (exo.ObservationTerm("a", knee, seen_by="device"), "Valid: walker, critic, exo"),
        (exo.ObservationTerm("a", lambda s: 1 / 0, labels=["p"], seen_by="exo"), "ZeroDivisionError"),
        (exo.Termination("a", knee), "true or false"),
        (knee, "must be an exo.RewardTerm"),
        ("mine.py:straight_kne", "Nearest: straight_knee"),
        ("mine.py", "FILE.py:NAME"),
        (5, "terms is 5"),
    ],
)
def test_a_mistake_is_one_message_before_any_work(term, message, tmp_path):
    with pytest.raises(exo.ExoError, match=message):
        exo.train_run(tiny({"terms": [term], "out": "run"}))
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_manual_s_terms_train_alike_from_a_file_and_from_python_in_other_processes(monkeypatch):
    monkeypatch.setattr("exo.training.supervisor.WORTH_A_PROCESS_SAMPLES", 0)
    train.main([*flags({"threads": 2}), "--out", "by_file", "--terms", *(f"mine.py:{name}" for name in NAMES)])
    by_file, scope, small = exo.load_run("by_file"), {}, tiny({"threads": 2, "out": "by_object"})
    monkeypatch.setattr(exo, "Config", partial(replace, small))
    exec(example("extending.md", "def bend_under_load") + example("extending.md", "terms=[straight_knee"), scope)
    one, other = (Policies.load(run.paths.best("assisted")) for run in (by_file, scope["run"]))
    assert one.digest == other.digest and set(by_file.training.stage) == set(by_file.conditions)
    assert one.inputs["exo"][-2:] == ["emg.soleus_r", "emg.soleus_l"]
    assert one.privileged == [*world().spec("walker").critic_inputs[len(one.inputs["walker"]) :], "drift.y"]
    assert one.weights["walker"]["critic.0.weight"][:, -1].any(), "the critic has begun to use it"
    assert by_file.training["reward.straight_knee"].between(0.5, 0.999).all()

    monkeypatch.setattr("exo.training.supervisor.WORTH_A_PROCESS_SAMPLES", 10**9)
    NAMED.clear()  # as in a new process
    for command, words in [(evaluate, "{} --out new"), (train, "--resume {}"), (train, "--config {}/config.toml")]:
        for folder in ("by_file", "by_object"):
            with pytest.raises(SystemExit, match="2"):
                command.main(words.format(folder).split())
            assert not NAMED
    with pytest.raises(exo.ExoError, match=r"--terms FILE.py:straight_knee FILE.py:drift FILE.py:veered$"):
        exo.evaluate_run("by_object", terms=["mine.py:emg"])
    named = [f"mine.py:{name}" for name in reversed(NAMES)]
    with pytest.raises(exo.ExoError, match="must go on with its own"):
        exo.resume_run("by_object", terms=[*named, exo.RewardTerm("knee", knee)])
    assert exo.evaluate_run("by_object", terms=named).summary["conditions"] == by_file.summary["conditions"]
    assert len(exo.resume_run("by_object", samples=512, terms=named).training) == len(by_file.training) + 3


def test_two_terms_of_one_name_are_not_taken_for_each_other():
    first, second = (tiny({"terms": [exo.RewardTerm("knee", knee, weight)]}) for weight in (1, 2))
    stored = [exo.Config(terms=[str(config.terms[0])]) for config in (first, second)]
    assert [config.terms[0].value.weight for config in stored] == [1, 2]
    NAMED.clear()  # as in a new process, where a draft of that name was made first
    tiny({"terms": [exo.RewardTerm("knee", knee, 3)]})
    with pytest.raises(exo.ExoError, match="name it yourself"):
        world({"terms": [str(first.terms[0])]})


def test_a_study_gives_each_case_its_own_terms_and_adds_any_other_to_all(tmp_path):
    cases = "cases.a.terms = ['mine.py:veered']\ncases.b.terms = ['mine.py:straight_knee']"
    (tmp_path / "s.toml").write_text(f"retrain = false\nconditions = ['healthy']\n{cases}")
    with pytest.raises(exo.ExoError, match=r"--terms mine\.py:straight_knee"):
        Design.of(load_study("s.toml"), terms=("mine.py:veered",))
    cells = Design.of(load_study("s.toml"), terms=("mine.py:veered", "mine.py:straight_knee", "mine.py:drift")).cells
    terms = {cell.case: [term.name for term in job.setup.terms] for cell, job in cells.items()}
    assert terms == {"a": ["veered", "drift"], "b": ["straight_knee", "drift"]}


def test_a_landing_costs_the_ankles_squared_speed_once():
    env = world({"task.variety": 0}, count=3)
    feet, before = env.bodies.physics.feet, env.previous.feet
    before[:] = feet
    feet[:, 0, :3] += env.task.period("walker") * np.array([2.0, 0.5, -1.0])
    before[:, 0, 3] = [0.01, -0.001, 0.03]  # it lands, stays down, and stays in the air
    feet[:, 0, 3] = [-0.001, -0.001, 0.01]
    np.testing.assert_allclose(landing(env.state()), [0.2 * 2**2 + 0.5**2 + 1, 0, 0], rtol=1e-4)
