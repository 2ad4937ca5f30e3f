"""A schedule of matches, with the plan that identifies it and its results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import gnak_env
from agents.evaluation.match import Match, MatchResult, Protocol
from agents.evaluation.results import hashes_of, our_code, policy_statistics, summarise
from agents.evaluation.teams import Team
from agents.policies.base import Policy
from agents.storage.runs import WEIGHTS_FILE, budget_spent
from gnak_env.rules import as_stored

RESULTS_VERSION = 1

Play: TypeAlias = Callable[[Team, Team, Protocol], MatchResult]


@dataclass
class Schedule:
    kind: str  # "match", "gauntlet", "tournament", "cross-play", "suite" or "comparison"
    teams: list[Team]
    pairings: list[tuple[int, int]]
    conclude: Callable[[Sequence[MatchResult]], dict[str, Any]] | None = None  # further results, from all the matches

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
        "policies": policy_statistics(matches, schedule.facts),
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
    return results


def _budget_of(policy: Policy) -> dict[str, Any]:
    shares = [budget_spent(file) for file in policy.files if file.name == WEIGHTS_FILE]
    share = min((share for share in shares if share is not None), default=1)
    return {"unfinished": {"budget_spent": share}} if share < 1 else {}
