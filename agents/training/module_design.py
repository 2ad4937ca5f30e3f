"""A user's `torch.nn.Module` as a network: it takes afterstates as float observations, and gives a logit for each."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from agents.network.design import check_shapes
from agents.network.files import Stored
from agents.network.layers import Weights
from agents.policies.user_code import NamedCode
from gnak_env import GameBatch, Rules, afterstates
from gnak_env.checks import shown
from gnak_env.engine import Array
from gnak_env.engine.layout import observation_size
from gnak_env.results import views_of


class ModuleDesign:
    def __init__(self, make: Any, named: NamedCode, rules: Rules, seed: int = 0) -> None:
        self._name, self._width = named.spec.removesuffix(f"@{named.argument}"), observation_size(rules)
        if not (isinstance(make, type) and issubclass(make, torch.nn.Module)):
            raise ValueError(f"the network {self._name} must be a subclass of torch.nn.Module, not {shown(make)}")
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.default_generator.manual_seed(seed)
            try:
                self._template = make().eval()
            except Exception as error:
                raise named.failure(error) from error
            self.run(
                self._template, afterstates(GameBatch(3, rules=rules).observations).observations
            )  # sizes lazy layers
        if not any(parameter.requires_grad for parameter in self._template.parameters()):
            raise ValueError(f"the network {self._name} has no parameter to train")

    @classmethod
    def loader(cls, make: Any, named: NamedCode) -> Callable[[Stored], "ModuleDesign"]:
        """For `load_network`."""

        def design_of(stored: Stored) -> ModuleDesign:
            if "module" not in stored.network:
                raise ValueError(f"it has a built-in network, so name it alone, as {named.argument}")
            design = cls(make, named, stored.rules)
            design.check_weights(stored.tensors)
            return design

        return design_of

    def check_weights(self, weights: Weights) -> None:
        check_shapes(weights, weights_of(self._template), self._name)

    def header(self) -> dict[str, Any]:
        return {"architecture": "module", "features": ["observation"], "module": self._name}

    def initial_weights(self, seed: int) -> Weights:
        """The module was seeded when it was made."""
        return weights_of(self._template)

    def describe(self, afterstates: Array) -> Array:
        return views_of(afterstates, self._width)

    def lengths(self, inputs: Array) -> Array:
        return np.full(len(inputs), self._width)

    def module(self, weights: Weights) -> torch.nn.Module:
        module: torch.nn.Module = copy.deepcopy(self._template)  # making one would draw on torch's global generator
        module.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})
        return module

    def scorer(self, weights: Weights) -> Callable[[Array, Array], Array]:
        module = self.module(weights)

        def score(observations: Array, rows: Array) -> Array:
            with torch.no_grad():
                return self.run(module, observations).numpy()

        return score

    def run(self, module: torch.nn.Module, observations: Array, device: Any = "cpu") -> torch.Tensor:
        try:
            logits = module(torch.from_numpy(observations).to(device).float())
        except Exception as error:
            raise ValueError(
                f"the network {self._name} raised {type(error).__name__} on observations of the shape "
                f"{observations.shape}: {error}"
            ) from error
        count = len(observations)
        if not isinstance(logits, torch.Tensor) or logits.shape not in ((count,), (count, 1)):
            found = f"the shape {tuple(logits.shape)}" if isinstance(logits, torch.Tensor) else shown(logits)
            raise ValueError(f"the network {self._name} must give one logit for each of {count} rows, not {found}")
        return logits.reshape(count).float()


def weights_of(module: torch.nn.Module) -> Weights:
    return {name: np.array(tensor.detach().cpu().numpy(), order="C") for name, tensor in module.state_dict().items()}
