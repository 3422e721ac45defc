"""The walker's settings."""

from dataclasses import dataclass, field
from typing import Literal

from exo.config.settings import Settings, number, usual


@dataclass(frozen=True)
class WalkerConfig(Settings):
    """The walker and its simulation."""

    timestep: float = number(0.005, 0.0005, 0.005)
    """The physics step, in seconds."""
    engine: Literal["kernel", "mujoco"] = "kernel"
    """What steps the skeletons in training: our vectorised kernel, or MuJoCo. Evaluation always uses MuJoCo."""
    frequency: float = number(40.0, 10, 200)
    """How often the walker's policy acts, in Hz."""
    actions: Literal["offset", "absolute"] = "offset"
    """Whether an action is an offset to the reference pose, or the wanted pose itself."""
    stiffness: float = number(usual(1.0), 0.1, 4)
    """Multiplies the PD gains that turn a wanted pose into wanted moments. Unset, a run, crouch or clip has more."""
    volume_weight: float = number(0.5, 0, 1)
    """Static optimisation weighs a muscle's effort by its volume to this power."""
    delay: float | None = number(None, 0, 0.3)
    """How old the motion that the policy senses is, in seconds. Unset, it is 0.05 in the everyday body, or else 0."""
    motor_noise: float | None = number(None, 0, 1)
    """Standard deviation of the wanted moments' noise, as a share of each moment, drawn anew with each action.
    Unset, it is 0.05 in the everyday body, or else 0."""
    knows_exam: bool = field(default=False, kw_only=True)
    """The policy also reads its spasticity and contractures, and the feedback that weakness has taken from its servo.
    That of a clinic always does."""
    support: float = number(0.0, 0, 0.9)
    """Share of the walker's weight that a harness lifts."""
    early_support: float = number(0.0, 0, 0.9)
    """More support at the start of a stage, fading to none by its middle."""
    early_strength: float = number(1.0, 1, 10)
    """Multiplies every muscle's f0 at the start of a stage, fading to 1 by its middle."""
    contact_softness: float = number(1.0, 0.35, 3)
    """Multiplies the time constant of the feet's contact with the floor."""
    start_phase: Literal["random", "fixed", "adaptive"] = field(default=usual("random"))
    """Where in the reference an episode starts: anywhere, at its beginning, or more often just before past failures.
    Unset, that of a clip with a flight is adaptive."""
    episode_seconds: float = number(usual(6.0), 0.1, 3600)
    """A training episode times out after this long. Unset, a clinic's lasts 10 s."""
    max_error: float = number(0.0, 0, 180)
    """End a training episode when the RMS joint error passes this many degrees; 0 never does."""
    energy: Literal["auto", "work", "umberger"] = "auto"
    """The metabolic model that the results rest on. Both are recorded. auto is work in the everyday body alone."""
