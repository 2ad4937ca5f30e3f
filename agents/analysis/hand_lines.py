"""The best way to play out a hand, if the other seats stood still.

Each pawn tries each set of the cards, and the cards are then shared out among the pawns. Pawns are not in one another's
way, and after each set only the best square is kept, so it is an estimate. Sets of cards are bits.
"""

from agents.analysis.card_reach import LONGEST, SHORTEST, least_share, least_share_home
from agents.analysis.progress import pawn_worth
from agents.analysis.scratch import scratch_numbers
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.actions import ENTRY_CARDS, is_entry_card
from gnak_env.engine.board import (
    BACKWARD_STEPS,
    around,
    can_be_switched,
    in_lane,
    lane_limit,
    on_track,
    plays_for,
    same_square,
)
from gnak_env.engine.cards import ranks_held
from gnak_env.engine.intrinsics import choose, count_bits, lowest_bit
from gnak_env.engine.seven import SEVEN_STEPS
from gnak_env.engine.state import JACK, MINUS_FOUR, NUM_PAWNS, SEVEN, SMALL_HAND, STORE, seat_after

_SETS = 2**SMALL_HAND  # of the cards that an afterstate's hand can have
_ENTRIES = (NUM_PAWNS + 1) * _SETS  # of a table by pawn and set
_NOWHERE, _IMPOSSIBLE = -1, -10_000
_LANE_STEP = 12  # squares that a step deeper into the lane is worth, since it leaves room for the others


@kernel
def best_line(game: State, seat: int, ends: Array) -> tuple[int, int]:
    """Write where each pawn ends. Returns the squares gained, and the cards that are left over."""
    cards, count, held = scratch_numbers(SMALL_HAND), 0, ranks_held(game, seat)
    while held:
        card, held = lowest_bit(held), held & held - 1
        for _ in range(min(game.hands[seat, card], SMALL_HAND - count)):
            cards[count], count = card, count + 1
    owner, sets, switch_to = plays_for(game, seat), 1 << count, _furthest_switch(game, seat)

    # A total is the most that the pawns so far gain with a set, times _SETS, plus the part that the last one takes.
    squares, totals, gains = scratch_numbers(_ENTRIES), scratch_numbers(_ENTRIES), scratch_numbers(_SETS)
    for used in range(sets):
        totals[used] = choose(used == 0, 0, _IMPOSSIBLE * _SETS)
    moving, movers, may_enter = scratch_numbers(NUM_PAWNS), 0, ranks_held(game, seat) & ENTRY_CARDS != 0
    for pawn in range(NUM_PAWNS):
        ends[pawn] = progress = game.pawns[owner, pawn]
        limit = lane_limit(game, owner, progress)
        if progress == limit or (progress == STORE and not may_enter):
            continue
        may_enter &= progress != STORE  # one pawn of the store stands for all
        own = squares[movers * _SETS :]
        _try_sets(game, owner, progress + 0, limit, switch_to, cards, sets, own, gains)
        for used in range(sets):
            best, part = totals[movers * _SETS + used] & -_SETS, used
            while part:
                total = (totals[movers * _SETS + (used ^ part)] & -_SETS) + gains[part] * _SETS + part
                best, part = choose(total > best, total, best), part - 1 & used
            totals[(movers + 1) * _SETS + used] = best
        moving[movers], movers = pawn, movers + 1

    # A playable card must be played, so cards are left over only once no pawn is on the track.
    most, played = _IMPOSSIBLE // 2, 0
    for used in range(sets - 1, -1, -1):
        gain = totals[movers * _SETS + used] // _SETS
        if gain > most and (used == sets - 1 or not _share_out(game, used, movers, moving, totals, squares, ends)):
            most, played = gain, used
    _share_out(game, played, movers, moving, totals, squares, ends)
    return totals[movers * _SETS + played] // _SETS, count - count_bits(played)


@inline_kernel
def _share_out(game: State, used: int, movers: int, moving: Array, totals: Array, squares: Array, ends: Array) -> bool:
    """Write where the pawns end with this set of cards. Returns whether any is on the track."""
    is_any_on_track = False
    for mover in range(movers - 1, -1, -1):
        part = totals[(mover + 1) * _SETS + used] & _SETS - 1
        ends[moving[mover]], used = squares[mover * _SETS + part], used ^ part
        is_any_on_track |= on_track(game, ends[moving[mover]])
    return is_any_on_track


@inline_kernel
def _try_sets(
    game: State, owner: int, start: int, limit: int, switch_to: int, cards: Array, sets: int, ends: Array, gains: Array
) -> None:
    """The best square that each set of cards takes the pawn to, and the gain."""
    least, least_home = least_share(game, owner, start), least_share_home(game, owner, start)
    ends[0] = start
    for used in range(1, sets):
        best, rest = _NOWHERE, used
        while rest:
            last, rest = lowest_bit(rest), rest & rest - 1
            end = _after_card(game, ends[used ^ 1 << last], cards[last], limit, switch_to, least, least_home)
            best = choose(end > best, end, best)
        ends[used] = best
        gains[used] = choose(best == _NOWHERE, _IMPOSSIBLE, _worth(game, best) - _worth(game, start))


@inline_kernel
def _after_card(game: State, progress: int, card: int, limit: int, switch_to: int, least: int, least_home: int) -> int:
    if progress <= STORE:
        return choose((progress == STORE) & is_entry_card(card), game.gate_offset, _NOWHERE)
    if in_lane(game, progress):
        steps = choose(card == SEVEN, (least <= limit - progress) * (limit - progress), SHORTEST[card])
        return choose((steps > 0) & (progress + steps <= limit), progress + steps, _NOWHERE)
    if card == JACK:
        return choose(switch_to == _NOWHERE, progress, switch_to)
    if card == MINUS_FOUR:
        return around(game, progress - BACKWARD_STEPS)
    room, short, long = limit - progress, SHORTEST[card], LONGEST[card]
    if card == SEVEN:
        gets_home = in_lane(game, limit) & (room >= least_home)
        short = choose(gets_home | (room >= least), min(room, SEVEN_STEPS), SEVEN_STEPS)
    steps = choose(long <= room, long, short)
    return choose(steps <= room, progress + steps, progress + long - game.track_length)


@inline_kernel
def _worth(game: State, progress: int) -> int:
    depth = choose(in_lane(game, progress), progress - game.track_length - 2, 0)
    return pawn_worth(game, progress) + _LANE_STEP * depth


@inline_kernel
def _furthest_switch(game: State, seat: int) -> int:
    owner, furthest = plays_for(game, seat), _NOWHERE
    if game.hands[seat, JACK]:
        for side in (1, 3):
            opponent = seat_after(seat, side)
            for theirs in game.pawns[opponent]:
                if can_be_switched(game, opponent, theirs):
                    furthest = max(furthest, same_square(game, opponent, theirs, owner))
    return furthest
