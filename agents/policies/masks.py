"""A caller's mask may leave out legal actions, or allow illegal ones."""

import numpy as np

from gnak_env.engine import NUM_ACTIONS, STATE, Array, kernel, recall
from gnak_env.engine.actions import is_legal, write_mask


def legal_masks(observations: Array) -> Array:
    masks = np.empty((len(observations), NUM_ACTIONS), np.bool_)
    _write_masks(observations, np.empty(1, STATE), masks)
    return masks


def illegal_rows(actions: Array, observations: Array) -> Array:
    rows = np.empty(len(actions), np.int64)
    return rows[: _find_illegal(actions, observations, np.empty(1, STATE), rows)]


@kernel
def _write_masks(observations: Array, scratch: Array, masks: Array) -> None:
    for row in range(len(observations)):
        recall(observations[row], 0, scratch[0])
        write_mask(scratch[0], masks[row])


@kernel
def _find_illegal(actions: Array, observations: Array, scratch: Array, rows: Array) -> int:
    count = 0
    for row in range(len(observations)):
        recall(observations[row], 0, scratch[0])
        rows[count] = row
        count += actions[row] < 0 or not is_legal(scratch[0], actions[row])
    return count
