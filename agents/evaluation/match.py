"""A match: a fixed set of deals, each played twice with the teams swapped."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agents.console.signals import result_of
from agents.evaluation.chunks import Chunk, ChunkResult, play_chunk
from agents.evaluation.entrants import rules_of_runs, with_members_apart
from agents.evaluation.stats import intervals as statistics
from agents.evaluation.stats import sequential
from agents.evaluation.tally import EVENTS
from agents.evaluation.teams import Team, TeamSpec, derived_seed, load_team
from agents.hosting.cluster import Cluster
from agents.loading.named import NamedPolicy
from agents.policies.base import Policy
from agents.policies.custom import FunctionPolicy
from agents.policies.network import MORE_ON_AN_ACCELERATOR, check_device
from gnak_env import Rules, Starts
from gnak_env.checks import check_integer, check_seed
from gnak_env.engine import Array
from gnak_env.formats.starts import StartsSpec
from gnak_env.game import check_starts
from gnak_env.jit.threads import MAX_THREADS
from gnak_env.play.players import check_can_start, check_plays_under, takes_games
from gnak_env.play.stopping import StoppablePool
from gnak_env.rules import DEFAULT_RULES, check_rules

DEFAULT_GAMES = 2000
MAX_GAMES = 10**9
MAX_BATCH_SIZE = 2**16
_CHUNKS_AHEAD = 3  # for each worker, so that one slow chunk leaves none idle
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

    def add(self, played: ChunkResult) -> None:
        scores = played.scores
        self.wins += int((scores == 1).sum())
        self.losses += int((scores == 0).sum())
        self.cut_off += int((played.winners < 0).sum())
        pair_totals = scores.reshape(-1, 2).sum(axis=1)
        self._pair_counts += np.bincount(played.pair_outcomes, minlength=len(self._pair_counts))
        groups = np.array(played.chunk.deals) % DEAL_GROUPS
        np.add.at(self.group_scores, groups, pair_totals)
        np.add.at(self.group_games, groups, 2)
        self.events += played.events.sum(axis=0)
        self.seconds += played.seconds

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


@dataclass(frozen=True)
class Protocol:
    """How matches are played. The batch size, the threads and the cluster have no bearing on the result."""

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

    def __post_init__(self) -> None:
        games = check_integer("games", self.games, 1, MAX_GAMES)
        object.__setattr__(self, "games", games + games % 2)  # each deal is played twice
        object.__setattr__(self, "seed", check_seed(self.seed))
        object.__setattr__(self, "device", check_device(self.device))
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
        return with_members_apart(teams, specs)

    def for_teams(self, teams: Iterable[Team], rules: Rules | None) -> "Protocol":
        """With these rules, or else those of the runs in the teams. It raises if a policy or a start misfits them."""
        members = [member for team in teams for member in team.members]
        protocol = replace(self, rules=rules_of_runs(members) if rules is None else rules)
        for member in members:
            check_plays_under(member, protocol.rules)
            check_can_start(member)
        return replace(protocol, starts=protocol.checked_starts)

    def play(self, first: Team, second: Team, on_chunk: Callable[[ChunkResult], None] | None = None) -> MatchResult:
        members = [*first.members, *second.members]
        size = self.batch_size or self._batch_size_for(members)
        deals, workers = self.games // 2, self._workers(members)
        per_chunk = max(1, min(size // 2, -(-deals // workers)))
        chunks = (
            Chunk(
                self.seed,
                self.rules,
                range(start, min(start + per_chunk, deals)),
                self.keeps_actions,
                self.distinct_deals,
                self.checked_starts,
            )
            for start in range(0, deals, per_chunk)
        )
        result = MatchResult(first, second, self.sequential, self.checked_starts)
        with closing(self._play_in_order(first.anew(), second.anew(), chunks, workers)) as in_order:
            for played in in_order:
                last = (
                    sequential.pairs_until_known(result._pair_counts, played.pair_outcomes) if self.sequential else None
                )
                result.add(counted := played if last is None else played.first_pairs(last))
                if on_chunk:
                    on_chunk(counted)
                if last is not None:
                    break
        return result

    def _batch_size_for(self, members: list[Policy]) -> int:
        size = min(map(self._games_at_once, members))
        is_quick = size >= FunctionPolicy.games_at_once
        return (
            max(size, _GAMES_FOR_A_PROCESS)
            if is_quick and any(isinstance(each, NamedPolicy) for each in members)
            else size
        )

    def _games_at_once(self, policy: Policy) -> int:
        if takes_games(policy):
            return min(policy.games_at_once, _GAMES_WITH_HISTORIES)
        return min(policy.games_at_once * (1 if self.device == "cpu" else MORE_ON_AN_ACCELERATOR), MAX_BATCH_SIZE)

    def _workers(self, members: list[Policy]) -> int:
        if self.cluster:
            return max(self.cluster.cores, 1)
        return self.threads if all(member.is_stateless for member in members) else 1

    def _play_in_order(
        self, first: Team, second: Team, chunks: Iterable[Chunk], workers: int
    ) -> Generator[ChunkResult, None, None]:
        if workers == 1 and not self.cluster:
            yield from (play_chunk(first, second, chunk) for chunk in chunks)
            return
        pool = self.cluster or StoppablePool(workers)
        under_way: deque[Future[ChunkResult]] = deque()
        try:
            for chunk in chunks:
                under_way.append(pool.submit(play_chunk, first, second, chunk))
                if len(under_way) > _CHUNKS_AHEAD * workers:
                    yield result_of(under_way.popleft())
            while under_way:
                yield result_of(under_way.popleft())
        finally:
            if pool is not self.cluster:
                pool.shutdown(wait=False, cancel_futures=True)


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
) -> MatchResult:
    """Play two teams against each other on duplicate deals. An odd number of games is rounded up.

    A team is anything that `load_policy` takes, `"A+B"`, a function `(observations, masks) -> actions`,
    an object as in docs/your-agent.md, or a tuple of two of these. Without `rules`, runs play under their own.
    With `starts`, both games of a deal begin from one of those positions.
    """
    protocol = Protocol(games, seed, batch_size=batch_size, threads=threads, device=device, starts=starts)
    teams = protocol.load_teams([first, second])
    return protocol.for_teams(teams, rules).play(teams[0], teams[1])
