"""Describes the result of a turn to the network. Only what the seat may know is read."""

import agents.policies.network.inputs as inputs
from agents.policies.network.card_features import describe_gifts, describe_hand, describe_plan
from agents.policies.network.inputs import (
    NEAR_GATE,
    SQUARES,
    add,
)
from agents.policies.outlook import (
    ENTRY_CARDS,
    LONGEST_MOVE,
    chance_in_next_hand,
    chance_to_hold,
    count_cards,
    ranks_that_eat,
    ranks_that_get_home,
)
from agents.policies.progress import first_pawn, pawn_worth, seat_worth, team_lead
from agents.policies.prospects import UNPLAYABLE, best_switch_gain
from gnak_env.engine import Array, State, inline_kernel, kernel, scratch_copy
from gnak_env.engine.board import (
    can_enter,
    in_lane,
    lane_limit,
    on_track,
    plays_for,
    steps_to_entrant,
)
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    JACK,
    LANE_LENGTH,
    LARGE_HAND,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    STORE,
    seat_after,
)
from gnak_env.rules import MAX_TRACK_LENGTH


@kernel
def describe(game: State, seat: int, features: State) -> None:
    features.count = 0
    add(features, inputs.LEAD, team_lead(game, seat) * SQUARES)
    add(features, inputs.STAGE + game.phase * (CARDS_PER_ROUND + 1) + game.dealt, 1)
    add(features, inputs.DEALER + (game.dealt == CARDS_PER_ROUND) * NUM_SEATS + seat_after(game.dealer, -seat), 1)
    unseen = scratch_copy(game).seen
    total = count_cards(game, seat, unseen)
    for places in range(NUM_SEATS):
        _describe_pawns(game, seat_after(seat, places), places, features)
        _describe_risks(game, seat, places, unseen, total, features)
        _describe_runner(game, seat_after(seat, places), places, features)
    describe_gifts(game, seat, features)
    if game.hand_size[seat]:
        describe_hand(game, seat, features)
        describe_plan(game, seat, features)


@inline_kernel
def _describe_pawns(game: State, seat: int, places: int, features: State) -> None:
    length = game.track_length
    room = lane_limit(game, seat, STORE) - length
    lane = on_track_count = in_store = 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[seat, pawn]
        if progress == STORE:
            in_store = NUM_PAWNS - pawn
            break
        if in_lane(game, progress):
            lane |= 1 << (progress - length - 1)
            continue
        on_track_count += 1
        if length - progress < NEAR_GATE:
            add(features, inputs.APPROACH + (places * (LANE_LENGTH + 1) + room) * NEAR_GATE + length - progress, 1)
        add(features, inputs.STEPS_TO_GATE + places * MAX_TRACK_LENGTH + length - progress, 1)
        blocked_at = steps_to_entrant(game, seat, progress, 1)
        if blocked_at <= LONGEST_MOVE:
            add(features, inputs.BLOCKED + places * LONGEST_MOVE + blocked_at - 1, 1)
    add(features, inputs.SEAT_WORTH + places, seat_worth(game, seat) * SQUARES / NUM_PAWNS)
    add(features, inputs.STORE_AND_LANE + (places * (NUM_PAWNS + 1) + in_store) * 2**LANE_LENGTH + lane, 1)
    add(features, inputs.ENTRANT + places, game.entrant[seat])
    row = places * (NUM_PAWNS + 1) + on_track_count
    add(features, inputs.ON_TRACK_AND_HAND + row * (LARGE_HAND + 1) + game.hand_size[seat], 1)


@inline_kernel
def _describe_risks(game: State, seat: int, places: int, unseen: Array, total: int, features: State) -> None:
    """What the cards in hand, and those of the next hand, may do to and for one seat's pawns."""
    owner = seat_after(seat, places)
    eaten_now = eaten_later = home_now = home_later = 0.0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        if not on_track(game, progress):
            continue
        for side in (1, 3):
            attacker = seat_after(owner, side)
            ranks = ranks_that_eat(game, attacker, owner, progress)
            if ranks:
                eaten_now += chance_to_hold(game, seat, attacker, ranks, unseen, total) * pawn_worth(game, progress)
                eaten_later += chance_in_next_hand(game, ranks, unseen, total) * pawn_worth(game, progress)
        ranks = ranks_that_get_home(game, owner, progress)
        if ranks:
            home_now += chance_to_hold(game, seat, owner, ranks, unseen, total)
            home_later += chance_in_next_hand(game, ranks, unseen, total)
    add(features, inputs.EATEN + 2 * places, eaten_now * SQUARES)
    add(features, inputs.EATEN + 2 * places + 1, eaten_later * SQUARES)
    add(features, inputs.GETS_HOME + 2 * places, home_now)
    add(features, inputs.GETS_HOME + 2 * places + 1, home_later)

    switch_gain = best_switch_gain(game, owner)
    if switch_gain != UNPLAYABLE:
        holds_jack = chance_to_hold(game, seat, owner, 1 << JACK, unseen, total)
        add(features, inputs.SWITCHED + 2 * places, holds_jack * switch_gain * SQUARES)
        add(features, inputs.SWITCHED + 2 * places + 1, switch_gain * SQUARES)
    if places and can_enter(game, plays_for(game, owner)):
        add(features, inputs.MAY_ENTER + places, chance_to_hold(game, seat, owner, ENTRY_CARDS, unseen, total))
    if places == 0 and total:
        for card in inputs.WATCHED_CARDS:
            add(features, inputs.UNSEEN_SHARE + card, unseen[card] * NUM_RANKS / total - 1)


@inline_kernel
def _describe_runner(game: State, seat: int, places: int, features: State) -> None:
    owner = plays_for(game, seat)
    first, count = first_pawn(game, owner)
    strides = (lane_limit(game, owner, STORE) - first) // inputs.STRIDE
    if count and game.hand_size[seat] and strides < inputs.NUM_STRIDES:
        row = (2 * places + (count == 1)) * LARGE_HAND + game.hand_size[seat] - 1
        add(features, inputs.RUNNER + row * inputs.NUM_STRIDES + strides, 1)
