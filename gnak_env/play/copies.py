"""A copy of a policy for each seat, so that what it keeps of one seat's cards cannot reach another."""

import copy
import gc
import inspect
import io
import random
import sys
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache, partial
from types import BuiltinMethodType, CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from gnak_env.engine.state import NUM_SEATS
from gnak_env.play.players import name_of

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_Cached: Any = type(lru_cache(len))


class Copies:
    """Those of one object, made at once."""

    def __init__(self, original: Any, by_seat: dict[int, Any]) -> None:
        self.original, self.by_seat = original, by_seat

    def copy_for_seat(self, seat: int) -> Any:
        return self.by_seat[seat]


def with_copies(player: Any, seats: Iterable[int] = range(NUM_SEATS)) -> Any:
    """What to seat in the place of a player that a user has passed."""
    return Copies(player, {seat: copy_of_player(player) for seat in seats}) if needs_copies(player) else player


def needs_copies(player: Any) -> bool:
    """A function has no state of its own: its variables belong to the program that made it."""
    is_function = inspect.isroutine(player) and not (inspect.ismethod(player) or isinstance(player, partial))
    is_stateless = getattr(player, "is_stateless", False) is True
    return not (player is None or is_function or is_stateless or hasattr(player, "copy_for_seat"))


def copy_of_player(player: Any) -> Any:
    try:
        return _deep_copy(player)
    except Exception as error:  # copying raises whatever the object's own code does
        raise ValueError(
            f"the policy {name_of(player)} cannot be copied for each seat ({type(error).__name__}: {error}). Pass "
            "agents.PerSeat(factory) to make one for each, or set is_stateless = True if it keeps nothing between calls"
        ) from error


def _deep_copy(player: Any) -> Any:
    """`deepcopy` alone would cut views off their arrays, and leave functions working on the original's parts."""
    own, memo = _parts_of(player)
    _copy_views(own, memo)
    cells = _copy_functions(own, memo)
    for key, part in own.items():
        if isinstance(part, BuiltinMethodType) and id(part.__self__) in own:
            memo[key] = getattr(copy.deepcopy(part.__self__, memo), part.__name__)
    copied = copy.deepcopy(player, memo)
    for old, new in cells:
        new.cell_contents = copy.deepcopy(old.cell_contents, memo)
    return copied


def _copy_views(own: dict[int, Any], memo: dict[int, Any]) -> None:
    views: list[Any] = [part for part in own.values() if type(part) is np.ndarray and type(part.base) is np.ndarray]
    sharers = Counter(id(view.base) for view in views)
    for view in views:
        if view.base.flags.forc and not view.dtype.hasobject and (id(view.base) in own or sharers[id(view.base)] > 1):
            offset = view.ctypes.data - view.base.ctypes.data
            memo[id(view)] = np.ndarray(view.shape, view.dtype, copy.deepcopy(view.base, memo), offset, view.strides)


def _copy_functions(own: dict[int, Any], memo: dict[int, Any]) -> list[tuple[CellType, CellType]]:
    """Those that close over the player's parts. Returns their cells, each with a new one that is still to be filled."""
    cells: dict[int, tuple[CellType, CellType]] = {}
    for key, part in own.items():
        if isinstance(part, _Cached) and inspect.ismethod(part.__wrapped__):
            memo[key] = lru_cache(**part.cache_parameters())(partial(_call_copy, part.__wrapped__, memo))
        elif isinstance(part, FunctionType) and part.__closure__:
            closure = tuple(
                cells.setdefault(id(cell), (cell, CellType()))[1] if _holds_one_of(cell, own) else cell
                for cell in part.__closure__
            )
            if any(id(cell) in cells for cell in part.__closure__):
                function = memo[key] = FunctionType(part.__code__, part.__globals__, None, part.__defaults__, closure)
                function.__kwdefaults__, function.__dict__ = part.__kwdefaults__, vars(part)
    return [*cells.values()]


def _holds_one_of(cell: CellType, parts: dict[int, Any]) -> bool:
    return any(id(held) in parts for held in gc.get_referents(cell))  # a cell may be empty


def _call_copy(method: Any, memo: dict[int, Any], /, *args: Any, **kwargs: Any) -> Any:
    return copy.deepcopy(method, memo)(*args, **kwargs)  # by now, the memo holds the copy of its object


def _parts_of(player: Any) -> tuple[dict[int, Any], dict[int, Any]]:
    """By id: the player's own parts, and those that learn no cards and that would be costly or wrong to copy.

    Copies of a generator would all make the same draws, and copies of a parameter would miss further training.
    """
    torch = sys.modules.get("torch")
    kinds = (ModuleType, *_GENERATORS, *((torch.Generator, torch.nn.Parameter) if torch else ()))
    own, shared, pending = {id(player): player}, dict[int, Any](), gc.get_referents(player)
    while pending:
        if id(part := pending.pop()) in own or part is None or isinstance(part, type | int | float | str):
            continue
        if isinstance(part, kinds) or _never_changes(part) or isinstance(part, io.TextIOWrapper | io.BufferedWriter):
            shared[id(part)] = part
        elif torch and isinstance(part, torch.Tensor) and not part.is_leaf:  # which torch refuses to copy
            shared[id(part)] = part.detach().clone()
        else:
            own[id(part)] = part
            if not isinstance(part, FunctionType | BuiltinMethodType):  # what only those hold is the program's
                pending += gc.get_referents(part)
    return own, shared


def _never_changes(part: Any) -> bool:
    if isinstance(part, np.ndarray):
        return not part.flags.writeable
    return not isinstance(part, tuple | list | dict) and inspect.getattr_static(part, "is_stateless", None) is True
