"""Static optimisation: choose the excitations that make the wanted joint moments with the least effort.

After Crowninshield and Brand (1981), it minimises over excitations between 0 and 1

    Σ weight × excitation²  +  Σ (wanted moment − moment made)² / MOMENT_ERROR_PER_EFFORT.

There are far fewer joints than muscles, so it solves the dual problem, which has one Lagrange multiplier for each
joint. Given the multipliers, each muscle's best excitation is

    clip(its force at full activation × Σ moment arm × multiplier / weight, 0, 1).

Newton's method moves the multipliers until `MOMENT_ERROR_PER_EFFORT` × each is the moment that its joint still lacks.
It starts from the multipliers of the last physics step, so a couple of iterations keep up with a walk.

`lanes` explains blocks and rows, `anatomy` explains slots, and `layout` gives each field's unit. Throughout, `state` is
a block's (muscle, field, lane) and `joints` its (joint, field, lane). `muscle_row` and `joint_row` are the rows at
which one muscle's and one joint's fields start.
"""

import numpy as np

from exo.compiled import inlined
from exo.sim.kernels import layout
from exo.sim.kernels.anatomy import OPTIMAL_LENGTH
from exo.sim.kernels.lanes import WIDTH, add_to, gather, get, if_negative, is_below, put, zero_like
from exo.sim.kernels.layout import FIELDS, JOINT_FIELDS, REFLEX_FIELDS, MuscleArrays

MOMENT_ERROR_PER_EFFORT = 30.0
"""The squared moment error, in (Nm)², that costs as much as one unit of effort. It keeps any demand solvable."""
CLIPPED_WEIGHT = 0.05
"""How much a muscle that is clipped at 0 or 1 counts in the Hessian. At 0, a Newton step could overshoot it far."""
NEWTON_STEPS = 2
"""How many Newton iterations are made in each physics step."""
LEAST_STRENGTH_N = 1e-6
"""No reflex excites a muscle whose f0 is this or less."""


@inlined
def recruit(muscles: MuscleArrays, block: int, wanted: np.ndarray, scratch: np.ndarray) -> None:
    """Set the excitations of a block's muscles, which must just have been measured.

    Args:
        muscles: Gets each muscle's `layout.EXCITATION` and each joint's `layout.DUAL`.
        block: Which block of bodies to recruit.
        wanted: (body, joint) for the whole batch, the wanted moments in Nm.
        scratch: (row, lane), with at least 2 × muscles + joints² rows. It is overwritten.
    """
    anatomy = muscles.anatomy
    state = muscles.state[block]
    joints = muscles.joints[block]
    joint_count = len(joints)
    arms = muscles.paths[block, len(state) :]  # a row for each slot, in m
    forces = scratch  # a row for each muscle: its force at its present excitation, in N
    force_slopes = scratch[len(state) :]  # a row for each muscle: that force's slope against its `usefulness`
    hessian = scratch[2 * len(state) :]  # joint × joint rows, of which only the upper band is filled
    for joint in range(joint_count):
        put(joints, joint * JOINT_FIELDS + layout.WANTED, gather(wanted, block * WIDTH, joint))
    for iteration in range(NEWTON_STEPS + 1):
        # Find each muscle's best excitation at the present multipliers.
        for muscle in range(len(state)):
            muscle_row = muscle * FIELDS
            strength = get(state, muscle_row + layout.STRENGTH)
            full_force = strength * get(state, muscle_row + layout.GAIN)
            usefulness = zero_like(full_force)  # the effort that one newton of its force is worth
            for slot in range(anatomy.slot_start[muscle], anatomy.slot_start[muscle + 1]):
                usefulness += get(arms, slot) * get(joints, anatomy.slot_joint[slot] * JOINT_FIELDS + layout.DUAL)
            unclipped = usefulness * full_force * anatomy.inverse_weight[muscle]
            excitation = min(max(unclipped, 0), 1)
            put(state, muscle_row + layout.EXCITATION, excitation)
            put(forces, muscle, excitation * full_force + strength * get(state, muscle_row + layout.PASSIVE))
            slope = full_force * full_force * anatomy.inverse_weight[muscle]
            put(force_slopes, muscle, slope * if_negative(min(unclipped, 1 - unclipped), CLIPPED_WEIGHT, 1))
        if iteration == NEWTON_STEPS:
            break

        # Find the moment that each joint still lacks, and the Hessian: how the multipliers would change those moments.
        for joint in range(joint_count):
            joint_row = joint * JOINT_FIELDS
            wanted_moment = get(joints, joint_row + layout.WANTED)
            residual = wanted_moment - get(joints, joint_row + layout.DUAL) * MOMENT_ERROR_PER_EFFORT
            for other in range(joint, anatomy.band_end[joint]):
                cell = joint * joint_count + other
                entry = zero_like(residual) + (MOMENT_ERROR_PER_EFFORT if other == joint else 0.0)
                for pair in range(anatomy.pair_start[cell], anatomy.pair_start[cell + 1]):
                    spanning_muscle = anatomy.pairs[pair, 0]
                    arm = get(arms, anatomy.pairs[pair, 1])
                    other_arm = get(arms, anatomy.pairs[pair, 2])
                    entry += arm * other_arm * get(force_slopes, spanning_muscle)
                    if other == joint:  # the diagonal cell lists each of this joint's muscles once
                        residual -= arm * get(forces, spanning_muscle)
                put(hessian, cell, entry)
            put(joints, joint_row + layout.RESIDUAL, residual)
        _take_newton_step(joints, hessian, anatomy.band_end)
    _add_synergies(state, muscles.synergies, scratch)
    _add_reflexes(muscles, block)


