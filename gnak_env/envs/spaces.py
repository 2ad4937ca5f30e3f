"""The Gymnasium spaces that all the environments use."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from gymnasium.vector.utils import batch_differing_spaces

from gnak_env.checks import check_name
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import full_state_high, observation_high
from gnak_env.rules import Rules

_MASK_TYPE = np.dtype(np.int8)


class _Actions(Discrete):
    """`Discrete` with the same masked samples, drawn without the checks that cost more than a whole step."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if type(mask) is np.ndarray and mask.dtype == np.bool_:  # as action_masks() gives it
            mask = mask.view(np.int8)
        if probability is None and type(mask) is np.ndarray and mask.shape == (self.n,) and mask.dtype == _MASK_TYPE:
            legal = mask.nonzero()[0]
            if len(legal) == mask.tobytes().count(1) > 0:
                return legal[self.np_random.integers(len(legal))]
        return super().sample(mask, probability)

    def __reduce__(self) -> tuple[Any, ...]:
        # Libraries pickle the spaces into their saved models, which must not depend on a private class.
        return Discrete, (self.n,), vars(self)


class _BatchOfActions(MultiDiscrete):
    """It also takes the masks as one array, which is how the vector environment gives them."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if isinstance(mask, np.ndarray | tuple):
            mask = tuple(row.view(np.int8) if row.dtype == np.bool_ else row for row in map(np.asarray, mask))
        return super().sample(mask, probability)

    def __reduce__(self) -> tuple[Any, ...]:
        return MultiDiscrete, (self.nvec,), vars(self)


# Gymnasium looks this one up by the exact type.
batch_differing_spaces.register(_Actions, batch_differing_spaces.dispatch(Discrete))


def action_space() -> "Discrete[np.int64]":
    return _Actions(NUM_ACTIONS)


def batch_action_space(count: int) -> MultiDiscrete:
    return _BatchOfActions(np.full(count, NUM_ACTIONS))


def mask_space() -> Box:
    return Box(0, 1, (NUM_ACTIONS,), np.int8)


def observation_space(rules: Rules, dtype: Any = "int8") -> Box:
    return _box(observation_high(rules), dtype)


def state_space(rules: Rules, dtype: Any = "int8") -> Box:
    return _box(full_state_high(rules), dtype)


def _box(high: Any, dtype: Any) -> Box:
    name = check_name("dtype", getattr(dtype, "__name__", str(dtype)), ("int8", "float32"))
    return Box(0, high.astype(name), dtype=np.dtype(name).type)
