"""The compiled skeleton kernel: MuJoCo's equations of motion, for `WIDTH` bodies at a time.

Bias forces are by recursive Newton-Euler, and the mass matrix by composite rigid bodies (Featherstone 2008).
A step measures lengths in each body's own stature, so that bodies of any height share one tree.
"""

import numpy as np
from numba.extending import register_jitable

from exo.compiled import compiled, inlined
from exo.sim.kernels import contacts
from exo.sim.kernels.lanes import WIDTH, Lanes, add, column, cross, dot, get, get3, put, root, scratch_rows, vector
from exo.sim.kernels.links import (
    ACCELERATION,
    ANGLE,
    FORCE,
    HEIGHT,
    INERTIA,
    LEVER,
    LINK,
    MASS,
    MOMENT,
    PLACE,
    PUSH,
    REAL,
    SLIDE,
    SPEED,
    SPIN,
    SPIN_RATE,
    TURN,
    VELOCITY,
    place_link,
    rotate,
    row_of,
    sphere_of,
)
from exo.sim.kernels.tree import ROOT, SkeletonArrays, Tree

# A block's constants: gravity over the stature, how much the bodies yield, then each link's mass.
GRAVITY, YIELD, MASSES = 0, 3, 4


@compiled
def step_blocks(skeletons: SkeletonArrays) -> None:
    work = workspace(skeletons.tree)
    for block in range(len(skeletons.constants)):
        step(skeletons, block, work)


@compiled
def find_feet(skeletons: SkeletonArrays, ids: np.ndarray) -> None:
    """Of these bodies, as they stand."""
    tree, qpos, sizes = skeletons.tree, skeletons.qpos[ids], skeletons.sizes[ids]
    scratch, found = scratch_rows(len(tree.parent) * LINK), scratch_rows(8)
    for start in range(0, len(ids), WIDTH):
        _load_pose(qpos, start, column(sizes, start, 0), scratch)
        for link in range(ROOT + 1, len(tree.parent)):
            place_link(tree, scratch, link)
        _place_feet(tree, scratch, found)
        for lane, body in enumerate(ids[start : start + WIDTH]):
            _store_feet(skeletons, body, found, lane)


@register_jitable
def workspace(tree: Tree) -> tuple:
    links, live = len(tree.parent), np.zeros(len(tree.link_start) - 1, np.bool_)
    response, rows = scratch_rows(3 * len(tree.moved_link)), scratch_rows(len(tree.row_yield) * contacts.ROW)
    touching = contacts.Contacts(live, scratch_rows(3 * links), response, rows)
    return scratch_rows(links * LINK), scratch_rows(links * links), scratch_rows(links), scratch_rows(8), touching


@inlined
def step(skeletons: SkeletonArrays, block: int, work: tuple) -> None:
    """Advance a block. `feet` gets each ankle and sole height as the step found them."""
    tree, qpos, qvel, constants = skeletons.tree, skeletons.qpos, skeletons.qvel, skeletons.constants[block]
    (scratch, factor, whitened, found, touching), links, start = work, len(tree.parent), block * WIDTH
    stature = column(skeletons.sizes, start, 0)
    shrink = 1 / stature
    _load_pose(qpos, start, stature, scratch)
    for link in range(links):
        speed, force = column(qvel, start, link), column(skeletons.applied, start, link) * shrink
        put(scratch, link * LINK + SPEED, speed * shrink if link < 3 else speed)
        put(scratch, link * LINK + FORCE, force if link < 3 else force * shrink)
        put(factor, link * links + link, column(skeletons.armature, start, link) * shrink * shrink)
    _move_outwards(tree, scratch, constants)
    _gather_inwards(tree, scratch, factor, whitened, column(skeletons.sizes, start, 1) * shrink * shrink)
    _factorise(tree, factor)
    _place_feet(tree, scratch, found)
    contacts.find_contacts(tree, scratch, factor, touching, get(constants, YIELD))
    _whiten(tree, factor, whitened)
    contacts.solve_contacts(tree, touching, skeletons.forces[block], whitened)
    _unwhiten(tree, factor, whitened)
    for axis in range(3):
        put(whitened, axis, get(whitened, axis) * stature)
    for lane in range(min(WIDTH, len(qpos) - start)):
        _store_feet(skeletons, start + lane, found, lane)
        _integrate(qpos[start + lane], qvel[start + lane], whitened[:, lane], skeletons.step)


