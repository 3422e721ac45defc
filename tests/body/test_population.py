"""A population's patients, the earlier forms of its file, and who lies outside the clinic."""

import re

import numpy as np
import pytest
from tiny import world

from exo import Config
from exo.body.cohort import Cohort, unreached
from exo.body.patients import Patient
from exo.body.presets import preset_files
from exo.errors import ExoError
from exo.evaluation.outside import outside
from exo.setup.models import load_model
from exo.setup.resolve import resolve
from exo.setup.setup import Setup

MODEL = load_model("clinic")
FIXED_GRADES = "norms.grade = [0, 0.05, 0.1, 0.3, 0.5, 1]\n"  # as the clinic has them
CLINIC = MODEL.population
DRAWN = [CLINIC.describe(seed) for seed in range(1000)]


def test_a_device_reaches_only_the_groups_at_its_own_joints_and_side():
    weak = {"knee_extensors_l": 0.1, "knee_flexors_r": 0.5, "plantarflexors": 0.3, "dorsiflexors_l": 0.6, "all": 0.4}
    assert unreached(weak, ["hip_flexion_l", "knee_angle_l"]) == "knee_flexors_r, plantarflexors"


def test_a_seed_always_gives_the_same_patient():
    assert CLINIC.draw(0).examined.exam == {
        "description": "Stroke, on the right",
        "weakness": "nerves",
        "patient": {"mass_kg": 50.4, "height_m": 1.61, "speed_m_s": 0.41},
        "grade": {
            **{"hip_flexors_r": "4-", "hip_extensors_r": "5-", "hip_abductors_r": "4+", "knee_flexors_r": "3+"},
            **{"knee_extensors_r": "4+", "plantarflexors_r": "4", "dorsiflexors_r": "4-"},
            **{"hip_internal_rotators_r": "5-", "hip_external_rotators_r": "5-"},
            **dict.fromkeys(["addmagDist_r", "addmagIsch_r", "addmagMid_r", "addmagProx_r"], "5-"),
            **{"gaslat_r": "3+", "gasmed_r": "3+", "grac_r": "3+", "sart_r": "3+", "recfem_r": "4-", "tfl_r": "4-"},
            **{"glmin1_r": "4+", "piri_r": "4+"},
        },
        "spasticity": {"plantarflexors_r": 0, "knee_extensors_r": "1+"},
        "range": {"dorsiflexion_knee_straight_r": -4},
        "norms": CLINIC.norms,
    }
    assert CLINIC.patient(0).walk_speeds_m_s.tolist() == [0.41, 0, 0.41]


@pytest.mark.parametrize(
    ("name", "seed", "weak", "figures"),
    [
        ("easy", 0, {"hip_abductors_r": 0.48831370694455}, {"body_f0": 0.7122920571808584, "mass": 1.0939810717600817}),
        ("easy", 10**9 + 5, {"hip_flexors_l": 0.3700391021631797}, {"tempo": 0.9961145631857795, "slope": 0}),
        (
            "hard",
            7,
            {"hip_flexors_r": 0.27972361519517347, "dorsiflexors_l": 0.5503006639157113}
            | {"dorsiflexors_r": 0.37753575269460626, "hip_internal_rotators_r": 0.30847058795970833},
            {"activation_time": 1.2252071899905919, "slope": 1.7824165725122771, "push": 37.434796227497664},
        ),
        (
            "clinic",
            5 * 10**18 + 3,
            {"plantarflexors": 0.2333},
            {"family": "weak_ankle", "mass_kg": 67.5, "height_m": 1.83, "walk_m_s": "0.73 0 1.32", "slope": 3.6},
        ),
    ],
)
def test_a_seed_gives_the_patient_of_the_published_results(name, seed, weak, figures):
    drawn = load_model(name).population.describe(seed)
    assert drawn["weak"] == pytest.approx(weak, abs=1e-12)
    assert {key: drawn[key] for key in figures} == pytest.approx(figures, abs=1e-12)


