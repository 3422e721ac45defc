"""What the walker is asked to do: follow a reference motion, as in DeepMimic (Peng et al. 2018)."""

import numpy as np

from exo.agents import Arrays
from exo.body.patients import Patient
from exo.envs.demands import Demands
from exo.envs.kernels import Track
from exo.motion.reference import GAITS_APART_M, Frames, Reference
from exo.motion.stepping import usual_cadence

PACE_MEMORY_S = 1.0
TIMING_GAIN, TIMING_LIMIT = 6.0, 0.5
"""With free timing, the reference speeds up by this much for each second that the walker leads it, within the limit."""
OWN_TIMING_LIMIT = 0.3
"""For a reference that already steps as people do at each speed."""
ACCELERATION_M_S2 = 0.7
SETTING_OFF_PHASE = 0.05
"""Where the cycle waits, on either leg, while the walker stands: just before a foot lifts."""


class MotionCommand:
    def __init__(self, reference: Reference, patients: Patient, demands: Demands, free_timing: bool) -> None:
        """`patients` holds live arrays."""
        self.reference, self._patients, self._demands, self._free_timing = reference, patients, demands, free_timing
        self.clock, self.pace_error, self.gait, self._eased = np.zeros((4, count := len(patients.tempo)))
        """Each body's time in the reference; its forward speed less the wanted one, over about the last stride; its
        place among the reference's gaits; and the speed that is asked for, reached at a person's acceleration."""
        self.rate, self._stepping = np.ones((2, count))
        """How fast its clock runs, and how much quicker than the reference's the steps are at its speed."""
        timing = float(reference.duration), bool(reference.cyclic), self.clock, self.rate
        self.packed = Track(reference.table_of("angles", "speeds"), *timing, self.gait, self.pace_error)

    @property
    def tempo(self) -> np.ndarray:
        return self._patients.tempo * self._stepping

    @property
    def speed(self) -> np.ndarray:
        """The mean that is wanted now."""
        return self._patients.tempo * (self._eased if self.reference.gaits else self.reference.speed)

    @property
    def asked_speed(self) -> np.ndarray:
        """What that is heading for."""
        return self._patients.tempo * self._demands.speed()

    def target(self, ahead: np.ndarray | float = 0.0) -> Frames:
        """The reference, played at each patient's tempo."""
        return self.reference.at(self.clock + ahead, self.tempo, self.gait, self._patients.stature)

    def angles_ahead(self, seconds: np.ndarray | float) -> np.ndarray:
        return self.reference.angles_at(self.clock + seconds * self._stepping, self.gait)

    def reset(self, ids: np.ndarray, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Gives the `qpos` and `qvel` to start in, and who is on the ground: reference state initialisation."""
        self.clock[ids], self.pace_error[ids] = clock, 0
        self._eased[ids] = (self._demands.speed() * ~self._demands.from_rest)[ids]
        self.steer(0.0)
        self.rate[ids] = self.tempo[ids]
        start = self.reference.at(self.clock[ids], self.tempo[ids], self.gait[ids], self._patients.stature[ids])
        qpos = np.hstack([start.position * [0, 0, 1], start.orientation, start.angles])
        qvel = np.hstack([start.velocity, start.spin, start.speeds])
        return qpos, qvel, start.contacts.max(1) > 0.5

    def steer(self, seconds: float) -> None:
        """Move towards the speed that is asked for, with the steps that suit it."""
        if not self.reference.gaits:
            return
        most, duration, metronome = ACCELERATION_M_S2 * seconds, self.reference.duration, self._demands.cadence
        self._eased[:] = np.minimum(np.maximum(self._demands.speed(), self._eased - most), self._eased + most)
        size = self.reference.size * self._patients.stature
        cadence = np.where(metronome > 0, metronome / self._patients.tempo, usual_cadence(self._eased, size))
        self._stepping[:], self.gait[:] = cadence * duration / 120, self._eased * 120 / cadence / GAITS_APART_M / size
        if (standing := self._eased == 0).any():
            steps = np.round(2 * (self.clock[standing] / duration - SETTING_OFF_PHASE))
            self.clock[standing] = (steps / 2 + SETTING_OFF_PHASE) * duration

    def retime(self, joint_angles: np.ndarray, clock: np.ndarray) -> None:
        """From the angles that the walker had at this time in the reference."""
        if self._free_timing:
            target = self.reference.at(clock, self._patients.stature**-0.5, self.gait)
            along = ((joint_angles - target.angles) * target.speeds).sum(1)
            lead = np.nan_to_num(along / ((target.speeds**2).sum(1) + 1)) * (self._demands.cadence == 0)
            limit = (OWN_TIMING_LIMIT if self.reference.gaits else TIMING_LIMIT) * self._demands.freedom
            self.rate[:] = self.tempo * (1 + np.clip(TIMING_GAIN * lead, -limit, limit))

    def note_speed_error(self, error: np.ndarray, seconds: float) -> None:
        self.pace_error += (error - self.pace_error) * seconds / PACE_MEMORY_S

    def finished(self) -> np.ndarray | bool:
        """Whether a clip has been played to its end."""
        return not self.reference.cyclic and self.clock >= self.reference.duration

    def arrays(self) -> Arrays:
        steering = {"gait": self.gait, "eased": self._eased, "stepping": self._stepping}
        return {"clock": self.clock, "rate": self.rate, "pace_error": self.pace_error} | steering
