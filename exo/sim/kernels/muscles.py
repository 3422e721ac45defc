"""The muscle kernel: paths, Hill-type muscles, static optimisation and activation, a block of bodies at a time.

Constants are float32, since one float64 in a loop halves its speed. `b` is always a body within the block.
"""

from functools import partial

import numpy as np
from numpy import float32 as f32

from exo.compiled import compiled
from exo.sim.kernels import layout as at
from exo.sim.kernels.layout import LANES, UNROLL, Anatomy

MEASURE, RECRUIT, CONTRACT = 1, 2, 4
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
SLACKNESS = f32(30)
"""Nm² of moment error that weigh as much as one unit of effort. It keeps an impossible demand well posed."""
CLIPPED_WEIGHT = f32(0.05)
"""How much a muscle at 0 or 1 counts in the Newton step, so that the step cannot overshoot it far."""
NEWTON_STEPS = 2

fused = partial(compiled, fastmath={"contract"})


@fused
def run_blocks(first: int, last: int, stages: int, anatomy: Anatomy, blocks: tuple, rows: tuple, step: float) -> None:
    """Run the chosen stages on blocks `first` to `last`. The arrays in `rows` have a row a body."""
    (muscles, joints, paths), (angles, speeds, wanted, torque, damping) = blocks, rows
    count = joints.shape[1]
    terms, hessian = np.empty((len(anatomy.term_joint), LANES), f32), np.empty((count * count, LANES), f32)
    scratch = np.empty(3 * LANES, f32)
    for block in range(first, last):
        start = block * LANES
        width = min(LANES, len(angles) - start)
        state, joint, path = muscles[block], joints[block], paths[block]
        if stages & MEASURE:
            for j in range(count):
                for b in range(width):
                    offset = angles[start + b, j] - anatomy.centre[j]
                    inside = min(max(offset, -anatomy.half_range[j]), anatomy.half_range[j])
                    joint[j, at.SCALED + b] = inside / anatomy.half_range[j]
                    joint[j, at.BEYOND + b] = offset - inside
                    joint[j, at.SPEED + b] = speeds[start + b, j]
            _evaluate_paths(anatomy, joint, terms, path, width)
            _measure_fibres(anatomy, state, joint, path, scratch, width, f32(step))
        if stages & RECRUIT:
            for j in range(count):
                for b in range(width):
                    joint[j, at.WANTED + b] = wanted[start + b, j]
            _static_optimisation(anatomy, (state, joint, path), hessian, scratch, width)
        if stages & CONTRACT:
            _contract(anatomy, state, joint, path, scratch, width, f32(step))
            for j in range(count):
                for b in range(width):
                    torque[start + b, j] = joint[j, at.TORQUE + b]
                    damping[start + b, j] = joint[j, at.DAMPING + b]


@fused
def _evaluate_paths(anatomy: Anatomy, joint: np.ndarray, terms: np.ndarray, path: np.ndarray, width: int) -> None:
    terms[0] = ONE
    for t in range(1, len(terms)):
        parent, j = anatomy.term_parent[t], anatomy.term_joint[t]
        for b in range(width):
            terms[t, b] = terms[parent, b] * joint[j, at.SCALED + b]
    index, weight = anatomy.row_term, anatomy.row_weight
    path[:] = ZERO
    for row in range(len(path)):
        for k in range(anatomy.row_start[row], anatomy.row_start[row + 1], UNROLL):
            t0, t1, t2, t3 = index[k], index[k + 1], index[k + 2], index[k + 3]
            w0, w1, w2, w3 = weight[k], weight[k + 1], weight[k + 2], weight[k + 3]
            for b in range(width):
                path[row, b] += w0 * terms[t0, b] + w1 * terms[t1, b] + w2 * terms[t2, b] + w3 * terms[t3, b]


