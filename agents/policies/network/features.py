"""Describes the result of a turn to the network. Only what the seat may know is read."""

import agents.policies.network.inputs as inputs
from agents.policies.network.inputs import GAIN_EDGES, NEAR_GATE, NUM_GAINS, NUM_SLACKS, SLACK_EDGES, add, bucket
from agents.policies.outlook import (
    ENTRY_CARDS,
    LONGEST_MOVE,
    chance_in_next_hand,
    chance_to_hold,
    count_cards,
    ranks_that_eat,
    ranks_that_get_home,
)
from agents.policies.progress import needs_entry, pawn_worth, seat_worth, team_lead
from agents.policies.prospects import UNPLAYABLE, best_gain, best_switch_gain, forced_steps, home_run
from gnak_env.engine import Array, State, inline_kernel, kernel, partner_holds_gift, scratch_copy
from gnak_env.engine.board import can_enter, in_lane, lane_limit, on_track, plays_for, steps_to_entrant
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    EXCHANGING,
    JACK,
    LANE_LENGTH,
    LARGE_HAND,
    NO_CARD,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    STORE,
    partner_of,
    seat_after,
)
from gnak_env.rules import MAX_TRACK_LENGTH

SQUARES = 1 / 64  # brings a worth in squares to about 1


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
    _describe_gifts(game, seat, features)
    if game.hand_size[seat]:
        _describe_hand(game, seat, features)
        _describe_plan(game, seat, features)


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
                eaten_later += chance_in_next_hand(ranks) * pawn_worth(game, progress)
        ranks = ranks_that_get_home(game, owner, progress)
        if ranks:
            home_now += chance_to_hold(game, seat, owner, ranks, unseen, total)
            home_later += chance_in_next_hand(ranks)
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
def _gain_bucket(gain: int) -> int:
    return 0 if gain == UNPLAYABLE else 1 + bucket(GAIN_EDGES, gain)


@inline_kernel
def _describe_hand(game: State, seat: int, features: State) -> None:
    best, playable = UNPLAYABLE, 0
    for card in range(NUM_RANKS):
        if game.hands[seat, card]:
            gain = best_gain(game, seat, card)
            add(features, inputs.CARD_GAIN + card * NUM_GAINS + _gain_bucket(gain), game.hands[seat, card])
            best = max(best, gain)
            playable += game.hands[seat, card] * (gain != UNPLAYABLE)
    add(features, inputs.BEST_GAIN + _gain_bucket(best), 1)
    add(features, inputs.PLAYABLE + game.hand_size[seat] * (LARGE_HAND + 1) + playable, 1)


@inline_kernel
def _describe_gifts(game: State, seat: int, features: State) -> None:
    partner, card = partner_of(seat), game.gift[seat]
    if card != NO_CARD and (game.phase == EXCHANGING or partner_holds_gift(game, seat)):
        add(features, inputs.GIFT_GAIN + card * NUM_GAINS + _gain_bucket(best_gain(game, partner, card)), 1)
        add(features, inputs.GIFT_FOR_STRANDED + card, needs_entry(game, partner))
    if game.phase != EXCHANGING and game.gift[partner] != NO_CARD and game.hand_size[partner]:
        add(features, inputs.RECEIVED + game.gift[partner], 1)


@inline_kernel
def _describe_plan(game: State, seat: int, features: State) -> None:
    """What the rest of the hand can do together: take a pawn home, or force one past its gate."""
    owner = plays_for(game, seat)
    limit = lane_limit(game, owner, STORE)
    room = 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        if in_lane(game, progress):
            continue
        free_ahead, cards = home_run(game, seat, progress)
        if cards:
            add(features, inputs.HOME_RUN + free_ahead * LARGE_HAND + cards - 1, 1)
            gain = pawn_worth(game, limit) - pawn_worth(game, progress)
            add(features, inputs.HOME_RUN_WORTH + (progress == STORE), gain * SQUARES)
        if progress == STORE:
            break
        room += limit - progress
    size = game.hand_size[seat]
    if room:
        add(features, inputs.SLACK + size * NUM_SLACKS + bucket(SLACK_EDGES, room - forced_steps(game, seat)), 1)
