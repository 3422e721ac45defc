"""The muscles of a batch of bodies."""

import numpy as np

from exo.body.body import Body
from exo.body.patients import Patient
from exo.sim.energy_prices import work_prices
from exo.sim.kernels import energy, layout
from exo.sim.kernels import muscles as kernel
from exo.sim.kernels.lanes import WIDTH, blocks_of, lane_zeros

RISE_S, DECAY_S = 0.01, 0.04
Values = np.ndarray | float
Past = tuple[np.ndarray, np.ndarray]
"""Copies of `packed.state` laid end to end, and the same of `kept`."""


class Muscles:
    """`drive` is `measure`, `recruit` and `contract` in one pass. Arrays have a row a body."""

    def __init__(self, body: Body, count: int, timestep: float, volume_weight: float = 0.0) -> None:
        self.body, self.count, self.timestep = body, count, timestep
        parameters = [body.parameter(name) for name in ("max_force", "optimal_length", "max_speed")]
        self.max_force, self.optimal_length, self.max_speed = np.array(parameters, np.float32)
        weights = (self.max_force * self.optimal_length) ** volume_weight
        self.anatomy = layout.pack_anatomy(body, weights / weights.mean())
        blocks, joints = blocks_of(count), len(body.coordinates)
        self._muscles = lane_zeros(blocks, len(body.muscles), layout.FIELDS)
        self._joints = lane_zeros(blocks, joints, layout.JOINT_FIELDS)
        self._paths = lane_zeros(blocks, len(self.anatomy.row_start) - 1)
        self._angles, self._speeds, self._wanted = np.zeros((3, count, joints))
        self.torque = np.zeros((count, joints))
        """The moments that the muscles make at the measured speeds, Nm."""
        self.damping = np.zeros((count, joints))
        """How much each moment falls for each rad/s more of its joint's speed."""
        own = self._muscles, self._joints, self._paths, self.torque, self.damping
        self.kept, self._spent, self._share = lane_zeros(blocks), lane_zeros(blocks), 1.0
        self.scale = np.ones(count)
        """Each body's moments, over those of `body`. A taller one keeps the paths, and has this in its forces."""
        self.tissues = np.tile(np.reshape([own.row for own in body.tissues], (-1, 5)), (count, 1, 1))
        self.reflexes = np.tile(
            np.reshape([(own.threshold, own.gain) for own in body.reflexes], (-1, 2)), (count, 1, 1)
        )
        """Each body's own, before its scale and any easing."""
        self._own_tissues = np.array([own.impairment for own in body.tissues], bool)
        steps = np.array([round(reflex.delay / timestep) for reflex in body.reflexes], int)
        self._reflex_line = lane_zeros(blocks, len(steps), steps.max(initial=0) + 1)
        findings = steps, self._reflex_line, lane_zeros(blocks, len(steps), 2), self.tissues.copy()
        self.packed = layout.MuscleArrays(
            self.anatomy, timestep, *own, work_prices(), self.kept, self._spent, *findings
        )
        self._pack_findings(np.arange(count))
        self.configure(np.arange(count), f0=1.0, activation_time=1.0, shortening=0.0)

    def configure(self, ids: np.ndarray, f0: Values, activation_time: Values, shortening: Values) -> None:
        """Set a model's impairments on these bodies."""
        self.write(layout.STRENGTH, ids, f0 * self.max_force * self.scale[ids, None])
        self.write(layout.SHORTENING, ids, shortening * self.optimal_length)
        self.write(layout.RISE, ids, -np.expm1(-self.timestep / (RISE_S * activation_time)))
        self.write(layout.DECAY, ids, -np.expm1(-self.timestep / (DECAY_S * activation_time)))

    def fit(self, ids: np.ndarray, patients: Patient) -> None:
        """Give these bodies their patients' sizes and findings, from a row for every body. Call `configure` next."""
        self.scale[ids] = patients.build[ids] * patients.stature[ids]
        self.kept[ids // WIDTH, ids % WIDTH] = self.scale[ids] * patients.nerves[ids]
        for table, own in ((self.tissues, patients.contractures), (self.reflexes, patients.reflexes)):
            table[ids, table.shape[1] - own.shape[1] :] = own[ids]
        self._pack_findings(ids)

    def ease(self, share: float) -> None:
        """Let only this share of a patient's reflexes and tissues act, in every body."""
        self._share = share
        self._pack_findings(np.arange(self.count))

    def reset(self, ids: np.ndarray) -> None:
        block, lane = np.divmod(ids, WIDTH)
        self._muscles[block, :, layout.ACTIVATION :, lane] = self._joints[block, :, layout.DUAL, lane] = 0
        self.torque[ids] = self.damping[ids] = self._spent[block, lane] = self._reflex_line[block, :, :, lane] = 0

    def read(self, field: int, past: np.ndarray | None = None) -> np.ndarray:
        """One field of `layout`, with a column a muscle: now, or in copies of `packed.state` laid end to end."""
        return self._by_body((self._muscles if past is None else past)[:, :, field])

    def write(self, field: int, ids: np.ndarray, values: Values) -> None:
        self._muscles[ids // WIDTH, :, field, ids % WIDTH] = values

    def effort(self) -> np.ndarray:
        """Mean squared activation."""
        activation = self._muscles[:, :, layout.ACTIVATION]
        return np.einsum("kmb,kmb->kb", activation, activation).ravel()[: self.count] / activation.shape[1]

    def spent(self) -> np.ndarray:
        """Watts by the `work` model, smoothed over the last physics steps."""
        return self._spent.ravel()[: self.count]

    def powers(self, past: Past | None = None) -> np.ndarray:
        """Each muscle's watts by that model, as in `read`."""
        return self._by_body(energy.muscle_powers(self.packed, *(past or (self._muscles, self.kept))))

    def bulk(self, past: Past | None = None) -> np.ndarray:
        """The f0 of a healthy muscle of each one's mass."""
        state, kept = past or (self._muscles, self.kept)
        return np.maximum(self.read(layout.STRENGTH, state), self._by_body(kept[:, None]) * self.max_force)

    def paths(self) -> tuple[np.ndarray, np.ndarray]:
        """Lengths (body, muscle) and moment arms (body, joint, muscle) as last measured."""
        rows, muscles = self._by_body(self._paths), len(self.body.muscles)
        arms = np.zeros((self.count, len(self.body.coordinates), muscles))
        owners = np.repeat(range(muscles), np.diff(self.anatomy.slot_start).astype(int))
        arms[:, self.anatomy.slot_joint, owners] = rows[:, muscles:]
        return rows[:, :muscles], arms

    def measure(self, angles: np.ndarray, speeds: np.ndarray) -> None:
        """Find what each muscle could do in this state of the joints."""
        self._angles[:], self._speeds[:] = angles, speeds
        self._run(kernel.MEASURE)

    def recruit(self, wanted: np.ndarray) -> None:
        """Static optimisation: move the excitations towards those that make the wanted moments with least effort."""
        self._wanted[:] = wanted
        self._run(kernel.RECRUIT)

    def contract(self) -> None:
        """Advance a step under the present excitations."""
        self._run(kernel.CONTRACT)

    def drive(self, angles: np.ndarray, speeds: np.ndarray, wanted: np.ndarray) -> None:
        self._angles[:], self._speeds[:], self._wanted[:] = angles, speeds, wanted
        self._run(kernel.MEASURE | kernel.RECRUIT | kernel.CONTRACT)

    def arrays(self) -> dict[str, np.ndarray]:
        own = {"muscles": self._muscles, "joints": self._joints, "torque": self.torque, "spent": self._spent}
        return own | ({"reflexes": self._reflex_line} if self.body.reflexes else {})

    def _pack_findings(self, ids: np.ndarray) -> None:
        tissues, reflexes, scale = self.tissues[ids], self.reflexes[ids], self.scale[ids, None]
        tissues[..., [0, 2]] *= (scale * np.where(self._own_tissues, self._share, 1))[..., None]
        reflexes[..., 1] *= scale * self._share * self.max_force[self.anatomy.reflex_muscle]
        self.packed.tissues[ids], self.packed.reflexes[ids // WIDTH, :, :, ids % WIDTH] = tissues, reflexes

    def _by_body(self, blocks: np.ndarray) -> np.ndarray:
        rows = blocks.transpose(0, 2, 1).copy().reshape(-1, len(self._muscles) * WIDTH, blocks.shape[1])
        return rows[:, : self.count].reshape(-1, blocks.shape[1])

    def _run(self, stages: int) -> None:
        kernel.run_stages(stages, self.packed, self._angles, self._speeds, self._wanted)
