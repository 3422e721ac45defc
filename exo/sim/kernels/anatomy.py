"""A body's muscles as the plain arrays that the muscle kernels take. All the bodies of a batch share them.

A muscle's length is a polynomial in the angles of the joints that it spans, each scaled to run from -1 to 1 over its
range. Its moment arm about a joint is minus the slope of that length, and so a polynomial too.

- A **term** is a product of scaled angles. Muscles share terms, so the kernel computes each term only once.
- A **slot** is one muscle's moment arm about one joint. Slots are numbered by muscle, and then by joint.
- The **polynomials** are each muscle's length, followed by each slot's moment arm, all in m.

Lists of unequal length are laid end to end, as in a compressed sparse row matrix. List `i` then runs from
`start[i]` up to `start[i + 1]`, where `start` is a field whose name ends in `_start`.
"""

from dataclasses import dataclass

import numpy as np

from exo.body.body import Body
from exo.structs import Struct

UNROLL = 4
"""Each polynomial is padded with zeros to a multiple of this many entries, so that its loop can be unrolled."""

PARAMETERS = (
    "optimal_length",
    "slack_length",
    "shortest",
    "longest",
    "max_speed",
    "passive_force",
    "eccentric_force",
    "tendon_stretch",
    "max_force",
)
"""The fields of `exo.body.body.Muscle` that make up the columns of `Anatomy.parameters`."""
OPTIMAL_LENGTH = PARAMETERS.index("optimal_length")
"""The column of the fibre length at which active force peaks, in m."""
SLACK_LENGTH = PARAMETERS.index("slack_length")
"""The column of the unloaded tendon's length, in m."""
SHORTEST = PARAMETERS.index("shortest")
"""The column of the shortest fibre that makes active force, in optimal lengths."""
LONGEST = PARAMETERS.index("longest")
"""The column of the longest fibre that makes active force, in optimal lengths."""
MAX_SPEED = PARAMETERS.index("max_speed")
"""The column of the shortening speed at which active force vanishes, in optimal lengths a second."""
PASSIVE_FORCE = PARAMETERS.index("passive_force")
"""The column of the passive curve's scale, as a share of the maximum isometric force f0."""
ECCENTRIC_FORCE = PARAMETERS.index("eccentric_force")
"""The column of the most that lengthening multiplies the active force by."""
TENDON_STRETCH = PARAMETERS.index("tendon_stretch")
"""The column of how far f0 stretches the tendon, in m. It is 0 for a rigid tendon."""
MAX_FORCE = PARAMETERS.index("max_force")
"""The column of the healthy muscle's f0, in N."""

Factors = tuple[int, ...]
"""A term, as the sorted joints whose scaled angles it multiplies. A joint comes once for each power."""
Polynomial = list[tuple[int, float]]
"""A polynomial, as the index and the coefficient of each of its terms."""


@dataclass(frozen=True, eq=False)
class Anatomy(Struct):
    """All that the muscle kernels know of a body that does not vary within a batch."""

    range_centre: np.ndarray
    """(joint,): the middle of the range over which the muscles' paths were fitted, in rad."""
    half_range: np.ndarray
    """(joint,): half the width of that range, in rad."""
    term_parent: np.ndarray
    """(term,): term 0 is 1, and each later one is this earlier term times one joint's scaled angle."""
    term_joint: np.ndarray
    """(term,): the joint whose scaled angle multiplies the parent term."""
    polynomial_start: np.ndarray
    """(polynomial + 1,): where each polynomial's entries start in the next two arrays."""
    entry_term: np.ndarray
    """(entry,): the term of each entry."""
    entry_coefficient: np.ndarray
    """(entry,): what that term is multiplied by, in m."""
    slot_start: np.ndarray
    """(muscle + 1,): each muscle's first slot."""
    slot_joint: np.ndarray
    """(slot,): the joint that each moment arm is about."""
    pair_start: np.ndarray
    """(joint × joint + 1,): for cell (j, k) of a matrix over the joints, where its entries start in `pairs`."""
    pairs: np.ndarray
    """(entry, 3): a muscle that spans both of a cell's joints, its slot for joint j, and its slot for joint k."""
    band_end: np.ndarray
    """(joint,): the column from which each row of that matrix is all zeros, even during Gaussian elimination."""
    parameters: np.ndarray
    """(muscle, parameter): the columns are `PARAMETERS`."""
    inverse_weight: np.ndarray
    """(muscle,): one over the weight that recruitment gives to each muscle's effort."""
    tissue_joints: np.ndarray
    """(tissue, 2): each passive tissue's joint, then the second one that it spans, or the first again if none."""
    reflex_muscle: np.ndarray
    """(reflex,): the muscle that each spastic reflex excites."""


