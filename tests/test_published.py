"""The published results are today's body's, and the README and docs say what they hold."""

import re

import pandas as pd
import pytest

from exo.analysis.comparison import NET
from exo.analysis.noise import PATHS, noise_of
from exo.analysis.validity import energy_changes, record_of
from exo.analysis.verdict import verdict
from exo.body.presets import HEALTHY, preset_files
from exo.files import read_toml
from exo.setup.models import load_model
from exo.studies.file import load_study
from tools import bundle
from tools.docs import generate
from tools.docs.clinic_tables import by_seed
from tools.docs.published import RESULTS, rows, summary

PAGES = {path.name: path.read_text("utf-8") for path in generate.PAGES}
ENTRIES = {name: entry for name, entry in read_toml(bundle.PUBLISHED).items() if entry.get("publish", True)}
RUNS = {name: settings for name, settings in ENTRIES.items() if not settings.get("study")}
NOISE = {body: noise_of(summary(path.stem)["models"].values()) for body, path in PATHS.items()}
MAKEFILE = (generate.ROOT / "Makefile").read_text("utf-8")


@pytest.mark.parametrize("name", PAGES)
def test_the_tables_are_the_results(name):
    assert PAGES[name] == generate.filled(PAGES[name]), "run python -m tools.docs.generate"


def test_every_table_is_on_a_page():
    assert {name for page in PAGES.values() for name in generate.BLOCK.findall(page)} == generate.TABLES.keys()


def test_each_published_run_has_its_result_and_no_other_has():
    assert {path.stem for path in RESULTS.glob("*.json")} == {*RUNS, *(path.stem for path in PATHS.values())}
    assert all(summary(name)["settings"] == settings for name, settings in RUNS.items())


@pytest.mark.parametrize("body", PATHS)
def test_the_noise_was_measured_on_this_body(body):
    digest = load_model(HEALTHY, body).body.digest
    assert summary(PATHS[body].stem)["body"] == digest, f"run python -m exo.study noise --parts {body}"


@pytest.mark.parametrize("name", [name for name in RUNS if "assisted" in summary(name)["conditions"]])
def test_a_published_verdict_is_what_the_rule_and_the_noise_give(name):
    stored = summary(name)
    is_everyday = name.split("_with_")[0] in preset_files() or "faults" in stored
    noise = NOISE["everyday" if is_everyday else "former"]
    if "patients" in stored or "activity" in stored or stored["settings"].get("like_myoleg"):
        noise = None
    helped, words = verdict(stored, noise)
    assert stored["helped"] is helped and stored["verdict"].startswith(words)


def test_a_device_that_cannot_help_did_not():
    assert len(summary("placebo")["seeds"]) == 5 and summary("placebo")["helped"] is not True


def test_make_bundle_makes_every_table_and_picture():
    tables = {re.sub(r"(_seed1)?_patients$|_signs$|_trials$|_front$", "", path.stem) for path in RESULTS.glob("*.csv")}
    others = {f"{name}.csv" for name in tables - ENTRIES.keys() - {"baselines", "limps"}}
    pictures = {path.name for path in (generate.ROOT / "docs" / "images").iterdir()}
    assert [name for name in others | pictures if name not in MAKEFILE] == []
    assert [name for name in pictures if f"images/{name}" not in "".join(PAGES.values())] == []


@pytest.mark.parametrize("name", sorted(ENTRIES.keys() - RUNS.keys()))
def test_a_published_study_has_the_cases_of_its_file(name):
    assert list(rows(name).case.unique()) == [case.name for case in load_study(name).cases]


@pytest.mark.parametrize("name", ["jog", "run"])
def test_a_run_flies_for_two_thirds_of_its_references_flight(name):
    run = summary(name)
    assert run["conditions"]["healthy"]["flight"] >= 2 / 3 * run["evaluation"]["reference_flight"] > 0


@pytest.mark.parametrize("page", generate.PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page.name]):
        target = page.parent / file if file else page
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", PAGES[target.name], re.MULTILINE) if heading else []
        assert not heading or heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("path", [path for path in RESULTS.glob("*.csv") if "metric" in pd.read_csv(path, nrows=0)])
def test_a_published_share_has_an_interval_even_at_100_per_cent(path):
    shares = rows(path.stem).query("metric == 'upright'")
    assert len(shares) and (shares.high > shares.low).all()


def estimate(study, case, measure, metric, seed="all", patients="unseen"):
    return (
        rows(study)
        .set_index(["case", "measure", "metric", "seed", "patients"])
        .value.to_dict()[case, measure, metric, seed, patients]
    )


def of_the_clinic():
    page, seeds = "populations.md", by_seed("clinic")
    people = pd.concat(seeds)
    savings = (-patients.net_metabolic_change_percent.mean() for patients in seeds)
    yield "README.md", "saves {:.0f}% and {:.0f}% in its two".format(*savings)
    assert people.upright_assisted.sum() <= people.upright_unassisted.sum()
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


