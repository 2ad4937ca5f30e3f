"""One game."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from gnak_env.checks import check_seed, is_integer, shown
from gnak_env.engine import loops
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.events import LOG_FIELDS, MOST_UNSEEN, NUM_FIELDS, write_unseen_one
from gnak_env.engine.layout import HIDDEN_SIZE, observation_size
from gnak_env.engine.state import NOBODY, STATE, Array, blank_states, copy_of
from gnak_env.formats.files import read_data
from gnak_env.formats.position import read_position, write_position
from gnak_env.formats.starts import Starts, StartsSpec
from gnak_env.history.moves import Move, action_name, explain
from gnak_env.history.past import FROM_THE_START, Event, Past, information_state, openings_of, with_room
from gnak_env.jit.compiler import without_dispatch
from gnak_env.rules import DEFAULT_RULES, PHASES, SEATS, Rules, check_rules, seat_index

_PHASE, _TO_MOVE, _WINNER = (STATE.fields[name][1] for name in ("phase", "to_move", "winner"))  # type: ignore[index]
_USUAL_INTEGERS = {int, np.int64}
_SEAT_NAMES: dict[int, str | None] = {**dict(enumerate(SEATS)), NOBODY: None}
_SEAT_INDEX = {name: index for index, name in enumerate(SEATS)}


class IllegalAction(ValueError):
    """An action that cannot be taken now. Nothing has changed. In a batch, `game` is the row at fault, if one is."""

    def __init__(self, message: str, game: int | None = None) -> None:
        super().__init__(message)
        self.game = game


def seed_array(seed: object) -> Array:
    """A checked seed in the one type that kernels take, whatever its size."""
    return np.array([check_seed(seed)], np.uint64)


_LIKE_ARRAYS = [np.empty(0, kind) for kind in (STATE, np.uint8, np.bool_, np.int8)]  # those of a Game


@functools.cache
def _step_kernel() -> Callable[..., int]:
    return without_dispatch(loops.step_one, *_LIKE_ARRAYS, 0)


@functools.cache
def _random_seats_kernel() -> Callable[..., tuple[int, int]]:
    return without_dispatch(loops.play_random_seats_one, *_LIKE_ARRAYS, 0, np.empty(0, np.uint8))


class Hooks(NamedTuple):
    """What a `Game` and a batch leave to the layers above them. The package's `__init__` supplies them."""

    write_prompt: Callable[["Game"], str]
    read_reply: Callable[["Game", str], int]
    render_text: Callable[["Game"], str]
    render_svg: Callable[["Game"], str]
    compile_engine_once: Callable[[], None]
    read_starts: Callable[[StartsSpec, Rules], Starts]


