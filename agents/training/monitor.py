"""Shows how a run is going: the progress bar, TensorBoard, and the learning curve."""

import io
import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from tqdm import tqdm

from agents.evaluation.match import play_match
from agents.evaluation.reports.curves import Point, as_csv, draw_run, opponent_of
from agents.policies.base import Policy
from agents.policies.network import NetworkPolicy
from agents.progress_bar import progress_bar
from agents.storage import NamingFile, write_whole
from agents.training.settings import Settings

CURVE_FILE, LOG_FILE = "curve.png", "log.csv"
CURVE_POINTS = 16
CURVE_SEED = 2**63  # its deals serve nothing else, so that no published figure shares them
_FEWEST_GAMES, _MOST_GAMES = 100, 4000
_STEPS_FOR_A_GAME = 3000  # so that the matches take about 3% of the time, whatever the network costs
_SECONDS_BETWEEN_PICTURES = 60  # drawing holds the GIL, and so stops every game


class Board:
    """TensorBoard's file. Its own writer has a thread, where a full disk is a traceback that names no file."""

    def __init__(self, folder: Path, first_step: int) -> None:
        """Readers drop what earlier files have from this step on, which a crash has undone."""
        folder.mkdir(exist_ok=True)
        path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._writer = RecordWriter(io.BufferedWriter(NamingFile(path, "w", path)))
        self._writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
        start = Event(wall_time=time.time(), step=first_step, session_log=SessionLog(status=SessionLog.START))
        self._writer.write(start.SerializeToString())

    def add(self, figures: Mapping[str, float], step: int) -> None:
        summary = Summary(value=[Summary.Value(tag=name, simple_value=value) for name, value in figures.items()])
        self._writer.write(Event(wall_time=time.time(), step=step, summary=summary).SerializeToString())
        self._writer.flush()

    def close(self) -> None:
        with suppress(OSError):  # `add` has reported it
            self._writer.close()


class Monitor:
    """A point of the curve has the `steps`, the `seconds`, an `opponent`, and the result of a match against it."""

    def __init__(
        self,
        path: Path,
        settings: Settings,
        opponents: Sequence[Policy],
        curve: list[Point],
        progress: float,
        steps: int = 0,
    ) -> None:
        self._path, self._settings, self._opponents, self.curve = path, settings, opponents, curve
        self._board = Board(path / "tensorboard", steps + 1 if curve else 0)
        self._measured_at = self._started_at = progress
        self._drawn_at, self._drawn_points = -math.inf, len(curve)
        self._figures: Mapping[str, float] = {}

    @cached_property
    def _bar(self) -> "tqdm[NoReturn]":
        """Made when first needed, so that it does not run into a message about compiling."""
        name = f"{self._settings.algo} {self._settings.team}: "
        return progress_bar(1, figures="", desc=name, initial=min(self._started_at, 1), delay=0)

    def update(self, progress: float, steps: int, seconds: float, figures: Mapping[str, float]) -> None:
        self._figures = {**figures, "decisions_per_second": steps / seconds}
        self._board.add({f"train/{name}": value for name, value in self._figures.items()}, steps)
        self._show(progress, steps, seconds)

    def _show(self, progress: float, steps: int, seconds: float) -> None:
        last = self.curve[-1] if self.curve else None
        win_rate = f", wins {last['win_rate']:.0%} against {opponent_of(last)}" if last else ""
        self._bar.set_postfix_str(f"{steps:,} steps, {steps / seconds:,.0f} steps/s{win_rate}", refresh=False)
        self._bar.update(min(progress, 1) - self._bar.n)

    def is_due(self, progress: float, steps: int, seconds: float) -> bool:
        """Whether it is time for the next point of the curve."""
        last = self.curve[-1]
        is_soon = seconds - last["seconds"] <= 5 or steps - last["steps"] < _FEWEST_GAMES * _STEPS_FOR_A_GAME / 2
        return not is_soon and (
            progress - self._measured_at >= 1 / CURVE_POINTS or len(self.curve) < 2 * len(self._opponents)
        )

    def measure(self, policy: NetworkPolicy, progress: float, steps: int, seconds: float) -> None:
        since = max(steps - self.curve[-1]["steps"], steps / CURVE_POINTS) if self.curve else 0
        games = int(min(max(since / _STEPS_FOR_A_GAME, _FEWEST_GAMES), _MOST_GAMES))
        rules, threads, device = self._settings.rules, self._settings.threads, self._settings.device
        points: list[Point] = []
        for name, opponent in zip(self._settings.curve_opponents, self._opponents, strict=True):
            match = play_match(policy, opponent, games, CURVE_SEED, rules, threads=threads, device=device)
            low, high = match.interval
            result = {"games": match.games, "win_rate": match.win_rate, "low": low, "high": high}
            points.append({"steps": steps, "seconds": seconds, "opponent": name, **result, **self._figures})
        self.curve += points
        self._board.add({f"win_rate/{point['opponent']}": point["win_rate"] for point in points}, steps)
        self._measured_at = progress
        if progress >= 1 or seconds - self._drawn_at >= _SECONDS_BETWEEN_PICTURES:
            self._drawn_at = seconds
            self._draw()
        write_whole(self._path / LOG_FILE, as_csv(self.curve))
        if self._figures:
            self._show(progress, steps, seconds)

    def _draw(self) -> None:
        write_whole(self._path / CURVE_FILE, draw_run(self.curve))
        self._drawn_points = len(self.curve)

    def close(self) -> None:
        if "_bar" in vars(self):
            self._bar.close()
        if self._drawn_points < len(self.curve):  # the run was stopped between two pictures
            with suppress(OSError):  # which would hide why
                self._draw()
        self._board.close()
