"""A network's inputs: for each afterstate, a list of its active features and their values.

A list is a row of 16-bit integers: where it ends, the first feature of the group that is being written, and then pairs
of a feature and its value. The narrow features come last, with numbers of their own. Once the list is finished, its
second entry says where they begin.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.encoding.side_by_side import each_slot, slots_where
from gnak_env.engine import Array, inline_kernel, kernel
from gnak_env.jit.intrinsics import intrinsic, lowest_bit
from gnak_env.jit.vectors import SHORTS, SIDE_BY_SIDE, slots_for

END, FIRST_OF_GROUP, FIRST_PAIR = range(3)
FIRST_NARROW = FIRST_OF_GROUP
UNIT = 512  # values are stored as multiples of 1 / UNIT
SCALE = np.float32(1 / UNIT)
SQUARES = 1 / 64  # brings a worth in squares to about 1

MOST_OVERSHOT, NUM_DISTANCES = 12, 60  # a distance to the lane is told exactly from -12 squares to 47

Encode = Callable[[Array, int, Array], None]


class FeatureGroup:
    """Features that are numbered from 0, and the kernel that lists them. Once released, a group never changes."""

    encode: Encode
    """`encode(afterstates, first, lists)`. The mover is seat 0, and the afterstates hold only what it knows."""
    takes_tiles = False
    """Whether it is given the afterstates `in_tiles`, to encode them side by side."""

    def __init__(self, most_active: int, is_narrow: bool = False) -> None:
        """A narrow group's features get a few weights each, not a row of the first layer, so it can have many."""
        self.most_active, self.is_narrow, self.size = most_active, is_narrow, 0

    def reserve(self, *shape: int) -> int:
        """Number this many more features, and return the first."""
        first, self.size = self.size, self.size + math.prod(shape)
        return first

    def encodes(self, kernel: Encode) -> Encode:
        self.encode = kernel
        return kernel

    def encodes_tiles(self, kernel: Encode) -> Encode:
        self.takes_tiles = True
        return self.encodes(kernel)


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
    for slot in range(len(lists)):
        open_list(lists[slot], first)
    return lists


@inline_kernel
def rows_of(tile: int) -> slice:
    return slice(tile * SIDE_BY_SIDE, (tile + 1) * SIDE_BY_SIDE)


@intrinsic
def add(typing_context: Any, features: Any, feature: Any, value: Any) -> Any:
    """Add a feature to one list, or to each slot's. A value that rounds to 0 is left out."""
    if features.ndim > 1:
        feature, value = SHORTS, slots_for(SHORTS, value)
    adder = typing_context.resolve_value_type(_add_to_each if features.ndim > 1 else _add_to_one)
    signature = adder.get_call_type(typing_context, (features, feature, value), {})
    return signature, lambda context, builder, _, arguments: context.get_function(adder, signature)(builder, arguments)


@inline_kernel
def _add_to_one(features: Array, feature: int, value: float) -> None:
    _append(features, feature, np.int16(value * UNIT))


@inline_kernel
def _add_to_each(lists: Array, feature: int, value: float) -> None:
    slots = slots_where(value != 0) & (1 << len(lists)) - 1
    if slots:
        _append_to_each(lists, slots, each_slot(feature), each_slot(value * UNIT))


@kernel
def _append_to_each(lists: Array, slots: int, features: Array, values: Array) -> None:
    while slots:
        slot, slots = np.uint8(lowest_bit(slots)), slots & slots - 1
        _append(lists[slot], features[slot], values[slot])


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