class Game:
    """A game of Gnak Gnak. The seed decides the first dealer and every deal."""

    _hooks: ClassVar[Hooks]

    def __init__(self, seed: int = 0, rules: Rules = DEFAULT_RULES) -> None:
        states = blank_states(1, check_rules(rules))
        loops.start_one(states, seed_array(seed))
        self._adopt(states, rules, None, b"")

    def _adopt(self, states: Array, rules: Rules, origin: Past | None, actions: bytes | bytearray) -> None:
        self._hooks.compile_engine_once()
        # A step only notes its action. The events are worked out when they are asked for, by playing those again.
        self._origin, self._actions = origin or Past(copy_of(states), None), bytearray(actions)
        self._worked_out, self._owns_log = (self._origin, 0), False
        self._rules = rules
        self._states = states
        # Python reads bytes several times faster than it reads NumPy scalars.
        self._bytes, self._legal = states.view(np.int8).data, bytearray(NUM_ACTIONS)
        self._mask, self._observation = np.empty(NUM_ACTIONS, np.bool_), np.empty(observation_size(rules), np.int8)
        self._arrays = states, np.frombuffer(self._legal, np.uint8), self._mask, self._observation
        self._legal_count = loops.present_one(*self._arrays)
        self._step = functools.partial(_step_kernel(), *self._arrays)

    @classmethod
    def from_position(cls, position: Mapping[str, Any], seed: int = 0) -> "Game":
        """The game in a position. `seed` decides what the position leaves open. See docs/positions.md."""
        return game_at(*read_position(position, check_seed(seed)), kind=cls)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], seed: int = 0) -> "Game":
        """The game in the position that a JSON file holds."""
        position = read_data(path)
        try:
            return cls.from_position(position, seed)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    def to_position(self) -> dict[str, Any]:
        """The whole game, hidden cards included, ready for `json.dump`."""
        return write_position(self._states[0], self._rules)

    @property
    def rules(self) -> Rules:
        """The options that it is played under."""
        return self._rules

    @property
    def seed(self) -> int:
        """The seed from which its deals are drawn."""
        return int(self._states["seed"][0])

    @property
    def phase(self) -> str:
        """One of "deal", "exchange", "play", "split" (inside a 7) and "over"."""
        return PHASES[self._bytes[_PHASE]]

    @property
    def to_move(self) -> str | None:
        """The seat that decides next, one of SEATS. None once the game is over."""
        return _SEAT_NAMES[self._bytes[_TO_MOVE]]

    @property
    def winner(self) -> str | None:
        """The winning team, "prune" or "blanc". None while the game goes on, and if it was cut off."""
        return _SEAT_NAMES[self._bytes[_WINNER]]

    def legal_actions(self) -> list[int]:
        """The actions that the seat to move may take, in rising order. There are none once the game is over."""
        return [*self._legal[: self._legal_count]]

    def action_mask(self) -> Array:
        """Which actions are legal, as a new `[127] bool` array."""
        return self._mask.copy()

    def step(self, action: int) -> None:
        """Take an action for the seat to move. An illegal one raises IllegalAction, and changes nothing."""
        if type(action) not in _USUAL_INTEGERS or not 0 <= action < NUM_ACTIONS:
            action = self._check_action(action)
        count = self._step(action)
        if count < 0:
            self._check_action(action)
        self._legal_count = count
        self._actions.append(action)

    def _check_action(self, action: Any) -> int:
        """The action as an int if it is legal. Otherwise raises, with the cause."""
        if isinstance(action, np.ndarray) and action.ndim == 0:
            action = action[()]
        if not is_integer(action):
            raise IllegalAction(f"an action must be an integer, not {shown(action)}")
        action = int(action)
        if not 0 <= action < NUM_ACTIONS:
            raise IllegalAction(f"action {shown(action)} is out of range: actions are 0 to {NUM_ACTIONS - 1}")
        if self._legal.find(action, 0, self._legal_count) >= 0:
            return int(action)
        if self.phase == "over":
            raise IllegalAction(f"action {action} is illegal: the game is over")
        raise IllegalAction(
            f"action {action} ({action_name(action)}) is illegal for {self.to_move} in the {self.phase} phase: "
            f"the legal actions are {self.legal_actions()}"
        )

    def preview(self, action: int) -> Move:
        """What a legal action would do: the card, the pawn, where it lands and what it eats."""
        return explain(self._states, self._check_action(action))

    def describe(self, action: int) -> str:
        """An action in words. An illegal one is described in general, with no squares."""
        if is_integer(action) and 0 <= action < NUM_ACTIONS and action not in self.legal_actions():
            return action_name(int(action))
        return str(self.preview(action))

    def observe(self, seat: str) -> Array:
        """What the seat may know: `[233] int8` under the default rules, laid out as `observation_layout` says."""
        try:
            index = _SEAT_INDEX[seat]
        except (KeyError, TypeError):
            index = seat_index(seat)
        if index == self._bytes[_TO_MOVE]:
            return self._observation.copy()
        observation = np.empty_like(self._observation)
        loops.observe_one(self._states, index, observation)
        return observation

    def history(self, seat: str) -> list[Event]:
        """What the seat has seen happen, oldest first. A game that was made from a position begins there."""
        return past_of(self).events(seat_index(seat), self._rules)

    def information_state(self, seat: str) -> str:
        """A text that is equal in two games exactly when the seat has seen the same in both."""
        index, round_ = seat_index(seat), int(self._states["round"][0]) + 1
        opening = (past_of(self).openings or FROM_THE_START)[index]
        return information_state(SEATS[index], self._rules, opening, self.history(seat), self.observe(seat), round_)

    def events(self, seat: str) -> Array:
        """What the seat has seen from its last decision on, as `[96, 12] int8`: a row for each event, then zeros."""
        return events_of(self, np.array([seat_index(seat)], np.int64))[0]

    def prompt(self) -> str:
        """All that the seat to move may know, in words, with its legal moves numbered."""
        return self._hooks.write_prompt(self)

    def parse(self, reply: str) -> int:
        """The action that a reply to `prompt` names. An unclear one raises a ValueError fit to send back."""
        return self._hooks.read_reply(self, reply)

    def full_state(self, seat: str = "prune") -> Array:
        """The seat's observation and all the hidden cards, `[389] int8` by default. For a critic, never a policy."""
        out = np.empty((1, len(self._observation) + HIDDEN_SIZE), np.int8)
        loops.observe_games(np.zeros(1, np.int64), np.array([seat_index(seat)], np.int64), self._states, out, True)
        return out[0]

    def clone(self) -> "Game":
        """An independent copy, with the same hidden cards, coming deals and history."""
        game = game_at(copy_of(self._states), self._rules, self._origin, self._actions, type(self))
        game._worked_out = self._worked_out
        return game

    def resample(self, seat: str, seed: int = 0) -> "Game":
        """A game that the seat cannot tell from this one. It depends only on what the seat knows, and the seed."""
        states = np.empty(1, STATE)
        loops.resample_one(self.observe(seat), seat_index(seat), seed_array(seed), states)
        for public in ("round", "decisions", "max_rounds", "pawns_home", "no_exchange"):
            states[public] = self._states[public]
        return game_at(states, self._rules, past_of(self).known_to(seat_index(seat), copy_of(states)), kind=type(self))

    def __reduce__(self) -> tuple[Any, ...]:
        # A position, unlike the record, is a versioned format.
        origin = self._origin
        position, log = write_position(origin.states[0], self._rules), origin.log[: origin.length].tobytes()
        return _restore_with_history, (type(self), position, origin.openings, log, bytes(self._actions))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self.clone()

    def __copy__(self) -> "Game":
        return self.clone()

    def __repr__(self) -> str:
        return f"<Game phase={self.phase!r} to_move={self.to_move!r} winner={self.winner!r}>"

    def __str__(self) -> str:
        return self._hooks.render_text(self)

    def _repr_svg_(self) -> str:
        return self._hooks.render_svg(self)