@fused
def _measure_fibres(
    anatomy: Anatomy, state: np.ndarray, joint: np.ndarray, path: np.ndarray, speed: np.ndarray, width: int, step: f32
) -> None:
    for m in range(len(state)):
        speed[:LANES] = ZERO
        for slot in range(anatomy.slot_start[m], anatomy.slot_start[m + 1]):
            j, arm, length = anatomy.slot_joint[slot], path[len(state) + slot], path[m]
            for b in range(width):
                speed[b] -= arm[b] * joint[j, at.SPEED + b]
            for b in range(width):
                length[b] -= arm[b] * joint[j, at.BEYOND + b]  # past its fitted range a path goes straight on
        optimal, slack, shortest, longest, max_speed, passive, eccentric, compliance = anatomy.parameters[m]
        row = state[m]
        for b in range(width):
            row[at.FIBRE_LENGTH + b] = (path[m, b] - slack + row[at.SHORTENING + b] - row[at.STRETCH + b]) / optimal
        for b in range(width):
            x = row[at.FIBRE_LENGTH + b] - ONE
            far = min(max(x / (shortest - ONE), x / (longest - ONE)), ONE)
            row[at.FORCE_LENGTH + b] = ONE - TWO * far * far if far < HALF else TWO * (ONE - far) * (ONE - far)
            taut = max(x, ZERO) * TWO / (longest - ONE)
            row[at.PASSIVE + b] = passive * (HALF * taut * taut if taut < ONE else taut - HALF)
        if compliance:
            _share_speed_with_tendon(row, speed, width, step, compliance, optimal * max_speed, eccentric)
        for b in range(width):
            row[at.FIBRE_SPEED + b] = (speed[b] - row[at.STRETCH_RATE + b]) / optimal
        for b in range(width):
            v, active = row[at.FIBRE_SPEED + b] / max_speed, row[at.FORCE_LENGTH + b]
            shortening, lengthening = max(v + ONE, ZERO), max(ONE - v / (eccentric - ONE), ZERO)
            curve = shortening * shortening if v < ZERO else eccentric - lengthening * lengthening * (eccentric - ONE)
            row[at.GAIN + b] = active * curve
            row[at.SLOPE + b] = active * TWO * (shortening if v < ZERO else lengthening) / (optimal * max_speed)


@fused
def _share_speed_with_tendon(
    row: np.ndarray, speed: np.ndarray, width: int, step: f32, compliance: f32, fastest: f32, eccentric: f32
) -> None:
    """Find the stretch rate at which fibre and tendon end the step with one force.

    Each side of the force-velocity curve is a parabola, so this is exact. An estimate from the last step rings.
    """
    travel = step * fastest
    for b in range(width):
        held = compliance * row[at.ACTIVATION + b] * row[at.FORCE_LENGTH + b]
        pulled = row[at.STRETCH + b] + step * speed[b] - compliance * row[at.PASSIVE + b]
        excess = pulled + travel if pulled < held else travel + (held * eccentric - pulled) / (eccentric - ONE)
        w = TWO * excess / (travel + np.sqrt(travel * travel + TWO * TWO * held * max(excess, ZERO)))
        row[at.STRETCH_RATE + b] = speed[b] - fastest * (w - ONE if pulled < held else (ONE - w) * (eccentric - ONE))


@fused
def _static_optimisation(anatomy: Anatomy, block: tuple, hessian: np.ndarray, scratch: np.ndarray, width: int) -> None:
    """The least sum of squared excitations that makes the wanted moments (Crowninshield and Brand 1981).

    It is solved by Newton steps on the dual, from the last step's multipliers.
    """
    state, joint, path = block
    count, arms = len(joint), path[len(state) :]
    for j in range(count):
        for b in range(width):
            joint[j, at.UNMET + b] = joint[j, at.WANTED + b]
    for m in range(len(state)):
        for slot in range(anatomy.slot_start[m], anatomy.slot_start[m + 1]):
            j = anatomy.slot_joint[slot]
            for b in range(width):
                joint[j, at.UNMET + b] -= arms[slot, b] * state[m, at.STRENGTH + b] * state[m, at.PASSIVE + b]
    for newton_step in range(NEWTON_STEPS + 1):  # the last pass only reads the excitations
        hessian[:] = ZERO
        for j in range(count):
            hessian[j * count + j] = SLACKNESS
            for b in range(width):
                joint[j, at.RESIDUAL + b] = joint[j, at.UNMET + b] - SLACKNESS * joint[j, at.DUAL + b]
        for m in range(len(state)):
            first, last, row, ease = anatomy.slot_start[m], anatomy.slot_start[m + 1], state[m], anatomy.ease[m]
            scratch[:LANES] = ZERO
            for slot in range(first, last):
                j = anatomy.slot_joint[slot]
                for b in range(width):
                    scratch[b] += arms[slot, b] * joint[j, at.DUAL + b]
            for b in range(width):
                gain = row[at.STRENGTH + b] * row[at.GAIN + b]
                free = scratch[b] * gain * ease
                excitation = min(max(free, ZERO), ONE)
                row[at.EXCITATION + b] = excitation
                scratch[LANES + b] = excitation * gain
                scratch[2 * LANES + b] = gain * gain * ease * (ONE if excitation == free else CLIPPED_WEIGHT)
            if newton_step == NEWTON_STEPS:
                continue
            for slot in range(first, last):
                j = anatomy.slot_joint[slot]
                for b in range(width):
                    joint[j, at.RESIDUAL + b] -= arms[slot, b] * scratch[LANES + b]
                for other in range(slot, last):
                    cell = hessian[j * count + anatomy.slot_joint[other]]
                    for b in range(width):
                        cell[b] += arms[slot, b] * arms[other, b] * scratch[2 * LANES + b]
        if newton_step < NEWTON_STEPS:
            _add_newton_step(joint, hessian, scratch, width)


