"""The group `open`: what the other seats' cards can do, under the rule `open_hands`."""

from agents.encoding.card_reach import ranks_that_eat
from agents.encoding.groups.hand import NUM_GAINS, add_card_gains, gain_bucket
from agents.encoding.hand_plans import hand_of, home_run
from agents.encoding.lists import SQUARES, FeatureGroup, add, open_list
from agents.encoding.progress import pawn_worth
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.board import in_lane, on_track, plays_for
from gnak_env.engine.cards import ranks_held
from gnak_env.engine.state import LARGE_HAND, NUM_PAWNS, NUM_RANKS, NUM_SEATS, seat_after

OTHERS = NUM_SEATS - 1

GROUP = FeatureGroup(most_active=OTHERS * (LARGE_HAND + 3 + NUM_PAWNS))
CARD_GAIN = GROUP.reserve(OTHERS, NUM_RANKS, NUM_GAINS)
BEST_GAIN = GROUP.reserve(OTHERS, NUM_GAINS)
HOME_RUN = GROUP.reserve(OTHERS, LARGE_HAND)  # by cards needed
EATS = GROUP.reserve(OTHERS, 2)  # the worth of the pawns that it can eat, of the next seat and of the previous one


@GROUP.encodes
@kernel
def _encode(afterstates: Array, first: int, lists: Array) -> None:
    for row in range(len(afterstates)):
        game, features = afterstates[row], open_list(lists[row], first)
        for seat in range(1, NUM_SEATS):
            if ranks_held(game, seat):
                _encode_cards(game, seat, features)
                _encode_threats(game, seat, features)


@inline_kernel
def _encode_cards(game: State, seat: int, features: Array) -> None:
    best, _ = add_card_gains(features, CARD_GAIN + (seat - 1) * NUM_RANKS * NUM_GAINS, game, seat)
    add(features, BEST_GAIN + (seat - 1) * NUM_GAINS + gain_bucket(best), 1)
    hand = hand_of(game, seat)
    for progress in game.pawns[plays_for(game, seat)]:
        cards = 0 if in_lane(game, progress) else home_run(game, seat, hand, progress, progress)[1]
        if cards:
            add(features, HOME_RUN + (seat - 1) * LARGE_HAND + cards - 1, 1)


@inline_kernel
def _encode_threats(game: State, seat: int, features: Array) -> None:
    for side in range(2):
        victim, worth = seat_after(seat, 1 + 2 * side), 0
        for progress in game.pawns[victim]:
            if on_track(game, progress) and ranks_that_eat(game, seat, victim, progress) & ranks_held(game, seat):
                worth += pawn_worth(game, progress)
        add(features, EATS + 2 * (seat - 1) + side, worth * SQUARES)
