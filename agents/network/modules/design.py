"""A `torch.nn.Module` as a network: it takes a row of floats for each afterstate, and gives a logit for each."""

import copy
import inspect
import json
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import torch

from agents.console.shell import command_line
from agents.network.dense import Dense
from agents.network.dense_design import DENSE
from agents.network.design import Weights, check_shapes
from agents.network.files import Stored
from agents.network.inputs import OBSERVATION, FeatureLayout, compact_rows, header_of, scale_values, stored_layout
from agents.network.modules.device import Device, if_out_of_memory, is_out_of_memory
from agents.network.modules.fingerprints import has_same_files, probe_afterstates
from agents.storage.runs import fact_of
from gnak_env import Rules
from gnak_env.checks import shown
from gnak_env.engine import Array
from gnak_env.engine.layout import observation_size
from gnak_env.results import views_of

NUM_AUXILIARY = 8
_ROUNDING = 2e-3  # in logits, between one machine and another
_ROWS_TO_SCORE = 2**12  # at once on the CPU, so that they stay in its cache
_ROWS_IN_A_PASS = 2**15  # on an accelerator, since fused attention takes at most 65,535


def _call(module: torch.nn.Module, inputs: torch.Tensor) -> Any:
    return module(inputs)


class ModuleDesign:
    """`header` is what a weights file says of the network. Its "arguments" go to the constructor."""

    device = "cpu"
    """Where it scores."""
    _precision, _advice = "float32", "play fewer games at once, with batch_size"
    _call: Any = staticmethod(_call)
    _uncompiled: Any = None
    layout = FeatureLayout((), Rules())
    """The feature groups that its module asks for."""

    def __init__(self, make: Any, header: Mapping[str, Any], rules: Rules, seed: int = 0) -> None:
        self._header, self._rules, self._width = {"features": [OBSERVATION], **header}, rules, observation_size(rules)
        self.name = header.get("module", header["architecture"])
        self.is_stateless = "module" not in header  # a user's module may keep anything
        if not (isinstance(make, type) and issubclass(make, torch.nn.Module)):
            raise ValueError(f"the network {self.name} must be a subclass of torch.nn.Module, not {shown(make)}")
        arguments = header.get("arguments", {})
        takes_rules = "rules" in inspect.signature(make).parameters and "rules" not in arguments
        with Device().turn(seed), torch.no_grad(), if_out_of_memory(f"the network {self.name} is too large"):
            with self.failing(f"when it was made with network_args = {arguments}"):
                self._template = make(**copy.deepcopy(arguments), **({"rules": rules} if takes_rules else {}))
                self._template = self._template.cpu().eval()
            self._header |= self._features_asked_for()
            self.layout = stored_layout(self._header, rules)
            sample = torch.from_numpy(compact_rows(self.layout, probe_afterstates(rules)[::20].copy()))
            self.run(self._template, sample)  # which sizes lazy layers
            before = torch.get_rng_state()
            self.run(self._template, sample)
            self.draws_in_play = not torch.equal(before, torch.get_rng_state())
            """Whether it draws random numbers even in `eval` mode."""
        if not any(parameter.requires_grad for parameter in self._template.parameters()):
            raise ValueError(f"the network {self.name} has no parameter to train")
        with self.failing("when its state_dict was turned into arrays, which a run stores"):
            self.initial_weights(seed)
        with self.failing("when it was copied, as each actor needs"):
            self.module()

    def _features_asked_for(self) -> dict[str, Any]:
        """As the header says them. Stored weights keep the version of the features that they had."""
        layout = getattr(self._template, "feature_layout", None)
        if isinstance(layout, str | list | tuple):
            raise ValueError(f"the feature_layout of the network {self.name} must be agents.feature_layout({layout!r})")
        if not isinstance(layout, FeatureLayout):
            layout = FeatureLayout((), self._rules)
        if observation_size(layout.rules) != self._width:
            raise ValueError(
                f"the feature_layout of the network {self.name} is for other rules: give its constructor a parameter "
                "rules, and pass that to agents.feature_layout"
            )
        return header_of(layout) | {name: self._header[name] for name in {"features_version"} & self._header.keys()}

    @classmethod
    def of(cls, stored: Stored, make: Any, name: str, run: Path, files: Collection[str]) -> "ModuleDesign":
        """Raises ValueError unless this is the code that the weights were trained with."""
        if "module" not in stored.network:
            raise ValueError(f"it has a built-in network, so name it alone, as {run}")
        design = cls(make, stored.network | {"module": name}, stored.rules, fact_of(run, "settings", "seed") or 0)
        check_shapes(stored.tensors, design.initial_weights(0), name)
        recorded = stored.network.get("files", fact_of(run, "origin", "network") or ())
        if (files and not has_same_files(recorded, files)) or not design.fits_probe(stored.network, stored.tensors):
            rules = ["--rules", json.dumps(asdict(stored.rules))] if stored.rules != Rules() else []
            command = command_line(["gnak", "train", "--network", name, "--init", str(run), "--steps", "0", *rules])
            raise ValueError(
                f"the code of {name} has changed since it was trained. Restore it, or, if the change is meant, "
                f"make a new run of these weights and this code: {command}"
            )
        return design

    def check_features_of(self, stored: Stored) -> None:
        """Refuse weights that would fit it by their shapes, and yet be for other features."""
        old = stored_layout(stored.network, stored.rules)
        if old.size == self.layout.size and old.groups != self.layout.groups:
            raise ValueError(
                f"it has the feature groups {[*old.groups]}, in that order, "
                f"and the network {self.name} asks for {[*self.layout.groups]}"
            )

    def on(self, device: str, precision: str = "float32", compiles: bool = False, advice: str = "") -> "ModuleDesign":
        """`advice` is for when the memory runs out."""
        moved = copy.copy(self)
        moved.device, moved._precision, moved._advice = device, precision, advice or self._advice
        if compiles:  # torch keeps only a few variants of one function's code, so each run has its own
            moved._uncompiled = FunctionType(_call.__code__.replace(), globals())
            moved._call = torch.compile(moved._uncompiled, dynamic=True)
        return moved

    def stop_compiling(self) -> None:
        """On the CPU, where other threads will run the network. Torch cannot compile beside them."""
        if self._uncompiled and self.device == "cpu":
            self._call = torch._dynamo.run(self._uncompiled)

    def under(self, rules: Rules, seed: int) -> "ModuleDesign":
        """`dense` for these rules, at this size if it is `dense`. A user's class may not read what the rules add."""
        return ModuleDesign(Dense, {"architecture": DENSE} if "module" in self._header else self._header, rules, seed)

    def header(self, weights: Weights) -> dict[str, Any]:
        """Of a user's network it holds some logits too, which show a change that no file of its own does."""
        has_probe = "module" in self._header and not self.draws_in_play
        return self._header | ({"probe": self._probe(weights).round(4).tolist()} if has_probe else {})

    def fits_probe(self, header: Mapping[str, Any], weights: Weights) -> bool:
        if stored_layout(header, self._rules) != self.layout:
            return False
        return "probe" not in header or np.allclose(self._probe(weights), header["probe"], _ROUNDING, _ROUNDING)

    def _probe(self, weights: Weights, rows: Any = slice(None)) -> Array:
        with torch.no_grad():
            inputs = torch.from_numpy(compact_rows(self.layout, probe_afterstates(self._rules)[rows].copy()))
            return self.run(self.module(weights), inputs)[0].double().numpy()

    def check_repeats(self, twin: "ModuleDesign") -> None:
        """A logit must follow from the weights and its own row. `twin` is the same network, made with another seed."""
        weights, generator = self.initial_weights(0), np.random.default_rng(0)
        for name, tensor in self._template.named_parameters():
            if tensor.requires_grad and not tensor.any():  # a layer of zeros would hide all before it
                weights[name] = generator.normal(0, 0.1, tensor.shape)
        rows = np.arange(len(probe_afterstates(self._rules)))
        half = len(rows) // 2

        def logits(design: ModuleDesign, batch: Array) -> Array:
            with Device().turn(seed=0):
                return design._probe(weights, batch)[:half]

        def differs(found: Array) -> bool:
            return not np.allclose(found, expected, _ROUNDING, _ROUNDING, equal_nan=True)

        expected = logits(self, rows)
        if differs(logits(twin, rows)):
            raise ValueError(
                f"the network {self.name} is made with random numbers that its state_dict lacks, so a run could not "
                "restore it: keep them with register_buffer, as a persistent buffer"
            )
        if differs(logits(self, rows % half)):
            raise ValueError(
                f"the network {self.name} gives a row a logit that depends on the other rows, which are of other games "
                "and seats: look for a missing batch_first=True, or a mean over the batch"
            )

    def initial_weights(self, seed: int) -> Weights:
        """The module was seeded when it was made."""
        return to_host(self._template.state_dict())

    def encode(self, afterstates: Array) -> Array:
        return compact_rows(self.layout, views_of(afterstates, self._width), afterstates)

    def lengths(self, inputs: Array) -> Array:
        return np.full(len(inputs), inputs.shape[1])

    def module(self, weights: Weights | None = None) -> torch.nn.Module:
        """A new one on the CPU, in `eval` mode."""
        module: torch.nn.Module = copy.deepcopy(self._template)  # making one would draw on torch's global generator
        if weights:
            module.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})
        return module

    def scorer(self, weights: Weights) -> Callable[[Array, Array], Array]:
        device = Device(self.device, is_exclusive=self.draws_in_play)
        with device.turn(), if_out_of_memory(f"the network {self.name} is too large for {self.device}"):
            module = self.module(weights).to(device.where)

        def score(inputs: Array, rows: Array) -> Array:
            seed = zlib.crc32(inputs.data) if self.draws_in_play else None
            with device.turn(seed), torch.no_grad(), if_out_of_memory(self._advice):
                logits = self.run_on(device, module, inputs)[0].cpu().numpy()
            if np.isnan(logits).any():
                raise ValueError(f"the network {self.name} gave NaN")
            return logits

        return score

    def run_on(self, device: Device, module: Any, inputs: Array) -> tuple[torch.Tensor, torch.Tensor | None]:
        """`run`, in passes that suit the device. An accelerator plans again for each shape, so it gets only a few."""
        most = _ROWS_IN_A_PASS if device.is_accelerator else len(inputs) if module.training else _ROWS_TO_SCORE
        passes = []
        for rows in device.upload(inputs).tensor_split(max(-(-len(inputs) // most), 1)):
            count = rows.shape[0]
            if device.is_accelerator and 0 < count < (size := _few_sizes(count)):
                rows = torch.cat([rows, rows[: size - count]])  # real rows, for the statistics of a batch
            with device.mixed_precision(self._precision):
                passes.append([each if each is None else each[:count] for each in self.run(module, rows)])
        logits, auxiliary = zip(*passes, strict=True)
        return torch.cat(logits), None if auxiliary[0] is None else torch.cat(auxiliary)

    def run(self, module: Any, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        """The logits for these compact rows, and the auxiliary outputs if the network has them, as `float32`."""
        with self.failing(f"on observations of the shape {tuple(rows.shape)}"):
            outputs = self._call(module, scale_values(self.layout, rows.float()))
        logits, auxiliary = outputs if isinstance(outputs, tuple | list) and len(outputs) == 2 else (outputs, None)
        count = rows.shape[0]
        shapes = (count,), (count, 1), (count,) * (count != 1)  # squeeze() leaves a single row no dimension
        if not isinstance(logits, torch.Tensor) or logits.shape not in shapes:
            raise ValueError(
                f"the network {self.name} must give one logit for each of {count} rows, not {_form(logits)}"
            )
        if auxiliary is not None and getattr(auxiliary, "shape", None) != (count, NUM_AUXILIARY):
            raise ValueError(
                f"the auxiliary outputs of the network {self.name} must have the shape {(count, NUM_AUXILIARY)}, "
                f"not {_form(auxiliary)}"
            )
        return logits.reshape(count).float(), None if auxiliary is None else auxiliary.float()

    @contextmanager
    def failing(self, when: str) -> Iterator[None]:
        """Blames the network for what its code raises."""
        try:
            yield
        except Exception as error:
            if is_out_of_memory(error):
                raise
            if type(error).__module__.startswith(("torch._dynamo", "torch._inductor")):
                cause = next((line for line in str(error).splitlines() if line.strip()), type(error).__name__)
                raise ValueError(
                    f"torch.compile failed, and needs a C++ compiler and Python's headers: install those, or set "
                    f"compile = false. It said: {cause}"
                ) from error
            raise ValueError(f"the network {self.name} raised {type(error).__name__} {when}: {error}") from error


def _form(output: object) -> str:
    return f"the shape {tuple(output.shape)}" if isinstance(output, torch.Tensor) else shown(output)


def _few_sizes(count: int) -> int:
    """The next power of two, or three quarters of that."""
    power = 1 << max(count - 1, 1).bit_length()
    return power * 3 // 4 if 8 < count <= power * 3 // 4 else power


def to_host(tensors: Mapping[str, torch.Tensor]) -> Weights:
    """NumPy has no `bfloat16`, and `float32` holds it exactly."""
    widened = {name: tensor.float() if tensor.dtype == torch.bfloat16 else tensor for name, tensor in tensors.items()}
    return {name: np.array(tensor.detach().cpu().numpy(), order="C") for name, tensor in widened.items()}
