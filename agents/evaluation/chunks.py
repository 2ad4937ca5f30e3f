"""Plays a chunk of duplicate deals to the end. A chunk depends on no other, so it can run anywhere."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation.failure import find_failure
from agents.evaluation.tally import DECISIONS, KIND_OF
from agents.evaluation.teams import Team, derived_seed
from agents.policies.base import Policy
from agents.policies.network import are_one_network
from gnak_env import SEATS, GameBatch, PolicyError, Rules, Starts
from gnak_env.engine import Array, draw_game_seed, kernel
from gnak_env.history.tally import count_steps, no_counts
from gnak_env.play.players import ask, has_memory
from gnak_env.play.runner import Runner

_DEALS = 2**32  # the purpose that keeps a match's deals apart from those of a GameBatch with the same seed


class Chunk(NamedTuple):
    seed: int  # of the match
    rules: Rules
    deals: range
    keeps_actions: bool = False
    distinct_deals: bool = False  # the two games of a pair have cards of their own
    starts: Starts | None = None  # a game's seed draws one, so both games of a deal have the same


class ChunkResult(NamedTuple):
    """Game 2i and game 2i + 1 have the same cards. The first team is prune in the even games and blanc in the odd.

    Places 0 and 1 are the first team's members, and 2 and 3 the second's.
    """

    chunk: Chunk
    seeds: Array  # of each game
    winners: Array  # 0 for prune, 1 for blanc, -1 for a game that was cut off
    events: Array  # by game, place and event
    seconds: Array  # that each place's policy took
    actions: list[list[int]]  # of each game, if they were kept

    @property
    def first_teams(self) -> Array:
        return np.arange(len(self.winners)) % 2

    @property
    def scores(self) -> Array:
        """The first team's score in each game: 1, 0, or a half if the game was cut off."""
        return np.where(self.winners < 0, 0.5, self.winners == self.first_teams)

    @property
    def pair_outcomes(self) -> Array:
        """Each pair's score, as an index into PAIR_SCORES."""
        return (2 * self.scores.reshape(-1, 2).sum(axis=1)).astype(np.int64)

    def position_of(self, game: int) -> dict[str, Any] | None:
        """Where a game began, or None for the opening."""
        return self.chunk.starts.position_for(self.seeds[game]) if self.chunk.starts else None

    def first_pairs(self, count: int) -> "ChunkResult":
        games, chunk = slice(2 * count), self.chunk._replace(deals=self.chunk.deals[:count])
        seconds = self.seconds * count / len(self.chunk.deals)
        return ChunkResult(
            chunk, self.seeds[games], self.winners[games], self.events[games], seconds, self.actions[games]
        )


PLACE_AT = np.array([[0, 2, 1, 3], [2, 0, 3, 1]])
"""The place at each seat, in an even game and in an odd one."""


def play_chunk(first: Team, second: Team, chunk: Chunk) -> ChunkResult:
    seeds = np.empty(2 * len(chunk.deals), np.uint64)
    _draw_deals(
        np.array([derived_seed(chunk.seed, _DEALS)], np.uint64),
        2 * chunk.deals.start,
        1 if chunk.distinct_deals else 2,
        seeds,
    )
    batch = GameBatch(len(seeds), rules=chunk.rules, restart=False)
    batch.starts = chunk.starts
    batch.reset(seeds=seeds)

    members = _merged([*first.members, *second.members])
    lineups = [[members[place] for place in places] for places in PLACE_AT]
    counts, history, games = no_counts(len(seeds)), [], np.arange(len(seeds))

    def before_step(playing: Array, actions: Array) -> None:
        count_steps(playing, actions, 0, batch.states, counts)
        if chunk.keeps_actions:
            history.append((playing.astype(np.int32), actions.astype(np.int8)))

    runner = Runner(batch, *lineups)
    for player in runner.players:
        if player.is_stateless and not has_memory(player):
            with suppress(PolicyError):  # it will come again in the match
                ask(player, batch, games[:1])  # so that loading or compiling it is not timed
    try:
        runner.play(games, before_step)
    except PolicyError as error:
        raise find_failure(runner, error) from error.__cause__

    seat_of = np.argsort(PLACE_AT)[np.arange(len(seeds)) % 2]
    by_place = np.take_along_axis(counts[:, :, [*KIND_OF.values()]], seat_of[:, :, None], axis=1)
    seconds = _seconds_by_place(runner, by_place[:, :, DECISIONS].sum(axis=0))
    return ChunkResult(chunk, seeds, batch.states["winner"].copy(), by_place, seconds, _actions_by_game(history))


def _merged(members: list[Policy]) -> list[Policy]:
    """Copies of one network choose alike, and are faster when one of them is asked for all."""
    return [next(other for other in members if other is each or are_one_network(other, each)) for each in members]


def _seconds_by_place(runner: Runner, decisions: Array) -> Array:
    """The places that a player holds share its time, by their decisions."""
    holds = np.array([np.isin(range(len(SEATS)), PLACE_AT[runner.seats_of(n)]) for n in range(len(runner.players))])
    shares = holds * decisions / np.maximum(holds @ decisions, 1)[:, None]
    return np.asarray(runner.seconds @ shares)


@kernel
def _draw_deals(match_seed: Array, first_game: int, games_a_deal: int, seeds: Array) -> None:
    for game in range(len(seeds)):
        seeds[game] = draw_game_seed(match_seed[0], (first_game + game) // games_a_deal)


def _actions_by_game(history: list[tuple[Array, Array]]) -> list[list[int]]:
    if not history:
        return []
    games, actions = map(np.concatenate, zip(*history, strict=True))
    in_order = actions[np.argsort(games, kind="stable")]
    return [part.tolist() for part in np.split(in_order, np.bincount(games).cumsum()[:-1])]
