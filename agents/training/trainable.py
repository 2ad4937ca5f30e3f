"""A network as the trainer sees it: its weights in torch, its outputs for a batch, and the design that plays."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.encoding.lists import UNIT
from agents.network.design import Design
from agents.network.gated.design import FeatureDesign
from agents.network.gated.layers import NUM_OUTPUTS, SCORE, VALUE, depth_of
from agents.network.inputs import numbers_and_values
from agents.network.modules import cpu_layers, torch_layers
from agents.network.modules.built_in import FeatureModule
from agents.network.modules.design import NUM_AUXILIARY, ModuleDesign, to_host
from agents.network.modules.device import Device, if_out_of_memory, torch_threads
from agents.network.modules.fingerprints import probe_afterstates
from agents.policies.network import NetworkPolicy
from agents.training.settings import Settings
from gnak_env import Rules
from gnak_env.engine import STATE, Array
from gnak_env.engine.afterstates import recall_afterstates

_USUAL_TURNS = 8  # of a decision


class Outputs(NamedTuple):
    """With a row for each turn."""

    logits: torch.Tensor
    auxiliary: Any = None  # [turns, 8], if the network has such outputs
    log_swings: Any = None  # for `noise_weighting`, if it has that output

    def like(self, array: Array) -> torch.Tensor:
        """The array on the same device."""
        return torch.from_numpy(array).to(self.logits.device)

    def of(self, turns: Array) -> "Outputs":
        if len(turns) == len(self.logits):
            return self
        rows = self.like(turns)
        return Outputs(*(each if each is None else each.index_select(0, rows) for each in self))  # type: ignore[arg-type]


def log_softmax_by(logits: torch.Tensor, decisions: torch.Tensor, count: int) -> torch.Tensor:
    """Over the turns of each decision."""
    zeros = logits.new_zeros(count)
    best = zeros.scatter_reduce(0, decisions, logits.detach(), "amax", include_self=False)
    logits = logits - best.index_select(0, decisions)
    return logits - zeros.index_add(0, decisions, logits.exp()).log().index_select(0, decisions)


class Trainable(torch.nn.Module, ABC):
    design: Any
    acting_design: Design
    """With which the collectors encode and score."""
    may_draw = False
    """Whether learning may draw on torch's global generator, as dropout does."""

    def __init__(self, start: NetworkPolicy, settings: Settings, device: Device) -> None:
        super().__init__()
        self.design = self.acting_design = start.design
        self.rules, self.names, self._settings, self._device = start.rules, [*start.weights], settings, device

    @abstractmethod
    def outputs(self, inputs: Array) -> Outputs:
        """For the rows that the design has encoded."""

    @abstractmethod
    def trained(self) -> dict[str, Any]:
        """Each parameter once."""

    @abstractmethod
    def tensors(self) -> dict[str, Any]:
        """All that training changes, by name. Those that a weights file has are `names`."""

    @abstractmethod
    def parameter_groups(self) -> list[dict[str, Any]]:
        """As `Optimizer` takes them."""

    def compute_as_in_play(self) -> None:
        """`eval` mode, but for what needs `train` mode to learn at all: cuDNN's recurrent layers, and spectral norm."""
        for layer in self.eval().modules():
            if isinstance(layer, torch.nn.RNNBase):
                layer.train().dropout = 0
            elif type(layer).__name__ == "_SpectralNorm":
                layer.train()

    def failing(self, when: str) -> AbstractContextManager[None]:
        """Blames the network for what its code raises."""
        return nullcontext()

    def dry_run(self) -> torch.Tensor:
        """Take the memory and do the compiling that a run needs. Returns a loss that reaches all the outputs."""
        outputs = self.outputs(self._some_inputs(self._settings.batch_size))
        return sum((each.mean() for each in outputs[1:] if each is not None), outputs.logits.mean())

    def _some_inputs(self, count: int) -> Array:
        recall_afterstates(views := probe_afterstates(self.rules), afterstates := np.empty(len(views), STATE))
        return self.design.encode(afterstates).take(range(count), axis=0, mode="wrap")


