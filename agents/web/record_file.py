"""The games that a replay offers: those of a record file, or those that have ended at a table."""

import hashlib
import itertools
import os
import secrets
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any

from agents.web.refusal import Refusal
from gnak_env import Record
from gnak_env.records.files import numbered_lines, parse_line, read_record

GAMES_IN_A_PAGE = 25


class RecordFile:
    """Its games are read as they are asked for. A pipe can be read only once, so it offers just `first_game`."""

    def __init__(self, path: Path, first_game: int) -> None:
        self.path, self.first_game = path, first_game
        self.name, self.identity = path.name, hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
        self._first = read_record(path, first_game)
        self._stamp = self._stamp_now()

    def _stamp_now(self) -> tuple[int, int] | None:
        with suppress(OSError):
            return (self.path.stat().st_mtime_ns, self.path.stat().st_size) if self.path.is_file() else None
        return None

    @cached_property
    def count(self) -> int:
        return sum(1 for _ in numbered_lines(self._readable())) if self._stamp else 0

    def record(self, game: int) -> Record:
        return self._first if game == self.first_game else read_record(self._readable(), game)

    def page(self, first: int) -> list[Record | str]:
        """The games from this number on. One that cannot be read is the reason, as text."""
        lines = itertools.islice(numbered_lines(self._readable()), first - 1, first - 1 + GAMES_IN_A_PAGE)
        return [self._parsed(*line) for line in lines]

    def _parsed(self, number: int, line: str) -> Any:
        try:
            return parse_line(self.path.name, number, line)
        except ValueError as error:
            return str(error)

    def _readable(self) -> Path:
        if self._stamp is None or self._stamp != self._stamp_now():
            raise ValueError(f"{self.path.name} has changed or cannot be read again: restart gnak replay")
        return self.path


class FinishedGames:
    """A record shows every card, so a table's game is offered only once it is over."""

    name, first_game = "This table", 1

    def __init__(self) -> None:
        self.records: list[Record] = []
        self.identity = secrets.token_hex(4)

    @property
    def count(self) -> int:
        return len(self.records)

    def record(self, game: int) -> Record:
        if game > self.count:
            raise Refusal(
                HTTPStatus.NOT_FOUND, f"Game {game} has not ended at this table. Use gnak replay on its file."
            )
        return self.records[game - 1]

    def page(self, first: int) -> list[Record | str]:
        return [*self.records[first - 1 : first - 1 + GAMES_IN_A_PAGE]]
