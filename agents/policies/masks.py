"""A caller's mask may leave out legal actions, or allow illegal ones."""

import numpy as np

from gnak_env.engine import NUM_ACTIONS, STATE, Array, kernel, recall
from gnak_env.engine.actions import write_mask


def legal_masks(observations: Array) -> Array:
    masks = np.empty((len(observations), NUM_ACTIONS), np.bool_)
    _write_masks(observations, np.empty(1, STATE), masks)
    return masks


@kernel
def _write_masks(observations: Array, scratch: Array, masks: Array) -> None:
    for row in range(len(observations)):
        recall(observations[row], 0, scratch[0])
        write_mask(scratch[0], masks[row])


@kernel
def allows_all(masks: Array, actions: Array) -> bool:
    allowed = True
    for row in range(len(masks)):
        allowed &= masks[row, actions[row]]
    return allowed
