"""Counts what each seat does, for shaped rewards and for a match's statistics."""

from typing import NamedTuple

import numpy as np

from gnak_env.engine import Array, State, apply_action, inline_kernel, kernel, scratch_copy, step, trace
from gnak_env.engine.actions import ACTION_STEPS, DISCARD, MOVE, SWITCH
from gnak_env.engine.board import in_lane, on_track
from gnak_env.engine.events import pawns_eaten
from gnak_env.engine.loops import is_random_seat_to_move, random_action
from gnak_env.engine.state import NUM_SEATS, STORE, team_of


class Tally(NamedTuple):
    """What each seat did in a step, in the order of SEATS. All but `lost` count for the seat that played."""

    ate: Array  # [games, 4] int32: pawns of the other team that it sent back
    lost: Array  # [games, 4] int32: its own pawns that were sent back, by either team
    entered: Array  # [games, 4] int32: pawns that it put on the track
    got_home: Array  # [games, 4] int32: pawns that it moved from the track into a lane
    lapped: Array  # [games, 4] int32: pawns that it moved past their gate, for an extra lap
    discarded: Array  # [games, 4] int32: hands that it laid down, having no move


NUM_COUNTS = len(Tally._fields) + 3  # the last three are for matches
ATE, LOST, ENTERED, GOT_HOME, LAPPED, DISCARDED, DECIDED, ATE_OWN, LOST_TO_OPPONENTS = range(NUM_COUNTS)
NO_ACTION = -1


def no_counts(games: int) -> Array:
    return np.zeros((games, NUM_SEATS, NUM_COUNTS), np.int32)


def by_name(counts: Array) -> dict[str, Array]:
    """The fields of a `Tally`, as new arrays."""
    return {name: counts[..., kind].copy() for kind, name in enumerate(Tally._fields)}


def count_steps(games: Array, actions: Array, random_seats: int, states: Array, counts: Array) -> None:
    """Add to `counts[game, seat, kind]` what these legal actions, and the random seats after them, are about to do."""
    _count_moves(games, actions, states, counts)
    if random_seats:  # apart, so that a match need not compile it
        count_replies(games, actions, random_seats, states, counts)


@kernel
def _count_moves(games: Array, actions: Array, states: Array, counts: Array) -> None:
    for row in range(len(games)):
        _count(states[games[row]], actions[row], counts[games[row]])


@kernel
def count_replies(games: Array, actions: Array, random_seats: int, states: Array, counts: Array) -> None:
    for row in range(len(games)):
        game = scratch_copy(states[games[row]])
        step(game, actions[row])
        while is_random_seat_to_move(game, random_seats):
            action = random_action(game)
            _count(game, action, counts[games[row]])
            step(game, action)


@kernel
def count_actions(states: Array, actions: Array, counts: Array) -> None:
    """Play one game on by these legal actions, and add what they do to `counts[seat, kind]`."""
    for action in actions:
        _count(states[0], action, counts)
        step(states[0], action)


@kernel
def add_to_tallies(states: Array, action: int, zeros: Array, tallies: Array, rows: Array) -> None:
    """Count an action in `tallies[viewer, seat, kind]`, the mover's from zero. A row is a viewer's for one kind."""
    if action != NO_ACTION:
        _count(states[0], action, zeros[0])
    for viewer in range(NUM_SEATS):
        for kind in range(DECIDED):
            for seat in range(NUM_SEATS):
                count = tallies[viewer, seat, kind] * (viewer != states[0].to_move) + zeros[0, seat, kind]
                tallies[viewer, seat, kind] = rows[viewer * DECIDED + kind, seat] = count


@inline_kernel
def _count(game: State, action: int, counts: Array) -> None:
    counts[game.to_move, DECIDED] += 1
    counts[game.to_move, DISCARDED] += action == DISCARD
    if MOVE <= action < SWITCH:
        _count_move(game, action, counts)


@kernel
def _count_move(game: State, action: int, counts: Array) -> None:
    mover = game.to_move
    owner, source, target = trace(game, action)
    counts[mover, ENTERED] += source == STORE
    counts[mover, GOT_HOME] += on_track(game, source) & in_lane(game, target)
    counts[mover, LAPPED] += (ACTION_STEPS[action] > 0) & (target < source)
    after = scratch_copy(game)
    apply_action(after, action)
    for seat in range(NUM_SEATS):
        eaten = pawns_eaten(game, after, seat, seat == owner and source == STORE)
        counts[seat, LOST] += eaten
        if team_of(seat) == team_of(mover):
            counts[mover, ATE_OWN] += eaten
        else:
            counts[mover, ATE] += eaten
            counts[seat, LOST_TO_OPPONENTS] += eaten
