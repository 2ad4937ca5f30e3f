"""The game as a Pgx environment."""

import os
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array
from jax.numpy import where
from pgx._src import struct

from gnak_env.checks import check_integer, shown
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import observation_size
from gnak_env.engine.state import NOBODY, NUM_SEATS, OVER
from gnak_env.game import Game
from gnak_env.jax import results, turn
from gnak_env.jax.chance import game_seed
from gnak_env.jax.convert import game_of, table_of
from gnak_env.jax.knowledge import guess_hidden_cards, recall
from gnak_env.jax.legal import legal_mask
from gnak_env.jax.observation import observe, observe_all
from gnak_env.jax.pgx_checks import admit_to_api_test
from gnak_env.jax.state import EACH_SEAT, Table, choose
from gnak_env.render.svg import render_svg
from gnak_env.rules import DEFAULT_RULES, ENV_VERSION, Rules, check_rules, seat_index

ENV_ID = "gnak_gnak"
USUAL_MOVES = 6  # room for each game of a batch, well above the mean
MOST_ENTRIES = 2**31 - 1

Seat: TypeAlias = "str | int | Array"

admit_to_api_test(ENV_ID)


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
        env = GnakGnak(self._rules)
        if not self.current_player.ndim:
            return render_svg(env.to_game(self))
        count = len(self.current_player)
        columns = int(np.ceil(np.sqrt(count)))
        cells = (
            f'<svg x="{row % columns}" y="{row // columns}" width="1" height="1">{each.to_svg()}</svg>'
            for row, each in enumerate(_unstacked(self))
        )
        box = f"0 0 {columns} {-(-count // columns)}"
        return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}">{"".join(cells)}</svg>'

    def save_svg(self, filename: str | os.PathLike[str], **pgx_style: object) -> None:
        with open(filename, "w", encoding="utf-8") as file:
            file.write(self.to_svg())


class GnakGnak(pgx.Env):
    """Gnak Gnak for four players, numbered as `SEATS`. See docs/jax.md."""

    id, version, num_players, num_actions = ENV_ID, f"v{ENV_VERSION}", NUM_SEATS, NUM_ACTIONS

    def __init__(self, rules: Rules = DEFAULT_RULES) -> None:
        self.rules = check_rules(rules)

    @property
    def observation_shape(self) -> tuple[int]:
        return (observation_size(self.rules),)

    def init(self, key: Array) -> State:
        """A new game. The key decides the first dealer and every deal."""
        return _init(self.rules, key)

    def step(self, state: State, action: Array, key: Array | None = None) -> State:
        """It needs no key. Pgx's own `step` would reward the partner of a seat that takes an illegal action."""
        return _step(self._checked(state), _check_action(action))

    def observe(self, state: State, player_id: "Seat | None" = None) -> Array:
        """What a seat may know: by default, the seat to move."""
        seat = state.current_player if player_id is None else _check_seat(player_id)
        return _observe(self.rules, self._checked(state)._table, seat)

    _init, _step, _observe = init, step, observe  # Pgx's abstract methods

    def full_state(self, state: State, seat: Seat = "prune") -> Array:
        """The seat's observation followed by all the hidden cards. It is for a critic, never for a policy."""
        return _observe_all(self.rules, self._checked(state)._table, _check_seat(seat))

    def resample(self, state: State, seat: Seat, key: Array) -> State:
        """A state that the seat cannot tell from this one. It depends only on what the seat knows, and the key."""
        return _resample(self._checked(state), _check_seat(seat), key)

    def from_observation(self, observation: Array, key: Array) -> State:
        """A state in the first round, in which player 0 has this observation. The key deals what that hides."""
        return _from_observation(self.rules, self._check_observations(observation, 1), key)

    def move_results(self, observations: "Array | State", size: int | None = None) -> results.MoveResults:
        """What the legal moves of a batch lead to, in `size` entries. Where they do not fit, `overflow` is set."""
        observations = self._check_observations(observations, 2)
        size = USUAL_MOVES * len(observations) + NUM_ACTIONS if size is None else size
        moves = results.move_results(self.rules, observations, check_integer("size", size, 1, MOST_ENTRIES))
        if not isinstance(moves.total, jax.core.Tracer) and moves.overflow:
            raise ValueError(f"the batch has {moves.total} legal moves, which do not fit in a size of {size}")
        return moves

    def score_moves(self, score: Callable[[Array, Array], Array], observations: "Array | State") -> Array:
        """`score(results, rows)` for every legal move of a batch, as `[games, 127]` with -inf for the others."""
        observations = self._check_observations(observations, 2)
        return results.score_moves(self.rules, score, observations, len(observations))

    def from_game(self, game: Game) -> State:
        """The state that goes on as the game would, later deals included."""
        if not isinstance(game, Game):
            raise ValueError(f"from_game takes a Game, not {shown(game)}")
        if game.rules != self.rules:
            raise ValueError(f"the game has {game.rules}, but the environment has {self.rules}")
        return _present(self.rules, table_of(game))

    def to_game(self, state: State) -> Game:
        """The game that goes on as the state would. After an illegal action, it is the game before that action."""
        return game_of(self.rules, self._checked(state)._table)

    def _checked(self, state: State) -> State:
        if not isinstance(state, State):
            raise ValueError(f"this takes a state of GnakGnak, not {shown(state)}")
        if state._rules != self.rules:
            raise ValueError(f"the state has {state._rules}, but the environment has {self.rules}")
        if jnp.ndim(state.current_player):
            raise ValueError(
                "this takes one game, not a batch: use jax.vmap, or pick one with jax.tree.map(lambda x: x[0], states)"
            )
        return state

    def _check_observations(self, given: "Array | State", ndim: int) -> Array:
        observations = jnp.asarray(given.observation if isinstance(given, State) else given)
        if observations.ndim != ndim or observations.shape[-1:] != self.observation_shape or not observations.size:
            wanted = "a batch of observations" if ndim > 1 else "an observation"
            raise ValueError(f"this takes {wanted} of {self.observation_shape[0]} entries, not {observations.shape}")
        return observations.astype(jnp.int8)


