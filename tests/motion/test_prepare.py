from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from exo.body.body import Coordinate
from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.default_walk import DEFAULT_WALK
from exo.motion.motion import Motion
from exo.motion.preparing.retarget import prepare_motion
from exo.motion.reading.formats import read_motion
from exo.motion.reference import Reference


def motion_of(table):
    return Motion(table.time.to_numpy(), {name: np.radians(table[name].to_numpy()) for name in table.columns[1:]})


def degrees(reference, body, name):
    return np.degrees(reference.frames.angles[:, body.coordinate_names.index(name)])


def jump(haste=1.0, turns=0):
    """A squat, 0.6 s of flight at 1 g, and a landing, on legs of 0.83 m, all played `haste` times too fast."""
    time = np.arange(0, 2, 0.01)
    aloft, outside = np.clip(time - 0.7, 0, 0.6), np.maximum(np.abs(time - 1) - 0.3, 0)
    sink = 0.05 + 0.3 * np.sin(np.minimum(outside / 0.32, 1) * np.pi) ** 1.1
    bend = np.degrees(np.arccos(1 - sink / 0.83))
    legs = {"hip_flexion": bend, "knee_angle": 2 * bend, "ankle_angle": bend}
    table = pd.DataFrame({"time": time / haste} | {f"{name}_{s}": legs[name] for name in legs for s in "rl"})
    return table.assign(pelvis_ty=0.89 - sink + 9.81 / 2 * aloft * (0.6 - aloft), pelvis_tilt=360 * turns * aloft / 0.6)


def test_the_default_walk_is_the_one_that_the_bundled_walker_learnt(body, assert_physical, tmp_path):
    reference = prepare_motion(read_motion(DEFAULT_WALK), body)
    assert (reference.duration, reference.speed) == pytest.approx((1.235, 1.22), abs=0.005)
    assert_physical(reference, body)
    reference.save(tmp_path / "reference.json")
    loaded = Reference.load(tmp_path / "reference.json")
    now, later = reference.at(np.array([0.3])), loaded.at(np.array([0.3 + 2 * 1.235]))
    np.testing.assert_allclose(later.angles, now.angles, atol=1e-9)
    np.testing.assert_allclose(later.position - now.position, [[2 * 1.235 * reference.speed, 0, 0]], atol=1e-9)


@pytest.mark.parametrize("stride", [0.9, 1.2, 1.9])
def test_one_stride_is_found_and_paced_by_the_stance_foot(stride, make_walk, body, assert_physical):
    reference = prepare_motion(motion_of(make_walk(5, stride)), body)
    assert reference.cyclic and reference.duration == pytest.approx(stride, abs=0.006)
    two_steps = 2 * 0.86 * (np.sin(np.radians(28 - 5)) + np.sin(np.radians(12 + 5)))  # straight legs, as compasses
    assert reference.stride[0] == pytest.approx(two_steps, rel=0.15)
    assert_physical(reference, body)


def test_a_limp_stays_a_limp(walk, body):
    reference = prepare_motion(motion_of(walk.assign(knee_angle_l=walk.knee_angle_l * 1.4)), body)
    assert degrees(reference, body, "knee_angle_l").max() == pytest.approx(84, abs=3)
    assert degrees(reference, body, "knee_angle_r").max() == pytest.approx(60, abs=3)


