"""Tell the user how far a long loop has come, in lines on standard error."""

import sys
import time
from collections.abc import Collection, Iterator
from typing import TypeVar

EVERY_S = 5.0
"""The least time between two lines, and before the first, in s. So a shorter loop prints nothing."""
Item = TypeVar("Item")


def with_progress(items: Collection[Item], doing: str) -> Iterator[Item]:
    """Yield the items, and now and then print a line such as "Fitting their paths: 40%, about 12 s to go".

    Args:
        items: What the loop goes through. Each is taken to need as long as any other.
        doing: The words that begin each line.
    """
    # Rich's `track` shows nothing in a log until the end, and the bars of several processes would garble each other.
    began = time.monotonic()
    last_printed = began
    for done, item in enumerate(items):
        now = time.monotonic()
        if done > 0 and now - last_printed >= EVERY_S:
            seconds_left = (now - began) * (len(items) - done) / done
            print(f"{doing}: {done / len(items):.0%}, about {seconds_left:.0f} s to go", file=sys.stderr, flush=True)
            last_printed = now
        yield item
