"""Which actions the seat to move may take."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from gnak_env.engine.actions import DEAL, DISTANCE_CARDS, DISTANCES, GIVE
from gnak_env.engine.state import ACE, DEALING, EXCHANGING, JACK, KING, PLAYING, SEVEN, SPLITTING
from gnak_env.jax.board import (
    OWNER,
    Board,
    board_for,
    can_be_switched,
    can_enter,
    can_move_backward,
    on_track,
    plays_for,
    reach,
)
from gnak_env.jax.seven import playable_shares
from gnak_env.jax.state import Table, pick, seat_after
from gnak_env.rules import Rules


def legal_mask(rules: Rules, game: Table) -> Array:
    """A flag for each action. None is set once the game is over."""
    board, held = board_for(game, plays_for(rules, game)), pick(game.hands, game.to_move) > 0
    can_play = held & (game.phase == PLAYING)

    deals = jnp.full(GIVE - DEAL, game.phase == DEALING)
    gifts = held & (game.phase == EXCHANGING)
    moves = _moves(rules, board) & pick(can_play, DISTANCE_CARDS.astype(np.int32))
    entries = can_enter(board) & jnp.stack([can_play[ACE], can_play[KING]])
    shares = playable_shares(rules, game, board) & (can_play[SEVEN] | (game.phase == SPLITTING))
    switches = _switches(rules, game, board) & can_play[JACK]
    idle_switch = can_play[JACK] & ~switches.any() & rules.idle_switch
    plays = jnp.concatenate([kind.ravel() for kind in (moves, entries, shares, switches, idle_switch)])
    discard = (game.phase == PLAYING) & ~plays.any()
    return jnp.concatenate([deals, gifts, discard[None], plays])


def _moves(rules: Rules, board: Board) -> Array:
    """By pawn and distance."""
    pawns, steps = board.pawns[OWNER, :, None], DISTANCES.astype(np.int32)
    return jnp.where(steps > 0, reach(rules, board, pawns) >= steps, can_move_backward(rules, board, pawns))


def _switches(rules: Rules, game: Table, board: Board) -> Array:
    """By pawn and target: the next seat's pawns, then the previous seat's."""
    targets = [pick(can_be_switched(rules, game), seat_after(game.to_move, places)) for places in (1, -1)]
    return on_track(rules, board.pawns[OWNER, :, None]) & jnp.concatenate(targets)
