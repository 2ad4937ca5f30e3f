"""What may happen next, as far as one seat can tell: the odds of hidden cards."""

import numpy as np

from gnak_env.engine import Array, State, count_unseen, inline_kernel, partner_holds_gift
from gnak_env.engine.actions import DISTANCE_CARDS, DISTANCES
from gnak_env.engine.board import (
    BACKWARD_STEPS,
    around,
    can_enter,
    in_lane,
    is_entrant,
    lane_limit,
    on_track,
    plays_for,
    same_square,
    steps_to_entrant,
)
from gnak_env.engine.intrinsics import choose, count_bits, lowest_bit
from gnak_env.engine.seven import SEVEN_STEPS
from gnak_env.engine.state import (
    ACE,
    CARDS_PER_ROUND,
    KING,
    LANE_LENGTH,
    LARGE_HAND,
    MINUS_FOUR,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SUITS,
    SEVEN,
    SMALL_HAND,
    STORE,
    partner_of,
)

LONGEST_MOVE = int(DISTANCES.max())
ENTRY_CARDS = 1 << ACE | 1 << KING
DECK_SIZE = NUM_RANKS * NUM_SUITS

# Sets of ranks are bits. These are the ranks that take a pawn exactly so many steps forward.
RANKS_FOR_STEPS = np.zeros(LONGEST_MOVE + 1, np.int64)
RANKS_FOR_STEPS[DISTANCES[DISTANCES > 0]] = 1 << DISTANCE_CARDS[DISTANCES > 0]
RANKS_FOR_STEPS[1 : SEVEN_STEPS + 1] |= 1 << SEVEN

# Each rank's shortest and longest forward move with one pawn, or 0 if it has none.
_STEPS = [np.flatnonzero((RANKS_FOR_STEPS >> card) & 1) for card in range(NUM_RANKS)]
SHORTEST = np.array([steps.min() if len(steps) else 0 for steps in _STEPS])
LONGEST = np.array([steps.max(initial=0) for steps in _STEPS])


def _chances_to_hold() -> Array:
    """The chance that a hand has a wanted card, by cards unseen, wanted cards among them, and hand size."""
    unseen, wanted, drawn = np.ogrid[: DECK_SIZE + 1, : DECK_SIZE + 1, :LARGE_HAND]
    misses = np.clip(1 - wanted / np.maximum(unseen - drawn, 1), 0, 1).cumprod(axis=2)
    return np.asarray(np.pad(1 - misses, ((0, 0), (0, 0), (1, 0))), np.float32)


_CHANCE = _chances_to_hold()


@inline_kernel
def count_cards(game: State, seat: int, unseen: Array) -> int:
    """Write how many of each rank the seat cannot place, and return their sum."""
    total = 0
    for card in range(NUM_RANKS):
        unseen[card] = max(count_unseen(game, seat, card), 0)
        total += unseen[card]
    return total


@inline_kernel
def chance_to_hold(game: State, seat: int, holder: int, ranks: int, unseen: Array, total: int) -> float:
    """The chance, as `seat` sees it, that `holder` has one of the ranks among its cards in hand."""
    size = game.hand_size[holder] + 0
    if holder == seat:
        for card in range(NUM_RANKS):
            if game.hands[seat, card] and (ranks >> card) & 1:
                return 1.0
        return 0.0
    if holder == partner_of(seat) and partner_holds_gift(game, seat):
        if (ranks >> game.gift[seat]) & 1:
            return 1.0
        size = max(size - 1, 0)
    return _chance(ranks, unseen, total, size)


@inline_kernel
def chance_in_next_hand(game: State, ranks: int, unseen: Array, total: int) -> float:
    """The chance that a seat's next hand has one of the ranks. After a round's last hand the deck is full again."""
    if game.dealt < CARDS_PER_ROUND:
        return _chance(ranks, unseen, total, SMALL_HAND)
    return _CHANCE[DECK_SIZE, NUM_SUITS * count_bits(ranks), SMALL_HAND]


@inline_kernel
def _chance(ranks: int, unseen: Array, total: int, size: int) -> float:
    wanted = 0
    while ranks:
        wanted += unseen[lowest_bit(ranks)]
        ranks &= ranks - 1
    return _CHANCE[total, wanted, size]


@inline_kernel
def ranks_that_eat(game: State, attacker: int, victim: int, progress: int) -> int:
    """The ranks with which the attacker could eat the victim's pawn on the track, in one move and no extra lap."""
    owner = plays_for(game, attacker)
    square = same_square(game, victim, progress, owner)
    ranks = choose((square == game.gate_offset) & can_enter(game, owner), ENTRY_CARDS, 0)
    clear_behind = min(steps_to_entrant(game, owner, square, -1), LONGEST_MOVE)
    for pawn in range(NUM_PAWNS):
        hunter = game.pawns[owner, pawn]
        steps = square - hunter
        ranks |= RANKS_FOR_STEPS[choose((hunter != STORE) & (steps > 0) & (steps <= clear_behind), steps, 0)]
        ranks |= (on_track(game, hunter) & (around(game, -steps) == BACKWARD_STEPS)) << MINUS_FOUR
    return choose(is_entrant(game, victim, progress), 0, ranks)


@inline_kernel
def ranks_that_get_home(game: State, owner: int, progress: int) -> int:
    """The ranks that take a track pawn into its lane, in one move."""
    longest = min(lane_limit(game, owner, progress) - progress, LONGEST_MOVE)
    ranks = 0
    for steps in range(game.track_length + 1 - progress, longest + 1):
        ranks |= RANKS_FOR_STEPS[steps]
    if ranks and longest < least_share_home(game, owner, progress):
        ranks &= ~(1 << SEVEN)
    return ranks


@inline_kernel
def least_share(game: State, owner: int, progress: int) -> int:
    """The fewest steps of a 7 that a pawn must take, because the owner's other pawns cannot."""
    return max(SEVEN_STEPS - _spare_steps(game, owner, progress), 1)


@inline_kernel
def least_share_home(game: State, owner: int, progress: int) -> int:
    """The same for a share that ends in the lane. The owner's last pawn leaves the rest to the partner's."""
    is_last = in_lane(game, game.pawns[owner, NUM_PAWNS - 2])
    return max(least_share(game, owner, progress) - is_last * _spare_steps(game, partner_of(owner), STORE), 1)


@inline_kernel
def _spare_steps(game: State, owner: int, but: int) -> int:
    """How many steps of a 7 the owner's pawns can take, but for one. Entrants in their way are left out."""
    spare = 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        room = choose(in_lane(game, progress), game.track_length + LANE_LENGTH - pawn - progress, SEVEN_STEPS)
        spare += choose((progress == STORE) | (progress == but), 0, room)
    return spare
