"""The group `risk`: what the hidden cards may do to and for each seat's pawns."""

from agents.analysis.card_gains import UNPLAYABLE, best_switch_gain
from agents.analysis.card_odds import chance_in_next_hand, chance_to_hold, unseen_cards
from agents.analysis.card_reach import ranks_that_eat, ranks_that_get_home
from agents.analysis.progress import first_pawn, pawn_worth
from agents.network.feature_lists import SQUARES, FeatureGroup, add, open_list
from gnak_env.engine import Array, State, inline_kernel, kernel, scratch_copy
from gnak_env.engine.board import (
    lane_limit,
    on_track,
    plays_for,
)
from gnak_env.engine.state import (
    JACK,
    LARGE_HAND,
    NUM_PAWNS,
    NUM_SEATS,
    STORE,
    seat_after,
)

STRIDE, NUM_STRIDES = 3, 16  # a distance to the lane is told in strides of three squares

GROUP = FeatureGroup(most_active=7 * NUM_SEATS)
EATEN = GROUP.block(NUM_SEATS, 2)  # expected loss, in this hand and in the next
SWITCHED = GROUP.block(NUM_SEATS, 2)
GETS_HOME = GROUP.block(NUM_SEATS, 2)
RUNNER = GROUP.block(NUM_SEATS, 2, LARGE_HAND, NUM_STRIDES)  # a seat's first pawn: if alone, by cards in hand


@GROUP.describes
@kernel
def _describe(afterstates: Array, first: int, lists: Array) -> None:
    for row in range(len(afterstates)):
        game, features = scratch_copy(afterstates[row]), open_list(lists[row], first)
        unseen = unseen_cards(game, 0)
        for owner in range(NUM_SEATS):
            _describe_risks(game, 0, owner, unseen, features)
            _describe_runner(game, owner, features)


@inline_kernel
def _describe_risks(game: State, seat: int, owner: int, unseen: int, features: Array) -> None:
    """What the cards in hand, and those of the next hand, may do to and for one seat's pawns."""
    eaten_now = eaten_later = home_now = home_later = 0.0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        if not on_track(game, progress):
            continue
        for side in (1, 3):
            attacker = seat_after(owner, side)
            ranks = ranks_that_eat(game, attacker, owner, progress)
            eaten_now += chance_to_hold(game, seat, attacker, ranks, unseen) * pawn_worth(game, progress)
            eaten_later += chance_in_next_hand(game, ranks, unseen) * pawn_worth(game, progress)
        ranks = ranks_that_get_home(game, owner, progress)
        if ranks:
            home_now += chance_to_hold(game, seat, owner, ranks, unseen)
            home_later += chance_in_next_hand(game, ranks, unseen)
    add(features, EATEN + 2 * owner, eaten_now * SQUARES)
    add(features, EATEN + 2 * owner + 1, eaten_later * SQUARES)
    add(features, GETS_HOME + 2 * owner, home_now)
    add(features, GETS_HOME + 2 * owner + 1, home_later)

    switch_gain = best_switch_gain(game, owner)
    if switch_gain != UNPLAYABLE:
        holds_jack = chance_to_hold(game, seat, owner, 1 << JACK, unseen)
        add(features, SWITCHED + 2 * owner, holds_jack * switch_gain * SQUARES)
        add(features, SWITCHED + 2 * owner + 1, switch_gain * SQUARES)


@inline_kernel
def _describe_runner(game: State, seat: int, features: Array) -> None:
    owner = plays_for(game, seat)
    first, count = first_pawn(game, owner)
    strides = (lane_limit(game, owner, STORE) - first) // STRIDE
    if count and game.hand_size[seat] and strides < NUM_STRIDES:
        row = (2 * seat + (count == 1)) * LARGE_HAND + game.hand_size[seat] - 1
        add(features, RUNNER + row * NUM_STRIDES + strides, 1)
