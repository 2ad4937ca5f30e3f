"""Learning more from the quiet decisions. A target near the end of a game swings several times as far as an early one.

Those swings would drown what the other decisions teach. So the network's second output learns how far its target will
be from its chance, and each decision counts for less the further that is expected to be.
"""

import math

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from agents.training.trainable import Outputs
from gnak_env.engine import Array

_USUAL_SWING, _LEAST_SWING, _MOST_SWING = map(math.log, (0.037, 0.01, 0.2))  # in chance of winning
_SWING_WEIGHT = 0.01  # of its own loss, which must not take over the layers
_MOST_SURPRISE, _TINY = 20, 1e-4


def value_loss(outputs: Outputs, returns: Array, power: float) -> torch.Tensor:
    """The cross-entropy of the chances of winning, weighted if the network has an output for the swings."""
    scores, targets = outputs.logits, outputs.like(returns)
    if not power or outputs.log_swings is None:
        return binary_cross_entropy_with_logits(scores, targets)
    log_swings = outputs.log_swings + _USUAL_SWING
    weights = (-power * log_swings.detach().clamp(_LEAST_SWING, _MOST_SWING)).exp()
    # The slope of a Laplace distribution's likelihood. It is capped, so that one great surprise moves little.
    swings = (scores.sigmoid() - targets).abs() + _TINY
    slopes = 1 - (swings.log() - log_swings).exp().clamp(max=_MOST_SURPRISE).detach()
    swing_loss = (slopes * (log_swings - log_swings.detach())).mean()  # it is 0, and only its gradient counts
    return binary_cross_entropy_with_logits(scores, targets, weights / weights.mean()) + _SWING_WEIGHT * swing_loss
