"""Walks some conditions of a run side by side, and shows them in a video, on the live page, or both."""

import itertools
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from exo.config import PlayConfig
from exo.errors import ExoError
from exo.evaluation.free_speed import at_own_speed
from exo.evaluation.own_way import on_own_course
from exo.evaluation.play.player import Player
from exo.evaluation.trained import Trained, open_with
from exo.recording.run import Run
from exo.viz.live.feed import Feed
from exo.viz.live.server import LiveServer
from exo.viz.scene.picture import weaker_side_view
from exo.viz.scene.video import Layout, check_video_path, frame_painter, video_writer

DEFAULT_VIDEO_S = 10.0
"""How many simulated seconds a video shows, unless a length is asked for."""
LIVE_BODIES = 8
"""How many bodies walk for the live page. Those that are not shown give the range in its graph of the reward."""
LIVE_INTERVAL_S = 0.02
"""The simulated seconds between the live page's frames, when no video sets them."""
FRAMES_PER_CONTROLS_UPDATE = 10
"""How often the page's controls are refreshed, since a new episode may bring another patient, speed or slope."""
MAX_CATCH_UP_S = 0.25
"""The most lost time that the live page makes up for, in s, so that the walker does not rush after a stall."""
SHORTEST_SLEEP_S = 0.001
"""The least pause after a live frame, in s, which gives the server's threads a turn to apply a control."""


@dataclass(frozen=True)
class Played:
    """What came of watching a run."""

    video: Path | None
    """The video that was written, if any."""
    seconds: float
    """How long the walkers walked, in simulated seconds, including any that were skipped."""
    falls: dict[str, list[float]]
    """The times at which each condition's walker fell, in s."""


def play_run(run: Run | str | Path | None = None, **options: Any) -> Played:
    """Watch a run, or a model with its bundled policies, in a video or on the live page.

    Args:
        run: The run, or its folder. Leave it out to watch the `model` that `options` name.
        **options: The flags of `python -m exo.play`, such as `model="crippled_knee"` or `video="knee.mp4"`.
    """
    play_names = {field.name for field in fields(PlayConfig)}
    settings = PlayConfig(**{name: value for name, value in options.items() if name in play_names})
    run_options = {name: value for name, value in options.items() if name not in play_names}
    return play(open_with(run, run_options), settings, partial(print, flush=True))


def play(trained: Trained, settings: PlayConfig, announce: Callable[[str], None] = print) -> Played:
    """Walk the conditions that the settings name, until the time is up or the user interrupts.

    Args:
        trained: The run's settings and policies.
        settings: What to watch, and where.
        announce: A function that shows the user a line, such as the live page's address.
    """
    model = trained.setup.model
    video = _video_path(settings, model.name)
    conditions = _conditions(settings, trained.conditions, has_video=video is not None)
    print(trained.setup.recipe_in_words, file=sys.stderr)
    paced = {condition: _at_own_speed(trained, condition, announce) for condition in conditions}
    paced = {name: on_own_course(of_one, name, trained.setup.config.cores) for name, of_one in paced.items()}
    bodies = LIVE_BODIES if settings.live else 1
    players = {
        condition: Player(paced[condition], condition, settings.seed, bodies, restarts=settings.live)
        for condition in conditions
    }
    scenes = {condition: player.scene for condition, player in players.items()}
    view = settings.view
    if view is None:
        view = weaker_side_view(model.body, model.knobs["f0"])

    seconds = _seconds_to_show(max(paced.values(), key=lambda one: one.setup.reference.duration), settings, bool(video))
    interval = settings.speed / settings.fps if video else LIVE_INTERVAL_S  # simulated seconds between frames
    frame_count = max(1, round(seconds / interval)) if seconds else None
    lock = threading.Lock()  # the page's controls arrive on the server's threads

    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if video:
            layout = Layout(scenes, settings.height, view)
            stream = stack.enter_context(video_writer(video, layout.size, settings.fps, frame_count or 0))
            add_frame = stack.enter_context(frame_painter(layout, stream, trained.setup.config.cores))
        page = None
        if settings.live:
            feed = Feed(model.name, model.body, scenes, view, interval, settings.speed)
            page = _LivePage(feed, players, lock, real_interval=interval / settings.speed)
            server = stack.enter_context(LiveServer(feed, settings.port, page.apply_control))
            announce(server.invitation if seconds else f"{server.invitation}\nCtrl-C ends it.")

        for index in itertools.islice(itertools.count(), frame_count):
            with lock:
                for player in players.values():
                    player.walk_until(settings.skip + index * interval)
                if page and index % FRAMES_PER_CONTROLS_UPDATE == 0:
                    page.show_controls()
            if video:
                add_frame({condition: player.shot() for condition, player in players.items()})
            if page:
                page.show_frames()
                page.wait_for_next_frame()
        if page:
            page.finish()
    falls = {condition: player.falls for condition, player in players.items()}
    return Played(video, settings.skip + (seconds or 0), falls)


