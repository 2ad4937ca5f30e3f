"""The one loop that asks policies for their moves, seat by seat, and holds their memories."""

import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from gnak_env.batch import GameBatch
from gnak_env.engine import loops
from gnak_env.engine.state import NOBODY, Array, copy_of
from gnak_env.game import Game, arrays_of, game_at, origin_of, past_of, play_random_seats
from gnak_env.pickling import OwnsArrays
from gnak_env.play.draws import in_game, is_mixture
from gnak_env.play.memory import Memories
from gnak_env.play.players import (
    Agents,
    ListenerOf,
    Player,
    ask,
    at_seat,
    calls_of,
    check_answers,
    has_memory,
    seat_to_move,
    takes_games,
)
from gnak_env.play.retracing import earlier_decisions
from gnak_env.play.stopping import stop_if_cancelled
from gnak_env.play.transcripts import Exchange, Listener
from gnak_env.play.workers import Workers, check_concurrency
from gnak_env.rules import SEATS

Lineup = Sequence[Player | None]
"""The player at each seat. A game waits at a seat that has None."""
Moves = Generator[tuple[Array, Array], None, None]
"""Some games, and an action for each."""
Transcripts = dict[int, list[Exchange]]


class Runner(OwnsArrays):
    """`lineup_of` says which lineup each game has: at first, each in turn. A player is asked once for all its seats.

    With `concurrency`, so many games are under way at once, each at its own pace, and `act(game)` is called on threads.
    `transcripts` is filled with the prompts and replies of each game, by its row.
    """

    _members: Mapping[tuple[int, int], Array] = {}  # by a mixture's number and seat, the innermost first
    _concurrency = 1
    _listener_of: ListenerOf = None

    def __init__(
        self, batch: GameBatch, *lineups: Lineup, concurrency: int = 1, transcripts: Transcripts | None = None
    ) -> None:
        self.batch, self._concurrency = batch, check_concurrency(concurrency)
        if transcripts is not None:
            self._listener_of = partial(_writer, transcripts, batch, batch.states["decisions"].copy())
        self.players: list[Any] = []
        self._memories: list[Any] = []  # for each player, its `Memories`, its `Agents` or None
        self.seat(*lineups)

    def seat(self, *lineups: Lineup) -> None:
        """Change the players. One that stays keeps its memories, or its agents."""
        kept = dict(zip(map(id, self.players), self._memories, strict=True))
        numbered: dict[int, tuple[int, Any]] = {}
        members: dict[tuple[int, int], Array] = {}
        number_of = partial(_number_of, numbered, members)
        self.player_at = np.array([[number_of(player, seat) for seat, player in enumerate(each)] for each in lineups])
        self.players, self._members = [player for _, player in numbered.values()], members
        self.lineup_of = np.arange(len(self.batch)) % len(lineups)
        self.seconds = np.zeros(len(self.players))  # that each player has taken
        self._memories = [kept.get(id(player)) or self._blank_memories(player) for player in self.players]
        if any(self._memories):
            self.batch._keep_events(are_whole=any(map(takes_games, self.players)))

    def _blank_memories(self, player: Any) -> Memories | Agents | None:
        if has_memory(player):
            return Memories(player, len(self.batch))
        return Agents(player) if takes_games(player) else None

    def play(
        self,
        games: Array,
        before_step: Callable[[Array, Array], None] | None = None,
        on_end: Callable[[Array], None] | None = None,
    ) -> None:
        """Play until these games are over or wait.

        `before_step(games, actions)` sees every move, and `on_end(games)` those that it has ended.
        """
        moves = self._concurrent_moves(games, go_on=True) if self._is_concurrent() else self._lockstep_moves(games)
        with closing(moves):
            for games, actions in moves:
                if before_step:
                    before_step(games, actions)
                result = self.batch._step(actions, games)
                if on_end and np.count_nonzero(result.ended):
                    on_end(games[result.ended])

    def choose(self, games: Array) -> tuple[Array, Array]:
        """Those of the games in which a player is to move, and its legal action in each. No game moves."""
        waiting, askers = self._askers(games)
        count = len(waiting)
        if count == 1 or (count and len(self.players) == 1 and self._concurrency == 1):
            return waiting, self.ask(askers[0], waiting)
        actions = np.empty(count, np.int64)
        if self._is_concurrent():
            for rows, answers in self.answers(waiting):
                actions[waiting.searchsorted(rows)] = answers
            return waiting, actions
        for number in range(len(self.players) if count else 0):
            if len(rows := (askers == number).nonzero()[0]):
                actions[rows] = self.ask(number, waiting[rows])
        return waiting, actions

    def answers(self, games: Array) -> Moves:
        """What `choose` gives, in parts as they come."""
        if self._is_concurrent():
            yield from self._concurrent_moves(games, go_on=False)
        else:
            size = 1 if any(map(takes_games, self.players)) else max(len(games), 1)
            yield from (self.choose(games[first : first + size]) for first in range(0, len(games), size))

    def ask(self, number: int, games: Array) -> Array:
        start = time.perf_counter()
        actions = ask(self.players[number], self.batch, games, self._memories[number], self._listener_of)
        self.seconds[number] += time.perf_counter() - start
        return actions

    def _askers(self, games: Array) -> tuple[Array, Array]:
        """Those of the games in which a player is to move, and its number."""
        waiting, askers = np.empty(len(games), np.int64), np.empty(len(games), np.int64)
        count = loops.find_askers(games, self.batch._states, self.lineup_of, self.player_at, waiting, askers)
        if self._members:
            self._draw_members(waiting[:count], self.batch._states["to_move"][waiting[:count]], askers[:count])
        return waiting[:count], askers[:count]

    def _draw_members(self, games: Array, seats: Array | int, askers: Array) -> None:
        """Put its member in the place of each mixture."""
        seeds = self.batch._states["seed"][games]
        for (number, seat), members in reversed([*self._members.items()]):
            if len(rows := ((askers == number) & (seats == seat)).nonzero()[0]):
                askers[rows] = members[self.players[number].draw_members(seeds[rows], seat)]

    def players_by_seat(self) -> Array:
        """`[games, 4]`: the number of the player that is asked at each seat."""
        players, games = self.player_at[self.lineup_of], np.arange(len(self.batch))
        for seat in range(len(SEATS)):
            self._draw_members(games, seat, players[:, seat])
        return players

    def replay_memories(self, games: Array) -> None:
        """Ask only the players with memory, in games that are being played again."""
        waiting, askers = self._askers(games)
        self.choose(waiting[np.array([*map(has_memory, self.players)], np.bool_)[askers]])

    def _is_concurrent(self) -> bool:
        return self._concurrency > 1 and any(map(takes_games, self.players))

    def _lockstep_moves(self, games: Array) -> Moves:
        while self.players:
            stop_if_cancelled()
            games, actions = self.choose(games)
            if not len(games):
                return
            yield games, actions

    def _concurrent_moves(self, games: Array, go_on: bool) -> Moves:
        """The first games come first. With `go_on`, each is asked about again once its move has been taken."""
        queued = sorted(games.tolist())
        with closing(Workers()) as workers:
            while queued or workers.busy:
                stop_if_cancelled()
                room = self._concurrency - workers.busy
                (waiting, askers), queued = self._askers(np.array(queued[:room], np.int64)), queued[room:]
                for number in set(askers.tolist()):
                    player, rows = self.players[number], waiting[askers == number]
                    if takes_games(player):
                        calls = calls_of(player, self.batch, rows, self._memories[number], self._listener_of)
                        for row, call in zip(rows[:, None], calls, strict=True):
                            workers.start((number, row), call)
                    else:
                        yield rows, self.ask(number, rows)
                        queued += rows.tolist() * go_on
                is_full = workers.busy == self._concurrency
                for (number, row), action, seconds in workers.finished(waits=is_full or not queued):
                    self.seconds[number] += seconds
                    yield row, check_answers(self.players[number], self.batch, row, [action])
                    queued += row.tolist() * go_on
                queued.sort()

    def forget(self, games: Array) -> None:
        """For games that restart."""
        for memories in filter(None, self._memories):
            memories.forget(games)


