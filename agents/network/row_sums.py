"""The one operation that every layer comes down to: a weighted sum of some rows of a table."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, register_model

from gnak_env.engine import Array, inline_kernel
from gnak_env.jit.intrinsics import intrinsic, lowest_bit
from gnak_env.jit.vectors import repeated

SLOTS = 32
"""Tables are a multiple of this wide."""
WIDEST = (4 if "+avx512f" in get_host_cpu_features() else 2) * SLOTS
"""So many sums fit in the processor's vector registers. It has no bearing on a result."""
_CACHE_LINE = 64  # bytes


def table_of(weight: Array) -> Array:
    """A copy that `sum_rows` can take: padded with zeros, and starting on a cache line."""
    shape = (*weight.shape[:-1], -(-weight.shape[-1] // SLOTS) * SLOTS)
    memory = np.zeros(4 * math.prod(shape) + _CACHE_LINE, np.uint8)
    table: Array = np.ndarray(shape, np.float32, memory.data, offset=-memory.ctypes.data % _CACHE_LINE)
    table[..., : weight.shape[-1]] = weight
    return table


def _summing(count: int) -> Callable[..., int]:
    @inline_kernel
    def sum_columns(
        column: int, out: Array, base: Array, table: Array, rows: Array, values: Array, start: int, end: int
    ) -> int:
        """Takes `count` columns at a time while that many are left, and returns the first of the rest."""
        width = table.shape[1]
        while column + count <= width:
            total = _load(base, column, count)
            for at in range(start, end):
                total = _add_row(total, values[np.uint64(at)], table, rows[np.uint64(at)] * width + column)
            _store(total, out, column)
            column += count
        return column

    return sum_columns


_sum_widest, _sum_wide, _sum_narrow = map(_summing, (WIDEST, 2 * SLOTS, SLOTS))


@inline_kernel
def sum_rows(out: Array, base: Array, table: Array, rows: Array, values: Array, start: int, end: int) -> None:
    """`out = base + values[start:end] @ table[rows[start:end]]`, added in that order. `out` may be `base`."""
    column = _sum_widest(0, out, base, table, rows, values, start, end)
    column = _sum_wide(column, out, base, table, rows, values, start, end)
    _sum_narrow(column, out, base, table, rows, values, start, end)


@inline_kernel
def add_chosen_rows(out: Array, table: Array, first: int, values: Array, chosen: int) -> None:
    """Add `values[n] * table[first + n]` to `out`, for each bit n of `chosen`."""
    width = table.shape[1]
    for column in range(0, width, SLOTS):
        total, left = _load(out, column, SLOTS), chosen
        while left:
            slot, left = lowest_bit(left), left & left - 1
            total = _add_row(total, values[np.uint64(slot)], table, (first + slot) * width + column)
        _store(total, out, column)


class _Floats(types.Type):
    """Sums that stay in registers, which Numba's own loops do not manage."""

    def __init__(self, count: int) -> None:
        self.vector = ir.VectorType(ir.FloatType(), count)
        super().__init__(f"floats{count}")


register_model(_Floats)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _place(context: Any, builder: Any, floats: _Floats, kind: Any, array: Any, start: Any) -> Any:
    assert kind.dtype == types.float32 and kind.layout == "C"
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), floats.vector.as_pointer())


@intrinsic
def _load(typing_context: Any, array: Any, start: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_place(context, builder, signature.return_type, array, *arguments[:2]), align=4)

    is_typed = isinstance(count, types.IntegerLiteral)
    return (_Floats(count.literal_value)(array, types.int64, count), generate) if is_typed else None


@intrinsic
def _add_row(typing_context: Any, total: Any, factor: Any, table: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = builder.load(_place(context, builder, total, table, *arguments[2:]), align=4)
        product = builder.fmul(repeated(builder, arguments[1], row.type.count), row, flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return total(total, types.float32, table, types.int64), generate


@intrinsic
def _store(typing_context: Any, total: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[0], _place(context, builder, total, array, *arguments[1:]), align=4)

    return types.void(total, array, types.int64), generate


@inline_kernel
def copy_row(out: Array, row: Array) -> None:
    for column in range(0, len(out), SLOTS):
        _store(_load(row, column, SLOTS), out, column)


@inline_kernel
def gate_slots(units: Array, start: int, products: Array) -> int:
    """Multiply SLOTS gates by the SLOTS units that follow them. Returns a bit for each open gate."""
    gates = _load(units, start, SLOTS)
    _store(_multiply(gates, _load(units, start + SLOTS, SLOTS)), products, 0)
    return _positive(gates)


@inline_kernel
def positive_slots(units: Array, start: int) -> int:
    """A bit for each of SLOTS units that is above 0."""
    return _positive(_load(units, start, SLOTS))


@intrinsic
def _multiply(typing_context: Any, left: Any, right: Any) -> Any:
    return left(left, right), lambda context, builder, signature, arguments: builder.fmul(*arguments)


@intrinsic
def _positive(typing_context: Any, floats: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        are_positive = builder.fcmp_ordered(">", arguments[0], floats.vector(None))
        return builder.zext(builder.bitcast(are_positive, ir.IntType(SLOTS)), ir.IntType(64))

    return types.int64(floats), generate
