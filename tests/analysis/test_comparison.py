"""Intervals against scipy, and the verdict on made-up figures."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from exo.analysis import patients
from exo.analysis.comparison import METRICS, NET, PAIRS, compare, paired_difference
from exo.analysis.episode_figures import DEVICE_FIGURES
from exo.analysis.noise import Noise, measured_noise, noise_of
from exo.analysis.proportions import share_difference, share_of
from exo.analysis.summary import condition_figures
from exo.analysis.verdict import verdict
from exo.setup.models import load_model
from exo.viz.report.tables import conditions_table
from exo.viz.terminal import summary_table

EPISODES, NOISE = 32, Noise(8.0, 0.1)


def episodes(net=1.0, effort=1.0, speed=1.0, falls=0, seed=0):
    """One training's, with each figure as a multiple of the usual."""
    means = dict.fromkeys(METRICS + DEVICE_FIGURES, 1.0) | {
        NET: 2.5 * net,
        "effort": 0.01 * effort,
        "speed_m_s": 1.2 * speed,
    }
    table = pd.DataFrame(means, range(EPISODES)) * np.random.default_rng(seed).normal(1, 0.001, (EPISODES, len(means)))
    table.iloc[:falls] = np.nan
    return table.assign(upright=table.index >= falls)


def judged(assisted, unassisted=None, off=None, shared=True, noise=NOISE):
    """Each condition is a list of `episodes`' arguments, one for each training seed. Idle motors cost 6%."""
    count = len(assisted)
    unassisted = unassisted or [{}] * count
    off = off or [{"net": 1.06, "falls": own.get("falls", 0)} for own in unassisted]
    conditions = {"unassisted": unassisted, "zero_torque": off, "assisted": assisted}
    tables = {
        name: [episodes(**own, seed=[index, seed]) for seed, own in enumerate(seeds)]
        for index, (name, seeds) in enumerate(conditions.items())
    }
    about = [{"samples": 1, "mass_kg": 75}] * count
    summary = {
        "model": "made_up",
        "seeds": list(range(count)),
        "shared_healthy_walker": shared,
        "conditions": {name: condition_figures(own, about) for name, own in tables.items()},
        "comparison": {f"{a}_vs_{b}": compare(tables[a], tables[b]) for a, b in PAIRS if b in tables},
    }
    helped, words = verdict(summary, noise)
    return summary | {"helped": helped, "verdict": words}


def nets(*values):
    return [{"net": value} for value in values]


def test_the_interval_is_students_over_the_pairs_that_both_finished():
    treated, control = episodes(effort=0.8, falls=3, seed=1).effort.to_numpy(), episodes().effort.to_numpy()
    found, expected = paired_difference(treated, control), stats.ttest_rel(treated[3:], control[3:])
    assert (found["low"], found["high"]) == pytest.approx(expected.confidence_interval())
    assert found["percent"] == pytest.approx(-20, abs=0.1)


@pytest.mark.parametrize(("speed", "matched"), [(1.002, True), (1.05, False)])
def test_one_episode_s_speeds_can_match(speed, matched):
    assert compare([episodes(speed=speed)[:1]], [episodes()[:1]])["speed_matched"] is matched


