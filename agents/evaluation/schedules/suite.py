"""The standard suites: frozen deals against frozen policies. A suite never changes: a new one gets a new name."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation.entrants import differences
from agents.evaluation.match import MatchResult, Protocol, pooled_by_deals, pooled_win_rate
from agents.evaluation.results import summarise
from agents.evaluation.schedules.base import Schedule
from agents.evaluation.stats.intervals import mean_interval
from agents.evaluation.teams import Team, TeamSpec
from agents.loading.names import load_policy
from agents.network.files import MAX_WEIGHTS_BYTES, is_weights_file, load_tensors
from agents.policies.base import Policy
from agents.policies.network import NetworkPolicy
from agents.storage.upgrades import partners_of_older_run
from gnak_env import Rules
from gnak_env.play.players import check_plays_under
from gnak_env.rules import DEFAULT_RULES


class Suite(NamedTuple):
    seed: int
    games: int  # of each match
    ladder: tuple[str, ...]
    opponent: str  # in the stranger track
    strangers: Mapping[str, float]  # each with its best response's win rate, from `benchmarks.partners --on-suite`


SUITES = {
    "v1": Suite(
        seed=2**52 + 1,
        games=2000,
        ladder=("random", "greedy", "heuristic", "champion"),
        opponent="champion",
        strangers={"partner-wary": 0.323, "partner-fierce": 0.38, "partner-novice": 0.08},
    )
}


def check_entrant(entrant: Team, rules: Rules | None) -> None:
    """A suite has the default rules. A run that learnt another game is scored only if `rules` say that it is meant."""
    if rules is not None and rules != DEFAULT_RULES:
        raise ValueError(f"a suite has its own rules, and cannot be played with {differences(rules, DEFAULT_RULES)}")
    if not entrant.is_one_policy:
        raise ValueError(f"the suite makes the teams itself: give it a single policy, not {entrant.name}")
    _check_has_met_none(entrant.name, entrant.members[0])
    if rules is None and (odd := [each for each in entrant.members[0].trained_rules if each != DEFAULT_RULES]):
        check_plays_under(entrant.members[0], DEFAULT_RULES)
        raise ValueError(
            f"{entrant.name} was trained with {differences(odd[0], DEFAULT_RULES)}, which is not the suite's game: "
            f"to score it there all the same, add --rules {differences(DEFAULT_RULES, odd[0])}"
        )


def strangers_among(hashes: Collection[str]) -> list[str]:
    """The suites' test partners that have these hashes, under whatever name they were given."""
    names = [name for suite in SUITES.values() for name in suite.strangers]
    return [name for name in names if hashes and load_policy(name).sha256 in hashes]


def strangers_met(weights: Path) -> set[str]:
    """The test partners that these weights were trained beside, in their own run or in one that it started from."""
    details = load_tensors(weights, MAX_WEIGHTS_BYTES).details if is_weights_file(weights) else {}
    partners = {*details.get("strangers_met", ()), *partners_of_older_run(weights)}
    return {name for suite in SUITES.values() for name in suite.strangers if name in partners}


def _check_has_met_none(name: str, policy: Policy) -> None:
    details = policy.details if isinstance(policy, NetworkPolicy) else {}  # that of a callback has no file
    met = set(details.get("strangers_met", ())).union(*map(strangers_met, policy.files))
    if met:
        raise ValueError(
            f"{name} was trained beside {', '.join(sorted(met))}, or started from a run that was, so the suite's test "
            "partners are no strangers to it: train beside partner-timid and partner-formal, or play single matches"
        )


def suite_schedule(name: str, policy: TeamSpec, protocol: Protocol, rules: Rules | None) -> Schedule:
    suite = SUITES[name]
    entrant, *others = protocol.load_teams([policy, *suite.ladder, *suite.strangers])
    check_entrant(entrant, rules)
    ladder, strangers = others[: len(suite.ladder)], others[len(suite.ladder) :]
    pairs = [entrant.beside(other) for other in strangers]
    rungs, opponent = range(1, 1 + len(ladder)), 1 + suite.ladder.index(suite.opponent)
    pairings = [*((0, rung) for rung in rungs), *((rungs.stop + pair, opponent) for pair in range(len(pairs)))]
    return Schedule("suite", [entrant, *ladder, *pairs], pairings, lambda matches: _tracks(name, matches))


def _tracks(name: str, matches: Sequence[MatchResult]) -> dict[str, Any]:
    suite = SUITES[name]
    team, stranger = _track(matches[: len(suite.ladder)]), _track(matches[len(suite.ladder) :])
    for match, (partner, best_response) in zip(stranger["matches"], suite.strangers.items(), strict=True):
        match |= {"partner": partner, "best_response": best_response}
    stranger["share_of_best_response"] = stranger["score"] / float(np.mean([*suite.strangers.values()]))
    is_standard = matches[0].games == suite.games
    return {"suite": name, "standard": is_standard, "tracks": {"team": team, "stranger": stranger}}


def _track(matches: Sequence[MatchResult]) -> dict[str, Any]:
    """The mean of its win rates. The matches share their deals, so the deal is the unit of the interval."""
    score = pooled_win_rate(matches)
    interval = mean_interval(score, pooled_by_deals(matches))
    return {"score": score, "interval": list(interval), "matches": [summarise(match) for match in matches]}
