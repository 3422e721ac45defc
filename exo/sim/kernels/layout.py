"""How the muscle kernel's arrays are laid out.

Bodies are cut into blocks of `lanes.WIDTH`. In a block each muscle, and each joint, has a row for each of its fields.
"""

from typing import NamedTuple

import numpy as np

from exo.body.body import Body

FIELDS = 15
(
    STRENGTH,  # f0 after the knobs, N
    SHORTENING,  # contracture, m
    RISE,  # share of the gap to the excitation that activation closes in a step, going up
    DECAY,  # and going down
    ACTIVATION,
    EXCITATION,
    STRETCH,  # of the tendon, m
    STRETCH_RATE,  # m/s
    FIBRE_LENGTH,  # optimal lengths
    FIBRE_SPEED,  # optimal lengths a second; lengthening is positive
    FORCE_LENGTH,  # the active curve's value
    GAIN,  # active force at full activation, in f0
    PASSIVE,  # in f0
    SLOPE,  # of GAIN against speed, s/m
    FORCE,  # N
) = range(FIELDS)

JOINT_FIELDS = 8
(SCALED, BEYOND, SPEED, WANTED, DUAL, RESIDUAL, TORQUE, DAMPING) = range(JOINT_FIELDS)

UNROLL = 4
PARAMETERS = "optimal_length slack_length shortest longest max_speed passive_force eccentric_force tendon_stretch"
PARAMETERS += " max_force"


class Anatomy(NamedTuple):
    """A body as plain arrays. A slot is one muscle's moment arm about one joint."""

    centre: np.ndarray
    half_range: np.ndarray
    term_parent: np.ndarray
    term_joint: np.ndarray
    """Term 0 is 1. Each later one is an earlier term times one joint's scaled angle."""
    row_start: np.ndarray
    row_term: np.ndarray
    row_weight: np.ndarray
    """Sparse rows over the terms: each muscle's length, then each slot's moment arm. Padded to `UNROLL`."""
    slot_start: np.ndarray
    slot_joint: np.ndarray
    pair_start: np.ndarray
    pairs: np.ndarray
    """For each cell of a matrix over the joints: every muscle that spans both, with its slot for each."""
    band_end: np.ndarray
    """Where each row of that matrix turns to zeros, which elimination keeps."""
    parameters: np.ndarray
    ease: np.ndarray
    """One over the weight of each muscle's effort."""
    tissue_joints: np.ndarray
    """Each one's own and coupled joint."""
    reflex_muscle: np.ndarray


class MuscleArrays(NamedTuple):
    """All that the muscle kernel reads and writes."""

    anatomy: Anatomy
    step: float
    state: np.ndarray
    """(block, muscle, field, lane)."""
    joints: np.ndarray
    """(block, joint, field, lane)."""
    paths: np.ndarray
    """(block, row of the anatomy, lane)."""
    torque: np.ndarray
    damping: np.ndarray
    """These two have a row a body."""
    prices: np.ndarray
    """Watts for each N m of f0 × optimal length, at an activation of 1 and for its square; then for each watt of
    positive and of negative work."""
    kept: np.ndarray
    """(block, lane): the share of a healthy muscle's mass that each keeps, however weak it is."""
    spent: np.ndarray
    """(block, lane): the muscles' metabolic power, smoothed."""
    reflex_steps: np.ndarray
    reflex_line: np.ndarray
    """Each reflex's delay; and (block, reflex, steps ago, lane), the forces that are on their way."""
    reflexes: np.ndarray
    """(block, reflex, threshold or gain in newtons, lane)."""
    tissues: np.ndarray
    """(body, tissue, `Tissue.row`)."""


def pack_anatomy(body: Body, effort_weights: np.ndarray) -> Anatomy:
    low, high = np.array([(coordinate.low, coordinate.high) for coordinate in body.coordinates]).T
    half_range = (high - low) / 2
    terms: dict[tuple[int, ...], int] = {(): 0}

    def term(factors: tuple[int, ...]) -> int:
        """The index of the product of these joints' angles."""
        if factors not in terms:
            term(factors[:-1])
            terms[factors] = len(terms)
        return terms[factors]

    def arm(factors: list[int], weight: float, joint: int) -> tuple[int, float]:
        """Minus the slope of one term of a length."""
        at = factors.index(joint)
        return term((*factors[:at], *factors[at + 1 :])), -weight * factors.count(joint) / half_range[joint]

    lengths, arms, spans = [], [], []
    for muscle in body.muscles:
        joints = [body.coordinate_names.index(name) for name in muscle.path.coordinates]
        products = [sorted(np.repeat(joints, powers).tolist()) for powers in muscle.path.powers]
        pairs = list(zip(products, muscle.path.coefficients, strict=True))
        lengths.append([(term(tuple(factors)), weight) for factors, weight in pairs])
        spans.append(sorted(joints))
        arms += [[arm(factors, weight, joint) for factors, weight in pairs if joint in factors] for joint in spans[-1]]
    rows = [row + [(0, 0.0)] * (-len(row) % UNROLL) for row in lengths + arms]
    slots = {key: slot for slot, key in enumerate((m, joint) for m, span in enumerate(spans) for joint in span)}
    cells = [
        [(m, slots[m, j], slots[m, k]) for m, span in enumerate(spans) if j in span and k in span]
        for j, k in np.ndindex(len(low), len(low))
    ]
    furthest = [max([j, *(span[-1] for span in spans if j in span)]) for j in range(len(low))]
    tissue_joints = [name for own in body.tissues for name in (own.coordinate, own.coupled or own.coordinate)]
    return Anatomy(
        centre=(low + high) / 2,
        half_range=half_range,
        term_parent=np.array([terms[factors[:-1]] for factors in terms], np.uint32),
        term_joint=np.array([factors[-1] if factors else 0 for factors in terms], np.uint32),
        row_start=np.cumsum([0, *map(len, rows)], dtype=np.uint32),
        row_term=np.array([index for row in rows for index, _ in row], np.uint32),
        row_weight=np.array([weight for row in rows for _, weight in row], np.float32),
        slot_start=np.cumsum([0, *map(len, spans)], dtype=np.uint32),
        slot_joint=np.array([joint for span in spans for joint in span], np.uint32),
        pair_start=np.cumsum([0, *map(len, cells)], dtype=np.uint32),
        pairs=np.array([pair for cell in cells for pair in cell], np.uint32).reshape(-1, 3),
        band_end=np.maximum.accumulate(furthest) + 1,
        parameters=np.column_stack([body.parameter(name) for name in PARAMETERS.split()]).astype(np.float32),
        ease=(1 / effort_weights).astype(np.float32),
        tissue_joints=np.array(list(map(body.coordinate_names.index, tissue_joints)), int).reshape(-1, 2),
        reflex_muscle=np.array([body.muscle_names.index(own.muscle) for own in body.reflexes], int),
    )
