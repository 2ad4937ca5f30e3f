"""A network's design: all that it takes, beside its weights, to score an afterstate."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from gnak_env.engine import Array

Weights: TypeAlias = dict[str, Array]


class Design(Protocol):
    """A `FeatureDesign`, a `DenseDesign`, or for any torch module the `ModuleDesign` of modules/design.py."""

    def header(self, weights: Weights) -> dict[str, Any]:
        """What a file of these weights says of it."""

    def initial_weights(self, seed: int) -> Weights: ...

    def encode(self, afterstates: Array) -> Array:
        """The network's inputs, a row for each afterstate."""

    def lengths(self, inputs: Array) -> Array:
        """How much of each row of inputs counts. The rest may be cut off, or be zeros."""

    def scorer(self, weights: Weights) -> Callable[[Array, Array], Array]:
        """A function from the inputs of turns, and the row of each one's decision, to scores."""

    def on(self, device: str) -> "Design":
        """The design that scores on this device, if it can score on any but the CPU."""
        return self


def check_shapes(weights: Weights, expected: Weights, owner: str) -> None:
    for name in sorted({*weights, *expected}):
        found, wanted = (
            f"{each[name].dtype} {each[name].shape}" if name in each else "missing" for each in (weights, expected)
        )
        if found != wanted:
            raise ValueError(f"its tensors are not the weights of {owner}: {name} is {found} here, and {wanted} there")
