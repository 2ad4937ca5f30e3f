"""A network of your own, on plain afterstates: python train.py --network examples/own_network.py:Net"""

import torch
from torch import nn

from gnak_env import Rules, observation_layout

LAYOUT = observation_layout()  # no rule moves the fields that are read here
PAWNS, CARDS = LAYOUT["pawns"].slice, slice(LAYOUT["hand"].start, LAYOUT["seen"].start)


class Net(nn.Module):
    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.size = rules.track_length + 5  # the store, the track and the lane
        self.places = nn.EmbeddingBag(4 * self.size, 64, mode="sum")  # a vector for each seat and place
        self.cards = nn.Linear(CARDS.stop - CARDS.start, 64)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(64, 1))
        nn.init.normal_(self.places.weight, std=0.02)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        """The logit of the mover's chance of winning. It starts from the lead, so the first games already end."""
        pawns, seats = observations[:, PAWNS], torch.arange(16, device=observations.device) // 4
        lead = (pawns + 20 * (pawns > 0) + 25 * (pawns >= self.size - 4)) @ (1.0 - 2 * (seats % 2))
        hidden = self.places(pawns.long() + self.size * seats) + self.cards(observations[:, CARDS])
        return self.head(hidden)[:, 0] + lead / 128
