"""Plan a flight of stairs, from standing at one end of it to standing at the other.

The feet go from tread to tread in time with a metronome, and clear each edge. The centre of mass moves as an inverted
pendulum would over them (Kajita et al. 2003). The hips are as high as nearly straight legs allow whenever a foot lands
or lifts. The figures here are round ones of our own, and no curve of people on stairs went into them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.linalg import solve_banded

from exo.body.body import SIDES, Body
from exo.config.motion import SAGITTAL
from exo.config.task import FLIGHT_STEPS
from exo.motion.activities.legs import LEFTWARD, TIMELINE, Legs, Placement, eased, frames_of
from exo.motion.activities.moments import planned_moments
from exo.motion.ground import Ground
from exo.motion.preparing.figure import Poses
from exo.motion.preparing.timeline import GRAVITY
from exo.motion.reference import COURSE_STEP_S, Course

STANDING_S = 1.0
"""How long the walker stands before its first foot lifts, and after its weight has settled at the far end."""
SWING_SHARE = 0.74
"""The share of a step's time for which a foot is in the air. Stance is then 63% of a stride."""
LONGEST_SWING_S = 0.57
"""At a slow pace a swing lasts no longer than this, and both feet are down for the rest."""
UNSTEADY_STEPS = 2
"""How many steps at the start of the flight are left out of its steady part. One stride at its end is too."""
TOE_ROOM_M = 0.07
"""Going up, how far the toes are put from the next riser."""
HEEL_ROOM_M = 0.05
"""Going down, how far the heel is put from the riser behind it, at the least."""
CLEARANCE_M = 0.05
"""How far a swinging foot passes above the ground, and short of an edge."""
FOOT_SPREAD = 1.4
"""How far the ball of each foot is from the midline, as a share of its hip's distance."""
SWAY_SHARE = 0.72
"""The share of that at which the ground is planned to push. A step can catch a fall inwards, and not one outwards."""
PRESSURE_PLACE = 0.7
"""How far from under the ankle towards the ball the ground pushes on a flat foot."""
SINKING_M = 0.003
"""How far a loaded sole sinks."""
BENT_KNEE_RAD = np.radians(9)
"""The bend of the straighter knee whenever a foot lands or lifts."""
STANDING_KNEE_RAD = np.radians(5)
"""Its bend in standing, which is also the least at any time."""
MOST_CHANGE_RAD = np.radians(15)
"""How far a recording may change the lean of the pelvis and the trunk, or the pitch of a foot."""
ROUNDS = 3
"""How often the hips are adjusted to the pose that they give."""


class Style(NamedTuple):
    """How the body is carried one way along a flight, in degrees."""

    pelvis_lean: float
    trunk_lean: float
    leaving_pitch: float
    """How far a foot points down as it leaves a tread that the other has already left."""
    landing_pitch: float
    """How far it points down as it lands on a tread that the other has yet to reach."""
    taking_knee: float
    """The least bend of a knee that has just taken the whole weight there."""


UPWARDS = Style(pelvis_lean=17, trunk_lean=23, leaving_pitch=42, landing_pitch=0, taking_knee=8)
DOWNWARDS = Style(pelvis_lean=5, trunk_lean=8, leaving_pitch=42, landing_pitch=27, taking_knee=22)
STANDING = Style(pelvis_lean=6, trunk_lean=7, leaving_pitch=12, landing_pitch=0, taking_knee=8)
"""Its pitches are those of a foot that leaves the other one's tread, or joins it there."""


class Footfall(NamedTuple):
    """One swing of one foot. A tread's number counts from 0, where the walker starts."""

    side: int
    lifts_s: float
    lands_s: float
    from_tread: int
    to_tread: int
    other_tread: int
    """Where the other foot is meanwhile."""


