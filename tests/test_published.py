"""The published results are today's body's, and the README and docs say what they hold."""

import re

import generate
import pandas as pd
import pytest
from clinic_tables import by_seed
from published import RESULTS, rows, summary

from exo.analysis.noise import measured_noise
from exo.analysis.validity import predictions
from exo.analysis.verdict import verdict
from exo.body.model import HEALTHY, load_model
from exo.files import read_toml

PAGES = {path.name: path.read_text("utf-8") for path in generate.PAGES}
RUNS = {
    name: settings
    for name, settings in read_toml(RESULTS.parent / "published.toml").items()
    if settings.get("evaluation", {}).get("patients") != "validation"
}


@pytest.mark.parametrize("name", PAGES)
def test_the_tables_are_the_results(name):
    assert PAGES[name] == generate.filled(PAGES[name]), "run python docs/generate.py"


def test_every_table_is_on_a_page():
    assert {name for page in PAGES.values() for name in generate.BLOCK.findall(page)} == generate.TABLES.keys()


def test_each_published_run_has_its_result_and_no_other_has():
    assert {path.stem for path in RESULTS.glob("*.json")} == {*RUNS, "noise"}
    assert all(summary(name)["settings"] == settings for name, settings in RUNS.items())


def test_the_noise_was_measured_on_this_body():
    assert summary("noise")["body"] == load_model(HEALTHY, rigid=True).body.digest, "run python -m exo.experiment.noise"


@pytest.mark.parametrize("name", [name for name in RUNS if "assisted" in summary(name)["conditions"]])
def test_a_published_verdict_is_what_the_rule_and_the_noise_give(name):
    helped, words = verdict(stored := summary(name), measured_noise())
    assert stored["helped"] is helped and stored["verdict"].startswith(words)


@pytest.mark.parametrize("name", ["placebo", "dead_weight"])
def test_a_device_that_cannot_help_did_not(name):
    assert len(summary(name)["seeds"]) == 5 and summary(name)["helped"] is not True


@pytest.mark.parametrize("path", [path for path in RESULTS.glob("*.csv") if "measure" in pd.read_csv(path, nrows=0)])
def test_a_published_share_has_an_interval_even_at_100_per_cent(path):
    shares = rows(path.stem).query("metric == 'upright'")
    assert len(shares) and (shares.high > shares.low).all()


def estimate(study, case, measure, metric, seed="all", patients="unseen"):
    return (
        rows(study)
        .set_index(["case", "measure", "metric", "seed", "patients"])
        .value.to_dict()[case, measure, metric, seed, patients]
    )


def sign(case, name, side="left", study="compensations"):
    return rows(f"{study}_signs").set_index(["case", "sign"]).at[(case, name), side]


def of_the_clinic():
    page, seeds = "populations.md", by_seed("clinic")
    people, hard = pd.concat(seeds), pd.concat(by_seed("clinic_on_hard"))
    savings = (-own.net_metabolic_change_percent.mean() for own in seeds)
    yield "README.md", "saves {:.0f}% and {:.0f}% in its two".format(*savings)
    assert people.upright_assisted.sum() <= people.upright_unassisted.sum()
    up = hard.groupby([hard.activation_time > 1.5, hard.body_f0 < 0.75]).upright_assisted.mean().to_dict()
    yield page, f"{up[False, False]:.0%} stay up who are in the milder half of both, and {up[True, True]:.0%} in"
    slow = people.walk_m_s.map(lambda walk: sum(map(float, walk.split())) / 3 <= 0.5)
    saving = -people.net_metabolic_change_percent
    yield page, f"or less save {saving[slow].mean():.0f}%, and the rest {saving[~slow].mean():.0f}%"
    falls = people.family[~people.upright_assisted].value_counts()
    yield page, f"has {falls.stroke + falls.foot_drop} of the {falls.sum()} falls"
    yield page, f"have {falls.frail} more of the falls"
    quick, trained = (
        rows(name).query("measure == 'assisted_vs_unassisted' and metric == 'cost_of_transport' and seed == 'all'")
        for name in ("quick_answers", "made_to_measure")
    )
    gaps = quick.set_index("case").value - trained.set_index("case").value
    yield page, f"in {sum(gaps > 0)} of the {len(gaps)}, and the median gap is {gaps.abs().median():.0f} points"
    yield page, f"toes in by {-summary('clinic')['clinical']['unassisted']['foot_progression_deg']['overall']:.0f}°"


