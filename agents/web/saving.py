"""The files in which `gnak play` keeps a game."""

import json
import sys
from pathlib import Path

from agents.storage.writing import write_new, write_whole
from gnak_env import Record
from gnak_env.checks import check_keys, shown
from gnak_env.formats.files import read_data

HINTS_VERSION = 1


class SavedGame:
    """One game's record. A record has no place for the policy that gives hints, so a file beside it names that."""

    def __init__(self, folder: Path, hints: str | None, resumed: Path | None) -> None:
        self._folder, self._hints, self.resumed = folder, hints, resumed
        self.file: Path | None = None
        self.is_behind = False  # whether the last write failed

    def write(self, record: Record) -> Path:
        """To a file of its own, which later calls bring up to date."""
        self.is_behind, line = True, record.to_json() + "\n"
        self._folder.mkdir(parents=True, exist_ok=True)
        if self.file:
            write_whole(self.file, line)
        else:
            self.file = write_new(lambda number: self._folder / f"game-{number}.jsonl", line)
            print(f"The game is kept in {self.file}", file=sys.stderr)
            _hints_file(self.file).unlink(missing_ok=True)  # of a deleted game that had this name
        if self._hints and not _hints_file(self.file).exists():
            write_whole(_hints_file(self.file), json.dumps({"version": HINTS_VERSION, "hints": self._hints}) + "\n")
        self.is_behind = False
        return self.file

    def keep(self, record: Record) -> None:
        """`write`, for a game that goes on whether or not it can be written."""
        was_behind = self.is_behind
        try:
            self.write(record)
        except OSError as error:
            if not was_behind:
                print(f"error: the game cannot be saved: {error}", file=sys.stderr)


def saved_hints(record_file: Path) -> str | None:
    """The policy that was named to give hints in this saved game, if one was."""
    if not (path := _hints_file(record_file)).is_file():
        return None
    fields = check_keys(str(path), read_data(path), ("version", "hints"))
    if (version := fields.get("version", HINTS_VERSION)) != HINTS_VERSION:
        raise ValueError(f"{path}: this release reads version {HINTS_VERSION}, not {shown(version)}")
    if not isinstance(name := fields.get("hints"), str):
        raise ValueError(f"{path}: hints must be the name of a policy, not {shown(name)}")
    return name


def _hints_file(record_file: Path) -> Path:
    return record_file.with_suffix(".hints")
