"""The cards: shuffling, dealing, the exchange, and playing or discarding."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.numpy import where

from gnak_env.engine.chance import DECK
from gnak_env.engine.state import CARDS_PER_ROUND, LARGE_HAND, NUM_RANKS, NUM_SEATS, NUM_SUITS, SMALL_HAND
from gnak_env.jax.chance import draw, draw_below
from gnak_env.jax.state import BLANK, EACH_RANK, EACH_SEAT, Table, pick

_EACH_CARD = np.arange(NUM_SUITS * NUM_RANKS, dtype=np.int8)


def shuffled(game: Table) -> Table:
    """The game with its deck laid out. Until a card is needed that is put off, since libraries reset on every step."""
    places = where(game.is_shuffled, game.places, _shuffle(game.seed, game.round))
    return game._replace(places=places, is_shuffled=True)


def _shuffle(seed: Array, round_: Array) -> Array:
    """Each card in turn takes a drawn place, and the earlier card that lay there goes to the end."""

    def make_room(places: Array, newcomer: tuple[Array, Array]) -> tuple[Array, None]:
        card, its_place = newcomer
        return where((card > _EACH_CARD) & (places == its_place), card, places), None

    drawn = draw_below(draw(draw(seed, DECK), round_), _EACH_CARD, _EACH_CARD + 1).astype(jnp.int8)
    # Unrolled in full, this is ten times slower on a CPU, where XLA then draws again for every place.
    places, _ = jax.lax.scan(make_room, drawn, (_EACH_CARD, drawn), unroll=NUM_RANKS)
    return places.reshape(NUM_SUITS, NUM_RANKS)


def cards_between(places: Array, starts: Array, ends: Array) -> Array:
    """For each seat, the cards whose places are in its range, counted by rank."""
    starts, ends = (bound.astype(jnp.int8)[:, None] for bound in (starts, ends))
    return sum(((starts <= suit) & (suit < ends)).astype(jnp.int8) for suit in places)


def cards_in_deck(game: Table, start: Array, end: Array) -> Array:
    """Each seat's cards of the round from `start` to `end`, counted by rank. The deck must be shuffled."""
    return cards_between(game.places, CARDS_PER_ROUND * EACH_SEAT + start, CARDS_PER_ROUND * EACH_SEAT + end)


def large_hands_left(game: Table) -> Array:
    """While only small hands have been dealt, the number of cards dealt is a multiple of that size."""
    return (game.dealt % SMALL_HAND == 0).astype(jnp.int32)


def small_hands_left(game: Table) -> Array:
    return (CARDS_PER_ROUND - game.dealt - large_hands_left(game) * LARGE_HAND) // SMALL_HAND


def announce_hand(game: Table, size: Array) -> Table:
    """The public half of a deal: its size."""
    return game._replace(dealt=game.dealt + size, hand_size=jnp.full(NUM_SEATS, size, jnp.int8))


def deal_cards(game: Table) -> Table:
    """The hidden half of a deal: the cards of the hand that was announced."""
    return game._replace(hands=cards_in_deck(game, game.dealt - game.hand_size, game.dealt))


def one_card(card: Array) -> Array:
    """The card, or each of several, counted by rank. NO_CARD counts for none."""
    return (card[..., None] == EACH_RANK).astype(jnp.int8)


def give(game: Table, card: Array) -> Table:
    """The card leaves the hand at once, and lies face down until all four have chosen."""
    gives = game.to_move == EACH_SEAT
    return game._replace(
        hands=game.hands - gives[:, None] * one_card(card),
        hand_size=game.hand_size - gives,
        gift=where(gives, card, game.gift),
    )


def deliver_gifts(game: Table) -> Table:
    return game._replace(hands=game.hands + one_card(jnp.roll(game.gift, 2)), hand_size=game.hand_size + 1)


def lay_down(game: Table, card: Array, whole_hand: Array) -> Table:
    """The seat to move lays down one card or, in a forced discard, all that it has."""
    plays, cards = game.to_move == EACH_SEAT, where(whole_hand, pick(game.hands, game.to_move), one_card(card))
    return game._replace(
        hands=game.hands - plays[:, None] * cards,
        hand_size=where(plays & whole_hand, 0, game.hand_size - plays),
        played=game.played + plays[:, None] * cards,
        seen=game.seen + cards,
    )


def forget_hand(game: Table) -> Table:
    return game._replace(gift=BLANK.gift, played=BLANK.played)


def forget_round(game: Table) -> Table:
    return game._replace(dealt=0, seen=BLANK.seen, is_shuffled=False)