class _LivePage:
    """Passes the players' frames to the live page in real time, and the page's controls back to the players."""

    def __init__(self, feed: Feed, players: dict[str, Player], lock: threading.Lock, real_interval: float) -> None:
        """Show where the controls start.

        Args:
            feed: What the page reads.
            players: The player of each condition.
            lock: The lock that is held while the players walk.
            real_interval: The seconds on the clock between frames.
        """
        self._feed = feed
        self._players = players
        self._lock = lock
        self._real_interval = real_interval
        self._next_frame_due = time.monotonic()
        self.show_controls()

    def apply_control(self, condition: str, name: str, value: Any) -> None:
        """Apply a control that the user has changed on the page, between two frames."""
        with self._lock:
            player = self._players[condition]
            player.control(name, value)
            self._feed.show(condition, controls=player.controls)

    def show_controls(self) -> None:
        """Send the page where each player's controls stand."""
        for condition, player in self._players.items():
            self._feed.show(condition, controls=player.controls)

    def show_frames(self) -> None:
        """Send the page each player's latest frame, with its time and its count of falls."""
        for condition, player in self._players.items():
            self._feed.add_frames(condition, [player.frame])
            self._feed.show(condition, status=f"{player.time:.1f} s · falls: {len(player.falls)}")

    def wait_for_next_frame(self) -> None:
        """Sleep until the next frame is due."""
        self._next_frame_due = max(self._next_frame_due + self._real_interval, time.monotonic() - MAX_CATCH_UP_S)
        time.sleep(max(SHORTEST_SLEEP_S, self._next_frame_due - time.monotonic()))

    def finish(self) -> None:
        """Tell the page that the walk has ended as it should."""
        self._feed.outcome = {}


def _at_own_speed(trained: Trained, condition: str, announce: Callable[[str], None]) -> Trained:
    """Return the run set to a condition's cheapest speed, if its settings leave the walker to choose one."""
    with threadpool_limits(1):
        trained, search = at_own_speed(trained, condition, trained.setup.config.cores)
    if search and search.chosen.walks:
        announce(f"{condition}: {search.chosen.speed_m_s:g} m/s is its cheapest speed")
    return trained


def _conditions(settings: PlayConfig, available: list[str], has_video: bool) -> list[str]:
    """Return the conditions to show, each once. Unless some are named, a video shows the last, and the page all."""
    if not settings.condition:
        return available[-1:] if has_video else list(available)
    conditions = []
    for entry in settings.condition:
        if entry == "all":
            conditions += available
        else:
            conditions += entry.split(",")
    return list(dict.fromkeys(conditions))


def _seconds_to_show(trained: Trained, settings: PlayConfig, has_video: bool) -> float | None:
    """Return how many simulated seconds to show, or None to go on until the user interrupts."""
    seconds = settings.seconds
    if seconds is None:
        if not has_video:
            return None
        seconds = trained.setup.judged_s if trained.setup.reference.courses else DEFAULT_VIDEO_S
    reference = trained.setup.reference
    if reference.cyclic or settings.live:
        return seconds
    # A video of a motion that does not repeat ends with that motion.
    if settings.skip >= reference.duration:
        raise ExoError(f"skip is {settings.skip:g}, but must be under the motion's {reference.duration:g} s.")
    return min(seconds, reference.duration - settings.skip)


def _video_path(settings: PlayConfig, model_name: str) -> Path | None:
    """Return the video to write, or None for the live page alone. By default it is MODEL.mp4, numbered if taken."""
    if settings.video:
        path = Path(settings.video).expanduser()
        check_video_path(path, settings.overwrite)
        return path
    if settings.live:
        return None
    stem = "".join(letter if letter.isalnum() else "_" for letter in model_name)
    path = Path(f"{stem}.mp4")
    number = 1
    while path.exists():
        number += 1
        path = Path(f"{stem}_{number}.mp4")
    return path