@inlined
def _load_pose(qpos: np.ndarray, start: int, stature: Lanes, scratch: np.ndarray) -> None:
    put(scratch, HEIGHT, column(qpos, start, 2) / stature)
    for link in range(ROOT + 1, qpos.shape[1] - 1):
        put(scratch, link * LINK + ANGLE, column(qpos, start, link + 1))
    for k in range(4):
        put(scratch, ROOT * LINK + REAL + k, column(qpos, start, 3 + k))


@inlined
def _place_feet(tree: Tree, scratch: np.ndarray, found: np.ndarray) -> None:
    for side in range(2):
        foot, lowest = tree.feet[side], get(scratch, HEIGHT) + 10
        for sphere in range(tree.soles.shape[1]):
            centre = sphere_of(scratch, foot, tree.soles, side, sphere)
            lowest = min(lowest, dot(centre, vector(0, 0, 1)) + get(scratch, HEIGHT) - tree.soles[side, sphere, 3])
        put(found, 4 * side, get3(scratch, foot * LINK + PLACE))
        put(found, 4 * side + 3, lowest)


@inlined
def _store_feet(skeletons: SkeletonArrays, body: int, found: np.ndarray, lane: int) -> None:
    for side in range(2):
        for k in range(4):
            own = found[4 * side + k, lane] * skeletons.sizes[body, 0]
            skeletons.feet[body, side, k] = own + (skeletons.qpos[body, k] if k < 3 else 0)


@inlined
def _momentum(scratch: np.ndarray, at: int, turn: Lanes, slide: Lanes) -> tuple[Lanes, Lanes]:
    lever, row = get3(scratch, at + LEVER), at + INERTIA
    x, y, z = get3(scratch, row), get3(scratch, row + 3), get3(scratch, row + 6)
    angular = vector(dot(x, turn), dot(y, turn), dot(z, turn))
    return angular + cross(lever, slide), slide * get(scratch, at + MASS) - cross(lever, turn)


@inlined
def _move_outwards(tree: Tree, scratch: np.ndarray, constants: np.ndarray) -> None:
    """Each link's pose, motion, inertia, and the force that it needs when no joint accelerates."""
    zero = spin = velocity = vector(0, 0, 0)
    for k in range(3):
        slide = vector(k == 0, k == 1, k == 2)
        turn = rotate(scratch, ROOT * LINK, slide)
        put(scratch, k * LINK + SLIDE, slide)
        put(scratch, (3 + k) * LINK + TURN, turn)
        velocity += slide * get(scratch, k * LINK + SPEED)
        spin += turn * get(scratch, (3 + k) * LINK + SPEED)
    spin_rate, acceleration = zero, cross(velocity, spin) - get3(constants, GRAVITY)
    for link in range(ROOT, len(tree.parent)):
        at, up = link * LINK, tree.parent[link] * LINK
        if link > ROOT:
            place_link(tree, scratch, link)
            turn = rotate(scratch, up, row_of(tree.axis, link))
            slide, speed = cross(get3(scratch, at + PLACE), turn), get(scratch, at + SPEED)
            put(scratch, at + TURN, turn)
            put(scratch, at + SLIDE, slide)
            spin, velocity = get3(scratch, up + SPIN), get3(scratch, up + VELOCITY)
            spin_rate = get3(scratch, up + SPIN_RATE) + cross(spin, turn) * speed
            acceleration = get3(scratch, up + ACCELERATION) + (cross(spin, slide) + cross(velocity, turn)) * speed
            spin, velocity = spin + turn * speed, velocity + slide * speed
        put(scratch, at + SPIN, spin)
        put(scratch, at + VELOCITY, velocity)
        put(scratch, at + SPIN_RATE, spin_rate)
        put(scratch, at + ACCELERATION, acceleration)
        _place_inertia(tree, scratch, link, get(constants, MASSES + link))
        angular, linear = _momentum(scratch, at, spin, velocity)
        moment, push = _momentum(scratch, at, spin_rate, acceleration)
        put(scratch, at + MOMENT, moment + cross(spin, angular) + cross(velocity, linear))
        put(scratch, at + PUSH, push + cross(spin, linear))


