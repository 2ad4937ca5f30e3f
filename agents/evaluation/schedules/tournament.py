"""What `gnak evaluate` plays: a match, a gauntlet of the baselines, a tournament or a cross-play."""

import sys
from functools import partial
from itertools import combinations

from agents.evaluation.entrants import unique_names
from agents.evaluation.match import Protocol
from agents.evaluation.schedules.base import Schedule
from agents.evaluation.schedules.cross_play import cross_play
from agents.evaluation.schedules.ratings import ratings_of
from agents.evaluation.teams import Team, TeamSpec
from agents.policies.greedy import GreedyPolicy

BASELINES = ("random", "greedy", "heuristic")
ANCHOR = "greedy"
MAX_TEAMS = 64


def schedule_of(specs: list[TeamSpec], is_cross_play: bool, against: "TeamSpec | None", protocol: Protocol) -> Schedule:
    if is_cross_play:
        *teams, opponent = protocol.load_teams([*specs, against or ANCHOR])
        return cross_play(_not_too_many(teams), opponent)
    if against:
        raise ValueError("--against goes with --cross-play")
    if len(specs) == 1:
        teams = _named_apart(protocol.load_teams([*specs, *BASELINES]))
        return Schedule("gauntlet", teams, [(0, other) for other in range(1, len(teams))])
    if len(specs) == 2:
        return Schedule("match", _named_apart(protocol.load_teams(specs)), [(0, 1)])
    if not any(map(_is_anchor, specs)):
        print(f"{ANCHOR} joins the tournament, since it anchors the ratings.", file=sys.stderr)
        specs = [*specs, ANCHOR]
    teams, pairings = _named_apart(protocol.load_teams(specs)), [*combinations(range(len(specs)), 2)]
    names, anchor = [team.name for team in teams], [*map(_is_anchor, specs)].index(True)
    return Schedule("tournament", teams, pairings, partial(ratings_of, names, pairings, anchor, protocol.seed))


def _not_too_many(teams: list[Team]) -> list[Team]:
    if len(teams) > MAX_TEAMS:
        raise ValueError(f"an evaluation takes at most {MAX_TEAMS} policies, not {len(teams)}")
    return teams


def _named_apart(teams: list[Team]) -> list[Team]:
    names = unique_names([team.name for team in _not_too_many(teams)])
    return [team._replace(name=name) for team, name in zip(teams, names, strict=True)]


def _is_anchor(spec: TeamSpec) -> bool:
    """A user's function may well have the anchor's name."""
    return spec.strip().lower() == ANCHOR if isinstance(spec, str) else type(spec) is GreedyPolicy
