"""The motion that each walker is asked to follow, as in DeepMimic (Peng et al. 2018), and its place in that motion.

Each walker has a clock, which is its time in the reference. A recorded reference is one motion. The walk at any speed
is a family of cycles with ever longer strides, called its gaits, and each walker is steered to the stride and the
cadence that suit the speed that it is asked for. With free timing the clock also hurries or waits for the walker, who
can then limp. On stairs or at a chair, each episode keeps to one course of the reference.
"""

from collections.abc import Callable

import numpy as np

from exo.agents import Arrays
from exo.body.patients import Patient
from exo.compiled import compiled
from exo.envs.demands import Demands
from exo.envs.kernels import Track
from exo.envs.task import Task
from exo.motion.kernels import between, locate
from exo.motion.reference import GAITS_APART_M, Frames
from exo.motion.stepping import ACCELERATION_M_S2, usual_cadence

PACE_MEMORY_S = 1.0
"""The time over which the error in speed is smoothed: about a stride."""
TIMING_GAIN = 6.0
"""With free timing, the share by which the clock speeds up for each second that the walker leads it."""
RECORDED_TIMING_LIMIT = 0.5
"""The greatest share by which free timing changes the clock's rate, for a recorded motion."""
ANY_SPEED_TIMING_LIMIT = 0.3
"""The same for the walk at any speed, which already steps as people do at each."""
SETTING_OFF_PHASE = 0.05
"""The share of the cycle at which it waits while the walker stands, or half a cycle later: just before a foot lifts."""
STILL_M_S = 0.2
"""A walker who is asked to stand goes on stepping until its pelvis is slower than this."""
UPSET_M_S = 0.3
"""A walker who stands starts to step once its pelvis is faster than this."""
CADENCE_OF_1_HZ = 120
"""The steps a minute of a walk that takes one stride a second."""


