"""Write an image as a PNG file.

Pillow first tries several filters on each row of pixels, which takes longer than the compression itself. Figures are
mostly flat colour, and their files are about as small without any filter.
"""

import struct
import zlib
from pathlib import Path

import numpy as np

from exo.files import write_file

SIGNATURE = b"\x89PNG\r\n\x1a\n"
"""The bytes that every PNG file begins with."""
COLOUR_TYPES = {3: 2, 4: 6}
"""PNG's code for RGB and for RGBA, by their numbers of channels."""
BITS_PER_CHANNEL = 8
PER_METRE = 1
"""PNG's code for a resolution in pixels per metre."""
INCH_M = 0.0254


def write_png(path: Path, image: np.ndarray, dpi: float | None = None) -> None:
    """Write an image of bytes, with shape (height, width, 3 or 4). Its `dpi` says how large it is in print."""
    height, width, channels = image.shape
    chunks = [_chunk(b"IHDR", struct.pack(">IIBBxxx", width, height, BITS_PER_CHANNEL, COLOUR_TYPES[channels]))]
    if dpi:
        pixels_per_m = round(dpi / INCH_M)
        chunks.append(_chunk(b"pHYs", struct.pack(">IIB", pixels_per_m, pixels_per_m, PER_METRE)))
    rows = np.pad(image.reshape(height, -1), [(0, 0), (1, 0)])  # a row's first byte names its filter, and 0 is none
    chunks += [_chunk(b"IDAT", zlib.compress(rows.tobytes(), level=1)), _chunk(b"IEND", b"")]
    write_file(path, SIGNATURE + b"".join(chunks))


def _chunk(kind: bytes, content: bytes) -> bytes:
    """Return one part of a PNG file: its length, its kind, its content and their checksum."""
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
