"""The `kernel` decorator: Numba compilation with a disk cache that is never stale."""

import functools
import hashlib
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORTED_MODULE = re.compile(rb"^(?:from|import) ([\w.]+)", re.MULTILINE)
_kernels: set[object] = set()


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing. It releases the GIL and counts no references."""
    return _compile(function, forceinline=False)


def inline_kernel(function: Function) -> Function:
    """A `kernel` so small, or so hot, that it is always copied into its callers."""
    return _compile(function, forceinline=True)


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose floating-point sums may be fused and reordered to use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def without_dispatch(compiled: Function, *examples: Any) -> Function:
    """A kernel's machine code for arguments like these. It spares the type checks, so its caller must be exact."""
    return cast(Function, cast(Any, compiled).compile(tuple(map(numba.typeof, examples))))


def _compile(function: Function, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:
        raise RuntimeError("Gnak Gnak's engine runs only compiled: unset NUMBA_DISABLE_JIT")
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options)
    dispatcher = jit(function)
    _kernels.add(dispatcher)
    folder = cache_folder(function.__module__)
    if folder is not None:
        # Numba reads its cache folder from its configuration, and only at this moment.
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = previous
    return cast(Function, dispatcher)


@functools.cache
def cache_folder(module: str) -> Path | None:
    """A folder named after all the source that the module's kernels can depend on.

    Numba's own check looks at the kernel's file alone, and would miss a change in a kernel that it calls.
    """
    root = _writable_root()
    if root is None or not _source(module):
        return None
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for name in sorted(_dependencies(module)):
        digest.update(_source(name))
    return root / digest.hexdigest()[:16]


def _dependencies(module: str) -> set[str]:
    """The module, and all that it imports from its own package or this one, directly or not."""
    packages = {"gnak_env", module.partition(".")[0]}
    found, pending = {module}, [module]
    while pending:
        for match in _IMPORTED_MODULE.findall(_source(pending.pop())):
            name = match.decode()
            if name.partition(".")[0] in packages and name not in found:
                found.add(name)
                pending.append(name)
    return found


@functools.cache
def _source(module: str) -> bytes:
    path = getattr(sys.modules.get(module), "__file__", None)
    return Path(path).read_bytes() if path and os.path.isfile(path) else b""


@functools.cache
def _writable_root() -> Path | None:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if numba.config.CACHE_DIR:
        candidates = [Path(numba.config.CACHE_DIR, "gnak-gnak")]
    else:
        candidates = [Path(__file__).parent / "__pycache__" / "kernels", Path(user_cache, "gnak-gnak")]
    for folder in candidates:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    warnings.warn(
        "Gnak Gnak found no writable cache folder, so it compiles its engine on every start. "
        "Set NUMBA_CACHE_DIR to a writable folder to compile only once.",
        RuntimeWarning,
        stacklevel=1,
    )
    return None


class _CompileNotice(event.Listener):
    """Explains the pause, the first time that a kernel is not in the cache."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.said and compilation.data["dispatcher"] in _kernels:
            self.said = True
            is_engine = compilation.data["dispatcher"].__module__.startswith("gnak_env")
            what = "its engine, which takes about 30 s" if is_engine else "code for its policies, in up to 30 s"
            once = " This happens only once." if _writable_root() else ""
            print(f"Gnak Gnak is compiling {what}.{once}", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
