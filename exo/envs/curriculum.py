"""What is made easier at the start of a stage, and how it fades."""

from dataclasses import dataclass

from exo.config import WalkerConfig

FIRST_SEVERITY, FULL_SEVERITY_AT = 0.3, 0.25
"""A healthy policy put straight into a weak body always falls, so a stage's first quarter weakens it."""
HELP_ENDS_AT = 0.5
FIRST_STRICTNESS = 0.15
"""A walker that cannot yet stand learns sooner without the reward's penalties."""


@dataclass(frozen=True)
class Curriculum:
    severity: float = 1.0
    """How much of each patient's impairment applies."""
    strength: float = 1.0
    support: float = 0.0
    strictness: float = 1.0
    """Multiplies the reward's penalties."""

    @classmethod
    def at(cls, progress: float, settings: WalkerConfig, from_scratch: bool) -> "Curriculum":
        fading = max(0.0, 1 - progress / HELP_ENDS_AT)
        severity = min(1.0, FIRST_SEVERITY + (1 - FIRST_SEVERITY) * progress / FULL_SEVERITY_AT)
        strictness = 1 - from_scratch * (1 - FIRST_STRICTNESS) * min(1.0, 2 * fading)
        return cls(severity, 1 + (settings.early_strength - 1) * fading, settings.early_support * fading, strictness)
