"""`exo.replicate`: its arithmetic on made-up episodes, its files, and one tiny experiment from end to end."""

from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from manual import example
from pytest import approx

from exo.analysis.comparison import NET, NET_BY_MODEL
from exo.analysis.validity import energy_changes
from exo.config import Config, ExoConfig, TaskConfig
from exo.config.recipes import recipe_digest
from exo.errors import ExoError
from exo.evaluation.run import evaluate_run
from exo.replicate import main
from exo.setup.resolve import resolve
from exo.studies.checks import checks_of
from exo.studies.design import Cell, Design
from exo.studies.file import load_experiments
from exo.studies.measures import CLINICAL_SIGNS, MEASURES, STRIDE_FIGURES, Side, Walk
from exo.studies.scorecard import falls, other_checks, scorecard, scores
from exo.viz.report.scorecard import scorecard_text
from tools.docs.published import rows

# In the form that experiments first had, with conditions, results and orders.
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
    checks = checked(load(tmp_path), control, spring)
    return scorecard(checks).iloc[0], are_met(checks)


def are_met(checks):
    return [met for _, _, met in (*scores(scorecard(checks)), *other_checks(checks))]


@cache
def with_a_spring():
    return resolve(Config(exo=ExoConfig(device="ankle_spring")))


def checked(study, control, spring, **others):
    """The checks of made-up episodes, which are a list of tables for each case: one a seed."""
    walks = {}
    for case, seeds in ({"none": control, "=spring": spring} | others).items():
        condition = "unassisted" if case == "none" else "assisted"
        walks[case] = {condition: [Walk(episodes, condition=condition, setup=with_a_spring()) for episodes in seeds]}
    return checks_of(study.parts, {"mine": walks})


def test_a_change_is_paired_by_seed_and_over_the_episodes_that_both_finished(tmp_path):
    control, spring = [walked(4, 4, 9), walked(2, 2, 2)], [walked(3.6, 3.6, np.nan), walked(1.6, 1.6, 1.6)]
    row, met = scored(tmp_path, control, spring)
    assert [row.simulated, row.simulated_sd, row.error] == approx([-15, np.std([10, 20], ddof=1), -5])
    assert row.upright == approx(5 / 6) and row.hit and row.cause == "" and met == [True] * 3


@pytest.mark.parametrize(
    ("net", "met", "cause"),
    [
        (3.3, [False, True, True], "Too stiff."),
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
        ('control = "none"', 'control = "nothing"', "Unknown case 'nothing'"),
        ('control = "none"', "", "needs a control"),
        ("people = -10", "peeple = -10", "must be a table with condition, people"),
        ("sd = 2", "sdd = 2", "Nearest: targets.sd"),
        ('source = "own"', 'source = "hearsay"', "hearsay"),
        ("sd = 2", 'measure = "limp"', "Unknown target.measure 'limp'"),
        ("sd = 2", 'measure = "step_length_m", unit = "deg"', "Unknown unit of step_length_m"),
        ("sd = 2", 'side = "left"', "net_power is the whole body's"),
        ("sd = 2", 'per = "cadence_steps_min"', "and per go together"),
        ("sd = 2", 'joints = "elbow"', "Unknown target.joints 'elbow'"),
        ("orders = ", 'alike = [{ says = "", among = ["none", "x"], within = 1 }]#', "Unknown case 'x'"),
        ("stiffness = 1", "stifness = 1", "In the case '=spring' of mine.*stifness"),
        ("stiffness = 1", "stiffness = 1, samples = 5000", "as many samples"),
        ("stiffness = 1", "stiffness = 1, seed = 2", "not a study's to set"),
        ('"unassisted"', '"healthy"', "Unknown condition"),
        ("[settings]", "[settings]\ncontroller = 'mine.py:Mine'", "--controller"),
    ],
)
def test_a_bad_experiment_is_refused_before_any_work(tmp_path, old, new, message):
    with pytest.raises(ExoError, match=message):
        Design.of(load(tmp_path, SPRING.replace(old, new)))


def test_the_manual_s_experiment_gives_its_walker_the_people_s_mass_and_the_profile(tmp_path):
    trials = Design.of(load(tmp_path, example("calibration.md", "paper =", "toml")).with_flags(seeds=2)).cells
    setup = trials[Cell("on", 1, "assisted", part="mine")].setup
    assert setup.model.traits["mass_scale"] == approx(68 / 75, abs=0.005) and setup.config.seed == 1
    assert "plantarflexion.peak=0.5" in setup.config.controller_parameters
    assert len({job.walker.plan.samples for job in trials.values()}) == 1


