"""How far each team has come, counted in squares."""

import numpy as np

from gnak_env.engine import STATE, Array, State, inline_kernel, kernel, recall
from gnak_env.engine.board import can_enter, in_lane, lane_limit, on_track, plays_for
from gnak_env.engine.state import NUM_PAWNS, STORE, partner_of, seat_after

ENTERED_BONUS = 20  # an entry card is rare, and a player with no pawn in play discards whole hands
HOME_BONUS = 25  # a pawn at home can be neither eaten nor sent on an extra lap


@inline_kernel
def pawn_worth(game: State, progress: int) -> int:
    return progress + ENTERED_BONUS * (progress != STORE) + HOME_BONUS * in_lane(game, progress)


@inline_kernel
def seat_worth(game: State, seat: int) -> int:
    worth = 0
    for pawn in range(NUM_PAWNS):
        worth += pawn_worth(game, game.pawns[seat, pawn])
    return worth


@kernel
def team_lead(game: State, seat: int) -> int:
    """The worth of the pawns of the seat's team, less that of the opponents'."""
    ours = seat_worth(game, seat) + seat_worth(game, partner_of(seat))
    return ours - seat_worth(game, seat_after(seat, 1)) - seat_worth(game, seat_after(seat, -1))


@kernel
def needs_entry(game: State, seat: int) -> bool:
    """Whether the seat has a pawn to enter and none on the track."""
    owner = plays_for(game, seat)
    return can_enter(game, owner) & (first_pawn(game, owner)[1] == 0)


@inline_kernel
def first_pawn(game: State, owner: int) -> tuple[int, int]:
    """The progress of the owner's leading track pawn, and the number of its track pawns."""
    first = count = 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        first, count = max(first, progress * on_track(game, progress)), count + on_track(game, progress)
    return first, count


@inline_kernel
def way_home(game: State, seat: int) -> tuple[int, int]:
    """The steps that take the first pawn that the seat moves to the top of its lane, and the pawns on the track."""
    owner = plays_for(game, seat)
    first, count = first_pawn(game, owner)
    return lane_limit(game, owner, STORE) - first, count


@inline_kernel
def shares_pawns(game: State, seat: int) -> bool:
    """Whether the seat and its partner move the same pawns, since one of them has finished."""
    return plays_for(game, seat) == plays_for(game, partner_of(seat))


def leads(observations: Array) -> Array:
    """The observer's `team_lead` in each of the environment's observations."""
    out = np.empty(len(observations), np.float32)
    _write_leads(observations, np.empty(1, STATE), out)
    return out


@kernel
def _write_leads(observations: Array, scratch: Array, out: Array) -> None:
    for row in range(len(observations)):
        recall(observations[row], 0, scratch[0])
        out[row] = team_lead(scratch[0], 0)
