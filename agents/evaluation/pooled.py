"""Several matches on the same deals, taken as one."""

from collections.abc import Sequence

import numpy as np

from agents.evaluation.match import MatchResult
from gnak_env.engine import Array


def pooled_win_rate(matches: Sequence[MatchResult]) -> float:
    """One division of whole numbers, so equal totals give equal rates. A mean of rates would round them apart."""
    return sum(2 * match.wins + match.cut_off for match in matches) / sum(2 * match.games for match in matches)


def pooled_by_deals(matches: Sequence[MatchResult]) -> Array:
    return np.mean([match.by_deals for match in matches], axis=0)
