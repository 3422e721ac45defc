"""The compiled skeleton kernel: MuJoCo's equations of motion and soft contacts, for `WIDTH` bodies at a time.

Spatial vectors are a turning and a sliding part, about the pelvis's origin and in the world's axes.
Bias forces are by recursive Newton-Euler, and the mass matrix by composite rigid bodies (Featherstone 2008).
"""

import numpy as np

from exo.compiled import compiled
from exo.sim.kernels.lanes import WIDTH, Lanes, any_negative, below, cross, dot, get, get3, put, root, vector
from exo.sim.kernels.tree import FRICTION_EDGES, ROOT, Tree

SWEEPS = 12
"""Of projected Gauss-Seidel, from the last step's forces."""

# Where each quantity starts among a link's rows of scratch. `MOMENT` to `MASS` are summed up the tree together.
ANGLE, SPEED, FORCE, REAL, IMAGINARY, PLACE, TURN, SLIDE = 0, 1, 2, 3, 4, 7, 10, 13
SPIN, VELOCITY, SPIN_RATE, ACCELERATION, MOMENT, PUSH, INERTIA = range(16, 37, 3)
LEVER, MASS, LINK = 43, 46, 47
# A block's constants: gravity, how much the bodies yield, then each link's mass.
GRAVITY, YIELD, MASSES = 0, 3, 4
# A constraint's rows of scratch, after its response.
TARGET, SOFTNESS, GAIN, ROW = 0, 1, 2, 3


