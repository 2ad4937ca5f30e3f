"""The one loop that plays a network on from given states. Each seat decides from its own view."""

import numpy as np

from agents.policies.afterstate import AfterstatePolicy, win_chance
from agents.policies.whole_turn import best_turns
from gnak_env.engine import Array, kernel, layout, observe, step
from gnak_env.engine.afterstates import WORTH_CHOOSING
from gnak_env.engine.state import DEALING, NOBODY, OVER, SPLITTING, team_of
from gnak_env.results import list_turns
from gnak_env.stopping import stop_if_cancelled

END_OF_HAND, NEXT_CHOICE = range(2)
"""Where a play-out stops: when the hand is over, or when the first mover next has a choice of turns."""

_GAMES_AT_ONCE = 512  # keeps the afterstates in the processor's cache


def play_out(policy: AfterstatePolicy, states: Array, actions: Array, chances: Array, until: int) -> None:
    """Take the actions and play on, which uses up the states.

    `chances` become the first mover's chances of winning, as the last seat to decide saw them. At the end of a hand
    that is free of the next deal's luck. Where no other decision comes, they stay as they were.
    """
    seats = states["to_move"].copy()
    length, is_open = (int(states[rule].max(initial=0)) for rule in ("track_length", "open_hands"))
    views = np.empty((_GAMES_AT_ONCE, layout.TRACK + length + layout.OPEN_SIZE * is_open), np.int8)
    for first in range(0, len(states), _GAMES_AT_ONCE):
        playing = np.arange(first, min(first + _GAMES_AT_ONCE, len(states)))
        moves = actions[playing]
        while len(playing := playing[: _step(states, playing, moves, seats, until == END_OF_HAND, chances, views)]):
            stop_if_cancelled()
            seen = views[: len(playing)]
            turns = list_turns(seen, WORTH_CHOOSING)
            logits = policy.logits(seen, turns)
            best = best_turns(turns.rows, logits)
            moves, for_mover = turns.actions[best], win_chance(logits[best])
            places = states["to_move"][playing] - seats[playing]
            chances[playing] = np.where(places % 2 == 0, for_mover, 1 - for_mover)
            if until == NEXT_CHOICE:
                goes_on = (places != 0) | (seen[:, layout.PHASE] == SPLITTING) | (np.bincount(turns.rows) == 1)
                playing, moves = playing[goes_on], moves[goes_on]


@kernel
def _step(
    states: Array, playing: Array, actions: Array, seats: Array, within_hand: bool, chances: Array, views: Array
) -> int:
    """Scores the games that end. Moves those that go on to the front of `playing`, and returns their number."""
    kept = 0
    for row in range(len(playing)):
        index = playing[row]
        game = states[index]
        dealt = game.dealt
        step(game, actions[row])
        if game.phase == OVER:
            chances[index] = 0.5 if game.winner == NOBODY else game.winner == team_of(seats[index])
        elif not within_hand or (game.phase != DEALING and game.dealt == dealt):
            observe(game, game.to_move, views[kept])
            playing[kept] = index
            kept += 1
    return kept
