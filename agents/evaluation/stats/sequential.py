"""A test that may be looked at after every pair of games, and an interval that stays valid wherever it stops.

To test a win rate m, a gambler bets a fixed share of its capital on each pair scoring above m, or below. If m is true
the bet is fair, and by Ville's inequality the capital ever reaches 20 at most once in 20. A mean over shares is too.
"""

import numpy as np
from numpy.typing import ArrayLike

from agents.evaluation.stats.intervals import PAIR_SCORES
from gnak_env.engine import Array

_SHARES = np.outer([1, -1], [0.05, 0.12, 0.3, 0.6, 0.9]).ravel()  # small ones find small edges, in long matches
_LOG_ENOUGH = np.log(20)


def _is_rejected(pair_counts: Array, win_rate: float) -> Array:
    log_capitals = pair_counts @ np.log1p(np.outer(PAIR_SCORES - win_rate, _SHARES))
    return np.logaddexp.reduce(log_capitals, axis=-1) - np.log(len(_SHARES)) >= _LOG_ENOUGH


def pairs_until_known(pair_counts: Array, outcomes: Array) -> int | None:
    """After how many more pairs one side is shown stronger, if it is. `outcomes` index PAIR_SCORES."""
    counts = pair_counts + np.eye(len(PAIR_SCORES), dtype=np.int64)[outcomes].cumsum(axis=0)
    known = np.flatnonzero(_is_rejected(counts, 0.5))
    return int(known[0]) + 1 if len(known) else None


def verdict(pair_counts: Array) -> str:
    if not _is_rejected(pair_counts, 0.5):
        return "undecided"
    return "first" if np.average(PAIR_SCORES, weights=pair_counts) > 0.5 else "second"


def anytime_interval(pair_counts: ArrayLike) -> tuple[float, float]:
    """The win rates that are not rejected. The capital is convex in the win rate, so each end is found by halving."""
    counts, ends = np.asarray(pair_counts), []
    for outside in (0.0, 1.0):
        inside = float(np.average(PAIR_SCORES, weights=counts))
        for _ in range(40):
            middle = (inside + outside) / 2
            inside, outside = (inside, middle) if _is_rejected(counts, middle) else (middle, outside)
        ends.append(outside)
    return ends[0], ends[1]
