"""Any optimizer of `torch.optim`, with a state that a checkpoint can hold."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from agents.network.modules.design import to_host
from agents.training.settings import Settings
from gnak_env.engine import Array


class Optimizer:
    """`groups` have named "params", a "share" of the learning rate, a "decay", and may have a "damping"."""

    def __init__(self, settings: Settings, groups: list[dict[str, Any]]) -> None:
        self._settings, self._groups = settings, groups
        self.forget()

    def forget(self) -> None:
        """Begin with no state. Muon takes only matrices, and is meant to leave all other parameters to Adam."""
        name, arguments = self._settings.optimizer, self._settings.optimizer_args
        by_kind: dict[str, list[dict[str, Any]]] = {}
        for group in self._groups:
            kinds = {
                key: "Adam" if name == "Muon" and each.ndim != 2 else name for key, each in group["params"].items()
            }
            for kind in dict.fromkeys(kinds.values()):
                named = {key: each for key, each in group["params"].items() if kinds[key] == kind}
                by_kind.setdefault(kind, []).append(group | {"params": [*named.values()], "names": [*named]})
        self._parts = [self._make(kind, groups, arguments if kind == name else {}) for kind, groups in by_kind.items()]
        self.param_groups = [group for optimizer in self._parts for group in optimizer.param_groups]

    def _make(self, kind: str, groups: list[dict[str, Any]], arguments: Mapping[str, Any]) -> Any:
        make = getattr(torch.optim, kind)
        if "Adam" in kind and "eps" not in arguments:
            groups = [group | ({"eps": group["damping"]} if "damping" in group else {}) for group in groups]
        fused = {"fused": True} if kind in ("Adam", "AdamW") and "foreach" not in arguments else {}
        keywords = {name: tuple(value) if isinstance(value, list) else value for name, value in arguments.items()}
        try:
            return make(groups, lr=self._settings.learning_rate, **fused | keywords)
        except (TypeError, ValueError, RuntimeError, AssertionError, IndexError) as error:
            raise ValueError(f"the optimizer {kind} refuses optimizer_args = {arguments}: {error}") from None

    def zero_grad(self) -> None:
        for optimizer in self._parts:
            optimizer.zero_grad()

    def step(self) -> None:
        for group in self.param_groups if self._settings.optimizer == "SparseAdam" else ():
            for tensor in (each for each in group["params"] if each.grad is not None):
                tensor.grad = tensor.grad.to_sparse()
        for optimizer in self._parts:
            optimizer.step()

    def state(self) -> dict[str, Array]:
        """By the name of the parameter and of its entry."""
        return {
            f"{name}/{key}": to_host({key: torch.as_tensor(value)})[key]
            for optimizer in self._parts
            for name, tensor in _named_tensors(optimizer)
            for key, value in optimizer.state.get(tensor, {}).items()
            if value is not None
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        by_name: dict[str, dict[str, Array]] = {}
        for entry, value in state.items():
            name, _, key = entry.rpartition("/")
            by_name.setdefault(name, {})[key] = value
        for optimizer in self._parts:
            moments = {
                index: {key: _as_it_was(tensor, value) for key, value in by_name.get(name, {}).items()}
                for index, (name, tensor) in enumerate(_named_tensors(optimizer))
            }
            optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
        self.param_groups = [group for optimizer in self._parts for group in optimizer.param_groups]


def _named_tensors(optimizer: Any) -> list[tuple[str, torch.Tensor]]:
    return [pair for group in optimizer.param_groups for pair in zip(group["names"], group["params"], strict=True)]


def _as_it_was(weight: torch.Tensor, saved: Array) -> torch.Tensor | int:
    """A fused optimizer walks through a weight and its moments in the order of their memory."""
    if saved.dtype == np.int64 and not saved.ndim:
        return int(saved)
    tensor = torch.tensor(saved)
    return torch.empty_like(weight).copy_(tensor) if tensor.shape == weight.shape and saved.ndim else tensor