# The doors through which other modules work on a game's insides. They are no part of the public `Game`.


def set_hooks(hooks: Hooks) -> None:
    Game._hooks = hooks


def check_starts(starts: StartsSpec | None, rules: Rules) -> Starts | None:
    """`read_starts`, where None stands for the opening."""
    return None if starts is None else Game._hooks.read_starts(starts, rules)


def game_at(
    states: Array, rules: Rules, origin: Past | None = None, actions: bytes | bytearray = b"", kind: type[Game] = Game
) -> Game:
    """The game that owns these `[1] STATE` records from now on. `actions` have led to them from `origin`."""
    game = kind.__new__(kind)
    game._adopt(states, rules, origin, actions)
    return game


def states_of(game: Game) -> Array:
    """The engine's record of the game, `[1] STATE`. It is no copy: only read it."""
    return game._states


def arrays_of(game: Game) -> tuple[Array, Array, Array]:
    """The states, observations and masks of a batch that holds this game alone. Every step overwrites them."""
    return game._states, game._observation[None], game._mask[None]


def origin_of(game: Game) -> tuple[Past, bytearray]:
    """Where the game began to note its actions, and those actions."""
    return game._origin, game._actions


def past_of(game: Game) -> Past:
    """The game's history up to now."""
    past, count = game._worked_out
    if count < len(game._actions) or past.openings is None:
        openings = past.openings or openings_of(game._origin.states, game._rules)
        game._worked_out = past.extended(game._actions[count:], openings, game._owns_log), len(game._actions)
        game._owns_log = count < len(game._actions)
    return game._worked_out[0]


def events_of(game: Game, seats: Array) -> Array:
    """`Game.events` for each of these `int64` seats."""
    past, out = past_of(game), np.zeros((len(seats), MOST_UNSEEN, NUM_FIELDS), np.int8)
    write_unseen_one(seats, past.log, past.length, out)
    return out


def play_random_seats(game: Game, seats: int) -> None:
    """Play at random while one of these seats is to move. `seats` has a bit for each."""
    if game._legal_count and seats >> game._bytes[_TO_MOVE] & 1:
        played = np.empty(MOST_UNSEEN, np.uint8)
        game._legal_count, count = _random_seats_kernel()(*game._arrays, seats, played)
        game._actions += played.tobytes()[:count]


def _restore_with_history(
    cls: type[Game], position: dict[str, Any], openings: tuple[bytes, ...] | None, log: bytes, actions: bytes
) -> Game:
    """Version 2 of a pickled game: a position, what came before it, and the actions that came after."""
    (states, rules), rows = read_position(position, 0), np.frombuffer(log, np.int8).reshape(-1, LOG_FIELDS)
    origin = Past(copy_of(states), openings, with_room(rows, len(rows), len(rows)), len(rows))
    game = game_at(states, rules, origin, kind=cls)
    for action in actions:
        game.step(action)
    return game