@pytest.mark.parametrize("part", ["half a stride", "three quarters", "one leg"])
def test_what_is_missing_is_mirrored(part, walk, body):
    table = {"half a stride": walk[:31], "three quarters": walk[:46], "one leg": walk.iloc[:, :4]}[part]
    reference = prepare_motion(motion_of(table), body)
    assert reference.duration == pytest.approx(1.2, abs=0.011)
    right, left = (degrees(reference, body, f"knee_angle_{side}")[:-1] for side in "rl")
    np.testing.assert_allclose(np.roll(right, len(right) // 2), left, atol=0.5)
    assert right.max() == pytest.approx(60, abs=3)


def test_a_walk_along_another_axis_is_the_same_walk(walk, body):
    ahead = prepare_motion(motion_of(walk.assign(pelvis_tilt=-6)), body)
    across = prepare_motion(motion_of(walk.assign(pelvis_list=-6, pelvis_rotation=90)), body)
    np.testing.assert_allclose(across.frames.orientation, ahead.frames.orientation, atol=1e-6)
    np.testing.assert_allclose(across.frames.angles, ahead.frames.angles, atol=1e-3)


def test_a_walk_played_backwards_goes_backwards(walk, body):
    backwards = walk[::-1].assign(time=walk.time.to_numpy())
    assert prepare_motion(motion_of(backwards), body).speed == pytest.approx(
        -prepare_motion(motion_of(walk), body).speed, rel=0.05
    )


def test_speed_sets_the_cadence(walk, body):
    natural, brisk = (prepare_motion(motion_of(walk), body, Hints(speed=speed)) for speed in (0, 1.4))
    assert brisk.speed == pytest.approx(1.4, rel=0.01)
    assert brisk.stride[0] == pytest.approx(natural.stride[0], rel=0.03)
    with pytest.raises(ExoError, match=r"motion\.speed is 9"):
        prepare_motion(motion_of(walk), body, Hints(speed=9))


def test_a_treadmill_walk_kept_as_a_clip_travels(walk, body, assert_physical):
    clip = prepare_motion(motion_of(walk), body, Hints(cycle="none"))
    assert not clip.cyclic and clip.duration == pytest.approx(2.5)
    assert clip.speed == pytest.approx(prepare_motion(motion_of(walk), body).speed, rel=0.25)
    assert_physical(clip, body)


@pytest.mark.parametrize(("haste", "kind"), [(1, "csv"), (1, "bvh"), (1.8, "bvh")])
def test_a_flight_takes_the_time_that_gravity_needs(haste, kind, body, save, formats, assert_physical):
    notes = []
    reference = prepare_motion(read_motion(save(formats[kind](jump(haste)), f"jump.{kind}")), body, notes=notes)
    assert not reference.cyclic
    assert (reference.frames.contacts.max(axis=1) == 0).mean() * reference.duration == pytest.approx(0.6, abs=0.04)
    assert any("retimed" in note for note in notes) == (haste > 1)
    assert_physical(reference, body)


@pytest.mark.filterwarnings("ignore:Gimbal lock")
def test_a_flip_turns_all_the_way_round(body, save, formats, assert_physical):
    reference = prepare_motion(read_motion(save(formats["bvh"](jump(turns=1), heading=180), "flip.bvh")), body)
    frames = reference.frames
    assert frames.spin[:, 1].mean() * reference.duration == pytest.approx(-2 * np.pi, rel=0.02)
    assert Rotation.from_quat(frames.orientation[-1], scalar_first=True).magnitude() < 0.05
    assert_physical(reference, body)


def test_a_jump_cannot_be_a_stride_of_one_leg(body):
    with pytest.raises(ExoError, match="no hip_flexion_l or knee_angle_l"):
        prepare_motion(motion_of(jump()[["time", "hip_flexion_r", "knee_angle_r"]]), body, Hints(cycle="none"))


@pytest.mark.parametrize("cycle", ["auto", "none"])
def test_a_planar_body_with_a_spine(cycle, walk, body, assert_physical):
    lines = [line for line in body.skeleton.splitlines() if "hip_adduction" not in line and "hip_rotation" not in line]
    torso = (
        '<body name="torso" pos="0 0 0.1"><inertial pos="0 0 0.2" mass="20" diaginertia="1 1 0.3"/>'
        '<joint name="lumbar_extension" axis="0 -1 0" range="-1 1"/></body>'
    )
    skeleton = "\n".join(lines).replace('<freejoint name="root" />', f'<freejoint name="planar_root" />{torso}')
    legs = [c for c in body.coordinates if not c.name.startswith(("hip_adduction", "hip_rotation"))]
    planar = replace(body, skeleton=skeleton, coordinates=(Coordinate("lumbar_extension", -1, 1), *legs))
    table = walk.assign(pelvis_tilt=-15, lumbar_extension=12, pelvis_list=4 * np.sin(walk.time))
    reference = prepare_motion(motion_of(table), planar, Hints(cycle=cycle))
    np.testing.assert_allclose(degrees(reference, planar, "lumbar_extension"), 12, atol=0.1)
    np.testing.assert_allclose(reference.frames.orientation[:, [1, 3]], 0, atol=1e-9)
    np.testing.assert_allclose(reference.frames.position[:, 1], 0)
    assert_physical(reference, planar)
