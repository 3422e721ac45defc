"""A program that writes a C3D file's points to stdout. ezc3d can crash on a damaged file, so it runs on its own."""

import os
import pickle
import sys
from contextlib import suppress

import ezc3d
import psutil

if __name__ == "__main__":
    with suppress(AttributeError):  # only Linux has the limit. A damaged count can ask for any amount
        psutil.Process().rlimit(psutil.RLIMIT_DATA, (2**31 + 100 * os.path.getsize(sys.argv[1]),) * 2)
    try:
        stored = ezc3d.c3d(sys.argv[1])
    except Exception as error:  # it has no error of its own
        sys.exit(str(error).partition(". If")[0].removesuffix(": iostream error"))
    group = {name: own["value"] for name, own in stored["parameters"]["POINT"].items() if "value" in own}
    pickle.dump((dict(stored["header"]["points"]), group, stored["data"]["points"][:3]), sys.stdout.buffer)
