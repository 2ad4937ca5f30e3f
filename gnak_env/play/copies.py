"""A copy of an agent with `act(game)`, so that what it notes of one game cannot reach another."""

import copy
import inspect
import io
import pickle
import random
import sys
from functools import reduce
from types import CellType, FunctionType, ModuleType
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle
import numpy as np

from gnak_env.game import Game

LARGE = 2**20
"""An array or a tensor of so many bytes is taken for a model's weights: copies share it, and may not write in it."""

_PLAIN = (int, float, str, bytes, bool, tuple, list, dict, set, type(None))
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)  # copies would all make the same draws
_OF_LIBRARIES = (("torch", "Generator"), ("torch.nn", "Parameter"), ("torch.jit", "ScriptModule"), ("jax", "Array"))
_NEVER_COPIED = ("act_batch", "act_with_memory", "new_for_seat", "_seats_policies")
_views: WeakValueDictionary[Any, Any] = WeakValueDictionary()  # one for all the copies, so that a pickle has it once
_lent: WeakValueDictionary[int, Any] = WeakValueDictionary()  # the large tensors, which cannot be made read-only


def copy_of_agent(agent: Any) -> Any:
    """A round trip through cloudpickle. `deepcopy` would leave a closure writing into the original."""
    (pickler := _Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)).dump(agent)
    file.seek(0)
    return _Unpickler(file, pickler.held).load()


def action_of(agent: Any, game: Game) -> Any:
    """`agent.act(game)`, which is refused if it writes in what the copies share."""
    lent = [ref() for ref in _lent.valuerefs()] if _lent else ()  # at one stroke, since another thread may add to it
    versions = [(tensor, tensor._version) for tensor in lent if tensor is not None]
    try:
        action = agent.act(game)
        if any(tensor._version != version for tensor, version in versions):
            raise ValueError("it wrote in a read-only tensor")
    except ValueError as error:
        if "read-only" not in str(error):
            raise
        advice = "An agent's copies share its arrays of 1 MiB or more. To make one for each, use agents.PerSeat"
        raise ValueError(f"{error}. {advice}") from error
    return action


class _Pickler(cloudpickle.Pickler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.held: dict[int, tuple[Any, Any]] = {}  # by id, each part that is not pickled, and what the copy gets
        self._memo: dict[int, Any] = {}
        self._tensor: Any = getattr(sys.modules.get("torch"), "Tensor", ())
        self._module: Any = getattr(sys.modules.get("torch.nn"), "Module", ())
        libraries = (getattr(sys.modules.get(module), name, ()) for module, name in _OF_LIBRARIES)
        self._shared: Any = (type, ModuleType, io.IOBase, *_GENERATORS, *libraries)

    def persistent_id(self, part: Any) -> int | None:
        if id(part) not in self.held and type(part) not in _PLAIN and (given := self._in_the_copy(part)) is not None:
            self.held[id(part)] = part, given
        return id(part) if id(part) in self.held else None

    def _in_the_copy(self, part: Any) -> Any:
        """None for a part that is pickled."""
        if isinstance(part, io.StringIO | io.BytesIO):
            return None
        if isinstance(part, self._shared) or type(part) is object or _is_global(part) or _is_never_copied(part):
            return part
        if isinstance(part, np.ndarray):
            if not part.flags.writeable:
                return part
            if part.nbytes < LARGE:
                return None
            view = _views.setdefault((part.ctypes.data, part.shape, part.strides, part.dtype), part.view())
            view.flags.writeable = False
            return view
        if isinstance(part, self._tensor):
            if part.numel() * part.element_size() >= LARGE and not part.is_inference():
                return _lent.setdefault(id(part), part)
            return copy.deepcopy(part if part.is_leaf else part.detach(), self._memo)
        return part._copy_for_an_agent(self._memo) if hasattr(type(part), "_copy_for_an_agent") else None

    def reducer_override(self, part: Any) -> Any:
        """cloudpickle's own way would copy a function's globals, part its cells, and cut a view off its array."""
        if isinstance(part, FunctionType):
            self.held[id(part.__globals__)] = part.__globals__, part.__globals__
            slots = {"__defaults__": part.__defaults__, "__kwdefaults__": part.__kwdefaults__}
            return FunctionType, (part.__code__, part.__globals__, None, None, part.__closure__), (vars(part), slots)
        if isinstance(part, CellType):
            return CellType, (), None if part == CellType() else (None, {"cell_contents": part.cell_contents})
        if type(part) is np.ndarray and type(base := part.base) is np.ndarray and base.flags.forc and part.dtype != "O":
            return np.ndarray, (part.shape, part.dtype, base, part.ctypes.data - base.ctypes.data, part.strides)
        if isinstance(part, self._module) and hasattr(part, "parametrizations"):  # which torch refuses to pickle
            return object.__new__, (type(part),), vars(part)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, held: dict[int, tuple[Any, Any]]) -> None:
        super().__init__(file)
        self._held = held

    def persistent_load(self, key: int) -> Any:
        return self._held[key][1]


def _is_global(part: Any) -> bool:
    """Whether it is a function that its module has under its name."""
    if not (callable(part) and isinstance(name := getattr(part, "__qualname__", None), str)):
        return False
    module: Any = sys.modules.get(getattr(part, "__module__", ""))
    return reduce(lambda owner, each: getattr(owner, each, None), name.split("."), module) is part


def _is_never_copied(part: Any) -> bool:
    """A batch policy, a `PerSeat`, an environment that seats policies, or whatever says that it keeps nothing."""
    is_stateless = inspect.getattr_static(part, "is_stateless", None) is True
    return is_stateless or any(hasattr(type(part), method) for method in _NEVER_COPIED)
