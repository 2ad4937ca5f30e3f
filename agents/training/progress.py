"""What a run tells its callback."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agents.policies.base import Policy


class Progress(NamedTuple):
    steps: int  # learned from, before a pause too
    seconds: float
    share: float  # of the budget
    figures: Mapping[str, float]  # of the last update, such as the loss
    points: list[dict[str, Any]]  # that this iteration has added to the curve
    win_rate: float  # at the curve's last point, against the first of `curve_opponents`
    policy: Policy  # which later updates leave alone
    folder: Path


Callback = Callable[[Progress], object]
"""It pauses the run by returning True."""
