import io
import time
from dataclasses import replace
from types import SimpleNamespace

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image
from steady_torque import STEADY

from exo import play
from exo.body.model import resolve_knobs
from exo.config import PlayConfig
from exo.errors import ExoError
from exo.evaluation.play import session
from exo.evaluation.play.player import Player
from exo.evaluation.play.strengths import Strengths
from exo.evaluation.run import record
from exo.evaluation.trained import open_trained
from exo.recording.run import Run
from exo.setup.models import load_model
from exo.viz.figures import filmstrip
from exo.viz.scene.video import frame_painter, video_writer

BODY = load_model("benjasim").body
SMALL = ["--model", "benjasim", "--seconds", "0.2", "--height", "120"]


@pytest.fixture(scope="module")
def assisted():
    changes = {
        "recipe": "imitate",  # the rigid body, whose every muscle is in a group with a slider
        "controller": STEADY,
        "f0": ("knee_extensors_l=0.5",),
        "evaluation.episodes": 1,
        "evaluation.seconds": 0.3,
    }
    return open_trained(None, "benjasim", changes)


@pytest.fixture(scope="module")
def evaluation(assisted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    assisted.setup.save(folder)
    for condition in ("unassisted", "assisted"):
        record(assisted, condition, folder / "recordings" / f"{condition}.parquet")
    return Run(folder)


def test_it_shows_the_first_episode_of_an_evaluation(assisted, evaluation):
    player, row = Player(assisted, "assisted", seed=0), evaluation.recording("assisted").iloc[20]
    player.walk_until(0.2)
    recorded = [row[f"angle.{name}"] for name in assisted.setup.model.body.coordinate_names]
    assert np.degrees(player.shot().instant.qpos[7:]) == pytest.approx(recorded, abs=0.02)


def test_the_filmstrip_has_a_row_a_condition_and_the_device_only_where_it_is_worn(evaluation):
    image, row = filmstrip.filmstrip(evaluation), filmstrip.HEADING + filmstrip.HEIGHT
    walkers = [image[top + filmstrip.HEADING : top + row].astype(int) for top in (0, row)]
    steel = [((each.max(2) < 120) & (each[..., 2] > each[..., 0])).sum() for each in walkers]
    assert steel[0] == 0 < 1000 < steel[1]
    first, *_, last = np.split(walkers[0], filmstrip.FRAMES, axis=1)
    assert (first != last).any(2).mean() > 0.05


def test_sliders_show_a_group_s_strength_and_a_two_joint_muscle_follows_the_lowest():
    original = resolve_knobs(BODY, "f0", {"knee_extensors_l": 0.1, "soleus_r": 0.5, "dorsiflexors_r": 0})
    strengths, forces = Strengths(BODY, original), {muscle.name: muscle.max_force for muscle in BODY.muscles}
    calf = 1 - 0.5 * forces["soleus_r"] / sum(own.max_force for own in BODY.muscles if "plantarflexors_r" in own.groups)
    assert (strengths.f0 == original).all()
    assert [strengths.sliders[name] for name in ("knee_extensors_l", "plantarflexors_r")] == pytest.approx([0.1, calf])
    strengths.moved |= {"knee_extensors_l": 1, "hip_flexors_l": 0, "plantarflexors_r": calf / 2, "dorsiflexors_r": 0.7}
    wanted = {"hip_flexors_l": 0, "plantarflexors_r": 0.5, "soleus_r": 0.25, "dorsiflexors_r": 0.7}
    assert strengths.f0 == pytest.approx(resolve_knobs(BODY, "f0", wanted))


def test_sliders_follow_a_population_s_new_patient_and_can_be_reset():
    player = Player(open_trained(None, "easy"), "unassisted", seed=0, restarts=True)
    first, shares = player.controls["strength"], player.env.task.body.group_shares
    player.control("knee_extensors_l", 0)
    player.control("push", 5000)
    while not player.frame["fell"]:
        player.walk_until(player.time + 0.1)
    assert player.controls["strength"]["knee_extensors_l"] == 0
    player.control("reset", True)
    now = player.controls["strength"]
    assert list(now.values()) == pytest.approx(shares @ player.env.bodies.patients.f0[0], abs=1e-5)
    assert now["knee_extensors_l"] > 0 and now != first


def test_a_slider_reaches_the_muscles_and_outlasts_a_fall(assisted):
    player = Player(assisted, "healthy", seed=0, restarts=True)
    for group in player.controls["strength"]:
        player.control(group, 0)
    player.walk_until(1.5)
    assert player.falls and not player.stopped
    assert not any(player.frame["f0"])
    assert load_model("benjasim").knobs["f0"].all() and assisted.setup.model.knobs["f0"].all()


def test_the_everyday_walker_stands_at_each_start_and_keeps_its_sliders_and_slope_after_a_fall():
    player = Player(open_trained(None, "benjasim"), "healthy", seed=0, restarts=True)
    command, physics = player.env.command, player.env.bodies.physics
    assert len(player.frame["qpos"]) == 7 + len(BODY.coordinates) and command.speed[0] < 0.1
    player.control("slope", 2)
    player.walk_until(0.6)
    assert player.frame["slope"] == pytest.approx(np.radians(2), abs=1e-3)
    player.control("plantarflexors_l", 0.5)
    player.control("push", 5000)
    while not player.frame["fell"]:
        player.walk_until(player.time + player.env.task.walker.timestep)
    assert command.speed[0] < 0.1 and np.abs(physics.qvel[0, :2]).max() < 0.3
    assert dict(zip(BODY.muscle_names, player.frame["f0"], strict=True))["soleus_l"] == 0.5
    player.walk_until(player.time + 0.6)
    assert player.controls["slope"] == 2 and player.frame["slope"] == pytest.approx(np.radians(2), abs=1e-3)


def test_the_switch_cuts_the_motors(assisted):
    def most_torque(motors):
        player = Player(assisted, "assisted", seed=0)
        player.control("motors", motors)
        return max(np.abs(player.walk_until(time) or player.frame["exo_torque"]).max() for time in (0.1, 0.2, 0.3, 0.4))

    assert most_torque(True) == pytest.approx(5, abs=0.01)
    assert most_torque(False) == 0
    with pytest.raises(ExoError, match="Unknown control 'motors'"):
        Player(assisted, "unassisted", seed=0).control("motors", False)


def test_a_walker_that_falls_is_shown_as_it_fell_and_reported(tmp_path, capsys):
    video = tmp_path / "fall.gif"
    play.main(
        [*SMALL, "--f0", "all=0", "--condition", "unassisted", "--seconds", "2", "--fps", "5", "--video", str(video)]
    )
    assert "unassisted: fell at" in capsys.readouterr().out
    with Image.open(video) as gif:
        gif.seek(gif.n_frames - 2)
        before = np.asarray(gif.convert("RGB"))
        gif.seek(gif.n_frames - 1)
        assert (np.asarray(gif.convert("RGB")) == before).all()


def test_conditions_go_side_by_side_for_the_time_asked(tmp_path):
    video = tmp_path / "a b: -c.gif"
    conditions = ["--f0", "soleus_l=0.5", "--condition", "healthy", "unassisted"]
    play.main([*SMALL, *conditions, "--speed", "0.5", "--video", str(video)])
    with Image.open(video) as gif:
        assert (gif.width, gif.n_frames, gif.info["duration"], gif.info["loop"]) == (2 * 96, 10, 40, 0)


def test_a_video_of_a_one_off_motion_ends_with_it(assisted, tmp_path):
    reference = replace(assisted.setup.reference, cyclic=False, duration=0.4)
    once = replace(assisted, setup=replace(assisted.setup, reference=reference))
    session.play(once, PlayConfig(video=str(tmp_path / "once.mp4"), height=120, skip=0.2))
    assert imageio_ffmpeg.count_frames_and_secs(str(tmp_path / "once.mp4"))[0] == 5


def test_with_no_flags_it_writes_a_new_mp4(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "benjasim.mp4").write_text("mine")
    play.main([*SMALL, "--height", "121"])
    assert "Video: benjasim_2.mp4" in capsys.readouterr().out
    assert imageio_ffmpeg.count_frames_and_secs("benjasim_2.mp4")[0] == 5
    assert (tmp_path / "benjasim.mp4").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--video", "mine.mp4"], "exists, and nothing is overwritten"),
        (["--video", "walk.avi"], ".mp4 or .gif"),
        (["--video", "mine.mp4/walk.mp4"], "Cannot write"),
        (["--video", "walk.gif", "--seconds", "30000"], "Write an .mp4"),
        (["--condition", "assisted"], "Unknown condition 'assisted'"),
        (["--seconds", "nan"], "seconds is nan"),
    ],
)
def test_bad_input_is_one_message_and_changes_nothing(flags, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.mp4").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        play.main([*SMALL, *flags])
    assert message in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"mine.mp4": "mine"}


def test_an_interrupted_video_leaves_the_earlier_one(tmp_path):
    video = tmp_path / "walk.mp4"
    video.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), video_writer(video, (16, 16), 25, 2) as stream:
        stream.write(bytes(16 * 16 * 3))
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_frames_that_are_drawn_on_several_threads_are_all_written_in_order():
    def compose(shade):
        time.sleep(0.01 * (shade % 3 == 0))  # so that later frames overtake this one
        return Image.new("L", (1, 1), shade)

    stream = io.BytesIO()
    with frame_painter(SimpleNamespace(compose=compose), stream, threads=3) as add_frame:
        for shade in range(10):
            add_frame(shade)
    assert list(stream.getvalue()) == list(range(10))
