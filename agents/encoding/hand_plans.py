"""What the cards of a hand can do together for one pawn, if nothing is in its way.

A hand is one number here, with four bits that count each rank.
"""

from agents.encoding.card_reach import LONGEST, SHORTEST, least_share_home
from gnak_env.engine import State, inline_kernel, kernel
from gnak_env.engine.actions import LONGEST_MOVE
from gnak_env.engine.board import BACKWARD_STEPS, around, can_be_switched, lane_limit, plays_for, same_square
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
from gnak_env.jit.intrinsics import choose, lowest_bit

# Sums of steps are bits of one word, with room below for two -4s and above for one more card.
_ORIGIN = 2 * BACKWARD_STEPS
_FURTHEST = 63 - _ORIGIN - LONGEST_MOVE


@inline_kernel
def hand_of(game: State, seat: int) -> int:
    hand = 0
    for card in range(NUM_RANKS):
        hand += game.hands[seat, card] * one_card(card)
    return hand


@inline_kernel
def one_card(card: int) -> int:
    return 1 << 4 * card


@inline_kernel
def _holds(hand: int, card: int) -> bool:
    return hand & 15 * one_card(card) != 0


@inline_kernel
def _take_lowest(hand: int) -> tuple[int, int]:
    card = lowest_bit(hand) >> 2 & 15
    return card, hand - one_card(card)


@inline_kernel
def steps_in_all(hand: int) -> tuple[int, int]:
    """The fewest steps forward that playing the whole hand takes, and the most that any part of it does."""
    fewest = most = 0
    while hand:
        card, hand = _take_lowest(hand)
        fewest += choose(card == SEVEN, SEVEN_STEPS, SHORTEST[card]) - BACKWARD_STEPS * (card == MINUS_FOUR)
        most += LONGEST[card]
    return fewest, most


@inline_kernel
def home_run(game: State, seat: int, hand: int, progress: int, start: int) -> tuple[int, int]:
    """How the hand can best take the pawn at `progress` home, from the square `start` or from the store.

    Returns the free lane squares then left ahead of the pawn, and the cards needed: 0 if it cannot be done.
    """
    spent = 0
    if start == STORE:
        entry_card = choose(_holds(hand, KING), KING, ACE)
        if not _holds(hand, entry_card):
            return 0, 0
        hand, start, spent = hand - one_card(entry_card), game.gate_offset, 1
    if _holds(hand, MINUS_FOUR) & (start <= BACKWARD_STEPS):
        hand, start, spent = hand - one_card(MINUS_FOUR), around(game, start - BACKWARD_STEPS), spent + 1
    if game.track_length - start >= _FURTHEST or game.track_length - start >= steps_in_all(hand)[1]:
        return 0, 0
    return _fewest_cards_home(game, plays_for(game, seat), hand, progress, start, spent)


@kernel
def _fewest_cards_home(game: State, owner: int, hand: int, progress: int, start: int, spent: int) -> tuple[int, int]:
    limit, sums = lane_limit(game, owner, STORE), _step_sums(hand, least_share_home(game, owner, progress))
    for target in range(limit, game.track_length, -1):
        cards = 0
        for fewer in range(len(sums)):
            cards = choose(sums[-1 - fewer] >> _ORIGIN + target - start & 1, len(sums) - fewer, cards)
        if cards:
            return limit - target, min(spent + cards, LARGE_HAND)
    return 0, 0


@inline_kernel
def cards_home_by_switch(game: State, seat: int, hand: int, progress: int) -> int:
    """The fewest cards that take a track pawn home if a J comes first, or 0."""
    owner, fewest = plays_for(game, seat), 0
    for side in range(2 * _holds(hand, JACK)):
        opponent = seat_after(seat, 1 + 2 * side)
        for pawn in range(NUM_PAWNS):
            theirs = game.pawns[opponent, pawn]
            if can_be_switched(game, opponent, theirs):
                cards = home_run(game, seat, hand, progress, same_square(game, opponent, theirs, owner))[1]
                if cards and (not fewest or cards + 1 < fewest):
                    fewest = min(cards + 1, LARGE_HAND)
    return fewest


@inline_kernel
def steps_with_several_cards(hand: int) -> int:
    """Bit n is set if two or more cards of the hand add up to n steps."""
    _, two, three, four = _step_sums(hand, 1)
    return (two | three | four) >> _ORIGIN


@inline_kernel
def _step_sums(hand: int, least_share: int) -> tuple[int, int, int, int]:
    """For one to four cards: bit _ORIGIN + n is set if so many can add up to n steps."""
    none, one, two, three, four = 1 << _ORIGIN, 0, 0, 0, 0
    while hand:
        card, hand = _take_lowest(hand)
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
