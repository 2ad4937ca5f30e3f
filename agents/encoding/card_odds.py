"""The odds of hidden cards, as far as one seat can tell."""

import numpy as np

from gnak_env.engine import Array, State, count_unseen, inline_kernel, partner_holds_gift
from gnak_env.engine.cards import ALL_RANKS, ranks_held
from gnak_env.engine.state import CARDS_PER_ROUND, LARGE_HAND, NUM_RANKS, NUM_SUITS, SMALL_HAND, partner_of
from gnak_env.jit.intrinsics import choose, count_bits, look_up

DECK_SIZE = NUM_RANKS * NUM_SUITS


def _chances_to_hold() -> Array:
    """The chance that a hand has a wanted card, by cards unseen, wanted cards among them, and hand size."""
    unseen, wanted, drawn = np.ogrid[: DECK_SIZE + 1, : DECK_SIZE + 1, :LARGE_HAND]
    misses = np.clip(1 - wanted / np.maximum(unseen - drawn, 1), 0, 1).cumprod(axis=2)
    return np.asarray(np.pad(1 - misses, ((0, 0), (0, 0), (1, 0))), np.float32)


_CHANCE = _chances_to_hold()

Cards = tuple[int, int, int, int]
"""For one to four copies, the set of the ranks that have at least so many."""


@inline_kernel
def unseen_cards(game: State, seat: int) -> Cards:
    """The cards that the seat cannot place."""
    one = two = three = four = 0
    for card in range(NUM_RANKS):
        copies = count_unseen(game, seat, card)
        one, two = one | (copies > 0) << card, two | (copies > 1) << card
        three, four = three | (copies > 2) << card, four | (copies > 3) << card
    return one, two, three, four


@inline_kernel
def count_among(cards: Cards, ranks: int) -> int:
    one, two, three, four = cards
    return count_bits(one & ranks) + count_bits(two & ranks) + count_bits(three & ranks) + count_bits(four & ranks)


@inline_kernel
def chance_to_hold(game: State, seat: int, holder: int, ranks: int, unseen: Cards) -> float:
    """The chance, as `seat` sees it, that `holder` has one of the ranks among its cards in hand."""
    if holder == seat:
        return 1.0 * (ranks_held(game, seat) & ranks != 0)
    has_gift = (holder == partner_of(seat)) & partner_holds_gift(game, seat)
    size = max(game.hand_size[holder] - has_gift, 0)
    chance = look_up(_CHANCE, (count_among(unseen, ALL_RANKS), count_among(unseen, ranks), size))
    return max(chance, 1.0 * (has_gift & ranks >> max(game.gift[seat], 0)))


@inline_kernel
def chance_in_next_hand(game: State, ranks: int, unseen: Cards) -> float:
    """The chance that a seat's next hand has one of the ranks. After a round's last hand the deck is full again."""
    is_full = game.dealt == CARDS_PER_ROUND
    total = choose(is_full, DECK_SIZE, count_among(unseen, ALL_RANKS))
    wanted = choose(is_full, NUM_SUITS * count_bits(ranks), count_among(unseen, ranks))
    return look_up(_CHANCE, (total, wanted, SMALL_HAND))
