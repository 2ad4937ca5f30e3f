"""What the cards of a hand can do together for one pawn, if nothing is in its way."""

from agents.analysis.card_reach import LONGEST, SHORTEST, least_share_home
from gnak_env.engine import Array, State, inline_kernel, kernel, scratch_copy
from gnak_env.engine.actions import LONGEST_MOVE
from gnak_env.engine.board import BACKWARD_STEPS, around, can_be_switched, lane_limit, plays_for, relocate, same_square
from gnak_env.engine.seven import SEVEN_STEPS
from gnak_env.engine.state import (
    ACE,
    JACK,
    KING,
    LARGE_HAND,
    MINUS_FOUR,
    NUM_PAWNS,
    NUM_RANKS,
    SEVEN,
    STORE,
    seat_after,
)

# Sums of steps are bits of one word, with room below for two -4s and above for one more card.
_ORIGIN = 2 * BACKWARD_STEPS
_FURTHEST = 63 - _ORIGIN - LONGEST_MOVE


@inline_kernel
def forced_steps(game: State, seat: int) -> int:
    """The fewest steps forward that playing the whole hand takes."""
    steps = SEVEN_STEPS * game.hands[seat, SEVEN] - BACKWARD_STEPS * game.hands[seat, MINUS_FOUR]
    for card in range(NUM_RANKS):
        steps += game.hands[seat, card] * SHORTEST[card] * (card != SEVEN)
    return steps


@kernel
def home_run(game: State, seat: int, progress: int) -> tuple[int, int]:
    """How the hand can best take one pawn home, from the track or the store.

    Returns the free lane squares then left ahead of the pawn, and the cards needed: 0 if it cannot be done.
    """
    owner, hand, spent = plays_for(game, seat), scratch_copy(game).hands[seat], 0
    least_share = least_share_home(game, owner, progress)
    if progress == STORE:
        entry_card = KING if hand[KING] else ACE
        if not hand[entry_card]:
            return 0, 0
        hand[entry_card] -= 1
        progress, spent = game.gate_offset, 1
    if hand[MINUS_FOUR] and progress <= BACKWARD_STEPS:
        hand[MINUS_FOUR] -= 1
        progress, spent = around(game, progress - BACKWARD_STEPS), spent + 1
    limit = lane_limit(game, owner, STORE)
    if game.track_length - progress >= _FURTHEST:
        return 0, 0

    sums = _step_sums(hand, least_share)
    for target in range(limit, game.track_length, -1):
        for cards, steps in enumerate(sums):
            if (steps >> (_ORIGIN + target - progress)) & 1:
                return limit - target, min(spent + cards + 1, LARGE_HAND)
    return 0, 0


@kernel
def cards_home_by_switch(game: State, seat: int, progress: int) -> int:
    """The fewest cards that take a track pawn home if a J comes first, or 0."""
    owner, fewest = plays_for(game, seat), 0
    if not game.hands[seat, JACK]:
        return 0
    for side in (1, 3):
        opponent = seat_after(seat, side)
        for pawn in range(NUM_PAWNS):
            theirs = game.pawns[opponent, pawn]
            if can_be_switched(game, opponent, theirs):
                switched = scratch_copy(game)
                square = same_square(game, opponent, theirs, owner)
                relocate(switched, owner, progress, square)
                cards = home_run(switched, seat, square)[1]
                if cards and (not fewest or cards + 1 < fewest):
                    fewest = min(cards + 1, LARGE_HAND)
    return fewest


@kernel
def steps_with_several_cards(game: State, seat: int) -> int:
    """Bit n is set if two or more cards of the hand add up to n steps."""
    _, two, three, four = _step_sums(game.hands[seat], 1)
    return (two | three | four) >> _ORIGIN


@inline_kernel
def _step_sums(hand: Array, least_share: int) -> tuple[int, int, int, int]:
    """For one to four cards: bit _ORIGIN + n is set if so many can add up to n steps."""
    none, one, two, three, four = 1 << _ORIGIN, 0, 0, 0, 0
    for card in range(NUM_RANKS):
        for _ in range(hand[card]):
            four |= _after_card(three, card, least_share)
            three |= _after_card(two, card, least_share)
            two |= _after_card(one, card, least_share)
            one |= _after_card(none, card, least_share)
    return one, two, three, four


@inline_kernel
def _after_card(sums: int, card: int, least_share: int) -> int:
    sums &= (1 << (_ORIGIN + _FURTHEST)) - 1
    if card == MINUS_FOUR:
        return sums >> BACKWARD_STEPS
    if card == SEVEN:
        after = 0
        for share in range(least_share, SEVEN_STEPS + 1):
            after |= sums << share
        return after
    return 0 if card == JACK else sums << SHORTEST[card] | sums << LONGEST[card]
