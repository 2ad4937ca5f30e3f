"""Intervals for a win rate, with the pair of duplicate games as the unit."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

Z = NormalDist().inv_cdf(0.975)
PAIR_SCORES = np.linspace(0, 1, 5)
"""What a pair can score, with a win as 1 and a game that was cut off as a half, averaged over its two games."""


def win_rate_interval(pair_counts: ArrayLike) -> tuple[float, float]:
    """The 95% interval, from how many pairs got each of PAIR_SCORES.

    As Agresti and Coull do for a proportion, it adds z^2 / 2 lost pairs and as many won ones before taking the
    normal interval. So it never has zero width, even when every pair ends the same way.
    """
    counts = np.array(pair_counts, np.float64)
    win_rate = _moments(counts)[0]
    counts[[0, -1]] += Z**2 / 2
    mean, variance = _moments(counts)
    margin = Z * (variance / counts.sum()) ** 0.5
    return max(min(mean - margin, win_rate), 0.0), min(max(mean + margin, win_rate), 1.0)


def mean_interval(mean: float, by_deals: np.ndarray) -> tuple[float, float]:
    """The 95% interval of a mean of scores from 0 to 1, one for each deal."""
    deals = len(by_deals)
    margin = max(Z * float(by_deals.std()) / max(deals - 1, 1) ** 0.5, least_margin(deals))
    return max(mean - margin, 0.0), min(mean + margin, 1.0)


def ratio_margin(totals: np.ndarray, sizes: np.ndarray) -> float:
    """Half the 95% interval of `totals.sum() / sizes.sum()`, from two or more independent clusters."""
    residuals = totals - sizes * totals.sum() / sizes.sum()
    return float(students_t(len(sizes) - 1) * residuals.std(ddof=1) / len(sizes) ** 0.5 / sizes.mean())


def students_t(freedom: int) -> float:
    """What takes the place of Z for a spread that is estimated. SciPy has it too, but is only an extra."""
    angles = np.linspace(0, min(np.pi / 2, 10 / freedom**0.5), 10_001)  # t is their tangent, times sqrt(freedom)
    density = np.cos(angles) ** (freedom - 1)
    mass = np.cumsum(density[1:] + density[:-1])
    return float(freedom**0.5 * np.tan(np.interp(0.95 * mass[-1], mass, angles[1:])))


def least_margin(count: int) -> float:
    """Wilson's margin when all of so many trials end alike. It keeps an interval from having no width."""
    return Z**2 / (count + Z**2)


def variance_removed(pair_counts: ArrayLike, cut_off: int) -> float | None:
    """The share of the win rate's variance that duplicate deals remove, against as many independent games."""
    counts = np.array(pair_counts, np.float64)
    mean, pair_variance = _moments(counts)
    game_variance = mean * (1 - mean) - cut_off / (2 * counts.sum()) / 4
    return float(1 - pair_variance / (game_variance / 2)) if game_variance > 1e-12 else None


def _moments(counts: np.ndarray) -> tuple[float, float]:
    mean = np.average(PAIR_SCORES, weights=counts)
    return float(mean), float(np.average((PAIR_SCORES - mean) ** 2, weights=counts))
