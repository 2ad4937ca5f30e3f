"""A game as Pgx shows it, and the compiled calls that lead from one such state to the next."""

import math
import os
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array
from jax.numpy import where
from pgx._src import struct

from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.state import NOBODY, OVER
from gnak_env.jax import turn
from gnak_env.jax.chance import game_seed
from gnak_env.jax.convert import game_of
from gnak_env.jax.knowledge import guess_hidden_cards, recall
from gnak_env.jax.legal import legal_mask
from gnak_env.jax.observation import observe
from gnak_env.jax.state import BLANK, EACH_SEAT, Table, choose, compiled, varying_with
from gnak_env.render.svg import DISPLAY_SIZE, render_svg
from gnak_env.rules import Rules

ENV_ID = "gnak_gnak"


@struct.dataclass
class State(pgx.State):
    """Pgx's fields, and the game behind them."""

    _table: Table
    _rules: Rules = struct.field(pytree_node=False)

    @property
    def env_id(self) -> str:
        return ENV_ID

    def to_svg(self, **pgx_style: object) -> str:
        """The project's own picture, which has one style. A batch is drawn as a grid."""
        fields = (np.reshape(field, (-1, *np.shape(blank))) for field, blank in zip(self._table, BLANK, strict=True))
        pictures = [render_svg(game_of(self._rules, Table(*each))) for each in zip(*fields, strict=True)]
        return _grid(pictures) if np.ndim(self.current_player) else pictures[0]

    def save_svg(self, filename: str | os.PathLike[str], **pgx_style: object) -> None:
        Path(filename).write_text(self.to_svg(), encoding="utf-8")


def _grid(pictures: list[str]) -> str:
    columns = math.ceil(math.sqrt(len(pictures)))
    width, height = columns * DISPLAY_SIZE, math.ceil(len(pictures) / columns) * DISPLAY_SIZE
    cells = "".join(
        f'<g transform="translate({cell % columns * DISPLAY_SIZE} {cell // columns * DISPLAY_SIZE})">{picture}</g>'
        for cell, picture in enumerate(pictures)
    )
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">{cells}</svg>'


def _rewards_for(winner: Array) -> Array:
    return where(winner == NOBODY, 0, where(winner == EACH_SEAT % 2, 1, -1)).astype(jnp.float32)


@compiled
def present(rules: Rules, game: Table) -> State:
    is_over, player = game.phase == OVER, jnp.maximum(game.to_move, 0)
    return State(
        current_player=player,
        observation=observe(rules, game, player),
        rewards=_rewards_for(game.winner),
        terminated=game.winner != NOBODY,
        truncated=is_over & (game.winner == NOBODY),
        legal_action_mask=legal_mask(rules, game) | is_over,  # as Pgx asks, so that a softmax has no 0 / 0
        _step_count=game.decisions,
        _table=game,
        _rules=rules,
    )


@compiled
def init(rules: Rules, key: Array) -> State:
    return varying_with(seed := game_seed(key), present(rules, turn.start(rules, seed)))


def has_ended(state: State) -> Array:
    """`auto_reset` leaves the flags set in a new game, but only a game that has ended has a mask that is all true."""
    return state.legal_action_mask.all(axis=-1)


def _is_over_and_is_played(state: State, action: Array) -> tuple[Array, Array]:
    is_over = state.terminated | state.truncated | has_ended(state)
    return is_over, ~is_over & (action < NUM_ACTIONS) & state.legal_action_mask[action]


@compiled
def play(state: State, action: Array) -> State:
    """The game after the action, if that can be played."""
    rules, game, (is_over, is_played) = state._rules, state._table, _is_over_and_is_played(state, action)
    after = present(rules, choose(is_played, turn.step(rules, game, action), game))
    return after.replace(_step_count=state._step_count + ~is_over)


@compiled
def settle(state: State, action: Array, after: State) -> State:
    """Whatever `after` says, a game that was over gives no reward, and an illegal action loses."""
    is_over, is_played = _is_over_and_is_played(state, action)
    forfeits, truncated = ~is_over & ~is_played, after.truncated | state.truncated
    terminated = after.terminated | state.terminated | forfeits | is_over & ~truncated
    return after.replace(
        rewards=where(forfeits, _rewards_for(1 - state.current_player % 2), where(is_over, 0, after.rewards)),
        terminated=terminated,
        truncated=truncated,
        legal_action_mask=after.legal_action_mask | terminated | truncated,
    )


@compiled
def from_observation(rules: Rules, observation: Array, key: Array) -> State:
    guess = guess_hidden_cards(recall(rules, observation, 0), 0, key)
    return varying_with(guess.hands, present(rules, guess))


@compiled
def resample(state: State, seat: Array, key: Array) -> State:
    rules, game = state._rules, state._table
    guess = guess_hidden_cards(recall(rules, observe(rules, game, seat), seat), seat, key)
    guess = present(rules, guess._replace(round=game.round, decisions=game.decisions))
    mask = guess.legal_action_mask | has_ended(state)  # every flag stays set after an illegal action
    state = state.replace(observation=guess.observation, legal_action_mask=mask, _table=guess._table)
    return varying_with(guess._table.hands, state)
