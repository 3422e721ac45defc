import re

import numpy as np
import pytest

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.reading.formats import read_motion

RIGS = {
    "plain": {},
    "colons": {"names": ("mixamorig:{Side}UpLeg", "mixamorig:{Side}Leg", "mixamorig:{Side}Foot")},
    "dots": {"names": ("thigh.{S}", "shin.{S}", "foot.{S}")},
    "spaces": {"names": ("Bip01 {S} Thigh", "Bip01 {S} Calf", "Bip01 {S} Foot")},
    "run together": {"names": ("{s}femur", "{s}tibia", "{s}foot")},
    "named for joints": {"names": ("{Side}Hip", "{Side}Knee", "{Side}Ankle")},
    "unnamed": {"names": ("bone1{n}", "bone2{n}", "bone3{n}")},
    "a root with no channels, above the pelvis": {"root": "Reference"},
    "six channels beside three": {"six_channels": (1,)},
    "an order for each joint": {"orders": ("YXZ", "XYZ", "XZY", "ZYX"), "heading": 40},
    "z up, in metres": {"axes": "xyz", "unit": 1, "orders": ("ZXY", "YXZ", "YZX", "XYZ")},
    "inches, facing backwards": {"unit": 0.0254, "heading": 180},
}


@pytest.mark.parametrize("rig", RIGS)
def test_any_rig_gives_the_angles_and_path_that_drove_it(rig, walk, save, formats, assert_reads_as):
    walk = walk.assign(pelvis_tx=1.3 * walk.time, pelvis_tilt=-5 * np.sin(walk.time))
    motion = read_motion(save(formats["bvh"](walk, **RIGS[rig]), "take.bvh"))
    assert_reads_as(motion, walk, within=0.01)
    np.testing.assert_allclose(motion.position[-1], [1.3 * 2.5, 0, 0.9], atol=1e-4)
    assert motion.leg_length == pytest.approx(0.83)
    assert any(note.startswith("Warning") for note in motion.notes) == rig.startswith(("unnamed", "inches"))


def test_flags_overrule_the_guesses(walk, save, formats, assert_reads_as):
    path = save(formats["bvh"](walk, names=("a{n}", "b{n}", "c{n}")), "take.bvh")
    motion = read_motion(path, Hints(joints=("foot_r=c1", "foot_l=c0"), scale=0.02, up_axis="y", rate=100))
    assert_reads_as(motion, walk.assign(time=walk.time / 2), within=0.01)
    assert motion.leg_length == pytest.approx(1.66)
    assert not any(note.startswith("Warning") for note in motion.notes)


def test_a_calibration_pose_is_left_out(walk, save, formats, assert_reads_as):
    posed = walk.copy()
    posed.iloc[0, 1:] = [-40, 0, 0, 40, 0, 0]
    assert_reads_as(read_motion(save(formats["bvh"](posed), "take.bvh")), walk[1:], within=0.01)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:300], r"line \d+: .*cut short"),
        (lambda text: text[:-40], r"line \d+: only \d+ numbers"),
        (lambda text: text.replace("Frames: 126", "Frames: 200"), "at frame 126 of the 200"),
        (lambda text: text.replace("Frame Time: 0.02", "Frame Time: -0.02"), "should be 'Frame Time:'"),
        (lambda text: text.replace("}", "", 1), r"line \d+: .*out of place"),
        (lambda text: text.replace("CHANNELS 3", "CHANNELS 4", 1), "line 9: .*channels"),
        (lambda text: re.sub(r"(0\.02\n)\S+", r"\1nan", text), "'nan' is not a number"),
        (lambda text: text.replace("-42.0", "-4.0"), "no pair of legs"),
        (lambda text: "HIERARCHY\nROOT a {\n" + "JOINT b {\n" * 5000, "line 102: past the limit"),
    ],
)
def test_damage_is_named(damage, message, walk, save, formats):
    with pytest.raises(ExoError, match=message):
        read_motion(save(damage(formats["bvh"](walk)), "take.bvh"))
