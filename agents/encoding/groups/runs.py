"""The group `runs`: each seat's cards, as far as they are known, against the way that its first pawn has to go."""

from agents.encoding.card_reach import FULL_STEPS
from agents.encoding.lists import MOST_OVERSHOT, NUM_DISTANCES, FeatureGroup, add, open_list
from agents.encoding.progress import first_pawn, needs_entry, shares_pawns, way_home
from gnak_env.engine import Array, State, inline_kernel, kernel, scratch_copy
from gnak_env.engine.board import can_enter, on_track, plays_for
from gnak_env.engine.cards import ranks_held
from gnak_env.engine.knowledge import knows_partners_card
from gnak_env.engine.state import (
    ACE,
    EXCHANGING,
    JACK,
    KING,
    LARGE_HAND,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    SMALL_HAND,
    STORE,
    partner_of,
)
from gnak_env.jit.intrinsics import choose, count_bits, lowest_bit, scratch_numbers

NUM_KINDS = 3  # a seat's first pawn is one of several, alone, or alone and moved by both partners
NUM_SITUATIONS = 24  # see _situation
FAR = 48  # squares
NUM_STRETCHES = 34  # of three squares
_MOST_SETS = 16

GROUP = FeatureGroup(most_active=2 * NUM_SEATS + NUM_PAWNS + 1 + 5 * SMALL_HAND + 2 * _MOST_SETS, is_narrow=True)
RUNNER = GROUP.reserve(NUM_SEATS, NUM_KINDS, LARGE_HAND + 1, FAR)
NOT_ENTERED = GROUP.reserve(NUM_SEATS, LARGE_HAND + 1, 2, 2, 2)  # by cards played, and what they say of entry cards
GIFT_SITUATION = GROUP.reserve(2, NUM_RANKS, NUM_SITUATIONS)  # these are by whether it is the exchange
GIFT_PAWN = GROUP.reserve(2, NUM_RANKS, FAR + 1)
CARD_SITUATION = GROUP.reserve(2, NUM_RANKS, NUM_SITUATIONS)
CARD_PAWN = GROUP.reserve(2, NUM_RANKS, NUM_STRETCHES)
CARD_PAIR = GROUP.reserve(2, NUM_RANKS, NUM_RANKS)
LEFT_AFTER = GROUP.reserve(2, NUM_KINDS, SMALL_HAND + 1, 2, NUM_DISTANCES)  # so many cards, and the gift or not


@GROUP.encodes
@kernel
def _encode(afterstates: Array, first: int, lists: Array) -> None:
    for row in range(len(afterstates)):
        game, features = scratch_copy(afterstates[row]), open_list(lists[row], first)
        for seat in range(NUM_SEATS):
            _encode_seat(game, seat, features)
        if knows_partners_card(game, 0):
            _encode_gift(game, features)
        if ranks_held(game, 0):
            _encode_cards(game, features)
            _encode_remainders(game, features)


@inline_kernel
def _runner(game: State, seat: int) -> tuple[int, int]:
    """The steps that the seat's first pawn has to go, and its kind. With no pawn they are many."""
    steps, count = way_home(game, seat)
    return choose(count > 0, steps, 3 * NUM_STRETCHES - 1), (count == 1) * (1 + shares_pawns(game, seat))


@inline_kernel
def _situation(game: State, seat: int) -> int:
    """From its pawns on the track, its store, its entrant, and whether both partners move its pawns."""
    owner = plays_for(game, seat)
    is_shared, has_store = shares_pawns(game, seat), game.pawns[owner, NUM_PAWNS - 1] == STORE
    return ((min(first_pawn(game, owner)[1], 2) * 2 + has_store) * 2 + game.entrant[owner]) * 2 + is_shared


@inline_kernel
def _encode_seat(game: State, seat: int, features: Array) -> None:
    steps, kind = _runner(game, seat)
    runner = (seat * NUM_KINDS + kind) * (LARGE_HAND + 1) + game.hand_size[seat]
    add(features, RUNNER + runner * FAR + steps, steps < FAR)
    played = 0
    for card in range(NUM_RANKS):
        played += game.played[seat, card]
    row = (seat * (LARGE_HAND + 1) + min(played, LARGE_HAND)) * 2 + can_enter(game, plays_for(game, seat))
    row = (row * 2 + (game.played[seat, ACE] + game.played[seat, KING] > 0)) * 2 + needs_entry(game, seat)
    add(features, NOT_ENTERED + row, (seat > 0) & (game.hand_size[seat] > 0))


@inline_kernel
def _encode_gift(game: State, features: Array) -> None:
    owner, row = plays_for(game, partner_of(0)), (game.phase == EXCHANGING) * NUM_RANKS + game.gift[0]
    add(features, GIFT_SITUATION + row * NUM_SITUATIONS + _situation(game, partner_of(0)), 1)
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        add(features, GIFT_PAWN + row * (FAR + 1) + (game.track_length - progress) // 2, on_track(game, progress))


@inline_kernel
def _encode_cards(game: State, features: Array) -> None:
    situation, stretch, ranks = _situation(game, 0), _runner(game, 0)[0] // 3, ranks_held(game, 0)
    while ranks:
        card, ranks = lowest_bit(ranks), ranks & ranks - 1
        row = (game.phase == EXCHANGING) * NUM_RANKS + card
        add(features, CARD_SITUATION + row * NUM_SITUATIONS + situation, game.hands[0, card])
        add(features, CARD_PAWN + row * NUM_STRETCHES + stretch, game.hands[0, card])
        others = ranks | (game.hands[0, card] > 1) << card
        while others:
            add(features, CARD_PAIR + row * NUM_RANKS + lowest_bit(others), 1)
            others &= others - 1


@inline_kernel
def _encode_remainders(game: State, features: Array) -> None:
    """Where cards that are still unknown will help, what each set of the known ones leaves for them to do."""
    steps, kind = _runner(game, 0)
    is_exchange, is_shared = game.phase == EXCHANGING, kind == NUM_KINDS - 1
    if not (is_exchange or is_shared) or steps == 3 * NUM_STRETCHES - 1:
        return
    left, count = scratch_numbers(_MOST_SETS), 1
    left[0] = steps + MOST_OVERSHOT
    for card in range(NUM_RANKS):
        for _ in range(game.hands[0, card] * (card != JACK)):
            for used in range(count * (count < _MOST_SETS)):
                left[count + used] = left[used] - FULL_STEPS[card]
            count = min(2 * count, _MOST_SETS)
    for with_gift in range(1 + (is_shared and knows_partners_card(game, 0) and game.gift[0] != JACK)):
        for used in range(count):
            rest = left[used] - (FULL_STEPS[game.gift[0]] if with_gift else 0)
            row = ((is_exchange * NUM_KINDS + kind) * (SMALL_HAND + 1) + count_bits(used)) * 2 + with_gift
            add(features, LEFT_AFTER + row * NUM_DISTANCES + rest, (rest >= 0) & (rest < NUM_DISTANCES))