def pack_anatomy(body: Body, effort_weights: np.ndarray) -> Anatomy:
    """Return a body's muscles as arrays. `effort_weights` (muscle,) is what each squared excitation costs."""
    low = np.array([coordinate.low for coordinate in body.coordinates])
    high = np.array([coordinate.high for coordinate in body.coordinates])
    half_range = (high - low) / 2
    spans = [sorted(map(body.coordinate_names.index, muscle.path.coordinates)) for muscle in body.muscles]
    terms, polynomials = _path_polynomials(body, half_range)
    entries = [entry for polynomial in polynomials for entry in polynomial]
    cells = _muscles_by_joint_pair(spans, len(body.coordinates))
    tissue_joints = [
        [body.coordinate_names.index(name) for name in (tissue.coordinate, tissue.coupled or tissue.coordinate)]
        for tissue in body.tissues
    ]
    return Anatomy(
        range_centre=(low + high) / 2,
        half_range=half_range,
        term_parent=np.array([terms[factors[:-1]] for factors in terms], np.uint32),
        term_joint=np.array([factors[-1] if factors else 0 for factors in terms], np.uint32),
        polynomial_start=list_starts(polynomials),
        entry_term=np.array([term for term, _ in entries], np.uint32),
        entry_coefficient=np.array([coefficient for _, coefficient in entries], np.float32),
        slot_start=list_starts(spans),
        slot_joint=np.array([joint for span in spans for joint in span], np.uint32),
        pair_start=list_starts(cells),
        pairs=np.array([pair for cell in cells for pair in cell], np.uint32).reshape(-1, 3),
        band_end=_band_ends(spans, len(body.coordinates)),
        parameters=np.column_stack([body.parameter(name) for name in PARAMETERS]).astype(np.float32),
        inverse_weight=(1 / effort_weights).astype(np.float32),
        tissue_joints=np.array(tissue_joints, int).reshape(-1, 2),
        reflex_muscle=np.array([body.muscle_names.index(reflex.muscle) for reflex in body.reflexes], int),
    )


def list_starts(lists: list[list]) -> np.ndarray:
    """Return where each list starts when all are laid end to end, followed by where the last one ends."""
    return np.cumsum([0, *map(len, lists)], dtype=np.uint32)


def _path_polynomials(body: Body, half_range: np.ndarray) -> tuple[dict[Factors, int], list[Polynomial]]:
    """Return the index of every term, and the padded polynomials: the muscles' lengths, then the slots' arms."""
    terms: dict[Factors, int] = {(): 0}

    def term_index(factors: list[int]) -> int:
        """Return a term's index. A new term is numbered after the parent from which the kernel computes it."""
        if tuple(factors) not in terms:
            term_index(factors[:-1])
            terms[tuple(factors)] = len(terms)
        return terms[tuple(factors)]

    def moment_arm(products: list[list[int]], coefficients: list[float], joint: int) -> Polynomial:
        """Return minus the slope of a length against one joint's angle in rad."""
        arm = []
        for factors, coefficient in zip(products, coefficients, strict=True):
            if joint in factors:
                remaining = factors.copy()
                remaining.remove(joint)
                arm.append((term_index(remaining), -coefficient * factors.count(joint) / half_range[joint]))
        return arm

    lengths: list[Polynomial] = []
    arms: list[Polynomial] = []
    for muscle in body.muscles:
        path = muscle.path
        joints = [body.coordinate_names.index(name) for name in path.coordinates]
        products = [sorted(np.repeat(joints, powers).tolist()) for powers in path.powers]
        lengths.append(list(zip(map(term_index, products), path.coefficients, strict=True)))
        arms += [moment_arm(products, path.coefficients, joint) for joint in sorted(joints)]
    polynomials = lengths + arms
    for polynomial in polynomials:
        while len(polynomial) % UNROLL:
            polynomial.append((0, 0.0))
    return terms, polynomials


def _muscles_by_joint_pair(spans: list[list[int]], joint_count: int) -> list[list[tuple[int, int, int]]]:
    """Return the entries of `Anatomy.pairs` for each cell, row by row. `spans` lists each muscle's joints in order."""
    cells: list[list[tuple[int, int, int]]] = [[] for _ in range(joint_count**2)]
    first_slot = 0
    for muscle, span in enumerate(spans):
        for row_slot, row in enumerate(span, first_slot):
            for column_slot, column in enumerate(span, first_slot):
                cells[row * joint_count + column].append((muscle, row_slot, column_slot))
        first_slot += len(span)
    return cells


def _band_ends(spans: list[list[int]], joint_count: int) -> np.ndarray:
    """Return `Anatomy.band_end`. `spans` lists each muscle's joints in order."""
    last_column = list(range(joint_count))
    for span in spans:
        for joint in span:
            last_column[joint] = max(last_column[joint], span[-1])
    # Elimination adds earlier rows to later ones, so a row reaches at least as far as any before it.
    return np.maximum.accumulate(last_column) + 1
