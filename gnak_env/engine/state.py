"""One game as a NumPy record, and the constants that give its fields their meaning.

A pawn is its *progress*, counted for its owner: 0 in store, 1 on the square after the owner's gate,
`gate_offset` on the entry, `track_length` on the gate, and 1 to 4 more than that in the lane.
Each seat's pawns are kept sorted, the furthest first.

The kernels on seats must have no branch: see jit/vectors.py.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gnak_env.jit.compiler import inline_kernel
from gnak_env.rules import CARDS, FIRST_OPTIONS, PHASES, Rules

NUM_SEATS = 4
NUM_PAWNS = 4
NUM_RANKS = len(CARDS)
NUM_SUITS = 4
LANE_LENGTH = 4
SMALL_HAND, LARGE_HAND = 4, 5
CARDS_PER_ROUND = 2 * SMALL_HAND + LARGE_HAND

STORE = 0
NO_CARD = -1
NOBODY = -1
ACE, MINUS_FOUR, SEVEN, JACK, KING = (CARDS.index(card) for card in ("A", "-4", "7", "J", "K"))
DEALING, EXCHANGING, PLAYING, SPLITTING, OVER = range(len(PHASES))

# Small fields are signed because Numba turns a mix of signed and unsigned integers into floats.
STATE = np.dtype(
    [
        ("legal", np.int64, 2),  # one bit for each action that the seat to move may take
        ("seed", np.uint64),  # with the round's number, it decides the deal
        ("decisions", np.int32),  # taken so far
        ("round", np.int16),  # from 0
        ("max_rounds", np.int16),
        ("track_length", np.int8),
        ("gate_offset", np.int8),
        ("idle_switch", np.int8),
        ("phase", np.int8),
        ("to_move", np.int8),  # NOBODY when over
        ("winner", np.int8),  # a team, or NOBODY
        ("dealer", np.int8),
        ("dealt", np.int8),  # cards that each seat has been dealt in this round
        ("pawns", np.int8, (NUM_SEATS, NUM_PAWNS)),
        ("entrant", np.int8, NUM_SEATS),  # 1 if the pawn on the seat's entry is its entrant
        ("shared", np.int8, NUM_PAWNS),  # the progress at which each share of this 7 ended, else STORE
        ("hand_size", np.int8, NUM_SEATS),
        ("gift", np.int8, NUM_SEATS),  # the card that the seat gave in this hand, or NO_CARD
        ("steps_left", np.int8),  # of the 7 being played
        ("seen", np.int8, NUM_RANKS),  # cards face up in this round, counted by rank
        ("hands", np.int8, (NUM_SEATS, NUM_RANKS)),  # counted by rank
        ("played", np.int8, (NUM_SEATS, NUM_RANKS)),  # played or discarded in this hand, counted by rank
        ("deck", np.int8, (NUM_SEATS, CARDS_PER_ROUND)),  # each seat's cards of the round, in dealing order
        # Later rule options. Each is 0 in the default game, and so in a record that an observation leaves open.
        ("pawns_home", np.int8),  # at the start
        ("no_exchange", np.int8),
        ("open_hands", np.int8),
    ],
    align=True,
)

State: TypeAlias = Any
"""One record of dtype `STATE`. Inside a kernel its fields are attributes."""
Array: TypeAlias = NDArray[Any]


def blank_states(count: int, rules: Rules) -> Array:
    """States that hold the rules and nothing else."""
    states = np.zeros(count, STATE)
    set_rules(states, rules)
    return states


def set_rules(states: Array, rules: Rules) -> None:
    for option in (*FIRST_OPTIONS, "open_hands"):
        states[option] = getattr(rules, option)
    states["pawns_home"], states["no_exchange"] = NUM_PAWNS - rules.pawns, not rules.exchange


def copy_of(states: Array) -> Array:
    """Several times as fast as `copy`, which goes field by field."""
    return np.frombuffer(bytearray(states.tobytes()), STATE)


@inline_kernel
def seat_after(seat: int, places: int) -> int:
    """The seat so many places further clockwise."""
    return (seat + places) & (NUM_SEATS - 1)


@inline_kernel
def mover(game: State) -> int:
    """`to_move` in a game that is not over. The compiler sees that it is not negative, and so indexes faster."""
    return seat_after(game.to_move, 0)


@inline_kernel
def partner_of(seat: int) -> int:
    return seat_after(seat, 2)


@inline_kernel
def team_of(seat: int) -> int:
    return seat & 1
