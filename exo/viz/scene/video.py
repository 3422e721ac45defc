"""Walkers side by side, as an MP4 or a GIF."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import imageio_ffmpeg
from PIL import Image, ImageDraw

from exo.errors import ExoError
from exo.files import check_free, replacing
from exo.viz.scene.captions import INK, font, legend
from exo.viz.scene.picture import Instant, Scene
from exo.viz.style import COLOURS, LABELS

PALETTE = "split[a][b];[a]palettegen=max_colors=96[colours];[b][colours]paletteuse=dither=none:diff_mode=rectangle"
ENCODINGS = {
    ".mp4": ["-c:v", "libx264", "-preset", "fast", "-crf", "20", "-pix_fmt", "yuv420p", "-movflags", "+faststart"],
    ".gif": ["-filter_complex", PALETTE, "-loop", "0"],
}
GIF_LIMIT_PIXELS = 500_000_000
"""Over all its frames: they wait in memory until its palette has been chosen."""
PANEL_ASPECT = 0.8


@dataclass(frozen=True)
class Shot:
    instant: Instant
    caption: str


class Layout:
    """A panel for each condition, and the keys beneath."""

    def __init__(self, scenes: Mapping[str, Scene], height: int, view: float) -> None:
        self._scenes, self._view = scenes, view
        aspect = PANEL_ASPECT if len(scenes) > 1 else 1.0  # wide enough for the keys
        self._panel = 2 * round(aspect * height / 2), height
        width = len(scenes) * self._panel[0]
        key = legend(width, height, max(scene.max_torque for scene in scenes.values()))
        self.size = width, 2 * -(-(height + key.height) // 2)  # H.264 needs even sides
        self._blank = Image.new("RGB", self.size, "white")
        self._blank.paste(key, (0, height))

    def compose(self, shots: Mapping[str, Shot]) -> Image.Image:
        image, (width, height) = self._blank.copy(), self._panel
        draw, unit = ImageDraw.Draw(image), height / 100
        for column, (condition, scene) in enumerate(self._scenes.items()):
            image.paste(scene.draw(shots[condition].instant, width, height, self._view), (column * width, 0))
            left = column * width + 3 * unit
            draw.text((left, 2 * unit), LABELS[condition], COLOURS[condition], font(round(4.2 * unit), bold=True))
            draw.text((left, 7.5 * unit), shots[condition].caption, INK, font(round(3 * unit)))
        return image


def check_video_path(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in ENCODINGS or path.is_dir():
        raise ExoError(f"The video {path} must be a file whose name ends in {' or '.join(ENCODINGS)}.")
    check_free([path], overwrite)


@contextmanager
def video_writer(path: Path, size: tuple[int, int], fps: float, frames: int) -> Iterator[IO[bytes]]:
    """Yield a stream for the frames' RGB bytes. The file appears only when the block ends well."""
    if path.suffix.lower() == ".gif" and frames > (most := GIF_LIMIT_PIXELS // (size[0] * size[1])):
        raise ExoError(f"{path} would have {frames} frames, and a GIF of this size can have {most}. Write an .mp4.")
    try:
        ffmpeg = imageio_ffmpeg.get_ffmpeg_exe()
    except RuntimeError as error:
        raise ExoError("Video needs ffmpeg, and imageio-ffmpeg brings none for this system. Install it.") from error
    with replacing(path) as scratch:
        scratch.touch()  # a folder that cannot be written is found before any frame is drawn
        source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*size), "-r", str(fps), "-i", "-"]
        command = [ffmpeg, "-y", "-v", "error", *source, *ENCODINGS[path.suffix.lower()], f"file:{scratch}"]
        encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
        assert encoder.stdin
        try:
            with suppress(BrokenPipeError):  # its own message says more
                yield encoder.stdin
        except BaseException:
            encoder.kill()
            raise
        finally:
            complaint = encoder.communicate()[1].decode(errors="replace").strip()
        if encoder.returncode:
            raise ExoError(f"Cannot write {path}: ffmpeg ended with status {encoder.returncode}. {complaint[-300:]}")
