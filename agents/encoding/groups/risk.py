"""The group `risk`: what the hidden cards may do to and for each seat's pawns."""

from agents.encoding.card_gains import UNPLAYABLE, best_switch_gain
from agents.encoding.card_odds import Cards, chance_in_next_hand, chance_to_hold, unseen_cards
from agents.encoding.card_reach import ranks_that_eat, ranks_that_get_home
from agents.encoding.lists import SQUARES, FeatureGroup, add, open_lists, rows_of
from agents.encoding.progress import pawn_worth, way_home
from agents.encoding.side_by_side import anywhere, side_by_side
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.board import on_track
from gnak_env.engine.state import JACK, LARGE_HAND, NUM_PAWNS, NUM_SEATS, seat_after

STRIDE, NUM_STRIDES = 3, 16  # a distance to the lane is told in strides of three squares

GROUP = FeatureGroup(most_active=7 * NUM_SEATS)
EATEN = GROUP.reserve(NUM_SEATS, 2)  # expected loss, in this hand and in the next
SWITCHED = GROUP.reserve(NUM_SEATS, 2)
GETS_HOME = GROUP.reserve(NUM_SEATS, 2)
RUNNER = GROUP.reserve(NUM_SEATS, 2, LARGE_HAND, NUM_STRIDES)  # a seat's first pawn: if alone, by cards in hand


@GROUP.encodes_tiles
@kernel
def _encode(tiles: Array, first: int, lists: Array) -> None:
    for tile in range(len(tiles)):
        game, features = side_by_side(tiles[tile]), open_lists(lists[rows_of(tile)], first)
        unseen = unseen_cards(game, 0)
        for owner in range(NUM_SEATS):
            _encode_risks(game, 0, owner, unseen, features)
            _encode_runner(game, owner, features)


@inline_kernel
def _encode_risks(game: State, seat: int, owner: int, unseen: Cards, features: Array) -> None:
    """What the cards in hand, and those of the next hand, may do to and for one seat's pawns."""
    eaten_now = eaten_later = home_now = home_later = 0.0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        worth = pawn_worth(game, progress) * on_track(game, progress)
        if not anywhere(worth):
            continue
        for side in range(2):
            attacker = seat_after(owner, 1 + 2 * side)
            ranks = ranks_that_eat(game, attacker, owner, progress)
            if anywhere((ranks != 0) & (worth != 0)):
                eaten_now += chance_to_hold(game, seat, attacker, ranks, unseen) * worth
                eaten_later += chance_in_next_hand(game, ranks, unseen) * worth
        ranks = ranks_that_get_home(game, owner, progress)
        if anywhere(ranks):
            home_now += chance_to_hold(game, seat, owner, ranks, unseen)
            home_later += chance_in_next_hand(game, ranks, unseen)
    add(features, EATEN + 2 * owner, eaten_now * SQUARES)
    add(features, EATEN + 2 * owner + 1, eaten_later * SQUARES)
    add(features, GETS_HOME + 2 * owner, home_now)
    add(features, GETS_HOME + 2 * owner + 1, home_later)

    switch_gain = best_switch_gain(game, owner)
    switch_gain *= switch_gain != UNPLAYABLE
    holds_jack = chance_to_hold(game, seat, owner, 1 << JACK, unseen)
    add(features, SWITCHED + 2 * owner, holds_jack * switch_gain * SQUARES)
    add(features, SWITCHED + 2 * owner + 1, switch_gain * SQUARES)


@inline_kernel
def _encode_runner(game: State, seat: int, features: Array) -> None:
    (steps, count), cards = way_home(game, seat), game.hand_size[seat]
    strides, row = steps // STRIDE, (2 * seat + (count == 1)) * LARGE_HAND + cards - 1
    add(features, RUNNER + row * NUM_STRIDES + strides, (count > 0) & (cards > 0) & (strides < NUM_STRIDES))