def _number_of(numbered: dict[int, Any], members: dict[tuple[int, int], Array], player: Any, seat: int) -> int:
    """Not a closure: one that calls itself would keep the players, and their processes, until the next collection."""
    if (player := at_seat(player, seat)) is None:
        return NOBODY
    number, _ = numbered.setdefault(id(player), (len(numbered), player))
    if is_mixture(player):
        members[number, seat] = np.array([_number_of(numbered, members, member, seat) for member in player.members])
    return number


def _writer(transcripts: Transcripts, batch: GameBatch, first_decisions: Array, game: int) -> Listener:
    """It files an exchange under the game's pending decision. Most agents tell none, so it looks that up only then."""

    def write(exchange: Exchange) -> None:
        state = batch.states[game]
        move, seat = int(state["decisions"] - first_decisions[game]) + 1, SEATS[state["to_move"]]
        transcripts.setdefault(game, []).append(exchange._replace(move=move, seat=seat))

    return write


ONLY_GAME = np.zeros(1, np.int64)


class RunnerOfOne(Runner):
    """A runner on one game itself, and not on a copy."""

    batch: "BatchOfOne"

    def seat(self, *lineups: Lineup) -> None:
        game = self.batch.only
        super().seat(*([in_game(player, game, seat) for seat, player in enumerate(each)] for each in lineups))

    def choose_one(self) -> int:
        """The legal action of the player that is to move. The game does not move."""
        return int(self.choose(ONLY_GAME)[1][0])

    def memories(self) -> list[Any]:
        """For each seat, its agent, the whole memory of its player, or None."""
        by_seat = enumerate(self._memories_by_seat())
        return [held.by_row.get(seat) if isinstance(held, Agents) else held and held.whole() for seat, held in by_seat]

    def lineup(self) -> Lineup:
        return [None if number == NOBODY else self.players[number] for number in self.player_at[0]]

    def take_memories(self, memories: Sequence[Any]) -> None:
        for seat, (held, memory) in enumerate(zip(self._memories_by_seat(), memories, strict=True)):
            if isinstance(held, Agents) and memory is not None:
                held.by_row[seat] = memory
            elif held and memory is not None:
                held.begin_with(memory)

    def catch_up(self) -> None:
        """Take the players with memory through their seats' earlier decisions."""
        if not any(map(has_memory, self.players)):
            return
        game, seats = self.batch.only, [seat for seat, player in enumerate(self.lineup()) if has_memory(player)]
        for seat in seats:
            for earlier in earlier_decisions(game, seat):
                self.batch.hold(earlier)
                self.choose(ONLY_GAME)
        origin, actions = origin_of(game)
        self.batch.hold(again := game_at(copy_of(origin.states), game.rules, origin, kind=type(game)))
        for action in actions:
            if SEATS.index(seat_to_move(again)) in seats:
                self.choose(ONLY_GAME)
            again.step(action)
        self.batch.hold(game)

    def _memories_by_seat(self) -> list[Any]:
        return [None if number == NOBODY else self._memories[number] for number in self.player_at[0]]


