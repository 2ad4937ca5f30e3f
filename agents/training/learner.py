"""What the algorithms share: the network in torch, its optimiser, and the pool of past versions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Generic, TypeVar

import numpy as np
import torch

from agents.hosting.cluster import Cluster
from agents.network.device import Device, if_out_of_memory
from agents.network.layers import Weights
from agents.network.module_design import ModuleDesign, to_host
from agents.policies.base import Policy
from agents.policies.network import NetworkPolicy
from agents.training.settings import Settings
from agents.training.trainable import trainable
from gnak_env import Starts
from gnak_env.engine import Array
from gnak_env.play.players import as_choices
from gnak_env.play.stopping import StoppablePool

POOL_SNAPSHOTS = 32  # in the course of a run; the pool keeps the latest
WARM_UP_ITERATIONS = 40
"""A new network loses every game to a strong opponent, which teaches nothing. So at first it also plays itself."""
_FINAL_RATE = 0.01  # of the first learning rate
_LARGEST_SANE_WEIGHT = 1e5  # beyond it, the next sums overflow

Played = TypeVar("Played")
Players = Policy | list[Policy] | None  # of several, each game draws one


class Learner(ABC, Generic[Played]):
    """An algorithm. The run calls `play` and `learn` until the budget is spent, and saves `state` now and then."""

    def __init__(
        self,
        settings: Settings,
        start: NetworkPolicy,
        opponent: Players = None,
        partner: Players = None,
        cluster: Cluster | None = None,
        starts: Starts | None = None,
    ) -> None:
        self.starts, self._details = starts, start.details
        self.settings, self.design, self.opponent, self.partner = settings, start.design, opponent, partner
        others = [each for players in (opponent, partner) if players for each in as_choices(players)]
        # A user's policy may not be safe to call from two threads.
        self._threads = StoppablePool(settings.threads if all(other.is_stateless for other in others) else 1)
        self.workers: Executor = cluster or self._threads
        draws_in_play = False
        if isinstance(self.design, ModuleDesign):
            draws_in_play = self.design.draws_in_play
            self.design = self.design.on("cpu" if cluster else settings.device)  # Ray's workers use their CPUs
        self.device = Device(settings.device, settings.precision, is_exclusive=draws_in_play)
        self.pool: list[Weights] = []
        self.counters = {"steps": 0, "iterations": 0, "snapshots": 0}
        with self.device.turn(), if_out_of_memory(f"the network is too large for {settings.device}"):
            self.network = trainable(start.design, start.weights, settings.hide_features).to(self.device.where)
            groups = self.network.parameter_groups(settings)
            self.optimizer = torch.optim.Adam(groups, settings.learning_rate, fused=True)
            self._set_up()

    @abstractmethod
    def _set_up(self) -> None:
        """Make what the algorithm keeps besides the network and its optimizer."""

    @abstractmethod
    def play(self) -> Played:
        """Wait for an iteration's games. It changes nothing that is saved, so a signal may cut it short."""

    @abstractmethod
    def _learn(self, played: Played) -> tuple[int, dict[str, float]]:
        """Returns the decisions learned from, and figures to log."""

    def learn(self, played: Played, progress: float) -> dict[str, float]:
        """End the iteration, when this share of the budget is spent."""
        rate, budget_share = max(1 - progress, _FINAL_RATE), progress / max(self.counters["iterations"], 1)
        for group in self.optimizer.param_groups:
            group["lr"] = group["share"] * self.settings.learning_rate * rate
            # The decay is spread over the budget, so one setting suits a run of any length. The mean rate is a half.
            for tensor in group["params"] if group["decay"] else ():
                tensor.data *= math.exp(-group["decay"] * 2 * rate * budget_share)
        if self.settings.pool_share and progress * POOL_SNAPSHOTS >= self.counters["snapshots"] + 1:
            self.pool = [*self.pool, self.weights()][-self.settings.pool_size :]
            self.counters["snapshots"] += 1
        steps, figures = self._learn(played)
        self.counters["steps"] += steps
        self.counters["iterations"] += 1
        return figures | {"learning_rate": self.settings.learning_rate * rate}

    def is_sane(self) -> bool:
        with self.device.turn():
            tensors = self.network.trained().values()
            largest = torch.stack([tensor.detach().abs().max() for tensor in tensors if tensor.numel()])
            return bool(largest.max() < _LARGEST_SANE_WEIGHT)

    def weights(self) -> Weights:
        """A copy of the network's, which later updates leave alone."""
        with self.device.turn():
            return self.network.weights()

    def policy(self, weights: Weights | None = None) -> NetworkPolicy:
        """A frozen copy of the network, or one with earlier weights."""
        policy = NetworkPolicy(weights or self.weights(), self.settings.rules, self.design, self.settings.algo)
        policy.details = self._details
        return policy

    def result(self) -> NetworkPolicy:
        """What the run has to show."""
        return self.policy()

    def generator(self, *purpose: int) -> np.random.Generator:
        """Random numbers that depend only on the seed and the purpose, so that a resumed run draws the same."""
        return np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=purpose))

    def ema_rate(self) -> float:
        """The new weights' share in their EMA, which spans the share `averaging` of the run so far."""
        return 1 / max(self.settings.averaging * self.counters["iterations"], 1)

    def is_warming_up(self, iteration: int, block: int) -> bool:
        return bool(block % 2 and self.opponent and self.settings.init is None and iteration < WARM_UP_ITERATIONS)

    def draw_opponent(self, generator: np.random.Generator) -> Players:
        """The fixed opponent, now and then a past version, or else None for the present network."""
        if (
            self.opponent is None
            and self.partner is None
            and self.pool
            and generator.random() < self.settings.pool_share
        ):
            return self.policy(self.pool[generator.integers(len(self.pool))])
        return self.opponent

    def state(self) -> dict[str, Array]:
        """All that `restore` needs besides the weights and the counters."""
        state: dict[str, Array] = {}
        for name, tensor in self.network.trained().items():
            state |= prefixed(f"optimizer/{name}", to_host(self.optimizer.state.get(tensor, {})))
        for index, weights in enumerate(self.pool):
            state |= prefixed(f"pool{index}", weights)
        return state

    def restore(self, state: Mapping[str, Array], counters: Mapping[str, int]) -> None:
        self.counters = dict(counters)
        self.pool = [weights for index in range(self.settings.pool_size) if (weights := part(f"pool{index}", state))]
        names = {tensor: name for name, tensor in self.network.trained().items()}
        in_order = [tensor for group in self.optimizer.param_groups for tensor in group["params"]]
        moments = {
            index: {
                key: _laid_out_as(tensor, value) for key, value in part(f"optimizer/{names[tensor]}", state).items()
            }
            for index, tensor in enumerate(in_order)
        }
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def _laid_out_as(weight: torch.Tensor, saved: Array) -> torch.Tensor:
    """The fused optimiser walks through a weight and its moments in the order of their memory."""
    tensor = torch.tensor(saved)
    return torch.empty_like(weight).copy_(tensor) if tensor.shape == weight.shape else tensor


def minibatches(order: Array, size: int) -> list[Array]:
    """Nearly equal parts of about that size. None has a single row, which cannot be normalised."""
    return np.array_split(order, max(min(-(-len(order) // size), len(order) // 2), 1))


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
