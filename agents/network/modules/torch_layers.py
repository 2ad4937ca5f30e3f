"""The layers in plain torch, which run on any device and can be exported."""

from typing import NamedTuple

import torch
from torch.nn.functional import embedding_bag, relu
from torch.nn.functional import linear as dense

__all__ = ["Active", "dense", "gate", "relu", "sparse"]


class Active(NamedTuple):
    """The features of a batch, as these layers take them."""

    numbers: torch.Tensor  # int64 [B, slots]
    values: torch.Tensor  # [B, slots]
    first_narrow: int  # the number of the first narrow feature


def gate(inputs: torch.Tensor) -> torch.Tensor:
    gates, gated = inputs.chunk(2, dim=1)
    return relu(gates) * gated


def sparse(features: Active, weight: torch.Tensor, are_narrow: bool = False) -> torch.Tensor:
    numbers, values, first_narrow = features
    is_own = numbers >= first_narrow if are_narrow else numbers < first_narrow
    rows = (numbers - first_narrow * are_narrow) * is_own
    return embedding_bag(rows, weight, per_sample_weights=(values * is_own).to(weight.dtype), mode="sum")