@dataclass(frozen=True)
class Flight:
    """A flight of `FLIGHT_STEPS` steps, and how it is to be taken."""

    going_up: bool
    riser: float
    tread: float
    cadence: float
    """Footfalls a minute."""
    first_side: int
    """The index in `SIDES` of the foot that moves first."""
    alternates: bool
    """Whether each foot passes the other, step over step. If not, it joins it on every tread."""

    @property
    def step_s(self) -> float:
        """The seconds from one footfall to the next."""
        return 60 / self.cadence

    @property
    def swing_s(self) -> float:
        """The seconds for which a foot is in the air."""
        return min(SWING_SHARE * self.step_s, LONGEST_SWING_S)

    @property
    def pattern(self) -> str:
        """How it is taken, as the setting `task.pattern` names it."""
        return "alternating" if self.alternates else ("right_first", "left_first")[self.first_side]

    def height(self, tread: int | np.ndarray) -> np.ndarray:
        """Return the height of a tread above the floor, which is at the foot of the flight."""
        return self.riser * np.asarray(tread if self.going_up else FLIGHT_STEPS - tread)

    def footfalls(self) -> list[Footfall]:
        """Return every swing, in order."""
        treads, side = [0, 0], self.first_side
        footfalls: list[Footfall] = []
        while min(treads) < FLIGHT_STEPS:
            other = treads[1 - side]
            passes = self.alternates or treads[side] == other
            lifts_s = STANDING_S + len(footfalls) * self.step_s
            lands_s, to_tread = lifts_s + self.swing_s, min(other + passes, FLIGHT_STEPS)
            footfalls.append(Footfall(side, lifts_s, lands_s, treads[side], to_tread, other))
            treads[side], side = to_tread, 1 - side
        return footfalls


def stairs_course(body: Body, legs: Legs, flight: Flight, recorded: np.ndarray | None = None) -> Course:
    """Return the course of a flight. The balls of the feet start above the origin, and move on a tread at a time.

    `recorded` is (frame, joint, side): the radians of flexion to keep near in mid-flight, at hip, knee and ankle.
    """
    footfalls, ground = flight.footfalls(), _ground(legs, flight)
    arrives_s = footfalls[-1].lands_s + flight.step_s
    time = np.arange(round((arrives_s + STANDING_S) / COURSE_STEP_S) + 1) * COURSE_STEP_S
    pitch = np.column_stack([_pitch(flight, footfalls, side, time) for side in range(len(SIDES))])
    balls, planted = _feet(legs, flight, ground, footfalls, time, pitch)
    shares = _shares(flight, footfalls, time)
    on_flat_foot = (1 - PRESSURE_PLACE) * legs.ankle_from_ball[0] * (1 - eased(pitch / np.radians(15)))
    pressure = balls * [1, SWAY_SHARE, 1] + on_flat_foot[..., None] * [1, 0, 0]
    com = _pendulum_over((shares[..., None] * pressure).sum(1), legs.thigh + legs.shank + legs.ankle_from_ball[1])

    style = UPWARDS if flight.going_up else DOWNWARDS
    moving = eased(time / STANDING_S - 0.3) * eased((arrives_s - time) / (2 * flight.step_s))
    pelvis_lean = np.radians(STANDING.pelvis_lean + moving * (style.pelvis_lean - STANDING.pelvis_lean))
    trunk_lean = np.radians(STANDING.trunk_lean + moving * (style.trunk_lean - STANDING.trunk_lean))
    place = Placement(com, pelvis_lean, trunk_lean, balls, pitch, planted)
    for _ in range(ROUNDS):
        place = _with_hips_raised(legs, place, style, footfalls, time)
        position, poses = legs.posed(legs.with_heels_raised(place))
        place = place._replace(hips=place.hips + com - (position + poses.com))

    if recorded is not None:
        in_mid_flight = eased((time - footfalls[0].lifts_s) / flight.step_s - 0.5) * eased(
            (footfalls[-3].lands_s - time) / flight.step_s + 0.5
        )
        place = _with_hips_raised(legs, place, style, footfalls, time)
        position, poses = _nearer_to(recorded, in_mid_flight, legs, place, com, shares)
    frames = frames_of(position, poses, planted)
    last_steady = len(footfalls) - 2 - len(footfalls) % 2  # so that the steady part is of whole strides
    return Course(
        frames=frames,
        moments=planned_moments(body, legs.figure, frames, position + poses.com, shares, pressure),
        ground=ground,
        steady_s=(footfalls[UNSTEADY_STEPS - 1].lands_s, footfalls[last_steady - 1].lands_s),
        arrives_s=arrives_s,
        settings={"riser": flight.riser, "tread": flight.tread, "cadence": flight.cadence, "pattern": flight.pattern},
    )


