"""Which actions the seat to move may take."""

import numpy as np

from gnak_env.engine.actions import (
    DEAL,
    DISCARD,
    DISTANCE_CARDS,
    DISTANCES,
    ENTER,
    GIVE,
    IDLE_SWITCH,
    LONGEST_MOVE,
    MOVE,
    NUM_DISTANCES,
    SHARE,
    SWITCH,
    SWITCH_TARGETS,
    allow,
    count_legal,
)
from gnak_env.engine.board import (
    can_be_switched,
    can_enter,
    can_move_backward,
    in_lane,
    on_track,
    plays_for,
    reach_within,
)
from gnak_env.engine.cards import ranks_held
from gnak_env.engine.seven import SEVEN_STEPS, playable_shares
from gnak_env.engine.state import (
    ACE,
    DEALING,
    EXCHANGING,
    JACK,
    KING,
    LANE_LENGTH,
    NUM_PAWNS,
    NUM_RANKS,
    PLAYING,
    SEVEN,
    SPLITTING,
    State,
    mover,
    seat_after,
)
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import choose, look_up

# Sets of distances, as bits in the order of DISTANCES.
_BITS = 1 << np.arange(NUM_DISTANCES)
_FORWARD_UP_TO = np.array(
    [_BITS[(DISTANCES > 0) & (steps >= DISTANCES)].sum() for steps in range(LONGEST_MOVE + 1)], np.int16
)
_BACKWARD = int(_BITS[DISTANCES < 0].sum())
_DISTANCES_OF = ((np.arange(1 << NUM_RANKS)[:, None] >> DISTANCE_CARDS & 1) @ _BITS).astype(np.int16)  # by set of ranks


@kernel
def find_legal_actions(game: State) -> None:
    """Bring `game.legal` up to date."""
    game.legal[0] = game.legal[1] = 0
    seat = mover(game)
    if game.phase == PLAYING:
        _allow_cards(game, seat)
    elif game.phase == EXCHANGING:
        allow(game, GIVE, ranks_held(game, seat))
    elif game.phase == SPLITTING:
        _allow_shares(game)
    elif game.phase == DEALING:
        allow(game, DEAL, 0b11)


@inline_kernel
def _allow_cards(game: State, seat: int) -> None:
    owner = plays_for(game, seat)
    hand = game.hands[seat]
    allow(game, ENTER, choose(can_enter(game, owner), (hand[ACE] > 0) | (hand[KING] > 0) << 1, 0))
    _allow_moves(game, seat, owner)
    if hand[JACK]:
        _allow_switches(game, seat, owner)
    if hand[SEVEN]:
        _allow_shares(game)
    allow(game, DISCARD, count_legal(game) == 0)


@inline_kernel
def _allow_moves(game: State, seat: int, owner: int) -> None:
    held = look_up(_DISTANCES_OF, (ranks_held(game, seat),))
    moves, limit = 0, game.track_length + LANE_LENGTH
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        possible = look_up(_FORWARD_UP_TO, (min(reach_within(game, owner, progress, limit), LONGEST_MOVE),))
        limit = choose(in_lane(game, progress), progress - 1, limit)
        possible |= choose(can_move_backward(game, owner, progress), _BACKWARD, 0)
        moves |= (possible & held) << (pawn * NUM_DISTANCES)
    allow(game, MOVE, moves)


@inline_kernel
def _allow_switches(game: State, seat: int, owner: int) -> None:
    targets = 0
    for side in range(2):
        opponent = seat_after(seat, 1 + 2 * side)
        for pawn in range(NUM_PAWNS):
            targets |= can_be_switched(game, opponent, game.pawns[opponent, pawn]) << (side * NUM_PAWNS + pawn)
    switches = 0
    for pawn in range(NUM_PAWNS):
        switches |= choose(on_track(game, game.pawns[owner, pawn]), targets, 0) << (pawn * SWITCH_TARGETS)
    allow(game, SWITCH, switches)
    allow(game, IDLE_SWITCH, can_switch_idly(game, switches != 0))


@inline_kernel
def can_switch_idly(game: State, has_switch: bool) -> bool:
    """Whether a J can be played to no effect. It must have no branch: see jit/vectors.py."""
    return (has_switch == 0) & (game.idle_switch != 0)


@kernel
def _allow_shares(game: State) -> None:
    steps_left = choose(game.phase == SPLITTING, game.steps_left, SEVEN_STEPS)
    owner, shares = plays_for(game, game.to_move), 0
    for pawn in range(NUM_PAWNS):
        shares |= playable_shares(game, game.pawns[owner, pawn], steps_left) << (pawn * SEVEN_STEPS)
    allow(game, SHARE, shares)
