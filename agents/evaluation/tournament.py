"""Which matches an evaluation plays, and their results as plain data. docs/evaluation.md gives the format."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, combinations_with_replacement
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import gnak_env
from agents.evaluation.entrants import unique_names
from agents.evaluation.match import Match, MatchResult, Protocol
from agents.evaluation.ratings import rate
from agents.evaluation.seeds import check_each_once
from agents.evaluation.stats.cross_play import gap, gap_margin
from agents.evaluation.tally import DECISIONS, EVENTS, REPLIES
from agents.evaluation.teams import Team, TeamSpec
from agents.policies.base import Policy
from agents.policies.greedy import GreedyPolicy
from agents.storage.code_hash import code_sha256
from agents.storage.runs import WEIGHTS_FILE, budget_spent
from gnak_env.rules import as_stored

RESULTS_VERSION = 1
BASELINES = ("random", "greedy", "heuristic")
ANCHOR = "greedy"
MAX_TEAMS = 64


Play: TypeAlias = Callable[[Team, Team, Protocol], MatchResult]


@dataclass
class Schedule:
    kind: str  # "match", "gauntlet", "tournament", "cross-play", "suite" or "comparison"
    teams: list[Team]
    pairings: list[tuple[int, int]]
    conclude: Callable[[Sequence[MatchResult]], dict[str, Any]] | None = None  # further results, from all the matches
    anchor: int = 0  # the team that a tournament rates at 0

    def __post_init__(self) -> None:
        self.matches: list[MatchResult] = []  # of the pairings that are finished
        self.length = len(self.pairings)  # with the matches that a subclass adds
        named = {name: member for team in self.teams for name, member in team.by_name}
        self.facts = {name: hashes_of(member) | _budget_of(member) for name, member in named.items()}

    def play(self, play: Play, protocol: Protocol) -> None:
        """Each match follows from the plan and the matches before it, so a resumed evaluation has the same ones."""
        for first, second in self.pairings:
            self.matches.append(play(self.teams[first], self.teams[second], protocol))

    def plan(self) -> dict[str, Any]:
        """What else must be the same to resume."""
        return {}

    def so_far(self) -> dict[str, Any]:
        """What else is known after a stop."""
        return {}

    @property
    def files(self) -> list[Path]:
        return [path for team in self.teams for member in team.members for path in member.files_read()]


def all_pairs(teams: Sequence[Team], anchor: int = 0) -> Schedule:
    kind = "match" if len(teams) == 2 else "tournament"
    return Schedule(kind, _disambiguated(teams), list(combinations(range(len(teams)), 2)), anchor=anchor)


def gauntlet(teams: Sequence[Team]) -> Schedule:
    """The first team against each of the others."""
    return Schedule("gauntlet", _disambiguated(teams), [(0, other) for other in range(1, len(teams))])


def cross_play(teams: Sequence[Team], opponent: Team) -> Schedule:
    """Each policy beside each policy, itself included, against one opponent."""
    if mixed := [team.name for team in teams if not team.is_one_policy]:
        raise ValueError(f"cross-play makes the teams itself: give it single policies, not {mixed[0]}")
    if twice := [team.name for team, new in zip(teams, _disambiguated(teams), strict=True) if team.name != new.name]:
        raise ValueError(f"{twice[0]} is named twice: cross-play already teams each policy with itself")
    check_each_once(teams, ["in the cross-play"] * len(teams))
    pairs = [first.beside(second) for first, second in combinations_with_replacement(teams, 2)]
    conclude = partial(_cross_play_results, [team.member_names[0] for team in teams])
    return Schedule("cross-play", [*pairs, opponent], [(pair, len(pairs)) for pair in range(len(pairs))], conclude)


def _cross_play_results(names: list[str], matches: Sequence[MatchResult]) -> dict[str, Any]:
    """One policy has no gap, and two are too small a sample for an interval."""
    cells, (rows, columns) = np.empty((len(names),) * 2, int), np.triu_indices(len(names))
    cells[rows, columns] = cells[columns, rows] = range(len(matches))
    matrix = np.array([match.win_rate for match in matches])[cells]
    found, interval = float(gap(matrix)) if len(names) > 1 else None, None
    if found is not None and len(names) > 2:
        margin = gap_margin(np.array([match.by_deals for match in matches])[cells])
        interval = [max(found - margin, -1.0), min(found + margin, 1.0)]
    return {"cross_play": {"policies": names, "matrix": matrix.tolist(), "gap": found, "interval": interval}}


def plan_of(schedule: Schedule, protocol: Protocol) -> dict[str, Any]:
    """All that decides the games."""
    return {
        "kind": schedule.kind,
        "policies": [team.name for team in schedule.teams],
        "hashes": {name: facts["sha256"] for name, facts in schedule.facts.items()},
        "rules": as_stored(protocol.rules),
        "starts": protocol.checked_starts and protocol.checked_starts.sha256,
        "environment_version": gnak_env.ENV_VERSION,
        **{name: getattr(protocol, name) for name in ("seed", "games", "distinct_deals", "sequential", "device")},
        **schedule.plan(),
    }


def results_of(schedule: Schedule, protocol: Protocol, is_stopped: bool, under_way: Match | None) -> dict[str, Any]:
    """Those of an evaluation that was stopped say so, and have no ratings."""
    teams, matches = schedule.teams, [*schedule.matches]
    summaries = [*map(summarise, matches)]
    if under_way and under_way.result.games:
        matches.append(under_way.result)
        summaries.append(summarise(under_way.result) | {"incomplete": True})
    results: dict[str, Any] = {
        "version": RESULTS_VERSION,
        "kind": schedule.kind,
        **(summaries[0] if schedule.kind == "match" and summaries else {}),
        "seed": protocol.seed,
        "rules": as_stored(protocol.rules),
        "environment_version": gnak_env.ENV_VERSION,
        **our_code(),
        "teams": [{"name": team.name, "members": list(team.member_names)} for team in teams],
        "matches": summaries,
        "policies": _policy_statistics(matches, schedule.facts),
    }
    if protocol.device != "cpu":
        results["device"] = protocol.device
    if protocol.distinct_deals:
        results["distinct_deals"] = True
    if starts := protocol.checked_starts:
        results["starts"] = {
            "positions": len(starts),
            "file": starts.files[0].name if starts.files else None,
            "sha256": starts.sha256,
        }
    if is_stopped:
        missing = [[teams[team].name for team in pairing] for pairing in schedule.pairings[len(schedule.matches) :]]
        results |= {"incomplete": True, "missing": missing, "uncounted": len(under_way.waiting) if under_way else 0}
        results |= schedule.so_far()
    elif schedule.conclude:
        results |= schedule.conclude(matches)
    elif schedule.kind == "tournament":
        names = [team.name for team in teams]
        ratings = rate(dict(zip(schedule.pairings, matches, strict=True)), len(teams), schedule.anchor, protocol.seed)
        results["anchor"] = names[schedule.anchor]
        results["ratings"] = [
            {"name": name, "elo": rating.elo, "interval": [rating.low, rating.high]}
            for name, rating in sorted(zip(names, ratings, strict=True), key=lambda entry: -entry[1].elo)
        ]
    return results


def our_code() -> dict[str, str]:
    return {"release": gnak_env.__version__, "code_sha256": code_sha256()}


def hashes_of(policy: Policy) -> dict[str, str | None]:
    return {"sha256": policy.sha256, **({"argument_sha256": policy.argument_sha256} if policy.argument_sha256 else {})}


def _budget_of(policy: Policy) -> dict[str, Any]:
    shares = [budget_spent(file) for file in policy.files if file.name == WEIGHTS_FILE]
    share = min((share for share in shares if share is not None), default=1)
    return {"unfinished": {"budget_spent": share}} if share < 1 else {}


def summarise(match: MatchResult) -> dict[str, Any]:
    return {
        "first": match.teams[0].name,
        "second": match.teams[1].name,
        "games": match.games,
        "win_rate": match.win_rate,
        "interval": list(match.interval),
        "wins": match.wins,
        "losses": match.losses,
        "cut_off": match.cut_off,
        "variance_removed": match.variance_removed,
        **({"verdict": match.verdict} if match.is_sequential else {}),
    }


def _policy_statistics(matches: list[MatchResult], facts: Mapping[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """Each policy's means over all its games. Events are scaled to two seats, whether it held one or both."""
    seats: dict[str, list[tuple[MatchResult, int]]] = {}
    hashes = {}
    for match in matches:
        for place, (name, member) in enumerate(each for team in match.teams for each in team.by_name):
            seats.setdefault(name, []).append((match, place))
            hashes[name] = facts.get(name) or hashes_of(member)
    statistics = []
    for name, held in seats.items():
        seat_games = sum(match.games for match, _ in held)
        events = np.sum([match.events[place] for match, place in held], axis=0)
        lengths = sum(int(match.events[:, DECISIONS].sum()) for match, _ in held)
        seconds = sum(match.seconds[place] for match, place in held)
        replies = np.sum([match.reply_counts[place] for match, place in held], axis=0).tolist()
        statistics.append(
            {
                "name": name,
                **hashes[name],
                "game_length": lengths / seat_games,
                **{event: 2 * int(count) / seat_games for event, count in zip(EVENTS, events, strict=True)},
                "seconds_per_decision": float(seconds / max(events[DECISIONS], 1)),  # from starts, it may never move
                **(dict(zip(REPLIES, replies, strict=True)) if any(replies) else {}),
            }
        )
    return statistics


