"""The directions in which a motor can push, by the names that the built-in controllers' parameters start with."""

from typing import NamedTuple

from exo.body.body import sideless
from exo.device.controllers.controller import Controller


class Direction(NamedTuple):
    """One way of turning one joint."""

    joint: str
    """The coordinate that it turns, without its side."""
    sign: int
    """The sign of a torque that turns it this way."""


DIRECTIONS = {
    "hip_extension": Direction("hip_flexion", -1),
    "hip_flexion": Direction("hip_flexion", 1),
    "hip_abduction": Direction("hip_adduction", -1),
    "hip_adduction": Direction("hip_adduction", 1),
    "knee_extension": Direction("knee_angle", -1),
    "knee_flexion": Direction("knee_angle", 1),
    "plantarflexion": Direction("ankle_angle", -1),
    "dorsiflexion": Direction("ankle_angle", 1),
}
"""Every direction, by name."""


def directions_of(controller: Controller, motor: str) -> dict[str, Direction]:
    """Return the directions in which one of a controller's motors can push, by name."""
    least, greatest = controller.limits[motor]
    return {
        name: direction
        for name, direction in DIRECTIONS.items()
        if direction.joint == sideless(motor) and (greatest if direction.sign > 0 else least) != 0
    }


def possible_directions(controller: Controller) -> list[str]:
    """Return the names of the directions in which any of a controller's motors can push."""
    possible = {name for motor in controller.motors for name in directions_of(controller, motor)}
    return [name for name in DIRECTIONS if name in possible]
