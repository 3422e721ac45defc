"""What each agent sees. Inputs have names and fixed scales; stored policies are matched to them by name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exo.agents import AgentSpec
from exo.body.body import GROUPS, SIDES, other_side, sideless
from exo.envs.bodies import Bodies
from exo.sim.device import COORDINATES
from exo.sim.turns import in_heading_frame, rotation_between, up_in_body

PREVIEW_S = (0.1, 0.3)
LIMIT = 10.0
TOUCH_FADE_M = 0.02
VECTOR, TURN = ("x", "y", "z"), ("roll", "pitch", "yaw")
MIRRORED_SIGN = ("y", "roll", "yaw", "side", "lumbar_bending", "lumbar_rotation")
"""The labels whose values change sign in a mirror."""
DORMANT = ("device", "weakness", "patient")


class Term(NamedTuple):
    name: str
    labels: Sequence[str]
    scale: float
    values: np.ndarray


def walker_terms(bodies: Bodies) -> list[Term]:
    """The body against the reference, in the heading's frame, and what the walker knows of itself."""
    (qpos, qvel, ankles, clearances, target), patients = bodies.sensed(), bodies.patients
    joints, orientation = bodies.task.body.coordinate_names, qpos[:, 3:7]
    sagittal = [index for index, name in enumerate(joints) if sideless(name) in COORDINATES.values()]
    wanted_velocity = in_heading_frame(target.orientation, target.velocity)
    ankle_errors = in_heading_frame(orientation, ankles - target.feet)
    previews = {ahead: bodies.task.reference.at(bodies.clock + ahead).angles[:, sagittal] for ahead in PREVIEW_S}
    return [
        Term("height_error", ["z"], 10, qpos[:, 2:3] - target.position[:, 2:]),
        Term("orientation_error", TURN, 5, rotation_between(target.orientation, orientation)),
        Term("spin_error", TURN, 1, qvel[:, 3:6] - target.spin),
        Term("velocity_error", VECTOR, 3, in_heading_frame(orientation, qvel[:, :3]) - wanted_velocity),
        Term("pace_error", ["x"], 10, bodies.pace_error[:, None]),
        Term("angle", joints, 2, qpos[:, 7:]),
        Term("speed", joints, 0.3, qvel[:, 6:]),
        Term("angle_error", joints, 6, qpos[:, 7:] - target.angles),
        Term("ankle_error", [f"{axis}_{side}" for side in SIDES for axis in VECTOR], 5, ankle_errors),
        Term("contact", [f"foot_{side}" for side in SIDES], 1, touching(clearances) - 0.5),
        Term("reference_contact", [f"foot_{side}" for side in SIDES], 1, target.contacts - 0.5),
        Term("reference_up", VECTOR, 1, up_in_body(target.orientation) - [0, 0, 1]),
        Term("reference_velocity", VECTOR, 0.5, wanted_velocity - [1.2, 0, 0]),
        *(Term(f"reference_in_{ahead}s", [joints[j] for j in sagittal], 2, x) for ahead, x in previews.items()),
        Term("muscle_torque", joints, 1 / 50, bodies.physics.muscle_torque),
        Term("last_action", joints, 1, bodies.action),
        Term("device", [joints[j] for j in sagittal], 1 / 25, bodies.device_torque[:, sagittal]),
        Term("weakness", GROUPS, 1, 1 - np.minimum(bodies.strength, 2)),
        Term("patient", ["mass", "tempo"], 5, np.column_stack([patients.mass, patients.tempo]) - 1),
        Term("patient", ["slowing"], 1, np.log(patients.activation_time.mean(1, keepdims=True))),
    ]


def exo_terms(bodies: Bodies) -> list[Term]:
    """Only what hardware can know: encoders, a pelvis IMU and its own last command."""
    device = bodies.device
    assert device
    joints, terms = device.coordinates, []
    for frame, readings in enumerate(device.readings()):
        terms += [
            Term(f"frame{frame}.angle", joints, 2, readings[:, : len(joints)]),
            Term(f"frame{frame}.speed", joints, 0.3, readings[:, len(joints) : -5]),
            Term(f"frame{frame}.up", VECTOR[:2], 5, readings[:, -5:-3]),
            Term(f"frame{frame}.gyroscope", TURN, 1, readings[:, -3:]),
        ]
    return [
        *terms,
        Term("last_command", joints, 0.5 / device.settings.action_scale, device.command),
        Term("constant", ["side"], 1, np.ones((bodies.count, 1))),  # tells the two views apart
    ]


def touching(clearances: np.ndarray) -> np.ndarray:
    return np.clip(1 - clearances / TOUCH_FADE_M, 0, 1)


def join(terms: list[Term]) -> np.ndarray:
    joined = np.concatenate([term.values for term in terms], axis=1, dtype=np.float32)
    joined *= _scales(terms)
    joined[np.isnan(joined)] = LIMIT
    return joined.clip(-LIMIT, LIMIT, out=joined)


def describe(terms: list[Term], outputs: Sequence[str], critic_inputs: int, period: float) -> AgentSpec:
    """One network serves both legs if every input and output has a mirror image. Otherwise it sees one view."""
    inputs = [f"{term.name}.{label}" for term in terms for label in term.labels]
    views, signs, mix = [list(range(len(inputs)))], [[1] * len(inputs)], np.eye(len(outputs))
    if all(other_side(name) in names for names in (inputs, outputs) for name in names):
        views.append([inputs.index(other_side(name)) for name in inputs])
        signs.append([_sign(name) for name in inputs])
        half = [name for name in outputs if not name.endswith("_l")]
        mirrored = [_sign(name) * mix[outputs.index(other_side(name))] for name in half]
        mix = np.vstack([mix[[outputs.index(name) for name in half]], mirrored])
        mix /= np.abs(mix).sum(0)  # a joint on the midline takes the mean of both views
    return AgentSpec(
        inputs=tuple(inputs),
        scales=_scales(terms),
        outputs=tuple(outputs),
        views=np.array(views),
        signs=np.array(signs, np.float32),
        mix=mix.astype(np.float32),
        dormant=np.array([name.partition(".")[0] in DORMANT for name in inputs]),
        critic_inputs=critic_inputs,
        period=period,
    )


def _scales(terms: list[Term]) -> np.ndarray:
    return np.array([term.scale for term in terms], np.float32).repeat([len(term.labels) for term in terms])


def _sign(name: str) -> int:
    return -1 if sideless(name).rpartition(".")[2] in MIRRORED_SIGN else 1
