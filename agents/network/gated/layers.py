"""The layers, compiled, so that playing needs no torch.

Each row is computed by itself in a fixed order, so a policy's choice never depends on the batch around it.
"""

from collections.abc import Iterable

import numpy as np

from agents.encoding.lists import SCALE, places
from agents.network.row_sums import SLOTS, sum_rows, table_of
from gnak_env.engine import Array, kernel, run_in_slices, vector_kernel

SCORE, VALUE = 0, 1
"""A network's outputs. A policy plays the turn with the best SCORE. VALUE serves only in training."""
NUM_OUTPUTS = 2


def depth_of(weights: Iterable[str]) -> int:
    """The number of dense layers."""
    return sum(name.endswith(".weight") for name in weights)


def sparse(features: Array, weight: Array, are_narrow: bool = False, threads: int = 1) -> Array:
    """For each list of features, the sum of their rows of `weight`, each times its value."""
    table = _as_table(weight)
    out = np.zeros((len(features), table.shape[1]), np.float32)

    def sum_lists(start: int, end: int) -> None:
        room = np.empty(features.shape[1], np.int32), np.empty(features.shape[1], np.float32)
        _sum_lists(features[start:end], table, are_narrow, *room, out[start:end])

    run_in_slices(sum_lists, len(features), threads)
    return out[:, : weight.shape[1]]


def sparse_gradient(features: Array, out_gradient: Array, num_features: int, are_narrow: bool, threads: int) -> Array:
    """It is the same sum with the lists turned around, so that each feature lists its rows."""
    table, room = _as_table(out_gradient), (threads, -(-len(features) // threads) * features.shape[1] // 2)
    turned = np.zeros((threads, num_features + 2), np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    run_in_slices(_turn_around, threads, threads, features, are_narrow, *turned)
    gradient = np.zeros((num_features, table.shape[1]), np.float32)
    run_in_slices(_sum_by_feature, threads, threads, table, *turned, gradient)
    return np.ascontiguousarray(gradient[:, : out_gradient.shape[1]])


def _as_table(array: Array) -> Array:
    return array if array.shape[1] % SLOTS == 0 and array.flags.carray else table_of(array)


def dense(inputs: Array, weight: Array, bias: Array) -> Array:
    """`inputs @ weight.T + bias`."""
    out = np.empty((len(inputs), len(weight)), np.float32)
    _multiply(np.ascontiguousarray(inputs), weight, bias, out)
    return out


def gate(inputs: Array, threads: int = 1) -> Array:
    """`relu` of the first half of the units, times the second half."""
    out = np.empty((len(inputs), inputs.shape[1] // 2), np.float32)
    run_in_slices(_gate, len(inputs), threads, np.ascontiguousarray(inputs), out)
    return out


def gate_gradient(inputs: Array, out_gradient: Array, threads: int) -> Array:
    gradient = np.empty(inputs.shape, np.float32)
    run_in_slices(_spread_gates, len(inputs), threads, np.ascontiguousarray(inputs), out_gradient, gradient)
    return gradient


def relu(inputs: Array) -> Array:
    return np.maximum(inputs, np.float32(0))


@kernel
def _sum_lists(features: Array, table: Array, are_narrow: bool, indices: Array, values: Array, out: Array) -> None:
    for row in range(len(features)):
        listed, count = features[row], 0
        for at in places(listed, are_narrow):
            indices[np.uint64(count)] = listed[np.uint64(at)]
            values[np.uint64(count)] = listed[np.uint64(at + 1)] * SCALE
            count += 1
        sum_rows(out[row], out[row], table, indices, values, 0, count)


@kernel
def _turn_around(part: int, _: int, features: Array, are_narrow: bool, ends: Array, rows: Array, values: Array) -> None:
    """A counting sort of one part of the lists. Feature f then has `rows[part, ends[part, f]:ends[part, f + 1]]`."""
    first, last, own = len(features) * part // len(ends), len(features) * (part + 1) // len(ends), ends[part]
    for row in range(first, last):
        for at in places(features[row], are_narrow):
            own[np.uint32(features[row, np.uint32(at)] + 2)] += 1
    for index in range(2, len(own)):
        own[index] += own[index - 1]
    for row in range(first, last):
        for at in places(features[row], are_narrow):
            feature = np.uint32(features[row, np.uint32(at)] + 1)
            place = np.uint32(own[feature])
            rows[part, place], values[part, place] = row, features[row, np.uint32(at + 1)] * SCALE
            own[feature] = place + 1


@kernel
def _sum_by_feature(start: int, _: int, table: Array, ends: Array, rows: Array, values: Array, gradient: Array) -> None:
    """The threads take the features in turn, since the common ones lie together."""
    for feature in range(start, len(gradient), len(ends)):
        for part in range(len(ends)):
            first, last = ends[part, feature], ends[part, feature + 1]
            if first < last:
                sum_rows(gradient[feature], gradient[feature], table, rows[part], values[part], first, last)


@vector_kernel
def _gate(start: int, end: int, inputs: Array, out: Array) -> None:
    for row in range(start, end):
        gates, gated, units = inputs[row], inputs[row, out.shape[1] :], out[row]
        for unit in range(len(units)):
            units[unit] = (gates[unit] > 0) * gates[unit] * gated[unit]


@vector_kernel
def _spread_gates(start: int, end: int, inputs: Array, out_gradient: Array, gradient: Array) -> None:
    half = out_gradient.shape[1]
    for row in range(start, end):
        gates, gated, to_gates, to_gated = inputs[row], inputs[row, half:], gradient[row], gradient[row, half:]
        for unit in range(half):
            passed = (gates[unit] > 0) * out_gradient[row, unit]
            to_gates[unit], to_gated[unit] = passed * gated[unit], passed * gates[unit]


@vector_kernel
def _multiply(inputs: Array, weight: Array, bias: Array, out: Array) -> None:
    last = len(weight) - 1
    for row in range(len(inputs)):
        given = inputs[row]
        for first in range(0, len(weight), 4):
            second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
            a, b, c, d = bias[first], bias[second], bias[third], bias[fourth]
            for unit in range(len(given)):
                a += given[unit] * weight[first, unit]
                b += given[unit] * weight[second, unit]
                c += given[unit] * weight[third, unit]
                d += given[unit] * weight[fourth, unit]
            out[row, fourth], out[row, third], out[row, second], out[row, first] = d, c, b, a
