"""The entrants of a comparison count as independent runs, so no policy may be among them twice."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from agents.evaluation.match import Protocol
from agents.evaluation.teams import Team
from agents.policies.base import Policy
from agents.policies.custom import unwrapped
from agents.policies.network import are_one_network


def check_each_once(teams: Sequence[Team], places: Sequence[str], protocol: Protocol) -> None:
    """`places` say where each team was named, such as "in the group td"."""
    for (one, here), (other, there) in itertools.combinations(zip(teams, places, strict=True), 2):
        if _are_one_team(one, other) and any(path.suffix == ".py" for member in one.members for path in member.files):
            replace(protocol, games=2).play(one, other)  # weights that it reads only in play count from then on
        if _are_one_team(one, other):
            raise ValueError(
                f"{one.name} {here} and {other.name} {there} are the same policy, which would count twice: "
                "leave one out"
            )


def _are_one_team(one: Team, other: Team) -> bool:
    return any(all(map(_are_one, one.members, order)) for order in (other.members, other.members[::-1]))


def _are_one(first: Policy, second: Policy) -> bool:
    """The same weights may be saved under another header, and so have another hash."""
    return bool(first.sha256 and first.sha256 == second.sha256) or are_one_network(unwrapped(first), unwrapped(second))
