"""Plays a schedule. Each game goes to a log as it finishes, and a resumed evaluation takes it from there."""

import json
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agents.console.progress_bar import progress_bar
from agents.console.signals import Signals
from agents.evaluation.chunks import GAME, Games
from agents.evaluation.entrants import check_named
from agents.evaluation.failure import PolicyFailure
from agents.evaluation.match import Match, MatchResult, Protocol
from agents.evaluation.reports.games import csv_lines, record_lines, reply_lines
from agents.evaluation.reports.page import report_files
from agents.evaluation.reports.paper import paper_files
from agents.evaluation.reports.tables import what_is_missing
from agents.evaluation.schedules.base import Schedule, plan_of, results_of
from agents.evaluation.teams import Team
from agents.hosting.cluster import open_cluster
from agents.policies.base import digest_of, in_parts
from agents.storage.resumable import CSV, RECORD, REPLIES, Outputs
from agents.storage.writing import write_new

_LINES = {CSV: csv_lines, RECORD: record_lines, REPLIES: reply_lines}
_GAMES_IN_A_WRITE = 32  # which is all or nothing


def play(
    schedule: Schedule,
    protocol: Protocol,
    outputs: Outputs,
    inputs: Iterable[Path] = (),
    ray: str | None = None,
    around: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> dict[str, Any]:
    """The results. An exception that comes after a finished game has those so far as its `results`."""
    plan_sha256 = digest_of(plan := plan_of(schedule, protocol))
    with outputs:
        outputs.find_own_file(plan_sha256)
        starts = protocol.checked_starts.files if protocol.checked_starts else ()
        is_resumed = outputs.check([*inputs, *schedule.files, *starts], plan)
        finished = outputs.finished(plan_sha256) if outputs.resume and not is_resumed else None
        if outputs.resume:
            check_named((each for team in schedule.teams for each in team.members), bool(is_resumed or finished))
        if finished:
            print("This evaluation is finished already.", file=sys.stderr)
            return finished
        with around(), open_cluster(ray) as cluster:
            protocol = replace(protocol, cluster=cluster or protocol.cluster, is_logged=outputs.has_log)
            evaluation = _Evaluation(schedule, protocol, outputs, plan_sha256)
            with evaluation.signals if outputs.has_log else nullcontext():
                return evaluation.run(is_resumed)


class _Evaluation:
    def __init__(self, schedule: Schedule, protocol: Protocol, outputs: Outputs, plan_sha256: str) -> None:
        self._schedule, self._protocol, self._outputs, self._plan_sha256 = schedule, protocol, outputs, plan_sha256
        self._logged: Iterator[dict[str, Any]] = iter(())
        self._next: dict[str, Any] | None = None  # of the logged entries
        self._match: Match | None = None
        self._matches = self._written = 0
        self._has_begun, self._are_twins, self.signals = False, False, Signals()

    def run(self, is_resumed: bool) -> dict[str, Any]:
        stop: BaseException | None = None
        try:
            with progress_bar(self._protocol.games * self._schedule.length, unit=" games", leave=False) as self._bar:
                if is_resumed:
                    self._begin()
                self._schedule.play(self._play, self._protocol)
            results = self._results(is_stopped=False)
        except BaseException as error:
            if not self._has_begun:
                raise
            stop, results = error, self._results(is_stopped=True)
        try:
            with self.signals.held():
                self._finish(results)
        except BaseException as error:
            stop = stop or error
        if stop is None:
            return results
        stop.results = results  # type: ignore[attr-defined]
        raise stop

    def _results(self, is_stopped: bool) -> dict[str, Any]:
        return results_of(self._schedule, self._protocol, is_stopped, self._match) | {"plan_sha256": self._plan_sha256}

    def _begin(self) -> None:
        self._outputs.check_not_inputs(self._schedule.files)  # again, since a policy may load its weights only in play
        self._logged = self._outputs.begin(self._results(is_stopped=True))
        self._has_begun, self._next = True, next(self._logged, None)

    def _play(self, first: Team, second: Team, protocol: Protocol) -> MatchResult:
        match = self._match = Match(protocol, first, second)
        self._matches, self._are_twins = self._matches + 1, not protocol.distinct_deals
        if self._outputs.paths.keys() & _LINES:
            match.on_counted, match.at_once = partial(self._write, match), _GAMES_IN_A_WRITE
        while self._next and self._next["match"] == self._matches:
            self._bar.initial += len(games := _games_in(self._next))  # so that they do not count for the pace
            self._add(match, games, is_new=False)
            self._next = next(self._logged, None)
        try:
            match.play(partial(self._add, match))
        except PolicyFailure as failure:
            raise ValueError(f"{failure}. {_save_position(failure.position)}") from failure
        if self._are_twins and RECORD in self._outputs.paths:
            warnings.warn(
                f"the record of {first.name} against {second.name} holds every game twice, since they play alike and "
                "each deal is played twice: add --distinct-deals",
                stacklevel=1,
            )
        self._match = None
        return match.result

    def _add(self, match: Match, games: Games, is_new: bool = True) -> None:
        with self.signals.held():
            if not self._has_begun:
                self._begin()
            try:
                if is_new and self._outputs.has_log:
                    fields = {name: games[name].tolist() for name in GAME.names or ()}
                    self._outputs.log.add({"match": self._matches, **fields})
            finally:
                match.add(games)
        self._bar.total = max(self._bar.total or 0, self._bar.n + len(games))  # attacks are not known beforehand
        self._bar.update(len(games))

    def _write(self, match: Match, games: Games, flags: Iterable[str] = _LINES) -> None:
        wanted = [flag for flag in flags if flag in self._outputs.paths]
        self._outputs.append({flag: "".join(_LINES[flag](match, games, self._written + 1)) for flag in wanted})
        self._written += len(games)
        self._are_twins &= np.array_equal(games["actions"][::2], games["actions"][1::2])

    def _finish(self, results: dict[str, Any]) -> None:
        """It prints last, since the terminal may be gone."""
        if match := self._match:  # the games that do not count stay out of the CSV, which figures are made from
            with suppress(OSError):
                for games in in_parts(match.waiting, _GAMES_IN_A_WRITE):
                    self._write(match, games, [RECORD, REPLIES])
        lines = self._outputs.finish(
            results, report_files(results, paper_files(results)) if self._outputs.report else {}
        )
        if missing := what_is_missing(results):
            lines.append(missing + " To go on, add --resume." * self._outputs.has_log)
        for line in lines:
            print(line, file=sys.stderr)


def _games_in(entry: dict[str, Any]) -> Games:
    games = np.zeros(len(entry["number"]), GAME)
    for name in GAME.names or ():
        games[name] = np.array(entry[name], GAME[name].base)
    return games


def _save_position(position: dict[str, Any]) -> str:
    text = json.dumps(position)
    try:
        return f"The position is saved in {write_new(lambda number: Path(f'failure-{number}.json'), text)}"
    except OSError:
        return f"The position is {text}"
