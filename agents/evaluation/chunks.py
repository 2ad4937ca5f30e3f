"""Plays some of a match's games to their end. A game depends on no other, so any of them can be played anywhere."""

import json
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from agents.evaluation.failure import find_failure
from agents.evaluation.teams import Team, derived_seed
from agents.policies.base import Policy
from agents.policies.network import are_one_network
from gnak_env import SEATS, GameBatch, PolicyError, Rules, Starts
from gnak_env.engine import Array, draw_game_seed, kernel
from gnak_env.history import tally
from gnak_env.history.actions import ActionLog
from gnak_env.history.tally import count_steps, no_counts
from gnak_env.play.players import ask, has_memory, takes_games
from gnak_env.play.runner import Runner, Transcripts
from gnak_env.play.transcripts import count_replies

_DEALS = 2**32  # the purpose that keeps a match's deals apart from those of a GameBatch with the same seed
_SECONDS_BETWEEN_HANDOVERS = 0.5  # on average, so a slow policy's games never wait

KIND_OF = {
    "decisions": tally.DECIDED,
    "pawns_eaten": tally.ATE,
    "pawns_lost": tally.LOST_TO_OPPONENTS,
    "own_pawns_eaten": tally.ATE_OWN,
    "forced_discards": tally.DISCARDED,
    "extra_laps": tally.LAPPED,
}
"""The counts that a match reports for each seat, to show why a policy wins."""
EVENTS = tuple(KIND_OF)
DECISIONS = EVENTS.index("decisions")
REPLIES = tuple(count_replies([]))

GAME = np.dtype(
    [
        ("number", np.int64),  # 2i and 2i + 1 have the same cards, and the first team is prune in the even one
        ("seed", np.uint64),
        ("winner", np.int8),  # 0 for prune, 1 for blanc, -1 if it was cut off
        ("events", np.int32, (4, len(EVENTS))),  # by place: the first team's two members, and then the second's
        ("replies", np.int32, (4, len(REPLIES))),
        ("seconds", np.float64, 4),
        ("actions", object),  # in hexadecimal, if they are kept
        ("transcript", object),  # as JSON, if there is one and the actions are kept
    ]
)
Games: TypeAlias = Array
"""Finished games, each a GAME."""
OnGames: TypeAlias = Callable[[Games], None]

PLACE_AT = np.array([[0, 2, 1, 3], [2, 0, 3, 1]])
"""The place at each seat, in an even game and in an odd one."""
_SEAT_OF = np.argsort(PLACE_AT)


class Chunk(NamedTuple):
    seed: int  # of the match
    rules: Rules
    numbers: Array  # of the games
    keeps_actions: bool = False
    distinct_deals: bool = False  # the two games of a pair have cards of their own
    starts: Starts | None = None  # a game's seed draws one, so both games of a deal have the same
    concurrency: int = 1
    is_logged: bool = False


def scores_of(games: Games) -> Array:
    """The first team's: 1, 0, or a half for a game that was cut off."""
    return np.where(games["winner"] < 0, 0.5, games["winner"] == games["number"] % 2)


def play_chunk(first: Team, second: Team, chunk: Chunk, on_games: OnGames | None = None) -> Games:
    """`on_games` gets the games as they finish, even if a later one fails. Returns those that it has not had."""
    table = _ChunkGames(_merged([*first.members, *second.members]), chunk)
    runner, rows, ended = table.runner, np.arange(len(chunk.numbers)), list[Array]()
    for player in runner.players:
        if player.is_stateless and not has_memory(player) and not takes_games(player):
            with suppress(PolicyError):  # it will come again in the match
                ask(player, runner.batch, rows[:1])  # so that loading or compiling it is not timed
    pause = 0 if chunk.is_logged and any(map(takes_games, runner.players)) else _SECONDS_BETWEEN_HANDOVERS
    due = time.monotonic() + pause

    def on_end(over: Array) -> None:
        nonlocal due
        ended.append(over)
        if time.monotonic() >= due:
            due += pause
            hand_over()

    def hand_over() -> None:
        if on_games and ended:
            games = table.games(rows := np.concatenate(ended))
            ended.clear()
            table.forget(rows)  # only now, since a stop may come while they are read, and then they are read again
            on_games(games)

    try:
        runner.play(rows, table.before_step, on_end=on_end if on_games else None)
    except PolicyError as error:
        hand_over()
        raise find_failure(runner, error) from error.__cause__
    except (KeyboardInterrupt, CancelledError):
        hand_over()
        raise
    return table.games(np.flatnonzero(table.is_left))


