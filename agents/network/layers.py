"""The layers, compiled, so that playing needs no torch.

Each row is computed by itself in a fixed order, so a policy's choice never depends on the batch around it.
"""

from typing import TypeAlias

import numpy as np

from agents.network.feature_lists import END, FIRST_PAIR, SCALE
from agents.network.row_sums import LANES, sum_rows, table_of
from gnak_env.engine import Array, kernel, vector_kernel

Weights: TypeAlias = dict[str, Array]

SCORE, VALUE = 0, 1
"""A network's outputs. A policy plays the turn with the best SCORE. Only PPO, for its critic, uses VALUE."""
NUM_OUTPUTS = 2


def sparse(features: Array, weight: Array) -> Array:
    """For each list of features, the sum of their rows of `weight`, each times its value."""
    table = weight if weight.shape[1] % LANES == 0 and weight.flags.carray else table_of(weight)
    out, room = np.zeros((len(features), table.shape[1]), np.float32), features.shape[1]
    _sum_lists(features, table, np.empty(room, np.int32), np.empty(room, np.float32), out)
    return out[:, : weight.shape[1]]


def sparse_gradient(features: Array, out_gradient: Array, num_features: int) -> Array:
    gradient = np.zeros((num_features, out_gradient.shape[1]), np.float32)
    _spread_rows(features, out_gradient, gradient)
    return gradient


def dense(inputs: Array, weight: Array, bias: Array) -> Array:
    """`inputs @ weight.T + bias`."""
    out = np.empty((len(inputs), len(weight)), np.float32)
    _multiply(np.ascontiguousarray(inputs), weight, bias, out)
    return out


def gate(inputs: Array) -> Array:
    """`relu` of the first half of the units, times the second half."""
    half = inputs.shape[1] // 2
    return relu(inputs[:, :half]) * inputs[:, half:]


def relu(inputs: Array) -> Array:
    return np.maximum(inputs, np.float32(0))


@kernel
def _sum_lists(features: Array, table: Array, indices: Array, values: Array, out: Array) -> None:
    for row in range(len(features)):
        count = (features[row, END] - FIRST_PAIR) >> 1
        for pair in range(count):
            indices[pair], values[pair] = (
                features[row, FIRST_PAIR + 2 * pair],
                features[row, FIRST_PAIR + 2 * pair + 1] * SCALE,
            )
        sum_rows(out[row], out[row], table, indices, values, 0, count)


@vector_kernel
def _spread_rows(features: Array, out_gradient: Array, gradient: Array) -> None:
    for row in range(len(features)):
        source = out_gradient[row]
        for at in range(FIRST_PAIR, features[row, END], 2):
            target, value = gradient[features[row, at]], np.float32(features[row, at + 1]) * SCALE
            for unit in range(len(source)):
                target[unit] += value * source[unit]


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
