"""Write an image as a PNG file.

Pillow first tries several filters on each row of pixels, which takes longer than the compression itself. Figures are
mostly flat colour, and their files are no larger without any filter.
"""

import struct
import zlib
from pathlib import Path

from PIL import Image

from exo.files import write_file

SIGNATURE = b"\x89PNG\r\n\x1a\n"
"""The bytes that every PNG file begins with."""
INCHES_PER_M = 1 / 0.0254


def write_png(path: Path, image: Image.Image, dpi: float | None = None) -> None:
    """Write an image in RGB, without any transparency. Its `dpi` says how large it is in print."""
    # Each row begins with a byte that names its filter, and 0 is none.
    pixels = image.convert("RGB").tobytes()
    row_bytes = 3 * image.width
    rows = b"".join(b"\0" + pixels[start : start + row_bytes] for start in range(0, len(pixels), row_bytes))

    bits_per_channel, rgb, per_metre = 8, 2, 1
    chunks = [_chunk(b"IHDR", struct.pack(">IIBBxxx", *image.size, bits_per_channel, rgb))]
    if dpi:
        pixels_per_m = round(dpi * INCHES_PER_M)
        chunks.append(_chunk(b"pHYs", struct.pack(">IIB", pixels_per_m, pixels_per_m, per_metre)))
    chunks += [_chunk(b"IDAT", zlib.compress(rows, level=1)), _chunk(b"IEND", b"")]
    write_file(path, SIGNATURE + b"".join(chunks))


def _chunk(kind: bytes, content: bytes) -> bytes:
    """Return one part of a PNG file: its length, its kind, its content and their checksum."""
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
