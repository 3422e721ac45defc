"""The built-in terms that rewards are made of. A recipe gives each its weight, and `rewards.py` combines them.

Each function returns a cost for each walker: 0 at best, and never negative. The goals, which compare the walker with
its reference motion, are those of DeepMimic (Peng et al. 2018).
"""

from functools import partial

import numpy as np

from exo.body.body import SIDES
from exo.body.lines import LOADED_JOINTS
from exo.body.quaternions import rotation_between
from exo.config.motion import SAGITTAL
from exo.envs.state import Sensed, State
from exo.envs.terms import RewardTerm
from exo.sim.physics import GRAVITY

YIELDING_RAD = np.radians(10)
"""The error at which `sagittal` pulls hardest on a joint."""
TOUCH_FADE_M = 0.02
"""A foot counts as touching the floor less and less, up to this height."""
FLIGHT_CLEARANCE_M = 0.02
"""A foot that is this high costs nothing while the reference is in the air."""
FOOTFALL_M = 0.008
"""In `footfall`, a foot counts as landed less and less, up to this height."""
AHEAD_S = 0.2
"""How far ahead `trajectory` carries the present errors."""
TURN_RADIUS_M = 0.4
"""The metres of height that count for as much as a radian of turn in `trajectory`."""
CATCHING_S = 0.36
"""How far aside a foot should move for each m/s of sideways drift: a little over the time constant of a fall."""
PELVIS_SHARE = 0.3
"""How much the pelvis's tilt counts in `posture`, beside the trunk's."""
LANDING_SHARES = (0.2, 1.0, 1.0)
"""How much a foot's forward, sideways and vertical speeds count in `landing`."""
LIMIT_MARGIN_RAD = 0.05
"""A joint is charged from this near the end of its range."""
STANDING_W_KG = 4.5
"""The power that costs 1 in `energy` when standing."""
WALKING_W_KG = 3.5
"""What that power gains for the square of the speed in m/s."""
CLIMBING_W_KG = 50.0
"""What it gains for each m/s of climbing."""
TIRING_ACTIVATION = 0.3
"""The activation above which `fatigue` charges for a muscle."""
FREE_SHARE = 0.6
"""The share of a weak muscle's own strength that `reserve` does not charge for."""
METABOLIC_UNIT_W_KG = 10.0
"""The power that costs 1 in `metabolic`."""
FELT_TORQUE_NM = 2.0
"""A device's torque counts in full for `struggle` from this size."""
TORQUE_UNIT_NM = 40.0
"""The torque on every motor, or the change in it, that costs 1."""
FREE_LOAD = 0.9
"""The share of a drive's allowed heat, or of the battery's allowed power, up to which neither is charged for."""
POWER_UNIT_W = 100.0
"""The electrical power that costs 1 in `device_energy`."""


def touching(foot_heights: np.ndarray) -> np.ndarray:
    """Return how much each foot touches the floor, from 1 on it to 0 at `TOUCH_FADE_M` above it."""
    return np.minimum(np.maximum(1 - foot_heights / TOUCH_FADE_M, 0), 1)


def pose(state: State) -> np.ndarray:
    """Return the summed squared error in the driven joints' angles, in rad²."""
    return _sum_of_squares((state.joint_angles - state.target.angles)[:, state.body.driven])


def sagittal(state: State) -> np.ndarray:
    """Return the summed squared error in hip flexion, the knees and the ankles, in rad², while it is small.

    Past `YIELDING_RAD`, a joint's cost grows only as a logarithm. Otherwise it would pay to strain against a brace.
    """
    is_sagittal = [name.startswith(SAGITTAL) for name in state.coordinates]
    errors = (state.joint_angles - state.target.angles)[:, is_sagittal]
    return YIELDING_RAD**2 * np.log1p((errors / YIELDING_RAD) ** 2).sum(1)


def joint_speed(state: State) -> np.ndarray:
    """Return the summed squared error in the driven joints' speeds, in (rad/s)²."""
    return _sum_of_squares((state.joint_speeds - state.target.speeds)[:, state.body.driven])


def end_effectors(state: State) -> np.ndarray:
    """Return the summed squared error in the ankles' places relative to the pelvis, in m²."""
    return _sum_of_squares(state.ankles - state.target.feet)


