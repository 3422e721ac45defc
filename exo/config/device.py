"""The settings of the device: which file describes it, changes to that file, and how its agent learns."""

from dataclasses import dataclass
from typing import Any, Literal

from exo.config.settings import Settings, from_recipe, number
from exo.config.sides import side_named
from exo.config.tables import parse_changes
from exo.errors import ExoError

DEFAULT_DEVICE = "hip_knee"
FRAME_GAP_S = 0.05
"""The least time between two of the readings that the exo agent sees."""
FRAME_GAP_GROWTH = 2.5
"""With a long history, a reading's age grows as its number to this power."""
Joint = Literal["hip", "hip_adduction", "knee", "ankle"]
MOTOR_SETTINGS = ("joints", "max_torque", "max_speed", "lag", "friction", "inertia")
"""The settings that change the device's motors."""
SHORTHAND = (*MOTOR_SETTINGS, "side", "frequency", "delay", "sensor_noise", "mass")
"""The settings that are shorthand for a change to the device's file: see `exo.device.shorthand`."""


@dataclass(frozen=True, kw_only=True)
class ExoConfig(Settings):
    """The exoskeleton and its agent. Its file describes the device, and stays as it is where a flag is not given."""

    worn: Literal["yes", "no"] | None = None
    """Whether there is a device. Unset, an impaired model has one. --exo and --no-exo are short for yes and no."""
    device: str | None = None
    """A device's .toml file, or a preset: hip_knee, hip_knee_ak80, hip_belt, hip_abduction, ankle_cable, ankle_spring
    or afo. Unset, it is the model's, or else hip_knee."""
    changes: tuple[str, ...] = ()
    """KEY=VALUE changes to any key of that file, such as spring.stiffness=2 or motor.knee.torque=[-30,10]."""
    joints: tuple[Joint, ...] | None = None
    """The joints that have motors."""
    side: str | None = None
    """The legs that wear it: both, left or right."""
    frequency: float | None = number(None, 1, 2000)
    """How often the agent commands, in Hz, up to the physics rate. It is rounded to whole physics steps."""
    max_torque: float | None = number(None, 0.1, 300)
    """The greatest of the motors' limits, in Nm. The others keep their share of it."""
    max_speed: float | None = number(None, 0, 10000)
    """The speed, in degrees a second, at which a motor's driving torque has fallen to nothing; 0 is no limit."""
    lag: float | None = number(None, 0, 0.5)
    """Time constant of the torque behind its command, in seconds."""
    friction: float | None = number(None, 0, 20)
    """Dry friction in each motor, in Nm."""
    inertia: float | None = number(None, 0, 1)
    """Reflected inertia of each motor, in kg m², beside that of a drive's rotor."""
    delay: float | None = number(None, 0, 0.5)
    """How old the sensors' readings are, in seconds."""
    sensor_noise: float | None = number(None, 0, 20)
    """Standard deviation of the noise on sensed angles, in degrees; on speeds it is ten times this a second."""
    mass: float | None = number(None, 0, 50)
    """In kg, shared out as in the file. Unset, it is the file's, with heavier motors for a greater max-torque."""
    frames: int = from_recipe(1, 20)
    """How many sensor readings the agent sees."""
    history: float = from_recipe(0, 5)
    """The age of the oldest, in seconds, if that is more than frames 50 ms apart would give: the gaps then grow."""
    dropout: float = from_recipe(0, 1)
    """The share of training episodes that leave some motors out. Such an agent also serves any part of its device."""
    teacher: float = from_recipe(0, 1)
    """Share of the walker's demanded moment that the agent is first taught to give; 0 turns the teacher off."""
    reward: Literal["shared", "tracking", "effort", "metabolic"] = from_recipe()
    """What the agent is rewarded for: the same as the walker, or one thing alone."""
    action_scale: float = from_recipe(0.1, 300)
    """The torque, in Nm, of an action of 1. The agent's exploration noise is in this unit, whatever the limit."""

    @property
    def device_name(self) -> str:
        """The preset or the file that describes the device."""
        return self.device or DEFAULT_DEVICE

    @property
    def names_a_device(self) -> bool:
        """Whether a device's file is named or changed, which asks for it to be worn."""
        return self.device is not None or bool(self.changes)

    @property
    def frame_ages(self) -> list[float]:
        """The age of each reading that the agent sees, in seconds, newest first.

        Each is a whole number of `FRAME_GAP_S`, so that a real device can keep them.
        """
        oldest = self.frames - 1
        spare_gaps = max(self.history / FRAME_GAP_S - oldest, 0)
        gaps = [frame + spare_gaps * (frame / max(oldest, 1)) ** FRAME_GAP_GROWTH for frame in range(self.frames)]
        return [FRAME_GAP_S * round(count) for count in gaps]

    def given(self, *names: str) -> dict[str, Any]:
        """Return those of the named settings that are given, by name."""
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def check(self) -> None:
        if self.joints is not None and (not self.joints or len(set(self.joints)) < len(self.joints)):
            valid = "hip, hip_adduction, knee and ankle"
            raise ExoError(f"exo.joints is {list(self.joints)}, but must name some of {valid}, once each.")
        if self.side is not None:
            object.__setattr__(self, "side", side_named("exo.side", self.side))
        parse_changes("exo.changes", self.changes)
