"""The built-in networks as torch modules, from the rows of `agents.features` to a logit for each."""

import torch

from agents.network.dense import Dense
from agents.network.dense_design import DenseDesign
from agents.network.design import Weights
from agents.network.gated.design import FeatureDesign
from agents.network.gated.layers import SCORE
from agents.network.inputs import FeatureLayout, layout_of_design
from agents.network.modules import torch_layers
from agents.network.modules.device import Device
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
        return self.design.forward(self.tensors(), self.active(numbers, values), torch_layers)[:, SCORE]

    def active(self, numbers: torch.Tensor, values: torch.Tensor) -> torch_layers.Active:
        return torch_layers.Active(numbers, values, self.design.table_size(are_narrow=False))


class DenseModule(Dense):
    """`Dense` without its auxiliary outputs."""

    def __init__(self, design: DenseDesign, weights: Weights) -> None:
        with Device().turn(seed=0):  # which leaves the caller's generator alone
            super().__init__(design.rules, design.width, design.blocks)
        self.feature_layout = FeatureLayout((), design.rules)
        self.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:  # type: ignore[override]
        return super().forward(self.feature_layout.split(inputs)[0].float())[0]
