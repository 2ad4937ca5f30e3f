"""All that opens an older pickle of this package."""

import sys
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

OLD_NAMES = {
    "gnak_env.aec:GnakGnakEnv": "gnak_env.envs.aec:GnakGnakEnv",
    "gnak_env.aec:env": "gnak_env.envs.aec:env",
    "gnak_env.history:Event": "gnak_env.history.past:Event",
    "gnak_env.memory:Memories": "gnak_env.play.memory:Memories",
    "gnak_env.moves:Move": "gnak_env.history.moves:Move",
    "gnak_env.players:PolicyError": "gnak_env.play.players:PolicyError",
    "gnak_env.records:Examples": "gnak_env.records.record:Examples",
    "gnak_env.records:Record": "gnak_env.records.record:Record",
    "gnak_env.runner:BatchOfOne": "gnak_env.play.runner:BatchOfOne",
    "gnak_env.runner:Runner": "gnak_env.play.runner:Runner",
    "gnak_env.seating:Seating": "gnak_env.envs.seating:Seating",
    "gnak_env.team:TeamEnv": "gnak_env.envs.team:TeamEnv",
}


def resolve_old_names(names: Mapping[str, str]) -> None:
    """Let pickles find what has moved. `names` maps each old "module:name" to the present one.

    Call it from the package's `__init__`, which `pickle` imports first. A target is imported when a pickle asks for it.
    """
    for module in {old.partition(":")[0] for old in names}:
        vars(_real_or_empty(module))["__getattr__"] = partial(_look_up, names, module)


def _real_or_empty(module: str) -> ModuleType:
    if module not in sys.modules:
        if hasattr(_real_or_empty(module.rpartition(".")[0]), "__path__") and find_spec(module):
            return import_module(module)
        sys.modules[module] = ModuleType(module)
    return sys.modules[module]


def _look_up(names: Mapping[str, str], module: str, name: str) -> Any:
    if f"{module}:{name}" not in names:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return resolve_name(names[f"{module}:{name}"])
