"""What a clinical exam does to a body, against MuJoCo and arithmetic."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from tiny import whole

from exo import exam
from exo.body.body import GROUPS
from exo.device.hardware import fit_hardware
from exo.errors import ExoError
from exo.setup.models import load_model
from exo.sim.kernels import layout
from exo.sim.muscles import Muscles
from exo.sim.twin import Twin

BODY = load_model("benjasim").body
JOINTS = BODY.coordinate_names
FIXED_GRADES = "norms.grade = [0, 0.05, 0.1, 0.3, 0.5, 1]\n"


@pytest.fixture
def patient(tmp_path):
    def of(text):
        (path := tmp_path / "patient.toml").write_text(text, "utf-8")
        return load_model(str(path))

    return of


def passive_moments(body, **degrees):
    """In the air and at rest."""
    twin, qpos = Twin(body, 1, whole().walker, fit_hardware(body), 1, True), np.zeros((1, 7 + len(JOINTS)))
    qpos[0, 2:4] = 9, 1
    for name, angle in ({"knee_angle_l": 20, "knee_angle_r": 20} | degrees).items():
        qpos[0, 7 + JOINTS.index(name)] = np.radians(angle)
    twin.reset(np.array([0]), qpos, np.zeros((1, 6 + len(JOINTS))), False)
    twin.step(*np.zeros((2, 1, len(JOINTS))), np.zeros((1, 3)))
    loads = twin.loads()
    return dict(zip(JOINTS, (loads.passive_torque + twin._own_armature * loads.acceleration)[0], strict=True))


def added_moments(model, **degrees):
    own, healthy = (passive_moments(body, **degrees) for body in (model.affected_body, model.body))
    return {name: own[name] - healthy[name] for name in JOINTS}


def test_a_child_has_the_mass_asked_for_and_swings_a_leg_as_a_pendulum_of_that_length(patient):
    def measured(body):
        model = mujoco.MjModel.from_xml_string(body.skeleton)
        data = mujoco.MjData(model)
        data.qpos[7 + JOINTS.index("hip_flexion_r")] = 0.3
        mujoco.mj_forward(model, data)
        hip = 6 + JOINTS.index("hip_flexion_r")
        leg = np.linalg.norm(data.body("thigh_r").xpos - data.body("foot_r").xpos)
        return np.array([model.body_mass.sum(), leg, np.sqrt(model.dof_M0[hip] / abs(data.qfrc_bias[hip]))])

    child, twice = (measured(patient(f"[patient]\nmass_kg = 20\nheight_m = {height}").body) for height in (1.0, 2.0))
    assert child[0] == pytest.approx(20, abs=0.01) and child[1] == pytest.approx(0.8046 / 1.70, rel=0.02)
    np.testing.assert_allclose(twice / child, [1, 2, np.sqrt(2)], rtol=1e-3)


def test_muscles_scale_with_the_body_and_keep_their_place_on_the_force_length_curve(patient):
    small = patient("[patient]\nmass_kg = 37.5\nheight_m = 1.3").body
    angles, found = np.random.default_rng(0).uniform(0, 0.4, (4, len(JOINTS))), []
    for body in (BODY, small):
        (muscles := Muscles(body, 4, 0.005)).measure(angles, 0 * angles)
        lengths, arms = muscles.paths()
        found.append(((lengths - body.parameter("slack_length")) / body.parameter("optimal_length"), arms))
    np.testing.assert_allclose(found[1][0], found[0][0], atol=1e-4)
    np.testing.assert_allclose(found[1][1], found[0][1] * small.size.length, atol=1e-6)
    np.testing.assert_allclose(small.parameter("max_force"), BODY.parameter("max_force") / 2, rtol=2e-3)


@pytest.mark.parametrize(
    ("grade", "share"), [("0", 0), ("2", 0.1), ('"3+"', 0.3 + 0.2 / 3), ('"4 \N{MINUS SIGN}"', 0.5 - 0.2 / 3), ("5", 1)]
)
def test_a_grade_is_a_share_of_strength_on_that_side_alone(patient, grade, share):
    f0 = dict(zip(BODY.muscle_names, patient(f"{FIXED_GRADES}grade.dorsiflexors_l = {grade}").knobs["f0"], strict=True))
    assert (f0["tibant_l"], f0["tibant_r"], f0["soleus_l"]) == pytest.approx((share, 1, 1), abs=1e-4)


@pytest.mark.parametrize(
    ("grades", "shares"),
    [
        ("all_l = 3\nknee_extensors_l = 5", {"vaslat_l": 1, "recfem_l": 1, "psoas_l": 0.3, "psoas_r": 1}),
        ("all_l = 3\nknee_extensors = 4", {"vaslat_l": 0.5, "vaslat_r": 0.5}),
        ("all = 2\nall_r = 4", {"soleus_l": 0.1, "soleus_r": 0.5}),
        ("plantarflexors = 2\nplantarflexors_r = 4\nsoleus = 3", {"gasmed_l": 0.1, "gasmed_r": 0.5, "soleus_r": 0.3}),
        ("knee_flexors_l = 2\nplantarflexors_l = 5", {"gasmed_l": 1, "semimem_l": 0.1}),
        ("hip_flexors = 2\nhip_extensors = 3", {"recfem_l": 1, "sart_l": 0.1, "bflh_l": 1, "glmax2_l": 0.3}),
    ],
)
def test_the_more_specific_grade_wins_and_a_muscle_follows_one_group(patient, grades, shares):
    f0 = dict(zip(BODY.muscle_names, patient(f"{FIXED_GRADES}[grade]\n{grades}").knobs["f0"], strict=True))
    assert {name: f0[name] for name in shares} == shares


def test_every_group_has_a_muscle_that_follows_it_and_acts_in_it():
    legs = [(muscle, own) for muscle, own in zip(BODY.muscles, BODY.tested_groups, strict=True) if muscle.groups]
    assert all(len(own) == 1 and own[0] in muscle.groups for muscle, own in legs)
    assert {own[0] for _, own in legs} == set(GROUPS)


@pytest.mark.parametrize(
    ("name", "like", "group"),
    [
        ("bifemlh_r", "bflh_r", "knee_flexors_r"),
        ("hamstrings_l", "semimem_l", "knee_flexors_l"),
        ("rect_fem_r", "recfem_r", "knee_extensors_r"),
        ("med_gas_r", "gasmed_r", "plantarflexors_r"),
        ("glut_med1_r", "glmed1_r", "hip_abductors_r"),
        ("add_mag3_r", "addmagIsch_r", "hip_adductors_r"),
        ("wade_r", "gasmed_r", "plantarflexors_r"),
    ],
)
def test_opensims_muscles_follow_their_groups_by_name_or_else_by_their_longest_lever(name, like, group):
    renamed = replace(BODY.muscles[BODY.muscle_names.index(like)], name=name)
    assert replace(BODY, muscles=(renamed,)).tested_groups == ((group,),)


def test_the_more_specific_score_and_range_win(patient):
    scores = "[spasticity]\nall_l = 3\nplantarflexors_l = 0\nknee_flexors = 1\n"
    findings = patient(f"{scores}[range]\npopliteal_angle_r = 20\npopliteal_angle = 70").findings
    gains = {name: own.gain for name, own in findings.spasticity.items()}
    assert (gains["vaslat_l"], gains["bflh_l"], gains["bflh_r"]) == (0.06, 0.02, 0.02)
    assert not gains.keys() & {"gasmed_l", "gasmed_r", "soleus_l"}
    assert [tissue.coordinate for tissue in findings.contractures()] == ["knee_angle_l"]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ('grade.Dorsiflexors_Left = "4/5"', "grade.dorsiflexors_l = 4"),
        ('grade.soleus_R = "3.5"', "grade.soleus_r = 3.5"),
        ('grade.all_right = "3+ / 5"', 'grade.all_r = "3+"'),
        ('spasticity.soleus_left = "1+/4"', "spasticity.soleus_l = 1.5"),
        ("range.Popliteal_Angle_Left = 70", "range.popliteal_angle_l = 70"),
        ('prosthesis.side = "Left"', 'prosthesis.side = "left"'),
        ("f0.soleus_Left = 0.5\nload.foot_right = 1", "f0.soleus_l = 0.5\nload.foot_r = 1"),
    ],
)
def test_a_clinics_own_spelling_gives_the_same_patient(patient, written, plain):
    assert patient(written).digest == patient(plain).digest != load_model("benjasim").digest


def test_a_change_replaces_the_files_entry_however_it_spells_the_side():
    changed = load_model("foot_drop", changes={"grade.Dorsiflexors_left": "4/5"})
    assert set(changed.knobs["f0"]) == {0.5, 1}


def test_levers_are_those_of_the_simulation():
    angles = np.radians([[{"hip_flexion": 15, "knee_angle": 25}.get(name[:-2], 0) for name in JOINTS]])
    (muscles := Muscles(BODY, 1, 0.005)).measure(angles, 0 * angles)
    for group, joint in (("knee_extensors_l", "knee_angle_l"), ("hip_abductors_r", "hip_adduction_r")):
        members = [group in muscle.groups for muscle in BODY.muscles]
        simulated = np.abs(muscles.paths()[1][0, JOINTS.index(joint)]) * BODY.parameter("max_force") * members
        np.testing.assert_allclose(BODY.group_moments[GROUPS.index(group)], simulated, rtol=1e-3)


def test_a_reflex_comes_late_above_its_threshold_and_recruitment_cannot_stop_it(patient):
    body = patient("[spasticity]\nvasint_l = {threshold = 0.5, gain = 0.1, delay = 0.03}").affected_body
    muscle, knee = body.muscle_names.index("vasint_l"), JOINTS.index("knee_angle_l")
    angles, speeds, wanted = np.zeros((3, 3, len(JOINTS)))
    angles[:, knee], speeds[:, knee], wanted[:, knee] = 0.6, [6, 0.5, -6], 80  # it is asked to flex
    muscles, excited = Muscles(body, 3, 0.005), []
    for _ in range(10):
        muscles.drive(angles, speeds, wanted)
        excited.append(muscles.read(layout.EXCITATION)[:, muscle])
    stretch = abs(muscles.paths()[1][0, knee, muscle]) * 6 / body.muscles[muscle].optimal_length
    expected = np.outer(np.arange(10) >= 6, [0.1 * (stretch - 0.5), 0, 0])
    assert stretch > 1
    np.testing.assert_allclose(excited, expected, atol=0.011)


def test_a_lost_range_meets_the_examiners_moment_at_its_end_and_a_normal_one_adds_nothing(patient):
    moments = added_moments(patient("[range]\nankle_angle_l = [-50, 0]"), ankle_angle_l=0)
    assert moments.pop("ankle_angle_l") == pytest.approx(-15 * (1 - np.exp(-0.0843 * 20)), abs=0.05)
    assert max(map(abs, moments.values())) < 0.05
    assert not patient("[range]\nankle_angle = [-50, 20]\npopliteal_angle = 5").impaired


def test_a_tight_gastrocnemius_ends_the_range_where_each_test_found_it(patient):
    model = patient("[range]\ndorsiflexion_knee_straight_r = -5\ndorsiflexion_knee_bent_r = 10")
    straight, bent = (added_moments(model, knee_angle_r=k, ankle_angle_r=a) for k, a in ((6, -4), (90, 10)))
    assert straight["ankle_angle_r"] == pytest.approx(bent["ankle_angle_r"], abs=0.05)
    assert bent["ankle_angle_r"] < -10 and bent["knee_angle_r"] == pytest.approx(-bent["ankle_angle_r"] / 6, abs=0.05)


@pytest.mark.parametrize(("hip", "knee"), [(30, 5), (90, 65), (0, 60)])
def test_tight_hamstrings_are_those_of_rieners_knee_equation_moved_by_the_range_that_is_lost(patient, hip, knee):
    def riener(knee):
        return np.exp(1.8 - 0.0352 * knee + 0.0217 * hip)

    added = added_moments(patient("[range]\npopliteal_angle = -65"), hip_flexion_l=hip, knee_angle_l=knee)
    assert added["knee_angle_l"] == pytest.approx(riener(knee - (65 - 26)) - riener(knee), abs=0.1)  # 29 Nm at (30, 5)
    assert added["hip_flexion_l"] == pytest.approx(-0.0217 / 0.0352 * added["knee_angle_l"], abs=0.1)


@pytest.mark.parametrize(
    ("key", "normal", "tight"),
    [
        ("popliteal_angle_l", 26, 51),
        ("popliteal_angle", -50, -51),
        ("thomas_test", 0, 0.5),
        ("dorsiflexion_knee_straight_l", 10, 9),
        ("dorsiflexion_knee_bent_r", 20, 19),
        ("hip_flexion", [0, 90], [1, 120]),
        ("hip_adduction", [-25, 15], [-24, 30]),
        ("hip_rotation", [-20, 10], [-45, 9]),
        ("knee_angle", [5, 110], [0, 109]),
        ("ankle_angle", [-20, 10], [-50, 9]),
    ],
)
def test_a_range_within_normal_limits_adds_no_tissue_and_one_just_beyond_adds_little(patient, key, normal, tight):
    within, beyond = (patient(f"[range]\n{key} = {value}") for value in (normal, tight))
    assert within.affected_body == BODY and not within.impaired
    added = beyond.affected_body.tissues[len(BODY.tissues) :]
    assert added and all(0 < abs(tissue.moment) < 2.5 for tissue in added)


def test_the_thomas_test_ends_the_hips_extension_where_it_was_found(patient):
    model = patient("[range]\nthomas_test_l = 20\nhip_flexion_l = [5, 120]")
    moments = added_moments(model, hip_flexion_l=20)
    assert moments.pop("hip_flexion_l") == pytest.approx(15 * (1 - np.exp(-0.0843 * 30)), abs=0.05)
    assert max(map(abs, moments.values())) < 0.05
    assert "Left hip, Thomas test: a flexion contracture of 20° (usually 10° of extension)." in model.notes


def test_poor_selective_control_spreads_a_groups_excitation_to_its_synergy_in_that_leg_alone(patient):
    def excitations(body):
        angles, wanted = np.zeros((2, 1, len(JOINTS)))
        angles[:, JOINTS.index("knee_angle_l")], wanted[:, JOINTS.index("knee_angle_l")] = 0.6, -120
        muscles = Muscles(body, 1, 0.005)
        for _ in range(20):
            muscles.drive(angles, 0 * angles, wanted)
        return muscles.read(layout.EXCITATION)[0]

    normal = excitations(BODY)
    added = dict(
        zip(
            BODY.muscle_names,
            excitations(patient("selective.knee_extensors_l = 1").affected_body) - normal,
            strict=True,
        )
    )
    quadriceps = np.average(normal, weights=BODY.group_moments[GROUPS.index("knee_extensors_l")])
    assert quadriceps > 0.2
    assert [added[name] for name in ("soleus_l", "glmax2_l", "addlong_l")] == pytest.approx(
        [0.05 * quadriceps] * 3, rel=0.05
    )
    assert [added[name] for name in ("tibant_l", "soleus_r")] == pytest.approx([0, 0], abs=0.006)


def test_a_file_can_have_its_own_normal_limits(patient):
    norms = "[norms]\npopliteal_angle = { usual = 17, limit = 32 }"
    added = added_moments(patient(f"range.popliteal_angle = 40\n{norms}"), hip_flexion_l=90, knee_angle_l=40)
    assert added["knee_angle_l"] == pytest.approx(17.08 * (1 - np.exp(-0.0352 * 23)), abs=0.1)


def test_a_prosthesis_is_lighter_and_has_a_spring_in_place_of_muscles(patient):
    model = patient('[prosthesis]\nside = "right"\nstiffness = 5')
    f0 = dict(zip(BODY.muscle_names, model.knobs["f0"], strict=True))
    assert [f0[name] for name in ("soleus_r", "gasmed_r", "tibant_r", "vaslat_r", "soleus_l")] == [0, 0, 0, 1, 1]
    skeleton = mujoco.MjModel.from_xml_string(model.affected_body.skeleton)
    assert skeleton.body("shank_r").subtreemass / skeleton.body("shank_l").subtreemass == pytest.approx(0.65, abs=1e-3)
    up, down = (passive_moments(model.affected_body, ankle_angle_r=angle) for angle in (4, -4))
    assert (up["ankle_angle_r"], down["ankle_angle_r"]) == pytest.approx((-5 * 4, 5 * 4))  # no calf's tissue is left
    assert up["knee_angle_r"] == pytest.approx(down["knee_angle_r"])
    assert up["ankle_angle_l"] == pytest.approx(passive_moments(BODY)["ankle_angle_l"])


@pytest.mark.parametrize("name", ["stroke", "cerebral_palsy", "amputee"])
def test_a_stored_patient_is_the_same_and_their_control_is_their_size(name, tmp_path):
    (model := load_model(name)).save(tmp_path)
    stored, control = load_model(str(tmp_path / "model.toml")), model.unimpaired()
    assert (stored.digest, stored.affected_body) == (model.digest, model.affected_body)
    assert (control.affected_body, control.usual_speed_m_s, control.impaired) == (
        model.body,
        model.usual_speed_m_s,
        False,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[patient]\nheight_m = 162", "height_m is 162.*2.2"),
        ("[grade]\ndorsiflexors_l = 6", "from 0 to 5"),
        ('[grade]\ndorsiflexors_l = "5+"', "from 0 to 5"),
        ("[grade]\ndorsiflexor_l = 3", "dorsiflexors_l"),
        ('[spasticity]\nsoleus = "2+"', '"1\\+", 2, 3 or 4'),
        ("[range]\nankle_angle_l = [0, -40]", "lowest, highest"),
        ("[range]\npopliteal_angle = 130", "short of a straight knee"),
        ("[range]\ndorsiflexion_knee_straight = 5\ndorsiflexion_knee_bent = 0", "cannot be less"),
        ("[range]\nankle_angle_l = [-50, -10]\ndorsiflexion_knee_bent_l = 25", "Make them agree"),
        ("[spasticity]\nsoleus = {threshold = 0.6}", "has no gain"),
        ("[prosthesis]\nstiffness = 6", "side"),
        ('[grade]\nsoleus = "3/4"', "from 0 to 5"),
        ("[grade]\nsoleus_l = 3\nSoleus_left = 4", "given twice"),
        ("f0.knee_extensors = 0.5\ngrade.knee_extensors_left = 3", "f0.knee_extensors and grade.knee_extensors_l both"),
        ("f0.knee_extensors_l = 10", "for 10%, give 0.1"),
        ("f0.all = 40", "for 40%, give 0.4"),
        ("patient.mass_kg = 20", "BMI of 7. Give patient.height_m"),
        ("range.ankle_angle_l = [10, 45]", r"45° of plantarflexion and 10° of dorsiflexion are \[-45, 10\]"),
        ("range.ankle_angle_l = [-20, 50]", "plantarflexion negative"),
        ("range.hip_adduction = [20, 40]", "abduction negative"),
        ("range.hip_rotation = [30, 40]", "external rotation negative"),
        ("norms.popliteal_angle.limit = 20", "no more motion than the usual, 26"),
        ("norms.knee_angle.limit = 5", "lowest, highest"),
        ("norms.grade = [0, 0.1, 0.05, 0.3, 0.5, 1]", "six rising shares"),
        ("strength.knee_extensors = 900", "If it is a force in N"),
        ("strength.knee_extensors = '19 Nm'", "strength.knee_extensors"),
        ("strength.vaslat = 20", "key of .strength."),
        ("strength.knee_extensors = 20\ngrade.knee_extensors_l = 3", "both give the strength"),
        ("patient.sex = 'm'", "male"),
        ("patient.age = 1985", "age is 1985"),
        ("selective.knee_extensors = 3", "from 0 to 2"),
        ("range.thomas_test = 100", "above the couch"),
        ("support = 'crutch'", "crutch_r"),
        ("norms.knee.limit = 5", "knee_angle"),
        ("[population]\nweak_groups = [1, 2]\n[grade]\nsoleus = 3", "draws its own patients"),
    ],
)
def test_a_bad_exam_is_refused(patient, text, message):
    with pytest.raises(ExoError, match=message):
        patient(text)


def test_the_command_says_what_each_finding_became(capsys):
    exam.main(["stroke", "--model-changes", "grade.dorsiflexors_l=3+"])
    said = capsys.readouterr().out
    for words in ("68.0 kg and 1.62 m", "left dorsiflexors 3+ → 18%", "40 ms later", "5° with it bent", "Wears: "):
        assert words in said


@pytest.mark.parametrize(
    ("tables", "shares"),
    [
        ("f0.all_l = 0.3\ngrade.knee_extensors_l = 5", {"vaslat_l": 1, "soleus_l": 0.3}),
        ("grade.all_l = 3\nf0.knee_extensors_l = 1.0", {"vaslat_l": 1, "soleus_l": 0.3}),
        ("grade.plantarflexors_l = 4\nf0.knee_flexors_l = 0.2", {"gasmed_l": 0.2, "soleus_l": 0.5, "semimem_l": 0.2}),
        ("f0.soleus = 0.5\nprosthesis.side = 'right'", {"soleus_r": 0, "soleus_l": 0.5}),
    ],
)
def test_the_more_specific_name_wins_between_f0_and_a_grade(patient, tables, shares):
    f0 = dict(zip(BODY.muscle_names, patient(FIXED_GRADES + tables).knobs["f0"], strict=True))
    assert {name: f0[name] for name in shares} == shares


def test_the_command_says_the_strength_that_is_left_by_every_cause(capsys):
    changes = [
        FIXED_GRADES.strip(),
        "grade.all_l=3",
        "grade.knee_extensors_l=5",
        "f0.knee_flexors=0.5",
        "f0.vaslat_l=0.8",
    ]
    exam.main(["benjasim", "--model-changes", *changes, "--f0", "all_Left=0.5"])
    said = capsys.readouterr().out
    assert "not named otherwise 3 → 15% to 25%, left knee extensors 5 → 40% to 50%" in said
    assert "knee flexors at 25% of normal" in said and "Weak side: Left is the weaker." in said
