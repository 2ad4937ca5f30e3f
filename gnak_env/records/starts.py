"""Reads and checks what users give as `starts`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gnak_env.checks import shown
from gnak_env.formats.files import parse_json, read_data, whole_if_possible
from gnak_env.formats.starts import Starts, StartsSpec, Stretch, check_can_start, read_start
from gnak_env.game import Game, states_of
from gnak_env.records.files import numbered_lines
from gnak_env.records.record import Record, record_from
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
    """A record or a position on each line, or else one of them or a list that takes the whole file."""
    for count, (number, line) in enumerate(numbered_lines(path)):
        if count == 0 and not (line.startswith("{") and line.endswith("}")):
            entries = data if isinstance(data := read_data(path), list) else [data]
            yield from ((f"{path}, entry {place}", each) for place, each in enumerate(entries, 1))
            return
        with _named(where := f"{path}, line {number}"):
            entry = parse_json(line, whole_if_possible)
        yield where, entry


@contextmanager
def _named(where: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}".replace(": line 1 column", ": column")) from None


def _stretches(entries: Iterable[tuple[str, object]], rules: Rules) -> Iterator[Stretch]:
    for where, entry in entries:
        with _named(where):
            stretch = _stretch(entry, rules)
        yield stretch


def _stretch(entry: object, rules: Rules) -> Stretch:
    if isinstance(entry, Mapping) and "actions" in (str(key).strip().lower() for key in entry):
        entry = record_from(entry)
    if not isinstance(entry, Record):
        return read_start(entry.to_position() if isinstance(entry, Game) else entry, rules)
    if entry.rules != rules:
        raise ValueError(f"the record has {entry.rules}, but the games have {rules}")
    check_can_start(first := states_of(entry.game_after(0)))
    return Stretch(first, bytes(entry.actions if entry.result == "unfinished" else entry.actions[:-1]))
