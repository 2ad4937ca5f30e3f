"""The cards: shuffling, dealing, the exchange, and playing or discarding."""

import numpy as np

from gnak_env.engine.chance import DECK, draw, draw_below
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    LARGE_HAND,
    NO_CARD,
    NUM_RANKS,
    NUM_SEATS,
    SMALL_HAND,
    State,
    partner_of,
)
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import compare_bytes

ALL_RANKS = (1 << NUM_RANKS) - 1

# By cards dealt. While only small hands have been dealt, their number is a multiple of that size.
_DEALT = np.arange(CARDS_PER_ROUND + 1)
_LARGE_HANDS_LEFT = (_DEALT % SMALL_HAND == 0).astype(np.int64)
_SMALL_HANDS_LEFT = (CARDS_PER_ROUND - _DEALT - _LARGE_HANDS_LEFT * LARGE_HAND) // SMALL_HAND


@kernel
def shuffle(game: State) -> None:
    """Lay out each seat's 13 cards of the round, from the seed and the round's number alone."""
    seed = draw(draw(game.seed, DECK), game.round)
    deck = game.deck.flat
    for index in range(NUM_SEATS * CARDS_PER_ROUND):
        other = draw_below(seed, index, index + 1)
        deck[index] = deck[other]
        deck[other] = index % NUM_RANKS
    game.dealt = 0
    for card in range(NUM_RANKS):
        game.seen[card] = 0


@inline_kernel
def large_hands_left(game: State) -> int:
    return _LARGE_HANDS_LEFT[np.uint8(game.dealt)]


@inline_kernel
def small_hands_left(game: State) -> int:
    return _SMALL_HANDS_LEFT[np.uint8(game.dealt)]


@inline_kernel
def announce_hand(game: State, size: int) -> None:
    """The public half of a deal: its size."""
    game.dealt += size
    for seat in range(NUM_SEATS):
        game.hand_size[seat] = size


@kernel
def deal_cards(game: State) -> None:
    """The hidden half of a deal: the cards of the hand that was announced."""
    for seat in range(NUM_SEATS):
        for index in range(game.dealt - game.hand_size[seat], game.dealt):
            game.hands[seat, game.deck[seat, index]] += 1


@inline_kernel
def give(game: State, seat: int, card: int) -> None:
    """The card leaves the hand at once, and lies face down until all four have chosen."""
    game.hands[seat, card] -= 1
    game.hand_size[seat] -= 1
    game.gift[seat] = card


@inline_kernel
def deliver_gifts(game: State) -> None:
    for seat in range(NUM_SEATS):
        game.hands[partner_of(seat), game.gift[seat]] += 1
        game.hand_size[seat] += 1


@inline_kernel
def lay_down(game: State, seat: int, card: int, count: int) -> None:
    game.hands[seat, card] -= count
    game.hand_size[seat] -= count
    game.played[seat, card] += count
    game.seen[card] += count


@kernel
def forced_discard(game: State, seat: int) -> None:
    for card in range(NUM_RANKS):
        lay_down(game, seat, card, game.hands[seat, card])


@inline_kernel
def forget_hand(game: State) -> None:
    for seat in range(NUM_SEATS):
        game.gift[seat] = NO_CARD
        for card in range(NUM_RANKS):
            game.played[seat, card] = 0


@inline_kernel
def ranks_held(game: State, seat: int) -> int:
    """A bit for each rank in the seat's hand. It must have no branch: see jit/vectors.py."""
    # Sixteen bytes are one instruction. Those past the hand are still inside the record, and are masked off.
    return ALL_RANKS - (compare_bytes(game.hands, seat * NUM_RANKS, 16, 0) & ALL_RANKS)