def test_a_checkpoint_keeps_a_patient_under_the_keys_of_earlier_ones():
    patient = CLINIC.patient(0)
    stored = patient.arrays()
    traits = "mass tempo extra_delay extra_noise slope push"
    assert " ".join(stored) == f"f0 activation_time shortening {traits} nerves stature build contractures reflexes walk"
    assert all(vars(Patient.from_arrays(stored))[name] is array for name, array in vars(patient).items())


def test_the_draws_are_as_the_file_says():
    heights, masses, slopes, usual = (
        np.array([own[key] for own in DRAWN]) for key in ("height_m", "mass_kg", "slope", "speed_m_s")
    )
    paces = np.array([own["walk_m_s"].split() for own in DRAWN], float) / usual[:, None]
    assert (heights.min(), heights.max()) == (1.5, 1.9) and 18.9 < min(masses / heights**2) < max(
        masses / heights**2
    ) < 30.1
    assert (paces == 0).sum(1).max() == 1 and (paces == 0).any(1).mean() == pytest.approx(0.6, abs=0.05)
    assert 0.48 < paces[paces > 0].min() < 0.52 and 1.18 < paces.max() < 1.22
    assert (slopes != 0).mean() == pytest.approx(0.5, abs=0.05) and np.abs(slopes).max() == 4.8
    assert len({own["family"] for own in DRAWN}) == 10
    sides = [next(iter(own["weak"]))[-1] for own in DRAWN if own["family"] == "foot_drop"]
    assert 0.35 < sides.count("l") / len(sides) < 0.65


def test_the_healthy_control_is_the_same_person_on_the_same_walk():
    ill, well = CLINIC.patient(0), MODEL.unimpaired().population.patient(0)
    assert (well.f0 == 1).all() and not well.reflexes.any() and not well.contractures.any()
    assert ill.f0.min() < 0.5 and ill.reflexes.any() and ill.contractures.any()
    for name in ("mass_scale", "length_scale", "walk_speeds_m_s", "slope_deg"):
        assert (getattr(ill, name) == getattr(well, name)).all()


def test_the_three_sets_never_meet():
    cohorts = [Cohort.for_testing(CLINIC, 1, seed, validation) for validation in (False, True) for seed in (0, 2**31)]
    cohorts.insert(2, Cohort.for_training(CLINIC, 1, 2**31, None, False))
    seeds = [[cohort.seed((0, 0), episode) for episode in range(200)] for cohort in cohorts]
    assert max(seeds[0] + seeds[1]) < min(seeds[2]) and cohorts[2].first_seed + 2**62 < min(seeds[3] + seeds[4])
    exam = CLINIC.draw(seeds[3][0]).examined.exam
    assert load_model(f"patient:clinic:{seeds[3][0]}").description == exam["description"]


def test_a_stored_clinic_draws_the_same_patients(tmp_path):
    MODEL.save(tmp_path)
    stored = load_model(str(tmp_path / "model.toml"))
    assert stored.digest == MODEL.digest and [stored.population.describe(seed) for seed in range(30)] == DRAWN[:30]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"population.height": [1, 2]}, "Unknown key of [population]: 'height'"),
        ({"population.bmi": [30, 19]}, "population.bmi is [30, 19], but must be a number or [lowest, highest]"),
        ({"population.stops": 60}, "population.stops is 60"),
        ({"population.pace": [0.5, 2]}, "The fastest walk is 2.6"),
        ({"population.family": 3}, "needs a family"),
        ({"population.family.frail.grade": {"quads": 3}}, "muscle or group 'quads'"),
        ({"population.family.frail.grade": {"all": [3, 6]}}, "population.family.frail.grade.all is 6"),
        ({"population.family.frail.range": {"knee_angle": [5, 10]}}, "range: 'knee_angle'"),
        ({"population.family.frail.range": {"popliteal_angle": [-50, -5]}}, "popliteal_angle is -50"),
        ({"population.family.frail.grade": 3}, "must be a table"),
        ({"population.worst_wins": "yes"}, "must be true or false"),
        ({"grade.all": 3}, "draws its own patients"),
        ({"weakness": "nerves"}, "in each family's own table"),
        ({"body": "benjasim_rigid"}, "everyday body"),
    ],
)
def test_a_bad_clinic_is_refused_by_name(change, words):
    with pytest.raises(ExoError, match=re.escape(words)):
        load_model("clinic", changes=change)