def _disambiguated(teams: Sequence[Team]) -> list[Team]:
    if len(teams) > MAX_TEAMS:
        raise ValueError(f"an evaluation takes at most {MAX_TEAMS} policies, not {len(teams)}")
    names = unique_names([team.name for team in teams])
    return [team._replace(name=name) for team, name in zip(teams, names, strict=True)]


def schedule_of(names: list[TeamSpec], is_cross_play: bool, against: "TeamSpec | None", protocol: Protocol) -> Schedule:
    """What `gnak evaluate` plays, given these policies."""
    if is_cross_play:
        *teams, opponent = protocol.load_teams([*names, against or ANCHOR])
        return cross_play(teams, opponent)
    if against:
        raise ValueError("--against goes with --cross-play")
    if len(names) == 1:
        return gauntlet(protocol.load_teams([*names, *BASELINES]))
    if len(names) > 2 and not any(map(_is_anchor, names)):
        print(f"{ANCHOR} joins the tournament, since it anchors the ratings.", file=sys.stderr)
        names = [*names, ANCHOR]
    anchor = next((number for number, name in enumerate(names) if _is_anchor(name)), 0)
    return all_pairs(protocol.load_teams(names), anchor)


def _is_anchor(spec: TeamSpec) -> bool:
    """A user's function may well have the anchor's name."""
    return spec.strip().lower() == ANCHOR if isinstance(spec, str) else type(spec) is GreedyPolicy