class TrainableFeatures(Trainable):
    """The module that `as_module` gives. It is fed the design's lists of features, which are the same on any board."""

    def __init__(self, start: NetworkPolicy, settings: Settings, device: Device) -> None:
        super().__init__(start, settings, device)
        self.module, self._last = FeatureModule(self.design, start.weights, Rules()), f"dense{depth_of(self.names) - 1}"
        self.auxiliary = torch.nn.ParameterDict()  # more rows of the last layer, which only a checkpoint keeps
        for kind in ("weight", "bias") if settings.auxiliary_weight and settings.algo != "ppo" else ():
            self.auxiliary[kind] = torch.zeros(NUM_AUXILIARY, *start.weights[f"{self._last}.{kind}"].shape[1:])
        for group in set(settings.hide_features) & set(self.design.features):
            table, rows = self.trained()[self.design.table_of(group)], list(self.design.features_of(group))
            table.data[rows] = 0
            table.register_post_accumulate_grad_hook(lambda tensor, rows=rows: tensor.grad.__setitem__(rows, 0))

    def parameter_groups(self) -> list[dict[str, Any]]:
        settings, tables = self._settings, {*map(self.design.table_of, self.design.features)}
        dense, sparse = (
            {name: each for name, each in self.trained().items() if (name in tables) == is_table}
            for is_table in (False, True)
        )
        return [
            {"params": dense, "share": 1 if settings.algo == "ppo" else settings.dense_rate, "decay": 0},
            {"params": sparse, "share": 1, "decay": settings.weight_decay, "damping": settings.damping},
        ]

    def trained(self) -> dict[str, Any]:
        return self.module.tensors() | {f"auxiliary_{kind}": tensor for kind, tensor in self.auxiliary.items()}

    tensors = trained

    def forward(self, features: Array) -> torch.Tensor:
        weights = self.module.tensors()
        for kind, tensor in self.auxiliary.items():
            weights[f"{self._last}.{kind}"] = torch.cat([weights[f"{self._last}.{kind}"], tensor])
        if not self._device.is_accelerator:
            return self.design.forward(weights, features, cpu_layers)
        numbers, values = map(self._device.upload, numbers_and_values(self.design, features))
        return self.design.forward(weights, self.module.active(numbers.long(), values / UNIT), torch_layers)

    def outputs(self, inputs: Array) -> Outputs:
        outputs = self(inputs)
        return Outputs(outputs[:, SCORE], outputs[:, NUM_OUTPUTS:] if self.auxiliary else None, outputs[:, VALUE])


class TrainableModule(Trainable):
    may_draw = True

    def __init__(self, start: NetworkPolicy, settings: Settings, device: Device, is_on_ray: bool) -> None:
        super().__init__(start, settings, device)
        self.module, self._is_on_ray = self.design.module(start.weights).train(), is_on_ray
        for layer in self.module.modules():
            if isinstance(layer, torch.nn.Embedding | torch.nn.EmbeddingBag):
                layer.sparse = False  # few optimizers take sparse gradients
        self._learning = self.design.on(settings.device, settings.precision, settings.compile, settings.advice_on_games)
        self.acting_design = self.design.on("cpu") if is_on_ray else self._learning  # Ray's workers use their CPUs

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [{"params": self.trained(), "share": 1, "decay": 0}]

    def trained(self) -> dict[str, Any]:
        return {name: tensor for name, tensor in self.module.named_parameters() if tensor.requires_grad}

    def tensors(self) -> dict[str, Any]:
        return self.module.state_dict(keep_vars=True)

    def outputs(self, inputs: Array) -> Outputs:
        return Outputs(*self._learning.run_on(self._device, self.module, inputs))

    def failing(self, when: str) -> AbstractContextManager[None]:
        return self.design.failing(when)

    def dry_run(self) -> torch.Tensor:
        with torch_threads(self._settings.learning_threads):
            loss = super().dry_run()
        if not self._is_on_ray:
            with if_out_of_memory(self._settings.advice_on_games), torch_threads(1):
                inputs = self._some_inputs(_USUAL_TURNS * self._settings.games)
                self._learning.scorer(to_host(self.tensors()))(inputs, np.arange(len(inputs)))
        self._learning.stop_compiling()
        return loss


def trainable(start: NetworkPolicy, settings: Settings, device: Device, is_on_ray: bool = False) -> Trainable:
    if isinstance(start.design, ModuleDesign):
        return TrainableModule(start, settings, device, is_on_ray).to(device.where)
    assert isinstance(start.design, FeatureDesign)
    return TrainableFeatures(start, settings, device).to(device.where)
