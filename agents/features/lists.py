"""A network's inputs: for each afterstate, a list of its active features and their values.

A list is a row of 16-bit integers: where it ends, the first feature of the group that is being written, and then pairs
of a feature and its value. The narrow features come last, with numbers of their own. Once the list is finished, its
second entry says where they begin.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.features.side_by_side import each_lane, lanes_where
from gnak_env.engine import Array, inline_kernel, kernel
from gnak_env.jit.intrinsics import intrinsic, lowest_bit
from gnak_env.jit.lanes import SHORTS, SIDE_BY_SIDE, lanes_for

END, FIRST_OF_GROUP, FIRST_PAIR = range(3)
FIRST_NARROW = FIRST_OF_GROUP
UNIT = 512  # values are stored as multiples of 1 / UNIT
SCALE = np.float32(1 / UNIT)
SQUARES = 1 / 64  # brings a worth in squares to about 1

MOST_OVERSHOT, NUM_DISTANCES = 12, 60  # a distance to the lane is told exactly from -12 squares to 47

Describe = Callable[[Array, int, Array], None]


class FeatureGroup:
    """Features that are numbered from 0, and the kernel that lists them. Once released, a group never changes."""

    describe: Describe
    """`describe(afterstates, first, lists)`. The mover is seat 0, and the afterstates hold only what it knows."""
    takes_blocks = False
    """Whether it is given the afterstates `in_blocks`, to describe them side by side."""

    def __init__(self, most_active: int, is_narrow: bool = False) -> None:
        """A narrow group's features get a few weights each, not a row of the first layer, so it can have many."""
        self.most_active, self.is_narrow, self.size = most_active, is_narrow, 0

    def block(self, *shape: int) -> int:
        """Reserve a block of features at the end, and return the first."""
        first, self.size = self.size, self.size + math.prod(shape)
        return first

    def describes(self, kernel: Describe) -> Describe:
        self.describe = kernel
        return kernel

    def describes_blocks(self, kernel: Describe) -> Describe:
        self.takes_blocks = True
        return self.describes(kernel)


def empty_lists(count: int, most_active: int) -> Array:
    lists = np.empty((count, FIRST_PAIR + 2 * most_active), np.int16)
    lists[:, END] = FIRST_PAIR
    return lists


@inline_kernel
def open_list(features: Array, first: int) -> Array:
    """The list, ready for `add`, for the group whose features start at `first`."""
    features[FIRST_OF_GROUP] = first
    return features


@inline_kernel
def open_lists(lists: Array, first: int) -> Array:
    """The same for the lists of afterstates that are side by side."""
    for lane in range(len(lists)):
        open_list(lists[lane], first)
    return lists


@inline_kernel
def rows_of(block: int) -> slice:
    return slice(block * SIDE_BY_SIDE, (block + 1) * SIDE_BY_SIDE)


@intrinsic
def add(typing_context: Any, features: Any, feature: Any, value: Any) -> Any:
    """Add a feature to one list, or to each lane's. A value that rounds to 0 is left out."""
    if features.ndim > 1:
        feature, value = SHORTS, lanes_for(SHORTS, value)
    adder = typing_context.resolve_value_type(_add_to_each if features.ndim > 1 else _add_to_one)
    signature = adder.get_call_type(typing_context, (features, feature, value), {})
    return signature, lambda context, builder, _, arguments: context.get_function(adder, signature)(builder, arguments)


@inline_kernel
def _add_to_one(features: Array, feature: int, value: float) -> None:
    _append(features, feature, np.int16(value * UNIT))


@inline_kernel
def _add_to_each(lists: Array, feature: int, value: float) -> None:
    lanes = lanes_where(value != 0) & (1 << len(lists)) - 1
    if lanes:
        _append_to_each(lists, lanes, each_lane(feature), each_lane(value * UNIT))


@kernel
def _append_to_each(lists: Array, lanes: int, features: Array, values: Array) -> None:
    while lanes:
        lane, lanes = np.uint8(lowest_bit(lanes)), lanes & lanes - 1
        _append(lists[lane], features[lane], values[lane])


@inline_kernel
def _append(features: Array, feature: int, stored: np.int16) -> None:
    end = np.uint16(features[END])
    if end >= len(features):
        if stored:
            raise IndexError("a feature group lists more features than its most_active")
        return
    features[end], features[end + 1] = features[FIRST_OF_GROUP] + feature, stored
    features[END] = end + 2 * (stored != 0)


@inline_kernel
def distance_bucket(squares: int) -> int:
    return min(max(squares + MOST_OVERSHOT, 0), NUM_DISTANCES - 1)


@inline_kernel
def places(features: Array, are_narrow: bool) -> range:
    """Where a finished list has its narrow pairs, or its others."""
    if are_narrow:
        return range(features[FIRST_NARROW] + 0, features[END] + 0, 2)
    return range(FIRST_PAIR + 0, features[FIRST_NARROW] + 0, 2)


@inline_kernel
def bucket(edges: Array, amount: int) -> int:
    """How many of the edges the amount reaches."""
    reached = 0
    for index in range(len(edges)):
        reached += amount >= edges[index]
    return reached
