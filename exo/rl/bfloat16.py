"""Lets one compiled loop serve both float32 and bfloat16 arrays.

Neither numpy nor Numba knows bfloat16, so such an array is handed over as its bits, in the type uint16. A loop reads an
element through `widened`, works in float32, and writes it through `narrowed`. Only compiled code can call those two.
"""

from typing import Any

from llvmlite import ir
from numba import types

from exo.compiled import intrinsic

_BITS = ir.IntType(32)
"""LLVM's type for the bits of a float32."""


@intrinsic
def widened(_: Any, element: Any) -> Any:
    """Return an element of either kind of array as a float32."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if element == types.float32:
            return values[0]
        return builder.bitcast(builder.shl(builder.zext(values[0], _BITS), _BITS(16)), ir.FloatType())

    return types.float32(element), generate


@intrinsic
def narrowed(_: Any, number: Any, array: Any) -> Any:
    """Return a float32 as an element of this array. For bfloat16 that is the nearest one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if array.dtype == types.float32:
            return values[0]
        plus_half = builder.add(builder.bitcast(values[0], _BITS), _BITS(0x8000))  # of the last bit that is kept
        return builder.trunc(builder.lshr(plus_half, _BITS(16)), ir.IntType(16))

    return array.dtype(types.float32, array), generate