def velocity(state: State) -> np.ndarray:
    """Return the squared error in the pelvis's velocity, in (m/s)².

    The sideways error counts half. The vertical one counts half in a clip, and not at all in a cyclic motion.
    """
    error = state.velocity - state.target.velocity
    if not state.reference.cyclic:
        return error**2 @ [1, 0.5, 0.5]
    # The reference's speed is read from the feet of a rigid pelvis, so it swings about twice as far as a person's.
    error[:, 0] += (state.target.velocity[:, 0] - state.wanted_speed) / 2
    return error**2 @ [1, 0.5, 0]


def place(state: State) -> np.ndarray:
    """Return the squared error in the pelvis's place along a course, forward and up, in m². Off a course it is 0."""
    return _sum_of_squares((state.position - state.target.position)[:, ::2]) * bool(state.reference.courses)


def footing(state: State) -> np.ndarray:
    """Return the same for the ankles, summed."""
    return _sum_of_squares(state.ankle_errors[:, [0, 2, 3, 5]]) * bool(state.reference.courses)


def balance_errors(moving: State | Sensed) -> np.ndarray:
    """Return how far each foot is to the left of where it would keep the balance, in m: (walker, side).

    That is where the reference has it from the pelvis, moved with the extrapolated centre of mass (Hof 2008).
    """
    target = moving.target
    return (moving.ankles - target.feet)[:, 1::3] - CATCHING_S * (moving.velocity - target.velocity)[:, 1:2]


def balance(state: State) -> np.ndarray:
    """Return the summed squares of `balance_errors`, in m². A walker who keeps to a beat is slow to find that rule."""
    return _sum_of_squares(balance_errors(state))


def contacts(state: State) -> np.ndarray:
    """Return about how many feet are on the floor while the reference's are off it, or the other way round."""
    return _sum_of_squares(touching(state.foot_heights) - state.target.contacts)


def trajectory(state: State) -> np.ndarray:
    """Return the squared errors in the pelvis's height and turn, in m², as its speeds will make them in `AHEAD_S`.

    It looks ahead because a flight is decided by the speeds at take-off.
    """
    target = state.target
    height = state.position[:, 2] - target.position[:, 2] + AHEAD_S * (state.velocity[:, 2] - target.velocity[:, 2])
    turn = rotation_between(target.orientation, state.orientation) + AHEAD_S * (state.angular_velocity - target.spin)
    return height**2 + _sum_of_squares(TURN_RADIUS_M * turn)


def trunk(state: State) -> np.ndarray:
    """Return the squared error in the pelvis's orientation, in rad². With no lumbar joint, that is the trunk's."""
    return _sum_of_squares(rotation_between(state.target.orientation, state.orientation))


def posture(state: State) -> np.ndarray:
    """Return the squared errors in the orientation of the trunk and, less strictly, of the pelvis, in rad².

    Both are judged against gravity and the way ahead, so that the walker stays upright on a slope.
    """
    pelvis_error = rotation_between(state.target.orientation, state.orientation)
    if not state.reference.hills:  # or it already leans into the slope
        pelvis_error[:, 1] -= state.slope
    trunk_error = pelvis_error + (state.joint_angles - state.target.angles) @ state.body.trunk_axes
    return _sum_of_squares(trunk_error) + PELVIS_SHARE * _sum_of_squares(pelvis_error)


def stance(state: State) -> np.ndarray:
    """Return the error in the feet's distance apart while standing, in m, and 0 while walking.

    On a soft floor, feet that are pressed outwards slowly slide.
    """
    is_standing = state.wanted_speed == 0
    return np.abs(_distance_apart(state.ankles) - _distance_apart(state.target.feet)) * is_standing


def flight(state: State) -> np.ndarray:
    """Return how near the floor the feet are while the reference is in the air, and 0 at other times.

    Each foot costs 1 on the floor. A loaded sole sinks into it, and costs up to 2.
    """
    is_in_air = state.target.contacts.max(1) < 0.5
    return is_in_air * np.clip(1 - state.foot_heights / FLIGHT_CLEARANCE_M, 0, 2).sum(1)


