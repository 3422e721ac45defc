"""The settings of `exo.evaluate` and `exo.play`."""

from dataclasses import dataclass
from typing import Literal

from exo.config.settings import Settings, number

LIVE_PORT = 8765


@dataclass(frozen=True)
class EvaluationConfig(Settings):
    """The recorded episodes that a run is judged by."""

    episodes: int = number(32, 1, 100_000)
    """Episodes of each condition."""
    seconds: float = number(10.0, 0.1, 36_000)
    """The length of an episode, in seconds. A flight of stairs or a rise from a chair takes as long as it takes."""
    seed: int = number(0, 0, 2**31)
    """Chooses the episodes. No value gives one that training or the choice of checkpoint saw."""
    rate: float = number(100.0, 1, 2000)
    """Rows a second in a recording, rounded to whole physics steps."""
    push: float = number(0.0, 0, 5000)
    """A push of this many newtons on the pelvis for 0.2 s, from a random side, halfway through each episode."""
    patients: Literal["test", "validation"] = "test"
    """Which of a population's sets to walk. Make every choice on validation, and keep the test for the end."""


@dataclass(frozen=True)
class PlayConfig(Settings):
    """What to watch, and where."""

    condition: tuple[str, ...] = ()
    """A condition, or all; several go side by side. Unset, it is the most assisted one, and on the live page all."""
    seconds: float | None = number(None, 0.01, 36_000)
    """How long to watch the walker for. Unset, a video is 10 s or one course, and the live page never ends."""
    skip: float = number(0.0, 0, 3600)
    """Seconds to walk unseen first."""
    seed: int = number(0, 0, 2**31)
    """It starts as the first episode of an evaluation with this seed does."""
    speed: float = number(1.0, 0.02, 4)
    """0.5 is slow motion at half speed."""
    view: float | None = number(None, -360, 360)
    """Where the camera stands, in degrees: 0 is ahead, 90 on the left. Unset, it is on the weaker side."""
    video: str = ""
    """An .mp4 or .gif to write."""
    overwrite: bool = False
    """Replace the video if it exists."""
    height: int = number(540, 120, 2160)
    """The height of a walker's panel in the video, in pixels."""
    fps: int = number(25, 1, 50)
    """The video's frames a second."""
    live: bool = False
    """Serve a page on this machine, with graphs, strength sliders and a switch for the motors."""
    port: int = number(LIVE_PORT, 0, 65535)
    """The port of the live page. If it is busy, another is taken."""
