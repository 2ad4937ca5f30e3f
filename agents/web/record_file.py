"""The games of a record file, read as they are asked for."""

import itertools
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from gnak_env import Record
from gnak_env.records.files import numbered_lines, parse_line, read_record

GAMES_IN_A_PAGE = 25


class RecordFile:
    """A pipe can be read only once, so it offers just the game that the command named."""

    def __init__(self, path: Path, first_game: int) -> None:
        self.path, self.first_game = path, first_game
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
            raise ValueError(f"{self.path.name} has changed or cannot be read again: start gnak replay anew")
        return self.path
