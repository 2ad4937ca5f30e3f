"""From the patterns in a group to its runs. With `{steps}`, each run is a series of checkpoints."""

import fnmatch
import glob
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from agents.evaluation.teams import TeamSpec

STEPS = "{steps}"
_BLANK = "\0"  # no path holds it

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
    runs: dict[str, dict[int, str]] = {}
    for path in paths:
        readings = [*_readings(os.path.normpath(pattern), os.path.normpath(path))]
        if len(readings) > 1:
            raise ValueError(
                f"in {path}, {STEPS} could be {readings[0][1]} or {readings[1][1]}: spell out what stands beside it"
            )
        for run, steps in readings:
            if (other := runs.setdefault(run, {}).setdefault(steps, path)) != path:
                raise ValueError(f"{other} and {path} have the same steps: leave one out")
    return [*runs.values()]


def _readings(pattern: str, path: str) -> Iterator[tuple[str, int]]:
    """Each way for the pattern to fit: the path with its steps blanked out, and those steps."""
    parts = re.split("([0-9]+)", path)
    for places in itertools.combinations(range(1, len(parts), 2), pattern.count(STEPS)):
        blanked = "".join(_BLANK if place in places else part for place, part in enumerate(parts))
        steps = {int(parts[place]) for place in places}
        if len(steps) == 1 and fnmatch.fnmatch(blanked, pattern.replace(STEPS, _BLANK)):
            yield blanked, steps.pop()
