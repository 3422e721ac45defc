"""The muscle kernel: Hill-type muscles with MuJoCo's curves, for a block of bodies at a time.

A muscle is a fibre in series with a tendon, which may be elastic. With f0 for its maximum isometric force,

    force = f0 × (activation × force_length(length) × force_velocity(speed) + passive(length)).

A physics step has three stages:

1. `measure` finds each muscle's length, moment arms and speed, and so the force that it could make.
2. `recruitment.recruit` chooses the excitations.
3. `contract` moves the activations towards them, and sums the forces into joint moments.

`lanes` explains blocks and rows, `anatomy` explains terms and slots, and `layout` gives each field's unit. Throughout,
`state` is a block's (muscle, field, lane), `joints` its (joint, field, lane) and `paths` its (polynomial, lane).
`muscle_row` and `joint_row` are the rows at which one muscle's and one joint's fields start.
"""

import numpy as np

from exo.compiled import compiled, inlined, optimise_for_size
from exo.sim.kernels import layout
from exo.sim.kernels.anatomy import (
    ECCENTRIC_FORCE,
    LONGEST,
    MAX_SPEED,
    OPTIMAL_LENGTH,
    PASSIVE_FORCE,
    SHORTEST,
    SLACK_LENGTH,
    TENDON_STRETCH,
    UNROLL,
    Anatomy,
)
from exo.sim.kernels.lanes import (
    WIDTH,
    Lanes,
    add_to,
    gather,
    get,
    if_negative,
    is_below,
    lane_zeros,
    put,
    sqrt,
    zero_like,
)
from exo.sim.kernels.layout import FIELDS, JOINT_FIELDS, MuscleArrays
from exo.sim.kernels.recruitment import recruit

MEASURE = 1
"""The flag that makes `run_stages` measure the muscles."""
RECRUIT = 2
"""The flag that makes it choose the excitations."""
CONTRACT = 4
"""The flag that makes it advance the muscles by a step."""
LEAST_ACTIVATION = 1e-12
"""An activation that decays below this is set to 0, because arithmetic on denormal numbers is slow."""


def workspace(muscles: MuscleArrays) -> np.ndarray:
    """Return new scratch space, of shape (row, lane), that is enough both for `measure` and for `recruit`."""
    for_measuring = len(muscles.anatomy.term_joint)
    for_recruiting = muscles.joints.shape[1] ** 2 + 2 * muscles.state.shape[1]
    return lane_zeros(max(for_measuring, for_recruiting))


@compiled
def run_stages(
    stages: int, muscles: MuscleArrays, angles: np.ndarray, speeds: np.ndarray, wanted: np.ndarray, scratch: np.ndarray
) -> None:
    """Run some of a step's three stages, for every body.

    Args:
        stages: Any of `MEASURE`, `RECRUIT` and `CONTRACT`, joined by `|`.
        muscles: The arrays to work on, in place.
        angles: (body, joint), in rad. Only measuring reads it.
        speeds: (body, joint), in rad/s. Only measuring reads it.
        wanted: (body, joint), the wanted moments in Nm. Only recruiting reads it.
        scratch: From `workspace`. It is overwritten.
    """
    optimise_for_size()
    for block in range(len(muscles.state)):
        if stages & MEASURE:
            measure(muscles, block, angles, speeds, scratch)
        if stages & RECRUIT:
            recruit(muscles, block, wanted, scratch)
        if stages & CONTRACT:
            contract(muscles, block)


@inlined
def measure(muscles: MuscleArrays, block: int, angles: np.ndarray, speeds: np.ndarray, scratch: np.ndarray) -> None:
    """Find the paths of a block's muscles, and the force that each could make, in this state of the joints.

    Args:
        muscles: Gets the paths, and the fields from `layout.STRETCH_RATE` to `layout.GAIN_SLOPE`.
        block: Which block of bodies to measure.
        angles: (body, joint) for the whole batch, in rad.
        speeds: (body, joint) for the whole batch, in rad/s.
        scratch: (row, lane), with a row for each of the anatomy's terms. It is overwritten.
    """
    anatomy = muscles.anatomy
    joints = muscles.joints[block]
    first_body = block * WIDTH
    for joint in range(len(joints)):
        joint_row = joint * JOINT_FIELDS
        put(joints, joint_row + layout.SPEED, gather(speeds, first_body, joint))
        from_centre = gather(angles, first_body, joint) - anatomy.range_centre[joint]
        half_range = anatomy.half_range[joint]
        clipped = min(max(from_centre, -half_range), half_range)
        put(joints, joint_row + layout.SCALED_ANGLE, clipped * (1 / half_range))
        put(joints, joint_row + layout.EXCESS_ANGLE, from_centre - clipped)
    _evaluate_paths(anatomy, joints, scratch, muscles.paths[block])
    _measure_fibres(anatomy, muscles.state[block], joints, muscles.paths[block], muscles.timestep)


