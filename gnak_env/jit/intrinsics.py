"""Machine operations that Numba does not offer. Nothing here knows the rules.

`choose`, `look_up`, `compare_bytes` and `count_bits` also work on the slots of vectors.py, and three of them
are faster only there. Those for records and the stack have no plain form in a kernel, which cannot allocate.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

from gnak_env.jit.compiler import inline_kernel
from gnak_env.jit.vectors import REALS, SHORTS, SIDE_BY_SIDE, Rows, are_true, repeated, slots_for

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = numba_intrinsic

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_PLACES = SHORTS.vector.element.as_pointer()


@intrinsic
def scratch_copy(typing_context: Any, record: Any) -> Any:
    """A copy of a record on the calling kernel's stack. It must not be returned from that kernel."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        copy = cgutils.alloca_once(builder, context.get_data_type(record))
        copy.align = 8
        cgutils.raw_memcpy(builder, copy, arguments[0], _WORD(record.size), 1)
        return copy

    return record(record), generate


@intrinsic
def scratch_numbers(typing_context: Any, count: Any) -> Any:
    """An array of so many int64 on the calling kernel's stack, not yet set. `count` must be a constant."""
    kind = types.Array(types.int64, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = cgutils.alloca_once(builder, _WORD, count.literal_value)
        return array_at(context, builder, kind, data, count.literal_value)

    return (kind(count), generate) if isinstance(count, types.IntegerLiteral) else None


def array_at(context: Any, builder: Any, kind: Any, pointer: Any, count: int) -> Any:
    array, size = context.make_array(kind)(context, builder), _WORD(kind.dtype.bitwidth // 8)
    data = builder.bitcast(pointer, array.data.type)
    context.populate_array(array, data=data, shape=[_WORD(count)], strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


@intrinsic
def copy_record(typing_context: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.raw_memmove(builder, arguments[0], arguments[1], _WORD(source.size), 1)

    return (types.void(target, source), generate) if target == source else None


@intrinsic
def clear_record(typing_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.memset(builder, arguments[0], _WORD(record.size), 0)

    return types.void(record), generate


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [start])


def _is_bytes(array: Any) -> bool:
    return array.layout == "C" and array.dtype in (types.int8, types.boolean)


@intrinsic
def copy_bytes(typing_context: Any, target: Any, to: Any, source: Any, start: Any, count: Any) -> Any:
    """`target.flat[to:to + count] = source.flat[start:start + count]`, in a few wide moves. Speed-up: 1.10x."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        destination = _address(context, builder, target, *arguments[0:2])
        origin = _address(context, builder, source, *arguments[2:4])
        cgutils.raw_memcpy(builder, destination, origin, arguments[4], 1)

    signature = types.void(target, types.int64, source, types.int64, types.int64)
    return (signature, generate) if _is_bytes(target) and _is_bytes(source) else None


@intrinsic
def unpack_bits(typing_context: Any, target: Any, to: Any, bits: Any) -> Any:
    """Write 64 bits, lowest first, as 64 bytes from `target[to]` on. Speed-up: 1.07x."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        flags = builder.bitcast(arguments[2], ir.VectorType(ir.IntType(1), 64))
        unpacked = builder.zext(flags, ir.VectorType(_BYTE, 64))
        destination = _address(context, builder, target, *arguments[0:2])
        builder.store(unpacked, builder.bitcast(destination, unpacked.type.as_pointer()), align=1)

    return (types.void(target, types.int64, types.int64), generate) if _is_bytes(target) else None


@intrinsic
def compare_bytes(typing_context: Any, source: Any, start: Any, count: Any, value: Any) -> Any:
    """A bit for each of `source.flat[start:start + count]` equal to `value`. `count` is constant. Speed-up: 1.07x."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(_BYTE, count.literal_value)
        address = _address(context, builder, source, *arguments[0:2])
        loaded = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        equal = builder.icmp_signed("==", loaded, repeated(builder, builder.trunc(arguments[3], _BYTE), vector.count))
        return builder.zext(builder.bitcast(equal, ir.IntType(vector.count)), _WORD)

    def generate_for_slots(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, rows = SHORTS.vector(None), builder.gep(arguments[0], [arguments[1]])
        for bit in range(count.literal_value):
            equal = builder.icmp_signed("==", builder.load(builder.gep(rows, [_WORD(bit)])), arguments[3])
            bits = builder.select(equal, builder.or_(bits, bits.type(1 << bit)), bits)
        return bits

    if not isinstance(count, types.IntegerLiteral):
        return None
    if isinstance(source, Rows):
        return SHORTS(source, types.int64, count, SHORTS), generate_for_slots
    return (types.int64(source, types.int64, count, types.int64), generate) if _is_bytes(source) else None


@intrinsic
def look_up(typing_context: Any, table: Any, indices: Any) -> Any:
    """`table[indices]`, with no check for a negative index. A slot whose indices are out of range gets any entry.

    The table has under 2**16 entries, of int8, int16 or float32. For one game it is no faster.
    """
    if table.layout != "C" or table.dtype not in (types.int8, types.int16, types.float32):
        return None

    def place_of(context: Any, builder: Any, arguments: Any, widen: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
        array, place = context.make_array(table)(context, builder, arguments[0]), widen(_WORD(0), types.int64)
        sizes, given = (cgutils.unpack_tuple(builder, each) for each in (array.shape, arguments[1]))
        for size, index, kind in zip(sizes, given, indices, strict=True):
            place = builder.add(builder.mul(place, widen(size, types.int64)), widen(index, kind))
        return array, place

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, place = place_of(context, builder, arguments, lambda *given: context.cast(builder, *given, types.int64))
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, place, array.nitems)
        return builder.load(builder.gep(array.data, [place]))

    def generate_for_slots(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, place = place_of(context, builder, arguments, lambda *given: context.cast(builder, *given, SHORTS))
        is_inside = builder.icmp_unsigned("<", place, context.cast(builder, array.nitems, types.int64, SHORTS))
        places = cgutils.alloca_once_value(builder, builder.select(is_inside, place, place.type(None)))
        found = cgutils.alloca_once(builder, ir.VectorType(context.get_data_type(table.dtype), SIDE_BY_SIDE))
        entries = builder.bitcast(found, array.data.type)
        builder.call(
            _gatherer(builder.module, array.data.type), [array.data, builder.bitcast(places, _PLACES), entries]
        )
        widen = builder.fpext if signature.return_type == REALS else builder.sext
        return widen(builder.load(found), signature.return_type.vector)

    if slots_for(*indices):
        return (REALS if table.dtype == types.float32 else SHORTS)(table, indices), generate_for_slots
    return table.dtype(table, indices), generate


def _gatherer(module: Any, entries: Any) -> Any:
    """`(table, places, found)`. Inlined, it would move each slot in and out of its register, and compile slowly."""
    kind = ir.FunctionType(ir.VoidType(), [entries, _PLACES, entries])
    function = cgutils.get_or_insert_function(module, kind, f"gather_{entries.pointee}")
    if not function.blocks:
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        builder, (table, places, found) = ir.IRBuilder(function.append_basic_block()), function.args
        for slot in map(_WORD, range(SIDE_BY_SIDE)):
            place = builder.zext(builder.load(builder.gep(places, [slot])), _WORD)
            builder.store(builder.load(builder.gep(table, [place])), builder.gep(found, [slot]))
        builder.ret_void()
    return function


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Fetch the start of `array[index]` ahead of its use. The index may be out of range. Speed-up: 1.1x."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        to_read_data_soon = map(cgutils.int32_t, (0, 3, 1))
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *to_read_data_soon])

    return types.void(array, types.int64), generate


@intrinsic
def atomic_load(typing_context: Any, array: Any, index: Any) -> Any:
    """`array[index]` of int64, which another thread may change at any time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, array, *arguments), "acquire", 8)

    return types.int64(array, types.int64), generate


@intrinsic
def count_bits(typing_context: Any, bits: Any) -> Any:
    """For one game it is no faster, since LLVM recognises the plain loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    def generate_for_slots(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(SHORTS.vector, [SHORTS.vector])
        count = cgutils.get_or_insert_function(builder.module, kind, f"llvm.ctpop.v{SIDE_BY_SIDE}i16")
        return builder.call(count, arguments)

    return (SHORTS(SHORTS), generate_for_slots) if bits == SHORTS else (types.int64(types.int64), generate)


@inline_kernel
def lowest_bit(bits: Any) -> Any:
    """The index of the lowest set bit, or 64 when there is none. It compiles to one instruction."""
    return count_bits(~np.int64(bits) & np.int64(bits) - 1)


@intrinsic
def choose(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false` on integers, with no branch. For one game it is no faster."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    def generate_for_slots(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(are_true(builder, arguments[0]), *arguments[1:])

    if slots_for(condition, if_true, if_false):
        return SHORTS(SHORTS, SHORTS, SHORTS), generate_for_slots
    return types.int64(types.boolean, types.int64, types.int64), generate
