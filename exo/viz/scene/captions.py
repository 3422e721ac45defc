"""Draw the legend beneath pictures of the walker, which explains the muscles' colours, the arcs and the ghost.

The legend is made of keys, each a sample with a few words beneath it. Their sizes are given in a `unit` of one
hundredth of the height of the walker's picture, so that they grow with it.
"""

from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from exo.viz.scene import picture
from exo.viz.scene.shapes import GHOST_COLOUR

TEXT_COLOUR = "#39414b"
"""The colour of the words on a picture."""
SUPERSAMPLING = 3
"""The legend is drawn this many times too large and then shrunk, which smooths its edges."""
KEY_HEIGHT = 13
"""The height of a key, in units."""
TEXT_SIZE = 2.8
"""The size of a key's words, in units."""
SAMPLE_TORQUE = 0.5
"""The torque of the legend's arc, as a share of the limit."""


@cache
def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Return DejaVu Sans at this size in pixels. It comes with matplotlib, so every machine has it."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts" / "ttf" / name, size)


def legend(width: int, panel_height: int, max_torque: float) -> Image.Image:
    """Return the legend as a strip of keys, which are centred on as many lines as they need.

    Args:
        width: The width of the strip, in pixels.
        panel_height: The height of the walker's picture, in pixels. The sample arc has the size that it has there.
        max_torque: The device's torque limit in Nm, or 0 to leave out the key for torque.
    """
    unit = SUPERSAMPLING * panel_height / 100
    strip_width = SUPERSAMPLING * width
    keys = [_activation_key(unit)]
    if max_torque:
        keys.append(_torque_key(unit, max_torque))
    keys.append(_reference_key(unit))

    lines = [[keys[0]]]
    for key in keys[1:]:
        used_width = sum(placed.width for placed in lines[-1])
        if used_width + key.width > strip_width:
            lines.append([])
        lines[-1].append(key)
    strip = Image.new("RGB", (strip_width, len(lines) * keys[0].height), "white")
    for row, line in enumerate(lines):
        left = (strip_width - sum(key.width for key in line)) // 2
        for key in line:
            strip.paste(key, (left, row * key.height))
            left += key.width
    return strip.reduce(SUPERSAMPLING)


def _empty_key(unit: float, width: float, words: str) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    """Return a key that is `width` units wide and has only its words so far, and the means to draw on it."""
    image = Image.new("RGB", (round(width * unit), round(KEY_HEIGHT * unit)), "white")
    draw = ImageDraw.Draw(image)
    bottom_centre = (image.width / 2, (KEY_HEIGHT - 1) * unit)
    draw.text(bottom_centre, words, TEXT_COLOUR, font(round(TEXT_SIZE * unit)), anchor="md")
    return image, draw


def _activation_key(unit: float) -> Image.Image:
    """Return the key that shows the muscles' colours as a bar, with an activation written at each end."""
    image, draw = _empty_key(unit, 40, "Muscle activation")
    highest = picture.ACTIVATIONS[-1]
    bar_width = round(20 * unit)
    bar_height = round(2.4 * unit)
    colours = picture.activation_colours(np.linspace(0, highest, bar_width)).astype(np.uint8)
    image.paste(Image.fromarray(np.tile(colours, (bar_height, 1, 1))), (round(8 * unit), round(4.6 * unit)))
    label_font = font(round(TEXT_SIZE * unit))
    draw.text((7 * unit, 5.8 * unit), "0", TEXT_COLOUR, label_font, anchor="rm")
    draw.text((29 * unit, 5.8 * unit), f"≥{highest:g}", TEXT_COLOUR, label_font, anchor="lm")
    return image


def _torque_key(unit: float, max_torque: float) -> Image.Image:
    """Return the key that shows an arc, with the torque that it stands for."""
    image, draw = _empty_key(unit, 36, f"Device torque, {SAMPLE_TORQUE * max_torque:.3g} Nm")
    pixels_per_m = 100 * unit / (picture.TOP_M - picture.BOTTOM_M)
    unit_arc, joined = picture.arc(SAMPLE_TORQUE)
    # Turn the arc until its middle points up, which is towards negative y in an image.
    turn = -np.pi / 2 - SAMPLE_TORQUE * picture.ARC_AT_LIMIT_RAD / 2
    upright_arc = unit_arc @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    pixels = upright_arc * picture.ARC_RADIUS_M * pixels_per_m + [image.width / 2, 8.5 * unit]
    line_width = round(2 * picture.ARC_THICKNESS_M * pixels_per_m)
    for stroke in np.split(pixels, np.flatnonzero(~joined) + 1):
        draw.line(stroke.ravel().tolist(), picture.TORQUE_COLOUR, line_width, joint="curve")
    return image


def _reference_key(unit: float) -> Image.Image:
    """Return the key that shows the colour of the ghost."""
    image, draw = _empty_key(unit, 22, "Reference")
    draw.rounded_rectangle([6 * unit, 4 * unit, 16 * unit, 7.6 * unit], radius=1.8 * unit, fill=GHOST_COLOUR)
    return image
