"""The built-in terms that the walker, the critics and the exo agent observe.

A term's name and labels are a stored format: a saved policy is matched to its inputs by them. Its scale, like each
factor in the functions below, only brings the values to about -1 to 1, and a saved policy depends on that too.

The scales allow for the body's size, so that a walker carries over to a taller or a shorter body.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from exo.body.body import GROUPS, SIDES, Body, sideless
from exo.body.quaternions import in_heading_frame, rotation_between, up_in_body
from exo.config import ExoConfig
from exo.config.motion import SAGITTAL
from exo.device.device import Device
from exo.device.sensors import channels
from exo.envs.findings import FINDINGS
from exo.envs.reward_terms import balance_errors, energy, touching
from exo.envs.state import State, ankle_errors
from exo.envs.terms import ObservationTerm
from exo.motion.ground import EDGE, TOP

XYZ = ("x", "y", "z")
"""The labels of a vector: forward, left, up."""
TURN = ("roll", "pitch", "yaw")
"""The labels of a rotation about those axes."""
FEET = ("foot_r", "foot_l")
"""The labels of a value for each foot."""
ANKLES = ("x_r", "y_r", "z_r", "x_l", "y_l", "z_l")
"""The labels of a vector for each ankle."""
SAGITTAL_ANKLES = ("x_r", "z_r", "x_l", "z_l")
"""The same, without the sideways parts."""
ANKLE_DEPTH_M = 0.8
"""About how far an ankle is below the pelvis. It is taken off, so that the input lies about 0."""
DEMANDS = ("speed", "coming_speed", "standing", "slope", "tempo", "clock_rate", "metronome")
"""The labels of the values that `demands` gives."""
GROUND_LABELS = ("edge_ahead", "edge_above", "sole_height")
"""How far the next edge is ahead of an ankle, how far it is above it, and how far the sole is from the ground."""
SIGHT_M = 0.4
"""An edge that is further ahead than this is not seen."""
TYPICAL_M_S = 1.2
"""The forward speed that is taken off the reference's, so that the input lies about 0."""
WEAKNESS_SCALES = {"everyday": 5, "former": 1, "rigid": 1}
"""The scale of the `weakness` term in each kind of body. One network serves both legs, and tells them apart by this
term alone. At a scale of 1 it is slow to, and the sound leg copies the weak one's limp."""
DIMENSIONS = {
    "height_error": (1.0, 0),
    "ankle_error": (1.0, 0),
    "present_ankle": (1.0, 0),
    "velocity_error": (0.5, 0),
    "pace_error": (0.5, 0),
    "present_velocity": (0.5, 0),
    "spin_error": (-0.5, 0),
    "speed": (-0.5, 0),
    "present_spin": (-0.5, 0),
    "muscle_torque": (1.0, 1),
    "device": (1.0, 1),
    "present_push": (0.0, 1),
}
"""The powers of a walker's length and mass with which each term grows, if it does. Times go as the root of length."""

_dormant = partial(ObservationTerm, dormant=True)


def walker_terms(body: Body, any_speed: bool, knows_exam: bool) -> list[ObservationTerm]:
    """Return what the walker sees: its motion against the reference, as its late senses give it, and its own condition.

    Args:
        body: The anatomy.
        any_speed: Whether the reference is the walk at any speed, so that the walker must be told what is asked.
        knows_exam: Whether the walker also reads its findings, and any feedback that weakness has taken from it.
    """
    length = body.size.length
    time = body.size.time
    moment = body.size.moment
    joints = body.driven_names
    driven = body.driven
    sagittal = [name for name in joints if sideless(name) in SAGITTAL]
    sagittal_columns = [body.coordinate_names.index(name) for name in sagittal]
    terms = [
        ObservationTerm("height_error", height_error, 10 / length, ["z"]),
        ObservationTerm("orientation_error", orientation_error, 5, TURN),
        ObservationTerm("spin_error", lambda s: s.sensed.angular_velocity - s.sensed.target.spin, time, TURN),
        ObservationTerm("velocity_error", velocity_error, 3 / time, XYZ),
        ObservationTerm("pace_error", lambda s: s.sensed.pace_error, 10 / time, ["x"]),
        ObservationTerm("angle", lambda s: s.sensed.joint_angles[:, driven], 2, joints),
        ObservationTerm("speed", lambda s: s.sensed.joint_speeds[:, driven], 0.3 * time, joints),
        ObservationTerm(
            "angle_error", lambda s: (s.sensed.joint_angles - s.sensed.target.angles)[:, driven], 6, joints
        ),
        ObservationTerm("ankle_error", ankle_error, 5 / length, ANKLES),
        ObservationTerm("contact", lambda s: touching(s.sensed.foot_heights) - 0.5, 1, FEET),
        ObservationTerm("reference_contact", lambda s: s.sensed.target.contacts - 0.5, 1, FEET),
        ObservationTerm("reference_up", lambda s: up_in_body(s.sensed.target.orientation) - [0, 0, 1], 1, XYZ),
        ObservationTerm("reference_velocity", reference_velocity_above_typical, 0.5 / time, XYZ),
        ObservationTerm("reference_in_0.1s", partial(reference_ahead, 0.1, sagittal_columns), 2, sagittal),
        ObservationTerm("reference_in_0.3s", partial(reference_ahead, 0.3, sagittal_columns), 2, sagittal),
        ObservationTerm("muscle_torque", lambda s: s.sensed.muscle_torques[:, driven], 1 / 50 / moment, joints),
        ObservationTerm("last_action", lambda s: s.action, 1, joints),
        _dormant("device", lambda s: s.sensed.device_torques[:, sagittal_columns], 1 / 25 / moment, sagittal),
        _dormant("weakness", lambda s: 1 - np.minimum(s.strength, 2), WEAKNESS_SCALES[body.kind], GROUPS),
        _dormant("patient", mass_and_tempo, 5, ["mass", "tempo"]),
        _dormant("patient", lambda s: np.log(s.slowing[:, None]), 1, ["slowing"]),
    ]
    if body.everyday:  # its senses are late, so it has not yet felt what its last two actions did
        terms.append(_dormant("earlier_action", lambda s: s.earlier_action, 1, joints))
    if any_speed:
        terms.append(_dormant("task", demands, 1, DEMANDS))
    if knows_exam:
        terms.append(_dormant("findings", lambda s: s.findings, 1, FINDINGS))
    if knows_exam and body.servo_weakens:
        terms += [
            _dormant("lost_stiffness", lost_stiffness, 4, joints),
            _dormant("lost_damping", lost_damping, 4, joints),
            _dormant("lost_action", lambda s: (1 - s.tone) * s.action, 2, joints),
        ]
    return terms


