"""Whole turns: the results that a decision can lead to, with each 7 played to its end."""

from gnak_env.engine import (
    Array,
    State,
    apply_action,
    copy_record,
    count_legal,
    find_legal_actions,
    inline_kernel,
    kernel,
    nth_legal,
    scratch_copy,
)
from gnak_env.engine.actions import SHARE, SWITCH
from gnak_env.engine.state import NUM_PAWNS, NUM_SEATS, OVER, SPLITTING

MAX_TURNS = 512
"""Room for the turns of one decision. A 7 has 120 splits among four pawns, and their order seldom matters."""


@kernel
def list_turns(game: State, results: Array, first_actions: Array) -> int:
    """Write each distinct result with the action that begins it, and return their number.

    If a turn wins the game, it is the only one listed.
    """
    count = sevens_start = 0
    for index in range(count_legal(game)):
        action = nth_legal(game, index)
        before = count
        if SHARE <= action < SWITCH:
            count = _list_sevens(game, action, results, sevens_start, count)
        elif count < MAX_TURNS:
            copy_record(results[count], game)
            apply_action(results[count], action)
            count = sevens_start = count + 1
        for turn in range(before, count):
            first_actions[turn] = action
            if results[turn].phase == OVER:
                copy_record(results[0], results[turn])
                first_actions[0] = action
                return 1
    return count


@kernel
def _list_sevens(game: State, share: int, results: Array, start: int, count: int) -> int:
    """Add the new results of the 7s that go on with this share, and return the new count."""
    result = scratch_copy(game)
    apply_action(result, share)
    if result.phase != SPLITTING:
        for turn in range(start, count):
            if _same_board(results[turn], result):
                return count
        if count == MAX_TURNS:
            return count
        copy_record(results[count], result)
        return count + 1
    find_legal_actions(result)
    for index in range(count_legal(result)):
        count = _list_sevens(result, nth_legal(result, index), results, start, count)
    return count


@inline_kernel
def _same_board(first: State, second: State) -> bool:
    same = True
    for seat in range(NUM_SEATS):
        same &= first.entrant[seat] == second.entrant[seat]
        for pawn in range(NUM_PAWNS):
            same &= first.pawns[seat, pawn] == second.pawns[seat, pawn]
    return same
