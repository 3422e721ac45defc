"""`Struct`, the base of the dataclasses in which kernels take many arrays at once.

Numba can take a named tuple of arrays, but it passes each array's address, shape and strides as arguments of their
own. A hundred arrays make many hundreds of arguments at every call, which are slow to compile and to hand over from
Python. A struct is passed as one address: that of a table of those numbers, which Python fills in once.

The table has the fields in their order. An array takes its address, its shape and then its strides, a number takes
its own bits, and a struct within the struct takes its whole table. Each entry is a 64-bit **word**.
"""

from dataclasses import dataclass, fields
from typing import Annotated, Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

Strided = Annotated[np.ndarray, "any strides"]
"""Marks a field whose array may or may not be contiguous, so that one compiled kernel serves for both."""

_WORD = ir.IntType(64)
"""LLVM's type for an entry of a table."""


@dataclass(frozen=True, eq=False)
class Struct:
    """A frozen dataclass whose fields kernels can read. A field is an array, a float, an int, a bool or a struct.

    Kernels can write into its arrays. They cannot make a struct, and must not return one or any of its arrays.
    """

    def __post_init__(self) -> None:
        field_types = {}
        words: list[int] = []
        for field in fields(self):
            value = getattr(self, field.name)
            field_type = numba.typeof(value)
            field_types[field.name] = field_type.copy(layout="A") if field.type is Strided else field_type
            words += _words_of(value)
        table = np.array(words, np.int64)
        # Numba looks for an object's type under this name. A frozen dataclass refuses a plain assignment.
        vars(self).update(_numba_type_=_StructType(type(self).__name__, field_types))
        vars(self).update(_table=table, _address=table.ctypes.data)

    def __reduce__(self) -> tuple:
        """Copy and pickle the fields alone, because the table points at this struct's own arrays."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


def _words_of(value: Any) -> list[int]:
    """Return the entries that a field with this value takes in a table."""
    if isinstance(value, Struct):
        return vars(value)["_table"].tolist()
    if isinstance(value, np.ndarray):
        return [value.ctypes.data, *value.shape, *value.strides]
    if isinstance(value, float | np.floating):
        return [int(np.float64(value).view(np.int64))]
    return [int(value)]


class _StructType(types.Type):
    """Numba's type for a struct with fields of these types. `starts` has each field's first word in the table."""

    def __init__(self, name: str, field_types: dict[str, Any]) -> None:
        self.field_types = field_types
        self.starts = {}
        self.words = 0
        for field, field_type in field_types.items():
            self.starts[field] = self.words
            if isinstance(field_type, _StructType):
                self.words += field_type.words
            elif isinstance(field_type, types.Array):
                self.words += 1 + 2 * field_type.ndim
            else:
                self.words += 1
        described = ", ".join(f"{field}: {field_type}" for field, field_type in field_types.items())
        super().__init__(f"{name}({described})")


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    """Tells Numba to keep a struct as a pointer to its table."""

    def __init__(self, manager: Any, struct_type: _StructType) -> None:
        super().__init__(manager, struct_type, _WORD.as_pointer())


@unbox(_StructType)
def _unbox(_: _StructType, struct: Any, unboxing: Any) -> NativeValue:
    """Write the code that turns Python's struct into that pointer."""
    address = unboxing.pyapi.object_getattr_string(struct, "_address")
    word = unboxing.pyapi.long_as_longlong(address)
    unboxing.pyapi.decref(address)
    return NativeValue(unboxing.builder.inttoptr(word, _WORD.as_pointer()))


@infer_getattr
class _StructFields(AttributeTemplate):
    """Tells Numba the type of `struct.field`."""

    key = _StructType

    def generic_resolve(self, struct_type: _StructType, field: str) -> Any:  # type: ignore[override]
        return struct_type.field_types.get(field)


@lower_getattr_generic(_StructType)
def _read_field(context: Any, builder: Any, struct_type: _StructType, table: Any, field: str) -> Any:
    """Write the code for `struct.field`."""
    field_type = struct_type.field_types[field]
    start = struct_type.starts[field]

    def read(offset: int) -> Any:
        word = builder.load(builder.gep(table, [_WORD(start + offset)]))
        word.set_metadata("invariant.load", builder.module.add_metadata([]))  # so that a loop need read it only once
        return word

    if isinstance(field_type, _StructType):
        return builder.gep(table, [_WORD(start)])
    if isinstance(field_type, types.Array):
        address, *sizes = (read(offset) for offset in range(1 + 2 * field_type.ndim))
        array = context.make_helper(builder, field_type)
        context.populate_array(
            array,
            data=builder.inttoptr(address, array.data.type),
            shape=sizes[: field_type.ndim],
            strides=sizes[field_type.ndim :],
            itemsize=context.get_abi_sizeof(context.get_data_type(field_type.dtype)),
            meminfo=None,  # the struct keeps the array alive, so there are no references to count
        )
        return array._getvalue()
    if isinstance(field_type, types.Float):
        return context.cast(builder, builder.bitcast(read(0), ir.DoubleType()), types.float64, field_type)
    return context.cast(builder, read(0), types.int64, field_type)
