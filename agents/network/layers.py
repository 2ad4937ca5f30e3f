"""The two kinds of layer, compiled, so that playing needs no torch.

Each row is computed by itself in a fixed order, so a policy's choice never depends on the batch around it.
"""

import numpy as np

from agents.network.feature_lists import END, FIRST_PAIR, UNIT
from gnak_env.engine import Array, vector_kernel

_SCALE = np.float32(1 / UNIT)
_CACHE_LINE = 64  # bytes


def aligned(weight: Array) -> Array:
    """The weights, starting on a cache line, from where `sparse` reads them about a fifth faster."""
    return weight if weight.flags.carray and weight.ctypes.data % _CACHE_LINE == 0 else aligned_copy(weight)


def aligned_copy(weight: Array) -> Array:
    memory = np.empty(weight.nbytes + _CACHE_LINE, np.uint8)
    copy: Array = np.ndarray(weight.shape, weight.dtype, memory.data, offset=-memory.ctypes.data % _CACHE_LINE)
    copy[...] = weight
    return copy


def sparse(features: Array, weight: Array) -> Array:
    """For each list of features, the sum of their rows of `weight`, each times its value."""
    out = np.zeros((len(features), weight.shape[1]), np.float32)
    _sum_rows(features, weight, out)
    return out


def sparse_gradient(features: Array, out_gradient: Array, num_features: int) -> Array:
    gradient = np.zeros((num_features, out_gradient.shape[1]), np.float32)
    _spread_rows(features, out_gradient, gradient)
    return gradient


def dense(inputs: Array, weight: Array, bias: Array) -> Array:
    """`inputs @ weight.T + bias`."""
    out = np.empty((len(inputs), len(weight)), np.float32)
    _multiply(np.ascontiguousarray(inputs), weight, bias, out)
    return out


def relu(inputs: Array) -> Array:
    return np.maximum(inputs, np.float32(0))


@vector_kernel
def _sum_rows(features: Array, weight: Array, out: Array) -> None:
    for row in range(len(features)):
        listed, end, total = features[row], features[row, END], out[row]
        # Four at a time, which spares three of every four writes.
        for at in range(FIRST_PAIR, end - 7, 8):
            a, b, c, d = weight[listed[at]], weight[listed[at + 2]], weight[listed[at + 4]], weight[listed[at + 6]]
            p, q, r, s = _real(listed[at + 1]), _real(listed[at + 3]), _real(listed[at + 5]), _real(listed[at + 7])
            for unit in range(len(total)):
                total[unit] += p * a[unit] + q * b[unit] + r * c[unit] + s * d[unit]
        for at in range(end - (end - FIRST_PAIR) % 8, end, 2):
            a, p = weight[listed[at]], _real(listed[at + 1])
            for unit in range(len(total)):
                total[unit] += p * a[unit]


@vector_kernel
def _spread_rows(features: Array, out_gradient: Array, gradient: Array) -> None:
    for row in range(len(features)):
        source = out_gradient[row]
        for at in range(FIRST_PAIR, features[row, END], 2):
            target, value = gradient[features[row, at]], _real(features[row, at + 1])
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


@vector_kernel
def _real(stored: int) -> np.float32:
    return np.float32(stored) * _SCALE
