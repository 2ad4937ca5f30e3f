"""The 7: seven steps shared among pawns, eating all that they pass. `gnak_env/engine/seven.py` explains the room."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.numpy import where

from gnak_env.engine.seven import SEVEN_STEPS
from gnak_env.engine.state import SPLITTING, STORE
from gnak_env.jax.board import (
    LAST_PAWN,
    OWNER,
    PARTNER,
    Board,
    around,
    eat,
    in_lane,
    landing,
    lane_end,
    on_track,
    reach,
    relocate,
    squares_of,
    steps_to_entrant,
)
from gnak_env.jax.state import EACH_PAWN, EACH_SEAT, Table, from_seat, pick
from gnak_env.rules import Rules


def steps_to_share(game: Table) -> Array:
    return where(game.phase == SPLITTING, game.steps_left, SEVEN_STEPS)


def has_had_share(game: Table, pawns: Array) -> Array:
    return (pawns[:, None] == game.shared).any(axis=1) & (pawns != STORE)


def _is_passed(rules: Rules, squares: Array, source: Array, target: Array, steps: Array) -> Array:
    """Whether a share passes or lands on these track squares."""
    return around(rules, squares - source) <= where(in_lane(rules, target), rules.track_length - source, steps)


def _finishes(rules: Rules, board: Board, source: Array, target: Array) -> Array:
    """Whether a share takes the owner's last pawn home."""
    return in_lane(rules, board.pawns[OWNER, LAST_PAWN - 1]) & on_track(rules, source) & in_lane(rules, target)


def play_share(rules: Rules, game: Table, board: Board, pawn: Array, steps: Array) -> tuple[Table, Board]:
    """Give `steps` of the steps left to one of the owner's pawns."""
    source = pick(board.pawns[OWNER], pawn)
    target = landing(rules, board, source, steps)
    steps_left = steps_to_share(game) - steps
    # After the owner's last pawn is home the rest goes to the partner's, none of which has had a share.
    forgets_shares = (steps_left == 0) | _finishes(rules, board, source, target)
    shared = where(has_had_share(game, board.pawns[OWNER]), board.pawns[OWNER], STORE)
    shared = where(forgets_shares, STORE, where(pawn == EACH_PAWN, target, shared))
    board = eat(rules, board, _is_passed(rules, squares_of(rules, board.pawns), source, target, steps))
    return game._replace(steps_left=steps_left, shared=shared), relocate(rules, board, pawn, target)


def playable_shares(rules: Rules, game: Table, board: Board) -> Array:
    """By pawn and by 1 to 7 steps, whether the pawn can take that share and leave the rest playable."""
    pawns, steps = board.pawns[OWNER], np.arange(1, SEVEN_STEPS + 1, dtype=np.int32)
    source, waits = pawns[:, None], (pawns != STORE) & ~has_had_share(game, pawns)
    target, rest = landing(rules, board, source, steps), steps_to_share(game) - steps

    share = source[..., None], target[..., None], steps[:, None]  # the last axis is for the pawns that have room
    rooms = where(
        _finishes(rules, board, *share[:2]),
        _partners_rooms(rules, board, *share),
        _own_rooms(rules, board, waits, *share),
    )
    return waits[:, None] & (steps <= reach(rules, board, source)) & (rest >= 0) & (rest <= rooms.sum(axis=-1))


def _own_rooms(rules: Rules, board: Board, waits: Array, source: Array, target: Array, steps: Array) -> Array:
    """The room of each of the owner's waiting pawns, once the one at `source` has gone to `target`."""
    pawns = board.pawns[OWNER]
    # A lane pawn can use the free squares ahead of it, but for those beyond a pawn that has had its share.
    free = _free_ahead(rules, pawns)
    beyond_others = where((pawns > pawns[:, None]) & ~waits, free, 0).max(axis=-1)
    beyond_this = where(source > pawns, free[:, None, None] - steps, 0)
    in_its_lane = free - jnp.maximum(beyond_others, beyond_this)
    on_its_track = where(_is_passed(rules, pawns, source, target, steps), 0, _room_on_track(rules, board, OWNER))
    return where(waits & (pawns != source), where(in_lane(rules, pawns), in_its_lane, on_its_track), 0)


def _partners_rooms(rules: Rules, board: Board, source: Array, target: Array, steps: Array) -> Array:
    """The room of each of the partner's pawns, once the owner's last pawn has gone home from `source`."""
    pawns, squares = board.pawns[PARTNER], squares_of(rules, board.pawns)[PARTNER]
    on_its_track = where(_is_passed(rules, squares, source, target, steps), 0, _room_on_track(rules, board, PARTNER))
    return where(in_lane(rules, pawns), _free_ahead(rules, pawns), on_its_track)


def _free_ahead(rules: Rules, pawns: Array) -> Array:
    """For each of a seat's pawns in the lane, the free squares between it and the lane's end."""
    return lane_end(rules) - EACH_PAWN - pawns


def _room_on_track(rules: Rules, board: Board, seat: int) -> Array:
    """For each of the seat's pawns, the squares up to the next entrant of another seat."""
    pawns, others_entrants = board.pawns[seat], from_seat(board.entrant & (seat != EACH_SEAT), seat)
    return where(on_track(rules, pawns), steps_to_entrant(rules, others_entrants, pawns, 1) - 1, 0)
