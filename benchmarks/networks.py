"""The networks that benchmarks/device.py trains."""

import torch
from torch import nn


class Free(nn.Module):
    """It costs next to nothing, so that a run shows what all else costs. It favours the lead, so its games end."""

    signs: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))
        self.register_buffer("signs", torch.tensor([1.0, -1, 1, -1]).repeat_interleave(4) / 128)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return observations[:, :16] @ self.signs * self.scale


class Large(Free):
    """1.6 million parameters."""

    def __init__(self) -> None:
        super().__init__()
        hidden = [layer for inputs in (233, 692, 692, 692) for layer in (nn.Linear(inputs, 692), nn.ReLU())]
        self.layers = nn.Sequential(*hidden, nn.Linear(692, 1))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations / 16)[:, 0] / 16 + super().forward(observations)
