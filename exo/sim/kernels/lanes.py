"""A Numba type that holds one number, or one 3-vector, for each of `WIDTH` bodies, in the processor's vector registers.

With it a kernel reads like code for one body and is always vectorised. Arithmetic mixes vectors, scalars and plain
numbers freely, as do `min` and `max`. Values live in float32 arrays whose last axis is `WIDTH`, addressed by row.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_jitable, register_model

from exo.compiled import inlined

WIDTH = 16
_REGISTER = ir.VectorType(ir.FloatType(), WIDTH)
_FAST = ("contract", "nsz")

intrinsic: Callable[..., Any] = extending.intrinsic  # its own annotation counts the typing context as an argument

Lanes = Any
"""For annotations: the type exists only in compiled code."""


def blocks_of(count: int) -> int:
    return -(-count // WIDTH)


@register_jitable
def scratch_rows(rows: int) -> np.ndarray:
    """Zeros, with no row astride two cache lines. Python can call it too."""
    spare = np.zeros((rows + 1) * WIDTH, np.float32)
    skip = (WIDTH - np.int64(spare.ctypes.data) // 4 % WIDTH) % WIDTH
    return spare[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


def lane_zeros(*shape: int) -> np.ndarray:
    """With `WIDTH` as one more axis."""
    return scratch_rows(int(np.prod(shape))).reshape(*shape, WIDTH)


class _LanesType(types.Type):
    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(f"Lanes{size}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.ArrayType(_REGISTER, kind.size))


def _registers(context: Any, builder: Any, value: Any, kind: Any) -> list[Any]:
    if isinstance(kind, _LanesType):
        return [builder.extract_value(value, index) for index in range(kind.size)]
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_REGISTER(None), number, ir.IntType(32)(0))
    return [builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))]


def _operation(emit: Callable[..., list[Any]], size: int | None, *kinds: Any) -> tuple[Any, Any]:
    """The signature and code of an intrinsic. `emit` takes the builder and each argument's registers."""
    widest = max(getattr(kind, "size", 1) for kind in kinds)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        operands = [_registers(context, builder, value, kind) for value, kind in zip(values, kinds, strict=True)]
        return cgutils.pack_array(builder, emit(builder, *(each * (widest // len(each)) for each in operands)))

    return _LanesType(size or widest)(*kinds), generate


def _binary(emit: Callable[[Any, Any, Any], Any], *operators: Any) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _operation(lambda builder, x, y: [emit(builder, *pair) for pair in zip(x, y, strict=True)], None, a, b)

    def implement(a: Any, b: Any) -> Any:
        def call(a: Any, b: Any) -> Any:
            return apply(a, b)

        return call if isinstance(a, _LanesType) or isinstance(b, _LanesType) else None

    for symbol in operators:
        overload(symbol)(implement)
    return apply


_binary(lambda builder, a, b: builder.fadd(a, b, flags=_FAST), operator.add, operator.iadd)
_binary(lambda builder, a, b: builder.fsub(a, b, flags=_FAST), operator.sub, operator.isub)
_binary(lambda builder, a, b: builder.fmul(a, b, flags=_FAST), operator.mul, operator.imul)
_binary(lambda builder, a, b: builder.fdiv(a, b), operator.truediv)
_binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), max)
_binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), min)
below = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), _REGISTER))
"""1 where a < b, and 0 elsewhere."""


@intrinsic
def if_negative(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: Any, x: list[Any], a: list[Any], b: list[Any]) -> list[Any]:
        return [builder.select(builder.fcmp_ordered("<", x[0], _REGISTER(None)), a[0], b[0])]

    return _operation(emit, 1, test, then, otherwise)


@intrinsic
def root(_: Any, a: Any) -> Any:
    def emit(builder: Any, x: list[Any]) -> list[Any]:
        kind = ir.FunctionType(_REGISTER, [_REGISTER])
        return [builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32"), x)]

    return _operation(emit, 1, a)


@intrinsic
def vector(_: Any, x: Any, y: Any, z: Any) -> Any:
    return _operation(lambda _, x, y, z: x + y + z, 3, x, y, z)


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    def emit(builder: Any, u: list[Any], v: list[Any]) -> list[Any]:
        x, y, z = (builder.fmul(*pair, flags=_FAST) for pair in zip(u, v, strict=True))
        return [builder.fadd(builder.fadd(x, y, flags=_FAST), z, flags=_FAST)]

    return _operation(emit, 1, a, b)


@intrinsic
def cross(_: Any, a: Any, b: Any) -> Any:
    def emit(builder: Any, u: list[Any], v: list[Any]) -> list[Any]:
        times = partial(builder.fmul, flags=_FAST)
        return [builder.fsub(times(u[i - 2], v[i - 1]), times(u[i - 1], v[i - 2]), flags=_FAST) for i in range(3)]

    return _operation(emit, 3, a, b)


@intrinsic
def any_negative(_: Any, a: Any) -> Any:
    """Whether any body's value is below 0."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        mask = builder.fcmp_ordered("<", builder.extract_value(values[0], 0), _REGISTER(None))
        return builder.icmp_unsigned("!=", builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))

    return types.boolean(a), generate


def _rows(context: Any, builder: Any, signature: Any, values: Any, count: int) -> list[Any]:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    first = builder.gep(builder.bitcast(data, _REGISTER.as_pointer()), [row])
    return [builder.gep(first, [ir.IntType(32)(index)]) for index in range(count)]


def _loader(size: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            rows = _rows(context, builder, signature, values, size)
            return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in rows])

        return _LanesType(size)(array, row), generate

    return load


get, get3 = _loader(1), _loader(3)
"""Rows count through all of an array's leading axes."""


@intrinsic
def put(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        registers = _registers(context, builder, values[2], value)
        rows = _rows(context, builder, signature, values, len(registers))
        for register, pointer in zip(registers, rows, strict=True):
            builder.store(register, pointer, align=4)

    return types.void(array, row, value), generate


@intrinsic
def column(_: Any, table: Any, start: Any, index: Any) -> Any:
    """One column of a float64 table that has a row a body, from row `start` on. Its last row fills any spare lanes."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array, number = context.make_array(table)(context, builder, values[0]), context.get_value_type(types.intp)
        last, found = builder.sub(builder.extract_value(array.shape, 0), number(1)), _REGISTER(None)
        for lane in range(WIDTH):
            row = builder.add(values[1], number(lane))
            place = [builder.select(builder.icmp_signed("<", row, last), row, last), values[2]]
            value = builder.load(cgutils.get_item_pointer(context, builder, table, array, place))
            found = builder.insert_element(found, builder.fptrunc(value, ir.FloatType()), ir.IntType(32)(lane))
        return cgutils.pack_array(builder, [found])

    return _LanesType(1)(table, types.intp, types.intp), generate


@inlined
def add(array: np.ndarray, row: int, value: Lanes) -> None:
    put(array, row, get(array, row) + value)


@inlined
def bodies_of(first: int, last: int) -> range:
    """Known not to be negative, so that no index has to be checked for it."""
    return range(max(first, 0), last)
