import numpy as np
import pytest
from tiny import RIGID, world

from exo.body.cohort import FIRST_TRAINING_SEED, Cohort
from exo.body.model import resolve_knobs
from exo.body.presets import presets
from exo.errors import ExoError
from exo.evaluation.trained import open_trained
from exo.setup.models import load_model
from exo.sim.kernels import layout


def f0_of(model):
    return dict(zip(model.body.muscle_names, model.knobs["f0"], strict=True))


def from_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.toml").write_text(text, encoding)
    return load_model(str(tmp_path / "mine.toml"))


def test_crippled_knee_is_the_left_quadriceps_at_four_per_cent():
    weak = {name: value for name, value in f0_of(load_model("crippled_knee")).items() if value != 1}
    assert weak == dict.fromkeys(["recfem_l", "vasint_l", "vaslat_l", "vasmed_l"], 0.04)


def test_the_lowest_group_wins_unless_the_muscle_is_named():
    f0 = f0_of(
        load_model("benjasim").weakened({"all": 0.9, "hip_flexors": 0.5, "knee_extensors_l": 0.2, "vasmed_l": 2})
    )
    assert [f0[name] for name in ("soleus_r", "recfem_r", "recfem_l", "vaslat_l", "vasmed_l")] == [
        0.9,
        0.5,
        0.2,
        0.2,
        2,
    ]


@pytest.mark.parametrize(
    ("knob", "worse", "milder"), [("f0", 0.2, 0.8), ("activation_time", 3, 1.5), ("shortening", 0.3, 0.1)]
)
def test_a_milder_value_wins_by_a_more_specific_name(knob, worse, milder):
    body = load_model("benjasim").body
    table = {"all_l": worse, "knee_extensors": milder, "dorsiflexors": worse, "dorsiflexors_right": milder}
    values = dict(zip(body.muscle_names, resolve_knobs(body, knob, table), strict=True))
    assert [values[name] for name in ("vaslat_l", "tibant_r", "tibant_l", "soleus_l")] == [milder, milder, worse, worse]


def test_an_added_f0_that_looks_like_a_per_cent_is_refused_and_a_saved_one_opens(tmp_path):
    with pytest.raises(ExoError, match=r"for 10%, give 0\.1"):
        load_model("benjasim").weakened({"soleus": 10})
    load_model("benjasim").weakened({"all": 4}).weakened({"all": 2}).save(tmp_path)
    assert set(load_model(str(tmp_path / "model.toml")).knobs["f0"]) == {8}


def test_a_description_does_not_outlast_the_strength_that_it_gives():
    assert "10%" not in load_model("crippled_knee", changes={"f0.knee_extensors_l": 0.5}).description
    assert load_model("crippled_knee").weakened({"all": 0.5}).description.endswith("every muscle at 50% of that")


def test_a_drawn_weak_group_is_described_no_stronger_than_it_is(tmp_path):
    drawn = from_text(tmp_path, "[population]\nweak_groups = 1\ngroup_f0 = 0.6\nbody_f0 = 0.5").population
    assert set(drawn.describe(0)["weak"].values()) == set(drawn.patient(0).f0) == {0.5}


def test_impairments_multiply_the_models_own():
    assert f0_of(load_model("crippled_knee").weakened({"all_l": 0.5}))["vaslat_l"] == pytest.approx(0.02)


