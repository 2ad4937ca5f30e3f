"""From an observation back to a game: what the seat knows, and a guess at the rest.

Whatever is built here starts from an observation, so it cannot depend on a hidden card.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.numpy import where

from gnak_env.engine.layout import observation_layout
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    EXCHANGING,
    LARGE_HAND,
    NO_CARD,
    NOBODY,
    NUM_SEATS,
    NUM_SUITS,
    OVER,
    SMALL_HAND,
    STORE,
)
from gnak_env.jax.board import PARTNER, plays_for, team_has_won
from gnak_env.jax.cards import cards_between, one_card
from gnak_env.jax.chance import game_seed
from gnak_env.jax.state import (
    BLANK,
    EACH_RANK,
    EACH_SEAT,
    NOT_IN_DECK,
    Table,
    from_seat,
    partner_of,
    pick,
    seat_after,
    typed,
)
from gnak_env.rules import Rules


def recall(rules: Rules, observation: Array, seat: Array) -> Table:
    """What the observer, placed at `seat`, knows. Hidden hands have a size but no cards."""
    view = {name: observation[field.slice].reshape(field.shape) for name, field in observation_layout(rules).items()}
    is_observer, is_partner = (EACH_SEAT == 0)[:, None], (EACH_SEAT == PARTNER)[:, None]
    hands = view.get("hands", is_observer * view["hand"])
    gifts = view.get("gifts", is_observer * view["given"] + is_partner * view["received"])
    game = typed(
        BLANK._replace(
            phase=view["phase"],
            to_move=where(view["phase"] == OVER, NOBODY, seat_after(seat, view["to_move"])),
            dealer=seat_after(seat, view["dealer"]),
            dealt=CARDS_PER_ROUND - view["fours_left"] * SMALL_HAND - view["fives_left"] * LARGE_HAND,
            pawns=from_seat(view["pawns"], -seat),
            entrant=from_seat(view["entrants"], -seat),
            hand_size=from_seat(view["hand_sizes"], -seat),
            gift=from_seat(_marked_card(gifts), -seat),
            steps_left=view["steps_left"],
            seen=view["seen"],
            hands=from_seat(hands, -seat),
            played=from_seat(view["played"], -seat),
        )
    )
    shared = where(view["shared"], pick(game.pawns, plays_for(rules, game)), STORE)
    winner = where(team_has_won(rules, game, 0), 0, where(team_has_won(rules, game, 1), 1, NOBODY))
    return typed(game._replace(shared=shared, winner=winner))


def _marked_card(cards: Array) -> Array:
    return where(cards, EACH_RANK, NO_CARD).max(axis=-1)


def guess_hidden_cards(game: Table, seat: Array, key: Array) -> Table:
    """Deal at random all that a recalled game leaves open: hands, gifts, the deck and the later rounds."""
    for_seed, for_cards, for_gifts = jax.random.split(key, 3)
    is_exchanging, has_given = game.phase == EXCHANGING, pick(game.gift, seat) != NO_CARD

    # The partner holds the seat's gift until it has played a card of that rank.
    gift = (partner_of(seat) == EACH_SEAT)[:, None] * one_card(pick(game.gift, seat))
    hands = game.hands + gift * (~is_exchanging & (game.hands + game.played == 0))
    unseen = NUM_SUITS - game.seen - hands.sum(axis=0) - is_exchanging * one_card(game.gift).sum(axis=0)

    # The unseen cards, in a random order, go to the deck, then to the hands, then to the gifts that lie face down.
    order, in_deck = _random_order(unseen, for_cards), NUM_SEATS * (CARDS_PER_ROUND - game.dealt)
    places = where(
        order < in_deck, CARDS_PER_ROUND * (order % NUM_SEATS) + game.dealt + order // NUM_SEATS, NOT_IN_DECK
    )
    has_had_turn = seat_after(EACH_SEAT, -game.dealer - 1) < seat_after(game.to_move, -game.dealer - 1)
    wanted = jnp.append(game.hand_size - hands.sum(axis=1), is_exchanging & has_had_turn & (game.gift == NO_CARD))
    ends = in_deck + wanted.cumsum()
    drawn = cards_between(order, ends - wanted, ends)
    hands, face_down = hands + drawn[:NUM_SEATS], _marked_card(drawn[NUM_SEATS:])

    # After the exchange, an opponent's gift is one of the cards that the other opponent holds or has played.
    delivered = jax.random.categorical(for_gifts, jnp.log(jnp.roll(hands + game.played, 2, axis=0).astype(jnp.float32)))
    gifts = where(game.gift != NO_CARD, game.gift, where(has_given & ~is_exchanging, delivered, face_down))
    return typed(game._replace(seed=game_seed(for_seed), hands=hands, gift=gifts, places=places, is_shuffled=True))


def _random_order(counts: Array, key: Array) -> Array:
    """By suit and rank, each card's place in a random order in which these cards come before all the others."""
    is_counted = np.arange(NUM_SUITS)[:, None] < counts
    priority = where(is_counted, jax.random.uniform(key, is_counted.shape, jnp.float32), 1)
    return priority.ravel().argsort().argsort().reshape(is_counted.shape)
