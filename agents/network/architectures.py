"""The architectures, by the names that settings and weights files give them. Once released, one never changes.

`forward` is written once and runs on two sets of layers: torch's in training, and compiled ones in play.
"""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from agents.network.features.board import LEAD
from gnak_env.engine import Array

Weights: TypeAlias = dict[str, Array]

SCORE, VALUE = 0, 1
"""The outputs. A policy plays the turn with the best SCORE. Only PPO, for its critic, uses VALUE."""
NUM_OUTPUTS = 2


class Architecture(NamedTuple):
    initial_weights: Callable[[int, Sequence[int], np.random.Generator], Weights]
    """From the number of features and the hidden sizes. The weights named "sparse" have a row for each feature."""
    forward: Callable[[Mapping[str, Any], Array, ModuleType], Any]
    """From the weights, the lists of features and the layers, to NUM_OUTPUTS for each list."""


def _gated_weights(num_features: int, hidden: Sequence[int], generator: np.random.Generator) -> Weights:
    """The score starts as the team's lead, so that the first games already end."""
    weights = {"sparse": generator.normal(0, 0.05, (num_features, 2 * hidden[0]))}
    weights["sparse"][:, :NUM_OUTPUTS] = 0
    weights["sparse"][LEAD, SCORE] = 0.5
    for layer, (inputs, outputs) in enumerate(zip(hidden, [*hidden[1:], NUM_OUTPUTS], strict=True)):
        spread = (2 / inputs) ** 0.5 if layer + 1 < len(hidden) else 0.01
        weights[f"dense{layer}.weight"] = generator.normal(0, spread, (outputs, inputs))
        weights[f"dense{layer}.bias"] = np.zeros(outputs)
    return weights


def _gated_forward(weights: Mapping[str, Any], features: Array, layers: ModuleType) -> Any:
    first = layers.sparse(features, weights["sparse"])
    half = first.shape[1] // 2
    # One half of the units gates the other. Such products let a square be worth more late in a game than early.
    hidden = layers.relu(first[:, :half]) * first[:, half:]
    for layer in range(len(weights) // 2):
        inputs = layers.relu(hidden) if layer else hidden
        hidden = layers.dense(inputs, weights[f"dense{layer}.weight"], weights[f"dense{layer}.bias"])
    # The first units also reach the outputs directly, which gives every feature a linear term.
    return hidden + first[:, :NUM_OUTPUTS]


ARCHITECTURES = {"gated": Architecture(_gated_weights, _gated_forward)}
