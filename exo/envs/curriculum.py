"""What is made easier at the start of a stage of training, and how that help fades. The recipe gives the figures."""

from dataclasses import dataclass, replace

import numpy as np

from exo.config import CurriculumConfig, WalkerConfig


@dataclass(frozen=True)
class Curriculum:
    """How easy the task is at one moment of a stage. With the defaults, nothing is made easier."""

    severity: float = 1.0
    """How much of each patient's weakness applies, from 0 to 1."""
    strength: float = 1.0
    """Multiplies every muscle's maximum force, f0."""
    support: float = 0.0
    """The share of the walker's weight that a harness lifts, beside any that the task has."""
    findings: float = 1.0
    """How much of a patient's spasticity, contractures and prosthesis applies, from 0 to 1."""
    strictness: float = 1.0
    """Multiplies the reward's penalties."""
    tone: float = 1.0
    """Multiplies the stiffness and damping of the everyday body's servo."""
    freedom: float = 1.0
    """Multiplies the task's variety, and how far a walker of any speed may set its own timing."""
    late: bool = True
    """Whether the sensory delay applies."""

    @classmethod
    def at(cls, progress: float, recipe: CurriculumConfig, walker: WalkerConfig, from_scratch: bool) -> "Curriculum":
        """Return the curriculum at one moment of a stage.

        Args:
            progress: The share of the stage that has passed, from 0 to 1.
            recipe: When each kind of help ends.
            walker: The walker's settings, for its early strength and support, and its sensory delay.
            from_scratch: Whether the walker started from random weights, and so has more help.
        """
        severity_to_come = (1 - recipe.first_severity) * max(0.0, 1 - progress / recipe.severity_until)
        help_left = max(0.0, 1 - progress / recipe.help_until)
        curriculum = cls(
            severity=1 - severity_to_come**recipe.severity_easing,
            strength=1 + (walker.early_strength - 1) * help_left,
            support=walker.early_support * help_left,
            findings=min(1.0, progress / recipe.torque_until),
        )
        if not from_scratch:
            return curriculum
        # A walker whose senses are to be late first learns all the rest with prompt ones, so its ramps end sooner.
        prompt_until = recipe.scratch_delay_from if walker.delay else 0.0
        ramp_progress = progress / prompt_until if prompt_until else progress
        return replace(
            curriculum,
            strictness=_ramp(ramp_progress, recipe.scratch_penalties),
            tone=_ramp(ramp_progress, recipe.scratch_stiffness),
            freedom=_ramp(ramp_progress, recipe.scratch_freedom),
            late=progress >= prompt_until,
        )


def _ramp(progress: float, ramp: tuple[float, float, float]) -> float:
    """Return a value that goes linearly to 1. `ramp` is its first value, then the progress where it starts and ends."""
    first_value, start, end = ramp
    return float(np.interp(progress, [start, end], [first_value, 1]))