def test_with_several_seeds_the_interval_is_over_them_however_alike_their_episodes():
    each = np.array([0.7, 0.8, 0.95])
    found = judged(nets(*each))["comparison"]["assisted_vs_unassisted"]
    expected = stats.ttest_1samp(100 * (each - 1), 0).confidence_interval()
    assert found["over"] == "seeds" and found[NET]["percent_by_seed"] == pytest.approx([-30, -20, -5], abs=0.1)
    assert (found[NET]["percent_low"], found[NET]["percent_high"]) == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize(
    ("assisted", "unassisted", "helped", "words"),
    [
        ([{"net": 0.85}], None, True, "The device helped"),
        ([{"net": 0.95}], None, None, "trainings differ by as much"),
        ([{"net": 0.999, "effort": 0.5}], None, None, "not clear"),
        ([{"net": 1.1, "effort": 0.5}], None, False, "did not help"),
        ([{"net": 0.7, "falls": 5}], None, False, "falls in 5 of 32 episodes, against 0 with no device"),
        ([{"net": 0.7, "falls": 8}], None, False, "clearly fell more often"),
        ([{"net": 0.7, "falls": 1}], None, True, "falls in 1 of 32"),
        ([{"net": 0.7, "speed": 0.9}], None, None, "slower with the device"),
        ([{"net": 0.7, "speed": 1.1}], None, True, "speed +10.0% against no device"),
        ([{"net": 1.15, "speed": 1.1}], None, None, "spent more but went faster"),
        ([{"net": 0.91, "speed": 0.975}], None, None, "not clear"),
        ([{"net": 1.1}], [{"falls": 20}], True, "with fewer falls"),
        ([{"net": 1.1}], [{"falls": 2}], False, "did not help"),
        ([{"falls": 32}], [{"falls": 32}], None, "Too few"),
        (nets(0.94, 0.95, 0.96, 0.95, 0.95), None, True, "The device helped"),
        (nets(0.99, 0.991, 0.989, 0.99, 0.99), None, False, "did not help"),
        (nets(0.7, 1.05, 0.8), None, None, "not clear"),
        ([*nets(0.7, 0.7), {"net": 0.7, "falls": 1}], None, True, "falls in 1 of 96"),
        ([{"net": 0.7, "falls": falls} for falls in (7, 8, 9)], None, False, "clearly fell more often"),
        (nets(1, 1, 1), [{"falls": 20}, {"falls": 22}, {"falls": 18}], True, "with fewer falls"),
        (nets(1, 1, 1), [{"falls": 30}, {}, {}], False, "did not help"),
        ([{"net": 0.7, "falls": 30}], [{"falls": 30}], None, "Too few"),
        ([{"net": 0.7, "falls": 4}], [{"falls": 4}], True, "over the 28 episodes that both finished."),
        ([*nets(0.7, 0.7, 0.7), {"falls": 32}], [{}, {}, {}, {"falls": 32}], True, "came from 3 of the seeds"),
        ([{"speed": 0.25}], [{"falls": 20}], True, "speed -75.0% against no device"),
    ],
)
def test_the_verdict(assisted, unassisted, helped, words):
    found = judged(assisted, unassisted)
    assert found["helped"] is helped and words in found["verdict"]


@pytest.mark.parametrize(
    ("assisted", "unassisted", "off", "helped"),
    [
        (nets(0.9), None, nets(0.901), None),
        (nets(0.94, 0.95, 0.93, 0.94, 0.95), None, nets(0.96, 0.93, 0.95, 0.92, 0.96), None),
        ([{}], [{"falls": 8}], [{"falls": 1, "net": 1.06}], None),
        ([{"net": 0.7, "falls": 10}], [{"falls": 10}], [{}], False),
    ],
)
def test_the_motors_must_clearly_beat_carrying_them_idle(assisted, unassisted, off, helped):
    assert judged(assisted, unassisted, off)["helped"] is helped


@pytest.mark.parametrize("seeds", [1, 5])
def test_dead_weight_never_helps_even_where_its_trainings_were_lucky(seeds):
    for lucky, unlucky in (({"net": 0.85, "effort": 0.88}, {}), ({}, {"falls": 14})):
        found = judged([lucky] * seeds, [unlucky] * seeds)
        assert found["helped"] is True
        assisted = found["comparison"]["assisted_vs_zero_torque"]
        assisted |= compare(*[[episodes(**lucky, seed=seed) for seed in range(seeds)]] * 2)
        assert verdict(found, NOISE)[0] is False


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [1, 5])
def test_a_placebo_is_called_help_less_than_once_in_twenty(seeds):
    draws = np.random.default_rng(0).normal(1, NOISE.net_metabolic_percent / 100 / 1.96 / np.sqrt(2), (40, 3, seeds))
    assert sum(judged(*(nets(*condition) for condition in conditions))["helped"] is True for conditions in draws) < 2


@pytest.mark.slow
def test_a_device_that_saves_energy_and_causes_no_falls_is_seldom_failed_for_those_that_come_by_chance():
    falls = np.random.default_rng(0).binomial(EPISODES, 0.03, (30, 3, 5))
    found = [
        judged(
            *([{"net": net, "falls": count} for count in own] for net, own in zip((0.75, 1, 1.06), run, strict=True))
        )
        for run in falls
    ]
    assert (falls[:, 0].sum(1) > falls[:, 1].sum(1)).sum() > 8
    assert sum(summary["helped"] is True for summary in found) >= 29


