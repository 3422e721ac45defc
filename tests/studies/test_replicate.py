"""`exo.replicate`: its arithmetic on made-up episodes, its files, and one tiny experiment from end to end."""

from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from manual import example
from pytest import approx

from exo.analysis.comparison import NET, NET_BY_MODEL
from exo.analysis.validity import measured_error, predictions, record_of
from exo.errors import ExoError
from exo.evaluation.run import evaluate_run
from exo.replicate import main
from exo.studies.replication.design import Trial, design
from exo.studies.replication.file import load_experiments
from exo.studies.replication.measures import OF_GAIT, Measure, Side, gait_figures
from exo.studies.replication.scorecard import checks, scorecard
from exo.viz.report.scorecard import scorecard_text
from tools.docs.published import rows

ROOT = Path(__file__).parents[2]
SPRING = """
paper = "<b>Our lab</b>"
control = "none"
results = [{ condition = "=spring", people = -10, sd = 2, source = "own", fixed = true, cause = "Too stiff." }]
orders = [{ says = "it helps", among = ["none", "=spring"], cheapest = ["=spring"] }]

[settings]
exo.device = "ankle_spring"
ppo = { bodies = 16, horizon = 8 }
evaluation = { episodes = 2, seconds = 1 }

[conditions]
none = { condition = "unassisted" }
"=spring" = { device.spring.stiffness = 1 }
"""


def load(tmp_path, text=SPRING):
    (tmp_path / "mine.toml").write_text(text)
    return load_experiments((str(tmp_path / "mine.toml"),))


def walked(*net, given=0.0, taken=0.0):
    """An episode with no figure fell."""
    powers = {NET: net, NET_BY_MODEL["umberger"]: net, "positive_power_w": given, "negative_power_w": taken}
    return pd.DataFrame(powers | {"upright": np.isfinite(net), "speed_m_s": 1.25, "mass_kg": 80})


def scored(tmp_path, control, spring):
    experiments, episodes = load(tmp_path), {"mine": {"none": control, "=spring": spring}}
    card = scorecard(experiments, episodes)
    return card.iloc[0], checks(experiments, episodes, card).met.tolist()


def test_a_change_is_paired_by_seed_and_over_the_episodes_that_both_finished(tmp_path):
    control, spring = [walked(4, 4, 9), walked(2, 2, 2)], [walked(3.6, 3.6, np.nan), walked(1.6, 1.6, 1.6)]
    row, met = scored(tmp_path, control, spring)
    assert [row.simulated, row.simulated_sd, row.error] == approx([-15, np.std([10, 20], ddof=1), -5])
    assert row.upright == approx(5 / 6) and row.hit and row.cause == "" and met == [True] * 3


@pytest.mark.parametrize(
    ("net", "met", "cause"),
    [
        (3.3, [True, False, True], "Too stiff."),
        (4.1, [False, False, False], "Too stiff."),
        (np.nan, [False, False, False], "It fell in over half of the episodes. Too stiff."),
    ],
)
def test_a_miss_is_a_miss_with_its_cause(tmp_path, net, met, cause):
    row, found = scored(tmp_path, [walked(4, 4)], [walked(net, net)])
    assert not row.hit and row.cause == cause and found == met


def test_one_seed_that_falls_is_not_passed_over(tmp_path):
    row, _ = scored(tmp_path, [walked(4, 4)] * 2, [walked(3.6, 3.6), walked(np.nan, np.nan)])
    assert np.isnan(row.simulated) and not row.hit