def footfall(state: State) -> np.ndarray:
    """Return 1 while the leading foot has landed before the reference's, or has yet to land after it.

    A foot counts as landed in part from `FOOTFALL_M` above the floor, which gives a slope to learn from.
    """
    forward = state.ankles[:, ::3]
    on_the_floor = np.clip(1 - state.foot_heights / FOOTFALL_M, 0, 1)
    return (np.abs(on_the_floor - state.target.contacts) * (forward > forward[:, ::-1])).sum(1)


def pace(state: State) -> np.ndarray:
    """Return the squared error in the mean forward speed over about the last stride, in (m/s)²."""
    return state.pace_error**2


def effort(state: State) -> np.ndarray:
    """Return the muscles' mean squared activation."""
    return state.effort


def fatigue(state: State) -> np.ndarray:
    """Return the muscles' summed squared activation above `TIRING_ACTIVATION`.

    A healthy walk hardly reaches it. It is what makes a walker spare a weak muscle, whose energy is next to nothing.
    """
    return _sum_of_squares(np.maximum(state.activations - TIRING_ACTIVATION, 0))


def reserve(state: State) -> np.ndarray:
    """Return the force that weak muscles make above `FREE_SHARE` of their own strength while more is lent, in kN.

    A muscle that is at its limit gives the same force whatever is asked, and so no slope to learn from. This does.
    """
    if not state.lent.any():
        return np.zeros(state.count)
    own = state.patients.f0
    excess = np.maximum(state.activations * (own + state.lent) - FREE_SHARE * own, 0) * (state.lent > 0)
    return excess @ state.physics.muscles.max_force / 1000 / state.body.size.mass


def metabolic(state: State) -> np.ndarray:
    """Return the gross metabolic power for each kg, in units of `METABOLIC_UNIT_W_KG`."""
    return state.metabolic_power / state.mass / METABOLIC_UNIT_W_KG


def energy(state: State) -> np.ndarray:
    """Return the muscles' smoothed power for each kg, in a unit that grows with the wanted speed and the climb.

    With a fixed unit, the episodes of a hard task would earn too little to learn from.
    """
    speed = state.wanted_speed
    unit_w_kg = STANDING_W_KG + WALKING_W_KG * speed**2 + CLIMBING_W_KG * np.maximum(state.climb, 0)
    return state.spent / state.mass / unit_w_kg


def action_rate(state: State) -> np.ndarray:
    """Return the mean squared change in the walker's action since its last step."""
    return _sum_of_squares(state.action - state.previous.action) / state.action.shape[1]


def impact(state: State) -> np.ndarray:
    """Return the squared change in the pelvis's vertical acceleration since the walker's last step, in g²."""
    return (state.support - state.previous.support) ** 2


def landing(state: State) -> np.ndarray:
    """Return the squared speed of any ankle whose foot has met the floor since the walker's last step, in (m/s)².

    Forward speed counts for less, since the ankle rolls on over the heel. The floor takes a hard landing's energy, but
    `energy` charges for that only later, when the walker makes up the lost speed.
    """
    has_landed = (state.foot_heights < 0) & (state.previous.feet[..., 3] >= 0)
    velocity = (state.physics.feet[..., :3] - state.previous.feet[..., :3]) / state.period
    return (has_landed * (velocity**2 @ LANDING_SHARES)).sum(1)


def joint_limits(state: State) -> np.ndarray:
    """Return how near the joints are to the ends of their ranges. Each costs 1 at an end, and more beyond it."""
    low, high = state.body.coordinate_ranges
    room = np.minimum(state.joint_angles - low, high - state.joint_angles)
    return _sum_of_squares(np.maximum(1 - room / LIMIT_MARGIN_RAD, 0))


def struggle(state: State) -> np.ndarray:
    """Return the moment that is asked of the muscles against a device's torque, in units of `TORQUE_UNIT_NM`.

    A weak muscle that strains against a brace is at its limit whatever is asked, and so its energy gives no slope to
    learn from. This does.
    """
    direction = np.clip(state.device_torques / FELT_TORQUE_NM, -1, 1)
    against = np.maximum(-state.asked * direction, 0)
    return against.sum(1) / (TORQUE_UNIT_NM * state.body.size.moment)


def joint_load(joint: int, side: int, state: State) -> np.ndarray:
    """Return the squared contact force at one of `LOADED_JOINTS` of one leg, in body weights."""
    return _sum_of_squares(state.joint_loads.contact[:, side, joint]) / (state.mass * GRAVITY) ** 2


