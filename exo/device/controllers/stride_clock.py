"""Times each leg's stride from its foot switch. The clock has no state of its own, but keeps it in a controller's."""

from typing import NamedTuple

import numpy as np

from exo.agents import Arrays
from exo.body.body import SIDES
from exo.device.controllers.phase import LONGEST_STRIDE_S, SHORTEST_STRIDE_S
from exo.errors import ExoError

SHORTEST_SWING_S = 0.15
"""A foot that lands after fewer seconds than this in the air has only bounced."""
EARLIEST_STRIKE = 0.5
"""A foot that lands sooner than this many strides after heel strike has only scuffed the floor."""
LATEST_STRIKE = 1.25
"""A leg that goes this many strides without a heel strike has stopped stepping."""


class Clock(NamedTuple):
    """Where one leg of each body is in its stride. Each field has the shape (body,)."""

    percent: np.ndarray
    """The per cent of its stride that the leg will be at when this command takes effect."""
    is_stepping: np.ndarray
    """Whether it has had a heel strike, and the next is not overdue."""
    stride_s: np.ndarray
    """The length of a stride that has ended at this very command, and otherwise 0."""


def clock_memory(first_stride_s: float, prefix: str = "") -> dict[str, float]:
    """Return each leg's clock as an episode starts, in s: the time since heel strike, the stride, and the time in air.

    A `prefix` on their names keeps two clocks apart in one memory.
    """
    memory = {}
    for leg in SIDES:
        memory[f"{prefix}since_strike_{leg}"] = np.inf
        memory[f"{prefix}stride_{leg}"] = first_stride_s
        memory[f"{prefix}up_for_{leg}"] = 0.0
    return memory


def advance_clock(leg: str, sensors: Arrays, memory: Arrays, period: float, latency: float, prefix: str = "") -> Clock:
    """Move a leg's clock in `memory` on by one command, and return what it then reads.

    Args:
        leg: `l` or `r`.
        sensors: The device's readings.
        memory: It holds the entries of `clock_memory`, which are updated in place.
        period: The time between commands, in s.
        latency: The sensors' delay plus the motors' lag, in s.
        prefix: As for `clock_memory`.
    """
    if f"contact.foot_{leg}" not in sensors:
        advice = "Give it some: --exo.changes sensors.foot_switches=true"
        raise ExoError(f"It is timed from foot switches, and this device has none. {advice}")
    since_strike, stride, in_air = (memory[f"{prefix}{name}_{leg}"] for name in ("since_strike", "stride", "up_for"))
    on_floor = sensors[f"contact.foot_{leg}"] > 0.5
    since_strike += period
    strikes = on_floor & (in_air >= SHORTEST_SWING_S) & (since_strike > EARLIEST_STRIKE * stride)
    ends_stride = strikes & (since_strike < LONGEST_STRIDE_S)
    ended_stride = np.where(ends_stride, since_strike, 0)
    stride[:] = np.where(ends_stride, np.maximum((stride + ended_stride) / 2, SHORTEST_STRIDE_S), stride)
    since_strike[:] = np.where(strikes, 0, since_strike)
    in_air[:] = np.where(on_floor, 0, in_air + period)

    # On average, a switch closes half a period before it is read, and a command acts half a period after it is set.
    strides = (since_strike + latency + period) / stride
    return Clock(100 * np.minimum(strides, LATEST_STRIKE) % 100, strides < LATEST_STRIKE, ended_stride)