@pytest.mark.parametrize(("given", "taken", "joules", "met"), [(16, 0, 2, [True]), (4, -1, 8, [False]), (4, -4, 0, [])])
def test_the_joules_saved_for_each_of_a_device_that_does_net_work(tmp_path, given, taken, joules, met):
    row, found = scored(tmp_path, [walked(4)], [walked(3.6, given=given, taken=taken)])  # it saves 32 W
    assert np.nan_to_num(row.joules_saved_a_joule) == approx(joules) and found[2:-1] == met


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('control = "none"', 'control = "nothing"', "Unknown condition 'nothing'"),
        ('control = "none"', "", "needs a control"),
        ("people = -10", "peeple = -10", "Nearest: results.people"),
        ('source = "own"', 'source = "hearsay"', "hearsay"),
        ("sd = 2", 'measure = "limp"', "Unknown result.measure 'limp'"),
        ("sd = 2", 'measure = "step_length_m", unit = "deg"', "Unknown unit of step_length_m"),
        ("sd = 2", 'side = "left"', "energy is the whole body's"),
        ("sd = 2", 'measure = "step_length_m"', "The fixed set is of changes in energy"),
        ("orders = ", 'alike = [{ says = "", among = ["none", "x"], within = 1 }]#', "Unknown condition 'x'"),
        ("stiffness = 1", "stifness = 1", "In the condition '=spring' of mine.*stifness"),
        ("stiffness = 1", "stiffness = 1, samples = 5000", "as many samples"),
        ("stiffness = 1", "stiffness = 1, seed = 2", "not an experiment's to set"),
        ('"unassisted"', '"healthy"', "Unknown condition"),
        ("[settings]", "[settings]\ncontroller = 'mine.py:Mine'", "--controller"),
    ],
)
def test_a_bad_experiment_is_refused_before_any_work(tmp_path, old, new, message):
    with pytest.raises(ExoError, match=message):
        design(load(tmp_path, SPRING.replace(old, new)), 1, {})


def test_the_manual_s_experiment_gives_its_walker_the_people_s_mass_and_the_profile(tmp_path):
    trials = design(load(tmp_path, example("calibration.md", "paper =", "toml")), 2, {})
    setup = trials[Trial("mine", "on", 1)].setup
    assert setup.model.traits["mass"] == approx(68 / 75, abs=0.005) and setup.config.seed == 1
    assert "plantarflexion.peak=0.5" in setup.config.controller_parameters
    assert len({job.walker.plan.samples for job in trials.values()}) == 1


def test_the_published_scorecard_is_that_of_the_shipped_files():
    experiments, card = load_experiments(()), rows("scorecard").fillna({"cause": ""})
    results = [(name, own, result) for name, own in experiments.items() for result in own.results]
    stated = [[name, own.role, result.people, result.fixed] for name, own, result in results]
    assert card[["experiment", "role", "people", "fixed"]].to_numpy().tolist() == stated
    assert (card.cause != "").tolist() == (~card.hit).tolist()
    assert card.seeds[card.fixed].tolist() == [3] * 6
    assert len(design(experiments, 1, {})) == sum(len(own.conditions) for own in experiments.values())


def test_a_fall_counts_against_the_predictions_and_each_score_stands_beside_a_guess_s():
    """The four that walked are off by 2, 6, 14 and 2. People's median there is -15, off by 15, 5, 5 and 25."""
    people, simulated = [-30, -20, -10, 10, -5, 50], [-28, -14, 4, 12, np.nan, 0]
    card = pd.DataFrame({"people": people, "simulated": simulated, "hit": [True, True, False, True, False, False]})
    card = card.assign(role=["prediction"] * 5 + ["calibration"], unit="%", fixed=False, joules_saved_a_joule=np.nan)
    assert record_of(card) == (5, 1, 3, 3, 4, 6, 12.5)
    found = checks({}, {}, card)
    assert found.met.tolist() == [False, True]
    card = card.assign(experiment="mine", condition="on", people_sd=np.nan, simulated_sd=np.nan)
    assert scorecard_text(card, found).endswith(
        "Hits: 3 of 5 predictions and 0 of 1 calibration. Predicted changes in energy have people's sign in 3 of 5, "
        'against 4 by always guessing "saves". The walker fell in 1 of those, and the rest are off by 6.0 points, '
        "against 12.5 by guessing people's median."
    )


def test_every_verdict_and_the_manual_count_all_the_published_predictions():
    record, page = record_of(rows("scorecard")), " ".join(Path(ROOT, "docs/calibration.md").read_text("utf-8").split())
    assert record.total == len(rows("scorecard").query("role == 'prediction' and unit == '%'"))
    assert record.in_words(0) in measured_error()
    assert f"Of these {record.total}, {record.hits} are hits" in page
    assert f'{record.right_signs} have people\'s sign, where always guessing "saves" would get {record.savings}' in page
    assert f"off by {record.error:.1f} points" in page and f"would be off by {record.error_of_median:.1f}" in page


