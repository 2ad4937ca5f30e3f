"""What each move or turn leads to, worked out from observations alone, so that no hidden card can show."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gnak_env.engine import foresight
from gnak_env.engine.afterstates import DISTINCT, observe_afterstates, write_afterstates
from gnak_env.engine.layout import OPEN_SIZE, TRACK, observation_high
from gnak_env.engine.state import STATE, Array
from gnak_env.rules import MAX_TRACK_LENGTH, Rules

_USUAL_TURNS, _SPARE_TURNS = 9, 128  # room for each decision, well above the mean, and for a few rich 7s


class MoveResults(NamedTuple):
    """One entry for each legal move, or for each whole turn, ordered by row and then by action."""

    rows: Array  # [moves] int64: the observation that the move belongs to
    actions: Array  # [moves] int64: of a whole turn, the first
    observations: Array  # [moves, 233] int8 by default: the mover's view after the move, before the turn passes


def move_results(observations: ArrayLike) -> MoveResults:
    """The result of every legal move, for `[games, 233]` observations of seats that are to move."""
    checked = check_observations(observations)
    scratch = np.empty(1, STATE)
    count = foresight.count_moves(checked, scratch)
    results = MoveResults(
        np.empty(count, np.int64), np.empty(count, np.int64), np.empty((count, checked.shape[1]), np.int8)
    )
    foresight.write_move_results(checked, scratch, *results)
    return results


def afterstates(observations: ArrayLike) -> MoveResults:
    """The result of each distinct whole turn, with every 7 played to its end. It takes what `move_results` does."""
    turns = list_turns(check_observations(observations), DISTINCT)
    return MoveResults(turns.rows, turns.actions, views_of(turns.afterstates, np.shape(observations)[1]))


class Turns(NamedTuple):
    """`afterstates` for compiled code."""

    rows: Array  # [turns] int64
    actions: Array  # [turns] int64
    afterstates: Array  # [turns] STATE, which hold only what the mover knows, with the mover at seat 0
    first_actions: Array  # [games] int64: the action of each observation's first turn, even if that is not listed

    def actions_with(self, chosen: Array) -> Array:
        """An action for each observation: that of its turn among the chosen ones, or else its first."""
        actions = self.first_actions.copy()
        actions[self.rows[chosen]] = self.actions[chosen]
        return actions


def list_turns(checked: Array, listing: int) -> Turns:
    """`listing` is one of the ways in engine/afterstates.py."""
    room, first_actions = _room_for(len(checked) * _USUAL_TURNS + _SPARE_TURNS), np.empty(len(checked), np.int64)
    row, count = write_afterstates(checked, 0, 0, listing, *room, first_actions)
    while row < len(checked):
        full, room = room, _room_for(2 * len(room[0]))
        for old, new in zip(full, room, strict=True):
            new.view(np.uint8)[: old.nbytes] = old.view(np.uint8)  # NumPy copies records a field at a time
        row, count = write_afterstates(checked, row, count, listing, *room, first_actions)
    return Turns(room[0][:count], room[1][:count], room[2][:count], first_actions)


def _room_for(count: int) -> tuple[Array, Array, Array]:
    states = np.frombuffer(np.empty(count * STATE.itemsize, np.uint8).data, STATE)  # `empty` would visit each field
    return np.empty(count, np.int64), np.empty(count, np.int64), states


def views_of(afterstates: Array, width: int) -> Array:
    observations = np.empty((len(afterstates), width), np.int8)
    observe_afterstates(afterstates, observations)
    return observations


def check_observations(observations: ArrayLike, *, are_afterstates: bool = False) -> Array:
    """`[games, 233]` observations of seats that are to move, or else afterstates, as int8 that kernels can trust."""
    given = np.asarray(observations)
    if given.ndim != 2 or given.dtype.kind not in "iuf":
        raise ValueError(f"observations must be numbers, a row for each game, not {given.dtype} of shape {given.shape}")
    try:
        high = _high_for_width(given.shape[1])
    except ValueError:
        raise ValueError(f"no rules give observations of {given.shape[1]} entries") from None
    checked = given
    if given.dtype != np.int8 or not given.flags.carray:
        with np.errstate(invalid="ignore"):
            checked = given.astype(np.int8, order="C")
        if not np.array_equal(checked, given):
            raise ValueError("observations must be small whole numbers, as the environment gave them")
    row = foresight.find_invalid_observation(checked, high, are_afterstates, np.empty(1, STATE))
    if row >= 0:
        what = "an afterstate" if are_afterstates else "that of a seat that is to move"
        raise ValueError(f"observation {row} is not {what}")
    return checked


@functools.cache
def _high_for_width(width: int) -> Array:
    is_open = width - TRACK > MAX_TRACK_LENGTH
    return observation_high(Rules(track_length=width - TRACK - OPEN_SIZE * is_open, open_hands=is_open))
