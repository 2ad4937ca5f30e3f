"""The turns of one decision share most of their features, so a first layer need only sum what changes."""

import numpy as np

from agents.encoding.lists import SCALE, places
from gnak_env.engine import Array, inline_kernel, kernel


def list_changes(features: Array, rows: Array, num_features: int) -> tuple[Array, Array, Array]:
    """A decision's first turn whole, and each other one as its difference from the first. Narrow features are left out.

    Turn t has `indices[ends[t]:ends[t + 1]]` and as many values. Turns with equal features get equal lists.
    """
    ends, room = np.zeros(len(rows) + 1, np.int64), features.size
    indices, changes, values = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    _list_changes(features, rows, np.zeros(num_features, np.int32), ends, indices, changes, values)
    return ends, indices, values


@kernel
def _list_changes(
    features: Array, rows: Array, held: Array, ends: Array, indices: Array, changes: Array, values: Array
) -> None:
    """`held` has the first turn's value for each feature. Unsigned indices spare Numba's check for negative ones."""
    count = first = 0
    for turn in range(len(rows)):
        listed = features[turn]
        if turn == 0 or rows[turn] != rows[turn - 1]:
            for at in range(ends[first], ends[first + 1]):
                held[np.uint32(indices[np.uint64(at)])] = 0
            first = turn
            for at in places(listed, False):
                index, value = _pair(listed, at)
                indices[np.uint64(count)] = index
                count += held[index] == 0  # a feature can be listed twice
                held[index] += value
            for at in range(ends[turn], count):
                changes[np.uint64(at)] = held[np.uint32(indices[np.uint64(at)])]
        else:
            for at in places(listed, False):
                index, value = _pair(listed, at)
                change, held[index] = value - held[index], 0
                count = _add(indices, changes, count, index, change)
            for at in range(ends[first], ends[first + 1]):  # what is still held, this turn lacks
                lacked = np.uint32(indices[np.uint64(at)])
                change, held[lacked] = -held[lacked], changes[np.uint64(at)]
                count = _add(indices, changes, count, lacked, change)
        ends[turn + 1] = count
    for at in range(count):
        values[at] = np.float32(changes[at]) * SCALE


@inline_kernel
def _pair(listed: Array, at: int) -> tuple[np.uint16, int]:
    return np.uint16(listed[np.uint64(at)]), listed[np.uint64(at + 1)]


@inline_kernel
def _add(indices: Array, changes: Array, count: int, index: np.unsignedinteger, change: int) -> int:
    indices[np.uint64(count)], changes[np.uint64(count)] = index, change
    return count + (change != 0)