@inlined
def _place_inertia(tree: Tree, scratch: np.ndarray, link: int, mass: Lanes) -> None:
    at = link * LINK
    centre = get3(scratch, at + PLACE) + rotate(scratch, at, row_of(tree.centre, link))
    a = rotate(scratch, at, row_of(tree.gyration, 3 * link))
    b = rotate(scratch, at, row_of(tree.gyration, 3 * link + 1))
    c = rotate(scratch, at, row_of(tree.gyration, 3 * link + 2))
    for k in range(3):
        unit = vector(k == 0, k == 1, k == 2)
        about_centre = a * dot(a, unit) + b * dot(b, unit) + c * dot(c, unit)
        put(scratch, at + INERTIA + 3 * k, (about_centre + cross(centre, cross(unit, centre))) * mass)
    put(scratch, at + LEVER, centre * mass)
    put(scratch, at + MASS, mass)


@inlined
def _gather_inwards(tree: Tree, scratch: np.ndarray, matrix: np.ndarray, force: np.ndarray, damping: Lanes) -> None:
    """The mass matrix, whose diagonal comes in holding the armature, and the net force on each joint."""
    links = len(tree.parent)
    for link in range(links - 1, -1, -1):
        at, carried = link * LINK, max(link, ROOT) * LINK
        turn, slide = get3(scratch, at + TURN), get3(scratch, at + SLIDE)
        needed = dot(turn, get3(scratch, carried + MOMENT)) + dot(slide, get3(scratch, carried + PUSH))
        put(force, link, get(scratch, at + FORCE) - needed - get(scratch, at + SPEED) * damping * tree.damping[link])
        angular, linear = _momentum(scratch, carried, turn, slide)
        other = link
        while other >= 0:
            entry = dot(get3(scratch, other * LINK + TURN), angular) + dot(get3(scratch, other * LINK + SLIDE), linear)
            put(matrix, link * links + other, entry + get(matrix, link * links + link) if other == link else entry)
            other = tree.parent[other]
        if link > ROOT:
            up = tree.parent[link] * LINK
            for row in range(MOMENT, LINK):
                add(scratch, up + row, get(scratch, at + row))


@inlined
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


@inlined
def _whiten(tree: Tree, factor: np.ndarray, line: np.ndarray) -> None:
    """Multiply by L⁻ᵀ. In these coordinates the mass matrix is the identity."""
    links = len(tree.parent)
    for link in range(links - 1, -1, -1):
        value, other = get(line, link) * get(factor, link * links + link), tree.parent[link]
        put(line, link, value)
        while other >= 0:
            put(line, other, get(line, other) - get(factor, link * links + other) * value)
            other = tree.parent[other]


@inlined
def _unwhiten(tree: Tree, factor: np.ndarray, line: np.ndarray) -> None:
    links = len(tree.parent)
    for link in range(links):
        value, other = get(line, link), tree.parent[link]
        while other >= 0:
            value -= get(factor, link * links + other) * get(line, other)
            other = tree.parent[other]
        put(line, link, value * get(factor, link * links + link))


@inlined
def _integrate(qpos: np.ndarray, qvel: np.ndarray, acceleration: np.ndarray, step: float) -> None:
    for link in range(len(qvel)):
        qvel[link] += step * acceleration[link]
    for axis in range(3):
        qpos[axis] += step * qvel[axis]
    for link in range(ROOT + 1, len(qvel)):
        qpos[link + 1] += step * qvel[link]
    x, y, z = qvel[3] * step / 2, qvel[4] * step / 2, qvel[5] * step / 2
    w = 1 - (x * x + y * y + z * z) / 3  # half the angle over its tangent
    a, b, c, d = qpos[3], qpos[4], qpos[5], qpos[6]
    real = a * w - b * x - c * y - d * z
    i, j, k = a * x + b * w + c * z - d * y, a * y - b * z + c * w + d * x, a * z + b * y - c * x + d * w
    scale = 1 / np.sqrt(real * real + i * i + j * j + k * k)
    qpos[3], qpos[4], qpos[5], qpos[6] = real * scale, i * scale, j * scale, k * scale
