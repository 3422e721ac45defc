"""What is made easier at the start of a stage of training, and how it fades. The figures are the recipe's."""

from dataclasses import dataclass

import numpy as np

from exo.config import CurriculumConfig, WalkerConfig


@dataclass(frozen=True)
class Curriculum:
    """How easy the task is at one moment of a stage. With the defaults, nothing is made easier."""

    severity: float = 1.0
    """How much of each patient's weakness applies, from 0 to 1."""
    strength: float = 1.0
    """Multiplies every muscle's f0."""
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
        """Return the curriculum when this share of a stage has passed. A walker `from_scratch` has more help."""
        severity_to_come = (1 - recipe.first_severity) * max(0.0, 1 - progress / recipe.severity_until)
        help_left = max(0.0, 1 - progress / recipe.help_until)
        eased = {
            "severity": 1 - severity_to_come**recipe.severity_easing,
            "strength": 1 + (walker.early_strength - 1) * help_left,
            "support": walker.early_support * help_left,
            "findings": min(1.0, progress / recipe.torque_until),
        }
        if not from_scratch:
            return cls(**eased)
        # A walker whose senses are to be late first learns all the rest with prompt ones.
        prompt_until = recipe.scratch_delay_from if walker.delay else 0.0
        share = progress / (prompt_until or 1)
        return cls(
            **eased,
            strictness=_ramp(share, recipe.scratch_penalties),
            tone=_ramp(share, recipe.scratch_stiffness),
            freedom=_ramp(share, recipe.scratch_freedom),
            late=progress >= prompt_until,
        )


def _ramp(share: float, ramp: tuple[float, float, float]) -> float:
    """Return a value that goes linearly from the ramp's first number to 1, between the shares that its others are."""
    first_value, start, end = ramp
    return float(np.interp(share, [start, end], [first_value, 1]))
