"""Reads files of records as people save them, a line at a time, so that memory does not grow with the file."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from gnak_env.checks import check_integer
from gnak_env.formats.files import not_text, parse_json
from gnak_env.records.record import Record, record_from

LAST_GAME = 10**12
MAX_LINE_LENGTH = 2**22
"""Characters. The longest game that any rules allow takes fewer."""

_PADDING = " \t\n\N{NO-BREAK SPACE}\N{BYTE ORDER MARK}\x1a"  # files that were joined have marks inside


def read_records(path: str | os.PathLike[str]) -> Iterator[Record]:
    """Each game of a JSON Lines file. One that does not replay raises ValueError, with its line and move."""
    for number, line in numbered_lines(path):
        yield parse_line(path, number, line)


def read_record(path: str | os.PathLike[str], game: int = 1) -> Record:
    """One game of a file, counted from 1. The others are not replayed."""
    check_integer("the game's number", game, 1, LAST_GAME)
    count = 0
    for count, (number, line) in enumerate(numbered_lines(path), 1):
        if count == game:
            return parse_line(path, number, line)
    raise ValueError(f"{path} has no game {game:,}: it holds {count:,}")


def parse_line(path: str | os.PathLike[str], number: int, line: str) -> Record:
    try:
        if line in ("{", "["):
            raise ValueError("a record must be on one line, with no list around the records")
        return record_from(parse_json(line))
    except ValueError as error:
        cause = str(error).replace(": line 1 column", ": column")  # the parser saw this line alone
        raise ValueError(f"{path}, line {number}: {cause}") from None


def numbered_lines(path: str | os.PathLike[str]) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers. The file may be compressed with gzip."""
    number = 0
    with open(path, "rb") as stored, ExitStack() as stack:
        file: Any = gzip.GzipFile(fileobj=stored) if stored.peek(2).startswith(b"\x1f\x8b") else stored
        try:
            text = stack.enter_context(io.TextIOWrapper(file, json.detect_encoding(file.peek(4))))
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
                if len(line.removesuffix("\n")) > MAX_LINE_LENGTH:
                    raise ValueError(
                        f"{path}, line {number}: it is longer than the limit of {MAX_LINE_LENGTH:,} characters"
                    )
                if line := line.strip(_PADDING):
                    yield number, line
        except UnicodeDecodeError as error:
            raise ValueError(f"{path}, {not_text(error, number)}") from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path}, after line {number}: its gzip data is damaged: {error}") from None
