"""Falls whose cause is known: a made-up walk that is spoilt in one way, and real walkers that lack one muscle group."""

from dataclasses import replace

import made_up_gait as truth
import numpy as np
import pandas as pd
import pytest
from made_up_gait import made_up_recording, made_up_run, with_markers
from pytest import approx

from exo import analysis
from exo.analysis import fall_summary
from exo.analysis.fall_summary import fall_figures, read_falls
from exo.errors import ExoError
from exo.evaluation.run import evaluate
from exo.evaluation.trained import open_trained
from exo.recording.episodes import recording_writer
from exo.viz.figures.curves import LAYOUTS
from exo.viz.report.run import write_report
from exo.viz.terminal import summary_table

WEIGHT = truth.MASS * 9.81


def when(phase):
    """The time in the first episode's fifth stride at which the right leg has this phase."""
    return (4.7 + phase) * truth.STRIDE


def fall(onset, changes, seconds=0.5, heading=0.0, **about):
    """The first episode ends `seconds` after `onset`. Each change is added to its column, by the time since then."""
    walk = with_markers(made_up_recording(heading=heading, **about), heading)
    # The made-up feet slide no further once they land, and here they do so ahead of the body, as real ones do.
    for side, ahead in (("r", 0.35), ("l", 0.31)):
        walk[f"foot.x_{side}"] += ahead * np.cos(heading)
        walk[f"foot.y_{side}"] += ahead * np.sin(heading)
    since = (walk["time"] - onset).where(walk["episode"] == 0, -1)
    for column, change in changes.items():
        walk[column] = walk.get(column, 0.0) + np.where(since > 0, change(since), 0)
    return walk[since <= seconds].reset_index(drop=True)


def trip(side="l", **more):
    caught = {f"grf.vertical_{side}": lambda t: 0.2 * WEIGHT, f"grf.forward_{side}": lambda t: -0.3 * WEIGHT}
    tired = {f"group.dorsiflexors_{side}": lambda t: 1.0, "lean.forward": lambda t: 90 * t}
    return fall(when(0.65 + 0.48 * (side == "l")), caught | tired, **more)


def only(recording):
    [(episode, row)] = analysis.diagnose_falls(recording).iterrows()
    assert episode == 0
    return row


@pytest.mark.parametrize(("side", "name"), [("l", "left"), ("r", "right")])
def test_a_swinging_foot_that_the_floor_holds_back_is_a_trip(side, name):
    found, onset = only(trip(side)), when(0.65 + 0.48 * (side == "l"))
    assert found[["cause", "side", "direction", "pushed"]].tolist() == ["tripped", name, "forward", False]
    assert [found.onset_s, found.time_s] == approx([onset, onset + 0.5], abs=0.03)
    assert found.at_limit == (f"dorsiflexors_{side}",)


@pytest.mark.parametrize("joint", ["knee", "ankle"])
def test_a_joint_that_folds_under_load_has_buckled_but_not_one_in_the_air(joint):
    folding = {f"angle.{joint}_angle_r": lambda t: 200 * t}
    assert only(fall(when(0.1), folding, 0.3))[["cause", "side", "joint"]].tolist() == ["buckled", "right", joint]
    assert only(fall(when(0.65), folding, 0.3)).cause == "lost_balance"


def test_a_crouch_that_it_always_walks_in_is_no_buckle():
    walk = fall(when(0.1), {})
    assert only(walk.assign(**{"angle.ankle_angle_r": walk["angle.ankle_angle_r"] + 25})).cause == "lost_balance"


@pytest.mark.parametrize("heading", [0, 2.0])
@pytest.mark.parametrize(("way", "direction"), [(1, "forward"), (1j, "left"), (-1, "backward"), (-1j, "right")])
def test_a_push_topples_it_and_the_knee_that_folds_later_is_not_the_cause(heading, way, direction):
    towards = way * np.exp(1j * heading)
    changes = {"com.x": lambda t: 4 * t**2 * towards.real, "com.y": lambda t: 4 * t**2 * towards.imag}
    changes |= {"push.x": lambda t: 300.0 * (t < 0.2), "angle.knee_angle_l": lambda t: 600 * np.maximum(t - 0.55, 0)}
    found = only(fall(when(0.1), changes, 0.7, heading))
    assert found[["cause", "direction", "pushed"]].tolist() == ["lost_balance", direction, True]


