"""The position between two hands. No card is hidden there, so it has one value for the whole table.

The turn that ends a hand leads to it. That turn is scored and learned from even when it is forced, and `lambda_returns`
rests the targets of the whole hand on it, which keeps much of the next deal's luck out of them.
"""

import numpy as np

from agents.policies.shortlist import shortlist
from gnak_env.engine import Array, State, inline_kernel, kernel, layout
from gnak_env.engine.afterstates import WORTH_CHOOSING
from gnak_env.engine.state import NUM_SEATS, PLAYING, SPLITTING
from gnak_env.jit.intrinsics import copy_record
from gnak_env.results import Turns, list_turns


def choices_and_ends(observations: Array, keeps_ends: Array, turns_per_card: int = 0) -> tuple[Turns, Array]:
    """The turns of each real choice, and which of them end a hand. A row that `keeps_ends` has a forced end too."""
    turns = list_turns(observations, WORTH_CHOOSING)
    rows, actions, afterstates, first_actions = shortlist(turns, turns_per_card) if turns_per_card else turns
    # A split 7 takes several decisions, and only the first counts as the end, so that a hand ends once.
    ends, may_end = np.empty(len(rows), bool), keeps_ends & (observations[:, layout.PHASE] != SPLITTING)
    count = _keep_choices_and_ends(rows, actions, afterstates, may_end, ends)
    return Turns(rows[:count], actions[:count], afterstates[:count], first_actions), ends[:count]


@kernel
def _keep_choices_and_ends(rows: Array, actions: Array, afterstates: Array, may_end: Array, ends: Array) -> int:
    kept, last_row = 0, -1
    for turn in range(len(rows)):
        row = rows[turn]
        ends_hand = may_end[row] and _is_between_hands(afterstates[turn])
        if ends_hand or row == last_row or (turn + 1 < len(rows) and row == rows[turn + 1]):
            rows[kept], actions[kept], ends[kept] = row, actions[turn], ends_hand
            copy_record(afterstates[kept], afterstates[turn])
            kept += 1
        last_row = row
    return kept


@inline_kernel
def _is_between_hands(game: State) -> bool:
    cards = 0
    for seat in range(NUM_SEATS):
        cards += game.hand_size[seat]
    return game.phase == PLAYING and cards == 0
