"""Thousands of games, stepped in place."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gnak_env.checks import check_integer, check_integers, check_seed
from gnak_env.engine import loops
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import HIDDEN_SIZE, observation_size
from gnak_env.engine.state import NOBODY, NUM_SEATS, Array, blank_states, copy_of
from gnak_env.formats.starts import NO_START, Starts, StartsSpec
from gnak_env.game import Game, IllegalAction, check_starts, game_at, past_of, seed_array, states_of
from gnak_env.history.logs import Logs
from gnak_env.history.tally import Tally, by_name, count_steps, no_counts
from gnak_env.jit.threads import MAX_THREADS, run_in_slices
from gnak_env.pickling import OwnsArrays
from gnak_env.rules import DEFAULT_RULES, Rules, check_rules, team_index

MAX_BATCH_SIZE = 2**21
_LEAST_GAMES_PER_THREAD = 512  # below this, waking a thread costs more than it saves
_NO_ACTIONS, _NO_SEEDS = np.empty(0, np.int64), np.empty(0, np.uint64)


class StepResult(NamedTuple):
    """One entry for each game that was stepped, as it stood before any restart."""

    winners: Array  # [games] int8: 0 for prune's team, 1 for blanc's, -1 for none
    ended: Array  # [games] bool: won or cut off
    lengths: Array  # [games] int32: decisions taken in the game

    @property
    def terminated(self) -> Array:
        """`[games] bool`: whether a team has won."""
        return self.winners != NOBODY

    @property
    def truncated(self) -> Array:
        """`[games] bool`: whether the game was cut off with no winner."""
        return self.ended & (self.winners == NOBODY)

    def rewards(self, team: str) -> Array:
        """`[games] float32`: +1 where the team of this colour has just won, -1 where it has lost, else 0."""
        by_winner = np.array([1, -1, 0] if team_index(team) == 0 else [-1, 1, 0], np.float32)
        return by_winner[self.winners]


class GameBatch(OwnsArrays):
    """`size` independent games under one set of rules, each with a seed derived from `seed`. `threads` step them.

    `observations` and `masks` have a row for each game, for the seat to move, and every step overwrites them.
    A game that ends starts again at once, unless `restart` is false: then it waits for `reset`.
    With `history` it keeps what happens in each game, for `events` and for the copies that `game` makes.
    With `starts` each game begins from a position that its seed draws. With `tally` each step counts what it did.
    Where a method takes `games`, it works on those rows alone. They are given in rising order.
    """

    _random_seats = 0  # a bit for each seat that plays at random inside the kernels
    _logs: Logs | None = None
    _starts: Starts | None = None
    _counts: Array | None = None  # since the last call of `step`

    def __init__(
        self,
        size: int,
        seed: int = 0,
        rules: Rules = DEFAULT_RULES,
        threads: int = 1,
        *,
        restart: bool = True,
        history: bool = False,
        starts: StartsSpec | None = None,
        tally: bool = False,
    ) -> None:
        self._allocate(size, seed, rules, threads, restart, starts, tally)
        if history:
            self._logs = Logs(len(self), are_whole=True)
        self.reseed(seed)

    def _allocate(
        self, size: int, seed: int, rules: Rules, threads: int, restart: bool, starts: StartsSpec | None, tally: bool
    ) -> None:
        """Check the arguments and make the arrays. No game is started yet."""
        size = check_integer("size", size, 1, MAX_BATCH_SIZE)
        self._rules = check_rules(rules)
        self._threads = check_integer("threads", threads, 1, MAX_THREADS)
        self._restart = bool(restart)
        check_seed(seed)
        self._all_games = np.arange(size)
        self._states = blank_states(size, rules)
        self._observations = np.empty((size, observation_size(rules)), np.int8)
        self._masks = np.empty((size, NUM_ACTIONS), np.bool_)
        self._counts = no_counts(size) if tally else None
        self.starts = starts

    def __len__(self) -> int:
        return len(self._states)

    @property
    def rules(self) -> Rules:
        """The options that all its games are played under."""
        return self._rules

    @property
    def observations(self) -> Array:
        """`[games, 233] int8` under the default rules: the view of each seat to move. Every step overwrites it."""
        return self._observations

    @property
    def masks(self) -> Array:
        """`[games, 127] bool`: the legal actions of each seat to move. Every step overwrites it."""
        return self._masks

    @property
    def to_move(self) -> Array:
        """`[games] int8`: the seat to move, as an index into SEATS, or -1 if it is over. Its team is `seat % 2`."""
        return self._states["to_move"].copy()

    @property
    def seeds(self) -> Array:
        """`[games] uint64`: each game's own seed. `Game(seed)` has the same deals."""
        return self._states["seed"].copy()

    @property
    def states(self) -> Array:
        """`[games] STATE`: the engine's records, read-only and with every hidden card, for compiled statistics."""
        view = self._states.view()
        view.flags.writeable = False
        return view

    @property
    def starts(self) -> Starts | None:
        """The positions that its games begin from, or None for the opening. Setting it changes the games to come."""
        return self._starts

    @starts.setter
    def starts(self, starts: StartsSpec | None) -> None:
        checked = check_starts(starts, self._rules)
        if checked and not self._starts:
            self._start_indices = np.full(len(self), NO_START, np.int64)
        self._starts = checked

    @property
    def start_indices(self) -> Array:
        """`[games] int64`: which of the starts each game began from, or -1 if it began elsewhere."""
        return self._start_indices.copy() if self._starts else np.full(len(self), NO_START, np.int64)

    @property
    def tally(self) -> Tally:
        """What the last step did in each game, before any restart, as new arrays. Games that it left out have zeros."""
        if self._counts is None:
            raise ValueError("this batch keeps no tally: make it with tally=True")
        return Tally(**by_name(self._counts))

    def step(self, actions: ArrayLike, games: ArrayLike | None = None) -> StepResult:
        """Take `[games]` integers, an action for each. If any is illegal, raises IllegalAction, and no game moves."""
        rows = self._rows(games)
        checked = self._check_actions(actions, rows)
        if self._counts is not None:
            self._counts.fill(0)
        return self._step(checked, rows)

    def _step(self, checked: Array, rows: Array) -> StepResult:
        if self._logs:
            self._logs.step(rows, checked, self._random_seats, self._states)
        if self._counts is not None:
            count_steps(rows, checked, self._random_seats, self._states, self._counts)
        restarts_in_kernel = self._restart and self._starts is None
        result = self._advance(rows, actions=checked, restart=restarts_in_kernel)
        if restarts_in_kernel:
            if self._logs:
                self._logs.start(rows[result.ended], self._random_seats, self._states)
        elif self._restart and result.ended.any():
            self.reset(rows[result.ended])
        return result

    def _advance(
        self, rows: Array, actions: Array = _NO_ACTIONS, seeds: Array = _NO_SEEDS, restart: bool = False
    ) -> StepResult:
        count = len(rows)
        result = StepResult(np.empty(count, np.int8), np.empty(count, np.bool_), np.empty(count, np.int32))
        self._run(loops.step_games, count, rows, actions, seeds, self._random_seats, restart, *self._arrays(), *result)
        return result

    def check_actions(self, actions: ArrayLike, games: ArrayLike | None = None) -> Array:
        """The actions as `[games] int64`, if `step` would accept them. Otherwise raises IllegalAction."""
        return self._check_actions(actions, self._rows(games))

    def _check_actions(self, actions: ArrayLike, rows: Array) -> Array:
        try:
            checked = check_integers("actions", actions, len(rows), np.int64, rows)
        except ValueError as error:
            raise IllegalAction(str(error)) from None
        for row in self._run(loops.find_illegal, len(rows), rows, checked, self._states):
            if row >= 0:
                try:
                    self.game(rows[row]).step(checked[row])
                except IllegalAction as error:
                    raise IllegalAction(f"game {rows[row]}: {error}", game=int(rows[row])) from None
        return checked

    def random_actions(self) -> Array:
        """`[games] int64`: a uniform legal action for each, fresh on every call. A game that is over gets 0."""
        actions = np.empty(len(self), np.int64)
        self._run(loops.draw_actions, len(self), self._seed, self._draws, self._states, actions)
        self._draws += 1
        return actions

    def reseed(self, seed: int) -> None:
        """Start again as a new batch of this seed would. Each game gets an independent seed of its own."""
        self._seed, self._draws = seed_array(seed), 0
        seeds = np.empty(len(self), np.uint64)
        loops.draw_first_seeds(self._seed, seeds)
        self.reset(seeds=seeds)

    def reset(self, games: ArrayLike | None = None, seeds: ArrayLike | None = None) -> None:
        """Start new games, with the given seeds or else with those that follow their present ones."""
        rows = self._rows(games)
        if seeds is None:
            checked = np.empty(len(rows), np.uint64)
            loops.draw_next_seeds(rows, self._states, checked)
        else:
            checked = check_integers("seeds", seeds, len(rows), np.uint64, rows)
        if self._starts:
            self._begin_at_starts(self._starts, rows, checked)
            return
        self._advance(rows, seeds=checked)
        if self._logs:
            self._logs.start(rows, self._random_seats, self._states)

    def _begin_at_starts(self, starts: Starts, rows: Array, seeds: Array) -> None:
        self._start_indices[rows] = indices = starts.draw(seeds)
        starts.place(rows, indices, seeds, *self._arrays())
        if self._logs:
            self._logs.begin_here(rows, self._states, self._rules)

    def observe(self, seats: ArrayLike, games: ArrayLike | None = None) -> Array:
        """`[games, 233] int8` by default: new observations for one given seat of each game, to move or not."""
        return self._observe(seats, games, everything=False)

    def full_states(self, seats: ArrayLike | None = None, games: ArrayLike | None = None) -> Array:
        """`[games, 389] int8` by default: each `Game.full_state`, for the seat to move unless `seats` are given."""
        return self._observe(self._or_to_move(seats, games), games, everything=True)

    def events(self, seats: ArrayLike | None = None, games: ArrayLike | None = None) -> Array:
        """`[games, 96, 12] int8`: each `Game.events`, for the seat to move unless `seats` are given."""
        if self._logs is None:
            raise ValueError("this batch keeps no events: make it with history=True")
        rows = self._rows(games)
        return self._logs.unseen(rows, self._check_seats(self._or_to_move(seats, games), rows))

    def _keep_events(self, are_whole: bool) -> None:
        """Keep events from now on, and with `are_whole` all of them, so that `game` gives a history."""
        if self._logs is None:
            self._logs = Logs(len(self), are_whole=False)
            self._logs.begin_here(np.flatnonzero(self.start_indices != NO_START), self._states, self._rules)
        if are_whole:
            self._logs.make_whole()

    def decision_seeds(self, games: ArrayLike | None = None) -> Array:
        """`[games] uint64`: a seed for each pending decision, so that a random policy plays alike in any batch."""
        rows = self._rows(games)
        seeds = np.empty(len(rows), np.uint64)
        loops.draw_decision_seeds(rows, self._states, seeds)
        return seeds

    def game(self, index: int) -> Game:
        """A copy of one game."""
        index = check_integer("the game's index", index, 0, len(self) - 1)
        states = self._states[index : index + 1]
        origin = self._logs.past(index, copy_of(states)) if self._logs else None
        return game_at(copy_of(states), self._rules, origin)

    def set_game(self, index: int, game: Game) -> None:
        """Put a copy of a game in one row."""
        index = check_integer("the game's index", index, 0, len(self) - 1)
        if not isinstance(game, Game) or game.rules != self._rules or game.to_move is None:
            raise ValueError(f"the batch takes only a Game that is not over and has {self._rules}")
        self._states[index] = states_of(game)[0]
        self._observations[index], self._masks[index] = game.observe(game.to_move), game.action_mask()
        if self._starts:
            self._start_indices[index] = NO_START
        if self._logs:
            self._logs.set_past(index, past_of(game))

    def _or_to_move(self, seats: ArrayLike | None, games: ArrayLike | None) -> ArrayLike:
        return np.maximum(self._states["to_move"][self._rows(games)], 0) if seats is None else seats

    def _check_seats(self, seats: ArrayLike, rows: Array) -> Array:
        checked = check_integers("seats", seats, len(rows), np.int64, rows)
        if ((checked < 0) | (checked >= NUM_SEATS)).any():
            raise ValueError(f"seats must be from 0 to {NUM_SEATS - 1}")
        return checked

    def _observe(self, seats: ArrayLike, games: ArrayLike | None, everything: bool) -> Array:
        rows = self._rows(games)
        checked = self._check_seats(seats, rows)
        out = np.empty((len(rows), observation_size(self._rules) + everything * HIDDEN_SIZE), np.int8)
        loops.observe_games(rows, checked, self._states, out, everything)
        return out

    def _rows(self, games: ArrayLike | None) -> Array:
        if games is None:
            return self._all_games
        rows = check_integers("games", games, None, np.int64)
        if not loops.are_rising_rows(rows, len(self)):
            raise ValueError(f"games must be distinct rows from 0 to {len(self) - 1}, in rising order")
        return rows

    def _arrays(self) -> tuple[Array, Array, Array]:
        return self._states, self._observations, self._masks

    def _run(self, loop: Callable[..., Any], count: int, *arguments: Any) -> list[Any]:
        return run_in_slices(loop, count, min(self._threads, count // _LEAST_GAMES_PER_THREAD), *arguments)
