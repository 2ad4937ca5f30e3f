"""The turns of one decision share most of their features, so a first layer need only sum what changes."""

import numpy as np

from agents.network.feature_lists import FIRST_NARROW, FIRST_PAIR, SCALE
from gnak_env.engine import Array, inline_kernel, kernel


def list_changes(features: Array, rows: Array, num_features: int) -> tuple[Array, Array, Array]:
    """A decision's first turn whole, and each other one as its difference from the first. Narrow features are left out.

    Turn t has `indices[ends[t]:ends[t + 1]]` and as many values. Turns with equal features get equal lists.
    """
    ends, room = np.zeros(len(rows) + 1, np.int64), len(rows) * int(features[:, FIRST_NARROW].max(initial=0)) + 1
    indices, values = np.empty(room, np.int32), np.empty(room, np.float32)
    _list_changes(features, rows, np.zeros(num_features, np.int32), ends, indices, values)
    return ends, indices, values


@kernel
def _list_changes(features: Array, rows: Array, held: Array, ends: Array, indices: Array, values: Array) -> None:
    """`held` has the first turn's value for each feature. Unsigned indices spare Numba's check for negative ones."""
    count = first = 0
    for turn in range(len(rows)):
        listed = features[turn]
        if turn == 0 or rows[turn] != rows[turn - 1]:
            for at in range(ends[first], ends[first + 1]):
                held[np.uint32(indices[np.uint32(at)])] = 0
            first = turn
            for at in range(FIRST_PAIR, listed[FIRST_NARROW], 2):
                index, value = _pair(listed, at)
                indices[np.uint32(count)] = index
                count += held[index] == 0  # a feature can be listed twice
                held[index] += value
            for at in range(ends[turn], count):
                values[np.uint32(at)] = np.float32(held[np.uint32(indices[np.uint32(at)])]) * SCALE
        else:
            for at in range(FIRST_PAIR, listed[FIRST_NARROW], 2):
                index, value = _pair(listed, at)
                count = _add(indices, values, count, index, value - held[index])
                held[index] = 0
            for at in range(ends[first], ends[first + 1]):  # what is still held, this turn lacks
                index = np.uint32(indices[np.uint32(at)])
                count = _add(indices, values, count, index, -held[index])
                held[index] = values[np.uint32(at)] / SCALE
        ends[turn + 1] = count


@inline_kernel
def _pair(listed: Array, at: int) -> tuple[np.uint32, int]:
    return np.uint32(listed[np.uint32(at)]), listed[np.uint32(at + 1)]


@inline_kernel
def _add(indices: Array, values: Array, count: int, index: np.uint32, change: int) -> int:
    indices[np.uint32(count)], values[np.uint32(count)] = index, np.float32(change) * SCALE
    return count + (change != 0)