def test_the_first_form_of_a_file_is_read_as_cases_and_targets(tmp_path):
    first_form = load(tmp_path, "samples = 9000" + SPRING)
    targets = """targets = [
        { case = "=spring", unit = "%", people = -10, sd = 2, source = "own", cause = "Too stiff." },
        { name = "it helps", case = "=spring", against = "none", combine = "least", high = 0 },
    ]
    """
    head, settings = SPRING[: SPRING.index("results")], SPRING[SPRING.index("[settings]") :]
    assert (
        load(tmp_path, "practice = 9000" + head + targets + settings.replace("[conditions]", "[cases]")) == first_form
    )


@pytest.mark.slow
def test_the_published_scorecard_is_that_of_the_shipped_files_and_of_todays_body_and_recipe():
    experiments, card = load_experiments(()), rows("scorecard").fillna({"cause": ""})
    results = [(name, own, row) for name, own in experiments.parts.items() for row in own.targets if row.source]
    stated = [[name, own.role, result.people or 0] for name, own, result in results]
    assert card[["experiment", "role", "people"]].fillna(0).to_numpy().tolist() == stated
    assert card.cause.str.removeprefix("It fell in over half of the episodes. ").tolist() == [
        "" if hit else row.cause or own.cause for hit, (_, own, row) in zip(card.hit, results, strict=True)
    ]
    assert (card.cause != "").tolist() == (~card.hit).tolist()
    default = resolve(Config())
    assert set(card.body_hash) == {default.model.body.digest}
    practised = card.joints.notna() & (card.samples > 0)
    on_stairs = card.experiment == "park2025"
    assert (card.recipe_hash == recipe_digest(default.config)).tolist() == (practised & ~on_stairs).tolist()
    for activity in ("stairs_up", "stairs_down"):
        of_activity = recipe_digest(resolve(Config(task=TaskConfig(activity=activity))).config)
        assert (card.recipe_hash == of_activity).tolist() == (on_stairs & (activity == "stairs_up")).tolist()
    assert len(Design.of(experiments).cells) == len(experiments.cases)


THREE = """
paper = "Our lab"
control = "none"
{}

[cases]
none = {{}}
"=spring" = {{}}
stiff = {{}}
"""


def test_a_change_in_watts_counts_as_a_share_of_the_simulated_control(tmp_path):
    study = load(tmp_path, THREE.format('targets = [{ case = "=spring", people = -0.6, source = "own" }]'))
    [row] = energy_changes(scorecard(checked(study, [walked(4)], [walked(3.6)]))).itertuples()
    assert [row.simulated, row.people_percent, row.simulated_percent] == approx([-0.4, -15, -10])
    assert (row.joints, row.wearer) == ("ankle", "healthy")


@pytest.mark.parametrize(("none", "stiff", "right"), [(4, 3.0, 3), (4, 3.7, 2), (4, np.nan, 1), (2.5, 3.0, 1)])
def test_an_experiment_that_is_scored_for_its_order_adds_nothing_to_the_error(tmp_path, none, stiff, right):
    targets = [
        f'{{ case = "{case}", unit = "%", people = {people}, source = "own" }}'
        for case, people in (("=spring", -5), ("stiff", -8))
    ]
    study = load(tmp_path, THREE.format(f'scored = "order"\ntargets = [{", ".join(targets)}]'))
    card = scorecard(checked(study, [walked(none)], [walked(3.6)], stiff=[walked(stiff)]))
    assert card.hit.tolist() == [right == 3] * 2  # though the stiff one saves 25%, and not 8%
    assert list(scores(card)) == [("mine: the cases are in people's order", f"{right} of 3 pairs", right == 3)]


def test_a_slope_is_fitted_in_each_seed(tmp_path, monkeypatch):
    made_up = replace(MEASURES["push_off_power_w_kg"], of=lambda walk: walk.episodes.push.mean())
    monkeypatch.setitem(MEASURES, "push_off_power_w_kg", made_up)
    target = 'targets = [{ combine = "slope", per = "push_off_power_w_kg", people = -4, source = "own" }]'
    nets, pushes = [(3, 3), (3.5, 3.3), (4.2, 3.9)], (0.6, 0.5, 0.3)
    none, spring, stiff = (
        [walked(net).assign(push=push) for net in seeds] for seeds, push in zip(nets, pushes, strict=True)
    )
    [row] = scorecard(checked(load(tmp_path, THREE.format(target)), none, spring, stiff=stiff)).itertuples()
    slopes = [np.polyfit(pushes, of_seed, 1)[0] for of_seed in zip(*nets, strict=True)]
    assert [row.simulated, row.simulated_sd] == approx([np.mean(slopes), np.std(slopes, ddof=1)])
    assert (row.unit, row.scored, row.hit) == ("W/kg for each W/kg", "", False)


