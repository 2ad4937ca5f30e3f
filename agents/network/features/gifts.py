"""The group `gifts`: the card that the mover gave, and the one that it received."""

from agents.analysis.card_gains import best_gain
from agents.analysis.card_reach import LONGEST
from agents.analysis.progress import first_pawn, needs_entry
from agents.network.feature_lists import NUM_DISTANCES, FeatureGroup, add, add_distance, open_list
from agents.network.features.hand import NUM_GAINS, gain_bucket
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.board import (
    BACKWARD_STEPS,
    lane_limit,
    plays_for,
)
from gnak_env.engine.knowledge import knows_partners_card
from gnak_env.engine.state import (
    EXCHANGING,
    JACK,
    MINUS_FOUR,
    NO_CARD,
    NUM_RANKS,
    STORE,
    partner_of,
)

GROUP = FeatureGroup(most_active=4)
GIFT_GAIN = GROUP.block(NUM_RANKS, NUM_GAINS)  # the card given, by what it can do for the partner
GIFT_FOR_STRANDED = GROUP.block(NUM_RANKS)  # given to a partner with no pawn on the track
GIFT_LEAVES = GROUP.block(2, NUM_DISTANCES)  # where it takes the partner's first pawn, by whether that is alone
RECEIVED = GROUP.block(NUM_RANKS)


@GROUP.describes
@kernel
def _describe(afterstates: Array, first: int, lists: Array) -> None:
    for row in range(len(afterstates)):
        _describe_gifts(afterstates[row], 0, open_list(lists[row], first))


@inline_kernel
def _describe_gifts(game: State, seat: int, features: Array) -> None:
    partner, card = partner_of(seat), game.gift[seat]
    if knows_partners_card(game, seat):
        add(features, GIFT_GAIN + card * NUM_GAINS + gain_bucket(best_gain(game, partner, card)), 1)
        add(features, GIFT_FOR_STRANDED + card, needs_entry(game, partner))
        owner = plays_for(game, partner)
        first, count = first_pawn(game, owner)
        if count and card != JACK:
            steps = -BACKWARD_STEPS if card == MINUS_FOUR else LONGEST[card]
            left = lane_limit(game, owner, STORE) - first - steps
            add_distance(features, GIFT_LEAVES + (count == 1) * NUM_DISTANCES, left)
    if game.phase != EXCHANGING and game.gift[partner] != NO_CARD and game.hand_size[partner]:
        add(features, RECEIVED + game.gift[partner], 1)
