"""A 7 or a J can be played in dozens of ways. A cheap guess picks the few that are worth a network's time."""

import numpy as np

from agents.encoding.progress import team_lead
from gnak_env.engine import Array, State, copy_record, inline_kernel, kernel
from gnak_env.engine.actions import ACTION_CARD
from gnak_env.engine.state import NUM_PAWNS, NUM_SEATS, team_of
from gnak_env.results import Turns


def shortlist(turns: Turns, most: int) -> Turns:
    """Keep so many turns for each card of a decision, and those tied with the last. It reuses the turns' arrays."""
    rows, actions, afterstates, first_actions = turns
    kept = _keep_promising(rows, actions, afterstates, most, np.empty(len(rows)))
    return Turns(rows[:kept], actions[:kept], afterstates[:kept], first_actions)


@kernel
def _keep_promising(rows: Array, actions: Array, afterstates: Array, most: int, promises: Array) -> int:
    """Of each run of turns with one card, moves the `most` best to the front. Returns how many turns are left."""
    kept = end = 0
    while end < len(rows):
        start, row, card = end, rows[end], ACTION_CARD[actions[end]]
        while end < len(rows) and rows[end] == row and ACTION_CARD[actions[end]] == card:
            end += 1
        for turn in range(start, end):
            promises[turn] = _promise(afterstates[turn]) if end - start > most else 0
        for turn in range(start, end):
            better = 0
            for other in range(start, end):
                better += promises[other] > promises[turn]
            if better < most:
                rows[kept], actions[kept] = row, actions[turn]
                if kept < turn:
                    copy_record(afterstates[kept], afterstates[turn])
                kept += 1
    return kept


@inline_kernel
def _promise(afterstate: State) -> float:
    """The team's lead. Most ways to share a 7 gain the same, and then steps count for more the further a pawn is."""
    squares = 0
    for seat in range(NUM_SEATS):
        for pawn in range(NUM_PAWNS):
            progress = afterstate.pawns[seat, pawn] + 0
            squares += (1 - 2 * team_of(seat)) * progress * progress
    return team_lead(afterstate, 0) + squares * 1e-4
