"""The group `gaps`: for each pawn that can be eaten, how far behind it each other seat's nearest pawn is."""

from agents.analysis.progress import pawn_worth
from agents.analysis.side_by_side import anywhere, side_by_side
from agents.network.feature_lists import SQUARES, FeatureGroup, add, open_lists
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.board import can_be_switched, plays_for, same_square
from gnak_env.engine.intrinsics import choose
from gnak_env.engine.lanes import SIDE_BY_SIDE
from gnak_env.engine.state import NUM_PAWNS, NUM_SEATS, seat_after

OUT_OF_REACH = 29  # squares: more than two cards
MOST_CARDS = 2  # that are told apart

GROUP = FeatureGroup(most_active=NUM_SEATS * NUM_PAWNS * (NUM_SEATS - 1), is_narrow=True)
HUNTED = GROUP.block(NUM_SEATS, NUM_SEATS - 1, MOST_CARDS + 1, OUT_OF_REACH)  # the value is the pawn's worth


@GROUP.describes
@kernel
def _describe(afterstates: Array, first: int, lists: Array) -> None:
    for row in range(0, len(afterstates), SIDE_BY_SIDE):
        game, features = side_by_side(afterstates, row), open_lists(lists[row : row + SIDE_BY_SIDE], first)
        for victim in range(NUM_SEATS):
            for pawn in range(NUM_PAWNS):
                progress = game.pawns[victim, pawn]
                if anywhere(can_be_switched(game, victim, progress)):  # the same pawns can be eaten
                    _describe_hunters(game, victim, progress, features)


@inline_kernel
def _describe_hunters(game: State, victim: int, progress: int, features: Array) -> None:
    worth = can_be_switched(game, victim, progress) * pawn_worth(game, progress)
    for places in range(1, NUM_SEATS):
        attacker = seat_after(victim, places)
        owner, gap = plays_for(game, attacker), OUT_OF_REACH
        square = same_square(game, victim, progress, owner)
        for pawn in range(NUM_PAWNS):
            steps = square - game.pawns[owner, pawn]
            gap = choose((steps > 0) & (steps < square) & (steps < gap), steps, gap)
        row = (victim * (NUM_SEATS - 1) + places - 1) * (MOST_CARDS + 1) + min(game.hand_size[attacker], MOST_CARDS)
        add(features, HUNTED + row * OUT_OF_REACH + gap, (gap < OUT_OF_REACH) * worth * SQUARES)