def course_terms(body: Body) -> list[ObservationTerm]:
    """Return what the walker also sees on stairs or at a chair: where it is along the course, and the ground there."""
    length = body.size.length
    labels = [f"{name}_{side}" for name in GROUND_LABELS for side in SIDES]
    return [
        _dormant("place_error", place_error, 10 / length, ["x"]),
        _dormant("footing_error", footing_error, 10 / length, SAGITTAL_ANKLES),
        _dormant("balance_error", lambda s: balance_errors(s.sensed), 20 / length, ["y_r", "y_l"]),
        _dormant("ground", ground_at_feet, 4 / length, labels),
        _dormant("reference_ankle", reference_ankles, 3 / length, SAGITTAL_ANKLES),
    ]


def critic_terms(body: Body) -> list[ObservationTerm]:
    """Return what the critics see beside the walker's terms: the power spent, and the present that it senses late.

    The rigid body's critics see nothing more than the walker does.
    """
    if not body.everyday:
        return []
    privileged = partial(ObservationTerm, dormant=True, seen_by="critic")
    return [
        privileged("spent", lambda s: 3 * energy(s)[:, None] - 1, 1, ["power"]),
        privileged("present_velocity", lambda s: s.velocity - s.target.velocity, 3, XYZ),
        privileged("present_spin", lambda s: s.angular_velocity - s.target.spin, 1, TURN),
        privileged("present_angle", lambda s: (s.joint_angles - s.target.angles)[:, body.driven], 6, body.driven_names),
        privileged("present_ankle", lambda s: s.ankles - s.target.feet, 5, ANKLES),
        privileged("present_push", lambda s: s.push[:, :2], 0.01, XYZ[:2]),
    ]


def exo_terms(device: Device, settings: ExoConfig) -> list[ObservationTerm]:
    """Return what the exo agent sees, which is only what its device can know: its sensors and its own last command.

    It sees its sensors at several moments of the recent past. Those are its frames, and frame 0 is the newest.
    """
    motors = list(device.motors)
    terms = []
    for frame in range(settings.frames):
        for channel in channels(device):
            read = partial(device_reading, frame, channel.key)
            terms.append(ObservationTerm(f"frame{frame}.{channel.name}", read, channel.scale, channel.labels))
    terms.append(ObservationTerm("last_command", lambda s: s.device_command, 0.5 / settings.action_scale, motors))
    # This changes its sign in the mirrored view, and so tells the network which leg it is serving.
    terms.append(ObservationTerm("constant", lambda s: np.ones((s.count, 1)), 1, ["side"]))
    if settings.dropout:
        terms.append(ObservationTerm("fitted", lambda s: s.fitted_motors, 1, motors))
    return terms


def in_proportion(term: ObservationTerm) -> ObservationTerm:
    """Return a built-in term that also allows for each patient's size, for a batch whose patients differ in it."""
    if term.name not in DIMENSIONS:
        return term
    return replace(term, function=partial(_over_size, term.function, *DIMENSIONS[term.name]))


def height_error(state: State) -> np.ndarray:
    """Return how far the sensed pelvis is above the reference's, in m, as one column."""
    return (state.sensed.position - state.sensed.target.position)[:, 2:]


def orientation_error(state: State) -> np.ndarray:
    """Return the rotation from the reference's pelvis to the sensed one, as a rotation vector in radians."""
    return rotation_between(state.sensed.target.orientation, state.sensed.orientation)