@fused
def _add_newton_step(joint: np.ndarray, hessian: np.ndarray, factor: np.ndarray, width: int) -> None:
    """Gaussian elimination on the upper triangle; the matrix is positive definite, so it needs no pivots."""
    count = len(joint)
    for j in range(count):
        for k in range(j + 1, count):
            for b in range(width):
                factor[b] = hessian[j * count + k, b] / hessian[j * count + j, b]
            source, target = joint[j], joint[k]
            for b in range(width):
                target[at.RESIDUAL + b] -= factor[b] * source[at.RESIDUAL + b]
            for c in range(k, count):
                source, target = hessian[j * count + c], hessian[k * count + c]
                for b in range(width):
                    target[b] -= factor[b] * source[b]
    for j in range(count - 1, -1, -1):
        target = joint[j]
        for k in range(j + 1, count):
            source = joint[k]
            for b in range(width):
                target[at.RESIDUAL + b] -= hessian[j * count + k, b] * source[at.RESIDUAL + b]
        for b in range(width):
            target[at.RESIDUAL + b] /= hessian[j * count + j, b]
            target[at.DUAL + b] += target[at.RESIDUAL + b]


@fused
def _contract(
    anatomy: Anatomy, state: np.ndarray, joint: np.ndarray, path: np.ndarray, slope: np.ndarray, width: int, step: f32
) -> None:
    """Advance activation and the tendon by a step, and sum the moments and their slope against joint speed."""
    joint[:, at.TORQUE : at.DAMPING + LANES] = ZERO
    for m in range(len(state)):
        row, compliance = state[m], anatomy.parameters[m, -1]
        for b in range(width):
            gap = row[at.EXCITATION + b] - row[at.ACTIVATION + b]
            moved = row[at.ACTIVATION + b] + max(gap, ZERO) * row[at.RISE + b] + min(gap, ZERO) * row[at.DECAY + b]
            row[at.ACTIVATION + b] = moved if moved > f32(1e-12) else ZERO  # denormals are slow
        for b in range(width):
            # Fibre and tendon carry one force: solved implicitly, with the fibre linear in its speed.
            activation, stretch = row[at.ACTIVATION + b], row[at.STRETCH + b]
            viscosity = activation * row[at.SLOPE + b]
            give = ONE / (ONE + viscosity * compliance / step)
            fibre = activation * row[at.GAIN + b] + row[at.PASSIVE + b]
            force = max((fibre + viscosity * (row[at.STRETCH_RATE + b] + stretch / step)) * give, ZERO)
            row[at.STRETCH + b] = compliance * force
            row[at.STRETCH_RATE + b] = (compliance * force - stretch) / step
            row[at.FORCE + b] = force * row[at.STRENGTH + b]
            slope[b] = viscosity * give * row[at.STRENGTH + b]
        for slot in range(anatomy.slot_start[m], anatomy.slot_start[m + 1]):
            target, arm = joint[anatomy.slot_joint[slot]], path[len(state) + slot]
            for b in range(width):
                target[at.TORQUE + b] += arm[b] * row[at.FORCE + b]
                target[at.DAMPING + b] += arm[b] * arm[b] * slope[b]