@inlined
def _take_newton_step(joints: np.ndarray, hessian: np.ndarray, band_end: np.ndarray) -> None:
    """Solve `hessian × change = residual`, and add the change to the joints' multipliers.

    It is Gaussian elimination on the upper triangle, in place. The matrix is positive definite, so no rows are swapped.
    """
    count = len(joints)
    for pivot in range(count):
        reciprocal = 1 / get(hessian, pivot * count + pivot)
        put(hessian, pivot * count + pivot, reciprocal)
        for later in range(pivot + 1, band_end[pivot]):
            factor = 0 - get(hessian, pivot * count + later) * reciprocal
            pivot_residual = get(joints, pivot * JOINT_FIELDS + layout.RESIDUAL)
            add_to(joints, later * JOINT_FIELDS + layout.RESIDUAL, factor * pivot_residual)
            for column in range(later, band_end[pivot]):
                add_to(hessian, later * count + column, factor * get(hessian, pivot * count + column))
    for joint in range(count - 1, -1, -1):  # back substitution
        change = get(joints, joint * JOINT_FIELDS + layout.RESIDUAL)
        for later in range(joint + 1, band_end[joint]):
            change -= get(hessian, joint * count + later) * get(joints, later * JOINT_FIELDS + layout.RESIDUAL)
        change *= get(hessian, joint * count + joint)
        put(joints, joint * JOINT_FIELDS + layout.RESIDUAL, change)
        add_to(joints, joint * JOINT_FIELDS + layout.DUAL, change)


@inlined
def _add_synergies(state: np.ndarray, synergies: np.ndarray, means: np.ndarray) -> None:
    """Spread each poorly controlled group's excitation to its partners. `means` is scratch, with a row a synergy."""
    for synergy in range(len(synergies)):
        put(means, synergy, 0)
        for muscle in range(len(state)):
            add_to(means, synergy, get(state, muscle * FIELDS + layout.EXCITATION) * synergies[synergy, 0, muscle])
    for synergy in range(len(synergies)):
        for muscle in range(len(state)):
            row = muscle * FIELDS + layout.EXCITATION
            put(state, row, min(get(state, row) + get(means, synergy) * synergies[synergy, 1, muscle], 1))


@inlined
def _add_reflexes(muscles: MuscleArrays, block: int) -> None:
    """Add spasticity: a muscle that lengthens faster than a threshold is excited in proportion, after a delay.

    It adds to the excitations once they are chosen, so recruitment can neither foresee nor undo it.
    """
    anatomy = muscles.anatomy
    state = muscles.state[block]
    history = muscles.reflex_history[block]
    reflexes = muscles.reflexes[block]
    for reflex, muscle in enumerate(anatomy.reflex_muscle):
        muscle_row = muscle * FIELDS
        reflex_row = reflex * REFLEX_FIELDS
        newest_row = reflex * history.shape[1]
        delay = muscles.reflex_delay[reflex]
        fibre_speed = get(state, muscle_row + layout.FIBRE_SPEED)
        tendon_speed = get(state, muscle_row + layout.STRETCH_RATE) / anatomy.parameters[muscle, OPTIMAL_LENGTH]
        speed = fibre_speed + tendon_speed  # in optimal lengths a second
        for steps_ago in range(delay, 0, -1):
            put(history, newest_row + steps_ago, get(history, newest_row + steps_ago - 1))
        excess_speed = max(speed - get(reflexes, reflex_row + layout.REFLEX_THRESHOLD), 0)
        put(history, newest_row, excess_speed * get(reflexes, reflex_row + layout.REFLEX_GAIN))
        strength = get(state, muscle_row + layout.STRENGTH)
        arriving_force = get(history, newest_row + delay)
        added = arriving_force / max(strength, LEAST_STRENGTH_N) * is_below(LEAST_STRENGTH_N, strength)
        put(state, muscle_row + layout.EXCITATION, min(get(state, muscle_row + layout.EXCITATION) + added, 1))
