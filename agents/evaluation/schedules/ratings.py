"""Bradley-Terry ratings on the Elo scale, with bootstrap intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agents.evaluation.match import MatchResult
from gnak_env.engine import Array

ELO_PER_LOGIT = 400 / np.log(10)
PRIOR_WINS = 0.5
"""Added to both sides of each pairing: one drawn game. It keeps a rating finite when a policy never wins."""
RESAMPLES = 1000


def ratings_of(
    names: Sequence[str], pairings: Sequence[tuple[int, int]], anchor: int, seed: int, matches: Sequence[MatchResult]
) -> dict[str, Any]:
    """Each team's rating, the best first, with the anchor at 0.

    The bootstrap is Rubin's Bayesian one: it gives each group of deals a random weight, the same in all pairings
    since they play the same deals. The prior wins get random weights too, so that a clean sweep has an interval.
    """
    generator = np.random.default_rng(seed)
    groups = np.count_nonzero(matches[0].group_games)
    draws = np.vstack([np.ones(groups), generator.exponential(size=(RESAMPLES, groups))])
    wins = np.zeros((len(draws), len(names), len(names)))
    for (first, second), match in zip(pairings, matches, strict=True):
        priors = np.vstack([[PRIOR_WINS, PRIOR_WINS], generator.gamma(PRIOR_WINS, size=(RESAMPLES, 2))])
        wins[:, first, second] = draws @ match.group_scores[:groups] + priors[:, 0]
        wins[:, second, first] = draws @ (match.group_games - match.group_scores)[:groups] + priors[:, 1]
    elos = bradley_terry(wins, anchor) * ELO_PER_LOGIT
    figures = zip(names, elos[0].tolist(), np.quantile(elos[1:], [0.025, 0.975], axis=0).T.tolist(), strict=True)
    ratings = [{"name": name, "elo": elo, "interval": interval} for name, elo, interval in figures]
    return {"anchor": names[anchor], "ratings": sorted(ratings, key=lambda rating: -rating["elo"])}


def bradley_terry(wins: Array, anchor: int) -> Array:
    """The most likely strengths, in logits, for each table `wins[..., winner, loser]`. By Newton's method."""
    games = wins + wins.swapaxes(-1, -2)
    strengths = np.zeros(wins.shape[:-1])
    identity = np.eye(wins.shape[-1])
    for _ in range(200):
        chances = 1 / (1 + np.exp(strengths[..., None, :] - strengths[..., :, None]))
        gradient = (wins - games * chances).sum(axis=-1)
        information = games * chances * (1 - chances)
        curvature = identity * information.sum(axis=-1, keepdims=True) - information
        # Only differences matter, so the anchor is held still.
        change = np.linalg.solve(curvature + np.diag(identity[anchor]), gradient[..., None])[..., 0]
        largest = np.abs(change).max(axis=-1, keepdims=True)
        strengths += change / np.maximum(largest, 1)  # a step of at most one logit cannot overshoot far
        if largest.max() < 1e-9:
            break
    return strengths - strengths[..., anchor, None]
