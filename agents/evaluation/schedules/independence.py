"""The entrants of a comparison count as independent runs, so none may come twice, and none may have stopped early."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agents.evaluation.teams import Team
from agents.policies.base import Policy
from agents.policies.custom import unwrapped
from agents.policies.network import are_one_network
from agents.policies.pair import players_in
from agents.storage.runs import BUDGETS, OPERATIONAL_SETTINGS, WEIGHTS_FILE, budget_spent, fact_of, run_of

_EARLY = 0.9  # of the longest run's steps


def check_each_once(teams: Sequence[Team], places: Sequence[str]) -> None:
    """`places` say where each team was named, such as "in the group td"."""
    for (one, here), (other, there) in itertools.combinations(zip(teams, places, strict=True), 2):
        if _are_one_team(one, other):
            raise ValueError(
                f"{one.name} {here} and {other.name} {there} are the same policy, which would count twice: "
                "leave one out, or if it reads its weights only in play, name them after @"
            )


def check_seeds_differ(teams: Sequence[Team]) -> None:
    """In one group. Runs that differ only in their budget are stages of one run, or began as if they were."""
    trainings = [(team.name, _training_of(team)) for team in teams if team.is_one_policy]
    for (name, one), (other_name, other) in itertools.combinations(trainings, 2):
        if one and one == other:
            raise ValueError(
                f"{name} and {other_name} were trained alike and with the same seed, so they are not two seeds of a "
                "group: train each with its own --seed, or give each its own group"
            )


def check_no_run_shared(teams: Sequence[Team]) -> None:
    """In one group. A player that is no run, and is in every team, is only a fixed partner."""
    for one, other in itertools.combinations(teams, 2):
        for member in players_in(*one.members):
            if plays_in(member, [other]) and (_run_of(member) or not all(plays_in(member, [each]) for each in teams)):
                raise ValueError(
                    f"{one.name} and {other.name} share {member.name}, so they are not two seeds of a group: "
                    "give it as --partner, or use gnak evaluate --cross-play"
                )


def plays_in(policy: Policy, teams: Sequence[Team]) -> bool:
    """Itself, or another checkpoint of its run. A mixture stands for each of its members."""
    pairs = itertools.product(players_in(policy), (each for team in teams for each in players_in(*team.members)))
    return any(_are_one(one, other) or ((run := _run_of(one)) and run == _run_of(other)) for one, other in pairs)


def check_none_stopped_early(runs: Mapping[str, tuple[Team, int | None]]) -> None:
    """In one group, given each run's team and the steps of its last checkpoint, if it is a series."""
    shares, ends = dict[str, float](), dict[str, int]()
    for name, (team, steps) in runs.items():
        files = (file for member in team.members for file in member.files)
        run = next(
            filter(None, (run_of(file) for file in files if steps is not None or file.name == WEIGHTS_FILE)), None
        )
        if run and (share := budget_spent(run)) is not None:
            shares[name], steps = share, fact_of(run, "spent", "steps")
        ends |= {} if steps is None else {name: steps}
    finished, longest = [name for name in shares if shares[name] >= 1], max(ends, key=ends.__getitem__, default="")
    for name in (name for name in ends if name not in finished):
        if name in shares and finished:
            cause = f"has spent {int(100 * shares[name])}% of its budget, and {finished[0]} all of it"
        elif ends[longest] and ends[name] <= _EARLY * ends[longest]:
            cause = f"ends at {ends[name]:,} steps, and {longest} at {ends[longest]:,}"
        else:
            continue
        raise ValueError(f"{name} {cause}, so they are not two seeds of a group: finish it, or leave it out")


def _run_of(policy: Policy) -> Path | None:
    return next((run.resolve() for run in map(run_of, policy.files) if run), None)


def _training_of(team: Team) -> dict[str, Any] | None:
    run = _run_of(team.members[0])
    if not (run and isinstance(settings := fact_of(run, "settings"), dict)):
        return None
    return {
        name: value
        for name, value in settings.items()
        if value is not None and name not in (*BUDGETS, *OPERATIONAL_SETTINGS)
    }


def _are_one_team(one: Team, other: Team) -> bool:
    return any(all(map(_are_one, one.members, order)) for order in (other.members, other.members[::-1]))


def _are_one(first: Policy, second: Policy) -> bool:
    """The same weights may be saved under another header, and so have another hash."""
    one, other = unwrapped(first), unwrapped(second)
    return one is other or bool(first.sha256 and first.sha256 == second.sha256) or are_one_network(one, other)
