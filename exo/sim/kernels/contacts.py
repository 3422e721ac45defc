"""MuJoCo's soft contacts and joint limits, solved by projected Gauss-Seidel.

A contact is a point with a 3-vector Jacobian, and its constraint rows are directions there. So the four edges of a
friction pyramid share the costly work. With M = LᵀL, whitening multiplies by L⁻ᵀ, after which the mass matrix is 1.
"""

from typing import NamedTuple

import numpy as np

from exo.compiled import inlined
from exo.sim.kernels.lanes import Lanes, add, any_negative, below, cross, dot, get, get3, put, root, vector
from exo.sim.kernels.links import ANGLE, HEIGHT, LINK, SLIDE, SPEED, TURN, sphere_of
from exo.sim.kernels.tree import FRICTION_EDGES, ROOT, Tree

SWEEPS = 12
"""From the last step's forces."""
# A row's quantities. `REACTION` is its point's acceleration for a unit of its force.
DIRECTION, REACTION, TARGET, SOFTNESS, GAIN, ROW = 0, 3, 6, 7, 8, 9


class Contacts(NamedTuple):
    live: np.ndarray
    """Whether any body of the block needs each."""
    jacobian: np.ndarray
    """Three rows a link, of the contact that is being set up."""
    response: np.ndarray
    """Whitened Jacobians: three rows for each of `Tree.moved_link`."""
    rows: np.ndarray


@inlined
def find_contacts(tree: Tree, scratch: np.ndarray, factor: np.ndarray, contacts: Contacts, yielding: Lanes) -> None:
    spheres, up = tree.soles.shape[1], vector(0, 0, 1)
    for number in range(len(contacts.live)):
        row, link = tree.row_start[number] * ROW, ROOT + number - 2 * spheres
        gap = yielding  # above 0, so that no shoes are no contact
        if number < 2 * spheres:
            side, sphere = divmod(number, spheres)
            centre, radius = sphere_of(scratch, tree.feet[side], tree.soles, side, sphere), tree.soles[side, sphere, 3]
            gap = dot(centre, up) + get(scratch, HEIGHT) - radius
            if any_negative(gap):
                _press(tree, scratch, contacts.jacobian, tree.feet[side], centre - up * (gap * 0.5 + radius), 1)
                for edge in range(FRICTION_EDGES):
                    lean = tree.friction * (1 - edge % 2 * 2)
                    put(contacts.rows, row + edge * ROW + DIRECTION, vector(lean * (edge < 2), lean * (edge >= 2), 1))
        elif link > ROOT:
            angle = get(scratch, link * LINK + ANGLE)
            over_low, under_high = angle - tree.limits[link, 0], tree.limits[link, 1] - angle
            gap = min(over_low, under_high)
            if any_negative(gap):
                put(contacts.jacobian, 3 * link, up)
                put(contacts.rows, row + DIRECTION, up * (below(over_low, under_high) * 2 - 1))
        elif len(tree.shoes):
            right, left = _nearest_points(tree, scratch)
            distance = root(dot(left - right, left - right)) + 1e-9
            gap = distance - tree.shoes[0, 0, 3] - tree.shoes[1, 0, 3]
            if any_negative(gap):
                for side in range(2):
                    _press(tree, scratch, contacts.jacobian, tree.feet[side], (left + right) * 0.5, 2 * side - 1)
                put(contacts.rows, row + DIRECTION, (left - right) / distance)
        contacts.live[number] = any_negative(gap)
        if contacts.live[number]:
            _set_up(tree, scratch, factor, contacts, number, gap, yielding)


@inlined
def _nearest_points(tree: Tree, scratch: np.ndarray) -> tuple[Lanes, Lanes]:
    """On the axes of the two shoes."""
    right, left, ends = tree.feet[0], tree.feet[1], tree.shoes
    p, q = sphere_of(scratch, right, ends, 0, 0), sphere_of(scratch, left, ends, 1, 0)
    u, v = sphere_of(scratch, right, ends, 0, 1) - p, sphere_of(scratch, left, ends, 1, 1) - q
    uu, uv, vv, pu, pv = dot(u, u), dot(u, v), dot(v, v), dot(p - q, u), dot(p - q, v)
    s = min(max((uv * pv - vv * pu) / (uu * vv - uv * uv + 1e-9), 0), 1)
    t = min(max((uv * s + pv) / vv, 0), 1)
    return p + u * min(max((uv * t - pu) / uu, 0), 1), q + v * t


