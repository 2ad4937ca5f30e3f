"""What a seat would have seen if another card of its hand, the *decoy*, had been the gift.

The cards that it holds after the exchange stay the same. So it seems to have been dealt the gift, and not the decoy.
"""

import numpy as np

from gnak_env import SEATS, Game
from gnak_env.engine import Array, layout
from gnak_env.engine.events import CARD, DEALS, GIVES, IS_DEALT, KIND, RECEIVES
from gnak_env.engine.state import NUM_RANKS, copy_of, partner_of
from gnak_env.game import game_at, past_of, states_of
from gnak_env.play.players import seat_to_move

HAND, GIVEN, RECEIVED, PLAYED = (
    slice(start, start + NUM_RANKS) for start in (layout.HAND, layout.GIVEN, layout.RECEIVED, layout.PLAYED)
)
_EACH_RANK = np.eye(NUM_RANKS, dtype=np.int8)


class Decoys:
    """A decoy is drawn by a hash of the hand and the card given. So it lasts through a hand, and ignores the gift."""

    def __init__(self, seed: int) -> None:
        self._keys = np.random.default_rng(seed).integers(2**40, size=(2, NUM_RANKS))

    def _among(self, held: Array, given: Array) -> Array:
        """All three count cards by rank, with a row for each hand."""
        up_to = held.cumsum(axis=1)
        drawn = (held @ self._keys[0] + given @ self._keys[1]) % 2**40 * up_to[:, -1] >> 40
        return _EACH_RANK[(up_to <= drawn[:, None]).sum(axis=1)]

    def in_observations(self, observations: Array) -> Array:
        retold, rows = observations.copy(), observations[:, RECEIVED].any(axis=1)
        told = observations[rows]
        retold[rows, RECEIVED] = self._among(told[:, HAND] + told[:, PLAYED], told[:, GIVEN])
        return retold

    def in_game(self, game: Game) -> Game:
        """For the seat to move, in all its hands so far."""
        seat, states = SEATS.index(seat_to_move(game)), copy_of(states_of(game))
        past = past_of(game).known_to(seat, copy_of(states))
        kinds, cards = past.log[: past.length, KIND], past.log[: past.length, CARD]
        if count := int((kinds == RECEIVES).sum()):
            hand_of = (kinds == DEALS).cumsum() - 1
            is_dealt, dealt = (kinds == IS_DEALT) & (hand_of < count), np.zeros((count, NUM_RANKS), np.int8)
            np.add.at(dealt, (hand_of[is_dealt], cards[is_dealt] - 1), 1)
            given = _EACH_RANK[cards[(kinds == GIVES) & (cards > 0)][:count] - 1]
            gifts = _EACH_RANK[cards[kinds == RECEIVES] - 1]
            decoys = self._among(dealt - given + gifts, given)
            cards[is_dealt], cards[kinds == RECEIVES] = _as_events(dealt + gifts - decoys), _as_events(decoys)
            if game.observe(SEATS[seat])[RECEIVED].any():
                states["gift"][0, partner_of(seat)] = decoys[-1].argmax()
        return game_at(states, game.rules, past._replace(states=copy_of(states)), kind=type(game))


def with_decoy(events: Array, retold: Array) -> Array:
    """The events of decisions whose observations are `retold`."""
    events, (rows, places) = events.copy(), np.nonzero(events[:, :, KIND] == RECEIVES)
    events[rows, places, CARD] = _as_events(retold[rows, RECEIVED])
    return events


def before_giving(observations: Array, events: Array, retold: Array) -> tuple[Array, Array]:
    """What seats saw as they gave, made to fit the `retold` observations of their next decisions."""
    observations, events = observations.copy(), events.copy()
    observations[:, HAND] = dealt = retold[:, HAND] + retold[:, GIVEN] - retold[:, RECEIVED]
    events[events[:, :, KIND] == IS_DEALT, CARD] = _as_events(dealt)
    return observations, events


def _as_events(hands: Array) -> Array:
    """The field `card` of an event for each card, hand by hand and in the order of the ranks."""
    return np.tile(np.arange(1, NUM_RANKS + 1), len(hands)).repeat(hands.ravel())
