"""The chances of a policy that adds Gumbel noise to each action's score, and takes the best."""

import numpy as np

from gnak_env.engine import Array

_NEXT_TO_NOTHING = 1e-100  # a chance that can still be divided by


def softmax(scores: Array, noise: float) -> Array:
    """Each action's chance to be the best of its row, under noise of this scale."""
    weights = np.exp((scores.astype(np.float64) - scores.max(axis=1, keepdims=True)) / noise)
    return weights / weights.sum(axis=1, keepdims=True)


def with_second_choice(first: Array, second: Array, allowed: Array) -> Array:
    """The chances if a barred choice is made again, from other scores but with the same noise.

    `first` and `second` are the softmax of each set of scores. With `kept` the allowed part of `first`, and `barred`
    the sum of the rest, the second choice is needed and falls on action a with the chance

        barred * second[a] * (the integral of 1 / total(x)**2 from kept[a] / second[a] up),

    where total(x) = barred + sum(max(kept, second * x)). That is linear between the actions' ratios.
    """
    kept, barred = first * allowed, (first * ~allowed).sum(axis=1, keepdims=True)
    slopes = second.clip(min=_NEXT_TO_NOTHING)
    order = np.arange(len(first))[:, None], np.argsort(kept / slopes, axis=1)
    ratios, slopes = (kept / slopes)[order], slopes[order].cumsum(axis=1)
    totals = 1 - kept[order].cumsum(axis=1) + slopes * ratios
    pieces = np.c_[np.diff(ratios) / (totals[:, :-1] * totals[:, 1:]), 1 / totals[:, -1]]
    integrals = np.empty(first.shape)
    integrals[order] = pieces[:, ::-1].cumsum(axis=1)[:, ::-1]
    return kept + barred * second * integrals