@inlined
def _evaluate_paths(anatomy: Anatomy, joints: np.ndarray, terms: np.ndarray, paths: np.ndarray) -> None:
    """Fill `terms` from the joints' scaled angles, and then `paths` with each polynomial's value, in m."""
    put(terms, 0, 1)
    for term in range(1, len(anatomy.term_joint)):
        angle = get(joints, anatomy.term_joint[term] * JOINT_FIELDS + layout.SCALED_ANGLE)
        put(terms, term, get(terms, anatomy.term_parent[term]) * angle)
    entry_term = anatomy.entry_term
    coefficient = anatomy.entry_coefficient
    one = np.uint64(1)  # an unsigned index saves Numba's test for a negative one
    for polynomial in range(len(paths)):
        even_sum = odd_sum = zero_like(get(terms, 0))  # two sums, so that neither addition waits for the other
        entry = np.uint64(anatomy.polynomial_start[polynomial])
        end = np.uint64(anatomy.polynomial_start[polynomial + 1])
        while entry < end:
            for _ in range(UNROLL // 2):
                even_sum += get(terms, entry_term[entry]) * coefficient[entry]
                odd_sum += get(terms, entry_term[entry + one]) * coefficient[entry + one]
                entry += one + one
        put(paths, polynomial, even_sum + odd_sum)


@inlined
def _measure_fibres(
    anatomy: Anatomy, state: np.ndarray, joints: np.ndarray, paths: np.ndarray, timestep: float
) -> None:
    """Find each fibre's length and speed from its path, and evaluate the muscle's three curves there."""
    parameters = anatomy.parameters
    one = np.float32(1)  # a plain 1 would make the divisions double precision
    for muscle in range(len(state)):
        muscle_row = muscle * FIELDS

        # The whole path's length in m, and its lengthening speed in m/s.
        length = get(paths, muscle)
        speed = zero_like(get(joints, layout.SCALED_ANGLE))
        for slot in range(anatomy.slot_start[muscle], anatomy.slot_start[muscle + 1]):
            joint_row = anatomy.slot_joint[slot] * JOINT_FIELDS
            arm = get(paths, len(state) + slot)
            speed -= arm * get(joints, joint_row + layout.SPEED)
            length -= arm * get(joints, joint_row + layout.EXCESS_ANGLE)  # past its fitted range a path goes straight
        put(paths, muscle, length)

        optimal_length = parameters[muscle, OPTIMAL_LENGTH]
        slack_length = parameters[muscle, SLACK_LENGTH]
        shortest = parameters[muscle, SHORTEST]
        longest = parameters[muscle, LONGEST]
        max_speed = parameters[muscle, MAX_SPEED]
        passive_force = parameters[muscle, PASSIVE_FORCE]
        eccentric = parameters[muscle, ECCENTRIC_FORCE]
        compliance = parameters[muscle, TENDON_STRETCH]

        # The active force-length curve is a bell of parabolas, over `off_peak`: 0 at the optimal length, and 1 at the
        # shortest and the longest. The passive curve starts as a parabola at the optimal length, and goes on straight.
        unstretched = length - slack_length + get(state, muscle_row + layout.SHORTENING)
        fibre_length = (unstretched - get(state, muscle_row + layout.STRETCH)) * (one / optimal_length)
        towards_longest = (fibre_length - 1) * (one / (longest - one))
        towards_shortest = (fibre_length - 1) * (one / (shortest - one))
        off_peak = min(max(towards_shortest, towards_longest), 1)
        strain = max(towards_longest, 0) * 2
        force_length = if_negative(off_peak - 0.5, 1 - off_peak * off_peak * 2, (1 - off_peak) * (1 - off_peak) * 2)
        put(state, muscle_row + layout.FIBRE_LENGTH, fibre_length)
        put(state, muscle_row + layout.FORCE_LENGTH, force_length)
        passive_curve = if_negative(strain - 1, strain * strain * 0.5, strain - 0.5)
        put(state, muscle_row + layout.PASSIVE, passive_curve * passive_force)

        # The force-velocity curve is two parabolas, which meet at 1 when the fibre is still. It falls to 0 at the
        # fastest shortening, and levels off at `eccentric` in lengthening. A margin is the distance to such an end.
        if compliance:
            fastest = optimal_length * max_speed
            _share_speed_with_tendon(state, muscle_row, speed, timestep, compliance, fastest, eccentric)
        fibre_speed = (speed - get(state, muscle_row + layout.STRETCH_RATE)) * (one / optimal_length)
        relative_speed = fibre_speed * (one / max_speed)
        shortening_margin = max(relative_speed + 1, 0)
        lengthening_margin = max(1 - relative_speed * (one / (eccentric - one)), 0)
        force_velocity = if_negative(
            relative_speed,
            shortening_margin * shortening_margin,
            eccentric - lengthening_margin * lengthening_margin * (eccentric - one),
        )
        put(state, muscle_row + layout.FIBRE_SPEED, fibre_speed)
        put(state, muscle_row + layout.GAIN, force_length * force_velocity)
        margin = if_negative(relative_speed, shortening_margin, lengthening_margin)
        put(state, muscle_row + layout.GAIN_SLOPE, force_length * margin * (one / optimal_length / max_speed) * 2)


@inlined
def _share_speed_with_tendon(
    state: np.ndarray,
    muscle_row: int,
    speed: Lanes,
    timestep: float,
    compliance: float,
    fastest: float,
    eccentric: float,
) -> None:
    """Set the tendon's stretch rate to that at which fibre and tendon end the step with one force.

    Forces are written here as the stretch, in m, that they would give the tendon. Each side of the force-velocity curve
    is a parabola in its margin, as in `_measure_fibres`. So on either side the balance is a quadratic,

        isometric × margin² + travel × margin = constant,

    which is solved exactly. An estimate from the last step would make the tendon ring.

    Args:
        state: The block's muscles.
        muscle_row: The row at which this muscle's fields start.
        speed: How fast the whole path lengthens, in m/s.
        timestep: The length of the step, in s.
        compliance: How far f0 stretches the tendon, in m.
        fastest: The fibre's greatest shortening speed, in m/s.
        eccentric: The most that lengthening multiplies the active force by.
    """
    travel = timestep * fastest
    # The active force of a fibre that stayed still, and the active force that the tendon would then ask of it.
    isometric = get(state, muscle_row + layout.ACTIVATION) * get(state, muscle_row + layout.FORCE_LENGTH) * compliance
    stretch_if_still = get(state, muscle_row + layout.STRETCH) + speed * timestep
    load = stretch_if_still - get(state, muscle_row + layout.PASSIVE) * compliance
    # The fibre shortens where the load is less than its isometric force, and lengthens elsewhere.
    constant = if_negative(load - isometric, load, (isometric * eccentric - load) / (eccentric - 1)) + travel
    margin = constant * 2 / (sqrt(isometric * max(constant, 0) * 4 + travel * travel) + travel)
    relative_speed = if_negative(load - isometric, margin - 1, (1 - margin) * (eccentric - 1))
    put(state, muscle_row + layout.STRETCH_RATE, speed - relative_speed * fastest)


@inlined
def contract(muscles: MuscleArrays, block: int) -> None:
    """Advance a block's activations and tendons by a step, under the present excitations and the last measurement.

    It writes each muscle's force, and sums the forces into `muscles.torque` and their slopes into `muscles.damping`.
    """
    anatomy = muscles.anatomy
    state = muscles.state[block]
    joints = muscles.joints[block]
    paths = muscles.paths[block]
    step_rate = np.float32(1 / muscles.timestep)
    first_body = block * WIDTH
    for joint in range(len(joints)):
        put(joints, joint * JOINT_FIELDS + layout.TORQUE, 0)
        put(joints, joint * JOINT_FIELDS + layout.DAMPING, 0)
    for muscle in range(len(state)):
        muscle_row = muscle * FIELDS
        compliance = anatomy.parameters[muscle, TENDON_STRETCH]

        activation = get(state, muscle_row + layout.ACTIVATION)
        gap = get(state, muscle_row + layout.EXCITATION) - activation
        share_closed = if_negative(gap, get(state, muscle_row + layout.DECAY), get(state, muscle_row + layout.RISE))
        activation += gap * share_closed
        activation *= is_below(LEAST_ACTIVATION, activation)
        put(state, muscle_row + layout.ACTIVATION, activation)

        # The force as a share of f0, and how much that rises for each m/s more of lengthening.
        viscosity = activation * get(state, muscle_row + layout.GAIN_SLOPE)
        force = activation * get(state, muscle_row + layout.GAIN) + get(state, muscle_row + layout.PASSIVE)
        if compliance:
            # Fibre and tendon carry one force. It is solved implicitly, with the fibre's force linear in its speed.
            stretch = get(state, muscle_row + layout.STRETCH)
            fibres_share = 1 / (viscosity * (compliance * step_rate) + 1)  # of any change in the path's speed
            speed_if_released = get(state, muscle_row + layout.STRETCH_RATE) + stretch * step_rate
            force = max((force + viscosity * speed_if_released) * fibres_share, 0)
            viscosity *= fibres_share
            put(state, muscle_row + layout.STRETCH, force * compliance)
            put(state, muscle_row + layout.STRETCH_RATE, (force * compliance - stretch) * step_rate)

        newtons = force * get(state, muscle_row + layout.STRENGTH)
        newtons_per_speed = viscosity * get(state, muscle_row + layout.STRENGTH)
        put(state, muscle_row + layout.FORCE, newtons)
        for slot in range(anatomy.slot_start[muscle], anatomy.slot_start[muscle + 1]):
            joint_row = anatomy.slot_joint[slot] * JOINT_FIELDS
            arm = get(paths, len(state) + slot)
            add_to(joints, joint_row + layout.TORQUE, arm * newtons)
            add_to(joints, joint_row + layout.DAMPING, arm * arm * newtons_per_speed)
    for lane in range(min(WIDTH, len(muscles.torque) - first_body)):
        for joint in range(len(joints)):
            muscles.torque[first_body + lane, joint] = joints[joint, layout.TORQUE, lane]
            muscles.damping[first_body + lane, joint] = joints[joint, layout.DAMPING, lane]
