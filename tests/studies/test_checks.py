"""Targets and their checks, and the studies that are made of them: calibration, limps, noise and baselines."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from manual import example
from pytest import approx
from tiny import tiny

from exo import calibrate, study
from exo.analysis.comparison import METRICS, NET, NET_BY_MODEL
from exo.analysis.estimates import changes
from exo.analysis.noise import noise_of
from exo.device.controllers.parameters import ControllerParameters
from exo.motion.stepping import usual_cadence
from exo.recording.run import Run
from exo.setup.policies import bundled_walker
from exo.setup.resolve import resolve
from exo.studies import jobs
from exo.studies.checks import checks_of
from exo.studies.design import Design
from exo.studies.file import load_study, shipped
from exo.studies.folder import StudyFolder
from exo.studies.measures import MEASURES, Walk
from exo.studies.results import write_csv
from exo.studies.targets import Target
from tools import checks as publishing
from tools.docs.published import rows, summary


def walk(*net, **figures):
    """An episode with no net power fell."""
    columns = dict.fromkeys([*METRICS, *NET_BY_MODEL.values(), "rms_torque_nm"], net)
    constants = {"upright": np.isfinite(net), "positive_power_w": 0.0, "negative_power_w": 0.0}
    return Walk(pd.DataFrame(columns | constants | figures))


def load(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return load_study(str(tmp_path / "mine.toml"))


@pytest.fixture
def made_up_gait(monkeypatch):
    """Each measure of gait reads the column of its name, as its left side's figure. The right side's is 0."""

    def made_up(name):
        return replace(MEASURES[name], of=lambda walk: {"left": walk.episodes[name].mean(), "right": 0.0})

    for name in [name for name, measure in MEASURES.items() if measure.has_sides]:
        monkeypatch.setitem(MEASURES, name, made_up(name))


@pytest.mark.parametrize(
    ("keys", "met", "missed"),
    [
        ({"low": 1, "high": 2}, [1, 2], [0.9, 2.1]),
        ({"above": 1, "below": 2}, [1.1], [1, 2]),
        ({"people": 10}, [9, 11], [8.9, 11.1]),
        ({"people": 10, "tolerance": 0.3}, [7, 13], [6.9, 13.1]),
        ({"people": -10, "sd": 8, "unit": "%"}, [-18, -2], [-18.1, -1.9]),
        ({"people": -2, "unit": "%"}, [-8, 0], [-8.1, 0.1]),
    ],
)
def test_every_check_is_a_range_that_a_fall_is_not_in(keys, met, missed):
    target = Target(source="own", **keys)
    assert all(map(target.is_met_by, met)) and not any(map(target.is_met_by, [*missed, np.nan]))
    assert Target().is_met_by(1) is None


def test_a_target_has_the_figure_that_the_table_of_estimates_has(tmp_path):
    mine = load(tmp_path, 'cases.a = {}\ntargets = [{ against = "unassisted", unit = "%" }]')
    assisted, unassisted = walk(3, 2, np.nan, 4), walk(4, np.nan, 9, 5)
    check = checks_of(mine.parts, {"": {"a": {"assisted": [assisted], "unassisted": [unassisted]}}}).iloc[0]
    estimates = pd.DataFrame(changes([assisted.episodes], [unassisted.episodes])).set_index("metric")
    assert check.value == approx(estimates.value[NET]) == approx(-100 / 4.5) and pd.isna(check.met)


def test_a_sign_is_met_only_by_as_much_as_it_asks_and_never_by_a_walker_that_fell(made_up_gait):
    limps = load_study("limps").only(["crippled_knee"], ())

    def gait(flexion, moment, net=1.0):
        return walk(net, loading_knee_flexion_deg=flexion, knee_extension_moment_nm=moment)

    patient = [gait(10, 26), gait(11, 25), gait(0, 0, np.nan)]
    walks = {"healthy": {"healthy": [gait(20, 50)]}, "patient": {"unassisted": patient}}
    checks = checks_of(limps.parts, {"crippled_knee": walks})
    assert checks.groupby("seed").met.agg(list).tolist() == [[True, True, False], [True, False, True], [False] * 3]


def test_of_two_measures_the_one_that_changed_most_counts(made_up_gait):
    limps = load_study("limps").only(["weak_abductors"], ())
    healthy, patient = walk(1, pelvic_drop_deg=9, trunk_lean_deg=1), walk(1, pelvic_drop_deg=11, trunk_lean_deg=7)
    walks = {"healthy": {"healthy": [healthy]}, "patient": {"unassisted": [patient]}}
    check = checks_of(limps.parts, {"weak_abductors": walks}).iloc[-1]
    assert (check.value, check.level, check.control_level, check.met) == (6, 7, 1, True)


def test_the_shipped_targets_are_the_published_ones():
    limps = [(name, target.name) for name, part in load_study("limps").parts.items() for target in part.targets]
    assert limps == list(rows("limps").query("seed == '0'")[["preset", "sign"]].itertuples(index=False))
    parts = load_study("calibration").parts
    targets = [target for part in parts.values() for target in part.single_targets]
    published = rows("calibration")
    for target, row in zip(targets, published.itertuples(), strict=True):
        assert row.check.startswith(target.name.replace("{case}", target.case[0]))
        assert np.array(target.ends, float) == approx([row.low, row.high], rel=1e-3, nan_ok=True)
    for case, target in zip(parts["speeds"].cases, parts["speeds"].targets[-6:], strict=True):
        assert target.people == approx(usual_cadence(case.changes["task.speed"]), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "walkers"), [("limps", 14), ("noise", 54), ("baselines", 2)])
def test_a_shipped_study_trains_only_what_is_not_bundled(name, walkers):
    made = Design.of(load_study(name))
    assert sum(job.stage != "healthy" for job in made.walkers) == walkers


def test_the_manual_s_targets_are_sound(tmp_path):
    made = Design.of(load(tmp_path, example("studies.md", "control =", "toml")))
    assert [job.keeps_recording for job in made.cells.values()] == [False, False, True, True]


def test_a_limp_is_set_against_a_control_that_practises_for_as_long():
    made = Design.of(load_study("limps").only(["crippled_knee"], ()))
    samples = {cell.condition: job.samples for cell, job in made.cells.items() if cell.seed == 1}
    assert samples["healthy"] == samples["unassisted"] > 0


@pytest.mark.slow
def test_the_bundled_amputee_pushes_off_less_than_the_healthy_walker(tmp_path):
    out, limps = str(tmp_path / "out"), tmp_path / "limps.toml"
    control = 'condition = "healthy"'
    limps.write_text(shipped()["limps"].read_text("utf-8").replace(control, f"{control}, practice = 0"), "utf-8")
    study.main([str(limps), "--parts", "amputee", "--seeds", "1", "--episodes", "2", "--threads", "1", "--out", out])
    publishing.main(["limps", "--studies", out, "--data", str(tmp_path)])
    table = pd.read_csv(tmp_path / "results" / "limps.csv")
    row = table.set_index("sign").loc["prosthetic push-off"]
    assert 0 < row.walker < row.control and row.met and list(table) == list(rows("limps"))
    assert not (tmp_path / "out" / "walkers").exists()


@pytest.mark.slow
def test_calibration_writes_its_table_and_walks_nothing_twice(tmp_path, shared_data, capsys):
    curves = shared_data / "people" / "schwartz2008" / "curves.csv"
    flags = ["--out", str(tmp_path / "out"), "--episodes", "1", "--threads", "1", "--parts", "--angles", str(curves)]
    calibrate.main(flags)
    table = pd.read_csv(tmp_path / "out" / "calibration.csv")
    assert len(table) == 9 and table.walker.between(1, 9).all() and (table.met == (table.walker <= 4)).all()
    assert list(table) == list(rows("calibration")) and set(table.unit) == {"° RMS"}
    folder, angles = StudyFolder.open(tmp_path / "out"), load_study("calibration").only(["angles"], ["angles"])
    for seed, done in ((0, True), (1, False)):
        made = Design.of(angles.with_flags(settings={"evaluation.episodes": 1, "evaluation.seed": seed}))
        assert [job.is_done(folder) for job in made.cells.values()] == [done] * 3
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(SystemExit, match="2"):
        calibrate.main([*flags, "--angles", str(tmp_path / "other.csv")])
    assert "not a table" in capsys.readouterr().err


def test_a_part_that_needs_measured_gait_is_left_out_or_refused(capsys):
    assert "cerebral_palsy" not in load_study("limps").only([], ()).parts
    with pytest.raises(SystemExit, match="2"):
        study.main(["limps", "--parts", "cerebral_palsy", "--plan"])
    assert "Give --measured child=PATH" in capsys.readouterr().err


def test_the_noise_is_published_as_the_verdicts_read_it(tmp_path):
    noise = load_study("noise").only(["rigid"], ())
    seeds = [replace(walk(net, net), samples=4096) for net in (2.0, 2.2, 2.4)]
    walks = {case.name: {"unassisted": seeds} for case in noise.cases}
    write_csv(tmp_path / "noise_checks.csv", checks_of(noise.parts, {"rigid": walks}))
    publishing.main(["noise", "--studies", str(tmp_path), "--data", str(tmp_path)])
    stored, published = json.loads((tmp_path / "results" / "noise_rigid.json").read_text()), summary("noise_rigid")
    assert stored | {"models": list(stored["models"])} == published | {"models": list(published["models"])}
    figures = {
        "seed": [100, 101, 102],
        "samples": 4096,
        NET: [2, 2.2, 2.4],
        "effort": [2, 2.2, 2.4],
        "upright": [1] * 3,
    }
    assert stored["models"]["weak_ankle"] == figures and noise_of([figures]).upright == 0


def test_the_baselines_are_published_as_the_docs_read_them(tmp_path):
    baselines = load_study("baselines")
    walks = {case.name: {"any": [walk(net)]} for case, net in zip(baselines.cases, (4, 3, 2, 5), strict=True)}
    write_csv(tmp_path / "baselines_checks.csv", checks_of(baselines.parts, {"": walks}))
    for name in ("spline", "feedback"):
        (tmp_path / f"baselines_{name}_tuned.toml").write_text(name)
    publishing.main(["baselines", "--studies", str(tmp_path), "--data", str(tmp_path)])
    table = pd.read_csv(tmp_path / "results" / "baselines.csv").set_index("controller")
    assert set(table) <= set(rows("baselines")) and (tmp_path / "controllers" / "spline.toml").read_text() == "spline"
    assert table.loc["learned"].to_dict() == {
        f"{NET}.percent": -25,
        "effort.percent": -25,
        "rms_torque_nm": 3,
        "upright": 1,
    }


@pytest.mark.slow
def test_a_walker_trains_and_is_judged_with_the_parameters_that_were_tuned(tmp_path, monkeypatch):
    def gain(value):
        return ControllerParameters("feedback", {"knee_angle_l.gain": value})

    def optimise(trained, search):
        assert trained.setup.config.controller_parameters == gain(-1.0).pairs and search.samples == 20_000 - 128 - 72
        return SimpleNamespace(parameters=gain(-2.0), samples=search.samples)

    monkeypatch.setattr(jobs, "PRACTICE_SHARE", 0.01)
    monkeypatch.setattr(jobs, "taught", lambda *_: (gain(-1.0), 72))
    monkeypatch.setattr(jobs, "optimise", optimise)
    setup, start = resolve(tiny({"controller": "feedback"})), bundled_walker("everyday")
    folder, tuning = StudyFolder.open(tmp_path), jobs.Tuning(setup, 20_000, start)
    training = jobs.Training.practising(setup, "assisted", 128, start, tuning)
    evaluation = jobs.Evaluation(setup, "assisted", training, keeps_recording=True)
    for job in (tuning, training, evaluation):
        assert not job.is_done(folder) and job.carry_out(folder, 1) == job.key and job.is_done(folder)
    assert Run(folder.of_walker(training.key)).settings["controller_parameters"] == list(gain(-2.0).pairs)
    assert training.policies(folder).samples == start.samples + 128
    activations = Run(folder.of_evaluation(evaluation.key)).recording("assisted").filter(like="activation.")
    assert evaluation.episodes(folder).effort.mean() == approx(np.mean(activations.to_numpy() ** 2), rel=1e-4)
