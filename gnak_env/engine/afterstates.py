"""Afterstates: the games that a whole turn can leave, with each 7 played to its end and the turn not yet passed."""

from gnak_env.engine.actions import SHARE, SWITCH, count_legal, nth_legal
from gnak_env.engine.compiler import inline_kernel, kernel
from gnak_env.engine.intrinsics import copy_record, scratch_copy
from gnak_env.engine.knowledge import recall
from gnak_env.engine.legal import find_legal_actions
from gnak_env.engine.observation import observe
from gnak_env.engine.state import NUM_PAWNS, NUM_SEATS, OVER, SPLITTING, Array, State
from gnak_env.engine.turn import apply_action

# Shares in another order often leave the same board, so one afterstate can have several first actions.
DISTINCT = 0  # each afterstate once, under the lowest action that begins it
WORTH_CHOOSING = 1  # the same, but a turn that wins is listed alone
BY_ACTION = 2  # each afterstate under every action that begins it


@kernel
def write_afterstates(
    observations: Array, row: int, count: int, listing: int, rows: Array, actions: Array, afterstates: Array
) -> tuple[int, int]:
    """Go on from this row and count until a row's turns do not fit, and return how far that got."""
    game = scratch_copy(afterstates[0])
    while row < len(observations):
        recall(observations[row], 0, game)
        end = _list_turns(game, listing, actions, afterstates, count)
        if end > len(afterstates):
            break
        for turn in range(count, end):
            rows[turn] = row
        row, count = row + 1, end
    return row, count


@inline_kernel
def _list_turns(game: State, listing: int, actions: Array, afterstates: Array, start: int) -> int:
    """Returns where the list ends, which is past the arrays' end if it does not fit."""
    count = compared_from = start
    for index in range(count_legal(game)):
        action, before = nth_legal(game, index), count
        if listing == BY_ACTION or not SHARE <= action < SWITCH:
            compared_from = count
        count = _add_turns(game, action, afterstates, compared_from, count)
        if count > len(afterstates):
            break
        for turn in range(before, count):
            actions[turn] = action
            if listing == WORTH_CHOOSING and afterstates[turn].phase == OVER:
                copy_record(afterstates[start], afterstates[turn])
                actions[start] = action
                return start + 1
        if action < SHARE:
            compared_from = count
    return count


@kernel
def _add_turns(game: State, action: int, afterstates: Array, compared_from: int, count: int) -> int:
    """Add the new afterstates of the turns that go on with this action, and return the new count."""
    if count >= len(afterstates):
        return len(afterstates) + 1
    result = afterstates[count]
    copy_record(result, game)
    apply_action(result, action)
    if result.phase != SPLITTING:
        for turn in range(compared_from, count):
            if _same_board(afterstates[turn], result):
                return count
        return count + 1
    split = scratch_copy(result)
    find_legal_actions(split)
    for index in range(count_legal(split)):
        count = _add_turns(split, nth_legal(split, index), afterstates, compared_from, count)
    return count


@inline_kernel
def _same_board(first: State, second: State) -> bool:
    same = True
    for seat in range(NUM_SEATS):
        same &= first.entrant[seat] == second.entrant[seat]
        for pawn in range(NUM_PAWNS):
            same &= first.pawns[seat, pawn] == second.pawns[seat, pawn]
    return same


@kernel
def observe_afterstates(afterstates: Array, observations: Array) -> None:
    for row in range(len(afterstates)):
        observe(afterstates[row], 0, observations[row])


@kernel
def recall_afterstates(observations: Array, afterstates: Array) -> None:
    for row in range(len(afterstates)):
        recall(observations[row], 0, afterstates[row])
