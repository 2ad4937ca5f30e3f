"""The best way to play out a hand, if the other seats stood still.

Each pawn tries each set of the cards, and the cards are then shared out among the pawns. Pawns are not in one another's
way, and after each set only the best square is kept, so it is an estimate. Sets of cards are bits. It takes
games side by side.
"""

from agents.encoding.card_reach import LONGEST, SHORTEST, least_share, least_share_home
from agents.encoding.progress import pawn_worth
from agents.encoding.side_by_side import anywhere, scratch_rows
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
from gnak_env.engine.seven import SEVEN_STEPS
from gnak_env.engine.state import JACK, MINUS_FOUR, NUM_PAWNS, NUM_RANKS, SEVEN, SMALL_HAND, STORE, seat_after
from gnak_env.jit.intrinsics import choose, count_bits, look_up, lowest_bit

_SETS = 2**SMALL_HAND  # of the cards that an afterstate's hand can have
_NOWHERE, _IMPOSSIBLE = -1, -1000  # twice that, times _SETS, still fits in a slot
_LANE_STEP = 12  # squares that a step deeper into the lane is worth, since it leaves room for the others
_RANK, _SHORT, _LONG, _FACTS = range(4)  # of a card
_STAGES = NUM_PAWNS + 1


@kernel
def best_line(game: State, seat: int, ends: Array) -> tuple[int, int]:
    """Write where each pawn ends, in `ends[0]`. Returns the squares gained, and the cards that are left over."""
    cards, owner = scratch_rows(SMALL_HAND, _FACTS), plays_for(game, seat)
    count, sets = _list_cards(game, seat, cards), 1
    while anywhere(1 << count > sets):
        sets *= 2

    # A total is the most that the pawns so far gain with a set, times _SETS, plus the part that the last one takes.
    totals, are_out = scratch_rows(_STAGES, _SETS), scratch_rows(_STAGES, _SETS)  # whether it leaves any on the track
    squares, gains = scratch_rows(NUM_PAWNS, _SETS), scratch_rows(NUM_PAWNS, _SETS)
    for used in range(sets):
        totals[0, used], are_out[0, used] = choose(used == 0, 0, _IMPOSSIBLE * _SETS), 0
    may_enter, switch_to = ranks_held(game, seat) & ENTRY_CARDS != 0, _furthest_switch(game, seat)
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        moves = (progress != lane_limit(game, owner, progress)) & ((progress != STORE) | may_enter)
        may_enter &= progress != STORE  # one pawn of the store stands for all
        _try_sets(game, owner, pawn, moves, switch_to, cards, sets if anywhere(moves) else 1, squares, gains)
        for used in range(sets):
            best, is_out = totals[pawn, used] & -_SETS, are_out[pawn, used] | moves & on_track(game, progress)
            part = used if anywhere(moves) else 0
            while part:
                total = (totals[pawn, used ^ part] & -_SETS) + gains[pawn, part] * _SETS + part
                is_out = choose(total > best, are_out[pawn, used ^ part] | on_track(game, squares[pawn, part]), is_out)
                best, part = max(best, total), part - 1 & used
            totals[pawn + 1, used], are_out[pawn + 1, used] = best, is_out

    # A playable card must be played, so cards are left over only once no pawn is on the track.
    most, played = _IMPOSSIBLE // 2, 0
    for used in range(sets - 1, -1, -1):
        gain = totals[NUM_PAWNS, used] // _SETS
        is_better = (gain > most) & ((used == (1 << count) - 1) | (are_out[NUM_PAWNS, used] == 0))
        most, played = choose(is_better, gain, most), choose(is_better, used, played)
    gain, left_over = totals[NUM_PAWNS, played] // _SETS, count - count_bits(played)
    for pawn in range(NUM_PAWNS - 1, -1, -1):
        part = totals[pawn + 1, played] & _SETS - 1
        ends[0, pawn], played = squares[pawn, part], played ^ part
    return gain, left_over


@inline_kernel
def _list_cards(game: State, seat: int, cards: Array) -> int:
    """Returns their number. A place with no card has the rank NUM_RANKS."""
    for place in range(SMALL_HAND):
        rank = so_far = 0
        for card in range(NUM_RANKS):
            so_far += game.hands[seat, card]
            rank += so_far <= place
        cards[place, _RANK] = rank
        cards[place, _SHORT], cards[place, _LONG] = look_up(SHORTEST, (rank,)), look_up(LONGEST, (rank,))
    return min(so_far, SMALL_HAND)


@inline_kernel
def _try_sets(
    game: State, owner: int, pawn: int, moves: bool, switch_to: int, cards: Array, sets: int, ends: Array, gains: Array
) -> None:
    """The best square that each set of cards takes the pawn to, and the gain."""
    ends[pawn, 0] = start = game.pawns[owner, pawn]
    limit = lane_limit(game, owner, start)
    least, least_home = least_share(game, owner, start), least_share_home(game, owner, start)
    for used in range(1, sets):
        best, rest = _NOWHERE, used
        while rest:
            last, rest = lowest_bit(rest), rest & rest - 1
            end = _after_card(game, ends[pawn, used ^ 1 << last], cards, last, limit, switch_to, least, least_home)
            best = max(best, choose(moves & (cards[last, _RANK] < NUM_RANKS), end, _NOWHERE))
        ends[pawn, used] = best
        gains[pawn, used] = choose(best == _NOWHERE, _IMPOSSIBLE, _worth(game, best) - _worth(game, start))


@inline_kernel
def _after_card(
    game: State, progress: int, cards: Array, place: int, limit: int, switch_to: int, least: int, least_home: int
) -> int:
    card, short, long, room = cards[place, _RANK], cards[place, _SHORT], cards[place, _LONG], limit - progress
    from_store = choose((progress == STORE) & is_entry_card(card), game.gate_offset, _NOWHERE)

    steps = choose(card == SEVEN, (least <= room) * room, short)
    from_lane = choose((steps > 0) & (steps <= room), progress + steps, _NOWHERE)

    may_split = in_lane(game, limit) & (room >= least_home) | (room >= least)
    short = choose(card == SEVEN, choose(may_split, min(room, SEVEN_STEPS), SEVEN_STEPS), short)
    steps = choose(long <= room, long, short)
    from_track = choose(steps <= room, progress + steps, progress + long - game.track_length)
    from_track = choose(card == MINUS_FOUR, around(game, progress - BACKWARD_STEPS), from_track)
    from_track = choose(card == JACK, choose(switch_to == _NOWHERE, progress, switch_to), from_track)
    return choose(progress <= STORE, from_store, choose(in_lane(game, progress), from_lane, from_track))


@inline_kernel
def _worth(game: State, progress: int) -> int:
    depth = choose(in_lane(game, progress), progress - game.track_length - 2, 0)
    return pawn_worth(game, progress) + _LANE_STEP * depth


@inline_kernel
def _furthest_switch(game: State, seat: int) -> int:
    owner, furthest = plays_for(game, seat), _NOWHERE
    for side in range(2):
        opponent = seat_after(seat, 1 + 2 * side)
        for pawn in range(NUM_PAWNS):
            theirs = game.pawns[opponent, pawn]
            square = same_square(game, opponent, theirs, owner)
            furthest = max(furthest, choose(can_be_switched(game, opponent, theirs), square, _NOWHERE))
    return furthest
