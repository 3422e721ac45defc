"""The device that one choice of a brief's values makes. Its mass follows from its actuators, springs and battery."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from exo.body.body import Body
from exo.config.drive import BATTERY_WH_KG
from exo.config.settings import built
from exo.config.sides import split_side
from exo.config.tables import edited, places_of
from exo.device.actuators import Table, catalogue, choosing_actuators, regeared, with_actuators
from exo.device.device import HEAVIEST_KG, Device
from exo.device.drive_loads import DriveLoads
from exo.device.hardware import check_fits
from exo.device.parts import COORDINATES, Battery, Motor, Spring, Strap
from exo.errors import ExoError, reworded
from exo.studies.designing.brief import NO_MOTOR, Brief, parts_of

LINKS_KG = 0.5
"""The links and the cuff of a motor at a joint where the first device has none. It is our estimate."""
SPRING_KG = 0.05
"""The mass of a spring for each Nm a degree that it is stiffer than the first device's. It is our estimate."""
NEW_PARTS: dict[str, Table] = {
    "motor": {"actuator": NO_MOTOR, "mass": LINKS_KG},
    "spring": {"stiffness": 0},
    "damper": {"damping": 0},
}
"""What a part starts as, at a joint where the first device has none. Its first key must vary."""
GRAMS = 1000


@dataclass(frozen=True)
class Candidate:
    """One design."""

    values: Mapping[str, Any]
    """The value of each varied key. The first device has none."""
    device: Device
    allowed_w: float
    """The mean power that the exo agent is told that it may draw."""

    @property
    def as_practised(self) -> Device:
        """The device as the practised pair walks it: with its own battery's mass, and with `allowed_w`."""
        battery = self.device.battery
        if not battery:
            return self.device
        hours = min(max(battery.mass * BATTERY_WH_KG / self.allowed_w, 0.01), 1000)
        return replace(self.device, battery=replace(battery, hours=hours))

    @property
    def battery_kg(self) -> float:
        """The mass of its battery, or 0 if it has no motor."""
        return self.device.battery.mass if self.device.battery else 0.0


