"""What is made easier at the start of a stage, and how it fades."""

from dataclasses import dataclass

import numpy as np

from exo.config import WalkerConfig

FIRST_SEVERITY, FULL_SEVERITY_AT = 0.3, 0.25
"""A healthy policy put straight into a weak body always falls, so a stage's first quarter weakens it."""
EVERYDAY_SEVERITY_AT, EVERYDAY_EASING = 0.45, 2.5
"""An everyday body hardly feels the first half of its loss, so it passes that quickly, and the end slowly."""
HELP_ENDS_AT = 0.5
FULL_TORQUE_AT = 0.4
"""A torque that the walker's mentor allows for grows to its full size over this share of a stage."""
FIRST_STRICTNESS = 0.15
"""A walker that cannot yet stand learns sooner without the reward's penalties."""
LEARNING_TO_WALK = {
    "freedom": (0.0, 0.12, 0.3),
    "tone": (2.5, 0.0, 0.55),
    "strictness": (FIRST_STRICTNESS, 0.5, 0.85),
}
"""From random weights, a walker of any speed finds no step unless these come one after another. Each has its first
value, and the shares of the stage between which it goes to 1."""
LATE_FROM = 0.65
"""If its senses are to be late, it does all that first, in this share of the stage, and then becomes its own mentor."""


@dataclass(frozen=True)
class Curriculum:
    severity: float = 1.0
    """How much of each patient's impairment applies."""
    strength: float = 1.0
    support: float = 0.0
    strictness: float = 1.0
    """Multiplies the reward's penalties."""
    tone: float = 1.0
    """Multiplies the stiffness and damping of a body with nerves."""
    freedom: float = 1.0
    """Multiplies the task's variety, and how far a walker of any speed may set its own timing."""
    late: bool = True
    """Whether the sensory delay applies."""
    findings: float = 1.0
    """How much of a patient's spasticity, contractures and prosthesis applies. They are new torques."""

    @classmethod
    def at(cls, progress: float, settings: WalkerConfig, from_scratch: bool, everyday: bool = False) -> "Curriculum":
        fading = max(0.0, 1 - progress / HELP_ENDS_AT)
        full_at, easing = (EVERYDAY_SEVERITY_AT, EVERYDAY_EASING) if everyday else (FULL_SEVERITY_AT, 1)
        severity = 1 - ((1 - FIRST_SEVERITY) * max(0.0, 1 - progress / full_at)) ** easing
        helped = severity, 1 + (settings.early_strength - 1) * fading, settings.early_support * fading
        findings = min(1.0, progress / FULL_TORQUE_AT)
        if not (from_scratch and everyday):
            return cls(*helped, 1 - from_scratch * (1 - FIRST_STRICTNESS) * min(1.0, 2 * fading), findings=findings)
        share = progress / (LATE_FROM if settings.delay else 1)
        eased = {name: float(np.interp(share, ends, [first, 1])) for name, (first, *ends) in LEARNING_TO_WALK.items()}
        return cls(*helped, late=progress >= LATE_FROM, findings=findings, **eased)
