"""A policy's memories: a row for each seat of each game."""

import sys
from typing import Any

import numpy as np

from gnak_env.checks import shown
from gnak_env.engine.state import NUM_SEATS, Array
from gnak_env.pickling import OwnsArrays


class Memories(OwnsArrays):
    """They keep the form that `initial_memory` gave them: an array or tensor, or a tuple of those."""

    def __init__(self, player: Any, games: int) -> None:
        self._player, self._is_tuple = player, False
        self._parts: list[Any] = []
        self._is_stale = np.ones(games * NUM_SEATS, np.bool_)

    def forget(self, games: Array) -> None:
        self._is_stale.reshape(-1, NUM_SEATS)[games] = True

    def read(self, games: Array, seats: Array) -> Any:
        """A copy of these seats' rows."""
        rows = games * NUM_SEATS + seats
        if not self._parts:
            self.begin_with(self._player.initial_memory(len(self._is_stale)))
        elif len(stale := rows[self._is_stale[rows]]):
            self._write(stale, self._player.initial_memory(len(stale)))
        return self._in_form([part[rows] for part in self._parts])

    def whole(self) -> Any:
        """All the rows, as `begin_with` takes them. None before the first is read."""
        return self._in_form(self._parts) if self._parts else None

    def _in_form(self, parts: list[Any]) -> Any:
        return tuple(parts) if self._is_tuple else parts[0]

    def write(self, games: Array, seats: Array, memory: Any) -> None:
        self._write(games * NUM_SEATS + seats, memory)

    def begin_with(self, memory: Any) -> None:
        count = len(self._is_stale)
        self._is_tuple = isinstance(memory, tuple)
        parts = memory if self._is_tuple else (memory,)
        if not parts or any(getattr(part, "shape", ())[:1] != (count,) for part in parts):
            raise ValueError(f"initial_memory({count}) must give arrays of {count} rows, not {_shapes(parts)}")
        self._parts = [part[np.arange(count)] for part in parts]  # copies, since it may give one array twice, or a view
        self._is_stale[:] = False

    def _write(self, rows: Array, memory: Any) -> None:
        parts = memory if isinstance(memory, tuple | list) and self._is_tuple else (memory,)
        expected = [(len(rows), *part.shape[1:]) for part in self._parts]
        if [getattr(part, "shape", None) for part in parts] != expected:
            raise ValueError(f"the memory must keep the shape {', '.join(map(str, expected))}, not {_shapes(parts)}")
        converted = [as_kind_of(kept, part) for kept, part in zip(self._parts, parts, strict=True)]
        for kept, part in zip(self._parts, converted, strict=True):
            kept[rows] = part
        self._is_stale[rows] = False


def as_kind_of(kept: Any, part: Any) -> Any:
    """The part in the type of number that the memory began with, if that changes no value."""
    if isinstance(kept, np.ndarray):
        part = np.asarray(part.detach().cpu() if hasattr(part, "detach") else part)
    elif isinstance(part, np.ndarray):
        part = sys.modules["torch"].tensor(part, device=kept.device)
    if part.dtype == kept.dtype:
        return part
    with np.errstate(all="ignore"):
        converted = _cast(part, kept.dtype)
        # There and back alone would miss a change of sign, and the comparison alone may round both sides.
        is_same = (converted == part) & (_cast(converted, part.dtype) == part)
    if (is_lost := ~(is_same | ((converted != converted) & (part != part)))).any():
        raise ValueError(
            f"the memory began as {kept.dtype}, which would round or wrap the {part.dtype} returned: "
            f"{part[is_lost].tolist()[0]!r} would become {converted[is_lost].tolist()[0]!r}. "
            "Use one type in initial_memory and act_with_memory"
        )
    return converted


def _cast(part: Any, dtype: Any) -> Any:
    return part.astype(dtype) if isinstance(part, np.ndarray) else part.to(dtype)


def _shapes(parts: Any) -> str:
    return ", ".join(str(tuple(part.shape)) if hasattr(part, "shape") else shown(part) for part in parts) or "()"
