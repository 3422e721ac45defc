"""Turns NumPy code into a list of plain operations, by running it once on arrays of symbols in place of numbers.

A written controller is exported this way, so its logic is never written a second time. Every value is one number, and
a truth is 1 or 0. Whatever depends on no symbol is worked out at once.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from exo.errors import ExoError

OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "minimum", "maximum", "power")},
    **{name: getattr(np, name) for name in ("less", "less_equal", "equal", "where", "absolute", "floor")},
    **{name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "arctan", "tanh")},
}
"""The operations that an export must be able to write, each with the NumPy function that does it."""


@dataclass(frozen=True, eq=False)
class Symbol:
    """A number that is not yet known: an input, or what an operation gives."""

    operation: str
    """One of `OPERATIONS`, or "input"."""
    operands: tuple["Symbol | float", ...]
    """What the operation takes. An input has its index here."""

    def _refuse(self, *_: object) -> NoReturn:
        raise ExoError(
            "It branches on a reading or on its memory, or takes one out of its array. Keep to whole arrays, and "
            "choose with np.where."
        )

    __bool__ = __float__ = __int__ = __index__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __add__ = __radd__ = __mul__ = __rmul__ = _refuse
    __hash__ = object.__hash__


Value = Symbol | float


def apply(operation: str, *operands: Value) -> Value:
    """Return what one of `OPERATIONS` gives."""
    if operation == "where" and not isinstance(operands[0], Symbol):
        return operands[1] if operands[0] else operands[2]
    if any(isinstance(operand, Symbol) for operand in operands):
        return Symbol(operation, tuple(each if isinstance(each, Symbol) else float(each) for each in operands))
    with np.errstate(all="ignore"):
        return float(OPERATIONS[operation](*map(np.float64, operands)))  # type: ignore[arg-type]


class Symbols(np.ndarray):
    """An array whose elements may be symbols. NumPy's functions on it give more of them."""

    @classmethod
    def of(cls, values: Any) -> "Symbols":
        """Return an array of these symbols or numbers."""
        return np.array(values, object).view(cls)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        if ufunc.__name__ not in (*OPERATIONS, *_COMPOSED) or method not in ("__call__", "reduce"):
            raise ExoError(f"It uses np.{ufunc.__name__}, which no export can write.")
        if method == "reduce":
            result = _reduced(ufunc, inputs[0], options.get("axis", 0), options.get("keepdims", False))
        elif ufunc.__name__ in OPERATIONS:
            result = _elementwise(ufunc.__name__, *inputs)
        else:
            result = _COMPOSED[ufunc.__name__](*map(Symbols.of, inputs))
        if out and isinstance(out[0], Symbols):
            out[0][...] = result
            return out[0]
        return result  # after `+=` on an ordinary array, Python gives its name to this

    def __array_function__(self, function: Callable, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.where and len(arguments) == 3:
            return _elementwise("where", *arguments)
        result = super().__array_function__(function, types, arguments, options)
        return Symbols.of(result) if isinstance(result, np.ndarray) and result.dtype == object else result

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:  # type: ignore[override]
        """Return what the values would be as this kind of number."""
        kind = np.dtype(dtype).kind
        return self != 0 if kind == "b" else np.trunc(self) if kind in "iu" else self.copy()


def in_order(outputs: Iterable[Value]) -> list[Symbol]:
    """Return every symbol that these values need, each after its operands."""
    ordered: dict[Symbol, None] = {}
    waiting = [value for value in outputs if isinstance(value, Symbol)]
    while waiting:
        unmet = [each for each in waiting[-1].operands if isinstance(each, Symbol) and each not in ordered]
        if unmet:
            waiting += unmet
        else:
            ordered[waiting.pop()] = None
    return list(ordered)


def translate(outputs: Sequence[Value], write: Callable[..., Any], constant: Callable[[float], Any]) -> list[Any]:
    """Go through the operations behind some values in order, and return what stands for each value.

    Args:
        outputs: The values.
        write: Is given an operation's name and what stands for each operand, and returns what stands for the result.
            For "input" it is given the index.
        constant: Returns what stands for a number.
    """
    written: dict[Symbol, Any] = {}

    def standing_for(value: Value) -> Any:
        return written[value] if isinstance(value, Symbol) else constant(value)

    for symbol in in_order(outputs):
        operands = symbol.operands if symbol.operation == "input" else map(standing_for, symbol.operands)
        written[symbol] = write(symbol.operation, *operands)
    return list(map(standing_for, outputs))


def evaluate(outputs: Sequence[Value], inputs: np.ndarray) -> np.ndarray:
    """Return the values for rows of inputs, of shape (row, input), as (row, output)."""

    def compute(operation: str, *operands: Any) -> np.ndarray:
        return inputs[:, operands[0]] if operation == "input" else OPERATIONS[operation](*operands).astype(float)

    with np.errstate(all="ignore"):
        return np.column_stack(translate(outputs, compute, lambda value: np.full(len(inputs), value)))


def _elementwise(operation: str, *arrays: Any) -> Symbols:
    plain = [np.array(array, object) for array in arrays]
    return Symbols.of(np.frompyfunc(lambda *operands: apply(operation, *operands), len(plain), 1)(*plain))


def _reduced(ufunc: np.ufunc, array: Symbols, axis: int | None, keepdims: bool) -> Symbols:
    """Return a sum, a maximum or the like along one axis."""
    if axis is None:
        raise ExoError("It takes a sum, a mean or an extreme over all bodies. Give an axis that is not the first.")
    result = reduce(ufunc, np.split(array, array.shape[axis], axis))
    return Symbols.of(result if keepdims else np.squeeze(result, axis))


def _sign(x: Symbols) -> Any:
    return (x > 0) - (x < 0)


def _arctan2(y: Symbols, x: Symbols) -> Any:
    half_turn = np.where(y < 0, -math.pi, math.pi)
    return np.where(x == 0, _sign(y) * math.pi / 2, np.arctan(y / x) + np.where(x < 0, half_turn, 0))


_COMPOSED: dict[str, Callable[..., Any]] = {
    "negative": lambda x: 0 - x,
    "positive": lambda x: x,
    "fabs": np.absolute,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "sign": _sign,
    "ceil": lambda x: -np.floor(-x),
    "trunc": lambda x: _sign(x) * np.floor(abs(x)),
    "floor_divide": lambda x, y: np.floor(x / y),
    "remainder": lambda x, y: x - y * np.floor(x / y),
    "clip": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "greater": lambda x, y: y < x,
    "greater_equal": lambda x, y: y <= x,
    "not_equal": lambda x, y: 1 - (x == y),
    "isfinite": lambda x: abs(x) < math.inf,
    **dict.fromkeys(("logical_not", "invert"), lambda x: x == 0),
    **dict.fromkeys(("logical_and", "bitwise_and"), lambda x, y: np.where(x, y != 0, 0)),
    **dict.fromkeys(("logical_or", "bitwise_or"), lambda x, y: np.where(x, 1, y != 0)),
    **dict.fromkeys(("radians", "deg2rad"), lambda x: x * (math.pi / 180)),
    **dict.fromkeys(("degrees", "rad2deg"), lambda x: x * (180 / math.pi)),
    "expm1": lambda x: np.exp(x) - 1,
    "log1p": lambda x: np.log(1 + x),
    "tan": lambda x: np.sin(x) / np.cos(x),
    "hypot": lambda x, y: np.sqrt(x * x + y * y),
    "arctan2": _arctan2,
}
"""The other NumPy functions that can be traced, each in terms of simpler ones."""
