"""Tell when a stage is plainly not learning, so that the rest of its budget is not spent on falling."""

from pathlib import Path

import numpy as np

from exo.recording.history import History
from exo.recording.layout import Layout
from exo.recording.manifest import command_to_resume
from exo.setup.setup import Setup

CHECKED_AT = (0.55, 0.75)
"""The shares of a stage at which it is judged. By the first, the curricula have taken their help away."""
WINDOW = 0.1
"""The share of the stage that is judged, and that it is set against."""
LEAST_UPDATES = 10
"""A window of fewer updates shows nothing."""
SHORTEST_WALK_S = 2.0
"""A walker who falls more often than this has not got past the first steps."""
LEAST_GAIN = 0.1
"""If its falls drop by less than this share from one window to the next, it is not about to."""


def has_stalled(setup: Setup, history: History, updates: int, scheduled: int) -> bool:
    """Return whether a stage should make its next update its last.

    Args:
        setup: The run's.
        history: The stage's rows, of which there must be at least `updates`.
        updates: How many updates it has made.
        scheduled: How many it was planned for.
    """
    window = round(WINDOW * scheduled)
    is_due = updates in [round(share * scheduled) for share in CHECKED_AT] and window >= LEAST_UPDATES
    if not is_due or not setup.reference.cyclic or setup.config.from_scratch:  # those fall for long, and then learn
        return False
    falls = np.array([history[update].get("falls", 0) for update in range(updates - 2 * window, updates)])
    earlier, lately = falls.reshape(2, window).mean(1)
    seconds_an_update = setup.config.ppo.update_samples / setup.config.walker.frequency
    return bool(lately > seconds_an_update / SHORTEST_WALK_S and lately > (1 - LEAST_GAIN) * earlier)


def stalled_in_words(setup: Setup, stage: str, samples: int, run: Path) -> str:
    """Return the warning for a stage that was stopped, with what to try."""
    if setup.reference.gaits:
        remedies = ["a slower walk (--task.speed)"]
    else:
        remedies = ["a slower motion (--motion.speed)", "--from-scratch"]
    if stage != "healthy":
        remedies += ["an orthosis or a crutch (wears or support in the model's file)"]
    return (
        f"The {stage} stage was stopped at {samples:,} samples: its walker falls within {SHORTEST_WALK_S:g} s, and is "
        f"not improving. Try {', '.join(remedies)}, or a harness (--walker.support 0.2). The report says how it falls. "
        f"To train it all the same: {command_to_resume(Layout(run).root)}"
    )