def test_it_writes_a_scorecard_and_goes_on_where_it_stopped(tmp_path, capsys):
    (tmp_path / "mine.toml").write_text(SPRING)
    out = tmp_path / "out"
    command = [str(tmp_path / "mine.toml"), "--samples", "256", "--threads", "1", "--out", str(out)]
    main([*command, "--plan"])
    assert not out.exists()
    main(command)
    first, stamps = pd.read_csv(out / "scorecard.csv"), {x: x.stat().st_mtime_ns for x in out.rglob("*.safetensors")}
    assert "Hits: " in capsys.readouterr().out
    main([*command, "--seeds", "2"])
    assert "4 walkers over 2 seeds, 1,024 samples in all; 2 still to train" in capsys.readouterr().out
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    both = pd.read_csv(out / "scorecard.csv")
    assert both.simulated_sd[0] == approx(2**0.5 * abs(both.simulated[0] - first.simulated[0]), rel=1e-2)
    assert both.condition[0] == "'=spring" and "<b>Our lab" not in (out / "report.html").read_text()
    assert (out / "figures" / "scorecard.png").is_file()


GAIT = """results = [
    { condition = "=spring", people = -10, source = "own" },
    { condition = "=spring", people = -12, source = "paper" },
    { condition = "=spring", measure = "ankle_power_w_kg", people = -0.5, source = "own" },
    { condition = "=spring", measure = "ankle_power_w_kg", side = "left", unit = "%", people = 30, source = "own" },
]
alike = [{ says = "no matter", among = ["none", "=spring"], within = 0.3 }]
#"""


@pytest.mark.parametrize(("net", "alike"), [(3.7, True), (3.6, False), (np.nan, False)])
def test_rows_of_gait_are_told_apart_and_are_never_taken_for_energy(tmp_path, net, alike):
    def with_gait(table, both, left):
        return [
            table.assign(**{"peak ankle power": both, "left peak ankle power": left, "net cost": table[NET] / 1.25})
        ]

    experiments = load(tmp_path, SPRING.replace("results = ", GAIT))
    episodes = {"mine": {"none": with_gait(walked(4), 3, 2), "=spring": with_gait(walked(net, given=9), 2.5, 2.5)}}
    card = scorecard(experiments, episodes)
    assert checks(experiments, episodes, card).met.iloc[-1] == alike
    assert card.condition.is_unique and card.unit.tolist() == ["%", "%", "W/kg", "% of control"]
    if np.isfinite(net):
        assert card.simulated[2:].tolist() == approx([-0.5, 25]) and card.hit[2:].all()
        assert predictions(card).index.tolist() == card.joules_saved_a_joule.dropna().index.tolist() == [0, 1]


def test_each_episode_has_its_own_figures_of_gait_by_side(tmp_path):
    run = evaluate_run(model="benjasim", episodes=2, seconds=6, threads=1, out=tmp_path / "run", report=False)
    recording = run.recording("healthy")
    measures = [Measure(name, side) for name in OF_GAIT for side in get_args(Side)]
    before = gait_figures(recording, measures)
    assert before.shape == (2, len(measures)) and before.notna().all(axis=None)
    assert before["cadence"].mean() == approx(109, abs=6)
    recording.loc[recording.episode == 1, "angle.ankle_angle_l"] += 4
    change = gait_figures(recording, measures) - before
    sides = change[[f"{side}peak dorsiflexion" for side in ("left ", "right ", "")]]
    assert sides.to_numpy() == approx(np.array([[0, 0, 0], [4, 0, 2]]), abs=1e-3)
    left, right = before["left propulsion"], before["right propulsion"]
    assert before["propulsion asymmetry"].tolist() == approx((200 * abs(left - right) / (left + right)).tolist())
    assert gait_figures(recording.iloc[:-1], measures).index.tolist() == [0]  # the second now ends early, as in a fall
