"""The `kernel` decorator: Numba compilation, with a cache and a word of warning."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from gnak_env.jit.cache import enable_caching, writable_root
from gnak_env.jit.parts import WithPart
from gnak_env.jit.recipes import is_ours

Function = TypeVar("Function", bound=Callable[..., Any])

# `_nrt=False` lists afterstates 1.04x faster, and turns an allocation in a kernel into an error.
OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

_kernels: set[object] = set()

if hasattr(os, "register_at_fork"):
    # A fork waits for a thread that compiles or loads a kernel. The child would inherit the lock, but not that thread.
    _lock = global_compiler_lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing. It releases the GIL and counts no references."""
    return _compile(function, forceinline=False)


def inline_kernel(function: Function) -> Function:
    """A `kernel` so small, or so hot, that it is always copied into its callers. Speed-up: 1.05x."""
    return _compile(function, forceinline=True)


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose floating-point sums may be fused and reordered to use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def without_dispatch(compiled: Function, *examples: Any) -> Function:
    """A kernel's machine code, unchecked, for arguments exactly like these. One game steps 1.78x faster."""
    return cast(Function, cast(Any, compiled).compile(tuple(map(numba.typeof, examples))))


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        raise RuntimeError("Gnak Gnak's engine runs only compiled: unset NUMBA_DISABLE_JIT")
    options |= OPTIONS
    # A part cannot print, which a user's kernel may want to.
    dispatcher = WithPart(function, {}, options) if is_ours(function) else numba.jit(**options)(function)
    _kernels.add(dispatcher)
    enable_caching(dispatcher)
    return cast(Function, dispatcher)


class _CompileNotice(event.Listener):
    """Explains the pause, the first time that a kernel is not in the cache."""

    _has_explained = False

    def on_start(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        if not self._has_explained and dispatcher in _kernels:
            self._has_explained = True
            is_engine = dispatcher.__module__.startswith("gnak_env")
            what = "its engine, in under a minute" if is_engine else "the code that this needs, in up to a minute"
            once = " This happens only once." if writable_root() else ""
            print(f"Gnak Gnak is compiling {what}.{once}", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
