"""The numbering of actions, and the set of legal ones as bits."""

import numpy as np

from gnak_env.engine.seven import SEVEN_STEPS
from gnak_env.engine.state import ACE, JACK, KING, NO_CARD, NUM_PAWNS, NUM_RANKS, SEVEN, Array, State, seat_after
from gnak_env.jit.compiler import inline_kernel
from gnak_env.jit.intrinsics import choose, count_bits, look_up, unpack_bits

DISTANCES = np.array([1, 2, 3, 5, 6, 8, 9, 10, 12, 13, 14, -4])
NUM_DISTANCES = len(DISTANCES)
LONGEST_MOVE = int(DISTANCES.max())
DISTANCE_CARDS = (np.abs(DISTANCES) - 1) % NUM_RANKS  # a card's rank is its distance, and 14 is the ace again
ENTRY_CARDS = 1 << ACE | 1 << KING  # as a set of ranks
SWITCH_TARGETS = 2 * NUM_PAWNS  # the next seat's pawns, then the previous seat's

# The first action of each kind. No kind straddles bit 64.
DEAL = 0  # + 0 for four cards, 1 for five
GIVE = DEAL + 2  # + card
DISCARD = GIVE + NUM_RANKS
MOVE = DISCARD + 1  # + pawn * NUM_DISTANCES + index in DISTANCES
ENTER = MOVE + NUM_PAWNS * NUM_DISTANCES  # + 0 with an ace, 1 with a king
SHARE = ENTER + 2  # + pawn * SEVEN_STEPS + steps - 1
SWITCH = SHARE + NUM_PAWNS * SEVEN_STEPS  # + pawn * SWITCH_TARGETS + target
IDLE_SWITCH = SWITCH + NUM_PAWNS * SWITCH_TARGETS
NUM_ACTIONS = IDLE_SWITCH + 1

_WORD = 64
_SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.int8)  # of each byte

# What each action names, as tables indexed by action.
ACTION_CARD = np.full(NUM_ACTIONS, NO_CARD, np.int8)
ACTION_CARD[GIVE:DISCARD] = np.arange(NUM_RANKS)
ACTION_CARD[MOVE:ENTER] = np.tile(DISTANCE_CARDS, NUM_PAWNS)
ACTION_CARD[ENTER:SHARE] = ACE, KING
ACTION_CARD[SHARE:SWITCH] = SEVEN
ACTION_CARD[SWITCH:] = JACK

ACTION_PAWN = np.zeros(NUM_ACTIONS, np.int8)
ACTION_PAWN[MOVE:ENTER] = np.repeat(np.arange(NUM_PAWNS), NUM_DISTANCES)
ACTION_PAWN[ENTER:SHARE] = NUM_PAWNS - 1
ACTION_PAWN[SHARE:SWITCH] = np.repeat(np.arange(NUM_PAWNS), SEVEN_STEPS)
ACTION_PAWN[SWITCH:IDLE_SWITCH] = np.repeat(np.arange(NUM_PAWNS), SWITCH_TARGETS)

ACTION_STEPS = np.zeros(NUM_ACTIONS, np.int8)
ACTION_STEPS[MOVE:ENTER] = np.tile(DISTANCES, NUM_PAWNS)
ACTION_STEPS[SHARE:SWITCH] = np.tile(np.arange(1, SEVEN_STEPS + 1), NUM_PAWNS)


@inline_kernel
def is_entry_card(card: int) -> bool:
    """It must have no branch: see jit/vectors.py."""
    return (ENTRY_CARDS >> card) & 1 == 1


@inline_kernel
def switch_target(seat: int, action: int) -> tuple[int, int]:
    """The opponent, and the number of the opponent's pawn, that a switch by `seat` names."""
    target = (action - SWITCH) % SWITCH_TARGETS
    return seat_after(seat, 1 + 2 * (target // NUM_PAWNS)), target % NUM_PAWNS


@inline_kernel
def allow(game: State, first_action: int, bits: int) -> None:
    """Make `first_action + i` legal for each set bit i."""
    game.legal[first_action // _WORD] |= bits << (first_action % _WORD)


@inline_kernel
def is_legal(game: State, action: int) -> bool:
    return 0 <= action < NUM_ACTIONS and (game.legal[action // _WORD] >> (action % _WORD)) & 1 == 1


@inline_kernel
def count_legal(game: State) -> int:
    """How many actions the seat to move has, in one `STATE` record."""
    return count_bits(game.legal[0]) + count_bits(game.legal[1])


@inline_kernel
def nth_legal(game: State, index: int) -> int:
    """The legal action at this index, from 0 to `count_legal(game) - 1`, in rising order."""
    in_first_word = count_bits(game.legal[0])
    word = choose(index < in_first_word, 0, 1)
    bits = game.legal[word]
    index, action = index - word * in_first_word, word * _WORD
    for width in (32, 16, 8):  # a binary search for its byte, which has no branch to guess wrong
        in_lower_half = count_bits(bits & ((1 << width) - 1))
        skipped = choose(index < in_lower_half, 0, width)
        index -= choose(index < in_lower_half, 0, in_lower_half)
        bits, action = bits >> skipped, action + skipped
    return action + look_up(_SET_BITS, (bits & 0xFF, index & 7))


@inline_kernel
def write_mask(game: State, mask: Array) -> None:
    # The second write overlaps the first by one byte, since there are only 127 actions.
    unpack_bits(mask, NUM_ACTIONS - _WORD, game.legal[1] << (2 * _WORD - NUM_ACTIONS))
    unpack_bits(mask, 0, game.legal[0])
