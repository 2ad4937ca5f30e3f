"""The built-in networks as torch modules, from the rows of `agents.features` to a logit for each."""

from types import ModuleType
from typing import Any

import torch

from agents.network import torch_layers
from agents.network.dense import Dense
from agents.network.dense_design import DenseDesign
from agents.network.design import FeatureDesign
from agents.network.device import Device
from agents.network.inputs import FeatureLayout, layout_of_design
from agents.network.layers import SCORE, Weights
from gnak_env import Rules


class FeatureModule(torch.nn.Module):
    """An architecture that reads the feature groups. Its parameters have a weights file's names, with _ for a dot."""

    def __init__(self, design: FeatureDesign, weights: Weights, rules: Rules) -> None:
        super().__init__()
        self.design, self.feature_layout = design, layout_of_design(design, rules)
        self._attributes = {name: name.replace(".", "_") for name in sorted(weights)}
        for name, attribute in self._attributes.items():
            self.register_parameter(attribute, torch.nn.Parameter(torch.tensor(weights[name])))

    def tensors(self) -> dict[str, torch.Tensor]:
        """By their names in a weights file."""
        return {name: getattr(self, attribute) for name, attribute in self._attributes.items()}

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        _, numbers, values = self.feature_layout.split(inputs)
        return self.outputs(self.active(numbers, values))[:, SCORE]

    def active(self, numbers: torch.Tensor, values: torch.Tensor) -> torch_layers.Active:
        return torch_layers.Active(numbers, values, self.design.table_size(are_narrow=False))

    def outputs(self, features: Any, layers: ModuleType = torch_layers) -> torch.Tensor:
        """All of them, for the features in the form that these layers take."""
        return self.design.forward(self.tensors(), features, layers)


class DenseModule(Dense):
    """`Dense` without its auxiliary outputs."""

    def __init__(self, design: DenseDesign, weights: Weights) -> None:
        with Device().turn(seed=0):  # which leaves the caller's generator alone
            super().__init__(design.rules, design.width, design.blocks)
        self.feature_layout = FeatureLayout((), design.rules)
        self.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return super().forward(self.feature_layout.split(inputs)[0].float())[0]
