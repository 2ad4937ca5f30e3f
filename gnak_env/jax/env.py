"""The game as a Pgx environment."""

from collections.abc import Callable
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import pgx
from jax import Array

from gnak_env.checks import check_integer, shown
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import observation_layout, observation_size
from gnak_env.engine.state import NUM_SEATS
from gnak_env.game import Game
from gnak_env.jax import pgx_state, results
from gnak_env.jax.convert import game_of, table_of
from gnak_env.jax.observation import observe, observe_all
from gnak_env.jax.pgx_checks import admit_to_api_test
from gnak_env.jax.pgx_state import ENV_ID, State
from gnak_env.jax.state import compiled
from gnak_env.rules import DEFAULT_RULES, ENV_VERSION, Rules, check_rules, seat_index

USUAL_MOVES = 8  # room for each game of a batch, twice the mean
MOST_ENTRIES = 2**31 - 1

Seat: TypeAlias = "str | int | Array"

_observe, _observe_all = compiled(observe), compiled(observe_all)

admit_to_api_test(ENV_ID)


class GnakGnak(pgx.Env):
    """Gnak Gnak for four players, numbered as `SEATS`. See docs/jax.md."""

    id, version, num_players, num_actions = ENV_ID, f"v{ENV_VERSION}", NUM_SEATS, NUM_ACTIONS

    def __init__(self, rules: Rules = DEFAULT_RULES) -> None:
        self.rules = check_rules(rules)

    def __init_subclass__(cls) -> None:
        for hook in "_observe", "_illegal_action_penalty", "_step_with_illegal_action":
            if getattr(cls, hook) is not getattr(GnakGnak, hook):
                raise TypeError(f"{cls.__name__}.{hook} would never be called: of Pgx's hooks, use _init and _step")

    @property
    def observation_shape(self) -> tuple[int]:
        return (observation_size(self.rules),)

    def init(self, key: Array) -> State:
        """A new game. The key decides the first dealer and every deal."""
        return self._init(key)

    def step(self, state: State, action: Array, key: Array | None = None) -> State:
        """One game after a scalar action. It needs no key. An illegal action loses for the seat's whole team."""
        state, action = self._checked(state), _check_action(action)
        return pgx_state.settle(state, action, self._step(state, action, key))

    def _init(self, key: Array) -> State:
        return pgx_state.init(self.rules, key)

    def _step(self, state: State, action: Array, key: Array | None) -> State:
        return pgx_state.play(state, action)

    def observe(self, state: State, player_id: "Seat | None" = None) -> Array:
        """What a seat may know, `[233] int8` under the default rules. With no `player_id`, it is the seat to move."""
        seat = state.current_player if player_id is None else _check_seat(player_id)
        return _observe(self.rules, self._checked(state)._table, seat)

    _observe = observe  # it is abstract in Pgx

    def full_state(self, state: State, seat: Seat = "prune") -> Array:
        """The seat's observation and all the hidden cards, `[389] int8` by default. For a critic, never a policy."""
        return _observe_all(self.rules, self._checked(state)._table, _check_seat(seat))

    def resample(self, state: State, seat: Seat, key: Array) -> State:
        """A state that the seat cannot tell from this one. It depends only on what the seat knows, and the key."""
        return pgx_state.resample(self._checked(state), _check_seat(seat), key)

    def from_observation(self, observation: Array, key: Array) -> State:
        """A state in the first round, in which player 0 has this `[233]` observation. The key deals what that hides."""
        return pgx_state.from_observation(self.rules, self._check_observations(observation, 1), key)

    def move_results(self, observations: "Array | State", size: int | None = None) -> results.MoveResults:
        """What the legal moves of `[games, 233]` observations lead to, in `size` entries, or else with `overflow`."""
        observations = self._check_observations(observations, 2)
        size = USUAL_MOVES * len(observations) + NUM_ACTIONS if size is None else size
        moves = results.move_results(self.rules, observations, check_integer("size", size, 1, MOST_ENTRIES))
        if not isinstance(moves.total, jax.core.Tracer) and moves.overflow:
            raise ValueError(f"the batch has {moves.total} legal moves, which do not fit in a size of {size}")
        return moves

    def score_moves(self, score: Callable[[Array, Array], Array], observations: "Array | State") -> Array:
        """A score for every legal move of `[games, 233]` observations, as `[games, 127]` with -inf for the others.

        `score(results, rows)` gets `[n, 233]` views after moves and the `[n]` game of each, and returns `[n]` numbers.
        """
        observations = self._check_observations(observations, 2)
        return results.score_moves(self.rules, score, observations, len(observations))

    def from_game(self, game: Game) -> State:
        """The state that goes on as the game would, later deals included."""
        if not isinstance(game, Game):
            raise ValueError(f"from_game takes a Game, not {shown(game)}")
        self._check_same_rules("game", game.rules)
        return pgx_state.present(self.rules, table_of(game))

    def to_game(self, state: State) -> Game:
        """The game that goes on as the state would. After an illegal action, it is the game before that action."""
        return game_of(self.rules, self._checked(state)._table)

    def _check_same_rules(self, what: str, rules: Rules) -> None:
        if rules != self.rules:
            raise ValueError(f"the {what} has {rules}, but the environment has {self.rules}")

    def _checked(self, state: State) -> State:
        if not isinstance(state, State):
            raise ValueError(f"this takes a state of GnakGnak, not {shown(state)}")
        self._check_same_rules("state", state._rules)
        if jnp.ndim(state.current_player):
            raise ValueError(
                "this takes one game, not a batch: use jax.vmap, or pick one with jax.tree.map(lambda x: x[0], states)"
            )
        return state

    def _check_observations(self, given: "Array | State", ndim: int) -> Array:
        if isinstance(given, State):
            self._check_same_rules("state", given._rules)
        observations = jnp.asarray(given.observation if isinstance(given, State) else given)
        if observations.ndim != ndim or observations.shape[-1:] != self.observation_shape or not observations.size:
            wanted = "a batch of observations" if ndim > 1 else "an observation"
            raise ValueError(f"this takes {wanted} of {self.observation_shape[0]} entries, not {observations.shape}")
        if not isinstance(observations, jax.core.Tracer):
            values, layout = np.asarray(observations), observation_layout(self.rules)
            for option in "track_length", "gate_offset", "idle_switch":
                if (values[..., layout[option].start] != getattr(self.rules, option)).any():
                    raise ValueError(f"an observation has been scaled, or its {option} is not that of {self.rules}")
        return observations.astype(jnp.int8)


def _one_integer(what: str, given: Array) -> Array:
    number = given if isinstance(given, jax.Array) else np.asarray(given)  # JAX would cut it to 32 bits
    if number.ndim or not jnp.issubdtype(number.dtype, jnp.integer):
        raise ValueError(f"{what} must be one integer, not {number.dtype} of shape {number.shape}")
    return number


def _check_action(action: Array) -> Array:
    """Any action that is out of range becomes NUM_ACTIONS."""
    action = _one_integer("an action", action)
    return jnp.where((action >= 0) & (action < NUM_ACTIONS), action.astype(jnp.int32), NUM_ACTIONS)


def _check_seat(seat: Seat) -> Array:
    if isinstance(seat, str):
        return np.int32(seat_index(seat))
    if isinstance(seat, jax.core.Tracer):  # it cannot be refused, so it counts on round the table
        return _one_integer("a seat", seat).astype(jnp.int32) % NUM_SEATS
    return np.int32(check_integer("seat", np.asarray(seat)[()], 0, NUM_SEATS - 1))