def _check_action(action: Array) -> Array:
    action = jnp.asarray(action)
    if action.ndim or not jnp.issubdtype(action.dtype, jnp.integer):
        raise ValueError(f"an action must be one integer, not {action.dtype} of shape {action.shape}")
    return action.astype(jnp.int32)


def _check_seat(seat: Seat) -> Array:
    if isinstance(seat, str):
        return np.int32(seat_index(seat))
    if isinstance(seat, jax.core.Tracer):
        return seat.astype(jnp.int32)
    return np.int32(check_integer("seat", np.asarray(seat)[()], 0, NUM_SEATS - 1))


def _unstacked(states: State) -> list[State]:
    leaves, structure = jax.tree.flatten(jax.device_get(states))
    return [structure.unflatten(each) for each in zip(*leaves, strict=True)]


def _rewards_for(winner: Array) -> Array:
    return where(winner == NOBODY, 0, where(winner == EACH_SEAT % 2, 1, -1)).astype(jnp.float32)


_jit_for_rules = partial(jax.jit, static_argnames="rules")
_observe, _observe_all = _jit_for_rules(observe), _jit_for_rules(observe_all)


@_jit_for_rules
def _present(rules: Rules, game: Table) -> State:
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


@_jit_for_rules
def _init(rules: Rules, key: Array) -> State:
    return _present(rules, turn.start(rules, game_seed(key)))


@jax.jit
def _step(state: State, action: Array) -> State:
    rules, game = state._rules, state._table
    has_ended = state.terminated | state.truncated | (game.phase == OVER)
    is_legal = (action >= 0) & (action < NUM_ACTIONS) & state.legal_action_mask[action]
    forfeits = ~has_ended & ~is_legal
    after = _present(rules, choose(~has_ended & is_legal, turn.step(rules, game, action), game))
    return after.replace(
        rewards=where(forfeits, _rewards_for(1 - game.to_move % 2), where(has_ended, 0, after.rewards)),
        terminated=after.terminated | state.terminated | forfeits,
        truncated=after.truncated | state.truncated,
        legal_action_mask=after.legal_action_mask | has_ended | forfeits,
        _step_count=state._step_count + ~has_ended,
    )


@_jit_for_rules
def _from_observation(rules: Rules, observation: Array, key: Array) -> State:
    return _present(rules, guess_hidden_cards(recall(rules, observation, 0), 0, key))


@jax.jit
def _resample(state: State, seat: Array, key: Array) -> State:
    rules, game = state._rules, state._table
    guess = guess_hidden_cards(recall(rules, observe(rules, game, seat), seat), seat, key)
    guess = _present(rules, guess._replace(round=game.round, decisions=game.decisions))
    mask = guess.legal_action_mask | state.legal_action_mask.all()  # every flag stays set after an illegal action
    return state.replace(observation=guess.observation, legal_action_mask=mask, _table=guess._table)
