"""The tables of a device's file: its motors, springs, dampers, locks, straps, sensors and control.

Each class's fields are the keys of its table. The units are the user's: degrees, Nm, kg and seconds. Flexion, adduction
and dorsiflexion are positive.
"""

import math
from dataclasses import MISSING, dataclass
from typing import Literal

from exo.body.body import sideless
from exo.body.load import LIMBS, TRUNK
from exo.config.device import Joint
from exo.config.drive import Drive
from exo.config.settings import Settings, number
from exo.config.sides import Side, side_named, split_side, with_short_side
from exo.errors import ExoError, unknown

COORDINATES = {"hip": "hip_flexion", "hip_adduction": "hip_adduction", "knee": "knee_angle", "ankle": "ankle_angle"}
"""The body's coordinate, without its side, for each joint that a device's file can name."""
LEGS = {"both": "rl", "right": "r", "left": "l"}
"""The letters of the legs that each side stands for, with the right leg first."""
STIFFEST = 20
"""The greatest total stiffness of a joint's springs, in Nm a degree. At twice this, a foot rings within one step."""
UNLOCKED = (-180.0, 180.0)
"""The stops of a lock that is open, in degrees."""


@dataclass(frozen=True, kw_only=True)
class Part(Settings):
    """Something that a device has at one joint, on one leg or on both."""

    joint: Joint
    """The joint that it acts on."""
    side: Side = "both"
    """The legs that have it."""

    def __post_init__(self) -> None:
        """Accept any usual spelling of the side, which may also end the joint's name, as in "knee_left"."""
        table = type(self).__name__.lower()
        side = side_named(f"{table}.side", self.side)
        joint, side_of_joint = split_side(str(self.joint))
        if {side, side_of_joint} == {"left", "right"}:
            raise ExoError(f"{table}.joint is {self.joint!r}, but its side is {side}. Give the side once.")
        object.__setattr__(self, "joint", joint)
        object.__setattr__(self, "side", side_of_joint if side == "both" else side)
        super().__post_init__()


@dataclass(frozen=True, kw_only=True)
class Motor(Part):
    """A motor that gives the torque it is commanded, after a lag and within its limits."""

    torque: tuple[float, ...] = number((), -300, 300, unit="Nm")
    """The least and the greatest torque. One figure serves both ways. Unset, it is the drive's peak torque."""
    mass: float = number(0.0, 0, 50, unit="kg")
    """The mass of the motor on each leg. The segments on either side of its joint share it."""
    lag: float = number(0.025, 0, 0.5, unit="s")
    """The time constant with which the torque follows the command."""
    friction: float = number(0.0, 0, 20, unit="Nm")
    """The dry friction at the joint."""
    inertia: float = number(0.0, 0, 1, unit="kg m²")
    """The inertia that it adds to the joint, on top of that of a drive's rotor."""
    max_speed: float = number(0.0, 0, 10000, unit="degrees a second")
    """The speed at which a motor with no `drive` has no driving torque left. 0 means no limit."""
    drive: Drive | None = None
    """The figures from the data sheet of a real motor and gear. Unset, the motor is ideal."""

    def check(self) -> None:
        """Refuse limits that are missing or at odds, and expand a single `torque` into the least and the greatest."""
        if not (self.torque or self.drive):
            raise ExoError("A motor needs a torque, such as [-40, 40], or a [motor.drive].")
        if len(self.torque) == 1:
            object.__setattr__(self, "torque", (-abs(self.torque[0]), abs(self.torque[0])))
        if self.torque:
            spans_zero = len(self.torque) == 2 and self.torque[0] <= 0 <= self.torque[1]
            if not (spans_zero and any(self.torque)):
                valid = "[LEAST, GREATEST] in Nm with 0 between them, such as [-60, 0]"
                raise ExoError(f"motor.torque is {list(self.torque)}, but must be {valid}.")
        if self.drive and self.max_speed:
            raise ExoError("motor.max_speed follows from its drive. Change the drive's voltage or gear_ratio.")

    @property
    def limits(self) -> tuple[float, float]:
        """Return the least and the greatest torque, in Nm: those of `torque`, as far as the drive can give them."""
        drive_peak = self.drive.peak_torque if self.drive else math.inf
        if not self.torque:
            return -drive_peak, drive_peak
        low, high = self.torque
        return max(low, -drive_peak), min(high, drive_peak)

    @property
    def peak(self) -> float:
        """Return the size of the greatest torque in either direction, in Nm."""
        return max(map(abs, self.limits))

    @property
    def stall_torque(self) -> float:
        """Return the driving torque that is available at rest, in Nm. It falls to 0 at `no_load_speed`."""
        return self.drive.stall_torque if self.drive else self.peak

    @property
    def no_load_speed(self) -> float:
        """Return the speed at which no driving torque is left, in degrees a second, or 0 if there is no limit."""
        return math.degrees(self.drive.no_load_speed) if self.drive else self.max_speed

    @property
    def reflected_inertia(self) -> float:
        """Return all the inertia that the motor adds to its joint, including its drive's, in kg m²."""
        return self.inertia + (self.drive.inertia if self.drive else 0.0)


@dataclass(frozen=True, kw_only=True)
class Passive(Part):
    """The settings that springs and dampers have in common."""

    resists: Literal["positive", "negative", "both"] = "both"
    """For a spring, the side of its rest angle on which it acts. For a damper, the sign of the speed it resists."""
    engaged: Literal["always", "stance"] = "always"
    """When it acts. With "stance", a clutch closes as the foot lands, and opens as it lifts."""


