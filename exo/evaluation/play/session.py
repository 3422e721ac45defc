"""Walk some conditions in step with each other, into a video, onto the live page, or both."""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from exo.config import PlayConfig
from exo.errors import ExoError
from exo.evaluation.free_speed import at_own_speed
from exo.evaluation.play.player import Player
from exo.evaluation.trained import Trained, open_with
from exo.recording.run import Run
from exo.viz.live.feed import Feed
from exo.viz.live.server import LiveServer
from exo.viz.scene.picture import weaker_side_view
from exo.viz.scene.video import Layout, check_video_path, video_writer

USUAL_SECONDS = 10.0
LIVE_BODIES, LIVE_INTERVAL_S = 8, 0.02
"""The bodies that are not shown give the reward its bounds."""
CONTROLS_EVERY = 10
"""Frames. A new episode may bring another patient, speed or slope."""


@dataclass(frozen=True)
class Played:
    video: Path | None
    seconds: float
    falls: dict[str, list[float]]
    """When each condition's walker fell."""


def play_run(run: Run | str | Path | None = None, **options: Any) -> Played:
    """Watch a run, or a `model` with its bundled policies. `options` are the flags of `python -m exo.play`."""
    settings = PlayConfig(**{name: options.pop(name) for name in vars(PlayConfig()) if name in options})
    return play(open_with(run, options), settings, partial(print, flush=True))


def play(trained: Trained, settings: PlayConfig, announce: Callable[[str], None] = print) -> Played:
    setup, live = trained.setup, settings.live
    video = _video_path(settings, setup.model.name)
    conditions = _conditions(settings.condition or ["all"] * (live and not video), trained.conditions)
    announce(setup.recipe_in_words)
    paced = {name: _at_own_speed(trained, name, announce) for name in conditions}
    players = {name: Player(own, name, settings.seed, LIVE_BODIES if live else 1, live) for name, own in paced.items()}
    view = weaker_side_view(setup.model.body, setup.model.knobs["f0"]) if settings.view is None else settings.view
    seconds = settings.seconds or (USUAL_SECONDS if video else None)
    if seconds and not (setup.reference.cyclic or live):
        seconds = min(seconds, setup.reference.duration - settings.skip)
        if seconds <= 0:
            raise ExoError(f"skip is {settings.skip:g}, but must be under the motion's {setup.reference.duration:g} s.")
    interval = settings.speed / settings.fps if video else LIVE_INTERVAL_S
    count = seconds and max(1, round(seconds / interval))
    turn = threading.Lock()

    def control(condition: str, name: str, value: Any) -> None:
        with turn:
            players[condition].control(name, value)
            feed.show(condition, controls=players[condition].controls)

    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        scenes = {name: player.scene for name, player in players.items()}
        if video:
            layout = Layout(scenes, settings.height, view)
            stream = stack.enter_context(video_writer(video, layout.size, settings.fps, int(count or 0)))
        if live:
            feed = Feed(setup.model.name, setup.model.body, scenes, view, interval, settings.speed)
            for name, player in players.items():
                feed.show(name, controls=player.controls)
            server = stack.enter_context(LiveServer(feed, settings.port, control))
            announce(server.invitation + ("" if seconds else "\nCtrl-C ends it."))
        due = time.monotonic()
        for index in range(int(count)) if count else itertools.count():
            with turn:
                for name, player in players.items():
                    player.walk_until(settings.skip + index * interval)
                    if live and not index % CONTROLS_EVERY:
                        feed.show(name, controls=player.controls)
            if video:
                stream.write(layout.compose({name: player.shot() for name, player in players.items()}).tobytes())
            if live:
                for name, player in players.items():
                    feed.add_frames(name, [player.frame])
                    feed.show(name, status=f"{player.time:.1f} s · falls: {len(player.falls)}")
                due = max(due + interval / settings.speed, time.monotonic() - 0.25)  # no rush to make up for a stall
                time.sleep(max(0.001, due - time.monotonic()))
        if live:
            feed.outcome = {}
    return Played(video, settings.skip + (seconds or 0), {name: player.falls for name, player in players.items()})


def _at_own_speed(trained: Trained, condition: str, announce: Callable[[str], None]) -> Trained:
    with threadpool_limits(1):
        trained, search = at_own_speed(trained, condition, trained.setup.config.cores)
    if search and search.chosen.walks:
        announce(f"{condition}: {search.chosen.speed_m_s:g} m/s is its cheapest speed")
    return trained


def _conditions(asked: Sequence[str], available: list[str]) -> list[str]:
    names = [each for name in asked for each in (available if name == "all" else name.split(","))]
    return list(dict.fromkeys(names)) or available[-1:]


def _video_path(settings: PlayConfig, model: str) -> Path | None:
    if settings.video:
        path = Path(settings.video).expanduser()
        check_video_path(path, settings.overwrite)
        return path
    stem = "".join(letter if letter.isalnum() else "_" for letter in model)
    names = (Path(f"{stem}{f'_{number}' * (number > 1)}.mp4") for number in itertools.count(1))
    return None if settings.live else next(path for path in names if not path.exists())
