"""A run that starts from a patient's measured gait, a patient who holds a support, and a stage that is not learning."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from tiny import TINY, tiny, walking

import exo
from exo.analysis.measured import sagittal_errors, walker_curves
from exo.config.search import TuneConfig
from exo.envs.env import WalkingEnv
from exo.envs.reward_terms import sagittal, struggle
from exo.errors import ExoError
from exo.files import write_toml
from exo.motion.default_walk import DEFAULT_WALK
from exo.recording.episodes import CONDITIONS
from exo.recording.history import History
from exo.recording.layout import Layout
from exo.setup.policies import Policies, bundled_walker
from exo.setup.resolve import resolve
from exo.studies.design import Design
from exo.studies.file import load_study
from exo.studies.tuning.search import Search
from exo.study import main as study
from exo.training import stalling
from exo.training.config_file import inputs_from_file
from exo.training.plan import make_plan, starting_walker
from exo.training.stage import Stage

SIZE = ("patient.mass_kg=60", "patient.height_m=1.65")
UPRIGHT = {"name": "upright", "measure": "upright", "against": "", "low": 95}
SAGITTAL = [f"{joint}_{side}" for side in "lr" for joint in ("hip_flexion", "knee_angle", "ankle_angle")]


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return exo.evaluate_run(model="benjasim", episodes=2, seconds=8, out=tmp_path_factory.mktemp("own") / "healthy")


@pytest.fixture(scope="module")
def curves(healthy):
    """A laboratory's files of the bundled walker's own gait, in which every angle is 3° more and every moment 6 Nm."""
    folder = healthy.folder.parent
    names = [f"{kind}.{name}" for kind in ("angle", "moment") for name in SAGITTAL]
    means, _ = walker_curves(healthy.recording("healthy"), names)
    for side, word in (("l", "left"), ("r", "right")):
        for kind, scale, offset in (("angle", 1, 3), ("moment", 75, 6)):
            columns = means.filter(regex=f"^{kind}.*_{side}$").rename(columns=lambda name: name.partition(".")[2])
            (columns * scale + offset).to_csv(folder / f"{kind}s_{word}.csv")
    return folder / "angles_left.csv"


@pytest.mark.parametrize(
    ("changes", "recipe"),
    [
        ({"model_changes": SIZE}, "own_gait"),
        ({"model": "cerebral_palsy"}, "own_gait"),
        ({"model": "weak_ankle"}, "imitate"),  # a preset with no size is nobody's exam
        ({}, "imitate"),
        ({"model_changes": SIZE, "recipe": "imitate"}, "imitate"),
    ],
)
def test_a_walk_that_comes_with_a_persons_exam_is_their_own(changes, recipe):
    setup = resolve(exo.Config(reference=str(DEFAULT_WALK), **changes))
    assert setup.config.recipe == recipe
    assert (setup.task("healthy").reference is setup.task("unassisted").reference) == (recipe == "imitate")


def own_gait(curves, changes=None):
    return resolve(tiny({"reference": str(curves), "model_changes": SIZE} | (changes or {})))


@pytest.mark.parametrize(("from_scratch", "healthy_path"), [(False, ["normal_gait", "healthy"]), (True, ["healthy"])])
def test_the_gait_is_learnt_once_and_every_condition_then_trains_as_long(curves, from_scratch, healthy_path):
    plan = make_plan(own_gait(curves, {"samples": 21 * 128, "from_scratch": from_scratch}))
    assert plan.leading_to("healthy") == healthy_path and plan.samples == 21 * 128
    for condition in CONDITIONS[from_scratch:]:
        assert sum(plan.stages[stage].updates for stage in plan.leading_to(condition)) == 21
    for condition in CONDITIONS[1:]:
        assert plan.leading_to(condition) == ["healthy"] * from_scratch + ["own_gait", condition]
    longer = plan.extended(24 * 128)
    assert longer.samples == 24 * 128 and longer.stages["own_gait"] == plan.stages["own_gait"]


def test_the_hold_loosens_and_the_reserve_goes_before_the_conditions_part(curves):
    setup = own_gait(curves)
    for name, holds in {"own_gait": [4, 1], "normal_gait": [4, 1], "healthy": [1, 1], "assisted": [1, 1]}.items():
        env = Stage(setup, name, starting_walker(setup), scheduled=4, control_practises=True).env
        env.bodies.physics.qpos[:, 7:] += 0.05
        goals = []
        for share in (1, 0.5, 0):
            env.set_progress(share)
            env.score()
            goals.append(np.log(env.rewards["walker"]["sagittal"]))
        np.testing.assert_allclose([goals[2] / goals[0], goals[1] / goals[0]], [[hold] * env.count for hold in holds])
        assert env.bodies.lent.any() == (name == "own_gait") and bool(env.task.device) == (name == "assisted")
        assert env.bodies.expectation.packed.foresight == 1


def test_the_hold_yields_to_a_joint_that_is_kept_far_from_the_gait(curves):
    env = WalkingEnv(own_gait(curves).task("unassisted"), 4, (0,))
    angles = env.bodies.physics.qpos[:, 7:]
    angles[:] = env.state().target.angles
    angles[:, env.task.body.coordinate_names.index("ankle_angle_l")] += np.radians([1, 10, 30, 31])
    costs = sagittal(env.state()) * (180 / np.pi) ** 2
    assert costs[:2] == pytest.approx([1, 100 * np.log(2)], rel=0.01)
    assert costs[3] - costs[2] == pytest.approx(5.9, abs=0.1)  # a square would gain 61


@pytest.mark.parametrize(("resists", "least", "most"), [("both", -7, -3), ("negative", -7, 10), ("positive", -10, -3)])
def test_an_episode_never_starts_with_a_brace_bent_far(curves, resists, least, most):
    spring = [f"spring.{key}" for key in ("stiffness=20", "rest=-5", f"resists={resists}")]
    setup = own_gait(curves, {"model_changes": (), "exo.device": "afo_l", "exo.changes": spring})
    env = WalkingEnv(setup.task("assisted"), 128, (0,))
    left, right = (env.state().angle(f"ankle_angle_{side}") for side in "lr")
    assert right.min() < -10 and right.max() > 10
    # 40 Nm bends it by 2°. On a side that it does not resist, the ankle is as free as the other.
    assert [max(left.min(), -10), min(left.max(), 10)] == pytest.approx([least, most])


def test_only_a_moment_that_is_asked_against_a_device_is_a_struggle():
    asked = np.array([[-20.0, 30], [20, 30], [-20, -30]])
    state = SimpleNamespace(
        asked=asked, device_torques=np.array([[10.0, 0], [10, 0], [10, 1]]), body=exo.load_model("benjasim").body
    )
    assert struggle(state) == pytest.approx([20 / 40, 0, (20 + 30 / 2) / 40])


@pytest.mark.slow
def test_a_study_of_orthoses_shares_the_learnt_gait_and_comes_to_the_same_walkers_as_a_run(tmp_path):
    settings = {"model": "benjasim", "model_changes": list(SIZE), "reference": str(DEFAULT_WALK), "samples": 256}
    settings |= {"exo.device": "afo", "ppo.precision": "float32"}
    run = exo.train_run(tiny(settings | {"out": tmp_path / "run"}))
    digests = {name: Policies.load(run.paths.best(name)).digest for name in ("normal_gait", "own_gait", *CONDITIONS)}
    for condition in CONDITIONS:
        trained = Policies.load(run.paths.best(condition))
        assert trained.settings["healthy_walker"] == digests["normal_gait" if condition == "healthy" else "own_gait"]
        assert trained.samples == bundled_walker("everyday", "own").samples + 256
    assert starting_walker(resolve(tiny(settings | {"start": str(run.folder)}))).digest == digests["own_gait"]

    settings = {name: value for name, value in (TINY | settings).items() if name != "threads"}
    cases = {"soft": {}, "stiff": {"device.spring.stiffness": 6.6}}
    table = {"seeds": 1, "conditions": ["healthy", "unassisted", "assisted"], "settings": settings, "cases": cases}
    write_toml(tmp_path / "mine.toml", table)
    study([str(tmp_path / "mine.toml"), "--out", str(tmp_path / "studies"), "--threads", "1"])
    walkers = {path.name: path.name.partition("-")[0] for path in (tmp_path / "studies" / "walkers").iterdir()}
    assert sorted(walkers.values()) == ["assisted", "assisted", "healthy", "normal_gait", "own_gait", "unassisted"]
    of_study = {
        Policies.load(Layout(tmp_path / "studies" / "walkers" / name).best(stage)).digest
        for name, stage in walkers.items()
    }
    assert of_study >= {digest for name, digest in digests.items() if name != "zero_torque"}


def test_what_trains_one_stage_alone_refuses_a_patients_own_gait(curves, tmp_path):
    settings = {"model_changes": list(SIZE), "reference": str(curves)}
    with pytest.raises(ExoError, match="own gait takes two"):
        Search.new(tmp_path / "search", tiny(settings), TuneConfig(), {})
    write_toml(
        tmp_path / "mine.toml",
        {"settings": settings, "cases": {"brief": {"practice": 8192, "condition": "unassisted"}}, "targets": [UPRIGHT]},
    )
    with pytest.raises(ExoError, match="none has learnt this patient's gait"):
        Design.of(load_study(str(tmp_path / "mine.toml")))


def test_validate_takes_mean_curves_with_no_forces(healthy, curves):
    found = exo.validate_run(healthy, curves)
    errors = sagittal_errors(found.walker, found.person)
    assert errors.loc["angle"].tolist() == pytest.approx([3, 3, 3], abs=0.01)
    assert errors.loc["moment"].tolist() == pytest.approx([6 / 75] * 3, abs=0.001)
    assert "Sagittal angles: 3.0° RMS" in " ".join(found.notes)
    assert found.measures.at["knee_moment_r", "walker"] == pytest.approx(1)


@pytest.mark.slow
def test_the_report_draws_the_patient_and_says_how_far_the_walker_is_from_them(tmp_path):
    changes = {"model": "benjasim", "model_changes": ("patient.mass_kg=75", "patient.height_m=1.7")}
    changes |= {"reference": str(DEFAULT_WALK), "exo.worn": "no", "evaluation.seconds": 5, "out": tmp_path / "run"}
    run = exo.train_run(tiny(changes | {"samples": 256, "ppo.lr": 1e-6, "walker.stiffness": 1.0}))
    drift = run.summary["from_the_patient"]["unassisted"]["angle"]
    assert 0 < drift < 10 and f"angles are {drift:.1f}° RMS from the patient's own" in run.summary["verdict"]
    assert "Distance from the patient" in run.paths.report.read_text("utf-8")
    for flags, recipe in (({"motion.speed": 1.0}, "own_gait"), ({"recipe": "imitate"}, "imitate")):
        again = inputs_from_file(run.paths.config, flags).setup
        assert again.config.recipe == recipe and bool(again.reference.control) == (recipe == "own_gait")
    assert exo.plot(run, "patient").axes and exo.validate_run(run).condition == "unassisted"


def holding(support, out):
    changes = {"model_changes": [f"support={support}"], "episodes": 2, "seconds": 9, "out": out, "report": False}
    return exo.evaluate_run(model="crippled_hip", exo={"worn": "no"}, **changes)


def test_a_handrail_bears_the_weight_that_the_floor_no_longer_does(tmp_path):
    run = holding("handrail", tmp_path / "held")
    rows = run.recording("unassisted").query("time > 3")
    weight = rows.attrs["mass_kg"] * 9.81
    held, stood = rows["support.vertical"].mean(), (rows["grf.vertical_l"] + rows["grf.vertical_r"]).mean()
    assert held / weight == pytest.approx(0.05) and (held + stood) / weight == pytest.approx(1, abs=0.015)
    assert "support.vertical" not in run.recording("healthy")


def test_a_crutch_bears_weight_only_while_the_other_foot_is_down(tmp_path):
    rows = holding("crutch_r", tmp_path / "held").recording("unassisted")
    held, stood = (rows[name] / (rows.attrs["mass_kg"] * 9.81) for name in ("support.vertical", "grf.vertical_l"))
    assert held[stood > 0.3].median() == pytest.approx(0.15, abs=0.005) and held[stood == 0].median() < 0.005


def test_a_crutch_spares_the_abductors_of_the_other_hip():
    def abductor_moment(support):
        env, moments = walking({"model_changes": [f"support={support}"]}, "crippled_knee", "unassisted", 16), []
        for _ in range(200):
            env.advance()
            moments.append(
                -env.bodies.physics.muscle_torque[:, env.task.body.coordinate_names.index("hip_adduction_l")]
            )
        return np.mean(moments[80:])

    assert abductor_moment("crutch_r") < 0.75 * abductor_moment("crutch_l")


@pytest.mark.parametrize(
    ("falls", "updates", "stalls"),
    [
        (lambda update: 200, 165, True),
        (lambda update: 200, 166, False),
        (lambda update: 60, 165, False),  # it walks for 3 s
        (lambda update: 400 - 1.5 * update, 165, False),  # it is improving
    ],
)
def test_a_stage_has_stalled_only_if_it_keeps_falling_at_once(falls, updates, stalls):
    history = History()
    for update in range(updates):
        history.append({"falls": falls(update)})
    assert stalling.has_stalled(resolve(exo.Config(model="crippled_knee")), history, updates, 300) is stalls


@pytest.mark.slow
def test_a_walker_with_no_muscles_is_stopped_early_with_advice_and_can_be_resumed(tmp_path):
    changes = {"model": "benjasim", "f0": ("all=0",), "exo.worn": "no", "walker.episode_seconds": 4}
    with pytest.warns(UserWarning, match=r"unassisted stage was stopped at 9,728 samples.*harness.*--resume"):
        run = exo.train_run(tiny(changes | {"samples": 100 * 128, "curriculum.reserve": 0, "out": tmp_path}))
    assert run.training.groupby("stage").samples.max().to_dict() == {"healthy": 12800, "unassisted": 9728}
    exo.resume_run(tmp_path)
    assert pd.read_csv(tmp_path / "training.csv").query("stage == 'unassisted'").samples.max() == 12800
