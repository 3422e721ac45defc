"""The muscle kernel: paths, Hill-type muscles, static optimisation and activation, a block of bodies at a time.

`own` is where a muscle's fields start among the block's rows, and `joint` where a joint's do.
"""

import numpy as np

from exo.compiled import compiled, inlined
from exo.sim.kernels import layout as at
from exo.sim.kernels.lanes import WIDTH, Lanes, add, below, column, get, if_negative, put, root, scratch_rows
from exo.sim.kernels.layout import FIELDS, JOINT_FIELDS, UNROLL, Anatomy, MuscleArrays

MEASURE, RECRUIT, CONTRACT = 1, 2, 4
SLACKNESS = 30.0
"""Nm² of moment error that weigh as much as one unit of effort. It keeps an impossible demand well posed."""
CLIPPED_WEIGHT = 0.05
"""How much a muscle at 0 or 1 counts in the Newton step, so that the step cannot overshoot it far."""
NEWTON_STEPS = 2


@compiled
def run_stages(stages: int, muscles: MuscleArrays, angles: np.ndarray, speeds: np.ndarray, wanted: np.ndarray) -> None:
    """Some of a step, for every body. The arrays have a row a body."""
    scratch = scratch_rows(scratch_size(muscles))
    for block in range(len(muscles.state)):
        if stages & MEASURE:
            measure(muscles, block, angles, speeds, scratch)
        if stages & RECRUIT:
            recruit(muscles, block, wanted, scratch)
        if stages & CONTRACT:
            contract(muscles, block)


@inlined
def scratch_size(muscles: MuscleArrays) -> int:
    return max(len(muscles.anatomy.term_joint), muscles.joints.shape[1] ** 2 + 2 * muscles.state.shape[1])


@inlined
def measure(muscles: MuscleArrays, block: int, angles: np.ndarray, speeds: np.ndarray, scratch: np.ndarray) -> None:
    """Find what each muscle could do in this state of the joints."""
    anatomy, joints, start = muscles.anatomy, muscles.joints[block], block * WIDTH
    for j in range(len(joints)):
        put(joints, j * JOINT_FIELDS + at.SPEED, column(speeds, start, j))
        offset, half = column(angles, start, j) - anatomy.centre[j], anatomy.half_range[j]
        inside = min(max(offset, -half), half)
        put(joints, j * JOINT_FIELDS + at.SCALED, inside * (1 / half))
        put(joints, j * JOINT_FIELDS + at.BEYOND, offset - inside)
    _evaluate_paths(anatomy, joints, scratch, muscles.paths[block])
    _measure_fibres(anatomy, muscles.state[block], joints, muscles.paths[block], muscles.step)


