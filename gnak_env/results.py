"""What each legal move leads to, worked out from observations alone, so that no hidden card can show."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gnak_env.engine import foresight
from gnak_env.engine.layout import TRACK, observation_high
from gnak_env.engine.state import STATE, Array
from gnak_env.rules import Rules


class MoveResults(NamedTuple):
    """One entry for each legal move, ordered by row and then by action."""

    rows: Array  # the observation that the move belongs to
    actions: Array
    observations: Array  # the mover's view straight after the move, before the turn passes


def move_results(observations: ArrayLike) -> MoveResults:
    """The result of every legal move, for a batch of observations of seats that are to move."""
    checked = check_observations(observations)
    scratch = np.empty(1, STATE)
    count = foresight.count_moves(checked, scratch)
    results = MoveResults(
        np.empty(count, np.int64), np.empty(count, np.int64), np.empty((count, checked.shape[1]), np.int8)
    )
    foresight.write_move_results(checked, scratch, *results)
    return results


def check_observations(observations: ArrayLike) -> Array:
    """A batch of observations of seats that are to move, as an int8 array that kernels can trust."""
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
    row = foresight.find_invalid_observation(checked, high)
    if row >= 0:
        raise ValueError(f"observation {row} is not that of a seat that is to move")
    return checked


@functools.cache
def _high_for_width(width: int) -> Array:
    return observation_high(Rules(track_length=width - TRACK))
