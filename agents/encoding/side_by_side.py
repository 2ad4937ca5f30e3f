"""32 games as one record of slots, and the ways from slots back to single numbers. See jit/vectors.py.

What is on a kernel's stack must not be returned from that kernel, even if it is inlined.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, models, register_model

from gnak_env.engine import STATE, Array, kernel
from gnak_env.jit.intrinsics import array_at, intrinsic
from gnak_env.jit.vectors import SHORTS, SIDE_BY_SIDE, Rows, are_true

_OFFSETS = {name: field[1] for name, field in (STATE.fields or {}).items()}
_FIRST, _END = _OFFSETS["track_length"], _OFFSETS["deck"]  # between them are the board and the cards in play
_STRIP = 16  # bytes that are turned around together
_STRIPS = -(-(_END - _FIRST) // _STRIP)
_WORD = ir.IntType(64)


class _Games(types.Type):
    """It has those fields of a `State`, as a copy."""


_GAMES = _Games("games")
register_model(_Games)(lambda manager, kind: models.PrimitiveModel(manager, kind, SHORTS.vector.as_pointer()))


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Games

    def generic_resolve(self, games: _Games, name: str) -> Any:
        if _FIRST <= _OFFSETS.get(name, _END) < _END:
            return Rows(STATE[name].shape) if STATE[name].shape else SHORTS
        return None


def _field(context: Any, builder: Any, kind: _Games, games: Any, name: str) -> Any:
    field = builder.gep(games, [_WORD(_OFFSETS[name] - _FIRST)])
    return field if STATE[name].shape else builder.load(field)


lower_getattr_generic(_Games)(_field)


def in_tiles(states: Array) -> Array:
    """The states in tiles of SIDE_BY_SIDE, field by field. In the last tile, the last state repeats."""
    tiles = np.empty((-(-len(states) // SIDE_BY_SIDE), _STRIPS * _STRIP, SIDE_BY_SIDE), np.int8)
    _fill_tiles(states, tiles)
    return tiles


@kernel
def _fill_tiles(states: Array, tiles: Array) -> None:
    for tile in range(len(tiles)):
        _fill_tile(states, tile * SIDE_BY_SIDE, tiles[tile])


@intrinsic
def _fill_tile(typing_context: Any, states: Any, first: Any, tile: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(states)(context, builder, arguments[0])
        last, stride = builder.sub(array.nitems, _WORD(1)), builder.extract_value(array.strides, 0)
        rows = (builder.add(arguments[1], _WORD(slot)) for slot in range(SIDE_BY_SIDE))
        starts = [builder.mul(builder.select(builder.icmp_signed("<", row, last), row, last), stride) for row in rows]
        fields = _fields_of(context, builder, tile, arguments[2])
        with cgutils.for_range_slice(builder, _WORD(0), _WORD(_STRIPS * _STRIP), _WORD(_STRIP)) as (column, _):
            data = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [builder.add(column, _WORD(_FIRST))])
            pointer = ir.VectorType(ir.IntType(8), _STRIP).as_pointer()
            strips = [builder.load(builder.bitcast(builder.gep(data, [start]), pointer), align=1) for start in starts]
            for offset, slots in enumerate(_transpose(builder, strips)):
                builder.store(slots, builder.gep(fields, [builder.add(column, _WORD(offset))]), align=1)

    return types.void(states, types.int64, tile), generate


@intrinsic
def side_by_side(typing_context: Any, tile: Any) -> Any:
    """The games of one of the tiles, on the calling kernel's stack."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fields, games = _fields_of(context, builder, tile, arguments[0]), _stack(builder, _END - _FIRST)
        with cgutils.for_range(builder, _WORD(_END - _FIRST)) as loop:
            slots = builder.load(builder.gep(fields, [loop.index]), align=1)
            builder.store(builder.sext(slots, SHORTS.vector), builder.gep(games, [loop.index]))
        return games

    return (_GAMES(tile), generate) if tile == types.Array(types.int8, 2, "C") else None


def _fields_of(context: Any, builder: Any, kind: Any, tile: Any) -> Any:
    data = context.make_array(kind)(context, builder, tile).data
    return builder.bitcast(data, ir.VectorType(ir.IntType(8), SIDE_BY_SIDE).as_pointer())


def _transpose(builder: Any, strips: list[Any]) -> list[Any]:
    """Two squares of bytes at once. Interleaving a square's two halves four times over turns it around."""

    def shuffle(first: Any, second: Any, order: list[int]) -> Any:
        return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), SIDE_BY_SIDE)(order))

    half = _STRIP // 2
    low = [square + at + other for square in (0, _STRIP) for at in range(half) for other in (0, SIDE_BY_SIDE)]
    high = [at + half for at in low]
    rows = [shuffle(strips[row], strips[row + _STRIP], [*range(SIDE_BY_SIDE)]) for row in range(_STRIP)]
    for _ in range(4):
        rows = [shuffle(rows[row], rows[row + half], order) for row in range(half) for order in (low, high)]
    return rows


def _stack(builder: Any, count: int) -> Any:
    return cgutils.alloca_once(builder, SHORTS.vector, count)


@intrinsic
def scratch_rows(typing_context: Any, first: Any, second: Any) -> Any:
    """A table of slots on the calling kernel's stack, not yet set. Its two sizes must be constants."""
    if not (isinstance(first, types.IntegerLiteral) and isinstance(second, types.IntegerLiteral)):
        return None
    shape = first.literal_value, second.literal_value
    return Rows(shape)(first, second), lambda context, builder, *_: _stack(builder, math.prod(shape))


@intrinsic
def anywhere(typing_context: Any, condition: Any) -> Any:
    """Whether the condition holds in any slot, or for the one game."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.is_not_null(builder, _bits(builder, *arguments)) if condition == SHORTS else arguments[0]

    return types.boolean(SHORTS if condition == SHORTS else types.boolean), generate


@intrinsic
def slots_where(typing_context: Any, condition: Any) -> Any:
    """A bit for each slot in which the condition holds."""
    return types.int64(SHORTS), lambda context, builder, signature, arguments: _bits(builder, *arguments)


def _bits(builder: Any, condition: Any) -> Any:
    return builder.zext(builder.bitcast(are_true(builder, condition), ir.IntType(SIDE_BY_SIDE)), _WORD)


@intrinsic
def each_slot(typing_context: Any, number: Any) -> Any:
    """An int16 array of the slots, on the calling kernel's stack. Fractions are cut off."""
    kind = types.Array(types.int16, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[0], data := _stack(builder, 1))
        return array_at(context, builder, kind, data, SIDE_BY_SIDE)

    return kind(SHORTS), generate
