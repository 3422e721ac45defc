"""What is made easier at the start of a stage of training, and how that help fades. The recipe gives the figures."""

from dataclasses import dataclass, replace

import numpy as np

from exo.config import CurriculumConfig, WalkerConfig


@dataclass(frozen=True)
class Curriculum:
    """How easy the task is at one moment of a stage. With the defaults, nothing is made easier."""

    reserve: float = 0.0
    """The share of what weakness has taken from each muscle that is lent back to it."""
    foresight: float = 0.0
    """The share of a device's torque that its wearer knows at once, and need not guess."""
    strength: float = 1.0
    """Multiplies every muscle's maximum force, f0."""
    support: float = 0.0
    """The share of the walker's weight that a harness lifts, beside any that the task has."""
    findings: float = 1.0
    """How much of a patient's spasticity, contractures and prosthesis applies, from 0 to 1."""
    locks: float = 1.0
    """How far a device's locks have closed, from 0 at the ends of their joints' ranges to 1."""
    strictness: float = 1.0
    """Multiplies the reward's penalties."""
    hold: float = 1.0
    """Multiplies the sharpness of the goals that hold the walker to the reference's angles."""
    tone: float = 1.0
    """Multiplies the stiffness and damping of the servo."""
    freedom: float = 1.0
    """Multiplies the ranges that varied episodes draw from, and the share of episodes that start from standing."""
    timing: float = 1.0
    """Multiplies how far the walker may set its own timing."""

    @classmethod
    def at(cls, progress: float, recipe: CurriculumConfig, walker: WalkerConfig, from_scratch: bool) -> "Curriculum":
        """Return the curriculum at one moment of a stage.

        Args:
            progress: The share of the stage that has passed, from 0 to 1.
            recipe: When each kind of help ends.
            walker: The walker's settings, for its early strength and support.
            from_scratch: Whether the walker started from random weights, and so has more help.
        """
        help_left = max(0.0, 1 - progress / recipe.help_until)
        findings = min(1.0, progress / recipe.findings_until)
        curriculum = cls(
            reserve=recipe.reserve * max(0.0, 1 - progress / recipe.reserve_until) ** recipe.reserve_easing,
            foresight=float(np.interp(progress, recipe.foresight, [1, 0])),
            strength=1 + (walker.early_strength - 1) * help_left,
            support=walker.early_support * help_left,
            findings=findings,
            locks=findings,
            hold=_ramp(progress, recipe.hold),
        )
        if not from_scratch:
            return curriculum
        return replace(
            curriculum,
            strictness=_ramp(progress, recipe.scratch_penalties),
            tone=_ramp(progress, recipe.scratch_stiffness),
            freedom=_ramp(progress, recipe.scratch_freedom),
            timing=_ramp(progress, recipe.scratch_timing),
        )


def _ramp(progress: float, ramp: tuple[float, float, float]) -> float:
    """Return a value that goes linearly to 1. `ramp` is its first value, then the progress where it starts and ends."""
    first_value, start, end = ramp
    return float(np.interp(progress, [start, end], [first_value, 1]))
