"""The architectures, by the names that settings and weights files give them. Once released, one never changes."""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from agents.network import gated
from agents.network.layers import Weights
from gnak_env.engine import Array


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
