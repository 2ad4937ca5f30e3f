"""Shows how a run is going: the progress bar, TensorBoard, and the learning curve."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from agents.console.progress_bar import progress_bar
from agents.evaluation.match import play_match
from agents.evaluation.reports.curves import Point, as_csv, draw_run
from agents.policies.base import Policy
from agents.policies.network import NetworkPolicy
from agents.storage.writing import naming, write_whole
from agents.training.settings import Settings

CURVE_FILE, LOG_FILE = "curve.png", "log.csv"
CURVE_POINTS = 16  # where they follow the clock
CURVE_SEED = 2**63  # its deals serve nothing else, so that no published figure shares them
_LONG_RUN = 3_000_000  # steps. A shorter one has fewer points, or their matches would take much of its time
_POINTS_IF_SHORT, _POINTS_IF_LONG = 10, 20
_FEWEST_GAMES, _MOST_GAMES = 100, 4000
_STEPS_FOR_A_GAME = 3000  # so that the matches take about 3% of the time, whatever the network costs
_SECONDS_BETWEEN_PICTURES = 60  # drawing holds the GIL, and so stops every game


def _hide_tensorboards_traceback(failure: threading.ExceptHookArgs) -> None:
    """On a full disk its writer's thread dies, and the writer raises the same error in the trainer."""
    if not (isinstance(failure.exc_value, OSError) and type(failure.thread).__module__.startswith("tensorboard.")):
        _show_traceback(failure)


_show_traceback, threading.excepthook = threading.excepthook, _hide_tensorboards_traceback


def curve_spacing(settings: Settings) -> int | None:
    """None if the points follow the clock."""
    if settings.curve_steps or settings.steps is None:
        return settings.curve_steps
    return max(-(-settings.steps // (_POINTS_IF_SHORT if settings.steps < _LONG_RUN else _POINTS_IF_LONG)), 1)


def curve_marks(settings: Settings, before: int, now: int) -> list[int]:
    """The steps between these at which the curve has a point, wherever iterations end. A budget in steps is one."""
    if (spacing := curve_spacing(settings)) is None:
        return []
    marks, budget = range((before // spacing + 1) * spacing, now + 1, spacing), settings.steps
    if budget is None:  # nothing bounds their number
        return [*marks[-1:]]
    earlier = [*range(marks.start, min(marks.stop, budget), spacing)]
    return [*earlier, budget] if before < budget <= now else earlier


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
        with self._naming_event_file():  # readers drop the steps from `purge_step` on, which a crash has undone
            self._writer = SummaryWriter(path / "tensorboard", purge_step=steps + 1 if curve else 0, max_queue=1000)
        self._measured_at = self._started_at = progress
        self._drawn_at, self._drawn_points = -math.inf, len(curve)
        self._figures: Mapping[str, float] = {}
        if curve:  # the log may hold points that a crash has undone
            write_whole(path / LOG_FILE, as_csv(curve))

    @cached_property
    def _bar(self) -> "tqdm[NoReturn]":
        """Made when first needed, so that it does not run into a message about compiling."""
        name = f"{self._settings.algo} {self._settings.team}: "
        return progress_bar(1, figures="", desc=name, initial=min(self._started_at, 1), delay=0)

    def update(self, progress: float, steps: int, seconds: float, figures: Mapping[str, float]) -> None:
        self._figures = {**figures, "decisions_per_second": steps / seconds}
        with self._naming_event_file():
            for name, value in self._figures.items():
                self._writer.add_scalar(f"train/{name}", value, steps)
        self._show(progress, steps, seconds)

    def _show(self, progress: float, steps: int, seconds: float) -> None:
        last = self.curve[-1] if self.curve else None
        win_rate = f", wins {last['win_rate']:.0%} against {last['opponent']}" if last else ""
        self._bar.set_postfix_str(f"{steps:,} steps, {steps / seconds:,.0f} steps/s{win_rate}", refresh=False)
        self._bar.update(min(progress, 1) - self._bar.n)

    def due(self, progress: float, recorded: int, steps: int, seconds: float) -> list[int]:
        """The steps of the points that the present policy must give, now that those up to `recorded` are done."""
        if not self.curve:
            return [steps]
        last, settings = self.curve[-1], self._settings
        marks = [mark for mark in curve_marks(settings, recorded, steps) if mark > last["steps"]]
        if settings.steps is not None or steps == last["learned_steps"]:
            return marks
        if progress >= 1:
            return [*(mark for mark in marks if mark < steps), steps]
        return marks if settings.curve_steps else [steps] * self._is_time(progress, steps, seconds)

    def _is_time(self, progress: float, steps: int, seconds: float) -> bool:
        last = self.curve[-1]
        is_soon = seconds - last["seconds"] <= 5 or steps - last["steps"] < _FEWEST_GAMES * _STEPS_FOR_A_GAME / 2
        return not is_soon and (
            progress - self._measured_at >= 1 / CURVE_POINTS or len(self.curve) < 2 * len(self._opponents)
        )

    def _games(self, steps: int) -> int:
        since = max(steps - self.curve[-1]["steps"], steps / CURVE_POINTS) if self.curve else 0
        games = (curve_spacing(self._settings) or since) / _STEPS_FOR_A_GAME
        return self._settings.curve_games or int(min(max(games, _FEWEST_GAMES), _MOST_GAMES))

    def measure(self, policy: NetworkPolicy, progress: float, steps: int, seconds: float, marks: Sequence[int]) -> None:
        """Add a point at each of the marks, for each opponent."""
        rules, threads, device = self._settings.rules, self._settings.threads, self._settings.device
        results: list[Point] = []
        for name, opponent in zip(self._settings.curve_opponents, self._opponents, strict=True):
            match = play_match(policy, opponent, self._games(steps), CURVE_SEED, rules, threads=threads, device=device)
            low, high = match.interval
            result = {"games": match.games, "win_rate": match.win_rate, "low": low, "high": high}
            results.append({"seconds": seconds, "opponent": name, **result, "learned_steps": steps, **self._figures})
        points = [{"steps": mark, **result} for mark in marks for result in results]
        self.curve += points
        with self._naming_event_file():
            for point in points:
                self._writer.add_scalar(f"win_rate/{point['opponent']}", point["win_rate"], point["steps"])
            self._writer.flush()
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
        with suppress(OSError):  # a write has reported it
            self._writer.close()

    @contextmanager
    def _naming_event_file(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            with naming(max((folder := self._path / "tensorboard").glob("events.*"), default=folder)):
                raise
