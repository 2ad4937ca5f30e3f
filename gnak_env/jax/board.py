"""The board: how pawns enter, move, block, eat and get home. `progress` and `steps` may be arrays of any shape."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.numpy import where

from gnak_env.engine.board import BACKWARD_STEPS
from gnak_env.engine.state import LANE_LENGTH, NUM_PAWNS, NUM_SEATS, STORE
from gnak_env.jax.state import EACH_PAWN, EACH_SEAT, Table, from_seat, partner_of, pick
from gnak_env.rules import Rules

OWNER, PARTNER = 0, 2  # rows of a Board
LAST_PAWN = NUM_PAWNS - 1


class Board(NamedTuple):
    """The pawns, with the seats counted clockwise from the owner: the seat whose pawns are being moved."""

    pawns: Array  # [seat, pawn]
    entrant: Array  # [seat]


def board_for(game: Table, owner: Array) -> Board:
    return Board(from_seat(game.pawns, owner), from_seat(game.entrant, owner))


def with_board(game: Table, owner: Array, board: Board) -> Table:
    """The game once the board has changed, with each seat's pawns sorted again."""
    pawns = list(from_seat(board.pawns, -owner).T)
    for a, b in (0, 1), (2, 3), (0, 2), (1, 3), (1, 2):  # a sorting network
        pawns[a], pawns[b] = jnp.maximum(pawns[a], pawns[b]), jnp.minimum(pawns[a], pawns[b])
    return game._replace(pawns=jnp.stack(pawns, axis=1), entrant=from_seat(board.entrant, -owner))


def quarter(rules: Rules) -> int:
    """The squares from one entry to the next."""
    return rules.track_length // NUM_SEATS


def lane_end(rules: Rules) -> int:
    return rules.track_length + LANE_LENGTH


def on_track(rules: Rules, progress: Array) -> Array:
    return (progress > STORE) & (progress <= rules.track_length)


def in_lane(rules: Rules, progress: Array) -> Array:
    return progress > rules.track_length


def has_finished(rules: Rules, game: Table, seat: Array) -> Array:
    return in_lane(rules, pick(game.pawns[:, LAST_PAWN], seat))


def team_has_won(rules: Rules, game: Table, seat: Array) -> Array:
    return has_finished(rules, game, seat) & has_finished(rules, game, partner_of(seat))


def plays_for(rules: Rules, game: Table) -> Array:
    """Whose pawns the seat to move moves: its own until all four are home, then the partner's."""
    return where(has_finished(rules, game, game.to_move), partner_of(game.to_move), game.to_move)


def around(rules: Rules, squares: Array) -> Array:
    """Wrap a count that is at most one lap off into 1 to `track_length`."""
    length = rules.track_length
    return where(squares < 1, squares + length, where(squares > length, squares - length, squares))


def squares_of(rules: Rules, pawns: Array) -> Array:
    """For each pawn on the track, the progress that a pawn of the first seat would have on its square."""
    return around(rules, pawns + quarter(rules) * EACH_SEAT[:, None])


def steps_to_entrant(rules: Rules, entrant: Array, progress: Array, direction: int) -> Array:
    """How far the nearest entrant is from a pawn of the first seat, forward (1) or backward (-1). Else a whole lap."""
    entries = rules.gate_offset + quarter(rules) * EACH_SEAT
    return where(entrant, around(rules, (entries - progress[..., None]) * direction), rules.track_length).min(axis=-1)


def lane_limit(rules: Rules, board: Board, progress: Array) -> Array:
    """The furthest progress that a pawn can get to without meeting a pawn in its lane."""
    others = board.pawns[OWNER]
    return where(in_lane(rules, others) & (others > progress[..., None]), others - 1, lane_end(rules)).min(axis=-1)


def reach(rules: Rules, board: Board, progress: Array) -> Array:
    """The longest legal forward move of a pawn. Every shorter one is legal too."""
    along_track = steps_to_entrant(rules, board.entrant, progress, 1) - 1
    into_lane = lane_limit(rules, board, progress) - progress
    gets_to_gate = progress + along_track >= rules.track_length
    from_track = where(gets_to_gate, jnp.maximum(into_lane, along_track), along_track)
    return where(progress == STORE, 0, where(in_lane(rules, progress), into_lane, from_track))


def can_move_backward(rules: Rules, board: Board, progress: Array) -> Array:
    return on_track(rules, progress) & (steps_to_entrant(rules, board.entrant, progress, -1) > BACKWARD_STEPS)


def landing(rules: Rules, board: Board, progress: Array, steps: Array) -> Array:
    """Where a legal move ends: in the lane if it fits there, else on the track, for an extra lap if need be."""
    target = progress + steps
    fits_in_lane = in_lane(rules, target) & (target <= lane_limit(rules, board, progress))
    return where(fits_in_lane, target, around(rules, target))


def can_enter(board: Board) -> Array:
    return (board.pawns[OWNER, LAST_PAWN] == STORE) & ~board.entrant[OWNER]


def can_be_switched(rules: Rules, game: Table) -> Array:
    """For each pawn, whether an opponent's J can take it."""
    return on_track(rules, game.pawns) & ~(game.entrant[:, None] & (game.pawns == rules.gate_offset))


def line_up(rules: Rules) -> Array:
    """In a game with fewer pawns, the others start at the top of their lanes."""
    return np.tile(np.where(rules.pawns + EACH_PAWN < NUM_PAWNS, lane_end(rules) - EACH_PAWN, STORE), (NUM_SEATS, 1))


def _put(board: Board, seat: Array, pawn: Array, progress: Array) -> Board:
    return board._replace(pawns=where((seat == EACH_SEAT)[:, None] & (pawn == EACH_PAWN), progress, board.pawns))


def relocate(rules: Rules, board: Board, pawn: Array, target: Array) -> Board:
    """Put one of the owner's pawns elsewhere. An entrant that leaves is one no longer."""
    leaves_entry = (EACH_SEAT == OWNER) & (pick(board.pawns[OWNER], pawn) == rules.gate_offset)
    return _put(board, OWNER, pawn, target)._replace(entrant=board.entrant & ~leaves_entry)


def eat(rules: Rules, board: Board, is_hit: Array) -> Board:
    """Send the pawns that are hit on the track back to their stores, whoever owns them."""
    return board._replace(pawns=where(is_hit & on_track(rules, board.pawns), STORE, board.pawns))


def enter(rules: Rules, board: Board) -> Board:
    board = eat(rules, board, squares_of(rules, board.pawns) == rules.gate_offset)
    return _put(board, OWNER, LAST_PAWN, rules.gate_offset)._replace(entrant=board.entrant | (EACH_SEAT == OWNER))


def move(rules: Rules, board: Board, pawn: Array, steps: Array) -> Board:
    """A plain move, forward or backward. It eats only where it lands."""
    target = landing(rules, board, pick(board.pawns[OWNER], pawn), steps)
    return relocate(rules, eat(rules, board, squares_of(rules, board.pawns) == target), pawn, target)


def switch(rules: Rules, board: Board, pawn: Array, opponent: Array, opponent_pawn: Array) -> Board:
    source, target = pick(board.pawns[OWNER], pawn), pick(pick(squares_of(rules, board.pawns), opponent), opponent_pawn)
    board = relocate(rules, board, pawn, target)
    return _put(board, opponent, opponent_pawn, around(rules, source - opponent * quarter(rules)))
