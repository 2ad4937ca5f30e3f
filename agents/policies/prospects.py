"""What the cards of a hand can do on the board as it stands."""

import numpy as np

from agents.policies.outlook import LONGEST_MOVE, RANKS_FOR_STEPS
from agents.policies.progress import team_lead
from gnak_env.engine import State, copy_record, inline_kernel, kernel, scratch_copy
from gnak_env.engine.board import (
    BACKWARD_STEPS,
    around,
    can_be_switched,
    can_enter,
    can_move_backward,
    enter,
    lane_limit,
    move,
    on_track,
    plays_for,
    reach,
    same_square,
)
from gnak_env.engine.intrinsics import choose
from gnak_env.engine.seven import SEVEN_STEPS, play_share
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

UNPLAYABLE = -1000

# Sums of steps are bits of one word, with room below for two -4s and above for one more card.
_ORIGIN = 2 * BACKWARD_STEPS
_FURTHEST = 63 - _ORIGIN - LONGEST_MOVE

# Each rank's shortest and longest forward move with one pawn, or 0 if it has none.
_STEPS = [np.flatnonzero((RANKS_FOR_STEPS >> card) & 1) for card in range(NUM_RANKS)]
SHORTEST = np.array([steps.min() if len(steps) else 0 for steps in _STEPS])
LONGEST = np.array([steps.max(initial=0) for steps in _STEPS])


@kernel
def best_gain(game: State, seat: int, card: int) -> int:
    return play_best(game, seat, card, scratch_copy(game))


@kernel
def play_best(game: State, seat: int, card: int, result: State) -> int:
    """The most that the card would raise the team's lead, with the board that it leaves in `result`.

    It is an estimate: of a 7 only the first share is tried, and a J leaves the board as it is.
    """
    if card == JACK:
        copy_record(result, game)
        return best_switch_gain(game, seat)
    owner, best = plays_for(game, seat), UNPLAYABLE
    if (card == ACE or card == KING) and can_enter(game, owner):
        copy_record(result, game)
        enter(result, owner)
        best = team_lead(result, seat)
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        if progress == STORE:
            break
        longest = reach(game, owner, progress)
        if card == MINUS_FOUR:
            if can_move_backward(game, owner, progress):
                best = _try_move(game, seat, card, progress, -BACKWARD_STEPS, best, result)
        elif card == SEVEN:
            limit = lane_limit(game, owner, progress)
            steps = min(longest, SEVEN_STEPS, limit - progress if limit > game.track_length else longest)
            if steps:
                best = _try_move(game, seat, card, progress, steps, best, result)
        else:
            if SHORTEST[card] <= longest:
                best = _try_move(game, seat, card, progress, SHORTEST[card], best, result)
            if SHORTEST[card] < LONGEST[card] <= longest:
                best = _try_move(game, seat, card, progress, LONGEST[card], best, result)
    return UNPLAYABLE if best == UNPLAYABLE else best - team_lead(game, seat)


@kernel
def _try_move(game: State, seat: int, card: int, progress: int, steps: int, best: int, result: State) -> int:
    """Keep the move in `result` if its lead beats the best so far, and return the better lead."""
    trial = scratch_copy(game)
    if card == SEVEN:
        trial.to_move, trial.steps_left = seat, SEVEN_STEPS
        play_share(trial, progress, steps)
    else:
        move(trial, plays_for(game, seat), progress, steps)
    lead = team_lead(trial, seat)
    if lead > best:
        copy_record(result, trial)
    return max(lead, best)


@kernel
def best_switch_gain(game: State, seat: int) -> int:
    """The most that a J would raise the team's lead: what one pawn gains, and what the other loses."""
    owner, best = plays_for(game, seat), UNPLAYABLE
    for side in range(2):
        # The gain is one term for the square taken, less one for the square given up: each has its own best.
        opponent, taken, given_up = seat_after(seat, 1 + 2 * side), UNPLAYABLE, -UNPLAYABLE
        for pawn in range(NUM_PAWNS):
            own, theirs = game.pawns[owner, pawn], game.pawns[opponent, pawn]
            for_both = theirs + same_square(game, opponent, theirs, owner)
            taken = choose(can_be_switched(game, opponent, theirs) & (for_both > taken), for_both, taken)
            for_both = own + same_square(game, owner, own, opponent)
            given_up = choose(on_track(game, own) & (for_both < given_up), for_both, given_up)
        best = choose(
            (taken != UNPLAYABLE) & (given_up != -UNPLAYABLE) & (taken - given_up > best), taken - given_up, best
        )
    return best


@inline_kernel
def forced_steps(game: State, seat: int) -> int:
    """The fewest steps forward that playing the whole hand takes."""
    steps = SEVEN_STEPS * game.hands[seat, SEVEN] - BACKWARD_STEPS * game.hands[seat, MINUS_FOUR]
    for card in range(NUM_RANKS):
        steps += game.hands[seat, card] * SHORTEST[card] * (card != SEVEN)
    return steps


@kernel
def home_run(game: State, seat: int, progress: int) -> tuple[int, int]:
    """How the hand can best take one pawn home by itself, from the track or the store, if nothing is in its way.

    Returns the free lane squares then left ahead of the pawn, and the cards needed: 0 if it cannot be done.
    """
    owner, hand, spent = plays_for(game, seat), scratch_copy(game).hands[seat], 0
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
    if limit - progress > _FURTHEST:
        return 0, 0

    # Bit _ORIGIN + n is set if so many cards can add up to n steps.
    none, one, two, three, four = 1 << _ORIGIN, 0, 0, 0, 0
    for card in range(NUM_RANKS):
        for _ in range(hand[card]):
            four |= _after_card(three, card)
            three |= _after_card(two, card)
            two |= _after_card(one, card)
            one |= _after_card(none, card)
    for target in range(limit, game.track_length, -1):
        for cards, sums in enumerate((one, two, three, four)):
            if (sums >> (_ORIGIN + target - progress)) & 1:
                return limit - target, min(spent + cards + 1, LARGE_HAND)
    return 0, 0


@inline_kernel
def _after_card(sums: int, card: int) -> int:
    sums &= (1 << (_ORIGIN + _FURTHEST)) - 1
    if card == MINUS_FOUR:
        return sums >> BACKWARD_STEPS
    if card == SEVEN:
        return sums << 1 | sums << 2 | sums << 3 | sums << 4 | sums << 5 | sums << 6 | sums << 7
    return 0 if card == JACK else sums << SHORTEST[card] | sums << LONGEST[card]
