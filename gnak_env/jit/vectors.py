"""A number for each of 32 games, each in a slot of one vector. Nothing here knows the rules.

A kernel that has no branch on its numbers compiles for slots as it does for one game, which makes the feature
groups `board` and `risk` 1.7x and 1.8x faster. Such code keeps to these limits:

- A comparison gives 0 or 1. There is no `if`, `and`, `or` or `not`: use `choose` of intrinsics.py, `&`, `|` and `== 0`.
  `anywhere`, of agents/encoding/side_by_side.py, skips what no slot needs.
- Integers have 16 bits, a shift is by 0 to 15, and `//` needs a positive divisor. `choose` takes only integers.
- There is no unary operator, `%` or `abs`. An index is never negative, and a NumPy table is read with `look_up`.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

SIDE_BY_SIDE = 32


class Slots(types.Type):
    def __init__(self, name: str, element: Any) -> None:
        self.vector = ir.VectorType(element, SIDE_BY_SIDE)
        super().__init__(name)

    def unify(self, typing_context: Any, other: Any) -> Any:
        return slots_for(self, other)


SHORTS, REALS = Slots("shorts", ir.IntType(16)), Slots("reals", ir.DoubleType())


class Rows(types.Type):
    """An array of SHORTS. An index may be slots too, if its axis is short."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        super().__init__(f"rows{shape}")


register_model(Slots)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
register_model(Rows)(lambda manager, kind: models.PrimitiveModel(manager, kind, SHORTS.vector.as_pointer()))


def slots_for(*kinds: Any) -> Slots | None:
    """The type that holds all these numbers, if any of them is slots."""
    are_numbers = all(isinstance(kind, Slots | types.Number | types.Boolean) for kind in kinds)
    if not are_numbers or not any(isinstance(kind, Slots) for kind in kinds):
        return None
    return REALS if any(kind == REALS or isinstance(kind, types.Float) for kind in kinds) else SHORTS


def repeated(builder: Any, value: Any, count: int = SIDE_BY_SIDE) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))


def are_true(builder: Any, shorts: Any) -> Any:
    return builder.icmp_signed("!=", shorts, SHORTS.vector(None))


def _spread(context: Any, builder: Any, given: Any, wanted: Slots, value: Any) -> Any:
    return repeated(builder, context.cast(builder, value, given, types.float64 if wanted == REALS else types.int16))


def _convert(context: Any, builder: Any, given: Slots, wanted: Slots, value: Any) -> Any:
    return (builder.sitofp if wanted == REALS else builder.fptosi)(value, wanted.vector)


lower_cast(types.Number, Slots)(_spread)
lower_cast(types.Boolean, Slots)(_spread)
lower_cast(Slots, Slots)(_convert)


def _define(operation: Any, typer: Callable[..., Any], generate: Callable[..., Any], *patterns: Any) -> None:
    """`typer(*kinds)` gives a signature or None, and `generate(context, builder, signature, arguments)` the code."""
    methods = {"generic": lambda self, kinds, keywords: None if len(kinds) != len(patterns) else typer(*kinds)}
    infer_global(operation)(type("SlotsTemplate", (AbstractTemplate,), methods))
    lower_builtin(operation, *patterns)(generate)


def _compare(symbol: str, builder: Any, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if left.type == REALS.vector else builder.icmp_signed)(symbol, left, right)


def _floor_divide(builder: Any, left: Any, right: Any) -> Any:
    """By a positive number."""
    is_negative, lowered = _compare("<", builder, left, left.type(None)), builder.sub(right, left.type(1))
    return builder.sdiv(builder.select(is_negative, builder.sub(left, lowered), left), right)


def _calculate(name: str, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    left, right = arguments
    if name in _COMPARISONS:
        return builder.zext(_compare(_COMPARISONS[name], builder, left, right), SHORTS.vector)
    if name in _EXTREMES:
        return builder.select(_compare(_EXTREMES[name], builder, left, right), left, right)
    if name == "floordiv":
        return _floor_divide(builder, left, right)
    if name.endswith("shift"):  # LLVM leaves a longer one undefined, even in a slot that nothing reads
        right = builder.and_(right, right.type(15))
    return getattr(builder, _INSTRUCTIONS[name][left.type == REALS.vector])(left, right)


def _type_calculation(name: str, left: Any, right: Any) -> Any:
    if kind := slots_for(left, right, *[types.float64] * (name == "truediv")):
        return (SHORTS if name in _COMPARISONS else kind)(kind, kind)
    return None


_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}
_EXTREMES = {"min": "<", "max": ">"}
_INSTRUCTIONS = {  # for SHORTS and for REALS
    "add": ("add", "fadd"),
    "sub": ("sub", "fsub"),
    "mul": ("mul", "fmul"),
    "truediv": ("", "fdiv"),
    "and": ("and_",),
    "or": ("or_",),
    "xor": ("xor",),
    "lshift": ("shl",),
    "rshift": ("ashr",),
}
for _name in (*_COMPARISONS, *_EXTREMES, *_INSTRUCTIONS, "floordiv"):
    _forms = [vars(operator).get(f"__{_name}__", min if _name == "min" else max), vars(operator).get(f"__i{_name}__")]
    for _form in filter(None, _forms):
        _define(_form, partial(_type_calculation, _name), partial(_calculate, _name), Slots, Slots)


def _indices(context: Any, builder: Any, kind: Any, index: Any) -> list[tuple[Any, Any]]:
    is_tuple = isinstance(kind, types.BaseTuple)
    given = zip(kind, cgutils.unpack_tuple(builder, index), strict=True) if is_tuple else [(kind, index)]
    return [(each, at if each == SHORTS else context.cast(builder, at, each, types.int64)) for each, at in given]


def _read(builder: Any, pointer: Any, shape: tuple[int, ...], indices: list[tuple[Any, Any]]) -> Any:
    if not shape:
        return builder.load(pointer)

    def read_at(index: Any) -> Any:
        row = builder.gep(pointer, [builder.mul(index, index.type(math.prod(shape[1:])))])
        return _read(builder, row, shape[1:], indices[1:])

    def keep_or_read(kept: Any, place: int) -> Any:
        return builder.select(_compare("==", builder, index, index.type(place)), read_at(ir.IntType(64)(place)), kept)

    kind, index = indices[0]
    return reduce(keep_or_read, range(1, shape[0]), read_at(ir.IntType(64)(0))) if kind == SHORTS else read_at(index)


def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    rows, index = signature.args
    return _read(builder, arguments[0], rows.shape, _indices(context, builder, index, arguments[1]))


def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    (rows, index, _), place = signature.args, ir.IntType(64)(0)
    for size, (_, at) in zip(rows.shape, _indices(context, builder, index, arguments[1]), strict=True):
        place = builder.add(builder.mul(place, place.type(size)), at)
    builder.store(arguments[2], builder.gep(arguments[0], [place]))


def _type_get(rows: Any, index: Any) -> Any:
    return SHORTS(rows, index) if isinstance(rows, Rows) else None


def _type_set(rows: Any, index: Any, value: Any) -> Any:
    return types.void(rows, index, SHORTS) if isinstance(rows, Rows) else None


_define(operator.getitem, _type_get, _get, Rows, types.Any)
_define(operator.setitem, _type_set, _set, Rows, types.Any, Slots)
