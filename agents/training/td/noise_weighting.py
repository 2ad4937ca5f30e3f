"""Learning more from the quiet decisions. A target near the end of a game swings several times as far as an early one.

Those swings would drown what the other decisions teach. So the network's second output learns how far its target will
be from its chance, and each decision counts for less the further that is expected to be.
"""

import math

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from agents.network.layers import SCORE, VALUE

_USUAL_SWING, _LEAST_SWING, _MOST_SWING = map(math.log, (0.037, 0.01, 0.2))  # in chance of winning
_SWING_WEIGHT = 0.01  # of its own loss, which must not take over the layers
_MOST_SURPRISE, _TINY = 20, 1e-4


def weighted_loss(outputs: torch.Tensor, targets: torch.Tensor, power: float) -> torch.Tensor:
    scores, log_swings = outputs[:, SCORE], outputs[:, VALUE] + _USUAL_SWING
    weights = (-power * log_swings.detach().clamp(_LEAST_SWING, _MOST_SWING)).exp()
    # The slope of a Laplace distribution's likelihood. It is capped, so that one great surprise moves little.
    swings = (scores.sigmoid() - targets).abs() + _TINY
    slopes = 1 - (swings.log() - log_swings).exp().clamp(max=_MOST_SURPRISE).detach()
    swing_loss = (slopes * (log_swings - log_swings.detach())).mean()  # it is 0, and only its gradient counts
    return binary_cross_entropy_with_logits(scores, targets, weights / weights.mean()) + _SWING_WEIGHT * swing_loss
