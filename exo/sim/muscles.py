"""The muscles of a batch of bodies, as Python sees them.

`Muscles` owns the arrays on which the compiled muscle kernels work. Those arrays hold the bodies in blocks, as
`exo.sim.kernels.lanes` explains, and its methods convert to and from ordinary arrays with a row for each body.
Throughout, `ids` is an array of the indices of some of the bodies, and f0 is a muscle's maximum isometric force.
"""

import numpy as np

from exo.body.body import GROUPS, Body
from exo.body.patients import Patient
from exo.sim.energy_prices import work_prices
from exo.sim.kernels import energy, layout
from exo.sim.kernels import muscles as kernel
from exo.sim.kernels.anatomy import pack_anatomy
from exo.sim.kernels.lanes import WIDTH, blocks_of, lane_zeros

RISE_S = 0.01
"""The time constant with which a healthy muscle's activation rises."""
DECAY_S = 0.04
"""The time constant with which it falls."""
Values = np.ndarray | float
"""Anything that broadcasts to (len(ids), muscle)."""
History = tuple[np.ndarray, np.ndarray]
"""Copies of `Muscles.packed.state` from several moments, joined along their first axis, and the same of `kept`."""


class Muscles:
    """The Hill-type muscles of `count` bodies that share one anatomy, but may each have their own impairments.

    A physics step is `measure`, `recruit` and `contract`, in that order, or `drive` for all three. The muscles start
    healthy and relaxed.

    Args:
        body: The anatomy.
        count: How many bodies there are.
        timestep: The length of a physics step, in s.
        volume_weight: Recruitment weighs each muscle's effort by its volume to this power.
    """

    def __init__(self, body: Body, count: int, timestep: float, volume_weight: float = 0.0) -> None:
        self.body = body
        self.count = count
        self.timestep = timestep
        self.max_force = body.parameter("max_force").astype(np.float32)
        """(muscle,): each healthy muscle's f0, in N."""
        self.optimal_length = body.parameter("optimal_length").astype(np.float32)
        """(muscle,): each fibre's optimal length, in m."""
        self.max_speed = body.parameter("max_speed").astype(np.float32)
        """(muscle,): each fibre's greatest shortening speed, in optimal lengths a second."""
        effort_weights = (self.max_force * self.optimal_length) ** volume_weight
        self.anatomy = pack_anatomy(body, effort_weights / effort_weights.mean())
        """What all the bodies share, as the kernels take it."""

        blocks = blocks_of(count)
        joint_count = len(body.coordinates)
        self.torque = np.zeros((count, joint_count))
        """(body, joint): the moments that the muscles make at the measured speeds, in Nm."""
        self.damping = np.zeros((count, joint_count))
        """(body, joint): how much each moment falls for each rad/s more of its joint's speed, in Nm s/rad."""
        self.scale = np.ones(count)
        """(body,): what each body's size multiplies its moments by.

        A taller body keeps the paths of `body`, so all of this factor is in its muscles' forces.
        """
        self.kept = lane_zeros(blocks)
        """(block, lane): a muscle's mass is at least that of one with this multiple of its healthy f0.

        It is `scale` if weakness comes from the nerves and leaves the mass alone, and 0 if the muscles waste away.
        """
        tissues = np.reshape([tissue.row for tissue in body.tissues], (-1, layout.TISSUE_COLUMNS))
        self.tissues = np.tile(tissues, (count, 1, 1))
        """(body, tissue, `layout.TISSUE_COLUMNS`): each body's passive tissues, before `scale` and `ease` act."""
        reflexes = np.reshape([(reflex.threshold, reflex.gain) for reflex in body.reflexes], (-1, layout.REFLEX_FIELDS))
        self.reflexes = np.tile(reflexes, (count, 1, 1))
        """(body, reflex, 2): each spastic reflex's threshold and gain, before `scale` and `ease` act."""
        self._tissue_is_impairment = np.array([tissue.impairment for tissue in body.tissues], bool)
        self._findings_share = 1.0

        reflex_delay = np.array([round(reflex.delay / timestep) for reflex in body.reflexes], int)
        self.packed = layout.MuscleArrays(
            anatomy=self.anatomy,
            timestep=timestep,
            state=lane_zeros(blocks, len(body.muscles), layout.FIELDS),
            joints=lane_zeros(blocks, joint_count, layout.JOINT_FIELDS),
            paths=lane_zeros(blocks, len(self.anatomy.polynomial_start) - 1),
            torque=self.torque,
            damping=self.damping,
            prices=work_prices(body.energy),
            mass_floor=self.kept,
            smoothed_power=lane_zeros(blocks),
            reflex_delay=reflex_delay,
            reflex_history=lane_zeros(blocks, len(body.reflexes), reflex_delay.max(initial=0) + 1),
            reflexes=lane_zeros(blocks, len(body.reflexes), layout.REFLEX_FIELDS),
            synergies=_synergy_table(body, 1),
            tissues=self.tissues.copy(),
        )
        """All the arrays on which the kernels work, in place."""
        self.scratch = kernel.workspace(self.packed)
        """Scratch space for those kernels, on one thread."""
        # The kernel's inputs are copied into these, so that it is compiled for one type of array alone.
        self._angles = np.zeros((count, joint_count))
        self._speeds = np.zeros((count, joint_count))
        self._wanted = np.zeros((count, joint_count))
        self._pack_findings(np.arange(count))
        self.configure(np.arange(count), f0=1.0, activation_time=1.0, shortening=0.0)

    def configure(self, ids: np.ndarray, f0: Values, activation_time: Values, shortening: Values) -> None:
        """Set the impairments of these bodies' muscles.

        Args:
            ids: Which bodies.
            f0: Each muscle's strength, as a multiple of the healthy one.
            activation_time: What multiplies its time constants, `RISE_S` and `DECAY_S`.
            shortening: How much a contracture has shortened it, in optimal lengths.
        """
        self.write(layout.STRENGTH, ids, f0 * self.max_force * self.scale[ids, None])
        self.write(layout.SHORTENING, ids, shortening * self.optimal_length)
        self.write(layout.RISE, ids, -np.expm1(-self.timestep / (RISE_S * activation_time)))
        self.write(layout.DECAY, ids, -np.expm1(-self.timestep / (DECAY_S * activation_time)))

    def fit(self, ids: np.ndarray, patients: Patient) -> None:
        """Give these bodies their patients' sizes, contractures and reflexes. Call `configure` next.

        Args:
            ids: Which bodies.
            patients: A row for every body of the batch. A patient's contractures and reflexes replace the last ones
                of the anatomy.
        """
        block, lane = np.divmod(ids, WIDTH)
        self.scale[ids] = patients.force_scale[ids] * patients.length_scale[ids]
        self.kept[block, lane] = self.scale[ids] * patients.keeps_muscle_mass[ids]
        first_contracture = self.tissues.shape[1] - patients.contractures.shape[1]
        self.tissues[ids, first_contracture:] = patients.contractures[ids]
        first_reflex = self.reflexes.shape[1] - patients.reflexes.shape[1]
        self.reflexes[ids, first_reflex:] = patients.reflexes[ids]
        self._pack_findings(ids)

    def ease(self, share: float) -> None:
        """Let only this share, from 0 to 1, of the reflexes, synergies and impaired tissues act, in every body."""
        self._findings_share = share
        self.packed.synergies[:] = _synergy_table(self.body, share)
        self._pack_findings(np.arange(self.count))

    def reset(self, ids: np.ndarray) -> None:
        """Relax these bodies' muscles and forget their past. Their impairments stay."""
        block, lane = np.divmod(ids, WIDTH)
        self.packed.state[block, :, layout.ACTIVATION :, lane] = 0
        self.packed.joints[block, :, layout.DUAL, lane] = 0
        self.packed.smoothed_power[block, lane] = 0
        self.packed.reflex_history[block, :, :, lane] = 0
        self.torque[ids] = 0
        self.damping[ids] = 0

    def read(self, field: int, states: np.ndarray | None = None) -> np.ndarray:
        """Return a copy of one field of every muscle.

        Args:
            field: One of a muscle's fields in `layout`, such as `layout.ACTIVATION`.
            states: Copies of `packed.state` from several moments, joined along their first axis, to read instead.

        Returns:
            (body, muscle), or (moment × body, muscle) for such copies.
        """
        if states is None:
            states = self.packed.state
        return self._by_body(states[:, :, field])

    def write(self, field: int, ids: np.ndarray, values: Values) -> None:
        """Set one of a muscle's fields in `layout`, for every muscle of these bodies."""
        block, lane = np.divmod(ids, WIDTH)
        self.packed.state[block, :, field, lane] = values

    def effort(self) -> np.ndarray:
        """Return each body's squared activation, averaged over its muscles, with the shape (body,)."""
        activation = self.packed.state[:, :, layout.ACTIVATION]
        sum_of_squares = np.einsum("kmb,kmb->kb", activation, activation)  # over muscles, for each block and lane
        return sum_of_squares.ravel()[: self.count] / activation.shape[1]

    def spent(self) -> np.ndarray:
        """Return the power of each body's muscles by the `work` energy model, smoothed over time: (body,), in W."""
        return self.packed.smoothed_power.ravel()[: self.count]

    def powers(self, history: History | None = None) -> np.ndarray:
        """Return each muscle's power by the `work` energy model, in W, at present or in a history.

        The shape is as in `read`.
        """
        states, mass_floors = history or (self.packed.state, self.kept)
        return self._by_body(energy.muscle_powers(self.packed, states, mass_floors))

    def f0_by_mass(self, history: History | None = None) -> np.ndarray:
        """Return the f0 that each muscle would have if it were healthy at its own mass, in N.

        That is more than its real f0 where weakness comes from the nerves. The shape is as in `read`.
        """
        states, mass_floors = history or (self.packed.state, self.kept)
        least_f0 = self._by_body(mass_floors[:, None]) * self.max_force
        return np.maximum(self.read(layout.STRENGTH, states), least_f0)

    def paths(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the muscles' paths as they were last measured.

        Returns:
            Each muscle's length with its tendon, (body, muscle), and its moment arms, (body, joint, muscle), in m.
        """
        muscle_count = len(self.body.muscles)
        lengths_then_arms = self._by_body(self.packed.paths)
        slot_muscle = np.repeat(range(muscle_count), np.diff(self.anatomy.slot_start).astype(int))
        arms = np.zeros((self.count, len(self.body.coordinates), muscle_count))
        arms[:, self.anatomy.slot_joint, slot_muscle] = lengths_then_arms[:, muscle_count:]
        return lengths_then_arms[:, :muscle_count], arms

    def measure(self, angles: np.ndarray, speeds: np.ndarray) -> None:
        """Find each muscle's path and the force that it could make. Both arrays are (body, joint), in rad and rad/s."""
        self._angles[:] = angles
        self._speeds[:] = speeds
        self._run(kernel.MEASURE)

    def recruit(self, wanted: np.ndarray) -> None:
        """Move the excitations towards those that make the `wanted` moments, (body, joint) in Nm, with least effort."""
        self._wanted[:] = wanted
        self._run(kernel.RECRUIT)

    def contract(self) -> None:
        """Advance the muscles by a step under their present excitations, and set `torque` and `damping`."""
        self._run(kernel.CONTRACT)

    def drive(self, angles: np.ndarray, speeds: np.ndarray, wanted: np.ndarray) -> None:
        """Do `measure`, `recruit` and `contract` in one pass, with the same arguments as those take."""
        self._angles[:] = angles
        self._speeds[:] = speeds
        self._wanted[:] = wanted
        self._run(kernel.MEASURE | kernel.RECRUIT | kernel.CONTRACT)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that a checkpoint must hold, by their stored names. Writing to them restores the state."""
        arrays = {
            "muscles": self.packed.state,
            "joints": self.packed.joints,
            "torque": self.torque,
            "spent": self.packed.smoothed_power,
        }
        if self.body.reflexes:
            arrays["reflexes"] = self.packed.reflex_history
        return arrays

    def _pack_findings(self, ids: np.ndarray) -> None:
        """Hand these bodies' tissues and reflexes to the kernels, scaled by their size and by the share that acts."""
        scale = self.scale[ids, None]
        tissue_scale = scale * np.where(self._tissue_is_impairment, self._findings_share, 1)
        tissues = self.tissues[ids]
        tissues[..., [layout.TISSUE_MOMENT, layout.TISSUE_STIFFNESS]] *= tissue_scale[..., None]
        self.packed.tissues[ids] = tissues

        reflexes = self.reflexes[ids]
        reflexes[..., layout.REFLEX_GAIN] *= scale * self._findings_share * self.max_force[self.anatomy.reflex_muscle]
        block, lane = np.divmod(ids, WIDTH)
        self.packed.reflexes[block, :, :, lane] = reflexes

    def _by_body(self, blocks: np.ndarray) -> np.ndarray:
        """Turn (moment × block, column, lane) into (moment × body, column), without the last block's spare lanes."""
        columns = blocks.shape[1]
        lanes_per_moment = len(self.packed.state) * WIDTH
        by_moment = blocks.transpose(0, 2, 1).copy().reshape(-1, lanes_per_moment, columns)
        return by_moment[:, : self.count].reshape(-1, columns)

    def _run(self, stages: int) -> None:
        kernel.run_stages(stages, self.packed, self._angles, self._speeds, self._wanted, self.scratch)


def _synergy_table(body: Body, share: float) -> np.ndarray:
    """Return `MuscleArrays.synergies` for a body, with this share of each synergy's gain."""
    table = np.zeros((len(body.synergies), 2, len(body.muscles)), np.float32)
    for rows, synergy in zip(table, body.synergies, strict=True):
        moments = body.tested_moments[GROUPS.index(synergy.group)]
        rows[0] = moments / (moments.sum() or 1)
        rows[1] = [share * synergy.gain * any(group in synergy.partners for group in own) for own in body.tested_groups]
    return table