def of_the_scorecard():
    card, page = rows("scorecard"), "calibration.md"
    assert set(card.seeds) == {1}
    predicted = energy_changes(card, "prediction")
    record = record_of(predicted)
    yield "README.md", f"Over {record.experiments} that the walker had never met, and one training seed"
    yield "README.md", f"off by {record.error:.1f} percentage points"
    yield "README.md", f"guessing people's median, which is off by {record.error_of_guess:.1f}"
    yield "README.md", f"Of the {record.clear} changes over 5%, {record.right_signs} have people's sign"
    at_hip = record_of(predicted[predicted.joints == "hip"])
    for name in ("README.md", page):
        yield name, f"its {at_hip.experiments} predictions are off by {at_hip.error:.0f} points"
    rest = record_of(predicted[predicted.experiment != "vanderpool2008"])
    yield page, f"it is {rest.error:.1f} points, against a guess's {rest.error_of_guess:.1f}"
    yield page, rows("scorecard_checks").set_index("check").found["No walker falls"]


def of_the_activities():
    page, checks = "activities.md", rows("activities_checks").query("check == 'peak knee load' and part != 'walk'")
    times = checks.value / ((checks.low + checks.high) / 2)
    yield page, f"at {times.min():.1f} to {times.max():.1f} times the implants'"
    yield "README.md", f"up to {times.max():.1f} times an implant's"
    climb = summary("crippled_knee_stairs_up")
    patterns, conditions = climb["activity"]["patterns"], climb["conditions"]
    assert (patterns["unassisted"], patterns["assisted"]) == (["right_first"], ["alternating"])
    assert conditions["unassisted"]["falls"] == 0
    saving = -climb["comparison"]["assisted_vs_unassisted"]["net_energy_j_kg"]["percent"]
    yield page, f"completes {32 - conditions['assisted']['falls']}, for {saving:.0f}% less net energy"
    peaks = summary("arthritic_knee")["peaks"]
    spared = 1 - peaks["unassisted"]["knee_medial_bw"]["left"] / peaks["healthy"]["knee_medial_bw"]["left"]
    yield page, f"only {spared:.0%} less at the peak"
    yield page, "from {:.1f} to {:.1f} body".format(*(peaks[c]["knee_bw"]["left"] for c in ("unassisted", "assisted")))


def of_the_design():
    page, run = "design.md", summary("hip_design")
    predicted, confirmed = run["design"]["predicted"], run["design"]["confirmed"]
    assert predicted["values"]["motor.hip.actuator"] == "ak60_6"
    gear_ratio = predicted["values"]["motor.hip.drive.gear_ratio"]
    yield page, f"geared {gear_ratio} to 1, and a battery of {predicted['battery_kg']:.2f} kg"
    yield page, f"is {abs(predicted['saving_percent'] - confirmed['saving_percent']):.1f} points from its confirmation"
    yield page, f"agrees within {abs(predicted['net_w_kg'] / confirmed['net_w_kg'] - 1):.0%}"
    faults = summary("crippled_knee_faults")["faults"]
    assert faults["cut_out"]["upright"] == faults["late_sensors"]["upright"] == 0


def test_no_published_device_that_was_charged_for_heat_runs_over_its_rating():
    with_drives = [summary(name) for name in RUNS if any(heats(summary(name)))]
    assert len(with_drives) >= 6 and max(max(heats(run)) for run in with_drives) <= 100


def heats(run):
    return [motor["heat_percent_of_rating"] or 0 for motor in run.get("motors", {}).values()]


def quotations():
    """The figures that the prose quotes, in its own words. If one changes, the sentence needs thinking over."""
    yield "README.md", f"meets {rows('calibration').met.sum()} of [{len(rows('calibration'))} checks"
    yield from of_the_scorecard()
    clinical = summary("crippled_knee")["clinical"]
    scores = (clinical[name]["gait_profile_score_deg"]["overall"] for name in ("unassisted", "assisted"))
    yield "results.md", "Score is {:.1f}° without the device and {:.1f}° with it".format(*scores)
    met = rows("limps").groupby(["preset", "sign"]).met.sum()
    yield "patients.md", f"Of the {len(met)} checks, {sum(met == 2)} are met by both seeds and {sum(met == 1)} by one"
    yield "README.md", f"meet {sum(met == 2)} of {len(met)} checks of their limps"
    yield "README.md", f"differ by {NOISE['everyday'].net_metabolic_percent:.0f}% in energy"
    yield "README.md", f"saves {-estimate('severity', '100%', 'assisted_vs_unassisted', NET):.0f}%"
    twin = summary("gait2392")["conditions"]["healthy"]
    yield "opensim.md", f"{twin['upright']:.0%} upright, and within {twin['tracking_rmse_deg']:.1f}°"
    flip = summary("backflip_2")["conditions"]["healthy"]
    yield "motions.md", f"all {flip['episodes'] - flip['falls']} episodes, within {flip['tracking_rmse_deg']:.0f}°"
    yield from of_the_clinic()
    yield from of_the_activities()
    yield from of_the_design()


def test_the_prose_quotes_the_results():
    assert [(page, words) for page, words in quotations() if words not in re.sub(r"\s+", " ", PAGES[page])] == []
