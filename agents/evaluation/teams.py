"""A team: one policy in both seats, or `A+B`."""

import os
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from agents.policies.base import Policy
from agents.policies.custom import as_policy
from agents.policies.loading import load_policy
from gnak_env.players import Player

TeamSpec: TypeAlias = "str | os.PathLike[str] | Player | Team | Sequence[str | Player]"


class Team(NamedTuple):
    name: str
    members: tuple[Policy, Policy]  # the first sits at prune or blanc


def load_team(spec: TeamSpec, seed: int = 0) -> Team:
    """From a policy, a pair of policies, or their names."""
    if isinstance(spec, Team):
        return spec
    parts = _split(spec) if isinstance(spec, str) else list(spec) if isinstance(spec, list | tuple) else [spec]
    if not 1 <= len(parts) <= 2:
        raise ValueError(f"a team has one policy or two, but {spec} has {len(parts)}")
    members = [
        load_policy(part, derived_seed(seed, place)) if isinstance(part, str | os.PathLike) else as_policy(part)
        for place, part in enumerate(parts)
    ]
    return Team("+".join(member.name for member in members), (members[0], members[-1]))


def derived_seed(seed: int, *purpose: int) -> int:
    """A seed that is independent of `seed`, and of those for other purposes."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])


def _split(spec: str) -> list[str]:
    """Split at each +, except those that belong to the name of a file or folder."""
    pieces, parts = spec.split("+"), []
    while pieces:
        candidates = ("+".join(pieces[:count]) for count in range(len(pieces), 1, -1))
        part = next((text for text in candidates if _names_a_file(text)), pieces[0])
        parts.append(part)
        del pieces[: part.count("+") + 1]
    return parts


def _names_a_file(text: str) -> bool:
    source, _, name = text.rpartition(":")
    return os.path.exists(text) or (name.isidentifier() and os.path.isfile(source))
