"""The group `gifts`: the card that the mover gave, and the one that it received."""

from agents.encoding.card_gains import best_gain
from agents.encoding.card_reach import FULL_STEPS
from agents.encoding.groups.hand import NUM_GAINS, gain_bucket
from agents.encoding.lists import NUM_DISTANCES, FeatureGroup, add, distance_bucket, open_lists, rows_of
from agents.encoding.progress import needs_entry, way_home
from agents.encoding.side_by_side import anywhere, side_by_side
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.knowledge import knows_partners_card
from gnak_env.engine.state import EXCHANGING, JACK, NO_CARD, NUM_RANKS, partner_of
from gnak_env.jit.intrinsics import choose, look_up

GROUP = FeatureGroup(most_active=4)
GIFT_GAIN = GROUP.reserve(NUM_RANKS, NUM_GAINS)  # the card given, by what it can do for the partner
GIFT_FOR_STRANDED = GROUP.reserve(NUM_RANKS)  # given to a partner with no pawn on the track
GIFT_LEAVES = GROUP.reserve(2, NUM_DISTANCES)  # where it takes the partner's first pawn, by whether that is alone
RECEIVED = GROUP.reserve(NUM_RANKS)


@GROUP.encodes_tiles
@kernel
def _encode(tiles: Array, first: int, lists: Array) -> None:
    for tile in range(len(tiles)):
        game, features = side_by_side(tiles[tile]), open_lists(lists[rows_of(tile)], first)
        _encode_gifts(game, 0, features)


@inline_kernel
def _encode_gifts(game: State, seat: int, features: Array) -> None:
    partner, card, is_known, gain = partner_of(seat), game.gift[seat], knows_partners_card(game, seat), 0
    for rank in range(NUM_RANKS):
        if anywhere(is_known & (card == rank)):
            gain = choose(card == rank, best_gain(game, partner, rank), gain)
    add(features, GIFT_GAIN + card * NUM_GAINS + gain_bucket(gain), is_known)
    add(features, GIFT_FOR_STRANDED + card, is_known & needs_entry(game, partner))
    steps, count = way_home(game, partner)
    left = distance_bucket(steps - look_up(FULL_STEPS, (card,)))
    add(features, GIFT_LEAVES + (count == 1) * NUM_DISTANCES + left, is_known & (count > 0) & (card != JACK))
    has_received = (game.phase != EXCHANGING) & (game.gift[partner] != NO_CARD)
    add(features, RECEIVED + game.gift[partner], has_received & (game.hand_size[partner] > 0))
