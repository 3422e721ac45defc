"""A patient's mean curves: how they are read, and the reference that is made of them."""

import shutil

import numpy as np
import pandas as pd
import pytest

from exo.config import Hints
from exo.errors import ExoError
from exo.motion.patients_gait import patients_gait
from exo.motion.preparing.figure import Figure
from exo.motion.reading.mean_curves import read_gait
from exo.motion.reading.mean_moments import read_moments
from exo.motion.reference import Reference
from exo.motion.rotation import to_pelvis_angles
from exo.setup.models import load_model

PERCENT = np.arange(101)
BODY = load_model("benjasim").body
PEOPLE = {"leuven_dmd": (44.1, 1.44), "leuven_cp1": (58.8, 1.62), "falisse2020_cp": (33, 1.45)}


def leg(side, lands_at=0, knee_peak=60):
    """One leg's degrees, with OpenSim's negative knee."""
    turn = 2 * np.pi * (PERCENT - lands_at) / 100
    return {
        f"hip_flexion{side}_mean": 8 + 20 * np.cos(turn),
        f"knee_angle{side}_mean": -5 - (knee_peak - 5) * ((1 + np.cos(turn - 1.5 * np.pi)) / 2) ** 4,
        f"ankle_angle{side}_mean": 6 * np.sin(turn - 1),
        f"ankle_angle{side}_sd": 0 * turn + 1,
    }


def moments(side, scale=1.0):
    """In Nm/kg times `scale`, with OpenSim's signs: the knee's extensors are positive."""
    stance = scale * np.sin(np.pi * np.minimum(PERCENT / 60, 1))
    return {f"hip_flexion{side}": -0.4 * stance, f"knee_angle{side}": 0.5 * stance, f"ankle_angle{side}": -1.2 * stance}


def write(path, columns):
    pd.DataFrame({"percent": PERCENT} | columns).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("given", ["", "Angles_Left.csv", "Angles_Right.csv"])
def test_each_leg_is_read_from_its_own_file_and_lands_when_the_other_file_says(tmp_path, given):
    write(tmp_path / "Angles_Right.csv", leg("_r") | leg("_l", lands_at=44, knee_peak=35))
    write(tmp_path / "Angles_Left.csv", leg("_r", lands_at=56, knee_peak=70) | leg("_l", knee_peak=40))
    motion, by_side = read_gait(tmp_path / given, Hints())
    knees = {side: np.degrees(motion.angles[f"knee_angle_{side}"]) for side in "rl"}
    assert motion.landings == (0, 0.44)
    assert [knees["r"].max(), knees["l"].max()] == pytest.approx([60, 40])
    assert [knees["r"].argmax(), knees["l"].argmax(), by_side["l"]["knee_angle_l"].argmax()] == [75, 19, 75]


def test_files_whose_columns_name_no_side_take_it_from_their_own_names(tmp_path):
    write(tmp_path / "angles_right.csv", leg(""))
    motion, _ = read_gait(write(tmp_path / "angles_left.csv", leg("", knee_peak=40)), Hints())
    assert np.degrees([motion.angles[f"knee_angle_{side}"].max() for side in "rl"]) == pytest.approx([60, 40])


def test_one_file_with_both_legs_gives_each_over_its_own_cycle(tmp_path):
    motion, by_side = read_gait(write(tmp_path / "gait.csv", leg("_r") | leg("_l", lands_at=55)), Hints())
    assert motion.landings == (0, 0.55)
    np.testing.assert_allclose(by_side["l"]["knee_angle_l"], by_side["r"]["knee_angle_r"], atol=1e-6)


def test_a_lone_file_is_over_the_cycle_of_the_leg_in_front_whatever_its_name(tmp_path):
    motion, _ = read_gait(write(tmp_path / "left_hemiplegia.csv", leg("_r") | leg("_l", lands_at=55)), Hints())
    assert motion.landings == (0, 0.55)


@pytest.mark.parametrize("sign_on_the_left", [1, -1])
def test_the_pelvis_keeps_its_swing_whichever_side_each_file_sees_it_from(tmp_path, sign_on_the_left):
    turn = 10 * np.cos(2 * np.pi * PERCENT / 100)
    write(tmp_path / "angles_R.csv", leg("") | {"pelvis_rotation": turn})
    motion, _ = read_gait(
        write(tmp_path / "angles_L.csv", leg("") | {"pelvis_rotation": sign_on_the_left * turn}), Hints()
    )
    np.testing.assert_allclose(np.degrees(motion.angles["pelvis_rotation"]), turn, atol=0.01)


