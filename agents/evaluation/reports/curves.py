"""Learning curves: as CSV, and as pictures of one run or of groups of runs."""

import csv
import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from agents.evaluation.reports.games import as_text

Point = dict[str, Any]

_COLUMNS = ("steps", "seconds", "opponent", "games", "win_rate", "low", "high")
_COLOURS = ("#5d2a63", "#e17828", "#2682be", "#3a9a5b", "#c23b5a", "#7d7d7d")
_MOST_DOTS = 30


def as_csv(curve: Sequence[Point]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*_COLUMNS, *(name for point in curve for name in point)])))
    writer.writeheader()
    writer.writerows(point | {"opponent": as_text(point["opponent"])} for point in curve)
    return text.getvalue()


def draw_run(curve: Sequence[Point]) -> bytes:
    """The win rate against each opponent with its 95% interval, by decisions and by time."""
    figure, panels = _figure(2)
    for axes, key, unit, label in zip(
        panels, ("learned_steps", "seconds"), (1e6, 60), ("millions of decisions", "minutes"), strict=True
    ):
        for number, opponent in enumerate(dict.fromkeys(point["opponent"] for point in curve)):
            across, *rates = _columns(curve, opponent, key, "win_rate", "low", "high")
            _draw_band(axes, number, f"against {opponent}", across / unit, *rates)
        _finish(axes, label, "win rate")
    return _saved(figure, "png")


def curve_opponents(groups: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(opponent for group in groups for opponent in group.get("curves", ())))


def draw_groups(groups: Sequence[Mapping[str, Any]], opponents: Sequence[str], formats: Sequence[str]) -> list[bytes]:
    """A panel for each opponent. It has each group's mean over its runs, in a band from the worst to the best."""
    figure, panels = _figure(len(opponents))
    for axes, opponent in zip(panels, opponents, strict=True):
        for number, group in enumerate(groups):
            if curve := group["curves"].get(opponent):
                steps, *rates = (np.array([each[key] for each in curve]) for key in ("steps", "mean", "worst", "best"))
                _draw_band(axes, number, f"{group['name']} ({len(group['runs'])})", steps / 1e6, *rates)
        _finish(
            axes, "millions of decisions", textwrap.fill(f"win rate against {opponent}", 40, break_long_words=False)
        )
    return [_saved(figure, each) for each in formats]


def _columns(curve: Sequence[Point], opponent: str, *keys: str) -> list[Any]:
    return [np.array([point[key] for point in curve if point["opponent"] == opponent], float) for key in keys]


def _figure(panels: int) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(1 + 4.5 * panels, 3.8), layout="constrained")
    return figure, figure.subplots(1, panels, squeeze=False)[0]


def _draw_band(axes: Any, number: int, label: str, across: Any, middle: Any, low: Any, high: Any) -> None:
    colour = _COLOURS[number % len(_COLOURS)]
    axes.fill_between(across, low, high, color=colour, alpha=0.2, linewidth=0)
    label = " " + _literal(label)  # a legend would skip a leading underscore
    axes.plot(across, middle, color=colour, label=label, marker="." if len(across) <= _MOST_DOTS else "")


def _finish(axes: Any, across: str, up: str) -> None:
    from matplotlib.ticker import PercentFormatter

    axes.set(xlabel=across, ylabel=_literal(up), ylim=(None, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(loc="best", frameon=False)


def _literal(text: str) -> str:
    """Matplotlib would read mathematics between dollar signs."""
    return text.replace("$", r"\$")


def _saved(figure: Any, file_format: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=110)
    return picture.getvalue()
