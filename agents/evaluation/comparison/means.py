"""Compares groups of runs, with intervals that cover both the training seeds and the deals."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from agents.evaluation.match import MatchResult, pooled_by_deals, pooled_win_rate
from agents.evaluation.stats.intervals import Z, least_margin
from gnak_env.engine import Array

ENOUGH_RUNS = 5
"""With fewer, an interval rests on the seeds' results being normal, and the chance of improvement is coarse."""


def margin(*groups: Array) -> float:
    """Half the 95% interval of one group's mean, or of two groups' difference. Each is scores by run and deal.

    Runs and deals are crossed random effects. The runs' part takes Student's t, with Welch's degrees of freedom. The
    deals' part, which the groups share, takes its own t, and the two add as squares.
    """
    deals = groups[0].shape[1]
    if deals < 2:
        return 1.0
    several = [scores for scores in groups if len(scores) > 1]
    variances = np.array([scores.mean(axis=1).var(ddof=1) / len(scores) for scores in several])
    of_runs = 0.0
    if variances.sum() > 0:
        freedom = variances.sum() ** 2 / (variances**2 / [len(scores) - 1 for scores in several]).sum()
        of_runs = stats.t.ppf(0.975, freedom) ** 2 * variances.sum()

    by_deal = groups[0].mean(axis=0) - (groups[1].mean(axis=0) if len(groups) > 1 else 0)
    counted_twice = sum(_residual_variance(scores) / len(scores) for scores in several)
    of_deals = stats.t.ppf(0.975, deals - 1) ** 2 * max(by_deal.var(ddof=1) - counted_twice, 0) / deals
    # A few runs may agree by chance, more closely than the luck of their own games allows.
    of_runs = max(of_runs, Z**2 * counted_twice / deals)
    return float(max(np.sqrt(of_runs + of_deals), least_margin(deals * min(map(len, groups)))))


def _residual_variance(scores: Array) -> float:
    residuals = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
    return float((residuals**2).sum() / (len(scores) - 1) / (scores.shape[1] - 1))


def compare_groups(matches: Mapping[str, Mapping[str, Sequence[MatchResult]]]) -> dict[str, Any]:
    """From the matches of each run of each group."""
    groups, pairs, means, rates, scores = [], [], {}, {}, {}
    for name, runs in matches.items():
        means[name] = pooled_win_rate([match for run in runs.values() for match in run])
        rates[name] = [pooled_win_rate(run) for run in runs.values()]
        scores[name] = np.array([pooled_by_deals(run) for run in runs.values()])
        mean, half = means[name], margin(scores[name])
        members = [{"name": run, "win_rate": rate} for run, rate in zip(runs, rates[name], strict=True)]
        interval = [max(mean - half, 0.0), min(mean + half, 1.0)]
        groups.append(
            {"name": name, "mean": mean, "interval": interval, "runs": members, "warning": _too_few(len(runs))}
        )
    for first, second in itertools.combinations(matches, 2):
        difference, half = means[first] - means[second], margin(scores[first], scores[second])
        wins = stats.mannwhitneyu(rates[first], rates[second]).statistic
        pairs.append(
            {
                "first": first,
                "second": second,
                "difference": difference,
                "interval": [max(difference - half, -1.0), min(difference + half, 1.0)],
                "probability_of_improvement": float(wins / len(rates[first]) / len(rates[second])),
            }
        )
    return {"groups": groups, "pairs": pairs}


def _too_few(runs: int) -> str | None:
    if runs == 1:
        return "too few seeds: with one run, the interval covers the deals alone"
    if runs < ENOUGH_RUNS:
        return f"too few seeds: {runs} give a wide and fragile interval, so use {ENOUGH_RUNS} or more"
    return None
