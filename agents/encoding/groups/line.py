"""The group `line`: where the mover's pawns end if the rest of the hand is played out in its best order."""

from agents.encoding.hand_lines import best_line
from agents.encoding.lists import SQUARES, FeatureGroup, add, open_lists, rows_of
from agents.encoding.progress import shares_pawns
from agents.encoding.side_by_side import scratch_rows, side_by_side
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.board import in_lane, on_track, plays_for
from gnak_env.engine.cards import ranks_held
from gnak_env.engine.state import JACK, LANE_LENGTH, LARGE_HAND, NUM_PAWNS
from gnak_env.rules import MAX_TRACK_LENGTH

NUM_SQUARES = MAX_TRACK_LENGTH + LANE_LENGTH + 1  # counted back from the top of the lane
GAIN_STEP, NUM_GAINS, MOST_LOST = 6, 32, 72  # squares

GROUP = FeatureGroup(most_active=NUM_PAWNS + 4, is_narrow=True)
GAIN = GROUP.reserve(2, LARGE_HAND)  # by a J in hand, and the cards
GAIN_RANGE = GROUP.reserve(2, NUM_GAINS)  # by whether both partners move the pawns
ENDS = GROUP.reserve(2, NUM_SQUARES)  # by whether only one pawn is left on the track
HOMED_AND_ON_TRACK = GROUP.reserve(NUM_PAWNS + 1, NUM_PAWNS + 1)
LEFT_OVER = GROUP.reserve(LARGE_HAND)


@GROUP.encodes_tiles
@kernel
def _encode(tiles: Array, first: int, lists: Array) -> None:
    for tile in range(len(tiles)):
        game, features = side_by_side(tiles[tile]), open_lists(lists[rows_of(tile)], first)
        _encode_line(game, ranks_held(game, 0) != 0, features)


@inline_kernel
def _encode_line(game: State, has_cards: bool, features: Array) -> None:
    ends, owner = scratch_rows(1, NUM_PAWNS), plays_for(game, 0)
    gain, left_over = best_line(game, 0, ends)
    gain_range = min(max(gain + MOST_LOST, 0) // GAIN_STEP, NUM_GAINS - 1)
    add(features, GAIN + (game.hands[0, JACK] > 0) * LARGE_HAND + game.hand_size[0], gain * SQUARES)
    add(features, GAIN_RANGE + shares_pawns(game, 0) * NUM_GAINS + gain_range, has_cards)
    add(features, LEFT_OVER + left_over, left_over > 0)
    homed = count = 0
    for pawn in range(NUM_PAWNS):
        homed += in_lane(game, ends[0, pawn]) > in_lane(game, game.pawns[owner, pawn])
        count += on_track(game, ends[0, pawn])
    add(features, HOMED_AND_ON_TRACK + homed * (NUM_PAWNS + 1) + count, has_cards)
    for pawn in range(NUM_PAWNS):
        end = ends[0, pawn]
        is_news = on_track(game, end) | (end != game.pawns[owner, pawn])
        add(features, ENDS + (count == 1) * NUM_SQUARES + game.track_length + LANE_LENGTH - end, has_cards & is_news)
