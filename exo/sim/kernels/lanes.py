"""A Numba type that holds a value for each of 16 bodies, in the processor's vector registers.

With it a kernel reads like code for one body, and is always vectorised.

- A batch of bodies is cut into **blocks** of `WIDTH`. A body's place in its block is its **lane**, so body `b` is in
  lane `b % WIDTH` of block `b // WIDTH`. The last block may have spare lanes, whose results nobody reads.
- A `Lanes` value holds one float32 number, or one 3-vector, for each lane. `+`, `-`, `*`, `/`, `min` and `max` work
  lane by lane, and mix vectors, scalars and plain numbers freely. There is no unary minus: write `0 - x`.
- Lanes cannot take different branches. `if_negative` and `is_below` choose lane by lane instead.
- Values are stored in contiguous float32 arrays whose last axis is `WIDTH`. A **row** is one such run of `WIDTH`
  numbers. `get` and `put` count rows through all the other axes: in an array of (muscle, field, lane), field `f` of
  muscle `m` is row `m * fields + f`. A 3-vector takes three successive rows. Nothing checks that a row exists.

The functions marked `@intrinsic` write LLVM instructions. Their first parameter is Numba's typing context, which
callers leave out. The others are the *types* of the caller's arguments. Only compiled code can call them.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from exo.compiled import inlined, intrinsic

WIDTH = 16
"""How many bodies a block holds. So many float32 numbers fill a cache line of 64 bytes."""
Lanes = Any
"""Stands for the type in annotations. The type itself exists only in compiled code."""

_FLOAT_BYTES = 4
"""The size of a float32."""
_REGISTER = ir.VectorType(ir.FloatType(), WIDTH)
"""LLVM's type for one number in each lane."""
_ZEROS = _REGISTER(None)
"""The LLVM constant that is 0 in every lane."""
_INT32 = ir.IntType(32)
"""LLVM's type for the index of a lane."""
_FAST_MATH = ("contract", "nsz")
"""LLVM may fuse a multiplication with an addition, and ignore the sign of a zero. It may not regroup a sum."""


def blocks_of(count: int) -> int:
    """Return how many blocks it takes to hold `count` bodies."""
    return (count + WIDTH - 1) // WIDTH


def lane_zeros(*shape: int) -> np.ndarray:
    """Return float32 zeros of shape (*shape, `WIDTH`), aligned so that no row lies across two cache lines."""
    size = math.prod(shape) * WIDTH
    oversized = np.zeros(size + WIDTH, np.float32)
    misalignment = oversized.ctypes.data // _FLOAT_BYTES % WIDTH
    skip = (WIDTH - misalignment) % WIDTH
    return oversized[skip : skip + size].reshape(*shape, WIDTH)