@pytest.mark.parametrize("left_lands_at", [0, 50])
def test_one_file_of_both_legs_moments_gives_each_over_its_own_cycle(tmp_path, left_lands_at):
    path = write(tmp_path / "angles.csv", leg("_r") | leg("_l", left_lands_at))
    left = {name: curve[(PERCENT - left_lands_at) % 100] for name, curve in moments("_l", 0.5).items()}
    write(tmp_path / "moments.csv", moments("_r") | left)
    found = read_moments(path, read_gait(path, Hints())[1], 50, Hints(), [])
    assert [found["ankle_angle_r"][30], found["ankle_angle_l"][30]] == pytest.approx([-1.2, -0.6])


def test_moments_that_cannot_be_read_are_left_out_with_a_warning(tmp_path):
    path, notes = write(tmp_path / "angles.csv", leg("")), []
    write(tmp_path / "moments.csv", {"ankle_angle": PERCENT / 100})
    assert read_moments(path, read_gait(path, Hints())[1], 50, Hints(), notes) == {}
    assert notes[0].startswith("Warning: the moments are left out. moments.csv needs a hip")


def test_a_folder_of_several_peoples_angles_is_refused(tmp_path):
    for name in ("ann_angles.csv", "bob_angles.csv"):
        write(tmp_path / name, leg(""))
    with pytest.raises(ExoError, match=r"ann_angles\.csv, bob_angles\.csv"):
        read_gait(tmp_path, Hints())


@pytest.mark.parametrize("scale", [1, 50, 1000])
@pytest.mark.parametrize("extensors_positive", [False, True])
def test_moments_come_out_in_nm_a_kg_with_flexion_positive_whatever_the_files_unit_and_signs(
    tmp_path, scale, extensors_positive
):
    angles, measured = leg(""), moments("", scale)
    angles["knee_angle_mean"] *= -1 if extensors_positive and scale > 1 else 1  # either sign goes with a clinic's
    if extensors_positive:
        measured = {name: np.abs(curve) for name, curve in measured.items()}
    path = write(tmp_path / "angles.csv", angles)
    write(tmp_path / "moments.csv", measured)
    found = read_moments(path, read_gait(path, Hints())[1], 50, Hints(), [])
    peaks = [found[f"{joint}_{side}"][30] for side in "rl" for joint in ("hip_flexion", "knee_angle", "ankle_angle")]
    assert peaks == pytest.approx([-0.4, -0.5, -1.2] * 2)


def test_the_control_walks_normally_at_the_patients_speed_and_both_are_stored(tmp_path):
    reference, _ = patients_gait(
        write(tmp_path / "angles.csv", leg("", knee_peak=40)),
        load_model("benjasim", changes={"patient.speed_m_s": 0.9}),
        Hints(),
    )
    reference.save(tmp_path / "reference.json")
    stored, knee = Reference.load(tmp_path / "reference.json"), BODY.coordinate_names.index("knee_angle_l")
    assert [stored.speed, stored.control.speed] == pytest.approx([0.9, 0.9])
    assert np.degrees(stored.frames.angles[:, knee].max()) == pytest.approx(40, abs=0.5)
    assert np.degrees(stored.control.frames.angles[:, knee].max()) > 50
    assert stored.measured["angle.knee_angle_l"].max() == pytest.approx(40)


@pytest.mark.parametrize("person", PEOPLE)
def test_a_patients_files_keep_their_sagittal_angles_and_neither_sway_nor_slide(shared_data, person):
    mass_kg, height_m = PEOPLE[person]
    model = load_model("benjasim", changes={"patient.mass_kg": mass_kg, "patient.height_m": height_m})
    reference, _ = patients_gait(shared_data / "people" / person, model, Hints())
    frames, body = reference.frames, model.body
    angles = np.degrees(reference.angles_at(PERCENT / 100 * reference.duration))
    for name in ("hip_flexion_r", "knee_angle_r", "ankle_angle_r"):
        assert np.std(angles[:, body.coordinate_names.index(name)] - reference.measured[f"angle.{name}"]) < 1.5
    assert np.ptp(frames.position[:, 1]) < 0.06
    trunk = (
        to_pelvis_angles(frames.orientation)[:, 0] + frames.angles[:, body.coordinate_names.index("lumbar_extension")]
    )
    assert np.degrees(trunk.mean()) < 0.5  # none of them leans back
    sideways = frames.position[:, 1] + Figure(body).locate(frames.orientation, frames.angles).ankles[:, 0, 1]
    assert np.ptp(sideways[frames.contacts[:, 0] == 1]) < 0.03
    for side in "lr":  # the calf is what carries any walk
        assert -1.8 < reference.measured[f"moment.ankle_angle_{side}"].min() < -0.7


def test_a_trial_of_another_walk_gives_no_moments(shared_data, tmp_path):
    for file in (shared_data / "people" / "leuven_cp1").glob("CP4*"):
        shutil.copy(file, tmp_path)
    path = write(tmp_path / "angles.csv", leg(""))
    assert read_moments(path, read_gait(path, Hints())[1], 50, Hints(), []) == {}
