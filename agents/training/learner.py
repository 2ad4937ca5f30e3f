"""What the algorithms share: the network in torch, its optimiser, and the pool of past versions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor

import numpy as np
import torch

from agents.cluster import Cluster
from agents.policies.base import Policy
from agents.policies.network.inputs import GROUPS
from agents.policies.network.layers import aligned_copy
from agents.policies.network.model import Weights, forward
from agents.policies.network.policy import NetworkPolicy
from agents.training import torch_layers
from agents.training.settings import Settings
from gnak_env.engine import Array

POOL_SNAPSHOTS = 32  # in the course of a run; the pool keeps the latest
_FINAL_RATE = 0.01  # of the first learning rate


class Network(torch.nn.Module):
    """`model.forward` with weights that torch can train."""

    def __init__(self, weights: Weights, hide_features: tuple[str, ...] = ()) -> None:
        super().__init__()
        self.names = sorted(weights)
        self.tensors = torch.nn.ParameterList(torch.tensor(weights[name]) for name in self.names)
        if hide_features:
            hidden = [feature for group in hide_features for feature in GROUPS[group]]
            sparse = self.tensors[self.names.index("sparse")]
            sparse.data[hidden] = 0
            sparse.register_post_accumulate_grad_hook(lambda tensor: tensor.grad.__setitem__(hidden, 0))

    def forward(self, features: Array) -> torch.Tensor:
        return forward(dict(zip(self.names, self.tensors, strict=True)), features, torch_layers)

    def weights(self) -> Weights:
        """A copy, which later updates leave alone."""
        tensors = zip(self.names, self.tensors, strict=True)
        return {name: aligned_copy(tensor.detach().cpu().numpy()) for name, tensor in tensors}


class Learner(ABC):
    """An algorithm. The run calls `improve` until the budget is spent, and saves `state` now and then."""

    def __init__(
        self, settings: Settings, weights: Weights, opponent: Policy | None, cluster: Cluster | None = None
    ) -> None:
        self.settings, self.opponent = settings, opponent
        # A user's opponent may not be safe to call from two threads.
        self._threads = ThreadPoolExecutor(1 if opponent and not opponent.is_stateless else settings.threads)
        self.workers: Executor = cluster or self._threads
        self.network = Network(weights, settings.hide_features).to(settings.device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), settings.learning_rate, fused=True)
        self.pool: list[Weights] = []
        self.counters = {"steps": 0, "iterations": 0, "snapshots": 0}

    @abstractmethod
    def _iterate(self) -> tuple[int, dict[str, float]]:
        """Play and learn once. Returns the decisions learned from, and figures to log."""

    def improve(self, progress: float) -> dict[str, float]:
        """One iteration, when this share of the budget is spent."""
        for group in self.optimizer.param_groups:
            group["lr"] = self.settings.learning_rate * max(1 - progress, _FINAL_RATE)
        if self.settings.pool_share and progress * POOL_SNAPSHOTS >= self.counters["snapshots"] + 1:
            self.pool = [*self.pool, self.network.weights()][-self.settings.pool_size :]
            self.counters["snapshots"] += 1
        steps, figures = self._iterate()
        self.counters["steps"] += steps
        self.counters["iterations"] += 1
        return figures

    def generator(self, *purpose: int) -> np.random.Generator:
        """Random numbers that depend only on the seed and the purpose, so that a resumed run draws the same."""
        return np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=purpose))

    def draw_opponent(self, generator: np.random.Generator) -> Policy | None:
        """The fixed opponent, now and then a past version, or else None for the present network."""
        if self.opponent is None and self.pool and generator.random() < self.settings.pool_share:
            return NetworkPolicy(self.pool[generator.integers(len(self.pool))], self.settings.rules)
        return self.opponent

    def state(self) -> dict[str, Array]:
        """All that `restore` needs besides the weights and the counters."""
        state = {}
        for name, tensor in zip(self.network.names, self.network.tensors, strict=True):
            for key, value in self.optimizer.state.get(tensor, {}).items():
                state[f"optimizer/{name}/{key}"] = value.cpu().numpy()
        for index, weights in enumerate(self.pool):
            state |= prefixed(f"pool{index}", weights)
        return state

    def restore(self, state: Mapping[str, Array], counters: Mapping[str, int]) -> None:
        self.counters = dict(counters)
        self.pool = [weights for index in range(self.settings.pool_size) if (weights := part(f"pool{index}", state))]
        moments = {
            index: {key: torch.tensor(value) for key, value in part(f"optimizer/{name}", state).items()}
            for index, name in enumerate(self.network.names)
        }
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
