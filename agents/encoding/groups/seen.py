"""The group `seen`: what the cards that are face up say about the rest."""

from agents.encoding.card_odds import chance_to_hold, count_among, unseen_cards
from agents.encoding.lists import FeatureGroup, add, open_lists, rows_of
from agents.encoding.side_by_side import side_by_side
from gnak_env.engine import Array, kernel
from gnak_env.engine.actions import ENTRY_CARDS
from gnak_env.engine.board import can_enter, plays_for
from gnak_env.engine.cards import ALL_RANKS
from gnak_env.engine.state import ACE, JACK, KING, MINUS_FOUR, NUM_RANKS, NUM_SEATS, SEVEN

WATCHED_CARDS = (ACE, KING, JACK, MINUS_FOUR, SEVEN)

GROUP = FeatureGroup(most_active=len(WATCHED_CARDS) + NUM_SEATS - 1)
UNSEEN_SHARE = GROUP.reserve(NUM_RANKS)
MAY_ENTER = GROUP.reserve(NUM_SEATS)


@GROUP.encodes_tiles
@kernel
def _encode(tiles: Array, first: int, lists: Array) -> None:
    for tile in range(len(tiles)):
        game, features = side_by_side(tiles[tile]), open_lists(lists[rows_of(tile)], first)
        unseen = unseen_cards(game, 0)
        total = count_among(unseen, ALL_RANKS)
        for card in WATCHED_CARDS:
            add(features, UNSEEN_SHARE + card, count_among(unseen, 1 << card) * NUM_RANKS / max(total, 1) - (total > 0))
        for seat in range(1, NUM_SEATS):
            has_card = chance_to_hold(game, 0, seat, ENTRY_CARDS, unseen)
            add(features, MAY_ENTER + seat, has_card * can_enter(game, plays_for(game, seat)))
