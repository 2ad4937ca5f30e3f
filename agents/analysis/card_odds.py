"""The odds of hidden cards, as far as one seat can tell."""

import numpy as np

from gnak_env.engine import Array, State, count_unseen, inline_kernel, partner_holds_gift
from gnak_env.engine.intrinsics import count_bits, lowest_bit
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    LARGE_HAND,
    NUM_RANKS,
    NUM_SUITS,
    SMALL_HAND,
    partner_of,
)

DECK_SIZE = NUM_RANKS * NUM_SUITS


def _chances_to_hold() -> Array:
    """The chance that a hand has a wanted card, by cards unseen, wanted cards among them, and hand size."""
    unseen, wanted, drawn = np.ogrid[: DECK_SIZE + 1, : DECK_SIZE + 1, :LARGE_HAND]
    misses = np.clip(1 - wanted / np.maximum(unseen - drawn, 1), 0, 1).cumprod(axis=2)
    return np.asarray(np.pad(1 - misses, ((0, 0), (0, 0), (1, 0))), np.float32)


_CHANCE = _chances_to_hold()


@inline_kernel
def count_cards(game: State, seat: int, unseen: Array) -> int:
    """Write how many of each rank the seat cannot place, and return their sum."""
    total = 0
    for card in range(NUM_RANKS):
        unseen[card] = max(count_unseen(game, seat, card), 0)
        total += unseen[card]
    return total


@inline_kernel
def chance_to_hold(game: State, seat: int, holder: int, ranks: int, unseen: Array, total: int) -> float:
    """The chance, as `seat` sees it, that `holder` has one of the ranks among its cards in hand."""
    size = game.hand_size[holder] + 0
    if holder == seat:
        for card in range(NUM_RANKS):
            if game.hands[seat, card] and (ranks >> card) & 1:
                return 1.0
        return 0.0
    if holder == partner_of(seat) and partner_holds_gift(game, seat):
        if (ranks >> game.gift[seat]) & 1:
            return 1.0
        size = max(size - 1, 0)
    return _chance(ranks, unseen, total, size)


@inline_kernel
def chance_in_next_hand(game: State, ranks: int, unseen: Array, total: int) -> float:
    """The chance that a seat's next hand has one of the ranks. After a round's last hand the deck is full again."""
    if game.dealt < CARDS_PER_ROUND:
        return _chance(ranks, unseen, total, SMALL_HAND)
    return _CHANCE[DECK_SIZE, NUM_SUITS * count_bits(ranks), SMALL_HAND]


@inline_kernel
def _chance(ranks: int, unseen: Array, total: int, size: int) -> float:
    wanted = 0
    while ranks:
        wanted += unseen[lowest_bit(ranks)]
        ranks &= ranks - 1
    return _CHANCE[total, wanted, size]