@dataclass(frozen=True)
class Space:
    """All the designs that a brief allows."""

    brief: Brief
    device_file: Mapping[str, Any]
    """The tables of the device that the search starts from."""

    def check(self, body: Body) -> None:
        """Refuse a brief in which a choice, or the end of a range, makes no device that fits this body."""
        usual = {}
        for variable in self.brief.variables:
            usual[variable.key] = next((each for each in variable.extremes if each != NO_MOTOR), NO_MOTOR)
        self._bare(usual)
        for variable in self.brief.variables:
            for value in variable.extremes:
                with reworded(ExoError, f"With {variable.key} = {value!r}"):
                    device = self._bare(usual | {variable.key: value})
                    check_fits(body, device)
                    if ideal := [name for name, motor in device.motors.items() if not motor.drive]:
                        raise ExoError(
                            f"The motor at {ideal[0]} is ideal, so it has no heat and draws no power. Give it an "
                            f"actuator, in the device's file or under [vary]: {', '.join(catalogue())}."
                        )

    def candidate(self, values: Mapping[str, Any], power_share: float) -> Candidate:
        """Return the design of these values, whose agent may draw this share of the power that its motors could.

        Until it has walked, it has the battery for all of that.
        """
        device = self._bare(values)
        if not device.motors:
            return Candidate(values, device, math.inf)
        allowed_w = power_share * float(DriveLoads(list(device.motors), [device], 1).sustained_w[0])
        return self.with_battery_for(Candidate(values, device, allowed_w), allowed_w)

    def first(self) -> Candidate | None:
        """Return the device that the search starts from, with all of its power, or None if a motor is ideal."""
        is_real = all(motor.drive for motor in Device.of(self.device_file).motor)
        return self.candidate({}, 1.0) if is_real else None

    def with_battery_for(self, candidate: Candidate, watts: float) -> Candidate:
        """Return a design with the battery that gives this power for the brief's hours, to the gram above."""
        hours = self.brief.limits.battery_hours
        mass = max(math.ceil(watts * hours / BATTERY_WH_KG * GRAMS), 1) / GRAMS
        battery = Battery(mass=min(mass, HEAVIEST_KG), hours=hours)
        return replace(candidate, device=replace(candidate.device, battery=battery))

    def _bare(self, values: Mapping[str, Any]) -> Device:
        """Return the device of these values, with no battery."""
        table, changes = choosing_actuators(self._with_every_part(), values)
        # A motor that is left off keeps its place until the end, so that every key still finds its part.
        left_off = [motor.get("actuator") == NO_MOTOR for motor in table["motor"]]
        stand_in = {NO_MOTOR: next(iter(catalogue().values()))}
        table = with_actuators(table, catalogue() | self.brief.actuators | stand_in)
        for key in [key for key in changes if key.endswith(".gear_ratio")]:
            gear_ratio = changes.pop(key)
            for motor, _ in places_of(table, key.removesuffix(".gear_ratio")):
                motor |= regeared(motor, gear_ratio) if "drive" in motor else {}
        first_springs, table = table["spring"], edited(table, changes)
        table["motor"] = [motor for motor, is_off in zip(table["motor"], left_off, strict=True) if not is_off]

        for spring, first in zip(table["spring"], first_springs, strict=True):
            stiffer = built(Spring, spring, "spring.").stiffness - first["stiffness"]
            if stiffer > 0:
                spring["mass"] = round(spring.get("mass", 0) + SPRING_KG * stiffer, 3)
        table.pop("battery", None)
        table["control"] = {**table.get("control", {}), "heat_percent": self.brief.limits.heat_percent}
        return _with_straps(Device.of(table | {"strap": []}), table["strap"])

    def _with_every_part(self) -> Table:
        """Return the first device's tables, with a new part wherever the brief varies one that it lacks."""
        table = edited(self.device_file, {})
        for kind in ("motor", "spring", "damper", "strap"):
            parts = table.get(kind, [])
            table[kind] = parts if isinstance(parts, list) else [parts]
        keys = [variable.key for variable in self.brief.variables]
        for key in keys:
            kind, joint = parts_of(key)
            if kind not in NEW_PARTS or joint not in COORDINATES or joint in _joints(table[kind]):
                continue
            needed = next(iter(NEW_PARTS[kind]))
            if f"{kind}.{joint}.{needed}" not in keys:
                raise ExoError(f"vary has {key}, but there is no {kind} there. Vary {kind}.{joint}.{needed} too.")
            part = {"joint": joint, **NEW_PARTS[kind]}
            if kind == "motor" and table["motor"] and "lag" in table["motor"][0]:
                part["lag"] = table["motor"][0]["lag"]
            table[kind].append(part)
            if table["strap"] and joint not in _joints(table["strap"]):
                table["strap"].append({**table["strap"][0], "joint": joint})
        return table


def with_every_motor(devices: Sequence[Device]) -> Device:
    """Return the device whose variants these are: the first, with the strongest motor that any has at each joint."""
    motors: dict[str, Motor] = {}
    straps = {}
    for device in devices:
        for name, strap in device.fitted(device.strap):
            straps[name] = replace(strap, side=split_side(name)[1])
        for name, motor in device.motors.items():
            if name not in motors or motor.peak > motors[name].peak:
                motors[name] = replace(motor, side=split_side(name)[1])
    return replace(devices[0], motor=tuple(motors.values()), strap=tuple(straps.values()))


def _joints(parts: Sequence[Table]) -> list[str]:
    return [split_side(str(part.get("joint")))[0] for part in parts]


def _with_straps(device: Device, tables: Sequence[Table]) -> Device:
    """Return a device with those of these straps, on those legs, that have something to hold."""
    held = dict(device.fitted((*device.motor, *device.spring, *device.damper)))
    straps = []
    for strap in (built(Strap, table, "strap.") for table in tables):
        legs = [name for name, _ in device.fitted([strap]) if name in held]
        if legs:
            straps.append(replace(strap, side=split_side(legs[0])[1]) if len(legs) == 1 else strap)
    return replace(device, strap=tuple(straps))
