"""From the patterns in a group to its runs. With `{steps}`, each run is a series of checkpoints."""

import fnmatch
import glob
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from agents.evaluation.teams import TeamSpec

STEPS = "{steps}"

GroupSpec: TypeAlias = "TeamSpec | Sequence[TeamSpec]"


class Run(NamedTuple):
    policy: TeamSpec  # of a series, the last
    checkpoints: Mapping[int, str] = {}  # by rising steps


def runs_of(group: GroupSpec) -> list[Run]:
    """From `POLICY[,POLICY...]`, or from a list of policies."""
    if isinstance(group, str) and not os.path.exists(group):
        group = [*filter(None, map(str.strip, group.split(",")))]
    parts: Sequence[Any] = group if isinstance(group, list | tuple) else [group]
    names = (os.fspath(part) if isinstance(part, os.PathLike) else part for part in parts)
    return [run for name in names for run in (_expanded(name) if isinstance(name, str) else [Run(name)])]


def _expanded(policy: str) -> list[Run]:
    """In `search@runs/*` or `mine.py:load@models/*`, the pattern comes after the last @."""
    before, at, pattern = policy.rpartition("@")
    if STEPS in before:
        raise ValueError(f"{STEPS} belongs in the path after the last @, and {policy} has it before")
    if os.path.exists(pattern) or (glob.escape(pattern) == pattern and STEPS not in pattern):
        return [Run(policy)]
    pattern = os.path.expanduser(pattern)
    paths = sorted(glob.glob(pattern.replace(STEPS, "[0-9]*")))
    if STEPS in pattern:
        series = [{steps: before + at + each[steps] for steps in sorted(each)} for each in _series(pattern, paths)]
        runs = [Run(each[max(each)], each) for each in series]
    else:
        runs = [Run(before + at + path) for path in paths]
    if not runs:
        raise ValueError(f"nothing matches {pattern}")
    return runs


def _series(pattern: str, paths: Sequence[str]) -> list[dict[int, str]]:
    """Paths that differ only in their steps belong to one run."""
    first, *others = fnmatch.translate(os.path.normpath(pattern)).split(re.escape(STEPS))
    numbered = re.compile(first + "(?<![0-9])([0-9]+)(?![0-9])".join(["", *others]))
    runs: dict[tuple[str, ...], dict[int, str]] = {}
    for path in paths:
        if (found := numbered.match(os.path.normpath(path))) and len(set(map(int, found.groups()))) == 1:
            ends = [0, *(end for number in range(len(others)) for end in found.span(number + 1)), None]
            rest = tuple(found.string[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True))
            if (other := runs.setdefault(rest, {}).setdefault(int(found[1]), path)) != path:
                raise ValueError(f"{other} and {path} have the same steps: leave one out")
    return [*runs.values()]
