"""Cross-play: how much better a policy does beside itself than beside a stranger."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from agents.evaluation.match import MatchResult
from agents.evaluation.schedules.base import Schedule
from agents.evaluation.schedules.independence import check_each_once
from agents.evaluation.stats.intervals import least_margin, students_t
from agents.evaluation.teams import Team
from gnak_env.engine import Array


def cross_play(teams: Sequence[Team], opponent: Team) -> Schedule:
    """Each policy beside each policy, itself included, against one opponent."""
    if mixed := [team.name for team in teams if not team.is_one_policy]:
        raise ValueError(f"cross-play makes the teams itself: give it single policies, not {mixed[0]}")
    if twice := [name for name, count in Counter(team.name for team in teams).items() if count > 1]:
        raise ValueError(f"{twice[0]} is named twice: cross-play already teams each policy with itself")
    check_each_once(teams, ["in the cross-play"] * len(teams))
    pairs = [first.beside(second) for first, second in combinations_with_replacement(teams, 2)]
    conclude = partial(_matrix_and_gap, [team.member_names[0] for team in teams])
    return Schedule("cross-play", [*pairs, opponent], [(pair, len(pairs)) for pair in range(len(pairs))], conclude)


def _matrix_and_gap(names: list[str], matches: Sequence[MatchResult]) -> dict[str, Any]:
    """One policy has no gap, and two are too small a sample for an interval."""
    cells, (rows, columns) = np.empty((len(names),) * 2, int), np.triu_indices(len(names))
    cells[rows, columns] = cells[columns, rows] = range(len(matches))
    matrix = np.array([match.win_rate for match in matches])[cells]
    found, interval = float(gap(matrix)) if len(names) > 1 else None, None
    if found is not None and len(names) > 2:
        margin = gap_margin(np.array([match.by_deals for match in matches])[cells])
        interval = [max(found - margin, -1.0), min(found + margin, 1.0)]
    return {"cross_play": {"policies": names, "matrix": matrix.tolist(), "gap": found, "interval": interval}}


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
