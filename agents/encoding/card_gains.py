"""What one card can gain on the board as it stands, in the squares of `team_lead`.

The engine says where a pawn may go. The gain is then added up and not played, which is several times as fast.
"""

from agents.encoding.card_reach import LONGEST, SHORTEST, least_share, least_share_home
from agents.encoding.progress import pawn_worth
from agents.encoding.side_by_side import anywhere
from gnak_env.engine import State, inline_kernel, kernel
from gnak_env.engine.actions import is_entry_card
from gnak_env.engine.board import (
    BACKWARD_STEPS,
    around,
    can_be_switched,
    can_enter,
    can_move_backward,
    enter,
    in_lane,
    landing,
    lane_limit,
    move,
    on_track,
    plays_for,
    reach,
    same_square,
)
from gnak_env.engine.legal import can_switch_idly
from gnak_env.engine.seven import SEVEN_STEPS, play_share
from gnak_env.engine.state import JACK, MINUS_FOUR, NUM_PAWNS, NUM_SEATS, SEVEN, STORE, seat_after, team_of
from gnak_env.jit.intrinsics import choose, compare_bytes

UNPLAYABLE = -1000


@inline_kernel
def best_gain(game: State, seat: int, card: int) -> int:
    return best_move(game, seat, card)[0]


@kernel
def best_move(game: State, seat: int, card: int) -> tuple[int, int, int]:
    """The most that the card would raise the team's lead, with the progress of the pawn and its steps.

    It is an estimate: of a 7 only the first share is tried, and for a J no pawn is named.
    """
    if card == JACK:
        gain = best_switch_gain(game, seat)
        return choose(can_switch_idly(game, gain != UNPLAYABLE), 0, gain), STORE + 0, 0
    owner, best = plays_for(game, seat), (UNPLAYABLE + 0, STORE + 0, 0)
    if is_entry_card(card) and anywhere(can_enter(game, owner)):
        gain = pawn_worth(game, game.gate_offset) + _meal(game, owner, game.gate_offset)
        best = choose(can_enter(game, owner), gain, UNPLAYABLE), STORE + 0, 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn] + 0
        if not anywhere(progress != STORE):
            break
        for is_longest in range(1 + (card != SEVEN and SHORTEST[card] < LONGEST[card])):
            steps = _steps_to_try(game, owner, progress, card, is_longest)
            if anywhere(steps):
                gain = _gain(game, owner, progress, steps, card == SEVEN)
                is_better = (steps != 0) & (gain > best[0])
                best = (
                    choose(is_better, gain, best[0]),
                    choose(is_better, progress, best[1]),
                    choose(is_better, steps, best[2]),
                )
    return best


@inline_kernel
def _steps_to_try(game: State, owner: int, progress: int, card: int, is_longest: int) -> int:
    """0 if the pawn cannot take them. A share of a 7 goes to the top of the lane, or else as far as it can."""
    if card == MINUS_FOUR:
        return choose(can_move_backward(game, owner, progress), -BACKWARD_STEPS, 0)
    longest = reach(game, owner, progress)
    if card != SEVEN:
        steps = LONGEST[card] if is_longest else SHORTEST[card]
        return choose(steps <= longest, steps, 0)
    limit, most = lane_limit(game, owner, progress), min(longest, SEVEN_STEPS)
    room = limit - progress
    gets_home = in_lane(game, limit) & (least_share_home(game, owner, progress) <= room) & (room <= most)
    return choose(gets_home, room, choose(most >= least_share(game, owner, progress), most, 0))


@inline_kernel
def _gain(game: State, owner: int, progress: int, steps: int, is_share: bool) -> int:
    """A share eats on each track square of its way, and any other move only where it lands."""
    target = landing(game, owner, progress, steps)
    gain = pawn_worth(game, target) - pawn_worth(game, progress)
    for back in range(SEVEN_STEPS if is_share else 1):
        square = choose(in_lane(game, target), target - back, around(game, target - back))
        eats = on_track(game, square) & ((back < steps) | (not is_share))
        if anywhere(eats):
            gain += choose(eats, _meal(game, owner, square), 0)
    return gain


@inline_kernel
def _meal(game: State, owner: int, progress: int) -> int:
    """What the owner's team gains by eating whatever is on a track square."""
    gain = 0
    for victim in range(NUM_SEATS):
        square = same_square(game, owner, progress, victim)
        worth = choose(compare_bytes(game.pawns, victim * NUM_PAWNS, NUM_PAWNS, square), pawn_worth(game, square), 0)
        gain += choose(team_of(victim) == team_of(owner), 0 - worth, worth)
    return gain


@kernel
def play_best(game: State, seat: int, card: int) -> int:
    """Make `best_move` on the board, and return its gain. A J leaves the board as it is."""
    (gain, progress, steps), owner = best_move(game, seat, card), plays_for(game, seat)
    if gain == UNPLAYABLE or card == JACK:
        return gain
    if progress == STORE:
        enter(game, owner)
    elif card == SEVEN:
        game.to_move, game.steps_left = seat, SEVEN_STEPS
        play_share(game, progress, steps)
    else:
        move(game, owner, progress, steps)
    return gain


@kernel
def best_switch_gain(game: State, seat: int) -> int:
    """The most that a switch would raise the team's lead: what one pawn gains, and what the other loses."""
    owner, best = plays_for(game, seat), UNPLAYABLE
    for side in range(2):
        # The gain is the worth to both sides of the square taken, less that of the square given up: each has its best.
        opponent, taken, given_up = seat_after(seat, 1 + 2 * side), 0, -UNPLAYABLE
        for pawn in range(NUM_PAWNS):
            theirs, own = game.pawns[opponent, pawn], game.pawns[owner, pawn]
            to_both = theirs + same_square(game, opponent, theirs, owner)
            taken = choose(can_be_switched(game, opponent, theirs) & (to_both > taken), to_both, taken)
            to_both = own + same_square(game, owner, own, opponent)
            given_up = choose(on_track(game, own) & (to_both < given_up), to_both, given_up)
        best = choose((taken > 0) & (given_up != -UNPLAYABLE) & (taken - given_up > best), taken - given_up, best)
    return best
