"""The random numbers of `gnak_env/engine/chance.py`, without 64-bit types: a number is its high and low 32 bits."""

from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Halves: TypeAlias = tuple[Array, Array]

_GOLDEN_GAMMA = 0x9E3779B97F4A7C15


def halves_of(number: int) -> Halves:
    return np.uint32(number >> 32), np.uint32(number & 0xFFFFFFFF)


def _high_product(a: Array, b: Array) -> Array:
    """The high half of the product of two 32-bit numbers, from their 16-bit parts."""
    a_high, a_low, b_high, b_low = a >> 16, a & 0xFFFF, b >> 16, b & 0xFFFF
    middle = a_high * b_low + (a_low * b_low >> 16)
    return a_high * b_high + (middle >> 16) + (a_low * b_high + (middle & 0xFFFF) >> 16)


def _plus(a: Halves, b: Halves) -> Halves:
    low = a[1] + b[1]
    return a[0] + b[0] + (low < a[1]), low


def _times(bits: Halves, factor: int) -> Halves:
    high, low = halves_of(factor)
    return _high_product(bits[1], low) + bits[0] * low + bits[1] * high, bits[1] * low


def _xor_shift(bits: Halves, shift: int) -> Halves:
    high, low = bits
    return high ^ high >> shift, low ^ (low >> shift | high << 32 - shift)


def _scramble(bits: Halves) -> Halves:
    """The output function of SplitMix64."""
    bits = _times(_xor_shift(bits, 30), 0xBF58476D1CE4E5B9)
    bits = _times(_xor_shift(bits, 27), 0x94D049BB133111EB)
    return _xor_shift(bits, 31)


def draw(seed: Halves, index: Array) -> Halves:
    count = np.uint32(0), jnp.asarray(index + 1).astype(jnp.uint32)
    return _scramble(_plus(_scramble(seed), _times(count, _GOLDEN_GAMMA)))


def draw_below(seed: Halves, index: Array, bound: Array) -> Array:
    return _high_product(draw(seed, index)[0], np.asarray(bound, np.uint32)).astype(jnp.int32)


def game_seed(key: Array) -> Array:
    """A seed of 53 bits, which every JSON reader holds exactly."""
    return jax.random.bits(key, (2,), jnp.uint32) >> np.array([11, 0], np.uint32)
