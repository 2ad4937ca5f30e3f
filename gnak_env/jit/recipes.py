"""What tells one kernel from another: its code, its options, and the values that Numba freezes into it.

A name does not. Methods, lambdas and the products of a factory share theirs, and a global can be read from a file.
"""

import dis
import hashlib
import pickle
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba.extending import is_jitted

from gnak_env.modules import OUR_PACKAGES, is_installed


def recipe_of(dispatcher: Any) -> str | None:
    """A text that is the same in every process. None if the kernel uses a value that cannot be written down."""
    try:
        return repr(_written(dispatcher, (), []))
    except (pickle.PicklingError, TypeError, AttributeError, ValueError):
        return None


def _written(value: Any, attributes: tuple[str, ...], seen: list[object]) -> object:
    """`attributes` are those that the code may take from a module. `seen` ends the cycles."""
    if is_jitted(value):
        options = {name: sorted(it) if isinstance(it, set) else it for name, it in value.targetoptions.items()}
        return options, value.locals, _function(value.py_func, seen)
    if isinstance(value, FunctionType):
        is_library = is_installed(value.__code__.co_filename)
        return (value.__module__, value.__qualname__) if is_library else _function(value, seen)
    if isinstance(value, ModuleType):
        if (value, attributes) in seen:
            return value.__name__
        seen.append((value, attributes))
        taken = [(name, vars(value)[name]) for name in attributes if name in vars(value)]
        return value.__name__, [(name, _written(item, attributes, seen)) for name, item in taken]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _written(value.co_consts, (), seen)
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_written(item, attributes, seen) for item in value]
    if isinstance(value, type):  # such as a named tuple or an enum
        return value, getattr(value, "_fields", None), getattr(value, "__members__", None)
    if callable(value) and hasattr(value, "__wrapped__"):  # such as an intrinsic, whose pickle is never the same twice
        return _written(value.__wrapped__, attributes, seen)
    return hashlib.sha256(pickle.dumps(value)).digest()


def _function(function: Any, seen: list[object]) -> object:
    if function in seen:
        return seen.index(function)
    seen.append(function)
    values = [function.__code__, function.__defaults__, *(cell.cell_contents for cell in function.__closure__ or ())]
    codes = list(_nested(function.__code__))
    if not is_ours(function):  # our own globals follow from our source, which names the cache's folder
        names = {step.argval for code in codes for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
        values += [function.__globals__.get(name) for name in sorted(names)]
    attributes = tuple(name for code in codes for name in code.co_names)
    return function.__module__, function.__qualname__, _written(tuple(values), attributes, seen)


def is_ours(function: Any) -> bool:
    return function.__module__.partition(".")[0] in OUR_PACKAGES


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
