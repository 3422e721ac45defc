"""The top of a report, in a clinician's words."""

import html

import pytest

from exo.body.body import GROUPS
from exo.body.model import resolve_knobs
from exo.body.strength import weak_sides
from exo.evaluation.run import evaluate
from exo.evaluation.trained import open_trained
from exo.setup.models import load_model
from exo.viz.impairment import in_groups
from exo.viz.report import page
from exo.viz.report.run import write_report
from exo.viz.report.simulated import what_was_simulated

SHORT = {"evaluation.episodes": 2, "evaluation.seconds": 0.3, "threads": 1}
PATIENT = """description = "Stroke <b>survivor</b>"
f0 = { all_r = 0.5 }
shortening = { plantarflexors_r = 0.1 }
patient = { mass = 0.8, tempo = 0.9, slope = -3 }
"""


@pytest.mark.slow
def test_the_report_opens_with_what_was_simulated_and_every_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "LAYOUTS", {})
    (tmp_path / "s3.toml").write_text(PATIENT)
    with pytest.warns(UserWarning) as warned:
        trained = open_trained(None, str(tmp_path / "s3.toml"), SHORT | {"recipe": "imitate", "exo.max_torque": 80})
    run = evaluate(trained, tmp_path / "run", report=False)
    facts = dict(what_was_simulated(run))
    assert facts["Weak side"] == "Right." and facts["Strength"] == "The right leg at 50% of normal."
    assert facts["Contractures"] == "Right plantarflexors with fibres 10% short."
    assert "60 kg" in facts["Person"] and "1.10 m/s" in facts["Task"] and "3° downhill" in facts["Task"]
    assert facts["Device"].startswith("11 kg, with motors of 80 Nm at both hips and both knees.")
    assert list(facts)[-4:] == ["Healthy", "Unassisted", "Motors off", "Assisted"]
    text = write_report(run, filmstrip=False).read_text("utf-8")
    assert "<h1>Stroke &lt;b&gt;survivor&lt;/b&gt;</h1>" in text
    top = html.unescape(text[: text.index('<div class="verdict')])
    assert len(warned) > 1 and all(str(words) in top for words in [*facts.values(), *(each.message for each in warned)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "changes", "side"),
    [
        ("patient:clinic:23", (), {"Weak side": "Right is the weaker."}),
        ("benjasim", ("range.popliteal_angle_l=26", "range.popliteal_angle_r=60"), {"Affected side": "Right."}),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_side_is_that_of_the_moment_that_is_lost_or_of_a_range_that_is_not_normal(tmp_path, model, changes, side):
    run = evaluate(open_trained(None, model, SHORT | {"model_changes": changes}), tmp_path, report=False)
    assert side.items() <= dict(what_was_simulated(run)).items()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("recipe", ["walk", "walk_former", "imitate"])
def test_a_start_from_standing_and_the_former_body_are_told(tmp_path, recipe):
    run = evaluate(open_trained(None, "benjasim", SHORT | {"recipe": recipe}), tmp_path, report=False)
    facts, first_row = dict(what_was_simulated(run)), run.recording("healthy").iloc[0]
    stands = abs(first_row["angle.hip_flexion_l"] - first_row["angle.hip_flexion_r"]) < 1
    assert ("starts from standing" in facts["Task"]) == stands == (recipe == "walk")
    assert ("former" in facts["Person"]) == (recipe == "walk_former")


def test_the_notes_of_an_evaluation_give_the_strength_after_an_added_f0():
    notes = open_trained(None, "weak_ankle", {"f0": ("plantarflexors=2",)}).setup.notes
    assert [note for note in notes if note.startswith("Grades")] == ["Grades: plantarflexors 2- → 25%."]


def test_a_population_is_told_by_its_ranges(tmp_path):
    facts = dict(what_was_simulated(evaluate(open_trained(None, "easy", SHORT), tmp_path, report=False)))
    assert "1 to 3 muscle groups keep 10% to 70%" in facts["Strength"] and "1.04 to 1.40 m/s" in facts["Task"]


@pytest.mark.parametrize(
    ("f0", "words", "weak"),
    [
        ({"knee_extensors_l": 0.1}, ["left knee extensors"], {"l": "weak"}),
        ({"plantarflexors": 0.25}, ["both plantarflexors"], {"l": "weak", "r": "weak"}),
        ({"all": 0.8, "hip_flexors_r": 0.3}, ["right hip flexors", "every other muscle"], {"r": "weaker"}),
        ({"all_l": 0.4, "soleus_l": 0}, ["left soleus", "the rest of the left leg"], {"l": "weak"}),
        ({"glmed1_r": 0.5}, ["right gluteus medius (glmed1_r)"], {"r": "weak"}),
        (
            {"knee_extensors_r": 0.05, "hip_abductors_l": 0.5},
            ["right knee extensors", "left hip abductors"],
            {"r": "weaker"},
        ),
        (
            {"hip_flexors_l": 0.3, "knee_extensors_l": 0.5},
            ["left hip flexors", "the rest of the left knee extensors"],
            {"l": "weak"},
        ),
        ({"all": 2}, ["every muscle"], {}),
    ],
)
def test_muscles_are_named_by_their_groups(f0, words, weak):
    body = load_model("benjasim").body
    shares = {name: x for name, x in zip(body.muscle_names, resolve_knobs(body, "f0", f0), strict=True) if x != 1}
    groups = {group: [muscle.name for muscle in body.muscles if group in muscle.groups] for group in GROUPS}
    assert list(in_groups(shares, 1, groups, body.muscle_names).values()) == words
    assert weak_sides(body, resolve_knobs(body, "f0", f0)) == weak
