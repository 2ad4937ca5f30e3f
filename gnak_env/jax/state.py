"""One game as a tuple of arrays, and what takes the place of `if`."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from gnak_env.engine.state import DEALING, NO_CARD, NOBODY, NUM_PAWNS, NUM_RANKS, NUM_SEATS, NUM_SUITS

EACH_SEAT, EACH_PAWN, EACH_RANK = (np.arange(count, dtype=np.int32) for count in (NUM_SEATS, NUM_PAWNS, NUM_RANKS))
NOT_IN_DECK = -1

Arrays = TypeVar("Arrays")


class Table(NamedTuple):
    """The fields mean what they do in `gnak_env/engine/state.py`. The rules are passed beside them, as constants."""

    seed: Array  # the high and the low 32 bits
    decisions: Array
    round: Array
    phase: Array
    to_move: Array
    winner: Array
    dealer: Array
    dealt: Array
    pawns: Array  # [seat, pawn]
    entrant: Array  # [seat]
    shared: Array  # [share]
    hand_size: Array  # [seat]
    gift: Array  # [seat]
    steps_left: Array
    seen: Array  # [rank]
    hands: Array  # [seat, rank]
    played: Array  # [seat, rank]
    places: Array  # [suit, rank]: where each card lies in the deck, as 13 * seat + its turn to be dealt
    is_shuffled: Array  # until it is, `places` is still to be drawn from the seed


_ZERO = np.int32(0)
BLANK = Table(
    seed=np.zeros(2, np.uint32),
    decisions=_ZERO,
    round=_ZERO,
    phase=np.int32(DEALING),
    to_move=_ZERO,
    winner=np.int32(NOBODY),
    dealer=_ZERO,
    dealt=_ZERO,
    pawns=np.zeros((NUM_SEATS, NUM_PAWNS), np.int32),
    entrant=np.zeros(NUM_SEATS, np.bool_),
    shared=np.zeros(NUM_PAWNS, np.int32),
    hand_size=np.zeros(NUM_SEATS, np.int8),
    gift=np.full(NUM_SEATS, NO_CARD, np.int32),
    steps_left=_ZERO,
    seen=np.zeros(NUM_RANKS, np.int8),
    hands=np.zeros((NUM_SEATS, NUM_RANKS), np.int8),
    played=np.zeros((NUM_SEATS, NUM_RANKS), np.int8),
    places=np.full((NUM_SUITS, NUM_RANKS), NOT_IN_DECK, np.int8),
    is_shuffled=np.False_,
)


def compiled(function: Callable[..., Arrays]) -> Callable[..., Arrays]:
    """`jax.jit`, with any `rules` and `size` as constants. The rules broadcast as NumPy does, whatever users set."""

    @wraps(function)
    def broadcasting(*arguments: Any) -> Arrays:
        with jax.numpy_rank_promotion("allow"):
            return function(*arguments)

    return jax.jit(broadcasting, static_argnames={"rules", "size"} & signature(function).parameters.keys())


def varying_with(source: Array, arrays: Arrays) -> Arrays:
    """The same values. To `shard_map` they now differ between devices if `source` does, as a loop's carry must."""
    return jax.tree.map(lambda array: jnp.where(source.ravel()[0] == 0, array, array), arrays)


def typed(game: Table) -> Table:
    """With the types of BLANK, which a `scan` needs to be the same after every step."""
    return jax.tree.map(lambda field, blank: jnp.asarray(field).astype(blank.dtype), game, BLANK)


def choose(condition: Array, if_true: Arrays, if_false: Arrays) -> Arrays:
    """One of two tuples of arrays. The fields that they share cost nothing."""
    return jax.tree.map(lambda one, other: one if one is other else jnp.where(condition, one, other), if_true, if_false)


def pick(rows: Array, index: Array) -> Array:
    """`rows[index]`. On a CPU a gather is several times as fast as `where`, for which XLA works out every row."""
    return jnp.take(rows, index, axis=0, mode="clip")


def seat_after(seat: Array, places: Array) -> Array:
    return (seat + places) & (NUM_SEATS - 1)


def partner_of(seat: Array) -> Array:
    return seat_after(seat, 2)


def from_seat(rows: Array, seat: Array) -> Array:
    """The seats' rows, clockwise from this seat's. `from_seat(rows, -seat)` turns them back."""
    return pick(rows, seat_after(seat, EACH_SEAT))
