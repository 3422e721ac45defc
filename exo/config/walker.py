"""The settings of the walker: how it senses and acts, how it is simulated, and what helps it."""

from dataclasses import dataclass
from typing import Literal

from exo.config.motion import LEG_ANGLES, LUMBAR_ANGLES
from exo.config.settings import Settings, from_recipe
from exo.config.tables import parse_changes
from exo.errors import ExoError, check_range, unknown

GAIN_LIMITS = {"stiffness": (1, 5000), "damping": (0, 500), "offset": (0.01, 10)}
"""The lowest and highest of each of a joint's gains, in their order."""


@dataclass(frozen=True, kw_only=True)
class WalkerConfig(Settings):
    """The walker and its simulation."""

    timestep: float = from_recipe(0.0005, 0.005)
    """The physics step, in seconds."""
    engine: Literal["kernel", "mujoco"] = from_recipe()
    """What steps the skeletons in training: our vectorised kernel, or MuJoCo. Evaluation always uses MuJoCo."""
    frequency: float = from_recipe(10, 200)
    """How often the walker's policy acts, in Hz."""
    actions: Literal["offset", "absolute"] = from_recipe()
    """Whether an action is an offset to the reference pose, or the wanted pose itself."""
    gains: tuple[str, ...] = ()
    """JOINT=[STIFFNESS,DAMPING,OFFSET] changes to the PD gains that turn a wanted pose into wanted moments: in Nm/rad,
    in Nm s/rad, and in radians for each unit of action."""
    stiffness: float = from_recipe(0.1, 4)
    """Multiplies the stiffness and damping of all those gains."""
    volume_weight: float = from_recipe(0, 1)
    """Static optimisation weighs a muscle's effort by its volume to this power."""
    delay: float = from_recipe(0, 0.3)
    """How old the motion that the policy senses is, in seconds."""
    delay_spread: float = from_recipe(0, 1)
    """The greatest share by which that delay is longer or shorter in a varied episode."""
    size_spread: float = from_recipe(0, 0.3)
    """The greatest share by which the walker is taller or shorter in a varied episode, and heavier or lighter than
    suits its strength."""
    expects_device: bool = from_recipe()
    """Whether the wearer expects the torque of what it wears, from earlier strides and its late senses, and asks that
    much less of its muscles."""
    motor_noise: float = from_recipe(0, 1)
    """Standard deviation of the wanted moments' noise, as a share of each moment, drawn anew with each action."""
    knows_exam: bool = from_recipe()
    """The policy also reads its spasticity and contractures."""
    support: float = from_recipe(0, 0.9)
    """Share of the walker's weight that a harness lifts."""
    early_support: float = from_recipe(0, 0.9)
    """More support at the start of a stage, fading to none by its middle."""
    early_strength: float = from_recipe(1, 10)
    """Multiplies every muscle's f0 at the start of a stage, fading to 1 by its middle."""
    contact_softness: float = from_recipe(0.35, 3)
    """Multiplies the time constant of the feet's contact with the floor."""
    start_phase: Literal["random", "fixed", "adaptive"] = from_recipe()
    """Where in the reference an episode starts: anywhere, at its beginning, or more often just before past failures."""
    episode_seconds: float = from_recipe(0.1, 3600)
    """A training episode times out after this long."""
    max_error: float = from_recipe(0, 180)
    """End a training episode when the RMS joint error passes this many degrees; 0 never does."""
    energy: Literal["work", "umberger"] = from_recipe()
    """The metabolic model that the results rest on. Both are recorded."""

    @property
    def gains_by_joint(self) -> dict[str, list[float]]:
        """The three `gains` of each joint, whose name has no side."""
        return parse_changes("walker.gains", self.gains)

    def check(self) -> None:
        for joint, gains in self.gains_by_joint.items():
            if joint not in (*LEG_ANGLES, *LUMBAR_ANGLES):
                raise unknown("joint in walker.gains", joint, (*LEG_ANGLES, *LUMBAR_ANGLES))
            if not isinstance(gains, list) or len(gains) != len(GAIN_LIMITS):
                raise ExoError(f"walker.gains has {gains!r} for {joint}, but each must be [STIFFNESS,DAMPING,OFFSET].")
            for (name, limits), gain in zip(GAIN_LIMITS.items(), gains, strict=True):
                check_range(f"The {name} of {joint} in walker.gains", gain, *limits)