@pytest.mark.parametrize(("net", "result"), [(4.4, "10.0    hit"), (3.6, "−10.0   MISS")])
def test_a_sign_alone_is_a_row_of_the_scorecard_with_no_error(tmp_path, net, result):
    study = load(tmp_path, THREE.format('targets = [{ case = "=spring", unit = "%", above = 0, source = "own" }]'))
    card = scorecard(checked(study, [walked(4)], [walked(net)]))
    text = scorecard_text(card, pd.DataFrame())
    assert "above 0" in text and result in text and not list(scores(card))


def test_one_episode_that_falls_is_a_walker_that_falls():
    assert falls([pd.Series([True] * 3), pd.Series([True, False, False])])[1:] == (
        "1 of 2 did, in 2 of 6 episodes",
        False,
    )
    assert falls([pd.Series([True] * 3)])[2]


@pytest.mark.slow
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
    assert both.simulated_sd[0] == approx(2**0.5 * abs(both.simulated[0] - first.simulated[0]), rel=1e-2, abs=2e-4)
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
def test_rows_of_gait_are_told_apart_and_are_never_taken_for_energy(tmp_path, monkeypatch, net, alike):
    made_up = replace(MEASURES["ankle_power_w_kg"], of=lambda walk: walk.episodes[["both", "left"]].mean())
    monkeypatch.setitem(MEASURES, "ankle_power_w_kg", made_up)
    study = load(tmp_path, SPRING.replace("results = ", GAIT))
    checks = checked(study, [walked(4).assign(both=3, left=2)], [walked(net, given=9).assign(both=2.5, left=2.5)])
    card = scorecard(checks)
    assert are_met(checks)[-1] == alike
    assert card.condition.is_unique and card.unit.tolist() == ["%", "%", "W/kg", "% of control"]
    if np.isfinite(net):
        assert card.simulated[2:].tolist() == approx([-0.5, 25]) and card.hit[2:].all()
        assert energy_changes(card).index.tolist() == card.joules_saved_a_joule.dropna().index.tolist() == [0, 1]


@pytest.mark.slow
def test_a_figure_of_gait_is_of_its_own_side_and_of_the_episodes_that_count(tmp_path):
    run = evaluate_run(model="benjasim", episodes=2, seconds=8, threads=1, out=tmp_path / "run", report=False)
    first, second = (Walk(pd.DataFrame(index=[episode]), run.folder, "healthy") for episode in (0, 1))
    figures = pd.DataFrame({name: MEASURES[name].of(second) for name in STRIDE_FIGURES | CLINICAL_SIGNS})
    assert set(figures.index) == set(get_args(Side)) and figures.notna().all(axis=None)
    assert figures.cadence_steps_min["both"] == approx(109, abs=6)
    left, right, _, asymmetry = figures.propulsive_impulse_n_s
    assert asymmetry == approx(200 * abs(left - right) / (left + right))

    steady = second.recording[second.recording.time > 4]
    moments = steady.filter(like="muscle_torque.ankle").to_numpy() + steady.filter(like="passive_torque.ankle")
    power = moments.to_numpy() * np.radians(steady.filter(like="speed.ankle").to_numpy())
    in_stance = steady.filter(like="grf.vertical").to_numpy() > 20
    assert MEASURES["push_off_power_w_kg"].of(second) == approx(
        (power.clip(0) * in_stance).sum(1).mean() / 75, rel=0.15
    )

    dorsiflexion = MEASURES["stance_dorsiflexion_deg"]
    assert dorsiflexion.of(first) != dorsiflexion.of(second) and set(first.recording.episode) == {0}
    second.recording["angle.ankle_angle_l"] += 4
    change = pd.Series(dorsiflexion.of(second)) - figures.stance_dorsiflexion_deg
    assert change[["left", "right", "both"]].tolist() == approx([4, 0, 2], abs=1e-3)
