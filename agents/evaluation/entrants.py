"""What the teams of an evaluation settle together: the rules that they play under, and who has which name."""

import inspect
import itertools
import os
import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from agents.evaluation.teams import Team, TeamSpec
from agents.policies.afterstate import AfterstatePolicy
from agents.policies.base import Policy
from agents.policies.custom import unwrapped
from agents.policies.determinization import DeterminizedSearch
from agents.policies.pair import Holder
from agents.policies.text import TextAgent
from gnak_env import Rules
from gnak_env.play.players import members_of, name_of
from gnak_env.rules import DEFAULT_RULES


def rules_of_runs(policies: Iterable[Policy]) -> Rules:
    """Those that the runs among the policies were trained under, and with no run the default ones."""
    trained = {rules: policy.name for policy in policies for rules in policy.trained_rules}
    if len(trained) > 1:
        one, other, *_ = trained
        raise ValueError(
            f"{trained[one]} was trained with {differences(one, other)}, and {trained[other]} with "
            f"{differences(other, one)}: say with --rules, or rules= in Python, which game to play"
        )
    return next(iter(trained), DEFAULT_RULES)


def differences(rules: Rules, other: Rules) -> str:
    """The options in which the first differ from the second, as `--rules` takes them."""
    options = asdict(rules).items()
    return ",".join(f"{name}={str(value).lower()}" for name, value in options if value != getattr(other, name))


def with_unique_member_names(teams: Sequence[Team], specs: Sequence[TeamSpec]) -> list[Team]:
    """Results are keyed by name, so two policies never share one. `specs` are what the teams were loaded from."""
    sources = [_sources(team, spec) for team, spec in zip(teams, specs, strict=True)]
    own = {
        source: member.name
        for team, pair in zip(teams, sources, strict=True)
        for source, member in zip(pair, team.members, strict=True)
    }
    names = dict(zip(own, unique_names([*own.values()]), strict=True))
    return [
        _with_names(team, names[first], names[second]) for team, (first, second) in zip(teams, sources, strict=True)
    ]


def unique_names(names: Sequence[str]) -> list[str]:
    """A name that comes again gets a number that no other has: greedy, greedy (2)."""
    apart: list[str] = []
    for name in names:
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        apart.append(next(each for each in numbered if each not in (*names, *apart)) if name in apart else name)
    return apart


def check_named(policies: Iterable[Any], is_needed_now: bool) -> None:
    """To resume, a policy with no hash is known by its name. That of a class or a lambda would fit others too."""
    for player in (unwrapped(policy) for policy in policies if not getattr(policy, "sha256", None)):
        if parts := [part for part in _parts_of(player) if name_of(part) in player.name]:
            check_named(parts, is_needed_now)
        elif not _has_own_name(player):
            problem = f"the policy {name_of(player)} has no hash, so it needs a `name` of your own to resume"
            if is_needed_now:
                raise ValueError(f"{problem}: if it is the one that began, set its name to {name_of(player)!r}")
            warnings.warn(problem, stacklevel=1)


def _parts_of(player: Any) -> Sequence[Any]:
    """Those that one of our policies is named after, unless the user has renamed it."""
    if isinstance(player, Holder):
        return player.members
    if isinstance(player, DeterminizedSearch):
        return [player._policy]
    return [player.value] if type(player) is AfterstatePolicy else []


def _has_own_name(player: Any) -> bool:
    if not isinstance(player, Policy):
        return bool(getattr(player, "name", None)) or (inspect.isfunction(player) and player.__name__.isidentifier())
    if player.name in (Policy.name, TextAgent.name):
        return "name" in vars(player)
    return player.name not in ("network", "partner")  # the defaults of a callback's network and of a Partner


def _sources(team: Team, spec: TeamSpec) -> list[Hashable]:
    """One name loads one policy, however often. An object may hold anything, so it equals only itself."""
    parts = team.members if isinstance(spec, Team) else members_of(spec)
    return [
        (member.name, member.sha256) if isinstance(part, str | os.PathLike) else id(part)
        for part, member in zip((parts[0], parts[-1]), team.members, strict=True)
    ]


def _with_names(team: Team, first: str, second: str) -> Team:
    if (first, second) == team.member_names:
        return team
    return Team(first if team.is_one_policy else f"{first}+{second}", team.members, (first, second))
