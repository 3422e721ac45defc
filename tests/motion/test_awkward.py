"""The default walk as labs write it, and what is said when a prepared gait is not the file's."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from exo import ExoError, Hints, prepare_motion, read_motion, read_storage
from exo.motion.default_walk import DEFAULT_WALK

CYCLE = {"stride_time": 1.235}
JOINTS = {"H": "hip_flexion", "K": "knee_angle", "A": "ankle_angle"}
NAMED = tuple(f"{name}_{side.lower()}={side}{letter}" for side in "RL" for letter, name in JOINTS.items())
# Its hints, the means that it must have, and a word of its one warning.
WALKS = {
    "knee_rotation_offset.c3d": ({}, {}, ""),
    "label_suffix.c3d": ({}, {}, ""),
    "parameter_twice.c3d": ({}, {}, ""),
    "three_pelvis_angles.c3d": ({}, {"pelvis_tilt": -12}, ""),
    "each_leg_own_cycle.csv": (CYCLE, {}, "half a stride"),
    "noraxon_pelvis_rot.csv": ({}, {}, ""),
    "visual3d_101_items.txt": (CYCLE, {"hip_rotation_l": -9.1}, "left hip"),
    "visual3d_two_trials.txt": (CYCLE | {"subject": "walk1.c3d"}, {}, "left hip"),
    "visual3d_left_signs.txt": ({"rate": 100}, {"hip_rotation_l": -9.1}, "left hip"),
    "visual3d_time_column.txt": ({}, {}, "left hip"),
    "qualisys_pelvis.tsv": ({}, {"pelvis_tilt": -12}, ""),
    "blank_first_sheet.xlsx": ({"joints": NAMED}, {}, ""),
    "short_names.csv": ({}, {}, ""),
    "in_degrees_false.mot": ({}, {}, ""),
    "wrong_row_count.mot": (CYCLE, {}, "nRows"),
}


def prepared(path, body, **hints):
    motion, notes = read_motion(path, Hints(**hints)), []
    reference = prepare_motion(motion, body, Hints(**hints), notes)
    return motion, reference, [note for note in (*motion.notes, *notes) if note.startswith("Warning:")]


@pytest.fixture
def usual():
    return pd.read_csv(DEFAULT_WALK)


@pytest.mark.parametrize("name", WALKS)
def test_it_is_the_walk(name, shared_data, body):
    hints, means, word = WALKS[name]
    motion, reference, warned = prepared(shared_data / "awkward" / name, body, **hints)
    assert [np.degrees(motion.angles[f"knee_angle_{side}"].max()) for side in "rl"] == approx([61.3] * 2, abs=0.5)
    assert [reference.duration, reference.speed] == approx([1.24, 1.22], rel=0.02)
    assert {name: np.degrees(motion.angles[name].mean()) for name in means} == approx(means, abs=0.5)
    assert motion.position is None and [word in note for note in warned] == [True] * bool(word)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("visual3d_two_trials.txt", r"walk1\.c3d, walk2\.c3d.*--motion\.subject"),
        ("blank_first_sheet.xlsx", "RH, RK, RA, LH, LK, LA"),
        ("speeds_radians.sto", "holds speeds"),
        ("speeds_degrees.sto", "holds speeds"),
        ("gait_cycle.gcd", "GCD.*Export"),
    ],
)
def test_it_is_refused_for_its_cause(name, message, shared_data):
    with pytest.raises(ExoError, match=message):
        read_motion(shared_data / "awkward" / name)


@pytest.mark.parametrize("slowed", [1, 1.4])
def test_a_jog_flies_however_low_its_feet(slowed, shared_data, body):
    _, reference, _ = prepared(shared_data / "awkward/slow_run.mot", body, rate=100 / slowed)
    assert reference.speed == approx(2 / slowed, abs=0.1)
    assert 0.05 < (reference.frames.contacts.max(axis=1) == 0).mean() < 0.22


def test_a_brisk_walk_does_not_fly(shared_data, body):
    _, reference, _ = prepared(shared_data / "bvh/mass_walk.bvh", body, speed=1.9)
    assert reference.frames.contacts.max(axis=1).all()


def test_speeds_with_no_title_are_known_by_the_knees(usual, save):
    speeds = (usual.diff() / usual.time[1]).assign(time=usual.time)[1:]
    with pytest.raises(ExoError, match="seem to be speeds"):
        read_motion(save(speeds.to_csv(index=False)))


def test_angles_with_a_suffix_give_way_unless_they_are_asked_for(walk, save):
    names = {
        f"{s.upper()}{j}Angles": f"{n}_{s}" for s in "rl" for j, n in (("Hip", JOINTS["H"]), ("Knee", JOINTS["K"]))
    }
    columns = {
        f"{label}{end} X": share * walk[name]
        for label, name in names.items()
        for end, share in (("_CGM", 0.5), ("", 1))
    }
    path = save(pd.DataFrame({"time": walk.time} | columns).to_csv(index=False))
    peaks = [np.degrees(read_motion(path, Hints(subject=own)).angles["knee_angle_l"].max()) for own in ("", "CGM")]
    assert peaks == approx([60, 30], abs=0.1)


def test_visual3d_with_clinical_signs_and_several_cycles_of_one_trial(shared_data, save):
    rows = [line.split("\t") for line in (shared_data / "awkward/visual3d_101_items.txt").read_text().splitlines()]
    for row in rows[5:]:
        row[1:] = [str(-float(x)) if at in (4, 11, 12, 13) else x for at, x in enumerate(row)][1:]
    text = "\n".join("\t".join(row + row[1:]) for row in rows).replace("walk1", r"C:\Lab\walk1")
    motion = read_motion(save(f"Gait lab\n\n{text}"))
    assert np.degrees(motion.angles["hip_rotation_l"].mean()) == approx(-9.1, abs=0.5) and motion.one_cycle
    assert "Trial: walk1.c3d." in motion.notes and any("the first of each" in note for note in motion.notes)


def test_a_squat_over_its_cycle_keeps_its_legs_together(save):
    bend = 40 * np.sin(np.linspace(0, np.pi, 101)) ** 2
    legs = {f"{name}_{side}": share * bend for side in "rl" for name, share in (("hip_flexion", 1), ("knee_angle", 2))}
    angles = read_motion(save(pd.DataFrame({"% cycle": range(101)} | legs).to_csv(index=False))).angles
    np.testing.assert_array_equal(angles["knee_angle_l"], angles["knee_angle_r"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: x.assign(**{f"{name}_l": x[f"{name}_r"] for name in JOINTS.values()}), "legs move together"),
        (lambda x: x.assign(pelvis_tx=0.6 * x.time, pelvis_ty=0.9), "the person at 0.60"),
        (lambda x: x.assign(hip_flexion_r=x.hip_flexion_r + 12, hip_flexion_l=x.hip_flexion_l + 12), "no pelvic tilt"),
    ],
)
def test_a_gait_that_came_out_wrong_names_its_likely_cause(change, words, usual, save, body):
    assert words in " ".join(prepared(save(change(usual).to_csv(index=False)), body)[2])


@pytest.mark.parametrize("cycle", ["auto", "none"])
def test_a_stiff_knee_is_changed_only_with_a_warning_and_can_be_kept(cycle, usual, save, body):
    stiff = usual.assign(knee_angle_l=34 / 61.3 * usual.knee_angle_l, pelvis_tilt=0.0)
    path, knee = save(stiff.to_csv(index=False)), body.coordinate_names.index("knee_angle_l")
    _, fitted, warned = prepared(path, body, cycle=cycle)
    moved = np.degrees(fitted.frames.angles[:, knee].max())
    if cycle == "auto":
        assert (
            moved > 38 and f"(its peak from 34° to {moved:.0f}°)" in warned[0] and "--motion.angles keep" in warned[0]
        )
    _, kept, warned = prepared(path, body, cycle=cycle, angles="keep")
    assert np.degrees(kept.frames.angles.max(axis=0)) == approx(stiff[body.coordinate_names].max().tolist(), abs=0.5)
    assert any("left foot goes" in note for note in warned)


def test_a_thinned_table_of_forces_is_read_with_a_warning(save, formats):
    forces = pd.DataFrame({"time": [0, 0.5], "ground_force_r_vy": [812.5, 3.0]})
    with pytest.warns(UserWarning, match="has 2 rows, and its header's nRows says 2000"):
        pd.testing.assert_frame_equal(read_storage(save(formats["sto"](forces, "nRows=2000"), "grf.mot")), forces)
