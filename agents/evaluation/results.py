"""Matches and policies as the plain data of results. docs/evaluation.md gives the format."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import gnak_env
from agents.evaluation.chunks import DECISIONS, EVENTS, REPLIES
from agents.evaluation.match import MatchResult
from agents.policies.base import Policy
from agents.storage.code_hash import code_sha256


def our_code() -> dict[str, str]:
    return {"release": gnak_env.__version__, "code_sha256": code_sha256()}


def hashes_of(policy: Policy) -> dict[str, str | None]:
    return {"sha256": policy.sha256, **({"argument_sha256": policy.argument_sha256} if policy.argument_sha256 else {})}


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


def policy_statistics(matches: list[MatchResult], facts: Mapping[str, dict[str, Any]]) -> list[dict[str, Any]]:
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
