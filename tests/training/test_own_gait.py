"""A run that starts from a patient's measured gait, a patient who holds a support, and a stage that is not learning."""

import numpy as np
import pandas as pd
import pytest
from tiny import tiny, walking

import exo
from exo.analysis.measured import sagittal_errors, walker_curves
from exo.envs.env import WalkingEnv
from exo.motion.default_walk import DEFAULT_WALK
from exo.recording.history import History
from exo.setup.resolve import resolve
from exo.training import stalling
from exo.training.config_file import inputs_from_file
from exo.training.plan import make_plan

SIZE = ("patient.mass_kg=60", "patient.height_m=1.65")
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


def test_every_condition_trains_as_long_and_its_hold_loosens_alike(curves):
    setup = resolve(exo.Config(reference=str(curves), model_changes=SIZE))
    plan = make_plan(setup)
    assert list(plan.stages) == setup.conditions == ["healthy", "unassisted", "zero_torque", "assisted"]
    assert len(set(plan.stages.values())) == 1 and not plan.healthy_first
    for condition in ("healthy", "assisted"):
        env = WalkingEnv(setup.task(condition), 4, (0,))
        env.bodies.physics.qpos[:, 7:] += 0.05
        goals = []
        for share in (0, 0.5, 1):
            env.set_progress(share)
            env.score()
            goals.append(np.log(env.rewards["walker"]["sagittal"]))
        np.testing.assert_allclose(np.array(goals) / goals[-1], [[4] * 4, [1] * 4, [1] * 4])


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
    run = exo.train_run(tiny(changes | {"samples": 128, "ppo.lr": 1e-6, "walker.stiffness": 1.0}))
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