def own_clinic(tmp_path, text):
    (path := tmp_path / "mine.toml").write_text(text)
    return str(path)


def test_in_a_family_the_more_specific_name_wins_and_a_further_group_only_weakens(tmp_path):
    family = '[population.family.a.grade]\nall = "3/5"\nKnee_Extensors = ["5", 5]\nknee_flexors = 2\nplantarflexors = 5'
    path = own_clinic(tmp_path, f"{FIXED_GRADES}[population]\nfurther_groups = 20\nfurther_grade = 4\n{family}")
    model = load_model(path)
    for seed in range(5):
        f0 = dict(zip(model.body.muscle_names, model.population.patient(seed).f0, strict=True))
        assert [f0[name] for name in ("glmed2_l", "semimem_r", "vaslat_l", "gasmed_r")] == [0.3, 0.1, 1, 1]


def test_a_family_written_for_the_left_in_any_spelling_is_drawn_on_either_side(tmp_path):
    clinic = load_model(own_clinic(tmp_path, "[population.family.a.grade]\ndorsiflexors_Left = 2")).population
    assert {name for seed in range(20) for name in clinic.describe(seed)["weak"]} == {
        "dorsiflexors_l",
        "dorsiflexors_r",
    }


@pytest.mark.parametrize("population", ["[population.family.a]\ngrade.soleus = 4", "[population]\nbody_f0 = 0.5"])
def test_one_patient_keeps_the_f0_and_the_device_of_the_populations_file(tmp_path, population):
    path = own_clinic(tmp_path, f'{FIXED_GRADES}device = "afo"\nf0.soleus_l = 0.2\n{population}')
    model = load_model(f"patient:{path}:3")
    f0 = dict(zip(model.body.muscle_names, model.knobs["f0"], strict=True))
    assert (f0["soleus_l"], f0["soleus_r"], model.device) == (0.1, 0.5, "afo")
    assert "then the f0 of mine" in model.description


BOTH_KINDS_OF_KEY = {
    "population.weak_groups": 1,
    "population.group_f0": 0.02,
    "population.body_f0": 0.8,
    "population.mass": [1.1, 1.2],
    "population.extra_delay": 0.05,
}


def test_shares_and_traits_go_on_top_of_the_patient_that_the_families_give(tmp_path):
    model = load_model("clinic", changes=BOTH_KINDS_OF_KEY)
    model.save(tmp_path)
    assert load_model(str(tmp_path / "model.toml")).digest == model.digest != MODEL.digest
    examined, patient, drawn = CLINIC.patient(0), model.population.patient(0), model.population.describe(0)
    assert patient.f0.min() == min(drawn["weak"].values()) == 0.02
    untouched = patient.f0 > 0.02
    np.testing.assert_array_equal(patient.f0[untouched], np.minimum(examined.f0, 0.8)[untouched])
    assert 1.1 < drawn["mass"] < 1.2 and patient.mass_scale == drawn["mass"] * examined.mass_scale
    assert patient.force_scale == examined.force_scale and patient.extra_delay_s == 0.05
    np.testing.assert_array_equal(patient.walk_speeds_m_s, examined.walk_speeds_m_s)

    control = model.unimpaired().population.patient(0)
    assert (control.f0 == 1).all() and control.mass_scale == patient.mass_scale
    alone = load_model("patient:clinic:0", changes=BOTH_KINDS_OF_KEY)
    np.testing.assert_array_equal(alone.knobs["f0"], patient.f0)
    assert alone.traits == {"mass_scale": drawn["mass"], "extra_delay_s": 0.05}