@inlined
def _press(tree: Tree, scratch: np.ndarray, jacobian: np.ndarray, link: int, point: Lanes, sign: int) -> None:
    """Add how each joint moves this point of a link."""
    while link >= 0:
        motion = get3(scratch, link * LINK + SLIDE) + cross(get3(scratch, link * LINK + TURN), point)
        put(jacobian, 3 * link, get3(jacobian, 3 * link) + motion * sign)
        link = tree.parent[link]


@inlined
def _set_up(
    tree: Tree, scratch: np.ndarray, factor: np.ndarray, contacts: Contacts, number: int, gap: Lanes, yielding: Lanes
) -> None:
    """Whiten the Jacobian and clear it, and give the contact's rows their targets."""
    jacobian, response, rows, links = contacts.jacobian, contacts.response, contacts.rows, len(tree.parent)
    first, last = tree.link_start[number], tree.link_start[number + 1]
    velocity = x = y = z = vector(0, 0, 0)
    for k in range(first, last):
        velocity += get3(jacobian, 3 * tree.moved_link[k]) * get(scratch, tree.moved_link[k] * LINK + SPEED)
    for k in range(first, last):
        link = np.int64(tree.moved_link[k])
        value, other = get3(jacobian, 3 * link) * get(factor, link * links + link), tree.parent[link]
        put(response, 3 * k, value)
        put(jacobian, 3 * link, vector(0, 0, 0))
        x += value * get(response, 3 * k)
        y += value * get(response, 3 * k + 1)
        z += value * get(response, 3 * k + 2)
        while other >= 0:
            put(jacobian, 3 * other, get3(jacobian, 3 * other) - value * get(factor, link * links + other))
            other = tree.parent[other]
    table = tree.softness[int(number > 2 * tree.soles.shape[1])]
    depth = min(max(gap / -table[4], 0), 1)
    late = max(depth * 2 - 1, 0)
    impedance = (depth * depth * 2 - late * late) * (table[3] - table[2]) + table[2]
    for row in range(tree.row_start[number], tree.row_start[number + 1]):
        direction = get3(rows, row * ROW + DIRECTION)
        reaction = vector(dot(x, direction), dot(y, direction), dot(z, direction))
        softness = (1 - impedance) / impedance * yielding * tree.row_yield[row]
        put(rows, row * ROW + REACTION, reaction)
        put(rows, row * ROW + TARGET, dot(velocity, direction) * -table[1] - impedance * gap * table[0])
        put(rows, row * ROW + SOFTNESS, softness)
        put(rows, row * ROW + GAIN, below(gap, 0) / (dot(reaction, direction) + softness))


@inlined
def solve_contacts(tree: Tree, contacts: Contacts, forces: np.ndarray, whitened: np.ndarray) -> None:
    """Add the constraints' forces to the whitened acceleration. Sweep 0 applies the last step's."""
    response, rows, links = contacts.response, contacts.rows, tree.moved_link
    for sweep in range(SWEEPS + 1):
        for number in range(len(contacts.live)):
            first, last = tree.link_start[number], tree.link_start[number + 1]
            if not contacts.live[number]:
                for row in range(tree.row_start[number], tree.row_start[number + 1] * (sweep == 0)):
                    put(forces, row, 0)
                continue
            acceleration = added = vector(0, 0, 0)
            for k in range(first, last):
                acceleration += get3(response, 3 * k) * get(whitened, links[k])
            for row in range(tree.row_start[number], tree.row_start[number + 1]):
                at = row * ROW
                old, gain, direction = get(forces, row), get(rows, at + GAIN), get3(rows, at + DIRECTION)
                if sweep:
                    excess = old * get(rows, at + SOFTNESS) - get(rows, at + TARGET) + dot(direction, acceleration)
                    new = max(old - excess * gain, 0)
                    change = new - old
                else:
                    new = change = old * below(0, gain)
                put(forces, row, new)
                acceleration += get3(rows, at + REACTION) * change
                added += direction * change
            for k in range(first, last):
                add(whitened, links[k], dot(get3(response, 3 * k), added))
