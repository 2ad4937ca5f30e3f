"""The group `plan`: what the cards that are left in the hand can do together."""

import numpy as np

from agents.encoding.hand_plans import (
    cards_home_by_switch,
    hand_of,
    home_run,
    one_card,
    steps_in_all,
    steps_with_several_cards,
)
from agents.encoding.lists import NUM_DISTANCES, SQUARES, FeatureGroup, add, bucket, distance_bucket, open_list
from agents.encoding.progress import first_pawn, pawn_worth, shares_pawns
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.board import can_be_eaten, in_lane, lane_limit, plays_for, same_square
from gnak_env.engine.knowledge import knows_partners_card
from gnak_env.engine.state import JACK, LANE_LENGTH, LARGE_HAND, NUM_PAWNS, STORE, seat_after
from gnak_env.jit.intrinsics import choose

SLACK_EDGES = np.array([-20, -12, -8, -5, -3, -1, 0, 1, 3, 6, 12])
NUM_SLACKS = len(SLACK_EDGES) + 1
OWN_CARDS, WITH_SWITCH, WITH_GIFT, NUM_WAYS = range(4)  # to take a pawn home
NUM_STAKES = 3  # the pawn is one of several, the last of its owner, or the last of the team
_WORD_BITS = 64  # a larger shift is undefined

GROUP = FeatureGroup(most_active=3 * NUM_PAWNS + 4)
HOME_RUN = GROUP.reserve(LANE_LENGTH, LARGE_HAND)  # by free squares left ahead and cards needed
HOME_RUN_STAKE = GROUP.reserve(NUM_WAYS, NUM_STAKES, LARGE_HAND)  # the last by cards needed
HOME_RUN_WORTH = GROUP.reserve(NUM_WAYS, 2)  # from the track or from the store
LONE_PAWN_ENDS = GROUP.reserve(2, 2, NUM_DISTANCES)  # by whether both partners move it, and a J in hand
PREY = GROUP.reserve(2)  # the best pawn that several cards can eat, by whether its owner has cards left
SLACK = GROUP.reserve(LARGE_HAND + 1, NUM_SLACKS)  # by cards in hand, and room to spare for their steps


@GROUP.encodes
@kernel
def _encode(afterstates: Array, first: int, lists: Array) -> None:
    for row in range(len(afterstates)):
        if afterstates[row].hand_size[0]:
            _encode_plan(afterstates[row], 0, open_list(lists[row], first))


@inline_kernel
def _encode_plan(game: State, seat: int, features: Array) -> None:
    """What the rest of the hand can do together: take a pawn home, or force one past its gate."""
    owner, hand, is_shared = plays_for(game, seat), hand_of(game, seat), shares_pawns(game, seat)
    limit = lane_limit(game, owner, STORE)
    stake = in_lane(game, game.pawns[owner, NUM_PAWNS - 2]) * (1 + is_shared)
    _, on_track_count = first_pawn(game, owner)
    room = 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        if in_lane(game, progress):
            continue
        way, (free_ahead, cards) = OWN_CARDS, home_run(game, seat, hand, progress, progress)
        if cards:
            add(features, HOME_RUN + free_ahead * LARGE_HAND + cards - 1, 1)
        if not cards and is_shared and knows_partners_card(game, seat):
            way, cards = WITH_GIFT, home_run(game, seat, hand + one_card(game.gift[seat]), progress, progress)[1]
        if not cards and progress != STORE:
            way, cards = WITH_SWITCH, cards_home_by_switch(game, seat, hand, progress)
        if cards:
            add(features, HOME_RUN_STAKE + (way * NUM_STAKES + stake) * LARGE_HAND + cards - 1, 1)
            gain = pawn_worth(game, limit) - pawn_worth(game, progress)
            add(features, HOME_RUN_WORTH + 2 * way + (progress == STORE), gain * SQUARES)
        if progress == STORE:
            break
        room += limit - progress
    if room:
        slack = room - steps_in_all(hand)[0]
        add(features, SLACK + game.hand_size[seat] * NUM_SLACKS + bucket(SLACK_EDGES, slack), 1)
        row = 2 * is_shared + (game.hands[seat, JACK] > 0)
        add(features, LONE_PAWN_ENDS + row * NUM_DISTANCES + distance_bucket(slack), on_track_count == 1)
        if game.hand_size[seat] > 1:
            _encode_prey(game, seat, steps_with_several_cards(hand), features)


@inline_kernel
def _encode_prey(game: State, seat: int, reached: int, features: Array) -> None:
    owner = plays_for(game, seat)
    for side in range(2):
        victim, best = seat_after(seat, 1 + 2 * side), 0
        for pawn in range(NUM_PAWNS):
            prey = game.pawns[victim, pawn]
            if can_be_eaten(game, victim, prey):
                square, is_reached = same_square(game, victim, prey, owner), 0
                for hunter in range(NUM_PAWNS):
                    steps = square - game.pawns[owner, hunter]
                    is_reached |= choose((steps > 0) & (steps < min(square, _WORD_BITS)), reached >> steps & 1, 0)
                best = max(best, is_reached * pawn_worth(game, prey))
        add(features, PREY + (game.hand_size[victim] > 0), best * SQUARES)
