"""What our loop shares with Stable-Baselines3's PPO: the networks in torch, their optimizer, and past versions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, Generic, TypeVar

import numpy as np
import torch

from agents.hosting.cluster import Cluster
from agents.network.design import Weights
from agents.network.modules.design import to_host
from agents.network.modules.device import Device, if_out_of_memory
from agents.policies.base import Policy
from agents.policies.network import NetworkPolicy
from agents.training.optimizer import Optimizer
from agents.training.settings import Settings
from agents.training.trainable import trainable
from gnak_env import Starts
from gnak_env.engine import Array
from gnak_env.play.players import as_choices
from gnak_env.play.stopping import StoppablePool

POLICY = "policy"
"""The name of the network that plays."""
POOL_SNAPSHOTS = 32  # in the course of a run; the pool keeps the latest
_FINAL_RATE = 0.01  # of the first learning rate
_LARGEST_SANE_WEIGHT = 1e5  # beyond it, the next sums overflow

Played = TypeVar("Played")
Players = Policy | list[Policy] | None  # of several, each game draws one


class Learner(ABC, Generic[Played]):
    """The run calls `play` and `learn` until the budget is spent, and saves `state` now and then."""

    def __init__(
        self,
        settings: Settings,
        start: NetworkPolicy,
        opponent: Players = None,
        partner: Players = None,
        cluster: Cluster | None = None,
        starts: Starts | None = None,
    ) -> None:
        self.settings, self.opponent, self.partner, self.starts = settings, opponent, partner, starts
        self._start = start.design.on("cpu" if cluster else settings.device), start.details
        others = [each for players in (opponent, partner) if players for each in as_choices(players)]
        # A user's policy may not be safe to call from two threads.
        self._threads = StoppablePool(settings.threads if all(other.is_stateless for other in others) else 1)
        self.workers: Executor = cluster or self._threads
        self.device, first = Device(settings.device), self._first_networks(start)
        self.pool: list[Weights] = []
        self._games: list[dict[str, Array]] = []  # of each block, as they stood when the last iteration ended
        self.counters = {"steps": 0, "iterations": 0, "snapshots": 0}
        with self.device.turn(), if_out_of_memory(f"the network is too large for {settings.device}"):
            self.networks = {
                name: trainable(each, settings, self.device, bool(cluster)) for name, each in first.items()
            }
            self.network = self.networks[POLICY]
            groups = [
                group if name == POLICY else group | {"params": prefixed(name, group["params"])}
                for name, network in self.networks.items()
                for group in network.parameter_groups()
            ]
            self.optimizer = Optimizer(settings, groups)
            self._set_up()

    def _first_networks(self, start: NetworkPolicy) -> dict[str, NetworkPolicy]:
        return {POLICY: start}

    @abstractmethod
    def _set_up(self) -> None:
        """Make what it keeps besides the networks and their optimizer."""

    @abstractmethod
    def play(self, progress: float) -> Played:
        """Wait for an iteration's games. It changes nothing that is saved, so a signal may cut it short."""

    @abstractmethod
    def _learn(self, played: Played) -> tuple[int, dict[str, float]]:
        """Returns the decisions learned from, and figures to log."""

    def learn(self, played: Played, progress: float) -> dict[str, float]:
        """End the iteration, when this share of the budget is spent."""
        if (pool := self.pool_at(progress)) is not self.pool:
            self.pool, self.counters["snapshots"] = pool, self.counters["snapshots"] + 1
        rate, budget_share = max(1 - progress, _FINAL_RATE), progress / max(self.counters["iterations"], 1)
        with self.device.turn():
            for group in self.optimizer.param_groups:
                group["lr"] = group["share"] * self.settings.learning_rate * rate
                # The decay is spread over the budget, so one setting suits any length. The mean rate is a half.
                for tensor in group["params"] if group["decay"] else ():
                    tensor.data *= math.exp(-group["decay"] * 2 * rate * budget_share)
        steps, figures = self._learn(played)
        self.counters["steps"] += steps
        self.counters["iterations"] += 1
        return figures | {"learning_rate": self.settings.learning_rate * rate}

    def pool_at(self, progress: float) -> list[Weights]:
        """With the present weights, if a version is due."""
        is_due = self.settings.pool_share and progress * POOL_SNAPSHOTS >= self.counters["snapshots"] + 1
        return [*self.pool, self.weights()][-self.settings.pool_size :] if is_due else self.pool

    def is_sane(self) -> bool:
        with self.device.turn():
            tensors = [tensor for group in self.optimizer.param_groups for tensor in group["params"] if tensor.numel()]
            return bool(torch.stack([tensor.detach().abs().max() for tensor in tensors]).max() < _LARGEST_SANE_WEIGHT)

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {
            f"{name}/{key}": each for name, network in self.networks.items() for key, each in network.tensors().items()
        }

    def parameter_names(self) -> set[str]:
        """Of `all_weights`, those that are learned."""
        return {name for name, tensor in self._tensors().items() if tensor.requires_grad}

    def all_weights(self) -> Weights:
        """A copy of all the networks', which later updates leave alone. Each name begins with its network's."""
        with self.device.turn():
            return to_host(self._tensors())

    def load_weights(self, weights: Weights) -> None:
        tensors = self._tensors()
        for name, weight in weights.items():
            tensors[name].detach().copy_(torch.tensor(weight))

    def weights_of(self, network: str, all_weights: Weights) -> Weights:
        """Those that play."""
        return {name: all_weights[f"{network}/{name}"] for name in self.networks[network].names}

    def weights(self) -> Weights:
        return self.weights_of(POLICY, self.all_weights())

    def policy(self, weights: Weights | None = None) -> NetworkPolicy:
        """A frozen copy of the network, or one with earlier weights."""
        design, details = self._start
        policy = NetworkPolicy(weights or self.weights(), self.settings.rules, design, self.settings.algo)
        policy.details = details
        return policy

    def result(self) -> NetworkPolicy:
        """What the run has to show."""
        return self.policy()

    def generator(self, *purpose: int) -> np.random.Generator:
        """Random numbers that depend only on the seed and the purpose, so that a resumed run draws the same."""
        return np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=purpose))

    def state(self) -> dict[str, Array]:
        """All that `restore` needs besides the policy's weights and the counters."""
        own = {f"{POLICY}/{name}" for name in self.network.names}
        with self.device.turn():
            state = prefixed("optimizer", self.optimizer.state())
            state |= prefixed(
                "more", to_host({name: each for name, each in self._tensors().items() if name not in own})
            )
        for index, weights in enumerate(self.pool):
            state |= prefixed(f"pool{index}", weights)
        for block, games in enumerate(self._games):
            state |= prefixed(f"games{block}", games)
        return state

    def restore(self, state: Mapping[str, Array], counters: Mapping[str, int]) -> None:
        self.counters = dict(counters)
        self.pool = [weights for index in range(self.settings.pool_size) if (weights := part(f"pool{index}", state))]
        self._games = [games for block in range(self.settings.blocks) if (games := part(f"games{block}", state))]
        self.load_weights(part("more", state))
        self.optimizer.restore(part("optimizer", state))

    def settle(self) -> None:
        """Wait until no game is under way."""

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
