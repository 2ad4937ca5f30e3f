"""From patterns to their runs. With `{steps}`, each run is a series of checkpoints."""

import fnmatch
import glob
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from agents.loading.composites import OPENING, with_mixtures_whole
from agents.loading.user_code import NAMED_CODE
from gnak_env.play.players import as_choices

STEPS = "{steps}"
_BLANK = "\0"  # no path holds it
_BEFORE_A_PATH, _AFTER_A_PATH = re.compile(r"(?:^|[,@+(\s])\s*"), re.compile(r"[/\\:+)]|\s*(?:,|\Z)")
_LONGEST_PATH = 1000


class Run(NamedTuple):
    policy: Any  # of a series, the last
    checkpoints: Mapping[int, str] = {}  # by rising steps
    files: Sequence[str] = ()  # of the checkpoints


def runs_of(group: Any) -> list[Run]:
    """From `POLICY[,POLICY...]`, or from a list of policies. A path that exists is always read as it is written."""
    parts: Sequence[Any] = split_names(group) if isinstance(group, str) else as_choices(group)
    names = (os.fspath(part) if isinstance(part, os.PathLike) else part for part in parts)
    return [run for name in names for run in (_expanded(name) if isinstance(name, str) else [Run(name)])]


def policies_of(given: Any) -> list[Any]:
    """What a name or a pattern stands for, with every checkpoint of a series. Anything else stands for itself."""
    if not isinstance(name := os.fspath(given) if isinstance(given, os.PathLike) else given, str):
        return [given]
    if (code := NAMED_CODE.fullmatch(name)) and code[3]:  # its argument may be any text
        with suppress(ValueError):
            return _checkpoints(_expanded(name))
        return [name]
    return _checkpoints(runs_of(name)) or [name]


def _checkpoints(runs: Sequence[Run]) -> list[Any]:
    return [policy for run in runs for policy in run.checkpoints.values() or [run.policy]]


def split_names(text: str) -> list[str]:
    """At each comma that is in no mixture, and in no path that exists."""
    marked = [_BLANK if letter == "," else letter for letter in text]
    for start in (found.end() for found in _BEFORE_A_PATH.finditer(text)):
        for end in (found.start() for found in _AFTER_A_PATH.finditer(text, start, start + _LONGEST_PATH)):
            if "," in (path := text[start:end]) and os.path.exists(os.path.expanduser(path)):
                marked[start:end] = path
    return [*filter(None, map(str.strip, with_mixtures_whole("".join(marked).split(_BLANK), ",")))]


def _expanded(policy: str) -> list[Run]:
    """The pattern is the whole, or else follows an @, as in `search@runs/*`: the first of these that matches."""
    if OPENING.search(policy):  # a mixture expands its own
        return [Run(policy)]
    for start in [0, *(found.end() for found in re.finditer("@", policy))]:
        before, (folder, pattern) = policy[:start], _in_folder(os.path.expanduser(policy[start:]))
        if STEPS in before:
            raise ValueError(f"{STEPS} belongs in the path after the last @, and {policy} has it before")
        if os.path.exists(folder + pattern) or (glob.escape(pattern) == pattern and STEPS not in pattern):
            return [Run(policy)]
        if runs := _matches(before, folder, pattern):
            return runs
    raise ValueError(f"nothing matches {policy}")


def _in_folder(path: str) -> tuple[str, str]:
    """The longest folder that exists, with its last separator, and the rest."""
    ends = (found.end() for found in re.finditer(r"[/\\]", path))
    end = max((end for end in ends if os.path.isdir(path[:end])), default=0)
    return path[:end], path[end:]


def _matches(before: str, folder: str, pattern: str) -> list[Run]:
    escaped = glob.escape(folder) + pattern
    paths = sorted(glob.glob(escaped.replace(STEPS, "[0-9]*")))
    if STEPS not in pattern:
        return [Run(before + path) for path in paths]
    return [
        Run(before + each[max(each)], {steps: before + each[steps] for steps in sorted(each)}, [*each.values()])
        for each in _series(escaped, paths)
    ]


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
