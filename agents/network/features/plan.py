"""The group `plan`: what the cards that are left in the hand can do together."""

import numpy as np

from agents.analysis.hand_plans import cards_home_by_switch, forced_steps, home_run, steps_with_several_cards
from agents.analysis.progress import first_pawn, pawn_worth
from agents.network.feature_lists import NUM_DISTANCES, SQUARES, FeatureGroup, add, add_distance, bucket, open_list
from gnak_env.engine import Array, State, inline_kernel, kernel, scratch_copy
from gnak_env.engine.board import (
    in_lane,
    is_entrant,
    lane_limit,
    on_track,
    plays_for,
    same_square,
)
from gnak_env.engine.knowledge import knows_partners_card
from gnak_env.engine.state import (
    JACK,
    LANE_LENGTH,
    LARGE_HAND,
    NUM_PAWNS,
    STORE,
    partner_of,
    seat_after,
)

SLACK_EDGES = np.array([-20, -12, -8, -5, -3, -1, 0, 1, 3, 6, 12])
NUM_SLACKS = len(SLACK_EDGES) + 1
OWN_CARDS, WITH_SWITCH, WITH_GIFT, NUM_WAYS = range(4)  # to take a pawn home
NUM_STAKES = 3  # the pawn is one of several, the last of its owner, or the last of the team
_WORD_BITS = 64  # a larger shift is undefined

GROUP = FeatureGroup(most_active=3 * NUM_PAWNS + 4)
HOME_RUN = GROUP.block(LANE_LENGTH, LARGE_HAND)  # by free squares left ahead and cards needed
HOME_RUN_STAKE = GROUP.block(NUM_WAYS, NUM_STAKES, LARGE_HAND)  # the last by cards needed
HOME_RUN_WORTH = GROUP.block(NUM_WAYS, 2)  # from the track or from the store
LONE_PAWN_ENDS = GROUP.block(2, 2, NUM_DISTANCES)  # by whether both partners move it, and a J in hand
PREY = GROUP.block(2)  # the best pawn that several cards can eat, by whether its owner has cards left
SLACK = GROUP.block(LARGE_HAND + 1, NUM_SLACKS)  # by cards in hand, and room to spare for their steps


@GROUP.describes
@kernel
def _describe(afterstates: Array, first: int, lists: Array) -> None:
    for row in range(len(afterstates)):
        if afterstates[row].hand_size[0]:
            _describe_plan(scratch_copy(afterstates[row]), 0, open_list(lists[row], first))


@inline_kernel
def _describe_plan(game: State, seat: int, features: Array) -> None:
    """What the rest of the hand can do together: take a pawn home, or force one past its gate."""
    owner = plays_for(game, seat)
    limit = lane_limit(game, owner, STORE)
    is_shared = owner == plays_for(game, partner_of(seat))
    stake = in_lane(game, game.pawns[owner, NUM_PAWNS - 2]) * (1 + is_shared)
    _, on_track_count = first_pawn(game, owner)
    room = 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        if in_lane(game, progress):
            continue
        way, (free_ahead, cards) = OWN_CARDS, home_run(game, seat, progress)
        if cards:
            add(features, HOME_RUN + free_ahead * LARGE_HAND + cards - 1, 1)
        if not cards and is_shared and knows_partners_card(game, seat):
            pooled = scratch_copy(game)
            pooled.hands[seat, game.gift[seat]] += 1
            way, cards = WITH_GIFT, home_run(pooled, seat, progress)[1]
        if not cards and progress != STORE:
            way, cards = WITH_SWITCH, cards_home_by_switch(game, seat, progress)
        if cards:
            add(features, HOME_RUN_STAKE + (way * NUM_STAKES + stake) * LARGE_HAND + cards - 1, 1)
            gain = pawn_worth(game, limit) - pawn_worth(game, progress)
            add(features, HOME_RUN_WORTH + 2 * way + (progress == STORE), gain * SQUARES)
        if progress == STORE:
            break
        room += limit - progress
    if room:
        slack = room - forced_steps(game, seat)
        add(features, SLACK + game.hand_size[seat] * NUM_SLACKS + bucket(SLACK_EDGES, slack), 1)
        if on_track_count == 1:
            row = 2 * is_shared + (game.hands[seat, JACK] > 0)
            add_distance(features, LONE_PAWN_ENDS + row * NUM_DISTANCES, slack)
        _describe_prey(game, seat, features)


@inline_kernel
def _describe_prey(game: State, seat: int, features: Array) -> None:
    owner, reached = plays_for(game, seat), steps_with_several_cards(game, seat)
    for side in (1, 3):
        victim, best = seat_after(seat, side), 0
        for pawn in range(NUM_PAWNS):
            prey = game.pawns[victim, pawn]
            if on_track(game, prey) and not is_entrant(game, victim, prey):
                square = same_square(game, victim, prey, owner)
                for hunter in game.pawns[owner]:
                    if hunter != STORE and 0 < square - hunter < _WORD_BITS and (reached >> (square - hunter)) & 1:
                        best = max(best, pawn_worth(game, prey))
        add(features, PREY + (game.hand_size[victim] > 0), best * SQUARES)
