"""Make a video of walkers side by side: lay each frame out, and have ffmpeg encode the frames as an MP4 or a GIF."""

import math
import subprocess
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import imageio_ffmpeg
from PIL import Image, ImageDraw

from exo.errors import ExoError
from exo.files import check_free, replacing
from exo.viz.scene.captions import TEXT_COLOUR, font, legend
from exo.viz.scene.picture import Instant, Scene
from exo.viz.style import COLOURS, LABELS

GIF_FILTER = "split[a][b];[a]palettegen=max_colors=96[colours];[b][colours]paletteuse=dither=none:diff_mode=rectangle"
"""The ffmpeg filter that chooses one palette from all of a GIF's frames, and then applies it to each."""
ENCODINGS = {
    ".mp4": ["-c:v", "libx264", "-preset", "fast", "-crf", "20", "-pix_fmt", "yuv420p", "-movflags", "+faststart"],
    ".gif": ["-filter_complex", GIF_FILTER, "-loop", "0"],
}
"""The output options that ffmpeg is given for each suffix of a video's file."""
GIF_LIMIT_PIXELS = 500_000_000
"""The most pixels that a GIF may have over all its frames, which wait in memory until its palette has been chosen."""
PANEL_ASPECT = 0.8
"""The width of each walker's panel as a share of its height, when there are several."""
SHOWN_ERROR_LENGTH = 300
"""How many characters from the end of ffmpeg's error output are passed on to the user."""


@dataclass(frozen=True)
class Shot:
    """What one walker's panel shows in one frame."""

    instant: Instant
    """The state of the walker."""
    caption: str
    """The line beneath the condition's name, such as the time."""


class Layout:
    """The arrangement of a video's frames: a panel for each condition, and a legend beneath them.

    Attributes:
        size: The width and the height of a frame, in pixels. Both are even, as H.264 needs.
    """

    def __init__(self, scenes: Mapping[str, Scene], height: int, view: float) -> None:
        """Work out the size of a frame, and draw the legend.

        Args:
            scenes: The scene of each condition, by the condition's name, from left to right.
            height: The height of a panel, in pixels.
            view: Where the camera stands, in degrees from straight ahead of a walker towards its left.
        """
        self._scenes = scenes
        self._view = view
        aspect = PANEL_ASPECT if len(scenes) > 1 else 1.0  # A lone panel must be wide enough for the legend.
        self._panel_width = 2 * round(aspect * height / 2)
        self._panel_height = height
        width = len(scenes) * self._panel_width
        legend_strip = legend(width, height, max(scene.max_torque for scene in scenes.values()))
        self.size = (width, 2 * math.ceil((height + legend_strip.height) / 2))
        self._background = Image.new("RGB", self.size, "white")
        self._background.paste(legend_strip, (0, height))

    def compose(self, shots: Mapping[str, Shot]) -> Image.Image:
        """Return one frame, given the shot of each condition by its name."""
        frame = self._background.copy()
        draw = ImageDraw.Draw(frame)
        unit = self._panel_height / 100  # The words grow with the picture.
        for column, (condition, scene) in enumerate(self._scenes.items()):
            shot = shots[condition]
            left = column * self._panel_width
            frame.paste(scene.draw(shot.instant, self._panel_width, self._panel_height, self._view), (left, 0))
            text_left = left + 3 * unit
            draw.text((text_left, 2 * unit), LABELS[condition], COLOURS[condition], font(round(4.2 * unit), bold=True))
            draw.text((text_left, 7.5 * unit), shot.caption, TEXT_COLOUR, font(round(3 * unit)))
        return frame


@contextmanager
def frame_painter(layout: Layout, stream: IO[bytes], threads: int) -> Iterator[Callable[[Mapping[str, Shot]], None]]:
    """Yield a function that takes the next frame's shots, and has that frame drawn and written to the stream.

    Drawing takes longer than simulating, so it is done on this many other threads. The frames are written in order.
    """
    unwritten: deque[Future[Image.Image]] = deque()

    def write_oldest() -> None:
        stream.write(unwritten.popleft().result().tobytes())

    def add_frame(shots: Mapping[str, Shot]) -> None:
        unwritten.append(pool.submit(layout.compose, shots))
        if len(unwritten) > threads:
            write_oldest()

    with ThreadPoolExecutor(threads) as pool:
        yield add_frame
        while unwritten:
            write_oldest()


def check_video_path(path: Path, overwrite: bool) -> None:
    """Raise an `ExoError` unless the path names an MP4 or a GIF that is new or that may be overwritten."""
    if path.suffix.lower() not in ENCODINGS or path.is_dir():
        raise ExoError(f"The video {path} must be a file whose name ends in {' or '.join(ENCODINGS)}.")
    check_free([path], overwrite)


@contextmanager
def video_writer(path: Path, size: tuple[int, int], fps: float, frames: int) -> Iterator[IO[bytes]]:
    """Start ffmpeg, and yield the stream to write each frame's RGB bytes to.

    The file appears only if the `with` block ends without an error.

    Args:
        path: The file to write, whose suffix chooses the format.
        size: The width and the height of a frame, in pixels.
        fps: The number of frames in each second of the video.
        frames: How many frames will be written, so that a GIF that would be too large is refused at once.
    """
    width, height = size
    suffix = path.suffix.lower()
    most_gif_frames = GIF_LIMIT_PIXELS // (width * height)
    if suffix == ".gif" and frames > most_gif_frames:
        raise ExoError(
            f"{path} would have {frames} frames, and a GIF of this size can have {most_gif_frames}. Write an .mp4."
        )
    try:
        ffmpeg = imageio_ffmpeg.get_ffmpeg_exe()
    except RuntimeError as error:
        raise ExoError("Video needs ffmpeg, and imageio-ffmpeg brings none for this system. Install it.") from error
    with replacing(path) as scratch:
        scratch.touch()  # This finds a folder that cannot be written to before any frame is drawn.
        input_options = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(fps), "-i", "-"]
        command = [ffmpeg, "-y", "-v", "error", *input_options, *ENCODINGS[suffix], f"file:{scratch}"]
        # In a session of its own, ffmpeg does not get the terminal's Ctrl-C, so this process decides how it ends.
        encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
        assert encoder.stdin
        try:
            with suppress(BrokenPipeError):  # If ffmpeg has died, its message below says why.
                yield encoder.stdin
        except BaseException:
            encoder.kill()
            raise
        finally:
            _, error_output = encoder.communicate()
        if encoder.returncode:
            message = error_output.decode(errors="replace").strip()[-SHOWN_ERROR_LENGTH:]
            raise ExoError(f"Cannot write {path}: ffmpeg ended with status {encoder.returncode}. {message}")