def test_a_paralysed_group_is_at_its_limit_though_it_records_nothing():
    groups = {"plantarflexors_r": ["soleus_r"], "knee_extensors_l": ["vaslat_l"], "hip_adductors_l": []}
    assert only(fall(when(0.1), {}, f0={"soleus_r": 0, "vaslat_l": 0.1}, groups=groups)).at_limit == (
        "plantarflexors_r",
    )


def test_an_older_recording_a_single_row_and_no_fall():
    older = trip()
    assert only(older.drop(columns=older.filter(regex=r"^(com|lean|heading)\.").columns)).cause == "tripped"
    assert only(older[(older["episode"] == 1) | (older["time"] == 0)]).time_s == 0
    assert analysis.diagnose_falls(made_up_recording()).empty
    with pytest.raises(ExoError, match="lost its metadata"):
        analysis.diagnose_falls(pd.DataFrame(older.to_dict("list")))


def test_reading_in_chunks_finds_the_same_and_stops_at_enough(tmp_path, monkeypatch):
    one = trip()
    walk = pd.concat([one.assign(episode=one["episode"] + first) for first in (0, 2, 4)], ignore_index=True)
    with recording_writer(path := tmp_path / "falls.parquet", one.attrs) as append:
        for _, chunk in walk.groupby([walk["episode"] // 2, walk["time"] // 1.1]):
            append({column: chunk[column].to_numpy() for column in chunk})
    pd.testing.assert_frame_equal(read_falls(path), analysis.diagnose_falls(walk))
    monkeypatch.setattr(fall_summary, "MOST_FALLS", 2)
    assert read_falls(path).index.tolist() == [0, 2]


def advice(folder, recording, settings="", model=""):
    run = made_up_run(folder, {"unassisted": recording})
    run.paths.config.write_text(f"format = 1\n{settings}")
    run.paths.body.mkdir()
    run.paths.model.write_text(model)
    return fall_figures(run, "unassisted")["try"]


def test_the_advice_fits_the_cause_and_the_run(tmp_path):
    assert advice(tmp_path / "plain", trip(reference_speed=1.2), 'reward = "natural"\nsamples = 800000') == (
        "Try an ankle-foot orthosis (--model-changes wears=afo_l), a slower walk (--task.speed 0.8), a harness "
        "(--walker.support 0.3), or more samples."
    )
    braced = trip(reference_speed=1.2, support=0.2, orthosis={"coordinates": ["ankle_angle_l"]})
    said = advice(tmp_path / "braced", braced, 'reward = "default"')
    assert "afo" not in said and "task.speed" not in said and "support 0.5" in said
    assert "afo" not in advice(tmp_path / "amputee", trip(), model='[prosthesis]\nside = "left"')
    dropping = trip().assign(**{"group.dorsiflexors_l": 0.0, "group.hip_abductors_r": 1.0})
    assert "afo" not in advice(tmp_path / "dropping", dropping)
    assert "--push 200" in advice(tmp_path / "pushed", fall(when(0.1), {"push.y": lambda t: 400.0}, push=400.0))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This lies outside the clinic")
@pytest.mark.parametrize(
    ("group", "cause", "words"),
    [
        ("dorsiflexors_l", "tripped_left", "wears=afo_l"),
        ("knee_extensors_r", "buckled_right_knee", "the right knee gave way"),
    ],
)
def test_a_walker_that_cannot_walk_is_a_result_with_its_reason(tmp_path, monkeypatch, group, cause, words):
    changes = {"f0": [f"{group}=0"], "task.speed": [1.2], "evaluation.episodes": 4, "evaluation.seconds": 5}
    trained = open_trained(None, "benjasim", changes | {"threads": 1, "exo.worn": "no"})
    unprepared = dict.fromkeys(trained.policies, trained.policies["healthy"])  # whose cause of falling is plain
    run = evaluate(replace(trained, policies=unprepared), tmp_path / "run", report=False)
    found = run.summary["fall_diagnosis"]["unassisted"]
    assert "healthy" not in run.summary["fall_diagnosis"] and run.summary["clinical"]["unassisted"] is None
    assert not any(isinstance(x, dict | list) for own in run.summary["conditions"].values() for x in own.values())
    assert found["causes"].get(cause, 0) >= 3 and found["at_limit"][group] == 4
    monkeypatch.setattr("exo.viz.report.page.LAYOUTS", {"angles": LAYOUTS["angles"]})
    for text in (" ".join(summary_table(run.summary).split()), write_report(run, filmstrip=False).read_text("utf-8")):
        assert "It fell in every episode" in text and words in text
