"""The courses over stairs and from a chair, and recordings that are fitted to them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from pytest import approx

from exo.body.presets import benjasim_body
from exo.body.scaling import mass_of, scaled
from exo.body.statics import tissue_moment
from exo.config import Hints, TaskConfig
from exo.errors import ExoError
from exo.motion.activities.courses import activity_reference
from exo.motion.activities.recorded import FLEXIONS, recorded_reference
from exo.motion.default_walk import DEFAULT_WALK
from exo.motion.ground import distances_to
from exo.motion.motion import Motion
from exo.motion.preparing.figure import Figure
from exo.motion.reading.formats import read_motion
from exo.motion.reference import COURSE_STEP_S, Reference

BODY = benjasim_body()
COLUMNS = [BODY.coordinate_names.index(name) for name in FLEXIONS]


def task(activity, **settings):
    return TaskConfig(activity=activity, variety=0, **settings)


@cache
def course(activity, body=None, **settings):
    return activity_reference(scaled(BODY, *body) if body else BODY, task(activity, **settings)).courses[0]


def soles(planned, body=BODY):
    """Where each sphere of the feet is in each frame, and how far from the ground."""
    figure, frames = Figure(body), planned.frames
    points = figure.locate(frames.orientation, frames.angles).soles + frames.position[:, None, None]
    radii = figure.model.geom_size[figure.spheres, 0]
    distances = distances_to(planned.ground.underfoot, points[..., 0].ravel(), (points[..., 2] + radii).ravel())
    return points, distances.reshape(points.shape[:3]) - radii


@pytest.mark.parametrize("activity", ["stairs_up", "stairs_down"])
@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ({"riser": 0.2, "tread": 0.26, "pattern": "alternating", "cadence": 100}, None),
        ({"riser": 0.13, "tread": 0.33, "pattern": "left_first", "cadence": 55}, None),
        ({"riser": 0.15, "tread": 0.28, "pattern": "alternating"}, (35, 1.4)),
    ],
)
def test_a_flight_puts_the_feet_on_its_twelve_steps_and_clear_of_their_edges(activity, settings, size):
    planned, sign = course(activity, size, **settings), 1 if activity == "stairs_up" else -1
    points, gaps = soles(planned, scaled(BODY, *size) if size else BODY)
    planted = planned.frames.contacts > 0
    assert gaps.min() > -0.012 and gaps.min(2)[planted].max() < 0.012
    travel = (points[-1] - points[0]).mean((0, 1))
    assert travel == approx([12 * settings["tread"], 0, sign * 12 * settings["riser"]], abs=0.004)

    landings = np.argwhere(np.diff(planted.astype(int), axis=0) > 0)
    assert len(landings) == (13 if settings["pattern"] == "alternating" else 24)
    assert landings[0, 1] == (settings["pattern"] == "left_first")
    assert np.diff(landings[:, 0]).mean() * COURSE_STEP_S == approx(60 / settings.get("cadence", 70), rel=0.01)
    lifts = planned.steady_velocity[2] * np.ptp(planned.steady_s) / settings["riser"]
    assert lifts == approx(sign * (8 if settings["pattern"] == "alternating" else 10), abs=0.15)


def test_the_planned_moments_do_the_work_of_lifting_the_body():
    planned = course("stairs_up", pattern="alternating")
    passive = np.column_stack([tissue_moment(BODY, planned.frames.angles, name) for name in BODY.coordinate_names])
    work = ((planned.moments + passive) * planned.frames.speeds).sum() * COURSE_STEP_S
    assert work == approx(mass_of(BODY) * 9.81 * 12 * 0.17, rel=0.08)


@pytest.mark.parametrize("seat", [0.3, 0.45, 0.53])
def test_a_rise_starts_on_the_seat_and_ends_standing_with_the_feet_still(seat):
    planned = course("sit_to_stand", seat=seat)
    points, gaps = soles(planned)
    assert np.abs(gaps.min(2)).max() < 0.008 and np.ptp(points[..., 1:, :].mean(2), axis=0).max() < 0.004
    hips = planned.frames.position[:, 2] - 0.0785
    assert hips[0] - seat == approx(0.09, abs=0.025) and hips[-1] == approx(0.87, abs=0.01)
    assert planned.duration - planned.arrives_s == approx(2)


def test_courses_are_saved_and_read_back_with_their_ground(tmp_path):
    reference = activity_reference(BODY, task("stairs_down"))
    reference.save(tmp_path / "reference.json")
    read = Reference.load(tmp_path / "reference.json")
    assert [each.settings["pattern"] for each in read.courses] == ["alternating", "right_first", "left_first"]
    assert (read.table_of("position", "angles") == reference.table_of("position", "angles")).all()
    assert (read.moments == reference.moments).all() and (read.ground.slabs == reference.ground.slabs).all()


def recording(planned, start_s, end_s, change_deg):
    """A part of a course as a laboratory would give it, with the hips, knees and ankles bent so much further."""
    rows = np.arange(round(start_s / COURSE_STEP_S), round(end_s / COURSE_STEP_S))
    angles = planned.frames.angles[rows][:, COLUMNS] + np.radians(change_deg).repeat(2)
    return Motion(rows * COURSE_STEP_S, dict(zip(FLEXIONS, angles.T, strict=True)))


@pytest.mark.parametrize("activity", ["stairs_up", "stairs_down"])
def test_a_recorded_stride_keeps_its_pace_and_its_style_on_the_stairs(activity):
    usual, notes = course(activity, pattern="alternating", cadence=90), []
    [fitted] = recorded_reference(recording(usual, 3.3, 7, [14, 10, 2]), BODY, task(activity), Hints(), notes).courses
    assert fitted.settings["cadence"] == approx(90, abs=1)
    steady = slice(150, 250)
    change = np.degrees(
        fitted.frames.angles[steady][:, COLUMNS].mean(0) - usual.frames.angles[steady][:, COLUMNS].mean(0)
    )
    assert change[:4] == approx([14, 14, 10, 10], abs=4) and "° RMS" in notes[-1]
    _, gaps = soles(fitted)
    assert gaps.min() > -0.015 and gaps.min(2)[fitted.frames.contacts > 0].max() < 0.015


def test_a_recorded_rise_keeps_its_pace_and_its_lean_on_the_seat():
    usual = course("sit_to_stand")
    motion = recording(usual, 0, 4, [10, 0, 0])
    [fitted] = recorded_reference(
        replace(motion, time=1.5 * motion.time), BODY, task("sit_to_stand"), Hints(), []
    ).courses
    assert np.ptp(fitted.steady_s) == approx(1.5 * np.ptp(usual.steady_s), rel=0.2)
    deepest = [np.degrees(each.frames.angles[:, COLUMNS].max(0)) for each in (fitted, usual)]
    assert deepest[0] - deepest[1] == approx([10, 10, 0, 0, 0, 0], abs=2.5)


@pytest.mark.parametrize(
    ("activity", "message"),
    [("stairs_up", "so it is not on stairs"), ("sit_to_stand", "no rise from a chair|would change by")],
)
def test_a_level_walk_is_refused_as_another_activity(activity, message):
    with pytest.raises(ExoError, match=message):
        recorded_reference(read_motion(DEFAULT_WALK, Hints()), BODY, task(activity), Hints(), [])


def test_a_public_stair_descent_fits_going_down_and_not_going_up(shared_data):
    motion, notes = read_motion(shared_data / "vicon/vicon_nexus_Movement_trial.csv", Hints()), []
    [fitted] = recorded_reference(motion, BODY, task("stairs_down"), Hints(), notes).courses
    assert fitted.settings["cadence"] == approx(120 / 1.06, abs=4)
    with pytest.raises(ExoError, match="would change by"):
        recorded_reference(motion, BODY, task("stairs_up"), Hints(), [])
