"""The group `hand`: what each card that is left in the hand could gain."""

import numpy as np

from agents.encoding.card_gains import UNPLAYABLE, best_gain
from agents.encoding.lists import FeatureGroup, add, bucket, open_lists, rows_of
from agents.encoding.side_by_side import anywhere, side_by_side
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.state import LARGE_HAND, NUM_RANKS
from gnak_env.jit.intrinsics import choose

GAIN_EDGES = np.array([-60, -30, -10, 0, 4, 8, 15, 22, 30, 40, 55, 75, 100])
NUM_GAINS = len(GAIN_EDGES) + 2  # the first is for a card that cannot be played

GROUP = FeatureGroup(most_active=LARGE_HAND + 2)
CARD_GAIN = GROUP.reserve(NUM_RANKS, NUM_GAINS)  # each card in hand, by the best gain that it can make now
BEST_GAIN = GROUP.reserve(NUM_GAINS)
PLAYABLE = GROUP.reserve(LARGE_HAND + 1, LARGE_HAND + 1)  # by cards in hand and playable cards


@GROUP.encodes_tiles
@kernel
def _encode(tiles: Array, first: int, lists: Array) -> None:
    for tile in range(len(tiles)):
        game, features = side_by_side(tiles[tile]), open_lists(lists[rows_of(tile)], first)
        best, playable = add_card_gains(features, CARD_GAIN, game, 0)
        add(features, BEST_GAIN + gain_bucket(best), game.hand_size[0] > 0)
        add(features, PLAYABLE + game.hand_size[0] * (LARGE_HAND + 1) + playable, game.hand_size[0] > 0)


@inline_kernel
def add_card_gains(features: Array, first: int, game: State, seat: int) -> tuple[int, int]:
    """List each of the seat's cards by its best gain. Returns the best of all, and how many cards can be played."""
    best, playable = UNPLAYABLE, 0
    for card in range(NUM_RANKS):
        if anywhere(game.hands[seat, card]):
            gain = best_gain(game, seat, card)
            add(features, first + card * NUM_GAINS + gain_bucket(gain), game.hands[seat, card])
            best = choose(game.hands[seat, card], max(best, gain), best)
            playable += game.hands[seat, card] * (gain != UNPLAYABLE)
    return best, playable


@inline_kernel
def gain_bucket(gain: int) -> int:
    return choose(gain == UNPLAYABLE, 0, 1 + bucket(GAIN_EDGES, gain))
