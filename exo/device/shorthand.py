"""The `--exo.*` flags, as shorthand for changes to a device's file.

The file is the one description of a device. Each flag stands for a change to it, and a flag that is not given changes
nothing. `--exo.changes`, which can set any key, comes last.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from exo.config.device import MOTOR_SETTINGS, ExoConfig
from exo.config.settings import as_table
from exo.config.tables import edited, parse_changes
from exo.device.actuators import choosing_actuators
from exo.device.device import Device
from exo.device.parts import Motor
from exo.errors import ExoError

PER_MOTOR_FLAGS = ("max_speed", "lag", "friction", "inertia")
"""The flags that set the key of the same name in every `[[motor]]`."""


def with_flags(table: Mapping[str, Any], flags: ExoConfig) -> Device:
    """Return the device of a file's tables under the shorthand flags, and then under `flags.changes`."""
    Device.of(table)  # a fault in the file comes before one in a change to it
    table, changes = choosing_actuators(table, parse_changes("exo.changes", flags.changes))
    return Device.of(edited(as_table(_with_shorthand(Device.of(table), flags)), changes))


def as_flags(device: Device) -> dict[str, Any]:
    """Return the value of each shorthand flag that describes this device, by the flag's name."""
    flags: dict[str, Any] = {
        "side": device.side,
        "frequency": device.control.frequency,
        "delay": device.sensors.delay,
        "sensor_noise": device.sensors.noise,
        "mass": round(device.mass_kg, 6),
    }
    if device.motor:
        flags["joints"] = sorted({motor.joint for motor in device.motor})
        flags["max_torque"] = round(device.max_torque, 6)
        flags |= {name: max(getattr(motor, name) for motor in device.motor) for name in PER_MOTOR_FLAGS}
    return flags


def _with_shorthand(device: Device, flags: ExoConfig) -> Device:
    motors = device.motor
    if not motors and (of_motors := flags.given(*MOTOR_SETTINGS)):
        raise ExoError(f"exo.{next(iter(of_motors))} sets its motors, and it has none.")
    if flags.joints:
        motors = _at_joints(motors, flags.joints)
    if flags.max_torque:
        motors = _with_peak_torque(motors, flags.max_torque)
    sensors = device.sensors
    if flags.delay is not None:
        sensors = replace(sensors, delay=flags.delay)
    if flags.sensor_noise is not None:
        sensors = replace(sensors, noise=flags.sensor_noise)
    acting_joints = {part.joint for part in (*motors, *device.spring, *device.damper)}
    device = replace(
        device,
        motor=tuple(replace(motor, **flags.given(*PER_MOTOR_FLAGS)) for motor in motors),
        strap=tuple(strap for strap in device.strap if strap.joint in acting_joints),
        sensors=sensors,
        control=replace(device.control, **flags.given("frequency")),
        **flags.given("side"),
    )
    return device if flags.mass is None else _weighing(device, flags.mass)


def _at_joints(motors: tuple[Motor, ...], joints: tuple[Any, ...]) -> tuple[Motor, ...]:
    """Return motors at just these joints. A joint that had none gets one like the first."""
    kept = [motor for motor in motors if motor.joint in joints]
    added = [replace(motors[0], joint=joint) for joint in joints if all(joint != motor.joint for motor in motors)]
    return (*kept, *added)


def _with_peak_torque(motors: tuple[Motor, ...], torque_nm: float) -> tuple[Motor, ...]:
    """Return the motors scaled so that the strongest gives this torque. They grow heavier with it, but no lighter."""
    peak_nm = max(motor.peak for motor in motors)
    scaled = []
    for motor in motors:
        if motor.drive and motor.drive.peak_torque < motor.peak / peak_nm * torque_nm:
            raise ExoError(
                f"exo.max_torque is {torque_nm:g}, but its drive gives {motor.drive.peak_torque:.3g} Nm at most."
            )
        limits = tuple(limit / peak_nm * torque_nm for limit in motor.limits)
        scaled.append(replace(motor, torque=limits, mass=motor.mass * max(1, torque_nm / peak_nm)))
    return tuple(scaled)


def _weighing(device: Device, kilograms: float) -> Device:
    """Return the device with this whole mass, shared out as its own is. One that had none wears it at the pelvis."""
    total_kg = device.mass_kg
    if not total_kg:
        return replace(device, mass={"pelvis": kilograms})
    motors = tuple(replace(motor, mass=motor.mass * kilograms / total_kg) for motor in device.motor)
    mass = {segment: segment_kg * kilograms / total_kg for segment, segment_kg in device.mass.items()}
    springs = tuple(replace(each, mass=each.mass and each.mass * kilograms / total_kg) for each in device.spring)
    battery = device.battery and replace(device.battery, mass=device.battery.mass * kilograms / total_kg)
    place = device.place if kilograms else {}
    return replace(device, mass=mass, motor=motors, spring=springs, battery=battery, place=place)
