"""What the loop asks of an algorithm. To add one, subclass `Algorithm`, and name it in loop.py and defaults.py."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import torch

from agents.network.design import Weights
from agents.policies.network import NetworkPolicy
from agents.training.experience import Batch
from agents.training.learner import POLICY
from agents.training.settings import Settings
from agents.training.trainable import Outputs, Trainable
from gnak_env import GameBatch
from gnak_env.engine import Array
from gnak_env.results import Turns

Notes: TypeAlias = dict[str, Array]
"""Arrays with a row for each choice."""
Networks: TypeAlias = Mapping[str, NetworkPolicy]


class Choices(NamedTuple):
    """Those that the network makes in one step of a block. Forced turns are no choices."""

    batch: GameBatch  # before the step
    games: Array  # [choices]: where in the batch each is made
    in_self_play: Array  # [choices]: whether the network has all four seats there
    turns: Turns
    firsts: Array  # [choices]: the first of its turns
    inputs: Array  # [turns, width]
    logits: Array  # [turns]
    chosen: Array  # [choices]: the turn that is played
    keeps_ends: Array  # [choices]: as `list_choices` took it


class Rollout(NamedTuple):
    """All the choices of a block, in the order of their steps."""

    players: Array  # [choices]: whose it was, as an index into the flat `outcomes`
    outcomes: Array  # [games, seat]: 1 for a win, 0 for a loss, a half if it was cut off, and NaN if it goes on
    ends_hand: Array  # [choices]: see between_hands.py
    notes: Notes


class Algorithm(ABC):
    """`note` and `targets` run where the games are played, which may be on Ray, and `loss` where the networks learn."""

    learns_as_it_plays = False
    """Whether the policy's network learns in `eval` mode, so that its logits are those that played."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def networks(self, start: NetworkPolicy) -> dict[str, NetworkPolicy]:
        """Those that it trains, by name, with their first weights."""
        return {POLICY: start}

    def acting(self, average: Weights, latest: Callable[[], Weights]) -> Weights:
        """The weights that play the next roll-out."""
        return average

    @abstractmethod
    def note(self, choices: Choices, networks: Networks, generator: np.random.Generator) -> tuple[Array, Notes]:
        """The turns whose inputs `loss` needs, in order and with the chosen ones, and what `targets` needs."""

    @abstractmethod
    def targets(self, rollout: Rollout, networks: Networks) -> Notes:
        """What `loss` needs. It has the "returns", NaN where there is nothing to learn, and the "values" foreseen."""

    @abstractmethod
    def loss(self, outputs: Outputs, batch: Batch, networks: Mapping[str, Trainable]) -> torch.Tensor:
        """`outputs` are those of the policy's network, for the batch's inputs."""
