"""What a wearer expects of a device's torque, so that it can ask that much less of its muscles.

It uses only what a person has. One part is memory: what the torque was at this time after that leg's heel strike in
the episode's earlier strides, recalled with an error in timing. The other is surprise: how far the torque that was felt
a moment ago was from what had been recalled for it. Heel strikes and torques are both felt `FELT_AFTER_S` late.

A lock's torque is not expected. It only answers the wearer's own, so to allow for it would be to push ever harder.

A frame is the part of a device that spans one joint, and a tick is one physics step.
"""

from dataclasses import dataclass

import numpy as np

from exo.agents import Arrays
from exo.compiled import inlined
from exo.device.kernels import SOLE_HEIGHT, TORQUE, FrameArrays
from exo.structs import Struct

FELT_AFTER_S = 0.05
"""How late a torque or a heel strike is felt. The soleus answers a stretch in 42 to 59 ms (Sinkjær et al. 1996)."""
TIMING_ERROR = 0.03
"""The standard deviation of the error in judging the time since a heel strike, as a share of that time. People's error
grows in proportion to the interval (Ivry and Hazeltine 1995). We have not checked this figure against that paper."""
SHARE_OF_SURPRISE = 0.8
"""How much of the latest surprise is expected to last."""
LEAST_LEARNING_RATE = 0.4
"""The memory is the mean of the strides so far, until a new stride would count for less than this."""
LONGEST_STRIDE_S = 2.5
"""Nothing is remembered of later than this after a heel strike."""
SHORTEST_SWING_S = 0.12
"""A foot that lands after less time in the air has only bounced."""

# The columns of `ExpectationArrays.legs`. All but the last are in ticks.
IN_AIR, UNTIL_FELT, SINCE_STRIKE, STRIDES = range(4)
# The columns of `ExpectationArrays.errors`.
THIS_STRIDE, NEXT_STRIDE = range(2)
# The columns of `ExpectationArrays.recent`: a tick's torque, what was recalled for it, and its place in the memory.
FELT, RECALLED, PLACE = range(3)
NOWHERE = -1
"""The place of a tick that is not to be remembered."""


@dataclass(frozen=True, eq=False)
class ExpectationArrays(Struct):
    """All that `expect` reads and writes. If the wearer expects nothing, the arrays have no frames."""

    torque: np.ndarray
    """(walker, coordinate): the result, in Nm."""
    memory: np.ndarray
    """(walker, frame, ticks since the heel strike): the torque in earlier strides, in Nm."""
    recent: np.ndarray
    """(walker, slot, frame, 3): a ring of the ticks that have not been felt yet."""
    legs: np.ndarray
    """(walker, side, 4): each leg's clock, in the columns from `IN_AIR` to `STRIDES`."""
    errors: np.ndarray
    """(walker, side, 2): the share by which time is misjudged in this stride, and in one that would begin now."""
    foresight: np.ndarray
    """The share of the true torque that is known at once, with no dimensions. It is 0 unless a curriculum raises it."""
    shortest_swing: int
    """`SHORTEST_SWING_S` in ticks."""


class Expectation:
    """The expectations of a batch of wearers.

    Attributes:
        is_used: Whether the wearers expect anything. If not, `packed.torque` stays 0.
        packed: The arrays for the compiled code.
    """

    def __init__(self, count: int, coordinates: int, frames: int, timestep: float) -> None:
        """Make `count` wearers who have felt nothing yet, and who attend to so many `frames`."""
        self.is_used = frames > 0
        self.packed = ExpectationArrays(
            torque=np.zeros((count, coordinates)),
            memory=np.zeros((count, frames, round(LONGEST_STRIDE_S / timestep)), np.float32),
            recent=np.zeros((count, round(FELT_AFTER_S / timestep), frames, 3), np.float32),
            legs=np.zeros((count, 2, 4), int),
            errors=np.zeros((count, 2, 2)),
            foresight=np.zeros(()),
            shortest_swing=round(SHORTEST_SWING_S / timestep),
        )

    def draw_errors(self, normal: np.ndarray) -> None:
        """Set the error in timing of any stride that begins next, from standard normal numbers (walker, side)."""
        self.packed.errors[..., NEXT_STRIDE] = TIMING_ERROR * normal

    def reset(self, ids: np.ndarray) -> None:
        """Make these wearers forget all that they have felt, for a new episode."""
        for array in self.arrays().values():
            array[ids] = 0
        self.packed.recent[ids, ..., PLACE] = NOWHERE

    def arrays(self) -> Arrays:
        """Return the live arrays that a checkpoint stores, under their stored names."""
        names = ("torque", "memory", "recent", "legs", "errors") if self.is_used else ()
        return {name: getattr(self.packed, name) for name in names}