@pytest.mark.parametrize("name", [*presets(), "patient:hard:3"])
def test_a_saved_model_reads_back_the_same(name, tmp_path):
    load_model(name).save(tmp_path)
    assert load_model(str(tmp_path / "model.toml")).digest == load_model(name).digest


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_users_model_can_slow_and_shorten_a_muscle(tmp_path, encoding):
    from_text(tmp_path, "[activation_time]\r\nSoleus_l = 3\r\n[shortening]\r\nsoleus_l = 0.3\r\n", encoding)
    env = world(RIGID | {"model": str(tmp_path / "mine.toml")}, "unassisted")
    muscles, names = env.bodies.physics.muscles, env.task.body.muscle_names
    pair = [names.index("soleus_r"), names.index("soleus_l")]
    muscles.measure(np.zeros(10), np.zeros(10))
    assert np.diff(muscles.read(layout.FIBRE_LENGTH)[0, pair]) == pytest.approx(0.3, abs=1e-4)
    muscles.write(layout.EXCITATION, np.arange(4), 1.0)
    muscles.contract()
    np.testing.assert_allclose(muscles.read(layout.ACTIVATION)[0, pair], 1 - np.exp([-5 / 10, -5 / 30]), rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[f0]\nknee_extensor_l = 0.1", "Nearest: knee_extensors_l"),
        ("[f0]\nall = -1", "from 0 to 10"),
        ("[f0]\nall = nan", "from 0 to 10"),
        ("[f0]\nall = '10%'", "from 0 to 10"),
        ("[fo]\nall = 1", "Unknown key"),
        ("f0 = 0.5", "must be a table"),
        ("[f0\n", "not valid TOML"),
        ("", "is empty"),
        ("format = 7", "Upgrade exo"),
        ("[patient]\nweight = 1", "Unknown key of"),
        ("[population]\nmass = [1.2, 0.8]", r"\[lowest, highest\]"),
    ],
)
def test_a_bad_model_file_names_its_fault(tmp_path, text, message):
    with pytest.raises(ExoError, match=message):
        from_text(tmp_path, text)


def test_a_seed_always_gives_the_same_patient():
    assert load_model("patient:hard:7").description == (
        "Right hip flexors at 28%, left dorsiflexors at 55%, right dorsiflexors at 38%, "
        "right hip internal rotators at 31%; other muscles at 89%"
    )


def test_easy_patients_are_as_described():
    easy = load_model("easy").population
    drawn = [easy.describe(seed) for seed in range(300)]
    assert {len(each["weak"]) for each in drawn} == {1, 2, 3}
    assert all(0.1 <= left <= 0.7 for each in drawn for left in each["weak"].values())
    assert all(0.7 <= each["body_f0"] <= 1 and 0.85 <= each["tempo"] <= 1.15 and not each["slope"] for each in drawn)
    assert all(easy.covers(easy.patient(seed).f0) for seed in range(300))


def test_training_and_test_patients_never_meet():
    easy = load_model("easy").population

    def seeds(cohort):
        return [cohort.seed((0, 0), episode) for episode in range(200)]

    assert seeds(Cohort.for_testing(easy, 1, 0)) == list(range(200))
    assert max(seeds(Cohort.for_testing(easy, 1, 2**31))) < FIRST_TRAINING_SEED
    few, everyone = (seeds(Cohort.for_training(easy, 1, 0, size, False)) for size in (8, None))
    assert min(few + everyone) >= FIRST_TRAINING_SEED and len(set(few)) == 8 and len(set(everyone)) == 200
    assert np.diff(seeds(Cohort.for_training(easy, 1, 0, 8, True))[:9]).tolist() == [1] * 7 + [-7]


def test_each_body_is_its_own_patient_and_changes_with_the_episode():
    env = world(RIGID | {"model": "hard"}, "assisted", count=6)
    bodies = env.bodies
    before = bodies.physics.muscles.read(layout.STRENGTH)
    env.reset(np.array([2]))
    after = bodies.physics.muscles.read(layout.STRENGTH)
    assert (before != after).any(1).tolist() == [False, False, True, False, False, False]
    np.testing.assert_allclose(after, bodies.patients.f0 * env.task.body.parameter("max_force"), rtol=1e-5)
    np.testing.assert_allclose(bodies.sensors.delay, 0.025 + bodies.patients.extra_delay_s)
    assert len(set(env.command.rate)) == 6


@pytest.mark.parametrize(
    ("f0", "warned"), [("knee_extensors_r=0.3", False), ("knee_extensors_r=0.02", True), ("all=0.4", True)]
)
def test_the_general_policies_warn_outside_their_patients(f0, warned, recwarn):
    trained = open_trained(None, "benjasim", {"f0": [f0], "recipe": "imitate"})
    assert "assisted" in trained.conditions and any("beyond" in str(each.message) for each in recwarn) == warned
