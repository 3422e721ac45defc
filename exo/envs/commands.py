"""What the walker is asked to do: follow a reference motion, as in DeepMimic (Peng et al. 2018)."""

import numpy as np

from exo.agents import Arrays
from exo.envs.kernels import Track
from exo.motion.reference import Frames, Reference

PACE_MEMORY_S = 1.0
TIMING_GAIN, TIMING_LIMIT = 6.0, 0.5
"""With free timing, the reference speeds up by this much for each second that the walker leads it, within the limit."""


class MotionCommand:
    def __init__(self, reference: Reference, tempo: np.ndarray, free_timing: bool) -> None:
        """`tempo` is the patients' own live array."""
        self.reference, self._tempo, self._free_timing = reference, tempo, free_timing
        self.clock, self.rate = np.zeros(len(tempo)), np.ones(len(tempo))
        """Each body's time in the reference, and how fast that runs."""
        self.pace_error = np.zeros(len(tempo))
        """Forward speed less the reference's, averaged over about the last stride."""
        table = np.ascontiguousarray(np.hstack([reference.frames.angles, reference.frames.speeds]))
        self.packed = Track(table, float(reference.duration), bool(reference.cyclic), self.clock, self.rate)

    def target(self, ahead: np.ndarray | float = 0.0) -> Frames:
        """The reference, played at each patient's tempo."""
        return self.reference.at(self.clock + ahead, self._tempo)

    def reset(self, ids: np.ndarray, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Gives the `qpos` and `qvel` to start in, and who is on the ground: reference state initialisation."""
        self.clock[ids], self.rate[ids], self.pace_error[ids] = clock, self._tempo[ids], 0
        start = self.reference.at(clock, self._tempo[ids])
        qpos = np.hstack([start.position * [0, 0, 1], start.orientation, start.angles])
        qvel = np.hstack([start.velocity, start.spin, start.speeds])
        return qpos, qvel, start.contacts.max(1) > 0.5

    def retime(self, joint_angles: np.ndarray) -> None:
        if self._free_timing:
            target = self.reference.at(self.clock)
            along = ((joint_angles - target.angles) * target.speeds).sum(1)
            lead = np.nan_to_num(along / ((target.speeds**2).sum(1) + 1))
            self.rate[:] = self._tempo * (1 + np.clip(TIMING_GAIN * lead, -TIMING_LIMIT, TIMING_LIMIT))

    def note_speed_error(self, error: np.ndarray, seconds: float) -> None:
        self.pace_error += (error - self.pace_error) * seconds / PACE_MEMORY_S

    def finished(self) -> np.ndarray | bool:
        """Whether a clip has been played to its end."""
        return not self.reference.cyclic and self.clock >= self.reference.duration

    def arrays(self) -> Arrays:
        return {"clock": self.clock, "rate": self.rate, "pace_error": self.pace_error}