@pytest.mark.parametrize(
    ("net", "scores", "helped", "finding"),
    [
        (0.8, (4, 4, 4.3), True, "The device helped:"),
        (0.8, (4, 4, 5), None, "The device saved energy, but made the gait worse"),
        (1.0, (4, 4, 3), True, "The device helped, by mending the gait"),
        (1.2, (4, 4, 3), None, "The device mended the gait, but cost energy"),
        (0.8, (1, 1, 3), True, "The device helped:"),  # there was no limp
        (1.2, (4, 3, 3), False, "The device did not help"),  # its weight alone did as much
    ],
)
def test_the_verdict_speaks_of_the_gait_too(net, scores, helped, finding):
    summary = judged(nets(net))
    summary["clinical"] = {
        name: {"gait_profile_score_deg": {"overall": score, "norm": "healthy"}}
        for name, score in zip(["healthy", *summary["conditions"]], [1, *scores], strict=True)
    }
    answer, words = verdict(summary, NOISE)
    assert answer is helped and words.startswith(finding)
    assert f"Gait Profile Score {scores[2]:.1f}° from healthy, against {scores[0]:.1f}° with no device" in words


def test_a_slower_walk_than_with_the_motors_off_is_no_saving_of_theirs():
    assert judged(nets(0.8), off=[{"net": 0.9}])["helped"] is True
    assert judged(nets(0.8), off=[{"net": 0.9, "speed": 1.1}])["helped"] is None


def test_where_the_noise_was_never_measured_one_training_claims_no_help_and_several_can():
    for assisted, unassisted in ((nets(0.7), None), (nets(1.2), None), ([{}], [{"falls": 20}])):
        found = judged(assisted, unassisted, noise=None)
        assert found["helped"] is None and "counts only above" not in found["verdict"]
    assert judged([{"falls": 20}], noise=None)["helped"] is False
    assert judged(nets(0.79, 0.8, 0.81), noise=None)["helped"] is True


def test_a_noise_is_used_only_for_the_kind_of_training_that_it_was_measured_on():
    former, rigid = (load_model("benjasim", kind).body.digest for kind in ("former", "rigid"))
    usual = {"body_hash": former, "energy_model": "work"}
    assert measured_noise(usual) != measured_noise({"body_hash": rigid, "energy_model": "umberger"}) is not None
    assert measured_noise(usual) is not None
    assert measured_noise(usual | {"measured": {"angle.knee_angle_l": [0, 60, 0]}}) is None
    for other in ({"patients": [{}]}, {"task": {"free": True}}, {"energy_model": "umberger"}, {"body_hash": "0"}):
        assert measured_noise(usual | other) is None


@pytest.mark.parametrize(
    ("heat", "finding"), [(180, "The device helped, but its motors would overheat:"), (90, "The device helped:")]
)
def test_the_verdict_says_when_the_motors_cannot_keep_up(heat, finding):
    motor = dict.fromkeys(["overheated_patients_percent", "speed_limited_percent", "speed_shortfall_nm"], 0)
    motor |= {"heat_percent_of_rating": heat, "at_limit_percent": 12, "peak_request_nm": 30, "limit_nm": 22}
    words = verdict(judged(nets(0.8)) | {"motors": {"hip_flexion_l": motor}}, NOISE)[1]
    assert words.startswith(finding) and "asked for up to 30 Nm, and was cut to its limit of 22 Nm" in words
    assert ("180% of its thermal rating" in words) == (heat == 180)


def test_one_seed_prints_no_interval_and_several_print_theirs():
    one = " ".join(summary_table(judged(nets(0.8))).split())
    assert "one training" in one and "--seeds" in one and not {"±", "95%", "("} & {*one, *one.split()}
    assert one.index("net metabolic power -20.0% against no device and -24.5% against motors off") < one.index(
        "; effort"
    )
    several = " ".join(summary_table(judged(nets(0.79, 0.8, 0.81))).split())
    assert "-20.0% (-22.5 to -17.5) against no device" in several and "±0.06" in several
    assert "share one healthy walker" in several
    assert "its own healthy walker" in judged(nets(0.8, 0.8), shared=False)["verdict"]