def run_one(game: Game, lineup: Lineup, random_seats: int = 0) -> RunnerOfOne:
    """A runner on the game itself, whose players remember it from its start."""
    runner = RunnerOfOne(BatchOfOne(game, random_seats), lineup)
    runner.catch_up()
    return runner


def ask_one(player: Any, game: Game) -> int:
    """The player's legal action for the seat to move."""
    seat = seat_to_move(game)
    return run_one(game, [player if each == seat else None for each in SEATS]).choose_one()


class BatchOfOne(GameBatch):
    """A game's own arrays. A real batch costs more to build than most policies take to answer."""

    _threads = 1

    def __init__(self, game: Game, random_seats: int) -> None:
        self.random_seats = random_seats
        self.hold(game)

    def hold(self, game: Game) -> None:
        self.only = game
        self._states, self._observations, self._masks = arrays_of(game)

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchOfOne, (self.only, self.random_seats)  # so that a copy has the arrays of its own game

    def game(self, index: int) -> Game:
        past_of(self.only)  # so that the game keeps what is worked out for its copy
        return self.only.clone()

    def events(self, seats: Any = None, games: Any = None) -> Array:
        return self.only.events(seat_to_move(self.only))[None]

    def _keep_events(self, are_whole: bool) -> None:
        pass

    def _step(self, checked: Array, rows: Array) -> Any:
        self.only.step(checked[0])
        if self.random_seats:
            play_random_seats(self.only, self.random_seats)

    def check_actions(self, actions: Any, games: Any = None) -> Array:
        is_plain = type(actions) is np.ndarray and actions.shape == (1,) and actions.dtype == np.int64
        if is_plain and int(actions[0]) in self.only.legal_actions():
            return actions
        return super().check_actions(actions, games)

    def _rows(self, games: Any) -> Array:
        return games