def _nearer_to(
    recorded: np.ndarray, weight: np.ndarray, legs: Legs, plan: Placement, com: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, Poses]:
    """Return what `Legs.posed` does, for a plan that is changed to have nearly the recorded angles.

    The hips' height sets the standing knee, a swinging foot's height its own knee, a foot's pitch its ankle, and the
    pelvis's lean the hips. `weight` says how far each frame is to go, from 0 to 1.
    """
    columns = [[legs.figure.names.index(f"{joint}_{side}") for side in SIDES] for joint in SAGITTAL]
    in_swing = eased(2 * TIMELINE.smooth(1.0 - plan.planted, 2 * COURSE_STEP_S) - 1)
    place = plan
    position, poses = legs.posed(legs.with_heels_raised(place))
    wanted = poses.angles[:, columns] + weight[:, None, None] * (recorded - poses.angles[:, columns])
    for _ in range(2 * ROUNDS):
        hip_error, _, ankle_error = (wanted - poses.angles[:, columns]).transpose(1, 0, 2)
        # A lean also moves the hips back, which flexes them about as much again.
        lean = place.pelvis_lean - plan.pelvis_lean + TIMELINE.smooth(hip_error.mean(1), 0.25) / 2
        lean = lean.clip(-MOST_CHANGE_RAD, MOST_CHANGE_RAD)
        pitch = TIMELINE.smooth(place.pitch - ankle_error / 2, COURSE_STEP_S / 2)
        pitch = pitch.clip(np.maximum(plan.pitch - MOST_CHANGE_RAD, 0), plan.pitch + MOST_CHANGE_RAD)
        hips = place.hips + com - (position + poses.com)
        place = Placement(hips, plan.pelvis_lean + lean, plan.trunk_lean + lean, plan.balls, pitch, plan.planted)
        for_each_knee = legs.highest_hips(place, wanted[:, 1])
        highest = np.where(plan.planted, legs.highest_hips(place, STANDING_KNEE_RAD), np.inf).min(1)
        hips[:, 2] = TIMELINE.smooth(np.minimum((shares * for_each_knee).sum(1), highest), COURSE_STEP_S)
        lift = in_swing * np.maximum(hips[:, 2:] - for_each_knee, 0)
        place = place._replace(balls=plan.balls + lift[..., None] * [0, 0, 1])
        place = legs.with_heels_raised(place)
        position, poses = legs.posed(place)
    return position, poses


def _ground(legs: Legs, flight: Flight) -> Ground:
    """Return the flight, placed so that the feet fit on its treads."""
    treads = np.arange(FLIGHT_STEPS) + flight.going_up
    if flight.going_up:
        ball_to_edge = legs.ahead_of_ball + TOE_ROOM_M - flight.tread
    else:
        ball_to_edge = min(legs.ahead_of_ball, flight.tread - legs.behind_ball - HEEL_ROOM_M)
    return Ground.stairs(treads * flight.tread + ball_to_edge, flight.height(treads), flight.going_up)


def _pitch(flight: Flight, footfalls: list[Footfall], side: int, time: np.ndarray) -> np.ndarray:
    """Return how far one foot points down in each frame, in radians."""
    style = UPWARDS if flight.going_up else DOWNWARDS
    landmarks = [(0.0, 0.0)]
    for swing in footfalls:
        if swing.side != side:
            continue
        leaving = (STANDING if swing.from_tread == swing.other_tread else style).leaving_pitch
        landing = (STANDING if swing.to_tread == swing.other_tread else style).landing_pitch
        swing_s = swing.lands_s - swing.lifts_s
        landmarks += [
            (swing.lifts_s - min(0.45 * flight.step_s, 0.8 * STANDING_S), 0),
            (swing.lifts_s, leaving),
            (swing.lifts_s + 0.3 * swing_s, leaving + 5),
            (swing.lifts_s + 0.75 * swing_s, max(0.8 * landing, 0.35 * leaving)),
            (swing.lands_s, landing),
            (swing.lands_s + 0.3 * flight.step_s, 0),
        ]
    return np.radians(PchipInterpolator(*np.transpose([*landmarks, (time[-1], 0)]))(time))


