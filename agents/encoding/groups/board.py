"""The group `board`: where the pawns stand, and how far the game has come. Seats are counted from the mover."""

from agents.encoding.lists import SQUARES, FeatureGroup, add, open_lists, rows_of
from agents.encoding.progress import seat_worth, team_lead
from agents.encoding.side_by_side import side_by_side
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.actions import LONGEST_MOVE
from gnak_env.engine.board import in_lane, lane_limit, on_track, steps_to_entrant
from gnak_env.engine.state import CARDS_PER_ROUND, LANE_LENGTH, LARGE_HAND, NUM_PAWNS, NUM_SEATS, STORE
from gnak_env.rules import MAX_TRACK_LENGTH, PHASES

NEAR_GATE = 20  # squares

# A pawn in its lane has no feature of its own, and one on the track has up to three.
GROUP = FeatureGroup(most_active=3 + NUM_SEATS * (4 + 3 * NUM_PAWNS))
LEAD = GROUP.reserve(1)
SEAT_WORTH = GROUP.reserve(NUM_SEATS)
STORE_AND_LANE = GROUP.reserve(NUM_SEATS, NUM_PAWNS + 1, 2**LANE_LENGTH)
STEPS_TO_GATE = GROUP.reserve(NUM_SEATS, MAX_TRACK_LENGTH)
APPROACH = GROUP.reserve(NUM_SEATS, LANE_LENGTH + 1, NEAR_GATE)  # by room in the lane and steps to the gate
ENTRANT = GROUP.reserve(NUM_SEATS)
BLOCKED = GROUP.reserve(NUM_SEATS, LONGEST_MOVE)  # by steps to the entrant ahead
ON_TRACK_AND_HAND = GROUP.reserve(NUM_SEATS, NUM_PAWNS + 1, LARGE_HAND + 1)
STAGE = GROUP.reserve(len(PHASES), CARDS_PER_ROUND + 1)
DEALER = GROUP.reserve(2, NUM_SEATS)  # of this round, or of the next after its last hand


@GROUP.encodes_tiles
@kernel
def _encode(tiles: Array, first: int, lists: Array) -> None:
    for tile in range(len(tiles)):
        game, features = side_by_side(tiles[tile]), open_lists(lists[rows_of(tile)], first)
        add(features, LEAD, team_lead(game, 0) * SQUARES)
        add(features, STAGE + game.phase * (CARDS_PER_ROUND + 1) + game.dealt, 1)
        add(features, DEALER + (game.dealt == CARDS_PER_ROUND) * NUM_SEATS + game.dealer, 1)
        for seat in range(NUM_SEATS):
            _encode_pawns(game, seat, features)


@inline_kernel
def _encode_pawns(game: State, seat: int, features: Array) -> None:
    length = game.track_length
    room = lane_limit(game, seat, STORE) - length
    lane = on_track_count = in_store = 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[seat, pawn]
        is_out, to_gate = on_track(game, progress), length - progress
        lane |= in_lane(game, progress) << progress - length - 1
        on_track_count, in_store = on_track_count + is_out, in_store + (progress == STORE)
        row = seat * (LANE_LENGTH + 1) + room
        add(features, APPROACH + row * NEAR_GATE + to_gate, is_out & (to_gate < NEAR_GATE))
        add(features, STEPS_TO_GATE + seat * MAX_TRACK_LENGTH + to_gate, is_out)
        blocked_at = steps_to_entrant(game, seat, progress, 1)
        add(features, BLOCKED + seat * LONGEST_MOVE + blocked_at - 1, is_out & (blocked_at <= LONGEST_MOVE))
    add(features, SEAT_WORTH + seat, seat_worth(game, seat) * SQUARES / NUM_PAWNS)
    add(features, STORE_AND_LANE + (seat * (NUM_PAWNS + 1) + in_store) * 2**LANE_LENGTH + lane, 1)
    add(features, ENTRANT + seat, game.entrant[seat])
    row = seat * (NUM_PAWNS + 1) + on_track_count
    add(features, ON_TRACK_AND_HAND + row * (LARGE_HAND + 1) + game.hand_size[seat], 1)
