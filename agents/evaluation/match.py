"""A match: a fixed set of deals, each played twice with the teams swapped."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from queue import SimpleQueue
from typing import Any

import numpy as np

from agents.console.signals import next_in
from agents.evaluation.chunks import EVENTS, GAME, REPLIES, Chunk, Games, OnGames, play_chunk, scores_of
from agents.evaluation.entrants import rules_of_runs, with_unique_member_names
from agents.evaluation.stats import intervals as statistics
from agents.evaluation.stats import sequential
from agents.evaluation.teams import Team, TeamSpec, derived_seed, load_team
from agents.hosting.cluster import Cluster
from agents.loading.named import NamedPolicy
from agents.policies.base import Policy
from agents.policies.custom import FunctionPolicy
from agents.policies.network import MORE_ON_AN_ACCELERATOR, check_device
from agents.policies.pair import players_in
from gnak_env import Rules, Starts
from gnak_env.checks import check_integer, check_seed
from gnak_env.engine import Array
from gnak_env.formats.starts import StartsSpec
from gnak_env.game import check_starts
from gnak_env.jit.threads import MAX_THREADS
from gnak_env.play.players import check_can_start, check_plays_under, takes_games
from gnak_env.play.stopping import StoppablePool
from gnak_env.play.workers import check_concurrency
from gnak_env.rules import DEFAULT_RULES, check_rules

DEFAULT_GAMES = 2000
MAX_GAMES = 10**9
MAX_BATCH_SIZE = 2**16
_CHUNKS_AHEAD = 3  # for each worker, so that one slow chunk leaves none idle
_SECONDS_TO_HAND_OVER = 1  # for threads that are stopped, with the games that they have finished
_GAMES_WITH_HISTORIES = 256  # at once, since each keeps all its events for a policy that takes a Game
_GAMES_FOR_A_PROCESS = 4096  # at once, since each call of a named policy goes to its process and back
DEAL_GROUPS = 1000
"""Deals are summed into this many groups, which the bootstrap resamples. So memory does not grow with the games."""


class MatchResult:
    """The totals of a match, from the side of its first team. It counts `wins`, `losses` and games `cut_off`."""

    starts: Starts | None = None
    """The positions that its games began from, or None for the opening."""

    def __init__(self, first: Team, second: Team, is_sequential: bool = False, starts: Starts | None = None) -> None:
        self.teams, self.is_sequential, self.starts = (first, second), is_sequential, starts
        self.wins = self.losses = self.cut_off = 0
        self._pair_counts = np.zeros(len(statistics.PAIR_SCORES), np.int64)
        self.group_scores, self.group_games = np.zeros(DEAL_GROUPS), np.zeros(DEAL_GROUPS)
        self.events, self.seconds = np.zeros((4, len(EVENTS)), np.int64), np.zeros(4)  # by place
        self.reply_counts = np.zeros((4, len(REPLIES)), np.int64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of release 0.2.0 counts no replies."""
        vars(self).update({"reply_counts": np.zeros((4, len(REPLIES)), np.int64)} | state)

    def add(self, games: Games) -> None:
        scores = scores_of(games)
        self.wins += int((scores == 1).sum())
        self.losses += int((scores == 0).sum())
        self.cut_off += int((games["winner"] < 0).sum())
        self._pair_counts += np.bincount(_pair_outcomes(games), minlength=len(self._pair_counts))
        groups = games["number"] // 2 % DEAL_GROUPS
        self.group_scores += np.bincount(groups, scores, DEAL_GROUPS)
        self.group_games += np.bincount(groups, minlength=DEAL_GROUPS)
        self.events += games["events"].sum(axis=0)
        self.reply_counts += games["replies"].sum(axis=0)
        self.seconds += games["seconds"].sum(axis=0)

    @property
    def replies(self) -> list[dict[str, int]]:
        """For each team, the `replies` of its text agents, its `invalid_replies` and its `moves_given_up`."""
        return [dict(zip(REPLIES, each, strict=True)) for each in self.reply_counts.reshape(2, 2, -1).sum(1).tolist()]

    @property
    def games(self) -> int:
        """All that were played: the wins, the losses, and those that were cut off."""
        return self.wins + self.losses + self.cut_off

    @property
    def win_rate(self) -> float:
        """A game that was cut off counts as half a win."""
        return (self.wins + self.cut_off / 2) / self.games

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the win rate."""
        interval_of = sequential.anytime_interval if self.is_sequential else statistics.win_rate_interval
        low, high = interval_of(self._pair_counts)
        return float(low), float(high)

    @property
    def verdict(self) -> str:
        """Of a sequential match: "first", "second" or "undecided"."""
        return sequential.verdict(self._pair_counts)

    @property
    def by_deals(self) -> Array:
        """A score for each group of deals. A larger group lies further off the mean, so that all deals weigh alike."""
        scores, games = self.group_scores[self.group_games > 0], self.group_games[self.group_games > 0]
        return self.win_rate + (scores - self.win_rate * games) / games.mean()

    @property
    def variance_removed(self) -> float | None:
        """The share of the variance that playing each deal twice has removed, or None if it cannot be told."""
        return statistics.variance_removed(self._pair_counts, self.cut_off)

    def __str__(self) -> str:
        low, high = self.interval
        cut_off = f", {self.cut_off:,} cut off" if self.cut_off else ""
        starts = f", from {len(self.starts):,} start{'s' * (len(self.starts) > 1)}" if self.starts else ""
        return (
            f"{self.teams[0].name} wins {self.win_rate:.1%} against {self.teams[1].name} "
            f"(95% interval {low:.1%} to {high:.1%}, {self.games:,} games{cut_off}{starts})"
        )


def pooled_win_rate(matches: Sequence[MatchResult]) -> float:
    """Of several matches on the same deals. It is one division of whole numbers, so equal totals give equal rates."""
    return sum(2 * match.wins + match.cut_off for match in matches) / sum(2 * match.games for match in matches)


def pooled_by_deals(matches: Sequence[MatchResult]) -> Array:
    return np.mean([match.by_deals for match in matches], axis=0)


@dataclass(frozen=True)
class Protocol:
    """How matches are played. The batch size, threads, concurrency and cluster have no bearing on the result."""

    games: int = DEFAULT_GAMES
    seed: int = 0
    rules: Rules = DEFAULT_RULES
    batch_size: int | None = None
    threads: int = 1
    keeps_actions: bool = False
    cluster: Cluster | None = None
    distinct_deals: bool = False
    sequential: bool = False  # stop as soon as one team is shown stronger
    device: str = "cpu"  # of the torch networks that are named
    starts: StartsSpec | None = None  # read only once the rules are known
    concurrency: int = 1  # calls of `act(game)` that are under way at once
    is_logged: bool = False  # so that each game of an `act(game)` agent is handed over at once

    def __post_init__(self) -> None:
        games = check_integer("games", self.games, 1, MAX_GAMES)
        object.__setattr__(self, "games", games + games % 2)  # each deal is played twice
        object.__setattr__(self, "seed", check_seed(self.seed))
        object.__setattr__(self, "device", check_device(self.device))
        object.__setattr__(self, "concurrency", check_concurrency(self.concurrency))
        check_rules(self.rules)
        object.__setattr__(self, "threads", check_integer("threads", self.threads, 1, MAX_THREADS))
        if self.batch_size is not None:
            object.__setattr__(self, "batch_size", check_integer("batch_size", self.batch_size, 1, MAX_BATCH_SIZE))

    @cached_property
    def checked_starts(self) -> Starts | None:
        return check_starts(self.starts, self.rules)

    def load_teams(self, specs: Sequence[TeamSpec]) -> list[Team]:
        """Each gets a seed of its own, or `random` against `random` would make the same moves on both sides."""
        teams = [load_team(spec, derived_seed(self.seed, index), self.device) for index, spec in enumerate(specs)]
        return with_unique_member_names(teams, specs)

    def for_teams(self, teams: Iterable[Team], rules: Rules | None) -> "Protocol":
        """With these rules, or else those of the runs in the teams. It raises if a policy or a start misfits them."""
        members = [member for team in teams for member in team.members]
        protocol = replace(self, rules=rules_of_runs(members) if rules is None else rules)
        for member in members:
            check_plays_under(member, protocol.rules)
            check_can_start(member)
        return replace(protocol, starts=protocol.checked_starts)

    def play(self, first: Team, second: Team, on_counted: OnGames | None = None) -> MatchResult:
        (match := Match(self, first, second, on_counted)).play(match.add)
        return match.result

    def chunks(self, members: list[Policy], start: int, played: Array) -> tuple[Iterator[Chunk], int]:
        """The games from `start` on, but for those that are played, and how many workers share them."""
        is_concurrent = self.concurrency > 1 and any(map(takes_games, players_in(*members)))
        has_threads = all(member.is_stateless for member in members) and not is_concurrent
        workers = max(self.cluster.cores, 1) if self.cluster else self.threads if has_threads else 1
        if is_concurrent:  # fewer calls are under way at the end of a chunk, so it is long
            size = max(self.batch_size or max(_GAMES_WITH_HISTORIES, 8 * self.concurrency), self.concurrency + 1)
            workers = 1
        else:
            size = self.batch_size or self._batch_size_for(members)
        size = 2 * max(1, min(size // 2, -((start - self.games) // 2 // workers)))
        spans = (np.arange(first, min(first + size, self.games)) for first in range(start, self.games, size))
        how = self.keeps_actions, self.distinct_deals, self.checked_starts, self.concurrency, self.is_logged
        left = (np.setdiff1d(span, played, assume_unique=True) for span in spans) if len(played) else spans
        return (Chunk(self.seed, self.rules, numbers, *how) for numbers in left if len(numbers)), workers

    def _batch_size_for(self, members: list[Policy]) -> int:
        size = min(map(self._games_at_once, members))
        is_quick = size >= FunctionPolicy.games_at_once
        has_a_process = any(isinstance(each, NamedPolicy) for each in members)
        return max(size, _GAMES_FOR_A_PROCESS) if is_quick and has_a_process else size

    def _games_at_once(self, policy: Policy) -> int:
        if takes_games(policy):
            return min(policy.games_at_once, _GAMES_WITH_HISTORIES)
        return min(policy.games_at_once * (1 if self.device == "cpu" else MORE_ON_AN_ACCELERATOR), MAX_BATCH_SIZE)


class _MatchOver(Exception):
    """Ends the games that a sequential match no longer needs."""


class Match:
    """A match under way. Short games finish first, so a deal counts only once all the deals before it are finished.

    `on_counted` gets the games that count in their order, at most `at_once` at a time.
    """

    def __init__(self, protocol: Protocol, first: Team, second: Team, on_counted: OnGames | None = None) -> None:
        self.protocol, self.on_counted, self.at_once = protocol, on_counted, MAX_GAMES
        self.result = MatchResult(first, second, protocol.sequential, protocol.checked_starts)
        self.waiting, self.is_over = np.zeros(0, GAME), False

    def add(self, games: Games) -> None:
        result, games = self.result, np.concatenate([self.waiting, games]) if len(self.waiting) else games
        self.waiting = games[games["number"].argsort()]
        ready = np.count_nonzero(self.waiting["number"] == result.games + np.arange(len(games))) // 2 * 2
        while ready and not self.is_over:
            run = self.waiting[: min(ready, self.at_once)]
            last = sequential.pairs_until_known(result._pair_counts, _pair_outcomes(run)) if result.is_sequential else 0
            run = run[: 2 * last] if last else run
            if self.on_counted:
                self.on_counted(run)
            result.add(run)
            self.waiting, ready = self.waiting[len(run) :], ready - len(run)
            self.is_over = bool(last) or result.games == self.protocol.games

    def play(self, on_games: OnGames) -> None:
        """Play what it still needs. `on_games` gets the games on this thread as they finish, and must `add` them."""

        def take(games: Games) -> None:
            if len(games) and not self.is_over:
                on_games(games)
            if self.is_over:
                raise _MatchOver

        if self.is_over:
            return
        first, second = self.result.teams
        members = [*first.members, *second.members]
        chunks, workers = self.protocol.chunks(members, self.result.games, self.waiting["number"])
        teams = first.for_new_match(), second.for_new_match()
        with suppress(_MatchOver):
            if workers > 1 or self.protocol.cluster:
                self._play_elsewhere(teams, chunks, workers, take)
            for chunk in chunks:
                take(play_chunk(*teams, chunk, take))

    def _play_elsewhere(self, teams: tuple[Team, Team], chunks: Iterator[Chunk], workers: int, take: OnGames) -> None:
        cluster, arrivals = self.protocol.cluster, SimpleQueue[Games | Future[Games]]()
        pool, hand_over = cluster or StoppablePool(workers), None if cluster else arrivals.put
        most, under_way = _CHUNKS_AHEAD * workers if workers > 1 else 1, set[Future[Games]]()
        try:
            while True:  # until `take` finds the match over
                for chunk in itertools.islice(chunks, most - len(under_way)):
                    under_way.add(future := pool.submit(play_chunk, *teams, chunk, hand_over))
                    future.add_done_callback(arrivals.put)
                if isinstance(arrival := next_in(arrivals), Future):
                    under_way.remove(arrival)
                    arrival = arrival.result()
                take(arrival)
        finally:
            if pool is not cluster:
                pool.shutdown(wait=False, cancel_futures=True)
                wait([each for each in under_way if each.running()], _SECONDS_TO_HAND_OVER * (not self.is_over))
            for arrival in [arrivals.get() for _ in range(arrivals.qsize())]:
                if not (isinstance(arrival, Future) and (arrival.cancelled() or arrival.exception())):
                    with suppress(_MatchOver):
                        take(arrival.result() if isinstance(arrival, Future) else arrival)


def _pair_outcomes(games: Games) -> Array:
    """Each pair's score, as an index into PAIR_SCORES."""
    return (2 * scores_of(games).reshape(-1, 2).sum(axis=1)).astype(np.int64)


def play_match(
    first: TeamSpec,
    second: TeamSpec,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    rules: Rules | None = None,
    *,
    batch_size: int | None = None,
    threads: int = 1,
    device: str = "cpu",
    starts: StartsSpec | None = None,
    concurrency: int = 1,
) -> MatchResult:
    """Play two teams against each other on duplicate deals. An odd number of games is rounded up.

    A team is anything that `load_policy` takes, `"A+B"`, a function `(observations, masks) -> actions`,
    an object as in docs/your-agent.md, or a tuple of two of these. Without `rules`, runs play under their own.
    With `starts`, both games of a deal begin from one of those positions.
    `seed` decides the deals, and torch networks play on `device`. Each of `threads` plays `batch_size` games at once,
    and with `concurrency` so many calls of `act(game)` are under way at once. These three do not change the result.
    """
    protocol = Protocol(
        games, seed, DEFAULT_RULES, batch_size, threads, device=device, starts=starts, concurrency=concurrency
    )
    teams = protocol.load_teams([first, second])
    return protocol.for_teams(teams, rules).play(teams[0], teams[1])