def _feet(
    legs: Legs, flight: Flight, ground: Ground, footfalls: list[Footfall], time: np.ndarray, pitch: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `balls` and the `planted` of a `Placement`."""
    balls = np.zeros((len(time), len(SIDES), 3))
    balls[..., 1] = LEFTWARD * FOOT_SPREAD * legs.half_width
    balls[..., 2] = flight.height(0)
    planted = np.ones(pitch.shape, bool)
    along_sole = np.linspace(-legs.behind_ball - CLEARANCE_M / 2, legs.ahead_of_ball + CLEARANCE_M / 2, 8)
    for swing in footfalls:
        share = (time - swing.lifts_s) / (swing.lands_s - swing.lifts_s)
        begun, in_air = share > 0, (share > 0) & (share < 1)
        # Going up, a foot rises before it moves on. Going down, it moves on before it drops.
        travelled = eased((share - 0.14) / 0.8 if flight.going_up else share / 0.9)
        forward = flight.tread * (swing.from_tread + travelled * (swing.to_tread - swing.from_tread))
        start, end = flight.height(swing.from_tread), flight.height(swing.to_tread)
        height = start + eased(share) * (end - start)

        its_pitch = pitch[:, swing.side, None]
        under_sole = ground.height_at(forward[:, None] + along_sole * np.cos(its_pitch))
        toes_unbent = eased(share / 0.2)[:, None] * eased((1 - share) / 0.2)[:, None]
        dip = np.minimum(along_sole, np.maximum(along_sole, 0) * toes_unbent) * np.sin(its_pitch)
        least = (under_sole + dip).max(1) + CLEARANCE_M * np.sin(np.pi * np.clip(share, 0, 1))
        for _ in range(5):  # like a string that is pulled over the edges
            height[in_air] = TIMELINE.smooth(np.where(in_air, np.maximum(height, least), height), 1.4 * COURSE_STEP_S)[
                in_air
            ]
        balls[begun, swing.side, 0] = forward[begun]
        balls[begun, swing.side, 2] = height[begun]
        planted[in_air, swing.side] = False
    return balls - [0, 0, SINKING_M], planted


def _shares(flight: Flight, footfalls: list[Footfall], time: np.ndarray) -> np.ndarray:
    """Return the share of the weight that each foot bears: (frame, side)."""
    both_down_s = flight.step_s - flight.swing_s
    times = [STANDING_S - min(1.5 * both_down_s, 0.6 * STANDING_S)]
    times += [moment for swing in footfalls for moment in (swing.lifts_s, swing.lands_s)]
    on_the_right = [0.5, *np.repeat([swing.side for swing in footfalls], 2), 0.5]
    right = np.interp(time, [*times, times[-1] + both_down_s], on_the_right)
    return np.column_stack([right, 1 - right])


def _pendulum_over(pressure: np.ndarray, height: float) -> np.ndarray:
    """Return the path of a mass at this height above a centre of pressure, (frame, 3). Its ends are at rest."""
    coupling = height / GRAVITY / COURSE_STEP_S**2
    bands = np.outer([-coupling, 1 + 2 * coupling, -coupling], np.ones(len(pressure)))
    bands[1, [0, -1]] -= coupling
    return solve_banded((1, 1), bands, pressure)


def _with_hips_raised(
    legs: Legs, place: Placement, style: Style, footfalls: list[Footfall], time: np.ndarray
) -> Placement:
    """Return the placement with the hips at their heights."""
    events = [moment for swing in footfalls for moment in (swing.lifts_s, swing.lands_s)]
    at_events = np.interp(events, time, legs.highest_hips(place, BENT_KNEE_RAD).min(1))
    taking_weight = legs.highest_hips(place, np.radians(style.taking_knee)).min(1)
    at_events[2::2] = np.interp(events[2::2], time, taking_weight)
    highest = np.where(place.planted, legs.highest_hips(place, STANDING_KNEE_RAD), np.inf).min(1)
    path = PchipInterpolator([0, *events, time[-1]], [highest[0], *at_events, highest[-1]])(time)
    height = TIMELINE.smooth(np.minimum(path, highest), 1.5 * COURSE_STEP_S)
    return place._replace(hips=np.column_stack([place.hips[:, :2], height]))
