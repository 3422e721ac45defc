"""Observation terms, and how a list of them becomes an agent's inputs. Stored policies are matched to those by name."""

from collections.abc import Callable, Sequence

import numpy as np

from exo.agents import AgentSpec
from exo.body.body import other_side, sideless
from exo.body.quaternions import in_heading_frame, rotation_between
from exo.compiled import compiled
from exo.envs.state import State
from exo.envs.terms import ObservationTerm

LIMIT = 10.0
TOUCH_FADE_M = 0.02
DEMANDS = ("speed", "coming_speed", "standing", "slope", "tempo", "clock_rate", "metronome")
MIRRORED_SIGN = ("y", "roll", "yaw", "side", "lumbar_bending", "lumbar_rotation")
"""The labels whose values change sign in a mirror."""
DIMENSIONS = {
    **dict.fromkeys(["height_error", "ankle_error", "present_ankle"], (1.0, 0)),
    **dict.fromkeys(["velocity_error", "pace_error", "present_velocity"], (0.5, 0)),
    **dict.fromkeys(["spin_error", "speed", "present_spin"], (-0.5, 0)),
    **dict.fromkeys(["muscle_torque", "device"], (1.0, 1)),
    "present_push": (0.0, 1),
}
"""The powers of a body's length and mass with which each term grows."""


def in_proportion(read: Callable[[State], np.ndarray], length: float, mass: int, state: State) -> np.ndarray:
    return (read(state).T / (state.patients.stature**length * state.patients.build**mass)).T


def orientation_error(state: State) -> np.ndarray:
    return rotation_between(state.sensed.target.orientation, state.sensed.orientation)


def reference_velocity(state: State) -> np.ndarray:
    return in_heading_frame(state.sensed.target.orientation, state.sensed.target.velocity)


def reference_velocity_above_usual(state: State) -> np.ndarray:
    return reference_velocity(state) / state.slowness[:, None] - [1.2 * state.task.body.size.time, 0, 0]


def mass_and_tempo(state: State) -> np.ndarray:
    return np.array([state.patients.mass / state.patients.build, state.patients.tempo]).T - 1


def velocity_error(state: State) -> np.ndarray:
    return in_heading_frame(state.sensed.orientation, state.sensed.velocity) - reference_velocity(state)


def ankle_error(state: State) -> np.ndarray:
    return in_heading_frame(state.sensed.orientation, state.sensed.ankles - state.sensed.target.feet)


def reference_ahead(seconds: float, joints: list[int], state: State) -> np.ndarray:
    return state.angles_ahead(seconds * state.task.body.size.time * state.slowness)[:, joints]


def demands(state: State) -> np.ndarray:
    coming, quicker = np.clip(2 * (state.asked_speed - state.wanted_speed), -1, 1), 3 * (state.clock_rate - 1)
    speed = state.wanted_speed / state.task.body.size.time / state.slowness
    own = 2 * (speed - 1), coming, np.exp(-5 * speed), 10 * state.slope
    return np.array([*own, 4 * (state.tempo * state.slowness - 1), quicker, state.metronome > 0]).T


def lost_stiffness(state: State) -> np.ndarray:
    """The action that would make up for it. A network is slow to learn such a product of its inputs."""
    return (1 - state.tone) * (state.sensed.target.angles - state.sensed.joint_angles) / state.servo_gains[2]


def lost_damping(state: State) -> np.ndarray:
    stiffness, damping, reach, _ = state.servo_gains
    lag = state.sensed.target.speeds * state.clock_rate[:, None] - state.sensed.joint_speeds
    return (1 - state.tone) * lag * state.slowness[:, None] * (damping / stiffness / reach)


def device_reading(frame: int, sensor: str, state: State) -> np.ndarray:
    return state.device_readings[frame][sensor]


def touching(foot_heights: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(1 - foot_heights / TOUCH_FADE_M, 0), 1)


class ObservationGroup:
    def __init__(self, terms: Sequence[ObservationTerm], state: State) -> None:
        self._terms = terms
        # Every term is called, so that a mistake in a user's shows before any work starts.
        each = [(term, term.labels[i] if term.labels else i) for term in terms for i in range(term(state).shape[1])]
        self.names = tuple(f"{term.name}.{label}" for term, label in each)
        self.dormant = tuple(name for name, (term, _) in zip(self.names, each, strict=True) if term.dormant)
        self.scales = np.array([term.scale for term, _ in each], np.float32)

    def __call__(self, state: State) -> np.ndarray:
        columns = np.concatenate([term(state).T for term in self._terms], dtype=np.float32)
        return _scaled(np.ascontiguousarray(columns), self.scales)

    def spec(self, outputs: Sequence[str], critic: Sequence["ObservationGroup"], period: float) -> AgentSpec:
        inputs, (views, signs, mix) = self.names, mirrors(self.names, outputs)
        return AgentSpec(
            inputs=inputs,
            scales=self.scales,
            outputs=tuple(outputs),
            views=views,
            signs=signs,
            mix=mix,
            critic_inputs=tuple(name for group in critic for name in group.names),
            dormant=tuple(name for group in (self, *critic) for name in group.dormant),
            period=period,
        )


def mirrors(inputs: Sequence[str], outputs: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `views`, `signs` and `mix` of an `AgentSpec`.

    One network serves both legs if every output has a mirror image. An input that has none is its own.
    """
    mix = np.eye(len(outputs))
    views, signs = [list(range(len(inputs)))], [[1] * len(inputs)]
    if all(other_side(name) in outputs for name in outputs):
        views.append([inputs.index(other_side(name) if other_side(name) in inputs else name) for name in inputs])
        signs.append([_sign(name) if other_side(name) in inputs else 1 for name in inputs])
        half = [name for name in outputs if not name.endswith("_l")]
        mirrored = [_sign(name) * mix[outputs.index(other_side(name))] for name in half]
        mix = np.vstack([mix[[outputs.index(name) for name in half]], mirrored])
        mix /= np.abs(mix).sum(0)  # a joint on the midline takes the mean of both views
    return np.array(views), np.array(signs, np.float32), mix.astype(np.float32)


@compiled
def _scaled(columns: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """With a row a body, and within the limit. What is not a number is at it."""
    rows, limit = np.empty(columns.shape[::-1], np.float32), np.float32(LIMIT)
    for body in range(len(rows)):
        for column, scale in enumerate(scales):
            value = columns[column, body] * scale
            rows[body, column] = max(value, -limit) if value < limit else limit
    return rows


def _sign(name: str) -> int:
    return -1 if sideless(name).rpartition(".")[2] in MIRRORED_SIGN else 1
