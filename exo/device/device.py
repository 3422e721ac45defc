"""A device, as its file describes it: its masses, its motors, springs, dampers and locks, its sensors and its control.

A part names a joint, and is fitted at that joint's coordinate, such as `knee_angle_l`, on each leg that wears it.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from exo.body.body import sideless
from exo.body.load import LIMBS, TRUNK, by_segment
from exo.config.drive import BATTERY_WH_KG
from exo.config.settings import Settings, as_table, built
from exo.config.sides import Side, side_named, split_side, with_short_side
from exo.config.tables import DEVICE_FORMAT
from exo.device.actuators import with_actuators
from exo.device.parts import (
    COORDINATES,
    LEGS,
    STIFFEST,
    UNLOCKED,
    Battery,
    Control,
    Damper,
    Lock,
    Motor,
    Part,
    Sensors,
    Spring,
    Strap,
)
from exo.errors import ExoError
from exo.files import write_toml

HEAVIEST_KG = 50
MOTOR_PLACES = {
    "hip": {"pelvis": 0.8, "thigh": 0.2},
    "hip_adduction": {"pelvis": 0.8, "thigh": 0.2},
    "knee": {"thigh": 0.68, "shank": 0.32},
    "ankle": {"shank": 0.68, "foot": 0.32},
}
"""The share of a motor's mass that each segment carries, by the motor's joint."""
Kind = TypeVar("Kind", bound=Part)


def on_each_body(of_each_device: ArrayLike, count: int) -> np.ndarray:
    """Return a row for each of `count` bodies that wear some devices in turn, given a row for each device."""
    rows = np.array(of_each_device, float)
    return rows[np.arange(count) % len(rows)]


@dataclass(frozen=True, kw_only=True)
class Device(Settings):
    """A device or an orthosis. Its fields are its file's keys."""

    description: str = ""
    side: Side = "both"
    """The legs that wear it. A flag that names one leg leaves off whatever it has on the other."""
    mass: dict = field(default_factory=dict)
    """The kilograms on each segment, beside those of the motors and the battery."""
    place: dict = field(default_factory=dict)
    """Where a segment's mass sits, from 0 to 1 along it. Unset, it is spread as the segment's own is."""
    motor: tuple[Motor, ...] = ()
    spring: tuple[Spring, ...] = ()
    damper: tuple[Damper, ...] = ()
    lock: tuple[Lock, ...] = ()
    strap: tuple[Strap, ...] = ()
    battery: Battery | None = None
    sensors: Sensors = field(default_factory=Sensors)
    control: Control = field(default_factory=Control)

    def __post_init__(self) -> None:
        object.__setattr__(self, "side", side_named("side", self.side))
        for key in ("mass", "place"):
            table = getattr(self, key)
            if isinstance(table, dict):
                by_segment_name = {with_short_side(name): value for name, value in table.items()}
                if len(by_segment_name) < len(table):
                    raise ExoError(f"[{key}] names a segment twice, among {', '.join(table)}. Give each once.")
                object.__setattr__(self, key, by_segment_name)
        super().__post_init__()

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> "Device":
        """Return the device that a file's tables describe."""
        return built(cls, with_actuators(table))

    def save(self, path: Path, remark: str) -> None:
        """Write the device as a file, with a remark at its top."""
        tables = {name: value for name, value in as_table(self).items() if value}
        write_toml(path, {"format": DEVICE_FORMAT} | tables, remark)

    def check(self) -> None:
        if not (self.coordinates or self.mass):
            self.check_sides()
            raise ExoError("It has nothing. A device needs a [[motor]], [[spring]], [[damper]], [[lock]] or [mass].")
        for kind in ("motor", "lock", "strap"):
            names = [name for name, _ in self.fitted(getattr(self, kind))]
            if twice := [name for name in names if names.count(name) > 1]:
                raise ExoError(f"It has two {kind}s at {twice[0]}, and a joint takes one.")
        for name, _ in self.fitted(self.strap):
            if name not in dict(self.fitted((*self.motor, *self.spring, *self.damper))):
                self.check_sides()
                raise ExoError(f"It has a strap at {name}, but no motor, spring or damper there for it to hold.")
        for name in self.coordinates:
            total = sum(spring.stiffness for coordinate, spring in self.fitted(self.spring) if coordinate == name)
            if total > STIFFEST:
                raise ExoError(f"Its springs at {name} make {total:g} Nm a degree, and the most is {STIFFEST}.")
        if self.control.power:
            self._check_power()
        if self.battery and self.battery.hours and not all(motor.drive for motor in self.motor):
            raise ExoError("battery.hours needs an actuator or a drive at every motor: an ideal one draws no power.")
        laden = set(map(sideless, self.masses))
        if empty := [name for name in map(sideless, self.places) if name not in laden]:
            raise ExoError(f"It has place.{empty[0]}, but no mass there.")

    def _check_power(self) -> None:
        """Refuse a stated power if the device could not measure what it gives in a stride."""
        if not (self.motors and self.sensors.foot_switches and set(self.motors) <= set(self.encoders)):
            raise ExoError("control.power needs motors, an encoder at each, and sensors.foot_switches = true.")

    def check_sides(self) -> None:
        """Refuse a device for one leg that lists a part, a mass or a sensor on the other, which would be left off."""
        if self.side == "both":
            return
        other = "left" if self.side == "right" else "right"
        parts = (*self.motor, *self.passive_parts, *self.strap)
        strays = [f"its {part.joint} {type(part).__name__.lower()}" for part in parts if part.side == other]
        lists: dict[str, Iterable[str]] = {"mass": self.mass, "place": self.place}
        lists |= {f"sensors.{key}": getattr(self.sensors, key) or () for key in ("encoders", "imus", "emg", "moments")}
        strays += [f"{name} in {key}" for key, names in lists.items() for name in names if split_side(name)[1] == other]
        if strays:
            raise ExoError(
                f"It is worn on the {self.side} leg, but {strays[0]} is on the {other}, and so would be left off. "
                'Give the two the same side, or give the device side = "both".'
            )

    def fitted(self, parts: Iterable[Kind]) -> list[tuple[str, Kind]]:
        """Return each part with each coordinate that has it: the right leg first, and each from the hip down."""
        return [
            (f"{COORDINATES[joint]}_{leg}", part)
            for leg in LEGS[self.side]
            for joint in COORDINATES
            for part in parts
            if part.joint == joint and leg in LEGS[part.side]
        ]

    @cached_property
    def motors(self) -> dict[str, Motor]:
        """The motor at each coordinate that has one."""
        return dict(self.fitted(self.motor))

    @property
    def passive_parts(self) -> tuple[Part, ...]:
        """Its springs, dampers and locks."""
        return (*self.spring, *self.damper, *self.lock)

    @cached_property
    def coordinates(self) -> list[str]:
        """The coordinates at which it acts, with those of the motors first."""
        return list(dict.fromkeys([*self.motors, *dict(self.fitted(self.passive_parts))]))

    @property
    def joints(self) -> list[str]:
        """The joints at which it acts on either leg, as its file names them, from the hip down."""
        acting = {part.joint for _, part in self.fitted((*self.motor, *self.passive_parts))}
        return [joint for joint in COORDINATES if joint in acting]

    @property
    def max_torque(self) -> float:
        """The greatest torque that any of its motors can give, in Nm."""
        return max((motor.peak for motor in self.motors.values()), default=0.0)

    @property
    def lag(self) -> float:
        """The time constant of the slowest motor's torque, in seconds."""
        return max((motor.lag for motor in self.motors.values()), default=0.0)

    @property
    def has_drive(self) -> bool:
        """Whether any of its motors is a real one, which heats and draws power."""
        return any(motor.drive for motor in self.motors.values())

    @property
    def allowed_power_w(self) -> float:
        """The mean power that its battery can give for as long as it must last, or infinity if it need not."""
        if not (self.battery and self.battery.hours):
            return math.inf
        return self.battery.mass * BATTERY_WH_KG / self.battery.hours

    @property
    def mass_kg(self) -> float:
        """Its whole mass."""
        return sum(self.masses.values())

    @cached_property
    def masses(self) -> dict[str, float]:
        """Kilograms on each segment, with those of its parts and its battery."""
        masses = Counter(self._worn(by_segment(self.mass, "mass", HEAVIEST_KG, "kg")))
        if self.battery:
            masses["pelvis"] += self.battery.mass  # type: ignore[assignment]
        parts: list[Motor | Spring] = [*self.motor, *self.spring]
        for name, part in self.fitted(parts):
            for segment, share in MOTOR_PLACES[part.joint].items():
                sided = segment + name[-2:] if segment in LIMBS else segment
                masses[sided] += share * (part.mass or 0)  # type: ignore[assignment]
        return {segment: kilograms for segment, kilograms in masses.items() if kilograms}

    @cached_property
    def places(self) -> dict[str, float]:
        """Where its mass sits on each segment that has a `place`, as a share of the segment's length."""
        return self._worn(by_segment(self.place, "place", 1, "as a share of the segment's length"))

    @property
    def encoders(self) -> list[str]:
        """The coordinates whose angles it senses."""
        if self.sensors.encoders is None:
            return list(self.motors)
        return self._coordinates_of(self.sensors.encoders)

    @property
    def moments(self) -> list[str]:
        """The coordinates whose net moments it senses."""
        return self._coordinates_of(self.sensors.moments or ())

    @property
    def electrodes(self) -> list[str]:
        """The muscles and the groups whose activity it senses, each with its side."""
        names = self.sensors.emg or ()
        return self._on_legs(names, dict.fromkeys(map(sideless, names)))

    @property
    def imus(self) -> list[str]:
        """The segments that have an inertial sensor."""
        return [name for name in TRUNK[::-1] if name in self.sensors.imus] + self._on_legs(self.sensors.imus, LIMBS)

    @property
    def foot_switches(self) -> list[str]:
        """The feet whose contact with the floor it senses."""
        return self._on_legs(["foot"], ["foot"]) if self.sensors.foot_switches else []

    def switched_off(self) -> "Device":
        """Return the device with slack springs, free dampers and open locks. Its motors just get no command."""
        springs = tuple(replace(spring, stiffness=0.0) for spring in self.spring)
        dampers = tuple(replace(damper, damping=0.0) for damper in self.damper)
        locks = tuple(replace(lock, angle=UNLOCKED) for lock in self.lock)
        return replace(self, spring=springs, damper=dampers, lock=locks)

    def _coordinates_of(self, joints: Iterable[str]) -> list[str]:
        """Return the coordinates of some joints, which may each have a side, on the legs that wear the device."""
        return [COORDINATES[sideless(name)] + name[-2:] for name in self._on_legs(joints, COORDINATES)]

    def _on_legs(self, names: Iterable[str], kinds: Iterable[str]) -> list[str]:
        """Return each of `kinds` on each leg that wears the device, if `names` has it with that side or with none."""
        return [f"{kind}_{leg}" for leg in LEGS[self.side] for kind in kinds if {kind, f"{kind}_{leg}"} & set(names)]

    def _worn(self, segments: dict[str, float]) -> dict[str, float]:
        """Return the values of the trunk's segments, and of those on a leg that wears the device."""
        return {name: value for name, value in segments.items() if name in TRUNK or name[-1] in LEGS[self.side]}