def quotations():
    """The figures that the prose quotes, in its own words. If one changes, the sentence needs thinking over."""
    scratch = [summary(f"benjasim_from_scratch{seed}")["conditions"]["healthy"] for seed in ("", "_seed1", "_seed2")]
    yield "speed.md", f"three seeds are {min(own['upright'] for own in scratch):.0%} upright"
    yield "speed.md", "within {:.2f}°, {:.2f}° and {:.2f}°".format(*(own["tracking_rmse_deg"] for own in scratch))
    yield "README.md", f"meets {rows('calibration').met.sum()} of [{len(rows('calibration'))} checks"
    predicted = predictions(rows("scorecard"))
    signs, error = (predicted.simulated * predicted.people > 0).sum(), predicted.error.abs().mean()
    yield "README.md", f"Of {len(predicted)} predicted changes in energy, {signs} have people's sign"
    yield "README.md", f"off by {error:.0f} percentage points"
    clinical = summary("crippled_knee_everyday_seeds")["clinical"]
    scores = (clinical[name]["gait_profile_score_deg"]["overall"] for name in ("unassisted", "assisted"))
    yield "results.md", "Score is {:.1f}° without the device and {:.1f}° with it".format(*scores)
    met = rows("limps").groupby(["preset", "sign"]).met.sum()
    yield "patients.md", f"Of the {len(met)} checks, {sum(met == 2)} are met by both seeds and {sum(met == 1)} by one"
    yield "tuning.md", f"PB2's best trial | {rows('pb2_trials').groupby('trial').score.last().max():.2f} |"

    efforts = (-estimate("exo_rewards", "the walker's reward", "assisted_vs_unassisted", "effort", n) for n in "01")
    yield "studies.md", "save {:.0f}% of the effort with this seed and {:.0f}% with the next".format(*efforts)
    stance = sign("f0.knee_extensors_l 0.1", "stance_percent", study="severity")
    yield "studies.md", f"on each leg for {stance:.0f}% of the cycle"
    gaps = (estimate("generalisation", case, "gap", "tracking_rmse_deg") for case in ("1 patient", "8 patients"))
    yield "populations.md", "It is {:.1f}° with one patient, {:.1f}° with eight".format(*gaps)

    easy, hard = rows("easy_patients"), rows("hard_patients")
    unchanged, fallen = (easy.weak[easy.energy_outcome.str.startswith(word)] for word in ("no clear", "fell"))
    assert unchanged.str.contains("abductors|rotators").all()
    yield "populations.md", f"all {len(unchanged)} with no clear change"
    yield "populations.md", f"{fallen.str.contains('abductors|plantarflexors').sum()} of the {len(fallen)} who fall"
    up, steep = ~hard.outcome.str.startswith("fell"), hard.slope.abs() > 1.5
    yield "populations.md", f"{up[steep].mean():.0%} stay up with it on slopes beyond 1.5°"
    yield "populations.md", f"{up[~steep].mean():.0%} on the rest"
    yield "populations.md", f"With a weak calf, {up[hard.weak.str.contains('plantarflexors')].mean():.0%} do"

    yield from of_the_clinic()

    for case, name, words in (
        ("crippled_knee", "loading_knee_flexion_deg", "bends it {:.0f}° while loading | {:.0f}°"),
        ("paralysed_knee", "loading_knee_flexion_deg", "holds it at {:z.0f}° | {:.0f}°"),
        ("frail", "push_off_moment_nm", "less | {:.0f} Nm | {:.0f} Nm"),
        ("weak_ankle", "push_off_moment_nm", "little | {:.0f} Nm | {:.0f} Nm"),
        ("left abductors 20%", "lean_over_stance_leg_deg", "by {:.1f}° | {:.1f}°"),
    ):
        yield "results.md", words.format(sign(case, name), sign("healthy", name))
    leans = (-sign(case, "backward_lean_deg") for case in ("crippled_hip", "healthy"))
    yield "results.md", "leans {:.1f}° forward | {:.1f}° forward".format(*leans)
    stances = (sign("hemiparesis", "stance_percent", side) for side in ("left", "right"))
    yield "results.md", "{:.0f}% of the cycle against {:.0f}%".format(*sorted(stances))
    ankles = [
        sign(case, f"stance_dorsiflexion_{part}")
        for case in ("weak_ankle", "healthy")
        for part in ("deg", "at_percent")
    ]
    yield "results.md", "{:.0f}°, at {:.0f}% of the cycle | {:.0f}°, at {:.0f}%".format(*ankles)


def test_the_prose_quotes_the_results():
    assert [(page, words) for page, words in quotations() if words not in re.sub(r"\s+", " ", PAGES[page])] == []
