"""Counts what each seat does in a game, to show why a policy wins."""

from gnak_env.engine import Array, State, apply_action, inline_kernel, kernel, scratch_copy, trace
from gnak_env.engine.actions import ACTION_STEPS, DISCARD, MOVE, SWITCH
from gnak_env.engine.events import pawns_eaten
from gnak_env.engine.state import NUM_SEATS, STORE, team_of

EVENTS = ("decisions", "pawns_eaten", "pawns_lost", "own_pawns_eaten", "forced_discards", "extra_laps")
DECISIONS, PAWNS_EATEN, PAWNS_LOST, OWN_PAWNS_EATEN, FORCED_DISCARDS, EXTRA_LAPS = range(len(EVENTS))


@kernel
def tally(states: Array, games: Array, actions: Array, events: Array) -> None:
    """Add to `events[game, seat, event]` what these legal actions are about to do."""
    for row in range(len(games)):
        game, action, counts = states[games[row]], actions[row], events[games[row]]
        counts[game.to_move, DECISIONS] += 1
        counts[game.to_move, FORCED_DISCARDS] += action == DISCARD
        if MOVE <= action < SWITCH:
            _tally_move(game, action, counts)


@inline_kernel
def _tally_move(game: State, action: int, counts: Array) -> None:
    mover = game.to_move
    owner, source, target = trace(game, action)
    counts[mover, EXTRA_LAPS] += (ACTION_STEPS[action] > 0) & (target < source)
    after = scratch_copy(game)
    apply_action(after, action)
    for seat in range(NUM_SEATS):
        eaten = pawns_eaten(game, after, seat, seat == owner and source == STORE)
        if eaten and team_of(seat) == team_of(mover):
            counts[mover, OWN_PAWNS_EATEN] += eaten
        elif eaten:
            counts[mover, PAWNS_EATEN] += eaten
            counts[seat, PAWNS_LOST] += eaten