@inlined
def _evaluate_paths(anatomy: Anatomy, joints: np.ndarray, terms: np.ndarray, paths: np.ndarray) -> None:
    put(terms, 0, 1)
    for t in range(1, len(anatomy.term_joint)):
        angle = get(joints, anatomy.term_joint[t] * JOINT_FIELDS + at.SCALED)
        put(terms, t, get(terms, anatomy.term_parent[t]) * angle)
    index, weight, one = anatomy.row_term, anatomy.row_weight, np.uint64(1)  # unsigned, an index needs no check
    for row in range(len(paths)):
        even = odd = get(terms, 0) * 0  # two sums, so that neither waits for the other
        k, end = np.uint64(anatomy.row_start[row]), np.uint64(anatomy.row_start[row + 1])
        while k < end:
            for _ in range(UNROLL // 2):
                even += get(terms, index[k]) * weight[k]
                odd += get(terms, index[k + one]) * weight[k + one]
                k += one + one
        put(paths, row, even + odd)


@inlined
def _measure_fibres(anatomy: Anatomy, state: np.ndarray, joints: np.ndarray, paths: np.ndarray, step: float) -> None:
    table, one = anatomy.parameters, np.float32(1)
    for m in range(len(state)):
        own, length = m * FIELDS, get(paths, m)
        speed = get(joints, at.SCALED) * 0
        for slot in range(anatomy.slot_start[m], anatomy.slot_start[m + 1]):
            joint, arm = anatomy.slot_joint[slot] * JOINT_FIELDS, get(paths, len(state) + slot)
            speed -= arm * get(joints, joint + at.SPEED)
            length -= arm * get(joints, joint + at.BEYOND)  # past its fitted range a path goes straight on
        put(paths, m, length)
        optimal, slack, shortest, longest, max_speed = table[m, 0], table[m, 1], table[m, 2], table[m, 3], table[m, 4]
        passive, eccentric, compliance = table[m, 5], table[m, 6], table[m, 7]
        fibre = (length - slack + get(state, own + at.SHORTENING) - get(state, own + at.STRETCH)) * (one / optimal)
        long = (fibre - 1) * (one / (longest - one))
        far, taut = min(max((fibre - 1) * (one / (shortest - one)), long), 1), max(long, 0) * 2
        active = if_negative(far - 0.5, 1 - far * far * 2, (1 - far) * (1 - far) * 2)
        put(state, own + at.FIBRE_LENGTH, fibre)
        put(state, own + at.FORCE_LENGTH, active)
        put(state, own + at.PASSIVE, if_negative(taut - 1, taut * taut * 0.5, taut - 0.5) * passive)
        if compliance:
            _share_speed_with_tendon(state, own, speed, step, compliance, optimal * max_speed, eccentric)
        fibre_speed = (speed - get(state, own + at.STRETCH_RATE)) * (one / optimal)
        v = fibre_speed * (one / max_speed)
        shortening, lengthening = max(v + 1, 0), max(1 - v * (one / (eccentric - one)), 0)
        curve = if_negative(v, shortening * shortening, eccentric - lengthening * lengthening * (eccentric - one))
        put(state, own + at.FIBRE_SPEED, fibre_speed)
        put(state, own + at.GAIN, active * curve)
        put(state, own + at.SLOPE, active * if_negative(v, shortening, lengthening) * (one / optimal / max_speed) * 2)


@inlined
def _share_speed_with_tendon(
    state: np.ndarray, own: int, speed: Lanes, step: float, compliance: float, fastest: float, eccentric: float
) -> None:
    """Find the stretch rate at which fibre and tendon end the step with one force.

    Each side of the force-velocity curve is a parabola, so this is exact. An estimate from the last step rings.
    """
    travel = step * fastest
    held = get(state, own + at.ACTIVATION) * get(state, own + at.FORCE_LENGTH) * compliance
    pulled = get(state, own + at.STRETCH) + speed * step - get(state, own + at.PASSIVE) * compliance
    excess = if_negative(pulled - held, pulled, (held * eccentric - pulled) / (eccentric - 1)) + travel
    w = excess * 2 / (root(held * max(excess, 0) * 4 + travel * travel) + travel)
    put(state, own + at.STRETCH_RATE, speed - if_negative(pulled - held, w - 1, (1 - w) * (eccentric - 1)) * fastest)


@inlined
def recruit(muscles: MuscleArrays, block: int, wanted: np.ndarray, scratch: np.ndarray) -> None:
    """The least sum of squared excitations that makes the wanted moments (Crowninshield and Brand 1981).

    It is solved by Newton steps on the dual, from the last step's multipliers.
    """
    anatomy, state, joints = muscles.anatomy, muscles.state[block], muscles.joints[block]
    count, arms, spans = len(joints), muscles.paths[block, len(state) :], anatomy.slot_joint
    forces, curvatures, hessian = scratch, scratch[len(state) :], scratch[2 * len(state) :]
    for j in range(count):
        put(joints, j * JOINT_FIELDS + at.WANTED, column(wanted, block * WIDTH, j))
    for newton_step in range(NEWTON_STEPS + 1):  # the last pass only reads the excitations
        for m in range(len(state)):
            own, strength = m * FIELDS, get(state, m * FIELDS + at.STRENGTH)
            gain = strength * get(state, own + at.GAIN)
            price = gain * 0
            for slot in range(anatomy.slot_start[m], anatomy.slot_start[m + 1]):
                price += get(arms, slot) * get(joints, spans[slot] * JOINT_FIELDS + at.DUAL)
            free = price * gain * anatomy.ease[m]
            excitation = min(max(free, 0), 1)
            put(state, own + at.EXCITATION, excitation)
            put(forces, m, excitation * gain + strength * get(state, own + at.PASSIVE))
            put(curvatures, m, gain * gain * anatomy.ease[m] * if_negative(min(free, 1 - free), CLIPPED_WEIGHT, 1))
        if newton_step == NEWTON_STEPS:
            break
        for j in range(count):
            unmet = get(joints, j * JOINT_FIELDS + at.WANTED) - get(joints, j * JOINT_FIELDS + at.DUAL) * SLACKNESS
            for k in range(j, anatomy.band_end[j]):
                cell, total = j * count + k, unmet * 0 + SLACKNESS * (j == k)
                for pair in range(anatomy.pair_start[cell], anatomy.pair_start[cell + 1]):
                    m, arm = anatomy.pairs[pair, 0], get(arms, anatomy.pairs[pair, 1])
                    total += arm * get(arms, anatomy.pairs[pair, 2]) * get(curvatures, m)
                    if k == j:
                        unmet -= arm * get(forces, m)
                put(hessian, cell, total)
            put(joints, j * JOINT_FIELDS + at.RESIDUAL, unmet)
        _add_newton_step(joints, hessian, anatomy.band_end)
    _add_reflexes(muscles, block)


@inlined
def _add_reflexes(muscles: MuscleArrays, block: int) -> None:
    """Spasticity adds to the excitations once they are chosen, so recruitment can neither foresee nor undo it."""
    anatomy, state, line = muscles.anatomy, muscles.state[block], muscles.reflex_line[block]
    table = muscles.reflexes[block]
    for r, m in enumerate(anatomy.reflex_muscle):
        own, newest, steps = m * FIELDS, r * line.shape[1], muscles.reflex_steps[r]
        speed = get(state, own + at.FIBRE_SPEED) + get(state, own + at.STRETCH_RATE) / anatomy.parameters[m, 0]
        for ago in range(steps, 0, -1):
            put(line, newest + ago, get(line, newest + ago - 1))
        put(line, newest, max(speed - get(table, 2 * r), 0) * get(table, 2 * r + 1))
        strength = get(state, own + at.STRENGTH)
        added = get(line, newest + steps) / max(strength, 1e-6) * below(1e-6, strength)
        put(state, own + at.EXCITATION, min(get(state, own + at.EXCITATION) + added, 1))


@inlined
def _add_newton_step(joints: np.ndarray, hessian: np.ndarray, band_end: np.ndarray) -> None:
    """Gaussian elimination on the upper triangle; the matrix is positive definite, so it needs no pivots."""
    count = len(joints)
    for j in range(count):
        inverse = 1 / get(hessian, j * count + j)
        put(hessian, j * count + j, inverse)
        for k in range(j + 1, band_end[j]):
            factor = 0 - get(hessian, j * count + k) * inverse
            add(joints, k * JOINT_FIELDS + at.RESIDUAL, factor * get(joints, j * JOINT_FIELDS + at.RESIDUAL))
            for c in range(k, band_end[j]):
                add(hessian, k * count + c, factor * get(hessian, j * count + c))
    for j in range(count - 1, -1, -1):
        change = get(joints, j * JOINT_FIELDS + at.RESIDUAL)
        for k in range(j + 1, band_end[j]):
            change -= get(hessian, j * count + k) * get(joints, k * JOINT_FIELDS + at.RESIDUAL)
        change *= get(hessian, j * count + j)
        put(joints, j * JOINT_FIELDS + at.RESIDUAL, change)
        add(joints, j * JOINT_FIELDS + at.DUAL, change)


@inlined
def contract(muscles: MuscleArrays, block: int) -> None:
    """Advance activation and the tendon by a step, and sum the moments and their slope against joint speed."""
    anatomy, state, joints, paths = muscles.anatomy, muscles.state[block], muscles.joints[block], muscles.paths[block]
    rate, start = np.float32(1 / muscles.step), block * WIDTH
    for j in range(len(joints)):
        put(joints, j * JOINT_FIELDS + at.TORQUE, 0)
        put(joints, j * JOINT_FIELDS + at.DAMPING, 0)
    for m in range(len(state)):
        own, compliance = m * FIELDS, anatomy.parameters[m, 7]
        activation = get(state, own + at.ACTIVATION)
        gap = get(state, own + at.EXCITATION) - activation
        activation += gap * if_negative(gap, get(state, own + at.DECAY), get(state, own + at.RISE))
        activation *= below(1e-12, activation)  # denormals are slow
        put(state, own + at.ACTIVATION, activation)
        viscosity = activation * get(state, own + at.SLOPE)
        force = activation * get(state, own + at.GAIN) + get(state, own + at.PASSIVE)
        if compliance:  # fibre and tendon carry one force: solved implicitly, with the fibre linear in its speed
            stretch, give = get(state, own + at.STRETCH), 1 / (viscosity * (compliance * rate) + 1)
            force = max((force + viscosity * (get(state, own + at.STRETCH_RATE) + stretch * rate)) * give, 0)
            viscosity *= give
            put(state, own + at.STRETCH, force * compliance)
            put(state, own + at.STRETCH_RATE, (force * compliance - stretch) * rate)
        force, slope = force * get(state, own + at.STRENGTH), viscosity * get(state, own + at.STRENGTH)
        put(state, own + at.FORCE, force)
        for slot in range(anatomy.slot_start[m], anatomy.slot_start[m + 1]):
            joint, arm = anatomy.slot_joint[slot] * JOINT_FIELDS, get(paths, len(state) + slot)
            add(joints, joint + at.TORQUE, arm * force)
            add(joints, joint + at.DAMPING, arm * arm * slope)
    for lane in range(min(WIDTH, len(muscles.torque) - start)):
        for j in range(len(joints)):
            muscles.torque[start + lane, j] = joints[j, at.TORQUE, lane]
            muscles.damping[start + lane, j] = joints[j, at.DAMPING, lane]
