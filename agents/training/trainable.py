"""A network's weights in torch, where they can be trained."""

from typing import Any

import torch

from agents.network.design import Design, FeatureDesign
from agents.network.layers import SCORE, Weights
from agents.training import torch_layers
from agents.training.module_design import ModuleDesign, weights_of
from gnak_env.engine import Array


class TrainableFeatures(torch.nn.Module):
    def __init__(self, design: FeatureDesign, weights: Weights, hide_features: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.design, self._names = design, sorted(weights)
        self.tensors = torch.nn.ParameterList(torch.tensor(weights[name]) for name in self._names)
        if hidden := [
            each for group in hide_features if group in design.features for each in design.features_of(group)
        ]:
            sparse = self.trained()["sparse"]
            sparse.data[hidden] = 0
            sparse.register_post_accumulate_grad_hook(lambda tensor: tensor.grad.__setitem__(hidden, 0))

    def trained(self) -> dict[str, Any]:
        return dict(zip(self._names, self.tensors, strict=True))

    def forward(self, features: Array) -> torch.Tensor:
        return self.design.forward(self.trained(), features, torch_layers)

    def scores(self, features: Array) -> torch.Tensor:
        return self(features)[:, SCORE]

    def weights(self) -> Weights:
        """A copy, which later updates leave alone."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.trained().items()}


class TrainableModule(torch.nn.Module):
    def __init__(self, design: ModuleDesign, weights: Weights) -> None:
        super().__init__()
        self.design, self.module = design, design.module(weights).train()

    def trained(self) -> dict[str, Any]:
        return {name: tensor for name, tensor in self.module.named_parameters() if tensor.requires_grad}

    def scores(self, observations: Array) -> torch.Tensor:
        return self.design.run(self.module, observations, next(self.parameters()).device)

    def weights(self) -> Weights:
        return weights_of(self.module)


def trainable(design: Design, weights: Weights, hide_features: tuple[str, ...]) -> TrainableFeatures | TrainableModule:
    if isinstance(design, ModuleDesign):
        return TrainableModule(design, weights)
    assert isinstance(design, FeatureDesign)
    return TrainableFeatures(design, weights, hide_features)
