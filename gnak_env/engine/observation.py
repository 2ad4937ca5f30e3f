"""What a seat may know, written as one vector. Seats and squares are counted from the observer."""

import numpy as np

from gnak_env.engine.board import TRACK_LENGTHS, board_size, plays_for
from gnak_env.engine.cards import large_hands_left, small_hands_left
from gnak_env.engine.layout import (
    ALL_GIFTS,
    ALL_HANDS,
    ALL_UNDEALT,
    DEALER,
    ENTRANTS,
    FIVES_LEFT,
    FOURS_LEFT,
    GATE_OFFSET,
    GIVEN,
    HAND,
    HAND_SIZES,
    HIDDEN_SIZE,
    IDLE_SWITCH_RULE,
    LANES,
    OPEN_SIZE,
    PAWNS,
    PHASE,
    PLAYED,
    RECEIVED,
    SEEN,
    SHARED,
    STEPS_LEFT,
    STORES,
    TO_MOVE,
    TRACK,
    TRACK_LENGTH,
)
from gnak_env.engine.seven import has_had_share
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    EXCHANGING,
    LANE_LENGTH,
    NO_CARD,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    OVER,
    SPLITTING,
    STORE,
    Array,
    State,
    partner_of,
    seat_after,
)
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import choose, compare_bytes, copy_bytes, count_bits
from gnak_env.rules import MAX_GATE_OFFSET, MAX_TRACK_LENGTH, MIN_TRACK_LENGTH


def _tabulate_entries() -> Array:
    """A pawn's entry and its value: by board size, gate offset, places after the observer, and progress."""
    offsets, progresses = np.arange(1, MAX_GATE_OFFSET + 1), np.arange(MAX_TRACK_LENGTH + LANE_LENGTH + 1)
    length, offset, places, progress = np.ix_(TRACK_LENGTHS, offsets, np.arange(NUM_SEATS), progresses)
    on_track = TRACK + (places * length // NUM_SEATS + progress - offset) % length
    in_lane = LANES + places * LANE_LENGTH + progress - length - 1
    entry = np.where(progress == STORE, STORES + places, np.where(progress > length, in_lane, on_track))
    return np.stack([entry, np.where(entry >= TRACK, 1 + places, 1)], axis=-1).astype(np.uint16)


_ENTRY_OF_PAWN = _tabulate_entries()


@inline_kernel
def _clear(out: Array, start: int, count: int) -> None:
    for index in range(count):
        out.flat[start + index] = 0


@kernel
def observe(game: State, seat: int, out: Array) -> None:
    # Two runs of fixed length, which overlap, clear a row of any length in a few wide writes.
    _clear(out, 0, TRACK + MIN_TRACK_LENGTH)
    _clear(out, TRACK + game.track_length - MIN_TRACK_LENGTH, MIN_TRACK_LENGTH)
    entries = _ENTRY_OF_PAWN[np.uint8(board_size(game)), np.uint8(game.gate_offset - 1)]
    for places in range(NUM_SEATS):
        _observe_seat(game, seat_after(seat, places), places, entries[places], out)

    copy_bytes(out, HAND, game.hands, seat * NUM_RANKS, NUM_RANKS)
    copy_bytes(out, SEEN, game.seen, 0, NUM_RANKS)
    given, received = game.gift[seat], game.gift[partner_of(seat)]
    out[GIVEN + max(given, 0)] = given != NO_CARD
    out[RECEIVED + max(received, 0)] = (received != NO_CARD) & (game.phase != EXCHANGING)

    out[PHASE] = game.phase
    out[TO_MOVE] = choose(game.phase == OVER, 0, seat_after(game.to_move, -seat))
    out[DEALER] = seat_after(game.dealer, -seat)
    out[FOURS_LEFT], out[FIVES_LEFT] = small_hands_left(game), large_hands_left(game)
    out[TRACK_LENGTH], out[GATE_OFFSET], out[IDLE_SWITCH_RULE] = game.track_length, game.gate_offset, game.idle_switch
    if game.phase == SPLITTING:
        out[STEPS_LEFT] = game.steps_left
        for pawn in range(NUM_PAWNS):
            out[SHARED + pawn] = has_had_share(game, game.pawns[plays_for(game, game.to_move), pawn])
    if game.open_hands:
        _show_hands(game, seat, out[TRACK + game.track_length :])


@kernel
def _show_hands(game: State, seat: int, out: Array) -> None:
    _clear(out, 0, OPEN_SIZE)
    for places in range(NUM_SEATS):
        other = seat_after(seat, places)
        copy_bytes(out, block_row(ALL_HANDS, places), game.hands, other * NUM_RANKS, NUM_RANKS)
        if game.gift[other] != NO_CARD:
            out[block_row(ALL_GIFTS, places) + game.gift[other]] = 1


@inline_kernel
def _observe_seat(game: State, seat: int, places: int, entries: Array, out: Array) -> None:
    """All that is public about a seat, which sits so many places after the observer."""
    copy_bytes(out, PAWNS + places * NUM_PAWNS, game.pawns, seat * NUM_PAWNS, NUM_PAWNS)
    copy_bytes(out, PLAYED + places * NUM_RANKS, game.played, seat * NUM_RANKS, NUM_RANKS)
    out[ENTRANTS + places] = game.entrant[seat]
    out[HAND_SIZES + places] = game.hand_size[seat]
    for pawn in range(NUM_PAWNS):
        progress = np.uint8(game.pawns[seat, pawn])
        out[entries[progress, 0]] = entries[progress, 1]
    out[STORES + places] = count_bits(compare_bytes(game.pawns, seat * NUM_PAWNS, NUM_PAWNS, STORE))


@kernel
def observe_all(game: State, seat: int, out: Array) -> None:
    """The full state: the seat's observation, then every hand, gift and undealt card."""
    observe(game, seat, out)
    hidden = out[len(out) - HIDDEN_SIZE :]
    _clear(hidden, 0, HIDDEN_SIZE)
    _show_hands(game, seat, hidden)
    for places in range(NUM_SEATS):
        other = seat_after(seat, places)
        for index in range(game.dealt, CARDS_PER_ROUND):
            hidden[block_row(ALL_UNDEALT, places) + game.deck[other, index]] += 1


@inline_kernel
def block_row(block: int, places: int) -> int:
    return (block * NUM_SEATS + places) * NUM_RANKS
