"""The group `gaps`: for each pawn that can be eaten, how far behind it each other seat's nearest pawn is."""

from agents.encoding.lists import SQUARES, FeatureGroup, add, open_lists, rows_of
from agents.encoding.progress import pawn_worth
from agents.encoding.side_by_side import anywhere, side_by_side
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.board import can_be_eaten, plays_for, same_square
from gnak_env.engine.state import NUM_PAWNS, NUM_SEATS, seat_after
from gnak_env.jit.intrinsics import choose

OUT_OF_REACH = 29  # squares: more than two cards
MOST_CARDS = 2  # that are told apart

GROUP = FeatureGroup(most_active=NUM_SEATS * NUM_PAWNS * (NUM_SEATS - 1), is_narrow=True)
HUNTED = GROUP.reserve(NUM_SEATS, NUM_SEATS - 1, MOST_CARDS + 1, OUT_OF_REACH)  # the value is the pawn's worth


@GROUP.encodes_tiles
@kernel
def _encode(tiles: Array, first: int, lists: Array) -> None:
    for tile in range(len(tiles)):
        game, features = side_by_side(tiles[tile]), open_lists(lists[rows_of(tile)], first)
        for victim in range(NUM_SEATS):
            for pawn in range(NUM_PAWNS):
                progress = game.pawns[victim, pawn]
                if anywhere(can_be_eaten(game, victim, progress)):
                    _encode_hunters(game, victim, progress, features)


@inline_kernel
def _encode_hunters(game: State, victim: int, progress: int, features: Array) -> None:
    worth = can_be_eaten(game, victim, progress) * pawn_worth(game, progress)
    for places in range(1, NUM_SEATS):
        attacker = seat_after(victim, places)
        owner, gap = plays_for(game, attacker), OUT_OF_REACH
        square = same_square(game, victim, progress, owner)
        for pawn in range(NUM_PAWNS):
            steps = square - game.pawns[owner, pawn]
            gap = choose((steps > 0) & (steps < square) & (steps < gap), steps, gap)
        row = (victim * (NUM_SEATS - 1) + places - 1) * (MOST_CARDS + 1) + min(game.hand_size[attacker], MOST_CARDS)
        add(features, HUNTED + row * OUT_OF_REACH + gap, (gap < OUT_OF_REACH) * worth * SQUARES)