@dataclass(frozen=True, kw_only=True)
class Spring(Passive):
    """A linear spring about a joint."""

    stiffness: float = number(MISSING, 0, STIFFEST, unit="Nm a degree")
    rest: float = number(0.0, -60, 140, unit="degrees")
    """The joint angle at which the spring is slack."""
    mass: float | None = number(None, 0, 50, unit="kg")
    """Its mass on each leg, beside any under the file's `[mass]`. It is shared out as a motor's is."""


@dataclass(frozen=True, kw_only=True)
class Damper(Passive):
    """A linear damper about a joint."""

    damping: float = number(MISSING, 0, 1, unit="Nm s a degree")


@dataclass(frozen=True, kw_only=True)
class Lock(Part):
    """A lock that holds a joint at one angle, or two stops between which the joint is free."""

    angle: tuple[float, ...] = number(MISSING, *UNLOCKED, unit="degrees")
    """The angle at which the joint is held, or the least and the greatest that it can reach."""

    def check(self) -> None:
        """Refuse stops that are out of order, and expand a single `angle` into the least and the greatest."""
        if len(self.angle) == 1:
            object.__setattr__(self, "angle", self.angle * 2)
        if len(self.angle) != 2 or self.angle[0] > self.angle[1]:
            valid = "one angle in degrees, or [LEAST, GREATEST], such as [0, 180]"
            raise ExoError(f"lock.angle is {list(self.angle)}, but must be {valid}.")


@dataclass(frozen=True, kw_only=True)
class Strap(Part):
    """The straps and soft tissue between the limb and all that the device has at a joint.

    They are modelled as a spring in parallel with a damper. A joint with no strap is attached rigidly.
    """

    stiffness: float = number(MISSING, 0.1, 100, unit="Nm a degree")
    damping: float = number(MISSING, 0, 2, unit="Nm s a degree")


@dataclass(frozen=True, kw_only=True)
class Battery(Settings):
    """The battery, which is worn at the pelvis."""

    mass: float = number(MISSING, 0, 50, unit="kg")
    hours: float | None = number(None, 0.01, 1000, unit="hours")
    """How long it must last. A learning exo agent is charged for drawing more. Unset, it may draw any power."""

    def check(self) -> None:
        """Refuse a battery that must last, and holds nothing."""
        if self.hours and not self.mass:
            raise ExoError(f"battery.hours is {self.hours:g}, so battery.mass must be above 0 kg.")


@dataclass(frozen=True, kw_only=True)
class Sensors(Settings):
    """The sensors that a device has, and how late and noisy they are."""

    encoders: tuple[str, ...] | None = None
    """The joints whose angle and speed are measured, with `_l` or `_r` for one side. Unset, each motor has one."""
    imus: tuple[str, ...] = ("pelvis",)
    """The segments that carry an inertial measurement unit, with `_l` or `_r` for one side."""
    foot_switches: bool = False
    """Whether a switch tells when the foot is on the floor, on each leg that wears the device."""
    emg: tuple[str, ...] | None = None
    """The muscles or muscle groups whose activity is measured, with `_l` or `_r` for one side."""
    moments: tuple[str, ...] | None = None
    """The joints whose net moment is known, as inverse dynamics gives it, with `_l` or `_r` for one side."""
    delay: float = number(0.025, 0, 0.5, unit="s")
    """How old a reading is when the controller gets it."""
    noise: float = number(0.0, 0, 20, unit="degrees")
    """The standard deviation of the noise on an angle or a tilt. A speed has ten times this, in degrees a second."""

    def check(self) -> None:
        """Refuse a sensor at an unknown place, and spell each side as `_l` or `_r`."""
        if self.encoders is not None:
            self._check_places("encoders", on_legs=tuple(COORDINATES), on_trunk=())
        if self.moments is not None:
            self._check_places("moments", on_legs=tuple(COORDINATES), on_trunk=())
        if self.emg is not None:  # only a body can say which muscles there are
            object.__setattr__(self, "emg", tuple(map(with_short_side, self.emg)))
        if self.imus is not None:
            self._check_places("imus", on_legs=LIMBS, on_trunk=TRUNK)

    def _check_places(self, key: str, on_legs: tuple[str, ...], on_trunk: tuple[str, ...]) -> None:
        places = tuple(map(with_short_side, getattr(self, key)))
        object.__setattr__(self, key, places)
        for place in places:
            if sideless(place) not in on_legs and place not in on_trunk:
                raise unknown(f"place in sensors.{key}:", place, [*on_trunk, *on_legs])


@dataclass(frozen=True, kw_only=True)
class Control(Settings):
    """How often and how hard the motors are commanded, and the settings of the safety guard that is in between."""

    frequency: float = number(40.0, 1, 2000, unit="Hz")
    """How often the controller gives a command."""
    power: float | None = number(None, 0.001, 3, unit="W/kg")
    """The mean positive power to which a written controller's torque is scaled, for each kg of the wearer. The legs
    that have motors share it equally. Unset, the torque is as the controller gives it."""
    torque_rate: float = number(800.0, 10, 100_000, unit="Nm/s")
    """The fastest that the guard lets a learned agent change its torque."""
    range_margin: float = number(2.0, 0.1, 30, unit="degrees")
    """Over this last part of a joint's range, the guard takes a learned agent's torque towards that end down to 0."""
    fade: float = number(0.2, 0.005, 2, unit="s")
    """How long the guard takes to fade the device's greatest torque to 0."""
    help_in_standing: bool | None = None
    """True lets the motors give torque to a wearer who is still. Unset, they give none."""
    heat_percent: float | None = number(None, 1, 1000, unit="per cent of the continuous rating")
    """The mean heat of a drive above which a learning exo agent is charged. Unset, it is 100."""

    @property
    def allowed_heat(self) -> float:
        """Return `heat_percent` as a share."""
        return (self.heat_percent or 100) / 100
