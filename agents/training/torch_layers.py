"""The network's layers in torch, for training on any device."""

from typing import Any

import numpy as np
import torch
from torch.nn.functional import embedding_bag, relu
from torch.nn.functional import linear as dense

from agents.features.lists import END, FIRST_NARROW, FIRST_PAIR, UNIT
from agents.network import layers as compiled_layers
from gnak_env.engine import Array

__all__ = ["dense", "gate", "relu", "sparse"]


def gate(inputs: torch.Tensor) -> torch.Tensor:
    return _CompiledGate.apply(inputs) if inputs.device.type == "cpu" else portable_gate(inputs)


def portable_gate(inputs: torch.Tensor) -> torch.Tensor:
    gates, gated = inputs.chunk(2, dim=1)
    return relu(gates) * gated


def sparse(features: Array, weight: torch.Tensor, are_narrow: bool = False) -> torch.Tensor:
    if weight.device.type == "cpu":
        return _CompiledSparse.apply(features, weight, are_narrow)
    return portable_sparse(features, weight, are_narrow)


def portable_sparse(features: Array, weight: torch.Tensor, are_narrow: bool = False) -> torch.Tensor:
    places = np.arange(FIRST_PAIR, features.shape[1], 2)
    is_active = (places < features[:, END, None]) & ((places >= features[:, FIRST_NARROW, None]) == are_narrow)
    indices = torch.as_tensor(features[:, FIRST_PAIR::2] * is_active, dtype=torch.int64, device=weight.device)
    values = torch.as_tensor(features[:, FIRST_PAIR + 1 :: 2] * is_active, dtype=weight.dtype, device=weight.device)
    return embedding_bag(indices, weight, per_sample_weights=values / UNIT, mode="sum")


class _CompiledSparse(torch.autograd.Function):
    """On the CPU, several times faster than torch's own. It uses as many threads as torch does."""

    @staticmethod
    def forward(context: Any, features: Array, weight: torch.Tensor, are_narrow: bool) -> torch.Tensor:
        context.features, context.rows = features, (len(weight), are_narrow, torch.get_num_threads())
        return torch.from_numpy(compiled_layers.sparse(features, weight.detach().numpy(), *context.rows[1:]))

    @staticmethod
    def backward(context: Any, out_gradient: torch.Tensor) -> tuple[None, torch.Tensor, None]:
        gradient = compiled_layers.sparse_gradient(context.features, out_gradient.contiguous().numpy(), *context.rows)
        return None, torch.from_numpy(gradient), None


class _CompiledGate(torch.autograd.Function):
    """One pass over the units each way, where torch makes several."""

    @staticmethod
    def forward(context: Any, inputs: torch.Tensor) -> torch.Tensor:
        context.inputs = inputs.detach().numpy()
        return torch.from_numpy(compiled_layers.gate(context.inputs, torch.get_num_threads()))

    @staticmethod
    def backward(context: Any, out_gradient: torch.Tensor) -> torch.Tensor:
        given, threads = out_gradient.contiguous().numpy(), torch.get_num_threads()
        return torch.from_numpy(compiled_layers.gate_gradient(context.inputs, given, threads))
