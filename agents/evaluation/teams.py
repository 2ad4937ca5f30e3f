"""A team: one policy in both seats, or `A+B`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from agents.loading.composites import split_pair
from agents.loading.names import load_policy
from agents.policies.base import Policy
from agents.policies.custom import as_policy
from agents.storage.runs import WEIGHTS_FILE
from gnak_env.checks import shown
from gnak_env.play.players import Player, is_several, members_of

TeamSpec: TypeAlias = "str | os.PathLike[str] | Player | Team | tuple[str | os.PathLike[str] | Player, ...]"
GroupSpec: TypeAlias = "TeamSpec | Sequence[TeamSpec]"


class Team(NamedTuple):
    name: str
    members: tuple[Policy, Policy]  # the first sits at prune or blanc
    aliases: tuple[str, str] | None = None  # the members' names in results, where their own are taken

    @property
    def member_names(self) -> tuple[str, str]:
        return self.aliases or (self.members[0].name, self.members[1].name)

    @property
    def by_name(self) -> list[tuple[str, Policy]]:
        return [*zip(self.member_names, self.members, strict=True)]

    @property
    def is_one_policy(self) -> bool:
        return self.members[0] is self.members[1]

    @property
    def run(self) -> Path | None:
        """The folder that the first member's weights come from."""
        return next((file.parent for file in self.members[0].files if file.name == WEIGHTS_FILE), None)

    def beside(self, other: "Team") -> "Team":
        """A team of this one's first member and the other's."""
        names = self.member_names[0], other.member_names[0]
        return Team("+".join(names), (self.members[0], other.members[0]), names)

    def for_new_match(self) -> "Team":
        """For a new match, in which nothing that is made for a seat may know the deals from an earlier one."""
        fresh = {id(member): member for member in self.members}
        fresh = {key: member.for_new_match() for key, member in fresh.items()}
        return self._replace(members=(fresh[id(self.members[0])], fresh[id(self.members[1])]))


def load_team(spec: TeamSpec, seed: int = 0, device: str = "cpu") -> Team:
    """From a policy, a tuple of two, or their names."""
    if isinstance(spec, Team):
        return spec
    if is_several(spec):
        raise ValueError(f"a list is no team: for a team of two, pass a tuple or A+B, and not {shown(spec)}")
    parts = split_pair(spec) if isinstance(spec, str) else members_of(spec)
    members = [
        load_policy(part, derived_seed(seed, place), device=device)
        if isinstance(part, str | os.PathLike)
        else as_policy(part)
        for place, part in enumerate(parts)
    ]
    return Team("+".join(member.name for member in members), (members[0], members[-1]))


def derived_seed(seed: int, *purpose: int) -> int:
    """A seed that is independent of `seed`, and of those for other purposes."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])
