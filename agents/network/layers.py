"""The two kinds of layer, compiled, so that playing needs no torch.

Each row is computed by itself in a fixed order, so a policy's choice never depends on the batch around it.
"""

import numpy as np

from agents.policies.network.inputs import UNIT
from gnak_env.engine import Array, vector_kernel

_SCALE = np.float32(1 / UNIT)
_CACHE_LINE = 64  # bytes


def aligned_copy(weight: Array) -> Array:
    """A copy that starts on a cache line, from which `sparse` reads about a fifth faster."""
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
        index, value, count, total = features[row].index, features[row].value, features[row].count, out[row]
        # Four at a time, which spares three of every four writes.
        for slot in range(0, count - 3, 4):
            a, b, c, d = weight[index[slot]], weight[index[slot + 1]], weight[index[slot + 2]], weight[index[slot + 3]]
            p, q, r, s = _real(value[slot]), _real(value[slot + 1]), _real(value[slot + 2]), _real(value[slot + 3])
            for unit in range(len(total)):
                total[unit] += p * a[unit] + q * b[unit] + r * c[unit] + s * d[unit]
        for slot in range(count - count % 4, count):
            a, p = weight[index[slot]], _real(value[slot])
            for unit in range(len(total)):
                total[unit] += p * a[unit]


@vector_kernel
def _spread_rows(features: Array, out_gradient: Array, gradient: Array) -> None:
    for row in range(len(features)):
        source = out_gradient[row]
        for slot in range(features[row].count):
            target, value = gradient[features[row].index[slot]], _real(features[row].value[slot])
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
