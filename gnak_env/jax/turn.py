"""The course of a game: what an action does, and who decides next."""

import jax.numpy as jnp
from jax import Array
from jax.numpy import where

from gnak_env.engine.actions import (
    ACTION_CARD,
    ACTION_PAWN,
    ACTION_STEPS,
    DEAL,
    DISCARD,
    ENTER,
    GIVE,
    IDLE_SWITCH,
    MOVE,
    SHARE,
    SWITCH,
    SWITCH_TARGETS,
)
from gnak_env.engine.chance import FIRST_DEALER
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    DEALING,
    EXCHANGING,
    LARGE_HAND,
    NOBODY,
    NUM_PAWNS,
    NUM_SEATS,
    OVER,
    PLAYING,
    SMALL_HAND,
    SPLITTING,
)
from gnak_env.jax.board import board_for, enter, line_up, move, plays_for, switch, team_has_won, with_board
from gnak_env.jax.cards import (
    announce_hand,
    deal_cards,
    deliver_gifts,
    forget_hand,
    forget_round,
    give,
    large_hands_left,
    lay_down,
    shuffled,
    small_hands_left,
)
from gnak_env.jax.chance import draw_below
from gnak_env.jax.seven import play_share
from gnak_env.jax.state import BLANK, Table, choose, pick, seat_after, typed
from gnak_env.rules import Rules


def start(rules: Rules, seed: Array) -> Table:
    dealer = draw_below(seed, FIRST_DEALER, NUM_SEATS)
    return typed(BLANK._replace(seed=seed, pawns=line_up(rules), dealer=dealer, to_move=dealer))


def step(rules: Rules, game: Table, action: Array) -> Table:
    """Take a legal action, and go on to the next decision."""
    game = _pass_turn(rules, apply_action(rules, shuffled(game), action))
    return typed(game._replace(decisions=game.decisions + 1))


def apply_action(rules: Rules, game: Table, action: Array) -> Table:
    """The part of a step that the mover can foresee. The turn does not pass, and no card is revealed."""
    card = _look_up(ACTION_CARD, action)
    after = choose((action >= DISCARD) & (game.phase == PLAYING), lay_down(game, card, action == DISCARD), game)
    after = choose(action >= MOVE, _move_pawns(rules, after, action), after)
    after = choose((action >= GIVE) & (action < DISCARD), give(game, card), after)
    return choose(action < GIVE, announce_hand(after, where(action == DEAL, SMALL_HAND, LARGE_HAND)), after)


def _look_up(table: Array, action: Array) -> Array:
    return jnp.asarray(table, jnp.int32)[action]


def _move_pawns(rules: Rules, game: Table, action: Array) -> Table:
    seat, owner = game.to_move, plays_for(rules, game)
    board, pawn, steps = board_for(game, owner), _look_up(ACTION_PAWN, action), _look_up(ACTION_STEPS, action)
    side, opponent_pawn = divmod((action - SWITCH) % SWITCH_TARGETS, NUM_PAWNS)
    opponent = seat_after(seat - owner, 1 + 2 * side)
    is_share = (action >= SHARE) & (action < SWITCH)

    after = choose(action < IDLE_SWITCH, switch(rules, board, pawn, opponent, opponent_pawn), board)
    game, after = choose(is_share, play_share(rules, game, board, pawn, steps), (game, after))
    after = choose(action < SHARE, enter(rules, board), after)
    after = choose(action < ENTER, move(rules, board, pawn, steps), after)

    game = with_board(game, owner, after)._replace(phase=where(game.steps_left > 0, SPLITTING, PLAYING))
    return choose(team_has_won(rules, game, seat), game._replace(phase=OVER, winner=seat & 1), game)


def _pass_turn(rules: Rules, game: Table) -> Table:
    playing = game._replace(to_move=_next_with_cards(game))
    playing = choose(playing.to_move == NOBODY, _end_hand(rules, game), playing)
    after = choose(game.phase == PLAYING, playing, choose(game.phase == EXCHANGING, _pass_exchange(game), game))
    is_announced = (after.phase == DEALING) & (after.hand_size[0] > 0)
    after = choose(is_announced, _begin_exchange(rules, after), after)
    return after._replace(to_move=where(after.phase == OVER, NOBODY, after.to_move))


def _pass_exchange(game: Table) -> Table:
    """The dealer gives last."""
    game = choose(game.to_move == game.dealer, deliver_gifts(game)._replace(phase=PLAYING), game)
    return game._replace(to_move=seat_after(game.to_move, 1))


def _next_with_cards(game: Table) -> Array:
    nearest = NOBODY
    for places in range(NUM_SEATS, 0, -1):
        seat = seat_after(game.to_move, places)
        nearest = where(pick(game.hand_size, seat) > 0, seat, nearest)
    return nearest


def _end_hand(rules: Rules, game: Table) -> Table:
    ends_round = game.dealt == CARDS_PER_ROUND
    next_round = forget_round(game)._replace(round=game.round + 1, dealer=seat_after(game.dealer, -1))
    is_cut_off = ends_round & (next_round.round == rules.max_rounds)
    return choose(is_cut_off, game._replace(phase=OVER), _begin_hand(choose(ends_round, next_round, game)))


def _begin_hand(game: Table) -> Table:
    """The dealer has a choice only while both sizes of hand are left."""
    game = forget_hand(game)._replace(phase=DEALING, to_move=game.dealer)
    has_large, has_small = large_hands_left(game) > 0, small_hands_left(game) > 0
    return choose(has_large & has_small, game, announce_hand(game, where(has_large, LARGE_HAND, SMALL_HAND)))


def _begin_exchange(rules: Rules, game: Table) -> Table:
    phase = where(rules.exchange, EXCHANGING, PLAYING)
    return deal_cards(game)._replace(phase=phase, to_move=seat_after(game.dealer, 1))
