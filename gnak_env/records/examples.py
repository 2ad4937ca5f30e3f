"""Streams a record file as arrays for imitation learning."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from gnak_env.checks import MAX_SEED
from gnak_env.engine import replays
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import HIDDEN_SIZE, observation_size
from gnak_env.engine.state import NOBODY, OVER, Array, blank_states
from gnak_env.game import states_of
from gnak_env.records.files import numbered_lines, parse_line
from gnak_env.records.record import RESULTS, Examples
from gnak_env.rules import Rules

BATCH_ROWS = 2**14
"""A batch ends with the game that passes this many decisions."""

_KINDS_KEPT = 1000
_SEED = re.compile(r'"seed": ?(0|[1-9][0-9]{0,19})(?=[,}])')
_ACTIONS = re.compile(r'"actions": ?\[([0-9][0-9, ]*)\]')


class Heading(NamedTuple):
    """What many records have in common."""

    rules: Rules
    players: Mapping[str, str]
    result: str


class Replayed(NamedTuple):
    """Whole games under one set of rules."""

    headings: list[Heading]
    lengths: Array  # [games]: how many rows of the examples each has
    examples: Examples


class _Line(NamedTuple):
    number: int
    text: str
    heading: Heading
    seed: int
    actions: str  # with a comma after each
    start: Array | None = None  # the state of a game that begins from a position


def read_examples(path: str | os.PathLike[str]) -> Iterator[Examples]:
    """`Record.examples()` for a whole file, in batches of whole games under one set of rules. Memory stays flat."""
    return (games.examples for games in replay_file(path))


def replay_file(path: str | os.PathLike[str], full_states: bool = False) -> Iterator[Replayed]:
    """With `full_states`, each observation goes on with the hidden cards, as in `Game.full_state`."""
    for lines in _batches(path):
        games = _replay(lines, full_states)
        # Whatever is unusual goes through `Record`, which also names any fault.
        games = games or _replay([_parsed(path, line.number, line.text) for line in lines], full_states)
        assert games, "a Record is a legal game"
        yield games


def _batches(path: str | os.PathLike[str]) -> Iterator[list[_Line]]:
    batch, rows = list[_Line](), 0
    for line in _lines(path):
        if batch and (rows >= BATCH_ROWS or line.heading.rules != batch[0].heading.rules):
            yield batch
            batch, rows = [], 0
        batch.append(line)
        rows += line.actions.count(",") or 1
    if batch:
        yield batch


def _lines(path: str | os.PathLike[str]) -> Iterator[_Line]:
    """Lines of one kind differ only in their seeds and actions, so only the first needs the whole reader's checks."""
    headings: dict[str, Heading] = {}
    for number, text in numbered_lines(path):
        found = _ACTIONS.search(text)
        rest = text[: found.start(1)] + text[found.end(1) :] if found else ""
        seed = _SEED.search(rest)
        kind = rest[: seed.start(1)] + rest[seed.end(1) :] if seed and int(seed[1]) <= MAX_SEED else ""
        if found and seed and kind in headings:
            yield _Line(number, text, headings[kind], int(seed[1]), found[1].replace(", ", ",") + ",")
        else:
            yield (line := _parsed(path, number, text))
            if kind and line.start is None and len(headings) < _KINDS_KEPT:
                headings[kind] = line.heading


def _parsed(path: str | os.PathLike[str], number: int, text: str) -> _Line:
    record = parse_line(path, number, text)
    heading = Heading(record.rules, record.players, record.result)
    start = None if record.position is None else states_of(record.game_after(0))
    return _Line(number, text, heading, record.seed, "".join(map("{},".format, record.actions)), start)


def _replay(lines: list[_Line], full_states: bool) -> Replayed | None:
    text, headings = "".join(line.actions for line in lines), [line.heading for line in lines]
    rules, lengths = headings[0].rules, np.array([line.actions.count(",") for line in lines], np.int64)
    examples = Examples(
        np.empty((lengths.sum(), observation_size(rules) + HIDDEN_SIZE * full_states), np.int8),
        np.empty((lengths.sum(), NUM_ACTIONS), np.bool_),
        *(np.empty(lengths.sum(), kind) for kind in (np.int64, np.int8, np.float32)),
    )
    if " " in text or not replays.read_actions(np.frombuffer(text.encode(), np.uint8), examples.actions):
        return None
    replays.start_each(states := blank_states(len(lines), rules), np.array([line.seed for line in lines], np.uint64))
    for game, line in enumerate(lines):
        if line.start is not None:
            states[game] = line.start[0]
    if not replays.write_examples(states, lengths.cumsum(), full_states, *examples):
        return None
    without_winner = np.where(states["phase"] == OVER, RESULTS.index("cut off"), RESULTS.index("unfinished"))
    results = np.where(states["winner"] == NOBODY, without_winner, states["winner"])
    is_as_stated = [RESULTS[result] for result in results] == [heading.result for heading in headings]
    return Replayed(headings, lengths, examples) if is_as_stated else None