def test_a_batch_simulates_both_kinds_of_key():
    changes = [f"{key}={value}" for key, value in BOTH_KINDS_OF_KEY.items()]
    bodies = world({"model": "clinic", "model_changes": changes}, "assisted", count=4).bodies
    patients = bodies.patients
    assert (patients.mass_scale > 1.09 * patients.force_scale).all() and (patients.f0.min(1) <= 0.02).all()
    assert (bodies.sensors.delay > 0.05).all()


def test_a_key_of_examined_patients_needs_a_family():
    with pytest.raises(ExoError, match=r"population\.height_m needs a family"):
        load_model("easy", changes={"population.height_m": [1.5, 1.9]})


@pytest.mark.parametrize(
    ("preset", "table"), [("easy", "distribution"), ("hard", "distribution"), ("clinic", "clinic")]
)
def test_a_file_or_a_change_with_an_earlier_table_gives_the_same_population(preset, table, tmp_path):
    path = own_clinic(tmp_path, preset_files()[preset].read_text("utf-8").replace("[population", f"[{table}"))
    assert load_model(path).digest == load_model(preset).digest
    changed = load_model(preset, changes={"population.slope": [1, 2]})
    assert load_model(path, changes={f"{table}.slope": [1, 2]}).digest == changed.digest != load_model(preset).digest


@pytest.mark.parametrize(("table", "slope_deg"), [("clinic", 0), ("population", 3)])
def test_only_an_earlier_clinic_needs_slopes_beside_its_slope(table, slope_deg, tmp_path):
    path = own_clinic(tmp_path, f"[{table}]\nslope = 3\n[{table}.family.healthy]")
    assert load_model(path).population.patient(0).slope_deg == slope_deg


def test_a_file_has_one_population(tmp_path):
    with pytest.raises(ExoError, match=r"both \[distribution\] and \[population\]"):
        load_model(own_clinic(tmp_path, "[distribution]\nmass = 1.1\n[population]\ntempo = 1.1"))


@pytest.mark.slow
def test_its_own_patients_lie_inside():
    setup = resolve(Config(model="patient:clinic:0"))
    for seed in range(40):
        model = load_model(f"patient:clinic:{seed}")
        own = Setup(Config(), model, setup.reference, setup.device_file)
        assert outside(own, CLINIC) == [], seed


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("[grade]\ndorsiflexors_r = 2\nhip_adductors_l = 3\n[range]\nankle_angle_r = [-40, 20]", None),
        ("[patient]\nheight_m = 1.2\nmass_kg = 30\n[grade]\ndorsiflexors_r = 2", "a height of 1.2 m, not 1.5 to 1.9"),
        ("[patient]\nheight_m = 1.6\nmass_kg = 100\n[grade]\ndorsiflexors_r = 2", "a BMI of 39.1, not 19 to 30"),
        ("[grade]\nplantarflexors_r = 0", "weaker right plantarflexors than in the nearest family"),
        ("[grade]\ndorsiflexors = 1", "dorsiflexors than in the nearest family, foot drop"),
        ("[spasticity]\nhip_adductors = 2", "more spasticity"),
        ("[range]\nknee_angle_l = [0, 40]", "a tighter left knee angle"),
        ("[patient]\nspeed_m_s = 1.3\n[grade]\nknee_extensors_l = 0\nknee_flexors_l = 0", "a faster walk"),
        ('[prosthesis]\nside = "left"', "a prosthesis"),
    ],
)
def test_a_patient_outside_is_told_how(tmp_path, file, words):
    (path := tmp_path / "patient.toml").write_text(FIXED_GRADES + file)
    found = "; ".join(outside(resolve(Config(model=str(path))), CLINIC))
    assert words in found if words else not found
