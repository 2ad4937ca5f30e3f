"""Mutual information from counts, with the bias of a finite sample taken off by the jackknife."""

from typing import NamedTuple

import numpy as np

from agents.evaluation.stats.intervals import students_t
from gnak_env.engine import Array


class Information(NamedTuple):
    """In bits. But for being held within what is possible, `bits` is `plain` less `bias` and `at_random`."""

    bits: float
    interval: tuple[float, float]  # 95%
    plain: float  # straight from the counts
    bias: float  # of that
    at_random: float  # what the baselines carry, less their own bias


def information(counts: Array, baselines: Array) -> Information:
    """What a signal says about an answer once the situation is known, beyond what it says in the baselines.

    `counts` is by group, situation, signal and answer, with two or more independent groups of about one size.
    `baselines` is several such tables, of the same groups with signals that were drawn at random.
    """
    own, at_random = _pseudo_values(counts), np.array([_pseudo_values(each) for each in baselines])
    beyond, plain = own - at_random.mean(axis=0), float(_plug_in(counts.sum(axis=0)))
    # In a tiny sample the groups can agree by chance, but no signal is surer than one that was drawn at random.
    half = max(_spread(beyond) / len(beyond) ** 0.5, _spread(at_random.mean(axis=1)) * (1 + 1 / len(at_random)) ** 0.5)
    # A small sample leaves more bias in the baselines than in a real signal, so taking them off may take too much.
    offsets = np.array([0, -half, half + max(at_random.mean(), 0)])
    bits, low, high = np.clip(beyond.mean() + offsets, 0, np.log2(min(counts.shape[-2:]))).tolist()
    return Information(bits, (low, high), plain, plain - float(own.mean()), float(at_random.mean()))


def _spread(values: Array) -> float:
    return float(students_t(len(values) - 1) * values.std(ddof=1))


def _pseudo_values(counts: Array) -> Array:
    """One for each group. Their mean has no bias of the order 1 / n, and their spread gives its error."""
    groups, whole = len(counts), counts.sum(axis=0)
    return groups * _plug_in(whole) - (groups - 1) * _plug_in(whole - counts)


def _plug_in(counts: Array) -> Array:
    """I(signal; answer | situation), over the last three axes."""

    def n_log_n(*summed: int) -> Array:
        margin = counts.sum(axis=summed, keepdims=True)
        return (margin * np.log2(np.maximum(margin, 1))).sum(axis=(-3, -2, -1))

    return (n_log_n() + n_log_n(-2, -1) - n_log_n(-1) - n_log_n(-2)) / np.maximum(counts.sum(axis=(-3, -2, -1)), 1)
