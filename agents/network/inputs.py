"""What a torch network gets for an afterstate: its observation, and then the active features of some groups."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from agents.encoding.groups import GROUPS
from agents.encoding.lists import END, FIRST_NARROW, FIRST_PAIR, UNIT
from agents.network.gated.design import FEATURES_VERSION, FeatureDesign, check_groups
from gnak_env import Rules
from gnak_env.engine import STATE, Array
from gnak_env.engine.afterstates import recall_afterstates
from gnak_env.engine.layout import observation_size

OBSERVATION = "observation"
"""A weights file lists it before the groups of a torch network."""


@dataclass(frozen=True)
class FeatureLayout:
    """Says what a row of `features` holds. `feature_layout` makes one.

    A row is `float32`. It has the observation, then the numbers of the active features, and then their values.
    """

    _names: tuple[str, ...]
    rules: Rules
    """Those that the observations are of."""
    _version: int = FEATURES_VERSION

    def __post_init__(self) -> None:
        if len(set(self._names)) < len(self._names):
            raise ValueError(f"name each feature group once, not {list(self._names)}")
        if "open" in self._names and not self.rules.open_hands:
            raise ValueError("the feature group open needs the rule open_hands")

    @property
    def groups(self) -> dict[str, range]:
        """The numbers of each group's features."""
        groups, first = {}, 0
        for name in sorted(self._names, key=lambda name: GROUPS[name].is_narrow):
            groups[name] = range(first, first := first + GROUPS[name].size)
        return groups

    @property
    def size(self) -> int:
        """How many features there are, and so how many rows a first layer needs."""
        return sum(GROUPS[name].size for name in self._names)

    @property
    def slots(self) -> int:
        """How many can be active at once. A slot that is left over has the number 0 and the value 0."""
        return sum(GROUPS[name].most_active for name in self._names)

    @property
    def width(self) -> int:
        """The length of a row, which is that of an observation plus twice `slots`."""
        return observation_size(self.rules) + 2 * self.slots

    def split(self, inputs: Any) -> tuple[Any, Any, Any]:
        """The observations, the numbers as `int64` and the values, from an array or a tensor of rows."""
        if inputs.ndim != 2 or inputs.shape[1] != self.width:
            raise ValueError(
                f"the inputs must have the shape (rows, {self.width}), not {tuple(inputs.shape)}: they come from "
                "agents.features for this same network, and in training from its attribute feature_layout"
            )
        if self._names and not str(inputs.dtype).endswith(("float32", "float64")):
            raise ValueError(f"the inputs must be float32, as agents.features gives them, not {inputs.dtype}")
        first = observation_size(self.rules)
        numbers, values = inputs[:, first : first + self.slots], inputs[:, first + self.slots :]
        return inputs[:, :first], numbers.long() if hasattr(numbers, "long") else numbers.astype(np.int64), values

    @cached_property
    def _design(self) -> FeatureDesign:
        """It has no layers, and only lists the features."""
        return FeatureDesign((), features=self._names, features_version=self._version)


def layout_of_design(design: FeatureDesign, rules: Rules) -> FeatureLayout:
    """Without the group `open`, such a network leaves open hands unread."""
    return FeatureLayout(design.features, replace(rules, open_hands="open" in design.features), design.features_version)


def stored_layout(header: Mapping[str, Any], rules: Rules) -> FeatureLayout:
    """Of a torch network, from what a weights file says of it."""
    names = check_groups("features", [name for name in header.get("features", ()) if name != OBSERVATION])
    return FeatureLayout(names, rules, header.get("features_version", FEATURES_VERSION) if names else FEATURES_VERSION)


def header_of(layout: FeatureLayout) -> dict[str, Any]:
    """The inverse of `stored_layout`."""
    return {"features": [OBSERVATION, *layout._names]} | ({"features_version": layout._version} if layout.slots else {})


def compact_rows(layout: FeatureLayout, observations: Array, afterstates: Array | None = None) -> Array:
    """As rows are stored and sent to a device: `int16`, with values in 1 / UNIT, or with no groups the observations.

    The observations must be valid. Hands that are open in them, and not in the layout, are left out.
    """
    if not layout.slots:
        return observations
    if afterstates is None:
        recall_afterstates(np.ascontiguousarray(observations), afterstates := np.empty(len(observations), STATE))
    kept = observations[:, : observation_size(layout.rules)]
    return np.concatenate([kept, *numbers_and_values(layout._design, layout._design.encode(afterstates))], axis=1)


def scale_values(layout: FeatureLayout, rows: Any) -> Any:
    """Turns a floating-point copy of compact rows into the network's inputs, in place."""
    if layout.slots:
        rows[:, -layout.slots :] /= UNIT
    return rows


def numbers_and_values(design: FeatureDesign, lists: Array) -> tuple[Array, Array]:
    """The design's lists as two `int16` arrays, in which the narrow features are numbered after the others."""
    places = np.arange(FIRST_PAIR, lists.shape[1], 2, dtype=np.int16)
    is_active, is_narrow = places < lists[:, END, None], places >= lists[:, FIRST_NARROW, None]
    numbers = lists[:, FIRST_PAIR::2] + is_narrow * np.int16(design.table_size(are_narrow=False))
    return numbers * is_active, lists[:, FIRST_PAIR + 1 :: 2] * is_active
