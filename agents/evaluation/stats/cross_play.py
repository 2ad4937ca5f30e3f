"""The cross-play gap: how much better a policy does beside itself than beside a stranger."""

import numpy as np

from agents.evaluation.stats.intervals import least_margin, students_t
from gnak_env.engine import Array


def gap(matrix: Array) -> Array:
    """The mean of the diagonal less that of the other cells, of a matrix [policies, policies, ...]."""
    is_own = np.eye(len(matrix), dtype=bool)
    return matrix[is_own].mean(axis=0) - matrix[~is_own].mean(axis=0)


def gap_margin(scores: Array) -> float:
    """Half the gap's 95% interval, from the scores [policies, policies, deals] of three or more policies.

    Cells share their policies, so the jackknife leaves out a whole policy at a time. A few policies may agree by
    chance, so the margin is never less than what the luck of the deals gives.
    """
    count, deals, matrix = len(scores), scores.shape[2], scores.mean(axis=2)
    without = [gap(np.delete(np.delete(matrix, policy, 0), policy, 1)) for policy in range(count)]
    of_policies = students_t(count - 1) * np.sqrt((count - 1) * np.var(without))
    of_deals = students_t(deals - 1) * gap(scores).std(ddof=1) / deals**0.5 if deals > 1 else 2
    return float(max(of_policies, of_deals, least_margin(deals * count)))
