"""A copy of a policy for each seat, so that what it keeps of one seat's cards cannot reach another."""

import copy
import gc
import inspect
import io
import random
import sys
from collections.abc import Iterable
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from gnak_env.engine.state import NUM_SEATS
from gnak_env.players import name_of

_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


class Copies:
    """Those of one object, made at once."""

    def __init__(self, original: Any, seats: Iterable[int]) -> None:
        self.original, self._copies = original, {seat: copy_of_player(original) for seat in seats}

    def copy_for_seat(self, seat: int) -> Any:
        return self._copies[seat]


def with_copies(player: Any, seats: Iterable[int] = range(NUM_SEATS)) -> Any:
    """What to seat in the place of a player that a user has passed."""
    return Copies(player, seats) if needs_copies(player) else player


def needs_copies(player: Any) -> bool:
    """A function has no state of its own: its variables belong to the program that made it."""
    is_function = inspect.isroutine(player) and not (inspect.ismethod(player) or isinstance(player, partial))
    is_stateless = getattr(player, "is_stateless", False) is True
    return not (player is None or is_function or is_stateless or hasattr(player, "copy_for_seat"))


def copy_of_player(player: Any) -> Any:
    try:
        return copy.deepcopy(player, _shared_parts(player))
    except Exception as error:  # copying raises whatever the object's own code does
        raise ValueError(
            f"the policy {name_of(player)} cannot be copied for each seat ({type(error).__name__}: {error}). Pass "
            "agents.PerSeat(factory) to make one for each, or set is_stateless = True if it keeps nothing between calls"
        ) from error


def _shared_parts(player: Any) -> dict[int, Any]:
    """For `deepcopy`: the parts that learn no cards, and that would be costly or wrong to copy.

    Copies of a generator would all make the same draws, and copies of a parameter would miss further training.
    """
    torch = sys.modules.get("torch")
    kinds = (ModuleType, *_GENERATORS, *((torch.Generator, torch.nn.Parameter) if torch else ()))
    shared, seen, pending = {}, {id(player)}, gc.get_referents(player)
    while pending:
        if id(part := pending.pop()) in seen or isinstance(part, type | FunctionType | int | float | str):
            continue
        seen.add(id(part))
        if isinstance(part, kinds) or _never_changes(part) or isinstance(part, io.TextIOWrapper | io.BufferedWriter):
            shared[id(part)] = part
        elif torch and isinstance(part, torch.Tensor) and not part.is_leaf:  # which torch refuses to copy
            shared[id(part)] = part.detach().clone()
        else:
            pending += gc.get_referents(part)
    return shared


def _never_changes(part: Any) -> bool:
    if isinstance(part, np.ndarray):
        return not part.flags.writeable
    return not isinstance(part, tuple | list | dict) and inspect.getattr_static(part, "is_stateless", None) is True
