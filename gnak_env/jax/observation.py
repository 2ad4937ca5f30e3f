"""What a seat may know, written as one vector. Seats and squares are counted from the observer."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.numpy import where

from gnak_env.engine.layout import observation_layout
from gnak_env.engine.state import CARDS_PER_ROUND, EXCHANGING, LANE_LENGTH, NUM_PAWNS, NUM_SEATS, OVER, STORE
from gnak_env.jax.board import PARTNER, around, on_track, plays_for, squares_of
from gnak_env.jax.cards import cards_in_deck, large_hands_left, one_card, shuffled, small_hands_left
from gnak_env.jax.seven import has_had_share
from gnak_env.jax.state import Table, from_seat, pick, seat_after
from gnak_env.rules import Rules


def observe(rules: Rules, game: Table, seat: Array) -> Array:
    pawns, gifts = from_seat(game.pawns, seat), one_card(from_seat(game.gift, seat))
    fields = {
        "pawns": pawns,
        "entrants": from_seat(game.entrant, seat),
        "stores": (pawns == STORE).sum(axis=1),
        "lanes": (pawns[:, :, None] == rules.track_length + 1 + np.arange(LANE_LENGTH)).any(axis=1),
        "hand": pick(game.hands, seat),
        "hand_sizes": from_seat(game.hand_size, seat),
        "given": gifts[0],
        "received": gifts[PARTNER] * (game.phase != EXCHANGING),
        "seen": game.seen,
        "played": from_seat(game.played, seat),
        "phase": game.phase,
        "to_move": where(game.phase == OVER, 0, seat_after(game.to_move, -seat)),
        "dealer": seat_after(game.dealer, -seat),
        "fours_left": small_hands_left(game),
        "fives_left": large_hands_left(game),
        "steps_left": game.steps_left,
        "shared": has_had_share(game, pick(game.pawns, plays_for(rules, game))),
        "track_length": rules.track_length,
        "gate_offset": rules.gate_offset,
        "idle_switch": rules.idle_switch,
        "track": _track(rules, pawns),
        "hands": from_seat(game.hands, seat),  # the layout has these two only with open hands
        "gifts": gifts,
    }
    return _joined(*(fields[name] for name in observation_layout(rules)))


def _track(rules: Rules, pawns: Array) -> Array:
    """For each square from the observer's entry on, 1 + the seat whose pawn is there, or else 0."""
    from_entry = around(rules, squares_of(rules, pawns) - rules.gate_offset + 1)
    from_entry = where(on_track(rules, pawns), from_entry, 0).astype(jnp.int8)
    squares, track = np.arange(1, rules.track_length + 1, dtype=np.int8), np.int8(0)
    for seat, pawn in np.ndindex(NUM_SEATS, NUM_PAWNS):
        track = where(from_entry[seat, pawn] == squares, np.int8(1 + seat), track)
    return track


def observe_all(rules: Rules, game: Table, seat: Array) -> Array:
    """The full state: the seat's observation, then every hand, gift and undealt card."""
    hidden = game.hands, one_card(game.gift), cards_in_deck(shuffled(game), game.dealt, CARDS_PER_ROUND)
    return _joined(observe(rules, game, seat), *(from_seat(block, seat) for block in hidden))


def _joined(*fields: Array) -> Array:
    return jnp.concatenate([jnp.asarray(field).astype(jnp.int8).ravel() for field in fields])
