"""A network's weights in torch, where they can be trained."""

from typing import Any

import torch

from agents.features.lists import UNIT
from agents.network.design import Design, FeatureDesign
from agents.network.inputs import numbers_and_values
from agents.network.layers import SCORE, Weights
from agents.network.module_design import ModuleDesign, to_host
from agents.network.modules import FeatureModule
from agents.training import cpu_layers
from agents.training.settings import Settings
from gnak_env import Rules
from gnak_env.engine import Array


class TrainableFeatures(torch.nn.Module):
    """The module that `as_module` gives. It is fed the design's lists of features, which are the same on any board."""

    def __init__(self, design: FeatureDesign, weights: Weights, hide_features: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.design, self.module = design, FeatureModule(design, weights, Rules())
        for group in set(hide_features) & set(design.features):
            table, rows = self.trained()[design.table_of(group)], list(design.features_of(group))
            table.data[rows] = 0
            table.register_post_accumulate_grad_hook(lambda tensor, rows=rows: tensor.grad.__setitem__(rows, 0))

    def parameter_groups(self, settings: Settings) -> list[dict[str, Any]]:
        """For the optimizer. Each has a share of the learning rate."""
        dense = [tensor for name, tensor in self.trained().items() if name.startswith("dense")]
        tables = [tensor for name, tensor in self.trained().items() if not name.startswith("dense")]
        return [
            {"params": dense, "share": settings.dense_rate if settings.algo == "td" else 1, "decay": 0},
            {"params": tables, "share": 1, "decay": settings.weight_decay, "eps": settings.damping},
        ]

    def trained(self) -> dict[str, Any]:
        return self.module.tensors()

    def forward(self, features: Array) -> torch.Tensor:
        where = next(self.parameters()).device
        if where.type == "cpu":
            return self.module.outputs(features, cpu_layers)
        numbers, values = (torch.from_numpy(each).to(where) for each in numbers_and_values(self.design, features))
        return self.module.outputs(self.module.active(numbers.long(), values / UNIT))

    def scores(self, features: Array) -> torch.Tensor:
        return self(features)[:, SCORE]

    def weights(self) -> Weights:
        """A copy, which later updates leave alone."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.trained().items()}


class TrainableModule(torch.nn.Module):
    def __init__(self, design: ModuleDesign, weights: Weights) -> None:
        super().__init__()
        self.design, self.module = design, design.module(weights).train()
        for layer in self.module.modules():
            if isinstance(layer, torch.nn.Embedding | torch.nn.EmbeddingBag):
                layer.sparse = False  # Adam takes no sparse gradients

    def trained(self) -> dict[str, Any]:
        return {name: tensor for name, tensor in self.module.named_parameters() if tensor.requires_grad}

    def parameter_groups(self, settings: Settings) -> list[dict[str, Any]]:
        return [{"params": list(self.trained().values()), "share": 1, "decay": 0}]

    def scores(self, inputs: Array) -> torch.Tensor:
        return self.design.run(self.module, torch.from_numpy(inputs).to(next(self.parameters()).device))[0]

    def weights(self) -> Weights:
        return to_host(self.module.state_dict())


def trainable(design: Design, weights: Weights, hide_features: tuple[str, ...]) -> TrainableFeatures | TrainableModule:
    if isinstance(design, ModuleDesign):
        return TrainableModule(design, weights)
    assert isinstance(design, FeatureDesign)
    return TrainableFeatures(design, weights, hide_features)