def reference_velocity(state: State) -> np.ndarray:
    """Return the reference's velocity in m/s, in the frame of the way that it faces."""
    return in_heading_frame(state.sensed.target.orientation, state.sensed.target.velocity)


def reference_velocity_above_typical(state: State) -> np.ndarray:
    """Return the reference's velocity less a typical walk's, in m/s at the body's size."""
    return reference_velocity(state) / state.time_scale[:, None] - [TYPICAL_M_S * state.body.size.time, 0, 0]


def velocity_error(state: State) -> np.ndarray:
    """Return the sensed velocity less the reference's, in m/s, each in the frame of the way that it faces."""
    return in_heading_frame(state.sensed.orientation, state.sensed.velocity) - reference_velocity(state)


def ankle_error(state: State) -> np.ndarray:
    """Return the sensed ankles' places less the reference's, in m, in the frame of the way that the walker faces."""
    return in_heading_frame(state.sensed.orientation, state.sensed.ankles - state.sensed.target.feet)


def reference_ahead(seconds: float, joints: list[int], state: State) -> np.ndarray:
    """Return the reference's angles in these columns some time ahead, in radians. A taller walker looks further."""
    return state.angles_ahead(seconds * state.body.size.time * state.time_scale)[:, joints]


def place_error(state: State) -> np.ndarray:
    """Return how far the sensed pelvis is ahead of the reference's, in m, as one column."""
    return (state.sensed.position - state.sensed.target.position)[:, :1]


def footing_error(state: State) -> np.ndarray:
    """Return how far each sensed ankle is ahead of where the course has it, and above, in m."""
    return ankle_errors(state.sensed)[:, [0, 2, 3, 5]]


def reference_ankles(state: State) -> np.ndarray:
    """Return how far each of the reference's ankles is ahead of its pelvis, and above its usual place, in m."""
    return state.sensed.target.feet[:, [0, 2, 3, 5]] + [0, ANKLE_DEPTH_M * state.body.size.length] * 2


def ground_at_feet(state: State) -> np.ndarray:
    """Return each of `GROUND_LABELS` for the right foot and the left, in m. Sight is as late as the other senses."""
    ankles = state.sensed.ankles.reshape(-1, 2, 3) + state.sensed.position[:, None]
    slabs = state.slabs[:, None, 1:]
    ahead = slabs[..., EDGE] - ankles[..., :1]
    distance = np.where(ahead > 0, ahead, np.inf)
    nearest = distance.argmin(-1)
    is_in_sight = distance.min(-1) < SIGHT_M
    top = np.take_along_axis(slabs[:, 0, :, TOP], nearest, 1)
    sole_heights = np.minimum(state.sensed.foot_heights, SIGHT_M)
    return np.hstack([np.minimum(distance.min(-1), SIGHT_M), (top - ankles[..., 2]) * is_in_sight, 3 * sole_heights])


def mass_and_tempo(state: State) -> np.ndarray:
    """Return the shares by which a patient is heavier than their build implies, and quicker than the reference."""
    return np.array([state.patients.mass_scale / state.patients.force_scale, state.patients.playback_rate]).T - 1


def demands(state: State) -> np.ndarray:
    """Return what the task asks of the walker, with a column for each of `DEMANDS`."""
    speed = state.wanted_speed / state.body.size.time / state.time_scale
    columns = {
        "speed": 2 * (speed - 1),
        "coming_speed": (2 * (state.asked_speed - state.wanted_speed)).clip(-1, 1),
        "standing": np.exp(-5 * speed),
        "slope": 10 * state.slope,
        "tempo": 4 * (state.tempo * state.time_scale - 1),
        "clock_rate": 3 * (state.clock_rate - 1),
        "metronome": state.metronome > 0,
    }
    return np.array([columns[label] for label in DEMANDS]).T


def lost_stiffness(state: State) -> np.ndarray:
    """Return the action that would make up for the stiffness that weakness has taken from each joint.

    The walker sees each factor of it too, but a network is slow to learn a product of its inputs.
    """
    _, _, reach, _ = state.servo_gains
    return (1 - state.tone) * (state.sensed.target.angles - state.sensed.joint_angles) / reach


def lost_damping(state: State) -> np.ndarray:
    """Return the action that would make up for the damping that weakness has taken from each joint."""
    stiffness, damping, reach, _ = state.servo_gains
    speed_error = state.sensed.target.speeds * state.clock_rate[:, None] - state.sensed.joint_speeds
    return (1 - state.tone) * speed_error * state.time_scale[:, None] * (damping / stiffness / reach)


def device_reading(frame: int, channel: str, state: State) -> np.ndarray:
    """Return one channel of the device's sensors in one frame of its history, in SI units and radians."""
    return state.device_readings[frame][channel]


def _over_size(read: Callable[[State], np.ndarray], length_power: float, mass_power: int, state: State) -> np.ndarray:
    size = state.patients.length_scale**length_power * state.patients.force_scale**mass_power
    return (read(state).T / size).T
