"""Shows how a run is going: the progress bar, TensorBoard, and the learning curve."""

import io
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from agents.evaluation.match import play_match
from agents.policies.network.model import Weights
from agents.policies.network.policy import NetworkPolicy
from agents.storage import write_whole
from agents.training.settings import Settings

CURVE_FILE = "curve.png"
CURVE_POINTS = 16
CURVE_OPPONENT = "greedy"
CURVE_SEED = 2**63  # its deals serve nothing else, so that no published figure shares them
_GAMES_PER_MINUTE, _FEWEST_GAMES, _MOST_GAMES = 800, 100, 4000  # the matches take about 3% of the time


class Monitor:
    def __init__(self, path: Path, settings: Settings, curve: list[dict[str, float]], progress: float) -> None:
        self._path, self._settings, self.curve = path, settings, curve
        self._board = SummaryWriter(str(path / "tensorboard"))
        self._measured_at = self._started_at = progress

    @cached_property
    def _bar(self) -> "tqdm[NoReturn]":
        """Made when first needed, so that it does not run into a message about compiling."""
        return tqdm(
            desc=f"{self._settings.algo} {self._settings.team}",
            total=1,
            initial=min(self._started_at, 1),
            bar_format="{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
            mininterval=0.5 if sys.stderr.isatty() else 10,
            miniters=0,
            smoothing=0,
        )

    def update(self, progress: float, steps: int, seconds: float, figures: Mapping[str, float]) -> None:
        for name, value in {**figures, "decisions_per_second": steps / seconds}.items():
            self._board.add_scalar(f"train/{name}", value, steps)
        win_rate = f", wins {self.curve[-1]['win_rate']:.0%} against {CURVE_OPPONENT}" if self.curve else ""
        self._bar.set_postfix_str(f"{steps:,} steps, {steps / seconds:,.0f} steps/s{win_rate}", refresh=False)
        self._bar.update(min(progress, 1) - self._bar.n)

    def is_due(self, progress: float, seconds: float) -> bool:
        """Whether it is time for the next point of the curve."""
        since = seconds - self.curve[-1]["seconds"] if self.curve else float("inf")
        return since > 5 and (progress - self._measured_at >= 1 / CURVE_POINTS or len(self.curve) < 2)

    def measure(self, weights: Weights, progress: float, steps: int, seconds: float) -> None:
        minutes = max(seconds - self.curve[-1]["seconds"], seconds / CURVE_POINTS) / 60 if self.curve else 0
        games = int(min(max(minutes * _GAMES_PER_MINUTE, _FEWEST_GAMES), _MOST_GAMES))
        rules, threads = self._settings.rules, self._settings.threads
        match = play_match(NetworkPolicy(weights, rules), CURVE_OPPONENT, games, CURVE_SEED, rules, threads=threads)
        low, high = match.interval
        point = {"steps": steps, "seconds": seconds, "games": match.games, "win_rate": match.win_rate}
        self.curve.append({**point, "low": low, "high": high})
        self._board.add_scalar(f"win_rate/{CURVE_OPPONENT}", match.win_rate, steps)
        self._measured_at = progress
        write_whole(self._path / CURVE_FILE, draw_curve(self.curve))

    def close(self) -> None:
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
