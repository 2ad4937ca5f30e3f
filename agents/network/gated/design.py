"""The design of a network on the feature groups: its groups, its architecture and the sizes of its layers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from agents.encoding.groups import GROUPS
from agents.encoding.lists import END, FIRST_NARROW, empty_lists
from agents.encoding.side_by_side import in_tiles
from agents.network.design import Design, Weights, check_shapes
from agents.network.gated import architecture as gated
from agents.network.gated import layers as compiled_layers
from agents.network.gated.layers import NUM_OUTPUTS, SCORE, depth_of
from agents.network.row_sums import SLOTS
from gnak_env.checks import check_integer, check_name, is_list, shown
from gnak_env.engine import Array
from gnak_env.engine.state import copy_of

FEATURES_VERSION = 2
"""Version 1 reckons what a J can gain as if there were no `idle_switch`. Weights keep the version that they had."""

FIRST_ARCHITECTURE, FIRST_FEATURES = "gated", ("board", "hand", "plan", "risk", "seen", "gifts")
"""What a file has if it names none."""
ALL_FEATURES = (*FIRST_FEATURES, "line", "gaps", "runs")
"""But for `open`, which needs its rule."""

MAX_LAYERS, MAX_LAYER_SIZE = 8, 1024
MAX_FEATURES = 2**15  # the lists hold them in 16 bits


class Architecture(NamedTuple):
    initial_weights: Callable[[int, Sequence[int], np.random.Generator], Weights]
    """From the number of features and the hidden sizes. The weights named "sparse" have a row for each feature."""
    forward: Callable[[Mapping[str, Any], Array, ModuleType], Any]
    """From the weights, the lists of features and the layers, to NUM_OUTPUTS for each list.

    It is written once and runs on two sets of layers: torch's in training, and compiled ones in play.
    """
    fast_scorer: Callable[[Weights], Callable[[Array, Array], Array]] | None = None
    """Optional, for play: from the weights to a function that gives the same SCORE, from the lists and their rows."""


ARCHITECTURES = {"gated": Architecture(gated.initial_weights, gated.forward, gated.fast_scorer)}
"""By the names that settings and weights files give them. Once released, one never changes."""


@dataclass(frozen=True)
class FeatureDesign(Design):
    hidden: tuple[int, ...]
    architecture: str = FIRST_ARCHITECTURE
    features: tuple[str, ...] = FIRST_FEATURES
    features_version: int = FEATURES_VERSION

    @classmethod
    def of(cls, weights: Weights, header: Mapping[str, Any]) -> "FeatureDesign":
        """The design that a file names for these weights. Raises ValueError if they are not its weights."""
        try:
            architecture = check_name("architecture", header.get("architecture", FIRST_ARCHITECTURE), ARCHITECTURES)
            features = check_features(header.get("features", FIRST_FEATURES))
        except ValueError as error:
            raise ValueError(f"it may need a newer release: {error}") from None
        inputs = [weights.get(f"dense{layer}.weight", np.empty(0)).shape[-1:] for layer in range(depth_of(weights))]
        try:
            hidden = check_hidden(header.get("hidden", [size for shape in inputs for size in shape]))
        except ValueError:
            raise ValueError("its tensors are not the weights of a network") from None
        design = cls(hidden, architecture, features, header.get("features_version", FEATURES_VERSION))
        check_shapes(weights, design.initial_weights(0), f"the architecture {architecture}")
        return design

    def header(self, weights: Weights) -> dict[str, Any]:
        return asdict(self)

    def _groups(self, are_narrow: bool) -> list[str]:
        return [name for name in self.features if GROUPS[name].is_narrow == are_narrow]

    @cached_property
    def _numbered_groups(self) -> list[list[tuple[str, int]]]:
        """The wide groups and then the narrow ones, each with its first feature."""
        return [[(name, self.features_of(name).start) for name in self._groups(narrow)] for narrow in (False, True)]

    @cached_property
    def _most_active(self) -> int:
        return sum(GROUPS[name].most_active for name in self.features)

    def table_of(self, group: str) -> str:
        """The name of the weights that have a row for each of the group's features."""
        return "narrow" if GROUPS[group].is_narrow else "sparse"

    def table_size(self, are_narrow: bool) -> int:
        return sum(GROUPS[name].size for name in self._groups(are_narrow))

    def features_of(self, group: str) -> range:
        """Its rows in that table."""
        groups = self._groups(GROUPS[group].is_narrow)
        first = sum(GROUPS[name].size for name in groups[: groups.index(group)])
        return range(first, first + GROUPS[group].size)

    def initial_weights(self, seed: int) -> Weights:
        count, narrow = self.table_size(are_narrow=False), self.table_size(are_narrow=True)
        weights = ARCHITECTURES[self.architecture].initial_weights(count, self.hidden, np.random.default_rng(seed))
        if narrow:
            weights["narrow"] = np.zeros((narrow, min(SLOTS, self.hidden[0])))
        return {name: array.astype(np.float32) for name, array in weights.items()}

    def encode(self, afterstates: Array) -> Array:
        if self.features_version == 1 and len(afterstates) and afterstates["idle_switch"][0]:
            afterstates = copy_of(afterstates)
            afterstates["idle_switch"] = 0
        lists, tiles = empty_lists(len(afterstates), self._most_active), in_tiles(afterstates)
        for groups in self._numbered_groups:
            begin = lists[:, END].copy()
            for name, first in groups:
                GROUPS[name].encode(tiles if GROUPS[name].takes_tiles else afterstates, first, lists)
        lists[:, FIRST_NARROW] = begin
        return lists

    def lengths(self, inputs: Array) -> Array:
        return inputs[:, END]

    def forward(self, weights: Mapping[str, Any], features: Any, layers: ModuleType = compiled_layers) -> Any:
        return ARCHITECTURES[self.architecture].forward(weights, features, layers)

    def scorer(self, weights: Weights) -> Callable[[Array, Array], Array]:
        if fast_scorer := ARCHITECTURES[self.architecture].fast_scorer:
            return fast_scorer(weights)
        return lambda features, rows: np.ascontiguousarray(self.forward(weights, features)[:, SCORE])


def check_hidden(hidden: object) -> tuple[int, ...]:
    if not isinstance(hidden, list | tuple) or not 1 <= len(hidden) <= MAX_LAYERS:
        raise ValueError(f"hidden must list the sizes of 1 to {MAX_LAYERS} layers, not {shown(hidden)}")
    return tuple(check_integer("the size of a hidden layer", size, NUM_OUTPUTS, MAX_LAYER_SIZE) for size in hidden)


def check_groups(name: str, groups: object) -> tuple[str, ...]:
    if not is_list(groups):
        raise ValueError(f"{name} must be a list, not {shown(groups)}")
    return tuple(check_name("feature group", group, GROUPS) for group in groups)


def check_features(features: object) -> tuple[str, ...]:
    groups = check_groups("features", features)
    if groups[:1] != ("board",) or len(set(groups)) < len(groups):
        raise ValueError(f"features must begin with board, and name each group once, not {shown(features)}")
    if sum(GROUPS[group].size for group in groups) > MAX_FEATURES:
        raise ValueError(f"the feature groups have more than the limit of {MAX_FEATURES:,} features")
    return groups
