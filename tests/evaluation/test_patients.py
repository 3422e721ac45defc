"""Runs of a patient from an exam: their defaults, and a free speed."""

import numpy as np
import pytest
from tiny import tiny

import exo
from exo.analysis.cheapest import Tried, cheapest
from exo.config.settings import changed
from exo.evaluation.trained import open_trained
from exo.setup.resolve import resolve
from exo.viz.report.simulated import what_was_simulated

SPEEDS = np.arange(0.3, 1.85, 0.1).round(2).tolist()


def search(falls_from):
    """Power is 2 + 1.5 v², so a metre is cheapest at √(2 / 1.5) = 1.155 m/s."""
    return cheapest(SPEEDS, lambda asked: [Tried(v, float(v < falls_from), 10 - v, v, 2 / v + 1.5 * v) for v in asked])


@pytest.mark.parametrize(("falls_from", "speed", "walks"), [(9, 1.155, True), (0.85, 0.8, True), (0, 0.3, False)])
def test_the_free_speed_is_the_cheapest_at_which_it_stays_up(falls_from, speed, walks):
    chosen = search(falls_from).chosen
    assert chosen.speed_m_s == pytest.approx(speed, abs=0.02) and chosen.walks == walks


@pytest.mark.slow
def test_a_free_speed_is_walked_and_the_verdict_gives_it(tmp_path):
    options = {"episodes": 2, "seconds": 5, "threads": 1, "report": False}
    summary = exo.evaluate_run(model="benjasim", task={"speed": "free"}, out=tmp_path / "run", **options).summary
    healthy = summary["conditions"]["healthy"]
    tried = exo.load_run(tmp_path / "run").metadata("healthy")["speed_search"]["tried"]
    costs = {own["speed_m_s"]: own["cost_j_kg_m"] for own in tried}
    (chosen,) = summary["free_speed"]["healthy"]["speed_m_s"]
    assert healthy["speed_m_s"] == pytest.approx(chosen, abs=0.1) and costs[chosen] < min(costs[0.6], costs[0.8])
    assert healthy["cost_of_transport"] == pytest.approx(costs[chosen], rel=0.1)
    assert f"healthy {healthy['speed_m_s']:.2f} m/s for" in summary["verdict"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"task.speed": ["free", 1]}, "free alone"), ({"task.speed": "fast"}, "a number, or free")],
)
def test_a_speed_is_a_number_or_free(changes, message):
    with pytest.raises(exo.ExoError, match=message):
        changed(exo.Config(), changes)


def test_a_patients_speed_and_device_are_defaults_only():
    def resolved(changes):
        config = resolve(changed(exo.Config(model="stroke"), changes)).config
        return config.task.speed, config.task.variety, config.exo.device

    assert resolved({}) == ((0.6,), 0, "hip_belt")
    assert resolved({"task.speed": 0.9, "task.variety": 0.2, "exo.device": "hip_knee"}) == ((0.9,), 0.2, "hip_knee")


@pytest.mark.slow
def test_a_run_with_no_device_is_not_judged_in_the_models_orthosis(tmp_path):
    config = tiny({"model": "foot_drop", "reward": "natural", "exo.worn": "no", "out": str(tmp_path / "run")})
    assert list(exo.train_run(config).summary["conditions"]) == ["healthy", "unassisted"]


def test_a_new_exam_is_tried_by_the_general_walker_with_a_warning_and_the_report_tells_it(tmp_path):
    exam = "[patient]\nmass_kg = 60\n[spasticity]\nplantarflexors_l = 3\n[range]\nknee_angle_l = [10, 135]"
    (path := tmp_path / "patient.toml").write_text(exam)
    with pytest.warns(UserWarning, match="outside the clinic patients"):
        run = exo.evaluate_run(model=str(path), episodes=1, seconds=0.5, report=False, out=tmp_path / "run")
    said = dict(what_was_simulated(run))
    assert (said["Affected side"], said["Spasticity"]) == ("Left.", "In the left plantarflexors.")
    assert "10, 135" in said["Passive range"] and "Contractures" not in said


def test_a_metronome_is_checked_at_the_patients_speed_and_myoleg_takes_no_other_size():
    assert resolve(changed(exo.Config(model="stroke"), {"task.cadence": 60})).config.task.cadence == 60
    with pytest.raises(exo.ExoError, match=r"needs strides of 2\.5 m"):
        resolve(changed(exo.Config(), {"task.cadence": 60}))
    with pytest.raises(exo.ExoError, match="own size"):
        resolve(exo.Config(like_myoleg=True, model_changes=("patient.height_m=1.2",)))


def test_the_healthy_control_is_the_same_person_at_the_same_speed_with_nothing_worn():
    trained = open_trained(None, "stroke")
    healthy, patient = (trained.make_env(name, 1, (0,)) for name in ("healthy", "unassisted"))
    assert not healthy.bodies.hardware.masses and sum(patient.bodies.hardware.masses.values()) == pytest.approx(0.3)
    assert healthy.bodies.physics.body_mass == pytest.approx(68) and healthy.task.demands.speeds == (0.6,)
    settings = trained.policies["healthy"].settings
    assert "wears.description" not in settings and settings["task.speed"] == [0.6, 0.6]


def test_an_orthosis_alone_is_compared_with_a_control_that_wears_none():
    setup = resolve(exo.Config(model_changes=("wears=afo_l",)))
    assert [bool(setup.task(name).orthosis) for name in setup.conditions] == [False, True]