class MotionCommand:
    """Where each walker is in its reference, and how fast that plays. Arrays have an entry for each walker.

    Attributes:
        timing_freedom: Multiplies how far free timing may change the clocks' rates. A curriculum can lower it.
        clock: The time in the reference, in seconds.
        rate: The seconds by which the clock advances in one simulated second.
        gait: The place among the reference's gaits. A fraction blends two. On a course, it is that one's number.
        pace_error: The forward speed less the wanted one, smoothed over about the last stride, in m/s.
        packed: The same arrays and the reference's table, for the compiled code, which advances the clock.
    """

    def __init__(self, task: Task, patients: Patient, demands: Demands) -> None:
        """Start every clock at 0. The command keeps `patients` and `demands`, and follows the changes in them."""
        count = len(patients.playback_rate)
        self.reference = reference = task.reference
        self._patients = patients
        self._demands = demands
        self._free_timing = task.reward.free_timing
        self._driven = task.body.driven
        self.timing_freedom = 1.0
        self.clock = np.zeros(count)
        self.rate = np.ones(count)
        self.gait = np.zeros(count)
        self.pace_error = np.zeros(count)
        self._eased_speed = np.zeros(count)
        """The speed that is asked for, as reached at a person's acceleration, in m/s before the patient's tempo."""
        self._cadence_ratio = np.ones(count)
        """The cadence that suits that speed, over the reference's own."""
        self._course_velocities = np.array([course.steady_velocity for course in reference.courses])
        self._course_times = np.array([(course.arrives_s, course.duration) for course in reference.courses])
        self._course_slabs = np.array([course.ground.slabs for course in reference.courses])
        self._course_outlines = np.array([course.ground.outline for course in reference.courses])
        table = reference.table_of("angles", "speeds")
        if reference.moments is not None:
            table = np.concatenate([table, [reference.moments] * len(table)], axis=3)
        self.packed = Track(
            table=table,
            duration=float(reference.duration),
            cyclic=bool(reference.cyclic),
            clock=self.clock,
            rate=self.rate,
            gait=self.gait,
            slope_deg=patients.slope_deg,
            pace_error=self.pace_error,
        )

    @property
    def tempo(self) -> np.ndarray:
        """How many times faster than it was recorded the reference plays, before any free timing."""
        return self._patients.playback_rate * self._cadence_ratio

    @property
    def speed(self) -> np.ndarray:
        """The mean forward speed that is wanted now, in m/s."""
        if self.reference.courses:
            return self._course_velocities[self._course, 0]
        return self._patients.playback_rate * (self._eased_speed if self.reference.gaits else self.reference.speed)

    @property
    def climb(self) -> np.ndarray:
        """The mean speed at which a course rises, in m/s. It is 0 on the level, and on a slope."""
        return self._course_velocities[self._course, 2] if self.reference.courses else np.zeros(len(self.clock))

    @property
    def course_ends_s(self) -> np.ndarray:
        """The time from which each walker must be standing at the end of its course."""
        return self._course_times[self._course, 0]

    @property
    def slabs(self) -> np.ndarray:
        """The `Ground.slabs` of each walker's course."""
        return self._course_slabs[self._course]

    @property
    def outlines(self) -> np.ndarray:
        """The `Ground.outline` of each walker's ground."""
        return self._course_outlines[self._course] if self.reference.courses else np.zeros((len(self.clock), 0, 2))

    @property
    def _course(self) -> np.ndarray:
        return self.gait.astype(int)

    @property
    def asked_speed(self) -> np.ndarray:
        """The speed that the task asks for, and that `speed` is heading for, in m/s."""
        return self.speed if self.reference.courses else self._patients.playback_rate * self._demands.speed()

    def target(self, ahead: np.ndarray | float = 0.0) -> Frames:
        """Return the reference at each walker's tempo and size, `ahead` of its clock by some seconds."""
        patients = self._patients
        return self.reference.at(self.clock + ahead, self.tempo, self.gait, patients.length_scale, patients.slope_deg)

    def angles_ahead(self, seconds: np.ndarray | float) -> np.ndarray:
        """Return the joint angles that the reference will have after this long at the present cadence, in radians."""
        return self.reference.angles_at(self.clock + seconds * self._cadence_ratio, self.gait, self._patients.slope_deg)

    def reset(self, ids: np.ndarray, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Set these walkers' clocks for new episodes, which start in the reference's own state at those times.

        Returns:
            For each of `ids`: the `qpos` and the `qvel` to start in, and whether a foot is then on the floor.
        """
        self.clock[ids] = clock
        if self.reference.courses:
            self.gait[ids] = self._demands.course[ids]
            self.clock[ids] *= self._course_times[self._course[ids], 1] / self.reference.duration
            self.clock[ids] *= ~self._demands.from_rest[ids]
        self.pace_error[ids] = 0
        self._eased_speed[ids] = np.where(self._demands.from_rest, 0, self._demands.speed())[ids]
        self._choose_steps()
        self.rate[ids] = self.tempo[ids]
        stature, slope_deg = self._patients.length_scale[ids], self._patients.slope_deg[ids]
        start = self.reference.at(self.clock[ids], self.tempo[ids], self.gait[ids], stature, slope_deg)
        position = start.position if self.reference.courses else start.position * [0, 0, 1]
        qpos = np.hstack([position, start.orientation, start.angles])
        qvel = np.hstack([start.velocity, start.spin, start.speeds])
        return qpos, qvel, start.contacts.max(1) > 0.5

    def steer(self, seconds: float, read_velocity: Callable[[], np.ndarray]) -> None:
        """Move the wanted speed towards the one that is asked for, over this time, and choose the steps that suit it.

        `read_velocity` gives each pelvis's as the walker senses it, in m/s. A recorded reference has only one speed, so
        nothing changes.
        """
        if not self.reference.gaits:
            return
        speed = self._eased_speed
        greatest_change = ACCELERATION_M_S2 * seconds
        asked = self._demands.speed()
        eased = np.minimum(np.maximum(asked, speed - greatest_change), speed + greatest_change)
        if self.reference.closing_m_s and not asked.all():
            time_scale = np.sqrt(self.reference.size * self._patients.length_scale)
            closing = self.reference.closing_m_s * time_scale
            pelvis_speed = np.hypot(*read_velocity()[:, :2].T) / time_scale
            keeps_stepping = (asked == 0) & ~self._may_stand(pelvis_speed, seconds)
            eased = np.where(keeps_stepping, np.maximum(eased, closing), eased)
            eased[(asked == 0) & ~keeps_stepping & (eased <= closing)] = 0
        speed[:] = eased
        self._choose_steps()

    def _may_stand(self, pelvis_speed: np.ndarray, seconds: float) -> np.ndarray:
        """Return who is steady enough to stand: on both feet and nearly still, or standing and not upset."""
        steps = 2 * (self.clock / self.reference.duration - SETTING_OFF_PHASE)
        has_just_landed = steps % 1 < 2 * self.rate * seconds / self.reference.duration
        is_standing = self._eased_speed == 0
        return np.where(is_standing, pelvis_speed < UPSET_M_S, has_just_landed & (pelvis_speed < STILL_M_S))

    def _choose_steps(self) -> None:
        """Set the stride and the cadence that suit the wanted speed, and hold the clock of a walker who stands."""
        if not self.reference.gaits:
            return
        speed = self._eased_speed
        duration = self.reference.duration
        size = self.reference.size * self._patients.length_scale
        metronome = self._demands.cadence
        usual = np.maximum(usual_cadence(speed, size), self.reference.least_cadence / np.sqrt(size))
        cadence = np.where(metronome > 0, metronome / self._patients.playback_rate, usual)
        stride_m = speed * CADENCE_OF_1_HZ / cadence
        self._cadence_ratio[:] = cadence * duration / CADENCE_OF_1_HZ
        self.gait[:] = stride_m / GAITS_APART_M / size

        is_standing = speed == 0
        if is_standing.any():
            nearest_step = np.round(2 * (self.clock[is_standing] / duration - SETTING_OFF_PHASE))
            self.clock[is_standing] = (nearest_step / 2 + SETTING_OFF_PHASE) * duration

    def retime(self, joint_angles: np.ndarray, clock: np.ndarray) -> None:
        """With free timing, speed up the clock of a walker who leads the reference, and slow that of one who lags.

        Args:
            joint_angles: (walker, coordinate): the angles that each walker senses, in radians.
            clock: What its clock read when it had those angles.
        """
        if not self._free_timing:
            return
        laps = clock / self.reference.duration
        tempo = self._patients.length_scale**-0.5  # a taller patient steps more slowly
        angles = np.asfortranarray(joint_angles)
        lead_s = _leads(self.packed, laps, tempo, angles, self._driven)
        lead_s[self._demands.cadence != 0] = 0  # a metronome does not wait
        limit = ANY_SPEED_TIMING_LIMIT if self.reference.gaits else RECORDED_TIMING_LIMIT
        limit *= self.timing_freedom
        self.rate[:] = self.tempo * (1 + (TIMING_GAIN * lead_s).clip(-limit, limit))

    def note_speed_error(self, error: np.ndarray, seconds: float) -> None:
        """Blend into `pace_error` the error in forward speed, in m/s, of a step that lasted this long."""
        self.pace_error += (error - self.pace_error) * seconds / PACE_MEMORY_S

    def finished(self) -> np.ndarray | bool:
        """Return whether each walker has played a clip to its end, or plain False if the reference is a cycle."""
        if self.reference.cyclic:
            return False
        return self.clock >= (
            self._course_times[self._course, 1] if self.reference.courses else self.reference.duration
        )

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        return {
            "clock": self.clock,
            "rate": self.rate,
            "pace_error": self.pace_error,
            "gait": self.gait,
            "eased": self._eased_speed,
            "stepping": self._cadence_ratio,
        }


@compiled
def _leads(track: Track, laps: np.ndarray, tempo: np.ndarray, angles: np.ndarray, driven: np.ndarray) -> np.ndarray:
    """Return the seconds by which each walker leads the reference: the shift that best explains its angles' errors.

    `angles` is (walker, coordinate), and only its `driven` columns count. `laps` and `tempo` have an entry for each
    walker. One that has diverged has no lead.
    """
    table = track.table
    joints = angles.shape[1]
    leads = np.empty(len(laps))
    for row in range(len(laps)):
        at = locate(table, laps[row], track.cyclic, track.gait[row], track.slope_deg[row])
        error_along_motion = 0.0
        squared_speed = 1.0  # not 0, so that the lead stays small where the joints are still
        for joint in driven:
            speed = between(table, at, joints + joint) * tempo[row]
            error_along_motion += (angles[row, joint] - between(table, at, joint)) * speed
            squared_speed += speed * speed
        leads[row] = 0.0 if np.isnan(error_along_motion) else error_along_motion / squared_speed
    return leads