class _LanesType(types.Type):
    """Numba's type for a `Lanes` value. `size` is 1 for a number and 3 for a vector."""

    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(f"Lanes{size}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    """Tells Numba to keep a `Lanes` value as one register for each of its components."""

    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, ir.ArrayType(_REGISTER, lanes_type.size))


def _registers(context: Any, builder: Any, value: Any, value_type: Any) -> list[Any]:
    """Return a register for each component of a value. A plain number is copied into every lane of one."""
    if isinstance(value_type, _LanesType):
        return [builder.extract_value(value, index) for index in range(value_type.size)]
    number = context.cast(builder, value, value_type, types.float32)
    in_first_lane = builder.insert_element(_ZEROS, number, _INT32(0))
    always_first_lane = ir.VectorType(_INT32, WIDTH)(None)
    return [builder.shuffle_vector(in_first_lane, in_first_lane, always_first_lane)]


def _operation(emit: Callable[..., list[Any]], size: int | None, *argument_types: Any) -> tuple[Any, Any]:
    """Return the signature and the code generator of an intrinsic whose result is a `Lanes` value.

    Args:
        emit: Takes LLVM's builder and a list of registers for each argument, and returns the result's registers.
            If any argument is a vector, a scalar's register is repeated three times to match.
        size: How many components the result has, or None for as many as the widest argument.
        argument_types: Numba's type for each argument.
    """
    widest = max(getattr(argument_type, "size", 1) for argument_type in argument_types)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        operands = []
        for value, value_type in zip(values, argument_types, strict=True):
            registers = _registers(context, builder, value, value_type)
            operands.append(registers * (widest // len(registers)))
        return cgutils.pack_array(builder, emit(builder, *operands))

    return _LanesType(size or widest)(*argument_types), generate


def _binary(emit: Callable[[Any, Any, Any], Any], *functions: Any) -> None:
    """Make these Python functions or operators work on `Lanes`, component by component.

    `emit` takes LLVM's builder and two registers, and returns one. Numba's `overload` would be shorter, but it compiles
    a function of its own for each pair of types.
    """

    def emit_components(builder: Any, left: list[Any], right: list[Any]) -> list[Any]:
        return [emit(builder, a, b) for a, b in zip(left, right, strict=True)]

    def signature_for(a: Any, b: Any) -> Any:
        if not isinstance(a, _LanesType) and not isinstance(b, _LanesType):
            return None  # Numba's usual operator applies
        signature, _ = _operation(emit_components, None, a, b)
        return signature

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, generate = _operation(emit_components, None, *signature.args)
        return generate(context, builder, signature, values)

    for function in functions:
        type_callable(function)(lambda _: signature_for)
        lower_builtin(function, _LanesType, _LanesType)(lower)
        lower_builtin(function, _LanesType, types.Number)(lower)
        lower_builtin(function, types.Number, _LanesType)(lower)


_binary(lambda builder, a, b: builder.fadd(a, b, flags=_FAST_MATH), operator.add, operator.iadd)
_binary(lambda builder, a, b: builder.fsub(a, b, flags=_FAST_MATH), operator.sub, operator.isub)
_binary(lambda builder, a, b: builder.fmul(a, b, flags=_FAST_MATH), operator.mul, operator.imul)
_binary(lambda builder, a, b: builder.fdiv(a, b), operator.truediv)
_binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), max)
_binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), min)


@intrinsic
def is_below(_: Any, a: Any, b: Any) -> Any:
    """Return 1 in the lanes where a < b, and 0 in the others. Both are scalars."""

    def emit(builder: Any, left: list[Any], right: list[Any]) -> list[Any]:
        return [builder.uitofp(builder.fcmp_ordered("<", left[0], right[0]), _REGISTER)]

    return _operation(emit, 1, a, b)


@intrinsic
def if_negative(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` in the lanes where `test` is below 0, and `otherwise` in the others. All three are scalars."""

    def emit(builder: Any, tested: list[Any], negative: list[Any], other: list[Any]) -> list[Any]:
        return [builder.select(builder.fcmp_ordered("<", tested[0], _ZEROS), negative[0], other[0])]

    return _operation(emit, 1, test, then, otherwise)


@intrinsic
def sqrt(_: Any, scalar: Any) -> Any:
    """Return the square root in each lane."""

    def emit(builder: Any, registers: list[Any]) -> list[Any]:
        function_type = ir.FunctionType(_REGISTER, [_REGISTER])
        function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.sqrt.v{WIDTH}f32")
        return [builder.call(function, registers)]

    return _operation(emit, 1, scalar)


@intrinsic
def vector(_: Any, x: Any, y: Any, z: Any) -> Any:
    """Return the 3-vector with these components, each of which is a plain number or a `Lanes` scalar."""
    return _operation(lambda _, x, y, z: [*x, *y, *z], 3, x, y, z)


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    """Return the dot product of two 3-vectors in each lane."""

    def emit(builder: Any, u: list[Any], v: list[Any]) -> list[Any]:
        x, y, z = (builder.fmul(*pair, flags=_FAST_MATH) for pair in zip(u, v, strict=True))
        return [builder.fadd(builder.fadd(x, y, flags=_FAST_MATH), z, flags=_FAST_MATH)]

    return _operation(emit, 1, a, b)


@intrinsic
def cross(_: Any, a: Any, b: Any) -> Any:
    """Return the cross product of two 3-vectors in each lane."""

    def emit(builder: Any, u: list[Any], v: list[Any]) -> list[Any]:
        times = partial(builder.fmul, flags=_FAST_MATH)
        minus = partial(builder.fsub, flags=_FAST_MATH)
        return [minus(times(u[j], v[k]), times(u[k], v[j])) for j, k in ((1, 2), (2, 0), (0, 1))]

    return _operation(emit, 3, a, b)


@intrinsic
def any_negative(_: Any, scalar: Any) -> Any:
    """Return whether the value is below 0 in any lane, as a plain boolean on which a whole block can branch."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        negative = builder.fcmp_ordered("<", builder.extract_value(values[0], 0), _ZEROS)
        bit_mask = ir.IntType(WIDTH)
        return builder.icmp_unsigned("!=", builder.bitcast(negative, bit_mask), bit_mask(0))

    return types.boolean(scalar), generate


def _row_pointers(context: Any, builder: Any, signature: Any, values: Any, count: int) -> list[Any]:
    """Return pointers to `count` successive rows, for an intrinsic whose first arguments are an array and a row."""
    data = context.data_model_manager[signature.args[0]].get(builder, values[0], "data")
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    first = builder.gep(builder.bitcast(data, _REGISTER.as_pointer()), [row])
    return [builder.gep(first, [_INT32(index)]) for index in range(count)]


def _loader(size: int) -> Any:
    """Return an intrinsic that reads `size` successive rows as one value."""

    @intrinsic
    def load(_: Any, array: Any, row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pointers = _row_pointers(context, builder, signature, values, size)
            return cgutils.pack_array(builder, [builder.load(pointer, align=_FLOAT_BYTES) for pointer in pointers])

        return _LanesType(size)(array, row), generate

    return load


get = _loader(1)
"""`get(array, row)` reads a row as a scalar."""
get_vector = _loader(3)
"""`get_vector(array, row)` reads that row and the next two as a 3-vector."""


@intrinsic
def put(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Write a scalar or a plain number to a row, or a 3-vector to that row and the next two."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        registers = _registers(context, builder, values[2], value)
        pointers = _row_pointers(context, builder, signature, values, len(registers))
        for register, pointer in zip(registers, pointers, strict=True):
            builder.store(register, pointer, align=_FLOAT_BYTES)

    return types.void(array, row, value), generate


@intrinsic
def gather(_: Any, table: Any, first_body: Any, column: Any) -> Any:
    """Return `table[first_body : first_body + WIDTH, column]` as a scalar, rounded to float32.

    `table` is an ordinary float64 array with a row for each body. Its last body's value fills any spare lanes.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        integer = context.get_value_type(types.intp)
        last_body = builder.sub(builder.extract_value(array.shape, 0), integer(1))
        gathered = _ZEROS
        for lane in range(WIDTH):
            body = builder.add(values[1], integer(lane))
            body = builder.select(builder.icmp_signed("<", body, last_body), body, last_body)
            value = builder.load(cgutils.get_item_pointer(context, builder, table, array, [body, values[2]]))
            gathered = builder.insert_element(gathered, builder.fptrunc(value, ir.FloatType()), _INT32(lane))
        return cgutils.pack_array(builder, [gathered])

    return _LanesType(1)(table, types.intp, types.intp), generate


@inlined
def add_to(array: np.ndarray, row: int, value: Lanes) -> None:
    """Add a scalar to a row, in place."""
    put(array, row, get(array, row) + value)


@inlined
def zero_like(value: Lanes) -> Lanes:
    """Return 0 in each lane where `value` is finite. A sum starts from this, since a plain 0 has another type."""
    return value * 0


@inlined
def bodies_of(first: int, last: int) -> range:
    """Return `range(first, last)` in a form that the compiler knows not to be negative.

    Numba then leaves out its test for a negative index wherever the loop indexes an array by body.
    """
    return range(max(first, 0), last)
