"""A program that reads the C3D file named by its argument, and pickles the points to standard output.

The ezc3d library can crash on a damaged file, or ask for any amount of memory, so it runs in a process of its own. The
pickle holds the header's entry for the points, the POINT parameters, and the points, of shape (axis, point, frame).
"""

import os
import pickle
import sys
from contextlib import suppress

import ezc3d
import psutil

BASE_MEMORY_BYTES = 2**31
"""The memory allowed for reading even the smallest file."""
MEMORY_PER_FILE_BYTE = 100
"""The further bytes of memory allowed for each byte of the file."""

if __name__ == "__main__":
    path = sys.argv[1]
    memory_limit = BASE_MEMORY_BYTES + MEMORY_PER_FILE_BYTE * os.path.getsize(path)
    with suppress(AttributeError):  # only Linux has this limit
        psutil.Process().rlimit(psutil.RLIMIT_DATA, (memory_limit, memory_limit))
    try:
        c3d = ezc3d.c3d(path)
    except Exception as error:  # ezc3d has no error class of its own
        sys.exit(str(error).partition(". If")[0].removesuffix(": iostream error"))
    parameters = {name: entry["value"] for name, entry in c3d["parameters"]["POINT"].items() if "value" in entry}
    pickle.dump((dict(c3d["header"]["points"]), parameters, c3d["data"]["points"][:3]), sys.stdout.buffer)