@pytest.mark.parametrize(("upright", "count"), [(0, 32), (27, 32), (32, 32), (1, 1), (189, 200)])
def test_a_share_has_wilsons_interval(upright, count):
    expected = stats.binomtest(upright, count).proportion_ci(method="wilson")
    assert share_of([np.arange(count) < upright]) == pytest.approx((upright / count, *expected), abs=1e-12)


@pytest.mark.parametrize(("upright", "shown"), [(0, "0%"), (1, "1%"), (168, "84%"), (199, "99%"), (200, "100%")])
def test_only_all_episodes_read_as_100_per_cent_and_only_none_as_0(upright, shown):
    summary = judged(nets(0.8))
    assisted = summary["conditions"]["assisted"] | {"upright": upright / 200}
    printed = summary_table(summary | {"conditions": {"assisted": assisted}})
    assert printed.splitlines()[1].split()[1] == shown
    assert (
        dict(conditions_table([("assisted", "", assisted)]).rows)["Upright (% of episodes)"][0].split()[0] == shown[:-1]
    )


def test_seeds_that_disagree_widen_a_share_and_seeds_that_agree_pool():
    agreeing, disagreeing = (share_of([np.arange(32) < n for n in ups]) for ups in ((24, 24, 24), (32, 32, 8)))
    assert agreeing[1:] == pytest.approx(stats.binomtest(72, 96).proportion_ci(method="wilson"))
    assert 0 < disagreeing.low < 0.2 and agreeing.high < disagreeing.high < 1


def test_a_difference_of_shares_is_newcombes_published_example():
    found = share_difference([np.arange(70) < 56], [np.arange(80) < 48])
    assert found == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_one_bad_training_of_the_control_is_no_clear_difference_in_shares():
    found = share_difference([np.ones(32, bool)] * 5, [np.arange(32) < n for n in (8, 32, 32, 32, 32)])
    assert found.low == pytest.approx(stats.ttest_1samp([0.75, 0, 0, 0, 0], 0).confidence_interval().low)
    assert found.low < 0


def test_the_noise_is_the_detectable_change_of_the_noisiest_condition():
    quiet, noisy = {NET: [2.0, 2.0, 2.02], "upright": [1, 0.9, 0.8]}, {NET: [1.9, 2.0, 2.1], "upright": [1, 1, 1]}
    assert noise_of([quiet, noisy]) == pytest.approx((4.303 * 1.4142 * 5, 4.303 * 1.4142 * 0.1), rel=1e-3)


def test_a_patient_is_helped_by_less_energy_at_no_lower_speed_or_by_staying_upright(monkeypatch):
    cases = [
        ({"net": 0.85, "effort": 1.2}, {}, "less energy"),
        ({"net": 0.98, "effort": 0.5}, {}, "no clear change"),
        ({"net": 1.2}, {}, "more energy"),
        ({"net": 0.7, "speed": 0.9}, {}, "speeds differ"),
        ({}, {"falls": 1}, "kept upright"),
        ({"falls": 1}, {}, "fell with the device"),
        ({"falls": 1}, {"falls": 1}, "fell either way"),
        ({"net": 0.85, "speed": 1.1}, {}, "less energy"),
        ({"net": 1.15, "speed": 1.1}, {}, "speeds differ"),
    ]
    tables = {
        name: pd.concat([episodes(**case[index])[:1] for case in cases], ignore_index=True)
        for index, name in enumerate(("assisted", "unassisted"))
    }
    monkeypatch.setattr(patients, "episode_figures", tables.get)
    monkeypatch.setattr(patients, "standing_torque", lambda _: pd.Series(np.nan, range(9)))
    found = patients.by_patient(
        SimpleNamespace(metadata=lambda _: {"patients": [{"weak": {}}] * 9}, recording_path=str)
    )
    assert found.energy_outcome.tolist() == [outcome for *_, outcome in cases]
    assert np.flatnonzero(found.helped).tolist() == [0, 4, 7] and found.outcome[:2].tolist() == [
        "more effort",
        "less effort",
    ]
