"""The features of the cards that a seat knows: its hand, the plans that it allows, and the gifts."""

import agents.policies.network.inputs as inputs
from agents.policies.network.inputs import (
    GAIN_EDGES,
    NUM_DISTANCES,
    NUM_GAINS,
    NUM_SLACKS,
    SLACK_EDGES,
    SQUARES,
    add,
    add_distance,
    bucket,
)
from agents.policies.outlook import LONGEST
from agents.policies.plans import cards_home_by_switch, forced_steps, home_run, steps_with_several_cards
from agents.policies.progress import first_pawn, needs_entry, pawn_worth
from agents.policies.prospects import UNPLAYABLE, best_gain
from gnak_env.engine import State, inline_kernel, partner_holds_gift, scratch_copy
from gnak_env.engine.board import (
    BACKWARD_STEPS,
    in_lane,
    is_entrant,
    lane_limit,
    on_track,
    plays_for,
    same_square,
)
from gnak_env.engine.state import (
    EXCHANGING,
    JACK,
    LARGE_HAND,
    MINUS_FOUR,
    NO_CARD,
    NUM_PAWNS,
    NUM_RANKS,
    STORE,
    partner_of,
    seat_after,
)


@inline_kernel
def _gain_bucket(gain: int) -> int:
    return 0 if gain == UNPLAYABLE else 1 + bucket(GAIN_EDGES, gain)


@inline_kernel
def describe_hand(game: State, seat: int, features: State) -> None:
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
def describe_gifts(game: State, seat: int, features: State) -> None:
    partner, card = partner_of(seat), game.gift[seat]
    if _has_given(game, seat):
        add(features, inputs.GIFT_GAIN + card * NUM_GAINS + _gain_bucket(best_gain(game, partner, card)), 1)
        add(features, inputs.GIFT_FOR_STRANDED + card, needs_entry(game, partner))
        owner = plays_for(game, partner)
        first, count = first_pawn(game, owner)
        if count and card != JACK:
            steps = -BACKWARD_STEPS if card == MINUS_FOUR else LONGEST[card]
            left = lane_limit(game, owner, STORE) - first - steps
            add_distance(features, inputs.GIFT_LEAVES + (count == 1) * NUM_DISTANCES, left)
    if game.phase != EXCHANGING and game.gift[partner] != NO_CARD and game.hand_size[partner]:
        add(features, inputs.RECEIVED + game.gift[partner], 1)


@inline_kernel
def describe_plan(game: State, seat: int, features: State) -> None:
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
        way, (free_ahead, cards) = inputs.OWN_CARDS, home_run(game, seat, progress)
        if cards:
            add(features, inputs.HOME_RUN + free_ahead * LARGE_HAND + cards - 1, 1)
        if not cards and is_shared and _has_given(game, seat):
            pooled = scratch_copy(game)
            pooled.hands[seat, game.gift[seat]] += 1
            way, cards = inputs.WITH_GIFT, home_run(pooled, seat, progress)[1]
        if not cards and progress != STORE:
            way, cards = inputs.WITH_SWITCH, cards_home_by_switch(game, seat, progress)
        if cards:
            add(features, inputs.HOME_RUN_STAKE + (way * inputs.NUM_STAKES + stake) * LARGE_HAND + cards - 1, 1)
            gain = pawn_worth(game, limit) - pawn_worth(game, progress)
            add(features, inputs.HOME_RUN_WORTH + 2 * way + (progress == STORE), gain * SQUARES)
        if progress == STORE:
            break
        room += limit - progress
    if room:
        slack = room - forced_steps(game, seat)
        add(features, inputs.SLACK + game.hand_size[seat] * NUM_SLACKS + bucket(SLACK_EDGES, slack), 1)
        if on_track_count == 1:
            row = 2 * is_shared + (game.hands[seat, JACK] > 0)
            add_distance(features, inputs.LONE_PAWN_ENDS + row * NUM_DISTANCES, slack)
        _describe_prey(game, seat, features)


@inline_kernel
def _describe_prey(game: State, seat: int, features: State) -> None:
    owner, reached = plays_for(game, seat), steps_with_several_cards(game, seat)
    for side in (1, 3):
        victim, best = seat_after(seat, side), 0
        for pawn in range(NUM_PAWNS):
            prey = game.pawns[victim, pawn]
            if on_track(game, prey) and not is_entrant(game, victim, prey):
                square = same_square(game, victim, prey, owner)
                for hunter in game.pawns[owner]:
                    if hunter != STORE and 0 < square - hunter < 64 and (reached >> (square - hunter)) & 1:
                        best = max(best, pawn_worth(game, prey))
        add(features, inputs.PREY + (game.hand_size[victim] > 0), best * SQUARES)


@inline_kernel
def _has_given(game: State, seat: int) -> bool:
    """Whether the partner has, or is about to get, a card that the seat knows."""
    return game.gift[seat] != NO_CARD and (game.phase == EXCHANGING or partner_holds_gift(game, seat))
