"""Reads and checks what users give as `starts`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gnak_env.checks import shown
from gnak_env.formats.files import parse_json, read_text, whole_if_possible
from gnak_env.formats.starts import Starts, StartsSpec, Stretch, read_start
from gnak_env.game import Game, states_of
from gnak_env.records.files import numbered_lines, parse_line
from gnak_env.records.record import Record
from gnak_env.rules import DEFAULT_RULES, Rules, check_rules


def read_starts(starts: StartsSpec, rules: Rules = DEFAULT_RULES) -> Starts:
    """The positions for games under these rules to begin from. A bad one raises ValueError, with its place.

    `starts` is a list of positions, `Game`s or `Record`s, or the path of a file of records or of positions.
    A record gives every moment at which a seat was to decide. A `Starts` is only checked against the rules.
    """
    check_rules(rules)
    if isinstance(starts, Starts):
        if starts.rules != rules:
            raise ValueError(f"the starts have {starts.rules}, but the games have {rules}")
        return starts
    if isinstance(starts, str | os.PathLike):
        return Starts(_stretches(_in_file(starts), rules), rules, (Path(starts).absolute(),))
    if isinstance(starts, Mapping | bytes) or not isinstance(starts, Iterable):
        raise ValueError(f"starts must be a list of positions or the path of a record file, not {shown(starts)}")
    return Starts(_stretches(((f"starts[{index}]", each) for index, each in enumerate(starts)), rules), rules)


def _in_file(path: str | os.PathLike[str]) -> Iterator[tuple[str, object]]:
    """A record or a position on each line, or else one JSON text."""
    for count, (number, line) in enumerate(numbered_lines(path)):
        if "actions" in line.lower():
            yield f"{path}, line {number}", parse_line(path, number, line)
        elif count or (line.startswith("{") and line.endswith("}")):
            with _named(where := f"{path}, line {number}"):
                position = parse_json(line, whole_if_possible)
            yield where, position
        else:
            with _named(f"cannot read {path}"):
                data = parse_json(read_text(path), whole_if_possible)
            positions = data if isinstance(data, list) else [data]
            yield from ((f"{path}, position {place}", each) for place, each in enumerate(positions, 1))
            return


@contextmanager
def _named(where: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def _stretches(entries: Iterable[tuple[str, object]], rules: Rules) -> Iterator[Stretch]:
    for where, entry in entries:
        with _named(where):
            stretch = _stretch(entry, rules)
        yield stretch


def _stretch(entry: object, rules: Rules) -> Stretch:
    if not isinstance(entry, Record):
        return read_start(entry.to_position() if isinstance(entry, Game) else entry, rules)
    if entry.rules != rules:
        raise ValueError(f"the record has {entry.rules}, but the games have {rules}")
    if (first := entry.game_after(0)).to_move is None:
        raise ValueError("an episode cannot start from a game that is over")
    return Stretch(states_of(first), bytes(entry.actions if entry.result == "unfinished" else entry.actions[:-1]))