@compiled
def step_blocks(first: int, last: int, tree: Tree, blocks: tuple, bodies: tuple, step: float) -> None:
    """Advance blocks `first` to `last`.

    `feet` gets each ankle and sole height as the step found them. A step of 0 does only that.
    """
    (constants, impulses), (qpos, qvel, applied, armature, feet) = blocks, bodies
    links, rows = len(tree.parent), len(tree.row_yield)
    scratch, factor = _aligned(links * LINK), _aligned(links * links)
    response, constraint, whitened = _aligned(len(tree.row_link)), _aligned(rows * ROW), _aligned(links)
    line, pelvis, found = _aligned(links), _aligned(1), _aligned(8)
    live = np.zeros(rows, np.bool_)
    for block in range(first, last):
        start = block * WIDTH
        width = min(WIDTH, len(qpos) - start)
        for lane in range(WIDTH):
            body = start + min(lane, width - 1)
            pelvis[0, lane] = qpos[body, 2]
            for k in range(4):
                scratch[ROOT * LINK + REAL + k, lane] = qpos[body, 3 + k]
            for link in range(links):
                scratch[link * LINK + ANGLE, lane] = qpos[body, link + 1]
                scratch[link * LINK + SPEED, lane] = qvel[body, link]
                scratch[link * LINK + FORCE, lane] = applied[body, link]
                factor[link * links + link, lane] = armature[body, link]
        _move_outwards(tree, scratch, constants[block])
        _gather_inwards(tree, scratch, factor, whitened)
        _factorise(tree, factor)
        arrays = scratch, factor, line, response, constraint
        _constrain(tree, arrays, live, found, get(pelvis, 0), get(constants[block], YIELD))
        for lane in range(width):
            for k in range(8):
                feet[start + lane, k // 4, k % 4] = found[k, lane] + (qpos[start + lane, k % 4] if k % 4 < 3 else 0)
        if step:
            _whiten(tree, factor, whitened)
            _solve_contacts(tree, response, constraint, live, impulses[block], whitened)
            _unwhiten(tree, factor, whitened)
            for lane in range(width):
                _integrate(qpos, qvel, start + lane, whitened, lane, step)


@compiled
def _aligned(rows: int) -> np.ndarray:
    spare = np.zeros((rows + 1) * WIDTH, np.float32)
    skip = (WIDTH - np.int64(spare.ctypes.data) // 4 % WIDTH) % WIDTH
    return spare[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


@compiled
def _row(table: np.ndarray, row: int) -> Lanes:
    return vector(table[row, 0], table[row, 1], table[row, 2])


@compiled
def _rotate(scratch: np.ndarray, at: int, local: Lanes) -> Lanes:
    """A vector of the link whose rows start `at`, in the world's axes."""
    imaginary = get3(scratch, at + IMAGINARY)
    twice = cross(imaginary, local) * 2
    return local + twice * get(scratch, at + REAL) + cross(imaginary, twice)


@compiled
def _momentum(scratch: np.ndarray, at: int, turn: Lanes, slide: Lanes) -> tuple[Lanes, Lanes]:
    lever, row = get3(scratch, at + LEVER), at + INERTIA
    x, y, z = get3(scratch, row), get3(scratch, row + 3), get3(scratch, row + 6)
    angular = vector(dot(x, turn), dot(y, turn), dot(z, turn))
    return angular + cross(lever, slide), slide * get(scratch, at + MASS) - cross(lever, turn)


@compiled
def _move_outwards(tree: Tree, scratch: np.ndarray, constants: np.ndarray) -> None:
    """Each link's pose, motion, inertia, and the force that it needs when no joint accelerates."""
    zero = spin = velocity = vector(0, 0, 0)
    for k in range(3):
        slide = vector(k == 0, k == 1, k == 2)
        turn = _rotate(scratch, ROOT * LINK, slide)
        put(scratch, k * LINK + SLIDE, slide)
        put(scratch, (3 + k) * LINK + TURN, turn)
        velocity += slide * get(scratch, k * LINK + SPEED)
        spin += turn * get(scratch, (3 + k) * LINK + SPEED)
    place, spin_rate, acceleration = zero, zero, cross(velocity, spin) - get3(constants, GRAVITY)
    for link in range(ROOT, len(tree.parent)):
        at, up = link * LINK, tree.parent[link] * LINK
        if link > ROOT:
            axis = _row(tree.axis, link)
            place = get3(scratch, up + PLACE) + _rotate(scratch, up, _row(tree.offset, link))
            turn = _rotate(scratch, up, axis)
            slide, speed, half = cross(place, turn), get(scratch, at + SPEED), get(scratch, at + ANGLE) * 0.5
            square = half * half  # Taylor series, good to 1e-6 over a joint's range
            sine = half * (1 + square * (-1 / 6 + square * (1 / 120 + square * (-1 / 5040 + square * (1 / 362880)))))
            cosine = 1 + square * (-1 / 2 + square * (1 / 24 + square * (-1 / 720 + square * (1 / 40320))))
            real, imaginary, hinge = get(scratch, up + REAL), get3(scratch, up + IMAGINARY), axis * sine
            put(scratch, at + REAL, real * cosine - dot(imaginary, hinge))
            put(scratch, at + IMAGINARY, hinge * real + imaginary * cosine + cross(imaginary, hinge))
            put(scratch, at + TURN, turn)
            put(scratch, at + SLIDE, slide)
            spin, velocity = get3(scratch, up + SPIN), get3(scratch, up + VELOCITY)
            spin_rate = get3(scratch, up + SPIN_RATE) + cross(spin, turn) * speed
            acceleration = get3(scratch, up + ACCELERATION) + (cross(spin, slide) + cross(velocity, turn)) * speed
            spin, velocity = spin + turn * speed, velocity + slide * speed
        put(scratch, at + PLACE, place)
        put(scratch, at + SPIN, spin)
        put(scratch, at + VELOCITY, velocity)
        put(scratch, at + SPIN_RATE, spin_rate)
        put(scratch, at + ACCELERATION, acceleration)
        _place_inertia(tree, scratch, link, get(constants, MASSES + link))
        angular, linear = _momentum(scratch, at, spin, velocity)
        moment, push = _momentum(scratch, at, spin_rate, acceleration)
        put(scratch, at + MOMENT, moment + cross(spin, angular) + cross(velocity, linear))
        put(scratch, at + PUSH, push + cross(spin, linear))


@compiled
def _place_inertia(tree: Tree, scratch: np.ndarray, link: int, mass: Lanes) -> None:
    at = link * LINK
    centre = get3(scratch, at + PLACE) + _rotate(scratch, at, _row(tree.centre, link))
    a = _rotate(scratch, at, _row(tree.gyration, 3 * link))
    b = _rotate(scratch, at, _row(tree.gyration, 3 * link + 1))
    c = _rotate(scratch, at, _row(tree.gyration, 3 * link + 2))
    for k in range(3):
        unit = vector(k == 0, k == 1, k == 2)
        about_centre = a * dot(a, unit) + b * dot(b, unit) + c * dot(c, unit)
        put(scratch, at + INERTIA + 3 * k, (about_centre + cross(centre, cross(unit, centre))) * mass)
    put(scratch, at + LEVER, centre * mass)
    put(scratch, at + MASS, mass)


@compiled
def _gather_inwards(tree: Tree, scratch: np.ndarray, matrix: np.ndarray, force: np.ndarray) -> None:
    """The mass matrix, whose diagonal comes in holding the armature, and the net force on each joint."""
    links = len(tree.parent)
    for link in range(links - 1, -1, -1):
        at, carried = link * LINK, max(link, ROOT) * LINK
        turn, slide = get3(scratch, at + TURN), get3(scratch, at + SLIDE)
        needed = dot(turn, get3(scratch, carried + MOMENT)) + dot(slide, get3(scratch, carried + PUSH))
        put(force, link, get(scratch, at + FORCE) - needed - get(scratch, at + SPEED) * tree.damping[link])
        angular, linear = _momentum(scratch, carried, turn, slide)
        other = link
        while other >= 0:
            entry = dot(get3(scratch, other * LINK + TURN), angular) + dot(get3(scratch, other * LINK + SLIDE), linear)
            put(matrix, link * links + other, entry + get(matrix, link * links + link) if other == link else entry)
            other = tree.parent[other]
        if link > ROOT:
            up = tree.parent[link] * LINK
            for row in range(MOMENT, LINK):
                put(scratch, up + row, get(scratch, up + row) + get(scratch, at + row))


@compiled
def _factorise(tree: Tree, matrix: np.ndarray) -> None:
    """M = LᵀL in place, which keeps the tree's sparsity. The diagonal ends up holding its reciprocals."""
    links, parent = len(tree.parent), tree.parent
    for k in range(links - 1, -1, -1):
        scale = 1 / root(get(matrix, k * links + k))
        put(matrix, k * links + k, scale)
        i = parent[k]
        while i >= 0:
            put(matrix, k * links + i, get(matrix, k * links + i) * scale)
            i = parent[i]
        i = parent[k]
        while i >= 0:
            j, pivot = i, get(matrix, k * links + i)
            while j >= 0:
                put(matrix, i * links + j, get(matrix, i * links + j) - pivot * get(matrix, k * links + j))
                j = parent[j]
            i = parent[i]


@compiled
def _eliminate(tree: Tree, factor: np.ndarray, line: np.ndarray, link: int) -> None:
    links = len(tree.parent)
    value, other = get(line, link) * get(factor, link * links + link), tree.parent[link]
    put(line, link, value)
    while other >= 0:
        put(line, other, get(line, other) - get(factor, link * links + other) * value)
        other = tree.parent[other]


@compiled
def _whiten(tree: Tree, factor: np.ndarray, line: np.ndarray) -> None:
    """Multiply by L⁻ᵀ. In these coordinates the mass matrix is the identity."""
    for link in range(len(tree.parent) - 1, -1, -1):
        _eliminate(tree, factor, line, link)


@compiled
def _unwhiten(tree: Tree, factor: np.ndarray, line: np.ndarray) -> None:
    links = len(tree.parent)
    for link in range(links):
        value, other = get(line, link), tree.parent[link]
        while other >= 0:
            value -= get(factor, link * links + other) * get(line, other)
            other = tree.parent[other]
        put(line, link, value * get(factor, link * links + link))


@compiled
def _constrain(tree: Tree, arrays: tuple, live: np.ndarray, found: np.ndarray, height: Lanes, yielding: Lanes) -> None:
    """Find what touches, and set up a row for it. A row that no body of the block needs is left out."""
    scratch, line, up, row = arrays[0], arrays[2], vector(0, 0, 1), 0
    for side in range(2):
        foot = tree.feet[side]
        lowest = height + 10
        for sphere in range(tree.soles.shape[1]):
            centre, radius = _sphere(scratch, foot, tree.soles, side, sphere), tree.soles[side, sphere, 3]
            gap = dot(centre, up) + height - radius
            lowest, point = min(lowest, gap), centre - up * (gap * 0.5 + radius)
            for edge in range(FRICTION_EDGES):
                live[row] = any_negative(gap)
                if live[row]:
                    lean = tree.friction * (1 - edge % 2 * 2)
                    _press(tree, scratch, line, foot, point, vector(lean * (edge < 2), lean * (edge >= 2), 1))
                    _add_row(tree, arrays, row, 0, gap, yielding)
                row += 1
        put(found, 4 * side, get3(scratch, foot * LINK + PLACE))
        put(found, 4 * side + 3, lowest)
    if len(tree.shoes):
        right, left = _nearest_points(tree, scratch)
        distance = root(dot(left - right, left - right)) + 1e-9
        gap, normal = distance - tree.shoes[0, 0, 3] - tree.shoes[1, 0, 3], (left - right) / distance
        live[row] = any_negative(gap)
        if live[row]:
            _press(tree, scratch, line, tree.feet[1], (left + right) * 0.5, normal)
            _press(tree, scratch, line, tree.feet[0], (left + right) * 0.5, 0 - normal)
            _add_row(tree, arrays, row, 0, gap, yielding)
    for link in range(ROOT + 1, len(tree.parent)):
        row += 1
        angle = get(scratch, link * LINK + ANGLE)
        over_low, under_high = angle - tree.limits[link, 0], tree.limits[link, 1] - angle
        live[row] = any_negative(min(over_low, under_high))
        if live[row]:
            put(line, link, below(over_low, under_high) * 2 - 1)
            _add_row(tree, arrays, row, 1, min(over_low, under_high), yielding)


@compiled
def _sphere(scratch: np.ndarray, link: int, table: np.ndarray, side: int, index: int) -> Lanes:
    local = vector(table[side, index, 0], table[side, index, 1], table[side, index, 2])
    return get3(scratch, link * LINK + PLACE) + _rotate(scratch, link * LINK, local)


@compiled
def _nearest_points(tree: Tree, scratch: np.ndarray) -> tuple[Lanes, Lanes]:
    """On the axes of the two shoes."""
    p, q = _sphere(scratch, tree.feet[0], tree.shoes, 0, 0), _sphere(scratch, tree.feet[1], tree.shoes, 1, 0)
    u, v = _sphere(scratch, tree.feet[0], tree.shoes, 0, 1) - p, _sphere(scratch, tree.feet[1], tree.shoes, 1, 1) - q
    uu, uv, vv, pu, pv = dot(u, u), dot(u, v), dot(v, v), dot(p - q, u), dot(p - q, v)
    s = min(max((uv * pv - vv * pu) / (uu * vv - uv * uv + 1e-9), 0), 1)
    t = min(max((uv * s + pv) / vv, 0), 1)
    return p + u * min(max((uv * t - pu) / uu, 0), 1), q + v * t


@compiled
def _press(tree: Tree, scratch: np.ndarray, line: np.ndarray, link: int, point: Lanes, direction: Lanes) -> None:
    """Add to `line` the joint forces of a push on a link."""
    moment = cross(point, direction)
    while link >= 0:
        share = dot(get3(scratch, link * LINK + TURN), moment) + dot(get3(scratch, link * LINK + SLIDE), direction)
        put(line, link, get(line, link) + share)
        link = tree.parent[link]


@compiled
def _add_row(tree: Tree, arrays: tuple, row: int, kind: int, gap: Lanes, yielding: Lanes) -> None:
    """Make a constraint of the Jacobian in `line`, and clear `line`."""
    scratch, factor, line, response, constraint = arrays
    speed = inverse_inertia = gap * 0
    for k in range(tree.row_start[row], tree.row_start[row + 1]):
        speed += get(line, tree.row_link[k]) * get(scratch, np.int64(tree.row_link[k]) * LINK + SPEED)
    for k in range(tree.row_start[row], tree.row_start[row + 1]):
        link = int(np.int64(tree.row_link[k]))
        _eliminate(tree, factor, line, link)
        put(response, k, get(line, link))
        inverse_inertia += get(line, link) * get(line, link)
        put(line, link, 0)
    table = tree.softness
    depth = min(max(gap / -table[kind, 4], 0), 1)
    late = max(depth * 2 - 1, 0)
    impedance = (depth * depth * 2 - late * late) * (table[kind, 3] - table[kind, 2]) + table[kind, 2]
    softness = (1 - impedance) / impedance * tree.row_yield[row] * yielding
    put(constraint, row * ROW + TARGET, speed * -table[kind, 1] - impedance * gap * table[kind, 0])
    put(constraint, row * ROW + SOFTNESS, softness)
    put(constraint, row * ROW + GAIN, below(gap, 0) / (inverse_inertia + softness))


@compiled
def _solve_contacts(
    tree: Tree, response: np.ndarray, constraint: np.ndarray, live: np.ndarray, forces: np.ndarray, whitened: np.ndarray
) -> None:
    """Add the constraints' forces to the whitened acceleration. Sweep 0 applies the last step's."""
    starts, links = tree.row_start, tree.row_link
    for sweep in range(SWEEPS + 1):
        for row in range(len(live)):
            if not live[row]:
                put(forces, row, 0)
                continue
            old, gain = get(forces, row), get(constraint, row * ROW + GAIN)
            if sweep:
                excess = old * get(constraint, row * ROW + SOFTNESS) - get(constraint, row * ROW + TARGET)
                for k in range(starts[row], starts[row + 1]):
                    excess += get(response, k) * get(whitened, links[k])
                new = max(old - excess * gain, 0)
                change = new - old
            else:
                new = change = old * below(0, gain)
            put(forces, row, new)
            for k in range(starts[row], starts[row + 1]):
                put(whitened, links[k], get(whitened, links[k]) + get(response, k) * change)


@compiled
def _integrate(qpos: np.ndarray, qvel: np.ndarray, body: int, acceleration: np.ndarray, lane: int, step: float) -> None:
    for link in range(qvel.shape[1]):
        qvel[body, link] += step * acceleration[link, lane]
        if not 3 <= link <= ROOT:
            qpos[body, link + (link > ROOT)] += step * qvel[body, link]
    x, y, z = qvel[body, 3] * step / 2, qvel[body, 4] * step / 2, qvel[body, 5] * step / 2
    w = 1 - (x * x + y * y + z * z) / 3  # half the angle over its tangent
    a, b, c, d = qpos[body, 3], qpos[body, 4], qpos[body, 5], qpos[body, 6]
    real = a * w - b * x - c * y - d * z
    i, j, k = a * x + b * w + c * z - d * y, a * y - b * z + c * w + d * x, a * z + b * y - c * x + d * w
    scale = 1 / np.sqrt(real * real + i * i + j * j + k * k)
    qpos[body, 3], qpos[body, 4], qpos[body, 5], qpos[body, 6] = real * scale, i * scale, j * scale, k * scale
