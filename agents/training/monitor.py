"""Shows how a run is going: the progress bar, TensorBoard, and the learning curve."""

import io
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from tqdm import tqdm

from agents.evaluation.match import play_match
from agents.policies.network import NetworkPolicy
from agents.progress_bar import progress_bar
from agents.storage import NamingFile, write_whole
from agents.training.settings import Settings

CURVE_FILE = "curve.png"
CURVE_POINTS = 16
CURVE_OPPONENT = "greedy"
CURVE_SEED = 2**63  # its deals serve nothing else, so that no published figure shares them
_GAMES_PER_MINUTE, _FEWEST_GAMES, _MOST_GAMES = 800, 100, 4000  # the matches take about 3% of the time


class Board:
    """TensorBoard's file. Its own writer has a thread, where a full disk is a traceback that names no file."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._writer = RecordWriter(io.BufferedWriter(NamingFile(path, "w", path)))
        self._writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())

    def add(self, figures: Mapping[str, float], step: int) -> None:
        summary = Summary(value=[Summary.Value(tag=name, simple_value=value) for name, value in figures.items()])
        self._writer.write(Event(wall_time=time.time(), step=step, summary=summary).SerializeToString())
        self._writer.flush()

    def close(self) -> None:
        with suppress(OSError):  # `add` has reported it
            self._writer.close()


class Monitor:
    def __init__(self, path: Path, settings: Settings, curve: list[dict[str, float]], progress: float) -> None:
        self._path, self._settings, self.curve = path, settings, curve
        self._board = Board(path / "tensorboard")
        self._measured_at = self._started_at = progress

    @cached_property
    def _bar(self) -> "tqdm[NoReturn]":
        """Made when first needed, so that it does not run into a message about compiling."""
        name = f"{self._settings.algo} {self._settings.team}: "
        return progress_bar(1, figures="", desc=name, initial=min(self._started_at, 1), delay=0)

    def update(self, progress: float, steps: int, seconds: float, figures: Mapping[str, float]) -> None:
        figures = {**figures, "decisions_per_second": steps / seconds}
        self._board.add({f"train/{name}": value for name, value in figures.items()}, steps)
        win_rate = f", wins {self.curve[-1]['win_rate']:.0%} against {CURVE_OPPONENT}" if self.curve else ""
        self._bar.set_postfix_str(f"{steps:,} steps, {steps / seconds:,.0f} steps/s{win_rate}", refresh=False)
        self._bar.update(min(progress, 1) - self._bar.n)

    def is_due(self, progress: float, seconds: float) -> bool:
        """Whether it is time for the next point of the curve."""
        since = seconds - self.curve[-1]["seconds"] if self.curve else float("inf")
        return since > 5 and (progress - self._measured_at >= 1 / CURVE_POINTS or len(self.curve) < 2)

    def measure(self, policy: NetworkPolicy, progress: float, steps: int, seconds: float) -> None:
        minutes = max(seconds - self.curve[-1]["seconds"], seconds / CURVE_POINTS) / 60 if self.curve else 0
        games = int(min(max(minutes * _GAMES_PER_MINUTE, _FEWEST_GAMES), _MOST_GAMES))
        rules, threads = self._settings.rules, self._settings.threads
        match = play_match(policy, CURVE_OPPONENT, games, CURVE_SEED, rules, threads=threads)
        low, high = match.interval
        point = {"steps": steps, "seconds": seconds, "games": match.games, "win_rate": match.win_rate}
        self.curve.append({**point, "low": low, "high": high})
        self._board.add({f"win_rate/{CURVE_OPPONENT}": match.win_rate}, steps)
        self._measured_at = progress
        write_whole(self._path / CURVE_FILE, draw_curve(self.curve))

    def close(self) -> None:
        if "_bar" in vars(self):
            self._bar.close()
        self._board.close()


def draw_curve(curve: list[dict[str, float]]) -> bytes:
    """The win rate against the decisions learned from, as a PNG."""
    steps, rates, lows, highs = ([point[key] for point in curve] for key in ("steps", "win_rate", "low", "high"))
    millions = [count / 1e6 for count in steps]
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(millions, lows, highs, color="#b98cc0", alpha=0.4, linewidth=0, label="95% interval")
    axes.plot(millions, rates, color="#5d2a63", marker="o", markersize=3)
    axes.set(xlabel=f"millions of decisions, in {curve[-1]['seconds'] / 60:.1f} minutes", ylim=(None, 1))
    axes.set(ylabel=f"win rate against {CURVE_OPPONENT}")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(loc="lower right", frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
