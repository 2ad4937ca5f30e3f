"""The network's layers in torch, for training on any device."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import embedding_bag, relu
from torch.nn.functional import linear as dense

from agents.network import layers as compiled_layers
from agents.network.feature_lists import END, FIRST_PAIR, UNIT
from gnak_env.engine import Array

__all__ = ["dense", "gate", "relu", "sparse"]


def gate(inputs: torch.Tensor) -> torch.Tensor:
    gates, gated = inputs.chunk(2, dim=1)
    return relu(gates) * gated


def sparse(features: Array, weight: torch.Tensor) -> torch.Tensor:
    if weight.device.type == "cpu":
        return _CompiledSparse.apply(features, weight)
    return portable_sparse(features, weight)


def portable_sparse(features: Array, weight: torch.Tensor) -> torch.Tensor:
    is_active = np.arange(FIRST_PAIR, features.shape[1], 2) < features[:, END, None]
    indices = torch.as_tensor(features[:, FIRST_PAIR::2] * is_active, dtype=torch.int64, device=weight.device)
    values = torch.as_tensor(features[:, FIRST_PAIR + 1 :: 2] * is_active, dtype=weight.dtype, device=weight.device)
    return embedding_bag(indices, weight, per_sample_weights=values / UNIT, mode="sum")


class _CompiledSparse(torch.autograd.Function):
    """On the CPU, several times faster than torch's own, whose backward pass sorts the indices."""

    @staticmethod
    def forward(context: Any, features: Array, weight: torch.Tensor) -> torch.Tensor:
        context.features, context.num_features = features, len(weight)
        return torch.from_numpy(compiled_layers.sparse(features, weight.detach().numpy()))

    @staticmethod
    def backward(context: Any, out_gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        given = out_gradient.contiguous().numpy()
        return None, torch.from_numpy(compiled_layers.sparse_gradient(context.features, given, context.num_features))
