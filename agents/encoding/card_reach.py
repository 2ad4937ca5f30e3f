"""Which ranks take a pawn to a given square. Sets of ranks are bits.

These run for every pair of pawns of every afterstate, so they use tables and try no move. They look at one pawn's
move alone, and leave out entrants in the way of a -4, of the way home, and of the rest of a 7.
"""

import numpy as np

from agents.encoding.side_by_side import anywhere
from gnak_env.engine import State, inline_kernel
from gnak_env.engine.actions import DISTANCE_CARDS, DISTANCES, ENTRY_CARDS, LONGEST_MOVE
from gnak_env.engine.board import (
    BACKWARD_STEPS,
    can_enter,
    in_lane,
    is_entrant,
    lane_limit,
    on_track,
    plays_for,
    same_square,
    steps_to_entrant,
)
from gnak_env.engine.seven import SEVEN_STEPS
from gnak_env.engine.state import LANE_LENGTH, MINUS_FOUR, NUM_PAWNS, NUM_RANKS, SEVEN, STORE, partner_of
from gnak_env.jit.intrinsics import choose, look_up

# The ranks that take a pawn exactly so many steps forward.
RANKS_FOR_STEPS = np.zeros(LONGEST_MOVE + 1, np.int16)
RANKS_FOR_STEPS[DISTANCES[DISTANCES > 0]] = 1 << DISTANCE_CARDS[DISTANCES > 0]
RANKS_FOR_STEPS[1 : SEVEN_STEPS + 1] |= 1 << SEVEN

# Each rank's shortest and longest forward move with one pawn, or 0 if it has none.
_STEPS = [np.flatnonzero((RANKS_FOR_STEPS >> card) & 1) for card in range(NUM_RANKS)]
SHORTEST = np.array([steps.min() if len(steps) else 0 for steps in _STEPS], np.int16)
LONGEST = np.array([steps.max(initial=0) for steps in _STEPS], np.int16)
FULL_STEPS = np.where(np.arange(NUM_RANKS) == MINUS_FOUR, -BACKWARD_STEPS, LONGEST).astype(np.int16)

# The ranks for any of a set of distances, in which bit 0 is one step.
_IN_SET = np.arange(1 << LONGEST_MOVE)[:, None] >> np.arange(LONGEST_MOVE) & 1
_RANKS_FOR_ANY = np.bitwise_or.reduce(_IN_SET * RANKS_FOR_STEPS[1:], axis=1).astype(np.int16)


@inline_kernel
def ranks_that_eat(game: State, attacker: int, victim: int, progress: int) -> int:
    """The ranks with which the attacker could eat the victim's pawn on the track, in one move and no extra lap."""
    owner = plays_for(game, attacker)
    square = same_square(game, victim, progress, owner)
    ranks = choose((square == game.gate_offset) & can_enter(game, owner), ENTRY_CARDS, 0)
    distances = 0
    for pawn in range(NUM_PAWNS):
        hunter = game.pawns[owner, pawn]
        ahead = choose(on_track(game, hunter) & on_track(game, progress), square - hunter, 0)
        distances |= 1 << choose((ahead > 0) & (ahead <= LONGEST_MOVE), ahead, 0) >> 1
        ranks |= ((ahead == -BACKWARD_STEPS) | (ahead == game.track_length - BACKWARD_STEPS)) << MINUS_FOUR
    if anywhere(distances):
        clear_behind = min(steps_to_entrant(game, owner, square, -1), LONGEST_MOVE)
        ranks |= look_up(_RANKS_FOR_ANY, (distances & (1 << clear_behind) - 1,))
    return choose(is_entrant(game, victim, progress), 0, ranks)


@inline_kernel
def ranks_that_get_home(game: State, owner: int, progress: int) -> int:
    """The ranks that take a track pawn into its lane, in one move."""
    longest = choose(on_track(game, progress), min(lane_limit(game, owner, progress) - progress, LONGEST_MOVE), 0)
    if not anywhere(in_lane(game, progress + longest) & (longest > 0)):
        return 0
    ranks = 0
    for steps in range(1, LONGEST_MOVE + 1):
        ranks |= choose(in_lane(game, progress + steps) & (steps <= longest), RANKS_FOR_STEPS[steps], 0)
    return choose(longest < least_share_home(game, owner, progress), ranks & ~(1 << SEVEN), ranks)


@inline_kernel
def least_share(game: State, owner: int, progress: int) -> int:
    """The fewest steps of a 7 that a pawn must take, because the owner's other pawns cannot."""
    return max(SEVEN_STEPS - _spare_steps(game, owner, progress), 1)


@inline_kernel
def least_share_home(game: State, owner: int, progress: int) -> int:
    """The same for a share that ends in the lane. The owner's last pawn leaves the rest to the partner's."""
    is_last = in_lane(game, game.pawns[owner, NUM_PAWNS - 2])
    return max(least_share(game, owner, progress) - is_last * _spare_steps(game, partner_of(owner), STORE), 1)


@inline_kernel
def _spare_steps(game: State, owner: int, but: int) -> int:
    """How many steps of a 7 the owner's pawns can take, but for one. Entrants in their way are left out."""
    spare = 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        room = choose(in_lane(game, progress), game.track_length + LANE_LENGTH - pawn - progress, SEVEN_STEPS)
        spare += choose((progress == STORE) | (progress == but), 0, room)
    return spare
