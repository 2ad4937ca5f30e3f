"""The odds of hidden cards, as far as one seat can tell."""

import numpy as np

from gnak_env.engine import Array, State, count_unseen, inline_kernel, partner_holds_gift
from gnak_env.engine.cards import ranks_held
from gnak_env.engine.intrinsics import choose, count_bits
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
_COPIES = np.cumsum([0, *(1 << NUM_RANKS * copy for copy in range(NUM_SUITS))])  # so many of the first rank
_EVERY_COPY, _WHOLE_DECK = int(_COPIES[-1]), (1 << DECK_SIZE) - 1


@inline_kernel
def unseen_cards(game: State, seat: int) -> int:
    """The cards that the seat cannot place, as bits: a set of ranks for each copy of a rank."""
    unseen = 0
    for card in range(NUM_RANKS):
        unseen |= _COPIES[np.uint8(max(count_unseen(game, seat, card), 0))] << card
    return unseen


@inline_kernel
def count_among(unseen: int, ranks: int) -> int:
    return count_bits(unseen & ranks * _EVERY_COPY)


@inline_kernel
def chance_to_hold(game: State, seat: int, holder: int, ranks: int, unseen: int) -> float:
    """The chance, as `seat` sees it, that `holder` has one of the ranks among its cards in hand."""
    size = game.hand_size[holder] + 0
    if holder == seat:
        return 1.0 if ranks_held(game, seat) & ranks else 0.0
    if holder == partner_of(seat) and partner_holds_gift(game, seat):
        if (ranks >> game.gift[seat]) & 1:
            return 1.0
        size = max(size - 1, 0)
    return _chance(count_bits(unseen), count_among(unseen, ranks), size)


@inline_kernel
def chance_in_next_hand(game: State, ranks: int, unseen: int) -> float:
    """The chance that a seat's next hand has one of the ranks. After a round's last hand the deck is full again."""
    deck = choose(game.dealt < CARDS_PER_ROUND, unseen, _WHOLE_DECK)
    return _chance(count_bits(deck), count_among(deck, ranks), SMALL_HAND + 0)


@inline_kernel
def _chance(total: int, wanted: int, size: int) -> float:
    return _CHANCE[np.uint8(total), np.uint8(wanted), np.uint8(size)]
