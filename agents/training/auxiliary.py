"""What a network's auxiliary outputs learn: what becomes of the pawns by the end of the hand."""

import numpy as np
import torch

from agents.training.experience import Batch
from agents.training.trainable import Outputs
from gnak_env.engine import Array
from gnak_env.engine.state import NUM_SEATS

SQUARES_IN_A_UNIT = 48


def auxiliary_targets(steps: Array, now: Array, track_length: int) -> Array:
    """`[choices, 8]`: what each seat gains in squares, and then in pawns home. NaN if the roll-out ends first.

    `steps` are the roll-out's notes, and `now` the pawns after each choice, with its seat first.
    """
    (step, game), length = steps["has_choice"].nonzero(), len(steps)
    ends = np.minimum.accumulate(np.where(steps["ends_hand"], np.arange(length)[:, None], length)[::-1])[::-1]
    end, seats = ends[step, game], (steps["seat"][step, game, None] + np.arange(NUM_SEATS)) % NUM_SEATS
    later = steps["pawns"][end.clip(max=length - 1)[:, None], game[:, None], seats]
    squares, home = later.sum(2) - now.sum(2), (later > track_length).sum(2) - (now > track_length).sum(2)
    return np.where(end[:, None] < length, np.hstack([squares / SQUARES_IN_A_UNIT, home]), np.nan).astype(np.float32)


def auxiliary_loss(outputs: Outputs, batch: Batch) -> torch.Tensor | float:
    """The mean squared error, or 0 for a network with no such outputs."""
    if outputs.auxiliary is None or "gains" not in batch.targets:
        return 0.0
    gains, found = outputs.like(batch.targets["gains"]), outputs.of(batch.chosen).auxiliary
    return ((found - gains.nan_to_num()).square() * ~gains.isnan()).mean()
