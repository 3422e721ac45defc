"""The device's settings."""

from dataclasses import dataclass
from typing import Literal

from exo.config.settings import Settings, number
from exo.errors import ExoError


@dataclass(frozen=True)
class ExoConfig(Settings):
    """The exoskeleton and its agent."""

    worn: Literal["auto", "yes", "no"] = "auto"
    """Whether there is a device; auto gives one to an impaired model. --exo and --no-exo are short for yes and no."""
    joints: tuple[Literal["hip", "knee", "ankle"], ...] = ("hip", "knee")
    """The joints that have motors."""
    side: Literal["both", "left", "right"] = "both"
    """The legs that have motors."""
    frequency: float = number(40.0, 1, 2000)
    """How often the agent commands, in Hz, up to the physics rate. It is rounded to whole physics steps."""
    max_torque: float = number(40.0, 0.1, 300)
    """Each motor's limit, in Nm."""
    max_speed: float = number(0.0, 0, 10000)
    """The speed, in degrees a second, at which a motor's driving torque has fallen to nothing; 0 is no limit."""
    lag: float = number(0.025, 0, 0.5)
    """Time constant of the torque behind its command, in seconds."""
    friction: float = number(0.0, 0, 20)
    """Dry friction in each motor, in Nm."""
    inertia: float = number(0.0, 0, 1)
    """Reflected inertia of each motor, in kg m²."""
    delay: float = number(0.025, 0, 0.5)
    """How old the sensors' readings are, in seconds."""
    sensor_noise: float = number(0.0, 0, 20)
    """Standard deviation of the noise on sensed angles, in degrees; on speeds it is ten times this a second."""
    frames: int = number(3, 1, 20)
    """How many sensor readings, 50 ms apart, the agent sees."""
    mass: float | None = number(None, 0, 50)
    """In kg. Unset, it is 1 kg and 1.25 kg a motor, more in proportion for motors above 40 Nm."""
    teacher: float = number(0.7, 0, 1)
    """Share of the walker's demanded moment that the agent is first taught to give; 0 turns the teacher off."""
    reward: Literal["shared", "tracking", "effort", "metabolic"] = "shared"
    """What the agent is rewarded for: the same as the walker, or one thing alone."""
    action_scale: float = number(40.0, 0.1, 300)
    """The torque, in Nm, of an action of 1. The agent's exploration noise is in this unit, whatever the limit."""

    def check(self) -> None:
        if not self.joints or len(set(self.joints)) < len(self.joints):
            raise ExoError(f"exo.joints is {list(self.joints)}, but must name some of hip, knee and ankle, once each.")