def medial_load(side: int, state: State) -> np.ndarray:
    """Return the squared force on the medial side of one knee, in body weights."""
    return (state.joint_loads.medial[:, side] / (state.mass * GRAVITY)) ** 2


def device_torque(state: State) -> np.ndarray:
    """Return the motors' mean squared command, in units of `TORQUE_UNIT_NM`."""
    return _mean_squared_torque(state.device_command)


def device_rate(state: State) -> np.ndarray:
    """Return the mean squared change in the motors' commands since the walker's last step, in the same units."""
    return _mean_squared_torque(state.device_command - state.previous.command)


def device_heat(state: State) -> np.ndarray:
    """Return the drives' present heat, in shares of what each may keep up, times how far its load is past `FREE_LOAD`.

    A burst is then free in a cool motor. In a hot one it is charged at once, which is easier to learn from than a mean.
    """
    drives = state.drives
    if not drives:
        return np.zeros(state.count)
    return (drives.heat_share / drives.allowed_heat * np.maximum(drives.heat_load - FREE_LOAD, 0)).sum(1)


def device_battery(state: State) -> np.ndarray:
    """Return the same for the power that the drives draw, if the battery must last for some hours."""
    drives = state.drives
    if not drives:
        return np.zeros(state.count)
    return drives.power_w / drives.allowed_power_w * np.maximum(drives.battery_load - FREE_LOAD, 0)


def device_energy(state: State) -> np.ndarray:
    """Return the electrical power that the drives draw, in units of `POWER_UNIT_W`."""
    return state.drives.power_w / POWER_UNIT_W if state.drives else np.zeros(state.count)


REWARD_TERMS = (
    RewardTerm("pose", pose, sharpness=6.0),
    RewardTerm("sagittal", sagittal, sharpness=8.0),
    RewardTerm("joint_speed", joint_speed, sharpness=0.03),
    RewardTerm("end_effectors", end_effectors, sharpness=20.0),
    RewardTerm("velocity", velocity, sharpness=5.0),
    RewardTerm("place", place, sharpness=40.0),
    RewardTerm("footing", footing, sharpness=80.0),
    RewardTerm("contacts", contacts, sharpness=1.0),
    RewardTerm("trajectory", trajectory, sharpness=4.0),
    RewardTerm("trunk", trunk),
    RewardTerm("posture", posture),
    RewardTerm("balance", balance),
    RewardTerm("stance", stance),
    RewardTerm("flight", flight),
    RewardTerm("footfall", footfall),
    RewardTerm("pace", pace),
    RewardTerm("effort", effort),
    RewardTerm("fatigue", fatigue),
    RewardTerm("reserve", reserve),
    RewardTerm("metabolic", metabolic),
    RewardTerm("energy", energy),
    RewardTerm("action_rate", action_rate),
    RewardTerm("impact", impact),
    RewardTerm("landing", landing),
    RewardTerm("joint_limits", joint_limits),
    RewardTerm("struggle", struggle),
    *(
        RewardTerm(f"{name}_load_{letter}", partial(joint_load, joint, side))
        for joint, name in enumerate(LOADED_JOINTS)
        for side, letter in enumerate(SIDES)
    ),
    *(RewardTerm(f"medial_load_{letter}", partial(medial_load, side)) for side, letter in enumerate(SIDES)),
    RewardTerm("device_torque", device_torque),
    RewardTerm("device_rate", device_rate),
    RewardTerm("device_heat", device_heat),
    RewardTerm("device_battery", device_battery),
    RewardTerm("device_energy", device_energy),
)
"""Every term that `reward_weights` can name. Those with a sharpness are goals, and the others are penalties."""


def _sum_of_squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def _mean_squared_torque(torques: np.ndarray) -> np.ndarray:
    return _sum_of_squares(torques) / (torques.shape[1] * TORQUE_UNIT_NM**2)


def _distance_apart(ankles: np.ndarray) -> np.ndarray:
    """Return the distance along the floor between two ankles, from rows of the right's x, y, z and the left's."""
    forward, sideways = (ankles[:, 3:5] - ankles[:, :2]).T
    return np.hypot(forward, sideways)