@inlined
def expect(arrays: ExpectationArrays, frames: FrameArrays, feet: np.ndarray, row: int, age: int) -> None:
    """Set one wearer's expected torques for the tick that the frames have just been driven for.

    Args:
        arrays: The batch's expectations.
        frames: What the batch wears.
        feet: (walker, side, 4): each ankle's position, and then its sole's height.
        row: The wearer's index in the batch.
        age: The ticks since its episode began.
    """
    memory = arrays.memory
    recent = arrays.recent
    legs = arrays.legs
    if not memory.shape[1]:
        return
    for side in range(2):
        _keep_time(arrays, row, side, feet[row, side, SOLE_HEIGHT] < 0)

    slot = age % recent.shape[1]  # it holds the oldest tick, which is felt now
    foresight = arrays.foresight[()]
    for joint in frames.joints:
        arrays.torque[row, joint] = 0
    for frame, joint in enumerate(frames.joints):
        side = frames.legs[frame]
        strides = legs[row, side, STRIDES]
        felt = recent[row, slot, frame, FELT]
        surprise = felt - recent[row, slot, frame, RECALLED]
        felt_place = int(recent[row, slot, frame, PLACE])
        if felt_place != NOWHERE:
            rate = max(1 / strides, LEAST_LEARNING_RATE)
            memory[row, frame, felt_place] += rate * (felt - memory[row, frame, felt_place])

        place = legs[row, side, SINCE_STRIKE]
        ticks_since_strike = place + recent.shape[1]  # the leg's clock started only when the strike was felt
        judged_place = max(place + round(ticks_since_strike * arrays.errors[row, side, THIS_STRIDE]), 0)
        recalled = memory[row, frame, judged_place] if judged_place < memory.shape[2] else 0.0
        true_torque = frames.state[row, frame, TORQUE] - frames.locks.torque[row, frame]
        recent[row, slot, frame, FELT] = true_torque
        recent[row, slot, frame, RECALLED] = recalled
        recent[row, slot, frame, PLACE] = place if strides and place < memory.shape[2] else NOWHERE
        guess = recalled + SHARE_OF_SURPRISE * surprise
        arrays.torque[row, joint] += guess + foresight * (true_torque - guess)


@inlined
def _keep_time(arrays: ExpectationArrays, row: int, side: int, on_floor: bool) -> None:
    """Move one leg's clock on by a tick, and restart it when a heel strike is felt."""
    legs = arrays.legs
    legs[row, side, SINCE_STRIKE] += 1
    if legs[row, side, UNTIL_FELT] == 1:
        legs[row, side, SINCE_STRIKE] = 0
        arrays.errors[row, side, THIS_STRIDE] = arrays.errors[row, side, NEXT_STRIDE]
        legs[row, side, STRIDES] += 1
    legs[row, side, UNTIL_FELT] = max(legs[row, side, UNTIL_FELT] - 1, 0)
    if on_floor and legs[row, side, IN_AIR] >= arrays.shortest_swing:
        legs[row, side, UNTIL_FELT] = arrays.recent.shape[1]
    legs[row, side, IN_AIR] = 0 if on_floor else legs[row, side, IN_AIR] + 1
