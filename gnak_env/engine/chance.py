"""Random numbers as pure functions of a seed, so that there is no random state anywhere."""

from typing import TypeAlias

import numpy as np

from gnak_env.jit.compiler import inline_kernel

# What a number is drawn for. Each purpose is an independent stream of one seed.
FIRST_DEALER, DECK, NEXT_GAME, BATCH_GAMES, RANDOM_ACTIONS, DECISION, HIDDEN_CARDS, PLAYERS = range(8)

Seed: TypeAlias = int | np.uint64

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@inline_kernel
def _scramble(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline_kernel
def draw(seed: Seed, index: int) -> np.uint64:
    """The 64 random bits at this index of the seed's stream. They can seed a further stream."""
    return _scramble(_scramble(np.uint64(seed)) + (np.uint64(index) + np.uint64(1)) * _GOLDEN_GAMMA)


@inline_kernel
def draw_below(seed: Seed, index: int, bound: int) -> int:
    return np.int64((draw(seed, index) >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))  # type: ignore[return-value]


@inline_kernel
def draw_game_seed(seed: Seed, index: int) -> np.uint64:
    """A seed of 53 bits, which every JSON reader holds exactly."""
    return draw(seed, index) >> np.uint64(11)
