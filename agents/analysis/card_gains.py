"""What one card can gain on the board as it stands, in the squares of `team_lead`.

The engine says where a pawn may go. The gain is then added up and not played, which is several times as fast.
"""

import numpy as np

from agents.analysis.card_reach import LONGEST, SHORTEST, least_share, least_share_home
from agents.analysis.progress import pawn_worth
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.actions import is_entry_card
from gnak_env.engine.board import (
    BACKWARD_STEPS,
    TRACK_LENGTHS,
    around,
    board_size,
    can_enter,
    can_move_backward,
    enter,
    in_lane,
    is_entrant,
    landing,
    lane_limit,
    move,
    on_track,
    plays_for,
    reach,
    same_square,
)
from gnak_env.engine.intrinsics import choose, compare_bytes
from gnak_env.engine.legal import can_switch_idly
from gnak_env.engine.seven import SEVEN_STEPS, play_share
from gnak_env.engine.state import JACK, MINUS_FOUR, NUM_PAWNS, NUM_SEATS, SEVEN, STORE, seat_after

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
        return 0 if can_switch_idly(game, gain != UNPLAYABLE) else gain, STORE + 0, 0
    owner, best = plays_for(game, seat), (UNPLAYABLE + 0, STORE + 0, 0)
    if is_entry_card(card) and can_enter(game, owner):
        best = pawn_worth(game, game.gate_offset) + _meal(game, owner, game.gate_offset + 0), STORE + 0, 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn] + 0
        if progress == STORE:
            break
        if card == MINUS_FOUR:
            if can_move_backward(game, owner, progress):
                best = _better(best, game, owner, progress, -BACKWARD_STEPS, False)
            continue
        longest = reach(game, owner, progress)
        if card == SEVEN:
            limit, steps = lane_limit(game, owner, progress), min(longest, SEVEN_STEPS)
            if limit > game.track_length and least_share_home(game, owner, progress) <= limit - progress <= steps:
                best = _better(best, game, owner, progress, limit - progress, True)
            elif steps >= least_share(game, owner, progress):
                best = _better(best, game, owner, progress, steps, True)
        else:
            if SHORTEST[card] <= longest:
                best = _better(best, game, owner, progress, SHORTEST[card], False)
            if SHORTEST[card] < LONGEST[card] <= longest:
                best = _better(best, game, owner, progress, LONGEST[card], False)
    return best


@inline_kernel
def _better(
    best: tuple[int, int, int], game: State, owner: int, progress: int, steps: int, is_share: bool
) -> tuple[int, int, int]:
    target = landing(game, owner, progress, steps)
    gain = pawn_worth(game, target) - pawn_worth(game, progress)
    if is_share:
        for step in range(1, (game.track_length - progress if in_lane(game, target) else steps) + 1):
            gain += _meal(game, owner, around(game, progress + step))
    else:
        gain += choose(on_track(game, target), _meal(game, owner, target), 0)
    is_better = gain > best[0]
    return max(gain, best[0]), choose(is_better, progress, best[1]), choose(is_better, steps, best[2])


@inline_kernel
def _meal(game: State, owner: int, progress: int) -> int:
    """What the owner's team gains by eating whatever is on a track square."""
    gain = 0
    for places in range(NUM_SEATS):
        victim = seat_after(owner, places)
        square = same_square(game, owner, progress, victim)
        is_there = compare_bytes(game.pawns, victim * NUM_PAWNS, NUM_PAWNS, square) != 0
        gain += choose(is_there, pawn_worth(game, square) * (1 if places & 1 else -1), 0)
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


def _tabulate_worth_to_both() -> Array:
    """A track square's progress for one seat plus that for an opponent, by board size, side and progress. Else 0."""
    length, places, progress = np.ix_(TRACK_LENGTHS, np.array([1, 3]), np.arange(128))
    for_both = progress + (progress - places * length // NUM_SEATS - 1) % length + 1
    return np.where((progress > STORE) & (progress <= length), for_both, 0).astype(np.uint8)


_WORTH_TO_BOTH = _tabulate_worth_to_both()


@kernel
def best_switch_gain(game: State, seat: int) -> int:
    """The most that a switch would raise the team's lead: what one pawn gains, and what the other loses."""
    owner, best, worths = plays_for(game, seat), UNPLAYABLE, _WORTH_TO_BOTH[board_size(game)]
    for side in range(2):
        # The gain is one term for the square taken, less one for the square given up: each has its own best.
        opponent, taken, given_up = seat_after(owner, 1 + 2 * side), 0, -UNPLAYABLE
        for pawn in range(NUM_PAWNS):
            theirs = game.pawns[opponent, pawn]
            for_both = worths[1 - side, np.uint8(choose(is_entrant(game, opponent, theirs), STORE, theirs))] + 0
            taken = choose(for_both > taken, for_both, taken)
            for_both = worths[side, np.uint8(game.pawns[owner, pawn])] + 0
            given_up = choose((for_both > 0) & (for_both < given_up), for_both, given_up)
        best = choose((taken > 0) & (given_up != -UNPLAYABLE) & (taken - given_up > best), taken - given_up, best)
    return best
