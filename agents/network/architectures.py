"""The network that scores the result of a turn. To change it, change `initial_weights` and `forward`.

`forward` is written once and runs on two sets of layers: torch's in training, and compiled ones in play.
"""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from agents.policies.network import layers as compiled_layers
from agents.policies.network.inputs import LEAD, NUM_FEATURES
from gnak_env.checks import check_integer, shown
from gnak_env.engine import Array

Weights: TypeAlias = dict[str, Array]

SCORE, VALUE = 0, 1
"""The outputs. A policy plays the turn with the best SCORE. Only PPO, for its critic, uses VALUE."""
NUM_OUTPUTS = 2
MAX_LAYERS, MAX_LAYER_SIZE = 8, 1024


def initial_weights(hidden: Sequence[int], seed: int) -> Weights:
    """A network whose score starts as the team's lead, so that its first games already end."""
    generator = np.random.default_rng(seed)
    weights = {"sparse": generator.normal(0, 0.05, (NUM_FEATURES, 2 * hidden[0]))}
    weights["sparse"][:, :NUM_OUTPUTS] = 0
    weights["sparse"][LEAD, SCORE] = 0.5
    for layer, (inputs, outputs) in enumerate(zip(hidden, [*hidden[1:], NUM_OUTPUTS], strict=True)):
        spread = (2 / inputs) ** 0.5 if layer + 1 < len(hidden) else 0.01
        weights[f"dense{layer}.weight"] = generator.normal(0, spread, (outputs, inputs))
        weights[f"dense{layer}.bias"] = np.zeros(outputs)
    return {name: array.astype(np.float32) for name, array in weights.items()}


def forward(weights: Mapping[str, Any], features: Array, layers: ModuleType = compiled_layers) -> Any:
    """The outputs for each list of features."""
    first = layers.sparse(features, weights["sparse"])
    half = first.shape[1] // 2
    # One half of the units gates the other. Such products let a square be worth more late in a game than early.
    hidden = layers.relu(first[:, :half]) * first[:, half:]
    for layer in range(len(weights) // 2):
        inputs = layers.relu(hidden) if layer else hidden
        hidden = layers.dense(inputs, weights[f"dense{layer}.weight"], weights[f"dense{layer}.bias"])
    # The first units also reach the outputs directly, which gives every feature a linear term.
    return hidden + first[:, :NUM_OUTPUTS]


def win_chance(scores: Array) -> Array:
    """The logistic function, for scores that are logits as in `td`. This form cannot overflow."""
    return 0.5 + 0.5 * np.tanh(scores / 2)


def check_hidden(hidden: object) -> tuple[int, ...]:
    if not isinstance(hidden, list | tuple) or not 1 <= len(hidden) <= MAX_LAYERS:
        raise ValueError(f"hidden must list the sizes of 1 to {MAX_LAYERS} layers, not {shown(hidden)}")
    return tuple(check_integer("the size of a hidden layer", size, NUM_OUTPUTS, MAX_LAYER_SIZE) for size in hidden)


def hidden_sizes(weights: Weights) -> tuple[int, ...]:
    """The sizes of the hidden layers. Raises ValueError if the weights are not those of this network."""
    layers = [weights.get(f"dense{layer}.weight", np.empty(0)) for layer in range(len(weights) // 2)]
    hidden = check_hidden([weight.shape[-1] if weight.ndim else 0 for weight in layers])
    expected = {name: (array.shape, array.dtype) for name, array in initial_weights(hidden, 0).items()}
    if {name: (array.shape, array.dtype) for name, array in weights.items()} != expected:
        raise ValueError("its tensors are not those of this release's network")
    return hidden
