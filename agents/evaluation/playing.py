"""Plays a schedule and writes its outputs. The matches that are finished are kept, whatever stops the rest."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from agents.console.progress_bar import progress_bar
from agents.evaluation.chunks import ChunkResult
from agents.evaluation.failure import PolicyFailure
from agents.evaluation.match import MatchResult, Protocol
from agents.evaluation.recording import write_games
from agents.evaluation.reports.folder import PAGE, PAPER_FILES, RESULTS, check_report, replace_report
from agents.evaluation.reports.games_csv import GamesCsv
from agents.evaluation.reports.page import report_files
from agents.evaluation.reports.tables import what_is_missing
from agents.evaluation.teams import Team
from agents.evaluation.tournament import Schedule, results_of
from agents.storage.locks import holding
from agents.storage.outputs import check_folder, check_outputs
from agents.storage.writing import is_stream, replacing, write_new


class Outputs:
    def __init__(
        self,
        csv: Path | None = None,
        record: Path | None = None,
        report: Path | None = None,
        out: Path | None = None,
        stem: str | None = None,
        paper: Callable[[dict[str, Any]], dict[str, bytes]] | None = None,
    ) -> None:
        """The JSON goes to `out`, or else to a new file named after `stem`. `paper` makes a report's further files."""
        self._csv, self._record, self._report, self._out, self._paper = csv, record, report, out, paper
        self._stem = None if out else stem
        self._stack, self._writers = ExitStack(), list[Callable[[Team, Team, ChunkResult], None]]()
        self._ends: dict[IO[str], int] = {}  # of the last whole match, in each file that can be cut back

    def check(self, inputs: Iterable[Path]) -> None:
        files = {
            flag: path
            for flag, path in (("--csv", self._csv), ("--record", self._record), ("--out", self._out))
            if path
        }
        in_report = (PAGE, RESULTS, *(PAPER_FILES if self._paper else ()))
        if self._report:
            files |= {f"--report ({name})": self._report / name for name in in_report}
        check_outputs(files, inputs, self._report)
        if self._report:
            with holding(self._report):
                check_report(self._report, in_report)
        if self._stem:
            check_folder("--suite", Path.cwd())

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Unless `finish` is called, the files that were there stay as they were."""
        with self._stack:
            if self._report:
                self._report.mkdir(parents=True, exist_ok=True)
            if self._csv:
                self._writers.append(GamesCsv(self._open(self._csv)).write)
            if self._record:
                self._writers.append(partial(write_games, self._open(self._record)))
            if self._out:
                self._json = self._stack.enter_context(replacing(self._out, is_text=True))
            yield

    def _open(self, path: Path) -> IO[str]:
        file = self._stack.enter_context(replacing(path, is_text=True))
        if not is_stream(path):
            self._ends[file] = 0
        return file

    def write(self, first: Team, second: Team, played: ChunkResult) -> None:
        for write in self._writers:
            write(first, second, played)

    def end_match(self) -> None:
        self._ends = {file: file.tell() for file in self._ends}

    def finish(self, results: dict[str, Any]) -> None:
        for file, end in self._ends.items():
            file.truncate(end)
        text, out = json.dumps(results, indent=2) + "\n", self._out
        if out:
            self._json.write(text)
        self._stack.close()
        if self._stem:
            out = write_new(lambda number: Path(f"{self._stem}{f'-{number}' * (number > 1)}.json"), text)
        if out:
            print(f"Results: {out}", file=sys.stderr)
        if self._report:
            replace_report(self._report, report_files(results, self._paper(results) if self._paper else {}))
            print(f"Report: {self._report / PAGE}", file=sys.stderr)


def play(schedule: Schedule, protocol: Protocol, outputs: Outputs) -> dict[str, Any]:
    """An exception that comes after a whole match has the `results` so far."""
    matches: dict[tuple[int, int], MatchResult] = {}
    stop: BaseException | None = None
    if start_files := protocol.checked_starts.files if protocol.checked_starts else ():
        outputs.check(start_files)
    try:
        _play_matches(schedule, protocol, outputs, matches)
    except BaseException as error:
        if not matches:
            raise
        stop = error
    results = results_of(schedule, protocol, matches)
    try:
        # Again: a policy may have read more files in play, and a user edited some.
        outputs.check([*schedule.files, *start_files])
        outputs.finish(results)
    except BaseException as error:
        stop = stop or error
    if stop is None:
        return results
    if missing := what_is_missing(results):
        print(f"{missing} The results and the files hold those.", file=sys.stderr)
    stop.results = results  # type: ignore[attr-defined]
    raise stop


def _play_matches(
    schedule: Schedule, protocol: Protocol, outputs: Outputs, matches: dict[tuple[int, int], MatchResult]
) -> None:
    with progress_bar(protocol.games * len(schedule.pairings), unit=" games", leave=False) as bar:

        def on_chunk(first: Team, second: Team, played: ChunkResult) -> None:
            outputs.write(first, second, played)
            bar.update(len(played.seeds))

        for pairing in schedule.pairings:
            first, second = (schedule.teams[team] for team in pairing)
            try:
                matches[pairing] = protocol.play(first, second, partial(on_chunk, first, second))
            except PolicyFailure as failure:
                raise ValueError(f"{failure}. {_save_position(failure.position)}") from failure
            outputs.end_match()


def _save_position(position: dict[str, Any]) -> str:
    text = json.dumps(position)
    try:
        return f"The position is saved in {write_new(lambda number: Path(f'failure-{number}.json'), text)}"
    except OSError:
        return f"The position is {text}"
