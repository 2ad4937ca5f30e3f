"""The layers for training on the CPU: the compiled ones, with their gradients. They take the lists of features."""

from typing import Any

import torch
from torch.nn.functional import linear as dense
from torch.nn.functional import relu

from agents.network.gated import layers as compiled_layers
from gnak_env.engine import Array

__all__ = ["dense", "gate", "relu", "sparse"]


def gate(inputs: torch.Tensor) -> torch.Tensor:
    return _CompiledGate.apply(inputs)


def sparse(features: Array, weight: torch.Tensor, are_narrow: bool = False) -> torch.Tensor:
    return _CompiledSparse.apply(features, weight, are_narrow)


class _CompiledSparse(torch.autograd.Function):
    """Several times faster than torch's own. It uses as many threads as torch does."""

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
