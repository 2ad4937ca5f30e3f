"""Streams a record file as arrays for imitation learning."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gnak_env.checks import MAX_SEED
from gnak_env.engine import replays
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import observation_size
from gnak_env.engine.state import NOBODY, OVER, blank_states
from gnak_env.records.files import numbered_lines, parse_line
from gnak_env.records.record import RESULTS, Examples
from gnak_env.rules import Rules

BATCH_ROWS = 2**14
"""A batch ends with the game that passes this many decisions."""

_KINDS_KEPT = 1000
_SEED = re.compile(r'"seed": ?(0|[1-9][0-9]{0,19})(?=[,}])')
_ACTIONS = re.compile(r'"actions": ?\[([0-9][0-9, ]*)\]')


class _Line(NamedTuple):
    number: int
    text: str
    rules: Rules
    result: str | None = None  # this and the rest are for a line of a known kind
    seed: int = 0
    actions: str = ""


def read_examples(path: str | os.PathLike[str]) -> Iterator[Examples]:
    """`Record.examples()` for a whole file, in batches of whole games under one set of rules. Memory stays flat."""
    batch, rows = list[_Line](), 0
    for line in _classified(path):
        if batch and (rows >= BATCH_ROWS or line.rules != batch[0].rules):
            yield _examples(path, batch)
            batch, rows = [], 0
        batch.append(line)
        rows += (line.actions or line.text).count(",") + 1
    if batch:
        yield _examples(path, batch)


def _classified(path: str | os.PathLike[str]) -> Iterator[_Line]:
    """Lines of one kind differ only in their seeds and actions, so only the first needs the whole reader's checks."""
    kinds: dict[str, tuple[Rules, str]] = {}
    for number, text in numbered_lines(path):
        found = _ACTIONS.search(text)
        rest = text[: found.start(1)] + text[found.end(1) :] if found else ""
        seed = _SEED.search(rest)
        kind = rest[: seed.start(1)] + rest[seed.end(1) :] if seed and int(seed[1]) <= MAX_SEED else ""
        if kind not in kinds:
            record = parse_line(path, number, text)
            if kind and record.position is None and len(kinds) < _KINDS_KEPT:
                kinds[kind] = record.rules, record.result
        if found and seed and kind in kinds:
            yield _Line(number, text, *kinds[kind], int(seed[1]), found[1].replace(", ", ","))
        else:
            yield _Line(number, text, record.rules)


def _examples(path: str | os.PathLike[str], lines: list[_Line]) -> Examples:
    """Whatever is unusual goes through `Record`, which also names any fault."""
    examples = _replay(lines) if all(line.result for line in lines) else None
    if examples is None:
        games = [parse_line(path, line.number, line.text).examples() for line in lines]
        examples = Examples(*map(np.concatenate, zip(*games, strict=True)))
    return examples


def _replay(lines: list[_Line]) -> Examples | None:
    text, rules = ",".join(line.actions for line in lines) + ",", lines[0].rules
    ends = np.cumsum([line.actions.count(",") + 1 for line in lines])
    examples = Examples(
        np.empty((ends[-1], observation_size(rules)), np.int8),
        np.empty((ends[-1], NUM_ACTIONS), np.bool_),
        *(np.empty(ends[-1], kind) for kind in (np.int64, np.int8, np.float32)),
    )
    if " " in text or not replays.read_actions(np.frombuffer(text.encode(), np.uint8), examples.actions):
        return None
    states, seeds = blank_states(len(lines), rules), np.array([line.seed for line in lines], np.uint64)
    if not replays.write_examples(states, seeds, ends, *examples):
        return None
    without_winner = np.where(states["phase"] == OVER, RESULTS.index("cut off"), RESULTS.index("unfinished"))
    results = np.where(states["winner"] == NOBODY, without_winner, states["winner"])
    return examples if [RESULTS[result] for result in results] == [line.result for line in lines] else None
