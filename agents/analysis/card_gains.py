"""What one card can gain on the board as it stands."""

from agents.analysis.card_reach import LONGEST, SHORTEST, least_share, least_share_home
from agents.analysis.progress import team_lead
from gnak_env.engine import State, copy_record, kernel, scratch_copy
from gnak_env.engine.actions import is_entry_card
from gnak_env.engine.board import (
    BACKWARD_STEPS,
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
from gnak_env.engine.legal import can_switch_idly
from gnak_env.engine.seven import SEVEN_STEPS, play_share
from gnak_env.engine.state import (
    JACK,
    MINUS_FOUR,
    NUM_PAWNS,
    SEVEN,
    STORE,
    seat_after,
)

UNPLAYABLE = -1000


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
        gain = best_switch_gain(game, seat)
        return 0 if can_switch_idly(game, gain != UNPLAYABLE) else gain
    owner, best = plays_for(game, seat), UNPLAYABLE
    if is_entry_card(card) and can_enter(game, owner):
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
            limit, steps = lane_limit(game, owner, progress), min(longest, SEVEN_STEPS)
            if limit > game.track_length and least_share_home(game, owner, progress) <= limit - progress <= steps:
                best = _try_move(game, seat, card, progress, limit - progress, best, result)
            elif steps >= least_share(game, owner, progress):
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
    """The most that a switch would raise the team's lead: what one pawn gains, and what the other loses."""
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
