"""The board: how pawns enter, move, block, eat and get home.

Each function that only reads the game must have no branch, since it also runs on 32 games at once: see jit/vectors.py.
"""

import numpy as np

from gnak_env.engine.state import LANE_LENGTH, NUM_PAWNS, NUM_SEATS, STORE, Array, State, partner_of, seat_after
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import choose, compare_bytes, look_up, lowest_bit
from gnak_env.rules import MAX_GATE_OFFSET, MAX_TRACK_LENGTH, MIN_TRACK_LENGTH

BACKWARD_STEPS = 4
TRACK_LENGTHS = np.arange(MIN_TRACK_LENGTH, MAX_TRACK_LENGTH + 1, NUM_SEATS)


def _tabulate_steps_to_entrant() -> Array:
    """By board size, direction, the set of seats with an entrant, and MAX_GATE_OFFSET + squares past one's entry."""
    squares = np.arange(-MAX_GATE_OFFSET, MAX_TRACK_LENGTH + LANE_LENGTH)
    length, direction, entrants, square, places = np.ix_(
        TRACK_LENGTHS, np.array([1, -1]), np.arange(2**NUM_SEATS), squares, np.arange(NUM_SEATS)
    )
    steps = ((places * length // NUM_SEATS - square) * direction - 1) % length + 1
    return np.where(entrants >> places & 1, steps, length).min(axis=-1).astype(np.int8)


_STEPS_TO_ENTRANT = _tabulate_steps_to_entrant()


@inline_kernel
def quarter(game: State) -> int:
    """The squares from one entry to the next. A shift, since Python's rounding slows a division."""
    return game.track_length >> 2


@inline_kernel
def board_size(game: State) -> int:
    """The index of the track's length in TRACK_LENGTHS."""
    return quarter(game) - MIN_TRACK_LENGTH // NUM_SEATS


@inline_kernel
def on_track(game: State, progress: int) -> bool:
    return (progress > STORE) & (progress <= game.track_length)


@inline_kernel
def in_lane(game: State, progress: int) -> bool:
    return progress > game.track_length


@inline_kernel
def is_entrant(game: State, seat: int, progress: int) -> bool:
    return (game.entrant[seat] != 0) & (progress == game.gate_offset)


@inline_kernel
def has_finished(game: State, seat: int) -> bool:
    return in_lane(game, game.pawns[seat, NUM_PAWNS - 1])


@inline_kernel
def team_has_won(game: State, seat: int) -> bool:
    return has_finished(game, seat) & has_finished(game, partner_of(seat))


@inline_kernel
def plays_for(game: State, seat: int) -> int:
    """Whose pawns the seat moves: its own until all four are home, then the partner's."""
    return choose(has_finished(game, seat), partner_of(seat), seat)


@inline_kernel
def around(game: State, squares: int) -> int:
    """Wrap a count that is at most one lap off into 1 to `track_length`."""
    length = game.track_length
    return squares + choose(squares < 1, length, 0) - choose(squares > length, length, 0)


@inline_kernel
def same_square(game: State, seat: int, progress: int, other: int) -> int:
    """The progress that a pawn of `other` has on the track square where `seat` has `progress`."""
    return around(game, progress + (seat - other) * quarter(game))


@inline_kernel
def steps_to_entrant(game: State, seat: int, progress: int, direction: int) -> int:
    """How far the nearest entrant is, forward (1) or backward (-1). A whole lap if there is none."""
    entrants = 0
    for places in range(NUM_SEATS):
        entrants |= game.entrant[seat_after(seat, places)] << places
    past_entry = progress - game.gate_offset + MAX_GATE_OFFSET
    return look_up(_STEPS_TO_ENTRANT, (board_size(game), int(direction < 0), entrants, past_entry))


@inline_kernel
def lane_limit(game: State, seat: int, progress: int) -> int:
    """The furthest progress that a pawn can get to without meeting a pawn in its lane."""
    limit = game.track_length + LANE_LENGTH
    for pawn in range(NUM_PAWNS):
        other = game.pawns[seat, pawn]
        limit = choose(in_lane(game, other) & (other > progress), other - 1, limit)
    return limit


@inline_kernel
def reach(game: State, seat: int, progress: int) -> int:
    """The longest legal forward move of a pawn. Every shorter one is legal too."""
    return reach_within(game, seat, progress, lane_limit(game, seat, progress))


@inline_kernel
def reach_within(game: State, seat: int, progress: int, limit: int) -> int:
    """`reach`, given the pawn's `lane_limit`."""
    along_track, into_lane = steps_to_entrant(game, seat, progress, 1) - 1, limit - progress
    gets_to_gate = progress + along_track >= game.track_length
    from_track = choose(gets_to_gate & (into_lane > along_track), into_lane, along_track)
    return choose(progress == STORE, 0, choose(in_lane(game, progress), into_lane, from_track))


@inline_kernel
def can_move_backward(game: State, seat: int, progress: int) -> bool:
    return on_track(game, progress) & (steps_to_entrant(game, seat, progress, -1) > BACKWARD_STEPS)


@inline_kernel
def landing(game: State, seat: int, progress: int, steps: int) -> int:
    """Where a legal move ends: in the lane if it fits there, else on the track, for an extra lap if need be."""
    target = progress + steps
    fits_in_lane = in_lane(game, target) & (target <= lane_limit(game, seat, progress))
    return choose(fits_in_lane, target, around(game, target))


@inline_kernel
def can_enter(game: State, seat: int) -> bool:
    return (game.pawns[seat, NUM_PAWNS - 1] == STORE) & (game.entrant[seat] == 0)


@inline_kernel
def can_be_eaten(game: State, seat: int, progress: int) -> bool:
    return on_track(game, progress) & (is_entrant(game, seat, progress) == 0)


@inline_kernel
def can_be_switched(game: State, opponent: int, progress: int) -> bool:
    return can_be_eaten(game, opponent, progress)


@inline_kernel
def line_up(game: State) -> None:
    """In a game with fewer pawns, the others start at the top of their lanes."""
    for seat in range(NUM_SEATS):
        for pawn in range(game.pawns_home):
            game.pawns[seat, pawn] = game.track_length + LANE_LENGTH - pawn


@inline_kernel
def relocate(game: State, seat: int, source: int, target: int) -> None:
    """Put one pawn elsewhere and keep the seat's pawns sorted. An entrant that leaves is one no longer."""
    game.entrant[seat] &= source != game.gate_offset
    pawns = game.pawns[seat]
    first = choose(pawns[0] > source, pawns[0], pawns[1])  # of the three that stay
    second = choose(pawns[1] > source, pawns[1], pawns[2])
    third = choose(pawns[2] > source, pawns[2], pawns[3])
    pawns[0], pawns[1] = max(first, target), max(second, min(first, target))
    pawns[2], pawns[3] = max(third, min(second, target)), min(third, target)


@inline_kernel
def eat(game: State, seat: int, progress: int) -> None:
    """Send the pawn on a track square back to its store, whoever owns it."""
    victims = 0
    for victim in range(NUM_SEATS):
        there = compare_bytes(game.pawns, victim * NUM_PAWNS, NUM_PAWNS, same_square(game, seat, progress, victim))
        victims |= there << victim * NUM_PAWNS
    if victims:
        victim = lowest_bit(victims) // NUM_PAWNS
        relocate(game, victim, same_square(game, seat, progress, victim), STORE)


@kernel
def enter(game: State, seat: int) -> None:
    eat(game, seat, game.gate_offset)
    relocate(game, seat, STORE, game.gate_offset)
    game.entrant[seat] = 1


@inline_kernel
def move(game: State, seat: int, progress: int, steps: int) -> None:
    """A plain move, forward or backward. It eats only where it lands."""
    target = landing(game, seat, progress, steps)
    if on_track(game, target):
        eat(game, seat, target)
    relocate(game, seat, progress, target)


@kernel
def switch(game: State, seat: int, progress: int, opponent: int, opponent_progress: int) -> None:
    relocate(game, seat, progress, same_square(game, opponent, opponent_progress, seat))
    relocate(game, opponent, opponent_progress, same_square(game, seat, progress, opponent))
