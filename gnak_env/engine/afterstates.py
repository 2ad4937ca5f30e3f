"""Afterstates: the games that a whole turn can leave, with each 7 played to its end and the turn not yet passed."""

from gnak_env.engine.actions import ACTION_PAWN, ACTION_STEPS, SHARE, SWITCH, count_legal, nth_legal
from gnak_env.engine.board import plays_for
from gnak_env.engine.knowledge import recall
from gnak_env.engine.legal import find_legal_actions
from gnak_env.engine.observation import observe
from gnak_env.engine.seven import could_have_gone_first
from gnak_env.engine.state import NUM_PAWNS, NUM_SEATS, OVER, SPLITTING, Array, State
from gnak_env.engine.turn import apply_action
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import copy_record, scratch_copy

# Shares in another order often leave the same board, so one afterstate can have several first actions.
DISTINCT = 0  # each afterstate once, under the lowest action that begins it
WORTH_CHOOSING = 1  # the same, but a turn that wins is listed alone
BY_ACTION = 2  # each afterstate under every action that begins it
CHOICES = 3  # as WORTH_CHOOSING, but a row with only one turn is left out


@kernel
def write_afterstates(
    observations: Array, row: int, count: int, listing: int,
    rows: Array, actions: Array, afterstates: Array, first_actions: Array,
) -> tuple[int, int]:  # fmt: skip
    """Go on from this row and count until a row's turns do not fit, and return how far that got."""
    game = scratch_copy(afterstates[0])
    while row < len(observations):
        recall(observations[row], 0, game)
        end = _list_turns(game, listing, actions, afterstates, count)
        if end > len(afterstates):
            break
        first_actions[row] = actions[count]
        end -= listing == CHOICES and end == count + 1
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
        count = _add_turns(game, action, listing == BY_ACTION, afterstates, compared_from, count)
        if count > len(afterstates):
            break
        for turn in range(before, count):
            actions[turn] = action
            if (listing == WORTH_CHOOSING or listing == CHOICES) and afterstates[turn].phase == OVER:
                copy_record(afterstates[start], afterstates[turn])
                actions[start] = action
                return start + 1
        if action < SHARE:
            compared_from = count
    return count


@kernel
def _add_turns(game: State, action: int, in_any_order: bool, afterstates: Array, compared_from: int, count: int) -> int:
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
    source, steps = _pawn_moved(game, action), ACTION_STEPS[action]
    for index in range(count_legal(split)):
        share = nth_legal(split, index)
        if in_any_order or not could_have_gone_first(split, _pawn_moved(split, share), source, steps):
            count = _add_turns(split, share, False, afterstates, compared_from, count)
    return count


@inline_kernel
def _pawn_moved(game: State, action: int) -> int:
    return game.pawns[plays_for(game, game.to_move), ACTION_PAWN[action]]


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
