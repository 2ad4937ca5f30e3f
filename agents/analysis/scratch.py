"""Working memory for kernels, which cannot allocate."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from gnak_env.engine.intrinsics import intrinsic


@intrinsic
def scratch_numbers(typing_context: Any, count: Any) -> Any:
    """An array of so many int64 on the calling kernel's stack, not yet set. `count` must be a constant."""
    kind = types.Array(types.int64, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, array = ir.IntType(64), context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, word, count.literal_value)
        shape, strides = [word(count.literal_value)], [word(8)]
        context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=word(8), meminfo=None)
        return array._getvalue()

    return (kind(count), generate) if isinstance(count, types.IntegerLiteral) else None
