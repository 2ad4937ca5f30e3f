"""Loops over observations that come from outside: checking them, and trying their moves."""

from gnak_env.engine.actions import count_legal, nth_legal
from gnak_env.engine.knowledge import recall, shows_open_hands
from gnak_env.engine.layout import (
    ALL_HANDS,
    DEALER,
    ENTRANTS,
    FIVES_LEFT,
    FOURS_LEFT,
    GATE_OFFSET,
    HAND,
    HAND_SIZES,
    OPEN_SIZE,
    PAWNS,
    PHASE,
    SEEN,
    SHARED,
    STEPS_LEFT,
    TO_MOVE,
    TRACK,
    TRACK_LENGTH,
)
from gnak_env.engine.observation import block_row, observe
from gnak_env.engine.state import (
    DEALING,
    EXCHANGING,
    LARGE_HAND,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    NUM_SUITS,
    OVER,
    SPLITTING,
    STORE,
    Array,
    partner_of,
)
from gnak_env.engine.turn import apply_action
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import choose, scratch_copy
from gnak_env.rules import MIN_TRACK_LENGTH


@kernel
def find_invalid_observation(observations: Array, high: Array, are_afterstates: bool, scratch: Array) -> int:
    """The first row that is not safe to recall as the view of a seat to move, or that has just moved. Else -1."""
    for row in range(len(observations)):
        if not _is_valid(observations[row], high, are_afterstates):
            return row
        if observations[row, PHASE] == SPLITTING:  # only a 7 that cannot be finished leaves no legal action
            recall(observations[row], 0, scratch[0])
            if count_legal(scratch[0]) == 0:
                return row
    return -1


@inline_kernel
def _is_valid(view: Array, high: Array, is_afterstate: bool) -> bool:
    valid = True
    for index in range(len(view)):
        valid &= (view[index] >= 0) & (view[index] <= high[index])
    for seat in range(NUM_SEATS):
        valid &= _pawns_are_possible(view, seat)
    held = 0
    for card in range(NUM_RANKS):
        held += view[HAND + card]
        valid &= view[HAND + card] + view[SEEN + card] <= NUM_SUITS
    phase = view[PHASE]
    is_open = shows_open_hands(view)
    if is_open:
        valid &= _hands_add_up(view, view[len(view) - OPEN_SIZE :])
    valid &= (is_open | (view[TRACK_LENGTH] == len(view) - TRACK)) & (view[GATE_OFFSET] > 0) & (view[TO_MOVE] == 0)
    valid &= (view[STEPS_LEFT] > 0) == (phase == SPLITTING)
    if is_afterstate:  # after the dealer's choice the hands have a size, but no cards yet
        return valid & (phase != SPLITTING) & (held == (0 if phase == DEALING else view[HAND_SIZES]))
    valid &= (phase != OVER) & (held == view[HAND_SIZES])
    if phase == DEALING:
        return valid & (view[FOURS_LEFT] > 0) & (view[FIVES_LEFT] > 0) & (held == 0)
    if phase == EXCHANGING:  # the seats up to the dealer have a card to give, and the others have room for one
        for places in range(1, NUM_SEATS):
            size = view[HAND_SIZES + places]
            valid &= size > 0 if places <= view[DEALER] else size < LARGE_HAND
    return valid & ((held > 0) | (phase == SPLITTING))


@inline_kernel
def _pawns_are_possible(view: Array, seat: int) -> bool:
    """They are in order, each on a square of its own, and an entrant is a pawn on the entry that has had no share."""
    owner = choose(view[PAWNS + NUM_PAWNS - 1] > view[TRACK_LENGTH], partner_of(0), 0)
    first, valid, has_entrant = PAWNS + seat * NUM_PAWNS, True, False
    for index in range(first, first + NUM_PAWNS - 1):
        valid &= (view[index] > view[index + 1]) | (view[index + 1] == STORE)
    for pawn in range(NUM_PAWNS):
        has_entrant |= (view[first + pawn] == view[GATE_OFFSET]) & ((seat != owner) | (view[SHARED + pawn] == 0))
    return valid & (has_entrant | (view[ENTRANTS + seat] == 0))


@kernel
def _hands_add_up(view: Array, shown: Array) -> bool:
    """Each open hand has as many cards as its size says. A hand that is announced has none yet."""
    valid = view[TRACK_LENGTH] >= MIN_TRACK_LENGTH
    for places in range(NUM_SEATS):
        held = 0
        for card in range(NUM_RANKS):
            held += shown[block_row(ALL_HANDS, places) + card]
        valid &= held == (0 if view[PHASE] == DEALING else view[HAND_SIZES + places])
    return valid


@kernel
def count_moves(observations: Array, scratch: Array) -> int:
    count = 0
    for row in range(len(observations)):
        recall(observations[row], 0, scratch[0])
        count += count_legal(scratch[0])
    return count


@kernel
def write_move_results(observations: Array, scratch: Array, rows: Array, actions: Array, results: Array) -> None:
    game, written = scratch[0], 0
    for row in range(len(observations)):
        recall(observations[row], 0, game)
        for index in range(count_legal(game)):
            rows[written], actions[written] = row, nth_legal(game, index)
            result = scratch_copy(game)
            apply_action(result, actions[written])
            observe(result, 0, results[written])
            written += 1
