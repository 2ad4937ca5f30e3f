"""The one operation that every layer comes down to: a weighted sum of some rows of a table."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from gnak_env.engine import Array, inline_kernel
from gnak_env.engine.intrinsics import intrinsic

LANES = 32
"""Tables are a multiple of this wide. Twice as many sums fit in a processor's vector registers."""
_CACHE_LINE = 64  # bytes


def table_of(weight: Array) -> Array:
    """A copy that `sum_rows` can take: padded with zeros, and starting on a cache line."""
    shape = (*weight.shape[:-1], -(-weight.shape[-1] // LANES) * LANES)
    memory = np.zeros(4 * int(np.prod(shape)) + _CACHE_LINE, np.uint8)
    table: Array = np.ndarray(shape, np.float32, memory.data, offset=-memory.ctypes.data % _CACHE_LINE)
    table[..., : weight.shape[-1]] = weight
    return table


@inline_kernel
def sum_rows(out: Array, base: Array, table: Array, rows: Array, values: Array, start: int, end: int) -> None:
    """`out = base + values[start:end] @ table[rows[start:end]]`, added in that order. `out` may be `base`."""
    width = table.shape[1]
    for column in range(0, width - LANES, 2 * LANES):
        _sum_columns(out, base, table, rows, values, start, end, column, 64)
    if width & LANES:
        _sum_columns(out, base, table, rows, values, start, end, width - LANES, LANES)


@intrinsic
def _sum_columns(
    typing_context: Any,
    out: Any,
    base: Any,
    table: Any,
    rows: Any,
    values: Any,
    start: Any,
    end: Any,
    column: Any,
    width: Any,
) -> Any:
    """The sums stay in registers, which Numba's own loops do not manage."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, word = ir.VectorType(ir.FloatType(), width.literal_value), ir.IntType(64)
        arrays = [
            context.make_array(kind)(context, builder, each)
            for kind, each in zip(signature.args, arguments[:5], strict=False)
        ]
        to, origin, weights, listed, factors = (array.data for array in arrays)
        first, stride = arguments[7], builder.extract_value(arrays[2].shape, 1)

        def at(data: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, builder.load(at(origin, first), align=4))
        with cgutils.for_range(builder, arguments[6], start=arguments[5]) as loop:
            row = builder.sext(builder.load(builder.gep(listed, [loop.index])), word)
            factor = builder.insert_element(vector(None), builder.load(builder.gep(factors, [loop.index])), word(0))
            factor = builder.shuffle_vector(factor, factor, ir.VectorType(ir.IntType(32), vector.count)(None))
            loaded = builder.load(at(weights, builder.add(builder.mul(row, stride), first)), align=4)
            product = builder.fmul(factor, loaded, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        builder.store(builder.load(total), at(to, first), align=4)

    are_floats = all(each.dtype == types.float32 and each.layout == "C" for each in (out, base, table, values))
    is_typed = are_floats and rows.dtype == types.int32 and isinstance(width, types.IntegerLiteral)
    return (types.void(out, base, table, rows, values, *[types.int64] * 3, width), generate) if is_typed else None


@intrinsic
def positive_lanes(typing_context: Any, values: Any) -> Any:
    """A bit for each of the first LANES values that is above 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, data = (
            ir.VectorType(ir.FloatType(), LANES),
            context.make_array(values)(context, builder, *arguments).data,
        )
        are_positive = builder.fcmp_ordered(
            ">", builder.load(builder.bitcast(data, vector.as_pointer()), align=4), vector(None)
        )
        return builder.zext(builder.bitcast(are_positive, ir.IntType(LANES)), ir.IntType(64))

    return (types.int64(values), generate) if values.dtype == types.float32 and values.layout == "C" else None
