"""Say how far a long loop has come. A short one says nothing."""

import sys
import time
from collections.abc import Collection, Iterator
from typing import TypeVar

EVERY_S = 5.0
Item = TypeVar("Item")


def with_progress(items: Collection[Item], doing: str) -> Iterator[Item]:
    began = said = time.monotonic()
    for done, item in enumerate(items):
        if done and (now := time.monotonic()) - said >= EVERY_S:
            left, said = (now - began) * (len(items) - done) / done, now
            print(f"{doing}: {done / len(items):.0%}, about {left:.0f} s to go", file=sys.stderr, flush=True)
        yield item
