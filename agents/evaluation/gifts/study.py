"""The two matches of `gnak gifts`, and their results."""

from dataclasses import replace
from typing import Any

import numpy as np

import gnak_env
from agents.console.progress_bar import progress_bar
from agents.evaluation.chunks import Games, OnGames
from agents.evaluation.failure import PolicyFailure
from agents.evaluation.gifts.messages import messages
from agents.evaluation.gifts.situations import gifts_of
from agents.evaluation.gifts.untold import untold
from agents.evaluation.match import Protocol
from agents.evaluation.results import hashes_of, our_code
from agents.evaluation.teams import Team
from agents.policies.partners import ranks_named
from gnak_env import SEATS, Rules
from gnak_env.engine import Array
from gnak_env.play.draws import is_mixture
from gnak_env.play.players import takes_games
from gnak_env.rules import as_stored

GIFTS_VERSION = 1
STRONG_CARDS = "A K,J,7,-4"
MOST_QUESTIONS = 6  # each one doubles the table of counts
MOST_GAMES = 50_000  # every gift is kept in memory


def parse_questions(text: str) -> Array:
    questions = [ranks_named("--about", part) for part in text.split(",") if part.strip()]
    if not 1 <= len(questions) <= MOST_QUESTIONS:
        raise ValueError(f"--about takes 1 to {MOST_QUESTIONS} sets of ranks, such as {STRONG_CARDS!r}")
    return np.array(questions)


def check_gifts_can_tell(rules: Rules) -> None:
    if not rules.exchange:
        raise ValueError("there are no gifts under exchange=false")
    if rules.open_hands:
        raise ValueError("under open_hands=true the partner sees the giver's hand, so a gift can tell it nothing")


def study(team: Team, protocol: Protocol, questions: Array) -> dict[str, Any]:
    if any(map(is_mixture, team.members)):
        raise ValueError(f"the members of {team.name} may differ in their signals: study one at a time")
    parts = []
    with progress_bar(2 * protocol.games, unit=" games", leave=False) as bar:

        def count(played: Games) -> None:
            bar.update(len(played))

        def keep_gifts(played: Games) -> None:
            parts.append(gifts_of(played, protocol.rules))
            count(played)

        # A policy would play a duplicate deal twice alike, and each gift would count twice.
        replace(protocol, distinct_deals=True, keeps_actions=True).play(team, team, keep_gifts)
        not_told = _play_untold(team, protocol, count)
    members = dict(team.by_name)
    return {
        "version": GIFTS_VERSION,
        "kind": "gifts",
        "policy": team.name,
        "games": protocol.games,
        **messages(np.concatenate(parts), questions, _roles_in(team), protocol.seed),
        "untold": not_told,
        "seed": protocol.seed,
        "rules": as_stored(protocol.rules),
        "environment_version": gnak_env.ENV_VERSION,
        **our_code(),
        "policies": [{"name": name, **hashes_of(member)} for name, member in members.items()],
    }


def _roles_in(team: Team) -> Array:
    """For each seat, a number that differs where the code may. A `Game` tells a policy its seat."""
    seats = np.arange(len(SEATS))
    return seats if any(map(takes_games, team.members)) else seats // 2 * (not team.is_one_policy)


def _play_untold(team: Team, protocol: Protocol, on_counted: OnGames) -> dict[str, Any]:
    """Both sides draw the same random numbers, so a policy that ignores the gift wins exactly half."""
    try:
        match = protocol.play(untold(team, protocol.seed, protocol.rules), team, on_counted)
    except PolicyFailure as failure:  # the copy that plays may count on what the copy that gives has kept
        return {"refused": str(failure)}
    return {"win_rate": match.win_rate, "interval": match.interval, "loss": 0.5 - match.win_rate}