class _ChunkGames:
    """The games of a chunk while they are played, with what is counted and kept of each."""

    def __init__(self, members: list[Policy], chunk: Chunk) -> None:
        self._chunk, self._transcripts, count = chunk, Transcripts(), len(chunk.numbers)
        self._seeds, match_seed = np.empty(count, np.uint64), np.array([derived_seed(chunk.seed, _DEALS)], np.uint64)
        _draw_deals(match_seed, chunk.numbers // (1 if chunk.distinct_deals else 2), self._seeds)
        batch = GameBatch(count, rules=chunk.rules, restart=False)
        batch.starts = chunk.starts
        batch.reset(seeds=self._seeds)
        lineups = [[members[place] for place in places] for places in PLACE_AT]
        self.runner = Runner(batch, *lineups, concurrency=chunk.concurrency, transcripts=self._transcripts)
        self.runner.lineup_of = chunk.numbers % 2
        self.is_left, self._counts = np.ones(count, np.bool_), no_counts(count)
        self._log = ActionLog(count)

    def before_step(self, rows: Array, actions: Array) -> None:
        count_steps(rows, actions, 0, self.runner.batch.states, self._counts)
        if self._chunk.keeps_actions:
            self._log.add(rows, actions)

    def games(self, rows: Array) -> Games:
        games = np.zeros(len(rows), GAME)
        games["number"], games["seed"] = self._chunk.numbers[rows], self._seeds[rows]
        games["winner"], games["actions"], games["transcript"] = self.runner.batch.states["winner"][rows], "", ""
        seats = _SEAT_OF[games["number"] % 2]
        games["events"] = self._counts[rows[:, None], seats][:, :, [*KIND_OF.values()]]
        games["seconds"] = games["events"][:, :, DECISIONS] * self._seconds_a_decision(rows)
        if self._chunk.keeps_actions:
            games["actions"] = [self._log.of(row).hex() for row in rows.tolist()]
        for at, row in enumerate(rows.tolist() if self._transcripts else ()):
            said = self._transcripts.get(row, [])
            by_place = ([each for each in said if each.seat == SEATS[seat]] for seat in seats[at])
            games["replies"][at] = [[*count_replies(each).values()] for each in by_place]
            if said and self._chunk.keeps_actions:
                games["transcript"][at] = json.dumps([each._asdict() for each in said])
        return games

    def forget(self, rows: Array) -> None:
        self.is_left[rows] = False
        for row in rows.tolist() if self._transcripts else ():
            self._transcripts.pop(row, None)

    def _seconds_a_decision(self, rows: Array) -> Array:
        """By place, in these games. They take their share of each player's time, and leave the rest to the others."""
        runner, decided = self.runner, self._counts[:, :, KIND_OF["decisions"]]
        players = runner.players_by_seat()
        left, taken = (
            np.bincount(players[some].ravel(), decided[some].ravel(), len(runner.players))
            for some in (self.is_left, rows)
        )
        rates = runner.seconds / np.maximum(left, 1)
        runner.seconds -= rates * taken
        return np.take_along_axis(rates[players[rows]], _SEAT_OF[runner.lineup_of[rows]], axis=1)


def _merged(members: list[Policy]) -> list[Policy]:
    """Copies of one network choose alike, and are faster when one of them is asked for all."""
    return [next(other for other in members if other is each or are_one_network(other, each)) for each in members]


@kernel
def _draw_deals(match_seed: Array, deals: Array, seeds: Array) -> None:
    for game in range(len(seeds)):
        seeds[game] = draw_game_seed(match_seed[0], deals[game])
